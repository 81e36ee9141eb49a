"""How the rows and columns of two outputs are lined up, and how far apart their cells are."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seatrial._outputs import read_output
from seatrial._series.axis import find_axis
from seatrial.causality._baseline import Baseline
from seatrial.causality._clock import Clock
from seatrial.causality._edits import Edit

pytestmark = pytest.mark.filterwarnings("error")
NAN, INF = np.nan, np.inf
# From a Thursday to the next Tuesday.
DAYS = pd.bdate_range("2024-03-14", periods=4, name="date")
EARLY, SATURDAY = pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-16")


def clock_of(index, column=None):
    return Clock(index, find_axis(index if column is None else column.to_frame()))


DAILY, PAIRED, NUMBERED = clock_of(DAYS), clock_of(DAYS.repeat(2)), clock_of(pd.RangeIndex(4))
IN_COLUMN = clock_of(pd.RangeIndex(4), pd.Series([10, 10, 20, 30], name="date"))


def read(result):
    return read_output(result, DAILY.dates_in, "asset")


def compare(full, other, cut=2, kind="truncate", clock=DAILY, before=None):
    baseline = Baseline(read(full), clock)
    return baseline.compare(read(other), Edit(kind, cut), before=before or cut)


def ones(*labels):
    return pd.Series(1.0, list(labels))


def dated(dates, index=None):
    return pd.DataFrame({"date": dates, "x": 1.0}, index)


@pytest.mark.parametrize(
    ("clock", "result", "steps", "rows"),
    [
        (DAILY, np.ones(4), [0, 1, 2, 3], DAYS),
        (DAILY, np.ones(3), [1, 2, 3], DAYS[1:]),
        (DAILY, np.ones(6), [0, 1, 2, 3, 4, 4], DAYS[[0, 1, 2, 3, 3, 3]]),
        (PAIRED, np.ones(4), [0, 1, 2, 3], DAYS),
        (PAIRED, np.ones(3), [2, 3, 3], DAYS[[2, 3, 3]]),
        (DAILY, ones(0, 1, 2), [1, 2, 3], DAYS[1:]),
        (NUMBERED, ones(0, 1, 2), [0, 1, 2], [0, 1, 2]),
        (clock_of(pd.Index([0.0, 1.0, 2.0])), ones(0, 1), [1, 2], [1, 2]),
        (DAILY, ones(*"wxyz"), [0, 1, 2, 3], DAYS),
        (PAIRED, ones(*"stuvwxyz"), PAIRED.steps, DAYS.repeat(2)),
        (DAILY, ones(SATURDAY, EARLY), [-1, 1], [EARLY, SATURDAY]),
        (DAILY, dated(DAYS[:2]), [0, 1], DAYS[:2]),
        (DAILY, dated(DAYS[:2], DAYS[2:]), [2, 3], DAYS[2:]),
        (DAILY, dated([SATURDAY]), [1], [SATURDAY]),
        (NUMBERED, dated(DAYS[:2]), [0, 1], [0, 1]),
        (NUMBERED, dated([2, 3]), [0, 1], [0, 1]),
        (IN_COLUMN, dated([20, 30]), [1, 2], [20, 30]),
        (IN_COLUMN, dated([20, 31]), [0, 0], [0, 1]),
        (clock_of(DAYS.astype(str)), dated(["2024-03-15"]), [1], ["2024-03-15"]),
    ],
)
def test_a_row_is_placed_by_its_date_or_label_or_else_from_the_end(clock, result, steps, rows):
    baseline = Baseline(read(result), clock)

    assert (baseline.steps.tolist(), list(baseline.rows)) == (list(steps), list(rows))


@pytest.mark.parametrize(
    ("clock", "result", "dropped"),
    [
        (DAILY, np.ones(1), 3),
        (DAILY, np.ones(5), 0),
        (PAIRED, np.ones(4), 0),
        (DAILY, ones(EARLY), 0),
    ],
)
def test_only_unlabelled_rows_that_are_too_few_have_a_warm_up(clock, result, dropped):
    assert Baseline(read(result), clock).dropped == dropped


def test_rows_are_put_in_time_order_and_those_of_one_time_keep_theirs():
    result = pd.Series(np.arange(80.0), DAYS[np.arange(80) % 4])

    values = Baseline(read(result), DAILY).values

    assert_array_equal(values[:, 0], np.arange(80).reshape(20, 4).T.ravel())


def test_labels_that_are_not_times_are_refused():
    with pytest.raises(ValueError, match="labels, such as 'low', are not times of the input"):
        Baseline(read(ones("low", "high")), DAILY)


@pytest.mark.parametrize(
    ("column", "scale"),
    [([*range(-11, 0), 0, 0, NAN, INF], 10), ([1, 1, 0], 1), ([3, 0], 3), ([0, NAN], 1)],
)
def test_a_columns_scale_is_the_ninetieth_percentile_of_its_nonzero_sizes(column, scale):
    assert Baseline(read(np.array(column)), DAILY).scale.tolist() == [scale]


@pytest.mark.parametrize(
    ("before", "after", "gap"),
    [
        (4, 4, 0),
        (4, 3, 0.25),
        (NAN, NAN, 0),
        (INF, INF, 0),
        (4, NAN, INF),
        (NAN, 4, INF),
        (INF, -INF, INF),
    ],
)
def test_a_gap_is_a_share_of_the_scale_and_infinite_from_a_missing_value(before, after, gap):
    difference = compare(np.array([4, before, 4, 4]), np.array([2, after]))

    assert difference.gaps[:, 0].tolist() == [0.5, gap]
    assert difference.worst.tolist() == [max(0.5, gap)]


@pytest.mark.parametrize(("full", "other"), [("b", "c"), ("b", 1), (1, "c")])
def test_tokens_are_equal_or_infinitely_apart(full, other):
    difference = compare(pd.Series([1, full, 1, 1], DAYS), pd.Series([1, other], DAYS[:2]))

    assert difference.gaps[:, 0].tolist() == [0, INF]


def test_only_the_steps_before_the_cut_are_compared():
    difference = compare(np.ones(8), np.r_[np.ones(4), np.zeros(4)], kind="scale", clock=PAIRED)

    assert (difference.steps.tolist(), list(difference.rows)) == (
        [0, 0, 1, 1],
        [*DAYS[[0, 0, 1, 1]]],
    )
    assert (difference.worst.tolist(), difference.unmatched.tolist()) == ([0], [False] * 4)


def test_an_output_with_no_row_before_the_cut_has_no_gap():
    assert compare(ones(DAYS[3]), ones(DAYS[3]), kind="scale").worst.tolist() == [0]


@pytest.mark.parametrize(
    ("clock", "n_full", "n_short"), [(DAILY, 4, 2), (DAILY, 3, 1), (PAIRED, 4, 2), (PAIRED, 8, 4)]
)
def test_a_prefix_may_have_as_many_unlabelled_rows_as_its_share_and_no_more(clock, n_full, n_short):
    full = np.arange(1.0, n_full + 1)

    assert compare(full, full[:n_short], clock=clock).gaps[:, 0].tolist() == [0] * n_short
    assert compare(full, full[: n_short + 1], clock=clock) is None


def test_the_tail_of_a_full_convolution_is_nobodys_past():
    full, short = (np.convolve(np.ones(n), [1, 1, 1]) for n in (4, 2))

    assert compare(full, short).gaps[:, 0].tolist() == [0, 0]


def test_unlabelled_rows_of_one_asset_after_another_are_the_inputs_rows():
    clock = clock_of(pd.MultiIndex.from_product([["a", "b"], DAYS]))

    difference = compare(np.arange(8.0), np.array([0.0, 1, 4, 5]), clock=clock)

    assert difference.seen[:, 0].tolist() == difference.expected[:, 0].tolist() == [0, 4, 1, 5]


@pytest.mark.parametrize("other", [ones(DAYS[1], DAYS[0], DAYS[2]), ones(DAYS[1], DAYS[0])])
def test_labelled_rows_may_come_in_any_order(other):
    assert compare(ones(*DAYS), other).gaps[:, 0].tolist() == [0, 0]


def test_a_row_that_only_one_output_has_is_missing_in_the_other():
    difference = compare(ones(*DAYS[1:]), 2 * ones(DAYS[0], DAYS[2]), cut=3)

    assert (list(difference.rows), difference.steps.tolist()) == ([*DAYS[[1, 2, 0]]], [1, 2, 0])
    assert_array_equal(np.c_[difference.expected, difference.seen], [[1, NAN], [1, 2], [NAN, 2]])
    assert difference.gaps[:, 0].tolist() == [INF, 1, INF]
    assert difference.unmatched.tolist() == [True, False, True]


def test_a_prefix_that_lacks_its_last_row_differs():
    assert compare(ones(*DAYS), ones(DAYS[0])).gaps[:, 0].tolist() == [0, INF]


def test_a_new_row_at_the_cut_is_not_in_the_past():
    difference = compare(ones(*DAYS[:2]), ones(*DAYS[:3]), kind="scale")

    assert difference.gaps[:, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("kind", "cut", "worst"), [("truncate", 2, 0), ("truncate", 3, INF), ("scale", 2, INF)]
)
@pytest.mark.parametrize("order", [1, -1], ids=["in the full run", "in the other"])
def test_a_weekends_row_may_come_with_the_next_day(order, kind, cut, worst):
    full, other = [ones(*DAYS[:2], SATURDAY), ones(*DAYS[:2])][::order]

    assert compare(full, other, cut, kind).worst.tolist() == [worst]


def test_a_weekends_row_that_is_there_is_compared():
    assert compare(ones(DAYS[0], SATURDAY), 2 * ones(SATURDAY, DAYS[0])).gaps.tolist() == [[1], [1]]


@pytest.mark.parametrize(
    "other", [ones("low", "high"), ones((DAYS[0], "a")), np.ones(2)], ids=["text", "levels", "none"]
)
def test_rows_labelled_in_another_way_cannot_be_compared(other):
    assert compare(ones(*DAYS), other) is None


def test_a_prefix_that_has_lost_its_labels_is_numbered_from_zero():
    assert compare(ones(0, 1, 2, 3), np.array([1, 3]), clock=NUMBERED).gaps.tolist() == [[0], [2]]


@pytest.mark.parametrize(
    ("full", "other", "unmatched"),
    [
        ([0, 0, 1], [1, 0, 0], [False] * 3),
        ([0, 0, 1], [0, 1], [False, True, False]),
        ([0, 1], [0, 0, 1], [False, False, True]),
    ],
)
def test_rows_that_share_a_label_are_matched_in_their_order(full, other, unmatched):
    assert compare(ones(*DAYS[full]), ones(*DAYS[other])).unmatched.tolist() == unmatched


@pytest.mark.parametrize("label", [pd.DataFrame.copy, lambda frame: frame.set_index("date")])
def test_rows_that_share_a_date_are_matched_by_their_asset(label):
    full = pd.DataFrame({"date": DAYS.repeat(2), "asset": list("ab") * 4, "x": np.arange(8.0)})
    swapped = full.iloc[[1, 0, 3, 2]].reset_index(drop=True)

    difference = compare(label(full), label(swapped), clock=PAIRED)

    assert (difference.worst.max(), list(difference.rows)) == (0, list(full["date"][:4]))


@pytest.mark.parametrize(
    "index",
    [DAYS, pd.MultiIndex.from_arrays([DAYS[[0, 1, 2, 2]], [7] * 4])],
    ids=["one row a date", "several levels"],
)
def test_elsewhere_an_asset_is_a_value_like_any_other(index):
    full = pd.DataFrame({"asset": list("abab")}, index)

    difference = compare(full, full[:2].assign(asset="a"))

    assert (difference.gaps.tolist(), difference.unmatched.any()) == ([[0], [INF]], False)


@pytest.mark.parametrize(("kind", "gap"), [("scale", 0), ("redraw", 0), ("truncate", INF)])
def test_a_column_that_a_made_up_future_wipes_out_is_excused(kind, gap):
    full = pd.DataFrame(1.0, DAYS, ["wiped", "holed", "same"])
    other = full.assign(wiped=NAN, holed=[NAN, 1, 1, 1])

    assert compare(full, other, kind=kind).worst.tolist() == [gap, INF, 0]


@pytest.mark.parametrize(
    ("full", "other", "columns"),
    [(["a"], [0], ["a"]), ([0], ["a"], [0]), (["a"], ["b"], ["a", "b"]), ([0], [0, "b"], [0, "b"])],
)
def test_only_a_lone_series_may_gain_or_lose_its_name(full, other, columns):
    difference = compare(pd.DataFrame(1.0, DAYS, full), pd.DataFrame(1.0, DAYS, other))

    assert difference.columns == columns


def test_a_lone_series_does_not_stand_for_several_columns():
    assert compare(np.ones((4, 2)), np.ones(2)).worst.tolist() == [0, INF]


def test_columns_are_matched_by_name_and_repeats_in_their_order():
    full = pd.DataFrame([[1, 2, 3, 4, 5]] * 4, DAYS, ["a", "a", 1, NAN, "b"])
    other = pd.DataFrame([[5, float(4), 1, 3, 2]] * 2, DAYS[:2], ["b", float("nan"), "a", 1.0, "a"])

    assert compare(full, other).worst.tolist() == [0] * 5


@pytest.mark.parametrize(("value", "gap"), [(NAN, 0), (0, 0), (False, 0), (1, INF)])
@pytest.mark.parametrize("order", [1, -1], ids=["in the full run", "in the other"])
def test_a_column_that_one_run_lacks_must_be_missing_or_zero_in_the_other(order, value, gap):
    narrow = pd.DataFrame({"a": 2.0}, DAYS)
    full, other = [narrow.assign(b=value), narrow][::order]

    difference = compare(full, other.assign(a=3.0))

    assert difference.columns == ["a", "b"]
    assert_allclose(difference.worst, [0.5, gap])


def test_a_repeated_label_in_one_output_is_told_from_the_same_label_in_the_other():
    difference = compare(ones(*DAYS[:2]), pd.Series([1.0, 5, 1], DAYS[[0, 0, 1]]))

    assert difference.seen[:, 0].tolist() == [1, 1, 5]
