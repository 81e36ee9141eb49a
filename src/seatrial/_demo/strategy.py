"""An honest, an overfitted and a peeking rule, on a synthetic panel and on real index prices."""

import pandas as pd

from seatrial._demo.prices import index_prices
from seatrial._verdict import Report
from seatrial.holdout import Strategy, validate_strategy, walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, PeekingRule, make_panel

_GAP = 5


def run() -> list[Report]:
    """Return the verdict on each of the three rules, on each of the two panels."""
    synthetic = pd.DataFrame(make_panel(11))
    # Only dates on which every market traded, so that the lookup's training ranges are the trial's.
    real = index_prices().dropna()
    return [*_try_rules(synthetic, "a synthetic panel"), *_try_rules(real, "real index prices")]


def _try_rules(panel: pd.DataFrame, where: str) -> list[Report]:
    splits = walk_forward_periods(len(panel), 3, gap=_GAP)
    rules: dict[str, Strategy] = {
        "honest momentum": MomentumRule(20),
        "overfitted lookup": OverfittedLookup.fit(panel, splits),
        "peeking rule": PeekingRule(),
    }
    return [
        validate_strategy(rule, panel, gap=_GAP, name=f"{name} on {where}")
        for name, rule in rules.items()
    ]
