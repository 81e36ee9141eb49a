"""A line for each column of a table, to show how it was read."""

import numpy as np
import pandas as pd

from seatrial._intake.cells import quote
from seatrial._intake.table import Table
from seatrial._words import listing, one_line

_OPENING_ROWS = 1_000
_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "date", "m": "span"}


def describe_columns(table: Table) -> str:
    """Lay out each column's name, type, counts and values."""
    from rich.cells import cell_len

    lines = [["column", "type", "missing", "distinct", "values"]]
    for name, column in table.frame.items():
        kind = _KINDS.get(column.dtype.kind, "text")
        n_known, n_distinct, values = (
            _range(column)
            if column.dtype.kind in "iufM"
            else _levels(column, table.categories.get(str(name)))
        )
        counts = f"{len(column) - n_known:,}", f"{n_distinct:,}"
        lines.append([one_line(name), kind, *counts, one_line(values)])
    widths = [max(cell_len(line[j]) for line in lines) for j in range(4)]

    def lay_out(line: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=False)]
        name, kind, missing, distinct, values = line
        cells = name + gaps[0], kind + gaps[1], gaps[2] + missing, gaps[3] + distinct, values
        return "  ".join(cells).rstrip()

    return "\n".join(map(lay_out, lines))


def _range(column: "pd.Series") -> tuple[int, int, str]:
    """Count the known and the distinct numbers or dates, and give the least and the greatest."""
    # Sorting is several times as quick as hashing, and quicker for integers than for dates.
    values = column.to_numpy()
    known = np.sort(
        values[~np.isnat(values)].view(np.int64) if values.dtype.kind == "M" else values
    )
    if known.dtype.kind == "f":
        known = known[: known.searchsorted(known.dtype.type(np.nan))]
    if not len(known):
        return 0, 0, ""
    least, greatest = pd.Index(known[[0, -1]].view(values.dtype)).array
    span = " to ".join(str(end).removesuffix(" 00:00:00") for end in (least, greatest))
    return len(known), 1 + int(np.count_nonzero(known[1:] != known[:-1])), span


def _levels(column: "pd.Series", categories: list[str] | None) -> tuple[int, int, str]:
    """Count the known and the distinct values, and give the first few."""
    # The reader has hashed the categories already. The rows may have been reversed since.
    seen = pd.Series((column[:_OPENING_ROWS] if categories else column).unique()).dropna().tolist()
    distinct = list(dict.fromkeys(seen + categories)) if categories else seen
    shown = [quote(x) if isinstance(x, str) else x for x in distinct[:3]] + distinct[3:]
    return int(column.count()), len(distinct), listing(shown, most=3) if shown else ""
