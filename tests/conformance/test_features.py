"""A feature that already holds later returns does not pass, and a merely useful one does."""

import numpy as np
import pandas as pd
import pytest

import seatrial
from seatrial import walkforward as wf

DATES = pd.date_range("2000-01-31", periods=120, freq="ME", name="date")


class Silent:
    def fit(self, view):
        return self

    def capabilities(self):
        return {"to_forecast"}

    def forecast(self, view):
        return pd.Series(0.0, view.assets)


def noise(seed):
    values = np.random.default_rng(seed).normal(0.005, 0.05, (120, 3))
    return pd.DataFrame(values, DATES, pd.Index(list("abc"), name="asset"))


def judge(returns, feature, panel):
    if panel:
        columns = {"other": noise(9).stack(), "x": feature.stack(), "ret": returns.stack()}
        view = wf.CrossSectionView(pd.DataFrame(columns), chars=["other", "x"])
    else:
        view = wf.TimeSeriesView(returns, pd.DataFrame({"other": noise(9)["a"], "x": feature["b"]}))
    report = seatrial.validate_estimator(Silent(), lambda: view, min_train=110, max_calls=4)
    return report["no_lookahead"]


@pytest.mark.parametrize("panel", [False, True])
@pytest.mark.parametrize(
    ("build", "status"),
    [
        (lambda r: r.shift(-1), "fail"),
        (lambda r: -100 * r.shift(-3), "fail"),
        (lambda r: r.rolling(11, center=True).mean(), "warn"),
        (lambda r: np.log1p(r).cumsum().shift(-1), "warn"),
        (lambda r: r.rolling(6).sum().shift(-6), "warn"),
        (lambda r: r, "pass"),
        (lambda r: np.log1p(r).cumsum(), "pass"),
        (lambda r: r.rolling(12).mean(), "pass"),
        (lambda r: 0.4 * r.shift(-1) + noise(1), "pass"),
        (lambda r: r * np.nan, "pass"),
    ],
)
def test_features_are_judged_by_what_they_know(build, status, panel):
    check = judge(noise(0), build(noise(0)), panel)

    assert check.status == status
    assert ("'x'" in check.detail) == (status != "pass")


@pytest.mark.parametrize("panel", [False, True])
def test_a_slow_return_may_follow_prices(panel):
    bills = noise(0).ewm(alpha=0.02).mean()

    assert judge(bills, bills.cumsum(), panel).status == "pass"
