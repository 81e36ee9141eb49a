"""``seatrial estimator``."""

from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import flags
from seatrial._cli.inputs import load_reference, read
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report

_COUNT = click.IntRange(min=1)
_COUNT_OR_0 = click.IntRange(min=0)


@click.command("estimator")
@click.argument("reference", metavar="REF")
@click.argument("returns")
@flags.param
@flags.date
@click.option("--asset", metavar="COL", help="The column that names assets in a long file.")
@flags.columns("A column of returns. Repeatable.")
@flags.units
@click.option("--risk-free", metavar="COL", help="A wide file's column to subtract from the rest.")
@click.option("--features", metavar="FILE", help="Features, known on the date of their row.")
@flags.number("--lag", _COUNT_OR_0, "Delay features by N rows of their own calendar.")
@click.option("--panel", is_flag=True, help="Give the estimator a CrossSectionView of a long file.")
@flags.repeatable("--char", "chars", metavar="COL", help="A characteristic; implies --panel.")
@click.option("--horizon", metavar="N", type=_COUNT, default=1, help="Rows in a target.")
@flags.number("--min-train", _COUNT, "Dates to start on. Default: half.")
@flags.number("--test-size", _COUNT, "Dates between refits.")
@click.option("--rolling", is_flag=True, help="Train on the last --min-train dates only.")
@flags.number("--embargo", _COUNT_OR_0, "Dates skipped before each test fold.")
@click.option(
    "--missing-returns",
    type=click.Choice(["error", "zero", "renormalize_legs"]),
    help="How to score a held asset that has no return. Default: zero.",
)
@click.option("--reference", "forecasts", metavar="FILE", help="Your own forecasts, by origin.")
@flags.periods_per_year
@flags.number("--trials", _COUNT, "Variants tried. Adds the check luck.")
@flags.number("--fees", float, "Cost of a unit of turnover. Adds tradeability.")
@flags.number("--max-calls", _COUNT, "Calls for the look-ahead probe.")
@click.option("--random-state", "--seed", metavar="N", type=_COUNT_OR_0, help="The probe's seed.")
@click.option("--name", help="What the report calls the estimator.")
@trial_command("estimator")
def command(reference: str, returns: str, params: tuple[str, ...], **options: Any) -> "Report":
    """Test that an estimator refits cleanly and uses only the past, then score it.

    REF is file.py:name or package.module:name, and names a class or an object with fit(view), a
    skfolio optimizer, or a scikit-learn regressor to fit on --features or --char. RETURNS has a
    column for each asset or, with --asset, a row for each date and asset.
    """
    from seatrial.conformance import validate_estimator
    from seatrial.io import read_returns

    has_features = "features" in options or bool(options["chars"])
    estimator = _load(reference, params, has_features=has_features)
    found = read(read_returns, returns, options)
    refits = {key: options.pop(key, 0) for key in ("test_size", "rolling", "embargo")}
    if any(refits.values()):
        options |= _schedule(len(found.frame), options.get("min_train"), **refits)
    return validate_estimator(estimator, found, **options)


def _load(reference: str, params: tuple[str, ...], *, has_features: bool) -> Any:
    from seatrial.walkforward import from_skfolio, from_sklearn

    found = load_reference(reference, params)
    last_step = found.steps[-1][1] if hasattr(found, "steps") else found
    if any(kind.__module__.startswith("skfolio.") for kind in type(last_step).__mro__):
        return from_skfolio(found)
    tags = found.__sklearn_tags__() if hasattr(found, "__sklearn_tags__") else None
    if tags is None or tags.estimator_type not in ("regressor", "classifier"):
        return found
    forecaster = from_sklearn(found)
    if not has_features:
        name = type(found).__name__
        raise ValueError(f"{name} is a scikit-learn regressor, so it needs --features or --char.")
    return forecaster


def _schedule(
    n_dates: int, min_train: int | None, test_size: int, rolling: bool, embargo: int
) -> dict[str, Any]:
    """Return one schedule of refits in both forms, as the model may be a forecaster or not."""
    from seatrial.walkforward import WalkForwardSplitter

    min_train = min_train or max(2, n_dates // 2)
    size = test_size or max(1, (n_dates - min_train - embargo) // 3)
    return {
        "splitter": WalkForwardSplitter(min_train, size, not rolling, embargo),
        "forecast_kwargs": {
            "refit_every": test_size or 1,
            "window": min_train if rolling else None,
        },
    }
