"""What pandas 2 and pandas 3 do differently must not reach a result. CI runs this on both."""

import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from seatrial import Check, DataSet, Report, validate_model, validate_strategy
from seatrial.io import read_table


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    grade = rng.choice(["a", "b", None], len(x))
    return pd.DataFrame({"x": x, "grade": grade, "y": x + rng.normal(size=len(x))})


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y"])
def test_a_file_gives_text_as_pandas_does_and_dates_of_any_year(tmp_path, form):
    days = [datetime(2024, 3, 14), datetime(9999, 12, 31), datetime(1600, 1, 31)]
    rows = zip(["a", "", "b"], days, strict=True)
    text = "grade,ends\n" + "".join(f"{grade},{day:{form}}\n" for grade, day in rows)
    (tmp_path / "t.csv").write_text(text)

    frame = read_table(tmp_path / "t.csv").frame

    pd.testing.assert_series_equal(frame["grade"], pd.read_csv(io.StringIO(text))["grade"])
    assert frame["ends"].tolist() == days


def test_a_gap_in_text_is_still_a_gap_when_a_report_is_opened(tmp_path, loans):
    cells = loans[["grade"]].fillna(np.nan)
    check = Check("own", "pass", "", evidence={"cells": cells})
    Report("model", "m", (check,)).save(tmp_path / "r.json")

    opened = Report.load(tmp_path / "r.json")["own"].evidence["cells"]

    pd.testing.assert_frame_equal(opened, cells)


def test_a_data_set_hands_out_tables_that_cannot_change_it(loans):
    data = DataSet()
    data.load_dataframe(loans)
    data.set_random_split(test_ratio=0.3)

    for table in (data.raw_data, data.to_df(), data.get_data("train")):
        table.iloc[:, 0] = 0.0
        table.loc[table.index[0], "y"] = 99.0

    pd.testing.assert_frame_equal(data.raw_data, loans)
    assert data.get_data("train")["x"].std() > 0.5


class Doubler:
    def __init__(self, in_place):
        self.in_place = in_place

    def predict(self, X):
        X = X if self.in_place else X.copy()
        X.loc[:, "x"] *= 2
        return X["x"].to_numpy() / 2


def test_a_model_that_writes_to_its_input_changes_no_table_and_no_figure(loans):
    before = loans.copy(deep=True)

    careless, careful = (
        validate_model(Doubler(in_place), loans[:200], loans[200:], target="y")
        for in_place in (True, False)
    )

    pd.testing.assert_frame_equal(loans, before)
    assert "error" not in {check.status for check in careful}
    assert [(c.status, c.detail) for c in careless] == [(c.status, c.detail) for c in careful]


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
@pytest.mark.parametrize("freq", ["D", "h"])
def test_regular_dates_that_start_apart_are_pooled_as_they_are(unit, freq):
    days = pd.date_range("2020-01-01", periods=400, freq=freq, unit=unit)
    walks = pd.DataFrame(100 + np.random.default_rng(0).normal(size=(400, 2)).cumsum(0), days)
    seen = []

    def look(case, limit):
        seen.append(case.portfolio["holding"])
        return Check("look", "pass", "Seen.")

    prices = {"early": walks[0], "late": walks[1][50:]}
    validate_strategy(lambda p: np.ones(len(p)), prices, checks=[look], probe_calls=0)

    expected = walks.copy()
    expected.iloc[:50, 1] = np.nan
    assert seen[0].index.tolist() == days[1:].tolist()
    np.testing.assert_allclose(seen[0], (expected / expected.shift() - 1).mean(axis=1)[1:])
