"""Does the model favour one group over another in some period? A screen, not a legal finding."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from seatrial._arrays import Floats
from seatrial._stats.means import ALPHA, Means, ratio, z_score
from seatrial._words import listing
from seatrial.checks import Check, Limit, declare, inconclusive, skip
from seatrial.tabular._checks.fairness import (
    FEWEST_GROUP_ROWS,
    NO_DECISIONS,
    NO_PROTECTED,
    Attribute,
    default_limit,
    judge_pair,
    one_label,
    sized_groups,
    wanted_outcomes,
)
from seatrial.tabular._core.slices import Slicing
from seatrial.tabular._monitor import pictures
from seatrial.tabular._monitor.case import MonitorCase
from seatrial.tabular._monitor.telling import (
    Mark,
    Track,
    by_period,
    conclude_tracks,
    observed,
    statuses,
    too_few,
    unjudged,
    unless_alarm,
    unscored,
    worst,
)

_MOST_DRAWN = 4
_FEWEST_SHOWING = 100


@declare(lambda case: default_limit(case.baseline.case), keys=lambda case: None)
def fairness(case: MonitorCase, limit: Limit) -> Check:
    """Compare the groups' selection rates or mean predictions, in each period."""
    base = case.baseline.case
    if not case.protected:
        return skip("fairness", NO_PROTECTED)
    if base.classes is not None and base.decisions is None:
        return inconclusive("fairness", NO_DECISIONS)
    attributes = {name: _attributes(case, name) for name in case.protected}
    outcomes = wanted_outcomes(base, base.decisions)
    n_pairs = sum(each.n_pairs for own in attributes.values() for each in own)
    alpha = ALPHA / (len(outcomes) * max(n_pairs, 1))
    tracks = {
        str(name): _track(case, name, own, outcomes, limit, alpha)
        for name, own in attributes.items()
    }
    unit = "Gap in standard deviations" if base.classes is None else "Ratio of selection rates"
    charts = {
        name: pictures.judged(
            case, by_period(case, {name: track}), limit, f"The least favoured by {name}", unit
        )
        for name, track in list(tracks.items())[:_MOST_DRAWN]
    }
    small = [name for name, own in attributes.items() if any(each.untested for each in own)]
    caveat = f"Groups of {listing(small)} with under {FEWEST_GROUP_ROWS} rows were left out."
    marks = by_period(case, tracks)
    figures = {"gap" if base.classes is None else "ratio": observed(marks)}
    return conclude_tracks(
        case,
        "fairness",
        tracks,
        passed="No group is disfavoured",
        caveat=caveat if small else "",
        evidence={"periods": case.frame({**figures, "status": statuses(marks)})},
        charts=charts,
        method="In each period, each group is compared with its reference group, if one is named, "
        "or else with the most favoured. Intervals allow for the number of periods and pairs.",
        advice="Find out whether a legitimate factor explains the gap. This is a screen, not a "
        "legal finding.",
        if_unsure=None if base.decisions is None else one_label(base, base.decisions),
        blind_spot="Small groups, and combinations of attributes. Groups that the baseline lacks "
        "count as one.",
    )


def _attributes(case: MonitorCase, name: Any) -> list[Attribute]:
    """Return the groups of one column as each period holds them."""
    base, bins = case.baseline.case, case.baseline.tally.groups[name]
    groups = Slicing((name,), (bins,), (len(bins),), np.empty(0, np.intp))
    return [
        sized_groups(base, groups, sums[0].astype(np.intp), sums[1])
        for sums in case.now["groups", name]
    ]


def _track(
    case: MonitorCase,
    name: Any,
    attributes: list[Attribute],
    outcomes: dict[int, Floats],
    limit: Limit,
    alpha: float,
) -> Track:
    base, design = case.baseline.case, case.baseline.designs[1]
    codes = case.baseline.tally.groups[name].codes(base.test.masked[name])
    inflation = {}
    for outcome, values in outcomes.items():
        own = design.means(values, codes, len(attributes[0].groups)).inflation
        # A group that the baseline barely holds shows nothing of its blocks.
        is_shown = (np.bincount(codes, minlength=len(own)) >= _FEWEST_SHOWING) & np.isfinite(own)
        inflation[outcome] = np.where(is_shown, own, 1.0)
    track = {}
    for at, attribute in enumerate(attributes):
        sums, marks = case.now["groups", name][at], []
        for outcome in outcomes if attribute.n_pairs else ():
            means, spread = _means(case, sums, outcome, inflation[outcome], alpha)
            for pair in attribute.pairs(means):
                have = int(means.rows.sum()), "rows"
                found = judge_pair(
                    base, attribute.groups, means, pair, outcome, limit, spread, have
                )
                size = found.observed or 0.0
                marks.append(Mark(found, 1 - size if limit.low_is_bad else size))
        none = f"In {name}, no two groups of {FEWEST_GROUP_ROWS} rows could be compared"
        mark = too_few(case, at, case.now["rows"][at], 1) or (
            worst(marks) if marks else unjudged(none, "groups")
        )
        lacking = case.lacking(name, at)
        doubt = unjudged(lacking, f"absent {name}") if lacking else unscored(case, at)
        track[at] = unless_alarm(mark, doubt)
    return track


def _means(
    case: MonitorCase, sums: Floats, outcome: int, inflation: Floats, alpha: float
) -> tuple[Means, float]:
    """Return each group's mean of an outcome, and the deviation of a regression's predictions."""
    base = case.baseline.case
    rows, mass, squares, *totals = sums
    size = np.nan_to_num(ratio(mass**2, squares)) / inflation
    means = Means(mass, mass, rows.astype(np.intp), size, inflation, z_score(alpha))
    if base.classes is not None:
        share = ratio(totals[outcome], mass)
        return replace(means, mean=share, variance=share * (1 - share)), 0.0
    first, second = ratio(totals[0], mass), ratio(totals[1], mass)
    spread = totals[1].sum() / mass.sum() - (totals[0].sum() / mass.sum()) ** 2
    mean = (first + case.baseline.tally.centre) * (-1 if base.favorable_label == 0 else 1)
    return replace(means, mean=mean, variance=second - first**2), float(np.sqrt(max(spread, 0)))
