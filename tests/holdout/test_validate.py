import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seatrial
from seatrial import Report
from seatrial.holdout import evaluate, strategy_returns, walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, PeekingRule, make_panel

DAYS = pd.bdate_range("2020-01-01", periods=600)


def validate(strategy, panel, **options):
    return seatrial.validate_strategy(strategy, panel, **{"probe_calls": 0, **options})


def pooled(series, fees=0.0):
    """The held-out returns of momentum and of holding, averaged by label, written slowly."""
    by_label = {}
    for each in series:
        prices = each.to_numpy()
        net = strategy_returns(MomentumRule().positions(prices), prices, fees)
        for split in walk_forward_periods(len(prices), 3):
            for t in range(split.test_start, split.test_stop - 1):
                pair = net[t], prices[t + 1] / prices[t] - 1
                by_label.setdefault(each.index[t + 1], []).append(pair)
    return np.array([np.mean(by_label[label], axis=0) for label in sorted(by_label)]).T


@pytest.fixture(scope="module")
def honest():
    return validate(MomentumRule(), make_panel(11), gap=5, trials=10, probe_calls=100)


@pytest.fixture(scope="module")
def real(real_prices):
    prices = real_prices.copy()
    prices.iloc[:700, 1] = np.nan
    report = validate(MomentumRule(), prices, trials=3, fees=0.0005)
    return report, *pooled([column.dropna() for _, column in prices.items()], 0.0005)


def test_a_real_edge_passes_with_the_figures_of_evaluate(honest):
    assert (honest.subject, honest.name, honest.status) == ("strategy", "MomentumRule", "pass")
    for rule in evaluate(MomentumRule(), make_panel(11), gap=5, probe_calls=0).rules:
        check = honest[rule.name]
        assert (check.observed, check.threshold) == (rule.observed, rule.threshold)
    assert sum(honest["causality"].evidence["probe_calls"].values()) == 100


def test_luck_gives_the_sharpe_ratio_and_its_probabilistic_form(real):
    report, returns, _ = real
    s = returns.mean() / returns.std(ddof=1)
    skew, kurtosis = stats.skew(returns), stats.kurtosis(returns, fisher=False)
    error = math.sqrt((1 - skew * s + (kurtosis - 1) * s**2 / 4) / (len(returns) - 1))
    check = report["luck"]

    assert check.evidence["n_returns"] == len(returns)
    assert check.evidence["probabilistic_sharpe"] == pytest.approx(stats.norm.cdf(s / error))
    assert check.evidence["adjusted_p_value"] == pytest.approx(
        1 - (1 - check.evidence["p_value"]) ** 3
    )
    assert (check.status, check.observed) == ("fail", pytest.approx(s * math.sqrt(252)))


def test_beats_holding_is_a_regression_with_newey_west_errors(real):
    report, returns, holding = real
    x = np.c_[np.ones(len(holding)), holding]
    bread = np.linalg.inv(x.T @ x)
    alpha, beta = coefficients = bread @ x.T @ returns
    scores = x * (returns - x @ coefficients)[:, None]
    lags = int(4 * (len(x) / 100) ** (2 / 9))
    meat = scores.T @ scores
    for lag in range(1, lags + 1):
        cross = scores[lag:].T @ scores[:-lag]
        meat += (1 - lag / (lags + 1)) * (cross + cross.T)
    z = alpha / math.sqrt((bread @ meat @ bread)[0, 0])
    check = report["beats_holding"]

    assert (check.observed, check.evidence["beta"]) == pytest.approx((252 * alpha, beta))
    assert check.evidence["adjusted_p_value"] == pytest.approx(1 - stats.norm.cdf(z) ** 3)
    assert check.status == "warn"


def test_dropped_dates_are_reported(real):
    assert real[0].provenance["data"]["empty_dates_dropped"]["WTI"] == 18
    assert "18 empty dates of 'WTI'" in repr(real[0])


def test_undated_arrays_align_at_their_last_bar(panel):
    panel["SYN_01"] = panel["SYN_01"][173:]
    panel["SYN_02"][-40:] = np.nan
    returns, _ = pooled([pd.Series(p, range(-len(p), 0)).dropna() for p in panel.values()])

    found = validate(MomentumRule(), panel)["luck"].observed

    assert found == pytest.approx(returns.mean() / returns.std(ddof=1) * math.sqrt(252))


def test_daily_bars_of_different_zones_share_their_dates(panel):
    frame = pd.DataFrame(panel, DAYS)
    zones = dict(zip(panel, ["Asia/Tokyo", "America/New_York", None], strict=True))
    zoned = {name: frame[name].tz_localize(zone) for name, zone in zones.items()}

    assert validate(MomentumRule(), zoned)["luck"] == validate(MomentumRule(), frame)["luck"]


def test_copies_of_an_instrument_count_once_and_warn(panel):
    alone = validate(MomentumRule(), {"a": panel["SYN_00"]})
    copied = validate(MomentumRule(), dict.fromkeys("abc", panel["SYN_00"]))

    assert copied["luck"].interval == pytest.approx(alone["luck"].interval)
    assert alone["duplicates"].status == "pass"
    assert copied["duplicates"].status == "warn"
    assert copied["duplicates"].evidence["duplicates"] == {"b": "a", "c": "a"}


def test_enough_trials_turn_an_edge_into_luck():
    report = validate(MomentumRule(), make_panel(11), gap=5, trials=10_000)

    assert (report["luck"].status, report["beats_holding"].status) == ("fail", "warn")


@pytest.mark.parametrize("size", [1.0, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_a_fixed_position_never_beats_holding(rule, walk, seed, size):
    panel = {str(i): walk(10 * seed + i, drift=0.002) for i in range(3)}

    report = validate(rule(lambda p: np.full(len(p), size), 0), panel)

    assert (report["luck"].status, report["beats_holding"].status) == ("pass", "warn")
    assert report["beats_holding"].observed == 0


def test_returns_that_do_not_vary_fail_without_an_error(rule, panel):
    for function, prices in [(np.zeros_like, panel), (np.ones_like, {"c": 1.001 ** np.arange(99)})]:
        report = validate(rule(function), prices)

        assert (report.status, report["luck"].status) == ("fail", "fail")
        assert report["beats_holding"].status == "warn"


def test_the_shortest_series_gets_a_verdict(walk):
    report = validate(MomentumRule(1), {"x": walk(0, 6)}, n_periods=1, train_fraction=0.5)

    assert (report.status, report["beats_holding"].status) == ("fail", "warn")


def test_a_leak_is_one_finding_for_each_instrument(panel):
    check = validate(PeekingRule(), panel, waive={"causality:SYN_01": "Known."})["causality"]

    assert check.status == "fail"
    assert {f.key: f.status for f in check.findings} == {
        "SYN_00": "fail",
        "SYN_01": "waived",
        "SYN_02": "fail",
    }
    assert "SYN_00 at bar 209" in check.detail


def test_ruin_fails_solvency(rule, walk):
    prices = walk(0) * np.where(np.arange(600) > 100, 3, 1)

    report = validate(rule(lambda p: -np.ones_like(p)), {"x": prices})

    assert (report.status, report["solvency"].status) == ("fail", "fail")


def test_jitter_and_unpaid_openings_warn(rule, panel, honest):
    report = validate(rule(lambda p: 0.5 + 1e-9 * (np.arange(len(p)) % 2)), panel, fees=0.001)

    assert (report["tiny_trades"].status, report["tiny_trades"].observed) == ("warn", 531 / 540)
    assert report["opening_fees"].status == "warn"
    assert report["opening_fees"].observed == pytest.approx(5 / 6, abs=1e-6)
    assert (honest["tiny_trades"].status, honest["opening_fees"].status) == ("pass", "skip")


def test_limits_and_options_set_the_same_thresholds():
    limits = {"sharpe_retention": 0.9, "test_sharpe_positive": (0.9, 0.5), "luck": 1e-9}

    report = validate(MomentumRule(), make_panel(11), limits=limits, min_trades_per_parameter=999)

    names = ["parameter_budget", "sharpe_retention", "test_sharpe_positive", "luck"]
    assert [report[name].status for name in names] == ["fail", "fail", "warn", "fail"]
    assert [report[name].threshold for name in names[:3]] == [999, 0.9, 0.9]
    assert set(report.provenance["changed_limits"]) == set(names)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"trials": 0}, ValueError, "trials"),
        ({"trials": 2.5}, TypeError, "trials"),
        ({"fee": 0.1}, TypeError, "'fee'"),
        ({"limits": {"luck": 5}}, ValueError, "luck"),
        ({"limits": {"lucky": 0.1}}, ValueError, "Did you mean 'luck'"),
        ({"waive": {"holding": "x"}}, ValueError, "waive"),
    ],
)
def test_bad_options_are_named(panel, options, error, message):
    with pytest.raises(error, match=message):
        validate(MomentumRule(), panel, **options)


def test_the_charts_show_the_held_out_spans_and_the_deepest_drawdown(honest):
    panel = make_panel(11)
    mean = np.mean([strategy_returns(MomentumRule().positions(p), p) for p in panel.values()], 0)
    drawn = {name: chart for each in honest.sections for name, chart in each.charts.items()}
    spans = drawn["equity"]["layer"][-1]["data"]["values"]
    falls = [row["y"] for row in drawn["drawdown"]["layer"][0]["data"]["values"]]
    curve = [r["y"] for r in drawn["equity"]["layer"][0]["data"]["values"] if r["series"] == "Rule"]
    cells = honest["sharpe_retention"].charts["train_against_test"]["layer"][0]["data"]["values"]

    edges = [edge for span in spans for edge in (span["x"], span["until"])]
    assert edges == pytest.approx([306, 999, 1306, 1999, 2306, 2999], abs=1)
    assert min(falls) == pytest.approx(-100 * seatrial.holdout.max_drawdown(mean))
    assert curve[-1] == pytest.approx(np.prod(1 + mean))
    assert (cells[0]["x"], cells[0]["y"]) == pytest.approx((0.732, 0.605), abs=5e-4)


def test_the_report_round_trips_and_its_charts_fit_the_schema(real):
    altair = pytest.importorskip("altair")
    document = json.loads(json.dumps(real[0].to_dict(), allow_nan=False))

    assert Report.from_dict(document).to_dict() == document
    for check in [*real[0], *real[0].sections]:
        for chart in check.charts.values():
            altair.LayerChart.validate(chart)


def test_the_report_can_be_named():
    assert validate(MomentumRule(), make_panel(11, n_bars=300), name="trend").name == "trend"


def test_instruments_may_differ_in_the_unit_and_the_range_of_their_dates():
    one, other = make_panel(11, n_instruments=2, n_bars=len(DAYS)).values()
    far = DAYS.as_unit("s")[:-1].append(pd.DatetimeIndex(np.array(["9999-12-31"], "M8[s]")))
    panel = {"a": pd.Series(one, DAYS.as_unit("ns")), "b": pd.Series(other, far)}

    report = validate(MomentumRule(), panel)

    assert report.provenance["data"]["last_date"] == "9999-12-31"
    assert report.status != "error"
