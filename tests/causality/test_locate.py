"""The calls that lead from a leak to its earliest row, its reach and its source."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import Edit
from seatrial.causality._locate import Locator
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


@pytest.mark.parametrize("first", [1, 2, 3, 8, 9, 16, 31, 32])
def test_the_first_row_is_exact_and_takes_few_cuts(locate, first):
    (leak,), edits = locate(lead(1, rows=range(first, 100)))

    assert leak.row == first
    assert cuts(edits).index(99) <= 1 + np.log2(32)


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


@pytest.mark.parametrize("reach", [1, 2, 3, 31, 97, 98, 99])
def test_the_reach_is_exact(locate, reach):
    assert locate(lead(reach))[0][0].reach == reach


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


def test_columns_that_move_a_row_only_together_are_all_its_source(locate):
    def both(x):
        return next_row((x > 1000).all(axis=1))

    assert locate(both, table(2), Edit("scale", 33, 1e4))[0][0].source == (0, 1)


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
