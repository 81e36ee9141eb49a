"""Which calls open a probe, and how calls are counted."""

import warnings

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._inputs import TableInput
from seatrial.causality._runner import Runner

PRICES = np.arange(20) + 0.5
SHORT = Edit("truncate", 7)


def counts(runner):
    return runner.calls, runner.skipped, runner.compared


@pytest.mark.parametrize(
    ("n_rows", "max_calls", "lengths"),
    [
        (20, 7, [20]),
        (20, 8, [5, 20]),
        (20, 23, [5, 10, 20]),
        (20, 400, [5, 10, 15, 20]),
        (2, 400, [1, 2]),
    ],
)
def test_rising_prefixes_run_before_the_whole_if_calls_allow(n_rows, max_calls, lengths, capsys):
    runner = Runner(
        lambda x: print(len(x)) or x,
        TableInput(PRICES[:n_rows]),
        max_calls=max_calls,
        on_call=lambda: print("call"),
    )

    assert capsys.readouterr().out.split() == [word for n in lengths for word in ("call", str(n))]
    assert [(edit.cut, len(found.gaps)) for edit, found in runner.opening.items()] == [
        (n, n) for n in lengths[:-1]
    ]
    assert runner.spare == max_calls - len(lengths)


def test_rows_before_the_cut_are_compared_unless_more_are_asked_for(runner_of):
    runner, shock = runner_of(abs, PRICES), Edit("scale", 7, 2.0)

    found = runner.run(shock), runner.run(shock, before=9), runner.run_whole(shock)

    assert [len(difference.gaps) for difference in found] == [7, 9, 20]


def test_no_call_is_made_once_they_are_used(runner_of):
    runner = runner_of(abs, PRICES, max_calls=2)

    assert [runner.run(SHORT) is None for _ in range(2)] == [False, True]
    assert counts(runner) == (2, 0, 1)


@pytest.mark.parametrize(
    ("on_a_prefix", "skipped", "compared"),
    [
        (lambda x: x, 0, 1),
        (lambda x: np.r_[np.nan, x[1:]], 0, 1),
        (lambda x: x * np.nan, 0, 1),
        (lambda x: 1 / 0, 1, 0),
        (lambda x: None, 1, 0),
        (lambda x: np.r_[x, x], 0, 0),
    ],
    ids=["the same", "with a gap", "all gaps", "raises", "nothing", "too long"],
)
def test_a_call_is_skipped_or_compared(runner_of, on_a_prefix, skipped, compared):
    runner = runner_of(lambda x: x if len(x) == 20 else on_a_prefix(x), PRICES, max_calls=7)

    assert (runner.run(SHORT) is not None) == bool(compared)
    assert counts(runner) == (2, skipped, compared)


@pytest.mark.parametrize(
    ("edit", "compared"), [(SHORT, 0), (Edit("truncate", 8), 1), (UNCHANGED, 0)]
)
def test_a_warm_up_or_a_repeat_tests_nothing(runner_of, edit, compared):
    runner = runner_of(lambda x: np.where(x > 7, x, np.nan), PRICES, max_calls=7)

    runner.run(edit, before=edit.cut or 20)

    assert counts(runner) == (2, 0, compared)


def test_an_edit_that_cannot_be_made_costs_no_call(runner_of):
    runner = runner_of(abs, PRICES, max_calls=7)

    assert runner.run(Edit("blank", 7, columns=(5,))) is None
    assert counts(runner) == (1, 0, 0)


def test_only_the_real_data_may_raise_a_warning(runner_of):
    def grumbling(x):
        warnings.warn(f"{len(x)} rows", stacklevel=1)
        return x / (len(x) == 20)

    with np.errstate(all="raise"), pytest.warns(UserWarning, match="rows") as caught:
        runner = runner_of(grumbling, PRICES)

    assert ([str(each.message) for each in caught], runner.skipped) == (["20 rows"], 0)


@pytest.mark.parametrize(
    ("fn", "error", "message"),
    [
        (np.sum, TypeError, "The function returned a single float64, and not one row"),
        (lambda x: None, ValueError, "returned nothing for the whole data"),
        (lambda x: x[::5], ValueError, "returned 3 unlabelled rows for 15, and 4 for all"),
    ],
)
def test_a_result_that_has_no_times_is_refused(runner_of, fn, error, message):
    with pytest.raises(error, match=message):
        runner_of(fn, PRICES)


@pytest.mark.parametrize(
    "fn",
    [
        np.diff,
        lambda x: x[17:],
        lambda x: x[min(12, len(x) - 1) :],
        lambda x: pd.Series(x)[::5],
    ],
    ids=["short", "longer than every prefix", "longer than the first prefixes", "labelled"],
)
def test_a_warm_up_is_accepted(runner_of, fn):
    assert runner_of(fn, PRICES).baseline.values[:, 0].tolist() == list(fn(PRICES))
