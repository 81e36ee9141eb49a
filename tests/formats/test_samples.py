"""Documents written by earlier releases, which every later one must open.

The samples are frozen, and their data are synthetic. A new format gets a folder of its own.
Format 2's metrics and inconclusive checks were added to its reports, and are no trial's results.
"""

import json
import math
from pathlib import Path

import pandas as pd
import pytest

from seatrial import Estimate, Report, ValidationResult
from seatrial._json import FORMAT

HERE = Path(__file__).parent


def load_result(path):
    return ValidationResult.from_dict(json.loads((HERE / path).read_bytes()))


def assert_holds(new, old, where):
    """A later release may add fields, but must give back all that was stored."""
    if isinstance(old, dict) and old.get("dtype") == "str" and pd.__version__ < "3":
        assert_holds(new["values"], old["values"], where)  # pandas 2 holds text as objects.
    elif isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{where}/{key}")
    elif isinstance(old, list):
        for place, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}/{place}")
    else:
        assert new == old, where


def test_each_format_has_samples():
    for version in range(1, FORMAT + 1):
        assert len(list(HERE.glob(f"{version}/report-*.json"))) >= 5
        assert list(HERE.glob(f"{version}/result-*.json"))


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_sample_opens_whole_and_draws(path, tmp_path):
    stored = json.loads(path.read_bytes())
    del stored["format"]

    if stored["kind"] == "report":
        opened = Report.load(path)
        opened.save(tmp_path / "report.html")
        drawn = (tmp_path / "report.html").read_text(encoding="utf-8").count("<svg")
        assert drawn == sum(len(check["charts"]) for check in stored["checks"])
    else:
        opened = load_result(path)
        first, *_ = opened.plot_save(file_name=tmp_path / "figure", format="svg")
        assert "role-mark" in first.read_text(encoding="utf-8")

    assert_holds(opened.to_dict(), stored, path.name)


@pytest.mark.parametrize(
    ("subject", "status", "n_checks", "check", "observed"),
    [
        ("model", "pass", 12, "beats_baseline", 0.5364113477),
        ("strategy", "pass", 10, "parameter_budget", 385.0),
        ("estimator", "fail", 8, "out_of_sample", 0.9638589715862069),
        ("causality", "fail", 2, "no_lookahead", 2),
        ("benchmark", "pass", 42, "test_dataset_class[simulated]", None),
    ],
)
def test_reports_of_format_1_say_what_they_did(subject, status, n_checks, check, observed):
    report = Report.load(HERE / f"1/report-{subject}.json")

    assert (report.subject, report.status, len(report.checks)) == (subject, status, n_checks)
    assert report[check].observed == observed
    assert report.metrics == {}


def test_reports_of_format_2_say_what_they_did():
    model, rule = (Report.load(HERE / f"2/report-{each}.json") for each in ("model", "strategy"))

    assert (model.status, model.passed) == ("inconclusive", True)
    assert model["tail_error"].findings[0].status == "inconclusive"
    assert model["rare_events"].waiver.status == "inconclusive"
    assert model.metrics["auc"] == Estimate(0.7662, (0.7079, 0.8415))
    assert rule.metrics["max_drawdown"] == Estimate(0.153, None)
    assert rule.metrics["break_even_cost"].interval == (0.0004, math.inf)


def test_results_of_format_1_say_what_they_did():
    compared = load_result("1/result-compare_accuracy_table.json")
    mitigated = load_result("1/result-diagnose_mitigate_unfair_binning.json")
    clusters = load_result("1/result-diagnose_residual_cluster.json")

    assert compared.model == ["linear", "tree"]
    assert compared.table.loc["test", ("linear", "AUC")] == 0.9238789351148902
    assert mitigated.table["Fairness"].loc["income", "City"] == pytest.approx(0.672335, abs=1e-6)
    assert clusters.table["Size"].to_dict() == {2: 52, 0: 58, 1: 90}
    assert "a live object" in repr(clusters.value["cluster_pred_func"])
    assert list(load_result("1/result-diagnose_robustness.json").table.columns) == [0.0, 0.1]
    assert load_result("1/result-interpret_fi.json").table.index.nlevels == 2
    assert ("density", "income") in load_result("1/result-data_drift_test.json").get_figure_names()
