"""Mistakes that people make with real data, and the honest work that looks like them."""

import numpy as np
import pandas as pd
import pytest
from arch.data import frenchdata, nasdaq, sp500
from click.testing import CliRunner
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from seatrial import Report, validate_backtest, validate_strategy
from seatrial._cli import main
from seatrial.io import read_backtest


@pytest.fixture
def bars():
    return sp500.load().iloc[:1200].copy()


def breakout(bars):
    high, low = bars["High"].rolling(20).max().shift(), bars["Low"].rolling(20).min().shift()
    return np.sign(bars["Close"] - (high + low) / 2)


def trend(bars):
    return np.sign(bars["Adj Close"].diff(20))


def trial(rule, bars, **options):
    return validate_strategy(rule, bars, probe_calls=0, **options)


def test_interest_does_not_pass_for_skill():
    french = frenchdata.load().iloc[-220:].reset_index(drop=True) / 100
    bills, monthly = french["RF"], {"periods_per_year": 12}
    fund = pd.Series(np.random.default_rng(0).normal(1.002, 0.002, 220)).cumprod()

    assert validate_backtest(bills, **monthly)["luck"].status == "inconclusive"
    assert trial(lambda x: x * 0 + 1, fund, **monthly)["luck"].status == "inconclusive"
    assert validate_backtest(bills, risk_free=0, **monthly)["luck"].status == "pass"
    assert validate_backtest(bills + 0.006, **monthly)["luck"].status == "pass"


def test_a_small_position_in_a_risky_asset_is_not_taken_for_cash():
    close = pd.Series(np.cumprod(1 + np.random.default_rng(0).normal(0.002, 0.01, 1000)))

    assert validate_backtest(positions=close * 0 + 0.01, prices=close)["luck"].status == "pass"


def features(bars):
    return np.column_stack([bars["Close"].pct_change(k).fillna(0) for k in (1, 2, 5)])


def fitted(model, bars):
    return model.fit(features(bars)[:-1], bars["Close"].pct_change()[1:])


@pytest.mark.parametrize(
    ("model", "status"),
    [(Ridge(1e-3), "inconclusive"), (DecisionTreeRegressor(max_depth=12, random_state=0), "fail")],
)
def test_a_model_fitted_before_the_trial_gets_no_pass(bars, model, status):
    fitted(model, bars)

    check = trial(lambda x: np.sign(model.predict(features(x))), bars)["hindsight"]

    assert check.status == status
    assert type(model).__name__ in check.detail


def test_a_model_that_the_rule_fits_again_is_left_alone(bars):
    model = fitted(Ridge(1e-3), bars)

    class Learner:
        def fit(self, bars):
            fitted(model, bars)

        def weights(self, bars):
            return np.sign(model.predict(features(bars)))

    def refitting(bars):
        signs = np.sign(fitted(model, bars[:100]).predict(features(bars)))
        return np.where(np.arange(len(bars)) < 100, 0, signs)

    assert [trial(x, bars)["hindsight"].status for x in (Learner(), refitting)] == ["pass"] * 2


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "factor"),
    [
        ("spike", slice(700, 701), ["High"], 10),
        ("spike", slice(700, 701), ["Low"], 0),
        ("split", slice(700), ["Open", "High", "Low", "Close"], 1.5),
    ],
)
def test_a_bad_field_counts_if_the_rule_reads_it(bars, kind, rows, columns, factor):
    clean = trial(breakout, bars).metrics["sharpe"].value
    bars.loc[bars.index[rows], columns] *= factor

    check = trial(breakout, bars)["price_quality"]

    assert [(row["kind"], row["bar"]) for row in check.evidence["table"]] == [(kind, 700)]
    assert check.evidence["sharpe_without"] == pytest.approx(clean, abs=0.01)
    assert trial(trend, bars)["price_quality"].status == "pass"


@pytest.mark.parametrize("is_long", [False, True])
def test_a_bad_field_is_laid_to_its_own_instrument(bars, is_long):
    bars.loc[bars.index[700], "High"] *= 10
    panel = pd.concat({"B": nasdaq.load().iloc[:1200], "A": bars}, axis=1).swaplevel(axis=1)
    rule = breakout
    if is_long:
        panel, rule = panel.stack().rename_axis(["Date", "ticker"]), lambda x: breakout(x.unstack())

    table = trial(rule, panel)["price_quality"].evidence["table"]

    assert [(row["instrument"], row["bar"]) for row in table] == [("A", 700)]


def test_a_split_on_a_day_that_also_moved_is_named(bars):
    close = bars["Close"].copy()
    close.iloc[700:] *= 2 / 3 * 1.03 * close.iloc[699] / close.iloc[700]

    table = validate_backtest(positions=close * 0 + 1, prices=close)["price_quality"].evidence

    assert [(row["kind"], row["bar"]) for row in table["table"]] == [("split", 700)]


def test_no_figure_depends_on_an_instruments_name_or_unit(bars):
    found = [trial(trend, x)["hindsight"] for x in ({"spx": bars}, {"SPX": bars * 100})]

    assert found[0].evidence == pytest.approx(found[1].evidence)


@pytest.mark.parametrize("heading", ["Strategy", "Strategy Returns", "Equity"])
def test_a_notebooks_table_is_judged_by_the_strategy_and_not_the_market(bars, tmp_path, heading):
    market = bars["Close"].pct_change()
    earned = (trend(bars).shift() * market).fillna(0)
    table = pd.DataFrame({"Close": bars["Close"], "Signal": trend(bars), "Returns": market})
    table.to_csv(tmp_path / "market.csv")
    table[heading] = 1000 * (1 + earned).cumprod() if heading == "Equity" else earned
    table.to_csv(tmp_path / "run.csv")

    report = validate_backtest(read_backtest(tmp_path / "run.csv"))

    sharpe = earned.mean() / earned.std() * 252**0.5
    assert report.metrics["sharpe"].value == pytest.approx(sharpe, abs=0.002)
    assert report["beats_holding"].status != "skip"
    with pytest.raises(ValueError, match="'Returns' holds the returns of 'Close'"):
        read_backtest(tmp_path / "market.csv")


def test_weights_are_judged_as_positions_and_refused_as_returns(bars, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    closes = pd.DataFrame({"A": bars["Close"], "B": nasdaq.load()["Close"]}).dropna()
    weights = np.sign(closes.diff(100)) / 4
    closes.to_csv("closes.csv")
    weights.to_csv("weights.csv")

    def run(*words):
        return CliRunner().invoke(main, ["backtest", *words, "--prices", "closes.csv"])

    run("--positions", "weights.csv", "--json", "report.json")

    earned = (weights.shift() * closes.pct_change()).sum(axis="columns")[1:]
    sharpe = earned.mean() / earned.std() * 252**0.5
    assert Report.load("report.json").metrics["sharpe"].value == pytest.approx(sharpe)
    for refused in run("weights.csv"), run():
        assert (refused.exit_code, "--positions" in refused.output) == (2, True)


@pytest.mark.parametrize("fees", [0, 0.001])
@pytest.mark.parametrize("floor", [0, -1])
def test_a_forgotten_shift_shows_in_the_returns_and_the_prices_alone(fees, floor):
    close = sp500.load()["Close"]
    signal = np.sign(close - close.rolling(100).mean()).clip(lower=floor).fillna(0)

    def hindsight(held):
        returns = held * close.pct_change() - fees * held.diff().abs()
        return validate_backtest(returns.fillna(0), prices=close)["hindsight"].status

    assert (hindsight(signal), hindsight(signal.shift())) == ("fail", "pass")


def test_a_stop_within_the_bar_is_not_taken_for_foresight(bars):
    returns = (trend(bars).shift() * bars["Close"].pct_change()).clip(lower=-0.01)

    check = validate_backtest(returns, prices=bars)["hindsight"]

    assert "alignment" not in check.evidence


def test_a_levered_ruin_fails_while_percentages_are_refused(bars, tmp_path):
    returns = bars["Close"].pct_change().dropna()
    with pytest.raises(ValueError, match="per cent"):
        validate_backtest(100 * returns)
    returns.iloc[700] = -2.5
    returns.to_csv(tmp_path / "run.csv", header=["return"])

    for given in returns, read_backtest(tmp_path / "run.csv"):
        report = validate_backtest(given)
        assert (report["solvency"].status, report.metrics["max_drawdown"].value) == ("fail", 1)
