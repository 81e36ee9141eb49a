"""A decision tree drawn from left to right, with one row for each leaf."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from seatrial._render import charts
from seatrial._render.charts import AMBER, BLUE, GREY, Chart, channel, layer
from seatrial._words import count, number
from seatrial.tabular._interpret.diagram import Node

_MOST_LEAVES = 64
_ROW, _CHARACTER, _NARROWEST, _WIDEST = 38, 6, 130, 320
_BOX_WIDTH, _BOX_HEIGHT = 0.8, 0.82


def tree_diagram(nodes: Sequence[Node], *, title: str, path: Collection[int] = ()) -> Chart:
    """Draw a tree and mark a path. A large tree shows only that path, or else its top levels."""
    opened = _opened(nodes, path)
    place = _places(nodes, opened)
    shown = [nodes[i] for i in place]
    n_rows, n_columns = len(place) - len(opened), 1 + max(node["depth"] for node in shown)
    if len(shown) < len(nodes):
        title += f" ({len(shown):,} of {len(nodes):,} nodes)"

    def axis(field: str, low: float, high: float) -> Chart:
        scale = {"domain": [low, high], "nice": False}
        return channel(field, "quantitative", None, axis=None, scale=scale)

    at = {"x": axis("x", 0, n_columns), "y": axis("y", n_rows - 0.5, -0.5)}
    ends = {**at, "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    x, y = np.array([node["depth"] for node in shown]), np.array(list(place.values()))
    on_path = np.array([node["id"] in path for node in shown])
    stroke = {"field": "stroke", "type": "nominal", "scale": None}
    fill = {"field": "fill", "type": "nominal", "scale": None}

    boxes = {"x": x, "x2": x + _BOX_WIDTH, "y": y - _BOX_HEIGHT / 2, "y2": y + _BOX_HEIGHT / 2}
    boxes |= {
        "stroke": np.where(on_path, AMBER, BLUE),
        "fill": np.where(on_path, "#fdecc8", "#eef3fa"),
    }
    links = [(nodes[i], side) for i in sorted(opened) for side in ("left", "right")]
    left = np.array([parent["depth"] + _BOX_WIDTH for parent, _ in links])
    edges = {
        "x": left,
        "x2": left + 1 - _BOX_WIDTH,
        "y": [place[parent["id"]] for parent, _ in links],
        "y2": [place[parent[side]] for parent, side in links],
        "stroke": [AMBER if parent[side] in path else GREY for parent, side in links],
    }
    answers = {
        "x": edges["x2"],
        "y": edges["y2"],
        "text": ["yes" if side == "left" else "no" for _, side in links],
    }
    small = {"type": "text", "fontSize": 9, "color": GREY, "align": "right", "dx": -8}
    words = {**at, "text": {"field": "text"}}
    centres = {"x": x + _BOX_WIDTH / 2, "y": y}
    headings = {**centres, "text": [_heading(node, opened) for node in shown]}
    figures = {**centres, "text": [_figures(node) for node in shown]}
    longest = max(len(line) for line in (*headings["text"], *figures["text"]))
    box_width = min(max(_CHARACTER * longest + 10, _NARROWEST), _WIDEST)
    text = {"type": "text", "fontSize": 10, "limit": box_width - 6}
    return charts.layered(
        layer({"type": "rect", "cornerRadius": 3}, boxes, **ends, stroke=stroke, fill=fill),
        layer({"type": "rule"}, edges, **ends, stroke=stroke),
        layer(small, answers, **words),
        layer({**text, "dy": -6, "fontWeight": "bold"}, headings, **words),
        layer({**text, "dy": 7}, figures, **words),
        title=title,
        height=_ROW * n_rows,
        width=round(box_width / _BOX_WIDTH) * n_columns,
    )


def _opened(nodes: Sequence[Node], path: Collection[int]) -> set[int]:
    """Return the nodes whose children are drawn."""
    splits = [node for node in nodes if node["left"] is not None]
    if len(splits) < _MOST_LEAVES:
        return {node["id"] for node in splits}
    if path:
        return {node["id"] for node in splits if node["id"] in path}
    depth = sorted(node["depth"] for node in splits)[_MOST_LEAVES - 1]
    return {node["id"] for node in splits if node["depth"] < depth}


def _places(nodes: Sequence[Node], opened: set[int]) -> dict[int, float]:
    """Give each end its own row, and set each parent midway between its children."""
    ends, waiting = [], [0]
    while waiting:
        node = nodes[waiting.pop()]
        if node["id"] in opened:
            waiting += [node["right"], node["left"]]
        else:
            ends.append(node["id"])
    place = {end: float(row) for row, end in enumerate(ends)}
    # Children are numbered after their parents.
    for parent in sorted(opened, reverse=True):
        place[parent] = (place[nodes[parent]["left"]] + place[nodes[parent]["right"]]) / 2
    return place


def _heading(node: Node, opened: set[int]) -> str:
    if node["id"] in opened:
        return str(node["rule"])
    return "leaf" if node["left"] is None else "further splits"


def _figures(node: Node) -> str:
    values = node["value"] if isinstance(node["value"], list) else [node["value"]]
    digits = 4 if len(values) == 1 else 2
    return f"{count(node['count'], 'row')}: {', '.join(number(v, digits) for v in values)}"
