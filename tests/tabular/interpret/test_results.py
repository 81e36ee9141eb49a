"""What holds of every interpret_* method: its key, its figures, storage and refusals."""

import json

import pandas as pd
import pytest
from sklearn import ensemble, linear_model, svm
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from seatrial import Predictions, TestSuite, ValidationResult
from seatrial._render import draw
from seatrial.models import MoERegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*higher order"
)

CALLS = [
    ("linear", "interpret_coef", (), "interpret_glm_coef"),
    ("linear", "interpret_local_linear_fi", (), "interpret_local_linear_fi"),
    ("tree", "interpret_fi", (), "interpret_fi"),
    ("tree", "interpret_ei", (), "interpret_ei"),
    ("tree", "interpret_local_fi", (), "interpret_fi_local"),
    ("tree", "interpret_local_ei", (), "interpret_local_ei"),
    ("tree", "interpret_effects", ((("age",), ("city",)),), "interpret_effect"),
    ("tree", "interpret_effects", (("age", "city"),), "interpret_effect"),
    ("tree", "interpret_global_tree", (), "interpret_tree_global"),
    ("tree", "interpret_local_tree", (), "interpret_tree_local"),
    ("network", "interpret_llm_summary", (), "llm_summary"),
    ("network", "interpret_llm_pc", (), "llm_pc"),
    ("network", "interpret_llm_violin", (), "llm_violin"),
    ("network", "interpret_llm_profile", (), "llm_profile"),
    ("network", "interpret_llm_profile", ("city",), "llm_profile"),
    ("mixture", "interpret_fi", (), "interpret_fi"),
    ("mixture", "interpret_effects", ((("age",), ("city",)),), "interpret_effect"),
    ("mixture", "interpret_effects", (("age", "ratio"), "test", 5), "interpret_effect"),
    ("mixture", "interpret_effects_moe_average", ("age",), "interpret_effects_moe_average"),
    ("mixture", "interpret_local_moe_weights", (), "interpret_local_moe_weights"),
    ("mixture", "interpret_moe_cluster_analysis", (), "interpret_cluster_analysis"),
]
METHODS = {method: arguments for _, method, arguments, _ in CALLS}


@pytest.fixture(scope="module")
def suites(make_suite, loans):
    def encoded(final):
        columns = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
        return make_pipeline(columns, final)

    models = {
        "linear": encoded(linear_model.Ridge()),
        "tree": encoded(DecisionTreeRegressor(min_samples_leaf=3, random_state=0)),
        "network": encoded(MLPRegressor(hidden_layer_sizes=(5,), max_iter=5, random_state=0)),
        "mixture": MoERegressor(2, n_estimators=5),
        "other": encoded(KNeighborsRegressor()),
    }
    return {name: make_suite(model, loans[0], loans[1]["number"]) for name, model in models.items()}


def test_every_method_is_tried():
    assert set(METHODS) == {name for name in dir(TestSuite) if name.startswith("interpret_")}


@pytest.mark.parametrize(("kind", "method", "arguments", "key"), CALLS)
def test_a_result_is_stored_whole_and_its_figures_draw(suites, kind, method, arguments, key):
    result = getattr(suites[kind], method)(*arguments)

    stored = ValidationResult.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False)))

    assert (stored.key, stored.func, stored.data) == (key, method, "sample")
    assert stored.to_dict() == result.to_dict()
    pd.testing.assert_frame_equal(stored.table, result.table)
    assert bool(stored.options) == (key != "llm_summary")
    for chart in stored.options.values():
        picture = draw.as_svg(chart)
        assert "role-mark" in picture
        assert "NaN" not in picture


@pytest.mark.parametrize("method", [*METHODS, "get_main_effects", "get_interactions"])
def test_a_model_of_another_kind_is_sent_to_explain(suites, method):
    with pytest.raises(ValueError, match=r"Pipeline is not\. Use explain_\w+"):
        getattr(suites["other"], method)(*METHODS.get(method, ()))


class Capped(linear_model.LinearRegression):
    def predict(self, X):
        return super().predict(X).clip(0)


@pytest.mark.parametrize(
    ("model", "method", "reason"),
    [
        (make_pipeline(PCA(2), linear_model.Ridge()), "interpret_coef", "mixes the columns"),
        (make_pipeline(PCA(2), DecisionTreeRegressor()), "interpret_fi", "mixes the columns"),
        (Capped(), "interpret_fi", "do not give its own predictions"),
        (MLPRegressor(activation="tanh", max_iter=1), "interpret_llm_pc", "a ReLU network"),
        (MLPRegressor(max_iter=1), "interpret_fi", "is a ReLU network"),
        (svm.SVR(), "interpret_coef", "SVR is not"),
        (ensemble.RandomForestRegressor(2), "interpret_global_tree", "is a tree ensemble"),
        (ensemble.AdaBoostRegressor(n_estimators=2), "interpret_ei", "AdaBoostRegressor is not"),
    ],
)
def test_a_near_miss_is_refused_with_the_reason(make_suite, loans, model, method, reason):
    suite = make_suite(model, loans[0].drop(columns="city"), loans[1]["number"])

    with pytest.raises(ValueError, match=f"{reason}.*explain_"):
        getattr(suite, method)()


def test_stored_scores_have_no_structure(make_suite, loans):
    suite = make_suite(Predictions("ratio"), loans[0], loans[1]["number"], fit=False)

    with pytest.raises(ValueError, match=r"Predictions holds only.*explain_pfi"):
        suite.interpret_fi()


@pytest.mark.parametrize(
    ("kind", "method", "options", "message"),
    [
        ("tree", "interpret_local_fi", {"sample_index": 100}, "from 0 to 99"),
        ("tree", "interpret_local_tree", {"sample_index": -1}, "sample_index=-1"),
        ("tree", "interpret_effects", {"features": "agee"}, "Did you mean 'age'"),
        ("tree", "interpret_effects", {"grid_size": 10**9}, "grid_size"),
        (
            "tree",
            "interpret_effects",
            {"features": ("income", "ratio"), "grid_size": 900, "dataset": "main"},
            "Lower grid_size",
        ),
        ("tree", "interpret_fi", {"dataset": "tset"}, "Did you mean 'test'"),
        ("linear", "interpret_coef", {"features": ()}, "names no feature"),
        ("network", "interpret_llm_profile", {"nllms": 0}, "nllms=0"),
        ("mixture", "interpret_moe_cluster_analysis", {"metric": "AUC"}, "does not fit regression"),
    ],
)
def test_bad_arguments_are_named(suites, kind, method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(suites[kind], method)(**options)


def test_several_classes_need_a_positive_label(make_suite, loans):
    X = loans[0][["ratio"]]
    suite = make_suite(linear_model.LogisticRegression(), X, loans[1]["classes"])

    with pytest.raises(ValueError, match="positive_label"):
        suite.interpret_coef()


def test_a_refitted_model_is_read_again(make_suite, loans):
    X, y, model = loans[0][["ratio"]], loans[1]["number"], linear_model.LinearRegression()
    suite = make_suite(model, X, y)
    before = suite.interpret_coef().value["Coefficients"]

    model.fit(X[:300], -y[:300])

    assert suite.interpret_coef().value["Coefficients"] == pytest.approx([-before[0]])
