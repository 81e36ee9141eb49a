"""Headline figures in the registry, beside runs that were stored in format 1."""

import json
import math
from pathlib import Path

from seatrial import Check, Estimate, Report

FORMAT_1 = Path(__file__).parents[1] / "formats/1/report-causality.json"
CHECKS = (Check("turnover", "inconclusive", "Too few bars.", observed=7),)


def test_every_finite_metric_is_logged_and_displaces_no_statistic(client):
    many = {f"m{n}": n / 8 for n in range(30)}
    values = {"sharpe": 1.5, "turnover": 12, "passed": 0.5, "cagr": math.inf, **many}
    metrics = {name: Estimate(value) for name, value in values.items()}

    run = client.get_run(Report("strategy", "rule", CHECKS, metrics=metrics).register("x")).data

    assert run.metrics == {"passed": 1, "turnover": 7, "sharpe": 1.5, **many} | {
        "metrics/turnover": 12,
        "metrics/passed": 0.5,
    }
    assert run.tags["seatrial.status"] == "inconclusive"
    assert Report.load_registered("x").metrics == metrics


def test_runs_of_both_formats_are_listed_loaded_and_exported(store, seatrial):
    old = Report.load(FORMAT_1).register("old")
    [document] = store.glob(f"*/{old}/artifacts/*")
    document.write_bytes(FORMAT_1.read_bytes())
    Report("strategy", "rule", CHECKS, metrics={"cagr": Estimate(0.0814)}).register("new")

    _, newer, older = seatrial("runs", "list").stdout.splitlines()
    seatrial("runs", "export", "--html", "all.html")
    page = Path("all.html").read_text("utf-8")

    assert newer.split()[3:] == "inconclusive strategy new rule Annual return 8.14%".split()
    assert older.split()[3:] == ["fail", "causality", "old", "<lambda>"]
    assert Report.load_registered("old").metrics == {}
    assert "8.14%" in seatrial("runs", "show", "new").stdout
    assert (page.count("<article"), page.count("<dt>"), page.count("<dd>8.14%")) == (2, 1, 1)
    exported = seatrial("runs", "export", "old", "--json", "-").stdout
    assert json.loads(exported) == json.loads(FORMAT_1.read_bytes())
