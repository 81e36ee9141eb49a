"""``seatrial monitor``."""

from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import model
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report

_AS_FOR_A_MODEL = """model params trust predictions scale protected reference favorable_label
positive_label cutoff loss exposure special drop weight group task name random_state""".split()


@click.command("monitor")
@click.argument("baseline")
@click.argument("current", nargs=-1, required=True)
@click.option("--time", metavar="COL", required=True, help="The date of each current row.")
@click.option("--target", metavar="COL", help="The outcome, which may be empty until it is known.")
@click.option(
    "--period",
    type=click.Choice(["day", "week", "month", "quarter", "year"]),
    default="month",
    show_default=True,
    help="What to judge at a time.",
)
@trial_command("monitor")
def command(**options: Any) -> "Report":
    """Judge a tabular model period by period, against the table that it was validated on.

    Each CURRENT is a file, a folder or a quoted pattern. They are scanned once, in batches, and
    need not fit in memory. Give --model or --predictions.
    """
    from seatrial import monitor_model

    if "model" not in options and not options["predictions"]:
        raise ValueError("Give --model, or --predictions for scores that stand in the tables.")
    return monitor_model(**model.model_arguments(**options))


_AFTER_PERIOD = 1 + [each.name for each in command.params].index("period")
command.params[_AFTER_PERIOD:_AFTER_PERIOD] = [
    each for each in model.command.params if each.name in _AS_FOR_A_MODEL
]
