"""scikit-learn regressors as forecasters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._guard import guarded
from seatrial._verdict import show_object
from seatrial.walkforward._fitting import require_view
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._protocols import Estimator
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward.capabilities import TO_FORECAST


@guarded
def from_sklearn(regressor: Any) -> Estimator:
    """Return a forecaster that regresses each asset's target on the view's features.

    On a `TimeSeriesView` each fit trains one clone per asset, and on a `CrossSectionView` one
    clone on the rows of all assets, in order of date. Each forecast predicts from the features
    known on the view's last date. Rows with no target are left out. So are rows with a missing
    feature, unless the regressor accepts NaN or imputes it first. An asset with nothing to train
    on, or with no usable features at an origin, gets NaN.

    Parameters
    ----------
    regressor : scikit-learn regressor
        A pipeline or a search will do. It receives a frame with the view's feature names.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> from seatrial.walkforward import TimeSeriesView, from_sklearn
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> signal = pd.DataFrame({"signal": [1.0, 2.0, 3.0, 4.0]}, dates)
    >>> view = TimeSeriesView(pd.DataFrame({"gold": [0.0, 0.01, 0.02, 0.03]}, dates), signal)
    >>> from_sklearn(LinearRegression()).fit(view).forecast(view).round(9).to_dict()
    {'gold': 0.04}
    """
    from sklearn.base import clone, is_classifier

    if isinstance(regressor, type) or not all(hasattr(regressor, m) for m in ("fit", "predict")):
        raise TypeError(
            f"regressor must be an object with fit and predict, not {show_object(regressor)}."
        )
    if hasattr(regressor, "__sklearn_tags__") and is_classifier(regressor):
        raise TypeError(f"{type(regressor).__name__} is a classifier, but targets are returns.")
    return SklearnForecaster(clone(regressor, safe=False))


@dataclass(frozen=True)
class SklearnForecaster:
    """What `from_sklearn` returns."""

    regressor: Any

    def fit(self, view: TimeSeriesView | CrossSectionView) -> SklearnForecast | PooledForecast:
        """Return a model with a fitted clone for each asset or, on a panel, one for all."""
        require_view(view, TimeSeriesView, CrossSectionView, driver="from_sklearn")
        if isinstance(view, CrossSectionView):
            return self._pool(view)
        if not view.feature_names:
            raise ValueError(
                "The view has no features to regress on. Give it some, such as the returns "
                "themselves: TimeSeriesView(returns, features=returns)."
            )
        _, features, targets = view.aligned()
        accepts_nan = _accepts_nan(self.regressor)
        usable = _usable(features, accepts_nan)
        fitted = {}
        for asset, target in zip(view.assets, targets.T, strict=True):
            if (rows := usable & np.isfinite(target)).any():
                fitted[asset] = self._fitted(features[rows], target[rows], view.feature_names)
        return SklearnForecast(fitted, accepts_nan)

    def _pool(self, view: CrossSectionView) -> PooledForecast:
        if not view.char_names:
            raise ValueError("The panel has no characteristics to regress on. Name some in chars.")
        rows, accepts_nan = view._calendar_rows(), _accepts_nan(self.regressor)
        features, targets = view._features[rows], view._targets(rows, view.horizon)
        if not (usable := _usable(features, accepts_nan) & np.isfinite(targets)).any():
            return PooledForecast(None, accepts_nan)
        fitted = self._fitted(features[usable], targets[usable], view.char_names)
        return PooledForecast(fitted, accepts_nan)

    def _fitted(self, features: Floats, targets: Floats, names: list[str]) -> Any:
        from sklearn.base import clone

        regressor = clone(self.regressor, safe=False)
        regressor.fit(_named(features, names), targets)
        return regressor


@dataclass(frozen=True)
class PooledForecast:
    """One regressor for all the assets of a panel, or None if there was nothing to train on."""

    regressor: Any
    accepts_nan: bool

    def capabilities(self) -> set[str]:
        """Return ``{"to_forecast"}``."""
        return {TO_FORECAST}

    def forecast(self, view: CrossSectionView) -> pd.Series[float]:
        """Return the forecast for each asset that is listed on the view's last date."""
        assets, features = view.features_asof(view.calendar[-1])
        forecasts, usable = np.full(len(assets), np.nan), _usable(features, self.accepts_nan)
        if self.regressor is not None and usable.any():
            latest = _named(features[usable], view.char_names)
            forecasts[usable] = np.ravel(self.regressor.predict(latest))
        return pd.Series(forecasts, [str(asset) for asset in assets])


@dataclass(frozen=True)
class SklearnForecast:
    """A fitted regressor for each asset."""

    regressors: dict[str, Any]
    accepts_nan: bool

    def capabilities(self) -> set[str]:
        """Return ``{"to_forecast"}``."""
        return {TO_FORECAST}

    def forecast(self, view: TimeSeriesView) -> pd.Series[float]:
        """Return the forecast for the view's last date."""
        features, warm_up = view._features(view.calendar[-1:])
        forecasts = dict.fromkeys(view.assets, np.nan)
        if not warm_up and _usable(features, self.accepts_nan).any():
            latest = _named(features, view.feature_names)
            for asset, regressor in self.regressors.items():
                forecasts[asset] = np.asarray(regressor.predict(latest)).item()
        return pd.Series(forecasts, dtype=np.float64)


def _accepts_nan(regressor: Any) -> bool:
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    if isinstance(regressor, Pipeline):
        # A scaler also allows NaN, but only hands it on; an imputer removes it.
        for _, step in regressor.steps:
            if step not in (None, "passthrough") and not _accepts_nan(step):
                return False
            if hasattr(step, "add_indicator"):
                break
        return True
    return hasattr(regressor, "__sklearn_tags__") and bool(get_tags(regressor).input_tags.allow_nan)


def _usable(features: Floats, accepts_nan: bool) -> Bools:
    unusable = np.isinf(features) if accepts_nan else ~np.isfinite(features)
    return np.asarray(~unusable.any(axis=1))


def _named(features: Floats, names: list[str]) -> pd.DataFrame | Floats:
    # Two lags of one block share their names, which scikit-learn refuses.
    return pd.DataFrame(features, columns=names) if len(set(names)) == len(names) else features
