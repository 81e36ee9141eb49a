"""Take a pooled ridge forecaster of 20 US stocks from its conformance to a paper's table.

The prices come with skfolio (``pip install skfolio``), and the factors, from Kenneth French's
library, with arch. The stocks were chosen in hindsight, so this shows a method and is no finding.
"""

import pandas as pd
from arch.data import frenchdata
from skfolio.datasets import load_sp500_dataset
from sklearn.linear_model import Ridge

import seatrial
from seatrial import walkforward as wf

CHARS = ["reversal", "momentum", "volatility"]
SCHEDULE = {"min_train": 120, "refit_every": 12}
COST_BPS = 10


def load():
    """Return the stocks' monthly excess returns, their panel, and the three factors."""
    factors = frenchdata.load() / 100
    factors.index = pd.date_range("1926-07-31", periods=len(factors), freq="ME")
    prices = load_sp500_dataset().loc[: factors.index[-1]]
    month_ends = prices.resample("ME").last()
    excess = month_ends.pct_change().sub(factors["RF"], axis="index").dropna()
    # Each is known at the end of its month, and is ranked among that month's stocks.
    chars = {
        "reversal": excess,
        "momentum": month_ends.shift(1) / month_ends.shift(12) - 1,
        "volatility": prices.pct_change().resample("ME").std(),
    }
    ranks = {name: table.rank(axis="columns", pct=True).stack() for name, table in chars.items()}
    panel = pd.DataFrame({**ranks, "ret": excess.stack()}).dropna().rename_axis(["date", "asset"])
    return excess, panel, factors.drop(columns="RF")


def long_short(forecasts):
    """Buy the best quarter of the stocks and sell the worst, a unit of capital on each side."""
    ranks = forecasts.rank(axis="columns", pct=True, method="first")
    long, short = ranks > 0.75, ranks <= 0.25
    return long.div(long.sum(axis=1), axis=0) - short.div(short.sum(axis=1), axis=0)


def scores(evaluator, output):
    return evaluator.evaluate(output).set_index("metric")["value"]


def main():
    excess, panel, factors = load()
    view = wf.CrossSectionView(panel, chars=CHARS)
    model = wf.from_sklearn(Ridge(alpha=100))

    report = seatrial.validate_estimator(
        model, lambda: view, forecast_kwargs=SCHEDULE, name="ridge"
    )
    print(report)
    report.raise_for_status()

    output = wf.backtest_forecast(model, view, method="ridge", **SCHEDULE)
    clark_west, ic = scores(wf.ClarkWestEvaluator(), output), scores(wf.ICEvaluator(), output)

    # The simulation dates returns when they are earned, as the factors are dated.
    traded = wf.simulate_weights(excess, long_short(output.forecasts), cost_bps=COST_BPS)
    alpha = wf.alpha_regression(traded.net, factors, nw_lags=6)
    table = {
        "R² against zero (%)": scores(wf.OutOfSampleR2Evaluator("zero"), output).item(),
        "R² against the pooled mean (%)": scores(wf.OutOfSampleR2Evaluator(), output).item(),
        "Clark-West t": clark_west["cw_t"],
        "Clark-West p": clark_west["cw_p"],
        "IC": ic["ic"],
        "IC t": ic["ic_t"],
        "Three-factor alpha after costs (% a year)": 1200 * alpha.alpha,
        "Alpha t": alpha.alpha_t,
        "Sharpe ratio before costs": 12**0.5 * traded.gross.mean() / traded.gross.std(),
        "Sharpe ratio after costs": 12**0.5 * traded.net.mean() / traded.net.std(),
        "Turnover a month": traded.turnover.mean(),
    }
    print(f"\nOut of sample, {traded.net.index[0]:%Y-%m} to {traded.net.index[-1]:%Y-%m}")
    print(pd.Series(table).round(3).to_string())


if __name__ == "__main__":
    main()
