"""Look-ahead through data that the estimator holds itself, which no change to a view can reach."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from seatrial._errors import CheckFailed
from seatrial._render.words import count
from seatrial.causality import LookaheadError
from seatrial.conformance._agreement import disagreement, snapshot
from seatrial.conformance._case import Case, predictions
from seatrial.walkforward import WalkForwardSplitter
from seatrial.walkforward._inputs import Floats
from seatrial.walkforward._protocols import CORE_METHODS
from seatrial.walkforward._twin import redraw_future
from seatrial.walkforward.capabilities import TO_FORECAST

_MOST_ORIGINS = 60
_IMPLAUSIBLE, _ALPHA = 0.5, 1e-4
# Changes in independent values are correlated, which makes a correlation 1.5 times as variable.
_INFLATION = 1.5


def require_no_foresight(case: Case, capability: str) -> None:
    """Run on a view of made-up data, and require the outputs to know nothing of the real returns.

    Plain skill would not do as a test, since in a synthetic view an honest model may have a lot.
    """
    view = case.view
    rng = np.random.default_rng(case.random_state)
    twin = redraw_future(view, view.calendar[0], rng, membership=False)
    warm_up = max(case.min_train, case.n_dates - _MOST_ORIGINS)
    changes: dict[str, Any] = {"view": twin, "min_train": warm_up}
    if capability != TO_FORECAST:
        size = max(1, case.n_dates - case.min_train)
        changes = {"view": twin, "splitter": WalkForwardSplitter(case.min_train, size)}
    try:
        drive = case.driver(capability, n_folds=1)
        with case.pristine() as estimator, warnings.catch_warnings(action="ignore"):
            table = predictions(drive(estimator, **changes))
    except CheckFailed:
        return  # An honest model may refuse made-up data, and the round trip reports the rest.
    wide = table.unstack() if isinstance(table, pd.Series) else table
    correlation, p_value = _agreement(wide.rename(columns=str), case.targets)
    if abs(correlation) > _IMPLAUSIBLE and p_value < _ALPHA:
        raise LookaheadError(
            f"Look-ahead in {CORE_METHODS[capability]}: its skill is implausible. Given a view of "
            f"made-up data, it still follows the real future returns (correlation "
            f"{correlation:.2f}), so it must hold them. Read data from the view only."
        )


def _agreement(outputs: pd.DataFrame, targets: pd.DataFrame) -> tuple[float, float]:
    """Return the weaker of the correlations in level and in change, with its p-value.

    Unrelated series that both drift agree in level, and the last return agrees in change.
    """
    tables = outputs, targets.reindex_like(outputs)
    in_level = _correlate(*((table - table.mean()).to_numpy() for table in tables))
    in_change = _correlate(*(np.diff(table, axis=0) for table in tables))
    return min(in_level, in_change, key=lambda found: abs(found[0]))


def _correlate(x: Floats, y: Floats) -> tuple[float, float]:
    known = np.isfinite(x) & np.isfinite(y)
    # Assets move together, so only dates count as evidence.
    freedom = known.any(axis=1).sum() / _INFLATION - 1
    x, y = x[known], y[known]
    if freedom < 1 or not (size := np.linalg.norm(x) * np.linalg.norm(y)):
        return 0.0, 1.0
    correlation = float(x @ y / size)
    t = abs(correlation) * np.sqrt(freedom / max(1 - correlation**2, 1e-16))
    return correlation, float(2 * stats.t.sf(t, freedom))


def require_reference_forecasts(case: Case) -> str:
    """Require the user's own forecasts to be those that the driver makes from the past alone."""
    reference = _as_forecasts(case.reference, case.view.assets)
    drive = case.driver(TO_FORECAST, n_folds=1)
    with case.pristine() as estimator, warnings.catch_warnings(action="ignore"):
        forecasts = drive(estimator).forecasts
    shared = forecasts.index[forecasts.index.isin(reference.dropna(how="all").index)]
    if shared.empty:
        raise ValueError("reference has no forecast dated at any of the driver's origins.")
    ours = snapshot(forecasts.loc[shared, reference.columns], "The driver")
    if change := disagreement(snapshot(reference.loc[shared], "reference"), ours, exact=False):
        raise LookaheadError(
            f"The reference is not what the estimator forecasts from the past alone: {change}. "
            "Either it uses later data, or its rows are not dated at their origins."
        )
    return f"The reference matches the driver's forecasts at {count(len(shared), 'origin')}."


def _as_forecasts(reference: Any, assets: list[str]) -> pd.DataFrame:
    if isinstance(reference, pd.Series) and len(assets) == 1:
        reference = reference.to_frame(assets[0])
    if not isinstance(reference, pd.DataFrame) or not isinstance(reference.index, pd.DatetimeIndex):
        raise TypeError("reference must be an origin × asset DataFrame on a DatetimeIndex.")
    named = reference.rename(columns=str)
    if unknown := [name for name in named.columns if name not in assets]:
        raise ValueError(f"reference has the asset {unknown[0]!r}, which is not in the view.")
    if named.index.has_duplicates or named.columns.has_duplicates:
        raise ValueError("reference must not repeat an origin or an asset.")
    return named
