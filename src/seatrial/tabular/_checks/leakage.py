"""Does one feature give the answer away?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats
from seatrial._stats.counts import wilson
from seatrial._stats.means import CLEARING, group_means, ratio, z_score
from seatrial._verdict import ALARMS, rank
from seatrial._words import count, number
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    forest,
    inconclusive,
    rule_out,
    skip,
    worst_first,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, NOTHING_COMPARABLE, ModelCase
from seatrial.tabular._checks.hindsight import TargetLeak, filled_afterwards, target_encoded
from seatrial.tabular._checks.skill import own_skill, skill
from seatrial.tabular._core.bins import Bins, level_bins, tie_aware_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.rows import Rows

_ADVICE = (
    "Is that value known at prediction time? If not, drop it or make it from the train rows "
    "alone, and refit."
)
_RETYPED = "is text in only one of the tables, so it was not searched. Give both the same type"
_BINS = 32
_MOST_LEVELS = 1000
_FEWEST_ROWS_PER_CLASS = 20
_MOST_TRAIN_ROWS, _MOST_TEST_ROWS = 200_000, 50_000
_DOMINANCE = 3
_TOO_PERFECT = 0.999
# A rank correlation leaves this share of what the score's limits leave: 0.98 and 0.995.
_RANK_WARN, _RANK_FAIL = 1 / 5, 1 / 4


@dataclass(frozen=True)
class _Suspect:
    name: Any
    score: float
    #: The highest score that chance allows.
    worst: float
    rank_correlation: float


@declare(Limit(warn=0.90, fail=0.98), keys=lambda case: [*case.test.frame.columns, "model"])
def target_leakage(case: ModelCase, limit: Limit) -> Check:
    """Predict the target from each feature alone, and look for features made with hindsight."""
    train = case.train
    if train is None:
        return skip("target_leakage", NEEDS_TRAIN)
    if not case.features:
        return skip("target_leakage", "The table has no features.")
    if not case.comparable:
        return inconclusive("target_leakage", NOTHING_COMPARABLE)
    train = train.sample(_MOST_TRAIN_ROWS, case.rng())
    test = case.test.sample(_MOST_TEST_ROWS, case.rng())
    if case.classes is not None and len(_scored_classes(test)) < 2:
        train, test = case.known, case.test
    leaks = {
        str(name): leak
        for name in case.comparable
        if (leak := filled_afterwards(case, train, test, name) or target_encoded(case, name))
    }
    without = {"score_without": {name: leak.score_without for name, leak in leaks.items()}}
    if len(test) < _FEWEST_ROWS_PER_CLASS or (case.classes and len(_scored_classes(test)) < 2):
        each = " of each class" if case.classes else ""
        reason = f"It needs {_FEWEST_ROWS_PER_CLASS} test rows{each}."
        unsure = inconclusive("target_leakage", reason, evidence=without, advice=_ADVICE)
        return unsure.with_findings(leak.finding for leak in leaks.values())

    suspects = [
        _Suspect(
            name,
            *_score(case, train, test, train.frame[name], test.frame[name]),
            0.0 if case.classes else _rank_correlation(test.masked[name], test.y),
        )
        for name in case.comparable
    ]
    suspects.sort(key=lambda suspect: -suspect.score)
    runner_up = max(suspects[1].score, 0.0) if suspects[1:] else 0.0
    judged = (_judge(case, train, test, each, runner_up, limit) for each in suspects)
    findings = worst_first(judged, limit)
    chart = forest(
        findings, limit, title="What each feature predicts alone", value_title=_metric(case)
    )
    alarming = findings[0].status in ALARMS
    findings = [_with_leak(each, leaks.get(each.key)) for each in findings]
    findings += [
        Finding(str(name), Status.INCONCLUSIVE, f"{name} {_RETYPED}")
        for name in case.features
        if name not in case.comparable
    ]
    findings.sort(key=lambda each: rank(each.status))
    model_skill, _ = own_skill(case, case.test)
    if model_skill >= _TOO_PERFECT and findings[0].status not in ALARMS:
        detail = (
            f"The model's skill is {model_skill:.4f} on {count(len(case.test), 'row')}, against a "
            f"limit of {_TOO_PERFECT}, so several features together may spell out the target"
        )
        findings.insert(0, Finding("model", Status.WARN, detail, model_skill, None, _TOO_PERFECT))
    whole = train is case.train and test is case.test
    sampled = (
        ""
        if whole
        else f" Scores use a sample of {len(train):,} train and {len(test):,} test rows."
    )
    return conclude(
        "target_leakage",
        findings,
        passed="No feature gives the target away",
        ordered=True,
        evidence={
            "scores": {str(suspect.name): suspect.score for suspect in suspects[:50]},
            **without,
            "explore": "suite.explain_pfi()",
        },
        charts={"features": chart} if alarming else {},
        method=f"The target's train mean in each of {_BINS} bins of a feature, scored on the test "
        f"rows by {_metric(case)}. Below the fail limit, a feature warns only if it leaves at most "
        f"a third of what the next one leaves unexplained. Features are also searched for a "
        f"state that only one outcome has, and for values that are their own rows' mean.{sampled}",
        advice=_ADVICE,
        blind_spot="A leak that is faint or spread over several features, and features that were "
        "chosen with the test rows in hand.",
    )


def _with_leak(found: Finding, leak: TargetLeak | None) -> Finding:
    """Give a feature one finding, which names the cause if that is known."""
    if leak is None:
        return found
    if found.status in ALARMS:
        return replace(found, detail=f"{found.detail}. {leak.finding.detail}")
    return leak.finding


def predict_from(
    train: Rows, known: pd.Series[Any], unseen: pd.Series[Any], baseline: Floats
) -> Floats:
    """Predict rows from one column, by the train mean of the target in their bin."""
    bins = _bins(known, train.y)
    codes = bins.codes(known)
    outputs = (train.output(k)[0] for k in range(train.n_outputs))
    means = np.column_stack(
        [group_means(y, train.design.weight, codes, len(bins)) for y in outputs]
    )
    predicted = np.where(np.isnan(means), baseline, means)[bins.codes(unseen)]
    return predicted[:, 0] if train.n_outputs == 1 else predicted


def _bins(column: pd.Series[Any], y: NDArray[Any]) -> Bins:
    if has_few_values(column, _BINS):
        return level_bins(column, max_levels=_MOST_LEVELS)
    cuts = []
    if y.dtype.kind == "i" and y.max() == 1:
        # A rare class fills a fraction of one bin, so also cut round each class's values.
        values = as_numbers(column)
        for label in (0, 1):
            if len(own := values[(y == label) & np.isfinite(values)]):
                cuts += [own.min(), np.nextafter(own.max(), np.inf)]
    return tie_aware_bins(column, _BINS, cuts=cuts)


def _metric(case: ModelCase) -> str:
    return "skill" if case.classes is None else "2·AUC − 1"


def _scored_classes(test: Rows) -> np.ndarray:
    return np.flatnonzero(np.bincount(test.y) >= _FEWEST_ROWS_PER_CLASS)


def _score(
    case: ModelCase, train: Rows, test: Rows, known: pd.Series[Any], unseen: pd.Series[Any]
) -> tuple[float, float]:
    """Return what a column scores alone, and the most that it could, but for chance."""
    f = predict_from(train, known, unseen, case.baseline)
    if case.classes is None:
        value, margin = skill(test, test.loss_of(f), case.baseline, CLEARING)
        # On the scale of the log of what is unexplained, where the error is even.
        return value, 1 - (1 - value) * np.exp(-ratio(margin, 1 - value).item() if value < 1 else 0)
    scored = _scored_classes(test)
    if f.ndim == 1:
        auc = score("AUC", test.y, f, test.design.weight)
    else:
        auc = float(
            np.mean([score("AUC", test.y == k, f[:, k], test.design.weight) for k in scored])
        )
    # Bins of few train rows blunt a column that could part the classes by its order alone.
    best = max(auc, _auc_by_order(test, unseen)) if f.ndim == 1 and auc > 0.5 else auc
    # An AUC varies no more than a share of the rarer class's rows does.
    highest = wilson(best, np.bincount(test.y)[scored].min(), z_score(CLEARING))[1]
    return 2 * auc - 1, 2 * float(highest) - 1


def _auc_by_order(test: Rows, column: pd.Series[Any]) -> float:
    if kind_of(column) == "level":
        return 0.5
    auc = score("AUC", test.y, np.nan_to_num(as_numbers(column)), test.design.weight)
    return max(auc, 1 - auc)


def _rank_correlation(column: pd.Series[Any], y: Floats) -> float:
    """Return the size of Spearman's correlation, over the rows that have a value."""
    if kind_of(column) == "level":
        return 0.0
    values = as_numbers(column)
    ranks = pd.DataFrame({"feature": values, "target": y}).dropna().rank()
    if len(ranks) < _FEWEST_ROWS_PER_CLASS or (ranks.nunique() < 2).any():
        return 0.0
    return abs(float(np.corrcoef(ranks, rowvar=False)[0, 1]))


def _judge(
    case: ModelCase, train: Rows, test: Rows, suspect: _Suspect, runner_up: float, limit: Limit
) -> Finding:
    status = limit.grade(suspect.score)
    stands_out = _DOMINANCE * (1 - suspect.score) <= 1 - runner_up
    excuse = (
        ", but another feature does nearly as well"
        if status is Status.WARN and not stands_out
        else ""
    )
    status = Status.PASS if excuse else status
    wording = f"predicts the target with {_metric(case)} of {suspect.score:z.3f}"
    value, threshold = suspect.score, limit.threshold(status)

    by_rank = replace(
        limit,
        warn=1 - (1 - (limit.warn or 0)) * _RANK_WARN,
        fail=1 - (1 - (limit.fail or 0)) * _RANK_FAIL,
    )
    rank_status = by_rank.grade(suspect.rank_correlation)
    if status is not Status.FAIL and rank_status not in (Status.PASS, status):
        status, value, threshold, excuse = (
            rank_status,
            suspect.rank_correlation,
            by_rank.threshold(rank_status),
            "",
        )
        wording = f"has a rank correlation of {value:.4f} with the target"

    known, unseen = train.frame[suspect.name], test.frame[suspect.name]
    detail = (
        f"{suspect.name} alone {wording} on {count(len(test), 'row')}, against a limit of "
        f"{number(threshold or 0)}{excuse}"
    )
    if (
        status is not Status.PASS
        and _score(case, train, test, known.isna(), unseen.isna())[0] >= 0.9 * value
    ):
        detail += ", and whether it is missing carries the signal"
    found = Finding(str(suspect.name), status, detail, value, None, threshold)
    return rule_out(found, limit, suspect.worst, case.size)
