import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, precision_score, recall_score, roc_auc_score

from seatrial import Predictions

SEX = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
RATES = {"AIR": selection_rate, "PR": precision_score, "RR": recall_score}


@pytest.fixture(scope="module")
def scored(loans):
    frame, model = loans
    return frame.assign(p=model.predict_proba(frame[["a", "b"]])[:, 1])


def fairlearn_ratio(rows, metric, favourable, cutoff=0.5):
    by_group = MetricFrame(
        metrics=RATES[metric],
        y_true=rows["y"] == favourable,
        y_pred=(rows["p"] > cutoff) == favourable,
        sensitive_features=rows["sex"],
        sample_params={"sample_weight": rows["w"]},
    ).by_group
    return by_group["F"] / by_group["M"]


def smd(rows, whole):
    means = [np.average(own["p"], weights=own["w"]) for _, own in rows.groupby("sex")]
    return 100 * (means[0] - means[1]) / np.cov(whole["p"], ddof=0, aweights=whole["w"]) ** 0.5


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("metric", [*RATES, "SMD"])
def test_metrics_overall_and_by_slice(make_suite, scored, metric, favourable):
    suite, test = make_suite(scored, Predictions("p"), weight="w"), scored[600:]

    def expected(rows):
        if metric == "SMD":
            return smd(rows, test) * (1 if favourable else -1)
        return fairlearn_ratio(rows, metric, favourable)

    result = suite.diagnose_fairness(SEX, favourable, metric=metric)
    sliced = suite.diagnose_slicing_fairness(SEX, "b", favourable, metric=metric, bins=2)

    assert result.table.loc[metric, "Sex"] == pytest.approx(expected(test))
    assert sliced.table["Sex"]["Threshold"][0] == pytest.approx(expected(test))
    for entry in sliced.value["Sex"]:
        assert entry[metric] == pytest.approx(expected(test.iloc[entry["Sample_ID"]]))


def test_distance_names_and_batch_layout(make_suite, scored):
    suite, test = make_suite(scored, Predictions("p")), scored[600:]

    result = suite.diagnose_fairness(SEX)
    batch = suite.diagnose_slicing_fairness(SEX, (("a",), ("sex",)))

    sides = [own for _, own in test.groupby("sex")["p"]]
    assert result.value["Sex"]["distance"] == pytest.approx(ks_2samp(*sides).statistic)
    assert result.value["Sex"]["data_info"]["sample_idx1"].tolist() == list(sides[0].index - 600)
    assert result.get_figure_names() == ["fairness", "Sex"]
    assert batch.get_figure_names() == [("a", "Sex"), ("sex", "Sex")]
    assert all(np.isnan(entry["AIR"]) for entry in batch.value["sex"]["Sex"])


@pytest.mark.parametrize("metric", [*RATES, "SMD"])
def test_soft_groups_are_each_row_in_both_with_split_weights(make_suite, scored, metric):
    m = np.random.default_rng(0).random(1200)
    suite = make_suite(scored, Predictions("p"), weight="w")
    suite.get_dataset().set_protected_data(pd.DataFrame({"pf": m, "pm": 1 - m}))
    halves = [
        scored.assign(sex="F", w=scored["w"] * m),
        scored.assign(sex="M", w=scored["w"] * (1 - m)),
    ]
    doubled = make_suite(pd.concat(halves).sort_index(), Predictions("p"), weight="w")
    config = {"Sex": {"by_weights": True, "protected": "pf", "reference": "pm"}}

    soft = suite.diagnose_fairness(config, metric=metric).value["Sex"]

    hard = doubled.diagnose_fairness(SEX, metric=metric).value["Sex"]
    assert soft["fairness_metric"] == pytest.approx(hard["fairness_metric"])
    assert soft["distance"] == pytest.approx(hard["distance"])
    assert soft["data_info"]["sample_idx1"].tolist() == np.flatnonzero(m[600:] > 0.5).tolist()


@pytest.mark.parametrize("dtype", ["float64", "Int64", "category", "int64[pyarrow]"])
def test_ranges_come_from_the_protected_data_first_and_leave_out_missing(make_suite, dtype):
    suite = make_suite(pd.DataFrame({"age": 0, "p": 0.6, "y": [0, 1] * 4}), Predictions("p"))
    suite.get_dataset().set_protected_data(
        pd.Series([59, 60, 61, None] * 2, name="age").astype(dtype)
    )
    sides = {"protected": {"lower": 60}, "reference": {"upper": 60, "upper_inclusive": False}}

    info = suite.diagnose_fairness({"Age": {"feature": "age", **sides}}).value["Age"]["data_info"]

    assert (info["sample_idx1"].tolist(), info["sample_idx2"].tolist()) == ([1, 2], [0])


def test_a_favourable_class_by_name_or_by_sorted_position(make_suite, loans):
    frame = loans[0].assign(y=pd.qcut(loans[0]["a"], 3, ["low", "mid", "high"]).astype(str))
    model = LogisticRegression().fit(frame[["a"]], frame["y"])
    rates = (
        pd.Series(model.predict(frame[["a"]][600:]) == "high")
        .groupby(frame["sex"][600:].values)
        .mean()
    )

    for label in ("high", 0):
        found = make_suite(frame, model).diagnose_fairness(SEX, label).table.iloc[0, 0]
        assert found == pytest.approx(rates["F"] / rates["M"])


def test_a_level_that_is_only_in_another_split_gives_nan(make_suite, scored):
    suite = make_suite(scored.assign(sex=["F"] * 600 + ["M"] * 600), Predictions("p"))

    value = suite.diagnose_fairness(SEX).value["Sex"]

    assert np.isnan([value["fairness_metric"], value["distance"]]).all()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({**SEX["Sex"], "feature": "Sex"}, r"\['G'\]\['feature'\]='Sex'.*mean 'sex'"),
        ({**SEX["Sex"], "protected": "f"}, r"\['protected'\]='f' is not one of 'F', 'M'"),
        ({**SEX["Sex"], "protected": ["F", "M"]}, "overlap"),
        ({**SEX["Sex"], "protected": {"lower": 1}}, "cannot be compared with 'sex'"),
        ({"feature": "a", "protected": {"lower": 0}, "reference": {"upper": 1}}, "overlap"),
        ({"feature": "a", "protected": {"min": 0}, "reference": {}}, "key='min'.*'lower'"),
        ({"feature": "sex", "protected": "F"}, "lacks 'reference'"),
        ({"by_weights": True, "protected": "w", "reference": "p"}, r"'w' must hold prob.*\[0, 1\]"),
        ("sex", "must describe a group"),
    ],
)
def test_a_bad_group_is_named(make_suite, scored, rule, message):
    with pytest.raises(ValueError, match=message):
        make_suite(scored, Predictions("p")).diagnose_fairness({"G": rule})


def test_thresholding_sweeps_one_cutoff(make_suite, scored):
    suite, test = make_suite(scored, Predictions("p"), weight="w"), scored[600:]

    result = suite.diagnose_mitigate_unfair_thresholding(SEX, 0, proba_cutoff=9)

    assert list(result.value) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    assert result.value[0.5]["Fairness"]["Sex"] == suite.diagnose_fairness(SEX, 0).table.iloc[0, 0]
    fairness, performance = (
        result.table[kind].loc[0.3].item() for kind in ("Fairness", "Performance")
    )
    assert fairness == pytest.approx(fairlearn_ratio(test, "AIR", 0, cutoff=0.3))
    balanced = balanced_accuracy_score(test["y"], test["p"] > 0.3, sample_weight=test["w"])
    assert performance == pytest.approx(balanced)
    flat = suite.diagnose_mitigate_unfair_thresholding(SEX, performance_metric="Brier").table
    assert (len(flat["Performance"]), flat["Performance"]["Brier"].nunique()) == (20, 1)


def test_thresholding_and_ratios_refuse_regression(make_suite, scored):
    suite = make_suite(scored.assign(y=scored["a"]), Predictions("p"))

    with pytest.raises(ValueError, match="regression"):
        suite.diagnose_mitigate_unfair_thresholding(SEX)
    with pytest.raises(ValueError, match=r"'AIR' does not fit regression.*'SMD'"):
        suite.diagnose_fairness(SEX, metric="AIR")


def test_binning_predicts_again_from_weighted_bin_means(make_suite, loans):
    frame, model = loans
    test = frame[600:]
    bins = pd.cut(test["a"], 3)
    means = (test["a"] * test["w"]).groupby(bins).transform("sum") / test["w"].groupby(
        bins
    ).transform("sum")
    binned = test.assign(p=model.predict_proba(test[["a", "b"]].assign(a=means))[:, 1])

    result = make_suite(frame, model, weight="w").diagnose_mitigate_unfair_binning(SEX, bins=3)

    assert list(result.table["Fairness"].index) == ["Original", "a", "b", "sex", "holed"]
    assert result.value["a"]["Fairness"]["Sex"] == pytest.approx(fairlearn_ratio(binned, "AIR", 1))
    expected = roc_auc_score(test["y"], binned["p"], sample_weight=test["w"])
    assert result.value["a"]["Performance"] == pytest.approx({"AUC": expected})
    assert result.value["holed"] == result.value["sex"] == result.value["Original"]


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("metric", RATES)
def test_thresholding_takes_every_rate(make_suite, scored, metric, favourable):
    suite = make_suite(scored, Predictions("p"), weight="w")

    sweep = suite.diagnose_mitigate_unfair_thresholding(
        SEX, favourable, metric=metric, proba_cutoff=(0.3, 0.6)
    )

    expected = [fairlearn_ratio(scored[600:], metric, favourable, at) for at in (0.3, 0.6)]
    assert sweep.table["Fairness"]["Sex"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [int, float])
def test_a_special_code_is_in_no_range_but_may_be_a_level(make_suite, scored, dtype):
    ages = np.resize([20, 40, 60, -999], len(scored)).astype(dtype)
    suite = make_suite(scored.assign(age=ages), Predictions("p"), special={"age": [-999]})

    def protected(side):
        groups = {"Age": {"feature": "age", "protected": side, "reference": {"lower": 50}}}
        rows = suite.diagnose_fairness(groups).value["Age"]["data_info"]["sample_idx1"]
        return set(ages[600:][rows])

    assert protected({"upper": 25}) == {20}
    assert protected({"slice": "age is missing"}) == protected(-999) == {-999}
