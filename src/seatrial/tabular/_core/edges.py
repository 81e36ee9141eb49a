"""Names for ranges that give no row away: the edges are rounded, and the ends are open."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.bins import MISSING, RangeBins

# A rounded edge may put this many rows, or this share of them, on the wrong side of its name.
_SLACK_ROWS, _SLACK_SHARE = 5, 0.005
# In microseconds. The last unit serves for anything finer.
_UNITS = {"M": 2_629_800e6, "D": 86_400e6, "h": 3_600e6, "m": 60e6, "s": 1e6, "ms": 1e3, "us": 1.0}
_DURATIONS = {"days": _UNITS["D"], "hours": _UNITS["h"], "seconds": _UNITS["s"]}


def rounded_labels(bins: RangeBins, values: Floats) -> list[str]:
    """Name each bin as ``< 30``, ``[30, 45)`` or ``>= 45``. `values` are the rows in the bins."""
    cuts, ordered = bins.edges[1:-1], np.sort(values[np.isfinite(values)])
    if not len(cuts) or not len(ordered):
        return ["Present"] * bins.missing_code + [MISSING]
    if bins.kind == "datetime":
        edges = _dates(bins)
    elif bins.kind == "timedelta":
        span = ordered[-1] - ordered[0]
        unit = next((name for name, size in _DURATIONS.items() if span >= 4 * size), "seconds")
        size = _DURATIONS[unit]
        edges = [f"{edge} {unit}" for edge in _numbers(cuts / size, ordered / size)]
    else:
        edges = _numbers(cuts, ordered)
    inner = [f"[{low}, {high})" for low, high in pairwise(edges)]
    return [f"< {edges[0]}", *inner, f">= {edges[-1]}", MISSING]


def _numbers(cuts: Floats, ordered: Floats) -> list[str]:
    """Give the roundest number near each cut that divides the rows almost as the cut does."""
    below = np.searchsorted(ordered, cuts)
    sizes = np.diff(np.r_[0, below, len(ordered)])
    # Under half a bin, so that edges keep their order.
    slack = np.clip((sizes - 1) // 2, 0, max(_SLACK_ROWS, int(_SLACK_SHARE * len(ordered))))
    padded = np.r_[-np.inf, ordered, np.inf]
    lows, highs = padded[below - slack[:-1]], padded[below + slack[1:] + 1]
    return [_roundest(*map(float, each)) for each in zip(cuts, lows, highs, strict=True)]


def _roundest(cut: float, low: float, high: float) -> str:
    """Word the number with fewest digits that is over `low` and at most `high`."""
    if low < 0 <= high:
        return "0"
    if not math.isfinite(cut):
        return str(cut)
    first = -math.floor(math.log10(abs(cut) or high - low)) - 1
    candidates = (
        round(round(cut, places) + nudge * 10.0**-places, places)
        for places in range(first, first + 17)
        for nudge in (0, 1, -1)
    )
    edge = next((each for each in candidates if low < each <= high), cut)
    return repr(edge).removesuffix(".0")


def _dates(bins: RangeBins) -> list[str]:
    """Round to the nearest month, day or finer unit of which every range spans two."""
    cuts = bins.edges[1:-1]
    widths = np.diff(bins.edges)
    narrowest = widths[widths > 0].min()
    unit = next((name for name, size in _UNITS.items() if narrowest >= 2 * size), "us")
    stamps = pd.to_datetime(cuts.astype(np.int64), unit="us", utc=True)
    local = stamps.tz_convert(bins.timezone).tz_localize(None)
    if _UNITS[unit] < _UNITS["D"] and (local == local.normalize()).all():
        unit = "D"
    nearest = (local + pd.Timedelta(_UNITS[unit] // 2, "us")).to_numpy().astype(f"M8[{unit}]")
    texts = map(str, nearest.astype("M8[m]") if unit == "h" else nearest)
    return [text.replace("T", " ") for text in texts]
