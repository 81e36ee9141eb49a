"""Tree diagrams: following the printed rules by hand must lead where the tree does."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def holds(rule, row):
    if rule.endswith(" and not missing"):
        return pd.notna(row[rule.split()[0]]) and holds(rule.removesuffix(" and not missing"), row)
    if rule.endswith(" is not missing"):
        return pd.notna(row[rule.split()[0]])
    name, sign, value, or_missing = re.fullmatch(r"(\w+) (.) (\S+)( or missing)?", rule).groups()
    if sign == "≠":
        return row[name] != value
    return row[name] <= float(value) or bool(or_missing and pd.isna(row[name]))


def test_rules_in_raw_units_lead_along_the_decision_path(make_suite, loans):
    X = loans[0].assign(ratio=loans[0]["ratio"].mask(loans[0]["age"] % 5 == 0))
    columns = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
    model = make_pipeline(columns, DecisionTreeRegressor(min_samples_leaf=5, random_state=0))
    suite = make_suite(model, X, loans[1]["number"])
    nodes = suite.interpret_global_tree().value["nodes"]

    assert nodes[0]["count"] == 300
    assert any("≠" in str(node["rule"]) for node in nodes)
    assert any("or missing" in str(node["rule"]) for node in nodes)
    for position in range(0, 300, 7):
        path, row = [0], X.iloc[position]
        while (node := nodes[path[-1]])["rule"]:
            path.append(node["left"] if holds(node["rule"], row) else node["right"])
        assert suite.interpret_local_tree("train", position).value["path"] == path
        assert node["value"] == model.predict(X.iloc[[position]])[0]


@pytest.mark.parametrize("scaler", [StandardScaler(), "passthrough"])
def test_rules_hold_behind_imputers_and_on_numbers_of_eight_digits(make_suite, loans, scaler):
    X = loans[0].assign(
        ratio=loans[0]["ratio"].mask(loans[0]["age"] % 5 == 0),
        city=loans[0]["city"].mask(loans[0]["age"] % 7 == 0),
        age=loans[0]["age"] + 20_200_100,
    )
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["city"]),
        remainder=make_pipeline(SimpleImputer(), scaler),
    )
    model = make_pipeline(columns, DecisionTreeRegressor(min_samples_leaf=3, random_state=0))
    nodes = make_suite(model, X, loans[1]["number"]).interpret_global_tree().value["nodes"]

    assert any("and not missing" in str(node["rule"]) for node in nodes)
    leaves = model[-1].apply(columns.transform(X[:300]))
    for row, leaf in zip(X[:300].to_dict("records"), leaves, strict=True):
        node = nodes[0]
        while node["rule"]:
            node = nodes[node["left"] if holds(node["rule"], row) else node["right"]]
        assert node["id"] == leaf


@pytest.mark.parametrize(
    ("task", "label", "column"),
    [
        ("binary", None, 1),
        ("binary", "no", 0),
        ("classes", "mid", 2),
        ("classes", None, slice(None)),
    ],
)
def test_a_classifiers_values_are_probabilities(make_suite, loans, task, label, column):
    X, model = loans[0].drop(columns="city"), DecisionTreeClassifier(max_depth=2)

    value = make_suite(model, X, loans[1][task], positive_label=label).interpret_local_tree().value

    assert value["path"] == np.flatnonzero(model.decision_path(X[300:301]).toarray()).tolist()
    expected = model.predict_proba(X[300:301])[0, column]
    assert value["nodes"][value["path"][-1]]["value"] == pytest.approx(expected)
