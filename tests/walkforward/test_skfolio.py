"""skfolio's optimizers run as portfolio rules."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import seatrial
from seatrial import walkforward as wf

optimization = pytest.importorskip("skfolio.optimization")
SPLITTER = wf.WalkForwardSplitter(18, 6, expanding=False)


@pytest.mark.parametrize("selects", [False, True])
def test_the_weights_are_those_of_skfolios_own_walk(returns, selects):
    from skfolio.model_selection import WalkForward, cross_val_predict
    from skfolio.pre_selection import SelectKExtremes

    optimizer = optimization.MeanRisk()
    if selects:
        optimizer = make_pipeline(SelectKExtremes(k=2), optimizer)
    with config_context(transform_output="pandas"):
        folds = cross_val_predict(optimizer, returns, cv=WalkForward(test_size=6, train_size=18))
    expected = pd.DataFrame([fold.weights_dict for fold in folds], columns=returns.columns).fillna(
        0
    )

    view = wf.TimeSeriesView(returns)
    for rule, splitter in (
        (wf.from_skfolio(optimizer), SPLITTER),
        (wf.from_skfolio(optimizer, window=18), wf.WalkForwardSplitter(18, 6)),
    ):
        output = wf.backtest(rule, view, splitter, method="m")
        assert_allclose(output.weights, expected.loc[[0] * 6 + [1] * 5], atol=1e-9)


def test_a_frontier_is_not_a_portfolio(view):
    with pytest.raises(ValueError, match="one portfolio"):
        wf.from_skfolio(optimization.MeanRisk(efficient_frontier_size=3)).fit(view)


@pytest.mark.parametrize(
    "stranger", [Ridge(), make_pipeline(Ridge()), optimization.MeanRisk(), len]
)
def test_what_is_no_estimator_is_told_of_the_adapters(view, stranger):
    for call in (
        lambda: seatrial.validate_estimator(stranger, lambda: view),
        lambda: wf.backtest(stranger, view, SPLITTER, method="m"),
        lambda: wf.backtest_weights(stranger, view, SPLITTER, method="m"),
        lambda: wf.backtest_forecast(stranger, view, method="m"),
    ):
        with pytest.raises(TypeError, match=r"from_sklearn.*from_skfolio"):
            call()
