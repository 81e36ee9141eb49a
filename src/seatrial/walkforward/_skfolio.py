"""skfolio's optimizers as portfolio rules. Nothing here imports skfolio."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._guard import guarded
from seatrial._verdict import show_object
from seatrial.walkforward._fitting import require_view
from seatrial.walkforward._protocols import Estimator
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward.capabilities import TO_WEIGHTS


@guarded
def from_skfolio(optimizer: Any, *, window: int | None = None) -> Estimator:
    """Return a rule that optimizes on each training view, and holds the result until the next.

    Parameters
    ----------
    optimizer : object
        Its ``fit(returns)`` sets ``weights_``. A pipeline that ends in one, or a search over one,
        will do. Each fit runs on a clone, and missing returns reach it as NaN.
    window : int, optional
        Fit to the last `window` dates of the training view only.

    Examples
    --------
    >>> from skfolio.optimization import EqualWeighted
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import from_skfolio
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> from_skfolio(EqualWeighted()).fit(view).to_weights(view).iloc[-1].tolist()
    [0.5, 0.5]
    """
    from sklearn.base import clone

    if isinstance(optimizer, type) or not callable(getattr(optimizer, "fit", None)):
        raise TypeError(f"optimizer must be an object with fit, not {show_object(optimizer)}.")
    if window is not None:
        require_count(window, "window", least=2)
    return SkfolioRule(clone(optimizer, safe=False), window)


@dataclass(frozen=True)
class SkfolioRule:
    """What `from_skfolio` returns."""

    optimizer: Any
    window: int | None

    def fit(self, view: TimeSeriesView) -> FixedWeights:
        """Return the portfolio that is optimal on the view's returns."""
        from sklearn.base import clone

        require_view(view, TimeSeriesView, driver="from_skfolio")
        returns = (view if self.window is None else view.tail(self.window)).returns_frame()
        optimizer = clone(self.optimizer, safe=False)
        optimizer.fit(returns)
        return FixedWeights(_weights_of(optimizer, view.assets))


@dataclass(frozen=True, eq=False)
class FixedWeights:
    """A portfolio that is restored on every date."""

    weights: pd.Series[float]

    def capabilities(self) -> set[str]:
        """Return ``{"to_weights"}``."""
        return {TO_WEIGHTS}

    def to_weights(self, view: TimeSeriesView) -> pd.DataFrame:
        """Return the same weights for each calendar date."""
        calendar = view.calendar
        table = np.tile(self.weights.to_numpy(), (len(calendar), 1))
        return pd.DataFrame(table, calendar, self.weights.index)


def _weights_of(fitted: Any, assets: list[str]) -> pd.Series[float]:
    if hasattr(fitted, "best_estimator_"):
        return _weights_of(fitted.best_estimator_, assets)
    if hasattr(fitted, "steps"):
        # Earlier steps may choose among the assets.
        for _, step in fitted.steps[:-1]:
            if hasattr(step, "get_feature_names_out"):
                assets = list(step.get_feature_names_out(assets))
        return _weights_of(fitted.steps[-1][1], assets)
    weights = getattr(fitted, "weights_", None)
    if np.shape(weights) != (len(assets),):  # type: ignore[arg-type]
        found = "none" if weights is None else f"the shape {np.shape(weights)}"
        raise ValueError(
            f"After its fit, {type(fitted).__name__}.weights_ must be one portfolio of "
            f"{len(assets)} assets, but it has {found}."
        )
    return pd.Series(weights, assets, dtype=np.float64)
