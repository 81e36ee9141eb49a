"""What must hold of every diagnosis and comparison, on every kind of data."""

import json
import warnings

import altair
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from seatrial import DataSet, Predictions, TestSuite, ValidationResult, get_data_info
from seatrial._render import draw

METHODS = [
    name
    for name in dir(TestSuite)
    if name.startswith(("diagnose_", "compare_")) and name != "diagnose_residual_interpret"
]
SEX = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
NAMED = {"feature": "a", "groups": SEX}


def applicable(regression=False, callable_model=True):
    barred = ["thresholding"] if regression else []
    barred += [] if callable_model else ["robustness", "binning"]
    return [name for name in METHODS if not any(word in name for word in barred)]


def pipeline(final):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, final)


def data_infos(value):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield from get_data_info(value).values()
    elif isinstance(value, dict) and "sample_idx1" in value:
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from data_infos(inner)


def assert_same_tables(first, second):
    pairs = (
        zip(first.values(), second.values(), strict=True)
        if isinstance(first, dict)
        else [(first, second)]
    )
    for one, other in pairs:
        pd.testing.assert_frame_equal(one, other, rtol=1e-9)


def assert_sound(result, data, *, draw_all=False):
    """Check that a result stores, that its rows can be compared, and that it draws."""
    document = result.to_dict()
    loaded = ValidationResult.from_dict(json.loads(json.dumps(document, allow_nan=False)))
    assert loaded.to_dict() == document
    assert_same_tables(loaded.table, result.table)
    for info in list(data_infos(loaded.value))[: None if draw_all else 1]:
        assert not set(info["sample_idx1"]) & set(info["sample_idx2"])
        assert len(data.data_drift_test(**info).table) == len(data.feature_names) + 1
    charts = list(loaded.options.values())
    assert charts
    for chart in charts if draw_all else charts[-1:]:
        title = chart["title"] if isinstance(chart["title"], str) else chart["title"]["text"]
        assert f"Title text '{title[:12]}" in draw.as_svg(chart)


@pytest.fixture(scope="module")
def weighted(make_suite, loans):
    frame, model = loans
    return [make_suite(frame.assign(w=frame["w"] * k), model, weight="w") for k in (1, 2)]


@pytest.mark.parametrize("method", METHODS)
def test_a_result_stores_draws_and_ignores_the_unit_of_weight(weighted, quick_call, method):
    with warnings.catch_warnings(action="error"):
        once, twice = (quick_call(suite, method, **NAMED) for suite in weighted)

    assert_same_tables(once.table, twice.table)
    assert_sound(once, weighted[0].get_dataset(), draw_all=True)


@pytest.mark.parametrize(
    "method",
    ["diagnose_robustness", "diagnose_weakness_region", "diagnose_mitigate_unfair_binning"],
)
def test_our_own_kinds_of_chart_fit_the_schema(weighted, quick_call, method):
    chart = next(iter(quick_call(weighted[0], method, **NAMED).options.values()))
    kind = altair.LayerChart if "layer" in chart else altair.HConcatChart

    assert kind.validate(chart) is None


@pytest.mark.parametrize("method", [name for name in METHODS if name.startswith("compare_")])
def test_a_comparison_is_each_models_own_diagnosis(make_suite, loans, quick_call, method):
    frame, model = loans
    rival = LogisticRegression().fit(frame[["b"]], frame["y"])
    suite = make_suite(frame, model, {"ours": model, "rival": rival}, weight="w")
    given = {**NAMED, **({"threshold": 0.7} if "slicing" in method else {})}

    compared = quick_call(suite, method, **given).table

    # Clusters come from the first model, and are no other's own.
    for name, each in [("ours", model)] + [("rival", rival)] * ("cluster" not in method):
        suite.set_model(each)
        own = quick_call(suite, method.replace("compare_", "diagnose_"), **given).table
        own, part = (
            (own["Sex"], compared["Sex"][name]) if isinstance(own, dict) else (own, compared[name])
        )
        if "cluster" in method:
            own = own.iloc[:, :2].rename(columns={"Size": "size"})
        if "slicing" in method and name == "rival":
            own, part = (table.set_index("Segment").sort_index() for table in (own, part))
        assert_same_tables(part, own)


def test_workers_change_no_comparison(make_suite, noisy, quick_call):
    frame, model = noisy(lambda X: 1, n=400)
    models = [model, Ridge(100).fit(frame[["a"]], frame["y"])]

    for method in ("compare_accuracy_table", "compare_robustness", "compare_reliability"):
        suites = (make_suite(frame, models=models, n_jobs=n_jobs) for n_jobs in (1, 2))
        assert_same_tables(*(quick_call(suite, method, **NAMED).table for suite in suites))


def awkward(rng, n=400):
    frame = pd.DataFrame(
        {
            "a": pd.array(rng.normal(size=n), "Float64"),
            7: pd.array(rng.integers(9, size=n), "int64[pyarrow]"),
            "sex": pd.Categorical(rng.choice(["F", "M"], n), ["M", "unused", "F"]),
            "flag": pd.array(rng.random(n) < 0.5, "boolean"),
            "a.b[0] </script>" * 6: [f"row {i}" for i in range(n)],
            "when": pd.date_range("2024-01-01", periods=n, tz="Europe/Paris"),
            "wild": rng.choice([-np.inf, np.inf, *range(9)], n),
            "empty": np.nan,
            "constant": 1.0,
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.05).set_axis([0] * n)


class OnA:
    """A model of any frame that reads only its column "a"."""

    feature_names_in_ = ("a",)

    def __init__(self, inner):
        self.inner = inner
        if hasattr(inner, "classes_"):
            self.classes_ = inner.classes_
            self.predict_proba = lambda X: inner.predict_proba(self.read(X))

    def read(self, X):
        return X[["a"]].to_numpy(float, na_value=0)

    def predict(self, X):
        return self.inner.predict(self.read(X))


@pytest.mark.parametrize("task", ["regression", "multiclass", "scores"])
def test_every_method_takes_awkward_columns(make_suite, quick_call, task):
    rng = np.random.default_rng(0)
    frame = awkward(rng)
    a = frame[["a"]].to_numpy(float, na_value=0)
    signal = a[:, 0] + rng.normal(size=400)
    frame["w"], options = rng.integers(3, size=400), {}
    if task == "regression":
        frame["y"], model = signal, OnA(Ridge().fit(a, signal))
    elif task == "multiclass":
        frame["y"] = np.array(["lo", "mid", "hi"])[np.digitize(signal, [-1, 1])]
        model, options = OnA(LogisticRegression().fit(a, frame["y"])), {"positive_label": "hi"}
    else:
        frame["y"], frame["p"], model = signal > 0, 1 / (1 + np.exp(-a[:, 0])), Predictions("p")
    suite, before = make_suite(frame, model, weight="w", **options), frame.copy()

    for method in applicable(task == "regression", task != "scores"):
        every_feature = {"features": None} if method.startswith("diagnose_slicing") else {}
        with warnings.catch_warnings(action="error"):
            result = quick_call(suite, method, feature="when", groups=SEX, **every_feature)
        assert_sound(result, suite.get_dataset())
        if method == "diagnose_residual_cluster":
            labels = result.value["cluster_pred_func"](result.value["cluster_X"])
            assert np.array_equal(labels, result.value["cluster_labels"])

    pd.testing.assert_frame_equal(suite.get_dataset().raw_data, before.reset_index(drop=True))


def taiwan(folder):
    frame = pd.read_csv(folder / "taiwan_credit.csv.gz").drop(columns="ID")
    models = [LGBMClassifier(n_estimators=20, verbose=-1), pipeline(LogisticRegression())]
    return frame, models, "LIMIT_BAL", {"feature": "SEX", "protected": 2, "reference": 1}


def bikes(folder):
    frame = pd.read_csv(folder / "bike_hour.csv.gz")
    frame = frame.drop(columns=["instant", "dteday", "casual", "registered"])
    group = {"feature": "temp", "protected": {"upper": 0.3}, "reference": {"lower": 0.5}}
    return frame, [XGBRegressor(n_estimators=20)], "hr", group


def adult(folder):
    frame = pd.read_csv(folder / "adult.data.gz", header=None, skipinitialspace=True, na_values="?")
    group = {"feature": "c9", "protected": "Female", "reference": "Male"}
    return frame.add_prefix("c"), [pipeline(LogisticRegression())], "c6", group


@pytest.mark.parametrize("source", [taiwan, bikes, adult])
def test_every_method_runs_on_real_data(data_dir, quick_call, source):
    frame, models, feature, group = source(data_dir)
    frame = frame.sample(1200, random_state=0)
    data = DataSet(source.__name__)
    data.load_dataframe_train_test(frame[:700], frame[700:])
    fitted = [model.fit(frame.iloc[:700, :-1], frame.iloc[:700, -1]) for model in models]
    suite = TestSuite(data, fitted[0], fitted)

    for method in applicable(regression=source is bikes):
        assert_sound(quick_call(suite, method, feature=feature, groups={"G": group}), data)
