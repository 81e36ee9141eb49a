import json
import math
import pickle
import warnings
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import holdout
from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, PeekingRule, make_panel


def figures(document, path=""):
    """Flatten a document, leaving out the wording, which is each library's own."""
    if isinstance(document, list):
        document = dict(enumerate(document))
    if not isinstance(document, dict):
        return {} if path.endswith("detail") else {path: document}
    return {
        k: v for key, item in document.items() for k, v in figures(item, f"{path}/{key}").items()
    }


def assert_same_figures(found, expected):
    assert figures(found.to_dict()) == {
        path: pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value
        for path, value in figures(expected.to_dict()).items()
    }


def sized(prices):
    return np.tanh(30 * np.diff(np.log(prices), prepend=np.log(prices[0])))


def long_or_flat(prices):
    return prices > np.cumsum(prices) / np.arange(1, len(prices) + 1)


@pytest.mark.filterwarnings("ignore:.*pays no fee")
@settings(max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    shape=st.tuples(st.integers(1, 4), st.integers(150, 500)),
    function=st.sampled_from([MomentumRule(7).positions, sized, long_or_flat, np.zeros_like]),
    n_parameters=st.integers(0, 3),
    options=st.fixed_dictionaries(
        {},
        optional={
            "n_periods": st.integers(1, 4),
            "train_fraction": st.floats(0.1, 0.7),
            "gap": st.integers(0, 5),
            "periods_per_year": st.sampled_from([12, 365.25]),
            "fees": st.floats(1e-5, 0.01),
            "min_trades_per_parameter": st.floats(1, 60),
            "min_positive_test_fraction": st.sampled_from([0.25, 0.5, 1]),
            "min_sharpe_retention": st.floats(0.1, 1),
        },
    ),
)
def test_random_panels_match_the_peer(peer, rule, seed, shape, function, n_parameters, options):
    panel = make_panel(seed, n_instruments=shape[0], n_bars=shape[1])
    strategy = rule(function, n_parameters)

    found = evaluate(strategy, panel, allow_large_train=True, probe_calls=0, **options)
    expected = peer.evaluate(strategy, panel, allow_large_train=True, **options)

    assert_same_figures(found, expected)


@pytest.mark.filterwarnings("ignore:.*pays no fee")
@pytest.mark.parametrize("strategy", [MomentumRule(50), PeekingRule()])
def test_real_prices_match_the_peer(peer, real_prices, strategy):
    frame = real_prices.dropna()
    arrays = {name: column.to_numpy() for name, column in frame.items()}

    found = evaluate(strategy, frame, gap=5, fees=0.0005)
    expected = peer.evaluate(strategy, arrays, gap=5, fees=0.0005)

    assert_same_figures(found, expected)


def test_the_text_is_laid_out_as_the_peers(peer, panel):
    found = evaluate(MomentumRule(), panel, probe_calls=0).format_text().splitlines()
    expected = peer.evaluate(MomentumRule(), panel).format_text().splitlines()

    assert found[1:-6] == expected[1:-6]
    assert [line[:31] for line in found[-6:-1]] == [line[:31] for line in expected[-6:-1]]
    assert found[-1] == expected[-1]


@pytest.mark.filterwarnings("ignore:.*pays no fee")
def test_cells_equal_the_scalar_metrics(rule, panel):
    for cell in evaluate(rule(sized), panel, fees=0.001, gap=2, probe_calls=0).cells:
        held = sized(panel[cell.instrument])
        net = holdout.strategy_returns(held, panel[cell.instrument], 0.001)
        for found, bars in [
            (cell.train, cell.split.train_slice),
            (cell.test, cell.split.test_slice),
        ]:
            earned = net[bars.start : bars.stop - 1]
            expected = (
                bars.stop - bars.start,
                holdout.trade_count(held[bars]),
                holdout.total_return(earned),
                holdout.annualized_return(earned, 252),
                holdout.annualized_volatility(earned, 252),
                holdout.sharpe(earned, 252),
                holdout.max_drawdown(earned),
                holdout.hit_rate(earned),
                holdout.turnover(held[bars]),
            )
            # The two add in different orders.
            assert astuple(found) == pytest.approx(expected, rel=1e-12)


def test_reaching_each_threshold_passes(panel):
    first = evaluate(MomentumRule(), make_panel(11), probe_calls=0)
    observed = [rule.observed for rule in first.rules[1:]]
    names = ["min_trades_per_parameter", "min_positive_test_fraction", "min_sharpe_retention"]

    def passes(values):
        options = dict(zip(names, values, strict=True))
        found = evaluate(MomentumRule(), make_panel(11), probe_calls=0, **options)
        return [rule.passed for rule in found.rules[1:]]

    assert passes(observed) == [True] * 3
    assert passes(np.nextafter(observed, math.inf)) == [False] * 3


def test_the_record_is_strict_json_and_finds_its_rules(rule, panel):
    found = evaluate(rule(np.zeros_like, 0), panel, probe_calls=0)

    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()
    assert [each.name for each in found.failed_rules] == [
        "test_sharpe_positive",
        "sharpe_retention",
    ]
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    with pytest.raises(KeyError, match="parameter_budget"):
        found.rule("budget")


def test_workers_do_not_change_the_result(panel):
    assert evaluate(MomentumRule(), panel, n_jobs=2) == evaluate(MomentumRule(), panel)


class Buffered:
    n_parameters = 1

    def __init__(self):
        self.buffer = np.zeros(600)

    def positions(self, prices):
        self.buffer[: len(prices)] = MomentumRule().positions(prices)
        return self.buffer[: len(prices)]


def test_an_honest_rule_may_reuse_its_buffer(panel):
    found = evaluate(Buffered(), panel, probe_calls=60)

    assert found.rule("causality").passed
    assert found.cells == evaluate(MomentumRule(), panel, probe_calls=0).cells


def test_a_rule_cannot_overwrite_the_callers_prices(rule, panel):
    def vandal(prices):
        held = MomentumRule().positions(prices)
        prices[:] = 1.0
        return held

    before = {name: prices.copy() for name, prices in panel.items()}
    found = evaluate(rule(vandal), panel, probe_calls=60)

    np.testing.assert_equal(panel, before)
    assert found.cells == evaluate(MomentumRule(), panel, probe_calls=0).cells


def test_steady_growth_has_a_sharpe_of_zero(rule):
    found = evaluate(rule(np.ones_like), {"cash": 1.001 ** np.arange(300)}, probe_calls=0)

    assert {cell.test.sharpe for cell in found.cells} == {0.0}


@pytest.mark.parametrize("jump", [2.0, 5.0])
def test_a_bar_that_loses_everything_rejects_the_rule_as_ruined(rule, walk, jump):
    prices = walk(0, drift=-0.003)
    prices[101:] *= jump * prices[100] / prices[101]
    prices[101] = jump * prices[100]

    found = evaluate(rule(lambda p: -np.ones_like(p), 0), {"ACME": prices}, probe_calls=0)

    assert not found.survived
    assert "ruined" in found.rule("solvency").detail
    assert "ACME at bar 100" in found.rule("solvency").detail
    ruined = found.cells[0].test
    assert (ruined.total_return, ruined.annualized_return, ruined.max_drawdown) == (-1, -1, 1)
    assert found.cells[1].test.total_return > 0


def test_a_huge_number_of_periods_gives_an_infinite_annual_return(panel):
    found = evaluate(PeekingRule(), panel, periods_per_year=1e9)

    assert found.cells[0].test.annualized_return == math.inf


def test_jitter_keeps_its_trades_and_warns(peer, rule, panel):
    jitter = rule(lambda p: 0.5 + 1e-9 * (np.arange(len(p)) % 2))

    with pytest.warns(UserWarning, match="531 of 540 training trades .* jitter"):
        found = evaluate(jitter, panel, probe_calls=0)

    assert found.budget.n_trades == peer.evaluate(jitter, panel).budget.n_trades


@pytest.mark.parametrize("copy", [np.copy, lambda p: 3 * p, lambda p: p.astype("float32")])
def test_a_duplicate_instrument_keeps_its_trades_and_warns(panel, copy):
    prices = panel["SYN_01"]
    alone = evaluate(MomentumRule(), {"a": prices}, probe_calls=0)

    with pytest.warns(UserWarning, match="'b' is a duplicate of 'a'"):
        found = evaluate(MomentumRule(), {"a": prices, "b": copy(prices)}, probe_calls=0)

    assert found.budget.n_trades == 2 * alone.budget.n_trades


def test_the_same_ends_do_not_make_a_duplicate(panel):
    other = panel["SYN_00"].copy()
    other[300] *= 1.001

    with warnings.catch_warnings(action="error"):
        assert len(evaluate(MomentumRule(), {**panel, "x": other}, probe_calls=0).instruments) == 4


def test_opening_trades_that_pay_no_fee_warn(rule, panel):
    # Six segments count an opening trade each, and only the first is ever made.
    with pytest.warns(UserWarning, match="83% of the counted turnover pays no fee"):
        evaluate(rule(np.ones_like), panel, fees=0.001, probe_calls=0)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"n_periods": 0}, ValueError),
        ({"n_periods": 3.0}, TypeError),
        ({"n_periods": 100}, ValueError),
        ({"train_fraction": 0.6}, ValueError),
        ({"gap": -1}, ValueError),
        ({"gap": 138}, ValueError),
        ({"gap": 500}, ValueError),
        ({"periods_per_year": 0}, ValueError),
        ({"fees": -0.1}, ValueError),
        ({"min_trades_per_parameter": 0}, ValueError),
        ({"min_positive_test_fraction": 1.1}, ValueError),
        ({"min_sharpe_retention": 0}, ValueError),
        ({"probe_calls": -1}, ValueError),
        ({"probe_calls": True}, TypeError),
    ],
)
def test_a_bad_option_is_named(panel, options, error):
    with pytest.raises(error, match=next(iter(options))):
        evaluate(MomentumRule(), panel, **options)


def test_three_bars_make_a_segment(panel):
    assert evaluate(MomentumRule(), panel, gap=137, probe_calls=0).cells[0].test.n_bars == 3


def test_what_is_not_a_strategy_is_refused(rule, panel):
    class Undeclared:
        positions = np.sign

    for strategy, error, message in [
        (object(), TypeError, "positions"),
        (Undeclared(), TypeError, "n_parameters"),
        (MomentumRule, TypeError, r"MomentumRule\(\)"),
        (rule(np.sign, 1.0), TypeError, "n_parameters=1.0"),
        (rule(np.sign, -1), ValueError, "n_parameters=-1"),
    ]:
        with pytest.raises(error, match=message):
            evaluate(strategy, panel)
    assert isinstance(MomentumRule(), holdout.Strategy)
    assert not isinstance(Undeclared(), holdout.Strategy)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda p: np.sign(np.diff(p)), ValueError, "599 for 600 bars: row 599 has none"),
        (lambda p: np.zeros(len(p) + 1), ValueError, "601 for 600 bars: there is no row 600"),
        (lambda p: np.zeros((len(p), 1)), ValueError, "one-dimensional"),
        (lambda p: None, ValueError, "got None"),
        (lambda p: np.where(np.arange(len(p)) == 7, np.nan, 0), ValueError, "row 7 is nan"),
        (lambda p: np.where(np.arange(len(p)) == 9, -2, 0), ValueError, "row 9 is -2"),
        (lambda p: ["long"] * len(p), TypeError, "must be numbers"),
    ],
)
def test_wrong_positions_name_the_instrument_and_the_row(rule, panel, function, error, message):
    with pytest.raises(error, match=f"'SYN_00'.*{message}"):
        evaluate(rule(function), panel)


def test_a_rules_own_exception_propagates_with_its_line(rule, panel):
    def broken(prices):
        return {}["window"]

    with pytest.raises(KeyError) as raised:
        evaluate(rule(broken), panel)

    [note] = raised.value.__notes__
    assert "'SYN_00'" in note
    assert 'return {}["window"]' in note
