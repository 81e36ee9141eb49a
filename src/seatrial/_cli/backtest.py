"""``seatrial backtest``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli.reading import read, table_options
from seatrial._cli.reference import parse_value
from seatrial._cli.trial import trial_command

if TYPE_CHECKING:
    from seatrial._intake import ReadOptions
    from seatrial._verdict import Report


@click.command("backtest")
@click.argument("file", required=False)
@click.option("--date", metavar="COL", help="The column of dates, if it is not plain.")
@click.option(
    "--column", "columns", metavar="COL", multiple=True, help="Returns or equity. Repeatable."
)
@click.option("--percent", is_flag=True, help="The returns are in per cent.")
@click.option("--log", is_flag=True, help="The returns are logarithmic.")
@click.option("--positions", metavar="FILE", help="Positions, with a column for each instrument.")
@click.option("--prices", metavar="FILE", multiple=True, help="The prices traded. Repeatable.")
@click.option("--benchmark", metavar="COL", help="The returns or the levels to beat.")
@click.option("--risk-free", metavar="X|COL", help="An annual rate, or a column of each bar's.")
@click.option("--trials", metavar="N", type=int, help="Variants that you tried. Default: FILE's.")
@click.option("--fees", metavar="X", type=float, help="Cost of a unit of turnover. Default: 0.")
@click.option("--periods-per-year", metavar="X", type=float, help="Default: from the dates.")
@click.option("--name", help="What the report calls the backtest. Default: FILE's name.")
@table_options
@trial_command("backtest")
def command(
    file: str | None,
    prices: tuple[str, ...],
    risk_free: str | None,
    reading: "ReadOptions",
    **options: Any,
) -> "Report":
    """Test whether a backtest's result is beyond luck, and could have been traded.

    FILE holds returns or an equity curve. With a column for each variant that you tried, the best
    is on trial. Columns headed position, close, benchmark or rf are taken as such.
    With --positions and --prices, no FILE is needed.
    """
    from seatrial.holdout import validate_backtest
    from seatrial.io import read_backtest, read_prices

    names = ("date", "columns", "percent", "log", "positions", "benchmark")
    choices = {name: options.pop(name) for name in names}
    if isinstance(rate := parse_value(risk_free or ""), int | float):
        options["risk_free"] = rate
    else:
        choices["risk_free"] = risk_free
    export = read(read_backtest, file, reading, **choices)
    if prices:
        options["prices"] = read(read_prices, prices, reading)
    given = {name: value for name, value in options.items() if value is not None}
    return validate_backtest(export, **{"name": Path(file or choices["positions"]).stem, **given})
