"""What picking the best of many variants does to a result. Returns are bars by variants."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from seatrial._arrays import Floats

_RESAMPLES, _RESAMPLES_AT_ONCE = 2000, 100
# With fewer resamples than this beyond it, a quantile is a guess.
_FEWEST_IN_THE_TAIL = 10
# The chance that any variant as good as a given one looks plainly worse.
_WRONGLY_LEFT_OUT = 0.001
_MOST_BLOCKS = 16
_SPLITS_AT_ONCE = 500


def sharpe_ratios(returns: Floats) -> Floats:
    """Return each variant's Sharpe ratio for one bar, which is 0 if it does not vary."""
    return _ratios(returns.sum(axis=0), np.square(returns).sum(axis=0), len(returns))


def effective_trials(returns: Floats, chosen: Floats, level: float) -> float:
    """Return how many independent variants would be as likely as these to give a false pass.

    A stationary bootstrap resamples the same bars of every variant, as White's reality check
    does. The count is the one at which Šidák's rule gives its critical value at `level`. A variant
    that is plainly worse than the `chosen` returns could not have been picked in their place, so
    it is left out, much as Hansen leaves out those that are plainly worse than the benchmark.
    """
    varied = returns[:, sharpe_ratios(returns) != 0]
    n_bars, n_variants = varied.shape
    if n_variants < 2 or level * _RESAMPLES < _FEWEST_IN_THE_TAIL or not chosen.std():
        return float(max(n_variants, 1))
    # It takes a second to import, which a single rule need not wait for.
    from arch.bootstrap import StationaryBootstrap

    varied = np.c_[chosen, varied]
    scaled = ((varied - varied.mean(axis=0)) / varied.std(axis=0)).astype(np.float32)
    bootstrap = StationaryBootstrap(round(n_bars ** (1 / 3)), np.arange(n_bars), seed=0)
    # How often each bar is drawn, so that one product sums every variant. arch's own SPA copies
    # the whole table for each resample.
    counts = (np.bincount(bars, None, n_bars) for (bars,), _ in bootstrap.bootstrap(_RESAMPLES))
    sums = np.concatenate(
        [
            np.array(list(itertools.islice(counts, _RESAMPLES_AT_ONCE)), np.float32) @ scaled
            for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE)
        ]
    )
    totals = varied.sum(axis=0) / varied.std(axis=0)
    margins = -special.ndtri(_WRONGLY_LEFT_OUT / n_variants) * (sums - sums[:, :1]).std(axis=0)
    sums = sums[:, totals[0] - totals <= margins]
    best = (sums / np.maximum(sums.std(axis=0), 1e-12)).max(axis=1)
    trials = math.log1p(-level) / float(special.log_ndtr(float(np.quantile(best, 1 - level))))
    return min(max(trials, 1.0), float(n_variants))


class Overfitting(NamedTuple):
    """How the variant that is best on half of the blocks does on the other half."""

    #: The share of splits in which it is no better than the median variant.
    probability: float
    #: The share in which it makes no profit.
    losing: float
    #: Its mean Sharpe ratio for one bar where it was picked, and on the other half.
    picked: float
    elsewhere: float
    n_blocks: int


def backtest_overfitting(returns: Floats) -> Overfitting:
    """Cross-validate the choice of a variant, after Bailey, Borwein, López de Prado and Zhu.

    The bars, of which there are at least four, are cut into 16 blocks or as many as have two
    bars each. Variants that tie share their ranks.
    """
    n_bars, n_variants = returns.shape
    blocks = np.array_split(returns, min(_MOST_BLOCKS, n_bars // 4 * 2))
    sums = np.array([block.sum(axis=0) for block in blocks])
    squares = np.array([np.square(block).sum(axis=0) for block in blocks])
    lengths = np.array([[len(block)] for block in blocks], dtype=np.float64)
    halves = np.array(list(itertools.combinations(range(len(blocks)), len(blocks) // 2)))
    # Each half that holds the first block is scored with its complement, once in either role.
    chosen = np.eye(len(blocks))[halves[halves[:, 0] == 0]].sum(axis=1)

    outcomes = []
    for some in np.array_split(chosen, math.ceil(len(chosen) / _SPLITS_AT_ONCE)):
        pair = [_ratios(half @ sums, half @ squares, half @ lengths) for half in (some, 1 - some)]
        for inside, outside in (pair, pair[::-1]):
            own = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
            tie = 1e-12 * np.abs(own)
            rank = (outside < own - tie).sum(axis=1) + (outside <= own + tie).sum(axis=1)
            outcomes.append([rank <= n_variants, own[:, 0] <= 0, inside.max(axis=1), own[:, 0]])
    probability, losing, picked, elsewhere = np.concatenate(outcomes, axis=1).mean(axis=1).tolist()
    return Overfitting(probability, losing, picked, elsewhere, len(blocks))


def _ratios(sums: Floats, squares: Floats, n_bars: Floats | int) -> Floats:
    means = sums / n_bars
    spread = squares - sums * means
    # Less than this is what rounding leaves of the subtraction.
    spread[spread <= 1e-12 * squares] = np.inf
    return np.asarray(means / np.sqrt(spread / (n_bars - 1)))
