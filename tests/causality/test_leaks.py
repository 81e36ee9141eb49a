"""Every kind of leak is caught."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from statsmodels.tsa.filters.hp_filter import hpfilter

from seatrial.causality import probe


def returns(bars):
    return bars.close.pct_change()


def peek_at(row, honest, peek):
    return honest.where(np.arange(len(honest)) != row, peek)


def refit_on_overlapping_labels(bars):
    x, y = returns(bars).fillna(0).to_numpy(), bars.close.pct_change(5).shift(-5).to_numpy()
    forecast = np.full(len(x), np.nan)
    for start in range(250, len(x), 250):
        known = np.flatnonzero(np.isfinite(y[:start]))
        forecast[start : start + 250] = (
            x[start : start + 250] * np.polyfit(x[known], y[known], 1)[0]
        )
    return forecast


def best_lookback(bars):
    rules = [np.sign(bars.close.diff(days)) for days in (1, 5, 20, 60)]
    return max(rules, key=lambda rule: (rule.shift() * returns(bars)).sum())


def drop_spikes(bars):
    move = returns(bars)
    return bars.close.mask((move > 0.3) & (move.shift(-1) < -0.3), bars.close.shift())


def back_adjust(bars):
    is_split = bars.open / bars.open.shift() < 0.6
    return (
        bars.open * np.where(is_split, 0.5, 1.0)[::-1].cumprod()[::-1] / np.where(is_split, 0.5, 1)
    )


def zigzag(bars):
    close, marks, peak = bars.close.to_numpy(), np.zeros(len(bars)), 0
    for row, price in enumerate(close):
        if price > close[peak]:
            peak = row
        elif price < 0.85 * close[peak]:
            marks[peak], peak = 1, row
    return marks


def cancelled_breakout(bars):
    breakout = bars.close > bars.close.rolling(200).max().shift()
    return breakout & ~(bars.close.pct_change(3).shift(-3) < -0.03)


def from_the_end(bars):
    return bars.close.iloc[::-1].iloc[::5].iloc[::-1].reindex(bars.index).ffill()


SHIFTS_AND_FILTERS = {
    "next close": lambda b: b.close.shift(-1),
    "next close, dropped": lambda b: b.close.shift(-1).dropna(),
    "far ahead": lambda b: b.close.shift(-900),
    "roll wraps round": lambda b: np.roll(b.close.to_numpy(), 1),
    "centred window": lambda b: b.close.rolling(21, center=True).mean(),
    "convolution, same": lambda b: np.convolve(b.close, np.ones(5) / 5, "same"),
    "gradient": lambda b: np.gradient(b.close.to_numpy()),
    "filtfilt": lambda b: signal.filtfilt(*signal.butter(2, 0.1), b.close),
    "savgol": lambda b: signal.savgol_filter(b.close, 11, 2),
    "median filter": lambda b: ndimage.median_filter(b.close, 3),
    "hilbert": lambda b: signal.hilbert(b.close.to_numpy()),
    "fourier low-pass": lambda b: np.fft.irfft(np.fft.rfft(b.close)[:20], len(b)),
    "hodrick-prescott": lambda b: hpfilter(b.close.to_numpy())[1],
    "index moved back": lambda b: b.close.shift(-1, freq="D"),
    "next day's text": lambda b: (returns(b).shift(-1) > 0).map({True: "up", False: "down"}),
    "next date": lambda b: b.index.to_series().shift(-1),
}
WHOLE_SAMPLE = {
    "z-score": lambda b: (b.close - b.close.mean()) / b.close.std(),
    "min-max": lambda b: b.close / b.close.max(),
    "rank": lambda b: b.close.rank(pct=True),
    "quantile bins": lambda b: pd.qcut(b.close, 4, labels=False),
    "winsorised": lambda b: returns(b).clip(upper=returns(b).quantile(0.999)),
    "settles early": lambda b: b.close / b.close.iloc[:12].mean(),
    "early minimum": lambda b: b.close - b.close.iloc[:120].min(),
    "scaler": lambda b: StandardScaler().fit_transform(b[["close"]]),
    "components": lambda b: PCA(1).fit_transform(b[["high", "low"]]),
    "detrended": lambda b: signal.detrend(b.close),
    "target encoding": lambda b: returns(b).groupby(b.index.day_of_week).transform("mean"),
    "category codes": lambda b: (b.close // 100).astype("category").cat.codes,
    "best lookback": best_lookback,
    "labels overlap a refit": refit_on_overlapping_labels,
}
LENGTH = {
    "share of length": lambda b: np.arange(len(b)) / len(b),
    "window from length": lambda b: b.close.rolling(max(2, len(b) // 100)).mean(),
    "flat at the end": lambda b: np.r_[np.ones(len(b) - 1), 0.0],
    "sampled from the end": from_the_end,
    "parity": lambda b: b.close * (1 if len(b) % 2 else -1),
    "faint": lambda b: b.close + 1e-9 * len(b),
}
COARSE_BARS = {
    "week stamped at its start": lambda b: b.close.resample("W", label="left").last(),
    "month joined too early": lambda b: b.close.resample("MS").mean().reindex(b.index).ffill(),
    "unfinished month": lambda b: b.high.groupby(b.index.to_period("M")).transform("max"),
    "unfinished year's count": lambda b: b.close.groupby(b.index.year).transform("size"),
    "forward join": lambda b: b.close.iloc[::7].reindex(b.index, method="bfill"),
    "weekends filled back": lambda b: b.close.asfreq("D").bfill(),
}
DROPPED = {
    "rows before a gain": lambda b: b.close[returns(b).shift(-1) > 0],
    "rows before a crash dropped": lambda b: b.close[~(returns(b).shift(-1) < -0.08)],
    "columns by variance": lambda b: b[["open", "close"]].loc[
        :, lambda f: f.std() == f.std().max()
    ],
    "a column the full run lacks": lambda b: b[["close"]].join(
        b[["low"]].loc[:, lambda f: f.min() > 700]
    ),
}
REPAINTED = {
    "zigzag": zigzag,
    "fractal": lambda b: b.high == b.high.rolling(5, center=True).max(),
    "peaks": lambda b: np.isin(np.arange(len(b)), signal.find_peaks(b.close, prominence=150)[0]),
    "confirmed": lambda b: (returns(b) < -0.04) & (returns(b).shift(-1) > 0.03),
    "cancelled": cancelled_breakout,
}
RARE_ROWS = {
    "after a crash": lambda b: b.close.mask(returns(b) < -0.085, b.close.shift(-1)),
    "before a crash": lambda b: np.where(returns(b).shift(-1) < -0.085, 0.0, 1.0),
    "friday 13th": lambda b: b.close.mask(
        (b.index.day == 13) & (b.index.day_of_week == 4), b.close.shift(-1)
    ),
    "leap day": lambda b: b.close.mask(b.index.strftime("%m%d") == "0229", b.close.shift(-3)),
    "one row, short window": lambda b: peek_at(
        737, b.close.rolling(5).mean(), b.close.shift(-1).rolling(5).mean()
    ),
    "one row, long window": lambda b: peek_at(1013, b.close, b.close.shift(-1)).rolling(200).mean(),
    "one row, exponential": lambda b: peek_at(311, b.close, b.close.shift(-1)).ewm(span=60).mean(),
    "one row, running sum": lambda b: peek_at(1377, returns(b), returns(b).shift(-1)).cumsum(),
    "one row, sign": lambda b: np.sign(peek_at(555, returns(b), returns(b).shift(-1))),
    "unseen crash": lambda b: np.where(returns(b).shift(-1) < -0.2, 0.0, 1.0),
    "unseen rally": lambda b: np.where(returns(b).shift(-1) > 0.8, 2.0, 1.0),
    "unseen volume": lambda b: b.volume.shift(-1) > 20 * b.volume,
    "unseen range": lambda b: np.where((b.high / b.low).shift(-1) > 1.25, 0.0, 1.0),
}
EDGES_AND_TRACES = {
    "warm-up filled back": lambda b: b.close.rolling(20).mean().bfill(),
    "first row": lambda b: returns(b).bfill(),
    "last rows": lambda b: peek_at(1497, b.close, b.close.shift(-1)),
    "seeded by a later mean": lambda b: (
        peek_at(0, b.close, b.close.iloc[:3].mean()).ewm(span=5).mean()
    ),
    "a billionth of the next": lambda b: b.close + 1e-9 * b.close.shift(-1).fillna(0),
    "a billionth of the mean": lambda b: b.close + 1e-9 * b.close.mean(),
    "a billionth of a sign": lambda b: returns(b) + 1e-9 * (returns(b).shift(-1) > 0),
    "a hundredth of that": lambda b: b.close + 1e-11 * b.close.shift(-1).fillna(b.close),
}
ON_CLEAN_BARS = (
    SHIFTS_AND_FILTERS
    | WHOLE_SAMPLE
    | LENGTH
    | COARSE_BARS
    | DROPPED
    | REPAINTED
    | RARE_ROWS
    | EDGES_AND_TRACES
)
REPAIRS = {
    "interpolated": lambda b: b.close.interpolate(),
    "filled back": lambda b: b.close.bfill(),
    "filled with the mean": lambda b: b.close.fillna(b.close.mean()),
    "spike": drop_spikes,
    "split": back_adjust,
    "last of a repeat kept": lambda b: b.drop_duplicates(keep="last").close,
    "columns with gaps dropped": lambda b: b[["open", "close"]].dropna(axis=1),
}
ON_A_PANEL = {
    "next price": lambda p: p.price.groupby("asset").shift(-1),
    "next row": lambda p: p.price.shift(-1),
    "asset's mean": lambda p: p.price - p.price.groupby("asset").transform("mean"),
    "survivors": lambda p: p.price.unstack().loc[:, lambda wide: wide.iloc[-1].notna()],
    "long histories": lambda p: p.groupby("asset").filter(lambda rows: len(rows) > 90),
    "share of every asset to come": lambda p: p.price / len(p.index.levels[1]),
    "grouped centred window": lambda p: p.price.groupby("asset").rolling(3, center=True).mean(),
}


@pytest.mark.parametrize("name", ON_CLEAN_BARS)
def test_a_leak_is_caught(name, bars):
    assert probe(ON_CLEAN_BARS[name], bars).leaks


@pytest.mark.parametrize("name", REPAIRS)
def test_a_repair_from_later_rows_is_caught(name, flawed):
    assert probe(REPAIRS[name], flawed).leaks


@pytest.mark.parametrize("name", ON_A_PANEL)
def test_a_leak_in_a_panel_is_caught(name, panel):
    assert probe(ON_A_PANEL[name], panel).leaks


def test_a_peek_at_a_return_larger_than_any_seen_is_caught(bars):
    def sidestep(moves):
        return np.where(np.r_[moves[1:], 0] < -0.12, 0.0, 1.0)

    assert probe(sidestep, returns(bars).dropna().to_numpy()).leaks


CACHE = {}
FITTED_MEAN = None


def cached_in_a_global(x):
    if len(CACHE.get("z", ())) < len(x):
        CACHE["z"] = x - x.mean()
    return CACHE["z"][: len(x)]


def fitted_in_a_global(x):
    global FITTED_MEAN
    if FITTED_MEAN is None:
        FITTED_MEAN = x.mean()
    return x - FITTED_MEAN


def fitted_in_a_default(x, memory={}):  # noqa: B006
    return x - memory.setdefault("mean", x.mean())


def fitted_on_the_function(x):
    return x - vars(fitted_on_the_function).setdefault("mean", x.mean())


def fitted_in_a_closure():
    mean = None

    def centre(x):
        nonlocal mean
        mean = x.mean() if mean is None else mean
        return x - mean

    return centre


@functools.cache
def memory_for(key):
    return {}


class FittedOnce:
    def __call__(self, x):
        self.mean = getattr(self, "mean", x.mean())
        return x - self.mean


class FittedOnTheClass:
    def centre(self, x):
        if not hasattr(FittedOnTheClass, "mean"):
            FittedOnTheClass.mean = x.mean()
        return x - self.mean


def edits_its_input(x):
    x[:-1] = x[1:]
    return x


def reuses_its_output():
    buffer = np.zeros(1500)

    def centre(x):
        return np.subtract(x, x.mean(), out=buffer[: len(x)])

    return centre


HIDDEN = {
    "global cache": cached_in_a_global,
    "global fit": fitted_in_a_global,
    "global by name": lambda x: x - globals().setdefault("MEAN", x.mean()),
    "default argument": fitted_in_a_default,
    "function attribute": fitted_on_the_function,
    "closure": fitted_in_a_closure(),
    "helper's global": lambda x: fitted_in_a_global(x),
    "partial": functools.partial(lambda x, memory: x - memory.setdefault(0, x.mean()), memory={}),
    "functools.cache": lambda x: x - memory_for("mean").setdefault(0, x.mean()),
    "instance": FittedOnce(),
    "class attribute": FittedOnTheClass().centre,
    "edited input": edits_its_input,
    "reused output": reuses_its_output(),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_state_does_not_hide_a_leak(name, bars):
    (leak,) = probe(HIDDEN[name], bars.close.to_numpy()).leaks

    # With stale state, a leak would seem to reach no further than the first input seen.
    assert (leak.row, leak.source) == (0, (0,))
    assert leak.reach == (1 if name == "edited input" else 1499)


def test_a_cache_on_disk_does_not_hide_a_leak(bars, tmp_path):
    path = tmp_path / "cache.npy"

    def centre(x):
        if not path.exists() or len(np.load(path)) < len(x):
            np.save(path, x - x.mean())
        return np.load(path)[: len(x)]

    assert probe(centre, bars.close.to_numpy()).leaks
