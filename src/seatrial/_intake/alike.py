"""Making files that are read together agree on their names and types."""

from dataclasses import replace

import pandas as pd

from seatrial._intake.cells import Cells
from seatrial._intake.columns import Habits
from seatrial._intake.source import Source
from seatrial._intake.table import Table, match_column


def named_like(source: Source, first: Source) -> Source:
    """Spell a file's column names as the first file does."""
    spare = [name for name in first.columns if name not in source.columns]
    renames: dict[str, str] = {}
    for name in source.columns:
        if name not in first.columns and (match := match_column(name, spare)) is not None:
            renames[name] = match
            spare.remove(match)
    columns = {
        (new := renames.get(name, name)): replace(c, name=new) if isinstance(c, Cells) else c
        for name, c in source.columns.items()
    }
    return replace(source, columns=columns, stored={renames.get(n, n) for n in source.stored})


def _family(column: pd.Series) -> str:
    return "f" if column.dtype.kind in "iuf" else column.dtype.kind


def find_clashes(tables: list[Table]) -> list[str]:
    """Return the columns that only text can hold in every file."""
    if len(tables) < 2:
        return []
    clashes = []
    for name in dict.fromkeys(name for table in tables for name in table.frame.columns):
        columns = [table.frame[name] for table in tables if name in table.frame]
        families = {_family(column) for column in columns if column.notna().any()}
        # A cell such as NA is missing on its own, but a word where another file has words.
        blank_beside_text = families == {"O"} and any(_family(c) != "O" for c in columns)
        if len(families) > 1 or blank_beside_text:
            clashes.append(name)
    return clashes


def widen(frames: list[pd.DataFrame]) -> None:
    """Give each column the narrowest type that holds its values in every frame."""
    for name in dict.fromkeys(name for frame in frames[1:] for name in frame.columns):
        holders = [frame for frame in frames if name in frame]
        if len({frame[name].dtype for frame in holders}) < 2:
            continue
        filled = [frame[name] for frame in holders if frame[name].notna().any()]
        common = pd.concat([column.iloc[:1] for column in filled or [holders[0][name]]]).dtype
        if len(filled) < len(holders):
            common = {"i": "float64", "u": "float64", "b": "boolean"}.get(common.kind, common)
        for frame in holders:
            frame[name] = frame[name].astype(common)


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
