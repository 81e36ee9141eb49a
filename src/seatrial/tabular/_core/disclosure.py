"""What a verdict may repeat of the data: nothing that under ten rows hold."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.columns import as_numbers, kind_of

FEWEST_ROWS = 10
WITHHELD = "<withheld>"

_QUOTED = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")
# pandas cuts long cells short.
_CUT_SHORT = re.compile(r"\S+\.\.\.")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*)?|date(?:time)?\([\d, ]+\)")
_NUMBER = re.compile(
    r"(?P<count>\b(?:line|position) \d+|(?<![\w.])[\d,]+ (?:row|column|feature|sample)s?\b)"
    r"|(?<![\w.])(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
    r"(?:\.(?P<decimals>\d+))?(?:e(?P<power>[-+]?\d{1,2}))?"
)
# A number that is this exact may be a cell with a little noise added.
_TELLING_DIGITS = 4
_WORDS_IN_A_NAME = 4


def is_rare(value: Hashable, column: pd.Series[Any]) -> bool:
    """Say whether some rows hold a value, but too few for it to be named."""
    return 0 < int(column.isin([value]).sum()) < FEWEST_ROWS


def withhold_cells(message: str, frames: Sequence[pd.DataFrame]) -> str:
    """Blank whatever may be a cell in a message that the model wrote, and keep the rest."""
    table = pd.concat(frames, ignore_index=True)
    texts: list[str] = []
    numbers = [np.empty(0)]
    for _, column in table.items():
        if kind_of(column) == "number":
            values, rows = np.unique(as_numbers(column), return_counts=True)
            numbers += [values[rows < FEWEST_ROWS]]
        else:
            counts = column.dropna().astype(str).value_counts()
            texts += [cell.strip().lower() for cell in counts.index[counts < FEWEST_ROWS]]
    message = _without_texts(message, texts, names={str(name) for name in table.columns})
    return _without_numbers(_DATE.sub(WITHHELD, message), np.abs(np.concatenate(numbers)))


def _without_texts(message: str, cells: list[str], *, names: set[str]) -> str:
    joined = "\n".join(cells)

    def quoted(found: re.Match[str]) -> str:
        # A part of a cell is enough, since the model may have split it. Its repr may be escaped.
        part = found[2].lower().replace("\\n", "\n").replace("\\'", "'").replace("\\\\", "\\")
        if found[2] in names:
            return found[0]
        if part in joined:
            return WITHHELD
        return f"{found[1]}{_QUOTED.sub(quoted, found[2])}{found[1]}"

    message = _QUOTED.sub(quoted, message)
    lowered = message.lower()
    # The words of a name count too, but not those of free text, which would leave no message.
    short = "\n".join(cell for cell in cells if cell.count(" ") < _WORDS_IN_A_NAME)
    words = set(re.findall(r"[^\W\d]\w{3,}", lowered)) - {name.lower() for name in names}
    parts = {word for word in words if word in short and re.search(rf"\b{word}\b", short)}
    whole = {cell for cell in cells if cell and cell in lowered}
    for cell in sorted(whole | parts, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(cell)}(?!\w)", WITHHELD, message, flags=re.IGNORECASE)
    return _CUT_SHORT.sub(WITHHELD, message)


def _without_numbers(message: str, cells: Floats) -> str:
    def number(found: re.Match[str]) -> str:
        if found["count"]:
            return found[0]
        whole, decimals = found["digits"].replace(",", ""), found["decimals"] or ""
        # A whole number is a cell only if it is one exactly, or no limit could ever be told.
        slack = 0.5 * 10.0 ** (int(found["power"] or 0) - len(decimals)) if decimals else 0
        is_cell = (np.abs(cells - float(found[0].replace(",", ""))) <= slack).any()
        exact = len((whole + decimals).strip("0")) >= _TELLING_DIGITS
        return WITHHELD if is_cell or exact else found[0]

    return _NUMBER.sub(number, message)
