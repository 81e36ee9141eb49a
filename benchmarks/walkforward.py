"""Time the walk-forward drivers beside numeraire's, with estimators that cost almost nothing.

Run ``python benchmarks/walkforward.py``. Times are CPU time, the best of five runs for seatrial
and of two for numeraire, and cover the driver alone; both sides' outputs are compared.

``python benchmarks/walkforward.py peeks`` counts how often the spot checks catch a partial peek.
"""

import sys
import time
import tracemalloc

import numeraire
import numeraire.baselines
import numpy as np
import pandas as pd

from seatrial import walkforward
from seatrial.causality import LookaheadError


class HoldEverything:
    """Equal weights on a panel."""

    def fit(self, view):
        return self

    def capabilities(self):
        return {"to_weights"}

    def to_weights(self, view):
        return pd.Series(1 / 3000, view.panel_frame().index)


def wide_returns(n_dates, n_assets):
    values = np.random.default_rng(0).normal(0.0005, 0.01, (n_dates, n_assets))
    dates = pd.bdate_range("2000-01-03", periods=n_dates)
    return pd.DataFrame(values, dates, [f"a{asset:04}" for asset in range(n_assets)])


def panel_case(library):
    returns = wide_returns(600, 3000).rename_axis(index="date", columns="asset")
    panel = returns.stack().rename("ret").reset_index().assign(size=1.0)
    view = library.CrossSectionView(panel, chars=["size"])
    splitter = library.WalkForwardSplitter(60, 12)
    return lambda: library.backtest_panel(HoldEverything(), view, splitter, method="m")


def weights_case(library):
    view = library.TimeSeriesView(wide_returns(5000, 50))
    splitter, rule = library.WalkForwardSplitter(60, 12), library.baselines.EqualWeight()
    return lambda: library.backtest_weights(rule, view, splitter, method="m")


def forecast_case(library):
    view, rule = library.TimeSeriesView(wide_returns(5020, 5)), library.baselines.HistoricalMean()
    return lambda: library.backtest_forecast(rule, view, method="m")


CASES = [
    ("`backtest_panel`, 3,000 assets × 600 dates, 45 folds", panel_case, 20),
    ("`backtest_weights`, `EqualWeight`, 5,000 dates × 50 assets, 411 folds", weights_case, 20),
    ("`backtest_forecast`, `HistoricalMean`, 5,000 origins × 5 assets", forecast_case, 10),
]


def best_time(run, repeats):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        output = run()
        times.append(time.process_time() - started)
    return min(times), output


def require_equal(ours, theirs):
    for name in ("weights", "forecasts", "realized", "benchmark"):
        if hasattr(ours, name):
            one, other = getattr(ours, name), getattr(theirs, name)
            if not all(a.equals(b) for a, b in zip(one.axes, other.axes, strict=True)):
                raise SystemExit(f"The labels of {name} differ.")
            np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-15)


def megabytes_of_folds(library, test_size):
    view = library.TimeSeriesView(wide_returns(5000, 50))
    tracemalloc.start()
    folds = list(library.WalkForwardSplitter(60, test_size).split(view))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return len(folds), held / 1e6


class Peeking(HoldEverything):
    """The sign of the last return or, on some dates, of the next."""

    def __init__(self, dates):
        self.dates = dates

    def to_weights(self, view):
        if isinstance(view, walkforward.CrossSectionView):
            last = view.panel_frame()["ret"]
            following = last.groupby("asset").shift(-1)
        else:
            last = view.returns_frame()
            following = last.shift(-1)
        # With no next row it falls back on the honest signal, which often has the same sign.
        peeks = last.index.get_level_values(0).isin(self.dates)
        last[peeks] = following.fillna(last)[peeks]
        return np.sign(last)


def count_peeks_caught(n_assets, as_panel, runs=200):
    rng, caught = np.random.default_rng(1), 0
    for _ in range(runs):
        n_dates = rng.integers(300, 900)
        returns = wide_returns(n_dates, n_assets) * rng.choice([-1, 1], (n_dates, n_assets))
        view = walkforward.TimeSeriesView(returns)
        if as_panel:
            panel = returns.rename_axis(index="date", columns="asset").stack().rename("ret")
            view = walkforward.CrossSectionView(panel.reset_index(), chars=[])
        model = Peeking(returns.index[rng.permutation(n_dates)[: n_dates // 10]])
        splitter = walkforward.WalkForwardSplitter(60, int(rng.choice([12, 24, 60])))
        try:
            walkforward.backtest(model, view, splitter, method="m")
        except LookaheadError:
            caught += 1
    return f"{caught} of {runs}"


def peeks():
    print("| View | Caught |\n|---|---|")
    for title, *case in [
        ("One asset", 1, False),
        ("5 assets", 5, False),
        ("A panel of 5", 5, True),
    ]:
        print(f"| {title} | {count_peeks_caught(*case)} |")


def main():
    print("| Driver | numeraire | seatrial | Speed-up | Target |\n|---|---|---|---|---|")
    for title, case, target in CASES:
        theirs, expected = best_time(case(numeraire), 2)
        ours, output = best_time(case(walkforward), 5)
        require_equal(output, expected)
        print(f"| {title} | {theirs:.2f} s | {ours:.3f} s | {theirs / ours:.0f}× | {target}× |")

    print("\n| Folds held at once, on 2 MB of returns | numeraire | seatrial |\n|---|---|---|")
    for test_size in (120, 12):
        n_folds, theirs = megabytes_of_folds(numeraire, test_size)
        _, ours = megabytes_of_folds(walkforward, test_size)
        print(f"| {n_folds} | {theirs:.2f} MB | {ours:.2f} MB |")


if __name__ == "__main__":
    peeks() if sys.argv[1:] == ["peeks"] else main()
