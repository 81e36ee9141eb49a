"""Kinds of chart that the diagnoses share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._render import charts
from seatrial._render.charts import BLUE, GREY, RED, Chart, Rules, channel, layer, layered
from seatrial._words import number, printable

_LONGEST_LABEL = 36
_MOST_CELLS_WRITTEN = 170
_DASHES = {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1}


def shortened(label: str) -> str:
    """Cut the middle out of a long label, so that what follows it on an axis stays visible."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL + 12 else f"{label[:half]}…{label[-half:]}"


def grouped_bars(
    values: Mapping[str, Mapping[Any, float]],
    *,
    title: str,
    label_title: str,
    value_title: str,
    rules: Rules | None = None,
) -> Chart:
    """Bars by label, side by side for each series. A single series needs no legend."""
    triples = [(series, *item) for series, own in values.items() for item in own.items()]
    series, labels, heights = zip(*triples, strict=True)
    return charts.bar(
        labels,
        heights,
        series=series if len(values) > 1 else None,
        title=title,
        label_title=label_title,
        value_title=value_title,
        rules=rules,
    )


def marked_bars(labels: Sequence[str], values: Floats, weak: Bools, **titles: Any) -> Chart:
    """Bars, with the weak ones in red."""
    chart = charts.bar(labels, values, **titles)
    bars = chart["layer"][0]
    for row, is_weak in zip(bars["data"]["values"], weak, strict=True):
        row["verdict"] = "Weak" if is_weak else "Not weak"
    colours = {"domain": ["Weak", "Not weak"], "range": [RED, BLUE]}
    bars["encoding"]["color"] = channel("verdict", "nominal", None, scale=colours)
    # Segments with no figure keep their place on the axis.
    bars["encoding"]["y"]["scale"] = {"domain": [row["label"] for row in bars["data"]["values"]]}
    return chart


def marked_grid(
    x: Sequence[Any],
    y: Sequence[Any],
    values: Floats,
    weak: Bools | None = None,
    *,
    subtitle: str | None = None,
    **titles: Any,
) -> Chart:
    """A heat map with its figures written in and its weak cells outlined. NaN is blank."""
    chart = charts.heatmap(x, y, values, **titles)
    cells = chart["layer"][0]
    rows, axes = cells["data"]["values"], {name: cells["encoding"][name] for name in "xy"}
    for name, axis in axes.items():
        axis["scale"] = {"domain": list(dict.fromkeys(row[name] for row in rows))}
    if all(len(label) < 5 for label in axes["x"]["scale"]["domain"]):
        axes["x"]["axis"] = {"labelAngle": 0}
    axes["y"]["scale"]["reverse"] = weak is not None
    if weak is not None:
        outlined = [row for row, is_weak in zip(rows, weak, strict=True) if is_weak]
        outline = {"type": "rect", "filled": False, "stroke": RED, "strokeWidth": 2}
        chart["layer"].append({"data": {"values": outlined}, "mark": outline, "encoding": axes})
    drawn = [row for row in rows if row["value"] is not None]
    if drawn and len(rows) <= _MOST_CELLS_WRITTEN:
        middle = (min(row["value"] for row in drawn) + max(row["value"] for row in drawn)) / 2
        written = [
            {
                **row,
                "text": number(row["value"]),
                "ink": "white" if row["value"] > middle else "black",
            }
            for row in drawn
        ]
        encoding = {**axes, "text": {"field": "text"}, "fill": {"field": "ink", "scale": None}}
        mark = {"type": "text", "fontSize": 10}
        chart["layer"].append({"data": {"values": written}, "mark": mark, "encoding": encoding})
    if subtitle:
        chart["title"] = {"text": chart["title"], "subtitle": printable(subtitle)}
    return chart


def with_slanted_labels(chart: Chart, n_labels: int) -> Chart:
    """Make room for many or long names along the x axis."""
    chart["layer"][0]["encoding"]["x"].setdefault("axis", {})["labelAngle"] = -45
    return {**chart, "width": max(chart["width"], 15 * n_labels)}


def paths(
    curves: Mapping[str, tuple[Floats, Floats]],
    *,
    title: str,
    x_title: str,
    y_title: str,
    reference: tuple[Iterable[float], Iterable[float]] | None = None,
) -> Chart:
    """Curves, thinned and joined in the order of their points, over a dashed reference line."""
    points = [
        (name, step, x[step], y[step])
        for name, (x, y) in curves.items()
        for step in charts.thin(len(x), most=250)
    ]
    columns = dict(zip(("series", "step", "x", "y"), zip(*points, strict=True), strict=False))
    axes = {
        "x": channel("x", "quantitative", x_title, scale={"zero": False}),
        "y": channel("y", "quantitative", y_title),
    }
    order = {"field": "step", "type": "quantitative"}
    colour = channel("series", "nominal", None)
    layers = [
        layer({"type": "line", "strokeWidth": 1.6}, columns, **axes, order=order, color=colour)
    ]
    if reference is not None:
        layers.append(layer(_DASHES, dict(zip("xy", reference, strict=True)), **axes))
    return layered(*layers, title=title)


def boxes(
    samples: Mapping[str, Mapping[float, Floats]], *, title: str, x_title: str, y_title: str
) -> Chart:
    """Box plots by series and level: the range, the quartiles and the median."""
    keys = [(series, level) for series, own in samples.items() for level in own]
    five = np.array([np.quantile(samples[s][level], [0, 0.25, 0.5, 0.75, 1]) for s, level in keys])
    columns = {"series": [series for series, _ in keys], "level": [f"{x:g}" for _, x in keys]}
    columns |= dict(zip(("min", "q1", "median", "q3", "max"), five.T, strict=True))
    shared: dict[str, Any] = {
        "x": channel("level", "ordinal", x_title, axis={"labelAngle": 0}),
        "xOffset": {"field": "series", "sort": None},
        "color": channel("series", "nominal", None),
    }

    def part(mark: Chart, low: str, high: str | None = None) -> Chart:
        y = channel(low, "quantitative", y_title, scale={"zero": False})
        return layer(mark, columns, **shared, y=y, y2=high and {"field": high})

    return layered(
        part({"type": "rule"}, "min", "max"),
        part({"type": "rule", "strokeWidth": 18, "opacity": 0.45}, "q1", "q3"),
        part(
            {"type": "point", "shape": "stroke", "size": 420, "strokeWidth": 2.5, "opacity": 1},
            "median",
        ),
        title=title,
    )


def panels(*parts: Chart, title: str, direction: str = "vconcat") -> Chart:
    """Join charts into one figure."""
    outer = {key: parts[0][key] for key in ("$schema", "config")}
    inner = [{k: v for k, v in part.items() if k not in (*outer, "title")} for part in parts]
    return {**outer, "title": printable(title), direction: inner}


def diagonal(values: Floats) -> Chart:
    """Return a layer with the dashed line y = x, across the range of some values."""
    ends = [values.min(), values.max()]
    axes = {name: {"field": name, "type": "quantitative"} for name in "xy"}
    return layer(_DASHES, {"x": ends, "y": ends}, **axes)


def dots(
    scores: pd.Series[float], *, label_title: str | None, value_title: str, rules: Rules
) -> Chart:
    """A narrow panel for figures too close together for bars. With no title, labels are hidden."""
    labels = [printable(label) for label in scores.index]
    axis = {"grid": True, "labels": label_title is not None}
    points = layer(
        {"type": "circle", "color": BLUE, "size": 50, "opacity": 1},
        {"label": labels, "value": scores},
        y=channel("label", "nominal", label_title, axis=axis, scale={"domain": labels}),
        x=channel(
            "value",
            "quantitative",
            value_title,
            scale={"zero": False, "padding": 12},
            axis={"tickCount": 4},
        ),
    )
    height = max(60, 18 * len(labels))
    return layered(points, *charts.rule_layers(rules, "x"), title="", height=height, width=220)
