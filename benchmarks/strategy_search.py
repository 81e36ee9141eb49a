"""How often `luck` passes returns with and without an edge, and how long a large search takes.

The returns have 1,000 daily bars, or 120 monthly ones. A family has 200 variants correlated at 0.9,
and an edge is 2.9 standard errors.
`--time` times 1,000 variants by 5,000 bars instead.
"""

import argparse
import time

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from seatrial import validate_backtest, validate_strategy
from seatrial._trading import LUCK, Stream, luck
from seatrial.holdout.synthetic import make_panel

N_BARS, EDGE = 1000, 2.9


def clustered(rng):
    variance, returns = 1.0, []
    for shock in rng.standard_normal(N_BARS):
        returns.append(variance**0.5 * shock)
        variance = 0.02 + 0.1 * returns[-1] ** 2 + 0.88 * variance
    return np.array(returns)


def crashes(rng):
    return 0.5 * rng.standard_normal(N_BARS) - 6 * ((rng.random(N_BARS) < 0.02) - 0.02)


def family(rng, edges=0.0):
    common, own = rng.standard_normal((N_BARS, 1)), rng.standard_normal((N_BARS, 200))
    return 0.9**0.5 * common + 0.1**0.5 * own + edges / N_BARS**0.5


def option_selling(rng):
    """Earn a premium in most months, and lose it in a few."""
    return 2 * (np.exp(0.32) - rng.lognormal(0, 0.8, 120))


SINGLE = {
    "Independent": lambda rng: rng.standard_normal(N_BARS),
    "Autocorrelated at 0.3": lambda rng: lfilter([1], [1, -0.3], rng.standard_normal(N_BARS)),
    "Autocorrelated at 0.7": lambda rng: lfilter([1], [1, -0.7], rng.standard_normal(N_BARS)),
    "Smoothed over three months": lambda rng: lfilter([5, 3, 2], [10], rng.standard_normal(120)),
    "Clustered volatility": clustered,
    "Negative skew, from rare crashes": crashes,
    "Negative skew of 3.7, in months": option_selling,
}
FAMILIES = {
    "Best of a family": family,
    "The same, with half of it losing": lambda rng: family(rng, -1.0 * (np.arange(200) >= 100)),
    "A family that shares an edge": lambda rng: family(rng, EDGE),
    "A family with an edge in one variant": lambda rng: family(rng, EDGE * (np.arange(200) == 0)),
}


def passes_luck(returns):
    """Run the one check of `validate_backtest`, whose charts and other checks take far longer."""
    table = pd.DataFrame(returns)
    best = table[np.argmax(table.to_numpy().mean(axis=0) / table.to_numpy().std(axis=0))]
    stream = Stream(best, 252.0, table.shape[1], table if returns.ndim == 2 else None)
    return luck(stream, LUCK).status == "pass"


def show_rates(draws, n_runs):
    for seed, (name, draw) in enumerate(draws.items()):
        rng = np.random.default_rng(seed)
        passes = [passes_luck(draw(rng) / 200) for _ in range(n_runs)]
        print(f"| {name} | {n_runs} | {np.mean(passes):.1%} |", flush=True)


def crossover(close, fast=2, slow=50):
    return np.sign(close.rolling(fast).mean() - close.rolling(slow).mean())


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def show_times(n_bars):
    prices = make_panel(0, n_instruments=1, n_bars=n_bars)["SYN_00"]
    close = pd.Series(prices, pd.bdate_range("2000", periods=n_bars))
    grid = {"fast": range(2, 42, 2), "slow": range(50, 300, 5)}
    own = sum(seconds(crossover, close, a, b) for a in grid["fast"] for b in grid["slow"])
    returns = np.random.default_rng(0).normal(0, 0.01, (n_bars, 1000))
    print(f"| 1,000 variants by {n_bars:,} bars | Seconds | Target |\n|---|---|---|")
    print(f"| As columns of returns | {seconds(validate_backtest, returns):.1f} | 10 |")
    for n_jobs in (1, 2):
        taken = seconds(validate_strategy, crossover, close, grid=grid, n_jobs=n_jobs)
        beyond = taken - own / n_jobs
        print(f"| As a grid, `n_jobs={n_jobs}`, less the rule's time | {beyond:.1f} | 10 |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="runs for each kind of series")
    parser.add_argument("--families", type=int, default=300, help="runs for each kind of family")
    parser.add_argument("--time", action="store_true", help="time a large search instead")
    parser.add_argument("--bars", type=int, default=5000, help="bars of the timed search")
    options = parser.parse_args()
    if options.time:
        show_times(options.bars)
        return
    print("| Returns | Runs | Pass `luck` |\n|---|---|---|")
    show_rates(SINGLE, options.runs)
    show_rates(FAMILIES, options.families)


if __name__ == "__main__":
    main()
