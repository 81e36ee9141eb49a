"""The conformance checks as a trial that ends in a report."""

import copy
import functools
import warnings
from dataclasses import replace
from typing import Any

from seatrial._addresses import hide_credentials
from seatrial._arguments import require_count, require_number
from seatrial._errors import Caution, CheckFailed
from seatrial._guard import guarded
from seatrial._quoting import Quoting, without_quotes
from seatrial._trading import require_significance_levels
from seatrial._verdict import (
    Check,
    Checks,
    Limit,
    Limits,
    Report,
    Status,
    Summary,
    Trial,
    Waivers,
    declare,
    describe_arguments,
    describe_judged,
    describe_object,
    fingerprint,
)
from seatrial._words import date_label
from seatrial.causality import LookaheadError
from seatrial.causality._interface import BLIND_SPOT, METHOD, leak_table
from seatrial.conformance import _score, _trades
from seatrial.conformance._case import EstimatorCase
from seatrial.conformance._checks import CHECKS, ViewFactory
from seatrial.conformance._features import find_early_feature
from seatrial.io import Returns, provenance_of
from seatrial.walkforward import Estimator, as_view
from seatrial.walkforward._interface import clock_of, count_rows, digest_view

# How each check works, and what its pass could have missed.
_ABOUT = {
    "fit_independence": (
        "A fit on a window is compared with the same fit after others, each time starting from "
        "the estimator's first state, its class and its globals included.",
        "State that changes no output on this view.",
    ),
    "fold_isolation": (
        "The driver runs in one thread, in four and in one again, and a copy of the estimator is "
        "fitted between two predictions of another.",
        "A race that these runs did not happen to lose.",
    ),
    "capabilities": ("The model is asked what it can do.", "Whether it does it well."),
    "output_shapes": (
        "The output on the whole view is read as the drivers read it.",
        "Outputs on other data.",
    ),
    "determinism": (
        "One model predicts twice, and its estimator is fitted again.",
        "Randomness that seldom changes the result.",
    ),
    "no_lookahead": (METHOD, BLIND_SPOT),
    "engine_roundtrip": (
        "Each capability runs through its driver and its evaluator.",
        "Failures in other folds.",
    ),
}


@guarded
def validate_estimator(
    estimator: Estimator,
    view_factory: ViewFactory | Returns,
    *,
    periods_per_year: float | None = None,
    trials: int | None = None,
    fees: float | None = None,
    name: str | None = None,
    n_jobs: int | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    **check_estimator_options: Any,
) -> Report:
    """Run every conformance check, and score the estimator out of sample beside a baseline.

    Parameters
    ----------
    estimator, view_factory, **check_estimator_options
        As for `check_estimator`. What `seatrial.io.read_returns` returns can take the place of
        `view_factory`, and adds its files and notes to the provenance.
    periods_per_year : float, optional
        Annualises the Sharpe ratio. By default it follows from the dates.
    trials : int, optional
        How many variants were tried, this one included. It adds the check ``luck``, for weights.
    fees : float, optional
        The cost of a unit of turnover, such as 0.001. It adds the check ``tradeability``, for
        weights, and comes out of the returns behind ``luck`` and the report's metrics.
    name : str, optional
        What the report calls the estimator. The default is its class.
    n_jobs : int, optional
        Workers for the folds of the score, and for your own checks. The seven run in this
        process, whose state they test.
    checks : list of functions, or mapping of each to its Limit, optional
        Your own checks, which run after these. See `seatrial.checks`.
    limits : mapping, optional
        For ``out_of_sample``: the lead over the baseline that chance must allow, 0 by default.
        Those of ``luck`` and ``tradeability`` are as for `validate_strategy`.
    waive : mapping of str to str, optional
        Reasons to accept an alarm, by check.

    Returns
    -------
    Report
        Its checks are named as the functions are, less ``check_``, and then ``out_of_sample``.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import validate_estimator, walkforward as wf
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates))
    >>> report = validate_estimator(wf.baselines.EqualWeight(), lambda: view, max_calls=20)
    >>> report["no_lookahead"].status == "pass"
    True
    """
    if trials is not None:
        trials = require_count(trials, "trials")
    if fees is not None:
        fees = require_number(fees, "fees", "[0, 1)")
    results = _score.Results()
    trading = _trades.Trading(results.outputs, periods_per_year, trials or 1, fees or 0.0)
    asked = {_trades.luck: trials, _trades.tradeability: fees}
    table = [
        *(declare(name=each)(functools.partial(_conformance, each)) for each in CHECKS),
        functools.partial(out_of_sample, periods=periods_per_year, n_jobs=n_jobs, results=results),
        *(functools.partial(each, trading=trading) for each in asked if asked[each] is not None),
    ]
    trial = Trial("estimator", table, checks=checks, limits=limits, waive=waive)
    if trials is not None:
        require_significance_levels(trial, "luck")
    if periods_per_year is not None:
        require_number(periods_per_year, "periods_per_year", "(0, inf)")
    files = provenance_of(view_factory)
    if isinstance(view_factory, Returns):
        check_estimator_options.setdefault("reference", view_factory.forecasts)
        # Each call gives a new object, so that nothing forced into one view reaches the next.
        view_factory = functools.partial(copy.copy, as_view(view_factory))
    case = EstimatorCase(estimator, view_factory, **check_estimator_options)
    case.require_runnable()
    options = {"periods_per_year": periods_per_year, "trials": trials, "fees": fees}
    summarise = functools.partial(_summarise, name, options, results, trading, files)
    return trial.run(case, summarise, n_jobs=n_jobs, in_process=True, review=_review)


@declare(Limit(warn=0.0, low_is_bad=True), needs="engine_roundtrip")
def out_of_sample(
    case: EstimatorCase,
    limit: Limit,
    *,
    periods: float | None,
    n_jobs: int | None,
    results: _score.Results,
) -> Check:
    """Score the estimator, and add what the drivers warn of to the notes."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        try:
            return _score.out_of_sample(
                case, limit, results, periods_per_year=periods, n_jobs=n_jobs or 1
            )
        finally:
            results.notes.extend(dict.fromkeys(map(_as_note, caught)))


def _as_note(warning: warnings.WarningMessage) -> str:
    text, kind = str(warning.message), warning.category
    stored = without_quotes(text) if kind is Caution else f"The estimator gave a {kind.__name__}."
    return Quoting(hide_credentials(text), stored)


def _summarise(
    name: str | None,
    options: dict[str, Any],
    results: _score.Results,
    trading: _trades.Trading,
    files: dict[str, Any],
    case: EstimatorCase,
) -> Summary:
    provenance = {
        **files,
        "estimator": describe_object(case.estimator),
        **(describe_judged("outputs", case.scored) if case.scored else {}),
        "data": _describe_view(case),
        "options": {**_describe_options(case), **options},
        "random_state": case.random_state,
    }
    return Summary(
        name or case.name, provenance, results.notes, trading.figures(case) | results.metrics
    )


def _conformance(name: str, case: EstimatorCase, _: Limit) -> Check:
    method, blind_spot = _ABOUT[name]
    outcome = functools.partial(Check, name, method=method, blind_spot=blind_spot)
    try:
        detail = CHECKS[name](case)
    except CheckFailed as failure:
        leaks = failure.leaks if isinstance(failure, LookaheadError) else ()
        evidence = {"table": leak_table(leaks)} if leaks else {}
        return outcome(Status.FAIL, str(failure), evidence=evidence)
    if _has_nothing_to_check(case):
        return outcome(Status.SKIP, "The model has no core capability.")
    if name == "no_lookahead" and (early := find_early_feature(case.view)):
        # Made-up data may be this predictable, so only a copy is proof.
        status = Status.FAIL if early.is_copy else Status.WARN
        advice = "Date each feature when it was known, and probe the code that builds it."
        return outcome(status, early.describe(), advice=advice)
    return outcome(Status.PASS, detail)


def _has_nothing_to_check(case: EstimatorCase) -> bool:
    try:
        return not case.capabilities
    except CheckFailed:
        return False


def _review(_: EstimatorCase, checks: list[Check]) -> list[Check]:
    """Keep a leaking estimator's score, which shows what the leak is worth, from a pass."""
    by_name = {check.name: check for check in checks}
    score = by_name[_score.NAME]
    if by_name["no_lookahead"].status is Status.FAIL and score.status is not Status.SKIP:
        detail = "Not judged, as the estimator sees the future. " + score.detail
        by_name[score.name] = replace(score, status=Status.SKIP, detail=detail)
    return list(by_name.values())


def _describe_view(case: EstimatorCase) -> dict[str, Any]:
    view = case.view
    return {
        "view": type(view).__name__,
        "rows": count_rows(view),
        "assets": len(view.assets),
        "horizon": view.horizon,
        "sha256": digest_view(view),
        "clock": clock_of(view),
        "first_date": date_label(view.calendar[0]),
        "last_date": date_label(view.calendar[-1]),
    }


def _describe_options(case: EstimatorCase) -> dict[str, Any]:
    return {
        "splitter": None if case.splitter is None else describe_object(case.splitter),
        "min_train": case.min_train,
        "forecast_kwargs": describe_arguments(case.forecast_kwargs),
        "missing_returns": case.missing_returns,
        "reference": None if case.reference is None else {"sha256": fingerprint(case.reference)},
        "max_calls": case.max_calls,
    }
