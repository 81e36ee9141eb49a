"""Inputs that only name their rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial._verdict import Limit
from seatrial._words import estimate
from seatrial.tabular._checks.identifiers import _named_as_identifier, identifier_feature

SERIAL = np.arange(100)
DROP = "Drop it and refit, since it cannot mean anything for a new row."


def table(**columns):
    n_rows = len(next(iter(columns.values())))
    return pd.DataFrame({"y": np.arange(n_rows) % 2} | columns)


def coin(X):
    return np.full(len(X), 0.5)


@pytest.fixture
def examine(make_case, limit_of):
    """Call it with the test table, and any train table."""

    def run(test, train=None, *, limit=None, model=coin, **options):
        case = make_case(test, train, model=model, **options)
        return identifier_feature(case, limit or limit_of(identifier_feature))

    return run


def test_it_needs_a_hundred_of_the_rows_that_the_model_knew(examine):
    check = examine(table(a=SERIAL), table(a=SERIAL[:99]))

    assert (check.name, check.status) == ("identifier_feature", "inconclusive")


def test_measurements_pass(examine):
    check = examine(table(a=SERIAL / 3, b=SERIAL % 5))

    assert (check.name, check.status, check.charts) == ("identifier_feature", "pass", {})
    assert check.detail == "None of 2 inputs looks like an identifier."
    assert check.evidence == {"identifiers": [], "explore": "dataset.summary()"}
    assert "nearly all distinct" in check.method
    assert "Identifiers that repeat" in check.blind_spot


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("row", SERIAL, "whole numbers that fill their range"),
        ("loan_id", SERIAL * 1000, "whole numbers"),
        ("surname", SERIAL.astype(str), "text"),
        ("opened", pd.to_datetime(SERIAL * 1000, unit="s"), "timestamps"),
        ("row", np.r_[SERIAL, np.nan], "whole numbers that fill their range"),
    ],
)
def test_an_identifier_is_named_with_what_it_holds(examine, forest_of, name, values, kind):
    check = examine(table(**{name: values}))

    assert (check.status, check.observed, check.threshold) == ("warn", 1, 0.98)
    assert check.detail == (
        f"{name} looks like an identifier: {kind}, 100% distinct in 100 rows, against a limit of "
        f"98%. {DROP}"
    )
    assert check.evidence["identifiers"] == [name]
    assert forest_of(check.charts["distinct"]) == {
        "title": "Inputs that name their rows",
        "axis": "Share of distinct values",
        "rows": [(name, 1, 1, 1, "warn")],
        "rules": {"warn": 0.98},
    }


@pytest.mark.parametrize(
    ("values", "status"),
    [
        pytest.param(SERIAL % 98, "warn", id="98% distinct"),
        pytest.param(SERIAL % 97, "pass", id="97% distinct"),
        pytest.param(np.r_[SERIAL[:99], 199], "warn", id="half of its range"),
        pytest.param(np.r_[SERIAL[:99], 200], "pass", id="under half of its range"),
        pytest.param(np.r_[SERIAL[:99], np.nan], "pass", id="99 values"),
        pytest.param(np.r_[SERIAL, 0.5], "pass", id="one fraction"),
        pytest.param(pd.to_timedelta(SERIAL, "us"), "pass", id="durations"),
    ],
)
def test_where_a_serial_number_ends(examine, values, status):
    assert examine(table(a=values)).status == status


def test_an_infinity_is_no_label_whatever_the_columns_name(examine):
    assert examine(table(id=np.r_[SERIAL, np.inf])).status == "pass"


@pytest.mark.parametrize(
    ("train", "test", "status"),
    [
        pytest.param(3 * SERIAL, np.r_[3 * SERIAL + 1, np.nan], "warn", id="dense together"),
        pytest.param(SERIAL, SERIAL + 5000, "warn", id="dense in train"),
        pytest.param(5 * SERIAL, 5 * SERIAL + 1, "pass", id="sparse even together"),
    ],
)
def test_a_serial_number_is_seen_however_it_was_split(examine, train, test, status):
    assert examine(table(a=test), table(a=train)).status == status


@pytest.mark.parametrize(
    ("name", "is_label"),
    [
        *((name, True) for name in ["ID", "id_old", "rowKey", "UUIDString", "txnid_2", "serial"]),
        *((name, True) for name in ["account number", "old_case_no", "CustomerNo"]),
        *((name, False) for name in ["paid", "keys", "number_sold", "no_claims_bonus", "7"]),
        ("total_number_sold", False),
    ],
)
def test_names_that_mark_a_label(name, is_label):
    assert _named_as_identifier(name) is is_label


@pytest.mark.parametrize(
    ("limit", "status", "level"), [(Limit(0.5, 0.9), "fail", 0.9), (Limit(0), "warn", 0)]
)
def test_the_limit_that_was_crossed_is_the_one_that_is_quoted(examine, limit, status, level):
    check = examine(table(a=SERIAL), limit=limit)

    assert (check.status, check.threshold) == (status, level)
    assert f"against a limit of {level:.0%}" in check.detail


def test_the_time_column_counts_only_if_the_model_is_known_to_read_it(examine):
    class Reader:
        feature_names_in_ = ("t",)
        predict = staticmethod(coin)

    rows = table(t=SERIAL, row=SERIAL, f=np.full(100, 0.5))

    scores, reader = examine(rows, model="f", time="t"), examine(rows, model=Reader(), time="t")

    assert (scores.evidence["identifiers"], reader.evidence["identifiers"]) == (["row"], ["t"])
    assert scores.advice.startswith("If the model never read it, leave it out of the table")


def halves(share_that_agrees, n_rows, spell=lambda serial: serial):
    """Return test and train rows. In train the low serial numbers are -1 and the high ones 1."""
    train = table(row=spell(np.arange(128)), y=np.repeat([-1.0, 1.0], 64), b=np.zeros(128))
    side = np.tile([-1.0, 1.0], n_rows // 2)
    agrees = np.arange(n_rows) < round(share_that_agrees * n_rows)
    serial = np.where(side < 0, 10, 100)
    return table(row=spell(serial), y=np.where(agrees, side, -side), b=np.zeros(n_rows)), train


@pytest.mark.parametrize("spell", [lambda n: n, lambda n: [f"C{i:03}" for i in n]])
def test_an_identifier_that_predicts_the_target_fails(examine, spell):
    # The column is right on 90% of the rows, and wrong by 2 on the rest; the mean is wrong by 1.
    loss = np.repeat([0, 4], [180, 20])
    value = 1 - loss.mean()
    interval = stats.norm.interval(1 - 2 * 0.002 / 2, value, loss.std() / np.sqrt(200))

    check = examine(*halves(0.9, 200, spell), task="regression")

    assert (check.status, check.observed) == ("fail", 1)
    assert check.detail.endswith(
        f"98%, and alone it predicts the target with skill {estimate(value, interval)}, over "
        f"0.05. {DROP}"
    )


@pytest.mark.parametrize(
    ("share_that_agrees", "n_rows", "status"),
    [
        pytest.param(0.7625, 16_000, "fail", id="skill of 0.05"),
        pytest.param(0.762, 16_000, "warn", id="skill of 0.048"),
        pytest.param(0.8, 200, "warn", id="skill of 0.2, within chance"),
    ],
)
def test_its_skill_must_be_material_and_beyond_chance(examine, share_that_agrees, n_rows, status):
    assert examine(*halves(share_that_agrees, n_rows), task="regression").status == status


def test_following_a_shift_in_level_is_no_skill(examine):
    train = table(row=SERIAL, y=SERIAL / 10)
    test = table(row=SERIAL + 100, y=9.8 + np.tile([-0.25, 0.25], 50))

    assert examine(test, train, task="regression").status == "warn"
