"""Tell the metrics that are measured times or speeds from those that a solver computes."""

import contextlib
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time", "thread_time")
_HASTE, _LEAST_CHANGE = 10**6, 10**4
# For what `hurried` cannot reach: datetime, compiled timers and gauges of memory.
_MEASURED = re.compile(
    r"(?<![a-z])((run|wall|cpu)?times?|timings?|latency|elapsed|duration|sec(ond)?s?|ms|"
    r"speed(up)?|throughput|memory|rss)(?![a-z])"
)


def sounds_measured(metric: str) -> bool:
    """Tell whether a metric's name says that it is a measurement.

    >>> [sounds_measured(name) for name in ("fitTime", "rows_per_second", "sentiment")]
    [True, True, False]
    """
    return bool(_MEASURED.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", metric).lower()))


def follows_the_clock(usual: float, in_haste: float) -> bool:
    """Tell whether a metric moved under `hurried` as only a time or a rate would."""
    least, most = sorted([abs(usual), abs(in_haste)])
    return most > _LEAST_CHANGE * least


@contextlib.contextmanager
def hurried(folder: Path) -> Iterator[None]:
    """Make Python's clocks run a million times too fast, also where `folder` imported them."""
    clocks = [getattr(time, name + unit) for name in _CLOCKS for unit in ("", "_ns")]
    fast = {id(clock): _hurry(clock) for clock in clocks}
    swaps = [
        (names, name, value)
        for names in (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        if names.get("__name__") in ("time", "timeit")
        or str(names.get("__file__")).startswith(str(folder))
        for name, value in names.items()
        if id(value) in fast
    ]
    for names, name, value in swaps:
        names[name] = fast[id(value)]
    try:
        yield
    finally:
        for names, name, value in swaps:
            names[name] = value


def _hurry(clock: Callable[[], Any]) -> Callable[[], Any]:
    start = clock()
    return lambda: start + (clock() - start) * _HASTE
