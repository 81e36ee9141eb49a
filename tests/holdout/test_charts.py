import numpy as np
import pandas as pd
import pytest

from seatrial.holdout._charts import drawdown_chart, equity_chart, retention_chart

pytestmark = pytest.mark.filterwarnings("error")


def portfolio(rule, holding=0.0, held_out=0.0, index=None):
    index = range(-len(rule), 0) if index is None else index
    columns = {"rule": np.array(rule, dtype=float), "holding": holding, "held_out": held_out}
    return pd.DataFrame(columns, index)


def drawn(chart, *fields, layer=0):
    rows = chart["layer"][layer]["data"]["values"]
    return [tuple(row[field] for field in fields) if fields[1:] else row[fields[0]] for row in rows]


def axes(chart):
    encoding = chart["layer"][0]["encoding"]
    return chart["title"], encoding["x"]["title"], encoding["y"]["title"]


def test_equity_compounds_the_rule_and_holding_from_bar_one():
    chart = equity_chart(portfolio([0.5, -0.5, 1], [0.25, 0, -0.5]))

    assert drawn(chart, "series", "x", "y") == [
        ("Rule", 1, 1.5),
        ("Rule", 2, 0.75),
        ("Rule", 3, 1.5),
        ("Holding equally", 1, 1.25),
        ("Holding equally", 2, 1.25),
        ("Holding equally", 3, 0.625),
    ]


def test_drawdown_is_the_percentage_below_the_rules_peak():
    chart = drawdown_chart(portfolio([-0.25, 1, -0.5, 0.5], 0.1))

    assert drawn(chart, "x", "y") == [(1, -25), (2, 0), (3, -50), (4, -25)]


@pytest.mark.parametrize("draw", [equity_chart, drawdown_chart])
def test_dated_returns_are_drawn_by_date(draw):
    chart = draw(portfolio([0, 0], index=pd.to_datetime(["2024-01-05", "2024-01-08"])))

    assert drawn(chart, "x")[:2] == ["2024-01-05T00:00:00", "2024-01-08T00:00:00"]
    assert axes(chart)[1] == "Date"


@pytest.mark.parametrize(
    ("returns", "is_log"),
    [([-0.5, 9], False), ([-0.5, 9.5], True), ([-0.95, 0], True), ([20, -1], False)],
)
def test_equity_that_spans_more_than_tenfold_above_zero_has_a_log_scale(returns, is_log):
    scale = equity_chart(portfolio(returns))["layer"][0]["encoding"]["y"]["scale"]

    assert (scale.get("type") == "log") == is_log


def test_a_ruined_rule_stays_at_nothing():
    ruined = portfolio([0.5, -3, -3])

    assert drawn(equity_chart(ruined), "y")[:3] == [1.5, 0, 0]
    assert drawn(drawdown_chart(ruined), "y") == [0, -100, -100]


def test_equity_that_outgrows_a_float_never_seems_to_fall():
    soaring = portfolio([1e299, 1e6, 1e6])

    curve = drawn(equity_chart(soaring), "y")[:3]

    assert curve == sorted(curve)
    assert drawn(drawdown_chart(soaring), "y") == [0, 0, 0]


def test_ruin_ends_even_equity_that_outgrew_a_float():
    assert drawn(drawdown_chart(portfolio([1e200, 1e200, -1])), "y") == [0, 0, -100]


def test_a_long_curve_is_thinned_to_points_that_lie_on_it():
    points = drawn(equity_chart(portfolio([0.001] * 600)), "x", "y")

    bars, values = np.transpose(points[:250])
    assert (len(points), bars[0], bars[-1]) == (500, 1, 600)
    assert values == pytest.approx(1.001**bars)


@pytest.mark.parametrize("bar", [300, 301, 302])
def test_thinning_keeps_a_fall_that_lasts_one_bar(bar):
    returns = np.zeros(750)
    returns[bar : bar + 2] = -0.5, 1

    points = drawn(drawdown_chart(portfolio(returns)), "x", "y")

    assert len(points) == 250
    assert [point for point in points if point[1]] == [(bar + 1, -50)]


@pytest.mark.parametrize("draw", [equity_chart, drawdown_chart])
@pytest.mark.parametrize(
    ("shares", "spans"),
    [
        ([0, 0, 0], []),
        ([0, 0.5, 0.51, 1, 0.5], [(3, 4)]),
        ([1, 1, 0, 1, 0, 0, 1, 1], [(1, 2), (4, 4), (7, 8)]),
    ],
)
def test_bars_on_which_most_instruments_are_held_out_are_shaded(draw, shares, spans):
    chart = draw(portfolio([0] * len(shares), held_out=shares))
    lines, shading = chart["layer"]

    assert drawn(chart, "x", "until", layer=1) == spans
    assert shading["encoding"] == {"x": lines["encoding"]["x"], "x2": {"field": "until"}}
    # It lies over the lines, which must show through it and keep their own tooltips.
    assert shading["mark"]["opacity"] < 0.5
    assert not shading["mark"]["tooltip"]


def test_the_shading_of_a_long_history_is_thinned_too():
    chart = drawdown_chart(portfolio([0] * 3999, held_out=np.arange(3999) % 4 == 0))

    assert drawn(chart, "x", layer=1) == list(range(1, 4000, 4))


def test_each_cell_is_a_point_of_training_against_held_out_sharpe(make_cell):
    chart = retention_chart([make_cell(2, 0.5), make_cell(-1, 3, period=1)], 0.25)
    dots, limit = chart["layer"]

    assert drawn(chart, "x", "y", "series") == [(2, 0.5, "Period 0"), (-1, 3, "Period 1")]
    assert axes(chart) == ("Sharpe ratio by cell (the line retains 25%)", "Training", "Held out")
    assert limit["encoding"] == {axis: dots["encoding"][axis] for axis in "xy"}
    assert dots["mark"]["opacity"] < 1, "cells that overlap must show through each other"


@pytest.mark.parametrize(
    ("train", "ends"),
    [
        ([2, -1], [(-1, -0.25), (2, 0.5)]),
        ([2, 4], [(0, 0), (4, 1)]),
        ([-2, -4], [(-4, -1), (0, 0)]),
    ],
)
def test_the_limits_line_spans_the_cells_and_the_origin(make_cell, train, ends):
    chart = retention_chart([make_cell(each, 9) for each in train], 0.25)

    assert drawn(chart, "x", "y", layer=1) == ends


def test_the_title_says_when_cells_are_left_out(make_cell):
    chart = retention_chart([make_cell(1, 1)] * 1200, 0.5)

    assert len(drawn(chart, "x")) == 400
    assert chart["title"] == "Sharpe ratio by cell, 400 of 1,200 shown (the line retains 50%)"
