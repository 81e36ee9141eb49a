"""Does the model read a column that only names its rows?"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from seatrial._pandas_versions import as_text
from seatrial._stats.means import ALPHA
from seatrial._words import count, estimate, number, percent
from seatrial.checks import Check, Finding, Limit, Status, around, declare, forest
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.leakage import predict_from
from seatrial.tabular._checks.skill import skill
from seatrial.tabular._core.columns import as_numbers, kind_of

_LIMIT = Limit(warn=0.98)
_FEWEST_ROWS = 100
_DENSE = 0.5
_TELLING_SKILL = 0.05
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ANYWHERE = {"id", "key", "uid", "uuid", "guid", "pk", "ssn"}
# "account_number" is a label, and "number_of_views" an amount.
_AT_THE_END = {"number", "num", "no", "nr", "ref", "idx", "serial"}
# Written as one word, "customerid" is told from "amountpaid" only by its noun.
_RUN_TOGETHER = re.compile(
    "(account|acct|app|application|case|claim|client|cust|customer|employee|item|loan|member"
    "|order|patient|person|policy|product|record|row|session|transaction|txn|user)(id|key|no)"
)


@declare(_LIMIT, keys=lambda case: case.test.frame.columns)
def identifier_feature(case: ModelCase, limit: Limit) -> Check:
    """Look for inputs that are different in nearly every row, and are not measurements."""
    inputs = [name for name in case.features if case.model.names_its_inputs or name != case.time]
    findings = [
        found for name in inputs if (found := _examine(case, name, limit, ALPHA / len(inputs)))
    ]
    chart = (
        forest(
            findings,
            limit,
            title="Inputs that name their rows",
            value_title="Share of distinct values",
        )
        if findings
        else None
    )
    return Check(
        "identifier_feature",
        Status.PASS,
        f"None of {count(len(inputs), 'input')} looks like an identifier.",
        evidence={"identifiers": [found.key for found in findings], "explore": "dataset.summary()"},
        charts={} if chart is None else {"distinct": chart},
        method="Text, timestamps and dense whole numbers that are nearly all distinct. Sparser "
        "whole numbers also need a name such as id or key. The check fails if the column alone "
        "predicts the target.",
        advice="Drop it and refit, since it cannot mean anything for a new row."
        if case.model.can_predict
        else "If the model never read it, leave it out of the table; if it did, refit without it.",
        blind_spot="Identifiers that repeat, such as a customer's across many rows.",
    ).with_findings(findings)


def is_identifier(case: ModelCase, name: Any) -> bool:
    """Say whether the check, at its usual limit, takes a column for an identifier."""
    found = _examine(case, name, _LIMIT, ALPHA)
    return found is not None and found.status is not Status.INCONCLUSIVE


def _examine(case: ModelCase, name: Any, limit: Limit, alpha: float) -> Finding | None:
    column = case.known.frame[name].dropna()
    if len(column) < min(_FEWEST_ROWS, len(case.known)) or not (
        kind := _identifier_kind(case, name, column)
    ):
        return None
    share = column.nunique() / len(column)
    status = limit.grade(share)
    if status is Status.PASS:
        return None
    threshold = limit.threshold(status)
    detail = (
        f"{name} looks like an identifier: {kind}, {percent(share)} distinct in "
        f"{count(len(column), 'row')}, against a limit of {percent(threshold or 0)}"
    )
    if len(column) < _FEWEST_ROWS:
        status = Status.INCONCLUSIVE
        detail += f", but so few may differ by chance; {_FEWEST_ROWS} rows would settle it"
    elif case.train is not None:
        both = pd.concat([case.train.frame[name], case.test.frame[name]], ignore_index=True)
        if kind_of(both) == "level":
            # Serial numbers written as text still sort in their order.
            both = as_text(both).rank()
        f = predict_from(
            case.train, both.iloc[: len(case.train)], both.iloc[len(case.train) :], case.baseline
        )
        # Against the test rows' own mean, or merely following a shift in level would count.
        value, margin = skill(case.test, case.test.loss_of(f), case.test.constant, alpha)
        if value >= _TELLING_SKILL and value > margin:
            status = Status.FAIL
            detail += (
                ", and alone it predicts the target with skill "
                f"{estimate(value, around(value, margin))}, over {number(_TELLING_SKILL)}"
            )
    return Finding(str(name), status, detail, share, None, threshold)


def _identifier_kind(case: ModelCase, name: Any, column: pd.Series[Any]) -> str | None:
    """Say what the column holds, if an identifier could hold that."""
    kind = kind_of(column)
    if kind != "number":
        return {"level": "text", "datetime": "timestamps"}.get(kind)
    values = as_numbers(column)
    if not np.isfinite(values).all() or (values != np.round(values)).any():
        return None
    if _named_as_identifier(str(name)):
        return "whole numbers"
    # A random split thins a serial number out, so look at both tables together as well.
    pooled = values
    if name in case.comparable:
        pooled = np.concatenate([values, as_numbers(case.test.frame[name].dropna())])
    dense = any(len(pd.unique(each)) >= _DENSE * (np.ptp(each) + 1) for each in (values, pooled))
    return "whole numbers that fill their range" if dense else None


def _named_as_identifier(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    anywhere = any(word in _ANYWHERE or _RUN_TOGETHER.fullmatch(word) for word in words)
    return anywhere or not _AT_THE_END.isdisjoint(words[-1:])
