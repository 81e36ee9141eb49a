"""Files of returns and features, turned into a view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from seatrial._cli import tell
from seatrial._cli.panels import numbers, numbers_the_rows, refuse_repeats, widen
from seatrial._cli.reading import read
from seatrial._intake import ReadOptions, Table, match_column
from seatrial._words import count, date_label, listing
from seatrial.walkforward import CharBlock, CrossSectionView, FeatureBlock, TimeSeriesView
from seatrial.walkforward._dates import positions_in
from seatrial.walkforward._inputs import ReturnType

_RETURN_NAMES = ("ret", "return", "returns")
# Ken French's library writes this for "missing". In per cent it would pass for a real loss.
_MISSING_CODE = -99.99
# No asset gains half its value in most periods and never loses; prices and 1 + r look like that.
_PRICE_LIKE = 0.5


@dataclass(frozen=True, kw_only=True)
class ReturnFiles:
    """The options of ``seatrial estimator`` that say what is in its files, and the tables read."""

    returns: str
    reading: ReadOptions
    date: str | None
    asset: str | None
    columns: Sequence[str]
    percent: bool
    log: bool
    risk_free: str | None
    features: str | None
    lag: int | None
    panel: bool
    chars: Sequence[str]
    horizon: int
    tables: list[Table] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if (self.panel or self.chars) and self.asset is None:
            raise ValueError("--panel and --char need a long file: name its assets with --asset.")
        if self.asset is not None and self.risk_free is not None:
            raise ValueError("--risk-free needs a wide file. In a long one, give excess returns.")
        if self.asset is not None and len(self.columns) > 1:
            raise ValueError("A long file has one column of returns, so give --column once.")
        if self.lag is not None and self.features is None:
            raise ValueError("--lag delays the file given with --features, and there is none.")

    def view(self) -> TimeSeriesView | CrossSectionView:
        """Read the files."""
        table = read(self.returns, self.reading, date=self.date, dated=True)
        self.tables.append(table)
        if self.asset is None:
            return self._wide_view(table)
        asset = table.column(self.asset, argument="--asset")
        chars = [table.column(name, argument="--char") for name in self.chars]
        value = self._return_column(table, [asset, *chars])
        table = self._as_fractions(table, [value])
        # This also finds repeated rows, and names them as the file does.
        returns = widen(table, self.reading, asset=asset, value=value)
        if lone := [repr(name) for name, rows in returns.count().items() if rows == 1]:
            tell(f"{table.path}: only one return for {listing(lone)}. Is a name misspelt?")
        if not (self.panel or chars):
            return self._series_view(_trim(returns, table), None)
        return CrossSectionView(
            table.frame.assign(**{name: numbers(table, name) for name in chars}),
            chars=chars,
            ret=value,
            date_col=str(table.date),
            asset_col=asset,
            horizon=self.horizon,
            char_blocks=self._char_blocks(asset),
            return_type=self._return_type,
        )

    def read_beside(self, path: str) -> Table:
        """Read another file, without the options that describe the layout of the first."""
        unset = dict.fromkeys(("sheet", "skip_rows", "rows", "header_rows", "names", "text"))
        defaults = ReadOptions()
        reading = replace(self.reading, **{name: getattr(defaults, name) for name in unset})
        self.tables.append(read(path, reading, dated=True))
        return self.tables[-1]

    @property
    def _return_type(self) -> ReturnType:
        return "log" if self.log else "simple"

    def _wide_view(self, table: Table) -> TimeSeriesView:
        rate = self.risk_free and table.column(self.risk_free, argument="--risk-free")
        named = [*dict.fromkeys(table.column(name, argument="--column") for name in self.columns)]
        _require_dates_in_order(table, "For a long file, name its assets with --asset.")
        assets = named or _measures(table, [rate])
        if not assets:
            raise ValueError(f"{table.path} has dates but no column of returns.")
        used = [*assets, rate] if rate else assets
        frame = by_date(self._as_fractions(table, used), used)
        return self._series_view(_trim(frame[assets], table), frame[rate] if rate else None)

    def _series_view(
        self, returns: pd.DataFrame, rate: "pd.Series[float] | None"
    ) -> TimeSeriesView:
        blocks = []
        if self.features is not None:
            table = self.read_beside(self.features)
            features = by_date(table)
            dates = pd.DatetimeIndex(returns.index)
            absent = dates[positions_in(pd.DatetimeIndex(features.index), dates) < 0]
            if self.lag is None and len(absent):
                raise ValueError(
                    f"{table.path} has no row for {date_label(absent[0])}, a date of the returns. "
                    "For features on their own calendar give --lag, 0 if there is no delay."
                )
            blocks.append(FeatureBlock(features, lag=self.lag or 0, name=str(table.path)))
        return TimeSeriesView(
            returns,
            blocks=blocks,
            horizon=self.horizon,
            risk_free=rate,
            return_type=self._return_type,
        )

    def _char_blocks(self, asset: str) -> list[CharBlock]:
        if self.features is None:
            return []
        table = self.read_beside(self.features)
        asset = table.column(asset, argument="--asset")
        chars = _measures(table, [asset])
        frame = table.frame.assign(**{name: numbers(table, name) for name in chars})
        return [
            CharBlock(frame, chars, lag=self.lag or 0, date_col=str(table.date), asset_col=asset)
        ]

    def _return_column(self, table: Table, taken: list[str]) -> str:
        if self.columns:
            return table.column(self.columns[0], argument="--column")
        others = _others(table, taken)
        fitting = [found for name in _RETURN_NAMES if (found := match_column(name, others))]
        if len(others) == 1:
            return others[0]
        if len(fitting) != 1:
            raise ValueError(
                f"{table.path}: name the column of returns with --column. "
                f"It has {listing([repr(name) for name in table.frame.columns])}."
            )
        unused = listing([repr(name) for name in others if name != fitting[0]])
        tell(f"{table.path}: returns are in {fitting[0]!r}; left out {unused} (see --char).")
        return fitting[0]

    def _as_fractions(self, table: Table, columns: list[str]) -> Table:
        """Scale returns, and refuse numbers that are something else."""
        scaled = {}
        for name in columns:
            values = numbers(table, name)
            if self.percent and name in table.percentages:
                raise ValueError(
                    f"{table.path}: the % signs in {name!r} are already read as hundredths, "
                    "so leave out --percent."
                )
            scaled[name] = fractions = values / 100 if self.percent else values
            coded = (values == _MISSING_CODE) | np.isinf(values)
            for row in np.flatnonzero(coded | ((fractions < -1) & (not self.log)))[:1]:
                way_out = (
                    f"If it marks a missing return, pass --missing {values.iloc[row]:g}."
                    if self.percent or coded.iloc[row]
                    else "If the returns are in per cent, pass --percent."
                )
                raise ValueError(
                    f"{table.where(row)}, column {name!r}: {values.iloc[row]:g} cannot be a "
                    f"return. {way_out}"
                )
            if fractions.min() >= 0 and fractions.median() >= _PRICE_LIKE:
                raise ValueError(
                    f"{table.path}: column {name!r} is never negative and typically "
                    f"{values.median():g}, so it looks like prices. Give returns, such as 0.01 "
                    "for a gain of 1%, or choose the columns with --column."
                )
        return replace(table, frame=table.frame.assign(**scaled))


def by_date(table: Table, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Return the numbers of a wide table, indexed by its dates."""
    _require_dates_in_order(table, "Keep one row for each date.")
    values = {name: numbers(table, name) for name in columns or _measures(table, [])}
    return pd.DataFrame(values, table.frame.index).set_axis(pd.Index(table.frame[table.date]))


def _trim(returns: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Drop the dates before the first return, as ``pct_change`` leaves one, and after the last."""
    earning = returns.dropna(how="all").index
    if earning.empty:
        raise ValueError(f"{table.path} has dates but no returns.")
    kept = returns.loc[earning[0] : earning[-1]]
    if n_empty := len(returns) - len(kept):
        tell(f"{table.path}: left out {count(n_empty, 'date')} with no return, at the ends.")
    return kept


def _others(table: Table, taken: Sequence[str | None]) -> list[str]:
    return [name for name in table.frame.columns if name not in (table.date, *taken)]


def _measures(table: Table, taken: Sequence[str | None]) -> list[str]:
    """Return the other columns, less empty ones, text and a saved row index, and say so."""
    others = table.frame[_others(table, taken)]
    kept = [str(name) for name, x in others.items() if x.dtype.kind in "iuf"]
    kept = [n for n in kept if others[n].notna().any() and not numbers_the_rows(others[n])]
    if unused := [repr(name) for name in others.columns if name not in kept]:
        tell(f"{table.path}: left out {listing(unused)}, holding text, row numbers or nothing.")
    return kept


def _require_dates_in_order(table: Table, if_repeated: str) -> None:
    refuse_repeats(table, way_out=if_repeated)
    dates = table.frame[table.date]
    for row in np.flatnonzero(dates < dates.shift())[:1]:
        raise ValueError(
            f"{table.where(row)}: the dates must be sorted, but {date_label(dates.iloc[row])} "
            f"comes after {date_label(dates.iloc[row - 1])}."
        )
