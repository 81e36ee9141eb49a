"""``seatrial table``: show how a file is read."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Any

import click

from seatrial._cli import flags, say, tell
from seatrial._cli.inputs import given
from seatrial._words import printable


@click.command("table")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--date", metavar="COL", help="Column that dates the rows.")
@flags.columns("Read only this. Repeatable.")
@flags.sample
@click.option("--random-state", "--seed", metavar="N", default=0, help="The seed of the sample.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the clean table, values unchanged.")
@click.option(
    "--for-spreadsheet", is_flag=True, help="As --csv, but keep text from running as a formula."
)
@flags.table
def command(file: Path, as_csv: bool, for_spreadsheet: bool, **options: Any) -> None:
    """Show how a file is read: types, missing counts and assumptions.

    FILE is delimited text, Excel, Parquet, Feather, Stata or SAS, packed or not; a folder or a
    quoted pattern of parts; or - for standard input.
    """
    from seatrial._intake import describe_columns, map_text, write_csv
    from seatrial.io import read_table

    # Python's last search for garbage takes a tenth of a second. With no user's code, none matters.
    atexit.register(gc.freeze)
    table = read_table(file, **given(options))
    tell(table.summary)
    if as_csv or for_spreadsheet:
        frame = map_text(table.frame, printable) if sys.stdout.isatty() else table.frame
        write_csv(frame, sys.stdout.buffer, for_spreadsheet=for_spreadsheet)
        sys.stdout.flush()
    else:
        say(describe_columns(table))
