"""Which fits are compared, how closely, and which cause a difference is put down to."""

import threading
import warnings

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed
from seatrial.conformance._case import EstimatorCase
from seatrial.conformance._state import determinism, fit_independence, fold_isolation

ROUNDING = 1e-13


@pytest.fixture
def recorder(stub, log):
    """Build an estimator that logs each training view, and holds `level(log)` of every asset."""

    def build(level=lambda log: 1.0):
        def fit(self, view):
            log.append(view)
            self.level = level(log)
            return self

        return stub(fit=fit, to_weights=constant)

    return build


def constant(self, view):
    return pd.DataFrame({"a": self.level}, view.calendar)


def test_the_other_data_follows_the_seed(make_case, recorder, log):
    for seed in (0, 0, 1):
        fit_independence(make_case(recorder(), random_state=seed))

    first, again, other = (view.returns_frame() for view in log[6::8])
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("odd_fit", "message"),
    [
        (2, "from one first fit to another: .* Seed its randomness"),
        (4, "when a fit is repeated: .* Start every fit afresh"),
        (6, "after a fit on the whole view: .* Start every fit afresh"),
        (8, "after a fit on other data for the same dates: .* Start every fit afresh"),
    ],
)
def test_a_fit_that_differs_by_rounding_is_not_independent(odd_fit, message, make_case, recorder):
    estimator = recorder(lambda log: 1 + ROUNDING * (len(log) == odd_fit))

    with pytest.raises(CheckFailed, match=f"^The output of to_weights differs {message}"):
        fit_independence(make_case(estimator))


@pytest.mark.parametrize("forgets_on_refit", [False, True])
def test_what_the_other_fits_predict_counts_as_state(forgets_on_refit, make_case, stub):
    def fit(self, view):
        self.n_dates = len(view.calendar)
        self.fits = getattr(self, "fits", 0) + 1
        return self

    def to_weights(self, view):
        if self.n_dates == 12 and (self.fits == 1) == forgets_on_refit:
            self.level = 2.0
        return constant(self, view)

    when = "after a fit on the whole view" if forgets_on_refit else "when a fit is repeated"
    with pytest.raises(CheckFailed, match=when):
        fit_independence(make_case(stub(fit=fit, to_weights=to_weights, level=1.0)))


def test_an_estimator_may_refuse_made_up_data(make_case, recorder, log):
    fit_independence(make_case(recorder(lambda log: 1 / (len(log) != 7))))

    assert len(log) == 8


def test_a_view_of_another_class_has_no_made_up_twin(make_case, recorder, own_view, log):
    fit_independence(make_case(recorder(), own_view))

    assert [len(view.calendar) for view in log] == [8, 8, 12, 8, 12, 8]


def test_independence_needs_four_dates(make_case, short):
    assert fit_independence(make_case(view=short(4)))
    with pytest.raises(ValueError, match="check_fit_independence needs at least 4 dates"):
        fit_independence(make_case(view=short(3)))


def test_capabilities_must_not_change_between_fits(make_case, stub):
    def fit(self, view):
        self.offers = {"to_pricing" if hasattr(self, "offers") else "to_weights"}
        return self

    with pytest.raises(CheckFailed, match="capabilities differ between fits on equal views"):
        determinism(make_case(stub(fit=fit, capabilities=lambda self: self.offers)))


def test_determinism_allows_rounding_between_fits_and_no_more(make_case, recorder):
    told = determinism(make_case(recorder(lambda log: 1 + ROUNDING * len(log))))

    assert told == "Repeated fits and repeated predictions agree."
    with pytest.raises(CheckFailed, match=r"between fits on equal views: .* Seed its randomness"):
        determinism(make_case(recorder(lambda log: 1 + 1e-8 * len(log))))


def test_and_likewise_between_predictions(make_case, stub):
    def drifting(step):
        def to_weights(self, view):
            self.level += step
            return constant(self, view)

        return make_case(stub(to_weights=to_weights, level=1.0))

    assert determinism(drifting(ROUNDING))
    with pytest.raises(CheckFailed, match=r"when it is called again: .* as it predicts"):
        determinism(drifting(1e-8))


@pytest.mark.parametrize(("odd_fit", "when"), [(7, "run in threads"), (10, "are run again")])
def test_a_run_of_the_folds_that_differs_is_named(odd_fit, when, make_case, recorder):
    estimator = recorder(lambda log: 1 + ROUNDING * (len(log) >= odd_fit))

    with pytest.raises(CheckFailed, match=f"when folds {when}: .* on its own model"):
        fold_isolation(make_case(estimator))


@pytest.mark.filterwarnings("error")
def test_the_drivers_warnings_are_not_the_business_of_isolation(make_case, stub):
    def to_weights(self, view):
        if len(view.calendar) < 12:
            warnings.warn("A short fold.", stacklevel=1)
        return view.returns_frame()

    assert fold_isolation(make_case(stub(to_weights=to_weights)))


def test_isolation_needs_a_known_view(make_case, own_view):
    with pytest.raises(TypeError, match="check_fold_isolation needs a TimeSeriesView"):
        fold_isolation(make_case(view=own_view))


def test_isolation_needs_two_folds_unless_it_only_forecasts(make_case, stub):
    assert fold_isolation(make_case(min_train=10))
    assert fold_isolation(make_case(stub("to_forecast"), min_train=11))
    with pytest.raises(ValueError, match="needs at least two folds, and got 1"):
        fold_isolation(make_case(min_train=11))


def test_an_estimator_must_bear_copying(make_case, stub):
    estimator = stub()
    estimator.lock = threading.Lock()

    with pytest.raises(CheckFailed, match="a deepcopy of Stub, but copying failed"):
        fold_isolation(make_case(estimator))


@pytest.mark.parametrize("adds_a_name", [False, True])
def test_a_copy_must_not_be_the_original(adds_a_name, make_case, stub):
    def fit(self, view):
        setattr(self, f"view_{len(vars(self))}" if adds_a_name else "view", view.tail(1))
        return self

    estimator = stub(fit=fit, __deepcopy__=lambda self, memo: self)
    estimator.window = 5

    with pytest.raises(CheckFailed, match="fitted the original too"):
        fold_isolation(make_case(estimator))


def test_parameters_that_a_fit_leaves_alone_are_fine(make_case, stub):
    estimator = stub()
    estimator.window = 5

    assert fold_isolation(make_case(estimator))


def test_fitting_one_copy_must_not_move_another(make_case, stub):
    def fit(self, view):
        type(self).level = 1 + ROUNDING * len(view.calendar)
        return self

    with pytest.raises(CheckFailed, match="when another copy is fitted"):
        fold_isolation(make_case(stub(fit=fit, to_weights=constant)))


def test_a_model_that_changes_as_it_predicts_is_not_said_to_share_state(stub, short):
    def to_weights(self, view):
        self.level = np.nextafter(self.level, 2)
        return constant(self, view)

    estimator = stub("to_weights", "to_pricing", to_weights=to_weights, level=1.0)

    assert fold_isolation(EstimatorCase(estimator, short))
