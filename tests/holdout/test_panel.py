import numpy as np
import pandas as pd
import pytest

from seatrial.holdout import evaluate
from seatrial.holdout.synthetic import MomentumRule, PeekingRule

DAYS = pd.bdate_range("2020-01-01", periods=600)


def score(panel, **options):
    return evaluate(MomentumRule(), panel, probe_calls=0, **options)


def as_polars(frame):
    polars = pytest.importorskip("polars")
    columns = {name: column.to_numpy() for name, column in frame.items()}
    return polars.DataFrame({"day": frame.index.to_numpy(), **columns}).reverse()


@pytest.mark.parametrize(
    "dress",
    [
        lambda frame: frame,
        lambda frame: frame.reset_index(drop=True),
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.iloc[::-1].reset_index(),
        lambda frame: frame.set_axis(DAYS.strftime("%Y-%m-%d")).iloc[::-1],
        lambda frame: frame.set_axis(DAYS.strftime("%Y-%m-%d")).iloc[::-1].reset_index(),
        lambda frame: frame.set_axis(DAYS.strftime("%Y%m%d").astype(int)).iloc[::-1],
        lambda frame: frame.set_axis(DAYS.date).iloc[::-1],
        lambda frame: frame.set_axis(DAYS.to_period("D")),
        lambda frame: frame.tz_localize("Australia/Sydney"),
        lambda frame: frame.astype("Float64"),
        lambda frame: frame.astype(object),
        lambda frame: dict(frame.items()),
        lambda frame: frame.to_dict("list"),
        as_polars,
    ],
)
def test_every_form_of_a_panel_gives_the_same_result(panel, dress):
    assert score(dress(pd.DataFrame(panel, DAYS))) == score(panel)


@pytest.mark.parametrize("index", [None, DAYS])
def test_each_instrument_is_split_over_its_own_span(peer, panel, index):
    spans = {"SYN_00": slice(0, 600), "SYN_01": slice(250, 600), "SYN_02": slice(30, 411)}
    ragged = {name: panel[name][span] for name, span in spans.items()}
    padded = pd.DataFrame({name: pd.Series(panel[name])[span] for name, span in spans.items()})
    padded = padded if index is None else padded.set_axis(index).astype("Float64")
    alone = [c for name in spans for c in peer.evaluate(MomentumRule(), {name: ragged[name]}).cells]

    found = score(ragged)

    assert [c.test.sharpe for c in found.cells] == pytest.approx([c.test.sharpe for c in alone])
    assert score(padded) == found


def test_empty_dates_are_dropped_and_counted(panel):
    frame = pd.DataFrame(panel, DAYS)
    frame.iloc[[0, 50, 51, 400], 1] = np.nan
    before = frame.copy()

    with pytest.warns(UserWarning, match="3 empty dates of 'SYN_01'"):
        found = score(frame)

    assert found == score({name: column.dropna().to_numpy() for name, column in frame.items()})
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("value", [0, -37.63, np.inf])
def test_a_bad_price_is_named_by_instrument_row_and_date(panel, value):
    panel["SYN_01"][:10] = np.nan
    panel["SYN_01"][42] = value

    with pytest.raises(ValueError, match=f"'SYN_01'.* row 42 is {value}"):
        score(panel)
    with pytest.raises(ValueError, match=r"'SYN_01'.* row 557 \(2020-02-28\)"):
        score(pd.DataFrame(panel, DAYS).iloc[::-1])


def test_a_gap_inside_undated_prices_is_refused(panel):
    panel["SYN_02"][42] = np.nan

    with pytest.raises(ValueError, match=r"'SYN_02'.* row 42 is nan"):
        score(panel)


def test_a_leak_is_named_by_its_date_or_the_callers_row(panel):
    panel["SYN_00"][:200] = np.nan
    frame = pd.DataFrame(panel, DAYS)

    assert "SYN_00 at bar 139 (row 339)" in evaluate(PeekingRule(), panel).rules[0].detail
    assert f"bar 139 ({DAYS[339].date()})" in evaluate(PeekingRule(), frame).rules[0].detail


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda f: f.iloc[[*range(9), *range(8, 600)]], ValueError, "'SYN_00'.*01-13.*8 and row 9"),
        (lambda f: f.set_axis(DAYS.where(DAYS[5] != DAYS)), ValueError, "no date in row 5"),
        (lambda f: f.set_axis(["a", "b", "a"], axis=1), ValueError, "column named 'a'"),
        (lambda f: f.set_axis(["High", "Low", "Close"], axis=1), ValueError, "one instrument"),
        (lambda f: pd.concat({"Close": f}, axis=1), ValueError, "levels of columns"),
        (lambda f: f.assign(gone=np.nan), ValueError, "'gone' are all missing"),
        (lambda f: f.assign(sector="oil"), TypeError, "'sector' must hold prices"),
        (lambda f: {"a": f["SYN_00"], "b": np.ones(600)}, ValueError, "'a' has dates and 'b'"),
        (lambda f: {"a": f["SYN_00"], "b": f["SYN_01"][:20]}, ValueError, "'b' has 20 bar"),
        (lambda f: {"a": np.ma.masked_equal([1, 2, 3], 2)}, ValueError, "row 1 is nan"),
        (lambda f: {}, ValueError, "no instruments"),
        (lambda f: {1: f["SYN_00"]}, TypeError, "keys"),
        (lambda f: f.to_numpy(), TypeError, "mapping"),
    ],
)
def test_a_bad_panel_is_explained(panel, spoil, error, message):
    with pytest.raises(error, match=message):
        score(spoil(pd.DataFrame(panel, DAYS)))


@pytest.mark.parametrize(
    ("frequency", "periods"), [("B", 252), ("D", 365), ("W", 52), ("ME", 12), ("h", 8770)]
)
def test_dates_give_the_periods_in_a_year_unless_they_are_set(panel, frequency, periods):
    frame = pd.DataFrame(panel, pd.date_range("1990", periods=600, freq=frequency))

    assert score(frame) == score(panel, periods_per_year=periods)
    assert score(frame, periods_per_year=252.0) == score(panel)


def test_mixed_calendars_warn(panel):
    series = {name: pd.Series(prices, DAYS) for name, prices in panel.items()}
    series["SYN_00"].index = pd.date_range("2020", periods=600)

    with pytest.warns(UserWarning, match="252 periods a year, though 'SYN_00' has 365"):
        score(series)
