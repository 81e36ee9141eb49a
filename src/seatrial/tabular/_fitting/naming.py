"""The columns and labels that options name, matched to those that files turned out to hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from seatrial._arguments import as_list
from seatrial._intake import Table, match_column
from seatrial._options import option
from seatrial._pandas_versions import holds_text
from seatrial._series.times import read_times
from seatrial._words import count
from seatrial.tabular._core.columns import factorize
from seatrial.tabular._core.model import Predictions


def role_column(tables: Sequence[Table], name: str, role: str) -> str:
    """Return the column that an option names. Gaps are told by the file's own row numbers."""
    for table in tables:
        name = table.column(name, argument=role)
        column = table.frame[name]
        if role != "group" and (gaps := column.isna().to_numpy()).any():
            raise ValueError(
                f"{table.where(int(gaps.argmax()))}: {option(role, name)} is missing, as it is in "
                f"{count(int(gaps.sum()), 'row')} in all. Fill or remove them."
            )
        # A model that was fitted on dates as text gets them so, with the option "text".
        if role == "time" and holds_text(column) and read_times(column, expected=True) is None:
            raise ValueError(
                f"{table.where(0)}: {option(role, name)} holds {column[0]!r}, which was read as "
                f"neither a date nor a number. Give its format with {option('date_format')}."
            )
    return name


def scores_in(tables: Sequence[Table], given: Predictions, target: str | None) -> Predictions:
    """Return the predictions that stand in a column, or in one for each class."""

    def scores(name: str) -> str:
        # The train file need not have them.
        scored = [table for table in tables[:-1] if match_column(name, table.frame.columns)]
        return role_column([*scored, tables[-1]], name, "predictions")

    columns: Any = given.columns
    if not isinstance(columns, Mapping):
        # Only the file can tell CLASS=COL from a column with that sign in its name.
        label, _, name = columns.rpartition("=")
        if not label or columns in tables[-1].frame.columns:
            return replace(given, columns=scores(columns))
        columns = {label: name}
    labels = pd.concat([table.frame[target] for table in tables] if target else [pd.Series()])
    return replace(
        given, columns={label_in(labels, k): scores(name) for k, name in columns.items()}
    )


def reference_in(frame: pd.DataFrame, reference: Any, protected: list[str]) -> Any:
    """Return the reference group of all the protected columns, or of each."""
    if reference is None or not protected:
        return reference
    if not isinstance(reference, Mapping):
        name, equals, value = str(reference).partition("=")
        if not (equals and match_column(name, protected)):
            return label_in(pd.concat([frame[x].astype(object) for x in protected]), reference)
        reference = {name: value}
    named = {match_column(name, protected) or name: value for name, value in reference.items()}
    return {
        name: label_in(frame[name], value) if name in frame else value
        for name, value in named.items()
    }


def codes_in(table: Table, frame: pd.DataFrame, special: Any) -> Any:
    """Return the special codes of each column, as the file names it and types them."""
    if not isinstance(special, Mapping):
        return special
    codes: dict[str, list[Any]] = {}
    for name, own in special.items():
        name = table.column(name, argument="special")
        # A column that was dropped has no use for its codes.
        if name in frame.columns:
            codes.setdefault(name, []).extend(label_in(frame[name], each) for each in as_list(own))
    return codes


def label_in(column: pd.Series[Any], text: Any) -> Any:
    """Return the value of a column that some text spells, or else a number, or else the text."""
    if not isinstance(text, str):
        return text
    levels = factorize(column)[1]
    spellings = {str(level).casefold(): level for level in levels} | {
        str(level): level for level in levels
    }
    for spelling in (text, text.casefold()):
        if spelling in spellings:
            return spellings[spelling]
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
