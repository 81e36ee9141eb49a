"""What a reader was told and what it assumed, which go with the data into a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from seatrial._errors import require_choice
from seatrial._intake import ReadOptions, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """Data that came from files. A trial that is given it records how it was read.

    Attributes
    ----------
    notes : tuple of str
        What was assumed or left out, as the commands print it.
    provenance : dict
        What a report keeps: the files by name, the options given, and notes that quote no cell.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "returns.csv")
    ...     _ = path.write_text("date,ACME\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     found = io.read_returns(path)
    >>> any("hundredths" in note for note in found.notes)
    True
    """

    notes: tuple[str, ...]
    provenance: dict[str, Any] = field(repr=False)


def provenance_of(data: object) -> dict[str, Any]:
    """Return what a report should keep about the files behind a trial's data, if it has any.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> from seatrial.io import provenance_of
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "returns.csv")
    ...     _ = path.write_text("date,ACME\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     found = io.read_returns(path)
    >>> "files" in provenance_of(found), provenance_of([0.01])
    (True, {})
    """
    return data.provenance if isinstance(data, Reading) else {}


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """Return the options that a reader's other keywords set."""
    for keyword in given:
        require_choice(keyword, [each.name for each in fields(ReadOptions)], argument="option")
    return ReadOptions(**given)


class Notes:
    """Gathers the tables that a reader opens and what it decides about them."""

    def __init__(self, options: ReadOptions, **choices: Any) -> None:
        self._options = {
            name: value
            for name, value in (choices | options.given).items()
            if value is not False and value not in (None, [])
        }
        self._shown: list[str] = []
        self._files: list[str] = []
        self._stored: list[str] = []

    def opened(self, table: Table) -> Table:
        """Record a table, and return it."""
        self._shown.append(table.summary)
        self._files.append(table.provenance)
        return table

    def add(self, table: Table, note: str, *, advice: str = "") -> None:
        """Record a decision. The advice names options, so it is shown and not stored."""
        self._shown.append(f"{table.path}: {note}. {advice}".rstrip())
        self._stored.append(f"{table.path.name}: {note}.")

    def in_percent(self, table: Table) -> bool:
        """Tell whether a table's maker writes returns in per cent, and record it if so."""
        if table.in_percent:
            self.add(table, "read the returns in per cent, as that library writes them")
        return table.in_percent

    def close(self, **provenance: Any) -> dict[str, Any]:
        """Return the fields of a `Reading`."""
        how = {"options": self._options, "notes": self._stored}
        return {
            "notes": tuple(self._shown),
            "provenance": {"files": self._files, **provenance, "reading": how},
        }
