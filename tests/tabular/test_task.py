"""Each kind of target and prediction has one task, whichever door it comes in by."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, LogisticRegression

import seatrial
from seatrial import DataSet, Predictions, validate_model
from seatrial._cli import main

CLASSES, AMOUNTS = "classification", "regression"
N_ROWS = 240


def labels(frame, values):
    """Predict the right value in four rows of five."""
    return np.asarray(values)[(frame["k"] + (frame["x"] > 0.84)) % len(values)]


def between(frame, values):
    return labels(frame, values) + 0.25


def chances(frame, values):
    return np.where(labels(frame, values) == values[1], 0.8, 0.2)


KINDS = {
    "text, labels": (["u", "v", "w"], labels, CLASSES),
    "two words, probabilities": (["no", "yes"], chances, CLASSES),
    "booleans, probabilities": ([False, True], chances, CLASSES),
    "0 and 1, labels": ([0, 1], labels, CLASSES),
    "two fractions, probabilities": ([0.5, 1.5], chances, CLASSES),
    "three codes, labels": ([0, 1, 2], labels, CLASSES),
    "three codes as floats, labels": ([1.0, 2.0, 4.0], labels, CLASSES),
    "three counts, means": ([0, 1, 2], between, AMOUNTS),
    "twelve codes, labels": (range(12), labels, CLASSES),
    "twelve counts, means": (range(12), between, AMOUNTS),
    "thirteen counts, whole numbers": (range(13), labels, AMOUNTS),
    "three fractions, among them": ([1, 2, 3.5], labels, AMOUNTS),
}


class Undeclared:
    def __init__(self, rule, values):
        self.rule, self.values = rule, values

    def predict(self, X):
        return self.rule(pd.DataFrame(X, columns=["x", "k"]).astype({"k": int}), self.values)


def tables(values, rule=None):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=N_ROWS), "k": np.arange(N_ROWS) % len(values)})
    if rule is not None:
        frame["p"] = rule(frame, values)
    frame["y"] = np.asarray(values)[frame["k"]]
    return frame[: N_ROWS // 2], frame[N_ROWS // 2 :]


def data_set(train, test):
    data = DataSet()
    data.load_dataframe_train_test(train, test)
    data.set_target("y")
    return data


def saved(folder, train, test):
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return str(folder / "train.csv"), str(folder / "test.csv")


def by_command(*arguments):
    outcome = CliRunner().invoke(main, ["model", *arguments, "--target", "y", "--json", "-"])
    return json.loads(outcome.stdout)


def verdict(document):
    checks = {check["name"]: check["status"] for check in document["checks"]}
    return document["provenance"]["task"], checks


def assert_the_doors_agree(model, train, test, task):
    suite = seatrial.TestSuite(data_set(train, test), model)
    direct = validate_model(model, train, test, target="y").to_dict()

    assert direct["provenance"]["task"] == task
    assert suite.validate().to_dict()["checks"] == direct["checks"]
    assert ("MSE" in suite.diagnose_accuracy_table().value) == (task == AMOUNTS)
    return verdict(direct)


@pytest.mark.parametrize(("values", "rule", "task"), KINDS.values(), ids=KINDS)
def test_scores_have_one_task_by_every_door(tmp_path, values, rule, task):
    train, test = tables(values, rule)

    expected = assert_the_doors_agree(Predictions("p"), train, test, task)

    assert verdict(by_command(*saved(tmp_path, train, test), "--predictions", "p")) == expected


@pytest.mark.parametrize(("values", "rule", "task"), KINDS.values(), ids=KINDS)
def test_a_model_that_declares_nothing_has_the_task_of_its_scores(values, rule, task):
    assert_the_doors_agree(Undeclared(rule, values), *tables(values), task)


@pytest.mark.parametrize(
    ("model", "values", "task"),
    [(LinearRegression(), [0, 1], AMOUNTS), (LogisticRegression(), range(13), CLASSES)],
)
def test_what_a_model_declares_outranks_the_target(model, values, task):
    train, test = tables(values)

    assert_the_doors_agree(model.fit(train[["x"]], train["y"]), train, test, task)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["u", "v", "w"], CLASSES),
        ([0, 1], CLASSES),
        ([0, 1, 2, 3], CLASSES),
        ([1, 2, 3.5], AMOUNTS),
        (range(13), AMOUNTS),
    ],
)
def test_with_no_model_the_data_set_and_the_fitting_agree(tmp_path, values, task):
    train, test = tables(values)

    assert data_set(train, test).task_type.lower() == task
    assert by_command(*saved(tmp_path, train, test))["provenance"]["task"] == task


def test_a_given_task_outranks_the_scores():
    train, test = tables([0, 1, 2], labels)
    model, data = Predictions("p"), data_set(train, test)
    reports = [
        validate_model(model, train, test, target="y", task=AMOUNTS),
        seatrial.TestSuite(data, model).validate(task=AMOUNTS),
    ]
    data.set_task_type("Regression")
    reports.append(seatrial.TestSuite(data, model).validate())

    assert [report.provenance["task"] for report in reports] == [AMOUNTS] * 3


@pytest.mark.parametrize("rule", [labels, chances])
def test_a_stray_third_label_is_refused_and_makes_no_regression(rule):
    train, test = tables([0, 1], rule)
    test = test.assign(y=[9, *test["y"][1:]])

    with pytest.raises(ValueError, match="9"):
        validate_model(Predictions("p"), train, test, target="y")
    with pytest.raises(ValueError, match="9"):
        seatrial.TestSuite(data_set(train, test), Predictions("p")).validate()
