"""SHAP values and reason codes of every row, against every coalition and the libraries' own."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import special
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from seatrial import DataSet, TestSuite, ValidationResult
from seatrial._render import draw
from seatrial.tabular._explain import sampled_shap, tree_shap
from seatrial.tabular._suite import shap_paths

QUIET = {"verbose": -1, "n_jobs": 1, "min_child_samples": 3}


def by_definition(margin, rows, background, weight=None):
    """Average each feature's gain over every coalition, each worth its mean over the background."""
    d, n = rows.shape[1], len(background)
    inside = np.array(list(itertools.product([False, True], repeat=d)))
    parents = pd.concat([background, rows], ignore_index=True)
    own = n + np.arange(len(rows))[:, None, None]
    mixed = {
        name: parents[name].array.take(np.where(inside[:, [j]], own, np.arange(n)).ravel())
        for j, name in enumerate(rows)
    }
    worth = np.average(margin(pd.DataFrame(mixed)).reshape(len(rows), -1, n), 2, weight)
    values = np.zeros(rows.shape)
    for j in range(d):
        chance = [1 / d / math.comb(d - 1, size) for size in inside[~inside[:, j]].sum(axis=1)]
        values[:, j] = (worth[:, inside[:, j]] - worth[:, ~inside[:, j]]) @ chance
    return values, worth[0, 0]


def margin_of(estimator, label=1):
    """Return the library's own raw output, for one class."""
    final = estimator[-1] if hasattr(estimator, "steps") else estimator

    def margin(X):
        library = type(final).__module__.partition(".")[0]
        if library in ("lightgbm", "xgboost"):
            option = "raw_score" if library == "lightgbm" else "output_margin"
            raw = estimator.predict(X, **{option: True})
        elif hasattr(final, "decision_function"):
            raw = estimator.decision_function(X)
        elif hasattr(final, "predict_proba"):
            raw = estimator.predict_proba(X)
        else:
            is_log = getattr(final, "loss", "") == "poisson" or type(final) is PoissonRegressor
            raw = np.log(estimator.predict(X)) if is_log else estimator.predict(X)
        if raw.ndim == 2:
            return raw[:, label].astype(float)
        return raw.astype(float) * (1 if label else -1)

    return margin


def own_contributions(estimator, X):
    if hasattr(estimator, "booster_"):
        return estimator.predict(X, pred_contrib=True)
    matrix = xgboost.DMatrix(X, enable_categorical=True, missing=estimator.missing)
    return estimator.get_booster().predict(matrix, pred_contribs=True)


def suite_of(case, X, weight=None, **options):
    """Make a suite that explains `X` against itself, and holds every class in its train rows."""
    estimator, whole, y = case
    data = DataSet("rows")
    train, test = whole.assign(target=y), X.assign(target=y[: len(X)])
    if weight is not None:
        train, test = train.assign(weight=1.0), test.assign(weight=weight)
    data.load_dataframe_train_test(train, test)
    data.set_target("target")
    if weight is not None:
        data.set_sample_weight("weight")
    return TestSuite(data, estimator, **options)


def assert_is_the_definition(case, X, rng, tolerance=1e-10):
    weight = rng.integers(4, size=len(X)) + np.eye(len(X))[0]
    classes = getattr(case[0], "classes_", None)
    label = 1 if classes is None else int(rng.choice(classes))
    suite = suite_of(case, X, weight, positive_label=None if classes is None else label)

    result = suite.explain_shap_values(baseline_dataset="test")

    values, baseline = by_definition(margin_of(case[0], label), X[:5], X, weight)
    assert list(result.table.columns) == list(X.columns)
    np.testing.assert_allclose(result.table[:5], values, rtol=0, atol=tolerance)
    assert result.value["Baseline"] == pytest.approx(baseline, abs=tolerance)
    expected = np.average(result.table.abs(), axis=0, weights=weight)
    np.testing.assert_allclose(result.value["Importance"], expected)
    return result


def test_tree_models_give_every_coalitions_values(zoo, on_the_edges, case_name):
    seed = sum(case_name.encode())
    case, rng = zoo(case_name, seed), np.random.default_rng(seed)
    tolerance = 1e-5 if "xgboost" in case_name else 1e-10
    result = assert_is_the_definition(case, on_the_edges(case, 14, rng)[0], rng, tolerance)
    assert result.notes["path"] == "trees"


def test_path_values_are_the_libraries_own(zoo, on_the_edges, case_name):
    # Few rows leave most leaves unreached, and those must count all the same.
    n_rows = 6
    case, rng = zoo(case_name), np.random.default_rng(n_rows)
    estimator, X = case.estimator, on_the_edges(case, n_rows, rng)[0]
    is_many = len(getattr(estimator, "classes_", ())) > 2
    suite = suite_of(case, X, positive_label=1 if is_many else None)

    result = suite.explain_shap_values(method="path")

    total = result.table.sum(axis=1) + result.value["Baseline"]
    np.testing.assert_allclose(total, margin_of(estimator)(X), rtol=0, atol=1e-5)
    if case_name.startswith(("lightgbm", "xgboost")) and not hasattr(estimator, "steps"):
        theirs = own_contributions(estimator, X).reshape(n_rows, -1, X.shape[1] + 1)
        np.testing.assert_allclose(result.table, theirs[:, int(is_many), :-1], rtol=0, atol=1e-5)


@settings(max_examples=12)
@given(
    library=st.sampled_from(["lightgbm", "xgboost"]),
    seed=st.integers(0, 1000),
    n_leaves=st.sampled_from([2, 11, 12, 33, 65, 66, 120]),
)
def test_random_boosters_of_any_size(zoo, on_the_edges, library, seed, n_leaves):
    case, rng = zoo(library), np.random.default_rng(seed)
    shape = {"num_leaves": n_leaves, "min_child_samples": 2}
    if library == "xgboost":
        shape = {"max_leaves": n_leaves, "max_depth": 0, "min_child_weight": 0, "reg_lambda": 0}
    estimator = clone(case.estimator).set_params(n_estimators=3, **shape)
    estimator.fit(case.X, rng.permutation(case.y), sample_weight=rng.uniform(0.5, 2, len(case.y)))
    case = case._replace(estimator=estimator)
    X = on_the_edges(case, 14, rng)[0]

    assert_is_the_definition(case, X, rng, tolerance=1e-5)
    ours = suite_of(case, X).explain_shap_values(method="path").table
    np.testing.assert_allclose(ours, own_contributions(estimator, X)[:, :-1], rtol=0, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_xgboosts_own_booster_is_read_past_its_best_iteration(table, force, n_classes):
    X, y = table[0], table[1]["binary" if n_classes == 2 else "classes"]
    options = {"objective": "multi:softprob", "num_class": 3}
    options = {"objective": "binary:logistic"} if n_classes == 2 else options
    matrix = xgboost.DMatrix(X, y, enable_categorical=True)
    booster = xgboost.train(options | {"nthread": 1}, matrix, 5)
    booster.best_iteration = 2
    suite = suite_of((booster, X, y), X, positive_label=1)

    ours = suite.explain_shap_values(method="path").table

    theirs = booster.predict(matrix, pred_contribs=True).reshape(len(X), -1, 8)
    np.testing.assert_allclose(ours, theirs[:, n_classes - 2, :-1], rtol=0, atol=1e-5)
    read, called = (
        force(path, suite.explain_pdp, "smooth", response_method="decision_function").value
        for path in ("trees", "black-box")
    )
    np.testing.assert_allclose(read["Effect"], called["Effect"], rtol=0, atol=1e-5)


def test_a_threshold_around_a_model_changes_no_value(zoo):
    estimator, X, y = zoo("lightgbm-one-hot")
    wrapped = FixedThresholdClassifier(estimator, threshold=0.2).fit(X, y)
    ours = suite_of((wrapped, X, y), X[:9]).explain_shap_values(baseline_dataset="test").table
    values = by_definition(margin_of(wrapped.estimator_), X[:9], X[:9])[0]
    np.testing.assert_allclose(ours, values, rtol=0, atol=1e-10)


def test_a_one_hot_column_is_one_player_on_the_path(zoo):
    pipeline, X, y = zoo("lightgbm-one-hot")
    model = make_pipeline(clone(pipeline[0]), DecisionTreeRegressor(max_depth=5, random_state=0))
    tree = model.fit(X, y, decisiontreeregressor__sample_weight=1 + X["count"])[-1].tree_
    owners = [*["colour"] * 7, *["grade"] * 3, "smooth", "smooth", "rounded", "sparse"]
    owners += ["holed", "count", "holed"]
    row = model[0].transform(X[:1])[0].astype(np.float32)

    def worth(present, node=0):
        children = [tree.children_left[node], tree.children_right[node]]
        if children[0] < 0:
            return tree.value[node].item()
        if owners[tree.feature[node]] in present:
            return worth(present, children[int(row[tree.feature[node]] > tree.threshold[node])])
        below = [worth(present, child) for child in children]
        return np.average(below, weights=tree.weighted_n_node_samples[children])

    def value(name):
        others = [each for each in X if each != name]
        return sum(
            (worth({*some, name}) - worth(some)) / 7 / math.comb(6, size)
            for size in range(7)
            for some in itertools.combinations(others, size)
        )

    table = suite_of((model, X, y + 0.5), X[:9]).explain_shap_values(method="path").table
    np.testing.assert_allclose(table.iloc[0], [value(name) for name in X], rtol=0, atol=1e-12)


def test_a_path_of_eighty_features(make_suite):
    # Each split peels off one row, so the last leaf's path holds every feature.
    X = pd.DataFrame(np.eye(81)[:, :80]).add_prefix("x")
    model = DecisionTreeRegressor(random_state=0).fit(X, np.r_[np.linspace(1, 2, 80), 1.5])
    assert model.get_depth() == 80
    suite = make_suite(model, X)

    table = suite.explain_shap_values().table

    # Against one other row, a row differs in at most two features.
    expected = np.zeros(80)
    for other in range(1, 81):
        both = np.array([X.iloc[other], X.iloc[0] + X.iloc[other], np.zeros(80), X.iloc[0]])
        theirs, on, off, ours = model.predict(pd.DataFrame(both, columns=X.columns))
        expected[0] += (on - theirs + ours - off) / 2 / 81
        expected[other % 80] += (off - theirs + ours - on) / 2 / 81
    np.testing.assert_allclose(table.iloc[0], expected, rtol=0, atol=1e-12)
    path = suite.explain_shap_values(method="path")
    total = path.table.sum(axis=1) + path.value["Baseline"]
    np.testing.assert_allclose(total, model.predict(X), rtol=0, atol=1e-12)


@pytest.fixture(scope="module")
def unpruned(normal):
    X = normal(500, [f"x{j}" for j in range(40)]).astype(np.float32).astype(float)
    return ExtraTreesRegressor(2, random_state=0).fit(X, np.exp(X.sum(axis=1) / 3)), X[:80]


def test_unpruned_trees_agree_with_shap(unpruned, make_suite):
    model, X = unpruned
    ours = make_suite(model, X).explain_shap_values(method="path").table
    np.testing.assert_allclose(ours, shap.TreeExplainer(model).shap_values(X), rtol=0, atol=1e-7)


@pytest.mark.parametrize("method", ["interventional", "path"])
def test_threads_and_pieces_change_nothing(unpruned, make_suite, monkeypatch, method):
    def explain(**options):
        return make_suite(*unpruned, **options).explain_shap_values(method=method)

    whole = explain()
    assert explain(n_jobs=2).table.equals(whole.table)
    monkeypatch.setattr(tree_shap, "_NUMBERS_AT_ONCE", 1)
    pieces = explain()
    np.testing.assert_allclose(pieces.table, whole.table, rtol=0, atol=1e-10)
    assert pieces.value["Baseline"] == pytest.approx(whole.value["Baseline"])


def test_too_many_leaves_and_rows_are_refused(unpruned, make_suite, monkeypatch):
    n_leaves = sum(each.get_n_leaves() for each in unpruned[0].estimators_)
    monkeypatch.setattr(tree_shap, "_MOST_VISITS", 10 * n_leaves)
    suite = make_suite(*unpruned)
    assert len(suite.explain_shap_values(sample_size=10).table) == 10
    with pytest.raises(ValueError, match="sample_size="):
        suite.explain_shap_values(sample_size=11)


def test_trees_that_never_split_explain_nothing(normal, make_suite):
    X = normal(30, "ab")
    suite = make_suite(LGBMRegressor(verbose=-1, min_child_samples=99).fit(X, X.a), X, X.a)
    for method in ("interventional", "path"):
        result = suite.explain_shap_values(method=method)
        assert not result.table.any(axis=None)
        assert result.value["Baseline"] == pytest.approx(X.a.mean())


MACHINE = {"max_rounds": 15, "outer_bags": 1, "max_bins": 8, "max_interaction_bins": 5, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore:Missing values", "ignore:Interactions with", "ignore:Detected")
@pytest.mark.parametrize(
    ("final", "task", "is_encoded", "scale"),
    [
        (Ridge(), "number", True, "prediction"),
        (PoissonRegressor(), "count", True, "log of the prediction"),
        (LogisticRegression(), "binary", True, "log-odds"),
        (LogisticRegression(), "classes", True, "class score"),
        (
            ExplainableBoostingClassifier(interactions=[(0, 2), (1, 4), (0, 3, 6)], **MACHINE),
            "binary",
            False,
            "log-odds",
        ),
        (ExplainableBoostingClassifier(interactions=0, **MACHINE), "classes", False, "class score"),
        (
            ExplainableBoostingRegressor(interactions=[(1, 4), (10, 11, 12)], **MACHINE),
            "number",
            True,
            "prediction",
        ),
    ],
)
def test_closed_forms_give_every_coalitions_values(zoo, table, final, task, is_encoded, scale):
    X, y = table[0], table[1][task]
    model = make_pipeline(clone(zoo("lightgbm-one-hot")[0][0]), final) if is_encoded else final
    result = assert_is_the_definition((model.fit(X, y), X, y), X[:14], np.random.default_rng(1))
    assert result.notes["path"] == "closed form"
    assert result.notes["scale"].startswith(scale)


def test_rare_levels_stay_with_their_feature_beside_a_step_of_the_users_own(normal):
    rng = np.random.default_rng(0)
    X = normal(6000, "ab").assign(postcode=rng.geometric(0.006, 6000).astype(str))
    y = rng.normal(size=len(X))
    steps = make_column_transformer(
        (FunctionTransformer(lambda rows: rows**2), ["a", "b"]), (OneHotEncoder(), ["postcode"])
    )
    model = make_pipeline(steps, Ridge()).fit(X, y)
    data = DataSet("homes")
    data.load_dataframe_train_test(X.assign(y=y)[:50], X.assign(y=y))

    result = TestSuite(data, model).explain_shap_values()

    assert result.notes["path"] == "closed form"
    alone = model.predict(X.assign(a=0.0, b=0.0))
    np.testing.assert_allclose(result.table["postcode"], alone - alone[:50].mean(), atol=1e-10)


def tangled(X):
    return special.expit(X.a * X.b * X.c + X.d * X.e + X.f * (X.town == "x"))


@pytest.fixture(scope="module")
def towns(normal):
    return normal(40, "abcdefg").assign(town=np.resize(["x", "y", "z"], 40))


def test_sampled_values_are_within_their_stated_error(towns, formula_suite):
    weight = np.arange(40.0) % 3
    result = formula_suite(tangled, towns, weight=weight).explain_shap_values(sample_size=12)
    rows = towns.iloc[result.table.index]
    values, baseline = by_definition(lambda X: tangled(X).to_numpy(), rows, towns, weight)

    assert result.notes["path"] == "black box"
    np.testing.assert_allclose(result.table.sum(axis=1) + baseline, tangled(rows))
    assert not result.table["g"].any()
    missed = np.sqrt(np.mean((result.table.to_numpy() - values) ** 2))
    assert 0.5 < missed / np.sqrt(np.mean(np.square(result.value["Error"]))) < 2


def test_a_black_box_of_few_features_is_exact(normal, formula_suite):
    def product(X):
        return np.asarray(X.a * X.b * X.c)

    X = normal(20, "abc")
    result = formula_suite(product, X).explain_shap_values()
    np.testing.assert_allclose(result.table, by_definition(product, X, X)[0], atol=1e-12)
    assert not any(result.value["Error"])


def test_a_job_of_hours_is_refused(towns, formula_suite, monkeypatch):
    with pytest.raises(ValueError, match=r"predictions.*sample_size="):
        formula_suite(tangled, pd.concat([towns] * 2000)).explain_shap_values()
    # A model that takes ten minutes for one batch.
    clock = itertools.count(step=600)
    monkeypatch.setattr(sampled_shap, "perf_counter", lambda: next(clock))
    with pytest.raises(ValueError, match=r"minutes.*sample_size="):
        formula_suite(tangled, towns).explain_reason_codes(favorable_label=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tree"}, "method='tree'"),
        ({"method": "path"}, "interventional"),
        ({"baseline_sample_size": 0}, "baseline_sample_size=0"),
        ({"baseline_dataset": "trian"}, "baseline_dataset='trian'"),
        ({"top": 0}, "top=0"),
        ({"favorable_label": "good"}, "favorable_label='good'"),
    ],
)
def test_bad_arguments_are_named(towns, formula_suite, options, message):
    with pytest.raises(ValueError, match=message):
        formula_suite(tangled, towns).explain_reason_codes(**{"favorable_label": 1} | options)


@pytest.mark.parametrize(
    ("name", "favoured", "positive"),
    [
        ("lightgbm", 0, None),
        ("lightgbm", 1, None),
        ("lightgbm-one-hot", 0, 0),
        ("forest", 1, 0),
        ("forest-classes", 2, 1),
        ("lightgbm-regression", 0, None),
    ],
)
def test_reasons_are_the_features_that_hurt_most(zoo, name, favoured, positive):
    case = zoo(name)
    X = case.X[:12]
    suite = suite_of(case, X, positive_label=positive)

    table = suite.explain_reason_codes(
        favorable_label=favoured, top=6, baseline_dataset="test"
    ).table

    values = by_definition(margin_of(case.estimator, favoured), X, X)[0]
    for row, own in enumerate(values):
        hurting = [j for j in np.argsort(own) if own[j] < -1e-12][:6]
        names, blank = list(X.columns[hurting]), [None] * (6 - len(hurting))
        line = table.loc[row]
        assert line.filter(like="Reason").tolist() == names + blank
        assert line.filter(like="Size").dropna().tolist() == pytest.approx(-own[hurting])
        cells = pd.Series([X[each][row] for each in names] + blank, dtype=object)
        assert cells.equals(line.filter(like="Value").reset_index(drop=True))


@pytest.mark.parametrize("favoured", [0, 1])
@pytest.mark.parametrize("name", ["histogram-classes", "lightgbm-classes", "linear"])
def test_reasons_among_many_classes_lower_the_favoured_chance(zoo, monkeypatch, name, favoured):
    # The rows come in two or three pieces.
    monkeypatch.setattr(shap_paths, "_VALUES_AT_ONCE", 40)
    estimator, whole, y = zoo("lightgbm-classes" if name == "linear" else name)
    if name == "linear":
        estimator = make_pipeline(clone(zoo("lightgbm-one-hot")[0][0]), LogisticRegression())
        estimator.fit(whole, y)
    X = whole[:12]
    suite = suite_of((estimator, whole, y), X)

    table = suite.explain_reason_codes(favorable_label=favoured, baseline_dataset="test").table

    values = np.array([by_definition(margin_of(estimator, k), X, X)[0] for k in range(3)])
    scores = np.array([margin_of(estimator, k)(X) for k in range(3)])
    without = special.softmax(scores[..., None] - values, axis=0)[favoured]
    rises = special.logit(without) - special.logit(estimator.predict_proba(X)[:, [favoured]])
    for row, own in enumerate(rises):
        hurting = [j for j in np.argsort(-own) if own[j] > 1e-12][:4]
        line = table.loc[row]
        assert line.filter(like="Reason").dropna().tolist() == list(X.columns[hurting])
        assert line.filter(like="Size").dropna().tolist() == pytest.approx(own[hurting])


def test_a_sampled_feature_that_helps_is_no_reason(towns, formula_suite):
    towns = towns[:15]
    table = formula_suite(tangled, towns).explain_reason_codes(favorable_label=1, top=8).table
    values = by_definition(lambda X: tangled(X).to_numpy(), towns, towns)[0]
    named = table.filter(like="Reason").stack().dropna()
    effects = values[named.index.get_level_values(0), towns.columns.get_indexer(named)]
    assert len(effects) > 30
    assert (effects < 0).all()


@pytest.mark.parametrize(
    "model",
    [LGBMRegressor(n_estimators=20, **QUIET), RandomForestClassifier(3, random_state=0), Ridge()],
)
def test_one_row_is_exact_where_the_response_is_the_margin(normal, make_suite, model):
    X = normal(300, "abcdefghijklm")
    y = (X.sum(axis=1) + X.a * X.b * X.c > 0) + 0.5 * (not hasattr(model, "predict_proba"))
    suite = make_suite(model.fit(X, y), X[:4], y[:4])
    values, baseline = by_definition(margin_of(model), X[2:3], X[:4])
    one = suite.explain_shap(sample_index=2).value
    np.testing.assert_allclose(one["Effect"], values[0], rtol=0, atol=1e-12)
    assert one["Baseline"] == pytest.approx(baseline)


@pytest.mark.parametrize("model", [LGBMClassifier(n_estimators=20, **QUIET), LogisticRegression()])
def test_one_row_keeps_the_scale_of_probabilities(normal, make_suite, model):
    X = normal(60, "abcdefghijklm")
    one = make_suite(model.fit(X, X.sum(axis=1) > 0), X).explain_shap().value
    assert one["Baseline"] + sum(one["Effect"]) == pytest.approx(model.predict_proba(X)[0, 1])


def test_each_special_code_has_its_own_line(normal, make_suite):
    X = normal(400, "a").abs()
    X.loc[:29, "a"], X.loc[30:59, "a"], X.loc[60:89, "a"] = -999, 9999, np.nan
    y = X["a"].replace({-999: 5.5, 9999: -7.5}).fillna(2.5)
    result = make_suite(DecisionTreeRegressor().fit(X, y), X, y).explain_shap_values()
    drawn = draw.as_svg(result.options["a"])
    assert all(label in drawn for label in ("Code -999", "Code 9999", "Missing"))
    assert "9,999" not in drawn


def test_figures_draw_and_what_is_stored_stays_small(zoo):
    case = zoo("lightgbm")
    X = pd.concat([case.X] * 50, ignore_index=True)
    X = X.assign(beeswarm=pd.date_range("2020", periods=len(X), freq="h"), note=None)
    X.loc[:8, "note"] = "a rare remark"
    data = DataSet("many")
    data.load_dataframe_train_test(*[X.assign(target=np.tile(case.y, 50))] * 2)
    data.set_target("target")
    suite = TestSuite(data, case.estimator)

    result = suite.explain_shap_values()

    assert len(result.get_figure_names()) == 2 + X.shape[1]
    for name in ("importance", "beeswarm", "holed", "colour", ("dependence", "beeswarm")):
        assert "SHAP" in draw.as_svg(result.options[name])
    for each in (result, suite.explain_reason_codes(favorable_label=0)):
        text = json.dumps(each.to_dict(), allow_nan=False)
        stored = ValidationResult.from_dict(json.loads(text))
        assert len(text) < 1_000_000
        assert "a rare remark" not in text
        assert len(stored.table) < len(each.table) == len(X)
        assert "20,000" in stored.notes["stored"]
        pd.testing.assert_frame_equal(stored.table, each.table.loc[stored.table.index])
