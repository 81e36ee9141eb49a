"""The terms of tree models, against a functional ANOVA that knows only their predictions."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from interpret.utils import purify as interpretml_purify
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import logit
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from seatrial.tabular._interpret import leaves, rectangles, terms
from seatrial.tabular._interpret.purification import purify

pytestmark = pytest.mark.filterwarnings("ignore:.*higher order")

AXES = {
    "a": [-0.3, 0.0, 0.1, 0.7],
    "b": [0.1, 0.2, 0.3, np.nan],
    "c": ["x", "y", "z"],
    "d": [0.0, 1.0, 2.0],
}
LIGHT = {"n_jobs": 1, "n_estimators": 12, "min_child_samples": 5, "verbose": -1}


def cells(positions):
    frame = pd.DataFrame(
        {name: np.array(AXES[name])[at] for name, at in zip(AXES, positions, strict=True)}
    )
    return frame.astype({"c": pd.CategoricalDtype(AXES["c"])})


def draw(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    at = np.array([rng.integers(len(axis), size=n_rows) for axis in AXES.values()])
    at[1] = np.where(rng.random(n_rows) < 0.5, at[0], at[1])
    X = cells(at)
    y = 3 * X["a"] * at[1] + (X["c"] == "y") * (X["d"] - 1) * (1 + at[0]) + X["b"].isna()
    return at, X, (y + rng.normal(0, 0.3, n_rows)).to_numpy(), rng.uniform(0.2, 3, n_rows)


def one_hot(final):
    encode = make_column_transformer((OneHotEncoder(), ["c"]), remainder=StandardScaler())
    return make_pipeline(encode, final)


def slow_anova(cube, at, weight):
    """Return each term as a table, for a function given in full and rows that weigh its cells."""
    weight = weight / weight.mean()
    shares = [
        np.bincount(own, weight, n) / weight.sum() for own, n in zip(at, cube.shape, strict=True)
    ]

    def mean_keeping(*kept):
        table = cube
        for axis in reversed(range(cube.ndim)):
            if axis not in kept:
                table = np.tensordot(table, shares[axis], ([axis], [0]))
        return table

    found = {(): mean_keeping()}
    found |= {(j,): mean_keeping(j) - found[()] for j in range(cube.ndim)}
    for j, k in itertools.combinations(range(cube.ndim), 2):
        pair = mean_keeping(j, k) - mean_keeping(j)[:, None] - mean_keeping(k) + mean_keeping()
        mass = np.outer(shares[j], shares[k])
        np.add.at(mass, (at[j], at[k]), weight)
        for _ in range(100):
            rows = (mass * pair).sum(axis=1) / np.maximum(mass.sum(axis=1), 1e-300)
            pair = pair - rows[:, None]
            columns = (mass * pair).sum(axis=0) / np.maximum(mass.sum(axis=0), 1e-300)
            pair = pair - columns
            found[j,], found[k,] = found[j,] + rows, found[k,] + columns
        found[j, k] = pair
    for j in range(cube.ndim):
        mean = found[j,] @ shares[j]
        found[()], found[j,] = found[()] + mean, found[j,] - mean
    return found


def everywhere(margin):
    shape = [len(axis) for axis in AXES.values()]
    return np.asarray(margin(cells(np.indices(shape).reshape(4, -1))), float).reshape(shape)


def assert_terms_match(suite, cube, at, weight, tolerance=1e-9):
    expected = slow_anova(cube, at[:, :300], weight[:300])
    names = list(AXES)
    for row in range(0, 100, 9):
        value = suite.interpret_local_ei(sample_index=row).value
        ours, cell = dict(zip(value["Name"], value["Importance"], strict=True)), at[:, 300 + row]
        theirs = {
            " & ".join(names[j] for j in term): table[tuple(cell[list(term)])]
            for term, table in expected.items()
        }
        theirs["(higher order)"] = cube[tuple(cell)] - sum(theirs.values())
        assert value["Intercept"] == pytest.approx(theirs.pop(""), abs=tolerance)
        assert {name: ours.get(name, 0) for name in theirs} == pytest.approx(theirs, abs=tolerance)
    return expected


MODELS = {
    "lightgbm": (lambda: LGBMRegressor(**LIGHT), lambda m: m.predict),
    "lightgbm log-odds": (
        lambda: LGBMClassifier(**LIGHT),
        lambda m: lambda X: m.predict(X, raw_score=True),
    ),
    "xgboost": (
        lambda: XGBRegressor(n_estimators=12, enable_categorical=True),
        lambda m: m.predict,
    ),
    "xgboost log-odds": (
        lambda: XGBClassifier(n_estimators=20, enable_categorical=True, min_child_weight=0.1),
        lambda m: lambda X: m.predict(X, output_margin=True),
    ),
    "histogram": (
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=12, min_samples_leaf=5),
        lambda m: m.decision_function,
    ),
    "forest": (
        lambda: one_hot(ensemble.RandomForestClassifier(8, random_state=0)),
        lambda m: lambda X: m.predict_proba(X)[:, 1],
    ),
    "tree": (lambda: one_hot(tree.DecisionTreeRegressor(random_state=0)), lambda m: m.predict),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_terms_are_the_purified_anova_of_the_predictions(make_suite, name, weighted):
    at, X, y, weight = draw(seed=weighted)
    build, margin = MODELS[name]
    model = build()
    target = (y > 0.5).astype(int) if hasattr(model, "predict_proba") else y
    suite = make_suite(model, X, target, weight if weighted else None)

    # XGBoost adds its leaves in single precision.
    tolerance = 1e-5 if "xgboost" in name else 1e-9
    weight = weight if weighted else np.ones(400)
    assert_terms_match(suite, everywhere(margin(model)), at, weight, tolerance)


def test_leaves_that_no_train_row_reaches_still_count_elsewhere(make_suite):
    at, X, y, _ = draw(seed=2)
    model = LGBMRegressor(**LIGHT).fit(X, y)
    at[0, :300], at[1, :300], at[3, :300] = at[0, :300] % 3, at[1, :300] % 3, at[3, :300] % 2
    suite = make_suite(model, cells(at), y, fit=False)

    assert_terms_match(suite, everywhere(model.predict), at, np.ones(400))


def test_shapes_importances_and_contributions_follow_from_the_terms(make_suite, by_name):
    at, X, y, weight = draw(seed=3)
    model = LGBMRegressor(**LIGHT)
    suite = make_suite(model, X, y, weight)
    cube = everywhere(model.predict)
    tables = slow_anova(cube, at[:, :300], weight[:300])

    assert suite.interpret_effects("a").value["Effect"] == pytest.approx(tables[0,], abs=1e-9)
    batch = suite.interpret_effects().value
    assert batch["c"]["Value"].tolist() == AXES["c"]
    assert batch["c"]["Effect"] == pytest.approx(tables[2,], abs=1e-9)
    assert batch["b"]["Effect"] == pytest.approx(tables[1,][:3], abs=1e-9)
    for asked, table in [(("a", "d"), tables[0, 3]), ("d & a", tables[0, 3].T)]:
        assert suite.interpret_effects(asked).table.to_numpy() == pytest.approx(table, abs=1e-9)

    test, names = at[:, 300:], list(AXES)
    rows = {term: table[tuple(test[list(term)])] for term, table in tables.items()}
    rest = {"(higher order)": cube[tuple(test)] - sum(rows.values())}
    effects = {" & ".join(names[j] for j in t): own for t, own in rows.items() if t} | rest
    parts = {n: sum(own / len(t) for t, own in rows.items() if j in t) for j, n in enumerate(names)}
    parts |= rest
    for result, columns in [(suite.interpret_ei(), effects), (suite.interpret_fi(), parts)]:
        variances = pd.Series(
            {n: np.cov(own, aweights=weight[300:]) + 0 for n, own in columns.items()}
        )
        assert by_name(result.value) == pytest.approx(dict(variances / variances.sum()), abs=1e-9)
    centred = {n: own[7] - np.average(own, weights=weight[300:]) for n, own in parts.items()}
    assert by_name(suite.interpret_local_fi(sample_index=7).value) == pytest.approx(
        centred, abs=1e-9
    )


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 7))
def test_purification_agrees_with_interpretml(seed, n_first, n_second):
    rng = np.random.default_rng(seed)
    first, second = (rng.permutation(np.arange(40) % n) for n in (n_first, n_second))
    p, q = np.bincount(first) / 40, np.bincount(second) / 40
    table = rng.normal(size=(n_first, n_second))
    table = table - (table @ q)[:, None] - p @ table + p @ table @ q
    mass = np.outer(p, q)
    np.add.at(mass, (first, second), 1)

    rows, columns = purify(table[first, second], first, second, np.ones(40))

    expected = interpretml_purify(table.copy(), mass, is_randomized=False)[0]
    assert table - rows[:, None] - columns == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("largest_table", [0, 10**6])
def test_rectangles_are_summed_alike_by_table_and_by_sweep(monkeypatch, largest_table):
    monkeypatch.setattr(rectangles, "_LARGEST_TABLE", largest_table)
    rng = np.random.default_rng(0)
    for size in (1, 2, 9, 300):
        across, down = np.sort(rng.integers(size + 1, size=(2, 200, 2)))
        amounts, (x, y) = rng.normal(size=200), rng.integers(size, size=(2, 150, 1))
        inside = (across[:, 0] <= x) & (x < across[:, 1]) & (down[:, 0] <= y) & (y < down[:, 1])

        sums = rectangles.cover_points(across, down, amounts, x[:, 0], y[:, 0])

        assert sums == pytest.approx(inside @ amounts, abs=1e-12)


def uniform(n_rows, names="abcd"):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(-1, 1, (n_rows, len(names))), columns=list(names))


def test_deep_trees_keep_their_main_effects(make_suite):
    # Purifying adds a pair's sampling noise in each bin: 0.33 / sqrt(4,500 / 40) = 0.03 here.
    X = uniform(6000)
    y = X.eval("a + sin(3 * b) + a * c + a * b * d")
    suite = make_suite(
        LGBMRegressor(max_depth=5, n_jobs=1, n_estimators=60, max_bin=40, verbose=-1), X, y
    )

    shape = suite.interpret_effects("a").value

    assert len(shape["Value"]) == 200
    assert np.sqrt(np.mean((shape["Effect"] - shape["Value"]) ** 2)) < 0.05


def test_a_forest_does_not_pass_an_interaction_into_main_effects(make_suite, by_name):
    X = uniform(1600, "ab")
    suite = make_suite(ensemble.RandomForestRegressor(10, random_state=0), X, X["a"] * X["b"])

    for split in ("train", "test"):
        assert by_name(suite.interpret_ei(split).value)["a & b"] > 0.9


def test_a_row_reads_the_same_alone_in_a_split_and_by_compiled_code(make_suite, monkeypatch):
    X = uniform(1200)
    y = X.eval("a * b + c * d * a")
    X["b"] = X["b"].mask(X["d"] > 0.8)
    model = ensemble.RandomForestRegressor(7, random_state=0)
    expected = make_suite(model, X, y).interpret_local_ei(sample_index=5).value

    monkeypatch.setattr(terms, "_CELLS_KEPT", 0)
    monkeypatch.setattr(rectangles, "_LARGEST_TABLE", 0)
    monkeypatch.setattr(leaves, "_NODES_TO_COMPILE", 0)
    alone = make_suite(model, X, y, fit=False).interpret_local_ei("main", 905).value

    assert alone["Name"] == expected["Name"]
    assert alone["Importance"] == pytest.approx(expected["Importance"], abs=1e-12)


@pytest.mark.parametrize("depth", [1, 2])
def test_shallow_trees_add_up_with_no_rest(make_suite, total, depth):
    X = uniform(400).round(1)
    y = (X.eval("a * b + c") > 0).astype(int)
    X = X.mask(uniform(400)[::-1].to_numpy() > 0.8).assign(unused=0.0)
    model = XGBClassifier(n_estimators=30, max_depth=depth)
    suite = make_suite(model, X, y)

    margins = model.predict(X[300:], output_margin=True)
    for row in range(20):
        for result in (
            suite.interpret_local_ei("test", row),
            suite.interpret_local_fi("test", row),
        ):
            assert total(result.value) == pytest.approx(margins[row], abs=1e-4)
            assert "(higher order)" not in result.value["Name"]
    assert "c" in suite.get_main_effects()
    assert "unused" not in suite.get_main_effects()
    assert ("a & b" in suite.get_interactions()) if depth == 2 else not suite.get_interactions()


@pytest.mark.parametrize(
    ("model", "task", "label", "margin", "scale"),
    [
        (
            ensemble.GradientBoostingClassifier(n_estimators=5, max_depth=2),
            "binary",
            "no",
            lambda m, X: logit(m.predict_proba(X)[:, 0]),
            "log-odds",
        ),
        (
            ensemble.ExtraTreesClassifier(5, max_depth=2),
            "binary",
            "no",
            lambda m, X: m.predict_proba(X)[:, 0],
            "probability",
        ),
        (
            ensemble.RandomForestClassifier(5, max_depth=2),
            "classes",
            "mid",
            lambda m, X: m.predict_proba(X)[:, 2],
            "probability",
        ),
        (
            LGBMClassifier(max_depth=2, **LIGHT),
            "classes",
            "low",
            lambda m, X: m.predict(X, raw_score=True)[:, 1],
            "class score",
        ),
        (
            ensemble.HistGradientBoostingRegressor(loss="poisson", max_depth=2, max_iter=9),
            "count",
            None,
            lambda m, X: np.log(m.predict(X)),
            "log of the prediction",
        ),
    ],
)
def test_terms_add_up_for_the_chosen_class(
    make_suite, loans, total, model, task, label, margin, scale
):
    X = loans[0].drop(columns="city")
    result = make_suite(model, X, loans[1][task], positive_label=label).interpret_local_ei()

    assert "(higher order)" not in result.value["Name"]
    assert total(result.value) == pytest.approx(margin(model, X[300:301])[0], abs=1e-9)
    assert result.notes["scale"] == scale


def test_a_model_with_no_splits_is_all_intercept(make_suite):
    X = uniform(40)
    suite = make_suite(LGBMRegressor(min_child_samples=100, n_jobs=1, verbose=-1), X, X["a"])

    assert suite.get_main_effects() == []
    assert suite.interpret_fi().table["Importance"].isna().all()
    assert suite.interpret_local_ei().value["Intercept"] == pytest.approx(X["a"][:30].mean())


def test_a_large_rest_draws_a_warning_at_the_callers_line(make_suite):
    X = np.sign(uniform(400, "abc"))
    suite = make_suite(tree.DecisionTreeRegressor(), X, X.eval("a * b * c + 0.1 * a"))

    for method in (suite.interpret_fi, suite.interpret_ei, suite.interpret_local_fi):
        with pytest.warns(UserWarning, match=r"9\d% of the variance.*explain_") as caught:
            method()
        assert caught[0].filename == __file__


def test_pairs_are_not_all_held_at_once(make_suite, monkeypatch):
    monkeypatch.setattr(terms, "_CELLS_KEPT", 1000)
    X = uniform(4000, [f"x{j}" for j in range(40)])
    suite = make_suite(
        LGBMRegressor(n_estimators=12, n_jobs=1, verbose=-1), X, np.sin(1e4 * X["x0"])
    )
    suite.interpret_effects("x0")

    tracemalloc.start()
    n_terms = len(suite.interpret_ei("main").table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < n_terms * len(X) * 8 / 2
