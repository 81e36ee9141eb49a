"""Do some test rows hold values that the train rows never prepared the model for?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools
from seatrial._stats.counts import Excess, share_rise
from seatrial._stats.means import ALPHA
from seatrial._verdict import ALARMS
from seatrial._words import count, listing, number, percent
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    conclude,
    declare,
    excess,
    forest,
    rule_out,
    skip,
    worst_first,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._checks.without import score_without
from seatrial.tabular._core import quality
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import code_label

QUALITY_LIMIT = Limit(warn=0.01, fail=0.05)
FAULTS = {
    quality.MISSING: "is missing",
    quality.HIGH: "is far above its train range",
    quality.LOW: "is far below its train range",
    quality.NEW_LEVEL: "has a new level",
    quality.NEW_CODE: "holds a special code",
}
_ROWS_SEARCHED = 50_000
# A value is a pile if this share of rows hold it, and new if train has it this many times less.
_PILE, _NEW_PILE = 0.01, 10
# Other units move every quartile by one factor, to within this ratio, and by this much at least.
_SAME_FACTOR, _LEAST_FACTOR = 1.3, 2


@dataclass(frozen=True, eq=False)
class _Fault:
    name: Any
    kind: str
    rows: Bools
    train_share: float
    rise: Excess


@declare(QUALITY_LIMIT, keys=lambda case: case.test.frame.columns)
def data_quality(case: ModelCase, limit: Limit) -> Check:
    """Count the test rows with a gap, a wild value, or a new code or level, beyond train's."""
    train = case.train
    if train is None:
        return skip("data_quality", NEEDS_TRAIN)
    names = [name for name in case.features if name not in (case.time, case.group)]
    if not names:
        return skip("data_quality", "The table has no features.")
    findings, figures = [], {}
    for name in names:
        faults = list(_faults(case, train, name, ALPHA / len(names)))
        judged = {_judge(case, fault, limit): fault for fault in faults}
        findings.append(worst := worst_first(judged, limit)[0])
        if alarming := [judged[each] for each in judged if each.status in ALARMS]:
            figures[worst.key] = alarming
    findings = worst_first(findings, limit)
    advice = "Trace these rows to their source, and mend or handle them before they are scored."
    if figures:
        faulty = np.any([fault.rows for own in figures.values() for fault in own], axis=0)
        advice = f"{score_without(case, case.test, faulty)[0]} {advice}".strip()
    chart = forest(findings, limit, title="Faulty rows by column", value_title="Rise in share")
    return conclude(
        "data_quality",
        findings,
        passed="The test rows hold nothing that train lacks",
        ordered=True,
        evidence={
            "table": [
                {"column": key, "fault": FAULTS[each.kind], "test rows": int(each.rows.sum())}
                for key, own in figures.items()
                for each in own
            ],
            "explore": 'dataset.summary("test")',
        },
        charts={"columns": chart} if figures else {},
        method="The share of test rows that are missing, far outside the train range, or hold a "
        "special code or a new level, less the share that the train rows lead one to expect.",
        advice=advice,
        blind_spot="Wrong values within the usual range, and faults that train has as often.",
    )


def _faults(case: ModelCase, train: Rows, name: Any, alpha: float) -> Iterator[_Fault]:
    known, unseen = train.frame[name], case.test.frame[name]
    codes = train.special.get(name, ())
    expected = quality.Expected.fit(known, codes)
    if expected.fences is not None and (pile := _new_pile(known, unseen, codes)):
        expected = quality.Expected(None, expected.fences, (*codes, *pile))
    before = expected.faults(known)
    for kind, rows in expected.faults(unseen).items():
        # A column that tells the time must move on.
        if kind != quality.MISSING and name in case.calendar:
            continue
        usual = before.get(kind, np.zeros(len(train), dtype=bool))
        share = float(usual.mean())
        if kind == quality.NEW_LEVEL and expected.levels is not None:
            share = quality.unseen_share(known)
        # Only train can show how such rows cluster: in test, a cluster is the fault.
        inflation = train.design.inflation(usual.astype(np.float64)) if usual.any() else 1.0
        sizes = np.array([len(train), len(rows)]) / inflation
        yield _Fault(name, kind, rows, share, share_rise([share, rows.mean()], sizes, alpha))


def _new_pile(known: pd.Series[Any], unseen: pd.Series[Any], codes: Any) -> tuple[float, ...]:
    """Return a value that many test rows share and train all but lacks, as a filled gap is."""
    if kind_of(unseen) != "number":
        return ()
    before, after = (
        pd.Series(as_numbers(each.iloc[:: len(each) // _ROWS_SEARCHED + 1])).value_counts()
        for each in (known, unseen)
    )
    # A rate that is set each month is all piles, and each new month brings another.
    if before[before >= max(_PILE * before.sum(), 3)].sum() > before.sum() / 2 and (
        after[~after.index.isin(before.index)].sum() > after.sum() / 2
    ):
        return ()
    piles = after[(after >= max(_PILE * after.sum(), FEWEST_ROWS)) & ~after.index.isin(codes)]
    usual = before.reindex(piles.index, fill_value=0) / max(before.sum(), 1)
    new = piles[piles / after.sum() > _NEW_PILE * usual]
    # Nor is a pile news where train has others as large that test lacks, as with groups.
    gone = before[~before.index.isin(after.index)]
    largest_gone = gone.max() / before.sum() if len(gone) else 0.0
    return tuple(new.index[new / after.sum() > 2 * largest_gone][:1])


def _judge(case: ModelCase, fault: _Fault, limit: Limit) -> Finding:
    n_rows = len(fault.rows)
    wording = (
        f"{fault.name} {FAULTS[fault.kind]}{_examples(case, fault)} in {int(fault.rows.sum()):,} "
        f"of {count(n_rows, 'test row')}, where train suggests {percent(fault.train_share)}: a "
        "rise in share of {}"
    )
    found = excess(fault.name, wording, fault.rise.value, fault.rise.interval, limit)
    if found.status in ALARMS and fault.kind in (quality.HIGH, quality.LOW):
        found = replace(found, detail=found.detail + _other_units(case, fault.name))
    return rule_out(found, limit, fault.rise.worst, (n_rows, "test rows"))


def _other_units(case: ModelCase, name: Any) -> str:
    """Say so if the whole column is train's times some factor."""
    sizes = [np.abs(as_numbers(side.masked[name])) for side in case.samples]
    sizes = [each[np.isfinite(each) & (each > 0)] for each in sizes]
    if kind_of(case.test.frame[name]) != "number" or min(map(len, sizes)) < FEWEST_ROWS:
        return ""
    before, after = (np.quantile(each, (0.25, 0.5, 0.75)) for each in sizes)
    factors = after / before
    factor = float(max(factors[1], 1 / factors[1]))
    if factors.max() > _SAME_FACTOR * factors.min() or factor < _LEAST_FACTOR:
        return ""
    way = "larger" if factors[1] > 1 else "smaller"
    return f". Its values are about {number(float(f'{factor:.2g}'))} times {way}, as in other units"


def _examples(case: ModelCase, fault: _Fault) -> str:
    """Name the commonest new levels or codes, if enough rows hold them."""
    if fault.kind not in (quality.NEW_LEVEL, quality.NEW_CODE) or fault.rise.low <= 0:
        return ""
    column = case.test.frame[fault.name][fault.rows]
    codes, levels = factorize(column)
    rows = np.bincount(codes)
    named = [levels[at] for at in np.argsort(-rows, kind="stable")[:3] if rows[at] >= FEWEST_ROWS]
    return f" ({listing([code_label(each, [column]) for each in named])})" if named else ""
