"""Features that were made with the outcome in hand: filled in after it, or averaged from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arrays import Bools, Floats, Ints
from seatrial._words import count, percent
from seatrial.checks import Finding, Status
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.without import compare, score_without, scores
from seatrial.tabular._core.bins import level_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.perturbation import floats_like
from seatrial.tabular._core.rows import Rows

# A mark must be this sure of an outcome, on this many rows and this share of the outcome's.
PURITY, _FEWEST_MARKED, _LEAST_COVERED = 0.99, 20, 0.10
# And the chance that so many rows would agree, at a rate this high, must be tiny.
_NATURAL_RATE, _CHANCE = 0.8, 1e-3
_MOST_LEVELS = 50
_FEWEST_MEANS = 8
# An encoding leaves at most this much of the scatter that chance gives, and that train alone has.
_SCATTER_OF_CHANCE, _SCATTER_OF_TRAIN = 0.1, 0.1
_MOST_CLASSES = 5


@dataclass(frozen=True)
class TargetLeak:
    """A finding, and the model's score without its cause, where that can be told."""

    finding: Finding
    score_without: dict[str, float]


def filled_afterwards(case: ModelCase, train: Rows, test: Rows, name: Any) -> TargetLeak | None:
    """Find a state of a column that only one outcome has, as recoveries follow only a default.

    A range of values is no such state: the largest tumours are all malignant.
    """
    column = pd.concat([train.masked[name], test.masked[name]], ignore_index=True)
    y = np.r_[train.y, test.y]
    for words, marked, is_blank in _marks(column):
        for outcome, event in _events(case, y, marked, is_blank):
            n_marked, hits = int(marked.sum()), int(np.count_nonzero(event & marked))
            others = event[~marked].mean()
            # If the outcome is the usual one, only its rate elsewhere makes purity odd.
            chance = special.bdtrc(hits - 1, n_marked, max(_NATURAL_RATE, (1 + others) / 2))
            covered, purity = hits / event.sum(), hits / n_marked
            strays = (n_marked - hits) / max(int(np.count_nonzero(~event)), 1)
            is_pure = purity >= PURITY and strays <= (1 - PURITY) * covered * 2
            if is_pure and covered >= _LEAST_COVERED and chance < _CHANCE:
                without, figures = score_without(case, test, marked[len(train) :])
                detail = (
                    f"{name} looks filled in after the outcome: where it {words} "
                    f"({count(n_marked, 'row')}), the share with {outcome} is {percent(purity)}, "
                    f"against a limit of {percent(PURITY)} and {percent(others)} elsewhere. "
                    f"{without}"
                ).rstrip(". ")
                return TargetLeak(
                    Finding(str(name), Status.WARN, detail, purity, None, PURITY), figures
                )
    return None


def _marks(column: pd.Series[Any]) -> Iterator[tuple[str, Bools, bool]]:
    """Yield the states of a column in words, their rows, and whether they are blank or filled."""
    missing = column.isna().to_numpy()
    states = [("is missing", missing, True), ("is filled", ~missing, True)]
    if kind_of(column) == "level" or has_few_values(column, 2):
        bins = level_bins(column, max_levels=_MOST_LEVELS)
        codes = bins.codes(column)
        rows = np.bincount(codes, minlength=len(bins))[: bins.missing_code]
        order = np.argsort(-rows, kind="stable")
        named = [code for code in order if rows[code] >= _FEWEST_MARKED]
        states += [(f"is {bins.labels[code]}", codes == code, False) for code in named]
        states += [
            (f"is not {bins.labels[code]}", (codes != code) & ~missing, False) for code in named[:1]
        ]
    elif not missing.all():
        values = as_numbers(column)
        sample = pd.Series(values[:: len(values) // 5_000 + 1]).value_counts()
        usual = sample.index[0] if len(sample) else np.nan
        is_usual = values == usual
        word = "0" if usual == 0 else "its commonest value"
        if is_usual.mean() >= _LEAST_COVERED:
            states.append((f"is not {word}", ~is_usual & ~missing, True))
        if usual == 0 or not has_few_values(column):
            states.append((f"is {word}", is_usual, False))
    for words, marked, is_blank in states:
        if _FEWEST_MARKED <= np.count_nonzero(marked) <= len(marked) - _FEWEST_MARKED:
            yield words, marked, is_blank


def _events(case: ModelCase, y: Any, marked: Bools, is_blank: bool) -> Iterator[tuple[str, Bools]]:
    """Yield the outcomes that a mark may follow, in words and by row."""
    if case.classes is not None:
        label = int(np.bincount(y[marked]).argmax())
        # A level that is only ever safe, or only ever one species, is nothing odd.
        if is_blank or (len(case.classes) == 2 and np.mean(y == label) <= 0.6):
            yield f"{case.target} = {case.labels[label]}", y == label
        return
    if np.mean(y == 0) >= _LEAST_COVERED:
        yield f"{case.target} not 0", y != 0
    for sign, side in ((1, "high"), (-1, "low")) if is_blank else ():
        signed = sign * y
        event = signed >= np.quantile(signed[marked], 1 - PURITY, method="lower")
        # A rule starts at full strength. A cause, such as a pool on a house's price, fades in.
        if event.mean() <= 0.6:
            edge = event & (signed <= np.quantile(signed[event], 0.2))
            if marked[edge].mean() >= 0.7 * marked[event].mean():
                yield f"{case.target} in its {side}est {percent(event.mean())}", event


def target_encoded(case: ModelCase, name: Any) -> TargetLeak | None:
    """Find a column whose values are the mean outcome of their own rows, test rows included."""
    train = case.known
    known, unseen = train.frame[name], case.test.frame[name]
    if not kind_of(known) == kind_of(unseen) == "number":
        return None
    head = known.iloc[:50_000].dropna()
    if not _FEWEST_MEANS <= head.nunique() <= 0.98 * len(head):
        return None
    values = np.r_[as_numbers(known), as_numbers(unseen)]
    # A file's digits or single precision may have parted one value's rows in train and in test.
    codes, levels = pd.factorize(np.where(np.isfinite(values), values, np.nan).astype(np.float32))
    codes = np.where(codes < 0, len(levels), codes)
    for y in _encodable(case, train):
        if (found := _scatter(codes, levels.astype(np.float64), y, len(train))) is None:
            continue
        scatter, n_values = found
        figures = _score_if_encoded_on_train(case, name, codes, values, y, len(train))
        without = compare(
            figures, scores(case, case.test), "if it is encoded from train alone", "as it is"
        )
        detail = (
            f"{name} looks target encoded before the split: at {count(n_values, 'value')}, the "
            f"mean of {case.target} over train and test together follows it with {scatter:.2f} of "
            f"the scatter that chance gives, against a limit of {_SCATTER_OF_CHANCE}. {without}"
        ).rstrip(". ")
        found_leak = Finding(str(name), Status.WARN, detail, scatter, None, _SCATTER_OF_CHANCE)
        return TargetLeak(found_leak, figures)
    return None


def _encodable(case: ModelCase, train: Rows) -> Iterator[Floats]:
    y = np.r_[train.y, case.test.y]
    if train.n_outputs == 1:
        yield y.astype(np.float64)
        return
    for label in np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES]:
        yield (y == label).astype(np.float64)
    # An encoder that is not told of the classes averages their numbers.
    yield y.astype(np.float64)


def _scatter(codes: Ints, levels: Floats, y: Floats, n_train: int) -> tuple[float, int] | None:
    """Return how little the means scatter about a curve of the values, if it is too little."""
    size = len(levels) + 1
    n, total = np.bincount(codes, None, size)[:-1], np.bincount(codes, y, size)[:-1]
    known = codes[:n_train]
    n_known = np.bincount(known, None, size)[:-1]
    total_known = np.bincount(known, y[:n_train], size)[:-1]
    mean = total / n
    within = np.maximum(np.bincount(codes, y * y, size)[:-1] / n - mean**2, 0)
    usable = np.flatnonzero((n_known > 0) & (n_known < n) & (within > 1e-12 * y.var()))
    # Equal means would fit any curve. The rarest of them is the least likely to be two levels.
    usable = usable[np.argsort(n[usable], kind="stable")]
    usable = usable[np.unique(mean[usable].round(12), return_index=True)[1]]
    if len(usable) < _FEWEST_MEANS:
        return None
    value, n, mean, n_known = levels[usable], n[usable], mean[usable], n_known[usable]
    error = np.sqrt(within[usable] / (n - 1))
    value = (value - value.mean()) / value.std()
    line = np.column_stack([np.ones(len(value)), value])
    curves = [
        line,
        # The two usual ways to shrink a rare level's mean, and a weight of evidence.
        np.column_stack([line, line / n[:, None]]),
        np.column_stack([line, line * np.exp(-n / 10)[:, None]]),
        np.column_stack([line, value**2, value**3]),
    ]
    for curve in curves:
        freedom = len(value) * 0.7 - curve.shape[1]
        if freedom < 3:
            continue
        scatter, kept = _trimmed_scatter(curve, mean, error)
        alone = _trimmed_scatter(curve, total_known[usable] / n_known, error)[0]
        is_tight = scatter <= min(_SCATTER_OF_CHANCE, _SCATTER_OF_TRAIN * alone)
        # Against train's own scatter, which a smooth cause would make as small.
        if is_tight and alone > 1e-6 and special.fdtr(freedom, freedom, scatter / alone) < 1e-5:
            return scatter, kept
    return None


def _trimmed_scatter(curve: Floats, means: Floats, error: Floats) -> tuple[float, int]:
    """Fit the 70% of means that fit best, since levels that share a value spoil the others."""
    X, y = curve / error[:, None], means / error
    kept, n_kept = np.arange(len(y)), int(np.ceil(0.7 * len(y)))
    for _ in range(6):
        squares = (y - X @ np.linalg.lstsq(X[kept], y[kept])[0]) ** 2
        kept = np.argsort(squares, kind="stable")[:n_kept]
    # The smallest 70% of squared normal variables average 0.31.
    return float(squares[kept].sum() / (n_kept - curve.shape[1]) / 0.31), n_kept


def _score_if_encoded_on_train(
    case: ModelCase, name: Any, codes: Ints, values: Floats, y: Floats, n_train: int
) -> dict[str, float]:
    """Score the model with each test row's value replaced by the one that its train mean has."""
    if not case.model.can_predict:
        return {}
    has_value = np.isfinite(values)
    pooled = (np.bincount(codes, y) / np.maximum(np.bincount(codes), 1))[codes]
    slope = np.polyfit(pooled[has_value], values[has_value], 1)[0]
    size = codes.max() + 1
    rows, totals = (np.bincount(codes[:n_train], each, size) for each in (None, y[:n_train]))
    honest = np.where(rows > 0, totals / np.maximum(rows, 1), y[:n_train].mean())[codes]
    moved = np.clip(values + slope * (honest - pooled), *np.nanquantile(values, [0, 1]))
    frame = case.test.frame.copy(deep=False)
    frame[name] = floats_like(frame[name], moved[n_train:])
    return scores(case, replace(case.test, frame=frame, predicted=case.model.predict(frame)))
