"""What the judge takes for rounding, and which calls it makes to find out.

The function is a script: a table of the gaps with which it answers each kind of call.
"""

from types import SimpleNamespace

import numpy as np
import pytest

from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._tolerance import Judge

pytestmark = pytest.mark.filterwarnings("error")

N_ROWS = 100
ULP = 2.0**-52
# Powers of two, so that a gap can lie exactly on a bound.
FLOOR, LOUD = 2.0**-30, 2.0**-20
DOUBTFUL = 2.0**-14
SHORT, SHOCK = Edit("truncate", 50), Edit("scale", 50, 1.4)
CALLS = {
    "again": UNCHANGED,
    "jitter": Edit("jitter", amount=0.0),
    **{f"coarse{n}": Edit("jitter", amount=n * 4 * 2.0**-23) for n in (1, 2, 3)},
    "short": SHORT,
    "shock": SHOCK,
    "shock_twin": Edit("scale", 50, 1.4 * 1.0001),
    "tiny": Edit("scale", 50, 1.000001),
    "up": Edit("scale", 50, 1.03),
    "up_twin": Edit("scale", 50, 1.03 * 1.0001),
    "down": Edit("scale", 50, 0.97),
    "down_twin": Edit("scale", 50, 0.97 * 1.0001),
    "last": Edit("truncate", N_ROWS - 1),
}
NAMES = {edit: name for name, edit in CALLS.items()}
ZIGZAG = np.resize([1.0, -1.0], N_ROWS)


def in_rows(n_rows, gap, elsewhere=0.0):
    return np.where(np.arange(N_ROWS) < n_rows, gap, elsewhere)


class Script:
    """A runner with the gaps in `answers`. Unless they are a table, the first column has none."""

    def __init__(self, build, *, values=None, max_calls=400, spare=1, is_token=False, **answers):
        column = np.arange(N_ROWS) % 2.0 if values is None else values
        self.baseline = SimpleNamespace(
            columns=["clean", "judged"],
            values=np.column_stack([np.zeros(N_ROWS), column]),
            scale=np.ones(2),
            is_token=np.array([False, is_token]),
            clock=SimpleNamespace(n_steps=N_ROWS),
        )
        self.n_steps, self.max_calls, self.spare = N_ROWS, max_calls, spare
        self.answers, self.asked, self.bounds = {"jitter": FLOOR} | answers, [], {}
        self._build, self.judge = build, Judge(self)

    def difference(self, gap):
        gaps = np.zeros((len(gap) if np.ndim(gap) else N_ROWS, 2))
        gaps[:, slice(None) if np.ndim(gap) == 2 else 1] = gap
        with np.errstate(invalid="ignore"):
            return self._build(gaps, expected=self.baseline.values[: len(gaps)])

    def run(self, edit, before=None):
        self.asked.append(name := NAMES[edit])
        self.bounds[name] = before
        gap = self.answers.get(name, 0.0)
        return None if gap is None else self.difference(gap)

    run_whole = run

    def convicts(self, edit, gap, **options):
        """Return the verdict on a gap, which the edit gives again if it is repeated."""
        self.answers.setdefault(NAMES[edit], gap)
        self.asked.clear()
        found = self.judge.convict(edit, self.difference(gap), np.ones(2, dtype=bool), **options)
        assert found in ([], [1])
        return bool(found)

    @property
    def experiments(self):
        return [name for name in self.asked if CALLS[name].cut and name not in ("short", "shock")]


@pytest.fixture
def script(difference_of):
    return lambda **answers: Script(difference_of, **answers)


@pytest.mark.parametrize(
    ("answers", "floor"),
    [
        ({"jitter": 0.0}, ULP),
        ({"jitter": None}, ULP),
        ({"jitter": in_rows(1, -FLOOR)}, FLOOR),
        ({"jitter": in_rows(1, np.inf, FLOOR)}, FLOOR),
        ({"jitter": in_rows(1, 1e-5)}, 1e-5),
        ({"jitter": in_rows(1, 1.1e-5)}, ULP),
        ({"jitter": ZIGZAG / 8}, 1 / 4),
        ({"jitter": ZIGZAG / 8, "is_token": True}, ULP),
        ({"jitter": ZIGZAG / 8, "values": np.ones(N_ROWS)}, ULP),
        ({"jitter": ZIGZAG / 8, "values": in_rows(80, np.nan, ZIGZAG)}, 1 / 4),
        ({"jitter": ZIGZAG / 8, "values": in_rows(80, np.inf, ZIGZAG)}, 1 / 4),
        ({"jitter": in_rows(80, 0.0, ZIGZAG / 8), "values": in_rows(80, 0.0, ZIGZAG)}, 1 / 4),
    ],
    ids=[
        "exact",
        "refused",
        "the largest response",
        "the largest finite response",
        "still rounding",
        "a flipped comparison",
        "rough in every row",
        "text",
        "a constant",
        "after a warm-up",
        "after infinities",
        "only where the values move",
    ],
)
def test_the_floor_is_the_response_to_jitter(script, answers, floor):
    assert script(**answers).judge.floor.tolist() == [ULP, floor]


def test_the_floor_is_a_share_of_the_columns_scale(script):
    function = script()
    function.baseline.scale[1] = 4

    assert function.judge.floor[1] == FLOOR / 4


def test_a_smooth_response_to_coarse_jitter_is_not_rounding(script):
    smooth = {f"coarse{n}": ZIGZAG * (n + n**2) * LOUD for n in (1, 2, 3)}

    assert script(jitter=0.0, **smooth).judge.floor[1] == ULP


@pytest.mark.parametrize(
    ("answers", "floor"),
    [
        ({}, LOUD / 2),
        ({"coarse3": ZIGZAG}, 1e-4 / 4),
        ({"jitter": in_rows(1, 0.9e-11)}, LOUD / 2),
        ({"jitter": in_rows(1, 1e-11)}, 1e-11),
        ({"coarse1": None}, ULP),
        ({"coarse2": None}, ULP),
        ({"coarse3": None}, ULP),
    ],
)
def test_hidden_float32_shows_in_coarse_jitter_if_the_fine_one_is_ignored(script, answers, floor):
    assert script(**{"jitter": 0.0, "coarse3": ZIGZAG * LOUD} | answers).judge.floor[1] == floor


@pytest.mark.parametrize(("change", "is_random"), [(1e-5, False), (1.1e-5, True)])
def test_the_largest_change_between_identical_calls_is_noise(script, change, is_random):
    function = script()

    for function.answers["again"] in (change, None, 0.0):
        function.judge.repeat()

    assert function.judge.floor[1] == change
    assert function.judge.unrepeatable.tolist() == [False, is_random]


@pytest.mark.parametrize(
    ("floor", "gap", "is_leak"),
    [
        (FLOOR, 1e-4, False),
        (FLOOR, 1.01e-4, True),
        (LOUD, 1000 * LOUD, False),
        (LOUD, 1000.5 * LOUD, True),
    ],
)
def test_size_alone_convicts_on_a_prefix(script, floor, gap, is_leak):
    function = script(jitter=floor)

    assert function.convicts(SHORT, gap) == is_leak
    assert bool(function.experiments) != is_leak


@pytest.mark.parametrize(
    ("gap", "is_leak"),
    [
        (0.5, False),
        (in_rows(4, 0.11), True),
        (in_rows(5, 0.11), False),
        (in_rows(4, 0.1), False),
        (in_rows(1, 0.5, 0.5 / 1000), True),
        (in_rows(1, 0.5, 0.5 / 999), False),
        (in_rows(1, np.inf, 1 / 1000), True),
        (in_rows(1, np.inf, 1 / 999), False),
        (in_rows(1, 0.5)[:21], True),
        (in_rows(1, 0.5)[:20], False),
        (in_rows(2, 0.5)[:21], False),
    ],
)
def test_size_convicts_on_a_shock_only_if_gross_and_in_few_rows_of_many(script, gap, is_leak):
    assert script(up=FLOOR).convicts(SHOCK, gap) == is_leak


@pytest.mark.parametrize(("n_missing", "n_moved"), [(80, 1), (60, 2)])
def test_missing_rows_do_not_count_among_the_many(script, n_missing, n_moved):
    function = script(up=FLOOR, values=in_rows(n_missing, np.nan))

    assert not function.convicts(SHOCK, in_rows(n_moved, 0.5)[::-1])


@pytest.mark.parametrize(
    ("tiny", "response", "is_leak"),
    [
        (0.0, 300, False),
        (0.0, 300.5, True),
        (None, 300.5, True),
        (in_rows(5, 2 * FLOOR), 600, False),
        (in_rows(5, 2 * FLOOR), 600.5, True),
        (in_rows(4, 2 * FLOOR), 300.5, True),
        (in_rows(1, 2 * FLOOR)[:3], 300.5, True),
    ],
)
def test_a_leak_answers_a_dose_300_times_more_than_the_floor_and_a_diffuse_tiny_dose(
    script, tiny, response, is_leak
):
    function = script(tiny=tiny, up=response * FLOOR, up_twin=response * FLOOR)

    assert function.convicts(SHORT, DOUBTFUL) == is_leak


@pytest.mark.parametrize(
    ("first", "twin", "is_leak"),
    [
        (30 * LOUD, 29 * LOUD, False),
        (30 * LOUD, 31 * LOUD, False),
        (30.5 * LOUD, 29.5 * LOUD, True),
        (LOUD, LOUD + ZIGZAG * LOUD / 2, False),
        (np.inf, np.inf, True),
        (LOUD, None, True),
        (LOUD, np.zeros(7), True),
    ],
)
def test_a_leak_answers_a_twin_dose_to_within_a_thirtieth(script, first, twin, is_leak):
    assert script(up=first, up_twin=twin).convicts(SHORT, DOUBTFUL) == is_leak


@pytest.mark.parametrize(("response", "is_leak"), [(0.1, False), (0.11, True)])
def test_with_no_call_left_for_a_twin_only_a_gross_response_convicts(script, response, is_leak):
    assert script(up=response, spare=0).convicts(SHORT, DOUBTFUL) == is_leak


def test_doses_settle_nothing_in_a_column_that_once_answered_erratically(script):
    function = script(up=LOUD, up_twin=3 * LOUD, down=LOUD, down_twin=LOUD)

    assert not function.convicts(SHORT, DOUBTFUL)
    assert function.experiments == ["tiny", "up", "up_twin", "down", "last"]


@pytest.mark.parametrize(
    ("answers", "is_leak"), [({}, True), ({"up": ULP}, False), ({"down": ULP}, False)]
)
def test_a_response_to_a_large_shock_alone_is_a_leak_unless_doses_round(script, answers, is_leak):
    function = script(shock_twin=DOUBTFUL, **answers)

    assert function.convicts(SHOCK, DOUBTFUL) == is_leak
    assert "last" not in function.asked


@pytest.mark.parametrize(
    ("slight", "floors", "is_leak"),
    [
        (in_rows(50, 33 * FLOOR), 991, True),
        (in_rows(50, 33 * FLOOR), 990, False),
        (in_rows(49, 33 * FLOOR), 991, False),
        (32 * FLOOR, 991, False),
        (None, 991, False),
    ],
)
def test_a_dependence_on_length_shows_in_most_rows_and_far_less_for_one_step(
    script, slight, floors, is_leak
):
    function = script(last=slight)

    assert function.convicts(SHORT, floors * FLOOR) == is_leak
    assert function.bounds["last"] == SHORT.cut


@pytest.mark.parametrize(
    ("edit", "times", "is_examined"), [(SHORT, 8, False), (SHORT, 8.5, True), (SHOCK, 1, True)]
)
def test_an_acquittal_pardons_eight_times_as_much_in_that_kind_of_call(
    script, edit, times, is_examined
):
    function = script(up=FLOOR)

    assert not function.convicts(SHORT, LOUD)
    assert not function.convicts(edit, times * LOUD)
    assert bool(function.experiments) == is_examined


def test_no_pardon_covers_a_gross_change_in_a_few_rows(script):
    function = script(up=FLOOR)

    assert [function.convicts(SHOCK, gap) for gap in (0.5, in_rows(1, 0.5))] == [False, True]


def test_an_infinite_gap_earns_no_pardon(script):
    function = script(up=FLOOR)

    assert [function.convicts(SHOCK, gap) for gap in (np.inf, LOUD)] == [False, False]
    assert function.experiments


@pytest.mark.parametrize(
    ("gap", "answers", "is_leak"),
    [
        (32, {"again": 1.0}, False),
        (32.5, {"again": 1.0}, True),
        (32, {"short": 31.0}, False),
        (32.5, {"short": 33.5}, True),
        (1, {"short": None}, True),
        (np.inf, {"short": np.inf}, True),
        (np.inf, {"short": 0.0}, False),
    ],
)
def test_a_conviction_must_stay_32_times_above_what_repeats_show(script, gap, answers, is_leak):
    assert script(**answers).convicts(SHORT, gap) == is_leak


@pytest.mark.parametrize(
    ("gap", "undecided", "found"),
    [(0.0, True, [3]), (FLOOR, True, [3]), (0.5, True, [1, 3]), (0.5, False, [3])],
)
def test_a_new_column_of_values_is_always_a_leak(script, difference_of, gap, undecided, found):
    difference = difference_of([[0, gap, 0, np.inf]] * N_ROWS)

    assert script(short=gap).judge.convict(SHORT, difference, np.array([True, undecided])) == found


@pytest.mark.parametrize(
    ("floor", "column", "gap", "threshold"),
    [
        (FLOOR, 1, 1.0, 300 * FLOOR),
        (FLOOR, 1, 100 * FLOOR, 50 * FLOOR),
        (ZIGZAG, 1, np.inf, 0.1),
        (FLOOR, 2, 1.0, 0.0),
    ],
)
def test_a_row_counts_as_moved_above_300_floors_or_half_the_gap_that_convicted(
    script, floor, column, gap, threshold
):
    assert script(jitter=floor).judge.threshold(column, gap) == threshold


def test_each_column_is_judged_on_its_own_responses(script):
    def both(first, second):
        return np.tile([first, second], (N_ROWS, 1))

    function = script(up=both(0.5, LOUD), up_twin=both(0.1, LOUD), short=both(DOUBTFUL, DOUBTFUL))

    assert function.convicts(SHORT, both(DOUBTFUL, DOUBTFUL))


def test_a_dose_convicts_only_a_column_that_was_in_doubt(script, difference_of):
    response = np.full((N_ROWS, 2), LOUD)

    assert script(up=response, up_twin=response).convicts(SHORT, DOUBTFUL)
    judge, undecided = script(shock=response, shock_twin=response).judge, np.array([False, True])
    assert judge.convict(SHOCK, difference_of(response), undecided) == [1]


@pytest.mark.parametrize("n_known", [0, 1])
def test_a_past_of_one_row_or_none_is_never_diffuse(script, n_known):
    values = in_rows(n_known, 0.0, np.nan)
    function = script(values=values, tiny=in_rows(1, 0.5), up=LOUD, up_twin=LOUD)

    assert function.convicts(SHORT, DOUBTFUL)


def test_a_few_rows_are_counted_in_each_column_apart(script):
    assert script(up=FLOOR).convicts(SHOCK, np.c_[in_rows(4, 16 * ULP), in_rows(2, 0.5)])


def test_a_steady_leak_in_one_column_does_not_vouch_for_noise_in_another(script):
    up, twin = (np.tile([1e3, noise], (N_ROWS, 1)) for noise in (DOUBTFUL, 3 * DOUBTFUL))
    function = script(up=up, up_twin=twin)
    doubtful = function.difference(np.full((N_ROWS, 2), DOUBTFUL))

    found = function.judge.convict(SHORT, doubtful, np.ones(2, dtype=bool), repeatable=False)

    assert found == [0]
