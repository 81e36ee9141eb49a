import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from seatrial import Predictions, get_data_info
from seatrial.tabular._core import auc, slices


def inside(column, entry, suffix=""):
    """Find a segment's rows from its published definition alone."""
    info = entry["Segment_Info"][int(suffix) - 1] if suffix else entry["Segment_Info"]
    if info is None:
        return column.isna()
    if not isinstance(info, tuple):
        return column == info
    closed = entry[f"Segment{suffix}"].endswith("]")
    return column.between(*info, inclusive="both" if closed else "left")


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("method", ["uniform", "quantile", "auto-xgb1", "precompute"])
def test_every_slice_scores_as_its_own_rows_do(make_suite, loans, monkeypatch, method, compiled):
    for module in (auc, slices) if compiled else ():
        monkeypatch.setattr(module, "KERNEL_ROWS", 0)
    frame, model = loans
    test = frame[600:].reset_index(drop=True)
    p = model.predict_proba(test[["a", "b"]])[:, 1]
    bins = {"a": [0, 1], "b": [-9, -8, 0, 9], "holed": [1]} if method == "precompute" else 5
    suite = make_suite(frame, model, weight="w")

    result = suite.diagnose_slicing_accuracy(method=method, bins=bins, n_estimators=20)

    table, whole = result.table, roc_auc_score(test["y"], p, sample_weight=test["w"])
    assert list(table.columns) == ["Feature", "Segment", "Size", "AUC", "Threshold", "Weak"]
    assert set(table.groupby("Feature")["Size"].sum()) == {600}
    assert table["AUC"].fillna(2).is_monotonic_increasing
    assert table["Threshold"].tolist() == pytest.approx([whole] * len(table))
    assert result.get_figure_names() == ["a", "b", "sex", "holed"]
    for entry, row in zip(result.value, table.itertuples(), strict=True):
        own = np.flatnonzero(inside(test[entry["Feature"]], entry))
        y, weight = test["y"][own], test["w"][own]
        expected = roc_auc_score(y, p[own], sample_weight=weight) if y.nunique() == 2 else np.nan
        assert entry["Sample_ID"].tolist() == own.tolist()
        assert [entry["AUC"], row.AUC] == pytest.approx([expected] * 2, nan_ok=True)
        assert entry["Weak"] == row.Weak == (expected < whole - 1e-12)


def test_two_features_make_a_grid_whose_mse_averages_to_the_whole(make_suite, loans):
    frame = loans[0].assign(y=loans[0]["a"] * loans[0]["b"])
    test = frame[600:].reset_index(drop=True)
    suite = make_suite(frame, Predictions("b"), weight="w", inactive="sex")

    result = suite.diagnose_slicing_accuracy(("holed", "sex"), bins=8)

    assert list(result.table.columns[:4]) == ["Feature1", "Segment1", "Feature2", "Segment2"]
    assert (len(result.table), result.get_figure_names()) == ((8 + 1) * 2, [])
    for entry in result.value:
        own = inside(test["holed"], entry, "1") & inside(test["sex"], entry, "2")
        assert entry["Sample_ID"].tolist() == np.flatnonzero(own).tolist()
    total = np.nansum([e["MSE"] * test["w"][e["Sample_ID"]].sum() for e in result.value])
    assert total == pytest.approx(((test["y"] - test["b"]) ** 2 * test["w"]).sum())
    assert list(get_data_info(result.value)) == [("holed", "sex")]


def test_stumps_cut_at_a_planted_step_in_the_error(make_suite, noisy):
    frame, model = noisy(lambda X: np.where(X["b"] > 0.6, 3, 0.5))
    frame["far"] = frame["b"] * 1000 + 5e6
    suite = make_suite(
        frame.assign(p=model.predict(frame[[*"abcd"]])), Predictions("p"), inactive="b"
    )

    result = suite.diagnose_slicing_accuracy((("far",), ("d",)), method="auto-xgb1", n_estimators=2)

    worst = result.value[0]
    assert (worst["Feature"], worst["Segment_Info"][1]) == ("far", frame["far"][2000:].max())
    assert worst["Size"] / 2000 == pytest.approx((frame["b"] > 0.6).mean(), abs=0.1)
    assert result.table["Feature"].tolist().count("d") == 1


def test_overfit_takes_its_edges_from_train_and_stretches_them(make_suite):
    x = [0, 1, 2, 3, 4, 4, -5, 1, 1, 3, 9, np.nan]
    error = [1, 1, 1, 1, 1, 1, 3, 3, 3, 0, 0, 2]
    frame = pd.DataFrame({"x": x, "c": [*"aaaaaa", *"aaaaab"], "y": np.arange(12.0)})
    suite = make_suite(frame.assign(p=frame["y"] + error), Predictions("p"))

    result = suite.diagnose_slicing_overfit("x", metric="MAE", bins=2)

    expected = {
        "Feature": ["x"] * 3,
        "Segment": pd.Series(["[-5.00, 2.00)", "[2.00, 9.00]", "Missing"], dtype=object),
        "train-Size": [2, 4, 0],
        "train-MAE": [1, 1, np.nan],
        "test-Size": [3, 2, 1],
        "test-MAE": [3.0, 0, 2],
        "GAP": [2, -1, np.nan],
        "Threshold": 11 / 6 - 1,
        "Weak": [True, False, False],
    }
    pd.testing.assert_frame_equal(result.table, pd.DataFrame(expected))
    assert (result.value[0]["MAE"], result.value[0]["Sample_ID"].tolist()) == (2, [0, 1, 2])
    assert suite.diagnose_slicing_overfit("c").table["train-Size"].tolist() == [6, 0]
    info = get_data_info(result.value)["x"]
    assert (info["sample_idx1"].tolist(), info["sample_idx2"].tolist()) == ([0, 1, 2], [3, 4, 5])
    assert (info["dataset1"], info["name1"], info["name2"]) == (
        "test",
        "Weak Segments",
        "Remaining",
    )


@pytest.mark.parametrize(("metric", "column"), [("width", "Width"), ("coverage", "Covered")])
def test_reliability_slices_the_evaluated_rows_of_one_calibration(
    make_suite, loans, metric, column
):
    suite = make_suite(*loans)
    rows = suite.diagnose_reliability().value["interval"].set_index("Sample_ID")[column]

    result = suite.diagnose_slicing_reliability("a", metric=metric, method="quantile", bins=4)

    assert sorted(np.concatenate([e["Sample_ID"] for e in result.value])) == list(rows.index)
    for entry in result.value:
        own = rows[entry["Sample_ID"]].mean()
        assert entry[metric.title()] == pytest.approx(own)
        assert entry["Weak"] == (own > rows.mean() if metric == "width" else own < rows.mean())


def test_robustness_slices_by_the_original_values(make_suite, loans):
    suite = make_suite(*loans)
    noise = {"noise_levels": 2.0, "n_repeats": 3, "metric": "Brier"}

    result = suite.diagnose_slicing_robustness("a", **noise)

    clean = {e["Segment"]: e["Sample_ID"] for e in suite.diagnose_slicing_accuracy("a").value}
    assert all(np.array_equal(e["Sample_ID"], clean[e["Segment"]]) for e in result.value)
    overall = suite.diagnose_robustness(**noise).value[2.0]["score"]
    assert (result.table["Brier"] * result.table["Size"]).sum() / 600 == pytest.approx(overall)


def test_a_comparison_aligns_its_rows_by_segment(make_suite, loans):
    frame, model = loans
    p = model.predict_proba(frame[["a", "b"]])[:, 1]
    models = {"up": Predictions("p"), "down": Predictions("q")}
    suite = make_suite(frame.assign(p=p, q=1 - p), models=models)

    plain = suite.compare_slicing_accuracy("a", method="quantile")
    judged = suite.compare_slicing_accuracy("a", method="quantile", threshold=0.5).table

    up, down = plain.table["up"], plain.table["down"]
    assert list(up.columns) == ["Feature", "Segment", "Size", "AUC"]
    assert up["Segment"].equals(down["Segment"])
    assert (up["AUC"] + down["AUC"]).tolist() == pytest.approx([1] * 10)
    assert not any(entry["Weak"] for entry in plain.value["down"])
    assert judged["down", "Weak"].tolist() == (down["AUC"] < 0.5).tolist()
