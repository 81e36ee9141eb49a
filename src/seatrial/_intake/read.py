"""Reading one file, or several that must agree on their types."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from seatrial._files import StrPath
from seatrial._intake.alike import common_habits, find_clashes, named_like, share_types
from seatrial._intake.cells import Ambiguous, Cells
from seatrial._intake.columns import Brief, Habits, Typist, mask_missing
from seatrial._intake.dates import names_a_date
from seatrial._intake.options import ReadOptions
from seatrial._intake.source import Source, open_source
from seatrial._intake.table import Table, find_column, match_column
from seatrial._options import option
from seatrial._words import listing


def read_table(
    path: StrPath,
    options: ReadOptions | None = None,
    *,
    date: str | None = None,
    time: str | None = None,
) -> Table:
    """Read delimited text (gzipped or not), a workbook or a Parquet file.

    Parameters
    ----------
    path : path
    options : ReadOptions, optional
    date : str, optional
        The column that dates every row.
    time : str, optional
        A column that may hold dates or numbers.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or too large. The message gives the way out.
    """
    return read_tables([path], options, date=date, time=time)[0]


def read_tables(
    paths: Sequence[StrPath],
    options: ReadOptions | None = None,
    *,
    date: str | None = None,
    time: str | None = None,
) -> list[Table]:
    """Read files, such as a train and a test file, so that a column has one type in all.

    Names take the first file's letter case, and a file that shows its date format or decimal
    mark settles those of an ambiguous one with the same delimiter. The parameters are those of
    `read_table`.
    """
    options = options or ReadOptions()
    files: list[_File] = []
    for path in map(Path, paths):
        with _naming(path):
            source = open_source(path, options)
            source = named_like(source, files[0].source) if files else source
            files.append(_File(path, source, options, date, time))
    known = list(dict.fromkeys(name for file in files for name in file.source.columns))
    text = {find_column(name, known, argument="text") for name in options.text}

    tables = _type_all(files, text)
    if clashes := find_clashes(tables):
        note = f"read {listing([repr(name) for name in clashes])} as text, to match in all files"
        tables = [replace(t, notes=(*t.notes, note)) for t in _type_all(files, text | set(clashes))]
    share_types([table.frame for table in tables])
    return tables


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        kind = Ambiguous if isinstance(error, Ambiguous) else ValueError
        raise kind(f"{path}: {error}") from None
    except MemoryError:
        raise ValueError(f"{path}: there is not enough memory to read it.") from None


@dataclass(frozen=True)
class _File:
    path: Path
    source: Source
    options: ReadOptions
    date: str | None
    time: str | None

    def type(self, text: Collection[str], habits: Habits | None) -> tuple[Table, Habits]:
        """Type the columns, on the file's own evidence alone if `habits` is None."""
        with _naming(self.path):
            return self._type(text, habits)

    def _type(self, text: Collection[str], habits: Habits | None) -> tuple[Table, Habits]:
        source, names = self.source, list(self.source.columns)
        date = None if self.date is None else find_column(self.date, names, argument="date")
        time = None if self.time is None else match_column(self.time, names)
        typed = {n: c for n, c in source.columns.items() if not isinstance(c, Cells)}
        words = {name for name, column in typed.items() if column.dtype == "str"}
        # A typed file's numbers are read again only where they may be dates.
        again = words | {
            name
            for name, column in typed.items()
            if column.dtype.kind in "iuf" and (name in (date, time) or names_a_date(name))
        }
        untyped = [source.cells(n) for n in names if n not in typed or n in again or n in text]
        # Where 1.234 is a whole number, spreadsheets do not part cells with commas.
        usual = "." if habits and source.delimiter == "," else None
        brief = Brief(
            self.options,
            date,
            time,
            text,
            words,
            {*source.stored, *typed},
            usual,
            habits or Habits(),
        )
        typist = Typist(untyped, brief, first=names[0])
        values = {
            name: typist.values[name] if name in typist.values else self._keep(typed[name])
            for name in names
        }
        frame = pd.DataFrame(values, copy=False)
        _refuse_unlabelled_total(frame, source, self.options)
        notes = (*source.notes, *typist.notes)
        table = Table(self.path, frame, source.rows, notes, date, frozenset(typist.percentages))
        return table, typist.habits

    def _keep(self, column: pd.Series) -> pd.Series | np.ndarray:
        numeric = column.dtype.kind in "iuf"
        return mask_missing(column.to_numpy(), self.options) if numeric else column


def _refuse_unlabelled_total(frame: pd.DataFrame, source: Source, options: ReadOptions) -> None:
    """Refuse a last row that is the sum of the others."""
    numbers = [column.to_numpy(float) for _, column in frame.items() if column.dtype.kind in "if"]
    filled = [x for x in numbers if np.isfinite(x[-1]) and np.count_nonzero(np.nan_to_num(x)) > 4]
    with np.errstate(all="ignore"):
        sums = sum(np.isclose(np.nansum(x[:-1]), x[-1], rtol=1e-6, atol=0) for x in filled)
    if options.rows is None and sums >= max(2, len(filled) / 2):
        raise ValueError(
            f"row {source.rows[-1]} is the sum of the rows above it. Leave it out with "
            f"{option('rows', len(frame) - 1)}, or keep it with {option('rows', len(frame))}."
        )


def _type_all(files: list[_File], text: Collection[str]) -> list[Table]:
    if len(files) == 1:
        return [files[0].type(text, Habits())[0]]
    done: dict[int, tuple[Table, Habits]] = {}
    for position, file in enumerate(files):
        with suppress(Ambiguous):
            done[position] = file.type(text, None)
    # Files with different delimiters were saved in different ways, and tell nothing of each other.
    shown = defaultdict(list)
    for position, (_, habits) in done.items():
        shown[files[position].source.delimiter].append(habits)
    return [
        (done.get(position) or file.type(text, common_habits(shown[file.source.delimiter])))[0]
        for position, file in enumerate(files)
    ]
