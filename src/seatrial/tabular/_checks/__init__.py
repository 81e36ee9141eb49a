"""The verdict on a tabular model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from seatrial._guard import guarded
from seatrial._verdict import (
    ALARMS,
    Check,
    Checks,
    Limits,
    Report,
    Summary,
    Trial,
    Waivers,
    describe_judged,
    describe_object,
    digest_numbers,
    fingerprint,
)
from seatrial.tabular._checks import portrait
from seatrial.tabular._checks.calibration import calibration
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.challenger import challenger
from seatrial.tabular._checks.concept_drift import concept_drift
from seatrial.tabular._checks.coverage import coverage
from seatrial.tabular._checks.determinism import deterministic
from seatrial.tabular._checks.drift import drift
from seatrial.tabular._checks.fairness import fairness
from seatrial.tabular._checks.grades import grades
from seatrial.tabular._checks.identifiers import identifier_feature
from seatrial.tabular._checks.leakage import target_leakage
from seatrial.tabular._checks.monotonicity import monotonicity
from seatrial.tabular._checks.overlap import train_test_overlap
from seatrial.tabular._checks.prepare import build_case
from seatrial.tabular._checks.quality import data_quality
from seatrial.tabular._checks.requests import named_challengers
from seatrial.tabular._checks.robustness import robustness
from seatrial.tabular._checks.skill import beats_baseline, overfit
from seatrial.tabular._checks.stability import stability
from seatrial.tabular._checks.weak_slices import weak_slices
from seatrial.tabular._core.disclosure import WITHHELD, is_rare
from seatrial.tabular._core.losses import LossArgument
from seatrial.tabular._core.model import score_columns
from seatrial.tabular._core.releases import kept_releases, with_releases
from seatrial.tabular._core.special import code_labels, given_codes

__all__ = ["validate_model"]

_CHECKS = (
    beats_baseline,
    overfit,
    calibration,
    weak_slices,
    robustness,
    coverage,
    fairness,
    drift,
    data_quality,
    concept_drift,
    stability,
    target_leakage,
    train_test_overlap,
    identifier_feature,
    deterministic,
)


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
    cutoff: float | None = None,
    loss: LossArgument = None,
    exposure: Hashable | None = None,
    weight: Hashable | None = None,
    time: Hashable | None = None,
    group: Hashable | None = None,
    challengers: Mapping[str, Any] | None = None,
    grade: Hashable | None = None,
    monotone: Mapping[Any, int] | None = None,
    special: Mapping[Hashable, Any] | None = None,
    random_state: int = 0,
    task: str | None = None,
    name: str | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Put a fitted tabular model through fifteen checks.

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
    cutoff : float, optional
        Decide by this probability. By default the decisions are the model's own labels or, if it
        gives only probabilities, the likeliest class. For `Predictions` with a scale, it is in the
        column's own units.
    loss : str or callable, optional
        ``"squared"``, ``"absolute"``, ``"log"``, ``"poisson"``, ``"gamma"``, ``"tweedie:1.5"``,
        ``"quantile:0.9"``, or a function of ``(y_true, y_pred)`` that gives each row's loss or
        their mean. By default, the objective that the model declares.
    exposure : column name, optional
        The model then predicts a rate, and the target is a total over this exposure.
    weight : column name, optional
        Sample weights. Standard errors then follow the effective sample size.
    time, group : column name, optional
        Rows that are near in time, or share a group, are not taken to be independent. With `time`,
        periods are compared, and a `group` may not be in both train and test.
    challengers : mapping of name to model or Predictions, optional
        Other fitted models, to compare with this one on the test rows. Adds ``challenger``.
    grade : column name, optional
        Each test row's rating grade. Adds ``grades``.
    monotone : mapping of column name to 1 or -1, optional
        Whether the prediction must rise or fall with each column. Adds ``monotonicity``.
    special : mapping of column to list of values, optional
        Codes such as -999, which count as missing in noise, slices and drift. In any other
        feature they are looked for, and an empty list stops that.
    random_state : int, default=0
    task : {"classification", "regression"}, optional
        By default, what the model declares or else what the target and predictions suggest.
    name : str, optional
        The report's title. By default, the model's class.
    checks : list of functions, or mapping of each to its Limit, optional
        Your own checks, which run after these. See `seatrial.checks`.
    limits : mapping, optional
        Check name to its limit, or to a (warn, fail) pair.
    waive : mapping, optional
        Check name, or one finding such as ``"drift:AGE"``, to the reason for accepting it.
    n_jobs : int, optional
        How many checks to run at once. It does not change the result.

    Returns
    -------
    Report

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves: a nonparametric approach", Biometrics.

    Hosmer and Lemeshow (1980), "Goodness of fit tests for the multiple logistic regression model",
    Communications in Statistics.

    Romano, Sesia and Candès (2020), "Classification with valid and adaptive coverage", NeurIPS.

    Spiegelhalter (1986), "Probabilistic prediction in patient management and clinical trials",
    Statistics in Medicine.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from seatrial import validate_model
    >>> table = load_diabetes(as_frame=True).frame
    >>> train, test = table[:300], table[300:]
    >>> model = LinearRegression().fit(train.drop(columns="target"), train["target"])
    >>> report = validate_model(model, train, test, target="target")

    The model has skill, but 142 test rows are too few to rule out overfitting.

    >>> print(report["beats_baseline"].status, report["overfit"].status)
    pass inconclusive
    """
    options = {
        "target": target,
        "protected": protected,
        "reference": reference,
        "favorable_label": favorable_label,
        "positive_label": positive_label,
        "cutoff": cutoff,
        "loss": loss,
        "exposure": exposure,
        "weight": weight,
        "time": time,
        "group": group,
        "challengers": challengers,
        "grade": grade,
        "monotone": monotone,
        "special": special,
    }
    asked = {
        challenger: named_challengers(challengers),
        grades: grade is not None,
        monotonicity: monotone,
    }
    table = [*_CHECKS, *(check for check, is_asked in asked.items() if is_asked)]
    trial = Trial("model", table, checks=checks, limits=limits, waive=waive)
    case = build_case(model, train, test, task=task, random_state=random_state, **options)
    report = trial.run(case, partial(_summarise, name, options), n_jobs=n_jobs, review=_review)
    return with_releases(report, kept_releases(case.model.estimator))


def stored_options(case: ModelCase, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given, without any value that few rows hold."""
    given = {key: value for key, value in options.items() if value is not None}
    if "loss" in given:
        given["loss"] = case.loss.name
    if "challengers" in given:
        rivals = case.challengers.items()
        given["challengers"] = {name: describe_object(x.model.estimator) for name, x in rivals}
    if case.protected:
        given["protected"] = case.protected
    if "special" in given:
        codes = given_codes(given["special"], case.test.frame)
        given["special"] = code_labels(codes, [rows.frame for rows in case.samples])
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


def _review(case: ModelCase, checks: list[Check]) -> list[Check]:
    """Say where one alarm may be the cause of another."""
    alarms = {check.name for check in checks if check.status in ALARMS}
    if "overfit" not in alarms or not alarms & {"drift", "concept_drift"}:
        return checks
    return [
        replace(
            check, advice=f"The drift that was found may explain the gap. {check.advice}"
        ).with_findings(check.findings)
        if check.name == "overfit"
        else check
        for check in checks
    ]


def title_of(case: ModelCase) -> str:
    """Return what a report calls a model that was given no name."""
    estimator = case.model.estimator
    if not case.model.can_predict:
        return f"predictions in {', '.join(map(str, score_columns(estimator)))}"
    if hasattr(estimator, "steps"):
        return f"{case.model.name} ending in {type(estimator.steps[-1][1]).__name__}"
    return case.model.name


def _summarise(name: str | None, options: dict[str, Any], case: ModelCase) -> Summary:
    samples = {"train": case.train, "test": case.test}
    provenance = {
        "scope": portrait.scope(case),
        "model": describe_object(case.model.estimator),
        **describe_judged("predictions", (digest_numbers(s.predicted) for s in case.samples)),
        "task": "regression" if case.classes is None else "classification",
        "features": case.features,
        **({} if case.model.has_scores_only else {"loss": case.loss.name}),
        **{
            side: {"rows": len(sample), "sha256": fingerprint(sample.frame, index=False)}
            for side, sample in samples.items()
            if sample is not None
        },
        **({"clock": case.clock} if case.clock else {}),
        "options": stored_options(case, options),
        "random_state": case.random_state,
    }
    on_train = portrait.figures(case, case.train)
    return Summary(
        name or title_of(case),
        provenance,
        case.notes,
        metrics=portrait.figures(case, case.test),
        metrics_of={"train": on_train} if on_train else {},
        sections=portrait.sections(case),
    )
