"""The headline figures, ruin, and weights judged as a rule's are."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import seatrial
from seatrial import walkforward as wf

DATES = pd.date_range("2000-01-31", periods=96, freq="ME")
RETURNS = pd.DataFrame(np.random.default_rng(0).normal(0.012, 0.04, (96, 3)), DATES, list("abc"))
SPLITTER = wf.WalkForwardSplitter(24, 24)


class Rule:
    def __init__(self, emit, capability="to_weights"):
        self.emit, self.capability = emit, capability

    def fit(self, view):
        return self

    def capabilities(self):
        return {self.capability}

    def to_weights(self, view):
        return self.emit(view.returns_frame())

    expected_returns = to_weights


def validate(rule, returns=RETURNS, horizon=1, **options):
    view = wf.TimeSeriesView(returns, horizon=horizon)
    return seatrial.validate_estimator(
        rule, lambda: view, splitter=SPLITTER, max_calls=20, **options
    )


def sharpe(returns):
    return np.sqrt(12) * returns.mean() / returns.std()


def test_luck_and_costs_are_judged_when_asked_for():
    rule = Rule(lambda r: (r > 0) / 3)
    held = rule.emit(RETURNS)[24:-1]
    gross = (held * RETURNS.shift(-1)[24:-1]).sum(axis=1)
    traded = held.diff().fillna(held).abs().sum(axis=1)

    plain, lone, dear = (
        validate(rule),
        validate(rule, trials=1),
        validate(rule, trials=500, fees=0.02),
    )

    assert [check.name for check in plain.checks][-1] == "out_of_sample"
    assert plain.metrics["sharpe"].value == pytest.approx(sharpe(gross))
    assert plain.metrics["turnover"].value == pytest.approx(12 * traded.mean())
    assert lone["luck"].status == "pass"
    assert (dear["luck"].status, dear["tradeability"].status) == ("fail", "warn")
    assert dear["luck"].observed == pytest.approx(sharpe(gross - 0.02 * traded))
    assert dear.metrics["break_even_cost"].value == pytest.approx(gross.sum() / traded.sum())


def test_a_long_horizon_is_traded_row_by_row():
    report = validate(Rule(lambda r: r * 0 + 1 / 3), horizon=6, trials=1, periods_per_year=12)
    monthly = sharpe(RETURNS.mean(axis=1)[25:])
    halves = ((1 + RETURNS).rolling(6).apply(np.prod) - 1).mean(axis=1)[30:]

    assert report["luck"].observed == pytest.approx(monthly)
    assert report["out_of_sample"].evidence["table"][0]["value"] == pytest.approx(
        sharpe(halves) / np.sqrt(6)
    )


def test_a_peek_is_not_judged_for_luck():
    report = validate(Rule(lambda r: np.sign(r.shift(-1)).fillna(0) / 3), trials=1, fees=0.0)
    assert [check.name for check in report.checks if check.status == "fail"] == ["no_lookahead"]
    assert report["luck"].status == report["tradeability"].status == "skip"


@pytest.mark.parametrize("crash", [-0.2, -0.24])
def test_losing_everything_fails(crash):
    returns = RETURNS.copy()
    returns.iloc[70] = crash
    report = validate(Rule(lambda r: r * 0 + 5 / 3), returns)

    assert report["out_of_sample"].status == "fail"
    assert "2005-10-31" in report["out_of_sample"].detail
    assert report.metrics["max_drawdown"].value == pytest.approx(1)


def test_reversed_expected_returns_score_below_zero():
    means = pd.Series([0.0, 0.02, 0.04], list("abc"))
    report = validate(Rule(lambda r: r * 0 - means, "to_pricing"), RETURNS + means, trials=3)

    assert report.metrics["xs_r2_signed"].value == -report.metrics["xs_r2"].value < -0.9
    assert report["out_of_sample"].evidence["table"][0]["value"] < -0.9
    assert report["luck"].status == "skip"


def test_a_pooled_forecaster_conforms_on_a_panel():
    panel = RETURNS[:30].rename_axis(index="date", columns="asset").stack().rename("ret")
    view = wf.CrossSectionView(panel.reset_index().assign(last=panel.array)[4:], chars=["last"])
    model, schedule = wf.from_sklearn(Ridge()), {"min_train": 15, "refit_every": 5}
    report = seatrial.validate_estimator(model, lambda: view, forecast_kwargs=schedule)
    output = wf.backtest_forecast(model, view, method="m", **schedule)

    assert {check.status for check in report.checks} == {"pass"}
    for evaluator in (wf.OutOfSampleR2Evaluator(), wf.ICEvaluator()):
        row = evaluator.evaluate(output).iloc[0]
        assert report.metrics[row["metric"]].value == pytest.approx(row["value"])


@pytest.mark.parametrize("level", [0, 1, 5])
def test_the_limit_of_luck_must_be_a_probability(level):
    with pytest.raises(ValueError, match=r"limits\['luck'\]"):
        validate(wf.baselines.EqualWeight(), trials=2, limits={"luck": level})
