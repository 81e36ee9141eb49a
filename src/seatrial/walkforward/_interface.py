"""What the conformance checks may use, beside the public names.

They need more of a view than an estimator may see: all its data, and copies with another future.
How a view holds its data stays in this package.
"""

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._words import listing
from seatrial.walkforward import _emitted
from seatrial.walkforward._dates import positions_in
from seatrial.walkforward._fitting import require_estimator
from seatrial.walkforward._folds import FixedFolds
from seatrial.walkforward._frequency import decisions_per_target, length_of_year
from seatrial.walkforward._futures import digest_view, redraw_future
from seatrial.walkforward._missing import require_policy
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._skfolio import SkfolioRule
from seatrial.walkforward._sklearn import SklearnForecaster
from seatrial.walkforward._timeline import ViewTimeline
from seatrial.walkforward.capabilities import TO_FORECAST, TO_PRICING

__all__ = [
    "FixedFolds",
    "ViewTimeline",
    "all_returns",
    "all_targets",
    "clock_of",
    "count_rows",
    "decisions_per_target",
    "digest_view",
    "estimator_name",
    "length_of_year",
    "listings",
    "positions_in",
    "redraw_future",
    "require_estimator",
    "require_policy",
    "require_readable",
]

AnyView = TimeSeriesView | CrossSectionView


def estimator_name(estimator: object) -> str:
    """Return the name of an estimator's class or, for an adapter, of the class that it wraps."""
    if isinstance(estimator, SklearnForecaster):
        return type(estimator.regressor).__name__
    return type(estimator.optimizer if isinstance(estimator, SkfolioRule) else estimator).__name__


def count_rows(view: AnyView) -> int:
    """Return the number of dates in the view's data or, in a panel, of dates and assets."""
    return len(view._returns)


def clock_of(view: AnyView) -> str:
    """Say what the view took for the time."""
    return view._clock


def all_returns(view: AnyView) -> pd.DataFrame:
    """Return the returns by date and asset, those before the calendar included."""
    if isinstance(view, CrossSectionView):
        return _labelled(view, view._widen(view._returns))
    return _labelled(view, view._returns)


def all_targets(view: AnyView) -> pd.DataFrame:
    """Return the targets by date and asset, those before the calendar included."""
    return _labelled(view, view._wide_targets())


def listings(panel: CrossSectionView) -> pd.DataFrame:
    """Return 1 where an asset is listed on a date, and NaN elsewhere."""
    return _labelled(panel, panel._widen(np.ones(count_rows(panel))))


def _labelled(view: AnyView, wide: Floats) -> pd.DataFrame:
    return pd.DataFrame(wide, view._dates[: view._span.stop], view.assets)


def require_readable(output: Any, capability: str, view: AnyView, method: str) -> None:
    """Raise what a driver would for a model's output on `view`.

    A time series' forecast must also name every asset in order, which a driver lets pass.
    """
    if capability == TO_FORECAST:
        _emitted.read_forecast(output, _emitted.positions_of(view._asset_index()), method)
        index = [str(label) for label in output.index]
        if isinstance(view, TimeSeriesView) and index != view.assets:
            raise ValueError(
                f"{method}: forecast must return view.assets as its index, in order: "
                f"{listing(view.assets)}, not {listing(index) or 'nothing'}."
            )
    elif capability == TO_PRICING:
        _emitted.read_expected_returns(output, view, view, method)
    elif isinstance(view, CrossSectionView):
        _emitted.read_panel_weights(output, view, view, method)
    else:
        _emitted.read_weights(output, view, view, method)
