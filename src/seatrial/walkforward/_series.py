"""A fixed set of assets through time, with features that they share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats, Ints
from seatrial._floats import as_floats
from seatrial._frames import as_frame
from seatrial._series.frequency import line_up
from seatrial._series.units import require_no_code, require_returns, require_risk_free
from seatrial._words import date_label
from seatrial.walkforward._blocks import FeatureBlock, resolve
from seatrial.walkforward._dates import DateLike, on_dates, positions_in, require_timeline
from seatrial.walkforward._inputs import ReturnType, simple_returns, unique_names
from seatrial.walkforward._protocols import Block
from seatrial.walkforward._view import Span, View


@dataclass(frozen=True, init=False, eq=False, repr=False)
class TimeSeriesView(View):
    """Returns by date and asset, and the features known at each date.

    A return dated t is earned over the period that ends at t. The target of t compounds the next
    `horizon` returns. A view cannot be changed, and its windows share its data.

    Parameters
    ----------
    returns : DataFrame
        Date × asset, on a sorted, unique DatetimeIndex. NaN is allowed.
    features : DataFrame, optional
        Features known on their own date, on the same index as `returns`.
    blocks : list of FeatureBlock or VintagedBlock, optional
        Features with their own calendars, lags or revisions, in place of `features`.
    horizon : int, default 1
        The number of rows in a target.
    risk_free : Series, optional
        The rate for each period. It is subtracted before any compounding.
    return_type : {"simple", "log"}, default "simple"
        How `returns` and `risk_free` are given. The view holds simple returns.

    Notes
    -----
    Both views, and the readers of files, refuse these:

    - Prices, or 1 plus the return: a column that is never negative, with a median of at least 0.5
      over 12 values, 0.9 over 6, or 5 over 3. A long table's returns count as one column.
    - Per cent: a simple return below −1, or 12 or more log returns whose median size, times the
      root of the periods in a year, is above 5.
    - A code for a missing value: −99.99, an infinity, or −0.9999 twice for one asset. Among
      features and rates −99.99 loads if its column has values within a factor of two on both sides.
    - A risk-free rate that, over 12 or more dates, beats both zero and the assets' mean by 25
      points a year, and by two standard errors or 200 points. If it is right, subtract it yourself.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import TimeSeriesView
    >>> dates = pd.date_range("2020-01-31", periods=3, freq="ME")
    >>> view = TimeSeriesView(pd.DataFrame({"gold": [0.1, 0.2, 0.5]}, dates), horizon=2)
    >>> view.target_asof("2020-01-31").round(9)
    array([0.8])
    >>> view.window("2020-02-29").target_asof("2020-01-31")
    array([nan])
    """

    _assets: pd.Index[str]
    _returns: Floats
    _blocks: tuple[Block, ...]
    # Running totals make the mean of an expanding window a constant-time lookup.
    _sums: Floats
    _counts: Ints

    def __init__(
        self,
        returns: pd.DataFrame,
        features: pd.DataFrame | None = None,
        *,
        blocks: Sequence[Block] | None = None,
        horizon: int = 1,
        risk_free: pd.Series[float] | None = None,
        return_type: ReturnType = "simple",
    ) -> None:
        returns, clock = on_dates(
            as_frame(returns, argument="returns", keep_index=True), argument="returns"
        )
        dates = require_timeline(returns.index, argument="returns").view()
        assets = unique_names(returns.columns, argument="returns")
        if not len(assets):
            raise ValueError("returns has no columns; it needs one for each asset.")

        def locate(row: int | None, column: int) -> str:
            when = "" if row is None else f" on {date_label(dates[row])}"
            return f"In returns, {assets[column]!r}{when}"

        given = as_floats(returns, argument="returns")
        require_returns(given, dates, locate, log=return_type == "log")
        values = simple_returns(given, return_type)
        if risk_free is not None:
            rates = simple_returns(rates_on(dates, risk_free, argument="risk_free"), return_type)
            require_risk_free(rates, values, dates, "risk_free")
            values = values - rates[:, None]
        self._begin(dates, horizon, return_type)
        self._set(_clock=clock, _assets=assets, _blocks=_gather_blocks(dates, features, blocks))
        self._hold(values)

    def _hold(self, returns: Floats) -> None:
        present = ~np.isnan(returns)
        sums = np.where(present, returns, 0.0).cumsum(axis=0)
        self._set(_returns=returns, _sums=sums, _counts=present.cumsum(axis=0))

    @property
    def feature_names(self) -> list[str]:
        """The names of the blocks' features, in order."""
        return [name for block in self._blocks for name in block.names]

    def returns_frame(self) -> pd.DataFrame:
        """Return the returns over the calendar."""
        returns = self._returns[self._span.start :].copy()
        return pd.DataFrame(returns, self.calendar, self._assets.view(), copy=False)

    def features_frame(self) -> pd.DataFrame:
        """Return the features over the calendar. A block's are NaN until it is ready."""
        calendar = self.calendar
        return pd.DataFrame(self._features(calendar)[0], calendar, self.feature_names, copy=False)

    def features_asof(self, t: DateLike) -> Floats:
        """Return the features known at `t`, or raise KeyError if a block is not ready."""
        return np.concatenate([np.empty(0), *(block.asof(t) for block in self._blocks)])

    def target_asof(self, t: DateLike, horizon: int | None = None) -> Floats:
        """Return the target of the last date up to `t`; NaN if it ends outside the view's data."""
        horizon = self._horizon_or(horizon)
        row = self._rows_until(t) - 1
        if row < 0 or row + horizon >= self._span.stop:
            return np.full(len(self._assets), np.nan)
        return np.array(_targets(self._returns[row : row + horizon + 1], horizon)[0])

    def aligned(self, horizon: int | None = None) -> tuple[pd.DatetimeIndex, Floats, Floats]:
        """Return the calendar dates that can be trained on, their features and their targets.

        Those are the dates whose blocks are ready and whose target ends inside the view's data,
        so a training view loses its last `horizon` dates. NaN values are kept.
        """
        targets = _targets(self._returns[self._span.start :], self._horizon_or(horizon))
        dates = self.calendar[: len(targets)]
        features, warm_up = self._features(dates)
        return dates[warm_up:], features[warm_up:], targets[warm_up:]

    def tail(self, k: int) -> Self:
        """Return the same data with the last `k` calendar dates as the calendar."""
        start, stop, end = self._span
        start = max(start, stop - require_count(k, "k"))
        return self._replace(_span=Span(start, stop, end))

    def _cut(self, span: Span) -> Self:
        blocks, stop = self._blocks, span.stop
        if blocks and span.end is not None:
            blocks = tuple(block.truncate(span.end) for block in blocks)
        return self._replace(
            _span=span,
            _blocks=blocks,
            _returns=self._returns[:stop],
            _sums=self._sums[:stop],
            _counts=self._counts[:stop],
        )

    def _asset_index(self) -> pd.Index[str]:
        return self._assets

    def _wide_targets(self) -> Floats:
        targets = np.full(self._returns.shape, np.nan)
        realised = _targets(self._returns, self._horizon)
        targets[: len(realised)] = realised
        return targets

    def _features(self, dates: pd.DatetimeIndex) -> tuple[Floats, int]:
        resolved = [resolve(block, dates) for block in self._blocks]
        features = np.hstack([np.empty((len(dates), 0)), *(values for values, _ in resolved)])
        return features, max((warm_up for _, warm_up in resolved), default=0)

    def _mean_target(self, *, skipna: bool) -> Floats:
        """Return the mean return over the calendar, compounded over the horizon."""
        start, stop, _ = self._span
        if start == 0 and stop:
            sums, counts = self._sums[-1], self._counts[-1]
        else:
            # A difference of running totals would carry the rounding of rows outside the window.
            present = ~np.isnan(self._returns[start:])
            sums, counts = self._returns[start:].sum(axis=0, where=present), present.sum(axis=0)
        needed = 1 if skipna else max(stop - start, 1)
        mean: Floats = sums / np.where(counts >= needed, counts, np.nan)
        return mean if self._horizon == 1 else (1.0 + mean) ** self._horizon - 1.0


def _targets(returns: Floats, horizon: int) -> Floats:
    """Return the target of each row that is followed by `horizon` more."""
    n_targets = max(len(returns) - horizon, 0)
    if horizon == 1 or not n_targets:
        return returns[1 : 1 + n_targets].copy()
    growth = np.ones((n_targets, returns.shape[1]))
    for step in range(1, horizon + 1):
        growth *= 1.0 + returns[step : step + n_targets]
    return growth - 1.0


def rates_on(dates: pd.DatetimeIndex, risk_free: pd.Series[float], *, argument: str) -> Floats:
    """Return the rate for each of `dates`, all of which it must cover."""
    if not isinstance(risk_free, pd.Series):
        raise TypeError(f"{argument} must be a Series, not {type(risk_free).__name__}.")
    risk_free = on_dates(risk_free, argument=argument)[0].sort_index()
    # A month's rate belongs to that month's return, whichever day stamps each.
    rows = positions_in(*line_up([require_timeline(risk_free.index, argument=argument), dates]))
    rates = np.append(as_floats(risk_free, argument=argument), np.nan)[rows]
    require_no_code(rates[:, None], lambda row, _: f"{argument} on {date_label(dates[row])}")
    if (absent := ~np.isfinite(rates)).any():
        row = absent.argmax()
        raise ValueError(
            f"{argument} must cover every date of returns, but is missing {date_label(dates[row])}."
        )
    return rates


def _gather_blocks(
    dates: pd.DatetimeIndex, features: pd.DataFrame | None, blocks: Sequence[Block] | None
) -> tuple[Block, ...]:
    if features is not None:
        if blocks is not None:
            raise ValueError("Give features or blocks, not both: wrap features in a FeatureBlock.")
        block = FeatureBlock(features, name="features")
        _require_same_dates(dates, block._stamps)
        return (block,)
    gathered = tuple(blocks or ())
    for candidate in gathered:
        if not isinstance(candidate, Block):
            raise TypeError(
                f"blocks must hold FeatureBlock or VintagedBlock, not {type(candidate).__name__}."
            )
        # Mixed time zones should fail here, not in the middle of a backtest.
        resolve(candidate, dates[:1])
    return gathered


def _require_same_dates(returns: pd.DatetimeIndex, features: pd.DatetimeIndex) -> None:
    if (returns.tz is None) != (features.tz is None):
        raise ValueError(
            "features and returns must have an identical index, but only one has a time zone "
            f"({returns.tz or features.tz})."
        )
    absent = returns[positions_in(features, returns) < 0]
    extra = features[positions_in(returns, features) < 0]
    faults = [(date, "returns") for date in absent[:1]] + [(date, "features") for date in extra[:1]]
    if faults:
        date, owner = min(faults)
        raise ValueError(
            f"features and returns must have an identical index, but {date_label(date)} is only "
            f"in {owner}. Use blocks=[FeatureBlock(...)] for features on another calendar."
        )
