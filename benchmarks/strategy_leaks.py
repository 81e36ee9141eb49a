"""How often `evaluate` catches sparse peeks, and wrongly accuses honest rules, beside the peer.

Each rule is tried on the same seeded panels, with the default options of each library.
"""

import holdout_first
import numpy as np
import pandas as pd

from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, make_panel

N_PANELS = 100


def next_return(prices):
    return np.append(prices[1:] / prices[:-1] - 1, 0.0)


def peek_where(prices, when):
    return np.where(when, np.sign(next_return(prices)), MomentumRule().positions(prices))


def crossover(prices):
    closes = pd.Series(prices)
    return closes.ewm(span=10).mean() > closes.rolling(50).mean()


def sized(prices):
    changes = pd.Series(prices).pct_change().rolling(20)
    return np.tanh(changes.mean() / changes.std()).fillna(0)


RULES = {
    "Leak: long or flat by the next return": lambda p: next_return(p) > 0,
    "Leak: only before 2% moves": lambda p: peek_where(p, np.abs(next_return(p)) > 0.02),
    "Leak: only in the last tenth": lambda p: peek_where(p, np.arange(len(p)) >= 1350),
    "Leak: every 63rd bar": lambda p: peek_where(p, np.arange(len(p)) % 63 == 0),
    "Honest: crossover of two averages": crossover,
    "Honest: sized by a rolling Sharpe ratio": sized,
}


class Rule:
    n_parameters = 1

    def __init__(self, function):
        self.positions = function


def main():
    print(f"| Rule | Accused by holdout-first, of {N_PANELS} | By seatrial |\n|---|---|---|")
    panels = [make_panel(seed, n_instruments=1, n_bars=1500) for seed in range(N_PANELS)]
    for name, function in RULES.items():
        theirs, ours = (
            sum(not run(Rule(function), panel).rule("causality").passed for panel in panels)
            for run in (holdout_first.evaluate, evaluate)
        )
        print(f"| {name} | {theirs} | {ours} |")


if __name__ == "__main__":
    main()
