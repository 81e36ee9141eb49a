"""The picture of a leak shows the values that were compared, and rings those that moved."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial._series.axis import find_axis
from seatrial.causality._chart import divergence_chart
from seatrial.causality._clock import Clock
from seatrial.causality._edits import Edit


@pytest.fixture
def draw(difference_of):
    """Draw the second of two columns, which is 1 on the real data."""

    def run(gaps, kind="truncate", *, index=None, cut=None, is_token=(False, False), **options):
        clock = Clock(pd.RangeIndex(200)) if index is None else Clock(index, find_axis(index))
        baseline = SimpleNamespace(clock=clock, is_token=np.array(is_token))
        difference = difference_of(np.c_[np.ones(len(gaps)), gaps], **options)
        return divergence_chart(baseline, Edit(kind, cut or len(gaps)), difference, 1)

    return run


def lines(chart):
    drawn = {}
    for row in chart["layer"][0]["data"]["values"]:
        drawn.setdefault(row["series"], {})[row["x"]] = row["y"]
    return drawn


def rings(chart):
    return {row["x"]: row["y"] for row in chart["layer"][1]["data"]["values"]}


def titles(chart):
    return [chart["layer"][0]["encoding"][axis]["title"] for axis in "xy"]


@pytest.mark.parametrize(("kind", "change"), [("truncate", "removed"), ("scale", "altered")])
def test_both_runs_are_drawn_up_to_the_cut(draw, kind, change):
    chart = draw([0, 0.5, 2], kind)

    assert lines(chart) == {
        "real data": {0: 1, 1: 1, 2: 1},
        f"later rows {change}": {0: 1, 1: 1.5, 2: 3},
    }
    assert rings(chart) == {1: 1, 2: 1}
    assert chart["title"] == f"Column 'b' changes when rows after 2 are {change}"
    assert titles(chart) == ["Step", "b"]
    assert all(chart["layer"][1]["encoding"][axis]["field"] == axis for axis in "xy")


def test_a_value_that_only_the_altered_run_has_is_ringed_there(difference_of):
    difference = difference_of([0, 2])
    difference.expected[1] = np.nan
    baseline = SimpleNamespace(clock=Clock(pd.RangeIndex(3)), is_token=np.array([False]))

    assert rings(divergence_chart(baseline, Edit("truncate", 2), difference, 0)) == {1: 3}


def test_text_is_drawn_as_changed_or_not(draw):
    chart = draw([0, np.inf], is_token=(False, True), expected=77)

    assert list(lines(chart).values()) == [{0: 0, 1: 0}, {0: 0, 1: 1}]
    assert titles(chart)[1] == "1 where the value changes"


def test_a_column_that_the_full_run_lacks_is_drawn_by_value(draw):
    assert titles(draw([0, 1], is_token=[True]))[1] == "b"


def test_rows_of_one_step_are_summed_and_early_ones_join_the_first(draw):
    chart = draw([0, 0, 0, 5], cut=2, steps=[-1, 0, 1, 1])

    assert list(lines(chart).values()) == [{0: 2, 1: 2}, {0: 2, 1: 7}]
    assert titles(chart)[1] == "b, summed over each time's rows"
