"""A file's table, put on its time axis."""

from dataclasses import replace

import pandas as pd

from seatrial._intake.table import Table
from seatrial._options import option
from seatrial._series.axis import find_axis
from seatrial._series.frequency import line_up
from seatrial._series.times import Times


def oldest_first(
    table: Table, *, asset: str | None = None, required: bool = True, counters: bool = False
) -> Table:
    """Date a table's rows, and reverse them if the newest comes first.

    The column that `date` names in the result holds the whole time as stamps. Columns that held
    a part of it, such as the time of day, are gone.

    Parameters
    ----------
    table : Table
        Its `date`, if it has one, names the column.
    asset : str, optional
        The column of assets, which is then not the time.
    required : bool, default True
        Whether to refuse a table in which nothing could be the time, rather than return it.
    counters : bool, default False
        Whether the named column may hold numbers that only count the time, if they are in order.
    """
    axis = find_axis(
        table.frame,
        time=table.date,
        asset=asset and table.column(asset, argument="asset"),
        argument=str(table.path),
        time_option="date",
        need_dates=required if table.date is None else not counters,
    )
    if axis and axis.dates is None and table.date is not None:
        axis.require_order(str(table.path))
        return table
    if axis is None or axis.dates is None:
        if not required:
            return table
        raise ValueError(
            f"{table.path}: no column holds dates in a known format. Name the column with "
            f"{option('date')}, and its format with {option('date_format')}."
        )
    date, *parts = map(str, axis.columns)
    if axis.dates.hasnans:
        raise ValueError(
            f"{table.where(int(axis.dates.isna().argmax()))} has no date in column {date!r}. "
            f"Mend it or, if the table ends above it, give {option('rows')}."
        )
    periods = {**table.periods, date: axis.period} if axis.period else table.periods
    table = replace(table, date=date, periods=periods)
    if parts or table.frame[date].dtype.kind != "M":
        frame = table.frame.drop(columns=parts)
        frame[date] = axis.dates
        table = replace(table, frame=frame, notes=(*table.notes, f"dated the rows by {axis.clock}"))
    if not axis.newest_first:
        return table
    return replace(
        table,
        frame=table.frame.iloc[::-1].reset_index(drop=True),
        rows=table.rows[::-1],
        notes=(*table.notes, "reversed the rows to put the oldest first"),
    )


def when_known(table: Table, calendar: pd.DatetimeIndex | None = None) -> Table:
    """Date an `oldest_first` table's periods by their last day, as their values are not yet known.

    Rows take the stamp that `calendar` has for the same period, unless that would move a date that
    was written in full to an earlier day.
    """
    date = str(table.date)
    period = table.periods.get(date)
    dates = pd.DatetimeIndex(table.frame[date])
    written = dates.unique().sort_values()
    stamps = pd.DatetimeIndex(Times(written, "dates", period).at("end")).as_unit(written.unit)
    if calendar is not None:
        theirs, ours = line_up([calendar, stamps])
        rows = theirs.get_indexer(ours)
        matched = stamps.where(rows < 0, calendar[rows])
        stamps = matched if period or (matched >= stamps).all() else stamps
    return replace(table, frame=table.frame.assign(**{date: stamps[written.get_indexer(dates)]}))
