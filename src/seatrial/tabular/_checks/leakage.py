"""Does one feature give the answer away?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats
from seatrial._stats.means import group_means
from seatrial._words import count, number
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    forest,
    skip,
    worst_first,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._checks.skill import skill
from seatrial.tabular._core.bins import Bins, level_bins, tie_aware_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.rows import Rows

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
    rank_correlation: float


@declare(Limit(warn=0.90, fail=0.98), keys=lambda case: [*case.test.frame.columns, "model"])
def target_leakage(case: ModelCase, limit: Limit) -> Check:
    """Predict the target from each feature alone."""
    train = case.train
    if train is None:
        return skip("target_leakage", NEEDS_TRAIN)
    if not case.features:
        return skip("target_leakage", "The table has no features.")
    train = train.sample(_MOST_TRAIN_ROWS, case.rng())
    test = case.test.sample(_MOST_TEST_ROWS, case.rng())
    if case.classes is not None and len(_scored_classes(test)) < 2:
        train, test = case.known, case.test
    if len(test) < _FEWEST_ROWS_PER_CLASS or (case.classes and len(_scored_classes(test)) < 2):
        each = " of each class" if case.classes else ""
        return skip("target_leakage", f"It needs {_FEWEST_ROWS_PER_CLASS} test rows{each}.")

    suspects = [
        _Suspect(
            name,
            _score(case, train, test, train.frame[name], test.frame[name]),
            0.0 if case.classes else _rank_correlation(test.frame[name], test.y),
        )
        for name in case.features
    ]
    suspects.sort(key=lambda suspect: -suspect.score)
    runner_up = max(suspects[1].score, 0.0) if suspects[1:] else 0.0
    judged = (_judge(case, train, test, each, runner_up, limit) for each in suspects)
    findings = worst_first(judged, limit)
    chart = forest(
        findings, limit, title="What each feature predicts alone", value_title=_metric(case)
    )
    model_skill, _ = skill(case.test, case.test.loss, case.baseline)
    if model_skill >= _TOO_PERFECT and findings[0].status is Status.PASS:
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
            "explore": "suite.explain_pfi()",
        },
        charts={} if findings[0].status is Status.PASS else {"features": chart},
        method=f"The target's train mean in each of {_BINS} bins of a feature, scored on the test "
        f"rows by {_metric(case)}. Below the fail limit, a feature warns only if it leaves at most "
        f"a third of what the next one leaves unexplained.{sampled}",
        advice="Is that value known at prediction time? If not, drop it and refit.",
        blind_spot="A leak that is partial, or spread over several features.",
    )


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
) -> float:
    f = predict_from(train, known, unseen, case.baseline)
    if case.classes is None:
        return skill(test, test.loss_of(f), case.baseline)[0]
    if f.ndim == 1:
        return 2 * score("AUC", test.y, f, test.design.weight) - 1
    aucs = [score("AUC", test.y == k, f[:, k], test.design.weight) for k in _scored_classes(test)]
    return 2 * float(np.mean(aucs)) - 1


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
        and _score(case, train, test, known.isna(), unseen.isna()) >= 0.9 * value
    ):
        detail += ", and whether it is missing carries the signal"
    return Finding(str(suspect.name), status, detail, value, None, threshold)
