"""Would another model do materially better on the same rows?"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.influence import Statistic, mean_of
from seatrial._stats.means import ALPHA, CLEARING, SamplingDesign
from seatrial._stats.ranking import auc_of
from seatrial._verdict import ALARMS, rank
from seatrial._verdict.judging import scaled_limit
from seatrial._words import count, listing, number, p_value, percent
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    excess,
    inconclusive,
    rule_out,
)
from seatrial.tabular._checks.case import Challenger, ModelCase
from seatrial.tabular._checks.skill import own_skill
from seatrial.tabular._core.losses import SQUARED, Loss

BETTER, WORSE, UNDECIDED = "better", "worse", "undecided"
_AUC = "AUC"
_CALLING_ALPHA = 0.005
_ROWS_SLICED, _FEWEST_ROWS, _LEAST_SHARE, _FEWEST_OF_A_CLASS = 50_000, 100, 0.05, 20
_SLICES_SHOWN = 8
# A gain in a part of the rows must be this many times the limit to matter by itself.
_SLICE_FACTOR = 5
# A regression with less skill than the first has its limit lowered in proportion, down to the last.
_FULL_SKILL, _LEAST_SKILL = 0.1, 0.01


@dataclass(frozen=True, eq=False)
class _Pair:
    """Both models' outputs on the test rows. Losses are None unless both have like ones."""

    y: Any
    design: SamplingDesign
    scores: tuple[Floats, Floats] | None
    loss: Loss
    losses: tuple[Floats, Floats] | None

    def title(self, measure: str) -> str:
        return _AUC if measure == "auc" else self.loss.title

    def gains(self, rows: Ints | slice = slice(None)) -> dict[str, tuple[Statistic, float]]:
        """Return the challenger's gain by each measure, and the model's own figure."""
        weight = None if self.design.weight is None else self.design.weight[rows]
        gains = {}
        if self.scores is not None:
            own, other = (auc_of(self.y[rows], each[rows], weight) for each in self.scores)
            gains["auc"] = other - own, own.value
        if self.losses is not None:
            own, other = (mean_of(each[rows], weight) for each in self.losses)
            gains["loss"] = own - other, own.value
        return {name: gain for name, gain in gains.items() if not math.isnan(gain[0].value)}


@dataclass(frozen=True)
class _Gain:
    """A gain on the limit's scale: AUC as it is, and loss as a share of the model's own."""

    measure: str
    own: float
    value: float
    margin: float
    worst: float

    @property
    def sign(self) -> int:
        return int(np.sign(self.value)) if abs(self.value) > self.margin else 0


@declare(Limit(warn=0.01), keys=lambda case: list(case.challengers))
def challenger(case: ModelCase, limit: Limit) -> Check:
    """Pair each challenger with the model row by row, overall and in each slice."""
    slices, share = _slices(case), _share_of_limit(case)
    limit = scaled_limit(limit, share)
    comparisons, findings, by_slice, labels, drawn, table = {}, [], [], [], [], []
    measured: list[_Gain] = []
    for name, rival in case.challengers.items():
        pair = _pair(case, rival)
        gains = pair.gains()
        alpha = _CALLING_ALPHA / (len(case.challengers) * max(len(gains), 1))
        scaled = [_scaled(pair.title(each), *gains[each], pair.design, alpha) for each in gains]
        parts = list(_in_slices(pair, slices, ALPHA / len(case.challengers)))
        call = _call(scaled)
        comparisons[name] = _comparison(gains, pair.design, call, parts)
        table.append(_shown(case, name, comparisons[name], pair.loss))
        by_slice += [(name, *part) for part in parts]
        own = [_finding(case, name, call, gain, limit) for gain in scaled]
        drawn += own
        measured += scaled
        labels += [f"{name}: {gain.measure}" for gain in scaled]
        if call == BETTER and all(each.status not in ALARMS for each in own):
            own += _slice_findings(name, parts, limit)
        findings += sorted(own, key=lambda each: rank(each.status))[:1]
    evidence = {
        "comparisons": pd.DataFrame.from_dict(comparisons, "index").rename_axis("challenger"),
        "slices": pd.DataFrame(
            [(who, where, n, g.measure, g.value, _call([g])) for who, where, n, g in by_slice],
            columns=["challenger", "slice", "rows", "measure", "gain", "verdict"],
        ),
    }
    if not findings:
        reason = "The models have no figure in common. AUC needs test rows of both classes."
        return inconclusive("challenger", reason, evidence=evidence)
    calls = [f"{name} is {row['verdict']}" for name, row in comparisons.items()]
    lowered = (
        f" Most of this loss is chance that no model removes, so the limit is {percent(share)} of "
        "the stated one."
    )
    return conclude(
        "challenger",
        findings,
        passed="No challenger is materially better" + (f": {listing(calls)}" if calls[1:] else ""),
        evidence={**evidence, "table": table},
        charts=_charts(case, measured, drawn, labels, by_slice, limit),
        method="Gains favour the challenger, and are paired by row: DeLong's test for AUC, and a "
        "test of the mean difference for the loss, with any weights and blocks. The p-values are "
        "two-sided and unadjusted. A call of better or worse needs p under 0.01, shared among the "
        f"comparisons, and no measure against it. Calls in slices allow for all {len(slices)} of "
        f"them. The intervals are those of the calls.{lowered if share < 1 else ''}",
        advice="Adopt the challenger, or record why the model is preferred to it."
        if any(each.status in ALARMS for each in findings)
        else "",
        blind_spot="A better model than these, and a challenger that has seen the test rows.",
    )


def _share_of_limit(case: ModelCase) -> float:
    """Lower a noisy regression's limit: 1% of a claims deviance can be half of all its skill."""
    if case.classes is not None:
        return 1.0
    skill = np.nan_to_num(own_skill(case, case.test)[0])
    return round(float(np.clip(skill, _LEAST_SKILL, _FULL_SKILL)) / _FULL_SKILL, 2)


def _pair(case: ModelCase, rival: Challenger) -> _Pair:
    test, scores, losses = case.test, None, None
    # A deviance cannot score a challenger that predicts a negative amount.
    loss = SQUARED if case.loss.objection(test.y, rival.predicted) else case.loss
    if case.classes is not None:
        scores = case.ranking(test), rival.scores
    if case.classes is None or (case.model.has_probabilities and rival.model.has_probabilities):
        losses = loss(test.y, test.predicted), loss(test.y, rival.predicted)
    return _Pair(test.y, test.design, scores, loss, losses)


def _scaled(
    measure: str, gain: Statistic, own: float, design: SamplingDesign, alpha: float
) -> _Gain:
    scale = 1.0 if measure == _AUC else own or abs(gain.value) or 1.0
    # Rounding must not set a model apart from itself.
    value = round(gain.value / scale, 12) + 0.0
    margin, reach = (gain.margin(design, level) / scale for level in (alpha, CLEARING))
    if math.isnan(margin):
        margin = reach = math.inf
    return _Gain(measure, own, value, margin, value + reach)


def _call(gains: list[_Gain]) -> str:
    signs = {gain.sign for gain in gains} - {0}
    return UNDECIDED if len(signs) != 1 else BETTER if signs == {1} else WORSE


def _slices(case: ModelCase) -> dict[str, Ints]:
    """Return the rows of each slice that is large enough, from a sample of a large test set."""
    n_rows = len(case.test)
    sample = np.sort(case.rng().permutation(n_rows)[:_ROWS_SLICED])
    fewest, slices = max(_FEWEST_ROWS, _LEAST_SHARE * len(sample)), {}
    for slicing in case.slicings:
        codes = slicing.codes[sample]
        sizes = np.bincount(codes)
        for code in np.flatnonzero((sizes >= fewest) & (sizes < len(sample))):
            slices[slicing.names[code]] = sample[codes == code]
    return slices


def _in_slices(
    pair: _Pair, slices: dict[str, Ints], alpha: float
) -> Iterator[tuple[str, int, _Gain]]:
    # Where there is a loss it serves alone: within a slice, AUC cannot see a level that is wrong.
    pair = pair if pair.losses is None else replace(pair, scores=None)
    for where, rows in slices.items():
        if (
            pair.scores is not None
            and len(rows) - np.bincount(pair.y[rows]).max() < _FEWEST_OF_A_CLASS
        ):
            continue
        for measure, gain in pair.gains(rows).items():
            design = pair.design.take(rows)
            yield where, len(rows), _scaled(pair.title(measure), *gain, design, alpha / len(slices))


def _comparison(
    gains: dict[str, tuple[Statistic, float]],
    design: SamplingDesign,
    call: str,
    parts: list[tuple[str, int, _Gain]],
) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for measure, sign in (("auc", 1), ("loss", -1)):
        figures = [math.nan] * 3
        if measure in gains:
            gain, own = gains[measure]
            figures = [own + sign * gain.value, gain.value, gain.p_value(design)]
        row |= zip((measure, f"{measure}_gain", f"{measure}_p_value"), figures, strict=True)
    calls = [_call([gain]) for *_, gain in parts]
    counts = {f"slices_{each}": calls.count(each) for each in (BETTER, WORSE, UNDECIDED)}
    return row | {"verdict": call} | counts


def _finding(case: ModelCase, name: str, call: str, gain: _Gain, limit: Limit) -> Finding:
    own = gain.own
    verdict = "cannot be told from the model" if call == UNDECIDED else f"is {call}"
    if call == UNDECIDED and gain.sign:
        verdict = "is better by one measure and worse by the other"
    if gain.measure == _AUC:
        figures = (
            f"its Gini is {2 * (own + gain.value) - 1:z.3f} against {2 * own - 1:z.3f}, a gain in "
            "AUC of {}"
        )
    else:
        figures = (
            f"its {gain.measure} is {number(own * (1 - gain.value), 4)} against "
            f"{number(own, 4)}, a relative gain of {{}}"
        )
    interval = gain.value - gain.margin, gain.value + gain.margin
    found = excess(name, f"The challenger {name} {verdict}: {figures}", gain.value, interval, limit)
    return rule_out(found, limit, gain.worst, case.size)


def _slice_findings(name: str, parts: list[tuple[str, int, _Gain]], limit: Limit) -> list[Finding]:
    """Judge the slice where a challenger that is slightly better overall gains most."""
    if not parts:
        return []
    where, n_rows, gain = max(parts, key=lambda part: part[2].value - part[2].margin)
    measure = "gain in AUC" if gain.measure == _AUC else f"relative gain in {gain.measure}"
    wording = (
        f"The challenger {name} is slightly better overall, and more so where {where} "
        f"({count(n_rows, 'row')}): a {measure} of {{}}"
    )
    interval = gain.value - gain.margin, gain.value + gain.margin
    return [excess(name, wording, gain.value, interval, scaled_limit(limit, _SLICE_FACTOR))]


def _shown(case: ModelCase, name: str, row: dict[str, Any], loss: Loss) -> dict[str, str]:
    cells = {"challenger": name, "verdict": row["verdict"]}
    if case.classes is not None:
        cells |= dict.fromkeys(("AUC", "AUC gain", "DeLong p"), "–")
    if not math.isnan(row["auc"]):
        cells["AUC"], cells["AUC gain"] = f"{row['auc']:.3f}", f"{row['auc_gain']:+z.4f}"
        cells["DeLong p"] = p_value(row["auc_p_value"])
    if not case.model.has_scores_only:
        cells |= dict.fromkeys(("loss", "loss saved", "paired p"), "–")
    if not math.isnan(row["loss"]):
        own = row["loss"] + row["loss_gain"]
        cells["loss"] = f"{number(row['loss'], 4)} ({loss.title})"
        cells["loss saved"] = percent(row["loss_gain"] / own) if own else "–"
        cells["paired p"] = p_value(row["loss_p_value"])
    tally = [f"{row[f'slices_{call}']} {call}" for call in (BETTER, WORSE, UNDECIDED)]
    return cells | {"slices": ", ".join(tally)}


def _axis(gains: list[_Gain]) -> str:
    titles = ("Gain in AUC" if gain.measure == _AUC else "Share of loss saved" for gain in gains)
    return ", or ".join(dict.fromkeys(titles)).replace("or S", "or s")


def _charts(
    case: ModelCase,
    gains: list[_Gain],
    findings: list[Finding],
    labels: list[str],
    by_slice: list[tuple[str, str, int, _Gain]],
    limit: Limit,
) -> dict[str, charts.Chart]:
    overall = charts.forest(
        labels,
        [each.observed or 0.0 for each in findings],
        *zip(*(each.interval or (0.0, 0.0) for each in findings), strict=True),
        statuses=[each.status for each in findings],
        title="The challenger's gain",
        value_title=_axis(gains),
        rules={"equal": 0.0, "limit": limit.threshold(Status.PASS) or math.inf},
    )
    drawn = {"gains": {**overall, "width": 300}}
    clearest = sorted(by_slice, key=lambda each: -abs(each[3].value) / (each[3].margin or 1))
    if shown := sorted(clearest[:_SLICES_SHOWN], key=lambda each: -each[3].value):
        gains = [gain for *_, gain in shown]
        chart = charts.forest(
            [f"{who}: {where}" if len(case.challengers) > 1 else where for who, where, *_ in shown],
            [gain.value for gain in gains],
            [gain.value - gain.margin for gain in gains],
            [gain.value + gain.margin for gain in gains],
            statuses=[("skip", "warn", "pass")[gain.sign] for gain in gains],
            title="The slices where they differ most clearly",
            value_title=_axis(gains),
            rules={"equal": 0.0},
        )
        drawn["slices"] = {**chart, "width": 300}
    return drawn
