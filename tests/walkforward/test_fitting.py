"""Isolation of fits, workers, and errors that say where."""

import copy

import numpy as np
import pytest
from joblib import parallel_config
from pandas.testing import assert_frame_equal, assert_series_equal

from seatrial import walkforward as wf

SPLITTER = wf.WalkForwardSplitter(10, 5)


@pytest.fixture
def warm_start():
    # Local, so that it reaches a worker by value, as a class from a notebook must.
    class WarmStart:
        def __init__(self):
            self.seen = []

        def fit(self, view):
            self.seen.append(len(view.calendar))
            return self

        def capabilities(self):
            return {"to_weights", "to_forecast", "to_pricing"}

        def to_weights(self, view):
            return view.returns_frame().cumsum() * sum(self.seen)

        expected_returns = to_weights

        def forecast(self, view):
            return self.to_weights(view).iloc[-1]

    return WarmStart


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_no_fit_sees_another_and_workers_change_no_bit(view, panel_view, warm_start, backend):
    class OnPanel(warm_start):
        def to_weights(self, view):
            return view.panel_frame()["size"] * sum(self.seen)

    estimator = warm_start()

    def run(**options):
        options["method"] = "m"
        return [
            wf.backtest_weights(estimator, view, SPLITTER, **options).weights,
            wf.backtest_pricing(estimator, view, SPLITTER, **options).predicted,
            wf.backtest_forecast(estimator, view, min_train=3, refit_every=4, **options).forecasts,
            wf.backtest_panel(
                OnPanel(), panel_view, SPLITTER, missing_returns="zero", **options
            ).weights.to_frame(),
        ]

    serial = run()
    with parallel_config(backend=backend):
        for one, other in zip(serial, run(n_jobs=2), strict=True):
            assert_frame_equal(one, other, check_exact=True)
    assert estimator.seen == []
    assert_series_equal(serial[0].iloc[15], 25 * view.returns_frame().iloc[25])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failed_copy_is_a_type_error_with_its_cause(view, warm_start, n_jobs):
    class Uncopyable(warm_start):
        def __deepcopy__(self, memo):
            raise OSError("socket")

    with pytest.raises(TypeError, match=r"mine: .*deepcopy") as caught:
        wf.backtest_weights(Uncopyable(), view, SPLITTER, method="mine", n_jobs=n_jobs)
    assert isinstance(caught.value.__cause__, OSError)


@pytest.mark.parametrize(
    ("error", "n_jobs"), [(np.linalg.LinAlgError("boom"), 1), (OSError(2, "boom"), 2)]
)
def test_a_failing_fold_is_named_with_its_dates(view, warm_start, n_jobs, error):
    class Fails(warm_start):
        def fit(self, view):
            if len(view.calendar) == 20:
                raise copy.copy(error)
            return self

    where = "fold 3 of m: train 2000-01-31 to 2001-08-31, test 2001-09-30 to 2002-01-31"
    with pytest.raises(type(error), match=rf"boom\s\[{where}\]"):
        wf.backtest_weights(Fails(), view, SPLITTER, method="m", n_jobs=n_jobs)
    with pytest.raises(type(error), match="origin 2001-08-31 of m: train 2000-01-31 to"):
        wf.backtest_forecast(Fails(), view, min_train=5, method="m")
