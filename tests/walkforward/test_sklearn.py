import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from seatrial import walkforward as wf


@pytest.mark.parametrize("horizon", [1, 2])
def test_each_asset_gets_a_ridge_on_its_realised_targets(returns, features, horizon):
    returns.iloc[7, 0] = features.iloc[4, 1] = np.nan
    ridge = Ridge(alpha=2.0)
    view = wf.TimeSeriesView(returns, blocks=[wf.FeatureBlock(features, lag=1)], horizon=horizon)
    output = wf.backtest_forecast(
        wf.from_sklearn(ridge), view, min_train=25, method="m", skipna=True
    )

    x = features.shift(1).to_numpy()
    for t in range(24, 30 - horizon):
        for asset, column in returns.items():
            y = np.array([np.prod(1 + column.to_numpy()[s + 1 :][:horizon]) - 1 for s in range(30)])
            rows = [s for s in range(t - horizon + 1) if np.isfinite(x[s].sum() + y[s])]
            centred = x[rows] - x[rows].mean(axis=0)
            slopes = np.linalg.solve(centred.T @ centred + 2 * np.eye(2), centred.T @ y[rows])
            expected = y[rows].mean() + (x[t] - x[rows].mean(axis=0)) @ slopes
            assert_allclose(output.forecasts.loc[returns.index[t], asset], expected)
    assert not hasattr(ridge, "coef_")


@pytest.mark.parametrize(
    ("regressor", "copes"),
    [
        (Ridge(), False),
        (make_pipeline(StandardScaler(), Ridge()), False),
        (make_pipeline(SimpleImputer(), Ridge()), True),
        (DecisionTreeRegressor(), True),
    ],
)
def test_a_missing_feature_gives_nan_unless_the_regressor_copes(
    returns, features, regressor, copes
):
    features.iloc[[5, -1], 0] = np.nan
    view = wf.TimeSeriesView(returns, features)
    assert wf.from_sklearn(regressor).fit(view).forecast(view).notna().tolist() == [copes] * 3


def test_features_reach_a_pipeline_by_name(view, returns, features):
    picks = make_pipeline(make_column_transformer(("passthrough", ["z"])), Ridge())
    alone = wf.TimeSeriesView(returns, features[["z"]])
    assert_allclose(
        wf.from_sklearn(picks).fit(view).forecast(view),
        wf.from_sklearn(Ridge()).fit(alone).forecast(alone),
    )


def test_a_warm_up_gives_nan_and_two_lags_may_share_names(returns, features):
    view = wf.TimeSeriesView(returns, blocks=[wf.FeatureBlock(features, lag=k) for k in (0, 24)])
    output = wf.backtest_forecast(wf.from_sklearn(Ridge()), view, min_train=23, method="m")
    assert output.forecasts["a"].isna().tolist() == [True] * 3 + [False] * 4


def test_what_cannot_forecast_is_refused(returns, panel):
    for wrong in (Ridge, StandardScaler(), LogisticRegression()):
        with pytest.raises(TypeError):
            wf.from_sklearn(wrong)
    with pytest.raises(ValueError, match="no features"):
        wf.from_sklearn(Ridge()).fit(wf.TimeSeriesView(returns))
    with pytest.raises(ValueError, match="no characteristics"):
        wf.from_sklearn(Ridge()).fit(wf.CrossSectionView(panel, chars=[]))


@pytest.mark.parametrize(("horizon", "window"), [(1, None), (2, 8)])
def test_on_a_panel_one_model_is_pooled_over_the_assets(panel, dates, horizon, window):
    view = wf.CrossSectionView(panel, chars=["size"], horizon=horizon)
    output = wf.backtest(wf.from_sklearn(Ridge()), view, min_train=8, window=window, method="m")

    size, ret = (panel.pivot(index="date", columns="asset", values=v) for v in ("size", "ret"))
    target = (1 + ret).rolling(horizon).apply(np.prod).shift(-horizon) - 1
    for row in range(7, 30 - horizon):
        first = row + 1 - window if window else 0
        past = slice(first, row + 1 - horizon)
        rows = pd.DataFrame({"x": size[past].stack(), "y": target[past].stack()}).dropna()
        line = Ridge().fit(rows[["x"]], rows["y"])
        listed = size.iloc[row] * 0
        expected = {
            "forecasts": line.intercept_ + line.coef_[0] * size.iloc[row],
            "realized": target.iloc[row] + listed,
            "benchmark": (1 + np.nanmean(ret[first : row + 1])) ** horizon - 1 + listed,
        }
        for name, values in expected.items():
            np.testing.assert_allclose(getattr(output, name).loc[dates[row]], values, rtol=1e-9)


def test_a_panel_of_short_lives_is_scored_where_its_assets_are_listed(dates):
    rng = np.random.default_rng(0)
    keys = [(dates[row], born) for born in range(25) for row in range(born, born + 6)]
    panel = pd.DataFrame(keys, columns=["date", "asset"]).assign(x=rng.normal(size=150))
    panel["ret"] = (0.02 * panel.groupby("asset")["x"].shift()).fillna(0.0)
    view = wf.CrossSectionView(panel, chars=["x"])
    output = wf.backtest_forecast(wf.from_sklearn(Ridge(1e-9)), view, min_train=5, method="m")

    assert wf.OutOfSampleR2Evaluator("zero").evaluate(output)["value"][0] == pytest.approx(100)
    assert wf.ICEvaluator().evaluate(output)["value"][0] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_characteristics_of_pure_noise_do_not_beat_a_panels_benchmark(seed):
    keys = [pd.date_range("2000-01-31", periods=48, freq="ME"), range(100)]
    values = np.random.default_rng(seed).normal(0.01, 0.1, (4800, 2))
    index = pd.MultiIndex.from_product(keys, names=["date", "asset"])
    view = wf.CrossSectionView(pd.DataFrame(values, index, ["x", "ret"]), chars=["x"])
    output = wf.backtest(wf.from_sklearn(Ridge()), view, min_train=12, refit_every=6, method="m")

    assert wf.OutOfSampleR2Evaluator().evaluate(output)["value"][0] < 0.5
    assert wf.ClarkWestEvaluator().evaluate(output)["value"][0] < 3
