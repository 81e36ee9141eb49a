"""Python's readers and the commands are two doors to the same reading."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import seatrial
from seatrial import io, walkforward
from seatrial._cli import main
from seatrial.holdout.synthetic import MomentumRule
from seatrial.walkforward.baselines import EqualWeight

RULE = ["seatrial.holdout.synthetic:MomentumRule", "--param", "lookback=5"]
EQUAL = "seatrial.walkforward.baselines:EqualWeight"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def returns():
    dates = pd.date_range("2005-01-31", periods=120, freq="ME", name="Date")
    values = np.random.default_rng(0).normal(0.01, 0.05, (120, 2)).round(4)
    return pd.DataFrame(values, dates, ["ACME", "LOW"])


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def assert_same_report(report, *arguments):
    printed = run(*arguments, "--json", "-")
    report.save("python.json")
    by_command, by_python = json.loads(printed.stdout), json.loads(Path("python.json").read_text())
    assert by_command["checks"] == by_python["checks"]
    for key in ("files", "sources", "reading", "data"):
        assert by_command["provenance"].get(key) == by_python["provenance"].get(key)
    return by_python["provenance"]


def test_a_table_comes_with_its_notes(tmp_path):
    (tmp_path / "t.csv").write_text("Loans\nDay;Amount\n14.03.2024;1.012,50\n13.03.2024;7,25\n")

    table = io.read_table("t.csv")

    days = list(pd.date_range("2024-03-13", periods=2))
    assert table.frame.to_dict("list") == {"Day": days, "Amount": [7.25, 1012.5]}
    assert all(note in run("table", "t.csv").stderr for note in table.notes)
    assert any("reversed" in note for note in table.notes)


def test_a_time_of_day_keeps_its_column_in_a_plain_table(tmp_path):
    (tmp_path / "t.csv").write_text("Date,Time,x\n2024-03-13,10:00,2\n2024-03-13,09:00,1\n")

    frame = io.read_table("t.csv").frame

    assert frame[["Time", "x"]].to_dict("list") == {"Time": ["09:00", "10:00"], "x": [1, 2]}


def test_prices_get_one_verdict_and_one_provenance_by_either_door(returns):
    prices = (100 * (1 + returns).cumprod()).round(2)
    for name, closes in prices.items():
        bars = pd.DataFrame({"Open": closes + 1, "Close": closes, "Rating": "buy"})
        bars[::-1].to_csv(f"{name}.csv", sep=";", decimal=",")

    read = io.read_prices(["ACME.csv", "LOW.csv"], decimal=",")
    report = seatrial.validate_strategy(MomentumRule(5), read, probe_calls=0)

    pd.testing.assert_frame_equal(read.frame, prices, check_freq=False)
    flags = "ACME.csv LOW.csv --decimal , --probe-calls 0".split()
    provenance = assert_same_report(report, "strategy", *RULE, *flags)
    assert provenance["sources"]["LOW"] == "LOW.csv: Close"
    assert provenance["reading"]["options"] == {"decimal": ","}
    assert any("'Rating'" in note for note in provenance["reading"]["notes"])


def test_returns_get_one_verdict_and_one_provenance_by_either_door(returns):
    (100 * returns).assign(RF=0.25, note="fine").to_csv("r.csv")

    read = io.read_returns("r.csv", percent=True, risk_free="rf")
    report = seatrial.validate_estimator(EqualWeight(), read, max_calls=20)

    np.testing.assert_allclose(
        walkforward.as_view(read).returns_frame(), returns - 0.0025, 0, 1e-15
    )
    flags = "r.csv --percent --risk-free rf --max-calls 20".split()
    provenance = assert_same_report(report, "estimator", EQUAL, *flags)
    assert provenance["reading"]["options"] == {"percent": True, "risk_free": "rf"}
    assert any("'note'" in note for note in provenance["reading"]["notes"])


def test_a_series_gets_one_verdict_and_one_provenance_by_either_door(returns):
    returns.sample(frac=1, random_state=0).to_csv("r.csv")

    read = io.read_series("r.csv", columns="low", form="array")
    report = seatrial.validate_causality(np.cumsum, read, max_calls=40)

    assert read.data.tolist() == returns["LOW"].tolist()
    flags = "r.csv --column low --as array --max-calls 40".split()
    provenance = assert_same_report(report, "causality", "numpy:cumsum", *flags)
    assert any("sorted" in note for note in provenance["reading"]["notes"])


def test_log_returns_come_back_simple_and_a_lag_of_zero_is_recorded(returns):
    np.log1p(returns).to_csv("r.csv")

    read = io.read_returns("r.csv", log=True, features="r.csv", lag=0)

    np.testing.assert_allclose(read.frame, returns, atol=1e-15)
    assert read.provenance["reading"]["options"] == {"log": True, "features": "r.csv", "lag": 0}


@pytest.mark.parametrize(
    ("spoil", "keyword", "flag"),
    [
        (lambda r: 100 * r, "percent=True", "--percent"),
        (lambda r: r.assign(LOW=-99.99), "missing=-99.99", "--missing -99.99"),
        (lambda r: 1 + r, "columns=", "--column"),
        (lambda r: r.stack().rename("ret").reset_index(level=1), "asset=", "--asset"),
        (lambda r: r[:2].set_axis(["01/02/2020", "01/03/2020"]), "date_format=", "--date-format"),
    ],
)
def test_a_refusal_spells_the_option_as_its_caller_would(returns, spoil, keyword, flag):
    spoil(returns).to_csv("r.csv", index_label="Date")

    printed = run("estimator", EQUAL, "r.csv").stderr
    with pytest.raises(ValueError, match=keyword) as raised:
        io.read_returns("r.csv")

    assert flag in printed
    assert keyword not in printed
    assert " --" not in str(raised.value)


def test_a_missing_code_can_be_given_as_a_number(returns):
    returns.iloc[5, 0] = -99.99
    returns.to_csv("r.csv")

    assert io.read_returns("r.csv", missing=-99.99).frame.isna().sum().tolist() == [1, 0]


def test_a_misspelt_option_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'skip_rows'"):
        io.read_table("t.csv", skiprows=2)


@pytest.mark.parametrize("form", ["%Y%m", "%Y-%m", "%b %Y", "%YM%m"])
def test_a_months_feature_is_not_known_before_the_month_ends(returns, form):
    days = pd.bdate_range("2005-02-01", periods=200, name="Date")
    pd.DataFrame({"ACME": np.resize([0.01, -0.01], 200)}, days).to_csv("daily.csv")
    months = pd.DataFrame({"x": np.arange(120) + 0.5}, returns.index)
    months.set_axis(months.index.strftime(form)).to_csv("macro.csv")

    view = walkforward.as_view(io.read_returns("daily.csv", features="macro.csv", lag=0))

    assert view.features_frame()["x"].tolist() == [months["x"].asof(day) for day in days]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("month", "ME"), ("month", "MS"), ("month", "month"), ("BME", "month"), ("MS", "month")],
)
def test_monthly_files_meet_in_the_same_month_however_they_are_stamped(returns, ours, theirs):
    for name, stamp in {"returns.csv": ours, "features.csv": theirs}.items():
        dates = returns.index.strftime("%Y%m")
        if stamp != "month":
            dates = pd.date_range("2005-01-01", periods=120, freq=stamp, name="Date")
        returns.set_axis(dates).to_csv(name)

    view = walkforward.as_view(io.read_returns("returns.csv", features="features.csv"))

    np.testing.assert_array_equal(view.features_frame(), returns)


@pytest.mark.parametrize("names", [["A"], ["A", "B"]])
def test_a_rule_finds_the_close_of_a_file_that_has_nothing_else(tmp_path, names):
    def rule(bars):
        return np.sign(bars["Close"].diff(5))

    rng, days = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=400, name="Date")
    frames = {x: pd.DataFrame({"Close": 100 + rng.normal(size=400).cumsum()}, days) for x in names}
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv")
    read = io.read_prices([tmp_path / f"{name}.csv" for name in names])

    from_files, from_frames = (
        seatrial.validate_strategy(rule, x, probe_calls=0) for x in (read, frames)
    )

    assert from_files.metrics == from_frames.metrics != {}


def test_an_hour_that_the_clocks_repeat_is_refused_with_the_option_that_keeps_it(tmp_path):
    times = pd.date_range("2023-11-04 22:00", periods=8, freq="h", tz="America/New_York")
    pd.DataFrame({"time": times, "close": np.arange(10.0, 18)}).to_parquet(tmp_path / "a.parquet")

    with pytest.raises(ValueError, match="timezone='UTC'"):
        io.read_prices(tmp_path / "a.parquet")
    assert io.read_prices(tmp_path / "a.parquet", timezone="UTC")["a"].tolist() == [*range(10, 18)]
