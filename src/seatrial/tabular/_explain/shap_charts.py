"""Figures of the SHAP values of many rows. They stay small, and quote no row's own cell."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from seatrial._arrays import Bools, Floats, Ints
from seatrial._render import charts
from seatrial._render.charts import BLUE, GREY, RED, Chart
from seatrial.tabular._core.bins import MISSING
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.disclosure import FEWEST_ROWS

_SWARM_FEATURES, _SWARM_ROWS, _SWARM_BINS, _LANE_PIXELS = 15, 250, 80, 30
_MOST_GROUPS = 30
_MICROSECONDS_IN_A_DAY = 86_400e6


def beeswarm(X: pd.DataFrame, values: Floats, order: Ints, value_title: str) -> Chart:
    """Draw a dot for each of some rows and leading features, coloured by the feature's rank."""
    rows, shown = charts.thin(len(X), _SWARM_ROWS), order[:_SWARM_FEATURES]
    dots = values[np.ix_(shown, rows)]
    span = np.ptp(dots) or 1.0
    bins = ((dots - dots.min()) / span * _SWARM_BINS).astype(np.intp)
    columns = {
        "feature": np.repeat([str(name) for name in X.columns[shown]], len(rows)).tolist(),
        "value": dots.round(4 - int(np.log10(span))).ravel().tolist(),
        "offset": np.concatenate([_spread(each) for each in bins]).tolist(),
        "rank": np.concatenate([_ranks(X.iloc[rows, j]) for j in shown]).tolist(),
    }
    legend = {"orient": "right", "values": [0, 1], "labelExpr": "datum.value ? 'High' : 'Low'"}
    scale = {"domain": [0, 1], "range": [BLUE, RED], "interpolate": "rgb"}
    colour = charts.channel("rank", "quantitative", "Feature", scale=scale, legend=legend)
    swarm = charts.layer(
        {"type": "circle", "size": 12, "opacity": 0.75, "invalid": None},
        columns,
        x=charts.channel("value", "quantitative", value_title, axis={"tickCount": 6}),
        y=charts.channel("feature", "nominal", None),
        yOffset={"field": "offset", "type": "quantitative", "scale": {"domain": [-100, 100]}},
        color={**colour, "condition": {"test": "!isValid(datum.rank)", "value": GREY}},
        tooltip=[{"field": "feature"}, {"field": "value"}],
    )
    part = f", largest {len(shown)} of {len(order):,} features" * (len(order) > len(shown))
    title = f"SHAP values of {len(rows):,} rows{part} (grey: a level, or missing)"
    return charts.layered(swarm, title=title, height=_LANE_PIXELS * max(len(shown), 3))


def _spread(bins: Ints) -> Ints:
    """Stack the dots of each bin outwards from the middle of a lane, which spans -100 to 100."""
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(bins), dtype=np.intp)
    place[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    offset = (place + 1) // 2 * (-1) ** place
    return np.asarray(offset * 90 // max(np.abs(offset).max(), 6))


def _ranks(column: pd.Series[Any]) -> Floats:
    """Return each value's place among the others, from 0 to 1, or NaN if it has none."""
    if getattr(column.dtype, "ordered", False) or column.dtype.kind == "b":
        codes = factorize(column)[0]
        numbers = np.where(codes < 0, np.nan, codes)
    elif kind_of(column) == "level":
        return np.full(len(column), np.nan)
    else:
        numbers = as_numbers(column)
    present = ~np.isnan(numbers)
    ranks = np.full(len(column), np.nan)
    if present.any():
        own = stats.rankdata(numbers[present])
        ranks[present] = (own - own.min()) / np.ptp(own) if np.ptp(own) else 0.5
    return ranks.round(2)


def dependence(
    column: pd.Series[Any], is_code: Bools, values: Floats, has_levels: bool, value_title: str
) -> Chart:
    """Draw the mean value, and the range of the middle 90%, along a feature or for each level."""
    title = f"SHAP values of {column.name}: mean, and middle 90% of rows"
    kind = kind_of(column)
    if has_levels or kind == "level":
        return _by_level(column, values, title, value_title)
    numbers = as_numbers(column)
    finite = np.flatnonzero(np.isfinite(numbers) & ~is_code)
    finite = finite[np.argsort(numbers[finite])]
    starts = _group_starts(numbers[finite])
    if len(starts) < 2:
        return _by_level(column, values, title, value_title)
    sizes = np.diff(np.r_[starts, len(finite)])
    x: Any = np.add.reduceat(numbers[finite], starts) / sizes
    if kind != "number":
        x = x.astype("datetime64[us]") if kind == "datetime" else x / _MICROSECONDS_IN_A_DAY
    mean, low, high = _summaries(np.repeat(np.arange(len(sizes)), sizes), values[finite])
    apart = {f"Code {code:.15g}": numbers == code for code in np.unique(numbers[is_code])}
    apart[MISSING] = np.isnan(numbers)
    return charts.line(
        x,
        mean,
        title=title,
        x_title=f"{column.name}{', in days' * (kind == 'timedelta')}",
        y_title=value_title,
        band=(low, high),
        rules={name: float(values[rows].mean()) for name, rows in apart.items() if rows.any()},
        points=True,
    )


def _group_starts(ordered: Floats) -> Ints:
    """Cut sorted numbers into groups of enough rows, never between equal ones."""
    changes = np.flatnonzero(np.diff(ordered)) + 1
    # One value, often 0, may hold most of the rows, and the others still deserve their groups.
    n_others = len(ordered) - np.diff(np.r_[0, changes, len(ordered)]).max()
    size = FEWEST_ROWS if len(changes) < _MOST_GROUPS else n_others // _MOST_GROUPS
    starts = [0]
    while (at := np.searchsorted(changes, starts[-1] + max(size, FEWEST_ROWS))) < len(changes):
        starts.append(changes[at])
    return np.array(starts[:-1] if len(ordered) - starts[-1] < FEWEST_ROWS else starts, np.intp)


def _by_level(column: pd.Series[Any], values: Floats, title: str, value_title: str) -> Chart:
    """Give the commonest levels a line each, and pool the others."""
    codes, levels = factorize(column)
    sizes = np.bincount(codes[codes >= 0], minlength=len(levels))
    common = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
    common = common[sizes[common] >= FEWEST_ROWS]
    group = np.r_[np.full(len(levels), len(common)), len(common) + 1]
    group[common] = np.arange(len(common))
    labels = [*(levels[at] for at in common), "(rarer values)", MISSING]
    present, groups = np.unique(group[codes], return_inverse=True)
    shown = [labels[at] for at in present]
    return charts.forest(shown, *_summaries(groups, values), title=title, value_title=value_title)


def _summaries(groups: Ints, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each group's mean, and its 5th and 95th percentiles."""
    sizes = np.bincount(groups)
    order = np.argsort(values)
    ordered = values[order[np.argsort(groups[order].astype(np.uint8), kind="stable")]]
    ends, tail = np.cumsum(sizes), sizes // 20
    return (
        np.bincount(groups, values) / sizes,
        ordered[ends - sizes + tail],
        ordered[ends - 1 - tail],
    )
