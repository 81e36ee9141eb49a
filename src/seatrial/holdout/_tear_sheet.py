"""What a report on a traded result opens with, and records of its data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._trading import Stream, headline_figures
from seatrial._verdict import Section, Summary, describe_judged, digest_numbers, fingerprint
from seatrial._words import listing
from seatrial.holdout import _charts
from seatrial.holdout._outcome import TradedCase


def summarise(
    case: TradedCase,
    *,
    name: str,
    provenance: Mapping[str, Any],
    notes: Sequence[str],
    drawn: pd.DataFrame,
    text: str = "",
) -> Summary:
    """Return the headline figures of the judged bars, above the curves of those `drawn`."""
    other = "Benchmark" if case.has_benchmark else "Holding equally"
    lead = {"equity": _charts.equity_chart(drawn, other)}
    if (by_year := _by_year(drawn, other)) is not None:
        lead["by_year"] = _charts.yearly_chart(by_year)
    falls = {"drawdown": _charts.drawdown_chart(drawn)}
    tables = (
        {} if by_year is None else {"Returns by year": by_year.map("{:z.1%}".format).reset_index()}
    )
    beside = {}
    if "holding" in case.held_out:
        holding = Stream(case.held_out["holding"], case.periods_per_year)
        beside[other.lower()] = headline_figures(holding)
    return Summary(
        name,
        {**provenance, **_describe_judged(case), "data": _describe_data(case)},
        notes,
        headline_figures(case.stream, case.book),
        sections=[
            Section("Performance", text, charts=lead, lead=True),
            Section("Drawdown and returns", charts=falls, tables=tables),
        ],
        metrics_of=beside,
    )


def _by_year(portfolio: pd.DataFrame, other: str) -> pd.DataFrame | None:
    if not isinstance(portfolio.index, pd.DatetimeIndex):
        return None
    returns = portfolio.drop(columns="held_out").rename(columns={"rule": "Rule", "holding": other})
    with np.errstate(over="ignore"):
        years = pd.Index(portfolio.index.year.astype(str), name="Year")
        return (1 + returns.clip(lower=-1)).groupby(years).prod() - 1


def _describe_judged(case: TradedCase) -> dict[str, Any]:
    if case.holdings:
        return describe_judged("positions", (digest_numbers(each.held) for each in case.holdings))
    return describe_judged("returns", [digest_numbers(case.stream.returns)])


def _describe_data(case: TradedCase) -> dict[str, Any]:
    legs = [leg for market in case.markets for leg in market.legs]
    values = pd.concat(case.prices.values()) if legs else case.stream.returns
    described: dict[str, Any] = {"rows": len(values), "sha256": fingerprint(values)}
    if legs:
        clocks = listing(list(dict.fromkeys(leg.clock for leg in legs)))
        described = {"instruments": [leg.name for leg in legs], **described, "clock": clocks}
    if isinstance(values.index, pd.DatetimeIndex):
        described["first_date"] = str(values.index.min().date())
        described["last_date"] = str(values.index.max().date())
        described["empty_dates_dropped"] = {x.name: x.n_dropped for x in legs if x.n_dropped}
    return described
