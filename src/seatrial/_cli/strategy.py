"""``seatrial strategy``."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from seatrial._cli.reading import read, table_options
from seatrial._cli.reference import load_reference, param_option, parse_value
from seatrial._cli.settings import split_pairs
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._intake import ReadOptions
    from seatrial._verdict import Report

Command = TypeVar("Command", bound=Callable[..., Any])


def _option(flag: str, kind: type, text: str) -> Callable[[Command], Command]:
    """Declare an option of `evaluate`, whose own default holds unless the flag is given."""
    return click.option(flag, type=kind, metavar="N" if kind is int else "X", help=text)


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
@param_option
@click.option("--date", metavar="COL", help="The column of dates, if it is not plain.")
@click.option("--asset", metavar="COL", help="The column that names instruments in a long file.")
@click.option(
    "--column", "columns", metavar="COL", multiple=True, help="A column of prices. Repeatable."
)
@_option("--trials", int, "Variants of the rule that you tried. Default: 1.")
@click.option(
    "--grid", metavar="KEY=A,B,C", multiple=True, help="The values that you tried. Repeatable."
)
@click.option("--together", is_flag=True, help="Give the rule all the closes in one frame.")
@_option("--n-parameters", int, "Values chosen by looking at data. Default: its numeric defaults.")
@_option("--risk-free", float, "What cash earns in a year; 0.04 is four per cent.")
@_option("--n-periods", int, "Blocks, each with a training and a held-out range. Default: 3.")
@_option("--train-fraction", float, "The training share of each block. Default: 0.3.")
@click.option("--allow-large-train", is_flag=True, help="Permit a training share above 0.5.")
@_option("--gap", int, "Bars left out after each training range. Default: 0.")
@_option("--periods-per-year", float, "Bars in a year. Default: from the dates, else 252.")
@_option("--fees", float, "Cost of a unit of turnover; 0.001 is ten basis points. Default: 0.")
@_option("--min-trades-per-parameter", float, "Limit of parameter_budget. Default: 50.")
@_option("--min-positive-test-fraction", float, "Limit of test_sharpe_positive. Default: 2/3.")
@_option("--min-sharpe-retention", float, "Limit of sharpe_retention. Default: 0.5.")
@_option("--probe-calls", int, "Calls for the look-ahead probe; 0 is off. Default: 400.")
@click.option("--name", help="What the report calls the rule.")
@table_options
@trial_command("strategy")
def command(
    reference: str,
    prices: tuple[str, ...],
    params: tuple[str, ...],
    date: str | None,
    asset: str | None,
    columns: tuple[str, ...],
    grid: tuple[str, ...],
    reading: "ReadOptions",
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
    panel = read(read_prices, prices, reading, date=date, asset=asset, columns=columns)
    given = {name: value for name, value in options.items() if value is not None}
    if grid:
        given["grid"] = {key: _values(text) for key, text in split_pairs(grid, "--grid").items()}
    try:
        return validate_strategy(strategy, panel, **given)
    except Exception as error:
        # The note holds the rule's own line, which a worker's traceback would not.
        for note in getattr(error, "__notes__", ()):
            if note.startswith(RULE_FAILED):
                raise ValueError(note) from error
        raise
