"""Rules as quants write them, on real prices, against a plain loop."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from arch.data import sp500

from seatrial import validate_strategy
from seatrial.holdout import evaluate, walk_forward_periods

FEES = 0.0005


@pytest.fixture(scope="module")
def bars():
    return sp500.load().iloc[-700:].drop(columns="Adj Close")


@pytest.fixture(scope="module")
def closes(real_prices):
    return real_prices.dropna().iloc[-700:]


def slow_returns(weights, prices, fees=FEES, rate=0.0):
    weights, prices = (
        pd.DataFrame(weights).fillna(0).to_numpy(float),
        pd.DataFrame(prices).to_numpy(),
    )
    before, returns = [0.0] * prices.shape[1], []
    for t in range(len(prices) - 1):
        legs = list(zip(weights[t], before, prices[t], prices[t + 1], strict=True))
        returns.append(sum(w * (q / p - 1 - rate) - fees * abs(w - b) for w, b, p, q in legs))
        before = weights[t]
    return np.array(returns)


def breakout(bars, window=20, multiple=1.5):
    close = bars["Close"]
    true_range = np.maximum(bars["High"], close.shift()) - np.minimum(bars["Low"], close.shift())
    move = (close - close.rolling(window).mean()) / true_range.rolling(window).mean()
    return np.sign(move).where(move.abs() > multiple)


def volatility_target(bars, target=0.3, window=20):
    return target / (bars["Close"].pct_change().rolling(window).std() * 252**0.5)


def crossover(close, fast=5, slow=30):
    return close.rolling(fast).mean() > close.rolling(slow).mean()


def winners(closes, lookback=20):
    ranks = closes.pct_change(lookback).rank(axis="columns")
    return ranks.sub(ranks.mean(axis="columns"), axis="index")


def monthly_winners(closes):
    return (
        winners(closes).groupby(closes.index.to_period("M")).tail(1).reindex(closes.index).ffill()
    )


@dataclass(frozen=True)
class Pair:
    window: int = 30

    def weights(self, closes):
        spread = np.log(closes["NASDAQ"] / closes["S&P 500"])
        z = (spread - spread.rolling(self.window).mean()) / spread.rolling(self.window).std()
        return pd.DataFrame({"NASDAQ": -z, "S&P 500": z}).dropna()


class Learned:
    def fit(self, bars):
        assert not hasattr(self, "slope")
        returns = bars["Close"].pct_change()
        self.slope = returns.autocorr()

    def weights(self, bars):
        return 100 * self.slope * bars["Close"].pct_change()


def assert_earns(seen, expected):
    assert seen.portfolio["rule"].to_numpy() == pytest.approx(expected, abs=1e-12)
    assert [seen.report[x].status for x in ("causality", "hindsight", "price_quality")] == [
        "pass"
    ] * 3


@pytest.mark.parametrize("rule", [breakout, volatility_target])
def test_a_function_of_one_instruments_bars(shown, bars, rule):
    seen = shown(rule, bars, fees=FEES, probe_calls=20)

    assert_earns(seen, slow_returns(rule(bars), bars["Close"]))
    assert (seen.report.name, seen.evaluation.n_parameters) == (rule.__name__, 2)
    assert "numeric defaults" in seen.report.provenance["notes"][0]


@pytest.mark.parametrize("rule", [winners, monthly_winners, Pair()])
def test_a_frame_of_weights_is_one_portfolio(shown, closes, rule):
    weights = getattr(rule, "weights", rule)(closes).reindex_like(closes)

    seen = shown(rule, closes, fees=FEES, probe_calls=20)

    assert_earns(seen, slow_returns(weights, closes))
    assert seen.cells["instrument"].tolist() == ["portfolio"] * 3


def test_a_mapping_is_one_call_for_each_instrument(shown, bars):
    panel = {"a": bars, "b": bars.iloc[::-1].set_axis(bars.index)}

    expected = np.mean([slow_returns(breakout(x), x["Close"]) for x in panel.values()], axis=0)

    assert_earns(shown(breakout, panel, fees=FEES), expected)


def test_a_rule_that_learns_is_fitted_afresh_up_to_each_training_ranges_end(shown, bars):
    weights = []
    for split in walk_forward_periods(len(bars), 3, gap=4):
        fitted = Learned()
        fitted.fit(bars.iloc[: split.train_stop])
        weights.append(fitted.weights(bars).iloc[split.train_start : split.test_stop])

    seen = shown(rule := Learned(), bars, fees=FEES, gap=4, probe_calls=20)

    assert_earns(seen, slow_returns(pd.concat(weights), bars["Close"]))
    assert not hasattr(rule, "slope")


def by_row(table):
    momentum = table.groupby("ticker")["close"].pct_change(20)
    ranks = momentum.groupby(table["date"]).rank()
    return ranks - ranks.groupby(table["date"]).transform("mean")


def long(closes):
    return closes.rename_axis(index="date", columns="ticker").stack().rename("close").reset_index()


LAYOUTS = {
    "newest first": lambda x: (winners, x.iloc[::-1]),
    "dates in a column": lambda x: (lambda t: winners(t.set_index("d")), x.reset_index(names="d")),
    "undated": lambda x: (winners, x.reset_index(drop=True)),
    "fields": lambda x: (
        lambda t: winners(t["Close"]),
        pd.concat({"Open": x * 2, "Close": x}, axis=1),
    ),
    "long": lambda x: (by_row, long(x).sort_values("ticker")),
    "pivoted": lambda x: (
        lambda t: winners(t.pivot(index="date", columns="ticker")["close"]),
        long(x),
    ),
    "indexed": lambda x: (
        lambda t: winners(t["close"].unstack()).stack(),
        long(x).set_index(["date", "ticker"]),
    ),
    "array": lambda x: (lambda t: winners(t).to_numpy(), x),
    "columns reordered": lambda x: (lambda t: winners(t).iloc[:, ::-1], x),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_earns_the_same(shown, closes, layout):
    seen = shown(*LAYOUTS[layout](closes), fees=FEES, probe_calls=10)

    assert_earns(seen, slow_returns(winners(closes), closes))
    assert "replaced_prices" in seen.report["hindsight"].evidence


@pytest.mark.parametrize("order", ["date", "ticker"])
def test_a_rule_for_one_instrument_is_not_run_across_a_long_table(closes, order):
    def trend(t):
        return np.sign(t["close"].diff(5))

    def grouped(t):
        return np.sign(t.sort_values("ticker", kind="stable").groupby("ticker")["close"].diff(5))

    table = long(closes).sort_values(order, kind="stable")

    with pytest.raises(ValueError, match="mapping of name to bars"):
        validate_strategy(trend, table, probe_calls=0)
    assert validate_strategy(grouped, table, probe_calls=0)["causality"].status == "pass"


def test_a_missing_column_is_told_beside_those_that_the_rule_got(closes):
    with pytest.raises(KeyError) as caught:
        validate_strategy(lambda t: t["Close"], closes, probe_calls=0)

    assert repr(closes.columns[0]) in caught.value.__notes__[-1]


def test_a_rule_that_knows_only_the_real_prices_does_not_pass_hindsight(bars):
    close = bars["Close"]
    stored = dict(zip(close.items(), close.shift(-40) > close, strict=True))

    def looks_up(prices):
        return [float(stored[bar]) for bar in prices.items()]

    check = validate_strategy(looks_up, close, probe_calls=0)["hindsight"]

    assert [(x.key, x.status) for x in check.findings] == [("replaced_prices", "inconclusive")]


def test_a_polars_rule_gets_a_polars_frame(shown, bars):
    pl = pytest.importorskip("polars")
    frame = pl.from_pandas(bars.reset_index()).with_columns(pl.col("Date").cast(pl.Date))

    seen = shown(
        lambda t: t["Close"] > t["Close"].rolling_mean(30), frame, fees=FEES, probe_calls=10
    )

    assert_earns(seen, slow_returns(crossover(bars["Close"], 1), bars["Close"]))


def test_nothing_is_traded_without_a_price(shown, closes):
    ragged = closes.iloc[:60, :2].copy()
    ragged.iloc[[0, 1, 20, 58, 59], 1] = np.nan
    wanted = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 2)), ragged.index, ragged.columns
    )
    held = wanted.copy()
    held.iloc[[0, 1, 57, 58, 59], 1], held.iloc[20, 1] = 0, held.iloc[19, 1]

    seen = shown(lambda x: wanted.iloc[: len(x)], ragged, fees=FEES)

    assert seen.portfolio["rule"].tolist() == pytest.approx(
        slow_returns(held, ragged.ffill().bfill())
    )


@pytest.mark.parametrize("column", ["High", "Volume"])
def test_the_probe_covers_every_column(bars, column):
    def peeks_late(bars):
        return (bars[column].shift(-1) > bars[column]) & (np.arange(len(bars)) > 650)

    assert validate_strategy(peeks_late, bars, probe_calls=40)["causality"].status == "fail"


def test_leverage_and_nan_suit_the_trial_but_not_evaluate(shown, rule, bars):
    levered, close = rule(lambda p: np.r_[np.nan, np.full(len(p) - 1, 3.0)]), bars["Close"]

    seen = shown(levered, bars, fees=FEES, risk_free=0.0252)

    assert_earns(seen, slow_returns(levered.positions(close), close, rate=0.0001))
    with pytest.raises(ValueError, match=r"\[-1, 1\]"):
        evaluate(levered, close)


def test_bills_have_no_excess_return():
    dates = pd.bdate_range("2010", periods=600)
    rate = pd.Series(1e-4 + 5e-5 * np.sin(np.arange(600) / 20), dates)
    hold = functools.partial(
        validate_strategy, lambda x: x * 0 + 1, (1 + rate).cumprod(), probe_calls=0
    )

    assert hold()["hindsight"].status == "fail"
    assert hold(risk_free=rate)["luck"].status == "fail"
    for bad, message in [(rate.drop(dates[9]), "2010-01-14"), (rate * 252, "a year"), (4, "400%")]:
        with pytest.raises(ValueError, match=message):
            hold(risk_free=bad)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x: x.iloc[:, 0], "one series"),
        (lambda x: x.assign(GOLD=1), "'GOLD'"),
        (lambda x: x.shift(freq="D"), "2016-03-19"),
        (lambda x: x.drop(x.index[3]), "2016-03-21"),
        (lambda x: x.to_numpy()[1:], "one per bar"),
        (lambda x: x.to_numpy()[:, :2], "3 instruments"),
        (lambda x: x / 0, "finite"),
    ],
)
def test_bad_weights_are_refused_with_the_first_offending_label(closes, rule, message):
    with pytest.raises(ValueError, match=message):
        validate_strategy(rule, closes.loc["2016-03-16":], probe_calls=0)


def test_a_grid_is_the_family_of_the_rule_as_given(shown, bars):
    close, grid = bars["Close"], {"fast": [2, 5, 10], "slow": [20, 60]}

    seen = shown(crossover, close, grid=grid, fees=FEES)

    assert seen.trials == seen.family.shape[1] == 7
    assert seen.family["fast=5, slow=30"].tolist() == pytest.approx(seen.held_out["rule"].tolist())
    variant = pd.Series(slow_returns(crossover(close, 2, 60), close), close.index[1:])
    assert seen.family["fast=2, slow=60"].tolist() == pytest.approx(
        variant[seen.family.index].tolist()
    )
    assert 1 < seen.report["luck"].evidence["effective_trials"] < 5
    assert len(seen.report["selection"].charts) == 2


def test_an_object_is_built_anew_for_each_variant_that_it_accepts(shown, closes):
    class Derived:
        def __init__(self, weeks=2):
            assert weeks > 0
            self.weeks, self.days = weeks, 5 * weeks

        def weights(self, closes):
            return winners(closes, self.days)

    seen = shown(Derived(), closes, grid={"weeks": [0, 2, 4]})

    assert list(seen.family) == ["weeks=2", "weeks=4"]
    assert seen.family["weeks=4"].tolist() == shown(winners, closes).held_out["rule"].tolist()
    with pytest.raises(ValueError, match="Did you mean 'weeks'"):
        validate_strategy(Derived(), closes, grid={"week": [1]})


def test_workers_do_not_change_a_grids_verdict(bars):
    def rising(bars, window=20):
        return bars["Close"].diff(window) > 0

    grid = {"window": [5, 10, 20, 40]}

    alone, spread = (
        validate_strategy(rising, bars, grid=grid, probe_calls=0, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )

    assert spread["selection"].evidence == alone["selection"].evidence
    assert spread["luck"].evidence == alone["luck"].evidence
