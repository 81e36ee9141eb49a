"""Small fitted models of every readable kind, on data that is awkward on purpose."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, preprocessing, tree
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

from seatrial import DataSet, TestSuite
from seatrial.tabular._trees.ensemble import LEAF
from seatrial.tabular._trees.reading import read_trees

NUMBERS = ["smooth", "rounded", "sparse", "holed", "count"]
LEVELS = ["colour", "grade"]


class Case(NamedTuple):
    estimator: object
    X: pd.DataFrame
    y: np.ndarray


def awkward_table(n_rows, seed):
    """Return features with ties, zeros, NaN and categories, and a target for each task."""
    rng = np.random.default_rng(seed)
    colours = ["red", "blue", "green", "grey", "pink", "teal"]
    X = pd.DataFrame(
        {
            "smooth": rng.normal(size=n_rows),
            "colour": pd.Categorical(rng.choice([*colours, None], n_rows), sorted(colours)),
            "rounded": rng.normal(size=n_rows).round(1),
            "sparse": rng.normal(size=n_rows) * (rng.random(n_rows) < 0.5),
            "holed": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows).round(2)),
            "grade": pd.Categorical(rng.choice([10, 20, 30], n_rows)),
            "count": rng.poisson(3, n_rows),
        }
    )
    signal = (
        X["smooth"] * (1 + X["rounded"])
        + 2 * (X["sparse"] == 0) * X["holed"].fillna(1)
        + 2 * X["colour"].isin(["red", "grey"]) * (X["count"] > 2)
        + (X["grade"] == 20)
        + rng.normal(size=n_rows)
    ).to_numpy()
    targets = {
        "number": signal,
        "count": rng.poisson(np.exp(signal / 4)),
        "binary": (signal > 1.5).astype(int),
        "classes": np.digitize(signal, [0, 2]),
    }
    return X, targets


def one_hot(final, *, sparse=False):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), LEVELS),
        (preprocessing.FunctionTransformer(np.cos), ["smooth"]),
        (numbers, NUMBERS),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(columns, final)


def lgbm(kind=LGBMClassifier, **options):
    small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1, "n_jobs": 1}
    return kind(**{"n_estimators": 12, "num_leaves": 12, "verbose": -1} | small | options)


def xgb(kind=XGBClassifier, **options):
    return kind(**{"n_estimators": 10, "max_depth": 4, "n_jobs": 1} | options)


def hgb(kind=ensemble.HistGradientBoostingClassifier, **options):
    return kind(max_iter=10, max_leaf_nodes=12, min_samples_leaf=5, **options)


ALL = None
COMPLETE = [name for name in NUMBERS if name != "holed"]

# The model, its target and its columns.
ZOO = {
    "lightgbm": (lgbm(), "binary", ALL),
    "lightgbm-regression": (lgbm(LGBMRegressor), "number", ALL),
    "lightgbm-poisson": (lgbm(LGBMRegressor, objective="poisson"), "count", NUMBERS),
    "lightgbm-classes": (lgbm(n_estimators=5), "classes", ALL),
    "lightgbm-zero-missing": (lgbm(zero_as_missing=True), "binary", NUMBERS),
    "lightgbm-one-hot": (one_hot(lgbm()), "binary", ALL),
    "xgboost": (xgb(enable_categorical=True), "binary", ALL),
    "xgboost-regression": (xgb(XGBRegressor, tree_method="exact", gamma=8), "number", NUMBERS),
    "xgboost-classes": (xgb(n_estimators=4), "classes", NUMBERS),
    "xgboost-zero-missing": (xgb(missing=0), "binary", COMPLETE),
    "xgboost-sparse": (one_hot(xgb(), sparse=True), "binary", ALL),
    "histogram": (hgb(), "binary", ALL),
    "histogram-poisson": (
        hgb(ensemble.HistGradientBoostingRegressor, loss="poisson"),
        "count",
        ALL,
    ),
    "histogram-classes": (hgb(), "classes", NUMBERS),
    "boosting": (ensemble.GradientBoostingClassifier(n_estimators=10), "binary", COMPLETE),
    "boosting-regression": (
        one_hot(ensemble.GradientBoostingRegressor(n_estimators=10)),
        "number",
        ALL,
    ),
    "forest": (ensemble.RandomForestClassifier(5), "binary", NUMBERS),
    "forest-classes": (one_hot(ensemble.RandomForestClassifier(4, max_depth=6)), "classes", ALL),
    "extra-trees": (ensemble.ExtraTreesRegressor(4, min_samples_leaf=3), "number", NUMBERS),
    "tree": (tree.DecisionTreeClassifier(max_depth=5), "binary", NUMBERS),
}


@functools.cache
def fit_case(name, seed=0):
    template, task, columns = ZOO[name]
    X, targets = awkward_table(400, seed)
    X = X if columns is ALL else X[columns]
    estimator = clone(template)
    final = estimator[-1] if hasattr(estimator, "steps") else estimator
    final.set_params(random_state=seed)
    return Case(estimator.fit(X, targets[task]), X, targets[task])


@pytest.fixture(params=ZOO)
def case_name(request):
    return request.param


@pytest.fixture
def case(case_name):
    return fit_case(case_name)


@pytest.fixture(scope="session")
def zoo():
    """A function from a model's name, and a seed, to its case."""
    return fit_case


@pytest.fixture(scope="session")
def table():
    return awkward_table(400, 0)


@pytest.fixture(scope="session")
def make_suite():
    """A function that makes a suite whose train and test splits both hold the given rows."""

    def make(estimator, X, y=None, weight=None, **options):
        frame = X.assign(target=estimator.predict(X) if y is None else y)
        frame = frame if weight is None else frame.assign(weight=weight)
        data = DataSet("rows")
        data.load_dataframe_train_test(frame, frame)
        data.set_target("target")
        if weight is not None:
            data.set_sample_weight("weight")
        return TestSuite(data, estimator, **options)

    return make


@pytest.fixture(scope="session")
def force():
    """A function that makes a call down one path."""

    def call(path, method, *arguments, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SEATRIAL_EXPLAIN_PATH", path)
            return method(*arguments, **options)

    return call


def edge_rows(case, n_rows, rng):
    """Draw rows, and move many values onto thresholds, to zero, and to NaN if that is allowed."""
    picks = rng.integers(len(case.X), size=n_rows)
    X = case.X.iloc[picks].reset_index(drop=True)
    trees = read_trees(case.estimator, case.X)
    nodes = trees.ensembles[0]
    for name in ("smooth", "rounded", "sparse"):
        columns = np.flatnonzero(trees.source == X.columns.get_loc(name))
        cuts = nodes.threshold[(nodes.left != LEAF) & np.isin(nodes.column, columns)]
        cuts = np.r_[0.0, cuts[np.abs(cuts) < 1e30]]
        choices = [
            X[name],
            rng.choice(cuts, n_rows),
            np.nextafter(rng.choice(cuts, n_rows), 9),
            0.0,
        ]
        if "holed" in X and name != "smooth":
            choices.append(np.nan)
        X[name] = np.choose(rng.integers(len(choices), size=n_rows), choices)
    return X, case.y[picks]


@pytest.fixture(scope="session")
def on_the_edges():
    return edge_rows


class Formula:
    """A black box that predicts a function of a frame."""

    def __init__(self, function, columns):
        self.function, self.feature_names_in_ = function, list(columns)

    def predict(self, X):
        return np.asarray(self.function(X), dtype=float)


@pytest.fixture(scope="session")
def formula_suite(make_suite):
    """A function that makes a suite around a formula, whose target is the formula itself."""
    return lambda function, X, **options: make_suite(Formula(function, X), X, **options)


@pytest.fixture(scope="session")
def normal():
    """A function that draws independent standard normal columns."""

    def draw(n_rows, columns):
        values = np.random.default_rng(0).normal(size=(n_rows, len(columns)))
        return pd.DataFrame(values, columns=list(columns))

    return draw
