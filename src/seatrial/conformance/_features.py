"""Look-ahead that is already in a view's features, which no change to later rows can reach."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from seatrial._arrays import Floats
from seatrial._stats.means import ratio
from seatrial._words import count
from seatrial.walkforward import CrossSectionView, TimeSeriesView

# A shifted return and a centred average both give 0.71.
_IMPLAUSIBLE = 0.5
_COPY, _ALPHA = 0.99, 1e-3
_LEADS, _MOST_DATES, _MOST_ASSETS = 12, 2000, 200


@dataclass(frozen=True)
class EarlyFeature:
    """A feature whose changes follow the return `lead` dates later."""

    name: str
    lead: int
    correlation: float
    is_copy: bool

    def describe(self) -> str:
        later = f"the return {count(self.lead, 'date')} later"
        if self.is_copy:
            return f"The feature {self.name!r} is a copy of {later}."
        return (
            f"The feature {self.name!r} seems to hold the future: its changes have a rank "
            f"correlation of {self.correlation:.2f} with {later}, which no market allows."
        )


def find_early_feature(view: TimeSeriesView | CrossSectionView) -> EarlyFeature | None:
    """Return the feature that most plainly holds later returns, if any does.

    Changes are tested, since slow features follow overlapping targets by chance, and ranks, since
    two outliers can meet.
    """
    names, features, returns = _recent(view)
    leads = sorted(
        each for each in {*range(1, _LEADS + 1), view.horizon} if each < len(returns) - 4
    )
    if not (names and leads):
        return None
    moves, changes = (_ranks(np.diff(table, axis=0)) for table in (features, returns))
    levels, found = _ranks(returns[1:]), []
    # Returns that follow their own past, as those of bills do, can honestly be known early.
    is_slow = np.abs(_correlations(levels[:-1], levels[1:])[0].diagonal()) > _IMPLAUSIBLE
    for lead in leads:
        level, n_dates = _correlations(moves[:-lead], levels[lead:])
        change, _ = _correlations(moves[:-lead], changes[lead:])
        # A date counts once, however many assets it has, since they may all move together.
        z = np.arctanh(np.abs(level).clip(max=1 - 1e-12)) * np.sqrt((n_dates - 3).clip(min=0))
        is_early = (np.abs(level) > _IMPLAUSIBLE) & ~is_slow
        is_early &= z > stats.norm.isf(_ALPHA / (2 * len(leads) * level.size))
        found += [
            EarlyFeature(names[at], lead, float(level[at, of]), bool(abs(change[at, of]) > _COPY))
            for at, of in np.argwhere(is_early)
        ]
    return max(found, key=lambda each: (each.is_copy, abs(each.correlation)), default=None)


def _recent(view: TimeSeriesView | CrossSectionView) -> tuple[list[str], Floats, Floats]:
    """Return the features' names, and features and returns of shape (dates, pooled, columns).

    A panel's assets are pooled. A time series' are columns, as one feature may hold any of them.
    """
    recent = slice(-_MOST_DATES, None)
    if isinstance(view, TimeSeriesView):
        features, returns = view.features_frame().to_numpy(), view.returns_frame().to_numpy()
        return view.feature_names, features[recent, None], returns[recent, None]
    panel = view.panel_frame()
    assets = panel.index.get_level_values("asset")
    longest = panel[assets.isin(assets.value_counts().index[:_MOST_ASSETS])].unstack()[recent]
    cube = longest.to_numpy().reshape(len(longest), panel.shape[1], -1).swapaxes(1, 2)
    return view.char_names, cube[..., :-1], cube[..., -1:]


def _ranks(cube: Floats) -> Floats:
    ranks = pd.DataFrame(cube.reshape(-1, cube.shape[-1])).rank()
    return (ranks - ranks.mean()).to_numpy().reshape(cube.shape)


def _correlations(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the correlation of each column of `x` with each of `y`, and the dates behind it."""

    def products(one: Floats, other: Floats) -> Floats:
        return np.tensordot(one, other, axes=((0, 1), (0, 1)))

    has_x, has_y = 1.0 * np.isfinite(x), 1.0 * np.isfinite(y)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    size = np.sqrt(products(x**2, has_y) * products(has_x, y**2))
    return np.nan_to_num(ratio(products(x, y), size)), has_x.max(axis=1).T @ has_y.max(axis=1)
