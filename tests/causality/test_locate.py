"""The calls that lead from a leak to its earliest row, its reach and its source."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import Edit
from seatrial.causality._locate import Locator
from seatrial.causality._report import Leak
from seatrial.causality._search import earliest

RISING = np.arange(100) + 0.5
SHORT = Edit("truncate", 33)


@pytest.fixture
def locate(runner_of):
    """Return the leaks that an edit shows, and the edits that then locate them."""

    def run(fn, data=RISING, edit=SHORT, *, spare=400, likely=()):
        runner = runner_of(fn, data, max_calls=7)
        difference, width = runner.run(edit), len(runner.baseline.columns)
        witnesses = {
            at if at < width else repr(column): found
            for at, column in reversed(list(enumerate(difference.columns)))
            if (found := earliest(difference, edit, column, 1e-9, at))
        }
        runner.max_calls = runner.calls + spare
        search = SimpleNamespace(witnesses=witnesses, likely_cuts=lambda: likely)
        return Locator(runner, search).leaks(), runner.edits[1:]

    return run


def lead(reach, rows=range(100), warm_up=0):
    def fn(x):
        result = np.where(np.isin(np.arange(len(x)), rows), np.r_[x, [0] * reach][reach:], x)
        result[:warm_up] = np.nan
        return result

    return fn


def cuts(edits, kind="truncate"):
    return [edit.cut for edit in edits if edit.kind == kind and edit.columns is None]


def table(width):
    return RISING[:, None] + np.arange(width)


def next_row(values):
    return np.r_[values[1:], 0]


def test_a_plain_leak_takes_a_call_for_its_row_a_few_for_its_reach_and_one_for_its_source(locate):
    leaks, edits = locate(lead(1))

    assert leaks == (Leak(0, 0, (0,), 1, 0, 1, "truncate", 1.5, 0.0),)
    assert type(leaks[0].row) is int
    assert edits == [
        Edit("truncate", 1),
        *(Edit("truncate", 99), Edit("scale", 99, 1.4), Edit("truncate", 2), Edit("scale", 2, 1.4)),
        Edit("scale", 1, 1.4, columns=(0,)),
    ]


def test_a_leak_shown_by_a_shock_is_followed_with_that_shock_first(locate):
    (leak,), edits = locate(lead(1), edit=Edit("scale", 33, 2.0))

    assert (leak.test, leak.altered_value) == ("scale", 3.0)
    assert edits[:3] == [Edit("scale", 1, 2.0), Edit("scale", 99, 2.0), Edit("truncate", 99)]
    assert edits[-1] == Edit("scale", 1, 2.0, columns=(0,))


def test_the_first_row_with_a_value_is_tried_first(locate):
    (leak,), edits = locate(lead(1, warm_up=7), likely=[5])

    assert (leak.row, cuts(edits)) == (7, [8, 99, 9])


def test_a_leak_at_the_first_row_needs_no_call_for_it(locate):
    _, edits = locate(lambda x: x - x.mean(), likely=[1])

    assert cuts(edits) == [99]


def test_a_later_first_row_is_found_by_bisection(locate):
    (leak,), edits = locate(lead(1, rows=range(10, 100)))

    assert (leak.row, leak.cut, cuts(edits)) == (10, 11, [1, 17, 9, 13, 11, 10, 99, 12])


@pytest.mark.parametrize("first", [1, 2, 3, 8, 9, 16, 31, 32])
def test_the_first_row_is_exact_and_takes_few_cuts(locate, first):
    (leak,), edits = locate(lead(1, rows=range(first, 100)))

    assert leak.row == first
    assert cuts(edits).index(99) <= 1 + np.log2(32)


def test_bisection_halves_the_rows_that_are_left(locate):
    _, edits = locate(lead(1, rows=range(7, 100)), edit=Edit("truncate", 8))

    assert cuts(edits) == [1, 4, 6, 7, 99, 9]


def test_the_second_row_can_be_the_first_bad_one(locate):
    assert locate(lead(1, rows=[1, 2]), edit=Edit("truncate", 3))[0][0].row == 1


def test_a_row_stamped_before_the_data_is_not_sought_with_empty_input(locate):
    def early(x):
        return pd.Series(x, np.arange(len(x)) - 0.5).where(np.arange(len(x)) > 0, x.mean())

    (leak,), edits = locate(early)

    assert (leak.step, leak.source, edits[-1].cut) == (-1, (0,), 1)


def test_an_honest_row_before_the_data_is_passed_over(locate):
    def early(x):
        return pd.Series(np.r_[0, next_row(x)], np.arange(-1, len(x)))

    (leak,), edits = locate(early)

    assert (leak.row, edits[0].cut) == (0, 1)


@pytest.mark.parametrize(
    ("spare", "likely", "row"),
    [
        (73, [4, 8], 3),
        (72, [4, 8], 32),
        (400, [*range(2, 4), *range(40, 90), 4], 3),
        (400, [0] * 40 + [4], 3),
        (400, [2] * 29 + [4], 3),
        (400, [2] * 30 + [4], 32),
    ],
)
def test_with_70_calls_to_spare_a_sparse_leak_is_sought_at_30_likely_cuts(
    locate, spare, likely, row
):
    assert locate(lead(1, rows=[3, 32]), spare=spare, likely=likely)[0][0].row == row


@pytest.mark.parametrize(("spare", "row"), [(143, 3), (142, 32)])
def test_two_leaks_need_twice_as_many_to_spare(locate, spare, row):
    leaks, _ = locate(lambda x: np.c_[(y := lead(1, [3, 32])(x)), y], spare=spare, likely=[4])

    assert leaks[0].row == row


def test_a_likely_cut_may_lie_at_the_known_row(locate):
    assert locate(lead(1, rows=[31, 32]), likely=[33, 32])[1][2] == Edit("truncate", 32)


def test_the_reach_is_found_by_galloping_and_then_bisecting(locate):
    (leak,), edits = locate(lead(12))

    assert (leak.reach, cuts(edits)) == (12, [1, 99, 2, 4, 8, 16, 12, 14, 13])


@pytest.mark.parametrize("reach", [1, 2, 3, 31, 97, 98, 99])
def test_the_reach_is_exact(locate, reach):
    assert locate(lead(reach))[0][0].reach == reach


def test_a_leak_shown_at_the_last_cut_needs_no_call_for_its_reach(locate):
    (leak,), edits = locate(lambda x: x - x.mean(), edit=Edit("truncate", 99))

    assert (leak.reach, cuts(edits)) == (99, [])


def test_a_call_that_the_function_refuses_is_made_the_other_way(locate):
    (leak,), _ = locate(lambda x: lead(3)(x) if len(x) > 30 else None)

    assert (leak.row, leak.reach, leak.test) == (0, 3, "scale")


@pytest.mark.parametrize(
    ("spare", "row", "reach", "source"),
    [(0, 21, 12, ()), (1, 0, 1, ()), (5, 0, 4, ()), (13, 0, 12, ()), (14, 0, 12, (0,))],
)
def test_when_the_calls_run_out_what_is_known_is_told(locate, spare, row, reach, source):
    (leak,), _ = locate(lead(12), spare=spare)

    assert (leak.row, leak.reach, leak.source) == (row, reach, source)


def test_alike_leaks_cost_as_one(locate):
    leaks, edits = locate(lambda x: np.c_[lead(5)(x), x, lead(5)(x)])

    assert ([leak.column for leak in leaks], edits) == ([0, 2], locate(lead(5))[1])


@pytest.mark.parametrize(
    ("fn", "source", "kinds"),
    [
        (lambda x: next_row(x < np.arange(len(x)) + 0.25) + len(x), (0,), ["scale"] * 2),
        (lambda x: next_row(np.r_[0, np.diff(x) == 0]) + len(x), (0,), ["scale", "scale", "hold"]),
        (lambda x: np.full(len(x), np.isfinite(x).sum()), (0,), ["scale"] * 2 + ["hold", "blank"]),
        (lambda x: np.full(len(x), len(x)), "length", ["scale"] * 2 + ["hold", "blank", "redraw"]),
    ],
    ids=["a fall", "a repeat", "a gap", "the length"],
)
def test_the_source_is_shocked_then_held_blanked_and_redrawn(locate, fn, source, kinds):
    (leak,), edits = locate(fn)

    assert (leak.source, [edit.kind for edit in edits if edit.columns]) == (source, kinds)


def test_columns_that_move_a_row_only_together_are_all_its_source(locate):
    def both(x):
        return next_row((x > 1000).all(axis=1))

    assert locate(both, table(2), Edit("scale", 33, 1e4))[0][0].source == (0, 1)


@pytest.mark.parametrize(
    ("width", "groups"),
    [
        (8, [(at,) for at in range(8)]),
        (9, [(0, 1, 2, 3), (0, 1), (2, 3), (2,), (3,), (4, 5, 6, 7, 8)]),
    ],
)
def test_more_than_eight_columns_are_halved(locate, width, groups):
    (leak,), edits = locate(lambda x: next_row(x[:, 2]), table(width))

    assert leak.source == (2,)
    assert list(dict.fromkeys(edit.columns for edit in edits if edit.columns)) == groups
    assert all(len(edit.columns) > 1 for edit in edits if edit.kind == "redraw")


def test_a_ratio_of_neighbours_in_a_wide_table_is_found_by_redrawing_them(locate):
    (leak,), edits = locate(lambda x: next_row(x[:, 0] / x[:, 1]), table(9))

    assert (leak.source, Edit("redraw", 1, columns=(0, 1)) in edits) == ((0, 1), True)


def test_text_has_no_values_to_tell(locate):
    leaks, _ = locate(lambda x: pd.DataFrame({"text": lead(1)(x).astype(str), "n": lead(1)(x)}))

    assert [(leak.full_value, leak.altered_value) for leak in leaks] == [(None, None), (1.5, 0)]


def test_a_column_that_the_full_run_lacks_is_located_too_and_told_last(locate):
    def extra(x):
        return pd.DataFrame({"a": lead(1)(x)} | ({"b": x} if len(x) < 50 else {}))

    leaks, _ = locate(extra)

    assert [(leak.column, leak.row, leak.reach, leak.source) for leak in leaks] == [
        ("a", 0, 1, (0,)),
        ("b", 0, 49, "length"),
    ]


def test_a_new_column_is_sought_from_the_first_row(locate):
    def extra(x):
        late = {"b": np.where(np.arange(len(x)) == len(x) - 1, x, 0)} if len(x) < 100 else {}
        return pd.DataFrame({"a": x} | late)

    assert locate(extra)[0][0].row == 0


@pytest.mark.parametrize(
    ("columns", "whole_rows", "first_edit"),
    [
        (["honest"], [True], Edit("truncate", 1)),
        (["honest", "label"], [True, False], Edit("scale", 33, 1.4)),
        (["honest", "age"], [True, False], Edit("scale", 33, 1.4)),
        (["label", "label"], [True, True], Edit("scale", 33, 1.4)),
    ],
)
def test_one_shock_tells_leaking_values_from_columns_that_only_lose_a_row(
    locate, columns, whole_rows, first_edit
):
    def trimmed(x):
        frame = pd.DataFrame({"honest": x, "label": lead(1)(x), "age": len(x)})
        return frame[columns][: max(1, len(x) - 1)] if len(x) > 1 else frame[columns].set_axis([5])

    leaks, edits = locate(trimmed)

    assert ([leak.whole_row for leak in leaks], edits[0]) == (whole_rows, first_edit)


def test_a_leak_by_value_is_told_even_if_no_call_is_left(locate):
    def trimmed(x):
        return pd.DataFrame({"honest": x, "label": lead(1)(x)})[:-1]

    leaks, _ = locate(trimmed, spare=1)

    assert [(leak.whole_row, leak.test) for leak in leaks] == [(True, "truncate"), (False, "scale")]
