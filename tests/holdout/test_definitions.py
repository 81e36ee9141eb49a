"""The metrics and the splits, worked out by hand."""

import math

import pytest

from seatrial import holdout
from seatrial.holdout import Split, fraction_split, walk_forward_periods

# Their mean is 0.25 and their standard deviation 0.75.
RETURNS = [1, -0.5, 0.25]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("equity_curve", [RETURNS], [2, 1, 1.25]),
        ("total_return", [RETURNS], 0.25),
        ("annualized_return", [RETURNS, 6], 1.25**2 - 1),
        ("annualized_return", [[0.5], 1e6], math.inf),
        ("annualized_volatility", [RETURNS, 16], 3),
        ("annualized_volatility", [[0, 1], 2], 1),
        ("sharpe", [RETURNS, 9], 1),
        ("sharpe", [RETURNS, 9, 0.9], 0.6),
        ("sharpe", [[0.1, 0.1], 9], 0),
        ("max_drawdown", [RETURNS], 0.5),
        ("hit_rate", [[*RETURNS, 0]], 2 / 3),
        ("hit_rate", [[0]], math.nan),
        ("turnover", [[-0.5, 1, 1, 0.25]], 0.5 + 1.5 + 0.75),
        ("trade_count", [[-0.5, 1, 1, 0.25]], 3),
        ("trade_count", [[-0.5, 1, 1, 0.25], 0.5], 2),
        ("trade_count", [[1e-12, 0, 1.1e-12]], 1),
        ("strategy_returns", [[0.5, 1], [4, 6]], [0.25]),
        ("strategy_returns", [[0.5, -1, -1, 1], [4, 6, 3, 6], 0.1], [0.2, 0.35, -1]),
    ],
)
def test_a_metric_of_a_tiny_series(name, arguments, expected):
    assert getattr(holdout, name)(*arguments) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("annualized_volatility", [[0.1], 4], "returns must have at least 2 value(s); got 1."),
        ("sharpe", [[0.1], 4], "returns must have at least 2 value(s); got 1."),
        ("strategy_returns", [[1], [5, 6]], "positions must have at least 2 value(s); got 1."),
        ("strategy_returns", [[1, 1], [5]], "prices must have at least 2 value(s); got 1."),
        ("strategy_returns", [[1, 1, 1], [5, 6]], "There are 3 positions for 2 prices."),
    ],
)
def test_a_series_of_the_wrong_length_is_named(refusal, name, arguments, message):
    assert refusal(getattr(holdout, name), *arguments) == message


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [
        ([10], {}, Split(0, 3, 3, 10, 0)),
        ([2, 0.5], {}, Split(0, 1, 1, 2, 0)),
        ([10], {"gap": 6, "offset": 100}, Split(100, 103, 109, 110, 6)),
        ([10, 0.99], {"allow_large_train": True}, Split(0, 9, 9, 10, 0)),
    ],
)
def test_a_split_trains_skips_and_holds_out(arguments, options, expected):
    assert fraction_split(*arguments, **options) == expected


@pytest.mark.parametrize(
    ("n", "gap", "lacking"),
    [(0, 0, "training"), (3, 0, "training"), (4, 3, "held-out"), (10, 7, "held-out")],
)
def test_an_empty_range_is_named(refusal, n, gap, lacking):
    assert refusal(fraction_split, n, gap=gap) == (
        f"{n} bar(s) with train_fraction=0.3 and gap={gap} leave no {lacking} bars."
    )


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [
        ([20, 2], {}, [Split(0, 3, 3, 10, 0), Split(10, 13, 13, 20, 0)]),
        ([4, 2, 0.5], {}, [Split(0, 1, 1, 2, 0), Split(2, 3, 3, 4, 0)]),
        ([10, 1, 0.6], {"gap": 2, "allow_large_train": True}, [Split(0, 6, 8, 10, 2)]),
    ],
)
def test_each_period_is_split_alike(arguments, options, expected):
    assert walk_forward_periods(*arguments, **options) == expected


@pytest.mark.parametrize("n", [0, 5])
def test_each_period_needs_two_bars(refusal, n):
    message = refusal(walk_forward_periods, n, 3)

    assert message == f"{n} bar(s) are too few for n_periods=3: each needs two."


def test_neither_splitter_trains_on_most_bars_without_leave(refusal):
    assert "allow_large_train=True" in refusal(fraction_split, 10, 0.51)
    assert "allow_large_train=True" in refusal(walk_forward_periods, 10, 1, 0.51)
