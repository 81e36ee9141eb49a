"""``seatrial table``: show how a file is read."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seatrial._cli import say, tell
from seatrial._cli.reading import table_options

if TYPE_CHECKING:
    import pandas as pd

    from seatrial._intake import ReadOptions

_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "date", "m": "span"}


@click.command("table")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--date", metavar="COL", help="Column that dates the rows.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the clean table, values unchanged.")
@click.option(
    "--for-spreadsheet", is_flag=True, help="As --csv, but keep text from running as a formula."
)
@table_options
def command(
    file: Path, date: str | None, as_csv: bool, for_spreadsheet: bool, reading: "ReadOptions"
) -> None:
    """Show how a file is read: types, missing counts and assumptions.

    FILE is delimited text (gzipped or not), an Excel workbook or a Parquet file.
    """
    from seatrial._intake import map_text, write_csv
    from seatrial._words import printable
    from seatrial.io import read_table

    table = read_table(file, date=date, **vars(reading))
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
        counts = f"{column.isna().sum():,}", f"{column.nunique():,}"
        lines.append([one_line(name), kind, *counts, one_line(_values(column.dropna()))])
    widths = [max(cell_len(line[j]) for line in lines) for j in range(4)]

    def lay_out(line: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=False)]
        name, kind, missing, distinct, values = line
        cells = name + gaps[0], kind + gaps[1], gaps[2] + missing, gaps[3] + distinct, values
        return "  ".join(cells).rstrip()

    return "\n".join(map(lay_out, lines))


def _values(column: "pd.Series") -> str:
    """Give a column's range, or its first few categories."""
    from seatrial._intake.cells import quote
    from seatrial._words import listing

    if column.empty:
        return ""
    if column.dtype.kind in "iufM":
        return f"{column.min()} to {column.max()}".replace(" 00:00:00", "")
    distinct = column.unique().tolist()
    return listing([quote(cell) if isinstance(cell, str) else cell for cell in distinct], most=3)
