"""``seatrial strategy``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import flags
from seatrial._cli.inputs import load_reference, parse_value, read, split_pairs
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report


def _values(text: str) -> list[Any]:
    """Read the values of ``--grid``.

    >>> _values("5,10"), _values("sma,ema"), _values("(1,2),(3,4)"), _values("5")
    ([5, 10], ['sma', 'ema'], [(1, 2), (3, 4)], [5])
    """
    whole = parse_value(text)
    return list(whole) if isinstance(whole, tuple | list) else [*map(parse_value, text.split(","))]


@click.command("strategy")
@click.argument("reference", metavar="REF")
@click.argument("prices", nargs=-1, required=True)
@flags.param
@flags.date
@click.option("--asset", metavar="COL", help="The column that names instruments in a long file.")
@flags.columns("A column of prices. Repeatable.")
@flags.number("--trials", int, "Variants of the rule that you tried. Default: 1.")
@flags.repeatable("--grid", metavar="KEY=A,B,C", help="The values that you tried. Repeatable.")
@click.option("--together", is_flag=True, help="Give the rule all the closes in one frame.")
@flags.number(
    "--n-parameters", int, "Values chosen by looking at data. Default: its numeric defaults."
)
@flags.number("--risk-free", float, "What cash earns in a year; 0.04 is four per cent.")
@flags.number("--n-periods", int, "Blocks, each with a training and a held-out range. Default: 3.")
@flags.number("--train-fraction", float, "The training share of each block. Default: 0.3.")
@click.option("--allow-large-train", is_flag=True, help="Permit a training share above 0.5.")
@flags.number("--gap", int, "Bars left out after each training range. Default: 0.")
@flags.number("--periods-per-year", float, "Bars in a year. Default: from the dates, else 252.")
@flags.number("--fees", float, "Cost of a unit of turnover; 0.001 is ten basis points. Default: 0.")
@flags.number("--min-trades-per-parameter", float, "Limit of parameter_budget. Default: 50.")
@flags.number("--min-positive-test-fraction", float, "Limit of test_sharpe_positive. Default: 2/3.")
@flags.number("--min-sharpe-retention", float, "Limit of sharpe_retention. Default: 0.5.")
@flags.number("--probe-calls", int, "Calls for the look-ahead probe; 0 is off. Default: 400.")
@click.option("--name", help="What the report calls the rule.")
@trial_command("strategy")
def command(
    reference: str,
    prices: Sequence[str],
    params: Sequence[str],
    grid: Sequence[str],
    **options: Any,
) -> "Report":
    """Test whether a trading rule survives data it never saw, beyond luck.

    REF is file.py:name or package.module:name. It names a function of the bars, or a class or an
    object with weights(bars) or positions(prices). PRICES are wide files, long ones (--asset), or
    one file for each instrument. Of open, high, low and close, the adjusted close is traded, else
    the close.
    """
    from seatrial._errors import RULE_FAILED
    from seatrial.holdout import validate_strategy
    from seatrial.io import read_prices

    strategy = load_reference(reference, params)
    panel = read(read_prices, prices, options)
    if grid:
        options["grid"] = {key: _values(text) for key, text in split_pairs(grid, "--grid").items()}
    try:
        return validate_strategy(strategy, panel, **options)
    except Exception as error:
        # The note holds the rule's own line, which a worker's traceback would not.
        for note in getattr(error, "__notes__", ()):
            if note.startswith(RULE_FAILED):
                raise ValueError(note) from error
        raise
