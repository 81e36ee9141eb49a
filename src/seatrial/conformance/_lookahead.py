"""The check that no output depends on later data."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd

from seatrial._errors import CheckFailed
from seatrial._words import count, listing, quoted
from seatrial.causality import LookaheadError, ProbeReport
from seatrial.causality._interface import Edit, investigate
from seatrial.conformance._case import (
    FEWEST_DATES_TO_PROBE,
    ORIGIN_SHARE,
    EstimatorCase,
    blamed,
)
from seatrial.conformance._foresight import require_no_foresight, require_reference_forecasts
from seatrial.walkforward import CrossSectionView
from seatrial.walkforward._interface import ViewTimeline, listings
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST, TO_PRICING

UNTESTED = (
    "A forecaster sees only the past, so a mild use of data that it holds itself is untested. "
    "Pass reference=, your own full-sample forecasts, to compare them with the driver's."
)
# Every date is tried if that leaves enough calls for altered futures, and for locating a leak.
_CALLS_BESIDE_PREFIXES = 100
_REFITS = 16


def no_lookahead(case: EstimatorCase) -> str:
    case.require_known_view("check_no_lookahead")
    case.require_dates(FEWEST_DATES_TO_PROBE, "check_no_lookahead")
    if case.reference is not None and TO_FORECAST not in case.capabilities:
        raise ValueError(f"reference= is for forecasts, which {case.name} does not make.")
    calls = 0
    for capability in case.capabilities:
        if capability != TO_FORECAST:
            calls += _probe_one_fit(case, capability).calls
        calls += _probe_refits(case, capability).calls
        require_no_foresight(case, capability)
    told = f"No look-ahead found in {count(calls, 'call')}."
    if is_partly_untested(case):
        return f"{told} {UNTESTED}"
    if case.reference is not None:
        return f"{told} {require_reference_forecasts(case, case.reference)}"
    return told


def is_partly_untested(case: EstimatorCase) -> bool:
    return case.reference is None and TO_FORECAST in case.capabilities


def _probe_one_fit(case: EstimatorCase, capability: str) -> ProbeReport:
    """Fit once, then compare the outputs on windows and twins with those on the whole view."""
    timeline, end = ViewTimeline(case.new_view()), case.cut(ORIGIN_SHARE)
    first, max_calls = [_twin_after(timeline, end)], case.max_calls
    if (n_steps := timeline.clock.n_steps) + _CALLS_BESIDE_PREFIXES <= max_calls:
        # Latest first: with more history, a leak shows in more assets at once.
        first += [Edit("truncate", cut) for cut in range(n_steps - 1, 0, -1)]
        max_calls = n_steps + _CALLS_BESIDE_PREFIXES
    with case.pristine() as estimator:
        model = case.fit(estimator, case.new_view().window(end))
        case.declared(model)
        outputs = functools.partial(_dated_output, model, capability)
        return _require_causal(case, capability, outputs, timeline, first, max_calls)


def _probe_refits(case: EstimatorCase, capability: str) -> ProbeReport:
    """Fit to the past of each twin, in case the fit reaches round its window."""
    view, end = case.new_view(), case.cut(ORIGIN_SHARE)
    timeline = ViewTimeline(view, fixed_until=end)
    with case.pristine() as estimator:
        outputs = functools.partial(_refitted_output, estimator, capability, end)
        first, max_calls = [_twin_after(timeline, end)], min(_REFITS, case.max_calls)
        return _require_causal(case, capability, outputs, timeline, first, max_calls)


def _twin_after(timeline: ViewTimeline, end: pd.Timestamp) -> Edit:
    return Edit("redraw", int(timeline.clock.labels.searchsorted(end, side="right")))


def _dated_output(model: Any, capability: str, view: Any) -> Any:
    output = getattr(model, CORE_METHODS[capability])(view)
    if capability == TO_PRICING and isinstance(view, CrossSectionView):
        # A frame has a cell for an asset that is not listed yet. It is never scored.
        output = output.rename(columns=str)
        return output * listings(view).reindex_like(output)
    return output


def _refitted_output(estimator: Any, capability: str, end: pd.Timestamp, view: Any) -> Any:
    past = view.window(end)
    model = estimator.fit(past)
    if capability == TO_FORECAST:
        return pd.DataFrame([model.forecast(past)], index=pd.DatetimeIndex([end]))
    return _dated_output(model, capability, view)


def _require_causal(
    case: EstimatorCase,
    capability: str,
    outputs: Callable[[Any], Any],
    timeline: ViewTimeline,
    first: list[Edit],
    max_calls: int,
) -> ProbeReport:
    method = CORE_METHODS[capability]
    with blamed(f"Probing {method}"):
        report = investigate(
            outputs,
            timeline,
            random_state=case.random_state,
            max_calls=max_calls,
            first=first,
            redraw_every=2,
        ).report
    if report.leaks:
        leak, *others = sorted(report.leaks, key=lambda leak: not leak.source)
        also = (
            f" It also shows in {listing([quoted(each.column) for each in others])}."
            if others
            else ""
        )
        raise LookaheadError(f"Look-ahead in {method}: {leak.describe()}.{also}", report.leaks)
    if not report.passed:
        raise CheckFailed(f"{method} gave no value to compare on any window or twin of the view.")
    return report
