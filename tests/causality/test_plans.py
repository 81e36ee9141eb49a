"""Where each plan cuts, and what it does there."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial.causality import _plans
from seatrial.causality._edits import Edit
from seatrial.causality._inputs import TableInput


def spread(n_steps, seed=0, redraw_every=5):
    return list(_plans.spread(n_steps, np.random.default_rng(seed), redraw_every=redraw_every))


def of_kind(kind, edits):
    return [edit for edit in edits if edit.kind == kind]


def test_the_edges_are_fibonacci_prefixes_and_the_last_four_cuts_by_turns():
    cuts = [edit.cut for edit in of_kind("truncate", _plans.edges(34))]

    assert cuts == [1, 33, 2, 32, 3, 31, 5, 30, 8, 13, 21, 34]


def test_the_first_nine_edges_and_the_last_two_are_then_shocked_both_ways():
    shocks = list(_plans.edges(200))[-11:]

    assert shocks == of_kind("scale", _plans.edges(200))
    assert [edit.cut for edit in shocks] == [1, 199, 2, 198, 3, 5, 8, 13, 21, 34, 55]
    assert [edit.amount for edit in shocks[:6]] == [1.4, 0.7, 0.7] * 2


def test_every_prefix_is_neither_empty_nor_whole():
    assert list(_plans.every_prefix(4)) == [Edit("truncate", cut) for cut in (1, 2, 3)]


def test_an_input_event_is_cut_on_both_sides():
    edits = _plans.input_events(TableInput(np.repeat([0.0, 1.0], 5)), np.random.default_rng(0))

    assert list(edits) == [Edit("truncate", 6), Edit("truncate", 5)]


def test_the_calendar_gets_every_fourth_turn():
    times = pd.date_range("2024-03-13", periods=21, freq="h").delete(18)
    table = TableInput(pd.Series([0.0, 1.0] * 4 + [1.0] * 12, times))

    edits = list(_plans.input_events(table, np.random.default_rng(0)))

    assert [edit.cut for edit in edits[6:8]] == [19, 18]


@pytest.mark.parametrize(
    ("steps", "values", "step"),
    [([0, 1, 2, 3], [0, 1, 1, 1], 1), ([-1, 0, 1, 2, 3, 4], [7, 0, 0, 0, 1, 7], 3)],
    ids=["a row a step", "with rows outside the input's times"],
)
def test_an_output_event_is_cut_and_shocked_just_after_and_cut_just_before(steps, values, step):
    baseline = SimpleNamespace(
        clock=SimpleNamespace(n_steps=4), steps=np.array(steps), values=np.c_[values].astype(float)
    )

    assert list(_plans.output_events(baseline, np.random.default_rng(0))) == [
        Edit("truncate", step + 1),
        Edit("scale", step + 1, 0.7),
        Edit("scale", step + 1, 1.4),
        Edit("truncate", step),
    ]


def test_the_spread_goes_eight_times_over_every_possible_cut():
    edits = spread(20)

    assert (len(edits), {edit.cut for edit in edits}) == (8 * 20 - 1, set(range(1, 20)))


def test_the_spread_strides_by_the_golden_section_from_a_seeded_start():
    cuts = np.array([edit.cut for edit in spread(101, seed=4)])
    start = np.random.default_rng(4).random()

    assert set(np.diff(cuts) % 100) == {61, 62}
    assert cuts[0] == np.ceil(100 * (start + 0.618034)) % 100


def test_the_spread_truncates_and_alters_by_turns_and_redraws_as_often_as_asked():
    kinds = [edit.kind for edit in spread(20, redraw_every=3)]

    assert set(kinds[::2]) == {"truncate"}
    assert kinds[1::2][:6] == ["scale", "scale", "redraw"] * 2


def test_the_spread_goes_from_ordinary_shocks_to_fiftyfold_ones():
    factors = [edit.amount for edit in of_kind("scale", spread(20))]

    assert factors[:11] == [0.7, 1.4, 0.95, 1.05, 1 / 2, 2, 1 / 5, 5, 1 / 50, 50, 0.7]


def test_each_redraw_has_a_32_bit_seed_of_its_own():
    seeds = [edit.seed for edit in of_kind("redraw", spread(60))]

    assert len(set(seeds)) == len(seeds)
    assert max(seeds).bit_length() == 32
