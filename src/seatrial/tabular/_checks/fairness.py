"""Does the model favour one group over another? A screen, not a legal finding."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial._stats.counts import ratio_bounds
from seatrial._stats.means import ALPHA, CLEARING, Means, group_means, z_score
from seatrial._verdict.judging import severity
from seatrial._words import count, listing, percent
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    around,
    conclude,
    declare,
    excess,
    finding,
    forest,
    inconclusive,
    rule_out,
    skip,
)
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.inputs import columns_read
from seatrial.tabular._core.slices import Slicing, slice_by

FOUR_FIFTHS = Limit(warn=0.80, fail=0.80, low_is_bad=True)
NO_PROTECTED = "No protected column was named. Give protected=, or --protected."
NO_DECISIONS = "Scores make no decisions. Give cutoff in their own units."
FEWEST_GROUP_ROWS = 30
_ONE_LABEL_SHARE = 0.02
_ONE_LABEL_ROWS = 200
_PROXY_ASSOCIATION = 0.3


@dataclass(frozen=True, eq=False)
class Attribute:
    """A protected column: its groups, those that are large enough, and any reference group."""

    groups: Slicing
    tested: list[int]
    reference: int | None
    either_way: bool
    untested: list[str]

    @property
    def n_pairs(self) -> int:
        """How many pairs (group, rival) could have been chosen, each of which counts for chance."""
        if self.reference is None:
            return len(self.tested) * (len(self.tested) - 1)
        return (self.reference in self.tested) * (len(self.tested) - 1) * (1 + self.either_way)

    def pairs(self, means: Means) -> list[tuple[int, int]]:
        """Pair each group with the reference, or with the few that could be the most favoured."""
        if self.reference is None:
            margin = means.margin(np.nanmean(means.variance))
            ends = means.mean - margin, means.mean + margin
            rivals = {max(self.tested, key=end.__getitem__) for end in ends}
            rivals.update(sorted(self.tested, key=means.mean.__getitem__)[-2:])
            return [(a, b) for a in self.tested for b in sorted(rivals) if a != b]
        others = [code for code in self.tested if code != self.reference]
        pairs = [(code, self.reference) for code in others]
        return pairs + [(self.reference, code) for code in others if self.either_way]


def default_limit(case: ModelCase) -> Limit:
    """Return the four-fifths rule or, for a regression, a gap in standard deviations."""
    if case.classes is None:
        return Limit(warn=0.2, fail=0.5)
    return FOUR_FIFTHS


@declare(default_limit, keys=lambda case: case.protected)
def fairness(case: ModelCase, limit: Limit) -> Check:
    """Compare the groups' selection rates or, for a regression, their mean predictions."""
    if not case.protected:
        return skip("fairness", NO_PROTECTED)
    attributes = [_attribute(case, name) for name in case.protected]
    untested = [name for attribute in attributes for name in attribute.untested]
    caveat = " ".join(_left_out(attributes, untested))
    if not any(attribute.n_pairs for attribute in attributes):
        return inconclusive("fairness", caveat)
    decisions = case.decisions
    if decisions is None and case.classes is not None:
        return inconclusive("fairness", NO_DECISIONS)
    if decisions is not None and (reason := one_label(case, decisions)):
        return inconclusive("fairness", reason)

    outcomes = wanted_outcomes(case, decisions)
    alpha = ALPHA / (len(outcomes) * sum(attribute.n_pairs for attribute in attributes))
    by_attribute = [
        _compare(case, each, outcomes, limit, alpha) for each in attributes if each.n_pairs
    ]
    by_attribute.sort(key=lambda found: severity(found[0][1], limit))
    compared = sorted(itertools.chain(*by_attribute), key=lambda each: severity(each[1], limit))
    labels, every_finding, calls = zip(*compared, strict=True)

    unjudged = [
        Finding(each.groups.key, Status.INCONCLUSIVE, " ".join(_left_out([each], [])).rstrip("."))
        for each in attributes
        if not each.n_pairs
    ]
    proxies = {each.groups.key: _proxies(case, each.groups) for each in attributes}
    reads = {str(name): _reads(case, name) for name in case.protected}
    value_title = (
        "Selection rate over the rival's" if decisions is not None else "Gap in standard deviations"
    )
    return conclude(
        "fairness",
        [*(found[0][1] for found in by_attribute), *unjudged],
        passed=f"No group is disfavoured, {_favourable(case)}",
        ordered=True,
        caveat=caveat,
        evidence={
            "table": [row for each in attributes for row in _group_table(case, each, decisions)],
            "favorable_label": _favourable_label(case),
            "untested": untested,
            "proxies": proxies,
            "model_reads": reads,
            "explore": calls[0],
        },
        charts={
            "groups": forest(
                every_finding,
                limit,
                labels=labels,
                title="Each group against its rival",
                value_title=value_title,
            )
        },
        method=" ".join([*_context(case, reads, proxies), caveat]).strip(),
        advice="Find out whether a legitimate factor explains the gap. This is a screen, not a "
        "legal finding.",
        blind_spot=f"Groups under {FEWEST_GROUP_ROWS} rows, combinations of attributes, and any "
        "gap within the interval shown.",
    )


def _attribute(case: ModelCase, name: Any) -> Attribute:
    groups = slice_by(case.test.masked[name], max_levels=None)
    rows = np.bincount(groups.codes, minlength=len(groups))
    mass = np.bincount(groups.codes, case.test.design.weight, len(groups))
    return sized_groups(case, groups, rows, np.asarray(mass, dtype=np.float64))


def sized_groups(case: ModelCase, groups: Slicing, rows: Ints, mass: Floats) -> Attribute:
    """Sort a protected column's groups by whether they have the rows, and weight, to be tested."""
    [name] = groups.columns
    is_tested = (rows >= FEWEST_GROUP_ROWS) & (mass > 0)
    named = np.flatnonzero(rows >= FEWEST_ROWS)
    untested = [groups.names[code] for code in named if not is_tested[code]]
    if unnamed := int(np.count_nonzero(rows)) - len(named):
        # First, since a long list is cut short.
        untested.insert(0, f"{count(unnamed, 'group')} of {name} too small to name")
    tested, either_way = np.flatnonzero(is_tested).tolist(), case.favorable_label is None
    return Attribute(groups, tested, case.reference.get(name), either_way, untested)


def _favourable_label(case: ModelCase) -> Any:
    if case.classes is None or case.favorable_label is None:
        return case.favorable_label
    return case.labels[case.classes.index(case.favorable_label)]


def _favourable(case: ModelCase) -> str:
    """Say which outcome was taken to be the one that people want."""
    if case.favorable_label is None:
        return f"whichever {'direction' if case.classes is None else 'label'} is favourable"
    if case.classes is None:
        return f"with {'high' if case.favorable_label else 'low'} predictions as favourable"
    return f"with label {_favourable_label(case)!r} as favourable"


def _uses_cutoff(case: ModelCase) -> bool:
    return case.decision_rule.startswith("cutoff")


def one_label(case: ModelCase, decisions: np.ndarray) -> str | None:
    """Say so if nearly every row gets one label, which leaves nothing to compare."""
    rows = np.bincount(decisions)
    if len(decisions) - rows.max() >= min(_ONE_LABEL_SHARE * len(decisions), _ONE_LABEL_ROWS):
        return None
    label = case.labels[rows.argmax()]
    fact = f"{percent(rows.max() / len(decisions))} of rows get the label {label!r}"
    if not case.model.has_probabilities and not _uses_cutoff(case):
        return f"{fact}, so there are no decisions to compare."
    return f"With {case.decision_rule}, {fact}. Set cutoff to the one that decisions will use."


def wanted_outcomes(case: ModelCase, decisions: np.ndarray | None) -> dict[int, Floats]:
    """Return what a group might want more of, by the label's position. A regression has one."""
    if decisions is None:
        return {0: -case.test.predicted if case.favorable_label == 0 else case.test.predicted}
    return {
        position: (decisions == position).astype(np.float64)
        for position, label in enumerate(case.classes or [])
        if case.favorable_label is None or label == case.favorable_label
    }


def _compare(
    case: ModelCase, attribute: Attribute, outcomes: dict[int, Floats], limit: Limit, alpha: float
) -> list[tuple[str, Finding, str]]:
    """Return each group's worst comparison, with its name and the suite's call, worst first."""
    groups, found = attribute.groups, []
    spread = np.sqrt(case.test.design.spread(case.test.predicted)) if case.classes is None else 0.0
    have = len(case.test), "test rows"
    for outcome, values in outcomes.items():
        means = case.test.design.means(values, groups.codes, len(groups), alpha)
        found += [
            (pair, outcome, judge_pair(case, groups, means, pair, outcome, limit, spread, have))
            for pair in attribute.pairs(means)
        ]
    worst: dict[int, tuple[str, Finding, str]] = {}
    for pair, outcome, result in sorted(found, key=lambda each: severity(each[2], limit)):
        suffix = f", label {case.labels[outcome]!r}" if len(outcomes) > 1 else ""
        if pair[0] not in worst:
            call = _explore(case, groups, pair, outcome)
            worst[pair[0]] = groups.names[pair[0]] + suffix, result, call
    return list(worst.values())


def _explore(case: ModelCase, groups: Slicing, pair: tuple[int, int], outcome: int) -> str:
    protected, reference = ({"slice": groups.names[code]} for code in pair)
    sides = {"feature": groups.columns[0], "protected": protected, "reference": reference}
    label = case.labels[outcome] if case.classes else int(case.favorable_label != 0)
    return f"suite.diagnose_fairness({ {groups.key: sides}!r}, favorable_label={label!r})"


def judge_pair(
    case: ModelCase,
    groups: Slicing,
    means: Means,
    pair: tuple[int, int],
    outcome: int,
    limit: Limit,
    spread: float,
    have: tuple[int, str],
) -> Finding:
    """Judge a group against its rival. `spread` is the deviation of a regression's predictions."""
    if case.classes is None:
        return _mean_gap(spread, case, groups, means, pair, limit, have)
    rates, sizes = means.mean[list(pair)], means.size[list(pair)]
    low, high = ratio_bounds(rates, sizes, means.z)
    value = rates[0] / rates[1] if rates[1] > 0 else 1.0 if rates[0] == 0 else np.inf
    status = limit.grade(value, high) if high < 1 else Status.PASS
    first, second = (
        f"{groups.names[code]} ({count(int(means.rows[code]), 'row')})" for code in pair
    )
    opening = f"{'At' if _uses_cutoff(case) else 'By'} {case.decision_rule}"
    opening += f", label {case.labels[outcome]!r}"
    if case.favorable_label is None:
        opening += " (each label was tested, as none was named favourable)"
    else:
        opening += " (the favourable one)"
    wording = (
        f"{opening} goes to {percent(rates[0])} where {first} and to {percent(rates[1])} where "
        f"{second}: a ratio of {{}}"
    )
    found = finding(groups.key, wording, value, (low, high), limit, status=status)
    worst = ratio_bounds(rates, sizes, z_score(CLEARING))[0]
    return rule_out(found, limit, worst, have, sound=1.0)


def _mean_gap(
    spread: float,
    case: ModelCase,
    groups: Slicing,
    means: Means,
    pair: tuple[int, int],
    limit: Limit,
    have: tuple[int, str],
) -> Finding:
    deviation = max(spread, 1e-9 * case.bias_scale(0))
    value = (means.mean[pair[1]] - means.mean[pair[0]]) / deviation
    sizes, variances = means.size[list(pair)], np.maximum(means.variance[list(pair)], spread**2 / 2)
    error = np.sqrt((variances / sizes).sum()) / deviation if (sizes > 1).all() else np.inf
    sign = -1 if case.favorable_label == 0 else 1
    first, second = (
        f"{case.word(sign * means.mean[code])} where {groups.names[code]} "
        f"({count(int(means.rows[code]), 'row')})"
        for code in pair
    )
    wording = f"The mean prediction is {first} and {second}: a gap of {{}} standard deviations"
    if case.favorable_label is not None:
        wording = f"{_favourable(case).capitalize()}, t{wording[1:]}"
    found = excess(groups.key, wording, value, around(value, means.z * error), limit)
    return rule_out(found, limit, value + z_score(CLEARING) * error, have)


def _group_table(
    case: ModelCase, attribute: Attribute, decisions: np.ndarray | None
) -> list[dict[str, Any]]:
    test, groups = case.test, attribute.groups

    def by_group(values: np.ndarray, among: np.ndarray | None = None) -> Floats:
        rows = slice(None) if among is None else among
        weight = None if test.design.weight is None else test.design.weight[rows]
        return group_means(values[rows].astype(float), weight, groups.codes[rows], len(groups))

    if decisions is None:
        columns = {
            "mean prediction": by_group(test.predicted),
            "mean absolute error": by_group(abs(test.y - test.predicted)),
        }
    else:
        columns = {"error rate": by_group(decisions != test.y)}
        if test.n_outputs == 1:
            columns[f"share given {case.class_name(0)}"] = by_group(decisions)
            columns["false positive rate"] = by_group(decisions == 1, test.y == 0)
            columns["false negative rate"] = by_group(decisions == 0, test.y == 1)
    rows = np.bincount(groups.codes, minlength=len(groups))
    return [
        {"group": groups.names[code], "rows": int(rows[code])}
        | {title: float(values[code]) for title, values in columns.items()}
        for code in np.flatnonzero(rows >= FEWEST_GROUP_ROWS)[:50]
    ]


def _proxies(case: ModelCase, groups: Slicing) -> dict[str, float]:
    """Return the features most associated with the groups, by Cramér's V."""
    from scipy.stats import contingency  # Slow to load, and nothing else here needs it.

    found = {}
    large = np.bincount(groups.codes)[groups.codes] >= FEWEST_GROUP_ROWS
    for name, slices in zip(case.features, case.slicings, strict=True):
        if name not in groups.columns:
            cells = groups.codes[large].astype(np.intp) * len(slices) + slices.codes[large]
            table = np.bincount(cells, minlength=len(groups) * len(slices)).reshape(len(groups), -1)
            table = table[table.any(axis=1)][:, table.any(axis=0)]
            if min(table.shape) > 1:
                # Less what chance alone gives a table of this size.
                chance = (
                    np.prod(np.subtract(table.shape, 1)) / (min(table.shape) - 1)
                ) / table.sum()
                found[str(name)] = float(
                    np.sqrt(max(contingency.association(table) ** 2 - chance, 0))
                )
    strong = [name for name in found if found[name] >= _PROXY_ASSOCIATION]
    return {name: found[name] for name in sorted(strong, key=lambda name: -found[name])[:3]}


def _reads(case: ModelCase, name: Any) -> bool | None:
    """Say whether the column moves the predictions. None if that cannot be tried."""
    if not case.model.can_predict:
        return None
    return name in case.features and bool(columns_read(case.model, [case.test.frame], [name]))


def _context(
    case: ModelCase, reads: dict[str, bool | None], proxies: dict[str, dict[str, float]]
) -> Iterator[str]:
    rival = "its reference group, where one is named, or else " if case.reference else ""
    yield f"Each group is compared with {rival}the most favoured group."
    if case.classes is not None and case.favorable_label is None:
        yield "No favourable label was named, so each label is tested in both directions."
    for name, read in reads.items():
        if read is not None:
            yield f"The model {'reads' if read else 'does not read'} {name}."
        if proxies[name]:
            yield f"Likely proxies for {name}: {listing(list(proxies[name]))}."


def _left_out(attributes: list[Attribute], untested: list[str]) -> Iterator[str]:
    if idle := [attribute.groups.key for attribute in attributes if not attribute.n_pairs]:
        yield (
            f"In {listing(idle)}, no two groups of {FEWEST_GROUP_ROWS} test rows could be compared."
        )
    if untested:
        yield f"Untested, with under {FEWEST_GROUP_ROWS} rows: {listing(untested)}."
