"""A panel from price files: wide, long, or one file for each instrument."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._files import StrPath
from seatrial._intake import (
    Extract,
    ReadOptions,
    Table,
    find_column,
    match_column,
    matching,
    read_tables,
)
from seatrial._options import option
from seatrial._series.tables import oldest_first
from seatrial._series.times import in_order
from seatrial._words import listing
from seatrial.io import _price_columns as price_columns
from seatrial.io._panels import measures, names_the_clock, numbers, refuse_repeats, widen
from seatrial.io._reading import Notes, Reading, read_options

_ASSET_HEADINGS = ("ticker", "symbol", "asset", "instrument")
_PACKINGS = (".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True)
class Quotes:
    """One instrument's prices, and where they came from."""

    name: str
    prices: "pd.Series[float]"
    table: Table
    column: str
    asset: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Prices(Reading, Mapping[str, "pd.Series[float]"]):
    """Each instrument's prices by its name, which `validate_strategy` takes as they are.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "ACME.csv")
    ...     _ = path.write_text("date,close\\n2024-03-13,10.5\\n2024-03-14,10.25")
    ...     found = io.read_prices(path)
    >>> found["ACME"].tolist()
    [10.5, 10.25]
    """

    _quotes: dict[str, Quotes] = field(repr=False)

    def __getitem__(self, name: str) -> "pd.Series[float]":
        return self._quotes[name].prices

    def __iter__(self) -> Iterator[str]:
        return iter(self._quotes)

    def __len__(self) -> int:
        return len(self._quotes)

    @property
    def frame(self) -> pd.DataFrame:
        """The prices as dates by instruments, with NaN where an instrument has none."""
        # A file may give a date one row for each instrument, with the others' cells empty.
        known = {name: prices.dropna() for name, prices in self.items()}
        return pd.concat(known, axis="columns", sort=True)

    @cached_property
    def bars(self) -> dict[str, pd.DataFrame]:
        """The open, close and so on of each instrument that has several, or a file of its own."""
        found: dict[str, pd.DataFrame] = {}
        for table, group in groupby(self._quotes.items(), lambda item: item[1].table):
            quotes = dict(group)
            found |= dict(zip(quotes, _bars(table, list(quotes.values())), strict=True))
        alone = {
            name for name, x in self._quotes.items() if not x.asset and x.column in found[name]
        }
        return {name: bars for name, bars in found.items() if bars.shape[1] > 1 or name in alone}


def read_prices(
    paths: StrPath | Sequence[StrPath],
    *,
    date: str | None = None,
    asset: str | None = None,
    columns: str | Sequence[str] = (),
    **options: Any,
) -> Prices:
    """Read prices from wide files, long ones, or one file for each instrument.

    Of open, high, low and close, the adjusted close is taken, else the close. A file of one
    instrument's quotes gives it the file's name.

    Parameters
    ----------
    paths : path or list of paths
        A folder or a pattern is one table in parts, such as an instrument's monthly files.
    date : str, optional
        The column of dates, if it is not plain.
    asset : str, optional
        The column that names the instruments in a long file.
    columns : str or list of str, optional
        The columns of prices, or a field such as ``"Open"`` that each instrument has.
    **options
        The table options, as for `read_table`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_prices
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "ACME.csv")
    ...     _ = path.write_text("Date,Open,Close\\n2024-03-13,10,11\\n2024-03-14,11,12.5")
    ...     read_prices(path)["ACME"].tolist()
    [11.0, 12.5]
    """
    reading, columns, files = read_options(options), as_list(columns), as_list(paths)
    if not files:
        raise ValueError("paths is empty. Name at least one file of prices.")
    notes = Notes(reading, date=date, asset=asset, columns=columns)
    tables = [
        oldest_first(table, asset=asset, required=bool(asset) or _needs_dates(table))
        for table in read_tables(
            files, reading, date=date, extract=_extract(columns, [date, asset])
        )
    ]
    offered = list(dict.fromkeys(name for table in tables if columns for name in _choices(table)))
    for column in columns:
        if not any(match_column(column, _choices(table)) for table in tables):
            find_column(column, offered, argument="columns")
    found = []
    for table in map(notes.opened, tables):
        if table.date is None:
            notes.add(table, "there are no dates, so the first row is taken as the oldest")
        quotes = _wide(table, columns) if asset is None else _long(table, reading, asset, columns)
        taken = list(dict.fromkeys(repr(each.column) for each in quotes))
        notes.add(table, f"took prices from {listing(taken)}")
        if not columns and (left := _left_out(table, quotes, asset)):
            advice = f"To choose, use {option('columns')}."
            notes.add(table, f"left out {listing(left)}", advice=advice)
        found += quotes
    panel = _by_name(found)
    sources = {name: f"{each.table.path}: {each.column}" for name, each in panel.items()}
    return Prices(_quotes=panel, **notes.close(sources=sources))


def _extract(columns: Sequence[str], roles: Sequence[str | None]) -> Extract:
    """Tell by the headings which columns the prices and dates depend on."""

    def prices(names: Sequence[str]) -> list[str]:
        grouped = price_columns.fields_by_instrument(
            list(filter(price_columns.split_heading, names))
        )
        groups = [dict(zip(names, names, strict=True)), *grouped.values()]
        return [
            fields[field]
            for fields in groups
            for field in matching(columns or [price_columns.best_close(list(fields))], fields)
        ]

    def need(names: Sequence[str]) -> list[str]:
        others = [name for name in names if names_the_clock(name) or _names_assets(name)]
        return [*(prices(names) or names), *matching(roles, names), *others]

    return Extract(need=need)


def _names_assets(heading: str) -> bool:
    return heading.strip("<>").lower() in _ASSET_HEADINGS


def _left_out(table: Table, quotes: Sequence[Quotes], asset: str | None) -> list[str]:
    """Return the unused columns, but for the other fields of a quote, which nobody misses."""
    used = {
        table.date,
        asset and table.column(asset, argument="asset"),
        *(each.column for each in quotes),
    }
    return [
        repr(name)
        for name, values in table.frame.items()
        if name not in used and (values.isna().all() or not price_columns.names_a_field(str(name)))
    ]


def _needs_dates(table: Table) -> bool:
    """Tell whether text, or whole numbers in order, may be dates that went unread."""
    numeric = measures(table)
    return any(
        x.dtype.kind not in "iuf"
        or (x.dtype.kind != "f" and name in numeric and in_order(pd.Index(x)))
        for name, x in table.frame.items()
    )


def _choices(table: Table) -> list[str]:
    """Return what `columns` may name: a column, or a field that several instruments have."""
    grouped = price_columns.fields_by_instrument(measures(table))
    fields = [name for each in grouped.values() for name in each]
    return list(dict.fromkeys([*table.headings, *fields]))


def _named(table: Table, columns: Sequence[str]) -> list[str]:
    choices = _choices(table)
    matches = [found for column in columns if (found := match_column(column, choices))]
    return list(dict.fromkeys(matches)) or [table.column(columns[0], argument="columns")]


def _long(table: Table, reading: ReadOptions, asset: str, columns: Sequence[str]) -> list[Quotes]:
    asset = table.column(asset, argument="asset")
    numeric = [name for name in measures(table) if name != asset]
    close = price_columns.best_close(numeric)
    unaided = [close] if close else [name for name in numeric if not price_columns.is_field(name)]
    candidates = _named(table, columns) if columns else unaided
    if len(candidates) != 1:
        raise ValueError(
            f"{table.path}: with {option('asset')}, one column holds the prices. "
            f"Name it with {option('columns')}; the columns of numbers are "
            f"{listing([repr(name) for name in numeric]) or 'none'}."
        )
    [column] = candidates
    _require_positive(table, column, table.frame[asset])
    wide = widen(table, reading, asset=asset, value=column)
    return [Quotes(str(name), prices, table, column, asset) for name, prices in wide.items()]


def _bars(table: Table, quotes: Sequence[Quotes]) -> Iterator[pd.DataFrame]:
    """Yield the fields of each of a table's instruments."""
    numeric = measures(table)
    fields = table.frame[[name for name in numeric if price_columns.is_field(name)]].astype(float)
    if (asset := quotes[0].asset) is not None:
        rows = fields.groupby(table.frame[asset].astype(str)).indices
        dated = fields.set_axis(pd.Index(table.frame[table.date]))
        yield from (dated.iloc[rows[each.name]].reindex(each.prices.index) for each in quotes)
        return
    joined = price_columns.fields_by_instrument(numeric)
    for each in quotes:
        own = {field: table.frame[name] for field, name in joined.get(each.name, {}).items()}
        is_alone = len(quotes) == 1 and price_columns.best_close(numeric) is not None
        bars = fields if is_alone else pd.DataFrame(own, table.frame.index, dtype=float)
        yield bars.set_axis(each.prices.index)


def _wide(table: Table, columns: Sequence[str]) -> list[Quotes]:
    chosen = _pick_named(table, columns) if columns else _pick_unaided(table)
    _require_one_row_a_date(table, chosen)
    index = None if table.date is None else pd.DatetimeIndex(table.frame[table.date])
    quotes = []
    for name, column in chosen.items():
        _require_positive(table, column, name)
        quotes.append(Quotes(name, pd.Series(numbers(table, column).array, index), table, column))
    return quotes


def _pick_named(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Map instruments to their columns, as `columns` says."""
    named = _named(table, columns)
    grouped = price_columns.fields_by_instrument(measures(table))
    if len(named) == 1 and named[0] not in table.headings:
        return {name: fields[named[0]] for name, fields in grouped.items() if named[0] in fields}
    if len(named) == 1 and price_columns.best_close(measures(table)):
        return {_stem(table): named[0]}
    return {name: table.column(name, argument="columns") for name in named}


def _pick_unaided(table: Table) -> dict[str, str]:
    """Map instruments to their columns, by the headings."""
    numeric = measures(table)
    if close := price_columns.best_close(numeric):
        return {_stem(table): close}
    closes = {
        name: fields[best]
        for name, fields in price_columns.fields_by_instrument(numeric).items()
        if (best := price_columns.best_close(list(fields)))
    }
    if closes:
        return closes
    if not numeric:
        raise ValueError(f"{table.path} has no column of numbers to take as prices.")
    has_volume = any("volume" in name.casefold() for name in numeric)
    if has_volume or price_columns.looks_like_bars(table.frame[numeric]):
        raise ValueError(
            f"{table.path} looks like the quotes of one instrument, but none of "
            f"{listing([repr(name) for name in numeric], most=8)} is known as a close. "
            f"Name the prices with {option('columns')}."
        )
    return {name: name for name in numeric}


def _stem(table: Table) -> str:
    path = table.path
    if table.starts:
        return re.split(r"[*?[]", path.name)[0].rstrip("-_. ") or path.absolute().parent.name
    if path.suffix.lower() in _PACKINGS and re.search(r"\.[A-Za-z]{3,}$", path.stem):
        path = path.with_suffix("")
    return "stdin" if str(path) == "-" else path.stem


def _require_one_row_a_date(table: Table, chosen: dict[str, str]) -> None:
    frame = table.frame
    for heading, labels in frame.items():
        if _names_assets(str(heading)) and labels.nunique() > 1:
            raise ValueError(
                f"{table.path}: {heading!r} names several instruments. "
                f"Give {option('asset', heading)}."
            )
    if table.date is None or frame[table.date].is_unique:
        return
    way_out = (
        "Keep one row for each or, if the file holds several instruments, name their column with "
        f"{option('asset')}."
    )
    if table.starts:
        way_out += " If each part is an instrument, give them as separate files."
    for name, column in chosen.items():
        refuse_repeats(table, pd.Series(name, frame[column].dropna().index), way_out=way_out)


def _require_positive(table: Table, column: str, names: "pd.Series[str] | str") -> None:
    # The library checks this too, but cannot know the file's own row.
    prices = numbers(table, column).to_numpy()
    if (bad := np.flatnonzero((prices <= 0) | np.isinf(prices))).size:
        row, price = bad[0], prices[bad[0]]
        name = names if isinstance(names, str) else str(names.iloc[row])
        raise ValueError(
            f"{table.where(row)}: the price of {name!r} is {price:g}, but must be "
            "finite and above 0. Give price levels rather than returns or, if that value marks a "
            f"gap, {option('missing', float(price))}."
        )


def _by_name(found: Sequence[Quotes]) -> dict[str, Quotes]:
    """Key instruments by name, adding the file where two files use the same one."""
    uses = Counter(each.name for each in found)
    panel: dict[str, Quotes] = {}
    for each in found:
        name = each.name if uses[each.name] == 1 else f"{each.name} ({each.table.path})"
        if panel.setdefault(name, each) is not each:
            raise ValueError(f"{each.table.path} is given twice.")
    return panel
