"""The evaluators, tests and simulator give numeraire's and statsmodels' figures on real returns."""

import dataclasses
import inspect

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from arch.data import frenchdata, nasdaq, sp500, wti
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

from seatrial import walkforward as wf

numeraire = pytest.importorskip("numeraire")

LABELS = ("method", "hash", "vintage", "run")


@pytest.fixture(scope="module")
def factors():
    table = frenchdata.load().iloc[-227:] / 100
    return table.set_axis(pd.date_range("2000-01-31", "2018-11-30", freq="ME"))


@pytest.fixture(scope="module")
def daily():
    closes = {name: data.load() for name, data in {"spx": sp500, "ndx": nasdaq}.items()}
    closes = pd.DataFrame({name: bars["Adj Close"] for name, bars in closes.items()})
    return closes.assign(oil=wti.load().iloc[:, 0]).ffill().pct_change().dropna()


@pytest.fixture(scope="module")
def assets(daily, factors):
    monthly = ((1 + daily).resample("ME").prod() - 1).loc[factors.index]
    return monthly.assign(oil_late=monthly["oil"].shift(1).fillna(0), mix=monthly.max(axis=1))


def assert_same(ours, theirs):
    if dataclasses.is_dataclass(ours):
        ours, theirs = vars(ours), vars(theirs)
        assert list(ours) == list(theirs)
        for name in ours:
            assert_same(ours[name], theirs[name])
    elif isinstance(ours, pd.Series):
        pd.testing.assert_series_equal(ours, theirs, rtol=1e-9, atol=1e-14, check_freq=False)
    elif isinstance(ours, float | np.ndarray):
        assert_allclose(ours, theirs, rtol=1e-9)
    else:
        assert np.all(ours == theirs)


def outputs(library, assets, *, gaps):
    signal, realized = assets.rolling(12, min_periods=1).mean()[:-1], assets.shift(-1)[:-1]
    weights, mean = (10 * signal).round(1), assets.expanding().mean()[:-1]
    long = weights.rename_axis(index="date", columns="asset").stack()
    long = long[long > -0.2]
    earned = realized.stack().loc[long.index]
    holed = realized.copy()
    if gaps:
        holed.iloc[:40, 1] = holed.iloc[50] = np.nan
        signal = signal.where(holed.notna())
    return {
        "to_weights": library.PanelWeightsOutput(long, earned, *LABELS)
        if gaps
        else library.WeightsOutput(weights, realized, *LABELS),
        "to_forecast": library.ForecastOutput(
            signal.round(2), holed, mean.where(holed.notna()), *LABELS
        ),
        "to_pricing": library.PricingOutput(signal, holed, *LABELS, "walk_forward"),
    }


EVALUATORS = {
    "MeanReturnEvaluator": lambda f: [{}, {"periods_per_year": 4}],
    "StrategyReturnEvaluator": lambda f: [{}],
    "SortinoEvaluator": lambda f: [{}, {"mar": 0.004}],
    "CEQEvaluator": lambda f: [{}, {"gamma": 5}],
    "InformationRatioEvaluator": lambda f: [{"benchmark": f["Mkt-RF"][30:]}],
    "M2Evaluator": lambda f: [{"benchmark": f["Mkt-RF"][30:]}],
    "TreynorEvaluator": lambda f: [{"factors": f[30:]}, {"factors": f, "market": "SMB"}],
    "AlphaEvaluator": lambda f: [{"factors": f[30:]}, {"factors": f, "nw_lags": 6}],
    "ExposureEvaluator": lambda f: [{}],
    "AverageAbsAlphaEvaluator": lambda f: [{}],
    "ICEvaluator": lambda f: [{}],
    "ClarkWestEvaluator": lambda f: [{}, {"nw_lags": 3}],
    "SquaredErrorDiffEvaluator": lambda f: [{}],
}


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", EVALUATORS)
def test_evaluators(assets, factors, name, gaps):
    def score(library, options):
        evaluator = getattr(library, name)(**options)
        (capability,) = evaluator.requires
        return evaluator.evaluate(outputs(library, assets, gaps=gaps)[capability])

    for options in EVALUATORS[name](factors.drop(columns="RF").shift(-1)[:-1]):
        ours, theirs = score(wf, options), score(numeraire, options)
        wf.validate_result(ours)
        assert ours["value"].notna().all()
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs, rtol=1e-9, atol=1e-15)


def calls(assets, factors):
    a, b, c = (assets[name].to_numpy() for name in ("ndx", "spx", "oil"))
    three, p = factors.drop(columns="RF"), np.random.default_rng(0).random(30).round(2) ** 3
    ragged = assets.mask(np.random.default_rng(1).random(assets.shape) < 0.15).assign(none=np.nan)
    return {
        "sharpe_diff_test": [((a, b), {}), ((a, a), {})],
        "clark_west_test": [((a, b / 9, c / 9), {"nw_lags": lags}) for lags in (0, 5)],
        "alpha_regression": [((ragged["ndx"], three[9:]), {"nw_lags": lags}) for lags in (0, 5)],
        "grs_test": [((assets, three), {}), ((assets[["oil"]], three[["SMB"]]), {})],
        "fama_macbeth": [
            ((panel, table), {"nw_lags": lags})
            for panel, table in ((assets, three), (ragged, three[["Mkt-RF"]][9:]))
            for lags in (0, 4)
        ],
        "adjust_pvalues": [((p,), {"method": m}) for m in ("bhy", "holm", "bonferroni")],
        "newey_west_lrv": [((a,), {}), ((a, 7), {}), ((a[:4], 9), {})],
        "certainty_equivalent": [((a,), {}), ((ragged["oil"], 3), {"ddof": 1}), ((a[:1],), {})],
        "performance_fee": [((ragged["ndx"], b, gamma), {}) for gamma in (1, 10, 300)],
        "return_loss": [((a, b), {}), ((ragged["oil"], b), {"ddof": 1})],
    }


FUNCTIONS = [
    "sharpe_diff_test",
    "clark_west_test",
    "alpha_regression",
    "grs_test",
    "fama_macbeth",
    "adjust_pvalues",
    "newey_west_lrv",
    "certainty_equivalent",
    "performance_fee",
    "return_loss",
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_statistics(assets, factors, name):
    for arguments, options in calls(assets, factors)[name]:
        assert_same(*(getattr(each, name)(*arguments, **options) for each in (wf, numeraire)))


def test_shankens_errors_are_those_of_the_closed_form(assets, factors):
    market, n = factors[["Mkt-RF"]], len(factors)
    fits = [sm.OLS(assets[name], sm.add_constant(market)).fit() for name in assets]
    weights = np.linalg.pinv([[1, fit.params["Mkt-RF"]] for fit in fits])
    premia, variance = weights @ assets.mean(), market["Mkt-RF"].var(ddof=0)
    noise = weights @ np.cov([fit.resid for fit in fits], ddof=0) @ weights.T
    expected = (np.diag(noise) * (1 + premia[1] ** 2 / variance) + [0, variance]) / n

    assert_allclose(wf.fama_macbeth(assets, market, shanken=True).se ** 2, expected, rtol=1e-9)


@pytest.mark.parametrize("name", [*EVALUATORS, *FUNCTIONS, "simulate_weights", "RebalanceSchedule"])
def test_signatures(name):
    def spelt(library):
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        return [(p.name, p.kind, p.name == "periods_per_year" or p.default) for p in parameters]

    assert spelt(wf) == spelt(numeraire)


@pytest.mark.parametrize("mode", ["target_weight", "drifted_holdings"])
@pytest.mark.parametrize("normalize", ["none", "net_budget", "gross_budget"])
@pytest.mark.parametrize("with_cash", [False, True])
def test_simulation(daily, mode, normalize, with_cash):
    returns = daily[:300].copy()
    returns.iloc[100:103, 0] = np.nan

    def run(library):
        schedule = library.RebalanceSchedule.from_rule(returns.index)
        tilts = np.random.default_rng(0).uniform(-0.3, 0.3, (len(schedule.spans), 2))
        weights = pd.DataFrame(tilts + np.array([0.8, 0.1]), schedule.signal_dates, ["oil", "spx"])
        options = {"cost_bps": 25, "mode": mode, "normalize": normalize, "missing": "zero"}
        if with_cash:
            options |= {"rf": pd.Series(2e-4, returns.index), "schedule": schedule}
        return library.simulate_weights(returns, weights, **options)

    assert_same(run(wf), run(numeraire))


def test_alpha_is_that_of_statsmodels(assets, factors):
    hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": 6}}
    expected = sm.OLS(assets["ndx"], sm.add_constant(factors)).fit(**hac)
    # Months are months, however they are stamped or ordered.
    months = factors.to_period()
    as_numbers = factors.set_axis(months.index.strftime("%Y%m").astype(int))
    for table in (factors[::-1], months, months.to_timestamp(), as_numbers, factors.reset_index()):
        fit = wf.alpha_regression(assets["ndx"], table, nw_lags=6)
        assert_allclose([fit.alpha, *fit.betas], expected.params, rtol=1e-9)
        assert_allclose(
            [fit.alpha_t, fit.p_value, fit.r2],
            [expected.tvalues["const"], expected.pvalues["const"], expected.rsquared],
            rtol=1e-9,
        )


@pytest.mark.parametrize("size", [1, 2, 40])
def test_adjusted_p_values_are_those_of_statsmodels(size):
    p = np.random.default_rng(size).random(size) ** 4
    for ours, theirs in {"bhy": "fdr_by", "holm": "holm", "bonferroni": "bonferroni"}.items():
        result = wf.adjust_pvalues(p, method=ours, alpha=0.1)
        rejected, adjusted, *_ = multipletests(p, 0.1, theirs)
        assert_allclose(result.adjusted_p, adjusted, rtol=1e-9)
        assert result.rejected.tolist() == rejected.tolist()


def test_factors_dated_when_they_are_earned_are_noticed(assets, factors):
    view, splitter = wf.TimeSeriesView(assets[["spx", "ndx"]]), wf.WalkForwardSplitter()
    output = wf.backtest(wf.baselines.EqualWeight(), view, splitter, method="m")
    with pytest.warns(UserWarning, match=r"factors\.shift\(-1\)"):
        wf.AlphaEvaluator(factors).evaluate(output)
    with pytest.raises(ValueError, match="per cent"):
        wf.M2Evaluator(100 * factors["Mkt-RF"].shift(-1)).evaluate(output)


def test_a_mix_of_the_factors_has_no_significant_alpha(factors):
    assert np.isnan(wf.alpha_regression(factors["SMB"] / 3 + factors["HML"], factors).alpha_t)


@pytest.mark.parametrize(
    "gappy",
    [np.ma.masked_equal([1, 50, 3], 50), [1, pd.NA, 3], pd.DataFrame([1, None, 3], dtype="Int64")],
    ids=["masked", "NA", "nullable column"],
)
def test_every_kind_of_missing_value_is_left_out(gappy):
    assert wf.newey_west_lrv(gappy) == pytest.approx(np.var([1, 3]))


def test_paired_tests_leave_out_what_either_series_lacks(assets):
    a, b = assets["ndx"].copy(), assets["spx"]
    a.iloc[:5] = np.nan
    assert wf.sharpe_diff_test(a, b) == wf.sharpe_diff_test(a[5:], b[5:])
    assert wf.clark_west_test(b, a, 0 * b) == wf.clark_west_test(b[5:], a[5:], 0 * b[5:])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r, f: wf.sharpe_diff_test(r["spx"][1:], r["ndx"][:-1]), "different labels"),
        (lambda r, f: wf.return_loss(r["spx"], np.zeros(3)), "same periods"),
        (lambda r, f: wf.newey_west_lrv(r), "one-dimensional"),
        (lambda r, f: wf.certainty_equivalent([0.1, -99.99]), "missing value"),
        (lambda r, f: wf.adjust_pvalues([0.1, np.nan]), "0 to 1"),
        (lambda r, f: wf.alpha_regression(r["spx"][:9], f[9:]), "no date in common"),
        (lambda r, f: wf.alpha_regression(r["spx"], f.assign(twice=2 * f["SMB"])), "mix"),
        (lambda r, f: wf.grs_test(r[1:], f), "same dates"),
        (lambda r, f: wf.grs_test(r[:9], f[:9]), "needs 10"),
        (lambda r, f: wf.grs_test(r.assign(again=r["spx"]), f), "mix"),
        (lambda r, f: wf.fama_macbeth(r[["spx", "ndx"]], f), "5 assets"),
        (lambda r, f: wf.simulate_weights(r, 0 * r + 20), "wiped out"),
        (lambda r, f: wf.simulate_weights(100 * r, r), "per cent"),
        (lambda r, f: wf.simulate_weights(r, r, rf=100 * f["RF"]), "per cent"),
        (lambda r, f: wf.simulate_weights(r, f), "not in returns"),
        (lambda r, f: wf.simulate_weights(r.where(r > -0.1), r), "is held"),
        (lambda r, f: wf.simulate_weights(r, -r.abs(), normalize="net_budget"), "positive sum"),
        (lambda r, f: wf.simulate_weights(r[::2], r), "no return between"),
    ],
)
def test_refusals(assets, factors, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(assets, factors)
