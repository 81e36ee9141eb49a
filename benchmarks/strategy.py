"""Time `evaluate` against holdout-first on 500 instruments by 5,000 bars, without the probe.

Each side's time is the best of seven runs in CPU seconds. The first run in the process, which is
all that a command makes, is shown too.
"""

import time
from dataclasses import astuple

import holdout_first
import holdout_first.synthetic
import numpy as np

from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, make_panel

TARGET = 2.0


class BareMomentum:
    """A rule that costs next to nothing, so that the harness is what is timed."""

    n_parameters = 1

    def __init__(self, lookback):
        self.lookback = lookback

    def positions(self, prices):
        held = np.zeros(len(prices))
        held[self.lookback :] = np.sign(prices[self.lookback :] - prices[: -self.lookback])
        return held


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result


def figures(evaluation):
    return [astuple(cell.train) + astuple(cell.test) for cell in evaluation.cells]


def main():
    panel = make_panel(0, n_instruments=500, n_bars=5000)
    first, _ = timed(evaluate, MomentumRule(), panel, probe_calls=0)
    peer_first, _ = timed(holdout_first.evaluate, holdout_first.synthetic.MomentumRule(), panel)
    print("| Rule | holdout-first (s) | seatrial (s) | Ratio | Target |\n|---|---|---|---|---|")
    for name, ours, theirs in [
        ("Each library's `MomentumRule`", MomentumRule(), holdout_first.synthetic.MomentumRule()),
        ("The same bare numpy rule", BareMomentum(20), BareMomentum(20)),
    ]:
        peer_times, own_times = [], []
        for _ in range(7):
            peer_time, expected = timed(holdout_first.evaluate, theirs, panel)
            own_time, found = timed(evaluate, ours, panel, probe_calls=0)
            peer_times.append(peer_time)
            own_times.append(own_time)
        np.testing.assert_allclose(figures(found), figures(expected), rtol=1e-9, atol=1e-9)
        peer, own = min(peer_times), min(own_times)
        print(f"| {name} | {peer:.3f} | {own:.3f} | {peer / own:.1f} | {TARGET:g} |")
    print(
        f"| First call in the process | {peer_first:.3f} | {first:.3f} | "
        f"{peer_first / first:.1f} | {TARGET:g} |"
    )


if __name__ == "__main__":
    main()
