"""The look-ahead probe."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arguments import require_count
from seatrial._errors import CheckFailed
from seatrial._guard import guarded
from seatrial._progress import progress
from seatrial._words import listing, quoted
from seatrial.causality._baseline import Baseline, Difference
from seatrial.causality._edits import Edit
from seatrial.causality._inputs import Timeline, as_timeline
from seatrial.causality._locate import Locator
from seatrial.causality._report import LookaheadError, ProbeReport
from seatrial.causality._runner import Runner
from seatrial.causality._search import LeakSearch
from seatrial.causality._tolerance import Judge


@guarded
def probe(
    fn: Callable[[Any], Any],
    data: Any,
    *,
    time: Hashable = None,
    asset: Hashable = None,
    random_state: int | None = 0,
    max_calls: int = 400,
) -> ProbeReport:
    """Look for an output row that depends on a later input row.

    The function runs on the data, on prefixes of it and on copies whose later rows are altered.
    If it is causal, its earlier rows never change by more than its own rounding.

    Parameters
    ----------
    fn : callable
        Takes something like `data`, and returns an array, a Series or a DataFrame, or a tuple or
        a dict of them. Labelled rows are matched by label. An unlabelled result that is shorter
        than the input is taken to have dropped its first rows. Each call gets a fresh copy of
        the function's state and of the data.
    data : ndarray, Series or DataFrame
        Rows in time order. Those that share a time form one step, which is never split. A Polars
        or Arrow frame reaches `fn` as one.
    time, asset : hashable, optional
        The column or index level that tells the time, and the one that tells apart the rows of
        a step. They are found if the data settles them, and otherwise asked for. ``time=False``
        takes the rows in their order, whatever dates they hold.
    random_state : int or None, default 0
        Seeds the choice of cuts.
    max_calls : int, default 400
        The most calls of `fn`, those that locate a leak included.

    Returns
    -------
    ProbeReport

    Raises
    ------
    Exception
        Whatever `fn` raises on the real data. On other input, such a call is skipped.
    RuntimeError
        If `fn` tries to end the run, as ``sys.exit`` does, on any input.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from seatrial.causality import probe
    >>> prices = pd.DataFrame({"close": 100 + np.sin(np.arange(300.0))})
    >>> def features(frame):
    ...     close = frame["close"]
    ...     return pd.DataFrame({"lag": close.shift(2), "lead": close.shift(-2)})
    >>> [(leak.column, leak.row, leak.source, leak.reach) for leak in probe(features, prices).leaks]
    [('lead', 0, ('close',), 2)]
    """
    require_function(fn)
    require_options(random_state, max_calls)
    timeline = as_timeline(data, time, asset)
    return investigate(fn, timeline, random_state=random_state, max_calls=max_calls).report


def assert_causal(fn: Callable[[Any], Any], data: Any, **probe_options: Any) -> None:
    """Raise unless `probe` passes. It takes the same arguments.

    Raises
    ------
    LookaheadError
        If a leak is found.
    CheckFailed
        If the function refused every shortened or altered input, so that nothing was tested.

    Warns
    -----
    UserWarning
        If the function does not repeat itself, which can hide a leak.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.causality import assert_causal
    >>> prices = pd.Series([3.0, 1.0, 4.0, 1.5, 5.0, 9.0, 2.0, 6.0], name="close")
    >>> assert_causal(lambda close: close.rolling(3).mean(), prices)
    """
    __tracebackhide__ = True
    report = probe(fn, data, **probe_options)
    if report.leaks:
        raise LookaheadError(report.describe(), report.leaks)
    if not report.passed:
        raise CheckFailed(report.describe())
    if report.unrepeatable:
        warnings.warn(describe_randomness(report), stacklevel=2)


def describe_randomness(report: ProbeReport) -> str:
    return (
        f"Identical calls gave different values in column "
        f"{listing([quoted(column) for column in report.unrepeatable])}, which can hide a leak. "
        "Seed the function's randomness."
    )


def require_function(fn: object) -> None:
    if not callable(fn):
        raise TypeError(f"fn must be callable, not {type(fn).__name__}.")


def require_options(random_state: object, max_calls: object) -> None:
    require_count(max_calls, "max_calls")
    if random_state is not None:
        require_count(random_state, "random_state", least=0)


@dataclass(frozen=True)
class Investigation:
    """A report, with what it takes to draw a few leaks: each one's call and column in it."""

    report: ProbeReport
    baseline: Baseline
    evidence: list[tuple[Edit, Difference, int]]
    #: Whether two runs on the real data were compared.
    was_repeated: bool


def investigate(
    fn: Callable[[Any], Any],
    timeline: Timeline,
    *,
    random_state: int | None,
    max_calls: int,
    first: Sequence[Edit] = (),
    redraw_every: int = 5,
) -> Investigation:
    """Probe a function of any timeline, starting with the edits in `first`."""
    with progress("Probing for look-ahead", max_calls) as advance:
        runner = Runner(fn, timeline, max_calls=max_calls, on_call=advance)
        judge = Judge(runner)
        search = LeakSearch(runner, judge, np.random.default_rng(random_state))
        search.run(first, redraw_every=redraw_every)
        leaks = Locator(runner, search).leaks()
    columns = runner.baseline.columns
    unrepeatable = tuple(columns[at] for at in np.flatnonzero(judge.unrepeatable))
    report = ProbeReport(leaks, runner.calls, runner.skipped, runner.compared, unrepeatable)
    evidence = [(search.witnesses[key].edit, *shown) for key, shown in search.evidence.items()]
    return Investigation(report, runner.baseline, evidence, judge.has_repeated)
