"""What the verdict makes of honest rules, and of planted faults, on real prices.

The prices are skfolio's 20 shares and five funds, arch's two indices and backtesting.py's GOOG.
The first table puts eight strategies on trial as they are written, beside a plain loop.
"""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from arch.data import nasdaq, sp500
from backtesting import Backtest, Strategy
from backtesting.test import GOOG, SMA
from skfolio.datasets import load_factors_dataset, load_sp500_dataset
from sklearn.linear_model import Ridge

from seatrial import validate_backtest, validate_strategy
from seatrial.checks import skip
from seatrial.holdout import walk_forward_periods

FEES = 0.0005
ACCUSING = ("causality", "hindsight", "price_quality")


def breakout(bars, window=20, multiple=1.5):
    close = bars["Close"]
    true_range = np.maximum(bars["High"], close.shift()) - np.minimum(bars["Low"], close.shift())
    move = (close - close.rolling(window).mean()) / true_range.rolling(window).mean()
    return np.sign(move).where(move.abs() > multiple).ffill()


def winners(closes, lookback=252, skipped=21):
    ranks = closes.shift(skipped).pct_change(lookback - skipped).rank(axis="columns")
    ranks = ranks.sub(ranks.mean(axis="columns"), axis="index")
    return ranks.div(ranks.abs().sum(axis="columns"), axis="index")


def pair(closes, window=60):
    spread = np.log(closes["KO"] / closes["PEP"])
    z = (spread - spread.rolling(window).mean()) / spread.rolling(window).std()
    return pd.DataFrame({"KO": -z / 2, "PEP": z / 2})


def volatility_target(close, target=0.2, window=20):
    return (target / (close.pct_change().rolling(window).std() * 252**0.5)).clip(upper=4)


def crossover(close, fast=10, slow=100):
    return np.sign(close.rolling(fast).mean() - close.rolling(slow).mean())


def fade(close, days=1):
    return -np.sign(close.diff(days))


def above_average(close, window=200):
    return close > close.rolling(window).mean()


class Learned:
    n_parameters = 4

    def features(self, close):
        return np.column_stack([close.pct_change(k).fillna(0) for k in (1, 5, 20)])

    def fit(self, close):
        self.model = Ridge(0.01).fit(self.features(close)[:-1], close.pct_change()[1:])

    def weights(self, close):
        return pd.Series(np.sign(self.model.predict(self.features(close))), close.index)


class Crossing(Strategy):
    def init(self):
        self.fast, self.slow = (self.I(SMA, self.data.Close, n) for n in (10, 20))

    def next(self):
        if self.fast[-1] < self.slow[-1]:
            self.position.close()
        elif not self.position:
            self.buy()


def plain_loop(weights, prices):
    weights, prices = (pd.DataFrame(x).fillna(0).to_numpy(float) for x in (weights, prices))
    before, returns = [0.0] * prices.shape[1], []
    for t in range(len(prices) - 1):
        legs = zip(weights[t], before, prices[t], prices[t + 1], strict=True)
        returns.append(sum(w * (q / p - 1) - FEES * abs(w - b) for w, b, p, q in legs))
        before = weights[t]
    return np.array(returns)


def learned_by_block(close):
    blocks = []
    for split in walk_forward_periods(len(close), 3):
        rule = Learned()
        rule.fit(close.iloc[: split.train_stop])
        blocks.append(rule.weights(close).iloc[split.train_start : split.test_stop])
    return pd.concat(blocks)


def show_trial(name, expected, door, *arguments, **options):
    gaps = []

    def compare(case, limit):
        gaps.append(np.abs(case.portfolio["rule"].to_numpy() - expected).max())
        return skip("compare", "It only compares.")

    report = door(*arguments, checks=[compare], **options)
    accused = [x.name for x in report if x.name in ACCUSING and x.status not in ("pass", "skip")]
    sharpe, accusers = report.metrics["sharpe"].value, ", ".join(accused) or "none"
    print(f"| {name} | {report.status} | {sharpe:.2f} | {gaps[0]:.0e} | {accusers} |", flush=True)


def show_strategies(shares, probe_calls):
    bars = sp500.load()
    close, drinks = bars["Adj Close"], shares[["KO", "PEP"]]
    grid = {"fast": range(2, 22, 2), "slow": range(30, 230, 10)}
    print("| Strategy | Verdict | Sharpe ratio | Largest gap to the loop | Accused by |")
    print("|---|---|---|---|---|")
    for name, rule, panel, traded, options in [
        ("ATR breakout", breakout, bars, close, {}),
        ("Cross-sectional momentum", winners, shares, shares, {}),
        ("A pair", pair, drinks, drinks, {}),
        ("Levered volatility target", volatility_target, close, close, {}),
        ("Learned signal", Learned(), close, close, {}),
        ("Plain function", above_average, close, close, {}),
        ("Sweep of 200", crossover, close, close, {"grid": grid}),
    ]:
        weights = rule(panel) if callable(rule) else learned_by_block(panel)
        options |= {"fees": FEES, "probe_calls": probe_calls}
        show_trial(name, plain_loop(weights, traded), validate_strategy, rule, panel, **options)
    with warnings.catch_warnings(action="ignore"):
        result = Backtest(GOOG, Crossing, commission=FEES).run()
    equity = result["_equity_curve"]["Equity"].tolist()
    expected = [equity[t + 1] / equity[t] - 1 for t in range(len(equity) - 1)]
    show_trial("Export of backtesting.py", expected, validate_backtest, result, prices=GOOG)


def show_accusations(series):
    n_trials, accused = 0, Counter()
    for name, close in series.items():
        for rule in (crossover, fade, above_average, volatility_target):
            report, n_trials = validate_strategy(rule, {name: close}, probe_calls=0), n_trials + 1
            accused.update(
                f"{x} on {rule.__name__} of {name}" for x in ACCUSING if report[x].status != "pass"
            )
            returns = rule(close).astype(float).shift() * close.pct_change()
            report = validate_backtest(returns.fillna(0))
            alarms = [x for x in ACCUSING[1:] if report[x].status not in ("pass", "skip")]
            accused.update(f"{x} on the returns of {rule.__name__} of {name}" for x in alarms)
    print(f"\n{n_trials} honest trials on {len(series)} series; accusations: {[*accused] or 0}\n")


def show_planted(series, n_plants):
    rng = np.random.default_rng(0)
    print("| Planted fault | Runs | Named with its bar |\n|---|---|---|")
    for name, n_bars, factor in [
        ("One price 50% too high", 1, 1.5),
        ("One price in another unit", 1, 0.01),
        ("A 2-for-1 split", None, 1 / 2),
        ("A 3-for-2 split", None, 2 / 3),
        ("A 4-for-1 split", None, 1 / 4),
        ("Stale for 20 bars", 20, 0.0),
        ("A hole of 20 bars", 20, np.nan),
    ]:
        found = []
        for close in [*series.values()] * n_plants:
            start = rng.integers(len(close) - 500)
            bad = close.iloc[start : start + 500].copy()
            bad.iloc[250 : n_bars and 250 + n_bars] *= factor
            bad = bad.dropna().replace(0.0, np.nan).ffill()
            check = validate_backtest(positions=bad * 0 + 0.1, prices=bad)["price_quality"]
            found.append(any(245 <= row["bar"] <= 250 for row in check.evidence.get("table", ())))
        print(f"| {name} | {len(found)} | {np.mean(found):.0%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=3, help="faults of each kind in each series")
    parser.add_argument("--probe-calls", type=int, default=400)
    options, shares = parser.parse_args(), load_sp500_dataset()
    indices = {x.__name__.rpartition(".")[2]: x.load()["Adj Close"] for x in (sp500, nasdaq)}
    series = {**shares, **load_factors_dataset(), **indices, "GOOG": GOOG["Close"]}
    show_strategies(shares, options.probe_calls)
    show_accusations(series)
    show_planted(series, options.plants)


if __name__ == "__main__":
    main()
