"""Does the model beat a constant, and does it do so on new rows as well as on its own?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._stats.means import ALPHA, narrowed, ratio, z_score
from seatrial._stats.ranking import auc_of
from seatrial._verdict.judging import more_data
from seatrial._words import count, number
from seatrial.checks import (
    Check,
    Limit,
    Status,
    around,
    conclude,
    declare,
    excess,
    finding,
    forest,
    rule_out,
    skip,
)
from seatrial.tabular._checks.bias import Bias
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.rows import Rows

_BASELINE_ALPHA = 0.01
_SLIVER = 0.01
_GOOD_RANKING = 0.6
_FEWEST_AMOUNTS = 10
_SIMPLIFY = "Quote the test score only, and see whether a simpler model matches it."
_EXPLORE = "suite.diagnose_accuracy_table()"


def skill(
    sample: Rows, loss: Floats, baseline: Floats, alpha: float = ALPHA
) -> tuple[float, float]:
    """Return skill in squared error over a constant, and its margin."""
    return _paired(sample, loss, sample.loss_of(baseline), alpha)


def _paired(sample: Rows, loss: Floats, baseline_loss: Floats, alpha: float) -> tuple[float, float]:
    """Return ``1 - loss / baseline loss``, and its margin with the two losses paired by row."""
    scale = sample.design.average(baseline_loss)
    if scale == 0:
        return 0.0, np.inf
    share = sample.design.average(loss) / scale
    margin = sample.design.margin((loss - share * baseline_loss) / scale, alpha)
    # Rounding must not lift a model that is the baseline above it.
    return round(1 - share, 10) + 0.0, margin


def own_skill(case: ModelCase, rows: Rows, alpha: float = ALPHA) -> tuple[float, float]:
    """Return skill by the model's own loss, and its margin. Without probabilities it is Gini."""
    if _by_rank(case):
        return _gini(rows, case.ranking(rows), alpha)
    value, margin = _paired(rows, case.losses(rows), case.constant_losses(rows), alpha)
    if case.classes is not None and rows.n_outputs == 1:
        margin = max(margin, _implied_margin(case, rows, alpha))
    elif case.classes is None and np.count_nonzero(rows.y) < min(_FEWEST_AMOUNTS, len(rows) / 2):
        margin = np.inf  # A few claims say nothing of how large others can be.
    elif case.classes is None and case.is_relative and case.loss.power is not None:
        margin = max(margin, _margin_of_amounts(case, rows, alpha))
    return value, margin


def _by_rank(case: ModelCase) -> bool:
    """Say whether only the order counts: even the best labels lose to the class shares."""
    gives_labels = case.classes is not None and not case.model.has_probabilities
    return case.model.has_scores_only or (gives_labels and not case.loss.is_users)


def _gini(rows: Rows, ranks: Floats, alpha: float) -> tuple[float, float]:
    """Return 2·AUC − 1 and its margin."""
    auc = auc_of(rows.y, ranks, rows.weight)
    if np.isnan(auc.value):
        return 0.0, np.inf
    margin = auc.margin(rows.design, alpha)
    if rows.n_outputs == 1:
        # A few events can all fall alike, so the margin is at least that of shuffled scores.
        share, places = rows.constant[0], pd.Series(ranks).rank(pct=True).to_numpy()
        margin = max(margin, rows.design.margin(places / np.sqrt(share * (1 - share)), alpha))
    return round(2 * auc.value - 1, 10) + 0.0, 2 * margin


def _implied_margin(case: ModelCase, rows: Rows, alpha: float) -> float:
    """Return the margin if the probabilities were true, for rows that hold too few events."""
    f, constant = rows.predicted, np.broadcast_to(case.best_constant, len(rows))
    without, given = (
        case.loss(y, f) - case.loss(y, constant) for y in (0 * rows.y, 0 * rows.y + 1)
    )
    scale = rows.design.average(case.constant_losses(rows))
    # Scaled to the known rate, so that wild probabilities do not excuse themselves.
    risk = np.minimum(f, f * ratio(case.baseline, f.mean())) if case.baseline[0] < 0.5 else f
    variance = rows.design.average(np.nan_to_num(risk * (1 - risk)) * (given - without) ** 2)
    means = rows.design.means(0 * f, np.zeros(len(f), np.intp), 1, alpha)
    return float(means.margin(variance)[0] / scale) if scale else np.inf


def _margin_of_amounts(case: ModelCase, rows: Rows, alpha: float) -> float:
    """Return the margin that all the rows imply, for rows that lack the largest amounts."""
    bias, constant = Bias(case, rows), np.broadcast_to(case.best_constant, len(rows))
    # The difference of two deviances is linear in the outcome.
    once, twice = (
        case.loss(y, rows.predicted) - case.loss(y, constant)
        for y in np.outer([1, 2], np.full(len(rows), bias.unit))
    )
    error = np.sqrt(((twice - once) / bias.unit) ** 2 @ bias.variance) / len(rows)
    scale = rows.design.average(case.constant_losses(rows))
    return float(z_score(alpha) * error / scale) if scale else np.inf


def _measure(case: ModelCase) -> str:
    return "Gini" if _by_rank(case) else f"1 − {case.loss.title} / a constant's"


@declare(Limit(warn=_SLIVER, fail=0.0, low_is_bad=True), keys=["skill"])
def beats_baseline(case: ModelCase, limit: Limit) -> Check:
    """Require less loss on the test rows than a constant prediction has."""
    test = case.test
    value, margin = own_skill(case, test, _BASELINE_ALPHA)
    low, high = around(value, margin)
    floor = max(min(limit.levels.values(), default=0.0), 0.0)
    status = _grade(case, value, (low, high), limit, floor)
    auc = None if case.classes is None else score("AUC", test.y, case.ranking(test), test.weight)

    ranking = "" if auc is None or np.isnan(auc) else f"AUC is {auc:.3f} and "
    figure = "Gini" if _by_rank(case) else f"skill in {case.loss.title} over {_constant(case)}"
    wording = f"On {count(len(test), 'row')}, {ranking}{figure} is {{}}"
    found = finding("skill", wording, value, (low, high), limit, status=status)
    advice = "Look for features that carry signal, and check that rows and targets line up."
    if status is Status.INCONCLUSIVE:
        room = max(abs(value - floor), abs((limit.warn or 0.0) - floor), 1e-9)
        more = more_data((margin / room) ** 2, case.size)
        doubt = f"but it could be {number(floor)}; {more} would settle it"
        found, advice = replace(found, detail=f"{found.detail}, {doubt}"), ""
    else:
        if status is Status.PASS and limit.grade(value) is not Status.PASS:
            found = replace(found, detail=f"{found.detail.rpartition(', but')[0]}, and above 0")
        if auc is not None and auc >= _GOOD_RANKING and case.model.has_probabilities:
            advice = "The model ranks well, so recalibrate its probabilities."
        elif auc is not None and auc <= 1 - _GOOD_RANKING and test.n_outputs == 1:
            cause = "the scale" if case.model.has_scores_only else "the order of the classes"
            advice = f"The model ranks backwards, so check the positive label and {cause}."
    chart = forest([found], limit, title="Skill on the test rows", value_title=_measure(case))
    return conclude(
        "beats_baseline",
        [found],
        passed="The model beats a constant",
        evidence={
            "skill": value,
            **({} if case.model.has_scores_only else _losses(case)),
            "auc": auc,
            "explore": _EXPLORE,
        },
        charts={"skill": chart} if status is not Status.PASS and np.isfinite(margin) else {},
        method=f"Skill is {_measure(case)}. The interval's ends are one-sided 99% bounds, with "
        "the model and the constant paired by row. A pass needs the interval above 0.",
        advice=advice,
        blind_spot=f"Skill could be as low as {number(low, 2)}, and a constant is the weakest of "
        "rivals.",
    )


def _losses(case: ModelCase) -> dict[str, float]:
    test = case.test
    return {
        "loss": test.design.average(case.losses(test)),
        "baseline_loss": test.design.average(case.constant_losses(test)),
    }


def _grade(
    case: ModelCase, value: float, interval: tuple[float, float], limit: Limit, floor: float
) -> Status:
    """Pass skill that is surely above `floor`, unless it is too little."""
    low, high = interval
    if low <= floor:
        status = limit.grade(high)
        return Status.INCONCLUSIVE if status is Status.PASS else status
    if (limit.warn or 0) > _SLIVER:  # The user asks for more than a sign of life.
        return limit.grade(value, high)
    # Chance is so much of a rare event or a claim that even the true model has only a sliver.
    is_mostly_chance = case.is_relative if case.classes is None else case.size[0] < len(case.test)
    return Status.PASS if is_mostly_chance else limit.grade(high)


def _constant(case: ModelCase) -> str:
    source, level = "test" if case.train is None else "train", case.loss.level
    if case.loss.is_users:
        return "the best constant"
    if level is not None:
        return f"the {source} {'median' if level == 0.5 else 'quantile'}"
    kind = "class shares" if case.classes else "mean" if case.exposure is None else "rate"
    return f"the {source} {kind}"


@declare(Limit(warn=0.10), keys=["gap"])
def overfit(case: ModelCase, limit: Limit) -> Check:
    """Warn if skill on the train rows is well above skill on the test rows."""
    if case.train is None:
        return skip("overfit", NEEDS_TRAIN)
    if np.isnan(case.train.predicted).all():
        return skip("overfit", "The train table has no predictions.")
    on_train, train_margin = own_skill(case, case.train)
    on_test, test_margin = own_skill(case, case.test)
    gap, margin = on_train - on_test, float(np.hypot(train_margin, test_margin))
    wording = (
        f"Skill is {on_train:z.2f} on {count(len(case.train), 'train row')} and {on_test:z.2f} on "
        f"{count(len(case.test), 'test row')}: a gap of {{}}"
    )
    found = excess("gap", wording, gap, around(gap, margin), limit)
    found = rule_out(found, limit, gap + narrowed(margin), case.size)
    spans = [around(on_train, train_margin), around(on_test, test_margin)]
    chart = charts.forest(
        ["train", "test"],
        [on_train, on_test],
        *zip(*spans, strict=True),
        statuses=["pass", found.status],
        title="Skill on seen and unseen rows",
        value_title=_measure(case),
        rules={} if found.threshold is None else {"limit": on_train - found.threshold},
    )
    return conclude(
        "overfit",
        [found],
        passed="Little skill is lost on unseen rows",
        evidence={"train_skill": on_train, "test_skill": on_test, "explore": _EXPLORE},
        charts={"gap": chart} if found.status is not Status.PASS and np.isfinite(margin) else {},
        method="Train skill less test skill, with both errors combined. By default a gap alone "
        "never fails, since a sound forest fits its own rows closely.",
        advice="" if found.status is Status.INCONCLUSIVE else _SIMPLIFY,
        blind_spot=f"The gap could be as large as {number(gap + margin, 2)}. Tuning on the test "
        "rows leaves no gap at all.",
    )
