"""Tables as a page takes them: a list of rows, each a mapping of heading to cell."""

from collections.abc import Mapping
from typing import Any


def as_records(table: Any) -> list[dict[Any, Any]] | None:
    """Return the rows of a list of mappings, or of a frame with any named index. Else None."""
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        names = set(table.index.names) - {None}
        table = table.reset_index(drop=not names or bool(names & set(table.columns)))
        table = table.to_dict("records")
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        return [dict(row) for row in table]
    return None
