"""The shape of each result, awkward columns, and bad arguments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from seatrial import Predictions
from seatrial.tabular._suite.result import ValidationResult

METHODS = [f"explain_{name}" for name in ("pfi", "pdp", "ale", "hstatistic", "lime", "shap")]


@pytest.fixture(scope="module")
def suite(zoo, make_suite):
    estimator, X, y = zoo("lightgbm")
    return make_suite(estimator, X[:60], y[:60])


@pytest.mark.parametrize(
    ("method", "features", "keys", "figures"),
    [
        ("explain_pfi", (), ["Name", "Importance", "Raw"], []),
        ("explain_lime", (), ["Name", "Value", "Effect", "Coefficient"], []),
        ("explain_shap", (), ["Name", "Value", "Effect", "Baseline"], []),
        ("explain_hstatistic", [("grade", "count")], ["grade", "count"], []),
        ("explain_pdp", ["colour"], ["Value", "Effect"], ["colour"]),
        ("explain_pdp", [("colour", "count")], ["Value", "Effect"], ["colour & count"]),
        ("explain_ale", [("smooth", "count")], ["Value", "Effect"], ["smooth & count"]),
        ("explain_ale", [(("holed",), ("colour",))], ["holed", "colour"], ["holed", "colour"]),
    ],
)
def test_each_result_has_its_keys_draws_and_is_stored(
    suite, tmp_path, method, features, keys, figures
):
    result = getattr(suite, method)(*features)
    assert (result.key, result.data, result.model) == (method, "rows", "LGBMClassifier")
    assert list(result.value) == keys
    assert result.get_figure_names() == figures
    for path in result.plot_save(file_name=tmp_path / "figure", format="svg"):
        assert "role-mark" in path.read_text()
    stored = ValidationResult.from_dict(result.to_dict())
    pd.testing.assert_frame_equal(stored.table, result.table)
    assert stored.notes == result.notes


@pytest.mark.parametrize("method", METHODS)
def test_the_model_gets_every_column_in_its_own_dtype(formula_suite, method, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "text": rng.choice(["a", "b", "c"], 40),
            "objects": pd.Series(rng.choice(["p", "q", None], 40), dtype=object),
            "flag": rng.random(40) < 0.5,
            "single": rng.normal(size=40).astype("float32"),
            "nullable": pd.array(np.resize([1, 2, None], 40), dtype="Int64"),
            "day": pd.date_range("2020-01-01", periods=40),
            "empty": np.nan,
            "constant": 3,
        }
    )

    def function(rows):
        assert rows.dtypes.equals(X.dtypes)
        return rows.single * (rows.text == "a") + rows.flag * rows.day.dt.day + rows.objects.isna()

    result = getattr(formula_suite(function, X), method)()
    figures = result.table.select_dtypes("number").drop(index="empty", errors="ignore")
    assert (figures.abs() > 0.01).any(axis=None)
    assert result.plot_save(file_name=tmp_path / "figure", format="svg")
    assert ValidationResult.from_dict(result.to_dict()).table.shape == result.table.shape


@pytest.mark.parametrize("method", METHODS)
def test_a_model_that_writes_to_its_input(normal, make_suite, method):
    X = normal(50, "abc") * 3 + 1
    y = X.a + 2 * X.b
    tables = []
    for copy in (True, False):
        model = make_pipeline(StandardScaler(copy=copy), LinearRegression())
        suite = make_suite(model.fit(X.to_numpy(copy=True), y), X, y)
        tables.append(getattr(suite, method)().table)
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("path", ["trees", "black-box"])
def test_a_model_that_reads_some_columns_in_another_order(zoo, make_suite, force, path):
    estimator, X, y = zoo("extra-trees")
    plain = make_suite(estimator, X, y)
    wider = make_suite(estimator, X.assign(spare=X["smooth"] ** 2).iloc[:, ::-1], y)
    for method, column in (("explain_pfi", "Raw"), ("explain_shap", "Effect")):
        expected, found = (force(path, getattr(s, method)).value[column] for s in (plain, wider))
        np.testing.assert_allclose(found[::-1], [*expected, 0], atol=1e-10)
    assert np.ptp(force(path, wider.explain_pdp, "spare").value["Effect"]) == 0


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("explain_pdp", {"features": "smoth"}, "Did you mean 'smooth'"),
        ("explain_pdp", {"features": ("smooth", "smooth")}, "two different names"),
        ("explain_pdp", {"features": ("smooth", "count", "grade")}, "batch of single ones"),
        ("explain_pdp", {"features": (("smooth", "count"), ("grade",))}, "batch of single ones"),
        ("explain_pdp", {"features": ()}, "must be one name"),
        ("explain_pdp", {"percentiles": (0.9, 0.1)}, "two increasing numbers"),
        ("explain_pdp", {"percentiles": (5, 95)}, r"in \[0, 1\]"),
        ("explain_pdp", {"grid_resolution": 10**9}, "the limit is 1,000"),
        ("explain_ale", {"response_method": "proba"}, "response_method='proba'"),
        ("explain_hstatistic", {"features": ["smooth"]}, "a pair needs two"),
        ("explain_pfi", {"n_repeats": 0}, "n_repeats=0"),
        ("explain_pfi", {"sample_size": 0}, "sample_size=0"),
        ("explain_lime", {"sample_index": 60}, "from 0 to 59"),
        ("explain_shap", {"baseline_sample_index": -1}, "baseline_sample_index=-1"),
        ("explain_shap", {"baseline_dataset": "trian"}, "baseline_dataset='trian'"),
    ],
)
def test_a_bad_argument_is_named(suite, method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(suite, method)(**options)


def test_a_response_that_the_model_lacks(zoo, make_suite):
    with pytest.raises(ValueError, match="not offered by DecisionTreeClassifier"):
        make_suite(*zoo("tree")).explain_pdp(response_method="decision_function")


@pytest.mark.parametrize("method", METHODS)
def test_stored_scores_cannot_be_explained(normal, make_suite, method):
    X = normal(20, ["a", "b", "score"])
    with pytest.raises(ValueError, match=f"{method} must call the model"):
        getattr(make_suite(Predictions("score"), X, X.a), method)()


@pytest.mark.parametrize("method", ["explain_pfi", "explain_pdp", "interpret_coef"])
def test_scores_for_three_pairs_are_not_taken_for_three_classes(zoo, make_suite, method):
    _, X, y = zoo("histogram-classes")
    X = X[["smooth", "rounded"]]
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    with pytest.raises(ValueError, match="pairs of classes"):
        getattr(make_suite(model, X, y, positive_label=1), method)()
