"""What the look-ahead check asks of the probe, and how it tells the answer."""

from types import SimpleNamespace

import numpy as np
import pytest

from seatrial import CheckFailed
from seatrial.causality import ProbeReport
from seatrial.causality._edits import Edit
from seatrial.conformance import _lookahead
from seatrial.conformance._lookahead import no_lookahead


@pytest.fixture
def probe(monkeypatch):
    """Stand in for the probe: keep each request, and answer it with `report`."""
    stand_in = SimpleNamespace(requests=[], report=ProbeReport((), 10, 0, 9))

    def investigate(outputs, timeline, **options):
        stand_in.requests.append(SimpleNamespace(outputs=outputs, timeline=timeline, **options))
        return stand_in

    monkeypatch.setattr(_lookahead, "investigate", investigate)
    return stand_in


def test_it_needs_a_known_view_of_eight_dates(make_case, short, own_view, probe):
    assert no_lookahead(make_case(view=short(8)))
    with pytest.raises(ValueError, match="check_no_lookahead needs at least 8 dates"):
        no_lookahead(make_case(view=short(7)))
    with pytest.raises(TypeError, match="check_no_lookahead needs a TimeSeriesView"):
        no_lookahead(make_case(view=own_view))


def test_a_pass_counts_every_call_that_the_probes_made(make_case, stub, log):
    def to_weights(self, view):
        log.append(view)
        return view.returns_frame()

    told = no_lookahead(make_case(stub(to_weights=to_weights), max_calls=8))

    # The last call is the test of foresight.
    assert told == f"No look-ahead found in {len(log) - 1} calls."


def test_a_reference_closes_that_gap_and_is_only_for_forecasts(make_case, stub, short, probe):
    reference = short().returns_frame()

    told = no_lookahead(make_case(stub("to_forecast", "to_pricing"), reference=reference))

    assert told == (
        "No look-ahead found in 30 calls. "
        "The reference matches the driver's forecasts at 6 origins."
    )
    with pytest.raises(ValueError, match="is for forecasts, which Stub does not make"):
        no_lookahead(make_case(reference=reference))


@pytest.mark.parametrize("on_panel", [False, True])
def test_foresight_is_tested_for_every_capability(
    on_panel, make_case, stub, short_panel, probe, monkeypatch, log
):
    monkeypatch.setattr(_lookahead, "require_no_foresight", lambda case, each: log.append(each))

    no_lookahead(make_case(stub("to_weights", "to_forecast"), short_panel if on_panel else None))

    assert log == ["to_weights", "to_forecast"]


def test_refits_may_alter_only_what_follows_the_training_window(make_case, short, probe):
    no_lookahead(make_case())

    timeline = probe.requests[1].timeline
    assert len(timeline.build(Edit("truncate", 8)).calendar) == 8
    with pytest.raises(LookupError):
        timeline.build(Edit("truncate", 7))


def test_a_refitted_forecast_is_dated_at_its_origin(make_case, stub, short, probe):
    no_lookahead(
        make_case(stub("to_forecast", forecast=lambda self, view: {"a": len(view.calendar)}))
    )

    (refits,) = probe.requests
    assert refits.outputs(short()).to_dict() == {"a": {short().calendar[7]: 8}}


def test_the_model_fitted_to_the_past_must_be_a_model_too(make_case, stub, probe):
    estimator = stub(fit=lambda self, view: self if len(view.calendar) == 12 else None)

    with pytest.raises(CheckFailed, match="must return a model with capabilities"):
        no_lookahead(make_case(estimator))


def test_expected_returns_count_only_while_an_asset_is_listed(stub, short_panel):
    wide = short_panel.panel_frame()["ret"].unstack()
    model = stub(expected_returns=lambda self, view: wide.fillna(9).iloc[1:, ::-1])

    judged = _lookahead._dated_output(model, "to_pricing", short_panel)

    assert list(judged) == ["3", "2", "1"]
    np.testing.assert_array_equal(judged, wide.iloc[1:, ::-1])


def test_other_outputs_are_judged_as_they_are(stub, short, short_panel):
    gaps = short().returns_frame().shift()
    model = stub(expected_returns=lambda self, view: gaps, to_weights=lambda self, view: gaps)

    assert _lookahead._dated_output(model, "to_pricing", short()) is gaps
    assert _lookahead._dated_output(model, "to_weights", short_panel) is gaps


def test_a_model_that_could_never_be_compared_has_not_passed(make_case, probe):
    probe.report = ProbeReport((), 10, 9, 0)

    with pytest.raises(CheckFailed, match="to_weights gave no value to compare on any window"):
        no_lookahead(make_case())


def test_an_exception_on_the_real_view_fails_the_check(make_case, stub):
    with pytest.raises(CheckFailed, match="Probing to_weights raised ZeroDivisionError"):
        no_lookahead(make_case(stub(to_weights=lambda self, view: 1 / 0)))
