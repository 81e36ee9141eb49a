import dataclasses
import hashlib
import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from seatrial import walkforward as wf
from seatrial.walkforward.baselines import EqualWeight

LABELS = ("m", "hash", "vintage", "run")
DATES = pd.date_range("2020-01-31", periods=2, freq="ME", name="date")

cell = st.tuples(st.sampled_from([-2, -0.5, 0, 0.25, 1]), st.sampled_from([-0.1, 0.3, math.nan]))


def score_one_date(cells, policy):
    weights = []
    for weight, outcome in cells:
        leg = [(w, y) for w, y in cells if w * weight > 0]
        left = sum(w for w, y in leg if not math.isnan(y))
        if weight and math.isnan(outcome) and policy == "error":
            return None
        if weight and policy == "renormalize_legs":
            if not left:
                return None
            weight = 0 if math.isnan(outcome) else weight * sum(w for w, _ in leg) / left
        weights.append(weight)
    return weights, sum(
        w * y for w, (_, y) in zip(weights, cells, strict=True) if not math.isnan(y)
    )


@pytest.mark.parametrize("policy", ["error", "zero", "renormalize_legs"])
@given(st.lists(cell, min_size=8, max_size=8), st.booleans())
def test_policies_follow_their_definitions(policy, cells, long):
    weights, realized = (
        pd.DataFrame(np.reshape(values, (2, 4)), DATES).rename_axis(columns="asset")
        for values in zip(*cells, strict=True)
    )
    if long:
        tables = [each.stack(future_stack=True)[::-1] for each in (weights, realized)]
        output = wf.PanelWeightsOutput(*tables, *LABELS, missing_returns=policy)
    else:
        output = wf.WeightsOutput(weights, realized, *LABELS, missing_returns=policy)
    expected = [score_one_date(cells[:4], policy), score_one_date(cells[4:], policy)]

    if None in expected:
        with pytest.raises(ValueError, match=str(DATES[expected.index(None)].date())):
            output.strategy_returns()
    else:
        scoring = np.ravel(output.scoring_weights().sort_index())
        assert_allclose(scoring, expected[0][0] + expected[1][0])
        assert_allclose(output.strategy_returns(), [row[1] for row in expected], atol=1e-14)
        assert output.strategy_returns().name == "strategy_return"
    assert np.ravel(output.weights.sort_index()).tolist() == [weight for weight, _ in cells]


def test_a_missing_held_return_is_neither_zeroed_nor_dropped_in_silence(returns):
    returns.iloc[15, :2] = returns.iloc[20, 0] = np.nan

    def run(**options):
        view, splitter = wf.TimeSeriesView(returns), wf.WalkForwardSplitter(10, 10)
        return wf.backtest_weights(EqualWeight(), view, splitter, method="m", **options)

    with pytest.raises(ValueError, match=r"2001-03-31 \('c' and 'a'\).*missing_returns"):
        run()
    with pytest.raises(ValueError, match="missing_returns='drop'"):
        run(missing_returns="drop")
    with pytest.raises(ValueError, match="conflicts"):
        run(missing_returns="zero", config={"missing_returns": "error"})
    for policy, renormalized in [("zero", 0), ("renormalize_legs", 2)]:
        output = run(missing_returns=policy, config={"missing_returns": policy})
        counts = [
            output.meta[key] for key in ("missing_held", "missing_dates", "renormalized_dates")
        ]
        assert counts == [3, 2, renormalized]
        assert len(output.strategy_returns()) == 19
        assert output.config_hash == wf.config_hash({"missing_returns": policy})


@pytest.mark.parametrize(
    ("tables", "error", "message"),
    [
        (lambda r: (r, r[["a", "b", "c"]]), ValueError, "weights has c, realized has a"),
        (lambda r: (r, r[:-1]), ValueError, "identical"),
        (lambda r: (r.iloc[[0, 0]],) * 2, ValueError, "repeats 2000-01-31"),
        (lambda r: (r.set_axis([1, "1", 2], axis=1),) * 2, ValueError, "duplicate label '1'"),
        (lambda r: (r.assign(a=np.inf), r), ValueError, "finite.*'a' on 2000-01-31"),
        (lambda r: (r["a"], r["a"]), TypeError, "DataFrame"),
    ],
)
def test_a_hand_built_output_is_checked(returns, tables, error, message):
    with pytest.raises(error, match=message):
        wf.WeightsOutput(*tables(returns), *LABELS)


def test_a_hand_built_panel_output_is_checked(panel_view):
    sizes = panel_view.panel_frame()["size"]
    with pytest.raises(ValueError, match="unique"):
        wf.PanelWeightsOutput(sizes.iloc[[0, 1, 0]], sizes.iloc[[0, 1, 0]], *LABELS)
    with pytest.raises(TypeError, match="named"):
        wf.PanelWeightsOutput(sizes.swaplevel(), sizes.swaplevel(), *LABELS)

    output = wf.PanelWeightsOutput(sizes[:1], sizes[:1], *LABELS)
    assert (output.universe, len(output.strategy_returns())) == ("1", 1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        output.method = "other"


def test_to_frame_lists_the_forecasts_that_can_be_scored():
    forecasts = pd.DataFrame({"b": [1.0, np.nan], "a": [3.0, 4.0]}, DATES)
    output = wf.ForecastOutput(forecasts, forecasts.fillna(0) / 10, 0 * forecasts, *LABELS)
    expected = {
        "date": DATES[[0, 0, 1]],
        "asset": ["b", "a", "a"],
        "forecast": [1.0, 3.0, 4.0],
        "outcome": [0.1, 0.3, 0.4],
    }
    assert_frame_equal(output.to_frame(), pd.DataFrame(expected))


def test_the_hash_is_that_of_the_config_as_sorted_json():
    config = {"b": [1, 2.5], "a": {"y": None, "x": "é"}, "when": DATES[0], "grid": np.arange(3.0)}
    text = json.dumps(config, sort_keys=True, default=str)
    assert wf.config_hash(config) == hashlib.sha256(text.encode()).hexdigest()[:12]


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pd.DataFrame, pd.Index, lambda a: [[a]]])
@pytest.mark.parametrize(("size", "change"), [(5000, 1.0), (3, 1e-12)])
def test_arrays_that_print_alike_hash_apart(wrap, size, change):
    one, other = np.ones(size), np.ones(size)
    other[size // 2] += change
    hashes = [wf.config_hash({"x": wrap(array)}) for array in (one, one.copy(), other)]
    assert hashes[0] == hashes[1] != hashes[2]
