"""A stored verdict quotes no cell, no level of under ten rows, and no exact edge."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

import seatrial
from seatrial._cli import main

NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")


def people(n, seed, shift=1.0):
    """Rows in which every rare text holds "canary", and every amount and date is its own."""
    rng = np.random.default_rng(seed)
    names = [f"canary{seed}x{row}" for row in range(n)]
    table = pd.DataFrame(
        {
            "contact": [f"{name}@example.org" for name in names],
            "customer_id": 7_310_001 + 20_000 * seed + 10 * np.arange(n),
            "income": (shift * rng.lognormal(14, 0.5, n)).round(-1) + 7,
            "debt": np.where(rng.random(n) < 0.4, 0, rng.integers(10**5, 10**6, n) * 10 + 3),
            "born": pd.Timestamp("1950") + pd.to_timedelta(rng.choice(9000, n) * shift // 1, "D"),
            "town": rng.choice(["north", "south", "east"][: 2 + seed], n).astype(object),
            "faith": rng.choice(["a", "b"], n).astype(object),
        }
    )
    table.loc[:8, "faith"] = f"canary of nine {seed}"
    table.loc[9, "faith"] = f"canary alone {seed}"
    table.loc[20:28, "town"] = f"canary town {seed}"
    table.loc[30, "contact"] = table.contact[31].upper()
    return table.assign(noise=rng.normal(size=n))


def margin(table):
    return 2 * np.log(table.income / 1.2e6)


def labelled(table, task):
    latent = margin(table) + 3 * (table.income > table.income.quantile(0.75)) + table.pop("noise")
    if task == "regression":
        return table.assign(y=(1e6 * latent).round(-1) + 1)
    table["y"] = np.where(latent > 0.5, "yes", "no").astype(object)
    if task == "classes":
        table.loc[40:43, "y"] = "canary class"
    return table


class Scorer:
    feature_names_in_ = ("contact", "customer_id", "income", "debt", "born", "town", "faith")

    def __init__(self, task):
        if task != "regression":
            self.classes_ = ["canary class", "no", "yes"][task == "binary" :]
            self.predict_proba = self._probabilities

    def predict(self, X):
        return 1e6 * margin(X)

    def _probabilities(self, X):
        p = expit(margin(X))
        if len(self.classes_) == 2:
            return np.column_stack([1 - p, p])
        return np.column_stack([0.2 + 0 * p, 0.8 * (1 - p), 0.8 * p])


def leaks(text, *tables):
    table, text = pd.concat(tables), html.unescape(text)
    amounts = table.filter(["customer_id", "income", "debt", "y"]).select_dtypes("number")
    cells = set(amounts.abs().to_numpy().ravel()) - {0}
    numbers = {round(float(each.replace(",", "")), 3) for each in NUMBER.findall(text)}
    days = set(re.findall(r"\d{4}-\d\d-\d\d", text)) & set(table.born.dt.strftime("%Y-%m-%d"))
    return [*re.findall(r"(?i).{0,40}canary.{0,20}", text), *(cells & numbers), *days]


@pytest.mark.parametrize("task", ["regression", "binary", "classes"])
def test_no_check_quotes_a_planted_value(task):
    train, test = labelled(people(801, 0), task), labelled(people(601, 1, shift=1.5), task)
    test = pd.concat([test, train[100:160]], ignore_index=True)
    rare = {"positive_label": "canary class", "waive": {"calibration:canary class": "Known."}}

    report = seatrial.validate_model(
        Scorer(task),
        train,
        test,
        target="y",
        protected=["faith", "contact", "born", "income", "town"],
        reference={"faith": "canary alone 1", "income": test.income.max()},
        **(rare if task == "classes" else {}),
    )

    assert [check.name for check in report if check.status in ("skip", "error")] == ["stability"]
    assert {"income", "born", "town"} <= {found.key for found in report["drift"].findings}
    assert report["weak_slices"].findings
    assert report.provenance["unused_waivers"] == []
    assert leaks(json.dumps(report.to_dict()), train, test) == []


def test_no_form_that_the_command_stores_quotes_one(tmp_path, store):
    table = labelled(people(601, 0), "binary").assign(score=lambda t: expit(margin(t)).round(3))
    file = tmp_path / "canary folder" / "scored.csv"
    file.parent.mkdir()
    file.write_text(f"Made for canary\n\n{table.to_csv(index=False)}\nAsk canary about it\n")
    options = "--target y --predictions score --protected faith --register loans"
    outputs = "--html r.html --json r.json --junit r.xml"

    told = CliRunner().invoke(main, ["model", str(file), *options.split(), *outputs.split()]).output
    CliRunner().invoke(main, "runs export loans --html e.html --json e.json".split())

    assert all(each in told for each in (table.contact[31], "Made for canary", "canary folder"))
    for name in ("r.html", "r.json", "r.xml", "e.html", "e.json"):
        assert leaks(Path(name).read_text("utf-8"), table) == []
    assert not [
        p for p in Path(".seatrial").rglob("*") if p.is_file() and b"canary" in p.read_bytes()
    ]


@pytest.mark.parametrize(
    "quote",
    [
        lambda X: X.contact.iloc[0],
        lambda X: [X.contact.iloc[0].upper().split("@")[0]],
        lambda X: X.contact.iloc[0].partition("@")[0],
        lambda X: X.iloc[0].to_dict(),
        lambda X: X.head(2),
        lambda X: f"{X.income.max():,.2f} on {X.born.min()}",
        lambda X: X.to_numpy()[:2],
    ],
)
def test_an_error_is_stored_without_its_cells(quote):
    class Fussy(Scorer):
        def predict(self, X):
            if len(X) < 10 or (X.income % 10 != 7.5).any():
                raise KeyError(f"Bad 'income' in {quote(X)}")
            return super().predict(X)

    train, test = (labelled(people(300, seed), "regression") for seed in (0, 1))
    # Whole numbers between which a model takes nothing would be codes, and get no noise.
    train, test = (table.assign(income=table.income + 0.5) for table in (train, test))

    report = seatrial.validate_model(Fussy("regression"), train, test, target="y")

    assert (report["robustness"].status, report["deterministic"].status) == ("error", "fail")
    assert all(
        re.search("KeyError: .Bad .?'income", report[name].detail)
        for name in ("robustness", "deterministic")
    )
    assert leaks(json.dumps(report.to_dict()), train, test) == []


def groups_of(values):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": values, "f": rng.normal(size=len(values))})
    table["y"] = table.f + rng.normal(size=len(values))
    scores = seatrial.Predictions("f")
    report = seatrial.validate_model(scores, None, table, target="y", protected="x")
    return {row["group"]: row["rows"] for row in report["fairness"].evidence["table"]}


@pytest.mark.parametrize("seed", range(8))
def test_a_rounded_name_selects_nearly_the_rows_of_its_slice(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([-1, 1]) * 10.0 ** rng.integers(-9, 9) * (rng.lognormal(size=401) + seed**4)

    groups = groups_of(x)

    assert len(groups) == 4
    for name, rows in groups.items():
        edges = [float(each) for each in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", name)]
        low, high = [-np.inf, *edges] if "<" in name else [*edges, np.inf][:2]
        assert not np.isin(edges, x).any()
        assert abs(np.sum((x >= low) & (x < high)) - rows) <= 10


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.repeat(np.arange(21, 41), 20), ["< 26", "in [26, 31)", "in [31, 36)", ">= 36"]),
        (
            pd.date_range("2021-01-01", "2022-12-31", tz="Asia/Tokyo"),
            ["< 2021-07", "in [2021-07, 2022-01)", "in [2022-01, 2022-07)", ">= 2022-07"],
        ),
        (
            pd.to_timedelta(np.arange(401), "D"),
            ["< 100 days", "in [100 days, 200 days)", "in [200 days, 300 days)", ">= 300 days"],
        ),
    ],
)
def test_slices_are_named_in_the_columns_own_units(values, expected):
    assert list(groups_of(values)) == [f"x {each}" for each in expected]


def test_no_point_of_the_calibration_chart_is_a_few_rows():
    table = pd.DataFrame({"f": np.arange(25.0), "y": np.arange(25.0) ** 1.1})

    report = seatrial.validate_model(seatrial.Predictions("f"), None, table, target="y")

    evidence = report["calibration"].evidence
    assert evidence["rows"] == [10, 15]
    assert evidence["observed"] == pytest.approx([table.y[:10].mean(), table.y[10:].mean()])
