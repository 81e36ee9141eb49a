"""Does the model beat a constant, and does it do so on new rows as well as on its own?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._stats.means import ALPHA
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
    skip,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.rows import Rows

_BASELINE_ALPHA = 0.01
_GOOD_RANKING = 0.6
_EXPLORE = "suite.diagnose_accuracy_table()"


def skill(
    sample: Rows, loss: Floats, baseline: Floats, alpha: float = ALPHA
) -> tuple[float, float]:
    """Return ``1 - loss / baseline loss``, and its margin with the two losses paired by row."""
    baseline_loss = sample.loss_of(baseline)
    scale = sample.design.average(baseline_loss)
    if scale == 0:
        return 0.0, np.inf
    share = sample.design.average(loss) / scale
    margin = sample.design.margin((loss - share * baseline_loss) / scale, alpha)
    # Rounding must not lift a model that is the baseline above it.
    return round(1 - share, 10) + 0.0, margin


@declare(Limit(warn=0.01, fail=0.0, low_is_bad=True), keys=["skill"])
def beats_baseline(case: ModelCase, limit: Limit) -> Check:
    """Require less squared error on the test rows than a constant prediction has."""
    test = case.test
    value, margin = skill(test, test.loss, case.baseline, _BASELINE_ALPHA)
    status = limit.grade(value)
    unproven = status is Status.PASS and value - margin <= 0
    auc = None if case.classes is None else score("AUC", test.y, test.predicted, test.design.weight)

    constant = "mean" if case.classes is None else "class shares"
    source = "test" if case.train is None else "train"
    ranking = "" if auc is None or np.isnan(auc) else f"AUC is {auc:.3f} and "
    wording = f"On {count(len(test), 'row')}, {ranking}skill over the {source} {constant} is {{}}"
    found = finding("skill", wording, value, around(value, margin), limit, status=status)
    advice = "Look for features that carry signal, and check that rows and targets line up."
    if unproven:
        found = replace(found, status=Status.WARN, detail=f"{found.detail}, but it could be 0")
        advice = "Test on more rows."
    elif auc is not None and auc >= _GOOD_RANKING:
        remedy = (
            "recalibrate its probabilities"
            if case.model.has_probabilities
            else "give it probabilities"
        )
        advice = f"The model ranks well, so {remedy}."
    chart = forest(
        [found], limit, title="Skill on the test rows", value_title="1 − loss / baseline loss"
    )
    return conclude(
        "beats_baseline",
        [found],
        passed="The model beats a constant",
        evidence={
            "skill": value,
            "loss": test.design.average(test.loss),
            "baseline_loss": test.design.average(test.loss_of(case.baseline)),
            "auc": auc,
            "explore": _EXPLORE,
        },
        charts={} if found.status is Status.PASS else {"skill": chart},
        method="Skill is 1 less the model's squared error over a constant's. The interval's ends "
        "are one-sided 99% bounds, with the two errors paired by row.",
        advice=advice,
        blind_spot=f"Skill could be as low as {number(value - margin, 2)}, and a constant is the "
        "weakest of rivals.",
    )


@declare(Limit(warn=0.10), keys=["gap"])
def overfit(case: ModelCase, limit: Limit) -> Check:
    """Warn if skill on the train rows is well above skill on the test rows."""
    if case.train is None:
        return skip("overfit", NEEDS_TRAIN)
    if np.isnan(case.train.predicted).all():
        return skip("overfit", "The train table has no predictions.")
    on_train, train_margin = skill(case.train, case.train.loss, case.baseline)
    on_test, test_margin = skill(case.test, case.test.loss, case.baseline)
    gap, margin = on_train - on_test, float(np.hypot(train_margin, test_margin))
    wording = (
        f"Skill is {on_train:z.2f} on {count(len(case.train), 'train row')} and {on_test:z.2f} on "
        f"{count(len(case.test), 'test row')}: a gap of {{}}"
    )
    found = excess("gap", wording, gap, around(gap, margin), limit)
    spans = [around(on_train, train_margin), around(on_test, test_margin)]
    chart = charts.forest(
        ["train", "test"],
        [on_train, on_test],
        *zip(*spans, strict=True),
        statuses=["pass", found.status],
        title="Skill on seen and unseen rows",
        value_title="1 − loss / baseline loss",
        rules={} if found.threshold is None else {"limit": on_train - found.threshold},
    )
    return conclude(
        "overfit",
        [found],
        passed="Little skill is lost on unseen rows",
        evidence={"train_skill": on_train, "test_skill": on_test, "explore": _EXPLORE},
        charts={} if found.status is Status.PASS else {"gap": chart},
        method="Train skill less test skill, with both errors combined. By default a gap alone "
        "never fails, since a sound forest fits its own rows closely.",
        advice="Quote the test score only, and see whether a simpler model matches it.",
        blind_spot=f"The gap could be as large as {number(gap + margin, 2)}. Tuning on the test "
        "rows leaves no gap at all.",
    )
