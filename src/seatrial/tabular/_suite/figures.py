"""A result's figures: resized, trimmed, shown interactively or drawn for a file."""

from __future__ import annotations

import html
import importlib
import sys
import tempfile
import warnings
import webbrowser
from dataclasses import dataclass, field
from pathlib import Path

from seatrial._render import draw, page
from seatrial._render.charts import HEIGHT, Chart

FORMATS = ("png", "jpg", "jpeg", "svg", "html")
NATURAL_SIZE = 6


@dataclass(frozen=True)
class Figures:
    """Charts that display themselves, interactively, as the last line of a notebook cell."""

    title: str
    charts: list[Chart] = field(repr=False)

    def to_html(self) -> str:
        """Return a page that needs no network."""
        from markupsafe import Markup

        bundle, failure = None, None
        try:
            bundle = Markup(draw.browser_script().replace("</script", "<\\/script"))
        except (draw.EngineLost, ValueError) as error:
            failure = str(error)
        return page.render(
            "figures.html.j2", title=self.title, figures=self.charts, bundle=bundle, failure=failure
        )

    def _repr_html_(self) -> str:
        # A frame keeps the page's scripts and styles apart from the notebook's.
        height = sum(chart.get("height", 2 * HEIGHT) + 160 for chart in self.charts)
        style = f"width: 100%; height: {height}px; border: 0; background: white"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def open_in_browser(self) -> None:
        with tempfile.NamedTemporaryFile(prefix="seatrial-", suffix=".html", delete=False) as file:
            file.write(self.to_html().encode())
        if not webbrowser.open(Path(file.name).as_uri()):
            warnings.warn(
                f"No browser could be opened. The figures are in {file.name}.", stacklevel=3
            )


def in_notebook() -> bool:
    """Say whether a Jupyter kernel is running this code."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def display(figures: Figures) -> None:
    """Show figures in the running notebook cell."""
    importlib.import_module("IPython.display").display(figures)


def as_file(chart: Chart, format: str, title: str) -> str | bytes:
    """Return the content of a file in one of `FORMATS`."""
    if format == "html":
        return Figures(title, [chart]).to_html()
    if format == "svg":
        return draw.as_svg(chart)
    return draw.as_png(chart) if format == "png" else draw.as_jpeg(chart)


def resized(chart: Chart, across: float, down: float) -> Chart:
    """Scale the width and height of a chart, or of each of its panels."""
    scaled = dict(chart)
    for side, factor in (("width", across), ("height", down)):
        if isinstance(chart.get(side), (int, float)):
            scaled[side] = round(chart[side] * factor)
    for panels in {"vconcat", "hconcat", "concat"} & chart.keys():
        scaled[panels] = [resized(panel, across, down) for panel in chart[panels]]
    return scaled


def with_top_bars(chart: Chart, n_bars: int) -> Chart:
    """Keep the longest bars of a bar chart, in their order. Other charts are unchanged."""
    layers = chart.get("layer", [])
    if not layers or layers[0]["mark"]["type"] != "bar":
        return chart
    length: dict[str, float] = {}
    for row in layers[0]["data"]["values"]:
        if "label" not in row:
            return chart
        length[row["label"]] = max(length.get(row["label"], 0), abs(row["value"] or 0))
    kept = set(sorted(length, key=length.__getitem__, reverse=True)[:n_bars])
    dropped = length.keys() - kept

    def trimmed(layer: Chart) -> Chart:
        rows = [row for row in layer["data"]["values"] if row.get("label") not in dropped]
        return layer if layer["mark"]["type"] == "rule" else {**layer, "data": {"values": rows}}

    height = max(60, round(chart["height"] * len(kept) / max(len(length), 1)))
    return {**chart, "layer": [trimmed(layer) for layer in layers], "height": height}
