import pickle

import numpy as np
import pandas as pd
import pytest

from seatrial.causality import Leak, ProbeReport
from seatrial.holdout import LookaheadError, NondeterminismError, _replay, assert_causal
from seatrial.holdout._panel import Instrument
from seatrial.holdout._replay import Replay
from seatrial.holdout.synthetic import PeekingRule

PRICES = np.linspace(1, 2, 20)
ACME = Instrument("ACME", PRICES, pd.date_range("2024-01-01", periods=20))


@pytest.fixture
def logged(rule, tmp_path):
    """Make a rule of (bars, earlier calls). It counts in a file, which no fresh copy resets."""
    path = tmp_path / "lengths"
    path.touch()

    def make(function=lambda n, calls: np.zeros(n)):
        def positions(prices):
            earlier = path.read_bytes()
            path.write_bytes(earlier + bytes([len(prices)]))
            return function(len(prices), len(earlier))

        return rule(positions)

    make.lengths = lambda: list(path.read_bytes())
    return make


@pytest.fixture
def probes(monkeypatch):
    """Stand in for the probe: keep what it is given, and report what the test says."""

    def probe(function, prices, *, max_calls):
        probe.given.append((function, max_calls))
        return ProbeReport(probe.leaks, max_calls, 0, max_calls, probe.unrepeatable)

    probe.given, probe.leaks, probe.unrepeatable = [], (), ()
    monkeypatch.setattr(_replay, "probe", probe)
    return probe


def leak(test="scale", step=6):
    return Leak(0, step, (0,), 1, step, step + 2, test, full_value=0.5, altered_value=-1.0)


def figures(error):
    return error.index, error.prefix_length, error.prefix_value, error.full_value


def shifted_when_cut(size):
    return lambda prices: np.full(len(prices), size * (len(prices) < 20))


@pytest.mark.parametrize(
    ("options", "lengths"),
    [
        ({}, [7, 12, 17, 20]),
        ({"prefix_fractions": [0.99, 0.01, 0.49, 0.45]}, [2, 9, 19, 20]),
    ],
)
def test_the_rule_sees_each_prefix_once_and_the_shortest_first(logged, options, lengths):
    assert_causal(logged(), PRICES, probe_calls=0, **options)

    assert logged.lengths() == lengths


def test_the_first_fraction_that_differs_is_reported_at_its_earliest_bar(rule):
    def function(prices):
        return np.where(np.arange(len(prices)) < 3, 0, 0.5 if len(prices) < 12 else -1)

    with pytest.raises(LookaheadError) as raised:
        assert_causal(rule(function), PRICES, prefix_fractions=(0.8, 0.5, 0.25), probe_calls=0)

    assert figures(raised.value) == (3, 10, 0.5, -1)


@pytest.mark.parametrize(
    ("size", "options", "leaks"),
    [
        (1e-10, {}, False),
        (1.01e-10, {}, True),
        (-0.25, {"tolerance": 0.25}, False),
        (-0.26, {"tolerance": 0.25}, True),
        (1e-300, {"tolerance": 0}, True),
    ],
)
def test_only_a_change_beyond_the_tolerance_is_a_leak(rule, size, options, leaks):
    replay = Replay(rule(shifted_when_cut(size)), **options)

    positions, fault = replay.cut(ACME)

    assert positions.tolist() == [0] * 20
    assert (fault and figures(fault)) == ((0, 7, size, 0) if leaks else None)


def test_a_replay_keeps_its_tolerance_in_a_worker():
    for tolerance, leaks in [(0.5, True), (1.0, False)]:
        replay = pickle.loads(pickle.dumps(Replay(PeekingRule(), tolerance)))

        assert (replay.cut(ACME)[1] is not None) == leaks


@pytest.mark.parametrize(("odd_call", "is_seen"), [(4, True), (9, True), (10, False)])
def test_a_leak_must_repeat_three_times_to_be_told_from_chance(logged, odd_call, is_seen):
    def function(n, calls):
        return np.r_[0.5, n / 20, 0.25 * (calls == odd_call), np.zeros(n - 3)]

    _, fault = Replay(logged(function)).cut(ACME)

    if is_seen:
        assert (type(fault), fault.index, fault.values) == (NondeterminismError, 2, (0, 0.25))
    else:
        assert (type(fault), logged.lengths()[4:]) == (LookaheadError, [7, 20] * 3)


@pytest.mark.parametrize(("calls", "left"), [(0, []), (2, []), (3, [2]), (50, [49])])
def test_the_probe_gets_the_calls_left_after_one_on_the_whole_series(logged, probes, calls, left):
    assert Replay(logged()).probe(ACME, calls) is None
    assert [most for _, most in probes.given] == left
    assert logged.lengths() == [20] * len(left)


def test_assert_causal_allows_400_further_calls(scripted, probes):
    held = [0.0, 0.5, -1.0, 1.0]

    assert assert_causal(scripted(held), PRICES[:4]).tolist() == held
    assert [most + 1 for _, most in probes.given] == [400]


def test_the_probes_first_leak_is_raised_with_the_rest_attached(logged, probes):
    probes.leaks = (leak(), leak(step=9))

    with pytest.raises(LookaheadError) as raised:
        assert_causal(logged(), PRICES)

    assert (figures(raised.value), raised.value.leaks) == ((6, 8, -1, 0.5), probes.leaks)


@pytest.mark.parametrize(("step", "kind"), [(0.25, NondeterminismError), (0, LookaheadError)])
def test_what_the_probe_could_not_repeat_is_tried_again(logged, probes, step, kind):
    probes.leaks, probes.unrepeatable = (leak(),), (0,)

    fault = Replay(logged(lambda n, calls: np.full(n, step * calls))).probe(ACME, 9)

    assert type(fault) is kind


def test_the_probe_does_not_see_changes_within_the_tolerance(rule, probes):
    Replay(rule(lambda prices: np.minimum(prices, 0.5)), 0.25).probe(ACME, 9)
    [(function, _)] = probes.given

    assert function(np.array([0.375, 0.25, 0.125])).tolist() == [0.5, 0.5, 0.125]


def test_the_probe_sees_doubles_or_an_error(rule, probes, refusal):
    Replay(rule(lambda prices: ["1"] * 20)).probe(ACME, 9)
    [(function, _)] = probes.given

    assert function(PRICES).tolist() == [1] * 20
    assert refusal(function, PRICES[:1]) == "The rule did not give one position per bar."


@pytest.mark.parametrize(
    ("function", "shown", "fault"),
    [
        (lambda p: [], "'ACME'", "are 0 for 20 bars: row 0 (2024-01-01) has none"),
        (lambda p: p, "'ACME'", "row 1 (2024-01-02) is 1.05"),
        (lambda p: np.zeros(20), "the first 7 bars of 'ACME'", "are 20 for 7 bars"),
        (lambda p: [[0]], "the first 7 bars of 'ACME'", "got shape (1, 1)"),
        (shifted_when_cut(2), "the first 7 bars of 'ACME'", "row 0 (2024-01-01) is 2"),
    ],
)
def test_bad_positions_name_the_rule_and_the_bars_it_saw(rule, refusal, function, shown, fault):
    message = refusal(Replay(rule(function)).cut, ACME)

    assert message.startswith(f"The positions of Rule on {shown} must")
    assert fault in message


@pytest.mark.parametrize(("n", "shown"), [(12, "the first 12 bars of 'ACME'"), (20, "'ACME'")])
def test_an_exception_is_noted_with_the_bars_that_raised_it(rule, n, shown):
    with pytest.raises(ZeroDivisionError) as raised:
        Replay(rule(lambda p: [0 / (len(p) - n)] * len(p))).cut(ACME)

    [note] = raised.value.__notes__
    assert note.startswith(f"The rule failed on {shown}: ZeroDivisionError")


@pytest.mark.parametrize(
    ("strategy", "opening"),
    [
        (PeekingRule, "Pass an instance, such as PeekingRule(), not the class."),
        (figures, "figures is not a Strategy: it has no positions(prices) method."),
        (pd.DataFrame({"positions": [1]}), "DataFrame is not a Strategy"),
    ],
)
def test_what_is_not_a_rule_is_named(refusal, strategy, opening):
    assert refusal(Replay, strategy, error=TypeError).startswith(opening)


@pytest.mark.parametrize(
    ("n", "options", "opening"),
    [
        (3, {}, "prices must have at least 4"),
        (4, {"prefix_fractions": []}, "prefix_fractions must hold at least one"),
        (4, {"prefix_fractions": [0]}, "prefix_fractions=0"),
        (4, {"probe_calls": -1}, "probe_calls=-1"),
    ],
)
def test_assert_causal_checks_its_arguments_before_any_call(logged, refusal, n, options, opening):
    assert refusal(assert_causal, logged(), PRICES[:n], **options).startswith(opening)
    assert logged.lengths() == []


@pytest.mark.parametrize(
    ("tests", "seen"),
    [
        ([], "only"),
        (["truncate"], "only"),
        (["redraw"], "the prices altered after"),
        (["scale", "truncate"], "the prices altered after"),
    ],
)
def test_a_leak_says_what_was_done_to_the_prices(tests, seen):
    error = LookaheadError(6, 8, -1.0, 0.5, leaks=[leak(test) for test in tests])

    assert str(error) == (
        f"Look-ahead at bar 6: the position is 0.5 on the whole series, but -1 with {seen} the "
        "first 8 bars."
    )


def test_a_leak_gives_its_four_figures():
    assert LookaheadError(6, 8, -1.0, 0.5).to_dict() == {
        "error": "LookaheadError",
        "index": 6,
        "prefix_length": 8,
        "prefix_value": -1,
        "full_value": 0.5,
    }


def test_non_determinism_gives_both_positions_and_pickles():
    error = pickle.loads(pickle.dumps(NondeterminismError(3, (0.5, -1.0))))

    assert error.to_dict() == {"error": "NondeterminismError", "index": 3, "values": [0.5, -1]}
    assert str(error) == (
        "The rule is non-deterministic at bar 3: the same prices gave 0.5 and then -1; seed its "
        "random numbers."
    )
