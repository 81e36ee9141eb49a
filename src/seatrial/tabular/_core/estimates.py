"""A model's headline figures on some rows, with intervals that respect weights and blocks."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from seatrial._arrays import Floats
from seatrial._stats.influence import Statistic, averaged, mean_of
from seatrial._stats.means import SamplingDesign
from seatrial._stats.ranking import rankings
from seatrial._verdict import Estimate
from seatrial.tabular._core.losses import Loss
from seatrial.tabular._core.metrics import row_scores
from seatrial.tabular._core.rows import Rows

# With no event at all, a Poisson mean this large is at the end of its 95% interval.
_MOST_UNSEEN = -math.log(0.025)


def rank_estimates(rows: Rows, scores: Floats) -> dict[str, Estimate]:
    """Return the figures that read only the order of a classifier's scores."""
    by_class = [
        (each.auc(), each.ks(), each.average_precision())
        for each in rankings(rows.y, scores, rows.weight)
    ]
    auc, ks, precision = map(averaged, zip(*by_class, strict=True))
    area = _estimate(auc.value, np.clip(auc.interval(rows.design), 0, 1))
    return {
        "auc": area,
        "gini": _converted(area, lambda value: 2 * value - 1),
        "ks": _estimate(ks.value, np.clip(ks.interval(rows.design), 0, 1)),
        "average_precision": _share(precision, rows.design),
    }


def probability_estimates(rows: Rows) -> dict[str, Estimate]:
    """Return the figures that read a classifier's probabilities."""
    figures = {
        name: _mean_loss(rows, row_scores(metric, rows.y, rows.predicted))
        for name, metric in (("brier", "Brier"), ("log_loss", "LogLoss"))
    }
    # Over all of several classes, it would be 1 for any model.
    return figures | ({"actual_over_expected": balance(rows)} if rows.n_outputs == 1 else {})


def regression_estimates(rows: Rows, loss: Loss) -> dict[str, Estimate]:
    """Return a regression's figures. The deviance is the mean of its own loss."""
    y, squares = rows.y, (rows.y - rows.predicted) ** 2
    counted = y if rows.weight is None else y[rows.weight > 0]
    # Rounding would give a constant target some spread.
    spread = (y - rows.design.average(y)) ** 2 if np.ptp(counted) else np.zeros(len(y))
    unexplained = mean_of(squares, rows.weight) / mean_of(spread, rows.weight)
    return {
        "rmse": _converted(_mean_loss(rows, squares), math.sqrt),
        "mae": _mean_loss(rows, np.abs(y - rows.predicted)),
        "r2": _converted(_amount(unexplained, rows.design), lambda value: 1 - value),
        "actual_over_expected": balance(rows),
        "deviance": _mean_loss(rows, loss(y, rows.predicted)),
    }


def _estimate(value: float, ends: Floats | tuple[float, float]) -> Estimate:
    """Rows that all agree give an interval of no width, which bounds nothing."""
    low, high = ends
    return Estimate(value, (min(low, value), max(high, value)) if low < high else None)


def _converted(figure: Estimate, function: Callable[[float], float]) -> Estimate:
    low, high = sorted(map(function, figure.interval or (math.nan, math.nan)))
    return _estimate(function(figure.value), (low, high))


def _share(figure: Statistic, design: SamplingDesign) -> Estimate:
    if not 0 < figure.value < 1:
        return Estimate(figure.value)
    reach = figure.margin(design) / (figure.value * (1 - figure.value))
    ends = special.expit(special.logit(figure.value) + np.array([-reach, reach]))
    return _estimate(figure.value, ends)


def _amount(figure: Statistic, design: SamplingDesign) -> Estimate:
    return _estimate(figure.value, np.maximum(figure.skewed_interval(design), 0))


def _mean_loss(rows: Rows, losses: Floats) -> Estimate:
    return _amount(mean_of(losses, rows.weight), rows.design)


def balance(rows: Rows) -> Estimate:
    """Return actual over expected."""
    actual, expected = (mean_of(each, rows.weight) for each in rows.output(0))
    figure = actual / expected
    if rows.predicted.min() < 0 or rows.y.min() < 0:
        # A total that could be 0 leaves the ratio anywhere.
        is_bounded = abs(expected.value) > expected.margin(rows.design)
        return _estimate(figure.value, figure.interval(rows.design) if is_bounded else (0, 0))
    if figure.value == 0 and rows.y.dtype.kind != "f":
        return _estimate(0.0, (0.0, _MOST_UNSEEN / (expected.value * len(rows))))
    return _amount(figure, rows.design)
