"""Where to cut. Each plan yields edits, most promising first, and the search takes them in turn."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from seatrial.causality._baseline import Baseline
from seatrial.causality._edits import Edit
from seatrial.causality._events import calendar_events, in_turn, table_events
from seatrial.causality._inputs import Timeline

UP, DOWN = 1.4, 0.7
# The last few are for code that waits for a split or a crash larger than any in the sample.
_FACTORS = (DOWN, UP, 0.95, 1.05, 0.5, 2.0, 0.2, 5.0, 0.02, 50.0)
_GOLDEN = (5**0.5 - 1) / 2
_LAST_CUTS = 4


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
    found = iter(table_events(timeline.numbers(), clock.steps, clock.n_steps, rng))
    for step in in_turn([found, found, found, calendar_events(clock.times, rng)]):
        yield Edit("truncate", step + 1)
        yield Edit("truncate", step)


def output_events(baseline: Baseline, rng: np.random.Generator) -> Iterator[Edit]:
    """Cut just after the rows at which an output does something rare, to see if it knew then."""
    n_steps = baseline.clock.n_steps
    inside = (baseline.steps >= 0) & (baseline.steps < n_steps)
    for step in table_events(baseline.values[inside], baseline.steps[inside], n_steps, rng):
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
