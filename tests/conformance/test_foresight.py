"""The test for an estimator that holds the future, and the comparison with a reference."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats
from scipy.spatial import distance

from seatrial.causality import LookaheadError
from seatrial.conformance import _foresight
from seatrial.conformance._foresight import (
    _agreement,
    _correlate,
    _independent_assets,
    require_no_foresight,
    require_reference_forecasts,
)

NOTHING = (0, 1)
CERTAIN = (0.9, 0.0)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def cosine(x, y):
    return 1 - distance.cosine(np.ravel(x), np.ravel(y))


def p_value(correlation, freedom):
    """By the exact law of a chance correlation, which is a beta distribution on [-1, 1]."""
    return 2 * stats.beta.sf(abs(correlation), freedom / 2, freedom / 2, loc=-1, scale=2)


def follow(case, capability="to_weights"):
    return _foresight._foresight(case, capability, np.random.default_rng(0))


@pytest.fixture
def finding(monkeypatch):
    """Set the correlation and the p-value that each made-up view will give."""

    def script(*results):
        waiting = list(results)
        monkeypatch.setattr(_foresight, "_foresight", lambda *_: waiting.pop(0))

    return script


@pytest.fixture
def watcher(stub, log):
    """Build an estimator that logs each view on which it predicts, and warns."""

    def build(capability, method):
        def predict(self, view):
            warnings.warn("Odd data.", stacklevel=1)
            log.append(view)
            return getattr(super(type(self), self), method)(view)

        return stub(capability, **{method: predict})

    return build


@pytest.mark.parametrize("found", [(0.31, 0.99e-4), (-0.31, 0.0)])
def test_skill_is_implausible_if_large_and_beyond_chance_twice(found, finding, make_case):
    finding(CERTAIN, found)

    with pytest.raises(LookaheadError, match=rf"in forecast: .*\(correlation {found[0]}\)"):
        require_no_foresight(make_case(), "to_forecast")


@pytest.mark.parametrize("results", [[(0.3, 0.0)], [(0.9, 1e-4)], [CERTAIN, NOTHING]])
def test_anything_less_is_not(results, finding, make_case):
    finding(*results)

    assert require_no_foresight(make_case(), "to_forecast") is None


@pytest.mark.parametrize("n_dates", [3, 6, 30])
@pytest.mark.parametrize("sign", [1, -1])
def test_three_dates_of_one_asset_count_as_two(n_dates, sign):
    x = noise(0, n_dates, 1)
    y = sign * (x + noise(1, n_dates, 1))

    expected = cosine(x, y)

    assert _correlate(x, y) == pytest.approx((expected, p_value(expected, n_dates * 2 / 3 - 1)))


def test_unrelated_assets_add_evidence_and_copies_add_none():
    x, y = np.hsplit(linalg.hadamard(8)[:, :4].astype(float), 2)
    y = x + y

    assert _correlate(x, y) == pytest.approx((0.5**0.5, p_value(0.5**0.5, 16 * 2 / 3 - 1)))
    assert _correlate(x[:, [0, 0]], y[:, [0, 0]]) == pytest.approx(_correlate(x[:, :1], y[:, :1]))


def test_a_date_counts_if_one_asset_is_known_on_both_sides():
    x, y = noise(0, 9, 2), noise(1, 9, 2)
    x[0], y[1], y[:, 1] = np.nan, np.inf, np.nan

    assert _correlate(x, y) == pytest.approx(_correlate(x[2:, :1], y[2:, :1]))


def test_a_perfect_match_is_certain():
    assert _correlate(np.ones((9, 1)), np.ones((9, 1))) == pytest.approx((1, 0))


@pytest.mark.parametrize("x", [np.zeros((9, 1)), np.full((9, 1), np.nan), np.ones((2, 1))])
def test_no_variation_or_two_dates_show_nothing(x):
    assert _correlate(x, noise(0, *x.shape)) == NOTHING


@pytest.mark.parametrize("seed", range(3))
def test_independent_assets_follow_from_the_two_covariance_matrices(seed):
    x, y = (noise(each, 20, 4) + noise(each + 10, 20, 1) for each in (seed, seed + 5))
    of_x, of_y = x.T @ x, y.T @ y

    expected = np.trace(of_x) * np.trace(of_y) / np.trace(of_x @ of_y)

    assert 1 < expected < 4
    assert _independent_assets(x, y) == pytest.approx(expected)


def test_they_are_at_least_one_and_at_most_all():
    together, opposed = np.ones((3, 2)), np.tile([1.0, -1.0], (3, 1))

    assert _independent_assets(together, opposed) == 1
    assert _independent_assets(together, opposed + 0.1) == 2


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("weaker", ["level", "change"])
def test_agreement_is_the_weaker_of_that_in_level_and_in_change(weaker, sign):
    targets = pd.DataFrame(noise(0, 30, 1) + 5)
    blur = noise(1, 30, 1) if weaker == "change" else np.arange(30)[:, None] / 5
    outputs = sign * (targets + blur)

    in_level = np.corrcoef(outputs[0], targets[0])[0, 1], 30
    in_change = cosine(outputs.diff()[1:], targets.diff()[1:]), 29
    correlation, n_dates = in_level if weaker == "level" else in_change

    expected = correlation, p_value(correlation, n_dates * 2 / 3 - 1)
    assert _agreement(outputs, targets) == pytest.approx(expected)


def test_opposite_signs_in_level_and_in_change_are_no_agreement():
    drift, wiggle = np.arange(30.0)[:, None], noise(0, 30, 1)

    assert _agreement(pd.DataFrame(drift + wiggle), pd.DataFrame(drift - wiggle)) == NOTHING
    assert _agreement(pd.DataFrame(drift + wiggle), pd.DataFrame(wiggle - drift)) == NOTHING


def test_nor_is_an_output_that_never_moves():
    assert _agreement(pd.DataFrame(np.ones(30)), pd.DataFrame(noise(0, 30))) == NOTHING


def test_outputs_meet_their_targets_by_label():
    targets = pd.DataFrame(noise(0, 30, 3))

    assert _agreement(targets.iloc[10:, ::-1], targets) == pytest.approx((1, 0))


def test_the_made_up_data_follows_the_seed(make_case, watcher, log):
    for seed in (0, 0, 1):
        case = make_case(watcher("to_weights", "to_weights"), random_state=seed)
        require_no_foresight(case, "to_weights")

    first, again, other = (view.returns_frame() for view in log)
    assert first.equals(again)
    assert not first.equals(other)


def test_a_made_up_panel_keeps_its_members_so_held_targets_match(make_case, stub, short_panel, log):
    real = short_panel.panel_frame()["ret"]
    held = real.groupby("asset").shift(-1).fillna(0)

    def to_weights(self, view):
        log.append(view.panel_frame().index)
        return held.reindex(log[-1], fill_value=0)

    found = follow(make_case(stub(to_weights=to_weights), short_panel, min_train=1))

    assert log[0].equals(real.index[2:])
    assert found[0] > 0.99


def test_a_model_that_refuses_made_up_data_shows_nothing(make_case, stub):
    assert follow(make_case(stub(to_weights=lambda self, view: 1 / 0))) == NOTHING


@pytest.fixture
def compare(make_case, watcher):
    """Compare a reference with a forecaster that repeats the latest return."""
    case = make_case(watcher("to_forecast", "forecast"))
    return lambda reference: require_reference_forecasts(case, reference)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("change", "origins"),
    [
        (lambda table: table, "6 origins"),
        (lambda table: table * (1 + 1e-10), "6 origins"),
        (lambda table: table[["c", "a"]], "6 origins"),
        (lambda table: table[:6], "1 origin"),
        (lambda table: table[:8].reindex(table.index), "3 origins"),
    ],
)
def test_a_reference_is_compared_where_it_has_forecasts(change, origins, compare, short):
    told = compare(change(short().returns_frame()))

    assert told == f"The reference matches the driver's forecasts at {origins}."


def test_a_gap_for_one_asset_does_not_excuse_its_date(compare, short):
    reference = short().returns_frame()
    real = reference.iloc[7, 0]
    reference.iloc[7, :2] = 0.5, np.nan

    with pytest.raises(LookaheadError, match=f"2010-08-31 for 'a' changes from 0.5 to {real}"):
        compare(reference)


def test_a_reference_that_misses_every_origin_is_bad_input(compare, short):
    with pytest.raises(ValueError, match="no forecast dated at any of the driver's origins"):
        compare(short().returns_frame()[:5])
