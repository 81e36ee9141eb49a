"""Features that arrive late or are revised.

Lags and vintages both come down to a step function: a list of releases, each of which holds
until the next. A block works its releases out once, and every later question is a binary search.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats, Ints
from seatrial._frames import as_frame, require_columns
from seatrial._words import date_label
from seatrial.walkforward._dates import (
    DateLike,
    as_stamps,
    as_timestamp,
    count_until,
    counts_until,
    on_dates,
    require_timeline,
)
from seatrial.walkforward._inputs import (
    as_features,
    column_list,
    read_only,
)
from seatrial.walkforward._protocols import Block


class Releases:
    """Rows of features, each known from its stamp until the next."""

    def __init__(
        self, stamps: pd.DatetimeIndex, values: Floats, names: Sequence[Hashable], name: str | None
    ) -> None:
        self._stamps = stamps
        self._values = read_only(values)
        self._names = tuple(map(str, names))
        self._name = name

    @property
    def name(self) -> str | None:
        """What messages call the block."""
        return self._name

    @property
    def names(self) -> list[str]:
        """The names of the features."""
        return list(self._names)

    def is_ready(self, t: DateLike) -> bool:
        """Return whether the block has a value at `t`."""
        return count_until(self._stamps, t) > 0

    def asof(self, t: DateLike) -> Floats:
        """Return the features known at `t`, or raise KeyError if there are none yet."""
        released = count_until(self._stamps, t)
        if not released:
            when = date_label(as_timestamp(t, self._stamps.tz))
            raise KeyError(f"The block {self._name or self.names!r} has no value yet on {when}.")
        return np.array(self._values[released - 1])

    def truncate(self, end: DateLike) -> Self:
        """Return the block without what came out after `end`."""
        released = count_until(self._stamps, end)
        return self._with(self._stamps[:released], self._values[:released])

    def _with(self, stamps: pd.DatetimeIndex, values: Floats) -> Self:
        block = copy.copy(self)
        block._stamps, block._values = stamps, read_only(values)
        return block


class FeatureBlock(Releases):
    """Features on their own calendar, known after a delay.

    The value at t lies `lag` rows before the block's last row dated at or before t. Values never
    expire.

    Parameters
    ----------
    frame : DataFrame
        One column per feature, on a sorted, unique DatetimeIndex.
    lag : int, default 0
        The delay, in the block's own rows.
    name : str, optional
        What messages call the block.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import FeatureBlock
    >>> gdp = pd.DataFrame({"gdp": [1.0, 2.0]}, pd.to_datetime(["2020-03-31", "2020-06-30"]))
    >>> FeatureBlock(gdp, lag=1).asof("2020-07-31")
    array([1.])
    """

    def __init__(self, frame: pd.DataFrame, *, lag: int = 0, name: str | None = None) -> None:
        argument = name or "frame"
        frame, _ = on_dates(as_frame(frame, argument=argument, keep_index=True), argument=argument)
        self._lag = require_count(lag, "lag", least=0)
        stamps = require_timeline(frame.index, argument=argument)[self._lag :]
        values = as_features(frame, argument=argument)[: len(stamps)]
        super().__init__(stamps, values, list(frame.columns), name)

    @property
    def lag(self) -> int:
        """The delay, in the block's own rows."""
        return self._lag


class VintagedBlock(Releases):
    """Features that are published late and then revised.

    Among the rows published by t, the value at t is that of the latest reference date, in its
    latest vintage.

    Parameters
    ----------
    table : DataFrame
        One row per reference date and vintage, in any order. Stamps have no time zone.
    series : list of str, optional
        The feature columns. The default is all but the two date columns.
    name : str, optional
        What messages call the block.
    ref_col, vintage_col : str
        The date that a row describes, and the date on which it was published.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import VintagedBlock
    >>> vintages = pd.to_datetime(["2020-04-29", "2020-05-28"])
    >>> table = pd.DataFrame({"ref_date": "2020-03-31", "vintage": vintages, "gdp": [-4.8, -5.0]})
    >>> block = VintagedBlock(table)
    >>> block.asof("2020-04-30").tolist(), block.asof("2020-05-31").tolist()
    ([-4.8], [-5.0])
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        series: Sequence[str] | None = None,
        name: str | None = None,
        ref_col: str = "ref_date",
        vintage_col: str = "vintage",
    ) -> None:
        argument = name or "table"
        table = as_frame(table, argument=argument, keep_index=True)
        others = [column for column in table.columns if column not in (ref_col, vintage_col)]
        columns = others if series is None else column_list(series, argument="series")
        needed = {"ref_col": [ref_col], "vintage_col": [vintage_col], "series": columns}
        require_columns(table, needed, argument=argument)
        keys = _keys(table, argument, ref=ref_col, stamp=vintage_col)
        keys["asset"] = ""
        _refuse_repeats(keys, table, [ref_col, vintage_col], argument)
        rows = _newest_editions(keys)
        values = as_features(table[columns], argument=argument)[rows]
        super().__init__(pd.DatetimeIndex(keys["stamp"])[rows], values, columns, name)


class CharBlock:
    """Characteristics of each asset that are known after a delay, or revised.

    Without `vintage_col` the rule of `FeatureBlock` applies to each asset's own rows, and with it
    the rule of `VintagedBlock`. A value that is not available yet is NaN.

    Parameters
    ----------
    panel : DataFrame
        A long table in any order. Stamps have no time zone.
    chars : list of str
        The characteristic columns.
    lag : int, default 0
        The delay, in each asset's own rows. It must be 0 with `vintage_col`.
    date_col, asset_col : str
        The key of a row.
    vintage_col, ref_col : str
        The publication and reference dates, which take the place of `date_col`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import CharBlock
    >>> dates = pd.date_range("2020-01-31", periods=2, freq="ME")
    >>> keys = pd.MultiIndex.from_product([dates, ["a", "b"]], names=["date", "asset"])
    >>> panel = pd.DataFrame({"size": [1, 2, 3, 4], "ret": [0, 0, 0.1, -0.1]}, keys)
    >>> late = CharBlock(panel.reset_index(), ["size"], lag=1)
    >>> view = wf.CrossSectionView(panel, chars=[], char_blocks=[late])
    >>> view.panel_frame()["size"].tolist()
    [nan, nan, 1.0, 2.0]
    """

    def __init__(
        self,
        panel: pd.DataFrame,
        chars: Sequence[str],
        *,
        lag: int = 0,
        date_col: str = "date",
        asset_col: str = "asset",
        vintage_col: str | None = None,
        ref_col: str = "ref_date",
    ) -> None:
        panel = as_frame(panel, argument="panel", keep_index=True)
        columns = column_list(chars, argument="chars")
        lag = require_count(lag, "lag", least=0)
        if lag and vintage_col is not None:
            raise ValueError(f"lag={lag} must be 0 with vintage_col, which already dates each row.")
        dates = [date_col] if vintage_col is None else [ref_col, vintage_col]
        needed: dict[str, Sequence[Hashable]] = {
            "date_col" if vintage_col is None else "ref_col": dates[:1]
        }
        needed |= {"vintage_col": dates[1:], "asset_col": [asset_col], "chars": columns}
        require_columns(panel, needed, argument="panel")
        keys = _keys(panel, "panel", ref=dates[0], stamp=dates[-1])
        codes, labels = factorize_assets(panel[asset_col])
        keys["asset"] = codes
        _refuse_repeats(keys, panel, [asset_col, *dates], "panel")

        rows = _newest_editions(keys)
        released, source = rows[lag:], rows[: max(len(rows) - lag, 0)]
        same_asset = codes[released] == codes[source]
        released, source = released[same_asset], source[same_asset]
        self._names = tuple(map(str, columns))
        self._assets = labels.map(str)
        self._codes = codes[released]
        self._stamps = pd.DatetimeIndex(keys["stamp"])[released]
        self._values = as_features(panel[columns], argument="panel")[source]

    @property
    def names(self) -> list[str]:
        """The names of the characteristics."""
        return list(self._names)

    def _resolve(
        self, dates: pd.DatetimeIndex, assets: pd.Index[str], row_date: Ints, row_asset: Ints
    ) -> Floats:
        """Return the values known at each (``dates[row_date]``, ``assets[row_asset]``)."""
        # Asset and time fold into one sorted integer, so that one search serves every asset.
        timeline = self._stamps.unique().sort_values()
        stride = len(timeline) + 1
        released = self._codes * stride + counts_until(timeline, self._stamps)
        codes = self._assets.get_indexer(assets)[row_asset]
        wanted = codes * stride + counts_until(timeline, dates)[row_date]
        found = released.searchsorted(wanted, side="right") - 1
        known = found >= 0
        known[known] = self._codes[found[known]] == codes[known]
        values = np.full((len(found), len(self._names)), np.nan)
        values[known] = self._values[found[known]]
        return values


def resolve(block: Block, dates: pd.DatetimeIndex) -> tuple[Floats, int]:
    """Return a block's values on `dates`, NaN in its warm-up, and the length of that warm-up."""
    values = np.full((len(dates), len(block.names)), np.nan)
    if isinstance(block, Releases):
        released = counts_until(block._stamps, dates)
        warm_up = int(released.searchsorted(1))
        values[warm_up:] = block._values[released[warm_up:] - 1]
        return values, warm_up
    warm_up = next((row for row, date in enumerate(dates) if block.is_ready(date)), len(dates))
    for row in range(warm_up, len(dates)):
        values[row] = block.asof(dates[row])
    return values, warm_up


def factorize_assets(column: pd.Series[Any]) -> tuple[Ints, pd.Index[Any]]:
    """Return a code for each row, and the labels in order. 1 and "1" are the same asset."""
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        column = column.map(str, na_action="ignore")
    codes, labels = pd.factorize(column, sort=True)
    if (codes < 0).any():
        raise ValueError(f"Column {column.name!r} has no asset at position {codes.argmin()}.")
    return codes, pd.Index(labels.tolist(), tupleize_cols=False)


def _keys(table: pd.DataFrame, argument: str, **columns: str) -> pd.DataFrame:
    return pd.DataFrame(
        {key: as_stamps(table, name, argument=argument)[0] for key, name in columns.items()}
    )


def _refuse_repeats(
    keys: pd.DataFrame, table: pd.DataFrame, columns: list[str], argument: str
) -> None:
    if (repeated := keys.duplicated()).any():
        row = int(repeated.argmax())
        cells = {name: table[name].iloc[row] for name in columns}
        key = ", ".join(
            f"{name}={date_label(cell) if isinstance(cell, pd.Timestamp) else cell}"
            for name, cell in cells.items()
        )
        raise ValueError(f"{argument} has duplicate rows for {key}; each must be unique.")


def _newest_editions(keys: pd.DataFrame) -> Ints:
    """Order rows by asset and release, leaving out revisions of a period that is not the latest."""
    keys = keys.sort_values(["asset", "stamp", "ref"])
    is_latest = keys["ref"] == keys.groupby("asset")["ref"].cummax()
    return keys.index[is_latest].to_numpy()
