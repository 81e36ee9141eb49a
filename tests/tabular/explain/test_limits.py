"""Each limit on size refuses with the `max_size` that lifts it."""

import re

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from seatrial import _sizes


@pytest.fixture(scope="module")
def rows(normal):
    return normal(24, list("abcd")).assign(name=[f"n{i % 12}" for i in range(24)])


def fitted(rows, final):
    encode = make_column_transformer(
        (OneHotEncoder(), ["name"]), remainder="passthrough", sparse_threshold=1
    )
    return make_pipeline(encode, final).fit(rows, rows["a"])


@pytest.mark.parametrize(
    ("limit", "lowered", "method", "options", "message"),
    [
        ("MOST_POINTS", 5, "explain_pdp", {}, "grid_resolution=20"),
        ("MOST_POINTS", 5, "explain_ale", {"features": "a"}, "grid_resolution=20"),
        ("MOST_POINTS", 5, "explain_ale", {"grid_resolution": 3}, "'name' has 12 levels"),
        ("MOST_POINTS", 5, "interpret_effects", {}, "grid_size=200"),
        ("_MOST_POINTS_IN_ALL", 50, "explain_pdp", {}, "92 points in all"),
        ("_MOST_POINTS_IN_ALL", 50, "explain_ale", {}, "96 points in all"),
        ("_MOST_CELLS", 50, "explain_pdp", {"features": ("a", "b")}, "20 × 20 cells"),
        ("_MOST_CELLS", 50, "explain_ale", {"features": ("a", "b")}, "21 × 21 cells"),
        ("_MOST_CELLS", 50, "explain_hstatistic", {}, "10 × 12 cells"),
        ("_MOST_CELLS", 50, "interpret_effects", {"features": "a & b"}, "24 × 24 cells"),
        ("_MOST_PAIRS", 5, "explain_hstatistic", {}, "make 10 pairs"),
        ("_MOST_CELLS_IN_ALL", 500, "explain_hstatistic", {}, "1,080 grid cells"),
        ("_MOST_LOCAL_FEATURES", 4, "explain_lime", {}, "takes 5 features"),
        ("_MOST_LOCAL_FEATURES", 4, "explain_shap", {}, "takes 5 features"),
        ("_MOST_MADE_DENSE", 100, "interpret_fi", {}, "24 × 16 sparse cells"),
        ("_MOST_MADE_DENSE", 100, "interpret_global_tree", {}, "24 × 16 sparse cells"),
    ],
)
def test_a_refusal_names_the_max_size_that_is_enough(
    rows, make_suite, monkeypatch, limit, lowered, method, options, message
):
    monkeypatch.setattr(_sizes, limit, lowered)
    suite = make_suite(fitted(rows, DecisionTreeRegressor(max_depth=2)), rows)

    with pytest.raises(ValueError, match=message) as refusal:
        getattr(suite, method)(**options)

    suite.max_size = int(re.search(r"max_size=([\d_]+)", str(refusal.value))[1])
    assert len(getattr(suite, method)(**options).table)


@pytest.mark.parametrize(
    ("method", "argument"),
    [("explain_pfi", "n_repeats"), ("diagnose_residual_interpret", "n_estimators")],
)
def test_counts_are_limited_in_proportion_to_max_size(rows, make_suite, method, argument):
    suite = make_suite(fitted(rows, Ridge()), rows, max_size=4000)
    with pytest.raises(ValueError, match=f"{argument}=20001 is too many, and the limit is 20,000"):
        getattr(suite, method)(**{argument: 20_001})


def test_a_pairs_grid_counts_every_feature_of_its_rows(rows, make_suite, monkeypatch):
    monkeypatch.setattr("seatrial._sizes._MOST_NUMBERS", 5000)
    with pytest.raises(ValueError, match="576 grid points of 5 features"):
        make_suite(fitted(rows, Ridge()), rows).interpret_effects(("a", "b"))


def test_a_linear_model_leaves_a_sparse_encoding_sparse(normal, make_suite, monkeypatch):
    X = normal(1000, ["a"]).assign(name=[f"n{i % 9}" for i in range(1000)])
    monkeypatch.setattr(_sizes, "_MOST_MADE_DENSE", 9000)
    model = fitted(X, Ridge())
    suite = make_suite(model, X)

    assert suite.interpret_coef().value["Coefficients"] == pytest.approx(model[-1].coef_)
    for method in (suite.interpret_local_fi, suite.interpret_local_linear_fi):
        row = method(sample_index=3).value
        assert row["Intercept"] == pytest.approx(model.predict(X).mean())
        assert row["Intercept"] + sum(row["Importance"]) == pytest.approx(model.predict(X)[3])


def test_a_figure_of_many_levels_keeps_the_unusual_ones(normal, formula_suite):
    X = normal(200, ["a"]).assign(name=[f"n{i:03}" for i in range(200)])

    result = formula_suite(lambda X: np.where(X["name"] == "n150", 0, 5), X).explain_pdp("name")

    assert len(result.table) == 200
    assert "50 most unusual of 200 levels" in result.options["name"]["title"]
    assert "n150" in str(result.options["name"])
    assert "n149" not in str(result.options["name"])
