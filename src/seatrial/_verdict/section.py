"""A part of a report's page, which describes and does not judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seatrial._json import Document
from seatrial._render.tables import as_records


@dataclass(frozen=True)
class Section:
    """A titled part of a report's page. It has no part in the status.

    Attributes
    ----------
    title : str
    text : str
        A paragraph to open it.
    charts : mapping of str to dict
        Vega-Lite descriptions, by name.
    tables : mapping of str to list of dict
        Each table's rows, by its caption. A data frame is turned into such rows.
    checks : tuple of str
        The checks whose evidence the page shows here.
    lead : bool
        Whether it stands on the first screen, under the headline figures.

    Examples
    --------
    >>> from seatrial import Section
    >>> Section("Scope", "Retail loans only.", tables={"Books": [{"book": "cards", "rows": 900}]})
    Section(title='Scope', checks=(), lead=False)
    """

    title: str
    text: str = field(default="", repr=False)
    charts: Mapping[str, Document] = field(default_factory=dict, repr=False, kw_only=True)
    tables: Mapping[str, Any] = field(default_factory=dict, repr=False, kw_only=True)
    checks: Sequence[str] = field(default=(), kw_only=True)
    lead: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        tables = {caption: as_records(table) for caption, table in self.tables.items()}
        for caption, rows in tables.items():
            if rows is None:
                raise TypeError(f"tables[{caption!r}] must be a data frame, or a list of dicts.")
        object.__setattr__(self, "tables", tables)
        object.__setattr__(self, "checks", tuple(self.checks))
