"""Every door refuses numbers that are not returns, and none refuses wild ones that are."""

import numpy as np
import pandas as pd
import pytest

from seatrial import io
from seatrial import walkforward as wf
from seatrial.walkforward import CharBlock, CrossSectionView, TimeSeriesView, VintagedBlock


def noise(seed=0, freq="ME", sd=0.05):
    dates = pd.date_range("2000-01-31", periods=60, freq=freq, name="date")
    values = np.random.default_rng(seed).normal(sd / 5, sd, (60, 3))
    return pd.DataFrame(values, dates, pd.Index(["a", "b", "c"], name="asset"))


def put(frame, *values):
    frame = frame.copy()
    frame.iloc[10 : 10 + len(values), 0] = values
    return frame


@pytest.fixture(params=["series", "panel", "wide file", "long file"])
def load(request, tmp_path):
    def through_door(frame, log=False):
        long, kind = frame.stack().dropna().rename("ret"), "log" if log else "simple"
        if request.param == "series":
            return TimeSeriesView(frame, return_type=kind).returns_frame()
        if request.param == "panel":
            view = CrossSectionView(long.reset_index(), chars=[], return_type=kind)
            return view.panel_frame()["ret"].unstack()
        asset = "asset" if request.param == "long file" else None
        (long if asset else frame).to_csv(tmp_path / "r.csv")
        return io.read_returns(tmp_path / "r.csv", asset=asset, log=log).frame

    return through_door


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("spoil", "log", "cause"),
    [
        (lambda r: 100 * (1 + r).cumprod(), False, "prices"),
        (lambda r: 100 * (1 + r[:4]).cumprod(), False, "prices"),
        (lambda r: np.log(100 * (1 + r).cumprod()), True, "prices"),
        (lambda r: 1 + r, False, "prices"),
        (lambda r: 100 * r, False, "per cent"),
        (lambda r: 100 * np.log1p(r), True, "per cent"),
        (lambda r: put(r, -99.99), True, "missing"),
        (lambda r: put(r, -0.9999, -0.9999), False, "missing"),
        (lambda r: put(r, np.inf), False, "missing"),
    ],
)
def test_numbers_that_are_not_returns_are_refused(load, spoil, log, cause, seed):
    with pytest.raises(ValueError, match=cause):
        load(spoil(noise(seed)), log)


@pytest.mark.parametrize(
    "frame",
    [
        put(noise(), 2.0, 16.25),
        put(noise(), -0.9999, -1.0),
        put(noise().assign(a=np.nan), 2.0, 0.9, 1.4),
        noise().assign(a=0.004),
        np.expm1(noise(freq="D", sd=0.2)),
        np.expm1(noise(freq="YE", sd=1.0)),
    ],
    ids=["squeeze", "bust", "three good periods", "cash", "daily coins", "yearly coins"],
)
def test_real_extremes_load(load, frame):
    np.testing.assert_allclose(load(frame)[["a", "b", "c"]], frame, rtol=1e-12)


@pytest.mark.parametrize(("freq", "sd"), [("D", 0.2), ("YE", 1.0)])
def test_wild_log_returns_load(load, freq, sd):
    frame = noise(freq=freq, sd=sd)
    np.testing.assert_allclose(load(frame, log=True), np.exp(frame) - 1, atol=1e-12)


@pytest.mark.parametrize(
    ("frame", "rate"),
    [(noise(), 0.3), (noise(), 0.05), (noise(freq="B", sd=0.01), 0.02)],
    ids=["per cent", "a year's beside months", "a year's beside days"],
)
def test_a_risk_free_rate_in_another_unit_is_refused(frame, rate, tmp_path):
    frame.assign(rf=rate).to_csv(tmp_path / "r.csv")

    with pytest.raises(ValueError, match="far more than the assets earn"):
        TimeSeriesView(frame, risk_free=pd.Series(rate, frame.index))
    with pytest.raises(ValueError, match="far more than the assets earn"):
        io.read_returns(tmp_path / "r.csv", risk_free="rf")


def test_dear_cash_loads_where_inflation_lifts_the_assets_too():
    frame = noise() + 0.1
    view = TimeSeriesView(frame, risk_free=pd.Series(0.11, frame.index))
    np.testing.assert_allclose(view.returns_frame(), frame - 0.11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_missing_code_is_refused_among_features(dtype):
    features = put(noise(1), -99.99).astype(dtype)
    long = pd.DataFrame({"ret": noise().stack(), "x": features.stack()}).reset_index()
    for build in (
        lambda: TimeSeriesView(noise(), features),
        lambda: TimeSeriesView(noise(), risk_free=features["a"]),
        lambda: CrossSectionView(long, chars=["x"]),
        lambda: CharBlock(long, ["x"]),
        lambda: VintagedBlock(features.assign(ref_date=features.index, vintage=features.index)),
    ):
        with pytest.raises(ValueError, match=r"-99\.99.*missing"):
            build()


def test_a_feature_that_ranges_past_the_missing_code_may_equal_it():
    profits = put(noise(sd=150).round(2), -99.99)
    assert TimeSeriesView(noise(), profits).features_frame().iloc[10, 0] == -99.99


@pytest.mark.parametrize("spoil", [lambda r: 1 + r, lambda r: 100 * (1 + r).cumprod()])
@pytest.mark.parametrize(
    "statistic",
    [
        lambda r, f: wf.sharpe_diff_test(f, r["a"]),
        lambda r, f: wf.return_loss(r["a"], f),
        lambda r, f: wf.certainty_equivalent(r["a"]),
        lambda r, f: wf.performance_fee(f, r["a"], 3),
        lambda r, f: wf.alpha_regression(r["a"], f),
        wf.grs_test,
        wf.fama_macbeth,
    ],
)
def test_statistics_refuse_prices(statistic, spoil):
    with pytest.raises(ValueError, match="prices"):
        statistic(spoil(noise()), noise(1)["a"])


def test_per_cent_is_refused_only_where_it_changes_the_answer():
    a, b = noise()["a"], noise()["b"]
    z = wf.sharpe_diff_test(a, b).z_stat

    assert wf.sharpe_diff_test(100 * a, 100 * b).z_stat == pytest.approx(z)
    with pytest.raises(ValueError, match="per cent"):
        wf.certainty_equivalent(100 * a)
    with pytest.raises(ValueError, match="per cent"):
        wf.performance_fee(100 * a, 100 * b, 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shift", [-1, 1])
def test_alpha_regression_names_the_shift_that_misdated_factors_need(shift):
    factors, portfolio = noise(), noise()["a"] + noise(1, sd=0.01)["a"]

    wf.alpha_regression(portfolio, factors)
    with pytest.warns(UserWarning, match=rf"shift\({shift}\)"):
        wf.alpha_regression(portfolio, factors.shift(-shift))


@pytest.mark.parametrize("freq", ["W-FRI", "ME", "QE"])
def test_a_stray_stamp_in_a_panel_is_refused_as_it_would_void_other_targets(freq):
    panel = noise(freq=freq).stack().rename("ret").reset_index()
    panel.loc[31, "date"] -= pd.Timedelta(days=2)

    with pytest.raises(ValueError, match="dates 'b'"):
        CrossSectionView(panel, chars=[])
