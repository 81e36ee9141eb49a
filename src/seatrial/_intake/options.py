"""What a user can say about a file."""

import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass

from seatrial._arguments import as_list, require_count
from seatrial._errors import require_choice
from seatrial._options import option
from seatrial._sizes import MAX_COLUMNS, MAX_SIZE

SERIAL_DAYS = "excel"
UNIX_TIME = "unix"
# The date formats that count from a fixed day.
COUNTS = (SERIAL_DAYS, UNIX_TIME)
_LEAST = {"skip_rows": 0, "rows": 1, "header_rows": 1, "max_size": 1, "max_columns": 1}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Each field is the command-line flag of the same name.

    Attributes
    ----------
    encoding : str, default UTF-8
        The encoding of a text file.
    delimiter : str, optional
        The character between cells, or ``"tab"``.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    skip_rows : int, optional
        Rows above the header, blank ones included.
    rows : int, optional
        Data rows to read.
    header_rows : int, optional
        Rows that the header takes; they are joined with spaces.
    names : sequence of str, optional
        Column names for a file without a header. With `header_rows`, they replace the header.
    decimal : {".", ","}, optional
    thousands : {",", ".", " ", "'"}, optional
    date_format : str, optional
        A `strptime` format, ``"excel"`` for a spreadsheet's day numbers, or ``"unix"`` for
        seconds, or thousandths and smaller parts of them, since 1970.
    timezone : str, optional
        The zone in which to show times that carry an offset.
    missing : sequence of str
        More spellings of a missing value, in any column.
    text : sequence of str
        Columns to keep as text.
    max_size : int
        Megabytes that a file may unpack to, counting a cell as at least 8 bytes.
    max_columns : int
    """

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    skip_rows: int | None = None
    rows: int | None = None
    header_rows: int | None = None
    names: Sequence[str] | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    max_size: int = MAX_SIZE
    max_columns: int = MAX_COLUMNS

    def __post_init__(self) -> None:
        for field in ("names", "missing", "text"):
            if (given := getattr(self, field)) is not None:
                object.__setattr__(self, field, tuple(str(item).strip() for item in as_list(given)))
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        for field, least in _LEAST.items():
            if (count := getattr(self, field)) is not None:
                require_count(count, field, least=least)
        self._check_marks()
        self._check_lookups()

    @property
    def given(self) -> dict[str, object]:
        """The options that differ from their defaults, as a report stores them."""
        usual = vars(ReadOptions())
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if value != usual[name]
        }

    def _check_marks(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(
                f"{option('delimiter', self.delimiter)} must be one character, or 'tab'."
            )
        if self.decimal is not None:
            require_choice(self.decimal, (".", ","), argument="decimal")
        if self.thousands is not None:
            require_choice(self.thousands, (",", ".", " ", "'"), argument="thousands")
            if self.thousands == self.decimal:
                raise ValueError(f"{option('decimal')} and {option('thousands')} must differ.")
        if self.date_format not in (None, *COUNTS) and "%" not in str(self.date_format):
            raise ValueError(
                f"{option('date_format', self.date_format)} must be like '%d/%m/%Y', "
                f"or be {SERIAL_DAYS!r} for a spreadsheet's day numbers or {UNIX_TIME!r}."
            )

    def _check_lookups(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"{option('encoding', self.encoding)} is unknown. "
                "Common ones are cp1252 and utf-16."
            ) from None
        try:
            if self.timezone is not None:
                zoneinfo.ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f"{option('timezone', self.timezone)} is unknown. "
                "Give UTC or a name like Europe/London."
            ) from None
