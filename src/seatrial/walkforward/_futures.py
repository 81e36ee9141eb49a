"""Twins of a view: the same past, another future. The conformance checks are built on these."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial.walkforward._blocks import Releases, resolve
from seatrial.walkforward._dates import DateLike, count_until
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._protocols import Block
from seatrial.walkforward._series import TimeSeriesView

AnyView = TypeVar("AnyView", TimeSeriesView, CrossSectionView)

# Takes all the rows (read-only, 2-D) and the number that are past; returns new rows for the rest.
Alteration = Callable[[Floats, int], Floats]

_EXIT_RATE = 0.3
# Reports store the digest, so the same data must keep it however it was read.
_NOT_DATA = {"_lineage", "_clock", "_handed_out"}


def alter_future(
    view: AnyView,
    t: DateLike,
    *,
    returns: Alteration | None = None,
    features: Alteration | None = None,
    membership: np.random.Generator | None = None,
) -> AnyView:
    """Return `view` with the same dates, blocks and past, but other data after `t`.

    Parameters
    ----------
    returns, features : callable, optional
        `returns` gets date × asset, or one column on a panel. `features` gets each block's
        releases in turn, or the panel's characteristics. A value is past once it is available, so
        lags and vintages are respected.
    membership : Generator, optional
        Redraws which assets a panel lists after `t`. A time series has no membership.
    """
    twin = view._replace(_lineage=object())
    if isinstance(twin, TimeSeriesView):
        twin._hold(_splice(twin._returns, twin._rows_until(t), returns))
        blocks = (_alter_block(block, twin, t, features) for block in twin._blocks)
        twin._set(_blocks=tuple(blocks))
        return twin

    n_past = int(twin._offsets[twin._rows_until(t)])
    row_asset, kept = twin._row_asset, np.ones(len(twin._returns), dtype=bool)
    if membership is not None and n_past < len(kept):
        row_asset, kept = _redraw_membership(twin._row_date, row_asset, n_past, membership)
    twin._hold(
        twin._row_date[kept],
        row_asset[kept],
        _splice(twin._features, n_past, features)[kept],
        _splice(twin._returns[:, None], n_past, returns)[kept, 0],
    )
    return twin


def redraw_future(
    view: AnyView, t: DateLike, rng: np.random.Generator, *, membership: bool = True
) -> AnyView:
    """Return `view` with plausible random data after `t`: new sizes, signs, gaps and listings."""

    def redraw_returns(values: Floats, n_past: int) -> Floats:
        drawn = _resample(values, n_past, rng)
        signs = rng.choice([-1.0, 1.0], drawn.shape)
        return np.asarray(drawn * signs * rng.uniform(0.5, 1.5, drawn.shape)).clip(min=-0.99)

    def redraw_features(values: Floats, n_past: int) -> Floats:
        drawn = _resample(values, n_past, rng)
        # Honest code may take the log of a size, or look up a sector by its code.
        has_signs = (values < 0).any(axis=0)
        is_measure = (np.nan_to_num(values) % 1 != 0).any(axis=0)
        signs = np.where(has_signs & is_measure, rng.choice([-1.0, 1.0], drawn.shape), 1.0)
        scales = np.where(is_measure, rng.uniform(0.5, 1.5, drawn.shape), 1.0)
        return np.asarray(drawn * signs * scales)

    return alter_future(
        view,
        t,
        returns=redraw_returns,
        features=redraw_features,
        membership=rng if membership else None,
    )


def digest_view(view: TimeSeriesView | CrossSectionView) -> str:
    """Return a digest of a view's state, which shows an edit forced past its locks."""
    digest = hashlib.sha256()

    def absorb(value: object) -> None:
        if isinstance(value, np.ndarray):
            # The bytes of an array of objects are only their addresses.
            digest.update((pd.util.hash_array(value) if value.dtype == object else value).tobytes())
        elif isinstance(value, pd.Index):
            digest.update(repr(value.name).encode())
            absorb(value.to_numpy())
        elif isinstance(value, tuple):
            for item in value:
                absorb(item)
        elif isinstance(value, TimeSeriesView | CrossSectionView | Releases):
            absorb(tuple(item for item in sorted(vars(value).items()) if item[0] not in _NOT_DATA))
        elif isinstance(value, Block):
            absorb(resolve(value, view.calendar)[0])
        else:
            digest.update(repr(value).encode())

    absorb(view)
    return digest.hexdigest()


def _splice(values: Floats, n_past: int, alteration: Alteration | None) -> Floats:
    spliced = values.copy()
    if alteration is not None and n_past < len(values):
        spliced[n_past:] = alteration(values, n_past)
    return spliced


def _alter_block(
    block: Block, view: TimeSeriesView, t: DateLike, alteration: Alteration | None
) -> Block:
    if not isinstance(block, Releases):
        dates = view._dates[: view._span.stop]
        values, warm_up = resolve(block, dates)
        block = Releases(dates[warm_up:], values[warm_up:], block.names, None)
    n_past = count_until(block._stamps, t)
    return block._with(block._stamps, _splice(block._values, n_past, alteration))


def _resample(values: Floats, n_past: int, rng: np.random.Generator) -> Floats:
    """Draw each future cell from its own column, so that gaps move but none is invented."""
    rows = rng.integers(len(values), size=(len(values) - n_past, values.shape[1]))
    return np.take_along_axis(values, rows, axis=0)


def _redraw_membership(
    row_date: Ints, row_asset: Ints, n_past: int, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """Swap the assets' futures, so that leavers stay and stayers leave, and add some exits."""
    known = np.unique(row_asset)
    dates = row_date[n_past:]
    assets = rng.permutation(known)[known.searchsorted(row_asset[n_past:])]
    # Half of the exits come at once, where a peek one date ahead shows.
    size = known[-1] + 1
    exits = np.where(rng.random(size) < 0.5, dates[0], rng.integers(dates[0], dates[-1] + 1, size))
    stays = (rng.random(size) >= _EXIT_RATE)[assets] | (dates < exits[assets])
    stays |= ~np.isin(dates, dates[stays])  # A date with no rows would leave the calendar.
    return np.r_[row_asset[:n_past], assets], np.r_[np.ones(n_past, dtype=bool), stays]
