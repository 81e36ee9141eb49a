"""A model is judged by its own decisions, inputs, loss and exposure, at every door."""

from functools import partial

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from click.testing import CliRunner
from scipy.special import expit
from sklearn import linear_model, metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import seatrial
from seatrial._cli import main

X = ["x", "z"]


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2400, 2)), columns=X)
    table["years"] = rng.uniform(0.1, 1, len(table))
    table["hour"] = rng.integers(0, 24, len(table))
    table["claims"] = rng.poisson(np.exp(0.6 * table.x) * table.years)
    table["cost"] = np.exp(0.5 * table.x) * rng.gamma(2, 0.5, len(table))
    table["bad"] = (rng.random(len(table)) < expit(-1.5 + 1.5 * table.x)).astype(int)
    table["load"] = 3 * rng.normal(size=24)[table.hour] + table.x + rng.normal(size=len(table))
    return table[:1200], table[1200:]


def trial(model, tables, target, columns=X, **options):
    train, test = (table[[*columns, target]] for table in tables)
    return seatrial.validate_model(model, train, test, target=target, **options)


def suite_of(model, tables, target, columns=X, **options):
    data = seatrial.DataSet("data")
    data.load_dataframe_train_test(*(table[[*columns, target]] for table in tables))
    data.set_target(target)
    return seatrial.TestSuite(data, model, **options)


def scored(tables, target, f, **options):
    test = tables[1][[*X, "years", target]].assign(f=f)
    return seatrial.validate_model(seatrial.Predictions("f"), None, test, target=target, **options)


@pytest.mark.parametrize("cutoff", [None, 0.3])
def test_the_suite_reads_the_models_labels_or_the_cutoff(tables, cutoff):
    train, test = tables
    model = FixedThresholdClassifier(linear_model.LogisticRegression(), threshold=0.1)
    p = model.fit(train[X], train.bad).predict_proba(test[X])[:, 1]
    labels, suite = p > (cutoff or 0.1), suite_of(model, tables, "bad", cutoff=cutoff)
    recall = metrics.recall_score(test.bad, labels)
    groups = {"high": {"feature": "z", "protected": {"lower": 0}, "reference": {"upper": 0}}}

    table = suite.diagnose_accuracy_table(metric=["Recall", "AUC", metrics.f1_score]).table
    noisy = suite.diagnose_robustness(metric="Recall", noise_levels=1e-9, n_repeats=2).table
    whole = suite.diagnose_resilience(metric="Recall", alphas=(1.0,)).table
    fairness = suite.diagnose_fairness(groups, favorable_label=0, metric="AIR")

    assert list(table.loc["test"]) == pytest.approx(
        [recall, metrics.roc_auc_score(test.bad, p), metrics.f1_score(test.bad, labels)]
    )
    assert [*noisy.to_numpy().ravel(), whole.iloc[0, 0]] == pytest.approx([recall] * 5)
    assert fairness.value["high"]["fairness_metric"] == pytest.approx(
        (~labels)[test.z > 0].mean() / (~labels)[test.z < 0].mean()
    )
    assert fairness.notes["favorable_label"].startswith("0 ")


def test_a_threshold_just_off_a_half_counts_in_a_large_table(tables):
    model = FixedThresholdClassifier(linear_model.LogisticRegression(), threshold=0.4999)
    model.fit(tables[0][X], tables[0].bad)
    test = pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 2)), columns=X)
    test["bad"] = model.predict(test[X])
    assert (test.bad != (model.predict_proba(test[X])[:, 1] > 0.5)).any()

    result = suite_of(model, (tables[0], test), "bad").diagnose_accuracy_table(metric="ACC")

    assert result.table.loc["test", "ACC"] == 1


def test_a_decision_function_gives_the_auc(tables):
    train, test = tables
    model = LinearSVC().fit(train[X], train.bad)
    auc = metrics.roc_auc_score(test.bad, model.decision_function(test[X]))

    table = suite_of(model, tables, "bad").diagnose_accuracy_table().table
    check = trial(model, tables, "bad")["beats_baseline"]

    assert [table.loc["test", "AUC"], check.evidence["auc"]] == pytest.approx([auc, auc])
    assert table.loc["test", "ACC"] == pytest.approx(model.score(test[X], test.bad))
    assert (check.status, check.observed) == ("pass", pytest.approx(2 * auc - 1))


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        ("squared", metrics.r2_score),
        ("absolute", metrics.d2_absolute_error_score),
        ("poisson", partial(metrics.d2_tweedie_score, power=1)),
        ("gamma", partial(metrics.d2_tweedie_score, power=2)),
        ("tweedie:1.5", partial(metrics.d2_tweedie_score, power=1.5)),
        ("quantile:0.9", partial(metrics.d2_pinball_score, alpha=0.9)),
        (metrics.mean_absolute_error, metrics.d2_absolute_error_score),
        (lambda y, f: abs(y - f), metrics.d2_absolute_error_score),
        (lambda y, f: ((y - f) ** 2).mean(), metrics.r2_score),
    ],
)
def test_skill_is_scikit_learns_share_of_the_loss_explained(tables, loss, oracle):
    f = np.exp(0.5 * tables[1].x)

    check = scored(tables, "cost", f, loss=loss)["beats_baseline"]

    # A callable's best constant is found by search.
    assert check.observed == pytest.approx(oracle(tables[1].cost, f), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (linear_model.Ridge(), "squared"),
        (make_pipeline(linear_model.TweedieRegressor(power=1.3)), "tweedie:1.3"),
        (HistGradientBoostingRegressor(loss="quantile", quantile=0.2, max_iter=2), "quantile:0.2"),
        (lightgbm.LGBMRegressor(objective="quantile", n_estimators=2, verbose=-1), "quantile:0.9"),
        (lightgbm.LGBMRegressor(objective="mae", n_estimators=2, verbose=-1), "absolute"),
        (xgboost.XGBRegressor(objective="reg:tweedie", n_estimators=2), "tweedie:1.5"),
        (
            xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.7, n_estimators=2),
            "quantile:0.7",
        ),
    ],
)
def test_the_default_loss_is_the_models_objective(tables, model, loss):
    model.fit(tables[0][X], tables[0].cost)

    report = seatrial.validate_model(model, None, tables[1][:60], target="cost")

    assert report.provenance["loss"] == loss


@pytest.mark.parametrize(("shift", "alarmed"), [(1.2816, False), (0, True)])
def test_a_quantile_is_calibrated_by_the_share_above_it(shift, alarmed):
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    test = pd.DataFrame({"x": x, "f": x + shift, "y": x + rng.normal(size=8000)})

    report = seatrial.validate_model(
        seatrial.Predictions("f"), None, test, target="y", loss="quantile:0.9"
    )

    assert report["calibration"].status == ("fail" if alarmed else "pass")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "poison"}, "loss='poison' must be"),
        ({"loss": "quantile:90"}, "between 0 and 1"),
        ({"loss": "log"}, "for a classifier"),
        ({"loss": "gamma"}, "target above 0"),
        ({"loss": lambda y, f: ((y - f) ** 2).mean() ** 0.5}, "not a mean"),
        ({"exposure": "x"}, "exposure='x' is negative"),
        ({"exposure": "years", "weight": "years"}, "cannot also be"),
        ({"exposure": "years", "task": "classification"}, "model of rates"),
    ],
)
def test_a_loss_or_exposure_that_does_not_fit_is_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        scored(tables, "claims", 1.5, **options)


def test_a_rate_is_judged_over_its_exposure(tables):
    test = tables[1]
    rate = 0.6 * np.exp(0.6 * test.x)

    report = scored(tables, "claims", rate, exposure="years")

    assert report["calibration"].observed + 1 == pytest.approx(
        test.claims.sum() / (rate * test.years).sum()
    )
    assert report["beats_baseline"].observed == pytest.approx(
        metrics.d2_tweedie_score(test.claims / test.years, rate, sample_weight=test.years, power=1)
    )


@pytest.mark.parametrize("exposure", [None, "years"])
@pytest.mark.parametrize("spelling", ["exposure", "offset", "no formula"])
def test_a_statsmodels_fit_keeps_its_exposure(tables, spelling, exposure):
    train, test = tables
    if spelling == "no formula":
        fit = sm.Poisson(train.claims, train[X], exposure=train.years).fit(disp=0)
    else:
        own = {spelling: train.years if spelling == "exposure" else np.log(train.years)}
        fit = smf.glm("claims ~ x", train, family=sm.families.Poisson(), **own).fit()
    share = test.claims.sum() / (fit.predict(test[X]) * test.years).sum()

    report = trial(fit, tables, "claims", [*X, "years"], exposure=exposure)

    assert report.metrics["actual_over_expected"].value == pytest.approx(share)
    assert report["calibration"].status not in ("warn", "fail")


def test_an_offset_that_is_no_column_is_refused(tables):
    fit = smf.glm("cost ~ x", tables[0], offset=2 * tables[0].z).fit()

    with pytest.raises(ValueError, match="has an offset"):
        trial(fit, tables, "cost")


def test_a_transformed_target_is_refused_at_both_doors(tables):
    train = tables[0]
    for fit in (smf.ols("np.log(cost) ~ x", train).fit(), sm.OLS(train.cost**0.5, train[X]).fit()):
        with pytest.raises(ValueError, match="transformed"):
            trial(fit, tables, "cost")
        with pytest.raises(ValueError, match="transformed"):
            suite_of(fit, tables, "cost").diagnose_accuracy_table()


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: y == 1,
        lambda y: y.map({0: "a", 1: "b"}).astype(object),
        lambda y: pd.Categorical(y.map({0: "a", 1: "b"}), ["b", "a"]),
    ],
)
def test_a_binomial_fit_is_read_in_the_order_of_its_levels(tables, spell):
    spelt = [table.assign(bad=spell(table.bad)) for table in tables]
    fit = smf.glm("bad ~ x", spelt[0], family=sm.families.Binomial()).fit()
    auc = metrics.roc_auc_score(tables[1].bad, tables[1].x)

    report = trial(fit, spelt, "bad")
    table = suite_of(fit, spelt, "bad").diagnose_accuracy_table(metric="AUC").table

    assert [report["beats_baseline"].evidence["auc"], table.iloc[1, 0]] == pytest.approx([auc] * 2)
    assert report.provenance["features"] == ["x"]


@pytest.mark.parametrize("kind", ["CatBoostRegressor", "CatBoost"])
def test_catboost_predicts_on_the_targets_scale(tables, kind):
    catboost = pytest.importorskip("catboost")
    train, test = tables
    params = {"iterations": 5, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
    params["loss_function"] = "Tweedie:variance_power=1.4"
    model = (
        catboost.CatBoost(params) if kind == "CatBoost" else catboost.CatBoostRegressor(**params)
    )
    f = np.exp(model.fit(train[X], train.cost).predict(test[X], prediction_type="RawFormulaVal"))

    check = seatrial.validate_model(model, None, test, target="cost")["beats_baseline"]

    # CatBoost's exponential is a fast approximation.
    assert check.observed == pytest.approx(
        metrics.d2_tweedie_score(test.cost, f, power=1.4), abs=1e-4
    )


def test_a_column_that_moves_no_prediction_is_not_blamed(tables):
    leaky = [t.assign(paid=t.bad * 7.0, ID=t.index, rare=t.index % 400 == 0) for t in tables]

    class Scorecard:
        def predict(self, rows):
            return expit(rows.x + rows.rare)

    report = trial(Scorecard(), leaky, "bad", [*X, "paid", "ID", "rare"])

    assert report.provenance["features"] == ["x", "rare"]
    assert report["target_leakage"].status == "pass"


def test_codes_get_no_numerical_noise(tables):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["hour"]), remainder="passthrough"
    )
    columns = ["hour", "x"]
    model = make_pipeline(encode, linear_model.Ridge()).fit(tables[0][columns], tables[0].load)

    noisy = suite_of(model, tables, "load", columns).diagnose_robustness(
        noise_levels=1e-6, n_repeats=2
    )

    assert trial(model, tables, "load", columns)["robustness"].evidence["most_sensitive"] == ["x"]
    assert noisy.table.to_numpy() == pytest.approx(noisy.table.iloc[0, 0], rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(n_estimators=9, verbose=-1, n_jobs=1),
        xgboost.XGBRegressor(n_estimators=9, enable_categorical=True, n_jobs=1),
    ],
)
def test_a_booster_gets_its_numeric_categories_back_from_files(tables, tmp_path, model):
    train, test = (table[["x", "hour", "load"]].assign(hour=10 * table.hour) for table in tables)
    typed = [table[["x", "hour"]].astype({"hour": "category"}) for table in (train, test)]
    joblib.dump(model.fit(typed[0], train.load), tmp_path / "m.joblib")
    train.to_csv(tmp_path / "a.csv", index=False)
    test.to_csv(tmp_path / "b.csv", index=False)

    files = (tmp_path / name for name in ("m.joblib", "a.csv", "b.csv"))
    report = seatrial.validate_model_files(*files, target="load")

    assert report["beats_baseline"].evidence["loss"] == pytest.approx(
        metrics.mean_squared_error(test.load, model.predict(typed[1]))
    )


def test_the_command_fits_and_judges_a_rate(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(tables)[[*X, "years", "claims"]].to_csv("a.csv", index=False)
    flags = "--target claims --exposure years --loss tweedie:1.2 --json r.json"

    CliRunner().invoke(main, ["model", "a.csv", *flags.split()], catch_exceptions=False)

    report = seatrial.Report.load("r.json")
    assert (report.provenance["loss"], report["beats_baseline"].status) == ("tweedie:1.2", "pass")
    assert report.metrics["actual_over_expected"].value == pytest.approx(1, abs=0.15)
    assert "years" not in report.provenance["features"]


@pytest.mark.parametrize("n_rows", [60, 600, 2000])
def test_probabilities_at_the_limit_seldom_pass(make_case, limit_of, n_rows):
    from seatrial.tabular._checks.calibration import calibration

    def passes(seed):
        rng = np.random.default_rng(seed)
        f = expit(-1.5 + 0.5 * rng.normal(size=n_rows))
        case = make_case({"f": f, "y": 1 * (rng.random(n_rows) < 1.25 * f)})
        return calibration(case, limit_of(calibration)).status == "pass"

    assert sum(map(passes, range(30))) <= 3


def test_the_true_model_of_a_rare_event_beats_the_baseline():
    rng = np.random.default_rng(0)
    p = expit(-7.4 + rng.normal(size=100_000))
    test = pd.DataFrame({"p": p, "y": 1 * (rng.random(len(p)) < p)})

    report = seatrial.validate_model(seatrial.Predictions("p"), None, test, target="y")

    assert report["beats_baseline"].status == "pass"
    assert "test events would settle it" in report["calibration"].detail
