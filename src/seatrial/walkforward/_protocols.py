"""What the drivers ask of views, estimators, models, splitters and evaluators."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from seatrial._arrays import Floats
from seatrial.walkforward._dates import DateLike


@runtime_checkable
class DataView(Protocol):
    """Data with a calendar of decision dates.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import DataView
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> isinstance(view, DataView)
    True
    """

    @property
    def calendar(self) -> pd.DatetimeIndex:
        """The decision dates."""

    def window(self, end: DateLike) -> DataView:
        """Return the view as it was at `end`."""


@runtime_checkable
class Block(Protocol):
    """Features on a calendar of their own, such as `FeatureBlock` and `VintagedBlock`."""

    @property
    def names(self) -> list[str]:
        """The names of the features."""

    def is_ready(self, t: DateLike) -> bool:
        """Return whether the block has a value at `t`."""

    def asof(self, t: DateLike) -> Floats:
        """Return the features known at `t`, or raise KeyError if there are none yet."""

    def truncate(self, end: DateLike) -> Block:
        """Return the block without what came out after `end`."""


@runtime_checkable
class Model(Protocol):
    """The result of a fit.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import Model
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> isinstance(wf.baselines.EqualWeight().fit(view), Model)
    True
    """

    def capabilities(self) -> set[str]:
        """Return what the model can produce, as names from `capabilities`."""


@runtime_checkable
class Estimator(Protocol):
    """A method that can be fitted to a view.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> isinstance(wf.baselines.EqualWeight(), wf.Estimator)
    True
    """

    def fit(self, view: Any) -> Model:
        """Return a model fitted to `view`."""


@runtime_checkable
class SupportsWeights(Protocol):
    """A model that chooses portfolio weights.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import SupportsWeights
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> isinstance(wf.baselines.EqualWeight().fit(view), SupportsWeights)
    True
    """

    def to_weights(self, view: Any) -> pd.DataFrame | pd.Series:
        """Return a date × asset frame or, on a panel, a Series indexed by date and asset."""


@runtime_checkable
class SupportsForecast(Protocol):
    """A model that forecasts returns.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import SupportsForecast
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> isinstance(wf.baselines.HistoricalMean().fit(view), SupportsForecast)
    True
    """

    def forecast(self, view: Any) -> pd.Series:
        """Return, by asset, the forecast of the target of the view's last date."""


@runtime_checkable
class SupportsPricing(Protocol):
    """A model of expected returns.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import SupportsPricing
    >>> class Flat:
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame(0.01, view.calendar, view.assets)
    >>> isinstance(Flat(), SupportsPricing)
    True
    """

    def expected_returns(self, view: Any) -> pd.DataFrame:
        """Return a date × asset frame."""


@runtime_checkable
class Splitter(Protocol):
    """A source of folds.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> isinstance(wf.WalkForwardSplitter(), wf.Splitter)
    True
    """

    def split(self, view: Any) -> Iterable[tuple[Any, Any]]:
        """Yield a training view and a test view for each fold."""


@runtime_checkable
class Evaluator(Protocol):
    """A score for a driver's output.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> isinstance(wf.SharpeEvaluator(), wf.Evaluator)
    True
    """

    @property
    def requires(self) -> Set[str]:
        """The capabilities whose output it can score."""

    def evaluate(self, oos_output: Any) -> pd.DataFrame:
        """Return rows that have the `RESULT_COLUMNS`."""
