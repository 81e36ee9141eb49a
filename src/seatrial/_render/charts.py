"""Charts as Vega-Lite descriptions: plain data that stores as JSON and draws later.

Vega-Lite reads a field name as a path, so fields have fixed names, and users' text appears only
in titles and values. Every chart is layered, and its first layer holds its data.
"""

import datetime
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from seatrial._words import printable

Chart = dict[str, Any]
Rules = Mapping[str, float]

BLUE, RED, AMBER, GREY, BLACK = "#2563a8", "#c0362c", "#c77c02", "#6b7280", "#111827"
PALETTE = [
    BLUE,
    "#e07b27",
    "#2f8f6b",
    "#8e5bb5",
    RED,
    "#8c6d4f",
    "#d16ba5",
    GREY,
    "#9a9a1f",
    "#22a6b8",
]
WIDTH, HEIGHT = 440, 260
# On a page, a chart of this width spans it, and is drawn again at PHONE for small screens.
WIDE, PHONE = 900, 290
_STATUS_COLOURS = {"fail": RED, "warn": AMBER, "pass": BLUE, "skip": GREY}
_CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "frame": "bounds", "fontSize": 13, "limit": 640, "offset": 14},
    "axis": {
        "gridColor": "#eceef1",
        "labelLimit": 240,
        "maxExtent": 320,
        "titleFontWeight": "normal",
        "titleLimit": 440,
    },
    # Long names often differ only at their ends.
    "axisDiscrete": {"labelExpr": "truncate(datum.label, 40, 'center')"},
    "legend": {"orient": "bottom", "labelLimit": 240, "columns": 3},
    "range": {"category": PALETTE},
}


def layered(*layers: Chart, title: str, height: int = HEIGHT, **properties: Any) -> Chart:
    """Return a whole chart in the house style."""
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "title": printable(title),
        "width": WIDTH,
        "height": height,
        "layer": list(layers),
        "config": _CONFIG,
        **properties,
    }


def layer(mark: Chart, columns: Mapping[str, Iterable[Any] | None], **encoding: Any) -> Chart:
    """Return one layer, whose fields are `columns`. Columns and channels that are None drop out."""
    given = {name: map(_cell, cells) for name, cells in columns.items() if cells is not None}
    rows = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
    channels = {name: _escaped(name, each) for name, each in encoding.items() if each is not None}
    return {"data": {"values": rows}, "mark": {"tooltip": True, **mark}, "encoding": channels}


def _escaped(name: str, definition: Any) -> Any:
    """Vega-Lite pastes a channel's title into the tooltip's code, and escapes only its quotes."""
    title = definition.get("title") if isinstance(definition, dict) else None
    if not title or "\\" not in title:
        return definition
    escaped = {**definition, "title": title.replace("\\", "\\\\")}
    guide = "axis" if name in ("x", "y") else "legend"
    if (shown := definition.get(guide, {})) is not None:
        escaped[guide] = {"title": title, **shown}
    return escaped


def _cell(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[ms]")
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case float():
            # More digits than a picture can show would only swell the page.
            return float(f"{value:.10g}") if math.isfinite(value) else None
        case None | int():
            return value
        case datetime.date():
            return value.isoformat()
    return printable(value)


def channel(field: str, kind: str, title: str | None, **properties: Any) -> Chart:
    """Return an encoding channel. Names keep the order in which they are given."""
    order = {"sort": None} if kind in ("nominal", "ordinal") else {}
    return {
        "field": field,
        "type": kind,
        "title": title and " ".join(printable(title).splitlines()),
        **order,
        **properties,
    }


def rule_layers(rules: Rules | None, axis: str) -> list[Chart]:
    """Return dashed, labelled lines at the given values of the "x" or "y" axis."""
    drawn = {name: value for name, value in (rules or {}).items() if math.isfinite(value)}
    if not drawn:
        return []
    columns: dict[str, list[Any]] = {"at": list(drawn.values()), "label": list(drawn)}
    at = {axis: {"field": "at", "type": "quantitative"}}
    # Two labels turn their backs on each other, so that they never overprint.
    apart = {"expr": f"datum.at < {float(np.mean(columns['at']))!r} ? 'right' : 'left'"}
    upright = {"y": 0, "dy": -6, "align": apart if len(drawn) == 2 else "center"}
    level = {"x": "width", "dx": 4, "align": "left"}
    label = {"type": "text", "color": GREY, "fontSize": 10, **(upright if axis == "x" else level)}
    return [
        layer({"type": "rule", "color": BLACK, "strokeDash": [4, 3]}, columns, **at),
        layer(label, columns, **at, text={"field": "label"}),
    ]


def _kind(values: list[Any]) -> str:
    if any(isinstance(value, (datetime.date, np.datetime64)) for value in values[:1]):
        return "temporal"
    numeric = all(isinstance(value, (int, float, np.number)) for value in values)
    return "quantitative" if numeric else "nominal"


def _position(field: str, values: list[Any], title: str, *, log: bool = False) -> Chart:
    kind = _kind(values)
    if kind != "quantitative":
        return channel(field, kind, title)
    return channel(field, kind, title, scale={"type": "log"} if log else {"zero": False})


def _colour(series: Iterable[Any] | None, title: str | None = None) -> Chart | None:
    return None if series is None else channel("series", "nominal", title)


def bar(
    labels: Iterable[Any],
    values: Iterable[float],
    *,
    title: str,
    label_title: str | None,
    value_title: str,
    series: Iterable[Any] | None = None,
    rules: Rules | None = None,
) -> Chart:
    """Horizontal bars in the given order, side by side where `series` names several per label."""
    names = [str(label) for label in labels]
    groups = None if series is None else [str(name) for name in series]
    bars = layer(
        {"type": "bar", "color": BLUE},
        {"label": names, "value": values, "series": groups},
        y=channel("label", "nominal", label_title),
        x=channel("value", "quantitative", value_title, stack=None, axis={"tickCount": 6}),
        yOffset=None if groups is None else {"field": "series", "sort": None},
        color=_colour(groups),
    )
    height = max(60, 10 * len(names) + 9 * len(set(names)))
    return layered(bars, *rule_layers(rules, "x"), title=title, height=height)


def line(
    x: Iterable[Any],
    y: Iterable[float],
    *,
    title: str,
    x_title: str,
    y_title: str,
    series: Iterable[Any] | None = None,
    band: tuple[Iterable[float], Iterable[float]] | None = None,
    rules: Rules | None = None,
    points: bool = False,
    log_x: bool = False,
    log_y: bool = False,
) -> Chart:
    """Lines over numbers, dates or names, with an optional (low, high) band round them."""
    across = list(x)
    groups = None if series is None else list(series)
    x_axis = _position("x", across, x_title, log=log_x)
    y_axis = _position("y", [], y_title, log=log_y)
    mark = {"type": "line", "color": BLUE, "point": points, "strokeWidth": 1.6}
    columns = {"x": across, "y": y, "series": groups}
    layers = [layer(mark, columns, x=x_axis, y=y_axis, color=_colour(groups))]
    if band is not None:
        area = {"type": "area", "color": BLUE, "opacity": 0.15}
        edges = {**columns, "y": band[0], "high": band[1]}
        high = {"field": "high"}
        layers.append(layer(area, edges, x=x_axis, y=y_axis, y2=high, color=_colour(groups)))
    return layered(*layers, *rule_layers(rules, "y"), title=title)


def scatter(
    x: Iterable[Any],
    y: Iterable[float],
    *,
    title: str,
    x_title: str,
    y_title: str,
    series: Iterable[Any] | None = None,
    rules: Rules | None = None,
) -> Chart:
    """Points. Each costs 300 bytes of SVG, so thin them first (see `thin`)."""
    across = list(x)
    dots = layer(
        {"type": "circle", "color": BLUE, "size": 18, "opacity": 0.55},
        {"x": across, "y": y, "series": series},
        x=_position("x", across, x_title),
        y=_position("y", [], y_title),
        color=_colour(series),
    )
    return layered(dots, *rule_layers(rules, "y"), title=title)


def heatmap(
    x: Iterable[Any],
    y: Iterable[Any],
    values: Iterable[float],
    *,
    title: str,
    x_title: str | None,
    y_title: str | None,
    value_title: str,
    diverging: bool = False,
) -> Chart:
    """One cell per (x, y) pair of labels. A diverging scale is centred on zero."""
    across, down = [str(label) for label in x], [str(label) for label in y]
    heights = np.fromiter(values, dtype=np.float64)
    reach = float(np.abs(heights[np.isfinite(heights)]).max(initial=0))
    scale = (
        {"scheme": "blueorange", "domain": [-reach, reach]} if diverging else {"scheme": "blues"}
    )
    cells = layer(
        {"type": "rect"},
        {"x": across, "y": down, "value": heights},
        x=channel("x", "ordinal", x_title, axis={"labelAngle": -45}),
        y=channel("y", "ordinal", y_title),
        color=channel(
            "value", "quantitative", value_title, scale=scale, legend={"orient": "right"}
        ),
    )
    height, width = max(HEIGHT, 13 * len(set(down))), max(WIDTH, 13 * len(set(across)))
    return layered(cells, title=title, height=height, width=width)


def forest(
    labels: Iterable[Any],
    estimates: Iterable[float],
    lows: Iterable[float],
    highs: Iterable[float],
    *,
    title: str,
    value_title: str,
    statuses: Iterable[str] | None = None,
    rules: Rules | None = None,
) -> Chart:
    """Estimates with their intervals, one per row, coloured by status."""
    names = [str(label) for label in labels]
    marks = ["pass"] * len(names) if statuses is None else list(statuses)
    rows = channel("label", "nominal", None, axis={"labelLimit": 300, "labelExpr": "datum.label"})
    colours = _STATUS_COLOURS | {mark: GREY for mark in marks if mark not in _STATUS_COLOURS}
    scale = {"domain": list(colours), "range": list(colours.values())}
    colour = channel("status", "nominal", None, scale=scale, legend=None)
    value = channel("value", "quantitative", value_title, axis={"tickCount": 6})
    columns = {"label": names, "value": estimates, "status": marks}
    dots = layer(
        {"type": "circle", "size": 60, "opacity": 1}, columns, y=rows, x=value, color=colour
    )
    spans = {**columns, "value": lows, "high": highs}
    whisker = {"type": "rule", "strokeWidth": 2}
    whiskers = layer(whisker, spans, y=rows, x=value, x2={"field": "high"}, color=colour)
    height = max(44, 22 * len(names))
    return layered(dots, whiskers, *rule_layers(rules, "x"), title=title, height=height)


def thin(n_points: int, most: int = 400) -> np.ndarray:
    """Return at most `most` evenly spread positions, the first and the last among them."""
    return np.linspace(0, n_points - 1, min(n_points, most)).round().astype(np.intp)
