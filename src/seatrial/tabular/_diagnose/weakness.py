"""The weakness grid: rows placed by how typical they are and how much they say of the target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr
from sklearn.ensemble import RandomForestClassifier

from seatrial._arrays import Bools, Floats, Ints
from seatrial._progress import track
from seatrial.tabular._core.bins import quantile_bins
from seatrial.tabular._core.metrics import Metric, badness, group_scorer
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.weights import fit_weight
from seatrial.tabular._diagnose.auxiliary import class_probabilities, seed_from
from seatrial.tabular._diagnose.ranking import count_of, folds, highest_first

# Each tree draws at most this many rows: by default a thousand trees are fitted.
ROWS_PER_TREE = 4_000


@dataclass(frozen=True, eq=False)
class WeaknessGrid:
    """One split cut at its own quantiles of the two scores. Arrays are geometry by information."""

    geometry: Floats
    information: Floats
    edges: dict[str, Floats]
    cells: Ints
    counts: Ints
    scores: Floats


def information_scores(
    train: Floats,
    labels: Ints,
    weight: Floats | None,
    test: Floats,
    rng: np.random.Generator,
    *,
    n_splits: int,
    **options: Any,
) -> tuple[Floats, Floats, Floats]:
    """Return KL(P(y|x) || P(y)) for train and test rows, and each column's importance.

    Train rows are scored out of fold, and test rows by the mean of the folds' forests.
    """
    n_classes = labels.max() + 1
    on_train, on_test, importances = np.empty((len(train), n_classes)), [], []
    for fitting, held in track(list(folds(len(train), n_splits, rng)), "Scoring information"):
        forest = RandomForestClassifier(
            max_samples=min(len(fitting), ROWS_PER_TREE), random_state=seed_from(rng), **options
        ).fit(train[fitting], labels[fitting], sample_weight=fit_weight(weight, fitting))
        # Threads would add the trees' votes in varying order, and so vary the last digit.
        forest.set_params(n_jobs=1)
        on_train[held] = class_probabilities(forest, train[held], n_classes)
        on_test.append(class_probabilities(forest, test, n_classes))
        importances.append(forest.feature_importances_)
    prior = np.bincount(labels, weight) / np.bincount(labels, weight).sum()
    return (
        rel_entr(on_train, prior).sum(axis=1),
        rel_entr(np.mean(on_test, axis=0), prior).sum(axis=1),
        np.mean(importances, axis=0),
    )


def score_grid(
    split: Rows,
    f: Floats,
    geometry: Floats,
    information: Floats,
    *,
    metric: Metric,
    n_bins: int,
    min_count: int,
) -> WeaknessGrid:
    """Score each cell. One with fewer than ``min_count`` rows is NaN."""
    axes = {"geometry": pd.Series(geometry), "mi": pd.Series(information)}
    bins = {name: quantile_bins(values, n_bins) for name, values in axes.items()}
    cells = bins["geometry"].codes(axes["geometry"]) * n_bins + bins["mi"].codes(axes["mi"])
    counts = np.bincount(cells, minlength=n_bins**2).reshape(n_bins, n_bins)
    scores = group_scorer(metric, split.y, f, split.weight)(cells, n_bins**2).reshape(counts.shape)
    edges = {name: cut.edges for name, cut in bins.items()}
    return WeaknessGrid(
        geometry, information, edges, cells, counts, np.where(counts < min_count, np.nan, scores)
    )


def weak_cells(metric: Metric, scores: Floats, share: float, rng: np.random.Generator) -> Bools:
    """Mark the worst share of the scored cells."""
    weak = np.zeros(scores.size, dtype=bool)
    n_weak = count_of(share, int(np.count_nonzero(~np.isnan(scores))))
    weak[highest_first(badness(metric, scores.ravel()), rng)[:n_weak]] = True
    return weak.reshape(scores.shape)
