"""The out-of-sample score, beside that of the simplest rule of the same kind."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial import walkforward
from seatrial._errors import Caution
from seatrial._render import charts
from seatrial._series.returns import equity
from seatrial._stats.performance import sharpe_terms
from seatrial._stats.serial import paired_interval
from seatrial._verdict import Check, Estimate, Limit, Status, digest_numbers
from seatrial._verdict.check import rank
from seatrial._words import count, date_label, estimate, number
from seatrial.conformance._case import EstimatorCase, blamed, predictions
from seatrial.walkforward._interface import decisions_per_target, length_of_year
from seatrial.walkforward.capabilities import TO_FORECAST, TO_WEIGHTS

NAME = "out_of_sample"
# A rule that equals its baseline to rounding does not trail it.
_DECIMALS = 9


@dataclass(frozen=True)
class Score:
    """One capability's result.

    Attributes
    ----------
    lead : Series
        By date, values whose mean is the estimator's lead over the baseline.
    curves : DataFrame
        By date, what the chart shows.
    ruin : Series
        The returns that lose everything.
    """

    metric: str
    value: float
    baseline: str
    baseline_value: float
    lead_name: str
    lead: "pd.Series[float]"
    curves: pd.DataFrame
    curve_title: str
    ruin: "pd.Series[float] | None" = None


@dataclass(frozen=True)
class Results:
    """What scoring leaves for the later checks and for the report."""

    outputs: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Estimate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def out_of_sample(
    case: EstimatorCase,
    limit: Limit,
    results: Results,
    *,
    periods_per_year: float | None,
    n_jobs: int,
) -> Check:
    """Score each capability, warn if one trails its baseline beyond chance, and fail ruin."""
    checks = []
    for capability in case.capabilities:
        output = case.backtest(capability, n_jobs=n_jobs)
        case.scored.append(digest_numbers(predictions(output)))
        if held := output.meta.get("missing_held"):
            warnings.warn(
                f"{count(held, 'held position')} had no return, and the score follows "
                f"missing_returns={case.missing_returns!r} there.",
                Caution,
                stacklevel=1,
            )
        with blamed("Scoring"):
            if capability == TO_WEIGHTS:
                score = _score_weights(case, output, periods_per_year)
            else:
                score = _score_predictions(case, output)
                results.metrics.update(_figures(output, score))
        results.outputs[capability] = output
        checks.append(_fail_ruin(_judge(score, limit, case.view.horizon), score))
    worst = min(checks, key=lambda check: rank(check.status))
    return replace(
        worst,
        detail=" ".join(check.detail for check in checks),
        evidence={"table": [row for check in checks for row in check.evidence["table"]]},
        charts={name: chart for check in checks for name, chart in check.charts.items()},
    )


def _score_weights(case: EstimatorCase, output: Any, periods: float | None) -> Score:
    returns, metric = output.strategy_returns(), "Sharpe ratio"
    try:
        periods = length_of_year(output, returns.index, periods)
    except ValueError:
        periods, metric = 1.0, "Sharpe ratio per period"
    targets, is_held = case.targets.loc[returns.index], case.returns.loc[returns.index].notna()
    equal = targets[is_held].sum(axis=1) / is_held.sum(axis=1).clip(lower=1)
    curves = pd.DataFrame({case.name: returns, "equal weights": equal})
    ours, theirs = (sharpe_terms(curves.iloc[:, at].to_numpy(), periods) for at in (0, -1))
    # Overlapping targets would count each return several times. What is lost stays lost.
    steps = (1 + curves).clip(lower=0) ** (1 / decisions_per_target(output)) - 1
    growth = steps.apply(lambda column: equity(column.to_numpy()))
    return Score(
        metric,
        float(ours.mean()),
        "equal weights",
        float(theirs.mean()),
        "difference",
        pd.Series(np.nan_to_num(ours) - np.nan_to_num(theirs), returns.index),
        growth,
        "Growth of 1",
        returns[returns <= -1 + 10**-_DECIMALS],
    )


def _score_predictions(case: EstimatorCase, output: Any) -> Score:
    predicted, is_forecast = predictions(output), output.capability == TO_FORECAST
    # The evaluators drop an infinite prediction as they do a missing one, and so must the lead.
    predicted = predicted.where(np.isfinite(predicted))
    benchmark = output.benchmark if is_forecast else _historical_means(case, predicted)
    ours, theirs = ((table - output.realized) ** 2 for table in (predicted, benchmark))
    saved = (theirs - ours).sum(axis=1, min_count=1).dropna()
    to_beat = theirs[ours.notna()].sum(axis=1).loc[saved.index].mean()
    if is_forecast:
        metric, baseline_value = "R² (%)", 0.0
        value = _value(walkforward.OutOfSampleR2Evaluator(), output)
    else:
        metric, evaluator = "signed cross-sectional R²", walkforward.CrossSectionalR2Evaluator()
        value = _value(evaluator, output, "xs_r2_signed")
        with warnings.catch_warnings(action="ignore"):
            baseline_value = _value(evaluator, replace(output, predicted=benchmark), "xs_r2_signed")
    return Score(
        metric,
        value,
        "the historical mean",
        baseline_value,
        "squared error saved (%)",
        100 * saved / to_beat,
        pd.DataFrame({case.name: saved, "historical mean": 0.0}).cumsum(),
        "Sum of squared error saved",
    )


def _historical_means(case: EstimatorCase, predicted: pd.DataFrame) -> pd.DataFrame:
    means = case.returns.expanding().mean()
    compounded: pd.DataFrame = (1 + means.reindex_like(predicted)) ** case.view.horizon - 1
    return compounded.where(predicted.notna())


def _value(evaluator: Any, output: Any, column: str = "value") -> float:
    return float(evaluator.evaluate(output)[column].iloc[0])


def _figures(output: Any, score: Score) -> dict[str, Estimate]:
    """Return the headline figures of forecasts or expected returns, less any that is undefined."""
    if output.capability == TO_FORECAST:
        leads = np.asarray(score.lead)
        is_finite = np.isfinite(leads).all()
        interval = (
            paired_interval(leads, horizon=output.horizon, alpha=0.025) if is_finite else None
        )
        # No forecast can save more than all of the error.
        interval = interval and (interval[0], min(interval[1], 100.0))
        figures = {
            "oos_r2_pct": Estimate(score.value, interval),
            "oos_r2_zero_pct": Estimate(_value(walkforward.OutOfSampleR2Evaluator("zero"), output)),
            "ic": Estimate(_value(walkforward.ICEvaluator(), output)),
        }
    else:
        figures = {
            "xs_r2": Estimate(abs(score.value)),
            "xs_r2_signed": Estimate(score.value),
            "avg_abs_alpha": Estimate(_value(walkforward.AverageAbsAlphaEvaluator(), output)),
        }
    return {name: figure for name, figure in figures.items() if math.isfinite(figure.value)}


def _fail_ruin(check: Check, score: Score) -> Check:
    if score.ruin is None or score.ruin.empty:
        return check
    date, loss = date_label(score.ruin.index[0]), -score.ruin.iloc[0]
    return replace(
        check,
        status=Status.FAIL,
        detail=f"The decision of {date} loses {loss:.0%}, which is all of the capital, so no later "
        f"return could have been earned. {check.detail}",
        advice="Weights are shares of the capital. Scale them down.",
    )


def _judge(score: Score, limit: Limit, horizon: int) -> Check:
    check = _unjudged(score)
    told = f"{check.detail} The {score.lead_name} is"
    leads = np.asarray(score.lead.round(_DECIMALS))
    if not np.isfinite(leads).all():
        cause = "the baseline makes no error, or the errors are too large to square"
        return replace(check, detail=f"{told} undefined: {cause}.")
    lead, interval = float(leads.mean()), paired_interval(leads, horizon=horizon)
    status = Status.INCONCLUSIVE
    if interval is not None:
        # The limit is the least that is good enough, so a rule that equals its baseline passes.
        status = limit.grade(math.nextafter(interval[1], math.inf))
    outcome, threshold = _outcome(interval), limit.threshold(status)
    if threshold and status is not Status.PASS:
        outcome += f", and the limit is {number(threshold)}"
    return replace(
        check,
        status=status,
        detail=f"{told} {estimate(lead, interval)}: {outcome}.",
        observed=lead,
        interval=interval,
        threshold=threshold,
    )


def _unjudged(score: Score) -> Check:
    """Return the figures, the evidence and the chart, with no status yet."""
    row = {
        "metric": score.metric,
        "value": score.value,
        "baseline": score.baseline,
        "baseline value": score.baseline_value,
        "dates": len(score.lead),
    }
    return Check(
        NAME,
        Status.SKIP,
        f"Over {count(len(score.lead), 'date')} out of sample, the {score.metric} is "
        f"{_shown(score.value)}, against {_shown(score.baseline_value)} for {score.baseline}.",
        evidence={"table": [row]},
        charts={score.metric: _chart(score)},
        method="The estimator is walked forward, and compared with the baseline date by date. The "
        "interval allows for serial correlation (Newey-West), and leaves 0.2% on either side.",
        advice="Sound code can still be a poor method: try the baseline instead.",
        blind_spot="Trading costs, and how many variants were tried: see fees and trials.",
    )


def _outcome(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return "too few dates to tell them apart"
    if interval[1] < 0:
        return "it trails beyond chance"
    return "it leads beyond chance" if interval[0] > 0 else "chance explains the gap"


def _shown(value: float) -> str:
    return "undefined" if math.isnan(value) else number(round(value, _DECIMALS))


def _chart(score: Score) -> charts.Chart:
    curves = score.curves.iloc[charts.thin(len(score.curves))]
    long = curves.melt(ignore_index=False)
    return charts.line(
        long.index,
        long["value"],
        series=long["variable"],
        title=f"Out of sample, beside {score.baseline}",
        x_title="Date",
        y_title=score.curve_title,
    )
