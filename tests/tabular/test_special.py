"""Codes such as -999 count as missing. The oracle is the same table with NaN in their place."""

import numpy as np
import pandas as pd
import pytest

import seatrial


class Scorecard:
    feature_names_in_ = ("score", "other")

    def __init__(self, code):
        self.code = code

    def predict(self, X):
        score = X["score"].to_numpy(dtype=float)
        return np.where(np.isnan(score) | (score == self.code), 0, (score - 600) / 50) + X["other"]


def tables(code, shift=0):
    rng = np.random.default_rng(0)
    score = np.r_[rng.normal(600, 50, 1000), rng.normal(600 + shift, 50, 1000)].round()
    score[::10] = code
    table = pd.DataFrame({"score": score, "other": rng.normal(size=2000)})
    table["y"] = Scorecard(code).predict(table) + rng.normal(size=2000)
    return table[:1000], table[1000:]


def data_of(train, test):
    data = seatrial.DataSet("data")
    data.load_dataframe_train_test(train, test)
    data.set_target("y")
    return data


def suite_of(code, **options):
    return seatrial.TestSuite(data_of(*tables(code)), Scorecard(code), **options)


def codes_found(values):
    table = pd.DataFrame({"x": values, "y": np.arange(len(values)) / 7})
    note = data_of(table, table).data_drift_test().notes.get("special", "")
    return note.partition("(")[2].partition(")")[0]


AGES = [*range(18, 91)] * 20


@pytest.mark.parametrize(
    ("values", "found"),
    [
        (AGES + [-999] * 30, "-999"),
        (AGES + [-1] * 30, "-1"),
        (AGES + [998, 999] * 30, "998, 999"),
        (AGES + [-9, -8, -7, 9999] * 30, "-9, -8, -7, 9999"),
        (AGES + [365243] * 30, "365243"),
        ([*AGES, -9999], "<withheld>"),
        (np.float32(AGES + [999.9] * 30), "999.9"),
        (pd.array(AGES + [None, -99] * 30, dtype="Int64"), "-99"),
        ([1, 2, 3, 4, 5] * 50 + [99] * 12, "99"),
        (AGES + [99] * 30, ""),
        (AGES + [0] * 500, ""),
        ([*AGES, 4000], ""),
        ([*range(-2, 60)] * 20, ""),
        ([*range(-1, 9)] * 20 + [-1] * 200, ""),
        ([*range(99, 1000, 50)] * 20, ""),
    ],
)
def test_codes_are_told_from_amounts(values, found):
    assert codes_found(values) == found


@pytest.mark.parametrize("metric", ["PSI", "KS", "WD1"])
def test_a_code_does_not_blind_the_drift_test(metric):
    def distance(code, **options):
        result = data_of(*tables(code, shift=80)).data_drift_test(distance_metric=metric, **options)
        return result.table.loc["score"].iloc[0]

    assert distance(-9999) == distance(0, special={"score": [0]}) == distance(np.nan) > 0.25
    assert distance(-9999, special={"score": []}) != distance(np.nan)


@pytest.mark.filterwarnings("ignore:Normal noise")
@pytest.mark.parametrize(
    "call",
    [
        lambda suite: suite.diagnose_robustness(noise_levels=0.1, n_repeats=2),
        lambda suite: suite.diagnose_robustness(perturb_method="quantile", n_repeats=2),
        lambda suite: suite.diagnose_slicing_accuracy("score"),
        lambda suite: suite.explain_pdp("score"),
        lambda suite: suite.explain_ale("score"),
        lambda suite: suite.explain_ale(("score", "other")),
        lambda suite: suite.explain_lime(sample_index=1),
    ],
)
def test_a_suite_treats_codes_as_missing(call):
    right = call(suite_of(np.nan)).table

    pd.testing.assert_frame_equal(call(suite_of(-999)).table, right)
    pd.testing.assert_frame_equal(call(suite_of(0, special={"score": 0})).table, right)


@pytest.mark.parametrize("dataset", ["test", "later"])
@pytest.mark.parametrize("name", ["age", "other"])
def test_a_code_in_the_protected_data_is_in_no_range(name, dataset):
    def gap(code, protected, special=None):
        suite = suite_of(np.nan, special=special)
        data, ages = suite.get_dataset(), pd.Series(np.resize(AGES + [code] * 300, 2000), name=name)
        data.set_raw_extra_data("later", data.get_data("test"))
        data.set_protected_data(ages)
        data.set_protected_extra_data("later", ages[1000:])
        group = {"feature": name, "protected": protected, "reference": {"lower": 40}}
        result = suite.diagnose_fairness({"Age": group}, dataset=dataset)
        rows = result.value["Age"]["data_info"]["sample_idx1"]
        return len(rows), result.value["Age"]["fairness_metric"], result.notes.get("protected", "")

    young = {"upper": 25}
    right, found = gap(np.nan, young), gap(-999, young)

    assert found[:2] == gap(0, young, {name: [0]})[:2] == right[:2]
    assert f"{name} (-999)" in found[2]
    assert gap(-999, young, {name: []})[0] == right[0] + 300
    assert gap(-999, -999)[0] == 300


def test_the_verdict_takes_the_codes_given_for_the_protected_data():
    def verdict(code, special=None):
        suite = suite_of(np.nan, special=special)
        ages = pd.Series(np.resize(AGES + [code] * 300, 2000), name="age", dtype=float)
        suite.get_dataset().set_protected_data(ages)
        return suite.validate(protected="age")["fairness"].observed

    assert verdict(0, {"age": [0]}) == verdict(-999) == verdict(np.nan) != verdict(0)


@pytest.mark.parametrize(
    ("special", "message"),
    [([-999], "must map columns"), ({"scor": [1]}, "'score'"), ({"score": ["?"]}, "be numbers")],
)
def test_codes_that_cannot_be_meant_are_refused(special, message):
    with pytest.raises((TypeError, ValueError), match=message):
        data_of(*tables(-999)).data_drift_test(special=special)
