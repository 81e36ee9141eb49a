"""The look-ahead probe's own cost and, on request, what it finds.

python benchmarks/causality.py           the cost of a call, beside its target
python benchmarks/causality.py rows      how often a peek at one random row is found
python benchmarks/causality.py ta        every indicator of `ta`, beside trying every prefix
"""

import functools
import inspect
import sys
import time
import warnings

import numpy as np
import pandas as pd
from arch.data import sp500

from seatrial.causality import probe

TARGET_MS = 2.0


def load_bars(n_rows):
    table = sp500.load().rename(columns=str.lower).loc["2005":].iloc[:n_rows]
    return table[["open", "high", "low", "close", "volume"]]


def cost():
    """Charge the probe with the whole run, on functions that cost next to nothing."""
    bars = load_bars(1500)
    cases = {
        "array": (bars.to_numpy(dtype=float), lambda x: x, 0),
        "frame of floats": (bars.astype(float), lambda x: x, 0),
        "frame of floats and integers": (bars, lambda x: x, 0),
        "the same, warm-up dropped": (bars, lambda x: x.iloc[20:], 0),
        "the same, every column leaking": (bars, lambda x: x.shift(-1), 5),
    }
    print("| 1,500 rows by 5 columns | Calls | ms a call | Target | Met |\n|---|---|---|---|---|")
    for name, (data, fn, n_leaks) in cases.items():
        times = []
        for _ in range(5):
            started = time.perf_counter()
            report = probe(fn, data)
            times.append(1000 * (time.perf_counter() - started) / report.calls)
        if len(report.leaks) != n_leaks:
            raise SystemExit(f"{name}: {report.describe()}")
        ms = float(np.median(times))
        met = "yes" if ms < TARGET_MS else "NO"
        print(f"| {name} | {report.calls} | {ms:.2f} | under {TARGET_MS:g} | {met} |")


def lone_rows(n_trials=20):
    close = load_bars(1500)["close"]
    disguises = {
        "a 5-day mean": lambda moves: moves.rolling(5).mean(),
        "a 200-day mean": lambda moves: moves.rolling(200).mean(),
        "an exponential average": lambda moves: moves.ewm(span=60).mean(),
        "a running sum": lambda moves: moves.cumsum(),
        "a sign": np.sign,
    }

    def peek(prices, row, disguise):
        moves = prices.pct_change()
        return disguise(moves.where(np.arange(len(moves)) != row, moves.shift(-1)))

    print("| A peek at one row of 1,500, behind | Found |\n|---|---|")
    rows = np.random.default_rng(0).integers(200, 1499, n_trials)
    for name, disguise in disguises.items():
        peeks = (functools.partial(peek, row=row, disguise=disguise) for row in rows)
        print(f"| {name} | {sum(bool(probe(fn, close).leaks) for fn in peeks)} of {n_trials} |")


def ta_indicators(**options):
    """Yield the name of each indicator function, and a version of it that takes a frame."""
    import ta

    def apply(bars, indicator, inputs):
        return indicator(**{name: bars[name] for name in inputs}, **options)

    for module in (ta.momentum, ta.others, ta.trend, ta.volatility, ta.volume):
        for name, indicator in inspect.getmembers(module, inspect.isfunction):
            if indicator.__module__ == module.__name__:
                parameters = inspect.signature(indicator).parameters
                inputs = [each for each in ("high", "low", "close", "volume") if each in parameters]
                yield name, functools.partial(apply, indicator=indicator, inputs=inputs)


def some_prefix_differs(fn, bars):
    """The definition, written slowly."""
    full = fn(bars.copy()).to_numpy(dtype=float)
    for n_rows in range(1, len(bars)):
        try:
            short = fn(bars.iloc[:n_rows].copy()).to_numpy(dtype=float)
        except Exception:
            continue
        if not np.allclose(short, full[:n_rows], rtol=1e-9, atol=1e-9, equal_nan=True):
            return True
    return False


def ta_library(n_rows=120, max_calls=100):
    """Fewer calls than rows, so that the probe cannot just try every prefix itself."""
    bars = load_bars(n_rows)
    rows = []
    for fillna in (False, True):
        for name, fn in ta_indicators(fillna=fillna):
            leaks = probe(fn, bars, max_calls=max_calls).leaks
            found = "".join(f"row {leak.step}, reach {leak.reach}" for leak in leaks)
            rows.append((name, fillna, found, some_prefix_differs(fn, bars)))
    table = pd.DataFrame(rows, columns=["name", "fillna", "found", "confirmed"])
    print("| Indicator | `fillna` | Probe | Some prefix differs |\n|---|---|---|---|")
    for row in table[table["found"].astype(bool) | table["confirmed"]].itertuples():
        confirmed = "yes" if row.confirmed else "no"
        print(f"| `{row.name}` | {row.fillna} | {row.found or 'nothing'} | {confirmed} |")
    agreed = (table["found"].astype(bool) == table["confirmed"]).sum()
    print(f"\n{table['name'].nunique()} indicators; {agreed} of {len(table)} verdicts agree.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"cost": cost, "rows": lone_rows, "ta": ta_library}
    for part in sys.argv[1:] or ["cost"]:
        parts[part]()
