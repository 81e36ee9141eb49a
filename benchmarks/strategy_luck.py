"""How often noise, and how often a real edge, pass `validate_strategy`.

Noise is driftless, with 1 to 20 instruments whose correlation is 0 or 0.6. The budget is eased to
20 trades a parameter, so that small panels are not rejected for their size alone. "Best of ten"
tries ten lookbacks and counts the panel if any one passes, which is the most that a search can
get. Every rule here is causal, so the probe is off. Noise counts unless it fails, and the edge
only if its pass is clean.
"""

import argparse
import itertools

import numpy as np

from seatrial import validate_strategy
from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, make_panel

LOOKBACKS = (5, 10, 15, 20, 30, 40, 60, 80, 100, 120)
SETTINGS = [(1, 0.0), *itertools.product((5, 20), (0.0, 0.6))]
EASED = {"min_trades_per_parameter": 20, "probe_calls": 0}


def noise(rng, n_instruments, correlation, n_bars=3000):
    common, own = rng.standard_normal(n_bars), rng.standard_normal((n_instruments, n_bars))
    returns = 0.01 * (np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
    return {f"N{i}": 100 * np.cumprod(1 + row) for i, row in enumerate(returns)}


def outcomes(panel, lookbacks, trials, wanted=("pass", "inconclusive", "warn"), **options):
    """Return whether any rule survives the four rules, and whether any gets a `wanted` status."""
    survivors = [r for r in map(MomentumRule, lookbacks) if evaluate(r, panel, **options).survived]
    # The report holds the four rules too, so only their survivors can pass it.
    reports = (validate_strategy(rule, panel, trials=trials, **options) for rule in survivors)
    return bool(survivors), any(report.status in wanted for report in reports)


def show(panels, search, results, target):
    survived, passed = np.mean(results, axis=0)
    print(f"| {panels} | {search} | {len(results)} | {survived:.1%} | {passed:.1%} | {target} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=int, default=200, help="panels for each setting")
    n_panels = parser.parse_args().panels
    searches = {"one rule": (20,), "best of ten, `trials=10`": LOOKBACKS}
    print("| Panels | Search | Runs | Survive `evaluate` | Pass `validate_strategy` | Target |")
    print("|---|---|---|---|---|---|")
    for search, lookbacks in searches.items():
        for number, (size, correlation) in enumerate(SETTINGS):
            rng = np.random.default_rng(number)
            panels = (noise(rng, size, correlation) for _ in range(n_panels))
            results = [outcomes(panel, lookbacks, len(lookbacks), **EASED) for panel in panels]
            show(f"noise, {size} at correlation {correlation}", search, results, "at most 5%")
    for trials in (1, 10):
        panels = map(make_panel, range(n_panels))
        results = [outcomes(panel, (20,), trials, ["pass"], probe_calls=0) for panel in panels]
        show("`make_panel`", f"one rule, `trials={trials}`", results, "at least 80%")


if __name__ == "__main__":
    main()
