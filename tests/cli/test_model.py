import gzip
import json
import subprocess
import sys
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from seatrial import Report, validate_model

ADULT = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,race,sex,"
    "capital_gain,capital_loss,hours_per_week,native_country,income"
)
LOGISTIC = "sklearn.linear_model:LogisticRegression"


@pytest.fixture
def loans(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1600, 2)), columns=["a", "b"])
    table["sex"] = rng.choice(["f", "m"], 1600)
    table["p"] = 1 / (1 + np.exp(-1.5 * table.a - table.b))
    table["y"] = (rng.random(1600) < table.p).astype(int)
    table.to_csv(tmp_path / "scored.csv", index=False)
    table = table.drop(columns="p")
    for name, rows in {"all": table, "train": table[:1000], "test": table[1000:]}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    return table


def verdict(result):
    assert result.exit_code < 2, result.stderr
    return Report.from_dict(json.loads(result.stdout))


def alarms(report):
    return {
        c.name: [each.key for each in c.findings]
        for c in report
        if c.status not in ("pass", "skip")
    }


def test_one_file_is_split_and_a_booster_fitted_without_the_protected_column(seatrial, loans):
    result = seatrial(
        "model",
        "all.csv",
        "--target",
        "Y",
        "--protected",
        "sex",
        "--html",
        "r.html",
        "--json",
        "r.json",
        "--junit",
        "r.xml",
    )

    provenance = Report.load("r.json").provenance
    assert result.exit_code == 0
    assert (provenance["train"]["rows"], provenance["test"]["rows"], provenance["features"]) == (
        1120,
        480,
        ["a", "b"],
    )
    assert (
        "reference booster that stops early was fitted on the train rows, without sex"
        in result.stdout
    )
    assert "all.csv: 1,600 rows" in result.stderr
    assert Path("r.html").read_text().startswith("<!doctype html>")
    assert "<testsuite " in Path("r.xml").read_text()


def test_the_booster_takes_text_dates_gaps_and_many_levels(seatrial, loans):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(loans.index % 90, "D")
    shops = [f"s{i % 400}" for i in loans.index]
    awkward = loans.assign(
        day=days,
        shop=shops,
        empty=None,
        sex=loans.sex.mask(loans.b > 1),
        far=np.where(loans.b > 2, np.inf, 1),
        flag=loans.b > 0,
    )
    awkward.assign(y=loans.y.map({0: "good", 1: "bad"}), w=1 + loans.index % 2).to_csv(
        "odd.csv", index=False
    )

    report = verdict(seatrial("model", "odd.csv", "--target", "y", "--weight", "w", "--json", "-"))

    assert report["beats_baseline"].status == "pass"
    assert "error" not in [check.status for check in report]


@pytest.mark.parametrize("option", ["--time", "--group"])
def test_no_moment_or_group_is_on_both_sides(seatrial, loans, option):
    loans.assign(k=(loans.index * 7) % 50).to_csv("k.csv", index=False)

    report = verdict(
        seatrial(
            "model",
            "k.csv",
            "--target",
            "y",
            option,
            "k",
            "--drop",
            "sex",
            "--model",
            LOGISTIC,
            "--json",
            "-",
        )
    )

    assert report.provenance["test"]["rows"] == 15 * 32
    assert report.provenance["features"] == ["a", "b"]
    assert ("test rows from 35" in report.provenance["notes"][0]) is (option == "--time")


def dump(model, name):
    # Importing skops takes seconds, which collecting the tests should not pay.
    import skops.io

    (skops.io if name.endswith("skops") else joblib).dump(model, name)


@pytest.mark.parametrize("saved", ["m.joblib", "m.skops"])
def test_a_saved_model_gets_the_verdict_that_python_gives(seatrial, loans, saved):
    model = LogisticRegression().fit(loans[["a", "b"]][:1000], loans.y[:1000])
    dump(model, saved)
    expected = validate_model(
        model,
        loans[:1000],
        loans[1000:],
        target="y",
        protected="sex",
        reference="m",
        favorable_label=0,
        cutoff=0.4,
    )

    flags = ["--protected", "sex", "--reference", "sex=M", "--favorable", "0", "--cutoff", "0.4"]
    report = verdict(
        seatrial(
            "model",
            "train.csv",
            "test.csv",
            "--target",
            "y",
            "--model",
            saved,
            *flags,
            "--json",
            "-",
        )
    )

    assert [check.detail for check in report] == [check.detail for check in expected]
    assert (
        "is already fitted"
        in seatrial("model", "all.csv", "--target", "y", "--model", saved).stderr
    )


def test_a_skops_file_shows_the_types_to_trust(seatrial, loans):
    dump(RandomForestClassifier(2).fit(loans[["a"]], loans.y), "m.skops")
    command = ["model", "train.csv", "test.csv", "--target", "y", "--model", "m.skops"]

    refusal = seatrial(*command)

    assert refusal.exit_code == 2
    assert seatrial(*command, *refusal.stderr.partition("add ")[2].split()).exit_code < 2


def test_a_booster_gets_its_categories_and_text_labels_back(seatrial, loans):
    X = loans.drop(columns="y").astype({"sex": "category"})
    joblib.dump(
        lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(X, loans.y.astype(str)), "m.joblib"
    )

    report = verdict(
        seatrial(
            "model",
            "train.csv",
            "test.csv",
            "--target",
            "y",
            "--model",
            "m.joblib",
            "--positive",
            "1",
            "--json",
            "-",
        )
    )

    assert report["beats_baseline"].status == "pass"


def test_a_class_takes_parameters_and_is_seeded(seatrial, loans):
    forest = [
        "--model",
        "sklearn.ensemble:RandomForestClassifier",
        "--param",
        "n_estimators=3",
        "--param",
        "criterion=entropy",
    ]

    report = verdict(
        seatrial(
            "model",
            "all.csv",
            "--target",
            "y",
            "--drop",
            "sex",
            *forest,
            "--seed",
            "5",
            "--json",
            "-",
        )
    )

    parameters = report.provenance["model"]["parameters"]
    assert [parameters[name] for name in ("n_estimators", "criterion", "random_state")] == [
        "3",
        "'entropy'",
        "5",
    ]


def test_with_predictions_one_file_is_the_test_set(seatrial, loans):
    scored = pd.read_csv("scored.csv")
    scored.assign(q=1 - scored.p, y=scored.y.map({0: "<=5", 1: ">5"})).to_csv(
        "two.csv", index=False
    )

    single = verdict(
        seatrial("model", "scored.csv", "--target", "y", "--predictions", "p", "--json", "-")
    )
    mapped = verdict(
        seatrial(
            "model",
            "two.csv",
            "--target",
            "y",
            "--predictions",
            ">5=p",
            "--predictions",
            "<=5=q",
            "--json",
            "-",
        )
    )

    assert single.provenance["test"]["rows"] == 1600
    assert single.provenance["features"] == mapped.provenance["features"] == ["a", "b", "sex"]
    assert single["beats_baseline"].observed == pytest.approx(mapped["beats_baseline"].observed)
    assert single["drift"].status == "skip"


def test_exit_codes_follow_the_verdict_the_settings_and_the_flags(seatrial, loans):
    def exit_code(*flags):
        return seatrial(
            "model", "scored.csv", "--target", "y", "--predictions", "p", *flags
        ).exit_code

    assert (exit_code(), exit_code("--strict")) == (0, 0)
    assert (
        exit_code("--limit", "beats_baseline=0.9"),
        exit_code("--limit", "beats_baseline=0.9", "--strict"),
    ) == (0, 1)
    Path("pyproject.toml").write_text("[tool.seatrial.model.limits]\nbeats_baseline = [0.9, 0.8]\n")
    assert (exit_code(), exit_code("--limit", "beats_baseline=0.1,0")) == (1, 0)
    assert exit_code("--waive", "beats_baseline=agreed: a=b", "--strict") == 0
    Path("pyproject.toml").write_text("[tool.seatrial.model.limit]\ndrift = 1\n")
    assert exit_code() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.csv --target y", "nowhere.csv"),
        ("empty.csv --target y", "empty.csv"),
        ("all.csv --target why", "--target='why' is not one of"),
        ("all.csv --target y --drop c", "--drop='c'"),
        ("all.csv --target y --drop y", "another option needs"),
        ("gap.csv --target y", "gap.csv, row 3: --target 'y' is missing"),
        ("all.csv --target y --html nowhere/r.html", "there is no folder nowhere"),
        ("all.csv --target y --html r.json", "different files"),
        ("all.csv --target y --html all.csv", "all.csv is also an input"),
        ("all.csv --target y --model m.joblib", "neither a file nor"),
        ("all.csv --target y --model empty.csv", "Cannot load empty.csv"),
        (
            "all.csv --target y --model broken.py:m",
            "ZeroDivisionError: division by zero (broken.py, line 2: m = 1 / 0)",
        ),
        ("all.csv --target y --model sklearn.svm:SVCC", "Did you mean 'SVC'"),
        (f"all.csv --target y --model {LOGISTIC}", "LogisticRegression could not be fitted"),
        (f"all.csv --target y --model {LOGISTIC} --param c=1", "unexpected keyword argument 'c'"),
        ("train.csv test.csv --target y --model other.joblib", "fitted on 'z'"),
        ("scored.csv --target y --predictions p --model m", "not both"),
        ("scored.csv --target y --predictions a", "outside [0, 1]"),
        ("scored.csv --target y --predictions p --limit drift", "NAME=VALUE"),
        ("scored.csv --target y --predictions p --waive drfit=x", "Did you mean 'drift'"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(seatrial, loans, arguments, message):
    Path("empty.csv").touch()
    Path("gap.csv").write_text("a,y\n1,0\n2,\n3,1\n")
    Path("broken.py").write_text("import os\nm = 1 / 0\n")
    joblib.dump(LogisticRegression().fit(pd.DataFrame({"z": [0, 1]}), [0, 1]), "other.joblib")

    result = seatrial("model", *arguments.split(), "--json", "r.json")

    assert (result.exit_code, result.stdout, result.stderr.count("Error: ") > 0) == (2, "", True)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not Path("r.json").exists()


def test_json_on_standard_output_holds_none_of_the_models_prints(loans, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import os\nprint('loading')\n"
        "class Model:\n"
        "    def predict(self, X):\n"
        "        print('python'); os.write(1, b'compiled')\n"
        "        return 1 / (1 + 2.7 ** -X.a)\n"
    )
    command = "model train.csv test.csv --target y --model noisy.py:Model --json - --jobs 2".split()

    done = subprocess.run(
        [sys.executable, "-m", "seatrial", *command], cwd=tmp_path, capture_output=True, text=True
    )

    assert json.loads(done.stdout)["name"] == "Model"
    assert all(word in done.stderr for word in ("loading", "python", "compiled"))


def test_saved_verdicts_are_drawn_on_one_page(seatrial, loans):
    seatrial(
        "model",
        "scored.csv",
        "--target",
        "y",
        "--predictions",
        "p",
        "--name",
        "champion",
        "--json",
        "r.json",
    )

    assert seatrial("report", "r.json", "r.json", "--html", "r.html").exit_code == 0
    assert "2 verdicts" in Path("r.html").read_text()
    assert "model champion" in seatrial("report", "r.json").stdout
    assert "all.csv is not JSON" in seatrial("report", "all.csv", "--html", "x.html").stderr


def test_the_demo_finds_the_gap_by_race_and_writes_its_page(seatrial):
    result = seatrial("demo", "model")

    assert result.exit_code == 0
    assert "fairness warned" in result.stdout
    assert Path("seatrial-demo.html").stat().st_size < 500_000


def test_taiwans_row_number_is_its_only_fault(seatrial, data_dir):
    result = seatrial(
        "model",
        data_dir / "taiwan_credit.csv.gz",
        "--target",
        "default payment next month",
        "--protected",
        "SEX",
        "--favorable",
        "0",
        "--json",
        "-",
    )

    assert alarms(verdict(result)) == {"identifier_feature": ["ID"]}


def test_bike_sharing_drifts_and_leaks_unless_its_parts_are_dropped(seatrial, data_dir):
    command = [
        "model",
        data_dir / "bike_hour.csv.gz",
        "--target",
        "cnt",
        "--time",
        "dteday",
        "--json",
        "-",
    ]

    leaky, mended = (
        alarms(verdict(seatrial(*command, *flags)))
        for flags in ([], ["--drop", "casual", "--drop", "registered"])
    )

    assert leaky["target_leakage"] == ["registered"]
    assert "target_leakage" not in mended
    # The test months lack a winter, so they are warmer as well as busier.
    assert set(mended["drift"]) == {"cnt", "score", "temp", "atemp"}


def test_adults_two_spellings_are_shown_and_once_mended_it_gets_a_verdict(seatrial, data_dir):
    Path("mended.test").write_bytes(
        gzip.decompress((data_dir / "adult.test.gz").read_bytes()).replace(b"K.", b"K")
    )
    flags = [
        "--names",
        ADULT,
        "--target",
        "income",
        "--protected",
        "sex",
        "--favorable",
        ">50K",
        "--json",
        "-",
    ]

    refused = seatrial("model", data_dir / "adult.data.gz", data_dir / "adult.test.gz", *flags)

    assert refused.exit_code == 2
    assert "'>50K.'" in refused.stderr
    assert "'>50K'" in refused.stderr
    assert alarms(
        verdict(seatrial("model", data_dir / "adult.data.gz", "mended.test", *flags))
    ) == {"fairness": ["sex"]}


def test_a_protected_column_may_be_dropped_from_the_model_and_is_still_tested(seatrial, loans):
    flags = ["--target", "y", "--protected", "sex", "--drop", "sex", "--json", "-"]

    report = verdict(seatrial("model", "all.csv", *flags))

    assert report.provenance["features"] == ["a", "b"]
    assert report["fairness"].status == "pass"


@pytest.mark.parametrize("seed", range(3))
def test_the_booster_is_sound_on_a_small_table_of_counts(seatrial, loans, seed):
    counts = np.random.default_rng(0).poisson(np.exp(0.5 * loans.a)).clip(max=7)
    # A class of one row must not turn up among the test rows alone.
    counts[:3] = [8, 9, 10]
    loans.assign(y=counts).to_csv("counts.csv", index=False)

    result = seatrial("model", "counts.csv", "--target", "y", "--seed", seed)

    assert result.exit_code == 0, result.output


def test_a_page_never_overwrites_the_verdict_that_it_draws(seatrial, loans):
    seatrial("model", "scored.csv", "--target", "y", "--predictions", "p", "--json", "v.json")

    result = seatrial("report", "v.json", "--html", "v.json")

    assert result.exit_code == 2
    assert Report.load("v.json").subject == "model"
