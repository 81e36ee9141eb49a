"""Splits beyond train and test, and rows whose outcomes are not known."""

import numpy as np
import pandas as pd
import pytest

from seatrial import DataSet, TestSuite

SEX = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
NEED_NO_OUTCOMES = {
    "explain_pdp": {"features": "a"},
    "explain_ale": {"features": "a"},
    "explain_shap_values": {},
    "explain_reason_codes": {"favorable_label": 1},
    "interpret_fi": {},
    "diagnose_fairness": {"group_config": SEX},
    "compare_fairness": {"group_config": SEX, "metric": "SMD"},
    "diagnose_slicing_fairness": {"group_config": SEX, "features": "b"},
}
NEED_OUTCOMES = {
    "explain_pfi": {},
    "diagnose_fairness": {"group_config": SEX, "metric": "RR"},
    "diagnose_residual_analysis": {"features": "a"},
    "diagnose_slicing_accuracy": {"features": "a"},
    "diagnose_resilience": {},
}


def unlabelled(make_suite, loans, way):
    """Return a suite, and the name of its split that holds the test rows without outcomes."""
    frame, model = loans
    test = frame[600:]
    if way == "no target":
        data = DataSet()
        data.load_dataframe_train_test(frame[:600].drop(columns="y"), test.drop(columns="y"))
        data.set_target(None)
        return TestSuite(data, model), "test"
    suite = make_suite(frame, model)
    rows = {
        "no column": test.drop(columns="y"),
        "empty column": test.assign(y=np.nan),
        "some known": test.assign(y=test["y"].mask(test["a"] > 0)),
    }[way]
    suite.get_dataset().set_raw_extra_data("live", rows)
    return suite, "live"


@pytest.mark.parametrize("way", ["no target", "no column", "empty column", "some known"])
def test_outcomes_are_asked_for_only_where_they_count(make_suite, loans, way):
    labelled = make_suite(*loans)
    suite, split = unlabelled(make_suite, loans, way)

    for method, arguments in NEED_NO_OUTCOMES.items():
        expected = getattr(labelled, method)(dataset="test", **arguments).table
        table = getattr(suite, method)(dataset=split, **arguments).table
        if isinstance(table, dict):
            table, expected = table["Sex"], expected["Sex"]
        pd.testing.assert_frame_equal(table, expected)
    for method, arguments in NEED_OUTCOMES.items():
        with pytest.raises(ValueError, match=r"needs outcomes|'y' is missing"):
            getattr(suite, method)(dataset=split, **arguments)
    assert {"a", "b"} <= {*suite.get_dataset().data_drift_test("train", split).table.index}


def test_there_is_no_verdict_without_outcomes(make_suite, loans):
    suite, _ = unlabelled(make_suite, loans, "no target")

    with pytest.raises(ValueError, match="needs outcomes"):
        suite.validate()


def test_a_further_split_has_its_own_protected_data(make_suite, loans):
    frame, model = loans
    suite, later = make_suite(frame[:800].drop(columns="sex"), model), frame[800:]
    data = suite.get_dataset()
    data.set_protected_data(frame[:800][["sex"]])
    data.set_raw_extra_data("oot", later.drop(columns="sex"))
    data.set_protected_extra_data(name="oot", data=later[["sex"]])

    ratio = suite.diagnose_fairness(SEX, dataset="oot").value["Sex"]["fairness_metric"]

    rates = pd.Series(model.predict(later[["a", "b"]]), later["sex"]).groupby("sex").mean()
    assert ratio == pytest.approx(rates["F"] / rates["M"])
    with pytest.raises(ValueError, match="must be as long"):
        data.set_protected_extra_data("oot", frame[["sex"]])
    # New rows must not inherit the groups of those that they replace.
    data.set_raw_extra_data("oot", frame[:400].drop(columns="sex"))
    with pytest.raises(ValueError, match="'sex'"):
        suite.diagnose_fairness(SEX, dataset="oot")


def test_further_splits_are_listed_read_and_deleted(make_suite, loans):
    frame, _ = loans
    data = make_suite(frame[:800]).get_dataset()
    data.set_raw_extra_data("first", frame[800:1000])
    data.set_raw_extra_data("second", frame[1000:])
    given = data.raw_extra_data["first"]
    given["a"] = 0.0

    assert data.get_data_list() == ["main", "train", "test", "first", "second"]
    pd.testing.assert_frame_equal(data.get_data("first"), frame[800:1000].reset_index(drop=True))

    data.delete_extra_data("second")

    assert list(data.raw_extra_data) == ["first"]
    for name in ("second", "train"):
        with pytest.raises(ValueError, match=name):
            data.delete_extra_data(name)
