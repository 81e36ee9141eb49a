"""Downloads whose makers' layouts are known, so that they need no options."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import pyarrow.compute as pc

from seatrial._intake.batches import Batch
from seatrial._intake.cells import quote
from seatrial._intake.delimited import Lines
from seatrial._intake.formats import File
from seatrial._intake.options import UNIX_TIME, ReadOptions
from seatrial._options import option

_BINANCE_NAMES = """open_time open high low close volume close_time quote_volume count
    taker_buy_volume taker_buy_quote_volume ignore""".split()
# A bar closes a millisecond or a microsecond before the next one opens.
_BINANCE_BAR = re.compile(r"\d{10}(000){1,2}(,-?[\d.]+){5},\d{10}(999){1,2}(,[\d.]+){5}\s*")
_BINANCE_HEADER = re.compile(r"open[ _]time,open,high,low,close,volume,close[ _]time\b", re.I)
_TRADINGVIEW_HEADER = re.compile(r"time([,;\t])open\1high\1low\1close\b")
_UNIX_OPENING = re.compile(r"\d{9,16}[,;\t]")

_FRENCH_PROSE = re.compile(r"(CRSP|Bloomberg) database|Missing data are indicated by -99\.99", re.I)
_FRENCH_HEADER = re.compile(r"\s*[,;]\s*[^\s,;]")
_FRENCH_ROW = re.compile(r"\s*(\d+)\s*(?:[,;]\s*(-?\d+\.\d+)?|$)")
_FRENCH_CODES = r"^\s*-(99\.990*|999(\.0*)?)\s*$"
_FRENCH_FORMATS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d"}
# A typical day moves a portfolio by 0.5 in per cent, and a typical month by 0.03 in fractions.
_LEAST_IN_PERCENT = 0.1


@dataclass(frozen=True)
class Download:
    """How to read a file, as far as its maker is known.

    Attributes
    ----------
    options : ReadOptions
        The user's, with those that the layout implies.
    date_format : str or None
        That of the first column.
    repeats : bool
        Whether names may repeat, and are then numbered.
    codes : str or None
        A pattern for the cells that stand for a missing value.
    """

    options: ReadOptions
    notes: Sequence[str] = ()
    date_format: str | None = None
    repeats: bool = False
    codes: str | None = None
    in_percent: bool = False

    def without_codes(self, batch: Batch) -> Batch:
        """Empty the cells that stand for a missing value."""
        if self.codes is None:
            return batch
        columns = {
            name: pc.if_else(pc.match_substring_regex(column, self.codes), "", column)
            for name, column in batch.columns.items()
        }
        return Batch(columns, batch.rows)


def recognise(file: File, options: ReadOptions) -> Download:
    """Tell a download from Binance, TradingView or Kenneth French's library by its first lines."""
    with file.open() as (stream, _):
        lines = Lines(stream, options)
        sample = lines.peek()
        if _is_french(sample):
            return _french(_french_tables(lines), sample, options)
    first, second, *_ = *sample[options.skip_rows or 0 :], "", ""
    unix = UNIX_TIME if _UNIX_OPENING.match(second or first) and not options.date_format else None
    if _BINANCE_BAR.fullmatch(first) and options.names is None and options.header_rows is None:
        named = replace(options, names=_BINANCE_NAMES)
        return Download(named, ["named the columns as Binance's bars"], unix)
    if _BINANCE_HEADER.match(first):
        return Download(options, date_format=unix)
    if _TRADINGVIEW_HEADER.match(first):
        # Every indicator's line is called Plot unless its author named it.
        return Download(options, date_format=unix, repeats=True)
    return Download(options)


@dataclass
class _FrenchTable:
    title: str
    n_above: int
    n_digits: int
    n_rows: int = 0


def _is_french(sample: list[str]) -> bool:
    """Tell whether prose stands above a table of months or days that have no heading."""
    start = next((i for i, line in enumerate(sample[:-1]) if _FRENCH_HEADER.match(line)), 0)
    row = start and _FRENCH_ROW.match(sample[start + 1])
    prose = "".join(sample[:start])
    if not row or len(row[1]) not in (6, 8) or not prose.strip():
        return False
    return bool(_FRENCH_PROSE.search(prose)) or "Mkt-RF" in sample[start]


def _french_tables(lines: Iterable[str]) -> list[_FrenchTable]:
    tables: list[_FrenchTable] = []
    title = previous = ""
    n_filled = 0
    for number, line in enumerate(lines):
        if not line.strip(" ,;\n"):
            continue
        row = _FRENCH_ROW.match(line)
        if row and _FRENCH_HEADER.match(previous):
            tables.append(_FrenchTable(title.strip(" ,;\n"), number - 1, len(row[1])))
            n_filled = 0
        n_filled += 1
        if row and tables:
            # Any other line between two rows counts too, so that it is refused and not skipped.
            tables[-1].n_rows = n_filled
        title, previous = previous, line
    return tables


def _french(tables: list[_FrenchTable], sample: list[str], options: ReadOptions) -> Download:
    # A table of years only sums up the one before it.
    rivals = [table for table in tables if table.n_digits != 4]
    if len(rivals) > 1 and options.skip_rows is None and options.rows is None:
        choices = (f"{option('skip_rows', t.n_above)} for {quote(t.title)}" for t in rivals)
        raise ValueError(
            f"it holds {len(tables)} tables. Choose one, and nothing else is needed: "
            f"{'; '.join(choices)}."
        )
    chosen = next((t for t in tables if t.n_above >= (options.skip_rows or 0)), None)
    if chosen is None or options.header_rows or options.names:
        return Download(options)
    rows = (_FRENCH_ROW.match(line) for line in sample)
    moves = [abs(float(row[2])) for row in rows if row and row[2] and float(row[2]) > -99]
    return Download(
        replace(options, skip_rows=chosen.n_above, rows=options.rows or chosen.n_rows),
        ["read it as Kenneth French's library writes, with -99.99 and -999 missing"],
        None if options.date_format else _FRENCH_FORMATS.get(chosen.n_digits),
        codes=_FRENCH_CODES,
        in_percent=bool(moves) and median(moves) > _LEAST_IN_PERCENT,
    )
