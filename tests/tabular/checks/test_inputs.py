"""Whatever tables and models validators really have."""

import copy

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import seatrial
from seatrial import Predictions, validate_model

NUMBERS = list("abcd")


def outcome(report):
    return [(check.name, check.status, pytest.approx(check.observed, abs=1e-6)) for check in report]


def errors(report):
    return [check.detail for check in report if check.status == "error"]


def awkward(table, rng):
    n = len(table)
    gaps = rng.random(n) < 0.1
    return table.assign(
        category=pd.Categorical(table.region, ["unused", "north", "south", "east", "west"]),
        string=table.region.astype("string").mask(gaps),
        mixed=pd.Series(rng.choice(np.array([1, "one", None], dtype=object), n)),
        flag=rng.random(n) < 0.5,
        maybe=pd.array(np.where(gaps, None, table.d > 0), dtype="boolean"),
        count=pd.array(np.where(gaps, None, rng.integers(0, 50, n)), dtype="Int64"),
        arrow=pd.array(rng.normal(size=n), dtype="float64[pyarrow]"),
        arrow_count=pd.array(np.where(gaps, None, rng.integers(0, 50, n)), dtype="int32[pyarrow]"),
        arrow_text=table.region.astype("large_string[pyarrow]"),
        day=pd.to_datetime(rng.integers(0, 90, n), unit="D").tz_localize("Asia/Tokyo").where(~gaps),
        wait=pd.to_timedelta(rng.integers(0, 90, n), unit="h"),
        infinite=np.where(gaps, np.inf, rng.normal(size=n)),
        all_infinite=-np.inf,
        empty=np.nan,
        nothing=None,
        constant=7,
    )


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_every_dtype_is_examined_and_nothing_is_changed(world, alarms, task):
    w = world(task, n=1500)
    w.alter(lambda t: awkward(t, w.rng).set_axis(["row"] * len(t)))
    w.test["category"] = w.test.category.cat.add_categories("unseen")
    w.test.iloc[0, w.test.columns.get_loc("category")] = "unseen"
    before = copy.deepcopy([w.train, w.test])

    report = w.trial(protected=["maybe", "day", "infinite", "mixed", "category", "empty"])

    assert alarms(report) == {}
    assert [check.name for check in report if check.status == "skip"] == ["stability"]
    pd.testing.assert_frame_equal(w.train, before[0])
    pd.testing.assert_frame_equal(w.test, before[1])


def test_polars_frames_give_the_same_verdict(world):
    w = world("binary", n=600)
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough"),
        LogisticRegression(),
    ).fit(w.train.drop(columns="y"), w.train.y)
    polars = [
        pl.from_pandas(t).with_columns(pl.col("region").cast(pl.Categorical))
        for t in (w.train, w.test)
    ]

    assert outcome(validate_model(model, *polars, target="y")) == outcome(
        validate_model(model, w.train, w.test, target="y")
    )


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("yes", "no"), (False, True), ("10", "2"), (-1, 1), (2.0, 1.0)]
)
def test_the_spelling_of_labels_changes_nothing(world, labels):
    def tried(spelling):
        train, test = (t.assign(y=t.y.map(dict(enumerate(spelling)))) for t in (w.train, w.test))
        model = LogisticRegression(tol=1e-10).fit(train[NUMBERS], train.y)
        options = {"positive_label": spelling[1], "favorable_label": spelling[0], "cutoff": 0.3}
        return outcome(validate_model(model, train, test, target="y", protected="a", **options))

    w = world("binary", n=600, intercept=-1)

    assert tried(labels) == tried((0, 1))


def test_probabilities_are_mapped_through_classes(world):
    class Backwards:
        classes_ = ("low", "mid", "high")

        def predict_proba(self, X):
            return fitted.predict_proba(X[NUMBERS])[:, [1, 2, 0]]

    w = world().alter(
        lambda t: t.assign(y=pd.cut(t.y, [-99, -1, 1, 99], labels=["low", "mid", "high"]))
    )
    fitted = LogisticRegression().fit(w.train[NUMBERS], w.train.y)
    train, test = w.train.drop(columns="region"), w.test.drop(columns="region")

    report = validate_model(Backwards(), train, test, target="y")

    assert report.status == "pass"
    assert outcome(report) == outcome(validate_model(fitted, train, test, target="y"))
    without_high = validate_model(fitted, train, test[test.y != "high"], target="y", protected="d")
    assert errors(without_high) == []
    assert without_high["calibration"].findings[0].key == "high"


BOOSTERS = {
    "lightgbm": lambda X, y: lightgbm.LGBMClassifier(n_estimators=30, num_leaves=4, verbose=-1).fit(
        X, y
    ),
    "xgboost": lambda X, y: xgboost.XGBClassifier(
        n_estimators=15, max_depth=2, enable_categorical=True
    ).fit(X, y),
    "lightgbm booster": lambda X, y: BOOSTERS["lightgbm"](X, y).booster_,
    "xgboost booster": lambda X, y: BOOSTERS["xgboost"](X, y).get_booster(),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("library", BOOSTERS)
def test_boosters_get_their_own_columns_order_and_dtypes(world, library, n_classes):
    w = world(n=600).alter(
        lambda t: (
            t.assign(y=pd.qcut(t.y, n_classes, labels=False))
            .astype({"region": "category"})
            .rename(columns={"a": "a a"})
        )
    )
    model = BOOSTERS[library](w.train.drop(columns="y"), w.train.y)

    report = validate_model(model, w.train, w.test.iloc[:, ::-1].assign(extra=1), target="y")

    assert errors(report) == []
    assert report["beats_baseline"].observed > 0.15
    assert report["calibration"].status != "skip"
    assert report.provenance["features"][:3] == ["a a", "b", "c"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "fit", [LinearRegression, lambda: lightgbm.LGBMRegressor(n_estimators=20, verbose=-1)]
)
def test_a_model_without_names_gets_the_columns_it_was_fitted_on(world, fit):
    w = world(n=600).alter(
        lambda t: t.assign(w=1.0).rename(columns=dict(zip("abcdy", [3, 2, 1, 0, 9], strict=True)))
    )
    model = fit().fit(w.train[[3, 2, 1, 0]].to_numpy(), w.train[9])

    report = validate_model(
        model, w.train, w.test.iloc[:, ::-1], target=9, protected="region", weight="w"
    )

    assert errors(report) == []
    assert report.provenance["features"] == [3, 2, 1, 0]
    assert report["beats_baseline"].observed > 0.5


@pytest.mark.parametrize(
    "read", [lambda X: X["a"], lambda X: X[:, 0], lambda X: np.asarray(X, float) @ [[1.0]]]
)
def test_any_object_with_predict_and_one_feature(world, alarms, read):
    model = type("Scorecard", (), {"predict": lambda self, X: read(X)})()
    w = world(n=600).alter(lambda t: t[["a", "region", "y"]])

    assert alarms(validate_model(model, w.train, w.test, target="y", protected="region")) == {}


def test_a_column_that_a_pipeline_drops_is_not_an_input(world, alarms):
    w = world(n=600).alter(lambda t: t.assign(paid=t.y, row=range(len(t))))
    model = make_pipeline(make_column_transformer(("passthrough", NUMBERS)), LinearRegression())

    model.fit(w.train.drop(columns="y"), w.train.y)

    assert alarms(validate_model(model, w.train, w.test, target="y")) == {}


def test_stored_scores_give_the_models_verdict_and_skip_what_needs_it(world):
    w = world("binary")
    direct = w.trial()
    w.alter(lambda t: t.assign(p=w.mean(t), q=1 - w.mean(t)))

    for scores in (Predictions("p"), Predictions({1: "p", 0: "q"})):
        tables = [t.drop(columns="q") if scores.columns == "p" else t for t in (w.train, w.test)]
        report = validate_model(scores, *tables, target="y")

        differing = [
            ours
            for ours, theirs in zip(outcome(report), outcome(direct), strict=True)
            if ours != theirs
        ]
        assert [entry[:2] for entry in differing] == [
            ("robustness", "skip"),
            ("deterministic", "skip"),
        ]
        assert "must call the model" in report["robustness"].detail


def test_without_a_train_set_the_checks_that_need_one_skip(world):
    w = world()

    report = validate_model(Predictions("f"), None, w.test.assign(f=w.mean(w.test)), target="y")

    assert [check.name for check in report if "no train set" in check.detail] == [
        "overfit",
        "drift",
        "data_quality",
        "concept_drift",
        "target_leakage",
        "train_test_overlap",
    ]
    assert report.status == "pass"


def test_weights_widen_intervals_and_their_scale_does_not_matter(world):
    w = world()
    w.alter(lambda t: t.assign(w=(t.index % 4 == 0) * 1.0, big=(t.index % 4 == 0) * 1e6))
    weighted, rescaled = w.trial(weight="w", unread=["big"]), w.trial(weight="big", unread=["w"])

    kept = w.alter(lambda t: t[t.w > 0]).trial(unread=["w", "big"])

    assert outcome(weighted) == outcome(rescaled)
    assert errors(weighted) == []
    assert weighted["overfit"].interval == pytest.approx(kept["overfit"].interval)


def test_the_verdict_is_the_same_on_two_workers_and_after_saving(world, tmp_path):
    w = world("binary", n=600)
    model = RandomForestClassifier(10, random_state=0).fit(w.train[NUMBERS], w.train.y)

    serial, spread = (
        validate_model(model, w.train, w.test, target="y", protected="region", n_jobs=n)
        for n in (1, 2)
    )
    serial.save(tmp_path / "r.json")

    assert serial.checks == spread.checks == seatrial.Report.load(tmp_path / "r.json").checks
    assert serial.provenance["model"]["parameters"]["n_estimators"] == "10"


def test_limits_and_waivers_reach_the_checks(world, alarms):
    w = world()
    w.test["d"] += 0.7

    assert alarms(w.trial(limits={"drift": (0.1, 0.9)})) == {"drift": "warn"}
    assert w.trial(waive={"drift:d": "a new product"}).status == "waived"
    assert alarms(w.trial(waive={"drift:a": "unrelated"})) == {"drift": "fail"}
    with pytest.raises(ValueError, match="drift='e' is not one of"):
        w.trial(waive={"drift:e": "a slip"})


@pytest.mark.parametrize("n", [2, 5, 40])
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_tiny_test_set_gives_a_verdict_that_can_be_drawn(world, task, n):
    w = world(task, n=200)
    w.test = w.test[:n]

    report = w.trial(protected="region")

    assert errors(report) == []
    assert "<svg" in seatrial._render.as_page(report.to_dict())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: pd.concat([t, t.a], axis=1), {}, "more than one column named 'a'"),
        (
            lambda t: t.assign(y=t.y.mask(t.index == 7)),
            {},
            "target='y' is missing .* 1 row, .* position 7",
        ),
        (
            lambda t: t.assign(y=t.y.mask(t.index == 7, 2)),
            {},
            "holds 2, but the classes .*are 0 and 1",
        ),
        (lambda t: t[:0], {}, "test table has no rows"),
        (lambda t: t.drop(columns="b"), {}, "fitted on 'b', which the table does not offer"),
        (lambda t: t.assign(b="text"), {}, "could not predict on these columns"),
        (lambda t: t.to_numpy(), {}, "test must be a pandas or Polars data frame"),
        (lambda t: t, {"target": "Y"}, "Did you mean 'y'"),
        (lambda t: t, {"protected": ["regoin"]}, "Did you mean 'region'"),
        (lambda t: t, {"weight": "a"}, "weight='a' is negative"),
        (lambda t: t, {"weight": "region"}, "must hold numbers"),
        (lambda t: t, {"time": "region"}, "'region' holds .* not a date"),
        (lambda t: t, {"cutoff": 50}, "cutoff=50"),
        (lambda t: t, {"favorable_label": "good"}, "favorable_label='good' is not one of 0, 1"),
        (lambda t: t, {"positive_label": 2}, "positive_label=2"),
        (lambda t: t, {"reference": "north"}, "needs a protected column"),
        (lambda t: t, {"task": "ranking"}, "task='ranking'"),
        (lambda t: t, {"random_state": None}, "random_state=None"),
        (lambda t: t, {"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_bad_input_names_its_culprit(world, change, options, message):
    w = world("binary", n=50)
    model = LogisticRegression().fit(w.train[NUMBERS], w.train.y)

    with pytest.raises((ValueError, TypeError), match=message):
        validate_model(model, w.train, change(w.test), **{"target": "y", **options})


@pytest.mark.parametrize(
    ("task", "formula", "message"),
    [
        (
            "regression",
            lambda X: X.a.mask(X.index == 300, np.inf),
            "train table.* infinite prediction in 1 row.* position 300",
        ),
        ("regression", lambda X: X.a[:-1], r"shape \(255,\) for 256 rows"),
        ("regression", lambda X: X[["a", "b"]], "2 outputs a row"),
        ("regression", lambda X: X.region, "where a number is due"),
        ("regression", lambda X: 1 / 0, r"ZeroDivisionError.*test_inputs\.py, line"),
        ("binary", lambda X: X.a, r"probability outside \[0, 1\]"),
        ("binary", lambda X: np.full((len(X), 2), 0.7), "sum is not 1"),
        ("binary", lambda X: X.region, "holds 'east', .* but the classes are 0 and 1"),
    ],
)
def test_unusable_predictions_are_refused(world, task, formula, message):
    with pytest.raises(ValueError, match=message):
        world(task, n=400).trial(formula)


def test_a_column_of_lists_that_the_model_does_not_read_is_no_obstacle(world, alarms):
    w = world(n=500).alter(lambda t: t.assign(tags=[["new"]] * len(t)))

    assert alarms(w.trial(unread=["tags"])) == {}


@pytest.mark.parametrize("name", ["weak_slices:e", "weak_slices:a & e", "robustness:a"])
def test_a_waiver_that_no_finding_could_match_is_refused(world, name):
    w = world(n=100)
    w.trial(waive={"weak_slices:a & region": "Known.", "robustness:noise": "Known."})

    with pytest.raises(ValueError, match="is not one of"):
        w.trial(waive={name: "Known."})


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("values", [np.arange(600) * 7 % 451, pd.date_range("2020", periods=600)])
def test_a_column_that_is_text_in_one_table_hides_no_copy_and_is_not_cleared(side, values):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "odd": values, "p": 0.5})
    table["y"] = rng.integers(2, size=600)
    tables = [table[:400].copy(), table[350:].copy()]
    tables[side]["odd"] = ["unknown", *tables[side]["odd"].astype(str)[1:]]

    report = validate_model(Predictions("p"), *tables, target="y")

    assert not [check.name for check in report.checks if check.status == "error"]
    assert report["train_test_overlap"].evidence["count"] == 50
    leakage = report["target_leakage"]
    assert (leakage.status, leakage.findings[0].key) == ("inconclusive", "odd")

    alone = validate_model(Predictions("p"), *(t.drop(columns="x") for t in tables), target="y")
    assert alone["target_leakage"].status == alone["train_test_overlap"].status == "inconclusive"
