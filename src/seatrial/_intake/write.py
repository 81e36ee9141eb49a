"""A table as clean CSV."""

import re
from typing import IO

import pandas as pd

# A spreadsheet takes a cell that starts with one of these for a formula, even inside quotes.
_FORMULA = re.compile(r"^(?=[\t\r\n]|\s*[-=+@－＝＋＠])")


def write_csv(frame: pd.DataFrame, stream: IO[bytes], *, for_spreadsheet: bool = False) -> None:
    """Write UTF-8 with ISO dates, and an empty cell for a missing value.

    Parameters
    ----------
    for_spreadsheet : bool, default False
        Put an apostrophe before any name or text that a spreadsheet would run as a formula, and
        open with the byte-order mark by which Excel knows UTF-8.
    """
    if for_spreadsheet:
        frame = frame.rename(columns=_defuse)
        frame = frame.apply(lambda c: c.map(_defuse, na_action="ignore") if c.dtype == "str" else c)
        stream.write("\ufeff".encode())
    frame.to_csv(stream, index=False, lineterminator="\n", encoding="utf-8")


def _defuse(text: str) -> str:
    return _FORMULA.sub("'", text)
