"""A line for each column of a table, to show how it was read."""

import numpy as np
import pandas as pd

from seatrial._intake.cells import quote
from seatrial._words import listing, one_line

_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "date", "m": "span"}


def describe_columns(frame: pd.DataFrame) -> str:
    """Lay out each column's name, type, counts and values."""
    from rich.cells import cell_len

    lines = [["column", "type", "missing", "distinct", "values"]]
    for name, column in frame.items():
        kind = _KINDS.get(column.dtype.kind, "text")
        known = column.dropna() if column.hasnans else column
        n_distinct, values = _values(known)
        counts = f"{len(column) - len(known):,}", f"{n_distinct:,}"
        lines.append([one_line(name), kind, *counts, one_line(values)])
    widths = [max(cell_len(line[j]) for line in lines) for j in range(4)]

    def lay_out(line: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=False)]
        name, kind, missing, distinct, values = line
        cells = name + gaps[0], kind + gaps[1], gaps[2] + missing, gaps[3] + distinct, values
        return "  ".join(cells).rstrip()

    return "\n".join(map(lay_out, lines))


def _values(column: "pd.Series") -> tuple[int, str]:
    """Count a column's distinct values, and give their range or the first few."""
    if column.empty:
        return 0, ""
    if column.dtype.kind in "iufM":
        # Sorting is several times as quick as hashing.
        values = column.to_numpy()
        ordered = np.sort(values.view(np.int64) if values.dtype.kind == "M" else values)
        span = "{} to {}".format(*pd.Index(ordered[[0, -1]].view(values.dtype)).array).replace(
            " 00:00:00", ""
        )
        return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])), span
    distinct = column.unique().tolist()
    shown = [quote(x) if isinstance(x, str) else x for x in distinct[:3]] + distinct[3:]
    return len(distinct), listing(shown, most=3)
