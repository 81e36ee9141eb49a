"""The synthetic panel and its three rules, against their definitions written slowly."""

import math
import statistics
from collections import defaultdict

import numpy as np
import pytest

from seatrial.holdout import Split
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, PeekingRule, make_panel

TABLE = np.linspace(-1, 1, 128)


def simulate(seed, n_instruments, n, phi, s, sigma, price):
    draws = np.random.default_rng(seed).standard_normal((n_instruments, 2 * n + 1))
    for row in draws:
        shocks, drift, noise = row[:n], s * row[n], row[n + 1 :]
        path = [price]
        for t in range(n):
            if t:
                drift = phi * drift + s * math.sqrt(1 - phi * phi) * shocks[t]
            path.append(path[-1] * (1 + drift + sigma * noise[t]))
        yield path[1:]


def bucket(prices, t):
    r = {k: float(prices[k] / prices[k - 1] - 1) for k in range(t - 20, t + 1)}
    sd = statistics.stdev(r[k] for k in range(t - 20, t))
    move = r[t] / sd if sd else 0
    signs = int("".join(str(int(r[t - j] > 0)) for j in range(4)), 2)
    return 8 * signs + sum(edge <= move for edge in (-1.5, -0.75, -0.25, 0, 0.25, 0.75, 1.5))


def test_the_default_panel_is_five_instruments_of_3000_bars():
    panel = make_panel(0)

    assert list(panel) == ["SYN_00", "SYN_01", "SYN_02", "SYN_03", "SYN_04"]
    np.testing.assert_allclose(
        list(panel.values()), list(simulate(0, 5, 3000, 0.985, 0.001, 0.008, 100)), rtol=1e-10
    )


@pytest.mark.parametrize(("n_instruments", "n_bars", "phi"), [(1, 2, 0), (2, 9, 0.5)])
def test_each_option_shapes_the_panel(n_instruments, n_bars, phi):
    shape = {"n_instruments": n_instruments, "n_bars": n_bars, "drift_persistence": phi}

    panel = make_panel(7, drift_scale=0.02, noise_scale=0.03, initial_price=4, **shape)

    expected = simulate(7, n_instruments, n_bars, phi, 0.02, 0.03, 4)
    np.testing.assert_allclose(list(panel.values()), list(expected))


def test_a_panel_needs_two_bars(refusal):
    assert refusal(make_panel, 0, n_bars=1).startswith("n_bars=1")


def test_momentum_is_the_sign_of_the_change_over_the_lookback():
    assert MomentumRule(2).positions([5, 6, 7, 6, 4, 7]).tolist() == [0, 0, 1, 0, -1, 1]
    assert MomentumRule().positions(range(1, 23)).tolist() == [0] * 20 + [1, 1]
    assert MomentumRule().positions([5, 6]).tolist() == [0, 0]


def test_the_peek_is_the_sign_of_the_next_change():
    assert PeekingRule().positions([5, 7, 7, 4]).tolist() == [1, 0, -1, 0]


def test_each_rule_declares_its_parameters():
    rules = [PeekingRule(), MomentumRule(), OverfittedLookup(TABLE)]

    assert [rule.n_parameters for rule in rules] == [0, 1, 128]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [1, 21, 22, 250])
def test_the_lookup_holds_the_entry_of_each_bars_bucket(walk, n):
    # Rounded prices have ties, and the flat stretch has a deviation of 0.
    prices = np.r_[walk(0, 25).round(), np.full(25, 90.0), walk(1, 200)][:n]

    held = OverfittedLookup(TABLE).positions(prices)

    assert held.tolist() == [TABLE[bucket(prices, t)] if t > 20 else 0 for t in range(n)]


def test_the_lookup_keeps_its_own_table():
    assert not np.shares_memory(OverfittedLookup(TABLE).table, TABLE)


@pytest.mark.parametrize(
    "ranges", [[(0, 22)], [(10, 30), (35, 50)], [(38, 39)], [(38, 40)], [(30, 99)]]
)
def test_a_fitted_entry_is_the_sign_of_its_buckets_mean_next_return(walk, ranges):
    panel = {"a": walk(0, 60), "b": walk(1, 40), "short": walk(2, 9)}
    seen = defaultdict(list)
    for prices in panel.values():
        for t in range(21, len(prices) - 1):
            if any(start <= t < stop for start, stop in ranges):
                seen[bucket(prices, t)].append(prices[t + 1] / prices[t] - 1)

    fitted = OverfittedLookup.fit(panel, [Split(a, b, b, b + 1, 0) for a, b in ranges])

    assert fitted.table.tolist() == [np.sign(np.mean(seen.get(b, 0))) for b in range(128)]


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ([], "splits is empty."),
        (
            [Split(0, 21, 21, 22, 0), Split(29, 30, 30, 31, 0)],
            "No training bar can be used: each needs 21 bars before it and one after.",
        ),
    ],
)
def test_fitting_needs_a_usable_bar(walk, refusal, splits, message):
    assert refusal(OverfittedLookup.fit, {"a": walk(0, 30)}, splits) == message


@pytest.mark.parametrize("n", [127, 129])
def test_the_table_has_one_entry_a_bucket(refusal, n):
    assert refusal(OverfittedLookup, np.zeros(n)) == f"table must have 128 entries; got {n}."
