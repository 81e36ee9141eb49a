"""Does the model still rank outcomes, and predict their level, where they are known?"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._stats.means import ALPHA, CLEARING, ratio, z_score
from seatrial._verdict import ALARMS, rank
from seatrial._words import count, listing, number, percent
from seatrial.checks import Check, Limit, around, declare, excess, rule_out, skip
from seatrial.tabular._checks.bias import Gaps, Totals, no_bias_test
from seatrial.tabular._checks.calibration import BIAS_LIMIT, judge_bias
from seatrial.tabular._checks.stability import LEAST_SKILL, SKILL_LIMIT
from seatrial.tabular._monitor import pictures
from seatrial.tabular._monitor.case import NEARLY_ALL, MonitorCase
from seatrial.tabular._monitor.ladder import Skill
from seatrial.tabular._monitor.telling import (
    Mark,
    Track,
    by_period,
    conclude_tracks,
    measured,
    statuses,
    too_few,
    unjudged,
    unless_alarm,
    unscored,
    worst,
)

_FEWEST_ROWS, _FEWEST_EVENTS = 30, 5
# The one-sided chance of a false alarm on the bias overall, over all periods. It is more than other
# figures get, since a month of a low-default book holds few events, and a rise matters most.
_OVERALL_ALPHA = 0.005
# Nearer to 1, the scatter is lost in the rounding of the ranks.
_BEST_GINI = 1 - 1e-6
_NO_TARGET = "No target was named. Give target=, or --target."
_EXPECTED = (
    "The expected AUC is what the scores would earn if they are still calibrated, so it cannot see "
    "a changed relation between the features and the outcome."
)
_PRECISION = (
    " Also the share of precision lost: the lesser by the MAE and by the scatter that the ranking "
    "leaves, which is the root of 1 less the squared Gini."
)


def awaiting(case: MonitorCase) -> str:
    """Say which of the latest periods are not judged on outcomes, and what stands in for them."""
    is_shown = case.baseline.case.model.has_probabilities and case.n_settled < len(case.now)
    return f"{_late(case)} {_EXPECTED if is_shown else ''}".strip()


def _late(case: MonitorCase) -> str:
    late = [at for at in range(case.n_settled, len(case.now)) if case.now["rows"][at]]
    if not late or case.target is None:
        return ""
    first, last = case.labels[late[0]], case.labels[late[-1]]
    when = first if first == last else f"{first} to {last}"
    share = case.now.known(late)
    lacking = [each for at in late if (each := case.lacking(case.target, at))]
    cause = f" ({listing(list(dict.fromkeys(lacking)), most=2)})" if lacking else ""
    return (
        f"Not yet judged on outcomes: {when}, where {percent(share)} are known{cause}. It takes "
        f"{percent(NEARLY_ALL)} of a {case.calendar.period}'s."
    )


def _track(case: MonitorCase, judge: Callable[[int], Mark]) -> Track:
    """Judge the periods whose outcomes are known. Only the latest may still wait for theirs."""
    track, now = {}, case.now
    for at in range(case.n_settled):
        if now["rows"][at] and not now.is_complete[at]:
            share = percent(now.known([at]))
            reason = f"Only {share} of the outcomes are known, though later ones are"
            track[at] = unjudged(case.lacking(case.target, at) or reason, "late")
        elif now["rows"][at] and not now["weight"][at]:
            track[at] = unjudged("No row has any weight or exposure", "weightless")
        else:
            mark = too_few(case, at, now.n_paired[at], _FEWEST_ROWS) or judge(at)
            track[at] = unless_alarm(mark, unscored(case, at))
    return track


@declare(SKILL_LIMIT, keys=lambda case: None)
def discrimination(case: MonitorCase, limit: Limit) -> Check:
    """Compare how well each period's outcomes are ranked with how well the baseline's were."""
    names = ("auc", "expected_auc", "gini", "rmse", "mae", "r2")
    table = case.periods.filter(["rows", "labelled", *names])
    waiting, usual = awaiting(case), case.before.figures["gini"][0]
    inflation = _rank_inflation(case) if case.target is not None else [1.0, 1.0]
    alpha = ALPHA / max(int(case.now.is_complete.sum()), 1)
    track = _track(case, lambda at: _lost_skill(case, at, inflation, limit, alpha))
    drawn = by_period(case, {"": track})
    for at, mark in track.items() if case.classes is None else ():
        if mark.size is not None and (wider := _wider_errors(case, at, inflation, limit, alpha)):
            found = wider.found if wider.found.status in ALARMS else mark.found
            found = min(mark.found, found, key=lambda each: rank(each.status))
            track[at] = Mark(found, max(mark.size, wider.size or 0.0))
            # The chart keeps the Gini's own interval.
            drawn[at] = Mark(replace(mark.found, status=found.status))
    marks = by_period(case, {"": track})
    evidence = {"periods": table.assign(status=statuses(marks))}
    charts = pictures.skill(case, drawn, limit, usual, max(usual, LEAST_SKILL))
    if case.target is None:
        skipped = skip("discrimination", f"{_NO_TARGET} {waiting}".strip())
        return replace(skipped, evidence=evidence, charts=charts)
    gini = "twice the AUC less 1" if case.classes else "normalised, so that a perfect order has 1"
    precision = "" if case.classes else _PRECISION
    return conclude_tracks(
        case,
        "discrimination",
        {"": track},
        passed="Outcomes are ranked as well as in the baseline",
        caveat=waiting,
        evidence=evidence,
        charts=charts,
        method=f"The share of the baseline's Gini ({gini}) that a period has lost. Intervals "
        f"allow for the noise of both, and for the number of periods.{precision}",
        advice="If the features have not moved, the relation has, or outcomes are joined wrongly.",
        blind_spot="A loss of skill in a small segment, and any period that awaits its outcomes.",
    )


def _rank_inflation(case: MonitorCase) -> list[float]:
    """Return how much the baseline's blocks raise the variance of its skill."""
    base = case.baseline.case
    ranks = pd.DataFrame(base.ranking(base.test)).rank(pct=True).to_numpy() - 0.5
    outcomes = np.column_stack([base.test.output(k)[0] for k in range(ranks.shape[1])])
    # What is left of each outcome, once its usual slope on the rank is taken out.
    centred = outcomes - outcomes.mean(axis=0)
    slopes = np.nan_to_num(ratio((centred * ranks).sum(axis=0), (ranks**2).sum(axis=0)))
    terms = ((centred - slopes * ranks) * ranks).sum(axis=1)
    return [design.inflation(terms) for design in case.baseline.designs]


def _lost_skill(
    case: MonitorCase, at: int, inflation: list[float], limit: Limit, alpha: float
) -> Mark:
    def is_known(skill: Skill) -> bool:
        return skill.scarcity <= 1 / (_FEWEST_EVENTS - 0.5)

    both = zip(case.before.skills[0], case.now.skills[at], strict=True)
    pairs = [pair for pair in both if all(map(is_known, pair))]
    if not pairs:
        needs = f"{_FEWEST_EVENTS} rows of two classes" if case.classes else "outcomes that vary"
        return unjudged(f"It takes {needs}, here and in the baseline", "events")
    # A period with few events cannot show its own noise. The classes' errors may all agree.
    errors = [
        np.sqrt(
            inflation[0] * old.variance
            + inflation[1] * max(new.variance, old.variance * new.scarcity / old.scarcity)
        )
        for old, new in pairs
    ]
    usual, own = np.mean([[old.gini, new.gini] for old, new in pairs], axis=0)
    scale, n_rows = max(usual, LEAST_SKILL), int(case.now["labelled"][at])
    lost, error = (usual - own) / scale, float(np.mean(errors)) / scale
    figures = f"Gini is {own:z.2f}, against {usual:z.2f}"
    if case.classes is not None:
        figures = f"AUC is {(1 + own) / 2:.3f}, against {(1 + usual) / 2:.3f}"
    wording = (
        f"In {count(n_rows, 'row')}, {figures} in the baseline: the share of Gini lost is {{}}"
    )
    found = excess("", wording, lost, around(lost, z_score(alpha) * error), limit)
    return measured(rule_out(found, limit, lost + z_score(CLEARING) * error, (n_rows, "rows")))


def _wider_errors(
    case: MonitorCase, at: int, inflation: list[float], limit: Limit, alpha: float
) -> Mark | None:
    """Judge a regression's errors, which near a Gini of 1 can treble while it barely moves.

    A bias or a larger scale raises only the MAE, and a narrower population only the scatter.
    """
    old, new = case.before.skills[0][0], case.now.skills[at][0]
    usual, own = case.before.figures["mae"][0], case.now.figures["mae"][at]
    if not (own > usual and 0 < new.gini < old.gini):
        return None
    margins = z_score(alpha) * np.sqrt(np.multiply(inflation, [old.variance, new.variance]))
    ginis = np.array([old.gini, new.gini]) + np.outer([0, -1, 1], margins * [1, -1])
    before, now = np.sqrt(1 - ginis.clip(0, _BEST_GINI) ** 2).T
    lost, low, high = np.minimum(1 - before / now, 1 - usual / own)
    wording = (
        f"In {count(int(case.now['labelled'][at]), 'row')}, the MAE is {number(own)}, against "
        f"{number(usual)} in the baseline: the share of precision lost is {{}}"
    )
    return measured(excess("", wording, lost, (low, max(high, lost)), limit))


@declare(BIAS_LIMIT, keys=lambda case: None)
def calibration(case: MonitorCase, limit: Limit) -> Check:
    """Compare each period's outcomes with its predictions: overall, and by decile."""
    if reason := _NO_TARGET if case.target is None else no_bias_test(case.baseline.case):
        return skip("calibration", reason)
    biases = case.baseline.biases
    n_periods = max(int(case.now.is_complete.sum()), 1)
    within = case.baseline.designs[1]
    inflation = [within.inflation(bias.observed - bias.expected) for bias in biases]
    drawn: dict[int, Gaps] = {}

    def judge(at: int) -> Mark:
        judged = dict(_bias(case, k, at, own, limit, n_periods) for k, own in enumerate(inflation))
        drawn[at] = judged[mark := worst(list(judged))]
        return mark

    track = _track(case, judge)
    marks, waiting = by_period(case, {"": track}), _late(case)
    names = ["rows", "labelled", "actual", "expected", "actual_over_expected", "brier"]
    scale = "as actual over expected" if biases[0].is_relative else "in standard deviations"
    return conclude_tracks(
        case,
        "calibration",
        {"": track},
        passed="Predictions do not stray from outcomes",
        caveat=waiting,
        evidence={"periods": case.periods.filter(names).assign(status=statuses(marks))},
        charts={"periods": pictures.bias(case, marks, drawn, limit)} if drawn else {},
        method=f"Bias is judged {scale}, as in the verdict on a model: overall, and over the "
        "baseline's deciles of the prediction. Intervals allow for the number of periods.",
        advice="Check that the outcome's definition and window are the same. Then recalibrate.",
        blind_spot="A pass rules out a bias overall, and not in every decile. Periods are judged "
        "one by one, so a small lasting bias shows sooner in longer ones.",
    )


def _bias(
    case: MonitorCase, k: int, at: int, inflation: float, limit: Limit, n_periods: int
) -> tuple[Mark, Gaps]:
    bias, sums = case.baseline.biases[k], case.now["bias", k][at]
    # As in the verdict on a model: two sides, of three figures.
    alone, n_outputs = ALPHA / 4, len(case.baseline.biases)
    totals = _totals(sums.sum(axis=1, keepdims=True), inflation)
    whole = bias.gaps(totals, min(alone, _OVERALL_ALPHA / n_periods) / n_outputs)
    of_class = f" for class {case.baseline.case.class_name(k)}" if case.baseline.biases[1:] else ""
    have = int(whole.totals.rows[0]), "rows"
    deciles, alpha = _totals(sums, inflation), alone / (n_periods * n_outputs)
    overall, *others = judge_bias(whole, deciles, "", of_class, limit, have, alpha)
    alarms = [each for each in others if each.status in ALARMS]
    found = min([overall, *alarms], key=lambda each: rank(each.status))
    # The bias overall or by decile, whichever is larger. A band has a scale of its own.
    size = max(each.observed or 0.0 for each in [overall, *others[-1:]])
    is_plain = overall.status in ALARMS and len(case.baseline.biases) == 1
    return Mark(found, size, whole.direction(0) if is_plain else ""), whole


def _totals(sums: Floats, inflation: float) -> Totals:
    rows, mass, actual, expected, tied, implied, squares, products, weights = sums
    # A group's own bias is no part of its scatter.
    centre = np.nan_to_num(ratio(actual - expected, mass))
    seen = np.maximum(squares - 2 * centre * products + centre**2 * weights, 0)
    return Totals(rows, mass, actual, expected, tied, seen * inflation, implied * inflation)
