"""``seatrial model``: its options."""

from typing import TYPE_CHECKING, Any

import click

from seatrial._cli.reading import table_options
from seatrial._cli.reference import param_option
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report


@click.command("model")
@click.argument("train")
@click.argument("test", required=False)
@click.option("--target", metavar="COL", required=True, help="The column to predict.")
@click.option(
    "--model",
    metavar="REF",
    help="file.py:name, package.module:name, or a joblib or skops file. Loading it runs its code.",
)
@param_option
@click.option("--trust", metavar="TYPE", multiple=True, help="A type to allow in a skops file.")
@click.option(
    "--predictions",
    metavar="[CLASS=]COL",
    multiple=True,
    help="Validate the scores in this column. Repeat it with each class's column.",
)
@click.option("--protected", metavar="COL", multiple=True, help="An attribute to test for bias.")
@click.option(
    "--reference", metavar="[COL=]VALUE", multiple=True, help="The group to compare others with."
)
@click.option("--favorable", "--favorable-label", metavar="LABEL", help="The outcome people want.")
@click.option("--positive", "--positive-label", metavar="LABEL", help="The class that is scored.")
@click.option("--cutoff", metavar="P", default=0.5, show_default=True, help="For decisions.")
@click.option("--drop", metavar="COL", multiple=True, help="A column to leave out.")
@click.option("--weight", metavar="COL", help="Sample weights.")
@click.option("--time", metavar="COL", help="Dates or numbers. One file is split by them.")
@click.option("--group", metavar="COL", help="Rows that belong together, such as a customer's.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="If unclear.")
@click.option("--name", help="The report's title.")
@click.option(
    "--random-state",
    "--seed",
    metavar="N",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="The seed.",
)
@table_options
@trial_command("model")
def command(**options: Any) -> "Report":
    """Put a tabular model on trial.

    One file is split 70/30, at random or by --time. An unfitted --model is then fitted or, given
    none, a reference booster. A fitted model needs both files. With --predictions, one file is
    the test set.
    """
    from seatrial._cli.model_trial import run

    return run(**options)
