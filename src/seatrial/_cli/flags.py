"""The options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

repeatable = functools.partial(click.option, multiple=True)


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Return one decorator for several, which the help lists in this order."""
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


def number(flag: str, kind: Any, text: str) -> Callable[[Command], Command]:
    """Declare a number whose default is the library's own."""
    return click.option(flag, type=kind, metavar="X" if kind is float else "N", help=text)


def columns(text: str) -> Callable[[Command], Command]:
    """Declare ``--column``, which means something else to each reader."""
    return repeatable("--column", "columns", metavar="COL", help=text)


date = click.option("--date", metavar="COL", help="The column of dates, if it is not plain.")
param = repeatable(
    "--param",
    "params",
    metavar="KEY=VALUE",
    help="An argument for the class or function that REF names.",
)
periods_per_year = number("--periods-per-year", float, "Default: from the dates.")
sample = number("--sample", int, "Draw this many rows of a table at random, as it is scanned.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
units = stacked(
    click.option("--percent", is_flag=True, help="The returns are in per cent."),
    click.option("--log", is_flag=True, help="The returns are logarithmic."),
)

# Each key is a field of ReadOptions, which checks the values and holds the defaults.
TABLE: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "Encoding of a text file, if not UTF-8."},
    "delimiter": {"metavar": "CHAR", "help": "Character between cells, if not one of , ; | tab."},
    "sheet": {"metavar": "NAME", "help": "Sheet of a workbook, by name or position from 1."},
    "skip_rows": {"metavar": "N", "type": int, "help": "Rows above the header, blank ones too."},
    "rows": {"metavar": "N", "type": int, "help": "Data rows to read."},
    "header_rows": {"metavar": "N", "type": int, "help": "Rows that the header takes."},
    "names": {
        "metavar": "A,B,C",
        "type": lambda text: text.split(","),
        "help": "Column names for a file without a header.",
    },
    "decimal": {"metavar": "CHAR", "help": "Decimal mark: . or ,"},
    "thousands": {"metavar": "CHAR", "help": "Mark between thousands."},
    "date_format": {"metavar": "FORMAT", "help": "Such as %d/%m/%Y, or excel or unix."},
    "timezone": {"metavar": "ZONE", "help": "Zone for times with an offset, such as Asia/Tokyo."},
    "missing": {"metavar": "TEXT", "multiple": True, "help": "Read as missing. Repeatable."},
    "text": {"metavar": "COL", "multiple": True, "help": "Keep a column as text. Repeatable."},
    "max_size": {"metavar": "MB", "type": int, "help": "Raise the limit on unpacked size."},
    "max_columns": {"metavar": "N", "type": int, "help": "Raise the limit on columns."},
}
table = stacked(*(click.option(f"--{key.replace('_', '-')}", **how) for key, how in TABLE.items()))
