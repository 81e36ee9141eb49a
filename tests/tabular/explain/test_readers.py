"""Each reader against its library's own predictions, on the values where libraries differ."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from seatrial.tabular._core.links import respond
from seatrial.tabular._trees.boxes import leaf_boxes
from seatrial.tabular._trees.ensemble import LEAF, Unreadable
from seatrial.tabular._trees.partition import partition
from seatrial.tabular._trees.readers import lightgbm as lightgbm_reader
from seatrial.tabular._trees.reading import read_trees

FEW = {"n_estimators": 8, "n_jobs": 1}
LGBM = FEW | {"verbose": -1, "min_child_samples": 5}


def own_output(estimator, X):
    output = getattr(estimator, "predict_proba", estimator.predict)(X).reshape(len(X), -1)
    return output[:, 1:] if output.shape[1] == 2 else output


def assert_same(estimator, trees, X):
    # XGBoost adds in float32.
    tolerance = 3e-6 if trees.library == "XGBoost" else 1e-13
    ours = respond(trees.margins(X).T, trees.link).T
    np.testing.assert_allclose(ours, own_output(estimator, X), rtol=tolerance, atol=tolerance)


@pytest.fixture(scope="module")
def numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3)).round(1) * (rng.random((500, 3)) < 0.7)
    y = (X[:, 0] + (X[:, 1] == 0) + X[:, 2] ** 2 + rng.normal(size=500) / 2 > 1.5).astype(int)
    return pd.DataFrame(X, columns=list("abc")), y


def around_thresholds(trees, X):
    """Put each threshold, and its neighbours in both precisions, into some real rows."""
    nodes = trees.ensembles[0]
    rng = np.random.default_rng(1)
    rows = X.sample(3000, replace=True, random_state=0)
    for position, name in enumerate(X):
        cuts = nodes.threshold[(nodes.left != LEAF) & (nodes.column == position)]
        cuts = cuts[np.abs(cuts) < 1e30]
        near = [np.nextafter(c, side) for c in (cuts, cuts.astype("f4")) for side in (-9, 9)]
        rows[name] = rng.choice(np.concatenate([cuts, cuts.astype("f4"), *near, [0]]), len(rows))
    return rows


def test_a_reading_gives_the_models_own_predictions(case):
    assert_same(case.estimator, read_trees(case.estimator, case.X), case.X)


def test_the_boxes_that_hold_a_row_add_up_to_its_margin(case):
    trees = read_trees(case.estimator, case.X)
    rows = case.X.iloc[:100]
    for nodes, expected in zip(trees.ensembles, trees.margins(rows).T, strict=True):
        parts = partition(nodes, trees.encode(rows), trees.source, rows.shape[1])
        boxes = leaf_boxes(nodes, parts)
        holds = [
            np.any(
                [(lo <= parts.states[j]) & (parts.states[j] < hi) for lo, hi in boxes.runs[a:b]], 0
            )
            for j, a, b in boxes.sides
        ]
        total = np.zeros(len(rows))
        for leaf, sides in zip(boxes.leaf, np.split(boxes.side, boxes.start[1:-1]), strict=True):
            assert len(set(boxes.sides[sides, 0])) == len(sides)
            total += nodes.value[leaf] * np.all([holds[side] for side in sides], axis=0)
        np.testing.assert_allclose(nodes.intercept + nodes.scale * total, expected, atol=1e-12)


@pytest.mark.parametrize(
    "estimator",
    [
        pytest.param(XGBClassifier(**FEW), id="xgboost-is-strict-in-float32"),
        pytest.param(ensemble.RandomForestClassifier(**FEW), id="forests-cast-inputs-only"),
        pytest.param(LGBMClassifier(**LGBM), id="lightgbm-stays-in-float64"),
        pytest.param(ensemble.HistGradientBoostingClassifier(max_iter=8), id="histogram-too"),
        pytest.param(LGBMClassifier(**LGBM, zero_as_missing=True), id="zero-as-missing"),
        pytest.param(XGBClassifier(**FEW, missing=0), id="missing-is-zero"),
        pytest.param(XGBClassifier(**FEW, base_score=0.1), id="base-score-is-a-probability"),
        pytest.param(XGBRegressor(**FEW, objective="count:poisson"), id="base-score-is-a-rate"),
        pytest.param(XGBClassifier(**FEW, booster="dart", rate_drop=0.5), id="dart"),
        pytest.param(XGBRFClassifier(**FEW), id="xgboost-forest"),
        pytest.param(LGBMClassifier(**LGBM, sigmoid=2), id="sigmoid-slope"),
        pytest.param(
            LGBMClassifier(**LGBM, boosting_type="rf", subsample=0.5, subsample_freq=1),
            id="lightgbm-forest",
        ),
        pytest.param(
            ensemble.GradientBoostingClassifier(n_estimators=8, loss="exponential"), id="half-logit"
        ),
    ],
)
def test_rows_on_thresholds(estimator, numbers):
    X, y = numbers
    trees = read_trees(estimator.fit(X, y), X)
    assert_same(estimator, trees, around_thresholds(trees, X))


@pytest.mark.parametrize("value", [1e-35, -1e-35, -float(np.float32(1e-35)), 2e-35, np.nan])
@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_lightgbm_reads_tiny_values_and_unseen_nan_as_zero(numbers, value, zero_as_missing):
    X, y = numbers
    estimator = LGBMClassifier(**LGBM, zero_as_missing=zero_as_missing).fit(X, y)
    assert_same(estimator, read_trees(estimator, X), X.assign(b=value))


def test_trees_after_the_best_iteration_are_left_out(numbers):
    X, y = numbers
    fit, held = slice(0, 300), slice(300, None)
    stopped = XGBClassifier(n_estimators=200, learning_rate=0.8, early_stopping_rounds=8, n_jobs=1)
    stopped.fit(X[fit], y[fit], eval_set=[(X[held], y[held])], verbose=False)
    trees = read_trees(stopped, X)
    kept = len(trees.ensembles[0].roots)
    assert kept == stopped.best_iteration + 1 == stopped.get_booster().num_boosted_rounds() - 8
    assert_same(stopped, trees, X)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "histogram"])
def test_categories_are_matched_by_name_whatever_their_codes(zoo, name):
    estimator, X, _ = zoo(name)
    reordered = X.assign(
        colour=X["colour"].cat.reorder_categories(X["colour"].cat.categories[::-1])
    )
    trees = read_trees(estimator, reordered)
    assert len(trees.ensembles[0].subsets)
    assert_same(estimator, trees, reordered)


@pytest.mark.parametrize("name", ["lightgbm", "histogram"])
def test_an_unseen_category(zoo, name):
    estimator, X, _ = zoo(name)
    renamed = X.assign(colour=X["colour"].cat.rename_categories({"red": "mauve"}))
    assert_same(estimator, read_trees(estimator, X), renamed)


def test_xgboost_categories_with_accents(table):
    X, targets = table
    X = X.assign(colour=X["colour"].cat.rename_categories({"blue": "bléu", "grey": "grå"}))
    estimator = XGBClassifier(**FEW, enable_categorical=True).fit(X, targets["binary"])
    assert_same(estimator, read_trees(estimator, X), X)


def test_lightgbm_categories_given_as_codes(table):
    X, targets = table
    X = X[["smooth", "count"]]
    data = lightgbm.Dataset(X, targets["binary"], categorical_feature=["count"])
    options = {"objective": "binary", "verbose": -1, "min_data_per_group": 5, "num_threads": 1}
    booster = lightgbm.train(options, data, 8)
    trees = read_trees(booster, X)
    assert len(trees.ensembles[0].subsets)
    odd = np.resize([-3, -0.5, 0.5, 2.9, 3, 4.2, 99, np.nan], len(X))
    assert_same(booster, trees, X.assign(count=odd))


def test_trees_with_one_leaf(numbers):
    X, y = numbers
    estimator = LGBMRegressor(**LGBM, min_split_gain=1e9).fit(X, y)
    assert_same(estimator, read_trees(estimator, X), X)


def test_a_search_is_read_as_its_best_estimator(numbers):
    X, y = numbers
    search = GridSearchCV(LGBMClassifier(**LGBM), {"num_leaves": [2, 4]}, cv=2).fit(X, y)
    assert_same(search, read_trees(search, X), X)


class Capped(LGBMClassifier):
    def predict_proba(self, X):
        probabilities = super().predict_proba(X)
        probabilities[np.asarray(X)[:, 0] > 2.2] = [0.0, 1.0]
        return probabilities


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (LogisticRegression(), "not a tree model"),
        (LGBMClassifier(**LGBM, linear_tree=True), "leaves are linear"),
        (LGBMClassifier(**LGBM, pred_early_stop=True), "skips trees"),
        (LGBMRegressor(**LGBM, reg_sqrt=True), "no known link"),
        (XGBRegressor(booster="gblinear"), "booster is linear"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), "another"),
        (Capped(**LGBM), "own predictions on real rows"),
    ],
)
def test_other_models_are_refused_with_the_reason(estimator, reason, numbers):
    X, y = numbers
    with pytest.raises(Unreadable, match=reason):
        read_trees(estimator.fit(X, y), X)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda nodes: replace(nodes, threshold=np.nextafter(nodes.threshold, -np.inf)),
        lambda nodes: replace(nodes, missing_left=~nodes.missing_left),
    ],
    ids=["strict-comparison", "missing-the-other-way"],
)
def test_the_self_check_catches_a_fault_that_real_rows_hide(spoil, numbers, monkeypatch):
    X, y = numbers
    read = lightgbm_reader.read

    def faulty(estimator, sample):
        trees = read(estimator, sample)
        return replace(trees, ensembles=(spoil(trees.ensembles[0]),))

    monkeypatch.setattr(lightgbm_reader, "read", faulty)
    with pytest.raises(Unreadable, match="thresholds, zeros and NaN"):
        read_trees(LGBMClassifier(**LGBM).fit(X, y), X)


def test_a_path_longer_than_the_first_room_for_it():
    # Alternating labels make a tree that peels off one row at each level.
    X, y = np.arange(1500.0)[::-1, None], np.arange(1500) % 2
    for rows in (X, -X):
        trees = read_trees(DecisionTreeRegressor().fit(rows, y), rows)
        [nodes] = trees.ensembles
        parts = partition(nodes, trees.encode(rows), trees.source, 1)
        boxes = leaf_boxes(nodes, parts)
        assert boxes.runs[boxes.sides[boxes.side, 1]].tolist() == [[k, k + 1] for k in range(1500)]
