import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from seatrial import validate_strategy
from seatrial._cli import main
from seatrial._cli.strategy import command
from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, make_panel
from seatrial.io import read_prices

MOMENTUM = "seatrial.holdout.synthetic:MomentumRule"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def closes():
    days = pd.bdate_range("2020-01-01", periods=300, name="Date")
    frame = pd.DataFrame(make_panel(3, n_instruments=3, n_bars=300), days).round(4)
    frame.iloc[:40, 1] = np.nan
    return frame.set_axis(["ACME", "BRK-B", "LOW"], axis="columns")


def bars(close):
    unadjusted = close * np.linspace(1.5, 1, len(close))
    fields = {"Open": unadjusted * 0.999, "High": unadjusted * 1.01, "Low": unadjusted * 0.99}
    return pd.DataFrame({**fields, "Close": unadjusted, "Adj Close": close, "Volume": 1000})


def wide(closes):
    closes.iloc[::-1].to_csv("p.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    return ["p.csv"]


def long(closes):
    frame = pd.concat(
        {name: bars(each).dropna() for name, each in closes.items()}, names=["Ticker"]
    )
    frame.to_csv("p.csv")
    return ["p.csv", "--asset", "ticker"]


def one_each(closes):
    for name, each in closes.items():
        bars(each).dropna().to_csv(f"{name}.csv.gz")
    return [f"{name}.csv.gz" for name in closes]


def by_ticker(closes, swap=False):
    frame = pd.concat({name: bars(each) for name, each in closes.items()}, axis=1, sort=True)
    frame = frame.rename_axis(columns=["Ticker", "Price"])
    (frame.swaplevel(axis="columns") if swap else frame).to_csv("p.csv")
    return ["p.csv"]


def by_field(closes):
    return by_ticker(closes, swap=True)


def undated(closes):
    closes.reset_index(drop=True).to_csv("p.csv")
    return ["p.csv"]


def run(*arguments, rule=MOMENTUM):
    return CliRunner().invoke(main, ["strategy", rule, "--probe-calls", "0", *arguments])


def verdict(*arguments):
    result = run(*arguments, "--json", "report.json")
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(Path("report.json").read_bytes())


def details(document):
    return {check["name"]: check["detail"] for check in document["checks"]}


@pytest.mark.parametrize("save", [wide, long, one_each, by_ticker, by_field, undated])
def test_every_layout_gives_the_verdict_of_the_library(closes, save):
    expected = validate_strategy(MomentumRule(), closes, probe_calls=0).to_dict()

    found = verdict(*save(closes))

    assert details(found) == details(expected)
    assert found["provenance"]["data"]["instruments"] == list(closes)


def test_every_option_of_evaluate_has_a_flag_that_reaches_it(closes):
    options = {
        "n_periods": 2,
        "train_fraction": 0.6,
        "gap": 3,
        "periods_per_year": 250,
        "fees": 0.001,
        "min_trades_per_parameter": 5,
        "min_positive_test_fraction": 0.1,
        "min_sharpe_retention": 0.2,
        "probe_calls": 10,
        "trials": 4,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]

    found = verdict(*wide(closes), *flags, "--allow-large-train", "--param", "lookback=7")

    assert found["provenance"]["options"] == options
    assert found["provenance"]["strategy"]["parameters"] == {"lookback": "7"}
    missing = set(inspect.signature(evaluate).parameters) - {each.name for each in command.params}
    assert missing == {"strategy", "panel"}


def test_the_choice_of_price_is_told_and_can_be_changed(closes):
    files = one_each(closes)

    assert "ACME.csv.gz: took prices from 'Adj Close'" in run(*files).stderr
    assert verdict(*files, "--column", "open")["provenance"]["sources"]["LOW"] == "LOW.csv.gz: Open"
    sources = verdict(*by_field(closes), "--column", "close")["provenance"]["sources"]
    assert sources == {name: f"p.csv: Close {name}" for name in closes}
    sources = verdict(*wide(closes), "--column", "low", "--column", "ACME")["provenance"]["sources"]
    assert list(sources) == ["LOW", "ACME"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("yahoo-download.csv", {"yahoo-download": "Adj Close"}),
        ("yfinance-history.csv", {"yfinance-history": "Close"}),
        ("yfinance-one.csv", {"ACME": "Close ACME"}),
        ("yfinance-two.csv", {"ACME": "Close ACME", "BOLT": "Close BOLT"}),
        ("stooq-daily.csv", {"stooq-daily": "Zamkniecie"}),
        ("stooq-bulk.txt", {"stooq-bulk": "<CLOSE>"}),
        ("nasdaq.csv", {"nasdaq": "Close/Last"}),
        ("investing.csv", {"investing": "Price"}),
    ],
)
def test_vendors_files(data_dir, name, expected):
    date_format = "%m/%d/%Y" if name == "nasdaq.csv" else None

    found = read_prices(data_dir / "intake" / name, date_format=date_format)

    sources = found.provenance["sources"]
    assert {name: source.rpartition(": ")[2] for name, source in sources.items()} == expected


def test_files_with_the_same_heading_are_different_instruments(closes):
    for name in ("ACME", "LOW"):
        closes[name].rename("Value").to_csv(f"{name}.csv")

    found = verdict("ACME.csv", "LOW.csv")["provenance"]["data"]["instruments"]

    assert found == ["Value (ACME.csv)", "Value (LOW.csv)"]
    assert "given twice" in run("LOW.csv", "LOW.csv").stderr


def refusal(*arguments, **options):
    result = run(*arguments, **options)
    assert result.exit_code == 2
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("save", "row"), [(wide, 201), (long, 362), (one_each, 62)])
def test_a_bad_price_is_named_by_the_files_own_row(closes, save, row):
    closes.iloc[100, 1] = 0

    assert f"row {row}: the price of 'BRK-B' is 0" in refusal(*save(closes))


@pytest.mark.parametrize("save", [long, one_each])
def test_a_repeated_date_is_named_by_the_files_own_rows(closes, save):
    closes = closes.rename(index={closes.index[9]: closes.index[8]})

    assert "row 11 repeats the date 2020-01-13 of 'ACME', from row 10" in refusal(*save(closes))


def test_ambiguous_files_are_refused_with_the_option_that_settles_them(closes):
    assert "--asset 'Ticker'" in refusal(long(closes)[0])
    assert "one column holds the prices" in refusal(*long(closes), "--column=Open", "--column=Low")
    assert "Did you mean 'ACME'" in refusal(*wide(closes), "--column", "ACNE")

    bars(closes["ACME"]).iloc[:, :4].set_axis(list("OHLC"), axis="columns").to_csv("p.csv")
    assert "Name the prices with --column" in refusal("p.csv")

    closes.assign(**{"ACME volume": 1000}).to_csv("p.csv")
    assert "Name the prices with --column" in refusal("p.csv")

    closes.assign(Ticker="ACME", Volume=1000)[["Ticker", "Volume"]].to_csv("p.csv")
    assert "Name it with --column" in refusal("p.csv", "--asset", "Ticker")

    closes.set_axis(range(43831, 44131)).to_csv("p.csv")
    assert "--date" in refusal("p.csv")


def test_an_exception_in_the_rule_is_shown_with_its_own_line(closes, tmp_path):
    (tmp_path / "broken_rule.py").write_text(
        "class Rule:\n"
        "    n_parameters = 1\n"
        "    def positions(self, prices):\n"
        "        return prices[1:] - prices\n"
    )

    message = refusal(*wide(closes), rule="broken_rule.py:Rule")

    assert "'ACME'" in message
    assert "broken_rule.py, line 4: return prices[1:] - prices" in message


def test_a_page_of_500_leaking_instruments_stays_light():
    days = pd.bdate_range("2020-01-01", periods=420, name="Date")
    pd.DataFrame(make_panel(0, n_instruments=500, n_bars=420), days).round(3).to_csv("prices.csv")

    result = run("prices.csv", "--html", "page.html", rule="seatrial.holdout.synthetic:PeekingRule")

    page = Path("page.html").read_bytes()
    assert result.exit_code == 1
    assert b"Look-ahead on SYN_499" in page
    assert len(page) < 500_000


@pytest.mark.parametrize(
    ("names", "left"),
    [
        (["ACME", "LAST", "BRK"], "'ACME' and 'BRK'"),
        (["Gold price", "Oil price", "Gold miners"], "'Gold miners'"),
    ],
)
def test_no_column_that_could_be_an_instrument_is_left_out_in_silence(closes, names, left):
    closes.set_axis(names, axis="columns").to_csv("p.csv")

    assert f"left out {left}." in run("p.csv").stderr


def test_an_empty_adjusted_close_gives_way_to_the_close(closes):
    bars(closes["ACME"]).assign(**{"Adj Close": np.nan}).to_csv("ACME.csv")

    assert verdict("ACME.csv")["provenance"]["sources"] == {"ACME": "ACME.csv: Close"}
    assert "left out 'Adj Close'." in run("ACME.csv").stderr


def test_a_long_file_is_refused_if_it_would_be_huge_as_dates_by_assets():
    dates = pd.date_range("2000-01-01", periods=400)
    pd.DataFrame({"date": dates, "id": range(400), "close": 1.5}).to_csv("long.csv", index=False)
    with pytest.raises(ValueError, match=r"400 dates by 400 values of 'id'.*max.size"):
        read_prices("long.csv", max_size=1, asset="id")
