"""``seatrial causality``: probe a function of a table for look-ahead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import in_starting_folder, tell
from seatrial._cli.reading import table_options
from seatrial._cli.reference import load_reference, param_option
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    import pandas as pd

    from seatrial._intake import ReadOptions, Table
    from seatrial._verdict import Limits, Report, Waivers


@click.command("causality")
@click.argument("reference", metavar="REF")
@click.argument("data")
@click.option("--date", metavar="COL", help="The column of dates, which becomes the index.")
@click.option("--asset", metavar="COL", help="In a long table, the second level of the index.")
@click.option("--column", "columns", metavar="COL", multiple=True, help="Pass only these columns.")
@click.option(
    "--as",
    "form",
    type=click.Choice(["frame", "table", "series", "array"]),
    default="frame",
    show_default=True,
    help="What the function takes. A table is a frame with its dates in a column.",
)
@click.option("--max-calls", type=int, default=400, show_default=True, help="The most calls.")
@click.option("--random-state", "--seed", type=int, default=0, help="Seeds the choice of cuts.")
@click.option("--name", help="What the report calls the function.")
@param_option
@table_options
@trial_command("causality")
def command(
    reference: str,
    data: str,
    *,
    date: str | None,
    asset: str | None,
    columns: Sequence[str],
    form: str,
    max_calls: int,
    random_state: int,
    name: str | None,
    params: Sequence[str],
    reading: "ReadOptions",
    limits: "Limits",
    waive: "Waivers",
    n_jobs: int | None,
) -> "Report":
    """Find look-ahead in a function of a time series.

    REF is file.py:name or package.module:name, and its code is run. It gets the table in DATA as
    a DataFrame indexed by date, oldest first. Each call decides the next, so the probe runs in
    this one process: --jobs and --scheduler are accepted, and change nothing.
    """
    from seatrial.causality import validate_causality

    fn = load_reference(reference, params)
    with in_starting_folder():
        table = _read_in_time(data, reading, date)
    frame = _indexed(table, asset and table.column(asset, argument="--asset"))
    if columns:
        frame = _chosen(frame, [table.column(column, argument="--column") for column in columns])
    report = validate_causality(
        fn,
        _in_form(frame, form),
        random_state=random_state,
        max_calls=max_calls,
        name=name or reference.rpartition(":")[2],
        limits=limits,
        waive=waive,
    )
    if report.status == "error" and form == "frame" and table.date is not None:
        tell(f"The function got {table.date!r} as its index. To keep it a column, give --as table.")
    return replace(report, provenance={"files": [table.provenance], **report.provenance})


def _read_in_time(path: str, reading: "ReadOptions", date: str | None) -> "Table":
    from seatrial._intake import has_dates, oldest_first, read_table

    table = read_table(path, reading, date=date)
    # A column that is only called a date must not pass in silence: the file may be newest first.
    if date is None and has_dates(table):
        table = oldest_first(table)
    tell(table.summary)
    if table.date is None:
        tell("No column holds dates, so the first row is taken as the oldest.")
    return table


def _indexed(table: "Table", asset: str | None) -> "pd.DataFrame":
    if table.date is None:
        if asset:
            raise ValueError("--asset needs a column of dates. Name it with --date.")
        return table.frame
    frame = table.frame
    if not frame[table.date].is_monotonic_increasing:
        tell(f"Sorted the rows by {table.date!r}.")
        frame = frame.sort_values(table.date, kind="stable")
    return frame.set_index([table.date, asset] if asset else table.date)


def _chosen(frame: "pd.DataFrame", columns: list[str]) -> "pd.DataFrame":
    if in_index := [column for column in columns if column not in frame]:
        raise ValueError(f"--column {in_index[0]!r} is the index, which the function always gets.")
    return frame[columns]


def _in_form(frame: "pd.DataFrame", form: str) -> Any:
    if form == "frame":
        return frame
    if form == "table":
        return frame.reset_index(drop=frame.index.names == [None])
    if form == "series" and frame.shape[1] != 1:
        raise ValueError(f"--as series needs one column, not {frame.shape[1]}. Name a --column.")
    if form == "array" and frame.index.get_level_values(0).has_duplicates:
        raise ValueError("--as array would lose the dates, which some rows share. Pass a frame.")
    chosen = frame.iloc[:, 0] if frame.shape[1] == 1 else frame
    return chosen if form == "series" else chosen.to_numpy()
