"""Which calls the search makes, when it stops, and what it keeps."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._search import Search, Witness, earliest
from seatrial.causality._tolerance import Judge

WALK = 100 + np.random.default_rng(0).normal(size=600).cumsum()
SHORT = Edit("truncate", 9)


@pytest.fixture
def searched(runner_of):
    def run(fn, data=WALK, max_calls=400, first=(), redraw_every=5):
        runner = runner_of(fn, data, max_calls)
        search = Search(runner, Judge(runner), np.random.default_rng(0))
        search.run(first, redraw_every=redraw_every)
        return search, runner

    return run


def with_leaks(n_leaks, n_clean=1):
    return lambda x: np.column_stack([x] * n_clean + [x * len(x)] * n_leaks)


@pytest.mark.parametrize(
    ("threshold", "options", "expected"),
    [
        (0.5, {}, (3, 103, 1.0, 2.0, True)),
        (0.5, {"values_only": True}, (4, 104, 1.0, 3.0, False)),
        (2.0, {}, (6, 106, 1.0, 4.0, False)),
        (3.0, {}, None),
    ],
)
def test_the_witness_is_the_earliest_row_above_the_threshold(
    difference_of, threshold, options, expected
):
    gaps = np.c_[np.full(4, 9), [3, 0.5, 2, 1]]
    difference = difference_of(gaps, steps=[6, 1, 4, 3], unmatched=[3])

    found = earliest(difference, SHORT, "b", threshold, 1, **options)

    assert found == (expected and Witness("b", threshold, SHORT, *expected))


@pytest.mark.parametrize(
    ("n_leaks", "max_calls", "calls"),
    [(0, 2, 2), (0, 50, 45), (1, 150, 105), (1, 80, 48), (9, 150, 90)],
)
def test_a_tenth_of_the_calls_and_30_a_leak_are_kept_back_up_to_two_fifths(
    searched, n_leaks, max_calls, calls
):
    search, runner = searched(with_leaks(n_leaks), max_calls=max_calls)

    assert (list(search.witnesses), runner.calls) == (list(range(1, n_leaks + 1)), calls)


def test_a_single_call_leaves_nothing_to_search(searched):
    assert searched(abs, max_calls=1)[1].edits == []


def test_an_opening_call_can_convict_and_is_never_repeated(searched):
    search, runner = searched(with_leaks(2, n_clean=0))

    assert [witness.edit for witness in search.witnesses.values()] == [Edit("truncate", 150)] * 2
    assert {edit.kind for edit in runner.edits} == {"none", "jitter"}


def test_a_later_call_that_convicts_is_repeated_and_ends_the_search(searched):
    search, runner = searched(lambda x: x * (len(x) != 9), first=[SHORT])

    assert [edit for edit in runner.edits if edit.cut] == [SHORT, SHORT]
    assert search.witnesses[0].edit == SHORT


def test_a_conviction_leaves_the_other_columns_to_be_searched(searched):
    def rare_beside_plain(x):
        rare = x * (len(x) != 9)
        return np.c_[rare, x * len(x), rare]

    search, _ = searched(rare_beside_plain, first=[SHORT])

    assert {key: found.edit.cut for key, found in search.witnesses.items()} == {1: 150, 0: 9, 2: 9}


@pytest.mark.parametrize(("max_calls", "first"), [(3, Edit("truncate", 1)), (4, UNCHANGED)])
def test_the_real_data_is_repeated_first_if_there_are_four_calls(searched, max_calls, first):
    assert searched(abs, max_calls=max_calls)[1].edits[0] == first


def test_the_callers_edits_come_first_if_they_are_possible_and_new(searched):
    first = [Edit("truncate", cut) for cut in (0, 600, 150, 599, 1, 599)]

    _, runner = searched(abs, max_calls=30, first=first)

    assert runner.edits[1:3] == first[3:5]
    assert len(set(runner.edits)) == len(runner.edits)


def test_the_search_ends_when_the_plans_do(searched):
    _, runner = searched(abs, WALK[:2])

    assert {edit.cut for edit in runner.edits} == {0, 1}
    assert runner.calls < 20


def test_edges_input_events_output_events_and_the_spread_take_turns(searched):
    def steps_up(x):
        return np.arange(len(x)) >= 40

    _, runner = searched(steps_up, np.repeat([1.5, 2.5], [20, 580]), max_calls=30, redraw_every=1)

    assert [edit.cut for edit in runner.edits[1:4] + runner.edits[5:8]] == [1, 21, 41, 599, 20, 41]
    assert runner.edits[8].kind == "redraw"


@pytest.mark.parametrize(("n_steps", "is_tried"), [(50, True), (51, False)])
def test_every_prefix_gets_three_turns_if_there_are_three_calls_a_step(searched, n_steps, is_tried):
    _, runner = searched(abs, np.full(n_steps, 0.5), max_calls=150)

    cuts = [edit.cut for edit in runner.edits[1:7]]

    assert (cuts[2:] == [2, 3, 4, n_steps - 1]) == is_tried


@pytest.mark.parametrize(("max_calls", "turns"), [(159, []), (160, [4, 5, 10, 11])])
def test_the_comb_gets_two_turns_if_there_are_160_calls(searched, max_calls, turns):
    edits = searched(abs, max_calls=max_calls)[1].edits[1:13]

    assert [turn for turn, edit in enumerate(edits) if edit.kind == "comb"] == turns


def test_the_comb_raises_every_48th_row_and_then_lowers_every_41st(searched):
    combs = [edit for edit in searched(abs)[1].edits if edit.kind == "comb"]

    passes = Counter((edit.teeth[1] - edit.teeth[0], edit.amount) for edit in combs)

    assert list(passes.items()) == [((48, 1.12), 48), ((41, 0.88), 41)]


def test_the_comb_leads_to_a_peek_at_one_row(searched):
    def peek(x):
        result = x.copy()
        result[333:334] += 1e-3 * x[334:335].sum() if len(x) > 334 else 0
        return result

    assert searched(peek)[0].witnesses[0].step == 333


def test_the_likely_cuts_are_those_of_the_first_hundred_edits_of_each_aimed_plan(runner_of):
    runner = runner_of(abs, WALK)
    search = Search(runner, Judge(runner), np.random.default_rng(0))
    search._aimed = [[Edit("truncate", cut) for cut in range(300, 0, -1)], [SHORT, SHORT]]

    assert search.likely_cuts() == [9, *range(201, 301)]


def test_the_first_four_leaks_are_kept_for_drawing(searched):
    search, runner = searched(with_leaks(6), max_calls=30)

    opening = runner.opening[Edit("truncate", 150)]
    assert list(search.evidence) == [1, 2, 3, 4]
    assert all(shown is opening and at == key for key, (shown, at) in search.evidence.items())


def test_a_row_that_comes_and_goes_is_drawn_once(searched):
    search, _ = searched(lambda x: pd.DataFrame(np.c_[x, x])[:-1], max_calls=30)

    assert (list(search.witnesses), list(search.evidence)) == ([0, 1], [0])


def test_a_column_that_the_full_run_lacks_goes_by_its_name_and_first_witness(searched):
    def extra(x):
        return pd.DataFrame({"x": x} if len(x) == 600 else {"x": x, 0: x})

    search, runner = searched(extra, max_calls=30)

    assert {key: found.edit.cut for key, found in search.witnesses.items()} == {"0": 150}
    assert runner.calls == 18
