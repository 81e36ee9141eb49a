"""Turn a chart's description into a picture, with no browser and no network.

The drawing engine hangs in a process forked after its first use: draw in the parent.
"""

import re

from seatrial._render.charts import Chart

_ID = re.compile(r'(<(?:clipPath|linearGradient|radialGradient) id="|="url\(#)')


def as_svg(chart: Chart) -> str:
    """Return the chart as an SVG document."""
    import vl_convert

    return vl_convert.vegalite_to_svg(chart, allowed_base_urls=[])


def as_png(chart: Chart) -> bytes:
    """Return the chart as a PNG file, at twice its nominal size."""
    import vl_convert

    return vl_convert.vegalite_to_png(chart, scale=2, allowed_base_urls=[])


def as_jpeg(chart: Chart) -> bytes:
    """Return the chart as a JPEG file, at twice its nominal size."""
    import vl_convert

    return vl_convert.vegalite_to_jpeg(chart, scale=2, allowed_base_urls=[])


def as_inline_svg(chart: Chart, *, prefix: str) -> str:
    """Return SVG for a page, where ids must differ from every other chart's by `prefix`."""
    # A description of every mark would double the size; the page gives the figures in words.
    lean = {**chart, "config": {**chart.get("config", {}), "aria": False}}
    return _ID.sub(rf"\g<1>{prefix}-", as_svg(lean))
