"""Look-ahead through data that the estimator holds itself, which no change to a view can reach."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from seatrial._arrays import Floats
from seatrial._errors import CheckFailed
from seatrial._words import count
from seatrial.causality import LookaheadError
from seatrial.conformance._agreement import disagreement, snapshot
from seatrial.conformance._case import EstimatorCase, predictions
from seatrial.walkforward import WalkForwardSplitter
from seatrial.walkforward._interface import positions_in, redraw_future
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST

_MOST_ORIGINS = 60
_IMPLAUSIBLE, _ALPHA = 0.3, 1e-4
# Changes in independent values are correlated, which makes a correlation 1.5 times as variable.
_INFLATION = 1.5


def require_no_foresight(case: EstimatorCase, capability: str) -> None:
    """Run on a view of made-up data, and require the outputs to know nothing of the real returns.

    Plain skill would not do as a test, since in a synthetic view an honest model may have a lot.
    """
    rng = np.random.default_rng(case.random_state)
    # Two outliers can meet by chance in one made-up view, so a second must agree.
    for _ in range(2):
        correlation, p_value = _foresight(case, capability, rng)
        if abs(correlation) <= _IMPLAUSIBLE or p_value >= _ALPHA:
            return
    raise LookaheadError(
        f"Look-ahead in {CORE_METHODS[capability]}: its skill is implausible. Given a view of "
        f"made-up data, it still follows the real future returns (correlation "
        f"{correlation:.2f}), so it must hold them. Read data from the view only."
    )


def _foresight(
    case: EstimatorCase, capability: str, rng: np.random.Generator
) -> tuple[float, float]:
    """Return how well the outputs on a made-up view follow the real targets, and the p-value."""
    twin = redraw_future(case.view, case.view.calendar[0], rng, membership=False)
    warm_up = max(case.min_train, case.n_dates - _MOST_ORIGINS)
    changes: dict[str, Any] = {"view": twin, "min_train": warm_up}
    if capability != TO_FORECAST:
        size = max(1, case.n_dates - case.min_train)
        folds = case.read_folds(WalkForwardSplitter(case.min_train, size), twin)
        changes = {"view": twin, "splitter": folds}
    try:
        drive = case.driver(capability, n_folds=1)
        with case.pristine() as estimator, warnings.catch_warnings(action="ignore"):
            table = predictions(drive(estimator, **changes))
    except CheckFailed:
        # An honest model may refuse made-up data, and the round trip reports the rest.
        return 0.0, 1.0
    wide = table.unstack() if isinstance(table, pd.Series) else table
    return _agreement(wide.rename(columns=str), case.targets)


def _agreement(outputs: pd.DataFrame, targets: pd.DataFrame) -> tuple[float, float]:
    """Return the weaker of the correlations in level and in change, with its p-value.

    Unrelated series that both drift agree in level, and the last return agrees in change.
    """
    tables = outputs, targets.reindex_like(outputs)
    in_level = _correlate(*((table - table.mean()).to_numpy() for table in tables))
    in_change = _correlate(*(np.diff(table, axis=0) for table in tables))
    if in_level[0] * in_change[0] <= 0:
        return 0.0, 1.0
    return min(in_level, in_change, key=lambda found: abs(found[0]))


def _correlate(x: Floats, y: Floats) -> tuple[float, float]:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = np.where(known, x, 0.0), np.where(known, y, 0.0)
    if not (size := np.linalg.norm(x) * np.linalg.norm(y)):
        return 0.0, 1.0
    freedom = known.any(axis=1).sum() * _independent_assets(x, y) / _INFLATION - 1
    if freedom < 1:
        return 0.0, 1.0
    correlation = float(np.vdot(x, y) / size)
    t = abs(correlation) * np.sqrt(freedom / max(1 - correlation**2, 1e-16))
    return correlation, float(2 * stats.t.sf(t, freedom))


def _independent_assets(x: Floats, y: Floats) -> float:
    """Return how many unrelated assets would make a chance correlation vary as these do."""
    # The two are equal. One is dates by dates in size, and the other assets by assets.
    shared = np.sum((x @ y.T) ** 2 if len(x) < x.shape[1] else (x.T @ x) * (y.T @ y))
    return float(np.clip(np.sum(x**2) * np.sum(y**2) / (shared or np.inf), 1, x.shape[1]))


def require_reference_forecasts(case: EstimatorCase, reference: pd.DataFrame) -> str:
    """Require the user's own forecasts to be those that the driver makes from the past alone."""
    drive = case.driver(TO_FORECAST, n_folds=1)
    with case.pristine() as estimator, warnings.catch_warnings(action="ignore"):
        forecasts = drive(estimator).forecasts
    rows = positions_in(forecasts.index, pd.DatetimeIndex(reference.index))
    is_shared = (rows >= 0) & reference.notna().any(axis=1).to_numpy()
    if not is_shared.any():
        raise ValueError("reference has no forecast dated at any of the driver's origins.")
    shared = forecasts.index[rows[is_shared]]
    ours = snapshot(forecasts.loc[shared, reference.columns], "The driver")
    theirs = snapshot(reference[is_shared].set_axis(shared), "reference")
    if change := disagreement(theirs, ours, exact=False):
        raise LookaheadError(
            f"The reference is not what the estimator forecasts from the past alone: {change}. "
            "Either it uses later data, or its rows are not dated at their origins."
        )
    return f"The reference matches the driver's forecasts at {count(len(shared), 'origin')}."
