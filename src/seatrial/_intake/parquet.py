"""A Parquet file, whose columns have types of their own."""

import glob
from pathlib import Path

import duckdb
import pandas as pd

from seatrial._intake.cells import tidy
from seatrial._intake.header import require_distinct
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._sizes import require_unpacked, require_width

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Return a file's columns with NumPy's types and no time zones, and notes."""
    if options.skip_rows or options.header_rows:
        raise ValueError(
            f"{option('skip_rows')} and {option('header_rows')} do not apply to a Parquet file."
        )
    # DuckDB takes a path for a pattern, and would otherwise download extensions.
    pattern = glob.escape(str(path.absolute()))
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    try:
        with duckdb.connect(config={**offline, "threads": "1"}) as connection:
            names = _names(connection, pattern, options)
            relation = connection.read_parquet(pattern, hive_partitioning=False)
            _require_size(connection, pattern, relation, options)
            frame = (relation.limit(options.rows) if options.rows else relation).df()
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"it cannot be read as Parquet ({reason}).") from None
    if frame.empty:
        raise ValueError("it has no rows of data.")
    # DuckDB renames columns that differ only in letter case.
    frame.columns = pd.Index(names)
    notes = []
    if _PANDAS_INDEX in frame and frame[_PANDAS_INDEX].dtype.kind == "i":
        frame = frame.drop(columns=_PANDAS_INDEX)
        notes.append("dropped the unnamed index of row numbers")
    if options.names is not None:
        if len(options.names) != frame.shape[1]:
            raise ValueError(
                f"{option('names')} gives {len(options.names)} names, "
                f"but it has {frame.shape[1]} columns."
            )
        require_distinct(list(options.names), option("names"))
        frame.columns = pd.Index(options.names)
    if options.timezone and any(isinstance(kind, pd.DatetimeTZDtype) for kind in frame.dtypes):
        notes.append(f"converted times to {options.timezone}")
    plain = {name: _plain(frame[name], options.timezone) for name in frame}
    return pd.DataFrame(plain, copy=False), notes


def _names(connection: duckdb.DuckDBPyConnection, pattern: str, options: ReadOptions) -> list[str]:
    query = "SELECT name, num_children FROM parquet_schema(?)"
    _, *fields = connection.execute(query, [pattern]).fetchall()
    require_width(options.max_columns, len(fields))
    for name, n_children in fields:
        if n_children:
            raise ValueError(f"column {name!r} holds lists or records. Flatten it or leave it out.")
    names = [tidy(name) for name, _ in fields]
    require_distinct(names, "its schema")
    return names


def _require_size(
    connection: duckdb.DuckDBPyConnection,
    pattern: str,
    relation: duckdb.DuckDBPyRelation,
    options: ReadOptions,
) -> None:
    query = "SELECT sum(total_uncompressed_size), sum(num_values) FROM parquet_metadata(?)"
    [(n_bytes, n_cells)] = connection.execute(query, [pattern]).fetchall()
    require_unpacked(options.max_size, n_bytes=n_bytes or 0, n_cells=n_cells or 0)
    # A dictionary stores a string once, however many rows use it.
    measures = {"varchar": "strlen", "blob": "octet_length"}
    lengths = [
        f"sum({measures[kind.id]}(#{position}))"
        for position, kind in enumerate(relation.types, start=1)
        if kind.id in measures
    ]
    if lengths:
        [totals] = relation.aggregate(", ".join(lengths)).fetchall()
        require_unpacked(options.max_size, n_bytes=sum(total or 0 for total in totals))


def _plain(column: pd.Series, timezone: str | None) -> pd.Series:
    """Give a column the type that its values would have in any other format."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        moments: pd.Series = column.dt.tz_convert(timezone or "UTC").dt.tz_localize(None)
        known = moments.dropna()
        if timezone is None and (known != known.dt.normalize()).any():
            raise ValueError(
                f"column {column.name!r} holds times in UTC, and their dates depend on the zone. "
                f"Give {option('timezone')}, such as America/New_York or UTC."
            )
        return moments
    if column.isna().all() and column.dtype == object:
        return column.astype("float64")
    if column.dtype == object:
        return column.map(str, na_action="ignore").astype("str")
    if column.dtype.kind in "iu" and column.hasnans:
        exact = column.abs().max() < 2**53
        return column.astype("float64" if exact else "str")
    return column
