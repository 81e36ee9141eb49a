"""Assets that come and go, each with its own characteristics."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Ints
from seatrial._floats import as_floats
from seatrial._frames import as_frame, require_columns
from seatrial._series.units import require_returns
from seatrial._words import date_label
from seatrial.walkforward._blocks import CharBlock, factorize_assets
from seatrial.walkforward._dates import DateLike, as_stamps, as_timestamp, date_span
from seatrial.walkforward._inputs import (
    ReturnType,
    Rows,
    as_features,
    column_list,
    simple_returns,
    unique_names,
)
from seatrial.walkforward._view import Span, View

KEY_NAMES = ["date", "asset"]


@dataclass(frozen=True, eq=False)
class PanelTensor:
    """A panel as dense arrays over T dates, N assets and K characteristics.

    Attributes
    ----------
    dates, assets, chars
        The labels of the three axes.
    features : ndarray of shape (T, N, K)
    returns : ndarray of shape (T, N)
        Each date's own return, not its target. Like `features`, NaN where an asset is absent.
    mask : ndarray of shape (T, N)
        True where the panel has a row.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import CrossSectionView
    >>> dates = pd.date_range("2020-01-31", periods=2, freq="ME")
    >>> keys = pd.MultiIndex.from_product([dates, ["a", "b"]], names=["date", "asset"])
    >>> panel = pd.DataFrame({"size": [1, 2, 3, 4], "ret": [0, 0, 0.1, -0.1]}, keys)
    >>> CrossSectionView(panel, chars=["size"]).to_tensor().features.shape
    (2, 2, 1)
    """

    dates: pd.DatetimeIndex
    assets: list[str]
    chars: list[str]
    features: Floats
    returns: Floats
    mask: Bools


@dataclass(frozen=True, init=False, eq=False, repr=False)
class CrossSectionView(View):
    """A long table of returns and characteristics, in which assets may come and go.

    The target of a row compounds that asset's returns on the next `horizon` panel dates, and is
    NaN if it lacks one. A view cannot be changed, and its windows share its data.

    Parameters
    ----------
    panel : DataFrame
        One row per date and asset, in any order. Weekly or slower rows must share
        one stamp in each period.
    chars : list of str
        The columns that are known on their row's date.
    ret, date_col, asset_col : str
        The columns of the return earned up to the date, the date and the asset.
    horizon : int, default 1
        The number of panel dates in a target.
    char_blocks : list of CharBlock, optional
        More characteristics, with lags or revisions.
    return_type : {"simple", "log"}, default "simple"
        How `ret` is given. The view holds simple returns.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import CrossSectionView
    >>> dates = pd.date_range("2020-01-31", periods=2, freq="ME")
    >>> keys = pd.MultiIndex.from_product([dates, ["a", "b"]], names=["date", "asset"])
    >>> panel = pd.DataFrame({"size": [1, 2, 3, 4], "ret": [0, 0, 0.1, -0.1]}, keys)
    >>> _, X, y = CrossSectionView(panel, chars=["size"]).aligned()
    >>> X.tolist(), y.tolist()
    ([[1.0], [2.0]], [0.1, -0.1])
    """

    _columns: pd.Index[str]  # The characteristics, then "ret".
    # By asset code, which runs in label order.
    _labels: pd.Index[Any]
    _names: pd.Index[str]
    # The same as objects, which are far quicker to select and hand out than an index of str.
    _label_array: NDArray[np.object_]
    _name_array: NDArray[np.object_]
    _entry: Ints  # The position of the asset's first date.
    # By row, in order of date and then of asset.
    _row_date: Ints
    _row_asset: Ints
    _features: Floats
    _returns: Floats
    _next_row: Ints  # The same asset on the next date; past the end if there is none.
    _known_targets: Floats  # Only as far as the rows whose horizon ends inside the data.
    # By date, and one more: where its rows begin.
    _offsets: Ints
    # The keys that `panel_frame` last gave. Weights on those very keys need no look-up.
    _handed_out: pd.MultiIndex | None

    def __init__(
        self,
        panel: pd.DataFrame,
        *,
        chars: Sequence[str],
        ret: str = "ret",
        date_col: str = "date",
        asset_col: str = "asset",
        horizon: int = 1,
        char_blocks: Sequence[CharBlock] | None = None,
        return_type: ReturnType = "simple",
    ) -> None:
        panel = as_frame(panel, argument="panel", keep_index=True)
        if levels := [name for name in panel.index.names if name and name not in panel]:
            panel = panel.reset_index(levels)
        columns = column_list(chars, argument="chars")
        needed: dict[str, Sequence[Hashable]] = {
            "date_col": [date_col],
            "asset_col": [asset_col],
            "ret": [ret],
            "chars": columns,
        }
        require_columns(panel, needed, argument="panel")
        stamps, clock = as_stamps(panel, date_col, argument="panel", zoned=True)
        row_date, timeline = stamps.factorize(sort=True)
        dates = pd.DatetimeIndex(timeline, name="date")
        self._begin(dates, horizon, return_type)
        if len(dates) <= self.horizon:
            raise ValueError(
                f"panel has {len(dates)} dates ({date_span(dates)}), but horizon={horizon} needs "
                f"at least {self.horizon + 1}."
            )

        row_asset, labels = factorize_assets(panel[asset_col])
        names = unique_names(labels, argument=f"Column {asset_col!r}")
        features = [as_features(panel[columns], argument="panel")]
        for block in char_blocks or ():
            if not isinstance(block, CharBlock):
                raise TypeError(f"char_blocks must hold CharBlock, not {type(block).__name__}.")
            features.append(block._resolve(dates, names, row_date, row_asset))
            columns += block.names
        self._set(
            _clock=clock,
            _labels=labels,
            _names=names,
            _columns=pd.Index([*map(str, columns), "ret"]),
        )
        self._set(_label_array=labels.to_numpy(object), _name_array=names.to_numpy(object))

        def locate(row: int | None, _: int) -> str:
            if row is None:
                return f"In panel, {ret!r}"
            return f"In panel, {names[row_asset[row]]!r} on {date_label(dates[row_date[row]])}"

        given = as_floats(panel[ret], argument="panel")
        require_returns(given[:, None], dates, locate, log=return_type == "log", assets=row_asset)
        self._hold(row_date, row_asset, np.hstack(features), simple_returns(given, return_type))
        self._require_one_stamp_a_period()

    def _hold(self, row_date: Ints, row_asset: Ints, features: Floats, returns: Floats) -> None:
        """Sort rows, and link each to the same asset's next."""
        n_assets, n_dates = len(self._labels), self._span.stop
        keys = row_date * n_assets + row_asset
        order = keys.argsort(kind="stable")
        keys, row_date, row_asset = keys[order], row_date[order], row_asset[order]
        following = keys.searchsorted(keys + n_assets)
        is_listed = keys.take(following, mode="clip") == keys + n_assets
        entry = np.full(n_assets, n_dates)
        np.minimum.at(entry, row_asset, row_date)
        self._set(
            _handed_out=None,
            _entry=entry,
            _row_date=row_date,
            _row_asset=row_asset,
            _features=features[order],
            _returns=returns[order],
            _next_row=np.where(is_listed, following, len(keys)),
            _offsets=row_date.searchsorted(np.arange(n_dates + 1)),
        )
        scorable = slice(0, self._n_scorable_rows(n_dates))
        self._set(_known_targets=self._compound(scorable, self._horizon))
        if (repeated := keys[1:] == keys[:-1]).any():
            asset, date = self._describe(int(repeated.argmax()))
            raise ValueError(
                f"panel has duplicate rows for {asset!r} on {date}; "
                "each (date, asset) must be unique."
            )

    def _require_one_stamp_a_period(self) -> None:
        """Refuse a period that assets stamp unalike, as each stamp would void others' targets."""
        dates, counts = self._dates.tz_localize(None), np.diff(self._offsets)
        for code, period in {"Y": "year", "Q": "quarter", "M": "month", "W": "week"}.items():
            codes, spans = dates.to_period(code).factorize()
            if len(spans) == len(dates):
                return
            # Daily rows, and rows of months in quarters, far outnumber the pairs that they fill.
            if len(self._row_date) > len(spans) * len(self._labels):
                continue
            bars = pd.Index(self._row_asset * len(spans) + codes[self._row_date])
            if bars.is_unique and len(bars) > np.count_nonzero(np.bincount(self._row_asset)):
                at = int(np.flatnonzero(codes[1:] == codes[:-1])[0])
                odd, usual = sorted((at, at + 1), key=lambda each: counts[each])
                asset, date = self._describe(self._offsets[odd])
                raise ValueError(
                    f"panel has one row a {period} for each asset, but dates {asset!r} {date} and "
                    f"others {date_label(dates[usual])}. A target is the return on the panel's "
                    f"next date, so give all rows of a {period} its last day."
                )

    @property
    def assets(self) -> list[str]:
        """The assets in the view's data."""
        return list(self._name_array[self._entry < self._span.stop].tolist())

    @property
    def char_names(self) -> list[str]:
        """The names in `chars`, then those of the blocks."""
        return self._columns[:-1].tolist()

    def universe(self, t: DateLike) -> list[str]:
        """Return the assets listed on the last date up to `t`."""
        return list(self._name_array[self._row_asset[self._rows_on(t)]].tolist())

    def features_asof(self, t: DateLike) -> tuple[NDArray[np.object_], Floats]:
        """Return the assets on the last date up to `t` and their characteristics.

        Raises KeyError before the first date.
        """
        if not self._rows_until(t):
            when = date_label(as_timestamp(t, self._dates.tz))
            raise KeyError(f"The panel has no date at or before {when}.")
        rows = self._rows_on(t)
        return self._ids(rows), self._features[rows].copy()

    def target_asof(
        self, t: DateLike, horizon: int | None = None
    ) -> tuple[NDArray[np.object_], Floats]:
        """Return the assets on the last date up to `t` and their targets."""
        rows = self._rows_on(t)
        return self._ids(rows), self._targets(rows, self._horizon_or(horizon))

    def aligned(self, horizon: int | None = None) -> tuple[pd.MultiIndex, Floats, Floats]:
        """Return the keys, characteristics and targets of the calendar rows where all are finite.

        Targets that end outside the view's data are NaN, so a training view loses its last
        `horizon` dates.
        """
        rows = self._calendar_rows()
        targets = self._targets(rows, self._horizon_or(horizon))
        usable = np.isfinite(targets) & np.isfinite(self._features[rows]).all(axis=1)
        kept = rows.start + np.flatnonzero(usable)
        return self._keys(kept), self._features[kept], targets[usable]

    def panel_frame(self) -> pd.DataFrame:
        """Return the characteristics and ``ret`` over the calendar, by date and asset."""
        rows = self._calendar_rows()
        values = np.concatenate([self._features[rows].T, self._returns[None, rows]]).T
        keys = self._keys(rows)
        self._set(_handed_out=keys)
        return pd.DataFrame(values, keys, self._columns.view(), copy=False)

    def to_tensor(self) -> PanelTensor:
        """Return all the view's data, not only its calendar, as dense arrays."""
        return PanelTensor(
            dates=self._dates[: self._span.stop],
            assets=self.assets,
            chars=self.char_names,
            features=self._widen(self._features),
            returns=self._widen(self._returns),
            mask=self._widen(np.ones(len(self._returns))) == 1,
        )

    def _cut(self, span: Span) -> Self:
        n_rows = self._offsets[span.stop]
        return self._replace(
            _span=span,
            _handed_out=None,
            _offsets=self._offsets[: span.stop + 1],
            _row_date=self._row_date[:n_rows],
            _row_asset=self._row_asset[:n_rows],
            _features=self._features[:n_rows],
            _returns=self._returns[:n_rows],
            _next_row=self._next_row[:n_rows],
            _known_targets=self._known_targets[: self._n_scorable_rows(span.stop)],
        )

    def _asset_index(self) -> pd.Index[str]:
        return self._names[self._entry < self._span.stop]

    def _wide_targets(self) -> Floats:
        return self._widen(self._targets(slice(0, len(self._returns)), self._horizon))

    def _widen(self, values: Floats) -> Floats:
        n_assets = np.count_nonzero(self._entry < self._span.stop)
        wide = np.full((self._span.stop, n_assets, *values.shape[1:]), np.nan)
        wide[self._row_date, self._columns_of(slice(None))] = values
        return wide

    def _columns_of(self, rows: slice) -> Ints:
        """Return the position in `assets` of each row's asset."""
        return np.asarray(((self._entry < self._span.stop).cumsum() - 1)[self._row_asset[rows]])

    def _n_scorable_rows(self, n_dates: int) -> int:
        return int(self._offsets[max(n_dates - self._horizon, 0)])

    def _calendar_rows(self) -> slice:
        return slice(self._offsets[self._span.start], self._offsets[-1])

    def _rows_on(self, t: DateLike) -> slice:
        n_dates = self._rows_until(t)
        return slice(self._offsets[max(n_dates - 1, 0)], self._offsets[n_dates])

    def _find(self, dates: Ints, assets: Ints) -> Rows:
        """Return the row of each date position and asset code, or -1 where there is none."""
        rows = slice(int(self._offsets[dates.min()]), int(self._offsets[dates.max() + 1]))
        listed_dates, listed_assets = self._row_date[rows], self._row_asset[rows]
        if np.array_equal(assets, listed_assets) and np.array_equal(dates, listed_dates):
            return rows
        listed = listed_dates * len(self._labels) + listed_assets
        wanted = dates * len(self._labels) + assets
        found = listed.searchsorted(wanted)
        is_listed = (listed.take(found, mode="clip") == wanted) & (assets >= 0)
        return np.where(is_listed, found + rows.start, -1)

    def _ids(self, rows: slice) -> NDArray[np.object_]:
        return self._label_array[self._row_asset[rows]]

    def _describe(self, row: int) -> tuple[str, str]:
        return self._names[self._row_asset[row]], date_label(self._dates[self._row_date[row]])

    def _keys(self, rows: Rows) -> pd.MultiIndex:
        """Index sorted rows. The levels hold only what is used, or they would name the future."""
        row_date = self._row_date[rows]
        first, last = (int(row_date[0]), int(row_date[-1])) if len(row_date) else (0, -1)
        starts = row_date.searchsorted(np.arange(first, last + 2))
        dates, counts = self._dates[first : last + 1], starts[1:] - starts[:-1]
        if not counts.all():
            dates, counts = dates[counts > 0], counts[counts > 0]
        date_codes = np.arange(len(dates), dtype=np.min_scalar_type(-len(dates) - 1))

        labels, codes = self._labels, self._row_asset[rows]
        if counts.max(initial=0) < len(labels):  # No one date shows that all are in use.
            is_used = np.bincount(codes, minlength=len(labels)) > 0
            labels, codes = labels[is_used], (is_used.cumsum() - 1)[codes]
        levels: list[Any] = [dates, labels]
        level_codes: list[Any] = [date_codes.repeat(counts), codes]
        return pd.MultiIndex(levels, level_codes, names=KEY_NAMES, verify_integrity=False)

    def _targets(self, rows: slice, horizon: int) -> Floats:
        if horizon != self._horizon:
            return self._compound(rows, horizon)
        known = self._known_targets[rows]
        return np.append(known, np.full(rows.stop - rows.start - len(known), np.nan))

    def _compound(self, rows: slice, horizon: int) -> Floats:
        following = self._next_row[rows]
        growth = np.ones(len(following))
        for _ in range(horizon):
            is_known = following < len(self._returns)
            returns = np.where(is_known, self._returns.take(following, mode="clip"), np.nan)
            if horizon == 1:
                return returns
            growth *= 1.0 + returns
            following = self._next_row.take(following, mode="clip")
        return growth - 1.0
