"""A report's headline figures, under the names and in the units that their readers use."""

import math
from typing import NamedTuple

from seatrial._json import Document
from seatrial._words import estimate

_NAMES = {
    "auc": "AUC",
    "expected_auc": "Expected AUC",
    "gini": "Gini",
    "ks": "KS",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "actual_over_expected": "Actual over expected",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "deviance": "Deviance",
    "sharpe": "Sharpe ratio",
    "cagr": "Annual return",
    "volatility": "Volatility",
    "max_drawdown": "Maximum drawdown",
    "turnover": "Turnover",
    "break_even_cost": "Break-even cost",
    "sharpe_per_period": "Sharpe ratio per period",
    "oos_r2_pct": "R² against the mean (%)",
    "oos_r2_zero_pct": "R² against zero (%)",
    "ic": "Information coefficient",
    "xs_r2": "Cross-sectional R²",
    "xs_r2_signed": "Signed cross-sectional R²",
    "avg_abs_alpha": "Average absolute alpha",
}
# These are stored as fractions.
_UNITS = {
    "cagr": (100, "%"),
    "volatility": (100, "%"),
    "max_drawdown": (100, "%"),
    "break_even_cost": (10_000, " bp"),
}


class Headline(NamedTuple):
    """A figure in words. `interval` is empty if it has none, and `beside` has its companions."""

    label: str
    value: str
    interval: str = ""
    beside: tuple[str, ...] = ()


def headlines(metrics: Document, metrics_of: Document | None = None) -> list[Headline]:
    """Word the decoded ``metrics`` of a report. A name that is not ours is shown as it is."""
    worded = []
    for name, figure in metrics.items():
        # A companion is rounded as the figure is, so that the two can be compared by eye.
        beside = tuple(
            f"{whose} {_headline(name, theirs[name]['value'], figure['interval']).value}"
            for whose, theirs in (metrics_of or {}).items()
            if name in theirs
        )
        worded.append(_headline(name, **figure)._replace(beside=beside))
    return worded


def headline_name(name: str) -> str:
    """Return what readers call a figure."""
    return _NAMES.get(name, name)


def _headline(name: str, value: float, interval: list[float] | None) -> Headline:
    label = headline_name(name)
    if math.isnan(value):
        return Headline(label, "undefined")
    scale, unit = _UNITS.get(name, (1, ""))
    ends = [scale * end for end in interval or () if not math.isnan(end)]
    figure, _, span = estimate(scale * value, ends if len(ends) == 2 else None, unit).partition(
        " ("
    )
    return Headline(label, figure, span.removesuffix(")"))
