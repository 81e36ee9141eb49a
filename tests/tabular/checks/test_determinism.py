"""Does a row get the same prediction again, in reverse order and in a smaller batch?"""

import numpy as np
import pandas as pd
import pytest

from seatrial._verdict import Limit
from seatrial.tabular._checks.determinism import deterministic

SEEDING = "Seed the model, and turn off noise such as dropout when it predicts."


class Scripted:
    """A model that gives `values`, until the trial starts and `change` sees each batch."""

    feature_names_in_ = ("row",)

    def __init__(self, values):
        self.values, self.change, self.batches = np.asarray(values), None, []

    def predict(self, X):
        f = self.values[X.row.to_numpy()]
        if self.change is None:
            return f
        self.batches.append(X)
        return self.change(f, X.row.to_numpy())


@pytest.fixture
def trial(make_case, limit_of):
    """Call it for the check on a `Scripted` model, and the batches that the model was given."""

    def run(values, change=lambda f, rows: f, *, limit=None, y=None):
        model, rows = Scripted(values), np.arange(len(values))
        table = {"row": rows, "y": rows + 0.5 if y is None else y}
        task = "regression" if model.values.ndim == 1 else "classification"
        case = make_case(table, model=model, task=task)
        model.change = change
        return deterministic(case, limit or limit_of(deterministic)), model.batches

    return run


# Their standard deviation is 2.
VALUES = np.tile([-2.0, 2.0], 6)


def test_predictions_alone_cannot_be_tested(make_case):
    check = deterministic(make_case({"y": [0.5, 1.5], "f": 1.0}), Limit())

    assert (check.name, check.status) == ("deterministic", "skip")
    assert check.detail == "This check must call the model, and only its predictions were given."


def test_a_steady_model_passes(trial):
    check, _ = trial(VALUES)

    assert (check.name, check.status) == ("deterministic", "pass")
    assert (check.observed, check.interval, check.threshold) == (0, None, 1e-5)
    assert check.detail == (
        "Predictions are repeatable. Predictions on 12 rows stay the same when repeated, reversed "
        "or made in batches."
    )
    assert check.evidence == {"cause": None, "explore": "suite.diagnose_robustness()"}
    assert "within 16 units in the last place" in check.method
    assert "machines" in check.blind_spot


@pytest.mark.parametrize(
    ("cause", "change", "how", "advice"),
    [
        ("repetition", lambda f, rows: f + (rows < 3) * rows, "again", SEEDING),
        (
            "order",
            lambda f, rows: f - (rows < 3) * rows * (rows[0] > rows[1]),
            "in reverse order",
            "Look for state that carries over from one row to the next.",
        ),
        (
            "batch size",
            lambda f, rows: f + (rows < 3) * rows * (len(rows) < 12),
            "in smaller batches",
            "Look for statistics that are taken from the batch instead of from training.",
        ),
    ],
)
def test_a_change_is_counted_measured_and_put_down_to_its_cause(trial, cause, change, how, advice):
    check, _ = trial(VALUES, change)

    assert (check.status, check.observed, check.threshold) == ("fail", 1, 1e-5)
    assert check.evidence["cause"] == check.findings[0].key == cause
    assert check.detail == (
        f"The cause is {cause}: 2 of 12 rows change when predicted {how}, by up to 1 standard "
        f"deviations, against a limit of 1e-05. {advice}"
    )


@pytest.mark.parametrize(("move", "status"), [(1.9e-5, "pass"), (2.1e-5, "fail")])
def test_a_hundred_thousandth_of_a_deviation_fails(trial, move, status):
    check, _ = trial(VALUES, lambda f, rows: f + move)

    assert (check.status, check.observed) == (status, pytest.approx(move / 2))


def test_a_pass_reports_the_largest_change_of_any_trial(trial):
    check, _ = trial(VALUES, lambda f, rows: f + 1e-6 * (rows[0] > rows[1]))

    assert (check.status, check.observed) == ("pass", pytest.approx(5e-7))


@pytest.mark.parametrize(
    ("limit", "status", "level", "n_moved"),
    [
        (Limit(1.0, 2.0), "warn", 1, 2),
        (Limit(0.5, 1.5), "fail", 1.5, 1),
        (Limit(fail=0), "fail", 0, 3),
    ],
)
def test_only_rows_that_reach_the_limit_are_counted(trial, limit, status, level, n_moved):
    check, _ = trial(VALUES, lambda f, rows: f + (rows < 4) * rows, limit=limit)

    assert (check.status, check.threshold) == (status, level)
    assert f": {n_moved} of 12 rows change" in check.detail
    assert f"against a limit of {level}. " in check.detail


def test_no_change_passes_even_a_limit_of_zero(trial):
    assert trial(VALUES, limit=Limit(fail=0))[0].status == "pass"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("ulps", "status"), [(16, "pass"), (17, "fail")])
def test_sixteen_units_in_the_last_place_are_rounding(trial, dtype, ulps, status):
    values = (1024 * VALUES).astype(dtype)

    check, _ = trial(values, lambda f, rows: f + ulps * np.spacing(f), limit=Limit(fail=0))

    assert check.status == status


def test_a_constant_prediction_is_measured_in_the_targets_deviations(trial):
    check, _ = trial(np.full(4, 0.25), lambda f, rows: f + 1, y=[0.5, 0.5, 8.5, 8.5])

    assert check.observed == pytest.approx(1 / 4)


def test_of_several_classes_a_row_changes_by_its_largest_move(trial):
    values = np.tile([0.5, 0.25, 0.25], (6, 1))

    check, _ = trial(
        values, lambda f, rows: f + np.outer(rows < 4, [0.125, -0.125, 0]), y=list("abcabc")
    )

    assert check.observed == pytest.approx(0.125 / np.std([0.5, 0.25, 0.25]))
    assert ": 4 of 6 rows change" in check.detail


def test_rows_that_can_no_longer_be_predicted_fail(trial):
    check, _ = trial(VALUES, lambda f, rows: np.where(rows == 5, np.nan, f))

    assert (check.status, check.observed, check.evidence["cause"]) == ("fail", None, "repetition")
    assert check.detail == (
        "The cause is repetition: 12 rows that can be predicted cannot be predicted again. "
        "Scripted gave a missing or infinite prediction in 1 row: the first is nan, at row "
        f"position 5. {SEEDING}"
    )


@pytest.mark.parametrize(
    ("n_rows", "sizes"),
    [
        (3, [3]),
        (4, [2, 2]),
        (8, [2, 6]),
        (9, [2, 5, 2]),
        (12, [2, 2, 3, 5]),
        (24, [2, 5, 17]),
        (123, [2, 5, 33, 83]),
        (300, [2, 5, 33, 60, 200]),
    ],
)
def test_the_model_meets_plain_tables_of_several_sizes_but_never_one_row(trial, n_rows, sizes):
    rows = list(range(n_rows))

    _, batches = trial(np.arange(n_rows) / 2)

    again, backwards, *smaller = batches
    assert (again.row.tolist(), backwards.row.tolist()) == (rows, rows[::-1])
    assert [len(batch) for batch in smaller] == sizes
    assert pd.concat(smaller).row.tolist() == rows
    assert all(batch.index.equals(pd.RangeIndex(len(batch))) for batch in batches)


def test_columns_may_have_the_names_that_pandas_gives_an_index(make_case, limit_of):
    case = make_case({"index": VALUES, "level_0": 1, "y": range(12)}, model=lambda X: X["index"])

    assert deterministic(case, limit_of(deterministic)).status == "pass"


@pytest.mark.parametrize(("n_rows", "words"), [(20_000, "rows stay"), (20_001, "rows sampled")])
def test_a_large_test_set_is_sampled_and_says_so(trial, n_rows, words):
    check, _ = trial(np.arange(n_rows) / 2)

    assert f"Predictions on 20,000 {words}" in check.detail


def test_sampling_is_not_mistaken_for_a_fault_of_repetition(trial):
    check, _ = trial(np.arange(20_001) / 2, lambda f, rows: f + 1e6 / len(rows))

    assert check.evidence["cause"] == "batch size"
