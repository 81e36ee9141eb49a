"""``seatrial backtest``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import flags
from seatrial._cli.inputs import parse_value, read
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._verdict import Report


@click.command("backtest")
@click.argument("file", required=False)
@flags.date
@flags.columns("Returns or equity. Repeatable.")
@flags.units
@click.option("--positions", metavar="FILE", help="Positions, with a column for each instrument.")
@flags.repeatable("--prices", metavar="FILE", help="The prices traded. Repeatable.")
@click.option("--benchmark", metavar="COL", help="The returns or the levels to beat.")
@click.option("--risk-free", metavar="X|COL", help="An annual rate, or a column of each bar's.")
@flags.number("--trials", int, "Variants that you tried. Default: FILE's.")
@flags.number("--fees", float, "Cost of a unit of turnover. Default: 0.")
@flags.periods_per_year
@click.option("--name", help="What the report calls the backtest. Default: FILE's name.")
@trial_command("backtest")
def command(prices: tuple[str, ...], file: str | None = None, **options: Any) -> "Report":
    """Test whether a backtest's result is beyond luck, and could have been traded.

    FILE holds returns or an equity curve. With a column for each variant that you tried, the best
    is on trial. Columns headed position, close, benchmark or rf are taken as such.
    With --positions and --prices, no FILE is needed.
    """
    from seatrial.holdout import validate_backtest
    from seatrial.io import read_backtest, read_prices

    for_prices = {name: options[name] for name in options.keys() & flags.TABLE}
    options.setdefault("name", Path(file or options.get("positions", "")).stem)
    # A number is for the trial, and the name of a column for the reader.
    if is_rate := isinstance(rate := parse_value(options.get("risk_free", "")), int | float):
        del options["risk_free"]
    export = read(read_backtest, file, options)
    if prices:
        options["prices"] = read(read_prices, prices, for_prices)
    return validate_backtest(export, risk_free=rate if is_rate else None, **options)
