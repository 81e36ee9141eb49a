"""An honest, an overfitted and a peeking rule."""

import pandas as pd

from seatrial._demo.example import Example, example
from seatrial._demo.prices import index_prices
from seatrial.holdout import Strategy, validate_strategy, walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, PeekingRule, make_panel

_GAP = 5


def run() -> list[Example]:
    """Return the verdicts. The synthetic panel has a real edge for momentum to find."""
    panel = pd.DataFrame(make_panel(11))
    lookup = OverfittedLookup.fit(panel, walk_forward_periods(len(panel), 3, gap=_GAP))
    trials: list[tuple[str, Strategy, pd.DataFrame, str | None]] = [
        ("momentum, on synthetic prices", MomentumRule(20), panel, None),
        ("lookup, on synthetic prices", lookup, panel, "128 fitted parameters"),
        ("peeking, on synthetic prices", PeekingRule(), panel, "it reads the next bar"),
        ("momentum, on real indexes", MomentumRule(20), index_prices().dropna(), None),
    ]
    return [
        example(validate_strategy(rule, prices, gap=_GAP, name=name), planted=planted)
        for name, rule, prices, planted in trials
    ]
