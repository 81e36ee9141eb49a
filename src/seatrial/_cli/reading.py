"""The options of every command that reads a table, and the reading itself."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from seatrial._cli import in_starting_folder, tell

if TYPE_CHECKING:
    from seatrial._intake import ReadOptions
    from seatrial.io import Reading

Read = TypeVar("Read", bound="Reading")

# Each key is a field of ReadOptions, which checks the values and holds the defaults.
_OPTIONS: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "Encoding of a text file, if not UTF-8."},
    "delimiter": {"metavar": "CHAR", "help": "Character between cells, if not one of , ; | tab."},
    "sheet": {"metavar": "NAME", "help": "Sheet of a workbook, by name or position from 1."},
    "skip_rows": {"metavar": "N", "type": int, "help": "Rows above the header, blank ones too."},
    "rows": {"metavar": "N", "type": int, "help": "Data rows to read."},
    "header_rows": {"metavar": "N", "type": int, "help": "Rows that the header takes."},
    "names": {"metavar": "A,B,C", "help": "Column names for a file without a header."},
    "decimal": {"metavar": "CHAR", "help": "Decimal mark: . or ,"},
    "thousands": {"metavar": "CHAR", "help": "Mark between thousands."},
    "date_format": {"metavar": "FORMAT", "help": "Such as %d/%m/%Y, or excel or unix."},
    "timezone": {"metavar": "ZONE", "help": "Zone for times with an offset, such as Asia/Tokyo."},
    "missing": {"metavar": "TEXT", "multiple": True, "help": "Read as missing. Repeatable."},
    "text": {"metavar": "COL", "multiple": True, "help": "Keep a column as text. Repeatable."},
    "max_size": {"metavar": "MB", "type": int, "help": "Raise the limit on unpacked size."},
    "max_columns": {"metavar": "N", "type": int, "help": "Raise the limit on columns."},
}


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the table options to a command, which gets them as one `reading` argument."""

    @functools.wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        from seatrial._intake import ReadOptions

        given = {field: kwargs.pop(f"table_{field}") for field in _OPTIONS}
        if given["names"] is not None:
            given["names"] = given["names"].split(",")
        reading = ReadOptions(**{key: value for key, value in given.items() if value is not None})
        return command(*args, reading=reading, **kwargs)

    for field, settings in reversed(_OPTIONS.items()):
        click.option(f"--{field.replace('_', '-')}", f"table_{field}", **settings)(gather)
    return gather


def sample_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``--sample`` to a command whose rows need not follow one another."""
    text = "Draw this many rows of a table at random, as it is scanned."
    return click.option("--sample", metavar="N", type=int, help=text)(command)


def read(reader: Callable[..., Read], path: Any, reading: "ReadOptions", **choices: Any) -> Read:
    """Call a reader of `seatrial.io`, and say what it assumed."""
    with in_starting_folder():
        found = reader(path, **choices, **vars(reading))
    for note in found.notes:
        tell(note)
    return found
