"""Files give what a frame gives, and whatever does not arrive is named."""

import json
import os

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import seatrial
from seatrial import Report
from seatrial._cli import main
from seatrial._demo import monitor as demo


@pytest.fixture
def folder(tmp_path, current, month):
    (tmp_path / "book").mkdir()
    for name, rows in current.groupby(month):
        rows.to_parquet(tmp_path / "book" / f"{name}.parquet", index=False)
    return tmp_path / "book"


def assert_same(report, other):
    for check, twin in zip(report, other, strict=True):
        assert (check.status, check.detail) == (twin.status, twin.detail)
        if check.status != "skip":
            pd.testing.assert_frame_equal(
                check.evidence["periods"], twin.evidence["periods"], rtol=1e-9
            )


def test_a_folder_a_pattern_and_a_list_with_repeats_are_the_frame(monitor, current, folder):
    expected, files = monitor(current), sorted(folder.iterdir())

    for table in (folder, str(folder / "2024-*.parquet"), [*files[::-1], folder]):
        assert_same(monitor(table), expected)


@pytest.mark.parametrize("seed", range(2))
def test_any_split_of_the_rows_gives_the_same_figures(monitor, loans, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = loans(seed, n_months=2, rows=20_000)
    rows.loc[rng.random(len(rows)) < 0.02, "region"] = "east"
    shuffled = rows.sample(frac=1, random_state=seed)
    for n, part in shuffled.groupby(rng.choice(4, len(rows), p=[0.6, 0.3, 0.099, 0.001])):
        part.to_parquet(tmp_path / f"{n}.parquet")

    assert_same(monitor(tmp_path), monitor(rows))


def test_a_large_table_is_scored_in_batches_by_any_number_of_workers(monitor, loans, tmp_path):
    sizes = []

    class Counted:
        feature_names_in_ = ("risk",)

        def predict(self, rows):
            sizes.append(len(rows))
            return 1 / (1 + np.exp(1.2 - 1.2 * rows["risk"]))

    rows = loans(1, n_months=2, rows=260_000)[["day", "risk", "default"]]
    rows.to_parquet(tmp_path / "book.parquet")
    auc = [roc_auc_score(x["default"], x["risk"]) for _, x in rows.groupby(rows["day"].dt.month)]

    report = monitor(rows, Counted())

    assert max(sizes) < len(rows) / 2
    assert report["discrimination"].evidence["periods"]["auc"].tolist() == pytest.approx(
        auc, abs=1e-5
    )
    assert monitor(rows, Counted(), n_jobs=2).to_dict()["checks"] == report.to_dict()["checks"]
    assert_same(monitor(tmp_path, Counted()), report)


def test_text_files_keep_the_baselines_types(monitor, baseline, current, month, tmp_path):
    codes = {"north": "007", "south": "010", "west": "1A"}
    before, rows = (x.assign(region=x["region"].map(codes)) for x in (baseline, current))
    for (name, is_text), part in rows.groupby([month, rows["region"] == "1A"]):
        part.to_csv(tmp_path / f"{name}-{is_text}.csv", index=False, sep=";", decimal=",")

    assert_same(monitor(tmp_path, baseline=before), monitor(rows, baseline=before))


def test_an_empty_period_is_named_and_no_check_passes(monitor, current, month, found):
    report = monitor(current[month != "2024-03"])

    assert found(report) == {"data_quality": ["2024-03"]}
    assert set(map(tuple, found(report, "inconclusive").values())) == {("2024-03",)}
    assert "pass" not in {check.status for check in report}
    assert report["discrimination"].evidence["periods"].loc["2024-03", "rows"] == 0


def test_weekends_without_rows_and_a_stray_date_bring_no_flood(monitor, loans, found):
    rows = loans(1, n_months=1)
    rows = rows[rows["day"].dt.day_of_week < 5]
    assert "data_quality" not in found(monitor(rows, period="day"))

    rows["day"] = rows["day"].dt.as_unit("us")
    rows.loc[rows.index[0], "day"] = pd.Timestamp("9999-12-31")
    assert len(monitor(rows, period="day")["data_quality"].evidence["periods"]) <= 22


@pytest.mark.parametrize(
    ("column", "doubting"),
    [
        ("income", {"feature_drift"}),
        ("sex", {"feature_drift", "fairness"}),
        ("default", {"discrimination", "calibration"}),
        ("pd", {"score_drift", "fairness", "discrimination", "calibration"}),
    ],
)
def test_a_column_that_one_part_lacks(monitor, folder, found, column, doubting):
    part = folder / "2024-03.parquet"
    pd.read_parquet(part).drop(columns=column).to_parquet(part)

    report = monitor(folder, protected="sex", cutoff=0.2)

    assert found(report) == {"data_quality": [f"2024-03 {column}"]}
    assert set(found(report, "inconclusive")) == doubting
    assert all(part.name in report[name].detail for name in ("data_quality", *doubting))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(b""),
        lambda path: pd.read_parquet(path).drop(columns="day").to_parquet(path),
        lambda path: pd.read_parquet(path).assign(day="Smith").to_parquet(path),
        lambda path: pd.read_parquet(path).assign(default="Smith").to_parquet(path),
    ],
    ids=["cut short", "empty", "no time", "no dates", "strange labels"],
)
def test_an_unreadable_part_is_named_and_the_others_are_judged(monitor, folder, spoil):
    spoil(folder / "2024-06.parquet")

    report = monitor(folder)

    assert not report.passed
    assert "pass" not in {check.status for check in report}
    assert all("2024-06.parquet" in x.detail for x in report if x.status != "skip")
    assert report["discrimination"].evidence["periods"]["rows"].tolist() == [3_000] * 5
    assert "Smith" not in json.dumps(report.to_dict())


def test_only_an_unnamed_outcome_may_be_absent_from_every_row(monitor, current, found):
    class Unnamed:
        def predict(self, rows):
            return 1 / (1 + np.exp(1.2 - 1.2 * rows["risk"]))

    unknown = current.drop(columns="default")

    assert monitor(unknown, target=None).status == "pass"
    assert monitor(unknown, Unnamed(), target=None).status == "pass"
    for target in (None, "default"):
        report = monitor(current.drop(columns="income"), target=target)
        assert found(report) == {"data_quality": ["2024-01 income"]}


def test_constant_empty_and_coded_columns_in_polars(monitor, baseline, current, month, found):
    polars = pytest.importorskip("polars")

    def odd(rows):
        coded = rows["income"].mask(rows.index % 20 == 0, -999)
        return rows.assign(one=1, none=np.nan, income=coded, flag=rows["risk"] > 1)

    before, rows = odd(baseline), odd(current)
    rows.loc[month == "2024-02", "one"] = 2
    rows.loc[(month == "2024-05") & (rows.index % 20 == 1), "income"] = -999

    report = monitor(polars.from_pandas(rows), baseline=polars.from_pandas(before))

    assert found(report) == {
        "feature_drift": ["2024-02 one"],
        "data_quality": ["2024-02 one", "2024-05 income"],
    }


def test_rows_without_a_date_or_a_score_are_counted(monitor, current, month, found):
    current.loc[current.index[:5], "day"] = pd.NaT
    current.loc[current.index[month == "2024-04"][:90], "pd"] = [np.nan, 7, np.inf] * 30

    report = monitor(current)

    assert found(report) == {"data_quality": ["undated", "2024-04 score"]}
    assert report["data_quality"].findings[1].observed == pytest.approx(0.03)


def test_text_among_numbers_is_a_fault_of_those_rows(monitor, current, month, found):
    current["income"] = current["income"].astype(object)
    current.loc[current.index[month == "2024-04"][:90], "income"] = "refused"

    report = monitor(current)

    assert found(report)["data_quality"] == ["2024-04 income"]
    assert report["data_quality"].observed == pytest.approx(0.03)


@pytest.fixture
def model(loans):
    train = loans(5, n_months=2)
    inputs = make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["risk"]))
    fitted = make_pipeline(inputs, LogisticRegression())
    return fitted.fit(train[["risk", "region"]], train["default"].astype(int))


def test_rows_that_the_model_refuses_cost_only_themselves(monitor, current, month, model, found):
    few = current.index % 30 == 0
    current.loc[few & (month == "2024-02"), "risk"] = np.nan
    current.loc[few & (month == "2024-04"), "region"] = "east"
    current.loc[few & (month == "2024-06"), "risk"] = 50.0

    report = monitor(current, model)

    faults = ["2024-02 risk", "2024-02 score", "2024-04 region", "2024-04 score", "2024-06 risk"]
    assert sorted(found(report)["data_quality"]) == faults
    kept = current[~(few & month.isin(["2024-02", "2024-04"]))]
    auc = [
        roc_auc_score(x["default"], model.predict_proba(x)[:, 1]) for _, x in kept.groupby(month)
    ]
    assert report["discrimination"].evidence["periods"]["auc"].tolist() == pytest.approx(auc)


@pytest.mark.parametrize("n_strange", [5, 90])
def test_a_models_refusal_is_shown_but_not_stored(monitor, current, model, n_strange):
    current.loc[current.index[:n_strange], "region"] = [f"Smith {n}" for n in range(n_strange)]

    report = monitor(current, model)

    assert "Smith" in repr(report)
    assert "Smith" not in json.dumps(report.to_dict())


def test_categories_keep_their_codes_in_a_part_that_lacks_one(monitor, baseline, current, tmp_path):
    class ByCode:
        feature_names_in_ = ("region",)

        def predict_proba(self, rows):
            chance = 0.1 + rows["region"].cat.codes.to_numpy() / 10
            return np.column_stack([1 - chance, chance])

    before = baseline.astype({"region": pd.CategoricalDtype(["west", "south", "north"])})
    rows = current[current["region"] == "north"]
    rows.to_csv(tmp_path / "north.csv", index=False)

    for table in (tmp_path / "north.csv", rows.astype({"region": "category"})):
        means = monitor(table, ByCode(), before)["score_drift"].evidence["periods"]["mean_score"]
        assert means.tolist() == pytest.approx([0.3] * 6)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x, {"period": "fortnight"}, "period"),
        (lambda x: x, {"time": "date"}, "date"),
        (lambda x: x, {"target": "bad"}, "baseline"),
        (lambda x: x, {"drop": "pd"}, "drop"),
        (lambda x: x[:0], {}, "no rows"),
        (lambda x: x.assign(day=x.index % 7), {}, "must hold dates"),
        (lambda x: x.assign(day=2024), {}, "period='year'"),
        (lambda x: x.assign(default=2), {}, "classes"),
        (lambda x: "no such file.csv", {}, "no such file.csv"),
    ],
)
def test_bad_input_is_refused_with_its_cause(monitor, current, change, options, message):
    with pytest.raises(ValueError, match=message):
        monitor(change(current), **options)


def test_the_command_gives_what_python_gives(
    monitor, baseline, current, folder, model, monkeypatch
):
    monkeypatch.chdir(folder.parent)
    baseline.to_csv("baseline.csv")
    joblib.dump(model, "model.joblib")
    shared = "monitor baseline.csv book --time DAY --target Default --json r.json --protected sex"

    for flags, own in [("--model model.joblib", model), ("--predictions PD", None)]:
        ran = CliRunner().invoke(main, f"{shared} {flags} --cutoff 0.2 --period quarter")

        assert ran.exit_code == 0, ran.output
        expected = monitor(current, own, protected="sex", cutoff=0.2, period="quarter")
        assert_same(Report.load("r.json"), expected)

    assert CliRunner().invoke(main, shared).exit_code == 2
    assert CliRunner().invoke(main, f"{shared} gone.csv --predictions pd").exit_code == 1


def test_a_cluster_that_loses_a_worker_gives_the_same_report(monitor, folder, model, tmp_path):
    distributed = pytest.importorskip("distributed")
    home, died = os.getpid(), tmp_path / "died"

    class Mortal:
        classes_, feature_names_in_ = model.classes_, model.feature_names_in_

        def predict_proba(self, rows):
            if os.getpid() != home and not died.exists():
                died.touch()
                os.kill(os.getpid(), 9)
            return model.predict_proba(rows)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local,
        distributed.Client(local) as client,
        seatrial.cluster(client),
    ):
        report = monitor(folder, Mortal())

    assert died.exists()
    assert report.to_dict()["checks"] == monitor(folder, Mortal()).to_dict()["checks"]


def test_the_demo_finds_the_ageing_of_the_counties_and_waits_for_the_last_year():
    [(report, _)] = demo.run()

    periods = report["discrimination"].evidence["periods"]
    assert any(x.key.endswith("share aged 20 to 29") for x in report["feature_drift"].findings)
    assert periods["auc"].isna().tolist() == [False] * 12 + [True]


def test_a_part_that_was_sent_twice_is_named(monitor, current, month, tmp_path, found):
    for name, rows in current.groupby(month):
        rows.to_parquet(tmp_path / f"{name}.parquet")
    current[month == "2024-02"].to_parquet(tmp_path / "2024-02 (1).parquet")

    assert found(monitor(tmp_path)) == {"data_quality": ["copy 2024-02 (1).parquet"]}
    assert monitor(tmp_path, waive={"data_quality:copy": "Known."}).passed


@pytest.mark.parametrize("cells", [2_000, 2_000_000])
def test_extracts_that_overlap_are_named(
    monitor, current, month, tmp_path, found, monkeypatch, cells
):
    monkeypatch.setattr("seatrial._intake.store.BATCH_CELLS", cells)
    monkeypatch.setattr("seatrial._intake.scanning.BATCH_CELLS", cells)
    current[month <= "2024-03"].to_parquet(tmp_path / "a.parquet")
    current[month >= "2024-03"].to_parquet(tmp_path / "b.parquet")

    report = monitor(tmp_path)

    assert found(report) == {"data_quality": ["copy b.parquet"]}
    assert "2024-03" in report["data_quality"].findings[0].detail


def test_coarse_rows_that_agree_by_chance_are_no_repeat(tmp_path):
    rng = np.random.default_rng(0)

    def book(days):
        return pd.DataFrame({"day": days, "pd": rng.choice([0.1, 0.3], len(days))})

    for name in "abc":
        book(pd.date_range("2024", periods=200)).to_parquet(tmp_path / f"{name}.parquet")
    baseline = book(pd.date_range("2023", periods=300))

    scores = seatrial.Predictions("pd")
    report = seatrial.monitor_model(scores, baseline, tmp_path, time="day", period="day")

    assert not [x for x in report["data_quality"].findings if x.key.startswith("copy")]


@pytest.mark.parametrize("role", ["weight", "exposure"])
def test_a_part_whose_rows_have_no_weight_is_read(
    monitor, baseline, current, month, tmp_path, found, role
):
    current["w"] = 1.0 * (month != "2024-03")
    current["default"] *= current["w"]
    for name, rows in current.groupby(month):
        rows.to_parquet(tmp_path / f"{name}.parquet")

    report = monitor(tmp_path, baseline=baseline.assign(w=1.0), **{role: "w"})

    assert found(report) == {}
    assert found(report, "inconclusive") == {
        name: ["2024-03"] for name in ("discrimination", "calibration")
    }


@pytest.mark.parametrize("by_period", [True, False])
def test_an_empty_part_is_a_missing_period_only_where_each_has_a_part(
    monitor, current, folder, by_period
):
    if not by_period:
        current[:500].assign(day=current["day"].max()).to_parquet(folder / "more.parquet")
    current[:0].to_parquet(folder / "2025-01.parquet")

    keys = [found.key for found in monitor(folder)["data_quality"].findings]

    assert ("empty 2025-01.parquet" in keys) is by_period


def test_a_feature_that_gives_the_time_of_day_is_watched():
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", "2024-06-30").repeat(50)
    rows = pd.DataFrame({"date": days, "hour": rng.integers(6, 18, len(days))})
    rows["p"] = rng.random(len(days))
    rows.loc[days >= "2024-05", "hour"] += 5

    report = seatrial.monitor_model(
        seatrial.Predictions("p"), rows[days < "2024-04"], rows[days >= "2024-04"], time="date"
    )

    assert [found.key for found in report["feature_drift"].findings] == ["2024-05 hour"]
