"""What a model must declare and return, and how a breach is told."""

import warnings

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed, walkforward
from seatrial.conformance._contracts import capabilities, engine_roundtrip, output_shapes

CORE = ("to_weights", "to_forecast", "to_pricing")


def test_a_pass_lists_the_core_capabilities(make_case, stub):
    told = capabilities(make_case(stub("to_weights", "to_pricing", "to_density")))

    assert told == "The model declares to_weights and to_pricing, and has the methods to match."


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (["to_weights"], "must return a set, not list"),
        ({"to_surface", 7}, r"declares \['7', 'to_surface'\], and needs one of \['to_weights'"),
    ],
)
def test_capabilities_must_be_a_set_with_a_core_member(declared, message, make_case, stub):
    with pytest.raises(CheckFailed, match=message):
        capabilities(make_case(stub(capabilities=lambda self: declared)))


@pytest.mark.parametrize("check", [output_shapes, engine_roundtrip])
def test_the_drivers_rules_need_a_known_view(check, make_case, own_view):
    with pytest.raises(TypeError, match=f"check_{check.__name__} needs a TimeSeriesView"):
        check(make_case(view=own_view))


def test_sound_outputs_pass_on_either_view(make_case, stub, short_panel):
    for view in (None, short_panel):
        told = output_shapes(make_case(stub(*CORE), view))
        assert told == "Types, labels and weights are as the drivers need them."


@pytest.mark.parametrize(
    ("method", "spoil", "message"),
    [
        ("to_weights", lambda table: table.shift(), "returned the non-finite weight nan"),
        ("expected_returns", lambda table: table.assign(cash=0), "returned the unknown asset"),
        ("forecast", lambda table: table.to_numpy()[-1], "must return a Series by asset"),
        ("forecast", lambda table: table.iloc[-1, ::-1], "in order: a, b and c, not c, b and a"),
        ("forecast", lambda table: table.iloc[-1, :0], "in order: a, b and c, not nothing"),
    ],
)
def test_each_output_is_read_as_its_driver_reads_it(method, spoil, message, make_case, stub):
    estimator = stub(*CORE, **{method: lambda self, view: spoil(view.returns_frame())})

    with pytest.raises(CheckFailed, match=f"^Stub: {method} .*{message}"):
        output_shapes(make_case(estimator))


def test_weights_on_a_panel_are_keyed_by_date_and_asset(make_case, stub, short_panel):
    estimator = stub(to_weights=lambda self, view: self.expected_returns(view).fillna(0))

    with pytest.raises(CheckFailed, match="a Series or a one-column DataFrame on a panel"):
        output_shapes(make_case(estimator, short_panel))


def test_the_round_trip_names_what_it_ran(make_case, stub):
    told = engine_roundtrip(make_case(stub("to_forecast", "to_pricing")))

    assert told == "The driver and the evaluator of to_forecast and to_pricing give valid rows."


@pytest.mark.filterwarnings("error")
def test_the_round_trip_is_one_quiet_fold_of_any_horizon(make_case, stub, short, log, dates):
    def to_weights(self, view):
        warnings.warn("Did not converge.", stacklevel=1)
        log.append(list(view.calendar))
        return view.returns_frame()

    engine_roundtrip(make_case(stub(to_weights=to_weights), short(horizon=2)))

    assert log == [list(dates[6:12])]


def test_a_round_trip_with_nothing_out_of_sample_fails(make_case, stub):
    estimator = stub(to_weights=lambda self, view: view.returns_frame()[:0])

    with pytest.raises(CheckFailed, match="Out of sample, to_weights returned no finite value"):
        engine_roundtrip(make_case(estimator))


def test_so_does_one_that_the_evaluator_refuses(make_case, stub):
    sparse = stub("to_forecast", forecast=lambda self, view: pd.Series({"a": 0.0, "b": np.nan}))

    with pytest.raises(CheckFailed, match="OutOfSampleR2Evaluator raised ValueError"):
        engine_roundtrip(make_case(sparse))


def test_or_whose_rows_are_not_valid(make_case, monkeypatch):
    monkeypatch.setattr(walkforward.SharpeEvaluator, "evaluate", lambda *_: pd.DataFrame())

    with pytest.raises(CheckFailed, match="SharpeEvaluator raised ValueError"):
        engine_roundtrip(make_case())
