"""The checks of any traded result, and the figures of its tear sheet."""

import itertools

import numpy as np
import pandas as pd
import pytest
from arch.data import nasdaq, sp500, wti
from scipy import signal, stats

from seatrial import Report, holdout, validate_backtest, validate_strategy

DAYS = pd.bdate_range("2010-01-04", periods=1000)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(0, 0.01, shape or len(DAYS))


@pytest.fixture
def prices():
    return pd.Series(100 * np.cumprod(1 + noise(1)), DAYS)


def trend(prices):
    return np.sign(prices.diff(20))


def test_the_published_sharpe_ratios():
    # Bailey and López de Prado's worked examples.
    moments = {"skew": -3, "kurtosis": 10}
    deflated = holdout.deflated_sharpe_ratio(2.5, 1250, 250, trials=100, variance=0.5, **moments)
    probable = holdout.probabilistic_sharpe_ratio(1.585, 24, 12, skew=-2.448, kurtosis=10.164)

    assert (deflated, probable) == pytest.approx((0.9003968, 0.9132343), abs=1e-6)


def test_the_best_column_is_on_trial_and_is_deflated_by_the_family():
    family = pd.DataFrame(noise(0, 500, 8) + 0.001)
    sharpes = family.mean() / family.std() * 252**0.5
    best = family[sharpes.idxmax()]
    moments = {"skew": stats.skew(best), "kurtosis": stats.kurtosis(best, fisher=False)}

    check = validate_backtest(family)["luck"]

    assert check.observed == pytest.approx(sharpes.max())
    assert check.evidence["deflated_sharpe"] == pytest.approx(
        holdout.deflated_sharpe_ratio(
            sharpes.max(), 500, 252, trials=8, variance=sharpes.var(), **moments
        )
    )


@pytest.mark.parametrize("rho", [0, 0.9, 1])
def test_alike_variants_are_worth_what_a_normal_maximum_says(rho):
    def draw(n):
        return rho**0.5 * noise(0, n, 1) + (1 - rho) ** 0.5 * noise(1, n, 30)

    critical = np.quantile(draw(20_000).max(axis=1) / 0.01, 0.95)
    worth = validate_backtest(draw(600))["luck"].evidence["effective_trials"]

    assert stats.norm.ppf(0.95 ** (1 / worth)) == pytest.approx(critical, abs=0.12)


def test_variants_that_are_plainly_worse_do_not_count_against_the_best():
    family = 0.9**0.5 * noise(0, 500, 1) + 0.1**0.5 * noise(1, 500, 30)
    alone = family + 0.003 * (np.arange(30) == 7)

    alike, apart = (validate_backtest(x)["luck"].evidence for x in (family, alone))

    assert alike["effective_trials"] > 3
    assert apart["effective_trials"] == pytest.approx(1, abs=0.2)
    assert apart["trials"] == 30


def test_overfitting_follows_its_definition():
    family = noise(3, 20, 5)
    blocks, worse = np.array_split(np.arange(20), 10), []
    for half in itertools.combinations(range(10), 5):
        inside = np.isin(np.arange(20), np.concatenate([blocks[at] for at in half]))
        picked, other = (x.mean(0) / x.std(0) for x in (family[inside], family[~inside]))
        worse.append(stats.rankdata(other)[picked.argmax()] / 6 <= 0.5)

    assert validate_backtest(family)["selection"].observed == pytest.approx(np.mean(worse))


def test_selection_warns_of_a_choice_that_reverses_but_not_of_a_real_one():
    family = noise(0, 400, 10)
    family -= family.mean(axis=0)

    assert validate_backtest(family)["selection"].status == "warn"
    assert validate_backtest(family + 0.004 * (np.arange(10) == 3))["selection"].observed == 0


@pytest.mark.parametrize("rho", [0, 0.4, 0.7])
def test_the_error_of_luck_grows_with_autocorrelation_as_theory_says(rho):
    returns = signal.lfilter([1], [1, -rho], noise(0, 10_000) / 3)

    error = validate_backtest(returns)["luck"].evidence["standard_error"]

    assert error == pytest.approx((252 / 10_000 * (1 + rho) / (1 - rho)) ** 0.5, rel=0.1)


@pytest.mark.parametrize("gain", [0.1, 0.5, 50])
def test_one_return_cannot_carry_luck(gain):
    returns = noise(0, 500)
    returns += 0.0005 - returns.mean()
    returns[77] = gain

    assert validate_backtest(returns)["luck"].status == "fail"


def test_the_tear_sheet_follows_its_definitions(prices):
    held = trend(prices).fillna(0)
    net, gross = (holdout.strategy_returns(held, prices, fees) for fees in (0.0001, 0))
    side, traded = np.sign(gross.sum()), holdout.turnover(held[:-1])
    net = holdout.strategy_returns(side * held, prices, 0.0001)

    report = validate_backtest(positions=side * held, prices=prices, fees=0.0001)

    assert {name: each.value for name, each in report.metrics.items()} == pytest.approx(
        {
            "sharpe": holdout.sharpe(net, 252),
            "cagr": holdout.annualized_return(net, 252),
            "volatility": holdout.annualized_volatility(net, 252),
            "max_drawdown": holdout.max_drawdown(net),
            "turnover": traded * 252 / len(net),
            "break_even_cost": abs(gross.sum()) / traded,
        }
    )
    for delay in (1, 2):
        late = holdout.strategy_returns(side * held.shift(delay, fill_value=0), prices, 0.0001)
        found = report["tradeability"].evidence[f"sharpe_delay_{delay}"]
        assert found == pytest.approx(holdout.sharpe(late, 252))
    first_year = report.sections[1].tables["Returns by year"][0]
    assert first_year["Rule"] == f"{np.prod(1 + net[DAYS[1:].year == 2010]) - 1:.1%}"
    assert Report.from_dict(report.to_dict()).to_dict() == report.to_dict()


def test_the_bounce_between_bid_and_ask_cannot_be_traded(prices):
    traded = prices * (1 + 0.008 * np.sign(noise(2)))

    report = validate_strategy(lambda x: -np.sign(x.diff()), traded, probe_calls=0)

    assert (report["luck"].status, report["tradeability"].status) == ("pass", "warn")


def alarms(check):
    return {each.key for each in check.findings}


def test_a_stored_table_that_is_a_bar_early_shows_every_sign(prices):
    table = np.sign(prices.diff().shift(-1))

    check = validate_strategy(lambda x: table[: len(x)], prices, probe_calls=0)["hindsight"]

    assert (check.status, alarms(check)) == ("fail", {"replaced_prices", "alignment", "sharpe"})


def test_a_slow_signal_that_earns_its_own_bar_is_a_bar_early(prices):
    held = (prices > prices.rolling(100).mean()).astype(float)
    returns = prices.pct_change()

    leaky = validate_backtest(held * returns, positions=held, prices=prices)
    assert "alignment" in alarms(leaky["hindsight"])
    for exported in (held, held.shift()):
        honest = validate_backtest(held.shift() * returns, positions=exported, prices=prices)
        assert honest["hindsight"].status == "pass"


@pytest.mark.parametrize(
    ("kind", "bars", "factor"),
    [
        ("spike", slice(400, 401), 1.3),
        ("spike", slice(400, 403), 0.5),
        ("unit", slice(400, 401), 0.01),
        ("unit", slice(400, None), 100),
        ("split", slice(400, None), 1 / 2),
        ("split", slice(400, None), 2 / 3),
        ("split", slice(400, None), 10),
        ("stale", slice(400, 412), np.nan),
        ("hole", slice(400, 420), np.nan),
    ],
)
def test_a_bad_price_is_named(prices, kind, bars, factor):
    prices.iloc[bars] *= factor
    prices = prices.ffill() if kind == "stale" else prices.dropna()

    check = validate_backtest(positions=prices * 0 + 0.1, prices=prices)["price_quality"]

    assert [(row["kind"], row["bar"]) for row in check.evidence["table"]] == [(kind, 400)]
    assert check.status in ("warn", "fail")
    assert str(prices.index[400].date()) in check.detail


def test_a_profit_that_comes_from_bad_prices_fails_and_is_given_without_them(prices):
    prices.iloc[[200, 500, 800]] /= 100
    held = (prices.diff() < 0).astype(float)
    returns = (held.shift() * prices.pct_change()).iloc[1:]
    clean = returns.drop(DAYS[[200, 201, 500, 501, 800, 801]])

    check = validate_backtest(positions=held, prices=prices)["price_quality"]

    assert check.evidence["sharpe_without"] == pytest.approx(holdout.sharpe(clean, 252))


@pytest.mark.parametrize("door", ["returns", "equity"])
def test_bad_prices_show_in_the_result_alone(prices, door):
    bad = np.arange(60, 1000, 70)
    prices.iloc[bad] /= 100
    returns = ((prices.diff() < 0).shift(fill_value=False) * prices.pct_change()).fillna(0)
    given = returns[1:] if door == "returns" else (1 + returns).cumprod()
    clean = returns[1:][(returns > -0.9) & (returns < 1)]

    check = validate_backtest(**{door: given})["price_quality"]

    assert check.status in ("warn", "fail")
    assert str(returns.abs().gt(0.9).idxmax().date()) in check.detail
    assert check.evidence["sharpe_without"] == pytest.approx(holdout.sharpe(clean, 252))


@pytest.mark.parametrize("data", [sp500, nasdaq, wti])
def test_real_crashes_and_honest_rules_are_not_accused(data):
    # Oil lost a third on 17 January 1991, to the cent what a 3-for-2 split would take.
    close = data.load().filter(regex="Adj Close|DCOIL").iloc[:, 0]

    report = validate_strategy(trend, close, probe_calls=0)

    assert (report["price_quality"].status, report["hindsight"].status) == ("pass", "pass")


@pytest.mark.parametrize(("name", "until"), [("AAPL", "2001"), ("RRC", "1994")])
def test_a_share_that_halves_or_is_thinly_traded_has_no_bad_price(name, until):
    # Apple halved on 29 September 2000, and Range Resources stood still for months in 1990.
    close = pytest.importorskip("skfolio.datasets").load_sp500_dataset().loc[:until, name]

    assert validate_backtest(positions=trend(close), prices=close)["price_quality"].status == "pass"


def test_stale_runs_do_not_excuse_each_other(prices):
    starts = range(400, 520, 15)
    for start in starts:
        prices.iloc[start : start + 10] = prices.iloc[start - 1]

    check = validate_backtest(positions=trend(prices), prices=prices)["price_quality"]

    assert [row["bar"] for row in check.evidence["table"]] == list(starts)


@pytest.mark.filterwarnings("ignore")
def test_the_result_of_backtesting_py_has_its_own_figures():
    backtesting = pytest.importorskip("backtesting")

    class Trend(backtesting.Strategy):
        def init(self):
            pass

        def next(self):
            if self.data.Close[-1] < self.data.Close[-20:].mean():
                self.position.close()
            elif not self.position:
                self.buy()

    bars = sp500.load().iloc[-500:]
    result = backtesting.Backtest(bars, Trend, cash=1e6, commission=0.001).run()

    figures = validate_backtest(result, prices=bars).metrics

    assert 100 * figures["max_drawdown"].value == pytest.approx(-result["Max. Drawdown [%]"])
    growth = (1 + figures["cagr"].value) ** (499 / 252)
    assert 100 * (growth - 1) == pytest.approx(result["Return [%]"])


def test_returns_alone_get_the_checks_that_they_allow(prices):
    report = validate_backtest(prices.pct_change())

    assert [x.name for x in report if x.status != "skip"] == ["luck", "hindsight", "solvency"]
    assert set(report.metrics) == {"sharpe", "cagr", "volatility", "max_drawdown"}
    assert validate_backtest(equity=prices).metrics == report.metrics
    assert (
        validate_backtest(prices.to_frame("Equity").assign(DrawdownPct=0)).metrics == report.metrics
    )


def test_a_benchmark_and_cash_are_lined_up_by_date(prices):
    market = prices.pct_change().dropna()
    returns = (0.5 * market + noise(5)[1:]).iloc[100:]
    line = stats.linregress(market.iloc[100:] - 0.0001, returns - 0.0001)

    check = validate_backtest(returns, benchmark=market[::-1], risk_free=0.0252)["beats_holding"]

    assert (check.observed, check.evidence["beta"]) == pytest.approx(
        (252 * line.intercept, line.slope)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda p: {}, "nothing to judge"),
        (lambda p: {"returns": p}, "looks like prices"),
        (lambda p: {"equity": sp500.load()}, "an instrument's bars"),
        (lambda p: {"equity": p.mask(p.index == DAYS[2], np.inf)}, "2010-01-06"),
        (lambda p: {"returns": 100 * p.pct_change()}, "per cent"),
        (lambda p: {"returns": p.pct_change(), "fees": 0.001}, "needs positions"),
        (lambda p: {"returns": p.pct_change(), "benchmark": p.pct_change()[:-1]}, "2013-11-01"),
        (lambda p: {"returns": p.pct_change().iloc[[1, 2, 2, 3]]}, "2010-01-06"),
        (lambda p: {"positions": p.shift(freq="D"), "prices": p}, "2010-01-09"),
        (lambda p: {"positions": p.drop(DAYS[2]), "prices": p}, "2010-01-06"),
        (lambda p: {"positions": p.to_numpy()[1:], "prices": p}, "999 for 1000"),
        (lambda p: {"positions": p.to_frame("c"), "prices": {"a": p, "b": p}}, "'c'"),
    ],
)
def test_input_that_does_not_fit_is_refused(prices, arguments, message):
    with pytest.raises(ValueError, match=message):
        validate_backtest(**arguments(prices))
