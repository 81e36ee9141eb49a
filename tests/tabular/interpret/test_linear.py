"""Linear models and EBMs, whose terms are their own."""

import numpy as np
import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn import linear_model, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

NUMBERS = ["income", "age", "ratio"]
QUICK_EBM = {"outer_bags": 1, "max_rounds": 15, "greedy_ratio": 0, "n_jobs": 1, "max_bins": 16}


def encoded(final, scaler=None, **one_hot):
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(**one_hot), ["city"]),
        remainder=scaler or preprocessing.StandardScaler(),
    )
    return make_pipeline(columns, final)


@pytest.mark.parametrize(
    "scaler",
    [preprocessing.StandardScaler(), preprocessing.MinMaxScaler(), preprocessing.RobustScaler()],
)
def test_coefficients_are_those_of_a_fit_on_raw_units(make_suite, loans, by_name, scaler):
    X, y = loans[0], loans[1]["number"]
    model = encoded(linear_model.LinearRegression(), scaler, drop="first", sparse_output=False)
    model.steps.insert(1, ("again", preprocessing.StandardScaler()))
    raw = pd.get_dummies(X, prefix_sep="=", drop_first=True, dtype=float).assign(constant=1.0)
    expected = pd.Series(np.linalg.lstsq(raw[:300], y[:300])[0], raw.columns)
    suite = make_suite(model, X, y)

    result = suite.interpret_coef()

    assert by_name(result.value, "Coefficients") == pytest.approx(dict(expected[:-1]), rel=1e-7)
    assert suite.interpret_coef(("city", "age")).value["Name"] == ["city=Cork", "city=Oslo", "age"]
    shape = suite.interpret_effects("income").value
    assert shape["Effect"] == pytest.approx(expected["income"] * shape["Value"], rel=1e-7)
    local = suite.interpret_local_linear_fi(sample_index=3, centered=False).value
    assert local["Intercept"] == pytest.approx(expected["constant"], rel=1e-7)
    assert by_name(local, "Coefficients")["city"] == pytest.approx(
        expected.get(f"city={X['city'][303]}", 0.0)
    )


def test_columns_are_named_for_what_they_hold(make_suite, loans):
    X = loans[0].assign(sex=loans[0]["age"] % 2 + 1, debt=loans[0]["ratio"][::-1].to_numpy())
    X = X.assign(ratio=X["ratio"].mask(X["age"] > 60), owner=X["age"] % 3 == 0)
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(drop="if_binary"), ["sex"]),
        (SimpleImputer(add_indicator=True), ["ratio"]),
        (preprocessing.FunctionTransformer(np.log, feature_names_out="one-to-one"), ["income"]),
        (preprocessing.SplineTransformer(n_knots=2, degree=1), ["debt"]),
        ("passthrough", ["owner"]),
    )
    suite = make_suite(make_pipeline(columns, linear_model.Ridge()), X, loans[1]["number"])

    assert suite.interpret_coef().value["Name"] == [
        "sex=2",
        "ratio",
        "ratio=Missing",
        "income (transformed)",
        "splinetransformer__debt_sp_0",
        "splinetransformer__debt_sp_1",
        "owner",
    ]
    with pytest.raises(ValueError, match="'city' has no coefficient"):
        suite.interpret_coef("city")


@pytest.mark.parametrize(
    ("final", "task", "label", "margin", "scale"),
    [
        (
            linear_model.LogisticRegression(),
            "binary",
            None,
            lambda m: m.decision_function,
            "log-odds",
        ),
        (
            linear_model.LogisticRegression(),
            "binary",
            "no",
            lambda m: lambda X: -m.decision_function(X),
            "log-odds",
        ),
        (
            linear_model.LogisticRegression(),
            "classes",
            "mid",
            lambda m: lambda X: m.decision_function(X)[:, 2],
            "class score",
        ),
        (svm.LinearSVC(), "binary", None, lambda m: m.decision_function, "decision score"),
        (
            GridSearchCV(linear_model.Lasso(), {"alpha": [0.01, 0.1]}, cv=2),
            "number",
            None,
            lambda m: m.predict,
            "prediction",
        ),
        (
            linear_model.GammaRegressor(),
            "count",
            None,
            lambda m: lambda X: np.log(m.predict(X)),
            "log of the prediction",
        ),
    ],
)
def test_local_results_add_up(make_suite, loans, total, final, task, label, margin, scale):
    X, model = loans[0], encoded(final)
    suite = make_suite(model, X, loans[1][task], X["ratio"], positive_label=label)
    margins = margin(model)(X[300:])

    for method in (suite.interpret_local_fi, suite.interpret_local_linear_fi):
        centred, plain = method("test", 4), method("test", 4, centered=False)
        assert [total(centred.value), total(plain.value)] == pytest.approx([margins[4]] * 2)
        assert centred.value["Intercept"] == pytest.approx(
            np.average(margins, weights=X["ratio"][300:])
        )
        assert centred.value["Values"] == X.iloc[304].tolist()
        assert centred.notes["scale"] == scale
    assert total(suite.interpret_local_ei("test", 4).value) == pytest.approx(margins[4])


def test_importance_is_the_squared_coefficient_times_the_variance(make_suite, loans, by_name):
    X = loans[0][NUMBERS]
    # Fitted on an array, and given the columns by position.
    model = linear_model.Lasso(alpha=0.3).fit(X.to_numpy(), loans[1]["number"])
    suite = make_suite(model, X, loans[1]["number"], fit=False)

    variances = model.coef_**2 * X[300:].var()
    assert by_name(suite.interpret_fi().value) == pytest.approx(dict(variances / variances.sum()))
    assert suite.get_main_effects() == list(X.columns[model.coef_ != 0]) != NUMBERS
    assert suite.get_interactions() == []
    assert not suite.interpret_effects(("age", "ratio"), grid_size=5).value["Effect"].any()


def test_a_model_that_takes_some_columns_in_another_order(make_suite, loans, by_name):
    X, y = loans[0], loans[1]["number"]
    model = linear_model.LinearRegression().fit(X[["ratio", "income"]], y)
    suite = make_suite(model, X, y, fit=False)

    parts = by_name(suite.interpret_local_fi("main", 0, centered=False).value)

    ratio, income = model.coef_ * X.loc[0, ["ratio", "income"]]
    assert parts == pytest.approx({"income": income, "age": 0, "ratio": ratio, "city": 0})


@pytest.mark.parametrize(("task", "label", "sign"), [("binary", None, 1), ("binary", "no", -1)])
def test_an_ebm_keeps_its_own_terms(make_suite, loans, total, by_name, task, label, sign):
    X, model = loans[0], ExplainableBoostingClassifier(interactions=[(0, 1)], **QUICK_EBM)
    suite = make_suite(model, X, loans[1][task], positive_label=label)

    local = suite.interpret_local_ei(sample_index=2).value

    own = sign * model.eval_terms(X[302:303])[0]
    assert by_name(local) == pytest.approx(dict(zip(model.term_names_, own, strict=True)))
    assert total(local) == pytest.approx(sign * model.decision_function(X[302:303])[0])
    assert suite.get_interactions() == ["income & age"]
    shape = model.explain_global().data(3)
    assert suite.interpret_effects("city").value["Effect"] == pytest.approx(
        sign * np.array(shape["scores"])
    )


@pytest.mark.filterwarnings("ignore:Interactions with 3", "ignore:.*higher order")
def test_an_ebms_triples_are_the_rest(make_suite, loans, total):
    X, model = loans[0], ExplainableBoostingRegressor(interactions=[(0, 1, 2)], **QUICK_EBM)

    local = make_suite(model, X, loans[1]["number"]).interpret_local_fi().value

    assert local["Name"][-1] == "(higher order)"
    assert total(local) == pytest.approx(model.predict(X[300:301])[0])


def test_an_ebm_of_three_classes(make_suite, loans, total):
    X, model = loans[0], ExplainableBoostingClassifier(interactions=0, **QUICK_EBM)

    local = make_suite(model, X, loans[1]["classes"], positive_label="low").interpret_local_ei()

    assert total(local.value) == pytest.approx(model.decision_function(X[300:301])[0, 1])
