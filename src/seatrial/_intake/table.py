"""A table that has been read, with what was assumed on the way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._errors import require_choice
from seatrial._intake.cells import Starts, name_row, tidy
from seatrial._quoting import stored_notes
from seatrial._words import count, listing


def match_column(name: str, columns: Collection[str]) -> str | None:
    """Return the column of this name, in another letter case if only one fits."""
    if name in columns:
        return name
    wanted = tidy(name)
    fitting = [column for column in columns if tidy(column) == wanted] or [
        column for column in columns if tidy(column).casefold() == wanted.casefold()
    ]
    return fitting[0] if len(fitting) == 1 else None


def spelt_like(names: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Map the names that another file spells in another letter case to its spellings."""
    spare, odd = set(others) - set(names), set(names) - set(others)
    renames = {}
    for name in names:
        if name in odd and (match := match_column(name, spare)) is not None:
            renames[name] = match
            spare.remove(match)
    return renames


def find_column(name: str, columns: Collection[str], *, argument: str) -> str:
    """Return the column that an option names, in another letter case if only one fits.

    Examples
    --------
    >>> find_column("close", ["Date", "Close"], argument="columns")
    'Close'
    """
    found = match_column(name, columns) or name
    require_choice(found, columns, argument=argument)
    return found


@dataclass(frozen=True, eq=False)
class Table:
    """A file's table.

    Attributes
    ----------
    frame : DataFrame
        The values, indexed from 0. Times have no zone.
    rows : ndarray of int
        The file's own number for each row of `frame`. The count runs on through a table's parts.
    notes : tuple of str
        What was assumed or left out.
    date : str or None
        The column that dates the rows, if one was asked for.
    percentages : frozenset of str
        The columns whose % signs were read as hundredths.
    in_percent : bool
        Whether its maker is known to write percentages with no sign. They stay as written.
    n_scanned : int or None
        If `frame` is a sample, the number of rows that it was drawn from.
    headings : tuple of str
        The file's columns, whether or not they were read.
    periods : mapping
        The pandas code, such as "M", of each column whose dates name a span longer than a day.
    categories : mapping
        The values of each text column that has at most 5,000, as the file first gives them.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from pathlib import Path
    >>> from seatrial.io import Table
    >>> table = Table(Path("loans.csv"), pd.DataFrame({"age": [31, 47]}), np.array([2, 3]))
    >>> table.where(1)
    'loans.csv, row 3'
    """

    path: Path
    frame: pd.DataFrame
    rows: NDArray[np.int64]
    notes: tuple[str, ...] = ()
    date: str | None = None
    percentages: frozenset[str] = frozenset()
    in_percent: bool = False
    n_scanned: int | None = None
    headings: tuple[str, ...] = field(default=(), repr=False)
    starts: Starts = field(default=(), repr=False)
    periods: Mapping[str, str] = field(default_factory=dict, repr=False)
    categories: Mapping[str, list[str]] = field(default_factory=dict, repr=False)

    def column(self, name: str, *, argument: str) -> str:
        """Return the column that the option `argument` names."""
        try:
            return find_column(name, list(self.frame.columns), argument=argument)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None

    def where(self, position: int) -> str:
        """Say where in the file a row of `frame` came from."""
        return f"{self.path}, {self.row(position)}"

    def row(self, position: int) -> str:
        """Word a row's number in its file, and its part if the table has several."""
        return name_row(self.rows[position], self.starts)

    @property
    def summary(self) -> str:
        """The table's size, the notes and the missing counts, in one line for the terminal."""
        return self._describe(str(self.path), self.notes)

    @property
    def stored_notes(self) -> list[str]:
        """The notes without the cells that they quote."""
        return stored_notes(self.notes)

    @property
    def provenance(self) -> str:
        """The summary as a document may hold it: with no cell, and the file's name alone."""
        return self._describe(self.path.name, self.stored_notes)

    def _describe(self, file: str, notes: Sequence[str]) -> str:
        n_rows, n_columns = self.frame.shape
        counts = {name: np.count_nonzero(pd.isna(x.array)) for name, x in self.frame.items()}
        missing = [f"{n:,} in {name!r}" for name, n in counts.items() if n]
        parts = [
            f"{count(n_rows, 'row')}, {count(n_columns, 'column')}",
            *notes,
            f"missing {listing(missing)}" if missing else "nothing missing",
        ]
        return f"{file}: {'; '.join(parts)}."
