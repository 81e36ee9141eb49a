"""What one call of a rule sees and trades: one instrument, or a portfolio of several."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._frames import as_frame
from seatrial._options import option
from seatrial._pandas_versions import joinable
from seatrial._series.axis import find_axis
from seatrial._series.panels import require_no_panel
from seatrial._words import listing, quoted
from seatrial.holdout._panel import Instrument, lined_up, read_panel
from seatrial.io import Prices
from seatrial.io._interface import best_close, is_field

PORTFOLIO = "portfolio"


@dataclass(frozen=True, kw_only=True)
class Market(Instrument):
    """Instruments on one clock. `prices` is bars by legs, with NaN where a leg has none."""

    legs: tuple[Instrument, ...]
    #: What the rule is given, oldest first: an array, a Series or a DataFrame.
    bars: Any
    #: The bar of each row of `bars` and, if it has a row for each time and instrument, the leg.
    steps: Ints
    owners: Ints | None = None
    #: The columns of `bars` that tell the time or the instrument.
    keys: tuple[Hashable, ...] = ()
    #: The caller's ``time`` and ``asset``.
    named: tuple[Hashable, Hashable] = (None, None)
    #: If the caller's frame was not pandas', one of its kind with no rows.
    native: Any = None

    def __deepcopy__(self, _: object) -> Self:
        # Nothing changes it, and the probe copies all that its function can reach for each call.
        return self

    @cached_property
    def priced(self) -> Bools:
        return ~np.isnan(self.prices)

    @cached_property
    def moves(self) -> Floats:
        """The return of each leg into the next bar: 0 until it next has a price."""
        carried = np.take_along_axis(self.prices, self._last_priced, axis=0)
        return np.asarray(np.nan_to_num(carried[1:] / carried[:-1] - 1.0))

    @cached_property
    def listed(self) -> Bools:
        """Whether each leg can be held into the next bar."""
        begun = np.logical_or.accumulate(self.priced)
        to_come = np.logical_or.accumulate(self.priced[::-1])[::-1]
        return np.asarray(begun[:-1] & to_come[1:])

    @cached_property
    def _last_priced(self) -> Ints:
        return np.maximum.accumulate(self.priced * np.arange(len(self.prices))[:, None])

    def hold(self, weights: Floats) -> Floats:
        """Return the positions that weights give, since nothing is traded without a price."""
        if self.priced.all():
            return weights
        held = np.take_along_axis(weights, self._last_priced, axis=0)
        return np.where(np.r_[self.listed, self.priced[-1:]], held, 0.0)

    def cells_of(self, leg: int) -> tuple[Ints, Floats, list[int]]:
        """Return the rows of `bars` that are a leg's, its closes on those, and its columns."""
        is_own = self.priced[self.steps, leg] if self.owners is None else self.owners == leg
        rows = np.flatnonzero(is_own)
        shares_rows = self.owners is None and len(self.legs) > 1
        columns = self._columns.get(self.legs[leg].name if shares_rows else None, [])
        return rows, self.prices[self.steps[rows], leg], columns

    @cached_property
    def _columns(self) -> dict[str | None, list[int]]:
        """The places of the columns of numbers, by each part of their headings; all under None."""
        places: dict[str | None, list[int]] = {}
        for at, (name, dtype) in enumerate(pd.DataFrame(self.bars).dtypes.items()):
            if name not in self.keys and dtype.kind in "biuf":
                for part in {None, *map(str, name if isinstance(name, tuple) else [name])}:
                    places.setdefault(part, []).append(at)
        return places

    def first(self, n_bars: int) -> Any:
        """Return a copy of the rows of the first bars."""
        rows = slice(int(np.searchsorted(self.steps, n_bars)))
        if isinstance(self.bars, np.ndarray):
            return self.bars[rows].copy()
        head = self.bars.iloc[rows].copy()
        if isinstance(head.index, pd.MultiIndex):
            # Its levels would still list the dates to come.
            head.index = head.index.remove_unused_levels()
        return head

    def as_given(self, bars: Any) -> Any:
        """Return rows of `bars` in the caller's own kind of frame."""
        if self.native is None:
            return bars
        empty = nw.from_native(self.native, eager_only=True)
        backend = empty.implementation
        columns = {}
        for name, dtype in empty.schema.items():
            cells = bars[name]
            # Polars has no stamps in whole seconds.
            cells = cells.dt.as_unit("us") if cells.dtype == "datetime64[s]" else cells
            is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufM"
            values = (
                cells.to_numpy() if is_plain else cells.astype(object).where(cells.notna(), None)
            )
            column = nw.new_series(name, values if is_plain else list(values), backend=backend)
            column = column.fill_nan(None) if cells.dtype.kind == "f" else column
            columns[name] = column.cast(dtype).to_native()
        return nw.from_dict(columns, backend=backend).to_native()


def read_markets(
    panel: Any,
    *,
    as_arrays: bool = False,
    together: bool = False,
    time: Hashable = None,
    asset: Hashable = None,
) -> list[Market]:
    """Return the markets of a panel, in order. The caller's data is not changed.

    A frame is one market, and each entry of a mapping is one, unless they go `together`. With
    `as_arrays`, every instrument is a market whose rule sees its prices alone.
    """
    if isinstance(panel, Prices) and not as_arrays:
        if together or not panel.bars:
            return [_of_table(panel.frame, "prices", None, None)]
        return [_alone(x, panel.bars.get(x.name, panel[x.name])) for x in read_panel(panel)]
    if not isinstance(panel, Mapping):
        market = _of_table(panel, "prices", time, asset, closes_only=as_arrays)
        return [_alone(leg) for leg in market.legs] if as_arrays else [market]
    if not any(map(is_table, panel.values())):
        legs = read_panel(panel, time=time, asset=asset)
        given = [x if isinstance(x, pd.Series) else pd.Series(x) for x in panel.values()]
        markets = [
            _alone(leg, None if as_arrays else x) for leg, x in zip(legs, given, strict=True)
        ]
    else:
        markets = [_of_entry(name, bars, time, asset) for name, bars in panel.items()]
        legs = lined_up([market.legs[0] for market in markets])
        markets = [
            _alone(leg) if as_arrays else replace(market, legs=(leg,), shared=leg.shared)
            for market, leg in zip(markets, legs, strict=True)
        ]
    if not together:
        return markets
    closes = pd.concat({x.name: pd.Series(x.prices, x.timeline()) for x in legs}, axis=1, sort=True)
    closes = closes if legs[0].dates is not None else closes.reset_index(drop=True)
    return [_of_table(closes, "prices", None, None)]


def is_table(value: object) -> bool:
    if isinstance(value, np.ndarray | pd.Series):  # Narwhals is slow to say no.
        return False
    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def _alone(leg: Instrument, table: Any = None) -> Market:
    rows = np.arange(len(leg.prices)) if leg.rows is None else leg.rows
    return Market(
        **{**vars(leg), "prices": leg.prices[:, None]},
        legs=(leg,),
        bars=leg.prices if table is None else table.iloc[rows],
        steps=np.arange(len(rows)),
    )


def _of_entry(name: object, bars: Any, time: Hashable, asset: Hashable) -> Market:
    if not isinstance(name, str):
        raise TypeError(f"panel keys must be instrument names as str; got {name!r}.")
    market = _of_table(bars if is_table(bars) else pd.Series(bars, name=name), name, time, asset)
    if len(market.legs) > 1:
        raise ValueError(
            f"The frame of {name!r} must be the bars of one instrument, with a column such as "
            f"Close, but it holds {listing([repr(leg.name) for leg in market.legs])}."
        )
    return replace(market, name=name, legs=(replace(market.legs[0], name=name),))


def _of_table(
    given: Any, name: str, time: Hashable, asset: Hashable, *, closes_only: bool = False
) -> Market:
    table, native = given, None
    if is_table(given) and not isinstance(given, pd.DataFrame):
        table = as_frame(given, argument="panel")
        native = nw.from_native(given).lazy().head(0).collect().to_native()
    is_frame = isinstance(table, pd.DataFrame)
    closes, keys = _closes(table, name, time, asset) if is_frame else (table, ())
    legs = read_panel(closes, time=time, asset=asset)
    if len(legs) == 1 or closes_only:
        market = replace(_alone(legs[0], table), legs=tuple(legs))
    else:
        market = _portfolio(
            legs, table, is_long=np.ndim(closes) == 1 or closes.shape[1] == len(keys) + 1
        )
    bars = market.bars
    # Once sorted, the old row numbers would only mislead a rule that sorts by its index.
    if isinstance(table.index, pd.RangeIndex) and not bars.index.is_monotonic_increasing:
        bars = bars.reset_index(drop=True)
    return replace(market, bars=bars, keys=keys, named=(time, asset), native=native)


def _closes(
    frame: pd.DataFrame, name: str, time: Hashable, asset: Hashable
) -> tuple[pd.DataFrame, tuple[Hashable, ...]]:
    """Return the columns that are traded with those that label their rows, and the latter."""
    if frame.columns.nlevels > 1:
        levels = [list(frame.columns.unique(at)) for at in range(frame.columns.nlevels)]
        fields = max(range(len(levels)), key=lambda at: sum(is_field(str(x)) for x in levels[at]))
        if len(levels) > 2 or (close := _close(levels[fields])) is None:
            raise ValueError(
                "panel has several levels of columns, which must be the instruments and their "
                "fields, with a close among those."
            )
        return pd.DataFrame(frame.xs(close, axis=1, level=fields)), ()
    axis = find_axis(frame, time=time, asset=asset, argument="panel", as_written=True)
    if axis is None and time is None:
        require_no_panel(frame, argument="panel")
    keys = list(axis.columns if axis else ())
    for owners in axis.assets if axis else ():
        if owners.name in frame and (asset is not None or owners.dtype.kind not in "iuf"):
            keys.append(owners.name)
    others = [each for each in frame.columns if each not in keys]
    if (close := _close([each for each in others if np.any(frame[each].notna())])) is None:
        if {"high", "low"} <= {str(each).lower() for each in others}:
            raise ValueError(
                f"The bars of {name!r} have no close among {listing([*map(quoted, others)])}. "
                "Call the price that is traded Close."
            )
        return frame, tuple(keys)
    return frame[[*keys, close]].rename(columns={close: name}), tuple(keys)


def _close(headings: Sequence[Hashable]) -> str | None:
    names = [each for each in headings if isinstance(each, str)]
    close = best_close(names)
    # LAST or PRICE may be a ticker among others.
    is_ticker = close and close.isupper() and "CLOSE" not in close and sum(map(is_field, names)) < 3
    return None if is_ticker else close


def _portfolio(legs: Sequence[Instrument], table: Any, *, is_long: bool) -> Market:
    if is_long and legs[0].dates is None:
        raise ValueError(
            "A table with a row for each time and instrument needs dates for a rule that sees "
            f"it whole. Name them with {option('time')}, or give a column to each instrument."
        )
    own_rows = [np.arange(len(leg.prices)) if leg.rows is None else leg.rows for leg in legs]
    labels = [
        pd.Index(rows) if x.dates is None else x.dates
        for x, rows in zip(legs, own_rows, strict=True)
    ]
    clock = reduce(pd.Index.union, map(joinable, labels))
    prices = np.full((len(clock), len(legs)), np.nan)
    steps, owners = np.full((2, len(table)), -1)
    for at, (leg, rows, own) in enumerate(zip(legs, own_rows, labels, strict=True)):
        steps[rows], owners[rows] = clock.get_indexer(own), at
        prices[steps[rows], at] = leg.prices
    order = np.argsort(steps, kind="stable")[np.count_nonzero(steps < 0) :]
    return Market(
        PORTFOLIO,
        prices,
        clock if isinstance(clock, pd.DatetimeIndex) else None,
        order[np.searchsorted(steps[order], np.arange(len(clock)))],
        len(table),
        clock=legs[0].clock,
        legs=tuple(legs),
        bars=table.iloc[order],
        steps=steps[order],
        owners=owners[order] if is_long else None,
    )
