"""Where to cut. Each plan yields edits, most promising first, and the search takes them in turn."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import TypeVar

import numpy as np
import pandas as pd

from seatrial.causality._baseline import Baseline
from seatrial.causality._edits import Edit, Floats, Ints
from seatrial.causality._inputs import Timeline

T = TypeVar("T")

UP, DOWN = 1.4, 0.7
# The last few are for code that waits for a split or a crash larger than any in the sample.
_FACTORS = (DOWN, UP, 0.95, 1.05, 0.5, 2.0, 0.2, 5.0)
_GOLDEN = (5**0.5 - 1) / 2
_LAST_CUTS = 4
_EVENTS_OF_A_KIND = 40
_JUMPS = 8
_MOST_COLUMNS = 64
_MOST_LEVELS = 24


def in_turn(plans: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first item of each plan, then the second of each, and so on."""
    # One item at a time, since a plan may depend on what its last edit showed.
    waiting = deque(map(iter, plans))
    while waiting:
        plan = waiting.popleft()
        for item in islice(plan, 1):
            waiting.append(plan)
            yield item


def edges(n_steps: int) -> Iterator[Edit]:
    """Cut near the start, where warm-ups are filled, and near the end."""
    lengths = [1, 2]
    while lengths[-1] < n_steps:
        lengths.append(lengths[-1] + lengths[-2])
    last = range(n_steps - 1, n_steps - 1 - _LAST_CUTS, -1)
    for cut in in_turn([lengths, last]):
        yield Edit("truncate", cut)
    # A function may refuse a short input, so its first rows also need cuts at full length.
    for cut, factor in zip(in_turn([lengths[:9], last[:2]]), cycle((UP, DOWN, DOWN))):
        yield Edit("scale", cut, factor)


def every_prefix(n_steps: int) -> Iterator[Edit]:
    return (Edit("truncate", cut) for cut in range(1, n_steps))


def input_events(timeline: Timeline, rng: np.random.Generator) -> Iterator[Edit]:
    """Cut on both sides of gaps, repeats, jumps and turns of the calendar, where repairs happen."""
    clock = timeline.clock
    found = _events(timeline.numbers(), clock.steps, clock.n_steps, rng)
    for step in in_turn([found, found, _calendar_events(clock.times, rng)]):
        yield Edit("truncate", step + 1)
        yield Edit("truncate", step)


def output_events(baseline: Baseline, rng: np.random.Generator) -> Iterator[Edit]:
    """Cut just after the rows at which an output does something rare, to see if it knew then."""
    n_steps = baseline.clock.n_steps
    inside = (baseline.steps >= 0) & (baseline.steps < n_steps)
    for step in _events(baseline.values[inside], baseline.steps[inside], n_steps, rng):
        yield Edit("truncate", step + 1)
        yield Edit("scale", step + 1, DOWN)
        yield Edit("scale", step + 1, UP)
        yield Edit("truncate", step)


def spread(n_steps: int, rng: np.random.Generator, *, redraw_every: int) -> Iterator[Edit]:
    """Cut ever more finely across the whole input, truncating and altering by turns."""
    start, factors = rng.random(), cycle(_FACTORS)
    for turn in range(1, 8 * n_steps):
        cut = 1 + int((start + turn * _GOLDEN) % 1 * (n_steps - 1))
        if turn % 2:
            yield Edit("truncate", cut)
        elif turn // 2 % redraw_every == 0:
            yield Edit("redraw", cut, seed=int(rng.integers(2**32)))
        else:
            yield Edit("scale", cut, next(factors))


def by_step(values: Floats, steps: Ints, n_steps: int) -> Floats:
    """Sum the rows of each step. A step with no value is NaN."""
    if len(steps) == n_steps and (steps == np.arange(n_steps)).all():
        return values
    sums = pd.DataFrame(values).groupby(steps).sum(min_count=1)
    return sums.reindex(range(n_steps)).to_numpy()


def _events(values: Floats, steps: Ints, n_steps: int, rng: np.random.Generator) -> Iterator[int]:
    """Yield the steps at which something happens, with each kind and column taking its turn."""
    if values.shape[1] > _MOST_COLUMNS:
        values = values[:, rng.choice(values.shape[1], _MOST_COLUMNS, replace=False)]
    is_known = np.isfinite(values)
    sums = by_step(np.where(is_known, values, np.nan), steps, n_steps)
    counts = np.nan_to_num(by_step(is_known.astype(float), steps, n_steps))
    plans = [
        plan
        for series, count in zip(sums.T, counts.T, strict=True)
        for plan in (_changes(count, rng), *_value_events(series, rng))
    ]
    seen: set[int] = set()
    for step in in_turn(islice(plan, _EVENTS_OF_A_KIND) for plan in plans):
        if step not in seen:
            seen.add(step)
            yield int(step)


def _changes(series: Floats, rng: np.random.Generator) -> Ints:
    return rng.permutation(1 + np.flatnonzero(series[1:] != series[:-1]))


def _value_events(series: Floats, rng: np.random.Generator) -> list[Ints]:
    steps = np.flatnonzero(np.isfinite(series))
    if len(steps) < 2:
        return []
    known = series[steps]
    levels, codes, counts = np.unique(known, return_inverse=True, return_counts=True)
    changes = _changes(known, rng)
    if len(levels) <= _MOST_LEVELS:
        return [steps[changes[np.argsort(counts[codes[changes]], kind="stable")]]]
    with np.errstate(all="ignore"):
        moves = np.abs(np.diff(np.log(known) if levels[0] > 0 else known))
    # Where a series starts or stops repeating itself: a stale price, or a marker among zeros.
    stalls = _changes((moves == 0).astype(float), rng) + 1
    extremes = np.array([known.argmax(), known.argmin()])
    jumps = 1 + np.argsort(-moves, kind="stable")[:_JUMPS]
    return [steps[np.r_[jumps[:2], extremes, jumps[2:]]], steps[stalls]]


def _calendar_events(times: pd.Index | None, rng: np.random.Generator) -> Iterator[int]:
    """Yield the first steps after the longest breaks, and those of new years, months and days."""
    if not isinstance(times, pd.DatetimeIndex):
        return iter(())
    breaks = 1 + np.argsort(-np.diff(times.asi8), kind="stable")[:3]
    fields = (times.year, times.quarter, times.month, times.day)
    turns = [_changes(field.to_numpy(dtype=float), rng)[:3] for field in fields]
    return map(int, in_turn([breaks, *turns]))
