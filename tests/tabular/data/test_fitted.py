import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from seatrial import DataSet, Predictions, TestSuite, validate_model
from seatrial.tabular._core.model import BoundModel


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    frame["young"], frame["region"], frame["sex"] = rng.integers([2, 30, 2], size=(400, 3)).T
    risk = 2 * frame["a"] - frame["b"] + (frame["region"] - 15) / 4
    return frame.assign(y=(risk + rng.logistic(size=400) > 0).astype(int))


def test_a_statsmodels_fit_gets_its_columns_by_name(rows):
    sm = pytest.importorskip("statsmodels.api")
    fitted = sm.Logit(rows["y"], rows[["b", "a"]]).fit(disp=0)
    by_hand = 1 / (1 + np.exp(-fitted.params["a"] * rows["a"] - fitted.params["b"] * rows["b"]))

    assert BoundModel(fitted, rows[["a", "b"]], [0, 1]).predict(rows) == pytest.approx(by_hand)
    with_constant = sm.Logit(rows["y"], sm.add_constant(rows[["a"]])).fit(disp=0)
    with pytest.raises(ValueError, match="fitted on 'const', which the table does not offer"):
        BoundModel(with_constant, rows[["a", "b"]], [0, 1])


@pytest.mark.filterwarnings("ignore:Using ndarray")
def test_a_statsmodels_formula_builds_its_own_columns(rows):
    fitted = pytest.importorskip("statsmodels.formula.api").ols("a ~ b + C(sex)", rows).fit()

    predicted = BoundModel(fitted, rows[["sex", "b"]], None, prefer_array=True).predict(rows)
    assert predicted == pytest.approx(fitted.fittedvalues)


def test_an_ebm_fitted_on_an_array_has_no_names(rows):
    glassbox = pytest.importorskip("interpret.glassbox")
    X = rows[["a", "b"]]
    ebm = glassbox.ExplainableBoostingRegressor(
        outer_bags=1, max_rounds=3, interactions=0, n_jobs=1
    )
    ebm.fit(X.to_numpy(), rows["region"])

    assert BoundModel(ebm, X, None).predict(rows) == pytest.approx(ebm.predict(X.to_numpy()))


class Numbered:
    """Like a CatBoost model that was fitted on an array, saved and loaded."""

    feature_names_, n_features_in_ = ("0", "1"), 0

    def predict(self, X):
        return np.asarray(X)[:, 0]


def test_numbered_names_mean_an_array_unless_the_table_has_them(rows):
    numbered = rows[["a", "b"]].set_axis([1, 0], axis="columns")

    assert BoundModel(Numbered(), rows[["a", "b"]], None).predict(rows) == pytest.approx(rows["a"])
    assert BoundModel(Numbered(), numbered, None).predict(numbered) == pytest.approx(rows["b"])
    with pytest.raises(ValueError, match="fitted on 2 unnamed columns"):
        BoundModel(Numbered(), rows[["a", "b", "sex"]], None)


@pytest.mark.parametrize(
    "roles", [{"protected": ["young", "sex"]}, {"protected": "sex", "group": "region"}]
)
def test_a_suites_verdict_gives_an_unnamed_model_the_active_features(rows, roles):
    data = DataSet()
    data.load_dataframe_train_test(rows[:200], rows[200:])
    data.set_inactive_features("sex")
    model = LogisticRegression().fit(data.train_x, data.train_y.ravel())
    auc = roc_auc_score(data.test_y, model.predict_proba(data.test_x)[:, 1])

    report = TestSuite(data, model).validate(**roles, favorable_label=1)
    assert f"AUC is {auc:.3f}" in report["beats_baseline"].detail


@pytest.mark.parametrize("blank", [False, True])
def test_scores_may_cover_only_the_test_rows(rows, blank):
    train, test = rows[:200], rows[200:].assign(p=lambda t: 1 / (1 + np.exp(-t["a"])))
    train = train.assign(p=np.nan) if blank else train

    report = validate_model(Predictions("p"), train, test, target="y")
    assert (report["overfit"].status, report["drift"].status) == ("skip", "pass")
    assert f"AUC is {roc_auc_score(test['y'], test['p']):.3f}" in report["beats_baseline"].detail
    with pytest.raises(ValueError, match=r"On the train table: .* missing or infinite"):
        validate_model(Predictions("p"), train.assign(p=[0.5] + [np.nan] * 199), test, target="y")


def test_the_target_serves_neither_as_scores_nor_as_weights(rows):
    data = DataSet()
    data.load_dataframe(rows.assign(p=0.3))
    suite = TestSuite(data, Predictions("p"))

    with pytest.raises(ValueError, match=r"'p' holds the predictions.*set_target"):
        suite.diagnose_accuracy_table("main", "main")
    data.set_target("y")
    data.set_sample_weight("y")
    with pytest.raises(ValueError, match="cannot also be the sample weight"):
        suite.diagnose_accuracy_table("main", "main")
