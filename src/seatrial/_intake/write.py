"""A table as clean CSV."""

import re
from collections.abc import Callable
from typing import IO

import pandas as pd

from seatrial._pandas_versions import holds_text

# A spreadsheet takes a cell that starts with one of these for a formula, even inside quotes.
# Where semicolons part cells, as in a German Excel, each of them starts one too.
_FORMULA = re.compile(r"^(?=[\t\r\n]|\s*[-=+@－＝＋＠])|(?<=;)(?=\"*[-=+@])")


def write_csv(frame: pd.DataFrame, stream: IO[bytes], *, for_spreadsheet: bool = False) -> None:
    """Write UTF-8 with ISO dates, and an empty cell for a missing value.

    Parameters
    ----------
    for_spreadsheet : bool, default False
        Put an apostrophe before any name or text that a spreadsheet would run as a formula, and
        unless all is ASCII, open with the byte-order mark by which Excel knows UTF-8.
    """
    if for_spreadsheet:
        frame = map_text(frame, lambda text: _FORMULA.sub("'", text))
    words = [frame.columns, *(c.dropna().unique() for _, c in frame.items() if holds_text(c))]
    text = "".join("".join(column.tolist()) for column in words)
    if for_spreadsheet and not text.isascii():
        stream.write("\ufeff".encode())
    # The writer quotes a carriage return only if lines end with one.
    ending = "\r\n" if "\r" in text else "\n"
    frame.to_csv(stream, index=False, lineterminator=ending, encoding="utf-8")


def map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Return a table with its names and its text cells changed."""
    changed = frame.copy(deep=False)
    for name, column in frame.items():
        if holds_text(column):
            changed[name] = column.map(change, na_action="ignore").astype(column.dtype)
    return changed.rename(columns=change)
