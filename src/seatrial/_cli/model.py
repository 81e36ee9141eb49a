"""``seatrial model``."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import flags, tell
from seatrial._cli.inputs import load_reference, parse_params, split_pairs
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report

_LOSS_FAMILIES = ("tweedie:", "quantile:")


@click.command("model")
@click.argument("train")
@click.argument("test", required=False)
@click.option("--target", metavar="COL", required=True, help="The column to predict.")
@click.option(
    "--model",
    metavar="REF",
    help="file.py:name, package.module:name, or a joblib or skops file. Loading it runs its code.",
)
@flags.param
@flags.repeatable("--trust", metavar="TYPE", help="A type to allow in a skops file.")
@flags.repeatable(
    "--predictions",
    metavar="[CLASS=]COL",
    help="Validate the scores in this column. Repeat it with each class's column.",
)
@click.option(
    "--scale",
    type=click.Choice(["points", "score"]),
    help="The predictions only rank: more points are safer, and a higher score is likelier.",
)
@flags.repeatable(
    "--challenger",
    "challengers",
    metavar="[NAME=]REF|COL",
    help="A model to compare with, or a column of its predictions, such as COL or COL:points.",
)
@click.option("--grade", metavar="COL", help="Rating grades to backtest.")
@flags.repeatable(
    "--monotone",
    metavar="COL=1|-1",
    help="The prediction must rise (1) or fall (-1) with this column.",
)
@flags.repeatable("--protected", metavar="COL", help="An attribute to test for bias.")
@flags.repeatable("--reference", metavar="[COL=]VALUE", help="The group to compare others with.")
@click.option(
    "--favorable",
    "--favorable-label",
    "favorable_label",
    metavar="LABEL",
    help="The outcome people want.",
)
@click.option(
    "--positive",
    "--positive-label",
    "positive_label",
    metavar="LABEL",
    help="The class that is scored.",
)
@click.option("--cutoff", metavar="P", type=float, help="Decide by this, not the model's labels.")
@click.option(
    "--loss",
    metavar="NAME",
    help="squared, absolute, log, poisson, gamma, tweedie:1.5, quantile:0.9 or file.py:function. "
    "By default, the model's own.",
)
@click.option("--exposure", metavar="COL", help="The model predicts a rate per unit of this.")
@flags.repeatable(
    "--special",
    metavar="COL=CODE,...",
    help="Codes such as -999, to treat as missing. COL= alone says that it has none.",
)
@flags.repeatable("--drop", metavar="COL", help="A column to leave out.")
@flags.columns("Read only these features.")
@flags.sample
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
@trial_command("model")
def command(*, challengers: Sequence[str], monotone: Sequence[str], **options: Any) -> "Report":
    """Put a tabular model on trial.

    One file is split 70/30, at random or by --time. An unfitted --model is then fitted or, given
    none, a reference booster. A fitted model needs both files. With --predictions, one file is
    the test set.
    """
    from seatrial import validate_model_files

    return validate_model_files(
        **model_arguments(**options),
        challengers=_challengers(challengers),
        monotone=_directions(monotone),
        on_note=tell,
    )


def model_arguments(
    *,
    model: str | None = None,
    params: Sequence[str],
    predictions: Sequence[str],
    scale: str | None = None,
    reference: Sequence[str],
    special: Sequence[str],
    **options: Any,
) -> dict[str, Any]:
    """Turn the flags of a command that takes a tabular model into the arguments in Python."""
    from seatrial import Predictions

    if model is not None and predictions:
        raise ValueError("Give --model or --predictions, not both.")
    if scale and not predictions:
        raise ValueError("--scale needs --predictions.")
    loss = options.get("loss", "")
    if ":" in loss and not loss.lower().startswith(_LOSS_FAMILIES):
        options["loss"] = load_reference(loss)
    if reference:
        several = len(reference) > 1
        options["reference"] = split_pairs(reference, "--reference") if several else reference[0]
    return {
        "model": Predictions(_score_columns(predictions), scale=scale) if predictions else model,
        "params": parse_params(params),
        "special": _special_codes(special) or None,
        **options,
    }


def _challengers(values: Sequence[str]) -> dict[str, str]:
    """Name each challenger: as given, or else after its file, object or column."""
    named: dict[str, str] = {}
    for value in values:
        name, equals, given = value.partition("=")
        if not equals:
            given = value
            last = re.sub(":(points|score)$", "", value).rpartition(":")[2]
            name = Path(value).stem if Path(value).is_file() else last
        if not name or not given or name in named:
            raise ValueError(f"--challenger {value!r} needs a name of its own, as NAME=REF.")
        named[name] = given
    return named


def _directions(values: Sequence[str]) -> dict[str, int]:
    directions: dict[str, int] = {}
    for value in values:
        name, _, text = value.rpartition("=")
        direction = {"1": 1, "+1": 1, "-1": -1}.get(text.strip())
        if not name or direction is None:
            raise ValueError(f"--monotone {value!r} must be COL=1, for rising, or COL=-1.")
        if directions.setdefault(name, direction) != direction:
            raise ValueError(f"--monotone gives {name!r} both directions.")
    return directions


def _special_codes(values: Sequence[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for value in values:
        [(name, listed)] = split_pairs([value], "--special").items()
        codes.setdefault(name, []).extend(filter(None, map(str.strip, listed.split(","))))
    return codes


def _score_columns(values: Sequence[str]) -> str | dict[str, str]:
    if len(values) == 1:
        return values[0]
    # Split at the last sign, since a label such as <=50K holds one.
    pairs = [value.rpartition("=") for value in values]
    if not all(label for label, _, _ in pairs):
        raise ValueError("Several --predictions must each have the form CLASS=COL.")
    return {label: name for label, _, name in pairs}
