"""Was the model tested on rows that it was trained on, or on their near relations?"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Bools, Ints
from seatrial._pandas_versions import holds_text
from seatrial._stats.counts import share_rise
from seatrial._stats.means import ALPHA, z_score
from seatrial._verdict import ALARMS
from seatrial._words import count, listing, number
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
    worst_first,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, NOTHING_COMPARABLE, ModelCase
from seatrial.tabular._checks.copies import interpolated, near_copies
from seatrial.tabular._checks.without import score_without
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.rows import Rows

_POSITIONS_SHOWN = 5
_NEARLY_ALL = 0.98
_FEWEST_DISTINCT_ROWS = 100
_ROWS, _NEAR, _BETWEEN = "rows", "near copies", "interpolated"


def _keys(case: ModelCase) -> list[Any]:
    return [_ROWS, _NEAR, _BETWEEN, *([] if case.group is None else [case.group])]


@declare(Limit(warn=0.005, fail=0.05), keys=_keys)
def train_test_overlap(case: ModelCase, limit: Limit) -> Check:
    """Count the test rows that are train rows, or their near copies, or of the same group."""
    train, test = case.train, case.test
    if train is None:
        return skip("train_test_overlap", NEEDS_TRAIN)
    if not case.features and case.group is None:
        return skip("train_test_overlap", "The table has no features.")
    if not _matched(case) and case.group is None:
        return inconclusive("train_test_overlap", NOTHING_COMPARABLE)
    exact, seen, chance = _exact_copies(case, train, limit)
    judged = [(exact, test, seen)]
    if case.group is not None:
        judged.append(_shared_groups(case, train, limit))
    # Rows that are known to be old would be found again as near copies.
    old = np.any([rows & (found.status in ALARMS) for found, _, rows in judged], axis=0)
    for key, suspects in (
        (_BETWEEN, between := interpolated(case, train)),
        # An interpolated row is near its parents, too.
        (_NEAR, None if between else near_copies(case, train, old)),
    ):
        if suspects is not None:
            examined, share = suspects.examined, suspects.share
            sampled = "" if len(examined) == len(test) else "sampled "
            wording = (
                f"{int(suspects.flagged.sum()):,} of {count(len(examined), f'{sampled}test row')} "
                f"{suspects.sign}: a share of {{}} beyond chance"
            )
            found = excess(key, wording, share.value, share.interval, limit)
            judged.append((found, examined, suspects.flagged))

    findings, without = [], {}
    for found, examined, flagged in judged:
        words = ""
        if found.status in ALARMS:
            words, without[found.key] = score_without(case, examined, flagged)
        findings.append(replace(found, detail=f"{found.detail}. {words}".rstrip(". ")))
    findings = worst_first(findings, limit)
    chart = forest(
        findings, limit, title="Test rows that are not new", value_title="Share beyond chance"
    )
    return conclude(
        "train_test_overlap",
        findings,
        passed="The test rows are new to the model",
        ordered=True,
        evidence={
            "count": int(seen.sum()),
            "positions": _first(seen),
            "chance_share": chance,
            "skill_without": without.get(findings[0].key, {}).get("skill"),
            "score_without": without,
            "explore": "dataset.summary()",
        },
        charts={} if findings[0].status is Status.PASS else {"overlap": chart},
        method="Rows are matched by the values of their features and target. The share of train "
        f"rows that repeat by chance, here {number(chance, 2)}, is subtracted. A near copy is far "
        "nearer to a train row than to its other neighbours, and shares its unexplained outcome.",
        advice="Split again, before any resampling, so that no record or group is on both sides.",
        blind_spot="Rows about one customer that differ much, unless group names the customer.",
    )


def _first(rows: Bools) -> list[int]:
    return list(np.flatnonzero(rows)[:_POSITIONS_SHOWN].tolist())


def _exact_copies(case: ModelCase, train: Rows, limit: Limit) -> tuple[Finding, Bools, float]:
    """Return the finding, the test rows that are in train, and the share that chance explains."""
    test, rows = case.test, _row_codes(case, train)
    train_rows, test_rows = rows[: len(train)], rows[len(train) :]
    copies = np.bincount(train_rows, minlength=rows.max() + 1)
    seen = copies[test_rows] > 0
    share, chance = float(seen.mean()), float(np.mean(copies[train_rows] > 1))
    if chance > 0 and _too_fine_to_repeat(case, train, train_rows):
        # Rows that were copied before the split have twins in train as well, yet none by chance.
        chance = min(chance, share - len(np.unique(test_rows[seen])) / len(test))

    # Twins come at least in pairs, which doubles the variance of their share.
    variance = share * (1 - share) / len(test) + 2 * chance * (1 - chance) / len(train)
    value, margin = share - chance, z_score(ALPHA) * np.sqrt(variance)
    examples = f" (first at {listing(_first(seen))}, counting from 0)" if seen.any() else ""
    wording = (
        f"{int(seen.sum()):,} of {count(len(test), 'test row')} are also in train{examples}: a "
        "share of {} beyond chance repeats"
    )
    found = excess(_ROWS, wording, value, around(value, margin), limit)
    # The normal bound is too short for one or two copies. Where there are none, that is a fact.
    sizes = [len(train) / 2, len(test)]
    worst = share_rise([chance, share], sizes, ALPHA).worst if seen.any() else value
    return rule_out(found, limit, worst, (len(test), "test rows")), seen, chance


def _shared_groups(case: ModelCase, train: Rows, limit: Limit) -> tuple[Finding, Rows, Bools]:
    """Judge the test rows whose group is in train too, unless they follow all its train rows."""
    test = case.test
    codes = pd.factorize(pd.concat([train.frame[case.group], test.frame[case.group]]))[0]
    known, unseen = codes[: len(train)], codes[len(train) :]
    shared = np.isin(unseen, known) & (unseen >= 0)
    later = ""
    if train.times is not None and test.times is not None:
        # Scoring a known customer's future is what such a model is for.
        last = np.full(codes.max() + 2, -np.inf)
        np.maximum.at(last, known, as_numbers(train.times))
        first = np.full(codes.max() + 2, np.inf)
        np.minimum.at(first, unseen, as_numbers(test.times))
        shared &= (first <= last)[unseen]
        later = f" at the same {case.time} or a later one"
    n_groups = len(np.unique(unseen[shared]))
    wording = (
        f"{int(shared.sum()):,} of {count(len(test), 'test row')} share their {case.group} with "
        f"train rows{later} ({count(n_groups, 'group')} on both sides): a share of {{}}"
    )
    status = limit.grade(float(shared.mean()))
    # Cutting a sorted table in two parts one group, which is no split by row.
    if n_groups == 1 and status is Status.WARN:
        status = Status.PASS
    return finding(case.group, wording, shared.mean(), None, limit, status=status), test, shared


def _matched(case: ModelCase) -> list[Any]:
    """Return the features that copies share. Numbers among text still match by value."""
    return [
        name
        for name in case.features
        if name in case.comparable or not any(holds_text(rows.frame[name]) for rows in case.samples)
    ]


def _row_codes(case: ModelCase, train: Rows) -> Ints:
    """Number the train rows and then the test rows, so that equal rows get equal numbers."""
    targets = train.frame[case.target], case.test.frame[case.target]
    hashes = pd.util.hash_array(_same_bits(np.concatenate([train.y, case.test.y]), *targets))
    for name in _matched(case):
        values = _comparable(train.frame[name], case.test.frame[name])
        hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(values)
    return pd.factorize(hashes)[0]


def _comparable(first: pd.Series[Any], second: pd.Series[Any]) -> NDArray[Any]:
    """Join two columns so that equal values have equal bits, whatever their dtypes."""
    if "level" in (kind_of(first), kind_of(second)):
        return np.asarray(pd.concat([first, second]).factorize()[0])
    return _same_bits(np.concatenate([as_numbers(first), as_numbers(second)]), first, second)


def _same_bits(values: NDArray[Any], *sources: pd.Series[Any]) -> NDArray[Any]:
    """Round numbers to the precision of the coarser column that they came from."""
    if any(getattr(each.dtype, "numpy_dtype", each.dtype) == np.float32 for each in sources):
        values = values.astype(np.float32)
    # Zero and NaN each have several bit patterns.
    return np.where(np.isnan(values), np.nan, values + 0)


def _too_fine_to_repeat(case: ModelCase, train: Rows, rows: Ints) -> bool:
    """Say whether two columns each tell nearly all the distinct rows apart."""
    distinct = train.frame[[*_matched(case), case.target]].iloc[
        np.unique(rows, return_index=True)[1][:5_000]
    ]
    fine = distinct.nunique() >= _NEARLY_ALL * len(distinct)
    return len(distinct) >= _FEWEST_DISTINCT_ROWS and int(fine.sum()) >= 2
