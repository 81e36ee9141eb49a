import numpy as np
import pytest

from seatrial.holdout import Split, walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, PeekingRule, make_panel

theirs = pytest.importorskip("holdout_first.synthetic")

OTHER = {"drift_persistence": 0.0, "drift_scale": 0.01, "noise_scale": 0.02, "initial_price": 3}


@pytest.mark.parametrize("options", [{}, {"n_instruments": 12, "n_bars": 2, **OTHER}])
def test_the_panel_matches_the_peer(options):
    found, expected = make_panel(11, **options), theirs.make_panel(11, **options)

    assert list(found) == list(expected)
    for name, prices in expected.items():
        np.testing.assert_allclose(found[name], prices, rtol=1e-12)


@pytest.mark.parametrize("n", [2, 5, 20, 21, 22, 23, 600])
def test_the_rules_match_the_peer(walk, n):
    # Rounded prices have ties, and the flat stretch has a deviation of 0.
    prices = np.r_[walk(0, 300).round(), np.full(30, 90.0), walk(1, 270)][:n]
    table = np.linspace(-1, 1, 128)

    for mine, other in [
        (MomentumRule(), theirs.MomentumRule()),
        (MomentumRule(5), theirs.MomentumRule(5)),
        (PeekingRule(), theirs.PeekingRule()),
        (OverfittedLookup(table), theirs.OverfittedLookup(table)),
    ]:
        assert mine.n_parameters == other.n_parameters
        np.testing.assert_array_equal(mine.positions(prices), other.positions(prices))


@pytest.mark.parametrize("n", [70, 600, 3000])
def test_the_fitted_table_matches_the_peer(panel, n):
    splits = walk_forward_periods(n, 3)

    np.testing.assert_array_equal(
        OverfittedLookup.fit(panel, splits).table, theirs.OverfittedLookup.fit(panel, splits).table
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_panel(-1), "seed=-1"),
        (lambda: make_panel(1, n_bars=1), "n_bars"),
        (lambda: make_panel(1, n_instruments=0), "n_instruments"),
        (lambda: make_panel(1, drift_persistence=1), "drift_persistence"),
        (lambda: make_panel(1, noise_scale=0), "noise_scale"),
        (lambda: MomentumRule(0), "lookback"),
        (lambda: OverfittedLookup(np.zeros(127)), "128 entries"),
        (lambda: OverfittedLookup(np.full(128, 2)), r"\[-1, 1\]"),
        (lambda: OverfittedLookup.fit(make_panel(1, n_bars=50), []), "splits"),
        (
            lambda: OverfittedLookup.fit(make_panel(1, n_bars=50), [Split(0, 21, 21, 50, 0)]),
            "No training bar",
        ),
    ],
)
def test_bad_values_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
