"""Test rows that are near copies of train rows, or that lie on a line between two other rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from seatrial._arrays import Bools, Floats, Ints
from seatrial._stats.counts import Excess, share_rise
from seatrial._stats.means import ALPHA
from seatrial._words import listing
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose.relation import outcomes

_MOST_TRAIN_ROWS, _MOST_TEST_ROWS = 30_000, 1_500
_MOST_CUTS = 12
_DISTANCES_AT_ONCE = 1 << 22
# More neighbours than a customer has snapshots, so that the last of them is a stranger.
_NEIGHBOURS = 40
# The chances with which a row's nearest neighbour would be so much nearer than its others.
_SURPRISES = (3e-2, 1e-2, 1e-3, 1e-4, 1e-6, 1e-9, 1e-15, 0.0)
# Copies leave at most this much of the gap in residuals that strangers have.
_COPIES_LEAVE = 0.15
_FEWEST_ROWS = 10
_LINE_NEIGHBOURS = 12
# The sine of the angle at which a row stands off a line: if exact, and if rounded afterwards.
_EXACT, _ROUNDED = 1e-4, 0.05
# A sign counts on this share of rows, and if it is this many times as common as chance makes it.
_LEAST_SHARE, _TIMES_CHANCE = 0.05, 4
# An amount is rare if no more train rows than this hold it.
_RARE_AMOUNT = 10
_LEAST_UNSETTLED = 0.15
_NEAR_COPIES = "are exact or near copies of train rows, with the same outcome"


@dataclass(frozen=True, eq=False)
class Suspects:
    """The test rows that were examined, those that are not new, and their share beyond chance."""

    examined: Rows
    flagged: Bools
    share: Excess
    sign: str


def near_copies(case: ModelCase, train: Rows, copied: Bools) -> Suspects | None:
    """Find rows that are oddly near a train row, and share with it what features do not explain.

    Neither sign is enough alone: coarse tables are full of near rows, and neighbours have like
    outcomes wherever there is little noise. Rows that are known to be `copied` are left out.
    """
    names = [name for name in case.comparable if name not in (case.time, *case.calendar)]
    if not names or len(train) <= 2 * _NEIGHBOURS or len(case.test) < _FEWEST_ROWS:
        return None
    known, unseen = _same_cells(train, case.test, names, case.rng())
    if len(known) <= 2 * _NEIGHBOURS or len(unseen) < _FEWEST_ROWS:
        return None
    test, train = case.test.take(unseen), train.take(known)
    levels = [name for name in names if kind_of(train.frame[name]) == "level"]
    levels += [name for name in names if kind_of(test.frame[name]) == "level"]
    encoder = Encoder(train.frame[names], levels, special=train.special)
    neighbours, distances = _nearest(
        encoder.encode(test.frame), encoder.encode(train.frame), _NEIGHBOURS
    )
    surprise = np.where(copied[unseen], np.inf, _surprise(distances))
    found = _oddly_near(case, train, test, neighbours, surprise)
    if found is None and case.classes is None:
        return _same_amounts(case, train, test, neighbours, distances, copied[unseen])
    return found


def _oddly_near(
    case: ModelCase, train: Rows, test: Rows, neighbours: Ints, surprise: Floats
) -> Suspects | None:
    if np.count_nonzero(surprise <= _SURPRISES[0]) < _FEWEST_ROWS:
        return None
    theirs, own = outcomes([train, test], classify=case.classes is not None)
    expected = case.relation.predict(test)
    residual, their_residual = own - expected, theirs - case.relation.predict(train)
    strangers = neighbours[:, -_NEIGHBOURS // 4 :]
    near = ((residual - their_residual[neighbours[:, 0]]) ** 2).sum(axis=1)
    far = ((residual[:, None] - their_residual[strangers]) ** 2).sum(axis=2).mean(axis=1)
    # Whether the outcome is nearer its neighbour's than a stranger's, or further.
    gap = np.abs(own - theirs[neighbours[:, 0]]).sum(axis=1)
    wins = np.sign(np.abs(own[:, None] - theirs[strangers]).sum(axis=2) - gap[:, None]).mean(axis=1)
    for chance in _SURPRISES:
        flagged = surprise <= chance
        n_rows = int(flagged.sum())
        if n_rows < max(_FEWEST_ROWS, 3 * chance * len(test)):
            continue
        # A sign test, so that rows which agree only because events are rare prove nothing.
        z = wins[flagged].sum() / np.sqrt((wins[flagged] ** 2).sum() or 1.0)
        is_noisy = far[flagged].mean() > 0.02 * own.var(axis=0).sum()
        agree = near[flagged].sum() <= _COPIES_LEAVE * far[flagged].sum()
        if agree and is_noisy and special.ndtr(-z) < ALPHA:
            sign = _NEAR_COPIES + _of_one_class(case, test, flagged)
            return Suspects(test, flagged, _share(n_rows / len(test), chance, len(test)), sign)
    return None


def _of_one_class(case: ModelCase, test: Rows, flagged: Bools) -> str:
    """Word the cause if one class holds the copies. Rounding takes such rows off their lines."""
    if case.classes is None:
        return ""
    label = int(np.bincount(test.y[flagged]).argmax())
    own, others = flagged[test.y == label], flagged[test.y != label]
    if not len(others) or own.mean() < 2 * others.mean():
        return ""
    if share_rise([others.mean(), own.mean()], [len(others), len(own)], ALPHA).low <= 0:
        return ""
    outcome = f"{case.target} = {case.labels[label]}"
    return f", mostly {outcome}, as if oversampled or interpolated before the split"


def _same_amounts(
    case: ModelCase, train: Rows, test: Rows, neighbours: Ints, distances: Floats, copied: Bools
) -> Suspects | None:
    """Find rows with a close neighbour's very outcome, which tells copies where ties hide them."""
    values, counts = np.unique(train.y, return_counts=True)
    # Many rows share a round amount, or a count, for no reason.
    values = values[counts <= _RARE_AMOUNT]
    if len(values) < 2 * _NEIGHBOURS:
        return None
    at, asked = np.searchsorted(values, test.y), np.isin(test.y, values) & ~copied
    theirs, close = train.y[neighbours], _NEIGHBOURS // 4
    same = theirs == test.y[:, None]
    # If equal features always give equal outcomes, the target is a formula and repeats are natural.
    if np.count_nonzero(((distances == 0) & ~same).any(axis=1)) < _FEWEST_ROWS:
        same &= distances > 0
    flagged = asked & same[:, :close].any(axis=1)
    # Chance is how often further rows have that outcome, or close ones the next higher or lower.
    beside = (values[np.clip(at + step, 0, len(values) - 1)][:, None] for step in (-1, 1))
    controls = [same[:, -close:], *(theirs[:, :close] == other for other in beside)]
    chance = max(np.mean(asked & each.any(axis=1)) for each in controls)
    share = share_rise([chance, flagged.mean()], [len(test)] * 2, ALPHA)
    if share.low <= 0 or share.value < _LEAST_SHARE or flagged.mean() < _TIMES_CHANCE * chance:
        return None
    # Where the features all but settle the outcome, like rows share it, as do a shop's like goods.
    [own] = outcomes([test], classify=False)
    if np.var(own - case.relation.predict(test)) < _LEAST_UNSETTLED * own.var():
        return None
    return Suspects(test, flagged, share, _NEAR_COPIES)


def _share(share: float, chance: float, n_rows: float) -> Excess:
    # The chance share is known, as if from endless rows.
    return share_rise([chance, share], [1e12, n_rows], ALPHA)


def _same_cells(
    train: Rows, test: Rows, names: list[Any], rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Sample both sides by whole cells of a grid. Sampling rows would part each from its copy."""
    known, unseen = np.arange(len(train)), np.arange(len(test))
    if len(train) > _MOST_TRAIN_ROWS:
        cells = [np.zeros(len(train), np.intp), np.zeros(len(test), np.intp)]
        numbers = [n for n in names if kind_of(train.frame[n]) == kind_of(test.frame[n]) != "level"]
        # With few columns, each is cut more often.
        for turn, name in enumerate((numbers * _MOST_CUTS)[:_MOST_CUTS]):
            values = [as_numbers(side.masked[name]) for side in (train, test)]
            head = values[0][:: len(train) // 1000]
            if len(head := head[np.isfinite(head)]):
                # Between two values, so that noise on a tie does not carry a copy across.
                edge = np.quantile(head, rng.uniform(0.1, 0.9) if turn >= len(numbers) else 0.5)
                edge = (edge + head[head > edge].min(initial=head.max())) / 2
                cells = [2 * own + (v > edge) for own, v in zip(cells, values, strict=True)]
        order = rng.permutation(2**_MOST_CUTS)
        sizes = np.bincount(cells[0], minlength=len(order))[order]
        kept = order[np.cumsum(sizes) - sizes < _MOST_TRAIN_ROWS]
        known, unseen = (np.flatnonzero(np.isin(own, kept)) for own in cells)
    return _at_most(known, 2 * _MOST_TRAIN_ROWS, rng), _at_most(unseen, _MOST_TEST_ROWS, rng)


def _at_most(positions: Ints, most: int, rng: np.random.Generator) -> Ints:
    return positions if len(positions) <= most else np.sort(rng.choice(positions, most, False))


def _nearest(rows: Floats, among: Floats, k: int) -> tuple[Ints, Floats]:
    """Return each row's `k` nearest, nearest first, and their distances."""
    norms = np.einsum("ij,ij->i", among, among)
    found, distances = [], []
    for block in np.array_split(rows, len(rows) * len(among) // _DISTANCES_AT_ONCE + 1):
        near = np.argpartition(norms - 2 * block @ among.T, k - 1, axis=1)[:, :k]
        # The quick form above rounds, and a copy's distance must come out as zero.
        exact = np.linalg.norm(among[near] - block[:, None], axis=2)
        order = np.argsort(exact, axis=1, kind="stable")
        found.append(np.take_along_axis(near, order, axis=1))
        distances.append(np.take_along_axis(exact, order, axis=1))
    return np.concatenate(found), np.concatenate(distances)


def _surprise(distances: Floats) -> Floats:
    """Return the chance of so near a first neighbour, were the neighbours spread evenly."""
    first, middle, last = distances[:, [0, _NEIGHBOURS // 2, -1]].T
    spread = middle > 0
    if not spread.any():
        return np.full(len(first), np.inf)
    # Twice the rows lie within the last as within the middle one, which gives the dimension.
    growth = np.median(np.log(last[spread] / middle[spread]))
    dimension = np.clip(np.log(2) / max(growth, 1e-9), 1, 10)
    return np.where(spread, _NEIGHBOURS * (first / np.where(spread, last, 1)) ** dimension, np.inf)


def interpolated(case: ModelCase, train: Rows) -> Suspects | None:
    """Find test rows that were made between two others, as oversampling by SMOTE makes them."""
    names = [
        name
        for name in case.features
        if name not in (case.time, *case.calendar)
        and kind_of(train.frame[name]) == kind_of(case.test.frame[name]) == "number"
    ]
    if case.classes is not None and (found := _fractions(case, names)):
        return found
    names = [name for name in names if not has_few_values(train.frame[name])]
    if len(names) < 2 or len(train) <= 2 * _NEIGHBOURS:
        return None
    known, unseen = _same_cells(train, case.test, names, case.rng())
    if len(known) <= 2 * _NEIGHBOURS or len(unseen) < _FEWEST_ROWS:
        return None
    test, train = case.test.take(unseen), train.take(known)
    encoder = Encoder(train.frame[names], (), special=train.special)
    X = np.vstack([encoder.encode(side.frame) for side in (test, train)])
    y = np.r_[test.y, train.y]
    is_fine = np.array([_is_fine(as_numbers(train.masked[name])) for name in names])
    attempts = [(X[:, is_fine], _EXACT, 2), (X, _ROUNDED, 3)]
    for columns, tolerance, fewest in attempts[: 1 if case.classes is None else 2]:
        if columns.shape[1] >= fewest:
            search = _lines_with_target if case.classes is None else _lines_by_class
            if found := search(test, columns, y, tolerance, fewest):
                return found
    return None


def _is_fine(values: Floats) -> bool:
    """Say whether rounding has left a column all but untouched."""
    finite = values[np.isfinite(values)][:5_000]
    steps = np.diff(np.unique(finite))
    return len(steps) > 0 and bool(steps.min() < _EXACT * 10 * finite.std())


def _on_lines(
    X: Floats, n_asked: int, tolerance: float, fewest: int
) -> tuple[Bools, NDArray[np.intp]]:
    """Say which of the first rows lie on a line with two neighbours, and return those two."""
    neighbours, distances = _nearest(X[:n_asked], X, _LINE_NEIGHBOURS + 1)
    steps = X[neighbours] - X[:n_asked, None]
    # Any rows that differ in one column alone are in line, and so are a row and its copy.
    usable = (np.abs(steps) > tolerance * distances[..., None]).sum(axis=2) >= fewest
    ways = steps / np.where(usable, distances, np.inf)[..., None]
    cosines = ways @ ways.transpose(0, 2, 1)
    twins = (cosines > 0) & np.isclose(distances[:, None], distances[..., None], 2 * tolerance, 0)
    straight = np.where(twins, 0, cosines**2).reshape(n_asked, -1)
    ends = np.column_stack(np.divmod(straight.argmax(axis=1), _LINE_NEIGHBOURS + 1))
    return straight.max(axis=1) > 1 - tolerance**2, np.take_along_axis(neighbours, ends, axis=1)


def _lines_by_class(
    test: Rows, X: Floats, y: Ints, tolerance: float, fewest: int
) -> Suspects | None:
    """Set each class against the least lined one, since rounded data have lines of their own."""
    lined: dict[int, tuple[Ints, Bools]] = {}
    for label in np.unique(test.y):
        members = np.flatnonzero(y == label)
        asked = members[members < len(test)]
        if len(asked) >= 2 * _FEWEST_ROWS and len(members) > 2 * _LINE_NEIGHBOURS:
            lined[label] = asked, _on_lines(X[members], len(asked), tolerance, fewest)[0]
    if len(lined) < 2:
        return None
    plain = min((on for _, on in lined.values()), key=np.mean)
    flagged, usual = np.zeros(len(test), dtype=bool), 0.0
    for asked, on in lined.values():
        rise = share_rise([plain.mean(), on.mean()], [len(plain), len(on)], ALPHA / len(lined))
        least = _LEAST_SHARE if tolerance == _EXACT else 4 * _LEAST_SHARE
        if rise.low > 0 and rise.value >= least and on.mean() >= _TIMES_CHANCE * plain.mean():
            flagged[asked[on]] = True
            usual += plain.mean() * len(asked) / len(test)
    if not flagged.any():
        return None
    sign = "lie on a line between two rows of their class, as if interpolated before the split"
    return Suspects(test, flagged, _share(flagged.mean(), usual, len(test)), sign)


def _lines_with_target(
    test: Rows, X: Floats, y: Floats, tolerance: float, fewest: int
) -> Suspects | None:
    """Require that the target is on the line too, as it is not on a mere grid of values."""
    on, ends = _on_lines(X, len(test), tolerance, fewest)
    along = X[ends[:, 1]] - X[ends[:, 0]]
    place = ((X[: len(test)] - X[ends[:, 0]]) * along).sum(axis=1)
    place /= np.where(on, (along**2).sum(axis=1), np.inf)
    rise = y[ends[:, 1]] - y[ends[:, 0]]
    on &= rise != 0
    flagged = on & (np.abs(test.y - y[ends[:, 0]] - place * rise) <= 100 * tolerance * abs(rise))
    if flagged.sum() < max(_FEWEST_ROWS, 0.7 * on.sum()):
        return None
    sign = "lie on a line between two rows, target and all, as if interpolated before the split"
    return Suspects(test, flagged, _share(flagged.mean(), 0.0, len(test)), sign)


def _fractions(case: ModelCase, names: list[Any]) -> Suspects | None:
    """Find columns that vary in whole numbers in one class, and have fractions in another."""
    test = case.test
    flagged, columns = np.zeros(len(test), dtype=bool), []
    rows = np.bincount(test.y)
    for name in names:
        head = pd.Series(as_numbers(test.frame[name].iloc[:: len(test) // 2_000 + 1])).dropna()
        if (head % 1 != 0).mean() > 0.9:
            continue
        values = as_numbers(test.masked[name])
        split = np.isfinite(values) & (values != np.round(values))
        splits = np.bincount(test.y, split, len(rows))
        # The whole class must be large enough to have shown some at the others' rate.
        is_whole = (splits == 0) & (rows * splits.sum() / len(test) >= _FEWEST_ROWS)
        whole = values[is_whole[test.y] & np.isfinite(values)]
        # A field that is zero until the event is another leak.
        if (
            splits.sum() >= _FEWEST_ROWS
            and len(whole)
            and np.mean(whole != np.median(whole)) > 0.02
        ):
            flagged |= split
            columns.append(name)
    if not columns:
        return None
    sign = (
        f"have fractions in {listing(columns, most=3)}, where another class has only whole "
        "numbers, as if interpolated before the split"
    )
    return Suspects(test, flagged, _share(flagged.mean(), 0.0, len(test)), sign)
