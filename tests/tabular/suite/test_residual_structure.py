"""Residual clusters and weakness regions."""

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

FORESTS = {"mi_n_estimators": 10, "mi_n_splits": 3, "geometry_n_estimators": 20}


def corner(X):
    return np.where((X["b"] > 0.4) & (X["d"] > 0.4), 3, 0.5)


@pytest.mark.parametrize("method", ["ltc", "rf"])
def test_a_noisy_corner_has_lift_and_pure_noise_has_none(make_suite, noisy, method):
    frame, model = noisy(corner)
    arguments = {"cluster_method": method, "sample_size": 400, "n_estimators": 50}

    result = make_suite(frame, model).diagnose_residual_cluster(**arguments)
    null = make_suite(*noisy(lambda X: 1)).diagnose_residual_cluster(**arguments)

    assert result.value["holdout_lift"] > 2
    assert set(result.value["feature_importance"]["Name"][:2]) == {"b", "d"}
    assert sum(result.value["feature_importance"]["Importance"]) == pytest.approx(1)
    assert null.value["holdout_lift"] < 1.25

    value, table = result.value, result.table
    residual = (frame["y"] - model.predict(frame[[*"abcd"]]))[2000:]
    assert result.key == "diagnose_resilience_cluster"
    assert np.array_equal(value["cluster_pred_func"](value["cluster_X"]), value["cluster_labels"])
    assert table["abs_residual"].is_monotonic_decreasing
    for k, own in residual.groupby(value["cluster_labels"]):
        assert table.loc[k].tolist() == pytest.approx([(own**2).mean(), len(own), own.abs().mean()])
        assert value["cluster"][k]["data_info"]["sample_idx1"].tolist() == list(own.index - 2000)


def test_each_response_is_the_one_that_its_own_diagnosis_gives(make_suite, noisy):
    suite = make_suite(*noisy(corner, n=600))

    def cluster(response_type, **more):
        return suite.diagnose_residual_cluster("test", response_type, n_estimators=5, **more).value

    shaken = cluster("sq_residual_perturb", response_kwargs={"noise_level": 0.5})
    widths = cluster("pi_width", cluster_method="rf", kmedoids_method="alternate")

    robustness = suite.diagnose_robustness(noise_levels=0.5).value[0.5]["score"]
    assert shaken["cluster_response"].mean() == pytest.approx(robustness)
    interval = suite.diagnose_reliability().value["interval"]
    assert widths["cluster_response"].tolist() == interval["Width"].tolist()
    assert widths["Sample_ID"].tolist() == interval["Sample_ID"].tolist()
    plain = cluster("abs_residual")["cluster_response"]
    assert cluster("sq_residual")["cluster_response"] == pytest.approx(plain**2)
    assert cluster("abs_residual_perturb", noise_level=0)["cluster_response"] == pytest.approx(
        plain
    )


@pytest.mark.parametrize("geometry", ["carf", "arf"])
def test_the_feature_behind_the_noise_ranks_first(make_suite, noisy, geometry):
    frame, model = noisy(lambda X: np.where(X["b"] > 1, 3, 0.5))
    test = frame[2000:]

    result = make_suite(frame, model).diagnose_weakness_region(
        geometry_method=geometry, bins=5, geometry_num_trees=10, **FORESTS
    )

    table, value = result.table, result.value
    assert value["js_rankings"]["Name"][0] == "b"
    assert list(table.columns[:4]) == ["Geometry Bin", "MI Bin", "MSE (Train)", "MSE (Test)"]
    assert table["Sample Count"].sum() == 2000
    assert table["MSE (Test)"].isna().equals(table["Sample Count"] < 20)
    scored = table.dropna(subset="MSE (Test)").sort_values("MSE (Test)", ascending=False)
    assert scored["Is Weak"].tolist() == [rank < len(scored) / 5 for rank in range(len(scored))]

    weak, others = (test.iloc[value["data_info"][f"sample_idx{side}"]] for side in (1, 2))
    total = (scored["MSE (Test)"] * scored["Sample Count"])[scored["Is Weak"]].sum()
    assert total == pytest.approx(((weak["y"] - model.predict(weak[[*"abcd"]])) ** 2).sum())
    deciles = np.quantile(test["b"], np.linspace(0, 1, 11))
    counts = [np.histogram(rows["b"], deciles)[0] for rows in (weak, others)]
    assert value["js_rankings"]["Divergence"][0] == pytest.approx(jensenshannon(*counts, 2) ** 2)


def test_scores_read_no_test_label_and_no_scored_cell_warns(make_suite, loans):
    frame, model = loans
    flipped = frame.assign(y=np.r_[frame["y"][:600], 1 - frame["y"][600:]])
    values = []
    for rows, n_jobs in ((frame, 1), (flipped, 2)):
        suite = make_suite(rows, model, n_jobs=n_jobs)
        with pytest.warns(UserWarning, match="No test cell could be scored"):
            result = suite.diagnose_weakness_region(
                geometry_method="carf", min_count=601, **FORESTS
            )
        values.append(result.value)

    assert values[0]["weak_bins"] == []
    for name in ("geometry_scores", "mi_scores"):
        assert np.array_equal(values[0][name]["test"], values[1][name]["test"])


def test_the_suite_of_the_residuals_keeps_the_special_codes(make_suite, noisy):
    frame, model = noisy(lambda X: 1, n=400)
    frame.loc[::5, "b"] = 4.5
    suite = make_suite(frame, model, special={"b": [4.5]})

    errors = suite.diagnose_residual_interpret(n_estimators=5).value["TestSuite"]

    amounts = frame["b"][200:].loc[lambda b: b != 4.5]
    assert errors.interpret_effects("b").value["Value"].max() == pytest.approx(amounts.max())
