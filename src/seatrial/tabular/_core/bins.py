"""The one binning: fitted on one column, and applicable to any other like it.

Ranges are ``[lo, hi)`` with the last one closed. Every row gets a code: values beyond the
fitted range, infinities included, fall in the outer bins; missing values have a bin of their
own; and so, together, do levels that the fit did not see.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Floats, Integers, Ints
from seatrial.tabular._core.columns import Kind, as_numbers, factorize, is_categorical, kind_of

MISSING = "Missing"
OTHER = "Other"

# Up to this many cuts, one comparison per cut beats a binary search per row.
_FEW_CUTS = 48
# So many rows stay in the processor's cache from one comparison to the next.
_CACHED_ROWS = 65_536


@dataclass(frozen=True, eq=False)
class RangeBins:
    """Consecutive ranges, then the missing bin.

    Attributes
    ----------
    edges : ndarray
        Never decreasing; only the last range can be a single point. Empty if the fitted
        column had no value. Times are in microseconds, as ``as_numbers`` gives them.
    names : list of str, optional
        What to call the bins, in place of their exact edges.
    """

    edges: Floats
    kind: Kind = "number"
    timezone: Any = None
    names: list[str] | None = None

    @property
    def missing_code(self) -> int:
        return max(len(self.edges) - 1, 1)

    def __len__(self) -> int:
        return self.missing_code + 1

    def codes(self, column: pd.Series[Any]) -> Ints:
        """Return each row's position in ``labels``."""
        return self.compact_codes(column).astype(np.intp, copy=False)

    def compact_codes(self, column: pd.Series[Any]) -> Integers:
        """Return ``codes`` in a dtype that may be too small for arithmetic."""
        values, cuts = as_numbers(column), self.edges[1:-1]
        if len(cuts) > _FEW_CUTS:
            found = np.searchsorted(cuts, values, side="right")
            return np.where(np.isnan(values), self.missing_code, found)
        codes = np.zeros(len(values), dtype=np.uint8)
        for start in range(0, len(values), _CACHED_ROWS):
            block, own = values[start : start + _CACHED_ROWS], codes[start : start + _CACHED_ROWS]
            for cut in cuts:
                own += (block >= cut).view(np.uint8)
            own[np.isnan(block)] = self.missing_code
        return codes

    @cached_property
    def labels(self) -> list[str]:
        """Name each bin, with as many digits as tell the edges apart."""
        if self.names is not None:
            return self.names
        if not len(self.edges):
            return ["Present", MISSING]
        ranges = [f"[{lo}, {hi})" for lo, hi in pairwise(self._edge_texts())]
        return [*ranges[:-1], ranges[-1][:-1] + "]", MISSING]

    @property
    def segments(self) -> list[Any]:
        """Give each bin's exact pair of edges, and None for the missing bin."""
        edges = self.edges.tolist() if self.kind == "number" else list(self._times())
        return [*(list(pairwise(edges)) or [(-np.inf, np.inf)]), None]

    def covering(self, column: pd.Series[Any]) -> RangeBins:
        """Stretch the outer edges over another column. No row changes its code."""
        span = _span(as_numbers(column))
        if span is None:
            return self
        if not len(self.edges):
            return replace(self, edges=np.array(span))
        edges = self.edges.copy()
        edges[0], edges[-1] = min(edges[0], span[0]), max(edges[-1], span[1])
        return replace(self, edges=edges)

    def _times(self) -> pd.Index[Any]:
        if self.kind == "timedelta":
            return pd.to_timedelta(self.edges.astype(np.int64), unit="us")
        stamps = pd.to_datetime(self.edges.astype(np.int64), unit="us", utc=True)
        return stamps.tz_convert(self.timezone)

    def _edge_texts(self) -> list[str]:
        if self.kind == "timedelta":
            return [str(edge) for edge in self._times()]
        if self.kind == "datetime":
            stamps = self._times()
            forms = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f"]
            spellings = ([stamp.strftime(form) for stamp in stamps] for form in forms)
        else:
            forms = [*(f"z.{digits}f" for digits in range(2, 9)), "z.3g", "z.6g", "z.17g"]
            spellings = ([format(edge, form) for edge in self.edges] for form in forms)
        for texts in spellings:
            if len(set(texts)) == len(set(self.edges)):
                break
        return texts


@dataclass(frozen=True, eq=False)
class LevelBins:
    """One bin per level, then the missing bin, then one for every other level."""

    levels: tuple[Any, ...]

    @property
    def missing_code(self) -> int:
        return len(self.levels)

    @property
    def other_code(self) -> int:
        return len(self.levels) + 1

    def __len__(self) -> int:
        return len(self.levels) + 2

    def codes(self, column: pd.Series[Any]) -> Ints:
        """Return each row's position in ``labels``."""
        own_codes, own_levels = factorize(column)
        known = {level: code for code, level in enumerate(self.levels)}
        recode = [known.get(level, self.other_code) for level in own_levels]
        return np.array([*recode, self.missing_code], dtype=np.intp)[own_codes]

    def compact_codes(self, column: pd.Series[Any]) -> Integers:
        """Return ``codes`` in a dtype that may be too small for arithmetic."""
        return self.codes(column).astype(np.min_scalar_type(len(self)))

    @cached_property
    def labels(self) -> list[str]:
        """Name each bin. Ours are bracketed if a level already has their name."""
        # Seven digits hide the noise of a float32 that was widened, if they tell the levels apart.
        names = [
            str(float(f"{v:.7g}") if isinstance(v, float) and v % 1 else v) for v in self.levels
        ]
        if len(set(names)) < len(names):
            names = [str(level) for level in self.levels]
        return [*names, *(f"({ours})" if ours in names else ours for ours in (MISSING, OTHER))]

    @property
    def segments(self) -> list[Any]:
        """Give each bin's level, and None for the last two."""
        return [*self.levels, None, None]

    def covering(self, column: pd.Series[Any]) -> LevelBins:
        """Give a bin to each further level of another column."""
        known = set(self.levels)
        new = [level for level in factorize(column)[1] if level not in known]
        return LevelBins((*self.levels, *new))


Bins = RangeBins | LevelBins


def fit_bins(
    column: pd.Series[Any],
    method: str = "quantile",
    n_bins: int = 10,
    *,
    categorical: bool | None = None,
    max_levels: int | None = None,
) -> Bins:
    """Bin a column by its levels if it is categorical, else by ``"uniform"`` or ``"quantile"``.

    By default a column is categorical if it holds text, booleans, a category dtype or fewer
    than five distinct values.
    """
    if is_categorical(column) if categorical is None else categorical:
        return level_bins(column, max_levels=max_levels)
    return {"uniform": uniform_bins, "quantile": quantile_bins}[method](column, n_bins)


def level_bins(column: pd.Series[Any], *, max_levels: int | None = None) -> LevelBins:
    """Give a bin to each level in use, or to the ``max_levels`` most frequent."""
    codes, levels = factorize(column)
    if max_levels is not None and len(levels) > max_levels:
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))
        levels = [levels[i] for i in np.sort(np.argsort(-counts, kind="stable")[:max_levels])]
    return LevelBins(tuple(levels))


def uniform_bins(column: pd.Series[Any], n_bins: int) -> RangeBins:
    """Cut the range of the finite values into equal widths."""
    values = as_numbers(column)
    span = _span(values)
    finite = span if span is None or np.isfinite(span).all() else _span(_finite(values))
    if finite is None or finite[0] == finite[1]:
        return _ranges(column, span, [])
    return _ranges(column, span, np.linspace(*finite, n_bins + 1)[1:-1])


def quantile_bins(column: pd.Series[Any], n_bins: int) -> RangeBins:
    """Cut at the distinct quantiles, or at the second-smallest value if ties leave one bin."""
    values = as_numbers(column)
    # A full sort is vectorised, and several times faster than selecting many quantiles.
    return _ranges(column, _span(values), quantile_cuts(np.sort(values), n_bins))


def quantile_cuts(ordered: Floats, n_bins: int) -> Floats:
    """Return the inner edges of `quantile_bins`, from sorted values."""
    finite = _finite(ordered)
    if not len(finite) or finite[0] == finite[-1]:
        return np.empty(0)
    cuts = np.unique(sorted_quantiles(finite, np.linspace(0, 1, n_bins + 1)))[1:-1]
    if not len(cuts) and n_bins > 1:
        cuts = finite[[np.searchsorted(finite, finite[0], side="right")]]
    return cuts


def tie_aware_bins(column: pd.Series[Any], n_bins: int, *, cuts: ArrayLike = ()) -> RangeBins:
    """Cut at the quantiles and at `cuts`, and set apart each value that would fill a bin alone.

    Quantiles alone put the zeros of an amount in one bin with its smallest other values, though
    zero or not is often all that matters.
    """
    values = as_numbers(column)
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.r_[ordered[:1], quantile_cuts(ordered, n_bins), ordered[-1:]]
    ends = np.asarray(np.searchsorted(ordered, edges, side="right"))
    heavy = (ends - np.searchsorted(ordered, edges)) * n_bins >= len(ordered)
    following = ordered[ends[heavy & (ends < len(ordered))]]
    return cut_bins(column, np.r_[edges[1:-1], edges[heavy], following, cuts])


def cut_bins(column: pd.Series[Any], cuts: ArrayLike) -> RangeBins:
    """Cut the column's range at the given points."""
    return _ranges(column, _span(as_numbers(column)), cuts)


def edge_bins(column: pd.Series[Any], edges: Sequence[Any]) -> RangeBins:
    """Use the given edges, with a further bin at either end if rows lie beyond them."""
    given = _edge_numbers(column, edges)
    if not len(given) or not (np.diff(given) > 0).all() or np.isnan(given).any():
        raise ValueError(f"The bin edges of {column.name!r} must increase; got {list(edges)!r}.")
    span = _span(as_numbers(column)) or (given[0], given[-1])
    below = [span[0]] if span[0] < given[0] else []
    above = [span[1]] if span[1] > given[-1] or len(given) + len(below) == 1 else []
    return _like(column, np.maximum.accumulate(np.r_[below, given, above]))


def _edge_numbers(column: pd.Series[Any], edges: Sequence[Any]) -> Floats:
    """Read edges in the column's own terms. Dates with no time zone are in the column's."""
    given: pd.Series[Any] = pd.Series(list(edges))
    try:
        if kind_of(column) == "datetime":
            given = pd.to_datetime(given)
            if given.dt.tz is None:
                given = given.dt.tz_localize(getattr(column.dtype, "tz", None))
        return as_numbers(pd.to_timedelta(given) if kind_of(column) == "timedelta" else given)
    except (TypeError, ValueError):
        raise ValueError(
            f"The bin edges {list(edges)!r} do not fit {column.name!r}, which holds {column.dtype}."
        ) from None


def _ranges(column: pd.Series[Any], span: tuple[float, float] | None, cuts: ArrayLike) -> RangeBins:
    if span is None:
        return _like(column, np.empty(0))
    inner = np.unique(np.asarray(cuts, dtype=np.float64))
    if kind_of(column) in ("datetime", "timedelta"):
        inner = np.unique(np.ceil(inner))
    return _like(column, np.r_[span[0], inner[(inner > span[0]) & (inner <= span[1])], span[1]])


def _like(column: pd.Series[Any], edges: Floats) -> RangeBins:
    kind = kind_of(column)
    timezone = getattr(column.dtype, "tz", None)
    return RangeBins(edges, "number" if kind == "level" else kind, timezone)


def _span(values: Floats) -> tuple[float, float] | None:
    """Return the least and greatest value, infinite or not, or None if all are missing."""
    if not len(values):
        return None
    low, high = values.min(), values.max()
    if np.isnan(low):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return None if np.isnan(low) else (float(low), float(high))


def _finite(values: Floats) -> Floats:
    keep = np.isfinite(values)
    return values if keep.all() else values[keep]


def sorted_quantiles(ordered: Floats, shares: ArrayLike) -> Floats:
    """Interpolate linearly, rounding as ``np.quantile`` does."""
    position = np.asarray(shares) * (len(ordered) - 1)
    below = np.floor(position).astype(np.intp)
    low, high = ordered[below], ordered[np.minimum(below + 1, len(ordered) - 1)]
    part = position - below
    step = high - low
    return np.asarray(np.where(part < 0.5, low + step * part, high - step * (1 - part)))
