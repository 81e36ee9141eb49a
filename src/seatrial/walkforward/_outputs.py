"""What the drivers return: decisions beside what came of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._floats import as_floats
from seatrial.walkforward._inputs import unique_names
from seatrial.walkforward._missing import Holdings, MissingReturnPolicy, require_policy
from seatrial.walkforward._panel import KEY_NAMES
from seatrial.walkforward.capabilities import TO_FORECAST, TO_PRICING, TO_WEIGHTS

PricingProtocol = Literal["walk_forward", "in_sample"]


class _Portfolio(ABC):
    """The scoring that wide and long weights share."""

    missing_returns: MissingReturnPolicy
    horizon: int

    @abstractmethod
    def _holdings(self) -> Holdings: ...

    def _check(self) -> None:
        require_policy(self.missing_returns)
        require_count(self.horizon, "horizon")
        held = self._holdings()
        if (unfit := ~np.isfinite(held.weights)).any():
            cell = unfit.argmax()
            raise ValueError(
                f"{held.method}: weights must be finite, but that of "
                f"{str(held.assets[held.asset_codes[cell]])!r} on "
                f"{held.dates[held.date_codes[cell]]} is {held.weights[cell]}."
            )

    def strategy_returns(self) -> pd.Series[float]:
        """Return the sum of weight × target for each decision date, before costs."""
        held = self._holdings()
        targets = np.where(np.isfinite(held.targets), held.targets, 0.0)
        earned = held.sum_by_date(held.scoring_weights(self.missing_returns) * targets)
        return pd.Series(earned, held.dates, name="strategy_return")


@dataclass(frozen=True, eq=False)
class WeightsOutput(_Portfolio):
    """Portfolio weights and the targets that they earned.

    Attributes
    ----------
    weights, realized : DataFrame
        Date × asset, with identical labels.
    method, config_hash, data_vintage, run_id, capability : str
        Where the output came from; evaluators copy these to their rows.
    meta : dict
        The frequency of the decisions, and counts of what was not scored:

        - ``frequency``: that of the output's dates, or None.
        - ``overlap``: with a `horizon` above 1, the rows that one target shares with the next.
        - ``flat_dates``: the omitted dates that are scored as 0, if there are any.
        - ``n_folds``, ``dropped_tail_dates``: the folds run, and the dates left after the last.
        - ``missing_returns``, ``missing_held``, ``missing_dates``, ``renormalized_dates``: the
          policy, and the cells and dates that it touched.
        - ``panel``: true for forecasts on a `CrossSectionView`.
        - ``dropped_mid_sample_dates``: pricing dates with no realised return, other than the view's
          last `horizon`.
    missing_returns : {"error", "zero", "renormalize_legs"}
        How a held asset with no return is scored.
    horizon : int
        The number of rows in a target.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> output.strategy_returns().round(3).tolist()
    [0.03, -0.01, 0.01]
    """

    weights: pd.DataFrame
    realized: pd.DataFrame
    method: str
    config_hash: str
    data_vintage: str
    run_id: str
    capability: str = TO_WEIGHTS
    meta: dict[str, Any] = field(default_factory=dict)
    missing_returns: MissingReturnPolicy = "error"
    horizon: int = 1

    def __post_init__(self) -> None:
        _require_tables(pd.DataFrame, weights=self.weights, realized=self.realized)
        unique_names(self.weights.columns, argument="weights")
        _require_unique(self.weights.index)
        self._check()

    @property
    def universe(self) -> str:
        """The asset's name if there is one, else ``n=<count>``."""
        return _universe(self.weights.columns)

    def scoring_weights(self) -> pd.DataFrame:
        """Return the weights after the policy for missing returns."""
        weights = self._holdings().scoring_weights(self.missing_returns)
        dates, assets = self.weights.axes
        return pd.DataFrame(weights.reshape(self.weights.shape), dates, assets)

    def _holdings(self) -> Holdings:
        date_codes, asset_codes = np.indices(self.weights.shape).reshape(2, -1)
        dates, assets = self.weights.axes
        weights, targets = _cells(self.weights), _cells(self.realized)
        return Holdings(weights, targets, date_codes, asset_codes, dates, assets, self.method)


@dataclass(frozen=True, eq=False)
class PanelWeightsOutput(_Portfolio):
    """Portfolio weights on a panel and the targets that they earned.

    `weights` and `realized` are Series on identical (``date``, ``asset``) keys. The other fields
    are those of `WeightsOutput`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import PanelWeightsOutput
    >>> keys = pd.MultiIndex.from_product(
    ...     [pd.to_datetime(["2020-01-31"]), ["a", "b"]], names=["date", "asset"]
    ... )
    >>> weights, realized = pd.Series([1.0, -1.0], keys), pd.Series([0.03, 0.01], keys)
    >>> output = PanelWeightsOutput(weights, realized, "pair", "hash", "2020", "run")
    >>> output.strategy_returns().round(3).tolist()
    [0.02]
    """

    weights: pd.Series[float]
    realized: pd.Series[float]
    method: str
    config_hash: str
    data_vintage: str
    run_id: str
    capability: str = TO_WEIGHTS
    meta: dict[str, Any] = field(default_factory=dict)
    missing_returns: MissingReturnPolicy = "error"
    horizon: int = 1

    def __post_init__(self) -> None:
        _require_tables(pd.Series, weights=self.weights, realized=self.realized)
        if list(self.weights.index.names) != KEY_NAMES:
            raise TypeError(
                f"weights must have a MultiIndex named {KEY_NAMES}, "
                f"not {list(self.weights.index.names)}."
            )
        keys = self._keys()
        if keys.levels[1].dtype == object:
            unique_names(keys.remove_unused_levels().levels[1], argument="weights")
        dates, assets = keys.codes
        if len(keys) and min(dates.min(), assets.min()) < 0:
            raise ValueError("weights has a key with a missing date or asset.")
        # Keys in order, as a driver's are, need no hash table.
        same_date = dates[1:] == dates[:-1]
        if not ((dates[1:] > dates[:-1]) | (same_date & (assets[1:] > assets[:-1]))).all():
            _require_unique(keys)
        self._check()

    @property
    def universe(self) -> str:
        """The asset's name if there is one, else ``n=<count>``."""
        return _universe(self._keys().remove_unused_levels().levels[1])

    def scoring_weights(self) -> pd.Series[float]:
        """Return the weights after the policy for missing returns."""
        weights = self._holdings().scoring_weights(self.missing_returns)
        return pd.Series(weights, self.weights.index, name=self.weights.name)

    def strategy_returns(self) -> pd.Series[float]:
        """Return the sum of weight × target for each decision date, before costs."""
        by_level = super().strategy_returns()
        return by_level[
            np.bincount(self._keys().codes[0], minlength=len(by_level)) > 0
        ].sort_index()

    def _keys(self) -> Any:
        return self.weights.index

    def _holdings(self) -> Holdings:
        (dates, assets), (date_codes, asset_codes) = self._keys().levels, self._keys().codes
        weights, targets = _cells(self.weights), _cells(self.realized)
        return Holdings(weights, targets, date_codes, asset_codes, dates, assets, self.method)


@dataclass(frozen=True, eq=False)
class ForecastOutput:
    """Forecasts, their outcomes and the historical mean that they have to beat.

    `forecasts`, `realized` and `benchmark` are origin × asset frames with identical labels. The
    other fields are those of `WeightsOutput`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": 0.01, "b": [0.02, 0.02, 0.04, 0.04]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> last = wf.baselines.HistoricalMean(window=1)
    >>> output = wf.backtest_forecast(last, view, min_train=2, method="last return")
    >>> output.forecasts["b"].round(3).tolist(), output.realized["b"].round(3).tolist()
    ([0.02, 0.04], [0.04, 0.04])
    """

    forecasts: pd.DataFrame
    realized: pd.DataFrame
    benchmark: pd.DataFrame
    method: str
    config_hash: str
    data_vintage: str
    run_id: str
    capability: str = TO_FORECAST
    meta: dict[str, Any] = field(default_factory=dict)
    horizon: int = 1

    def __post_init__(self) -> None:
        _require_tables(
            pd.DataFrame, forecasts=self.forecasts, realized=self.realized, benchmark=self.benchmark
        )
        require_count(self.horizon, "horizon")

    @property
    def universe(self) -> str:
        """The asset's name if there is one, else ``n=<count>``."""
        return _universe(self.forecasts.columns)

    def to_frame(self) -> pd.DataFrame:
        """Return a long table of ``date``, ``asset``, ``forecast`` and ``outcome``.

        It has a row for each forecast that can be scored, that is, where both numbers are finite.
        ``date`` is the origin. With ``Predictions("forecast")`` as the model, the table suits
        `validate_model` and `TestSuite`.
        """
        forecasts = as_floats(self.forecasts, argument="forecasts")
        outcomes = as_floats(self.realized, argument="realized")
        rows, columns = np.nonzero(np.isfinite(forecasts) & np.isfinite(outcomes))
        return pd.DataFrame(
            {
                "date": self.forecasts.index[rows],
                "asset": self.forecasts.columns.map(str)[columns],
                "forecast": forecasts[rows, columns],
                "outcome": outcomes[rows, columns],
            }
        )


@dataclass(frozen=True, eq=False)
class PricingOutput:
    """Expected returns beside realised ones.

    `predicted` and `realized` are date × asset frames with identical labels. `protocol` is
    ``"walk_forward"`` or ``"in_sample"``. The other fields are those of `WeightsOutput`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> class Flat:
    ...     def fit(self, view):
    ...         return self
    ...     def capabilities(self):
    ...         return {"to_pricing"}
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame({"a": 0.01, "b": 0.02, "c": 0.03}, view.calendar)
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.02, "b": 0.04, "c": 0.06}, dates))
    >>> output = wf.backtest_pricing_in_sample(Flat(), view, method="flat")
    >>> (output.realized - output.predicted).mean().round(3).tolist()
    [0.01, 0.02, 0.03]
    """

    predicted: pd.DataFrame
    realized: pd.DataFrame
    method: str
    config_hash: str
    data_vintage: str
    run_id: str
    protocol: PricingProtocol
    capability: str = TO_PRICING
    meta: dict[str, Any] = field(default_factory=dict)
    horizon: int = 1

    def __post_init__(self) -> None:
        _require_tables(pd.DataFrame, predicted=self.predicted, realized=self.realized)
        require_choice(self.protocol, ("walk_forward", "in_sample"), argument="protocol")
        require_count(self.horizon, "horizon")

    @property
    def universe(self) -> str:
        """The asset's name if there is one, else ``n=<count>``."""
        return _universe(self.predicted.columns)


Output = WeightsOutput | PanelWeightsOutput | ForecastOutput | PricingOutput


def _cells(table: pd.DataFrame | pd.Series[float]) -> Floats:
    values: Any = table.to_numpy()
    if values.dtype != np.float64:  # A driver's tables need no copy.
        values = as_floats(table, argument="An output")
    return np.ravel(values)


def _universe(assets: pd.Index[Any]) -> str:
    return str(assets[0]) if len(assets) == 1 else f"n={len(assets)}"


def _require_tables(kind: type, **tables: Any) -> None:
    """Require one type and one set of labels, since the tables are paired by position."""
    for name, table in tables.items():
        if not isinstance(table, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not {type(table).__name__}.")
    (first, reference), *others = tables.items()
    for name, table in others:
        for ours, theirs in zip(reference.axes, table.axes, strict=True):
            if not ours.equals(theirs):
                differences = (
                    pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]
                )
                one, other = next(differences, (f"{len(ours)} of them", len(theirs)))
                raise ValueError(
                    f"{first} and {name} must have identical labels, but where {first} has "
                    f"{one}, {name} has {other}."
                )


def _require_unique(keys: pd.Index[Any]) -> None:
    if not keys.is_unique:
        raise ValueError(
            f"weights must have unique labels, but repeats {keys[keys.duplicated()][0]}."
        )
