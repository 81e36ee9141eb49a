"""Do each period's scores and features come from the baseline's population?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Integers
from seatrial._stats.means import ALPHA, ratio
from seatrial._words import count, listing, percent
from seatrial.checks import Check, Limit, declare, excess, rule_out, skip
from seatrial.tabular._checks.drift import DRIFT_LIMIT
from seatrial.tabular._core import distances
from seatrial.tabular._core.bins import Bins
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.drift import EMPTY_BIN, design_effect, pool_rare, psi_beyond_chance
from seatrial.tabular._monitor import pictures
from seatrial.tabular._monitor.case import MonitorCase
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

_FEWEST_ROWS = 30
_METHOD = (
    "The population stability index (PSI) over the baseline's deciles or levels, less what chance "
    "gives samples of these sizes. Intervals allow for the number of {}."
)


@declare(DRIFT_LIMIT, keys=lambda case: None)
def score_drift(case: MonitorCase, limit: Limit) -> Check:
    """Compare each period's scores with the baseline's, by PSI."""
    base, tally, n_periods = case.baseline.case, case.baseline.tally, len(case.now)
    scores = tally.scorer.sign * base.ranking(base.test).reshape(len(base.test), -1)
    alpha = ALPHA / (n_periods * len(tally.outputs))
    by_output = []
    for k, output in enumerate(tally.outputs):
        what = f"The score of class {base.class_name(k)}" if tally.outputs[1:] else "The score"
        counts = case.before["score", k][0, 0], case.now["score", k][:, 0]
        codes = output.bins.compact_codes(pd.Series(scores[:, k]))
        by_output.append(_shifts(case, what, output.bins, codes, *counts, limit, alpha))
    track = {
        at: unless_alarm(worst([own[at] for own, _ in by_output]), unscored(case, at))
        for at in range(n_periods)
    }
    marks = by_period(case, {"": track})
    columns = {"psi": np.max([psi for _, psi in by_output], axis=0)}
    if len(tally.outputs) == 1:
        n_rows, total = case.now["score", 0].sum(axis=2).T
        columns["mean_score"] = ratio(total, np.where(n_rows >= FEWEST_ROWS, n_rows, 0))
    chart = pictures.judged(case, marks, limit, "The score against the baseline's", "PSI")
    return conclude_tracks(
        case,
        "score_drift",
        {"": track},
        passed="The scores have not drifted",
        evidence={"periods": case.frame(columns | {"status": statuses(marks)})},
        charts={"periods": chart},
        method=_METHOD.format("periods"),
        advice="See which features moved then, and whether the population or a feed changed.",
        blind_spot="A change in what the scores mean, which only outcomes can show.",
    )


@declare(DRIFT_LIMIT, keys=lambda case: None)
def feature_drift(case: MonitorCase, limit: Limit) -> Check:
    """Compare each feature in each period with the baseline, by PSI."""
    watches = case.baseline.tally.features
    excused = [each.name for each in watches if each.bins is None]
    caveat = f"Not judged, as they are keys or follow the time: {listing(excused)}." * bool(excused)
    if len(excused) == len(watches):
        return skip("feature_drift", f"The baseline has no feature to compare. {caveat}".strip())
    alpha = ALPHA / (len(case.now) * (len(watches) - len(excused)))
    tracks, psi = {}, {}
    for watch in watches:
        name, codes = watch.name, watch.sort(case.baseline.case.test.frame[watch.name])[0]
        if watch.bins is None or codes is None:
            continue
        counts = case.before["bins", name][0], case.now["bins", name]
        track, psi[str(name)] = _shifts(case, str(name), watch.bins, codes, *counts, limit, alpha)
        for at, mark in track.items():
            if lacking := case.lacking(name, at):
                track[at] = unless_alarm(mark, unjudged(lacking, f"absent {name}"))
        tracks[str(name)] = track
    marks = by_period(case, tracks)
    table = pd.DataFrame(psi, pd.Index(case.labels, name="period"))
    summary = {"psi": table.max(axis=1).to_numpy(), "status": statuses(marks)}
    return conclude_tracks(
        case,
        "feature_drift",
        tracks,
        passed="No feature has drifted",
        caveat=caveat,
        evidence={"periods": case.frame(summary), "psi": table, "not_judged": excused},
        charts=pictures.most_moved(case, tracks, limit, "PSI"),
        method=f"{_METHOD.format('periods and features')} {caveat}".strip(),
        advice="Find out what changed then: a feed, a definition, the season or the population.",
        blind_spot="Features are compared one by one, so a joint change is seen only in the score.",
    )


def _shifts(
    case: MonitorCase,
    what: str,
    bins: Bins,
    codes: Integers,
    before: Floats,
    now: Floats,
    limit: Limit,
    alpha: float,
) -> tuple[Track, Floats]:
    """Judge each period's bin counts, and return their PSI too. `codes` are the baseline's bins."""
    inflation = [design_effect(x, codes.astype(np.intp), len(bins)) for x in case.baseline.designs]
    track, psi = {}, np.full(len(now), np.nan)
    for at, own in enumerate(now):
        if doubt := too_few(case, at, own.sum(), _FEWEST_ROWS):
            track[at] = doubt
            continue
        both = np.array([before, own])
        labels, recode = pool_rare(both, bins, bins.labels)
        counts = np.array([np.bincount(recode, side, len(labels) + 1)[:-1] for side in both])
        psi[at] = distances.psi(*np.maximum(counts, EMPTY_BIN))
        if len(labels) > 1:
            track[at] = _judge(what, labels, counts, inflation, limit, alpha)
        elif np.count_nonzero(before) > 1 and np.sort(before)[-2] >= before.sum() / 100:
            track[at] = unjudged(f"{what} has too few rows to fill two bins", "")
        else:
            # All but constant, in the baseline and here.
            track[at] = measured(excess("", f"{what} has PSI {{}}", 0.0, (0.0, 0.0), limit))
    return track, psi


def _judge(
    what: str,
    labels: Sequence[str],
    counts: Any,
    inflation: list[float],
    limit: Limit,
    alpha: float,
) -> Mark:
    size, n_rows = psi_beyond_chance(counts, alpha, inflation), int(counts[1].sum())
    shares = counts / counts.sum(axis=1, keepdims=True)
    most = int(np.argmax(np.abs(shares[1] - shares[0])))
    moved = f"share of {labels[most]} from {percent(shares[0, most])} to {percent(shares[1, most])}"
    # The figure replaces the last braces, and a level's name may hold some.
    wording = f"{what} ({moved}) has PSI {{}} beyond chance on {count(n_rows, 'row')}"
    found = excess("", wording, size.value, size.interval, limit)
    return measured(rule_out(found, limit, size.worst, (n_rows, "rows")))
