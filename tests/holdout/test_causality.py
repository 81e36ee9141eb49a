import pickle
import random

import numpy as np
import pandas as pd
import pytest

import seatrial
from seatrial.holdout import (
    LookaheadError,
    NondeterminismError,
    assert_causal,
    coerce_positions,
    evaluate,
)
from seatrial.holdout.synthetic import MomentumRule, PeekingRule, make_panel


def next_return(prices):
    return np.append(prices[1:] / prices[:-1] - 1, 0.0)


def peek_where(prices, when):
    return np.where(when, np.sign(next_return(prices)), MomentumRule().positions(prices))


def long_or_flat_peek(prices):
    return next_return(prices) > 0


def peek_before_large_moves(prices):
    return peek_where(prices, np.abs(next_return(prices)) > 0.02)


def late_peek(prices):
    return peek_where(prices, np.arange(len(prices)) > 560)


def z_score(prices):
    return np.clip((prices - prices.mean()) / prices.std(), -1, 1)


def figures(error):
    return error.index, error.prefix_length, error.prefix_value, error.full_value


@pytest.mark.parametrize("function", [PeekingRule().positions, z_score])
@pytest.mark.parametrize("fractions", [(0.35, 0.6, 0.85), (0.9, 0.2), (0.0001,), (0.9999,)])
def test_the_first_cut_that_differs_matches_the_peer(peer, rule, walk, function, fractions):
    with pytest.raises(peer.LookaheadError) as expected:
        peer.assert_causal(rule(function), walk(0), prefix_fractions=fractions)
    with pytest.raises(LookaheadError) as found:
        assert_causal(rule(function), walk(0), prefix_fractions=fractions)

    assert figures(found.value) == figures(expected.value)


@pytest.mark.parametrize("function", [long_or_flat_peek, peek_before_large_moves, late_peek])
def test_the_probe_catches_peeks_that_three_cuts_miss(rule, walk, function):
    def passes_three_cuts(prices):
        return evaluate(rule(function), {"x": prices}, probe_calls=0).rules[0].passed

    missed = [prices for prices in map(walk, range(30)) if passes_three_cuts(prices)][:4]

    assert missed
    for prices in missed:
        with pytest.raises(LookaheadError) as raised:
            assert_causal(rule(function), prices)
        leak = raised.value
        assert leak.leaks
        assert leak.index == leak.prefix_length - 1
        assert leak.full_value == function(prices)[leak.index] != leak.prefix_value
    verdict = evaluate(rule(function), {str(i): p for i, p in enumerate(missed)}).rules[0]
    assert (verdict.passed, verdict.observed) == (False, 0)


class CachedPeek:
    n_parameters = 0
    cache = None

    def remember(self, positions):
        self.cache = positions

    def positions(self, prices):
        if self.cache is None or len(self.cache) < len(prices):
            self.remember(np.sign(next_return(prices)))
        return self.cache[: len(prices)]


class ClassCachedPeek(CachedPeek):
    def remember(self, positions):
        type(self).cache = positions


class BufferedPeek:
    n_parameters = 0

    def __init__(self):
        self.buffer = np.zeros(600)

    def positions(self, prices):
        self.buffer[: len(prices)] = np.sign(next_return(prices))
        return self.buffer[: len(prices)]


class FitOnce:
    n_parameters = 1
    level = None

    def positions(self, prices):
        if self.level is None:
            self.level = prices.mean()
        return np.sign(self.level - prices)


@pytest.mark.parametrize("kind", [CachedPeek, ClassCachedPeek, BufferedPeek, FitOnce])
def test_state_does_not_hide_a_leak(panel, kind):
    strategy = kind()

    verdict = evaluate(strategy, panel, probe_calls=0).rule("causality")

    assert (verdict.passed, verdict.observed) == (False, 0)
    assert getattr(strategy, "cache", None) is None
    assert getattr(strategy, "level", None) is None


@pytest.mark.parametrize(
    "function",
    [
        lambda p: np.random.default_rng().uniform(-1, 1, len(p)),
        lambda p: np.random.uniform(-1, 1, len(p)),  # noqa: NPY002
        lambda p: [random.random() for _ in p],
        lambda p: np.random.default_rng().random(len(p)) * (np.arange(len(p)) > 560),
    ],
)
def test_an_unseeded_rule_is_non_deterministic_and_not_a_leak(rule, panel, function):
    verdict = evaluate(rule(function), panel).rule("causality")

    assert not verdict.passed
    assert "non-deterministic" in verdict.detail
    assert "look-ahead" not in verdict.detail
    with pytest.raises(NondeterminismError, match="seed") as raised:
        assert_causal(rule(function), panel["SYN_00"])
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


class Seeded:
    n_parameters = 0

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def positions(self, prices):
        return self.rng.uniform(-1, 1, len(prices))


def crossover(prices):
    series = pd.Series(prices)
    return np.sign(series.ewm(span=10).mean() - series.rolling(40).mean()).fillna(0)


def volatility_target(prices):
    return (0.005 / pd.Series(prices).pct_change().rolling(20).std()).clip(upper=1).fillna(0)


def needs_history(prices):
    if len(prices) < 100:
        raise ValueError("too short")
    return MomentumRule(99).positions(prices)


def test_honest_rules_pass_and_give_their_positions(rule, real_prices):
    prices = real_prices["NASDAQ"].dropna().to_numpy()[:800]

    for make in [
        Seeded,
        *(lambda f=f: rule(f) for f in (crossover, volatility_target, needs_history)),
    ]:
        np.testing.assert_array_equal(assert_causal(make(), prices), make().positions(prices))


def test_the_tolerance_holds_for_the_cuts_and_the_probe(rule, walk):
    for scale in (np.ones(600), np.arange(600) > 560):
        faint = rule(lambda p, scale=scale: 1e-6 * np.sign(next_return(p)) * scale[: len(p)])

        assert len(assert_causal(faint, walk(0), tolerance=1e-5)) == 600
        with pytest.raises(LookaheadError):
            assert_causal(faint, walk(0))


@pytest.mark.parametrize("calls", [0, 1, 2, 3, 45, 400])
def test_probe_calls_bounds_the_further_calls_over_the_whole_panel(rule, capsys, calls):
    def counted(prices):
        print(end=".")
        return MomentumRule().positions(prices)

    evaluate(rule(counted), make_panel(0, n_instruments=30, n_bars=200), probe_calls=calls)

    further = len(capsys.readouterr().out) - 4 * 30
    assert calls // 4 <= further <= calls


def test_the_probe_goes_first_to_the_instrument_where_a_leak_pays(rule, walk):
    panel = {f"s{seed}": walk(seed) for seed in range(40)} | {"dear": 100 * walk(40)}
    rows = np.arange(600)
    strategy = rule(lambda p: peek_where(p, (p > 2000) & (rows[: len(p)] > 520)))

    assert "look-ahead on dear" in evaluate(strategy, panel).rule("causality").detail


@pytest.mark.parametrize("function", [PeekingRule().positions, late_peek])
def test_the_error_pickles_and_is_the_shared_one(rule, walk, function):
    with pytest.raises(seatrial.causality.LookaheadError) as raised:
        assert_causal(rule(function), walk(0))

    copy = pickle.loads(pickle.dumps(raised.value))

    assert (type(copy), figures(copy)) == (LookaheadError, figures(raised.value))
    assert (str(copy), copy.leaks) == (str(raised.value), raised.value.leaks)


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (3, {}, "at least 4"),
        (9, {"prefix_fractions": ()}, "at least one"),
        (9, {"prefix_fractions": (0.5, 1)}, "prefix_fractions=1"),
        (9, {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_arguments_are_named(walk, n, options, message):
    with pytest.raises(ValueError, match=message):
        assert_causal(MomentumRule(), walk(0, n), **options)


def test_coerce_positions_copies_and_allows_for_rounding():
    given = np.array([1 + 1e-13, -1.0])

    assert not np.shares_memory(coerce_positions(given, 2), given)
    assert coerce_positions([True, False], 2).dtype == np.float64
    with pytest.raises(ValueError, match=r"weights must .* row 0"):
        coerce_positions([1 + 1e-11], 1, label="weights")
    with pytest.raises(TypeError, match="numbers"):
        coerce_positions({}, 0)


def test_a_rule_needs_no_parameter_count_to_be_shown_causal(walk):
    class Long:
        def positions(self, prices):
            return np.ones(len(prices))

    positions = assert_causal(Long(), walk(0), probe_calls=20)

    assert positions.flags.writeable
    assert positions.tolist() == [1.0] * 600
