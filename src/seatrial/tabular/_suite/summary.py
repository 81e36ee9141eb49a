"""Descriptive tables of a frame's columns."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from seatrial.tabular._core.columns import as_numbers, factorize, kind_of

_QUANTILES = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}
_COLUMNS = {
    "numerical": ["missing", "infinite", "unique", "mean", "std", *_QUANTILES],
    "categorical": ["missing", "unique", "top1", "top1_count", "top2", "top2_count"],
    "mixed": ["missing", "unique", "numbers", "text", "top_text"],
}


def summary_tables(frame: pd.DataFrame, categorical: Collection[Any]) -> dict[str, pd.DataFrame]:
    """Return the tables ``summary``, ``numerical``, ``categorical`` and ``mixed``."""
    rows: dict[str, dict[Any, list[Any]]] = {kind: {} for kind in _COLUMNS}
    infinite = 0
    for name, column in frame.items():
        if kind_of(column) == "number":
            infinite += int(np.isinf(as_numbers(column)).sum())
        if name not in categorical and kind_of(column) in ("number", "level"):
            rows["numerical"][name] = _numerical(column)
        elif (mixed := _mixed(column)) is not None:
            rows["mixed"][name] = mixed
        else:
            rows["categorical"][name] = _categorical(column)
    overview = {
        "rows": len(frame),
        "columns": frame.shape[1],
        **{kind: len(described) for kind, described in rows.items()},
        "duplicates": int(frame.duplicated().sum()),
        "missing": int(frame.isna().to_numpy().sum()),
        "infinite": infinite,
    }
    tables = {
        kind: pd.DataFrame(list(rows[kind].values()), index=list(rows[kind]), columns=columns)
        for kind, columns in _COLUMNS.items()
    }
    return {"summary": pd.DataFrame([overview]), **tables}


def _numerical(column: pd.Series[Any]) -> list[Any]:
    values = as_numbers(column)
    finite = pd.Series(values[np.isfinite(values)])
    counts = [int(np.isnan(values).sum()), int(np.isinf(values).sum()), column.nunique()]
    return [*counts, finite.mean(), finite.std(), *finite.quantile(list(_QUANTILES.values()))]


def _level_counts(column: pd.Series[Any]) -> pd.Series[int]:
    codes, levels = factorize(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    by_level = pd.Series(counts, index=pd.Index(levels, dtype=object, tupleize_cols=False))
    return by_level.sort_values(ascending=False, kind="stable")


def _categorical(column: pd.Series[Any]) -> list[Any]:
    counts = _level_counts(column)
    first, second, *_ = [*counts.iloc[:2].items(), (None, 0), (None, 0)]
    return [len(column) - counts.sum(), len(counts), *first, *second]


def _mixed(column: pd.Series[Any]) -> list[Any] | None:
    """Describe a column in which some values read as numbers and others do not."""
    if kind_of(column) != "level":
        return None
    counts = _level_counts(column)
    is_text = np.asarray(pd.to_numeric(pd.Series(counts.index.astype(str)), errors="coerce").isna())
    if is_text.all() or not is_text.any():
        return None
    text = counts[is_text]
    return [
        len(column) - counts.sum(),
        len(counts),
        counts[~is_text].sum(),
        text.sum(),
        text.index[0],
    ]
