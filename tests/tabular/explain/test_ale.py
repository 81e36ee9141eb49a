import numpy as np
import pandas as pd
import PyALE
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.tabular._explain import ale, grids


def bumpy(X):
    return X.a * X.b + np.sin(2 * X.a) + X.g * X.b + X.g**2 / 4


@pytest.fixture
def X(normal):
    """Correlated columns, so that some cells are empty and the levels have a natural order."""
    X = normal(400, "abg")
    X = X.assign(b=X.a + 0.7 * X.b, g=np.digitize(X.a + X.g, [-1, 0, 1]))
    return X.assign(g=X.g.map({0: 2, 1: 0, 2: 3, 3: 1}))


def use_edges(monkeypatch, **edges):
    """PyALE's quantiles differ slightly from NumPy's, so the comparison is on its own edges."""

    def given_edges(column, n_bins):
        return pd.Series(edges[column.name], name=column.name)

    monkeypatch.setattr(ale, "quantile_edges", given_edges)
    monkeypatch.setattr(grids, "quantile_edges", given_edges)


def test_one_numerical_feature(X, formula_suite, monkeypatch):
    suite = formula_suite(bumpy, X)
    theirs = PyALE.ale(X, suite.get_model(), ["a"], grid_size=9, plot=False)
    use_edges(monkeypatch, a=theirs.index)
    np.testing.assert_allclose(suite.explain_ale("a").value["Effect"], theirs["eff"], atol=1e-12)


def test_two_features(X, formula_suite, monkeypatch):
    suite = formula_suite(bumpy, X)
    theirs = PyALE.ale(X, suite.get_model(), ["a", "b"], grid_size=4, plot=False)
    assert (np.histogram2d(X.a, X.b, [theirs.index, theirs.columns])[0] == 0).any()
    use_edges(monkeypatch, a=theirs.index, b=theirs.columns)
    np.testing.assert_allclose(suite.explain_ale(("a", "b")).value["Effect"], theirs, atol=1e-12)


def test_levels_in_a_given_order(X, formula_suite):
    model = formula_suite(bumpy, X).get_model()
    theirs = PyALE.ale(X, model, ["g"], feature_type="discrete", plot=False)
    ordered = X.assign(g=pd.Categorical(X.g, ordered=True))
    ours = formula_suite(lambda X: bumpy(X.astype(float)), ordered).explain_ale("g").value
    assert list(ours["Value"]) == [0, 1, 2, 3]
    np.testing.assert_allclose(ours["Effect"], theirs["eff"], atol=1e-12)


@pytest.mark.parametrize("at_once", [1 << 22, 40])
def test_other_levels_are_ordered_by_their_likeness(X, formula_suite, monkeypatch, at_once):
    monkeypatch.setattr(ale, "_SHARES_AT_ONCE", at_once)
    value = formula_suite(lambda X: X.g, X, y=X.a).explain_ale("g").value
    assert list(value["Value"]) in ([2, 0, 3, 1], [1, 3, 0, 2])
    np.testing.assert_allclose(value["Effect"], value["Value"] - X.g.mean())


@given(st.lists(st.integers(0, 30), min_size=1), st.sampled_from([1, 2, 4, 8, 16]))
def test_edges_are_the_distinct_inverted_cdf_quantiles(values, n_bins):
    expected = np.quantile(values, np.linspace(0, 1, n_bins + 1), method="inverted_cdf")
    assert grids.quantile_edges(pd.Series(values), n_bins).tolist() == np.unique(expected).tolist()


def test_rows_that_miss_the_feature_are_left_out(X, formula_suite):
    def tolerant(X):
        return bumpy(X.fillna(9))

    holed = X.assign(a=X.a.where(X.b < 1))
    with_gaps, without = (formula_suite(tolerant, each) for each in (holed, holed.dropna()))
    pd.testing.assert_frame_equal(with_gaps.explain_ale("a").table, without.explain_ale("a").table)


@pytest.mark.parametrize("features", ["a", ("a", "b")])
def test_a_weight_acts_as_copies_of_its_row(X, formula_suite, monkeypatch, features):
    use_edges(monkeypatch, **{name: np.quantile(X[name], [0, 0.3, 0.6, 1]) for name in "ab"})
    weight = np.resize([0, 1, 3], len(X))
    weighted = formula_suite(bumpy, X, weight=weight).explain_ale(features)
    copied = formula_suite(bumpy, X.loc[X.index.repeat(weight)]).explain_ale(features)
    np.testing.assert_allclose(weighted.value["Effect"], copied.value["Effect"])


def test_a_pair_must_be_numerical(X, formula_suite):
    with pytest.raises(ValueError, match="'g' is categorical"):
        formula_suite(bumpy, X).explain_ale(("a", "g"))
