"""Choosing the driver from what the model can do."""

from __future__ import annotations

from typing import Any

from seatrial._guard import guarded
from seatrial.walkforward._dates import date_span
from seatrial.walkforward._fitting import (
    blame,
    declared_capabilities,
    fresh_copy,
    require_estimator,
    require_view,
)
from seatrial.walkforward._folds import FixedFolds
from seatrial.walkforward._forecast import (
    DEFAULT_MIN_TRAIN,
    backtest_forecast,
    origin_view,
    warm_up,
)
from seatrial.walkforward._outputs import Output
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._pricing import backtest_pricing, backtest_pricing_in_sample
from seatrial.walkforward._protocols import Estimator, Splitter
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._view import View
from seatrial.walkforward._weights import backtest_panel, backtest_weights
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST, TO_PRICING


@guarded
def backtest(
    estimator: Estimator,
    view: TimeSeriesView | CrossSectionView,
    splitter: Splitter | None = None,
    *,
    method: str,
    in_sample: bool = False,
    **kwargs: Any,
) -> Output:
    """Run the driver that matches the model's capability and the view.

    The capability is read from a copy fitted on the driver's first training window, so finding
    it out shows the estimator nothing that the backtest would not.

    Parameters
    ----------
    estimator : Estimator
        Its models must have one core capability, or several with `in_sample`.
    view : TimeSeriesView or CrossSectionView
    splitter : Splitter, optional
        Needed for weights and pricing. A forecaster takes `min_train` or `window` instead.
    method : str
        The name of the estimator, for outputs and messages.
    in_sample : bool, default False
        Use `backtest_pricing_in_sample`.
    **kwargs
        Passed to the driver.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import backtest
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> splitter = wf.WalkForwardSplitter(min_train=6, test_size=3)
    >>> backtest(wf.baselines.EqualWeight(), view, splitter, method="1/N").capability
    'to_weights'
    """
    require_view(view, TimeSeriesView, CrossSectionView, driver="backtest")
    require_estimator(estimator, method)
    if in_sample:
        if TO_PRICING not in _core_capabilities(estimator, view, method):
            raise TypeError(f"{method}: in_sample=True needs a model that supports {TO_PRICING!r}.")
        return backtest_pricing_in_sample(estimator, view, method=method, **kwargs)

    if splitter is None:
        capability = _only_capability(estimator, _first_origin(view, kwargs), method)
        if capability != TO_FORECAST:
            raise TypeError(f"{method}: a model that supports {capability!r} needs a splitter.")
        return backtest_forecast(estimator, view, method=method, **kwargs)

    folds = FixedFolds.read(splitter, view, method)
    capability = _only_capability(estimator, folds.folds[0].train, method)
    if capability == TO_FORECAST:
        raise TypeError(f"{method}: a forecaster takes min_train or window, not a splitter.")
    if capability == TO_PRICING:
        return backtest_pricing(estimator, view, folds, method=method, **kwargs)
    if isinstance(view, CrossSectionView):
        return backtest_panel(estimator, view, folds, method=method, **kwargs)
    return backtest_weights(estimator, view, folds, method=method, **kwargs)


def _first_origin(view: View, options: dict[str, Any]) -> View:
    window = options.get("window")
    row = view._span.start + warm_up(options.get("min_train", DEFAULT_MIN_TRAIN), window) - 1
    # With too little history it is for the driver to say so, once we know which one it is.
    return origin_view(view, row, window) if row < view._span.stop else view


def _core_capabilities(estimator: Estimator, train: View, method: str) -> list[str]:
    try:
        declared = declared_capabilities(fresh_copy(estimator, method).fit(train), method)
    except Exception as error:
        blame(error, f"first fit of {method}: train {date_span(train.calendar)}")
        raise
    if not (core := [capability for capability in CORE_METHODS if capability in declared]):
        raise TypeError(
            f"{method}: the fitted model has no core capability; it declares "
            f"{sorted(map(str, declared))}, and needs one of {list(CORE_METHODS)}."
        )
    return core


def _only_capability(estimator: Estimator, train: View, method: str) -> str:
    core = _core_capabilities(estimator, train, method)
    if len(core) > 1:
        raise TypeError(
            f"{method}: the model has several core capabilities, {core}, so the choice is "
            "ambiguous. Call the driver that you want, such as backtest_weights."
        )
    return core[0]
