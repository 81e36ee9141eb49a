"""By default a driver refuses a model that peeks, and leaves an honest one's numbers alone."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from seatrial import walkforward as wf
from seatrial.causality import LookaheadError

SPLITTER = wf.WalkForwardSplitter(6, 8)
PEEKS = {
    "tomorrow": lambda r: r.shift(-1).fillna(0.0),
    "centred": lambda r: r.rolling(3, center=True, min_periods=1).mean(),
    "scaled by the fold": lambda r: r / r.abs().max(),
    "slightly": lambda r: r + 1e-3 * r.shift(-1).fillna(0.0),
    "sits out losses": lambda r: r[~(r["a"].shift(-1) < 0)],
    "drops the last row": lambda r: r.shift(-1).dropna(),
    "behind noise": lambda r: r.shift(-1).fillna(0) + np.random.default_rng().normal(0, 1e-4),
}


@pytest.mark.parametrize("driver", [wf.backtest_weights, wf.backtest_pricing])
@pytest.mark.parametrize("peek", PEEKS)
def test_a_peek_is_refused(view, rule, driver, peek):
    model = rule(lambda _, view: PEEKS[peek](view.returns_frame()), "to_weights", "to_pricing")
    with pytest.raises(LookaheadError, match=r"point_in_time=True.*fold 1"):
        driver(model, view, SPLITTER, method="m")


def test_a_peek_is_refused_on_a_panel_and_from_a_worker(panel_view, rule):
    def tomorrow(_, view):
        return view.panel_frame()["ret"].groupby("asset").shift(-1).fillna(0.0)

    def survivors(_, view):
        return pd.Series(1.0, view.aligned()[0])

    for peek, n_jobs in ((tomorrow, 1), (survivors, 2)):
        with pytest.raises(LookaheadError, match="its output for '1' on"):
            wf.backtest(rule(peek), panel_view, SPLITTER, method="m", n_jobs=n_jobs)


@pytest.mark.parametrize("phase", range(10))
def test_a_peek_on_every_tenth_date_is_caught(rule, phase):
    dates = pd.bdate_range("2000-01-03", periods=1000)
    view = wf.TimeSeriesView(pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, 1000), dates))

    def sometimes(_, view):
        returns = view.returns_frame()
        peeks = view.calendar.isin(dates[phase::10])[:, None]
        return returns.where(~peeks, returns.shift(-1).fillna(0.0))

    with pytest.raises(LookaheadError):
        wf.backtest_weights(rule(sometimes), view, wf.WalkForwardSplitter(100, 25), method="m")


class Counting:
    """Honest, though its answer depends on how often it was asked."""

    def fit(self, view):
        self.rng = np.random.default_rng(0)
        return self

    def capabilities(self):
        return {"to_weights"}

    def to_weights(self, view):
        return pd.DataFrame(self.rng.random((len(view.calendar), 3)), view.calendar, view.assets)


def test_honest_models_keep_their_numbers(view, rule):
    def rounds_by_batch(_, view):
        return view.returns_frame() * (1 + 1e-7 * len(view.calendar))

    def needs_three_rows(_, view):
        returns = view.returns_frame()
        return returns.cumsum() + 0 * returns.iloc[2]

    with warnings.catch_warnings(action="error"):
        for model in (Counting(), rule(rounds_by_batch), rule(needs_three_rows)):
            expected = pd.concat(model.fit(a).to_weights(b) for a, b in SPLITTER.split(view))
            output = wf.backtest_weights(model, view, SPLITTER, method="m")
            assert_frame_equal(output.weights, expected[:-1], check_exact=True, check_freq=False)


def test_a_model_on_the_global_generator_keeps_its_draws_and_is_not_accused(view, rule):
    model = rule(lambda _, view: view.returns_frame() * 0 + np.random.random())  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    with pytest.warns(UserWarning, match="spot checks"):
        output = wf.backtest_weights(model, view, SPLITTER, method="m")
    assert output.weights["a"].unique().tolist() == np.random.RandomState(0).random(3).tolist()


def test_expected_returns_may_name_an_asset_before_it_lists(panel_view, rule):
    model = rule(lambda _, view: pd.DataFrame(0.01, view.calendar, view.assets), "to_pricing")
    assert "7" in wf.backtest_pricing(model, panel_view, SPLITTER, method="m").predicted
