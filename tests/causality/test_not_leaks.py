"""Honest code that looks suspicious raises no alarm."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from seatrial.causality import probe

KERNEL = 0.9 ** np.arange(40) / 10
WEIGHTS = np.random.default_rng(0).normal(size=(4, 7))


def returns(bars):
    return bars.close.pct_change().fillna(0)


def centred_variance(x, window=20):
    """A trailing variance from running sums, centred on the whole mean for accuracy."""
    x = x - x.mean()
    sums, squares = (np.cumsum(np.r_[x[:1] * 0, power]) for power in (x, x * x))
    mean = (sums[window:] - sums[:-window]) / window
    return (squares[window:] - squares[:-window]) / window - mean**2


def centred_in_float32(bars):
    x = bars.close.to_numpy(np.float32)
    return ((x - x.mean()) * np.float32(0.3) + x.mean() * np.float32(0.3)).astype(float)


def needs_history(bars):
    if len(bars) < 300:
        raise ValueError("too short")
    return bars.close.rolling(300).mean()


def checks_its_bars(bars):
    if returns(bars).abs().max() > 0.12:
        raise ValueError("bad tick")
    return returns(bars)


def honest_memo():
    memory = {}
    return lambda bars: memory.setdefault(bars.close.to_numpy().tobytes(), bars.close.cummax())


def edits_in_place(bars):
    bars["close"] = bars.close.diff()
    del bars["volume"]
    return bars


def captured_generator():
    rng = np.random.default_rng(1)
    return lambda bars: bars.close + rng.normal(size=len(bars))


def mixed_types(bars):
    rising = returns(bars) > 0
    return pd.DataFrame(
        {
            "text": rising.map({True: "up", False: None}),
            "flag": rising.shift(),
            "nullable": rising.astype("Int64").shift(2),
            "category": (bars.close // 100).astype("category"),
            "last rise": bars.index.to_series().where(rising).ffill(),
            "infinite": 1 / rising.astype(float),
            "never": np.nan,
        }
    )


ROUNDING = {
    "blas": lambda b: b.iloc[:, :4].to_numpy() @ WEIGHTS,
    "blas in float32": lambda b: (b.iloc[:, :4].to_numpy("f4") @ WEIGHTS[:, 0].astype("f4")).astype(
        float
    ),
    "fft": lambda b: signal.fftconvolve(b.close, KERNEL)[: len(b)],
    "fft of counts": lambda b: signal.fftconvolve(b.volume, KERNEL)[: len(b)],
    "fft in float32": lambda b: signal.fftconvolve(returns(b).to_numpy("f4"), KERNEL.astype("f4"))[
        : len(b)
    ].astype(float),
    "fft in float32 beside float64": lambda b: (
        b.open + signal.fftconvolve(b.close.to_numpy("f4"), KERNEL.astype("f4"))[: len(b)]
    ),
    "centring": lambda b: (b.close - b.close.mean()).diff(),
    "centring in float32": centred_in_float32,
    "centred variance": lambda b: centred_variance(b.close.to_numpy()),
    "centred variance in float32": lambda b: centred_variance(b.close.to_numpy("f4")),
    "its root, which a shock can make NaN": lambda b: (
        centred_variance(b.close.to_numpy("f4")) ** 0.5
    ),
    "centred variance of a huge level": lambda b: centred_variance(b.close.to_numpy() + 1e9),
    "scaled by the maximum": lambda b: (b.close / b.close.max()).pct_change(),
    "rolling skew": lambda b: b.close.rolling(30).skew(),
    "nothing but rounding": lambda b: b.close - ((b.close / b.close.mean()) * b.close.mean()),
}
REFUSALS = {
    "raises when short": needs_history,
    "raises when perturbed": checks_its_bars,
    "none when short": lambda b: b.close.diff() if len(b) > 100 else None,
    "empty when short": lambda b: b.close.diff() if len(b) > 100 else pd.DataFrame(),
}
SHAPES = {
    "warm-up dropped": lambda b: b.close.rolling(50).mean().dropna(),
    "warm-up dropped from an array": lambda b: np.diff(b.close.to_numpy()),
    "valid convolution": lambda b: np.convolve(b.close, KERNEL, "valid"),
    "full convolution": lambda b: np.convolve(b.close, KERNEL),
    "index reset": lambda b: b.close.diff(5).dropna().reset_index(drop=True),
    "dates as a column": lambda b: b.close[returns(b) > 0].reset_index(),
    "rows kept by the past": lambda b: b[returns(b) > 0.01],
    "newest first": lambda b: b.close.cummax().iloc[::-1],
    "late dummy columns": lambda b: pd.get_dummies(b.close // 200),
    "late missing columns": lambda b: b.assign(year=b.index.year).pivot(
        columns="year", values="close"
    ),
    "months stamped at their end": lambda b: b.close.resample("ME").last(),
    "months as periods": lambda b: b.close.groupby(b.index.to_period("M")).mean(),
    "weekends filled forward": lambda b: b.close.asfreq("D").ffill(),
    "stamped a day later": lambda b: b.close.shift(1, freq="D"),
    "stacked": lambda b: b[["open", "close"]].stack(),
    "several results": lambda b: (b.close.diff(), b.high.cummax().to_numpy()),
    "results of unequal length": lambda b: {"a": b.close.diff().dropna(), "b": b.open.to_numpy()},
    "mixed types": mixed_types,
    "integers until a gap": lambda b: b.volume.where(b.close > 700),
}
OTHERS = {
    "calendar": lambda b: pd.DataFrame(
        {"day": b.index.day_of_week, "end": b.index.is_month_end}, b.index
    ),
    "seeded": lambda b: b.close * np.random.default_rng(0).random(len(b)),
    "captured generator": captured_generator(),
    "memo": honest_memo(),
    "edits in place": edits_in_place,
    "crossover": lambda b: np.sign(b.close.rolling(10).mean() - b.close.rolling(47).mean()),
    "expanding rank": lambda b: b.close.expanding().rank(pct=True),
    "on-balance volume": lambda b: (np.sign(b.close.diff()) * b.volume).cumsum(),
}
ON_BARS = ROUNDING | REFUSALS | SHAPES | OTHERS
ON_A_PANEL = {
    "rank within a date": lambda p: p.groupby("date").rank(),
    "lag within an asset": lambda p: p.price.groupby("asset").shift(),
    "grouped window": lambda p: p.price.groupby("asset").rolling(3).mean(),
    "wide": lambda p: p.price.unstack().fillna(0),
    "one value a date": lambda p: p.price.groupby("date").mean().to_numpy(),
    "sorted by asset": lambda p: p.swaplevel().sort_index().groupby("asset").cumsum(),
}


@pytest.mark.parametrize("name", ON_BARS)
def test_honest_code_passes(name, bars):
    report = probe(ON_BARS[name], bars.iloc[600:1200], max_calls=160)

    assert report.passed, report.describe()
    assert not report.unrepeatable
    assert (report.skipped > 0) or name not in REFUSALS


@pytest.mark.parametrize("name", ON_A_PANEL)
def test_honest_code_passes_on_a_panel(name, panel):
    report = probe(ON_A_PANEL[name], panel, max_calls=80)

    assert report.passed, report.describe()


@pytest.mark.parametrize(
    "layout",
    [
        lambda p: p.reset_index(),
        lambda p: p.reset_index("asset"),
        lambda p: p.swaplevel().sort_index(),
        lambda p: p.swaplevel().sort_index().reset_index(),
        lambda p: p.reset_index().astype({"date": str}),
    ],
    ids=["dates in a column", "repeated dates", "asset by asset", "and with no index", "as text"],
)
def test_rows_that_share_a_date_are_never_split(layout, panel):
    data = layout(panel)

    assert probe(lambda p: p.groupby("date").price.rank(), data, max_calls=60).passed
    assert probe(lambda p: p.groupby("asset").price.shift(-1), data).leaks[0].reach == 1


def test_whole_numbers_that_group_rows_are_left_alone(bars):
    data = bars.assign(day=np.arange(len(bars)))

    assert probe(lambda b: b.groupby("day").close.transform("mean"), data, max_calls=60).passed
