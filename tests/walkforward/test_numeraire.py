"""The same calls give numeraire's labels and numbers, where release 0.2.2 has the same rules."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from seatrial import walkforward

numeraire = pytest.importorskip("numeraire")
pytest.importorskip("numeraire.baselines")


def assert_same(ours, theirs):
    if isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, pd.DataFrame | pd.Series):
        assert_same((*ours.axes, ours.to_numpy()), (*theirs.axes, theirs.to_numpy()))
    elif isinstance(ours, np.ndarray) and ours.dtype == float:
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12, strict=True)
    else:
        assert list(ours) == list(theirs)


def compare(run):
    assert_same(run(walkforward), run(numeraire))


def scored(evaluator, output):
    row = evaluator.evaluate(output)
    labels = ["method", "date", "metric", "universe", "capability", "protocol", "data_vintage"]
    return row["value"].to_numpy(), row[labels].iloc[0].tolist()


@pytest.mark.parametrize("horizon", [1, 3])
def test_views(returns, features, panel, dates, horizon):
    def run(library):
        blocks = [library.FeatureBlock(features[::2], lag=2), library.FeatureBlock(features)]
        series = library.TimeSeriesView(
            returns, blocks=blocks, horizon=horizon, risk_free=features["x"] / 1000
        )
        late = library.CharBlock(panel.rename(columns={"size": "old"}), ["old"], lag=2)
        cross = library.CrossSectionView(panel, chars=["size"], char_blocks=[late], horizon=horizon)
        series, cross = (view.between(dates[1], dates[24]) for view in (series, cross))
        tensor = cross.to_tensor()
        return (
            (series.returns_frame(), series.aligned(), series.feature_names),
            (series.features_asof(dates[9]), series.target_asof(dates[9], 2)),
            (cross.panel_frame(), cross.aligned(), cross.assets, cross.universe(dates[15])),
            (cross.features_asof(dates[9]), cross.target_asof(dates[18])),
            (tensor.dates, tensor.features, tensor.returns, tensor.mask.ravel()),
        )

    compare(run)


@pytest.mark.parametrize("horizon", [1, 2])
@pytest.mark.parametrize("folds", [(6, 4), (8, 5, False, 1)])
@pytest.mark.parametrize("name", ["EqualWeight", "MinVariance", "MeanVariance"])
def test_weights(returns, name, folds, horizon):
    def run(library):
        view, rule = (
            library.TimeSeriesView(returns, horizon=horizon),
            getattr(library.baselines, name),
        )
        output = library.backtest(rule(), view, library.WalkForwardSplitter(*folds), method="m")
        sharpe = scored(library.SharpeEvaluator(12 // horizon), output)
        return output.weights, output.realized, output.strategy_returns(), sharpe

    compare(run)


def test_panel(panel, rule):
    def stayers(train, view):
        return view.panel_frame().query("asset in (1, 7, 11)")["size"]

    def run(library):
        view, estimator = library.CrossSectionView(panel, chars=["size"]), rule(stayers)
        output = library.backtest(estimator, view, library.WalkForwardSplitter(6, 4), method="m")
        sharpe = scored(library.SharpeEvaluator(), output)
        return output.weights, output.realized, output.strategy_returns(), sharpe

    compare(run)


@pytest.mark.parametrize("options", [{}, {"window": 7, "refit_every": 3}, {"min_train": 1}])
def test_forecasts(returns, rule, options):
    def run(library):
        estimator = rule(
            lambda a, b: a.returns_frame().max() * b.returns_frame().sum(), "to_forecast"
        )
        view = library.TimeSeriesView(returns)
        output = library.backtest_forecast(estimator, view, method="m", config=options, **options)
        r2 = [scored(library.OutOfSampleR2Evaluator(b), output) for b in ("historical", "zero")]
        return output.forecasts, output.realized, output.benchmark, *r2, [output.run_id]

    compare(run)


@pytest.mark.filterwarnings("ignore:.*slope is negative")
@pytest.mark.parametrize("in_sample", [False, True])
def test_pricing(returns, rule, in_sample):
    def run(library):
        estimator = rule(
            lambda a, b: (b.returns_frame() + a.returns_frame().std()).sort_index(axis=1),
            "to_pricing",
        )
        splitter = None if in_sample else library.WalkForwardSplitter(5, 1)
        view = library.TimeSeriesView(returns, horizon=2)
        output = library.backtest(estimator, view, splitter, method="m", in_sample=in_sample)
        return (
            output.predicted,
            output.realized,
            scored(library.CrossSectionalR2Evaluator(), output),
        )

    compare(run)
