"""Charts of a ReLU network's local linear models."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from seatrial._arrays import Ints
from seatrial._render import charts
from seatrial._render.charts import BLUE, GREY, Chart, channel, layer
from seatrial.tabular._core.columns import kind_of
from seatrial.tabular._interpret.network import Regions

_MOST_COLUMNS = 20
_MOST_LINES = 100
_POINTS_PER_REGION = 20
_DENSITY_BINS = 80


def parallel_coordinates(regions: Regions) -> Chart:
    """One line for each large region, across the most important columns."""
    columns = _leading(regions, np.arange(regions.values.shape[1]))
    effects = (regions.coefficients[:_MOST_LINES, 1:] * regions.spreads)[:, columns]
    names = [str(regions.network.design.names[i]) for i in columns]
    lines = layer(
        {"type": "line", "color": BLUE, "strokeWidth": 1.2, "point": len(columns) == 1},
        {
            "x": names * len(effects),
            "y": effects.ravel(),
            "region": np.repeat(np.arange(len(effects)), len(names)),
            "rows": np.repeat(regions.counts[:_MOST_LINES], len(names)),
        },
        x=channel("x", "nominal", None, axis={"labelAngle": -45}),
        y=channel("y", "quantitative", _effect_title(regions)),
        detail={"field": "region"},
        opacity=channel("rows", "quantitative", "Rows", scale={"range": [0.1, 0.7]}, legend=None),
    )
    title = _titled(
        "Local linear models",
        regions=(len(effects), len(regions.counts)),
        columns=(len(columns), len(regions.means)),
    )
    return charts.layered(lines, title=title, width=max(charts.WIDTH, 30 * len(names)))


def violins(regions: Regions, wanted: Ints) -> Chart:
    """The spread of each column's coefficient over the rows."""
    columns = _leading(regions, wanted)
    effects = (regions.coefficients[:, 1:] * regions.spreads)[:, columns]
    margin = 0.08 * np.ptp(effects) or 1.0
    edges = np.linspace(effects.min() - margin, effects.max() + margin, _DENSITY_BINS + 1)
    counts = [np.histogram(own, edges, weights=regions.counts * 1.0)[0] for own in effects.T]
    widths = ndimage.gaussian_filter1d(np.array(counts), sigma=1.0, axis=1)
    widths *= 0.45 / widths.max(axis=1, keepdims=True)
    places = np.arange(len(columns))
    across = channel("x", "quantitative", _effect_title(regions), scale={"nice": False})
    scale = {"domain": [len(columns) - 0.5, -0.5], "nice": False}
    down = channel("y", "quantitative", None, axis=None, scale=scale)
    shapes = layer(
        {"type": "area", "color": BLUE, "opacity": 0.6, "interpolate": "monotone"},
        {
            "x": np.tile((edges[1:] + edges[:-1]) / 2, len(columns)),
            "y": (places[:, np.newaxis] - widths).ravel(),
            "end": (places[:, np.newaxis] + widths).ravel(),
            "place": np.repeat(places, _DENSITY_BINS),
        },
        x=across,
        y=down,
        y2={"field": "end"},
        detail={"field": "place"},
    )
    medians = np.quantile(effects, 0.5, axis=0, weights=regions.counts, method="inverted_cdf")
    names = [str(regions.network.design.names[i]) for i in columns]
    marks: dict[str, Any] = {"x": medians, "y": places, "name": names}
    dots = layer({"type": "circle", "color": "black", "opacity": 1}, marks, x=across, y=down)
    label = {"type": "text", "x": 0, "dx": -6, "align": "right", "fontSize": 10, "limit": 240}
    labels = layer(label, marks, y=down, text={"field": "name"})
    zero = layer({"type": "rule", "color": GREY, "strokeDash": [4, 3]}, {"x": [0.0]}, x=across)
    title = _titled("Local coefficients and their medians", columns=(len(columns), len(wanted)))
    return charts.layered(shapes, dots, labels, zero, title=title, height=max(100, 28 * len(names)))


def profile(regions: Regions, columns: Ints, raw: pd.Series[Any], n_regions: int) -> Chart:
    """What one feature adds, measured from its mean, over the rows of each large region."""
    is_number = kind_of(raw) == "number"
    rows = []
    for members in regions.members()[:n_regions]:
        distinct = raw.iloc[members].dropna().drop_duplicates().sort_values().index
        rows.append(distinct.to_numpy()[charts.thin(len(distinct), _POINTS_PER_REGION)])
    shown = np.concatenate(rows)
    region = regions.region[shown]
    centred = (regions.values[shown] - regions.means)[:, columns]
    effects = (regions.coefficients[region][:, 1 + columns] * centred).sum(axis=1)
    x = raw.iloc[shown].tolist() if is_number else [str(level) for level in raw.iloc[shown]]
    across = {"scale": {"zero": False}} if is_number else {"axis": {"labelAngle": -45}}
    mark = {"type": "line", "point": {"size": 12}} if is_number else {"type": "circle", "size": 40}
    lines = layer(
        {**mark, "opacity": 0.75},
        {"x": x, "y": effects, "region": region},
        x=channel("x", "quantitative" if is_number else "nominal", str(raw.name), **across),
        y=channel("y", "quantitative", f"Centred part of the {regions.network.scale}"),
        color=channel("region", "nominal", "Region", legend=None),
    )
    title = _titled(f"Profile of {raw.name}", regions=(len(rows), len(regions.counts)))
    return charts.layered(lines, title=title)


def _leading(regions: Regions, columns: Ints) -> Ints:
    return columns[np.argsort(-regions.importance()[columns], kind="stable")[:_MOST_COLUMNS]]


def _effect_title(regions: Regions) -> str:
    return f"Change in {regions.network.scale} per standard deviation"


def _titled(title: str, **parts: tuple[int, int]) -> str:
    """Add to a title how many of each kind of thing are shown, where that is not all."""
    cut = [f"{n} of {total:,} {kind}" for kind, (n, total) in parts.items() if n < total]
    return f"{title} (leading {' and '.join(cut)})" if cut else title
