"""Making files that are read together agree on their names and types."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._intake.cells import Cells, quote
from seatrial._intake.columns import Habits
from seatrial._intake.source import Source
from seatrial._intake.table import Table, spelt_like
from seatrial._options import option

# Codes such as 250.01 may be numbers in one file only, but more values than this are amounts.
_MOST_CODES = 20


def named_like(source: Source, first: Source) -> Source:
    """Spell a file's column names as the first file does."""
    renames = spelt_like(source.columns, first.columns)
    columns = {
        (new := renames.get(name, name)): replace(c, name=new) if isinstance(c, Cells) else c
        for name, c in source.columns.items()
    }
    traits = source.traits.renamed(renames)
    return replace(source, columns=columns, traits=traits)


def _family(column: pd.Series) -> str:
    return "f" if column.dtype.kind in "iufb" else column.dtype.kind


def find_clashes(tables: list[Table]) -> list[str]:
    """Return the columns that only text can hold in every file.

    Dates and measurements would lose their meaning as text, so they are refused instead.
    """
    if len(tables) < 2:
        return []
    clashes = []
    for name in dict.fromkeys(name for table in tables for name in table.frame.columns):
        columns = [table.frame[name] for table in tables if name in table.frame]
        families = {_family(column) for column in columns if column.notna().any()}
        # A cell such as NA is missing on its own, but a word where another file has words.
        blank_beside_text = families == {"O"} and any(_family(c) != "O" for c in columns)
        if len(families) > 1:
            _require_labels([t for t in tables if name in t.frame], name)
        if len(families) > 1 or blank_beside_text:
            clashes.append(name)
    return clashes


def _require_labels(tables: list[Table], name: str) -> None:
    filled = [table for table in tables if table.frame[name].notna().any()]
    for table in filled:
        column = table.frame[name].dropna()
        measured = column.dtype.kind == "f" and (column % 1 > 0).any()
        if column.dtype.kind == "M" or (measured and column.nunique() > _MOST_CODES):
            other = next(t for t in filled if _family(t.frame[name]) != _family(column))
            position = int(other.frame[name].notna().argmax())
            raise ValueError(
                f"{other.where(position)}, column {name!r} holds "
                f"{quote(str(other.frame[name].iloc[position]))}, but in {table.path} that column "
                f"holds {'numbers' if measured else 'dates'}. Save both alike, or keep it as text "
                f"with {option('text', name)}."
            )


def share_types(frames: list[pd.DataFrame]) -> None:
    """Give each column the narrowest type that holds its values in every frame."""
    for name in dict.fromkeys(name for frame in frames[1:] for name in frame.columns):
        holders = [frame for frame in frames if name in frame]
        if len({frame[name].dtype for frame in holders}) < 2:
            continue
        filled = [frame[name] for frame in holders if frame[name].notna().any()]
        common = _common_type(filled or [holders[0][name]])
        if len(filled) < len(holders):
            common = {"i": "float64", "u": "float64", "b": "boolean"}.get(common.kind, common)
        for frame in holders:
            frame[name] = frame[name].astype(common)


def _common_type(columns: list[pd.Series]) -> Any:
    kinds = {column.dtype.kind for column in columns}
    # The 9999-12-31 of an open contract is out of reach in nanoseconds.
    if kinds == {"M"} and not all(
        column.dt.year.dropna().between(1678, 2261).all() for column in columns
    ):
        return np.dtype("datetime64[us]")
    if "b" in kinds and len(kinds) > 1:
        # One program writes TRUE where another writes 1.
        columns = [
            x.astype(float if x.hasnans else int) if x.dtype.kind == "b" else x for x in columns
        ]
    return pd.concat([column.iloc[:1] for column in columns]).dtype


def common_habits(shown: list[Habits]) -> Habits:
    """Return the habits on which no two files differ."""
    decimals = {habits.decimal for habits in shown} - {None}
    formats = {name: form for habits in shown for name, form in habits.date_formats.items()}
    agreed = {
        name: form
        for name, form in formats.items()
        if all(habits.date_formats.get(name, form) == form for habits in shown)
    }
    return Habits(decimals.pop() if len(decimals) == 1 else None, agreed)
