"""The check that choosing the best variant chooses more than noise."""

from __future__ import annotations

import math

import numpy as np

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._stats.search import backtest_overfitting, sharpe_ratios
from seatrial._words import count
from seatrial.checks import Check, Limit, Status, declare, inconclusive, skip
from seatrial.holdout._outcome import Search, TradedCase

_FEWEST_BARS = 16
# A pick that loses in fewer of the splits than this is no worse for being arbitrary.
_HARMLESS = 0.05
_MOST_CHARTS, _MOST_NEIGHBOURS = 4, 25


@declare(Limit(warn=0.5))
def selection(case: TradedCase, limit: Limit) -> Check:
    """Observe the probability of backtest overfitting."""
    family, search = case.family, case.search
    if family is None or search is None or family.shape[1] < 2:
        return skip("selection", "No other variants were given. Give a grid, or their returns.")
    if len(family) < _FEWEST_BARS:
        return inconclusive("selection", f"It takes {_FEWEST_BARS} bars to try a choice on some.")
    returns, year = family.to_numpy(), math.sqrt(case.periods_per_year)
    found, sharpes = backtest_overfitting(returns), year * sharpe_ratios(returns)
    status = limit.grade(found.probability)
    threshold = limit.threshold(status)
    advice = "The search picks noise; expect the typical variant's result, not the best one's."
    detail = (
        f"The probability of backtest overfitting over {count(len(sharpes), 'variant')} is "
        f"{found.probability:.2f}, against a limit of {threshold:g}. The best on half of the bars "
        f"has a Sharpe ratio of {year * found.picked:z.2f} there and {year * found.elsewhere:z.2f} "
        "on the rest."
    )
    if status is not Status.PASS and found.losing < _HARMLESS:
        status = Status.PASS
        detail += (
            f" It still profits in {1 - found.losing:.0%} of splits, so the choice matters little."
        )
    return Check(
        "selection",
        status,
        detail if status is Status.PASS else f"{detail} {advice}",
        observed=found.probability,
        threshold=threshold,
        evidence={
            "on_trial": search.label(search.chosen),
            "rank": int((sharpes > sharpes[search.chosen]).sum()) + 1,
            "variants": len(sharpes),
            "probability_of_loss": found.losing,
            "median_sharpe": float(np.median(sharpes)),
            "table": [
                {**search.settings.iloc[at], "Sharpe ratio": round(float(sharpes[at]), 3)}
                for at in np.argsort(-sharpes, kind="stable")[:10]
            ],
        },
        charts=_neighbours(search, sharpes),
        method=f"The bars are cut into {found.n_blocks} blocks. For every half of them, the best "
        "variant is ranked on the other half. The probability is the share of halves after which "
        "it is no better than the median.",
        advice=advice,
        blind_spot="Variants that were tried and not given, and the choice of the rule itself.",
    )


def _neighbours(search: Search, sharpes: Floats) -> dict[str, charts.Chart]:
    """Draw the Sharpe ratio along each parameter, with the others as they are on trial."""
    settings, drawn = search.settings, {}
    agrees = settings == settings.iloc[search.chosen]
    for name in [name for name in settings if not agrees[name].all()][:_MOST_CHARTS]:
        is_neighbour = agrees.drop(columns=name).all(axis="columns")
        # The rule as given may lie off the grid, and then has no neighbour on a line.
        rows = np.flatnonzero(
            is_neighbour if is_neighbour.sum() > 1 else ~agrees[name] | is_neighbour
        )
        values = settings[name].iloc[rows]
        means = settings.assign(at=sharpes).iloc[rows, -1].groupby(values, sort=False).mean()
        own = settings[name].iloc[search.chosen]
        if all(x.lstrip("-").replace(".", "", 1).isdigit() for x in means.index):
            means = means.sort_index(key=lambda labels: labels.astype(float))
        start = max(
            0,
            min(
                list(means.index).index(own) - _MOST_NEIGHBOURS // 2, len(means) - _MOST_NEIGHBOURS
            ),
        )
        means = means.iloc[start : start + _MOST_NEIGHBOURS]
        drawn[f"neighbours_{name}"] = charts.bar(
            [f"{label} (on trial)" if label == own else label for label in means.index],
            means,
            title=f"Sharpe ratio by {name}",
            label_title=str(name),
            value_title="Sharpe ratio",
        )
    return drawn
