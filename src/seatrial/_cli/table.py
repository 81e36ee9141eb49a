"""``seatrial table``: show how a file is read."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import say, tell
from seatrial._cli.reading import sample_option, table_options

if TYPE_CHECKING:
    import pandas as pd

    from seatrial._intake import ReadOptions

_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "date", "m": "span"}


@click.command("table")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--date", metavar="COL", help="Column that dates the rows.")
@click.option(
    "--column", "columns", metavar="COL", multiple=True, help="Read only this. Repeatable."
)
@sample_option
@click.option("--random-state", "--seed", metavar="N", default=0, help="The seed of the sample.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the clean table, values unchanged.")
@click.option(
    "--for-spreadsheet", is_flag=True, help="As --csv, but keep text from running as a formula."
)
@table_options
def command(
    file: Path, as_csv: bool, for_spreadsheet: bool, reading: "ReadOptions", **choices: Any
) -> None:
    """Show how a file is read: types, missing counts and assumptions.

    FILE is delimited text, Excel, Parquet, Feather, Stata or SAS, packed or not; a folder or a
    quoted pattern of parts; or - for standard input.
    """
    from seatrial._intake import map_text, write_csv
    from seatrial._words import printable
    from seatrial.io import read_table

    table = read_table(file, **choices, **vars(reading))
    tell(table.summary)
    if as_csv or for_spreadsheet:
        frame = map_text(table.frame, printable) if sys.stdout.isatty() else table.frame
        write_csv(frame, sys.stdout.buffer, for_spreadsheet=for_spreadsheet)
        sys.stdout.flush()
    else:
        say(_describe(table.frame))


def _describe(frame: "pd.DataFrame") -> str:
    from rich.cells import cell_len

    from seatrial._words import one_line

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
    import numpy as np
    import pandas as pd

    from seatrial._intake.cells import quote
    from seatrial._words import listing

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
