"""The column that dates a table's rows, and their order."""

from dataclasses import replace

from seatrial._intake.dates import names_a_date
from seatrial._intake.options import SERIAL_DAYS, UNIX_TIME
from seatrial._intake.table import Table
from seatrial._words import listing


def _date_columns(table: Table) -> list[str]:
    return [str(name) for name, dtype in table.frame.dtypes.items() if dtype.kind == "M"]


def has_dates(table: Table) -> bool:
    """Tell whether a column holds dates or is called a date, and so may show the newest first."""
    return bool(_date_columns(table)) or any(map(names_a_date, table.frame.columns))


def plain_date_column(table: Table) -> str | None:
    """Return the only column of dates or, of several, the one that is called just that."""
    dates = _date_columns(table)
    if len(dates) > 1:
        dates = [name for name in dates if name.strip("<>").casefold() == "date"]
    return dates[0] if len(dates) == 1 else None


def require_date_column(table: Table) -> str:
    """Return the column that is plainly the date, or ask for it."""
    if (date := plain_date_column(table)) is not None:
        return date
    if dates := _date_columns(table):
        raise ValueError(
            f"{table.path}: {listing([repr(name) for name in dates])} all hold dates. "
            "Choose one with --date."
        )
    for name in filter(names_a_date, table.frame.columns):
        return name  # Putting it in order fails with a message about its cells.
    raise ValueError(
        f"{table.path}: no column holds dates in a known format. "
        "Name the column with --date, and its format with --date-format."
    )


def oldest_first(table: Table, date: str | None = None) -> Table:
    """Date a table's rows, and reverse them if the newest comes first.

    Unless `date` or the table names the column, it is the one that is plainly the date.
    """
    date = date or table.date or require_date_column(table)
    dates = table.frame[date]
    if dates.isna().any():
        raise ValueError(
            f"{table.where(int(dates.isna().argmax()))} has no date in column {date!r}. "
            "Mend it or, if the table ends above it, give --rows."
        )
    if dates.dtype.kind != "M":
        raise ValueError(
            f"{table.where(0)}, column {date!r} holds {str(dates.iloc[0])!r}, which is not a date "
            "in a known format. Give --date-format, such as '%Y%m' for 202403, "
            f"{SERIAL_DAYS!r} for a spreadsheet's day numbers, or {UNIX_TIME!r} for Unix time."
        )
    if dates.is_monotonic_increasing or not dates.is_monotonic_decreasing:
        return replace(table, date=date)
    return replace(
        table,
        frame=table.frame.iloc[::-1].reset_index(drop=True),
        rows=table.rows[::-1],
        notes=(*table.notes, "reversed the rows to put the oldest first"),
        date=date,
    )
