"""validate_estimator, the checks' options, and estimators that hold the data themselves."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from seatrial import CheckFailed, Report, conformance, validate_estimator
from seatrial.causality import LookaheadError
from seatrial.conformance._foresight import _correlate
from seatrial.walkforward import TimeSeriesView, WalkForwardSplitter, baselines

pytestmark = pytest.mark.filterwarnings("ignore:A forecaster sees only the past")


class Rule:
    """Weights, or expected returns, from a function of the view's returns."""

    def __init__(self, rule, capability="to_weights"):
        self.rule, self.capability = rule, capability

    def fit(self, view):
        return self

    def capabilities(self):
        return {self.capability}

    def to_weights(self, view):
        return self.rule(view.returns_frame()).fillna(0)

    expected_returns = to_weights

    def forecast(self, view):
        return self.to_weights(view).iloc[-1]


def looking_up(table, capability="to_forecast"):
    return Rule(lambda returns: table.loc[returns.index], capability)


@pytest.fixture
def returns(views):
    return views["series"]().returns_frame()


@pytest.mark.parametrize("capability", ["to_forecast", "to_weights", "to_pricing"])
def test_an_estimator_that_holds_the_future_is_flagged(capability, returns, views):
    cheat = looking_up(0.3 * returns.shift(-1) + 0.01, capability)

    with pytest.raises(LookaheadError, match="its skill is implausible"):
        conformance.check_no_lookahead(cheat, views["series"])


def test_so_is_one_that_holds_a_centred_average():
    dates = pd.date_range("2010-01-31", periods=60, freq="ME")
    returns = pd.DataFrame(np.random.default_rng(1).normal(0, 0.04, (60, 6)), dates, [*"abcdef"])
    cheat = looking_up(returns.rolling(3, center=True, min_periods=1).mean())

    with pytest.raises(LookaheadError, match="its skill is implausible"):
        conformance.check_no_lookahead(cheat, lambda: TimeSeriesView(returns))


@pytest.mark.parametrize("correlation", [0.0, 0.6, 1.0])
def test_the_p_value_of_foresight_holds_however_alike_the_assets_are(correlation):
    rng = np.random.default_rng(0)

    def changes():
        common, own = rng.normal(size=(31, 1)), rng.normal(size=(31, 8))
        return np.diff(correlation**0.5 * common + (1 - correlation) ** 0.5 * own, axis=0)

    p_values = np.array([_correlate(changes(), changes())[1] for _ in range(400)])

    assert 0.01 < np.mean(p_values < 0.05) < 0.08


@pytest.mark.parametrize("seed", range(5))
def test_one_that_holds_the_data_but_reads_its_past_is_not(seed, views):
    view = views["series"](seed)

    conformance.check_no_lookahead(looking_up(view.returns_frame()), lambda: view)


def test_skill_that_comes_from_a_leaked_feature_is_blamed_on_the_feature(returns):
    class ReadsItsFeature(Rule):
        def forecast(self, view):
            return pd.Series(view.features_asof(view.calendar[-1]), view.assets)

    view = TimeSeriesView(returns, returns.shift(-1).fillna(0))
    estimator = ReadsItsFeature(None, "to_forecast")

    with pytest.warns(UserWarning, match="Pass reference="):
        conformance.check_no_lookahead(estimator, lambda: view)
    report = validate_estimator(estimator, lambda: view)

    assert (report.status, report["out_of_sample"].observed) == ("fail", pytest.approx(100))
    assert "feature" in report["no_lookahead"].detail


def test_without_a_reference_a_forecaster_is_said_to_be_partly_untested(views):
    with pytest.warns(UserWarning, match="Pass reference="):
        conformance.check_no_lookahead(baselines.HistoricalMean(), views["series"])


@pytest.mark.filterwarnings("error")
def test_a_reference_must_be_what_the_past_alone_gives(returns, views):
    def check(reference):
        estimator = baselines.HistoricalMean()
        conformance.check_no_lookahead(estimator, views["series"], reference=reference)

    check(returns.expanding().mean())
    with pytest.raises(LookaheadError, match="The reference is not what the estimator forecasts"):
        check(returns.expanding().mean().shift(-1))
    with pytest.raises(ValueError, match="no forecast dated at any"):
        check(returns.iloc[:5])


def test_a_delisting_fails_only_under_the_strict_policy(views):
    estimator = baselines.EqualWeight()

    conformance.check_engine_roundtrip(estimator, views["gaps"], missing_returns="renormalize_legs")
    with pytest.raises(CheckFailed, match="backtest_weights raised ValueError"):
        conformance.check_engine_roundtrip(estimator, views["gaps"], missing_returns="error")


def test_missing_returns_are_not_scored_in_silence(views):
    report = validate_estimator(baselines.EqualWeight(), views["gaps"])

    (note,) = report.provenance["notes"]
    assert note.startswith("10 held positions had no return")


def test_the_report_records_what_repeats_its_score(returns, views):
    options = {"forecast_kwargs": {"refit_every": 3}, "splitter": WalkForwardSplitter(30, 6)}

    report = validate_estimator(
        baselines.HistoricalMean(), views["series"], reference=returns, **options
    )

    recorded, data = report.provenance["options"], report.provenance["data"]
    assert recorded["splitter"]["parameters"]["test_size"] == "6"
    assert recorded["forecast_kwargs"] == {"refit_every": "3"}
    assert len(recorded["reference"]["sha256"]) == len(data["sha256"]) == 64
    assert (data["rows"], data["first_date"], data["last_date"]) == (48, "2010-01-31", "2013-12-31")


def test_a_reference_of_the_wrong_kind_is_bad_input(views):
    with pytest.raises(TypeError, match="reference must be"):
        validate_estimator(baselines.HistoricalMean(), views["series"], reference=[0.1])


def test_a_splitter_is_read_once(views):
    class OneShot:
        def __init__(self):
            self.folds = iter(WalkForwardSplitter(30, 6).split(views["series"]()))

        def split(self, view):
            return self.folds

    report = validate_estimator(baselines.EqualWeight(), views["series"], splitter=OneShot())

    assert (report.status, report["out_of_sample"].evidence["table"][0]["dates"]) == ("pass", 17)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"estimator": baselines.EqualWeight}, TypeError, "must be an instance"),
        ({"view_factory": "view"}, TypeError, "must be a function"),
        ({"view_factory": pd.DataFrame}, TypeError, "must return a view"),
        ({"splitter": WalkForwardSplitter(40, 8)}, ValueError, "at least two folds"),
        ({"min_train": 0}, ValueError, "min_train"),
        ({"missing_returns": "zeros"}, ValueError, "Did you mean 'zero'"),
        ({"reference": pd.DataFrame(index=pd.DatetimeIndex([]))}, ValueError, "is for forecasts"),
        (
            {"estimator": baselines.HistoricalMean(), "forecast_kwargs": {"widow": 5}},
            TypeError,
            "widow",
        ),
    ],
)
def test_bad_input_is_no_verdict(changes, error, message, views):
    arguments = {"estimator": baselines.EqualWeight(), "view_factory": views["series"]}

    with pytest.raises(error, match=message):
        conformance.check_estimator(**(arguments | changes))


def test_a_factory_must_repeat_itself_and_give_enough_dates(returns, views):
    seeds, estimator = iter(range(9)), baselines.EqualWeight()

    with pytest.raises(ValueError, match="an equal view on every call"):
        conformance.check_determinism(estimator, lambda: views["series"](next(seeds)))
    with pytest.raises(ValueError, match="at least 8 dates; the view has 7"):
        conformance.check_no_lookahead(estimator, lambda: TimeSeriesView(returns.iloc[:7]))


def test_every_check_runs_and_a_leak_earns_no_score(views):
    class TwoFaults(Rule):
        def capabilities(self):
            return ["to_weights"]

    report = validate_estimator(TwoFaults(lambda returns: returns.shift(-1)), views["series"])

    assert {check.name: check.status for check in report.checks} == {
        "fit_independence": "pass",
        "fold_isolation": "pass",
        "capabilities": "fail",
        "output_shapes": "pass",
        "determinism": "pass",
        "no_lookahead": "fail",
        "engine_roundtrip": "pass",
        "out_of_sample": "skip",
    }
    assert [row["column"] for row in report["no_lookahead"].evidence["table"]] == ["a", "b", "c"]


def test_an_estimator_that_raises_fails_with_its_own_line(views):
    report = validate_estimator(Rule(lambda returns: returns["gold"]), views["series"])

    assert report.status == "fail"
    assert "KeyError: 'gold' (test_validate.py, line" in report["output_shapes"].detail


def test_weights_are_scored_beside_equal_weights(returns, views, tmp_path):
    report = validate_estimator(Rule(np.sign), views["series"])

    following = returns.shift(-1).iloc[24:-1]
    earned = (np.sign(returns).iloc[24:-1] * following).sum(axis=1), following.mean(axis=1)
    ours, theirs = (each.mean() / each.std() * 12**0.5 for each in earned)
    check = report["out_of_sample"]
    (row,) = check.evidence["table"]
    assert (row["value"], row["baseline value"]) == pytest.approx((ours, theirs))
    assert check.observed == pytest.approx(ours - theirs)
    drawn = check.charts["Sharpe ratio"]["layer"][0]["data"]["values"]
    assert drawn[-1]["y"] == pytest.approx((1 + earned[1]).prod())
    report.save(tmp_path / "report.json")
    assert Report.load(tmp_path / "report.json").to_dict() == report.to_dict()


def test_a_forecaster_that_trails_the_mean_beyond_chance_warns(returns, views):
    estimator = Rule(lambda returns: 3 * returns, "to_forecast")

    check = validate_estimator(estimator, views["series"])["out_of_sample"]

    errors = [
        ((forecast - returns.shift(-1)) ** 2).iloc[23:-1].sum(axis=1)
        for forecast in (3 * returns, returns.expanding().mean())
    ]
    saved = 100 * (errors[1] - errors[0]) / errors[1].mean()
    fit = sm.OLS(saved, np.ones(24)).fit(cov_type="HAC", cov_kwds={"maxlags": 2})
    margin = stats.t.isf(0.002, 23) * fit.bse.iloc[0]
    assert check.status == "warn"
    assert check.evidence["table"][0]["value"] == pytest.approx(saved.mean())
    assert check.interval == pytest.approx((saved.mean() - margin, saved.mean() + margin))


def test_a_baseline_does_not_trail_itself(views):
    check = validate_estimator(baselines.HistoricalMean(), views["series"])["out_of_sample"]

    assert (check.status, check.observed) == ("pass", 0)


def test_expected_returns_are_scored_beside_the_historical_mean(views):
    class MeanSoFar(Rule):
        def expected_returns(self, view):
            history = view.window(view.calendar[-1]).returns_frame()
            return history.expanding().mean().loc[view.calendar]

    estimator = MeanSoFar(None, "to_pricing")

    (row,) = validate_estimator(estimator, views["series"])["out_of_sample"].evidence["table"]

    assert row["value"] == pytest.approx(row["baseline value"])
