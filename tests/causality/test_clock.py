"""The step of each row of the input, and of each row of an output."""

import pandas as pd
import pytest

from seatrial.causality._clock import Clock

# A Thursday, a Friday and a Monday.
DAYS = pd.bdate_range("2024-03-14", periods=3, name="date")
SATURDAY = pd.Timestamp("2024-03-16")


def levels(**named):
    return pd.MultiIndex.from_arrays(list(named.values()), names=list(named))


def placed(clock, labels):
    """Each row's step, with a half for a row stamped between that and the next."""
    found = clock.place(labels if isinstance(labels, pd.Index) else pd.Index(labels))
    assert found is None or found[1].dtype == bool
    return found and (found[0] + found[1] / 2).tolist()


@pytest.mark.parametrize(
    ("index", "steps", "labels"),
    [
        (DAYS[[0, 0, 1, 2]], [0, 0, 1, 2], DAYS),
        (levels(asset=list("aabb"), date=DAYS[[1, 2, 0, 1]]), [1, 2, 0, 1], DAYS),
        (levels(date=DAYS[[0, 0, 1]], expiry=DAYS[[2, 1, 2]]), [0, 0, 1], DAYS[:2]),
        (levels(round=[9, 9, 4], asset=list("aba")), [0, 0, 1], [9, 4]),
        (pd.Index(list("bbab")), [0, 0, 1, 2], "bab"),
    ],
    ids=["dates", "asset by asset", "two levels of dates", "the first level", "runs of labels"],
)
def test_rows_that_share_a_time_are_one_step(index, steps, labels):
    clock = Clock(index)

    assert (clock.steps.tolist(), list(clock.labels)) == (steps, list(labels))
    assert clock.n_steps == len(labels)


def test_a_column_gives_the_steps_their_labels_as_written_and_their_times():
    written = pd.Series(["2024-03-15", "2024-03-14", "2024-03-15"], name="day")

    clock = Clock(pd.RangeIndex(3), written)

    assert (clock.name, clock.steps.tolist()) == ("day", [1, 0, 1])
    assert (list(clock.labels), list(clock.times)) == (list(written[1:]), list(DAYS[:2]))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (DAYS[[1, 0]], r"row 1 \(2024-03-14\) comes after"),
        (DAYS[[0, 2, 1, 0]], r"row 2 \(2024-03-15\) comes after"),
        (levels(asset=list("aabb"), date=DAYS[[0, 1, 1, 0]]), "row 3"),
        (levels(round=[1, 2, 1], asset=list("aab")), r"row 2 \(1\) comes after"),
        (DAYS.insert(2, pd.NaT), "no time in row 2"),
    ],
)
def test_the_first_row_out_of_order_is_named(index, message):
    with pytest.raises(ValueError, match=message):
        Clock(index)


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        (DAYS, [0, 1, 2]),
        (DAYS[::-1].as_unit("s"), [2, 1, 0]),
        ([pd.Timestamp("2024-01-01"), SATURDAY, pd.Timestamp("2025-01-01")], [-0.5, 1.5, 2.5]),
        (pd.PeriodIndex([SATURDAY], freq="W"), [1.5]),
        (levels(asset=["a"], day=DAYS[[1]]), [1]),
        (levels(expiry=DAYS[[2]], date=DAYS[[1]]), [1]),
        (DAYS.tz_localize("UTC"), None),
        (pd.to_timedelta([1], unit="D"), None),
        ([0, 1], None),
        (DAYS.astype(object).insert(0, "total"), None),
    ],
)
def test_a_dated_row_lies_at_the_last_step_that_is_not_after_it(labels, steps):
    assert placed(Clock(DAYS), labels) == steps


def test_times_in_different_zones_are_compared_as_instants():
    tokyo = DAYS.tz_localize("Asia/Tokyo")

    assert placed(Clock(tokyo), tokyo[1:].tz_convert("America/Lima")) == [1, 2]


@pytest.mark.parametrize(
    ("index", "labels", "steps"),
    [
        ([10, 20, 30], [20, 25.5, 5], [1, 1.5, -0.5]),
        ([30, 10, 20], [20, 30], [2, 0]),
        ([30, 10, 20], [20, 25], None),
        ([10, 20, 30], ["a"], None),
        (list("xyz"), list("zx"), [2, 0]),
        (list("xyx"), list("xyx"), [0, 1, 2]),
        (list("xyx"), ["y"], None),
        (["2024-03-14", "2024-03-15"], ["2024-03-15"], [1]),
    ],
)
def test_rising_numbers_are_placed_by_size_and_other_labels_looked_up(index, labels, steps):
    assert placed(Clock(pd.Index(index)), labels) == steps


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        (None, pd.MultiIndex.from_arrays([[0, 0, 0], [2, 0, 1]])),
        (None, pd.MultiIndex.from_arrays([[2, 0, 1], list("abc")])),
        ("row", levels(row=[2, 0, 1], group=[0, 0, 0])),
    ],
)
def test_a_grouped_result_is_placed_by_the_level_that_holds_the_inputs_labels(name, labels):
    assert placed(Clock(pd.RangeIndex(3, name=name)), labels) == [2, 0, 1]


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        (pd.Index([1, 2]), [0, 1]),
        (pd.Index([1, 2], name="period"), [0, 0.5]),
        (levels(period=[3], asset=["a"]), [1]),
    ],
)
def test_with_times_in_a_column_labels_are_the_inputs_rows_unless_named_as_it_is(labels, steps):
    clock = Clock(pd.RangeIndex(4), pd.Series([1, 1, 3, 3], name="period"))

    assert placed(clock, labels) == steps
