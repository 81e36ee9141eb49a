"""The out-of-sample score: its figures, its interval, its status and its chart."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from seatrial import CheckFailed, walkforward
from seatrial._stats.performance import sharpe_terms
from seatrial._verdict import Limit
from seatrial.conformance._score import Results, Score, _judge, out_of_sample
from seatrial.walkforward import TimeSeriesView

SCORED = slice(12, 23)  # Of 24 dates: after the warm-up, and before the last, which has no target.

LIMIT = Limit(warn=0.0, low_is_bad=True)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def sharpe(returns, periods=12):
    return np.mean(returns) / np.std(returns, ddof=1) * periods**0.5


def score(case, periods_per_year=None):
    return out_of_sample(case, LIMIT, Results(), periods_per_year=periods_per_year, n_jobs=1)


def curve(chart, name):
    return [point["y"] for point in chart["layer"][0]["data"]["values"] if point["series"] == name]


def leading_by(lead):
    lead = pd.Series(lead, pd.date_range("2020", periods=len(lead)), dtype=float)
    return Score("gain", 1.5, "cash", 0.25, "lead", lead, lead.to_frame("rule"), "Sum")


def judge(lead, limit=LIMIT, horizon=1):
    return _judge(leading_by(lead), limit, horizon)


@pytest.fixture
def returns(short):
    return short(24).returns_frame()


def test_sharpe_terms_average_to_the_ratio():
    returns = 0.5 + noise(20)

    assert sharpe_terms(returns, 12).mean() == pytest.approx(sharpe(returns))


def test_each_term_is_its_dates_pull_on_the_ratio_as_the_jackknife_finds_it():
    returns = 0.5 + noise(1000)

    left_out = np.array([sharpe(np.delete(returns, at), 4) for at in range(10)])

    pseudo_values = 1000 * sharpe(returns, 4) - 999 * left_out
    assert sharpe_terms(returns, 4)[:10] == pytest.approx(pseudo_values, abs=0.03)


def test_two_returns_pull_only_through_their_mean():
    assert sharpe_terms(np.array([1.0, 3.0]), 2) == pytest.approx([1, 3])


def test_each_date_counts_by_its_distance_in_sample_deviations():
    # The mean is 2, the deviation 1 and the ratio 2. The squared distances average 2/3.
    assert sharpe_terms(np.array([1.0, 2.0, 3.0]), 1) == pytest.approx([2 / 3, 8 / 3, 8 / 3])


@pytest.mark.parametrize(("given", "periods"), [(None, 12), (4, 4)])
def test_weights_are_scored_by_their_sharpe_ratio(given, periods, returns, make_case):
    check = score(make_case(view=TimeSeriesView(returns)), given)

    earned = (returns * returns.shift(-1))[SCORED].sum(axis=1)
    equal = returns.shift(-1)[SCORED].mean(axis=1)
    ours, theirs = sharpe(earned, periods), sharpe(equal, periods)
    assert check.evidence["table"] == [
        {
            "metric": "Sharpe ratio",
            "value": pytest.approx(ours),
            "baseline": "equal weights",
            "baseline value": pytest.approx(theirs),
            "dates": 11,
        }
    ]
    assert check.observed == pytest.approx(ours - theirs)
    assert curve(check.charts["Sharpe ratio"], "Stub") == pytest.approx(
        list((1 + earned).cumprod()), 1e-4
    )


def test_with_no_length_of_year_the_ratio_is_per_period(returns, make_case):
    returns.index = pd.Timestamp("2000") + pd.to_timedelta(np.arange(len(returns)) ** 3, unit="D")
    (row,) = score(make_case(view=TimeSeriesView(returns))).evidence["table"]

    expected = sharpe((returns * returns.shift(-1))[SCORED].sum(axis=1), 1)
    assert (row["metric"], row["value"]) == ("Sharpe ratio per period", pytest.approx(expected))


def test_equal_weights_hold_what_has_a_return_and_earn_nothing_on_a_gap(make_case, stub, dates):
    nan = np.nan
    rows = [[0, 0], [0, 0], [0.1, 0.1], [0.2, 0.4], [0.2, nan], [0.5, 0.9], [nan, nan], [0.7, 0.7]]
    view = TimeSeriesView(pd.DataFrame(rows, dates[:8]))
    cash = stub(to_weights=lambda self, view: view.returns_frame().fillna(0) * 0)

    check = score(make_case(cash, view, min_train=2))

    growth = curve(check.charts["Sharpe ratio"], "equal weights")
    assert growth == pytest.approx(np.cumprod([1.3, 1.1, 1.5, 1, 1]))


def test_cash_has_no_sharpe_ratio_and_trails_by_the_baselines(returns, make_case, stub):
    cash = stub(to_weights=lambda self, view: view.returns_frame() * 0)

    check = score(make_case(cash, TimeSeriesView(returns)))

    assert "the Sharpe ratio is undefined, against" in check.detail
    assert check.observed == pytest.approx(-sharpe(returns.shift(-1)[SCORED].mean(axis=1)))


def test_held_assets_with_no_return_are_counted_in_a_warning(make_case, short_panel):
    told = "1 held position had no return, and the score follows missing_returns='zero' there."

    with pytest.warns(UserWarning, match=told):
        score(make_case(view=short_panel))


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_forecasts_are_scored_where_they_are_finite(gap, returns, make_case, stub):
    made = returns.copy()
    made.iloc[14], made.iloc[16:18, 0] = gap, gap
    forecaster = stub("to_forecast", forecast=lambda self, view: made.loc[view.calendar[-1]])

    check = score(make_case(forecaster, TimeSeriesView(returns)))

    cells = [(row, at) for row in range(11, 23) for at in range(3) if made.iat[row, at] < 1]
    ours, theirs = (
        sum((table.iat[row, at] - returns.iat[row + 1, at]) ** 2 for row, at in cells)
        for table in (made, returns.expanding().mean())
    )
    r2 = pytest.approx(100 * (1 - ours / theirs))
    (row,) = check.evidence["table"]
    assert (check.observed, row["value"], row["baseline value"], row["dates"]) == (r2, r2, 0, 11)
    assert curve(check.charts["R² (%)"], "Stub")[-1] == pytest.approx(theirs - ours, 1e-4)
    assert curve(check.charts["R² (%)"], "historical mean") == [0] * 11


def test_one_asset_is_enough_to_score_a_date(make_case, stub, short):
    (row,) = score(make_case(stub("to_forecast"), short(assets="a"))).evidence["table"]

    assert row["dates"] == 6


@pytest.mark.filterwarnings("ignore:.*slope is negative")
@pytest.mark.parametrize("gap", [np.nan, np.inf])
@pytest.mark.parametrize("horizon", [1, 3])
def test_expected_returns_meet_the_compounded_mean_on_the_same_cells(
    horizon, gap, make_case, stub, short
):
    view = short(24, "abcd", horizon)
    returns, made = view.returns_frame(), view.returns_frame()
    made.iloc[13:16, 0] = gap
    estimator = stub("to_pricing", expected_returns=lambda self, view: made.loc[view.calendar])

    check = score(make_case(estimator, view))

    targets = math.prod(1 + returns.shift(-step) for step in range(1, horizon + 1)) - 1
    means = math.prod([1 + returns.expanding().mean()] * horizon) - 1
    targets, *rivals = (each[made < 1][12:-horizon] for each in (targets, made, means))
    fits = [stats.linregress(each.mean(), targets.mean()).rvalue for each in rivals]
    r2 = [r * abs(r) for r in fits]
    ours, theirs = (np.nansum((each - targets) ** 2) for each in rivals)
    (row,) = check.evidence["table"]
    assert [row["value"], row["baseline value"]] == pytest.approx(r2)
    assert check.observed == pytest.approx(100 * (1 - ours / theirs))


def test_an_evaluators_warning_is_about_the_estimator_and_not_the_baseline(make_case, stub, short):
    with pytest.warns(UserWarning, match="a line fits any two assets") as caught:
        score(make_case(stub("to_pricing"), short(assets="ab")))

    assert sum("two assets" in str(each.message) for each in caught) == 1


def test_an_evaluators_refusal_fails_the_score(make_case, stub):
    sparse = stub("to_forecast", forecast=lambda self, view: pd.Series({"a": 0.0}))

    with pytest.raises(CheckFailed, match="Scoring raised ValueError"):
        score(make_case(sparse))


def test_the_score_runs_three_folds_on_the_workers_given(make_case, monkeypatch, log):
    def backtest_weights(estimator, *, n_jobs, **options):
        log.append((len(options["splitter"].folds), n_jobs))
        return real(estimator, **options)

    real = walkforward.backtest_weights
    monkeypatch.setattr(walkforward, "backtest_weights", backtest_weights)

    out_of_sample(make_case(min_train=3), LIMIT, Results(), periods_per_year=None, n_jobs=5)

    assert log == [(3, 5)]


def test_with_several_capabilities_all_are_shown_and_the_worst_decides(returns, make_case, stub):
    def scored(*declared):
        wild = stub(*declared, forecast=lambda self, view: pd.Series(1.0, view.assets))
        return score(make_case(wild, TimeSeriesView(returns)))

    weights, forecasts = scored("to_weights"), scored("to_forecast")

    assert (weights.status, forecasts.status) == ("pass", "warn")
    assert scored("to_weights", "to_forecast") == replace(
        forecasts,
        detail=f"{weights.detail} {forecasts.detail}",
        evidence={"table": weights.evidence["table"] + forecasts.evidence["table"]},
        charts=weights.charts | forecasts.charts,
    )


@pytest.mark.parametrize(("n", "horizon", "lags"), [(8, 1, 2), (100, 1, 4), (32, 4, 6)])
def test_the_interval_is_newey_wests_with_lags_to_cover_the_overlap(n, horizon, lags):
    lead = 1 + noise(n)

    fit = sm.OLS(lead, np.ones(n)).fit(cov_type="HAC", cov_kwds={"maxlags": lags}, use_t=True)

    check = judge(lead, horizon=horizon)
    assert check.observed == pytest.approx(fit.params[0])
    assert check.interval == pytest.approx(tuple(fit.conf_int(2 * 0.002)[0]))


@pytest.mark.parametrize(("n", "horizon"), [(7, 1), (23, 3)])
def test_under_eight_targets_that_do_not_overlap_nothing_is_judged(n, horizon):
    check = judge([-1] * n, horizon=horizon)

    assert (check.status, check.interval) == ("inconclusive", None)
    assert check.detail.endswith("The lead is -1: too few dates to tell them apart.")


@pytest.mark.parametrize(
    ("lead", "status", "outcome"),
    [
        (noise(30) / 100 + 0.5, "pass", "it leads beyond chance"),
        (noise(30) / 100 - 0.5, "warn", "it trails beyond chance"),
        (noise(30) / 100, "pass", "chance explains the gap"),
        ([0] * 8, "pass", "chance explains the gap"),
        ([-4e-10] * 8, "pass", "chance explains the gap"),
        ([-1e-9] * 8, "warn", "it trails beyond chance"),
    ],
)
def test_it_warns_only_if_the_whole_interval_is_below_zero(lead, status, outcome):
    check = judge(lead)

    assert (check.status, check.threshold) == (status, 0)
    assert check.detail.endswith(f": {outcome}.")


@pytest.mark.parametrize(
    ("lead", "status", "threshold", "ending"),
    [
        (2, "pass", 2, "it leads beyond chance."),
        (1, "warn", 2, "it leads beyond chance, and the limit is 2."),
        (0, "fail", 0.5, "chance explains the gap, and the limit is 0.5."),
    ],
)
def test_a_limit_is_the_least_lead_that_is_good_enough(lead, status, threshold, ending):
    check = judge([lead] * 8, Limit(2, 0.5, low_is_bad=True))

    assert (check.status, check.threshold) == (status, threshold)
    assert check.detail.endswith(ending)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(("scale", "forecast"), [(0, 0.1), (1, 1e200)])
def test_a_lead_that_is_not_finite_earns_no_pass(scale, forecast, make_case, stub, returns):
    wrong = stub("to_forecast", forecast=lambda self, view: pd.Series(forecast, view.assets))

    check = score(make_case(wrong, TimeSeriesView(returns * scale)))

    assert (check.status, check.observed) == ("skip", None)
    assert "is undefined: the baseline makes no error, or the errors are too large" in check.detail


def test_the_check_gives_its_figures_method_advice_and_blind_spot():
    check = judge([2] * 8)

    assert check.detail == (
        "Over 8 dates out of sample, the gain is 1.5, against 0.25 for cash. "
        "The lead is 2 (2 to 2): it leads beyond chance."
    )
    assert "Newey-West" in check.method
    assert "try the baseline" in check.advice
    assert "Trading costs" in check.blind_spot


def test_rounding_is_shown_as_zero():
    check = _judge(replace(leading_by([0]), value=3e-14), LIMIT, 1)

    assert "the gain is 0, against" in check.detail


def test_the_chart_thins_a_long_curve():
    chart = judge(range(1, 1001)).charts["gain"]

    (layer,) = chart["layer"]
    first, *_, last = points = layer["data"]["values"]
    assert (first["x"][:10], first["y"], last["y"]) == ("2020-01-01", 1, 1000)
    assert len(points) < 1000
    assert chart["title"] == "Out of sample, beside cash"
    assert [layer["encoding"][axis]["title"] for axis in "xy"] == ["Date", "Sum"]
