import math

import numpy as np
import pytest

from seatrial.checks import Limit
from seatrial.holdout import _cautions
from seatrial.holdout._panel import Instrument

JITTER = 1e-9


def tiny_trades(backtest):
    return _cautions._tiny_trades(backtest, Limit(warn=0.1))


def unpaid_openings(backtest):
    return _cautions._opening_fees(backtest, Limit(warn=0.1))


def caution_messages(backtest):
    return _cautions.caution_messages(backtest)


def twins(**panel):
    return _cautions.find_twins(
        [Instrument(name, np.array(p, dtype=float)) for name, p in panel.items()]
    )


def test_tiny_trades_are_counted_over_all_training_ranges_alone(scripted, make_backtest, walk):
    # Training ranges are bars 0 to 3 and 10 to 13.
    held = np.ones(20)
    held[[3, 6, 11]] -= JITTER

    backtest = make_backtest(scripted(held), {"a": walk(0, 20), "b": walk(1, 20)}, n_periods=2)

    assert tiny_trades(backtest).observed == 0.6


@pytest.mark.parametrize(("size", "share"), [(0, 0), (JITTER, 1)])
def test_the_share_of_tiny_trades_among_none_or_one(scripted, make_backtest, size, share):
    assert tiny_trades(make_backtest(scripted([size] * 10), {"a": np.ones(10)})).observed == share


@pytest.mark.parametrize(("n_real", "warns"), [(9, True), (10, False)])
def test_jitter_is_a_caution_from_one_trade_in_ten(scripted, make_backtest, n_real, warns):
    held = np.ones(30)
    held[:n_real][::-2] = 0.5
    held[n_real:] = 0.5 + JITTER

    backtest = make_backtest(scripted(held), {"a": np.ones(30)})

    assert tiny_trades(backtest).observed == 1 / (n_real + 1)
    assert len(caution_messages(backtest)) == warns


@pytest.mark.parametrize(
    ("before", "opening", "share"),
    [
        (0.5, 0.5, 0.5 / 1),
        (0.25, 1, 0.25 / 1.25),
        (-1, -0.75, 0.5 / 1.75),
        (0, 1, 0),
        (-1, 1, 0),
        (0, 0, 0),
    ],
    ids=["held", "raised", "cut", "opened", "reversed", "flat"],
)
def test_an_opening_is_unpaid_as_far_as_it_exceeds_the_real_trade(
    scripted, make_backtest, before, opening, share
):
    held = [0, 0, 0, before] + [opening] * 6

    backtest = make_backtest(scripted(held), {"a": np.ones(10)}, fees=0.001)

    assert unpaid_openings(backtest).observed == pytest.approx(share)
    assert len(caution_messages(backtest)) == (share > 0)


def test_the_opening_trade_is_compared_with_the_bar_before_it(scripted, make_backtest):
    held = [0, 0, 0, 0, 1, 0.75, 0.75, 0.75, 0.75, 0.75]

    assert (
        unpaid_openings(make_backtest(scripted(held), {"a": np.ones(10)}, fees=0.001)).observed == 0
    )


def test_only_the_first_opening_of_a_fixed_position_is_paid(scripted, make_backtest):
    strategy, panel = scripted([1] * 20), {"a": np.ones(20)}

    assert caution_messages(make_backtest(strategy, panel, n_periods=2)) == []
    (message,) = caution_messages(make_backtest(strategy, panel, n_periods=2, fees=0.001))
    assert message.startswith("75%")


def test_each_copy_points_to_the_first_of_its_kind():
    found = twins(a=[1, 3, 2], b=[1, 4, 2], c=[5, 20, 10], d=[2, 6, 4], e=[1, 3, 2], f=[1, 2])

    assert found == {"c": "b", "d": "a", "e": "a"}


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
@pytest.mark.parametrize(("error", "is_copy"), [(0.9e-6, True), (1.1e-6, False)])
def test_a_copy_may_be_off_by_one_part_in_a_million(scale, error, is_copy):
    found = twins(a=[1, 3, 2], b=scale * np.array([1, 3 * (1 + error), 2]))

    assert found == ({"b": "a"} if is_copy else {})


@pytest.mark.parametrize("error", [-0.9e-6, 0, 0.9e-6])
def test_a_copy_is_found_whichever_way_its_last_price_was_rounded(error):
    for last in math.e * (1 + np.linspace(0, 1e-6, 5)):
        assert twins(a=[1, 3, last], b=[1, 3, last * (1 + error)]) == {"b": "a"}


def test_only_instruments_of_the_same_length_and_growth_are_compared_in_full(monkeypatch):
    compared = []
    monkeypatch.setattr(_cautions, "_same", lambda a, b: compared.append(a.name + b.name))

    twins(a=[1, 3, 2], b=[1, 3, 2.0001], c=[1.5, 3, 2], d=[1, 2], e=[2, 5, 4])

    assert compared == ["ae"]


def test_every_duplicate_is_named_in_one_warning(scripted, make_backtest):
    backtest = make_backtest(scripted([1] * 10), dict.fromkeys("abcde", np.ones(10)))

    (message,) = caution_messages(backtest)

    assert all(name in message for name in ("'b'", "'c'", "'d'", "Also e"))
