"""Reading one file, or several that must agree on their types."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from seatrial._files import StrPath
from seatrial._intake.alike import common_habits, find_clashes, named_like, share_types
from seatrial._intake.cells import Ambiguous, Cells
from seatrial._intake.columns import Brief, Habits, Typist, mask_missing
from seatrial._intake.dates import names_a_date, period_of
from seatrial._intake.extract import Extract
from seatrial._intake.formats import STDIN
from seatrial._intake.options import ReadOptions
from seatrial._intake.source import Source, open_source
from seatrial._intake.table import Table, find_column, match_column
from seatrial._options import option
from seatrial._sizes import Allowance
from seatrial._words import listing


def read_table(
    path: StrPath,
    options: ReadOptions | None = None,
    *,
    date: str | None = None,
    time: str | None = None,
    extract: Extract | None = None,
) -> Table:
    """Read a file of any format, ``-`` for standard input, or a folder or a pattern of parts.

    Parameters
    ----------
    path : path
    options : ReadOptions, optional
    date : str, optional
        The column that dates every row.
    time : str, optional
        A column that may hold dates or numbers.
    extract : Extract, optional
        The columns and rows to read, if not all.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or too large. The message gives the way out.
    """
    return read_tables([path], options, date=date, time=time, extract=extract)[0]


def read_tables(
    paths: Sequence[StrPath],
    options: ReadOptions | None = None,
    *,
    date: str | None = None,
    time: str | None = None,
    extract: Extract | None = None,
) -> list[Table]:
    """Read files, such as a train and a test file, so that a column has one type in all.

    Names take the first file's letter case, and a file that shows its date format or decimal
    mark settles those of an ambiguous one with the same delimiter. The parameters are those of
    `read_table`.
    """
    options, extract = options or ReadOptions(), extract or Extract()
    if [Path(path) for path in paths].count(STDIN) > 1:
        raise ValueError("Standard input, which - stands for, can give only one of the tables.")
    files: list[_File] = []
    for path in map(Path, paths):
        with naming(path), _offering_a_sample(extract):
            source = open_source(path, options, extract)
            source = named_like(source, files[0].source) if files else source
            files.append(_File(path, source, options, date, time))
    known = list(dict.fromkeys(name for file in files for name in file.source.traits.headings))
    text = {find_column(name, known, argument="text") for name in options.text}

    tables = _type_all(files, text)
    if clashes := find_clashes(tables):
        note = f"read {listing([repr(name) for name in clashes])} as text, to match in all files"
        tables = [replace(t, notes=(*t.notes, note)) for t in _type_all(files, text | set(clashes))]
    share_types([table.frame for table in tables])
    return tables


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Open the message of any refusal with the file's path."""
    try:
        yield
    except MemoryError:
        raise ValueError(f"{path}: there is not enough memory to read it.") from None
    except (UnicodeError, pa.ArrowException) as error:
        raise ValueError(f"{path}: it cannot be read ({error}).") from None
    except ValueError as error:
        error.args = (f"{path}: {error}",)
        raise error from None


@contextmanager
def _offering_a_sample(extract: Extract) -> Iterator[None]:
    try:
        yield
    except (Allowance.Exceeded, MemoryError) as error:
        if extract.seed is None:
            raise
        fault = "it does not fit in memory." if isinstance(error, MemoryError) else error
        fewer = "some" if extract.sample is None else "fewer"
        raise ValueError(
            f"{fault} To draw {fewer} rows at random, give {option('sample')}."
        ) from None


@dataclass(frozen=True)
class _File:
    path: Path
    source: Source
    options: ReadOptions
    date: str | None
    time: str | None

    def type(self, text: Collection[str], habits: Habits | None) -> tuple[Table, Habits]:
        """Type the columns, on the file's own evidence alone if `habits` is None."""
        with naming(self.path):
            return type_source(
                self.path, self.source, self.options, text, habits, date=self.date, time=self.time
            )


def type_source(
    path: Path,
    source: Source,
    options: ReadOptions,
    text: Collection[str],
    habits: Habits | None,
    *,
    date: str | None = None,
    time: str | None = None,
    whole: bool = True,
) -> tuple[Table, Habits]:
    """Type the columns of a table, which is `whole` unless it is one batch."""
    names, traits = list(source.columns), source.traits
    date = None if date is None else find_column(date, traits.headings, argument="date")
    time = None if time is None else match_column(time, names)
    typed = {n: c for n, c in source.columns.items() if not isinstance(c, Cells)}
    # A typed file's numbers are read again only where they may be dates.
    again = {
        name
        for name, column in typed.items()
        if name in text
        or (column.dtype.kind in "iuf" and (name in (date, time) or names_a_date(name)))
    }
    untyped = [source.cells(name) for name in names if name not in typed or name in again]
    brief = Brief(
        options,
        date,
        time,
        text,
        no_numbers=set(names) - set(typed) - traits.partitions if traits.typed else (),
        stored={*traits.stored, *traits.partitions, *typed},
        # Where 1.234 is a whole number, spreadsheets do not part cells with commas.
        usual_decimal="." if habits and traits.delimiter == "," else None,
        habits=habits or Habits(),
        formats=traits.formats,
        optional=traits.optional,
        quoted=traits.quoted,
        witnesses=traits.witnesses,
        formulas=traits.formulas,
    )
    typist = Typist(untyped, brief, first=traits.headings[0])
    values = {name: _kept(typed[name], options) for name in typed.keys() - again} | typist.values
    frame = pd.DataFrame({name: values[name] for name in names if name in values}, copy=False)
    if whole and options.rows is None and not source.starts and source.n_scanned is None:
        _refuse_unlabelled_total(frame, source)
    formats = typist.habits.date_formats
    table = Table(
        path,
        frame,
        source.rows,
        (*source.notes, *typist.notes),
        date or next((name for name in traits.formats if name in formats), None),
        frozenset(typist.percentages),
        traits.in_percent,
        source.n_scanned,
        tuple(traits.headings),
        source.starts,
        {name: span for name, form in formats.items() if (span := period_of(form))},
        typist.categories,
    )
    return table, typist.habits


def _kept(column: pd.Series, options: ReadOptions) -> pd.Series | np.ndarray:
    if options.missing and column.dtype.kind in "iuf":
        return mask_missing(column.to_numpy(copy=True), options)
    return column


def _refuse_unlabelled_total(frame: pd.DataFrame, source: Source) -> None:
    """Refuse a last row that is the sum of the others in half of the columns, and at least two."""
    numbers = [column.to_numpy() for _, column in frame.items() if column.dtype.kind in "if"]
    filled = [x for x in numbers if np.isfinite(x[-1]) and any(map(_is_filled, (x[:100], x)))]
    spare = len(filled) - max(2, len(filled) / 2)
    with np.errstate(all="ignore"):
        for x in filled:
            spare -= not np.isclose(_sum(x[:-1]), x[-1], rtol=1e-6, atol=0)
            if spare < 0:
                break
    if spare >= 0:
        raise ValueError(
            f"row {source.rows[-1]} is the sum of the rows above it. Leave it out with "
            f"{option('rows', len(frame) - 1)}, or keep it with {option('rows', len(frame))}."
        )


def _is_filled(numbers: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.abs(numbers) > 0) > 4)


def _sum(numbers: np.ndarray) -> float:
    total = numbers.sum(dtype=float)
    return float(np.nansum(numbers, dtype=float) if np.isnan(total) else total)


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
        shown[files[position].source.traits.delimiter].append(habits)
    return [
        (done.get(position) or file.type(text, common_habits(shown[file.source.traits.delimiter])))[
            0
        ]
        for position, file in enumerate(files)
    ]
