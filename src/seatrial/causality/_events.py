"""The steps at which something unusual happens in a table, most unusual first."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._series.times import as_array

T = TypeVar("T")

_MOST_COLUMNS = 256
_MOST_LEVELS = 24
_MOST_OF_A_KIND = 100
_TURNS_OF_A_KIND = 2


def in_turn(plans: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first item of each plan, then the second of each, and so on.

    >>> "".join(in_turn(["abc", "", "x"]))
    'axbc'
    """
    # One item at a time, since a plan may depend on what its last edit showed.
    waiting = deque(map(iter, plans))
    while waiting:
        plan = waiting.popleft()
        for item in islice(plan, 1):
            waiting.append(plan)
            yield item


def by_step(values: Floats, steps: Ints, n_steps: int) -> Floats:
    """Sum the rows of each step. A step with no value is NaN."""
    if (steps[1:] > steps[:-1]).all():
        spaced = np.full((n_steps, values.shape[1]), np.nan)
        spaced[steps] = values
        return spaced
    sums = pd.DataFrame(values).groupby(steps).sum(min_count=1)
    return sums.reindex(range(n_steps)).to_numpy()


def table_events(values: Floats, steps: Ints, n_steps: int, rng: np.random.Generator) -> list[int]:
    """Return the edges of gaps and of repeats, rare values, jumps and extremes, by turns."""
    if values.shape[1] > _MOST_COLUMNS:
        values = values[:, rng.choice(values.shape[1], _MOST_COLUMNS, replace=False)]
    is_known = np.isfinite(values)
    sums = by_step(np.where(is_known, values, np.nan), steps, n_steps)
    counts = np.nan_to_num(by_step(is_known.astype(float), steps, n_steps))
    gaps, rarities, stalls, jumps, extremes = scores = np.zeros((5, n_steps))
    for series, count in zip(sums.T, counts.T, strict=True):
        gaps += _rarity_of_change(count)
        at = np.flatnonzero(np.isfinite(series))
        known = series[at]
        levels, codes, sizes = np.unique(known, return_inverse=True, return_counts=True)
        if len(levels) <= _MOST_LEVELS:
            rarities[at] = np.maximum(rarities[at], (_rarity_of_change(known) > 0) / sizes[codes])
            continue
        moves = np.abs(np.diff(np.log(known) if levels[0] > 0 else known))
        # Where a series starts or stops repeating itself: a stale price, or a marker among zeros.
        stalls[at[1:]] += _rarity_of_change(moves == 0)
        jumps[at[1:]] = np.maximum(jumps[at[1:]], moves / np.percentile(moves[moves > 0], 90))
        extremes[at[[known.argmax(), known.argmin()]]] += 1
    kinds = [_highest(score, rng) for score in scores]
    return list(dict.fromkeys(in_turn([*kinds[:-1], kinds[-1][:4]])))


def calendar_events(times: pd.Index | None, rng: np.random.Generator) -> list[int]:
    """Return the first steps after the longest breaks, and some of new years, months and days."""
    if not isinstance(times, pd.DatetimeIndex):
        return []
    moments = as_array(times)
    breaks = np.diff(moments, prepend=moments[0]).astype(float)
    fields = (times.year, times.quarter, times.month, times.day)
    scores = [breaks, *(_rarity_of_change(field.to_numpy()) for field in fields)]
    return list(in_turn(_highest(score, rng)[:_TURNS_OF_A_KIND] for score in scores))


def _rarity_of_change(series: np.ndarray) -> Floats:
    """Share a weight of one among the steps whose value differs from the last."""
    changed = np.r_[False, series[1:] != series[:-1]][: len(series)]
    rarity: Floats = changed / max(1, changed.sum())
    return rarity


def _highest(scores: Floats, rng: np.random.Generator) -> list[int]:
    steps = rng.permutation(np.flatnonzero(scores > 0))
    return [
        int(step) for step in steps[np.argsort(-scores[steps], kind="stable")][:_MOST_OF_A_KIND]
    ]
