"""The check that a result does not stand on bad prices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatrial._series.returns import sharpe_ratio
from seatrial._words import count, date_label
from seatrial.checks import Check, Finding, Limit, Status, declare, skip
from seatrial.holdout._given import name_label
from seatrial.holdout._outcome import TradedCase, leg_names
from seatrial.holdout._panel import Instrument
from seatrial.holdout._quotes import BadQuote, find_bad_quotes, find_bad_returns

_MOST_SHOWN = 50
_EQUITY = "equity"


class _Faulty(NamedTuple):
    """A series with bad values, and the labels of the returns that those spoil."""

    name: str
    #: Where the first one is.
    where: str
    found: Sequence[BadQuote]
    rows: list[dict[str, Any]]
    spoilt: pd.Index[Any]


@declare(keys=lambda case: leg_names(case) or [_EQUITY])
def price_quality(case: TradedCase, _: Limit) -> Check:
    """Find bad prices, and fail if half of the Sharpe ratio comes from them."""
    legs = [leg for market in case.markets for leg in market.legs]
    misread = {name: found for each in case.holdings for name, found in each.misread.items()}
    looked_at = [_in_prices(leg, misread.get(leg.name, ())) for leg in legs]
    looked_at = looked_at or [_in_equity(case.stream.returns)]
    faulty = [each for each in looked_at if each is not None]
    if not (legs or faulty):
        return skip("price_quality", "There are no prices to look at. Give prices.")
    check = Check(
        "price_quality",
        Status.PASS,
        f"No spike, switch of unit, split, stale run or hole in {count(len(legs), 'instrument')}.",
        observed=0,
        method="Each move is held against the 30 on either side. A spike is huge and undone "
        "within five bars; a split has a round ratio and no turmoil after it. The result without "
        "them leaves out the dates on which their returns end. A fault in an open, a high, a low "
        "or an unadjusted close counts if the rule trades otherwise once it is mended.",
        advice="Mend or drop those prices, and use adjusted ones.",
        blind_spot="Small bad ticks, volumes, missing dividends, and "
        "instruments that were left out because they did not survive.",
    )
    if not faulty:
        return check
    sharpe, without = case.stream.sharpe.value, _sharpe_without(case, faulty)
    rows = [row for each in faulty for row in each.rows]
    evidence = {"sharpe": sharpe, "sharpe_without": without, "table": rows[:_MOST_SHOWN]}
    status = Status.FAIL if sharpe > 0 and without < sharpe / 2 else Status.WARN
    findings = [_finding(case, each, status) for each in faulty]
    return replace(check, evidence=evidence).with_findings(findings)


def _in_prices(leg: Instrument, misread: Sequence[BadQuote]) -> _Faulty | None:
    if not (found := sorted([*find_bad_quotes(leg), *misread], key=lambda each: each.bar)):
        return None
    rows = [_row(leg.name, leg.dates, each.bar, each) for each in found]
    spoilt = leg.timeline()[[bar for each in found for bar in each.spoilt]]
    return _Faulty(leg.name, leg.name_bar(found[0].bar), found, rows, spoilt)


def _in_equity(returns: pd.Series[float]) -> _Faulty | None:
    """Look for the marks of prices that were not given."""
    if not (found := find_bad_returns(np.asarray(returns))):
        return None
    labels = returns.index
    rows = [_row(_EQUITY, labels, each.bar - 1, each) for each in found]
    spoilt = labels[[bar - 1 for each in found for bar in each.spoilt]]
    return _Faulty(_EQUITY, name_label(labels, found[0].bar - 1), found, rows, spoilt)


def _finding(case: TradedCase, faulty: _Faulty, status: Status) -> Finding:
    n_faults = len(faulty.found)
    more = f", the first of {n_faults:,} faults" if n_faults > 1 else ""
    detail = (
        f"At {faulty.where}, {faulty.name!r} {faulty.found[0].what}{more}; without "
        f"{'them' if more else 'it'} the {case.stream.called} of {case.stream.sharpe.value:z.2f} "
        f"is {_sharpe_without(case, [faulty]):z.2f}"
    )
    return Finding(faulty.name, status, detail, n_faults)


def _sharpe_without(case: TradedCase, faulty: Sequence[_Faulty]) -> float:
    returns, names = case.stream.returns, {each.name for each in faulty}
    if case.pool and case.book and any(names & each.misread.keys() for each in case.holdings):
        holdings = [
            replace(x, held=x.mended) if x.mended is not None and names & x.misread.keys() else x
            for x in case.holdings
        ]
        returns = case.pool.books(holdings, case.book.fees)[1].net()
    for each in faulty:
        returns = returns[~returns.index.isin(each.spoilt)]
    ratio = sharpe_ratio(np.asarray(returns), case.periods_per_year)
    return 0.0 if math.isnan(ratio) else ratio


def _row(name: str, labels: pd.Index[Any] | None, bar: int, fault: BadQuote) -> dict[str, Any]:
    date = {"date": date_label(labels[bar])} if isinstance(labels, pd.DatetimeIndex) else {}
    return {"instrument": name, "bar": bar, **date, "kind": fault.kind, "the price": fault.what}
