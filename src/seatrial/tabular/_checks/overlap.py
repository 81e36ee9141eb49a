"""Was the model tested on rows that it was trained on?"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Ints
from seatrial._stats.means import ALPHA, z_score
from seatrial._words import count, listing, number
from seatrial.checks import (
    Check,
    Limit,
    Status,
    around,
    conclude,
    declare,
    excess,
    forest,
    skip,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._checks.skill import skill
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.rows import Rows

_POSITIONS_SHOWN = 5
_NEARLY_ALL = 0.98
_FEWEST_DISTINCT_ROWS = 100


@declare(Limit(warn=0.005, fail=0.05), keys=["rows"])
def train_test_overlap(case: ModelCase, limit: Limit) -> Check:
    """Count the test rows that are also train rows, beyond what chance repeats explain."""
    train, test = case.train, case.test
    if train is None:
        return skip("train_test_overlap", NEEDS_TRAIN)
    if not case.features:
        return skip("train_test_overlap", "The table has no features.")
    rows = _row_codes(case, train)
    train_rows, test_rows = rows[: len(train)], rows[len(train) :]
    copies = np.bincount(train_rows, minlength=rows.max() + 1)
    seen = copies[test_rows] > 0
    share, chance = float(seen.mean()), float(np.mean(copies[train_rows] > 1))
    if chance > 0 and _too_fine_to_repeat(case, train, train_rows):
        # Rows that were copied before the split have twins in train as well, yet none by chance.
        chance = min(chance, share - len(np.unique(test_rows[seen])) / len(test))

    # Twins come at least in pairs, which doubles the variance of their share.
    variance = share * (1 - share) / len(test) + 2 * chance * (1 - chance) / len(train)
    margin = z_score(ALPHA) * np.sqrt(variance)
    positions = np.flatnonzero(seen)[:_POSITIONS_SHOWN].tolist()
    examples = f" (first at {listing(positions)}, counting from 0)" if positions else ""
    wording = (
        f"{int(seen.sum()):,} of {count(len(test), 'test row')} are also in train{examples}: a "
        "share of {} beyond chance repeats"
    )
    found = excess("rows", wording, share - chance, around(share - chance, margin), limit)

    fresh_skill, advice = None, "Split again, so that no record is on both sides."
    if seen.any() and not seen.all():
        fresh = test.take(np.flatnonzero(~seen))
        fresh_skill = skill(fresh, fresh.loss, case.baseline)[0]
        whole_skill = skill(test, test.loss, case.baseline)[0]
        advice = (
            f"Skill is {fresh_skill:z.2f} without those rows and {whole_skill:z.2f} with them. "
            f"{advice}"
        )
    chart = forest(
        [found],
        limit,
        labels=["test rows"],
        title="Test rows that are also in train",
        value_title="Share beyond chance",
    )
    return conclude(
        "train_test_overlap",
        [found],
        passed="The test rows are new to the model",
        evidence={
            "count": int(seen.sum()),
            "positions": positions,
            "chance_share": chance,
            "skill_without": fresh_skill,
            "explore": "dataset.summary()",
        },
        charts={} if found.status is Status.PASS else {"overlap": chart},
        method="Rows are matched by the values of their features and target. The share of train "
        f"rows that repeat by chance, here {number(chance, 2)}, is subtracted.",
        advice=advice,
        blind_spot="Near copies, and different rows about the same customer or event.",
    )


def _row_codes(case: ModelCase, train: Rows) -> Ints:
    """Number the train rows and then the test rows, so that equal rows get equal numbers."""
    targets = train.frame[case.target], case.test.frame[case.target]
    hashes = pd.util.hash_array(_same_bits(np.concatenate([train.y, case.test.y]), *targets))
    for name in case.features:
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
    distinct = train.frame[[*case.features, case.target]].iloc[
        np.unique(rows, return_index=True)[1][:5_000]
    ]
    fine = distinct.nunique() >= _NEARLY_ALL * len(distinct)
    return len(distinct) >= _FEWEST_DISTINCT_ROWS and int(fine.sum()) >= 2
