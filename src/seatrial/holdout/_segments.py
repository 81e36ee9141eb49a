"""The figures that `metrics` defines, for all the segments of an instrument at once."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from seatrial._arrays import Floats
from seatrial._series.returns import sample_sd, sharpe_of_moments
from seatrial.holdout._evaluation import SegmentMetrics
from seatrial.holdout.metrics import TRADE_TOLERANCE, annualize_growth, trade_sizes

#: A change in position this small is jitter, not a decision.
TINY_TRADE = 1e-5


def score_segments(
    positions: Floats, returns: Floats, segments: Sequence[tuple[int, int]], periods_per_year: float
) -> list[tuple[SegmentMetrics, int]]:
    """Score each range of bars [start, stop), entered from flat, and count its tiny trades.

    The segments are laid end to end, since most of a small one's cost is that of calling NumPy.
    """
    lengths = [stop - start for start, stop in segments]
    edges = [0, *itertools.accumulate(lengths)]
    firsts = np.array(edges[:-1])
    held = np.concatenate([positions[start:stop] for start, stop in segments])
    sizes = trade_sizes(held)
    sizes[firsts] = np.abs(held[firsts])
    # A segment's first bar earns nothing, which also makes its starting capital a peak.
    earned = np.zeros(len(held))
    for first, (start, stop) in zip(edges, segments, strict=False):
        earned[first + 1 : first + stop - start] = returns[start : stop - 1]

    means = np.add.reduceat(earned, firsts) / [length - 1 for length in lengths]
    deviations = earned - means.repeat(lengths)
    deviations[firsts] = 0.0
    squares = np.add.reduceat(np.square(deviations, out=deviations), firsts)
    marks = earned > 0, earned != 0, sizes > TRADE_TOLERANCE, sizes >= TINY_TRADE
    turnovers = np.add.reduceat(sizes, firsts).reshape(len(firsts), -1).sum(axis=1)
    figures = means, squares, turnovers, *_compound(earned, edges)

    scores = []
    for first, n_bars, mean, square, turnover, growth, fall in zip(
        edges, lengths, *[each.tolist() for each in figures], strict=False
    ):
        wins, active, trades, large = [
            int(np.count_nonzero(each[first : first + n_bars])) for each in marks
        ]
        sd = sample_sd(mean, square, n_bars - 1)
        metrics = SegmentMetrics(
            n_bars,
            trades,
            growth - 1.0,
            annualize_growth(growth, n_bars - 1, periods_per_year),
            sd * math.sqrt(periods_per_year),
            sharpe_of_moments(mean, sd, periods_per_year) if sd else 0.0,
            fall,
            wins / active if active else math.nan,
            turnover,
        )
        scores.append((metrics, trades - large))
    return scores


# A rule that peeks can outgrow a float.
@np.errstate(over="ignore", invalid="ignore")
def _compound(earned: Floats, edges: list[int]) -> tuple[Floats, Floats]:
    """Return each segment's growth and largest fall. After a loss of 100%, nothing compounds."""
    curve, peaks = earned + 1.0, np.empty(len(earned))
    curve[curve < 0] = 0.0
    # Floats that are not negative sort as their bits do, and no maximum accumulates as fast as
    # the fmax of integers.
    bits, peak_bits = curve.view(np.int64), peaks.view(np.int64)
    for first, end in itertools.pairwise(edges):
        np.multiply.accumulate(curve[first:end], out=curve[first:end])
        np.fmax.accumulate(bits[first:end], out=peak_bits[first:end])
    troughs = np.fmin.reduceat(np.divide(curve, peaks, out=peaks), edges[:-1])
    return curve[[end - 1 for end in edges[1:]]], 1.0 - troughs
