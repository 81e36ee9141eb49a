"""The options that every check shares, and the guarded ways to run an estimator."""

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed, walkforward
from seatrial.conformance._case import EstimatorCase, blamed, predictions
from seatrial.walkforward import TimeSeriesView, WalkForwardSplitter


def sizes(folds):
    return [(len(train.calendar), len(test.calendar)) for train, test in folds.folds]


def test_an_exception_becomes_a_failure_that_keeps_its_cause():
    failure = r"^Stub\.fit raised KeyError: 'gold'"

    with pytest.raises(CheckFailed, match=failure) as caught, blamed("Stub.fit"):
        raise KeyError("gold")

    assert isinstance(caught.value.__cause__, KeyError)


def test_a_failure_is_not_blamed_twice():
    with pytest.raises(CheckFailed, match=r"^As told\.$"), blamed("Stub.fit"):
        raise CheckFailed("As told.")


def test_the_estimator_must_be_an_instance_that_can_fit(make_case, stub):
    for estimator in (type(stub()), "momentum", stub(fit=3)):
        with pytest.raises(TypeError, match="estimator must be an instance with fit"):
            make_case(estimator)


@pytest.mark.parametrize(
    ("option", "value"),
    [("random_state", -1), ("max_calls", 0), ("min_train", 0), ("missing_returns", "drop")],
)
def test_a_bad_option_is_refused_by_name(option, value, make_case):
    with pytest.raises(ValueError, match=option):
        make_case(**{option: value})


def test_the_factory_must_be_a_function_that_repeats_one_view(stub, short):
    lengths = iter([11, 12])

    with pytest.raises(TypeError, match="such as lambda: view, not TimeSeriesView"):
        EstimatorCase(stub(), short())
    with pytest.raises(TypeError, match="must return a view, not DataFrame"):
        EstimatorCase(stub(), pd.DataFrame)
    with pytest.raises(ValueError, match="an equal view on every call"):
        EstimatorCase(stub(), lambda: short(next(lengths)))


def test_any_check_needs_three_dates(make_case, short):
    assert make_case(view=short(3)).n_dates == 3
    with pytest.raises(ValueError, match="needs at least 3 dates; the view has 2"):
        make_case(view=short(2))


@pytest.mark.parametrize(("n_dates", "warm_up"), [(3, 2), (4, 2), (11, 5), (12, 6)])
def test_the_warm_up_is_half_the_dates_and_at_least_two(n_dates, warm_up, make_case, short):
    assert make_case(view=short(n_dates)).min_train == warm_up


def test_no_policy_means_zero(make_case):
    assert make_case(missing_returns=None).missing_returns == "zero"


def test_returns_and_targets_cover_the_history_before_the_calendar(make_case, short):
    returns = short().returns_frame()

    case = make_case(view=short().window(returns.index[9]).tail(4))

    pd.testing.assert_frame_equal(case.returns, returns[:10])
    pd.testing.assert_frame_equal(case.targets, returns[:10].shift(-1))


def test_a_panel_is_laid_out_by_date_and_asset(make_case, short_panel):
    wide = short_panel.panel_frame()["ret"].unstack()

    case = make_case(view=short_panel)

    assert list(case.returns) == ["1", "2", "3"]
    np.testing.assert_array_equal(case.returns, wide)
    np.testing.assert_array_equal(case.targets, wide.shift(-1).where(wide.notna()))


def test_a_reference_is_sorted_and_its_assets_are_text(make_case, short, dates):
    reference = pd.DataFrame({2: [0.2, 0.1]}, dates[[5, 4]])

    case = make_case(view=short(assets=[1, 2]), reference=reference)

    assert list(case.reference["2"].items()) == [(dates[4], 0.1), (dates[5], 0.2)]


def test_a_series_is_a_reference_only_for_a_lone_asset(make_case, short, dates):
    series = pd.Series([0.1], dates[:1])

    for reference in (series, series.to_frame("a")):
        case = make_case(view=short(assets="a"), reference=reference)
        assert case.reference.to_dict("list") == {"a": [0.1]}
    with pytest.raises(TypeError, match="reference must be an origin × asset DataFrame"):
        make_case(view=short(assets="ab"), reference=series)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda table: table.reset_index(drop=True), TypeError, "on a DatetimeIndex"),
        (lambda table: table.assign(gold=0, oil=0), ValueError, "has the asset 'gold', which"),
        (lambda table: table.iloc[[0, 0]], ValueError, "must not repeat"),
        (lambda table: table[["a", "a"]], ValueError, "must not repeat"),
    ],
)
def test_a_reference_with_bad_labels_is_refused(spoil, error, message, make_case, short):
    with pytest.raises(error, match=message):
        make_case(reference=spoil(short().returns_frame()))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"fit": lambda self, view: None}, r"Stub\.fit must return a model .*, not NoneType"),
        ({"fit": lambda self, view: 1 / 0}, r"Stub\.fit raised ZeroDivisionError"),
        ({"capabilities": lambda self: 1 / 0}, r"Stub\.capabilities raised ZeroDivisionError"),
        ({"to_weights": None}, "Stub declares 'to_weights' but has no to_weights method"),
    ],
)
def test_a_model_that_cannot_say_what_it_does_fails(methods, message, make_case, stub):
    with pytest.raises(CheckFailed, match=message):
        _ = make_case(stub(**methods)).capabilities


def test_only_a_forecast_is_taken_on_a_window(make_case, stub, short, dates):
    case, model = make_case(), stub()

    assert case.predict(model, "to_forecast").name == dates[7]
    assert case.predict(model, "to_weights").equals(short().returns_frame())


def test_an_edit_forced_on_a_view_fails_the_method_that_made_it(make_case, stub):
    model = stub(to_weights=lambda self, view: vars(view).update(_horizon=2))

    with pytest.raises(CheckFailed, match=r"Stub\.to_weights changed its view"):
        make_case().predict(model, "to_weights")


@pytest.mark.parametrize(
    ("options", "n_default", "expected"),
    [
        ({}, 1, [(6, 6)]),
        ({}, 3, [(6, 2), (8, 2), (10, 2)]),
        ({"min_train": 10}, 3, [(10, 1), (11, 1)]),
        ({"splitter": WalkForwardSplitter(4, 4)}, 3, [(4, 4), (8, 4)]),
    ],
)
def test_folds_share_the_dates_after_the_warm_up(options, n_default, expected, make_case):
    assert sizes(make_case(**options).folds(n_default=n_default)) == expected


def test_forecast_options_have_defaults_that_the_user_may_override(make_case):
    given = {"min_train": 4, "refit_every": 2}

    assert make_case().forecast_options == {"min_train": 6, "skipna": True, "method": "Stub"}
    assert make_case(forecast_kwargs=given).forecast_options.items() >= given.items()


@pytest.mark.filterwarnings("error")
def test_trying_the_forecast_options_warns_of_nothing(make_case, short):
    gaps = TimeSeriesView(short().returns_frame().shift())

    assert not make_case(view=gaps, forecast_kwargs={"skipna": False}).forecast_options["skipna"]


@pytest.mark.parametrize(
    ("capability", "on_panel", "kind", "table"),
    [
        ("to_weights", False, walkforward.WeightsOutput, "weights"),
        ("to_weights", True, walkforward.PanelWeightsOutput, "weights"),
        ("to_forecast", False, walkforward.ForecastOutput, "forecasts"),
        ("to_pricing", False, walkforward.PricingOutput, "predicted"),
        ("to_pricing", True, walkforward.PricingOutput, "predicted"),
    ],
)
def test_each_capability_meets_its_driver(
    capability, on_panel, kind, table, make_case, stub, short_panel
):
    case = make_case(view=short_panel if on_panel else None)

    output = case.driver(capability, n_folds=1)(stub(capability))

    assert (type(output), output.method) == (kind, "Stub")
    assert predictions(output) is getattr(output, table)


def test_a_trial_needs_a_known_view_of_eight_dates(make_case, short, own_view):
    make_case(view=short(8)).require_runnable()
    with pytest.raises(ValueError, match="at least 8 dates; the view has 7"):
        make_case(view=short(7)).require_runnable()
    with pytest.raises(TypeError, match="needs a TimeSeriesView or a CrossSectionView, not Own"):
        make_case(view=own_view).require_runnable()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"min_train": 12}, "makes no folds"), ({"forecast_kwargs": {"window": 0}}, "window")],
)
def test_a_trial_tries_its_options_before_the_estimator(options, message, make_case):
    with pytest.raises(ValueError, match=message):
        make_case(**options).require_runnable()


def test_forecast_options_are_tried_only_if_given(make_case, short):
    assert make_case(view=short(horizon=7)).require_runnable() is None
