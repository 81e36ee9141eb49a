"""A seeded panel with a real edge, and an honest, an overfitted and a peeking rule for it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from seatrial._arguments import require_count, require_number
from seatrial._arrays import Floats, Ints
from seatrial.holdout._arguments import POSITIVE, as_positions, as_prices
from seatrial.holdout._panel import Panel, read_panel
from seatrial.holdout.metrics import price_returns
from seatrial.holdout.splits import Split

__all__ = ["MomentumRule", "OverfittedLookup", "PeekingRule", "make_panel"]

_VOLATILITY_WINDOW = 20
_FIRST_BUCKETED_BAR = _VOLATILITY_WINDOW + 1
_MOVE_EDGES = (-1.5, -0.75, -0.25, 0.0, 0.25, 0.75, 1.5)


def make_panel(
    seed: int,
    *,
    n_instruments: int = 5,
    n_bars: int = 3000,
    drift_persistence: float = 0.985,
    drift_scale: float = 0.001,
    noise_scale: float = 0.008,
    initial_price: float = 100.0,
) -> dict[str, Floats]:
    """Simulate independent prices whose returns are a slowly wandering drift plus noise.

    The drift persists, so a momentum rule has a real, modest edge.

    Parameters
    ----------
    seed : int
        Seeds ``numpy.random.default_rng``.
    n_instruments, n_bars : int
        The size of the panel.
    drift_persistence : float, default 0.985
        The drift's first-order autocorrelation, in [0, 1). At 0 there is no edge.
    drift_scale, noise_scale : float
        The standard deviations, per bar, of the drift and of the noise.
    initial_price : float, default 100.0
        The price before the first bar.

    Returns
    -------
    dict
        Prices by name: ``SYN_00``, ``SYN_01`` and so on.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import make_panel
    >>> print(make_panel(11)["SYN_00"][0].round(6))
    100.398822
    """
    rng = np.random.default_rng(require_count(seed, "seed", least=0))
    n_instruments = require_count(n_instruments, "n_instruments")
    n_bars = require_count(n_bars, "n_bars", least=2)
    persistence = require_number(drift_persistence, "drift_persistence", "[0, 1)")
    drift_scale = require_number(drift_scale, "drift_scale", POSITIVE)
    noise_scale = require_number(noise_scale, "noise_scale", POSITIVE)
    initial_price = require_number(initial_price, "initial_price", POSITIVE)

    panel = {}
    for number in range(n_instruments):
        drift = _wander(rng, n_bars, persistence, drift_scale)
        returns = drift + noise_scale * rng.standard_normal(n_bars)
        panel[f"SYN_{number:02d}"] = initial_price * np.cumprod(1.0 + returns)
    return panel


def _wander(rng: np.random.Generator, n: int, persistence: float, scale: float) -> Floats:
    """Draw a stationary first-order autoregression."""
    steps = scale * math.sqrt(1.0 - persistence**2) * rng.standard_normal(n)
    steps[0] = scale * rng.standard_normal()
    return np.array(list(accumulate(steps.tolist(), lambda last, step: persistence * last + step)))


class MomentumRule:
    """Long if the price is above its level ``lookback`` bars ago, short if below.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import MomentumRule
    >>> MomentumRule(2).positions([10, 12, 11, 9]).tolist()
    [0.0, 0.0, 1.0, -1.0]
    """

    n_parameters = 1

    def __init__(self, lookback: int = 20) -> None:
        self.lookback = require_count(lookback, "lookback")

    def positions(self, prices: ArrayLike) -> Floats:
        """Return the sign of the change over the lookback, and 0 until there is one."""
        levels = as_prices(prices)
        held = np.zeros(len(levels))
        now, then = levels[self.lookback :], levels[: -self.lookback]
        # Several times quicker than np.sign of the difference.
        held[self.lookback :] = (now > then).view(np.int8) - (now < then).view(np.int8)
        return held


class PeekingRule:
    """A cheat that holds the sign of the next bar's return.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import PeekingRule
    >>> PeekingRule().positions([10, 12, 11]).tolist()
    [1.0, -1.0, 0.0]
    """

    n_parameters = 0

    def positions(self, prices: ArrayLike) -> Floats:
        """Return the sign of the coming change, and 0 on the last bar."""
        return np.append(np.sign(np.diff(as_prices(prices))), 0.0)


class OverfittedLookup:
    """A causal rule with far too many parameters: one position for each of 128 buckets.

    A bar's bucket joins the signs of the last four returns with the size of the last one, in
    eight grades of the standard deviation of the 20 before it.

    Parameters
    ----------
    table : array-like of shape (128,)
        The position for each bucket, in [-1, 1].

    Examples
    --------
    >>> from seatrial.holdout import evaluate, walk_forward_periods
    >>> from seatrial.holdout.synthetic import OverfittedLookup, make_panel
    >>> panel = make_panel(11)
    >>> lookup = OverfittedLookup.fit(panel, walk_forward_periods(3000, 3))
    >>> evaluate(lookup, panel, probe_calls=0).rule("parameter_budget").passed
    False
    """

    n_buckets = 128
    n_parameters = n_buckets

    def __init__(self, table: ArrayLike) -> None:
        self.table = as_positions(table, "table").copy()
        if len(self.table) != self.n_buckets:
            raise ValueError(f"table must have {self.n_buckets} entries; got {len(self.table)}.")

    @classmethod
    def fit(cls, panel: Panel, splits: Iterable[Split]) -> Self:
        """Set each entry to the sign of its bucket's mean next return, or 0 if it was not seen.

        The training bars of every instrument are pooled. Each range's last bar is used too, so
        its next return lies just outside the range.
        """
        ranges = [np.arange(split.train_start, split.train_stop) for split in splits]
        if not ranges:
            raise ValueError("splits is empty.")
        bars = np.concatenate(ranges)
        sums, n_used = np.zeros(cls.n_buckets), 0
        for instrument in read_panel(panel):
            prices = instrument.prices
            used = bars[(bars >= _FIRST_BUCKETED_BAR) & (bars < len(prices) - 1)]
            buckets = _buckets(prices)[used - _FIRST_BUCKETED_BAR]
            np.add.at(sums, buckets, price_returns(prices)[used])
            n_used += len(used)
        if not n_used:
            raise ValueError(
                f"No training bar can be used: each needs {_FIRST_BUCKETED_BAR} bars before it "
                "and one after."
            )
        return cls(np.sign(sums))

    def positions(self, prices: ArrayLike) -> Floats:
        """Return each bar's entry in the table, and 0 for the first 21 bars."""
        levels = as_prices(prices)
        held = np.zeros(len(levels))
        held[_FIRST_BUCKETED_BAR:] = self.table[_buckets(levels)]
        return held


def _buckets(prices: Floats) -> Ints:
    """Return the bucket of every bar that has a full window of returns before its own."""
    if len(prices) <= _FIRST_BUCKETED_BAR:
        return np.zeros(0, dtype=np.intp)
    windows = sliding_window_view(price_returns(prices), _VOLATILITY_WINDOW + 1)
    sd = windows[:, :-1].std(axis=1, ddof=1)
    moves = np.divide(windows[:, -1], sd, out=np.zeros(len(sd)), where=sd > 0)
    signs = (windows[:, -4:] > 0) @ np.array([1, 2, 4, 8])
    buckets: Ints = 8 * signs + np.searchsorted(_MOVE_EDGES, moves, side="right")
    return buckets
