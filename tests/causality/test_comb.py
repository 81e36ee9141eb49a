"""Which rows a comb moves, and which it then suspects."""

import numpy as np
import pytest

from seatrial.causality._comb import Comb
from seatrial.causality._edits import Edit

N_STEPS = 80


@pytest.fixture
def suspects(difference_of):
    """Record calls, each as its teeth and its gaps by (step, column), and return the suspects."""

    def run(*calls, undecided=(True, True), since_convicted=(), n_steps=N_STEPS):
        undecided = np.array(undecided)
        comb = Comb(n_steps, 48, 1.12, undecided)
        for teeth, cells in calls:
            gaps = np.zeros((n_steps, len(undecided)))
            for cell, gap in cells.items():
                gaps[cell if isinstance(cell, tuple) else (cell, 0)] = gap
            comb.record(Edit("comb", teeth=teeth), difference_of(gaps))
        undecided[list(since_convicted)] = False
        return pairs(comb)

    return run


def pairs(comb):
    """Each suspect row, with the moved row that it seems to read."""
    cuts = [edit.cut for edit in comb.edits() if edit.kind != "comb"]
    return [(kept - 1, tooth) for tooth, kept in zip(cuts[::2], cuts[1::2], strict=True)]


@pytest.mark.parametrize(
    ("n_steps", "teeth"), [(9, [(1, 4, 7), (2, 5, 8), (3, 6)]), (3, [(1,), (2,)])]
)
def test_every_row_but_the_first_is_moved_once(n_steps, teeth):
    edits = Comb(n_steps, 3, 0.88, np.array([True])).edits()

    assert list(edits) == [Edit("comb", amount=0.88, teeth=each) for each in teeth]


def test_a_suspect_is_shocked_from_the_moved_row_and_cut_just_after_itself(difference_of):
    comb = Comb(30, 48, 0.88, np.array([True]))

    comb.record(Edit("comb", teeth=(20,)), difference_of(np.arange(30) == 17))

    assert list(comb.edits())[29:] == [Edit("scale", 20, 0.88), Edit("truncate", 18)]


@pytest.mark.parametrize(
    ("row", "is_suspect"), [(31, False), (32, True), (39, True), (40, False), (41, False)]
)
def test_a_change_up_to_eight_rows_before_a_moved_one_is_suspect(suspects, row, is_suspect):
    assert suspects(((40,), {row: 0.1})) == [(row, 40)] * is_suspect


def test_the_first_row_can_be_suspect(suspects):
    assert suspects(((1, 49), {0: 0.1})) == [(0, 1)]


@pytest.mark.parametrize(("gap", "is_suspect"), [(1e-13, False), (1.1e-13, True), (np.inf, True)])
def test_rounding_is_not_suspect(suspects, gap, is_suspect):
    assert bool(suspects(((40,), {39: gap}))) == is_suspect


def test_rounding_that_leaps_is_still_rounding(suspects):
    assert suspects(((40,), dict.fromkeys(range(39), 1e-12) | {39: 1e-13})) == []


@pytest.mark.parametrize(("gap", "is_suspect"), [(4.0, False), (4.1, True), (np.inf, False)])
def test_a_difference_must_leap_to_over_four_times_an_echo(suspects, gap, is_suspect):
    echo = dict.fromkeys(range(0, 39, 2), 1.0)

    assert bool(suspects(((40,), echo | {39: gap}))) == is_suspect


def test_a_value_that_goes_missing_counts_as_one_whole_scale(suspects):
    assert suspects(((40,), dict.fromkeys(range(0, 39, 2), 0.3) | {39: np.inf})) == []


@pytest.mark.parametrize(("last_echo", "is_suspect"), [(34, True), (35, False)])
def test_an_echo_counts_for_four_rows(suspects, last_echo, is_suspect):
    echo = dict.fromkeys(range(last_echo, 0, -2), 1.0)

    assert bool(suspects(((40,), echo | {39: 1.0}))) == is_suspect


def test_a_small_step_in_a_steady_echo_is_suspect_but_its_end_is_not(suspects):
    steady = dict.fromkeys(range(38), 1.0)

    assert suspects(((40,), steady | {38: 1.01, 39: 1.01})) == [(38, 40)]
    assert suspects(((40,), steady)) == []


def test_rows_of_one_step_are_summed_and_early_rows_and_new_columns_ignored(difference_of):
    comb = Comb(6, 48, 1.12, np.array([True]))
    gaps = [[1, 0], [0, 1], [1, 0], [0, 0]]

    comb.record(Edit("comb", teeth=(5,)), difference_of(gaps, steps=[-1, 1, 3, 3]))

    assert pairs(comb) == [(3, 5)]


@pytest.mark.parametrize("options", [{"undecided": (False, True)}, {"since_convicted": [0]}])
def test_a_convicted_column_has_no_suspects(suspects, options):
    assert suspects(((20, 40), {(19, 0): 1, (39, 1): 1}), **options) == [(39, 40)]


def test_a_row_flagged_in_two_columns_is_tried_once(suspects):
    assert suspects(((40,), {(39, 0): 1, (39, 1): 1})) == [(39, 40)]


def test_the_nearest_suspect_comes_first(suspects):
    assert suspects(((20, 40, 60), {18: 9, 39: 1, 59: 2})) == [(59, 60), (39, 40), (18, 20)]


def test_a_column_that_is_seldom_flagged_comes_first(suspects):
    assert suspects(((20, 40, 60), {19: 9, 39: 9, (59, 1): 1}))[0] == (59, 60)


@pytest.mark.parametrize(("elsewhere", "first"), [(1.1e-13, 39), (1e-13, 19)])
def test_a_row_that_moves_in_other_calls_too_comes_later(suspects, elsewhere, first):
    assert suspects(((20, 40), {19: 9, 39: 1}), ((5,), {19: elsewhere}))[0][0] == first


@pytest.mark.parametrize(("n_flags", "place"), [(10, -1), (11, 0)])
def test_a_distance_flagged_at_over_an_eighth_of_the_rows_comes_last(suspects, n_flags, place):
    near = [((tooth,), {tooth - 1: 1}) for tooth in range(10, 10 + n_flags)]

    assert suspects(*near, ((60,), {55: 1}))[place] == (55, 60)


def test_only_the_twelve_sharpest_suspects_are_tried(suspects):
    calls = [((tooth,), {tooth - 1: tooth}) for tooth in range(10, 30)]

    assert [tooth for _, tooth in suspects(*calls)] == list(range(29, 17, -1))


def test_one_call_raises_at_most_a_thousand_flags(suspects):
    teeth = tuple(range(14, 14 * 1003, 14))

    found = suspects((teeth, {tooth - 1: tooth for tooth in teeth}), n_steps=14 * 1003)

    assert found[0][1] == teeth[999]
