"""What the probe accepts of a function, and its limit on calls."""

import warnings

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import Edit

PRICES = np.arange(20) + 0.5
SHORT = Edit("truncate", 7)


def counts(runner):
    return runner.calls, runner.skipped, runner.compared


def test_no_call_is_made_once_they_are_used(runner_of):
    runner = runner_of(abs, PRICES, max_calls=2)

    assert [runner.run(SHORT) is None for _ in range(2)] == [False, True]
    assert counts(runner) == (2, 0, 1)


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
