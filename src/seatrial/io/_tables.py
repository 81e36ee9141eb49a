"""Any table: as it stands, or indexed by its dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from seatrial import _intake
from seatrial._arguments import as_list
from seatrial._errors import require_choice
from seatrial._files import StrPath
from seatrial._intake import Extract, Table, only
from seatrial._options import option
from seatrial._series.tables import oldest_first
from seatrial.io._panels import needing
from seatrial.io._reading import Notes, Reading, read_options

Form = Literal["frame", "table", "series", "array"]


def read_table(
    path: StrPath,
    *,
    date: str | None = None,
    columns: str | Sequence[str] = (),
    sample: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> Table:
    """Read delimited text, a workbook, or a Parquet, Feather, Stata or SAS file.

    If the newest row comes first, the rows are reversed. They are not otherwise sorted.

    Parameters
    ----------
    path : path
        A file, packed or not; ``"-"`` for standard input; or a folder or a pattern of parts.
    date : str, optional
        The column that dates every row, if it is not plain.
    columns : str or list of str, optional
        Read only these, and `date`.
    sample : int, optional
        Keep at most this many rows, drawn at random as the table is scanned, in their own order.
    random_state : int, default 0
        The seed of the sample.
    **options
        The table options, such as ``decimal=","`` or ``skip_rows=2``.

    Returns
    -------
    Table
        Its `frame` holds the values, and its `notes` say what was assumed or left out.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or too large. The message gives the way out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("amount;rate\\n1.200,50;4%\\n980,00;5,5%")
    ...     read_table(path).frame.to_dict("list")
    {'amount': [1200.5, 980.0], 'rate': [0.04, 0.055]}
    """
    extract = Extract(read=only(as_list(columns), also=[date]), sample=sample, seed=random_state)
    table = _intake.read_table(path, read_options(options), date=date, extract=extract)
    if date is None and not any(dtype.kind == "M" for dtype in table.frame.dtypes):
        return table
    try:
        dated = oldest_first(table)
    except ValueError:
        if date is not None:
            raise
        return table  # Any table may come here, and most need no dates.
    # Numbers that could be years stay numbers, and a time of day keeps its own column.
    if date is None and table.frame[dated.date].dtype.kind != "M":
        return table
    if dated.frame.shape == table.frame.shape:
        return dated
    step = 1 if dated.rows[0] == table.rows[0] else -1
    notes = table.notes if step == 1 else (*table.notes, dated.notes[-1])
    return replace(dated, frame=table.frame[::step].reset_index(drop=True), notes=notes)


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeSeries(Reading):
    """A table in order of time, which `validate_causality` takes as it is.

    Attributes
    ----------
    data : DataFrame, Series or ndarray
        The rows, oldest first, in the form that was asked for.
    date, asset : str or None
        The columns that dated them and named their assets.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "series.csv")
    ...     _ = path.write_text("day,x\\n2024-03-14,2.5\\n2024-03-13,1.5")
    ...     found = io.read_series(path)
    >>> found.date, found.data["x"].tolist()
    ('day', [1.5, 2.5])
    """

    data: Any
    date: str | None
    asset: str | None


def read_series(
    path: StrPath,
    *,
    date: str | None = None,
    asset: str | None = None,
    columns: str | Sequence[str] = (),
    form: Form = "frame",
    **options: Any,
) -> TimeSeries:
    """Read a table for a function of a time series: sorted by date, and indexed by it.

    Parameters
    ----------
    path : path
    date : str, optional
        The column of dates, if it is not plain. With no dates, the first row is the oldest.
    asset : str, optional
        In a long table, the column that becomes the second level of the index.
    columns : str or list of str, optional
        Keep only these.
    form : {"frame", "table", "series", "array"}, default "frame"
        What the function takes. A table is a frame with its dates in a column.
    **options
        The table options, as for `read_table`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_series
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rates.csv")
    ...     _ = path.write_text("date,rate\\n2024-03-14,4.5\\n2024-03-13,4.25")
    ...     read_series(path, form="series").data.tolist()
    [4.25, 4.5]
    """
    require_choice(form, ("frame", "table", "series", "array"), argument="form")
    reading, columns = read_options(options), as_list(columns)
    notes = Notes(reading, date=date, asset=asset, columns=columns)
    extract = needing(columns, also=[date, asset])
    table = _intake.read_table(path, reading, date=date, extract=extract)
    table = notes.opened(
        oldest_first(table, asset=asset, required=asset is not None, counters=True)
    )
    asset = asset and table.column(asset, argument="asset")
    frame = _indexed(table, asset, notes)
    chosen = [table.column(column, argument="columns") for column in columns]
    if in_index := [column for column in chosen if column not in frame]:
        raise ValueError(
            f"{option('columns', in_index[0])} is the index, which the function always gets."
        )
    data = _in_form(frame[chosen] if chosen else frame, form)
    return TimeSeries(data=data, date=table.date, asset=asset, **notes.close())


def _indexed(table: Table, asset: str | None, notes: Notes) -> pd.DataFrame:
    frame = table.frame
    if table.date is None:
        notes.add(table, "no column holds dates, so the first row is taken as the oldest")
        return frame
    if not frame[table.date].is_monotonic_increasing:
        notes.add(table, f"sorted the rows by {table.date!r}")
        frame = frame.sort_values(table.date, kind="stable")
    return frame.set_index([table.date, asset] if asset else table.date)


def _in_form(frame: pd.DataFrame, form: Form) -> Any:
    if form == "frame":
        return frame
    if form == "table":
        return frame.reset_index(drop=frame.index.names == [None])
    if form == "series" and frame.shape[1] != 1:
        raise ValueError(
            f"{option('form', form)} needs one column, not {frame.shape[1]}. "
            f"Name it with {option('columns')}."
        )
    if form == "array" and frame.index.get_level_values(0).has_duplicates:
        raise ValueError(
            f"{option('form', form)} would lose the dates, which some rows share. Pass a frame."
        )
    chosen = frame.iloc[:, 0] if frame.shape[1] == 1 else frame
    return chosen if form == "series" else chosen.to_numpy()
