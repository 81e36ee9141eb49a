"""``seatrial causality``: probe a function of a table for look-ahead."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import flags, tell
from seatrial._cli.inputs import load_reference, read
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report


@click.command("causality")
@click.argument("reference", metavar="REF")
@click.argument("data")
@click.option(
    "--date", "--time", metavar="COL", help="The column of dates, which becomes the index."
)
@click.option("--asset", metavar="COL", help="In a long table, the second level of the index.")
@flags.columns("Pass only these columns.")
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
@flags.param
@trial_command("causality")
def command(reference: str, data: str, params: Sequence[str], **options: Any) -> "Report":
    """Find look-ahead in a function of a time series.

    REF is file.py:name or package.module:name, and its code is run. It gets the table in DATA as
    a DataFrame indexed by date, oldest first. Each call decides the next, so the probe runs in
    this one process: --jobs and --scheduler only spread your own checks.
    """
    from seatrial.causality import validate_causality
    from seatrial.io import read_series

    fn, form = load_reference(reference, params), options["form"]
    series = read(read_series, data, options)
    name = options.pop("name", None) or reference.rpartition(":")[2]
    report = validate_causality(fn, series, name=name, **options)
    if report.status == "error" and form == "frame" and series.date is not None:
        tell(
            f"The function got {series.date!r} as its index. To keep it a column, give --as table."
        )
    return report
