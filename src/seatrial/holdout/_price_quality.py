"""The check that a result does not stand on bad prices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seatrial._series.returns import sharpe_ratio
from seatrial._words import count, date_label
from seatrial.checks import Check, Finding, Limit, Status, declare, skip
from seatrial.holdout._outcome import TradedCase, leg_names
from seatrial.holdout._panel import Instrument
from seatrial.holdout._quotes import BadQuote, find_bad_quotes

_MOST_SHOWN = 50


@declare(keys=leg_names)
def price_quality(case: TradedCase, _: Limit) -> Check:
    """Find bad prices, and fail if half of the Sharpe ratio comes from them."""
    legs = [leg for market in case.markets for leg in market.legs]
    if not legs:
        return skip("price_quality", "There are no prices to look at. Give prices.")
    faulty = [(leg, found) for leg in legs if (found := find_bad_quotes(leg))]
    check = Check(
        "price_quality",
        Status.PASS,
        f"No spike, switch of unit, split, stale run or hole in {count(len(legs), 'instrument')}.",
        observed=0,
        method="Each move is held against the 30 on either side. A spike is huge and undone "
        "within five bars; a split has a round ratio and no turmoil after it. The result without "
        "them leaves out the dates on which their returns end.",
        advice="Mend or drop those prices, and use adjusted ones.",
        blind_spot="Small bad ticks, other fields than the close, missing dividends, and "
        "instruments that were left out because they did not survive.",
    )
    if not faulty:
        return check
    sharpe, without = case.stream.sharpe.value, _sharpe_without(case, faulty)
    rows = [_row(leg, each) for leg, found in faulty for each in found]
    evidence = {"sharpe": sharpe, "sharpe_without": without, "table": rows[:_MOST_SHOWN]}
    status = Status.FAIL if sharpe > 0 and without < sharpe / 2 else Status.WARN
    findings = [_finding(case, leg, found, status) for leg, found in faulty]
    return replace(check, evidence=evidence).with_findings(findings)


def _finding(
    case: TradedCase, leg: Instrument, found: Sequence[BadQuote], status: Status
) -> Finding:
    first = found[0]
    more = f", the first of {len(found):,} faults" if found[1:] else ""
    detail = (
        f"At {leg.name_bar(first.bar)}, {leg.name!r} {first.what}{more}; without "
        f"{'them' if more else 'it'} the {case.stream.called} of {case.stream.sharpe.value:z.2f} "
        f"is {_sharpe_without(case, [(leg, found)]):z.2f}"
    )
    return Finding(leg.name, status, detail, len(found))


def _sharpe_without(
    case: TradedCase, faulty: Sequence[tuple[Instrument, Sequence[BadQuote]]]
) -> float:
    returns = case.stream.returns
    for leg, found in faulty:
        spoilt = leg.timeline()[[bar for each in found for bar in each.spoilt]]
        returns = returns[~returns.index.isin(spoilt)]
    ratio = sharpe_ratio(returns.to_numpy(), case.periods_per_year)
    return ratio if ratio == ratio else 0.0


def _row(leg: Instrument, fault: BadQuote) -> dict[str, Any]:
    date = {} if leg.dates is None else {"date": date_label(leg.dates[fault.bar])}
    return {
        "instrument": leg.name,
        "bar": fault.bar,
        **date,
        "kind": fault.kind,
        "the price": fault.what,
    }
