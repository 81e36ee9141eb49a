"""Every door reads the same times from every spelling, and counts the same year."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import seatrial
from seatrial import walkforward as wf
from seatrial._cli import main
from seatrial._demo.prices import index_prices
from seatrial.causality import assert_causal, probe
from seatrial.holdout.synthetic import MomentumRule

N = 72
NOISE = np.random.default_rng(0).normal(0, 0.01, 6000)


def written(form, dtype=str):
    return lambda dates: {"when": dates.strftime(form).astype(dtype)}


def two_columns(day, clock, dtype=str):
    return lambda dates: {
        "when": dates.strftime(day).astype(dtype),
        "Time": dates.strftime(clock).astype(dtype),
    }


# A calendar, its bars a year, and the columns that spell it. "when" gives nothing away.
SPELLINGS = {
    "stamps": ("B", 252, lambda dates: {"when": dates}),
    "hourly stamps": ("h", 8770, lambda dates: {"when": dates}),
    "fortnightly stamps": ("14D", 26.1, lambda dates: {"when": dates}),
    "date objects": ("B", 252, lambda dates: {"when": dates.date}),
    "periods": ("MS", 12, lambda dates: {"when": dates.to_period("M")}),
    "ISO text": ("B", 252, written("%Y-%m-%d")),
    "day first": ("B", 252, written("%d/%m/%Y")),
    "month first": ("B", 252, written("%m/%d/%Y")),
    "years": ("YS", 1, written("%Y", int)),
    "YYYYMM": ("MS", 12, written("%Y%m", int)),
    "YYYY.MM": ("MS", 12, written("%Y.%m", float)),
    "YYYYMMDD": ("B", 252, written("%Y%m%d", int)),
    "1990Q1": ("QS", 4, lambda dates: {"when": dates.to_period("Q").astype(str)}),
    "1Q1990": ("QS", 4, lambda dates: {"when": dates.to_period("Q").strftime("%qQ%Y")}),
    "FY1990": ("YS", 1, written("FY%Y")),
    "2020-W02": ("W-MON", 52, written("%G-W%V")),
    "Unix seconds": ("B", 252, lambda dates: {"when": dates.as_unit("s").asi8}),
    "Unix milliseconds": ("h", 8770, lambda dates: {"when": dates.as_unit("ms").asi8}),
    "date and time": ("h", 8770, two_columns("%Y.%m.%d", "%H:%M")),
    "date and time as numbers": ("h", 8770, two_columns("%Y%m%d", "%H%M%S", int)),
}
PERIOD_OF = {"W-MON": "W", "MS": "M", "QS": "Q", "YS": "Y"}
CODE = """
from seatrial.holdout.synthetic import MomentumRule
from seatrial.walkforward.baselines import EqualWeight

rule, estimator = MomentumRule(3), EqualWeight()

def lead(table):
    return table["x"].shift(-1)
"""


def prices(n):
    return (100 * np.exp(NOISE[:n].cumsum())).round(4)


def lead(table):
    return table["x"].shift(-1)


def try_rule(panel, **options):
    return seatrial.validate_strategy(MomentumRule(3), panel, probe_calls=0, **options)


def sharpe_year(view):
    """Return the length of year that a Sharpe ratio of the view's returns was scaled by."""
    splitter = wf.WalkForwardSplitter(min_train=2, test_size=len(view.calendar) - 3)
    output = wf.backtest_weights(wf.baselines.EqualWeight(), view, splitter, method="m")
    earned = output.strategy_returns()
    sharpe = wf.SharpeEvaluator().evaluate(output)["value"].item()
    return (sharpe * earned.std() / earned.mean()) ** 2


class Spelt:
    def __init__(self, frequency, year, spell):
        start = "1926" if frequency == "YS" else "2005"
        self.dates = pd.date_range(start, periods=N, freq=frequency)
        self.year, self.period = year, PERIOD_OF.get(frequency)
        self.keys = list(spell(self.dates))
        self.prices = pd.DataFrame({**spell(self.dates), "x": prices(N)})
        self.returns = self.prices.assign(x=NOISE[:N].round(5))
        self.luck = try_rule(pd.Series(prices(N), self.dates))["luck"].observed

    def spans(self, data):
        """Tell whether a report's dates lie in the first and the last bar."""
        ends = pd.to_datetime([data["first_date"], data["last_date"]], format="ISO8601")
        period = self.period or "D"
        return ends.to_period(period).equals(self.dates[[0, -1]].to_period(period))


@pytest.fixture(scope="module", params=SPELLINGS)
def spelt(request):
    return Spelt(*SPELLINGS[request.param])


@pytest.fixture(params=["column", "index"])
def placed(request, spelt):
    return lambda table: table if request.param == "column" else table.set_index(spelt.keys)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "timed.py").write_text(CODE)

    def run(table, *arguments):
        table.to_csv("table.csv", index=False)
        done = CliRunner().invoke(main, [*arguments, "--json", "-"], catch_exceptions=False)
        assert done.exit_code in (0, 1), done.stderr
        report = json.loads(done.stdout)
        return report["provenance"], {check["name"]: check for check in report["checks"]}

    return run


def test_a_rule_is_tried_on_the_same_bars(spelt, placed):
    report = try_rule(placed(spelt.prices[::-1]))
    data = report.provenance["data"]

    assert (data["instruments"], spelt.spans(data)) == (["x"], True)
    assert "'when'" in data["clock"]
    assert report.provenance["options"]["periods_per_year"] == spelt.year
    assert report["luck"].observed == spelt.luck


def test_the_probe_steps_through_the_same_bars(spelt, placed):
    report = seatrial.validate_causality(lead, placed(spelt.prices), max_calls=12)

    assert not report.passed
    assert spelt.spans(report.provenance["data"])
    assert "'when'" in report.provenance["data"]["clock"]
    with pytest.raises(ValueError, match="time order"):
        probe(lead, placed(spelt.prices[::-1]))


@pytest.mark.parametrize("renumber", [False, True])
def test_a_warm_up_is_no_leak(spelt, placed, renumber):
    def trailing(table):
        kept = table.assign(x=table["x"].rolling(3).mean()).dropna()
        return kept.reset_index(drop="when" in kept) if renumber else kept

    assert_causal(trailing, placed(spelt.prices), max_calls=8)


def test_views_hold_the_same_bars(spelt, placed):
    wide = wf.TimeSeriesView(placed(spelt.returns))
    long = placed(spelt.returns.assign(asset="a"))
    panel = wf.CrossSectionView(long, chars=[], ret="x", date_col="when")

    # A period's return is known on its last day.
    known = spelt.dates
    if spelt.period:
        known = known.to_period(spelt.period).to_timestamp(how="end").normalize()
    assert wide.assets == ["x"]
    assert wide.calendar.tolist() == panel.calendar.tolist() == known.tolist()
    assert sharpe_year(wide) == pytest.approx(spelt.year)


def test_a_model_is_judged_on_the_same_times(spelt, placed):
    seen = []

    def times(case, limit):
        seen.extend(case.test.times)
        return seatrial.Check("times", seatrial.Status.PASS, "Seen.")

    table = placed(spelt.returns.rename(columns={"x": "y"}).assign(f=NOISE[N : 2 * N]))
    scores = seatrial.Predictions("f")
    report = seatrial.validate_model(scores, None, table, target="y", time="when", checks=[times])

    assert seen == spelt.dates.tolist()
    assert "'when'" in report.provenance["clock"]


def test_train_and_test_may_spell_their_dates_differently(spelt):
    seen = []

    def times(case, limit):
        seen.extend([*case.train.times, *case.test.times])
        return seatrial.Check("times", seatrial.Status.PASS, "Seen.")

    test = spelt.returns.rename(columns={"x": "y"}).assign(f=NOISE[N : 2 * N])
    earlier = pd.date_range("1980-01-01", periods=N)
    train = pd.DataFrame({"when": earlier, "y": NOISE[:N], "f": NOISE[N : 2 * N]})
    train = train.reindex(columns=test.columns)
    seatrial.validate_model(
        seatrial.Predictions("f"), train, test, target="y", time="when", checks=[times]
    )

    assert seen == [*earlier, *spelt.dates]


def test_the_commands_read_the_same_bars(spelt, command):
    newest_first = spelt.prices[::-1]

    about, checks = command(
        newest_first, "strategy", "timed.py:rule", "table.csv", "--probe-calls", "0"
    )
    assert spelt.spans(about["data"])
    assert about["options"]["periods_per_year"] == spelt.year
    assert checks["luck"]["observed"] == pytest.approx(spelt.luck)

    about, checks = command(
        newest_first, "causality", "timed.py:lead", "table.csv", "--max-calls", "12"
    )
    assert spelt.spans(about["data"])
    assert checks["no_lookahead"]["status"] == "fail"

    arguments = ("estimator", "timed.py:estimator", "table.csv", "--max-calls", "4")
    about, _ = command(spelt.returns[::-1], *arguments)
    assert (spelt.spans(about["data"]), about["data"]["assets"]) == (True, 1)


def test_the_model_command_splits_at_the_same_time(spelt, command):
    table = spelt.returns.assign(y=spelt.returns["x"] + NOISE[N : 2 * N])[::-1]
    arguments = ("model", "table.csv", "--target", "y", "--model", "sklearn.dummy:DummyRegressor")

    about, _ = command(table, *arguments, "--time", "when")

    assert (about["train"]["rows"], about["test"]["rows"]) == (50, 22)
    assert str(spelt.dates[50].date()) in " ".join(about["notes"])


@pytest.fixture
def firms():
    index = pd.MultiIndex.from_product([list("abcd"), range(1990, 2002)], names=["firm", "year"])
    return pd.DataFrame({"x": prices(48)}, index)


def next_value(panel):
    return panel.groupby("firm")["x"].shift(-1)


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    ("time", "first", "options"),
    [
        ("year", 1990, {}),
        ("period", 1, {}),
        ("fy", 1990, {"time": "fy"}),
        ("wave", 1, {"time": "wave", "asset": "firm"}),
    ],
)
def test_a_panel_is_probed_along_its_years(firms, flat, time, first, options):
    panel = firms.rename(lambda year: year - 1990 + first, level=1).rename_axis(["firm", time])
    panel = panel.reset_index() if flat else panel

    assert [leak.reach for leak in probe(next_value, panel, max_calls=40, **options).leaks] == [1]
    assert_causal(lambda d: d.groupby(time)["x"].rank(), panel, max_calls=20, **options)


def test_a_clock_that_cannot_be_told_is_asked_for(firms):
    other_names = firms.rename_axis(["firm", "fy"])
    numbered = other_names.rename(lambda year: year - 1990, level=1)
    for panel in (other_names, other_names.reset_index(), numbered):
        with pytest.raises(ValueError, match="time="):
            probe(next_value, panel)


def test_the_command_is_told_a_panels_time_and_asset(firms, command):
    panel = firms.rename(lambda year: year - 1990, level=1).rename_axis(["firm", "wave"])
    arguments = ("causality", "timed.py:lead", "table.csv", "--max-calls", "12")

    about, _ = command(panel.reset_index(), *arguments, "--time", "wave", "--asset", "firm")

    assert "'wave'" in about["data"]["clock"]


def test_a_year_and_its_quarter_are_one_time():
    table = pd.DataFrame({"year": np.arange(40) // 4 + 1990, "quarter": np.arange(40) % 4 + 1})
    table["x"] = prices(40)

    assert probe(lambda d: d.groupby("year")["x"].transform("last"), table, max_calls=40).leaks


@pytest.mark.parametrize(
    "column",
    [pd.date_range("2005", periods=N, freq="MS").strftime("%d/%m/%Y"), np.arange(N) * 7 + 43831],
    ids=["two readings", "a spreadsheet's days"],
)
def test_what_could_be_the_time_is_never_traded(column):
    with pytest.raises(ValueError, match="'when'"):
        try_rule(pd.DataFrame({"when": column, "x": prices(N)}))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from([1990, 2010.05, 201006, 20100615, 1.3e9]), st.integers(0, 99), st.booleans())
def test_prices_as_large_as_dates_stay_prices(level, start, whole):
    values = level * np.exp(NOISE[start : start + N].cumsum())
    panel = pd.DataFrame({"T": values.astype(int) if whole else values.round(2)})

    assert try_rule(panel).provenance["data"]["instruments"] == ["T"]


@pytest.mark.parametrize("tick", [1, 0.25])
def test_prices_that_fill_a_range_of_years_stay_prices(tick):
    panel = pd.DataFrame({"future": 2000 + tick * np.sign(NOISE[:500]).cumsum()})

    assert try_rule(panel).provenance["data"]["instruments"] == ["future"]


@pytest.mark.parametrize("dtype", [str, object])
@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_late_bars_tell_the_day_from_the_month(form, dtype):
    dates = pd.date_range("2020-01-10", periods=len(NOISE), freq="min")
    table = pd.DataFrame({"when": dates.strftime(form).astype(dtype), "x": prices(len(dates))})
    data, same = (try_rule(x).provenance["data"] for x in (table, table.assign(when=dates)))

    assert (data["first_date"], data["last_date"]) == (same["first_date"], same["last_date"])
    with pytest.raises(ValueError, match="'when'"):
        try_rule(table[:4000])


def test_a_clock_is_found_though_thousands_of_rows_share_its_first_time(spelt):
    table = spelt.prices.loc[spelt.prices.index.repeat([2500] + [1] * (N - 1))]
    table = table.reset_index(drop=True).assign(x=prices(len(table)))
    if spelt.period == "Y":  # Shared years are the clock only if they are called so.
        table = table.rename(columns={"when": "year"})

    report = seatrial.validate_causality(lambda rows: rows["x"], table, max_calls=4)

    assert spelt.spans(report.provenance["data"])


def test_a_long_table_is_the_same_panel():
    wide = pd.DataFrame(prices(2 * N).reshape(2, N).T, pd.bdate_range("2005", periods=N), [*"ab"])
    long = wide.stack().rename_axis(["day", "id"]).rename("close")
    coded = long.reset_index().assign(id=np.tile([7, 8], N))
    luck = try_rule(wide)["luck"].observed

    assert try_rule(long)["luck"].observed == try_rule(long.reset_index())["luck"].observed == luck
    assert try_rule(coded, time="day", asset="id")["luck"].observed == luck


@pytest.mark.parametrize("stamps", [("W-MON", "W-FRI"), ("MS", "BME"), ("QS", "QE")])
def test_bars_of_one_period_count_once_however_they_are_stamped(stamps):
    early, late = (pd.date_range("2001", periods=N, freq=each) for each in stamps)
    a, b = prices(2 * N).reshape(2, N)

    apart, together = (
        try_rule({"a": pd.Series(a, dates), "b": pd.Series(b, late)})["luck"]
        for dates in (early, late)
    )

    assert (apart.observed, apart.detail) == (together.observed, together.detail)


def test_a_months_rate_is_taken_from_that_months_return():
    starts, ends = (pd.date_range("2001", periods=N, freq=each) for each in ("MS", "ME"))
    rates = pd.Series(np.arange(N) / 1e5, starts)

    view = wf.TimeSeriesView(pd.DataFrame({"x": NOISE[:N]}, ends), risk_free=rates)

    assert view.returns_frame()["x"].tolist() == (NOISE[:N] - rates).tolist()


def sessions(days, bars, step, opening="9h30min"):
    starts = days + pd.Timedelta(opening)
    return pd.DatetimeIndex(np.concatenate([pd.date_range(t, None, bars, step) for t in starts]))


EXCHANGE = index_prices()["S&P 500"].dropna().index
WEEKDAYS = pd.bdate_range("2024-03-04", periods=30)


@pytest.mark.parametrize(
    ("dates", "year"),
    [
        (EXCHANGE[:800], 252),
        (EXCHANGE[:800].tz_localize("Asia/Tokyo"), 252),
        (EXCHANGE[:800] - pd.Timedelta(days=1), 252),
        (EXCHANGE[~EXCHANGE.to_period("W").duplicated(keep="last")], 52),
        (EXCHANGE[~EXCHANGE.to_period("M").duplicated(keep="last")], 12),
        (pd.date_range("2024", periods=N), 365),
        (pd.date_range("2024", periods=N, freq="2D"), 183),
        (pd.date_range("2024", periods=N, freq="10D"), 36.5),
        (pd.date_range("2024", periods=N, freq="4W"), 13),
        (sessions(WEEKDAYS[:1], 390, "min"), 252 * 390),
        (sessions(WEEKDAYS[:5], 390, "min"), 252 * 390),
        (sessions(WEEKDAYS[4:6], 78, "5min"), 252 * 78),
        (sessions(WEEKDAYS, 7, "h")[3:-2], 252 * 7),
        (sessions(WEEKDAYS, 24, "h", opening="-2h"), 252 * 24),
        (sessions(pd.date_range("2024", periods=30), 8, "h"), 365 * 8),
    ],
)
def test_a_year_has_the_same_length_for_a_rule_and_an_estimator(dates, year):
    report = try_rule(pd.Series(prices(len(dates)), dates))
    view = wf.TimeSeriesView(pd.DataFrame({"x": NOISE[: len(dates)]}, dates))

    assert report.provenance["options"]["periods_per_year"] == year
    # An estimator's output lacks three bars, which shows only where no session is whole.
    assert sharpe_year(view) == pytest.approx(year, rel=0.015)
