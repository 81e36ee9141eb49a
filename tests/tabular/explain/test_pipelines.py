import numpy as np
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

from seatrial.tabular._trees.ensemble import Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline, trace_sources

NUMBERS = ["smooth", "holed", "rounded"]


def fitted_steps(X, y, *steps):
    return split_pipeline(make_pipeline(*steps, DummyRegressor()).fit(X, y))[0]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([SimpleImputer(add_indicator=True), pre.StandardScaler()], [0, 1, 2, 1]),
        ([SimpleImputer(), pre.KBinsDiscretizer(2, strategy="uniform")], [0, 0, 1, 1, 2, 2]),
        ([SimpleImputer(), pre.SplineTransformer(2, 1)], [0, 0, 1, 1, 2, 2]),
        ([SimpleImputer(), SelectKBest(lambda X, y: np.array([3, 1, 2]), k=2)], [0, 2]),
        ([make_union(pre.MinMaxScaler(), "passthrough")], [0, 1, 2, 0, 1, 2]),
        ([pre.StandardScaler(), pre.FunctionTransformer(np.tanh)], [0, 1, 2]),
        (
            [
                make_column_transformer(
                    (pre.PolynomialFeatures(include_bias=False), ["rounded"]),
                    ("drop", ["smooth"]),
                    remainder="passthrough",
                )
            ],
            [2, 2, 1],
        ),
    ],
)
def test_columns_are_traced_to_their_sources(table, steps, expected):
    X, targets = table
    steps = fitted_steps(X[NUMBERS], targets["binary"], *steps)
    assert trace_sources(steps, X[NUMBERS]).tolist() == expected


def test_one_hot_columns_with_dropped_and_merged_levels(table):
    X, targets = table
    X = X[["colour", "grade"]]
    steps = fitted_steps(X, targets["binary"], pre.OneHotEncoder(drop="first", max_categories=4))
    assert trace_sources(steps, X).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("probe", [False, True])
@pytest.mark.parametrize(
    "steps",
    [[SimpleImputer(), mixer] for mixer in (PCA(), pre.Normalizer(), pre.PolynomialFeatures())]
    + [[KNNImputer()]],
)
def test_a_step_that_mixes_columns_is_refused(table, steps, probe):
    X, targets = table
    with pytest.raises(Unreadable, match="mix"):
        trace_sources(fitted_steps(X[NUMBERS], targets["binary"], *steps), X[NUMBERS], probe=probe)


def test_a_users_function_is_trusted_only_when_probing_is_allowed(table):
    X, targets = table
    X = X[NUMBERS]
    flip = pre.FunctionTransformer(lambda rows: rows.iloc[:, ::-1].clip(upper=1))
    steps = fitted_steps(X, targets["binary"], flip)
    assert trace_sources(steps, X, probe=True).tolist() == [2, 1, 0]
    with pytest.raises(Unreadable, match="FunctionTransformer may mix"):
        trace_sources(steps, X)
