"""Made-up files in the layouts of Binance, TradingView and Kenneth French's library."""

import re

import numpy as np
import pandas as pd
import pytest

from seatrial.io import read_backtest, read_prices, read_returns, read_table

DAYS = pd.date_range("2024-12-30", periods=4, unit="us")
CLOSES = dict(zip(DAYS, [100.5, 101.25, 99.0, 102.125], strict=True))
BINANCE = (
    "open_time,open,high,low,close,volume,close_time,quote_volume,count,"
    "taker_buy_volume,taker_buy_quote_volume,ignore\n"
)


def bars(days, per_second):
    lines = []
    for day in days:
        opens = int(day.timestamp()) * per_second
        closes = opens + 86_400 * per_second - 1
        lines.append(
            f"{opens},100.0,103.0,98.0,{CLOSES[day]:.8f},5.5,{closes},550.0,9,2.5,250.0,0\n"
        )
    return "".join(lines)


@pytest.mark.parametrize("header", ["", BINANCE])
@pytest.mark.parametrize("per_second", [1_000, 1_000_000])
def test_binance_bars(save, header, per_second):
    path = save(header + bars(DAYS, per_second), "BTCUSDT.csv")
    assert read_prices(path)["BTCUSDT"].to_dict() == CLOSES
    assert read_table(path).frame["open_time"].tolist() == list(DAYS)


def test_binance_months_join_though_their_unit_changes(tmp_path):
    (tmp_path / "BTCUSDT-1d-2024-12.csv").write_text(bars(DAYS[:2], 1_000))
    (tmp_path / "BTCUSDT-1d-2025-01.csv").write_text(BINANCE + bars(DAYS[2:], 1_000_000))
    assert read_prices(tmp_path / "BTCUSDT-1d-*.csv")["BTCUSDT-1d"].to_dict() == CLOSES


@pytest.mark.parametrize(
    "spell", [lambda day: int(day.timestamp()), "{:%Y-%m-%d}".format, "{:%FT%T}-05:00".format]
)
def test_tradingview_charts(save, spell):
    lines = [f"{spell(day)},100,103,98,{close},NaN,,7\n" for day, close in CLOSES.items()]
    path = save("time,open,high,low,close,Plot,Plot,Volume\n" + "".join(lines), "ACME.csv")
    assert read_prices(path)["ACME"].to_dict() == CLOSES
    assert read_table(path).frame.shape == (4, 8)


MONTHS = pd.date_range("2020-01", periods=30, freq="MS")
PERCENT = np.random.default_rng(0).normal(1, 5, (30, 2)).round(2)
PROSE = "This file was made from the 202401 CRSP database.\nIt has two, made-up, portfolios.\n\n"


def french(title, keys, values):
    rows = (f"{key:>6},{a:8.2f},{b:8.2f}\n" for key, (a, b) in zip(keys, values, strict=False))
    return f"  {title}\n,Food ,Games\n{''.join(rows)}\n"


def test_french_months_need_no_options(save):
    coded = np.vstack([[[1.5, -99.99], [2.5, -999]], PERCENT[2:]])
    text = french("Monthly", MONTHS.strftime("%Y%m"), coded) + french("Annual", ["2020"], PERCENT)
    path = save((PROSE + text + "Copyright 2024\n").replace("\n", "\r\n"))
    right = np.where(coded < -99, np.nan, coded)
    np.testing.assert_array_equal(read_table(path).frame[["Food", "Games"]], right)
    for options in ({}, {"percent": True, "missing": "-99.99", "skip_rows": 4, "rows": 30}):
        frame = read_returns(path, **options).frame
        np.testing.assert_allclose(frame, right / 100)
        np.testing.assert_allclose(read_backtest(path, **options).returns, right / 100)
        assert frame.index.to_period("M").equals(MONTHS.to_period("M"))


def test_french_tables_that_rival_each_other_need_one_option(save):
    keys = MONTHS.strftime("%Y%m")
    path = save(PROSE + french("By value", keys, PERCENT) + french("Equal", keys, -PERCENT))
    with pytest.raises(ValueError, match=r"By value.*Equal") as refusal:
        read_returns(path)
    choices = re.findall(r"skip_rows=(\d+)", str(refusal.value))
    for skipped, sign in zip(choices, (1, -1), strict=True):
        frame = read_returns(path, skip_rows=int(skipped)).frame
        np.testing.assert_allclose(frame, sign * PERCENT / 100)


def test_a_french_file_that_was_turned_into_fractions_is_not_divided_again(save):
    path = save(PROSE + french("Monthly", MONTHS.strftime("%Y%m"), PERCENT / 100))
    np.testing.assert_allclose(read_returns(path).frame, (PERCENT / 100).round(2))


def test_a_fault_inside_a_french_table_does_not_end_it(save):
    text = french("Monthly", MONTHS.strftime("%Y%m"), PERCENT).replace("202105", "oops\n202105")
    with pytest.raises(ValueError, match="row 22 has 1 field"):
        read_table(save(PROSE + text))


def test_every_layout_gives_each_instruments_bars(save):
    right = pd.DataFrame({"Open": [1.5, 2, 3, 4], "Close": pd.Series(CLOSES)}).rename_axis("Date")
    joined = pd.concat([right.add_suffix(" A"), 2 * right.add_suffix(" B")], axis=1, sort=True)
    long = pd.concat([(2 * right).assign(id="B"), right.assign(id="A")])
    for frame, asset in ((right, None), (joined, None), (long, "id")):
        bars = read_prices(save(frame.to_csv(), "A.csv"), asset=asset).bars
        pd.testing.assert_frame_equal(bars["A"], right, check_freq=False)
    assert read_prices(save(right.set_axis(["X", "LOW"], axis="columns").to_csv())).bars == {}


def test_an_unneeded_field_does_not_guess_its_decimal_mark(save):
    text = "Date;Open;Close;Volume\n2024-01-02;{};5;7\n"
    assert read_prices(save(text.format("1,5"))).bars["table"]["Open"].tolist() == [1.5]
    assert list(read_prices(save(text.format("1,500"))).bars["table"]) == ["Close", "Volume"]
