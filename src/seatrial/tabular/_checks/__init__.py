"""The verdict on a tabular model."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from seatrial._guard import guarded
from seatrial._verdict import (
    ALARMS,
    Check,
    Limit,
    Limits,
    Report,
    Status,
    Terms,
    Waivers,
    describe_object,
    fingerprint,
    run_checks,
)
from seatrial.tabular._checks.calibration import calibration
from seatrial.tabular._checks.case import Case
from seatrial.tabular._checks.coverage import coverage
from seatrial.tabular._checks.determinism import deterministic
from seatrial.tabular._checks.disclosure import WITHHELD, is_rare
from seatrial.tabular._checks.drift import drift
from seatrial.tabular._checks.fairness import fairness
from seatrial.tabular._checks.identifiers import identifier_feature
from seatrial.tabular._checks.leakage import target_leakage
from seatrial.tabular._checks.overlap import train_test_overlap
from seatrial.tabular._checks.prepare import build_case
from seatrial.tabular._checks.robustness import robustness
from seatrial.tabular._checks.skill import beats_baseline, overfit
from seatrial.tabular._checks.weak_slices import weak_slices
from seatrial.tabular._core.model import score_columns
from seatrial.tabular._core.releases import kept_releases, with_releases

__all__ = ["validate_model"]

_CHECKS = {
    beats_baseline: Limit(warn=0.01, fail=0.0, low_is_bad=True),
    overfit: Limit(warn=0.10),
    calibration: Limit(warn=0.10, fail=0.25),
    weak_slices: Limit(warn=0.25, fail=0.50),
    robustness: Limit(warn=0.10, fail=0.30),
    coverage: Limit(warn=0.80, low_is_bad=True),
    fairness: Limit(warn=0.80, fail=0.80, low_is_bad=True),
    drift: Limit(warn=0.10, fail=0.25),
    target_leakage: Limit(warn=0.90, fail=0.98),
    train_test_overlap: Limit(warn=0.005, fail=0.05),
    identifier_feature: Limit(warn=0.98),
    deterministic: Limit(fail=1e-5),
}
_FAIRNESS_OF_A_REGRESSION = Limit(warn=0.2, fail=0.5)


@guarded
def validate_model(
    model: Any,
    train: Any,
    test: Any,
    *,
    target: Hashable,
    protected: Hashable | Iterable[Hashable] | None = None,
    reference: Any = None,
    favorable_label: Any = None,
    positive_label: Any = None,
    cutoff: float = 0.5,
    weight: Hashable | None = None,
    time: Hashable | None = None,
    group: Hashable | None = None,
    random_state: int = 0,
    task: str | None = None,
    name: str | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Put a fitted tabular model through twelve checks.

    The model is never refitted, the tables are never changed, and rows align by position.

    Parameters
    ----------
    model : object with ``predict`` or ``predict_proba``, or Predictions
    train : pandas or Polars data frame, or None
        The rows that the model was fitted on. Without them, the checks that need them skip.
    test : pandas or Polars data frame
    target : column name
    protected : column name or list of them, optional
        The attributes across which to test fairness. The model need not read them.
    reference : value, or mapping of protected column to value, optional
        The group to compare the others with. By default it is the most favoured one.
    favorable_label : label, optional
        The outcome that people want. By default every label is tested. For a regression, 1 says
        that high predictions are favourable, and 0 that low ones are.
    positive_label : label, optional
        The class whose probability is compared with `cutoff`. Of two classes it is by default the
        second in sorted order; of more, the likeliest class is predicted.
    cutoff : float, default=0.5
    weight : column name, optional
        Sample weights. Standard errors then follow the effective sample size.
    time, group : column name, optional
        Rows that are near in time, or share a group, are not taken to be independent.
    random_state : int, default=0
    task : {"classification", "regression"}, optional
        By default, what the model declares or else what the target and predictions suggest.
    name : str, optional
        The report's title. By default, the model's class.
    limits : mapping, optional
        Check name to its limit, or to a (warn, fail) pair.
    waive : mapping, optional
        Check name, or one finding such as ``"drift:AGE"``, to the reason for accepting it.
    n_jobs : int, optional
        How many checks to run at once. It does not change the result.

    Returns
    -------
    Report

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> table = load_diabetes(as_frame=True).frame
    >>> train, test = table[:300], table[300:]
    >>> model = LinearRegression().fit(train.drop(columns="target"), train["target"])
    >>> report = validate_model(model, train, test, target="target")
    >>> print(report.status, report["coverage"].status)
    pass skip
    """
    options = {
        "target": target,
        "protected": protected,
        "reference": reference,
        "favorable_label": favorable_label,
        "positive_label": positive_label,
        "cutoff": cutoff,
        "weight": weight,
        "time": time,
        "group": group,
    }
    case = build_case(model, train, test, task=task, random_state=random_state, **options)
    defaults = {check.__name__: limit for check, limit in _CHECKS.items()}
    if case.classes is None:
        defaults["fairness"] = _FAIRNESS_OF_A_REGRESSION
    waive = _by_stored_label(case, waive)
    terms = Terms(
        defaults, limits=limits, waive=waive, finding_keys=_finding_keys(case) if waive else None
    )
    checks = run_checks({check.__name__: check for check in _CHECKS}, case, terms, n_jobs=n_jobs)
    checks = [
        # The model's own message may quote the cell that upset it.
        replace(check, detail=case.without_cells(check.detail))
        if check.status is Status.ERROR
        else check
        for check in checks
    ]
    provenance = _provenance(case, _stored_options(case, options))
    report = terms.report("model", name or _title(case), _connect(checks), provenance)
    return with_releases(report, kept_releases(case.model.estimator))


def _by_stored_label(case: Case, waive: Waivers | None) -> Waivers | None:
    """Let a waiver name a rare class, though its finding does not."""
    if not isinstance(waive, Mapping):
        return waive
    pairs = zip(case.classes or [], case.labels, strict=True)
    keys = {f"calibration:{label}": f"calibration:{stored}" for label, stored in pairs}
    return {keys.get(target, target): reason for target, reason in waive.items()}


def _stored_options(case: Case, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given, without any value that few rows hold."""
    given = {key: value for key, value in options.items() if value is not None}
    if case.protected:
        given["protected"] = case.protected
    for key in given.keys() & {"favorable_label", "positive_label"}:
        if case.classes and given[key] in case.classes:
            given[key] = case.labels[case.classes.index(given[key])]

    def stored(value: Any, *columns: Any) -> Any:
        return WITHHELD if any(is_rare(value, case.test.frame[name]) for name in columns) else value

    if isinstance(reference := given.get("reference"), Mapping):
        given["reference"] = {name: stored(value, name) for name, value in reference.items()}
    elif reference is not None:
        given["reference"] = stored(reference, *case.reference)
    return given


def _finding_keys(case: Case) -> dict[str, list[str]]:
    columns = [str(name) for name in case.test.frame.columns]
    pairs = map(" & ".join, itertools.combinations(map(str, case.features), 2))
    by_column = ("coverage", "drift", "identifier_feature")
    return {
        "beats_baseline": ["skill"],
        "overfit": ["gap"],
        "calibration": [str(label) for label in case.labels or [case.target]],
        "weak_slices": [*columns, *pairs],
        "robustness": ["noise"],
        "train_test_overlap": ["rows"],
        "deterministic": ["repetition", "order", "batch size"],
        **dict.fromkeys(by_column, columns),
        "target_leakage": [*columns, "model"],
        "fairness": [str(name) for name in case.protected],
    }


def _connect(checks: list[Check]) -> list[Check]:
    """Say where one alarm may be the cause of another."""
    alarms = {check.name for check in checks if check.status in ALARMS}
    if not {"drift", "overfit"} <= alarms:
        return checks
    return [
        replace(
            check, advice=f"The drift that was found may explain the gap. {check.advice}"
        ).with_findings(check.findings)
        if check.name == "overfit"
        else check
        for check in checks
    ]


def _title(case: Case) -> str:
    estimator = case.model.estimator
    if not case.model.can_predict:
        return f"predictions in {', '.join(map(str, score_columns(estimator)))}"
    if hasattr(estimator, "steps"):
        return f"{case.model.name} ending in {type(estimator.steps[-1][1]).__name__}"
    return case.model.name


def _provenance(case: Case, options: dict[str, Any]) -> dict[str, Any]:
    samples = {"train": case.train, "test": case.test}
    return {
        "model": describe_object(case.model.estimator),
        "task": "regression" if case.classes is None else "classification",
        "features": case.features,
        **{
            side: {"rows": len(sample), "sha256": fingerprint(sample.frame, index=False)}
            for side, sample in samples.items()
            if sample is not None
        },
        "options": options,
        "random_state": case.random_state,
        "notes": case.notes,
    }
