"""Permutation feature importance."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from seatrial._arrays import Bools, Floats, Ints
from seatrial._stats.means import ratio
from seatrial.tabular._core.metrics import badness, score
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.engine import Candidates, Engine

_RESPONSES_AT_ONCE = 1 << 21


def permutation_importance(
    engine: Engine, rows: Rows, metric: str, n_repeats: int, seed: int
) -> Floats:
    """Return how much the metric worsens, with shape (n_features, n_repeats).

    All features get the same shuffles, so that chance plays less part in their ranking.
    """
    rng = np.random.default_rng(seed)
    worsening = partial(_worsening, metric, rows.y, rows.weight)
    step = max(1, _RESPONSES_AT_ONCE // len(rows))
    parts = []
    for done in range(0, n_repeats, step):
        shuffles = [rng.permutation(len(rows)) for _ in range(min(step, n_repeats - done))]
        # The rows as they are come first, as the baseline.
        candidates = Candidates(np.array([np.arange(len(rows)), *shuffles]))
        by_feature = engine.replaced(dict.fromkeys(rows.features, candidates), worsening)
        parts.append(np.array(list(by_feature.values())))
    return np.hstack(parts)


def _worsening(metric: str, y: Any, weight: Floats | None, name: Any, responses: Floats) -> Floats:
    if metric == "AUC":
        responses = _without_rounding_noise(responses)
    if metric == "AUC" and weight is None and responses.ndim == 2:
        scores = _areas(y == 1, responses)
    else:
        scores = np.array([score(metric, y, each, weight) for each in responses])
    return badness(metric, scores[1:] - scores[0])


def _without_rounding_noise(scores: Floats) -> Floats:
    """Round to 11 digits, so that a forest's 1/3 + 2/3 ties with 1 however it was added up."""
    spare = 1 << 16
    # Adding zero turns -0.0 into 0.0.
    return (((scores + 0.0).view(np.int64) + spare // 2) & -spare).view(np.float64)


def _areas(positive: Bools, scores: Floats) -> Floats:
    """Return the AUC of each row of rounded scores.

    The label rides in a spare bit, so a plain sort will do, in place of an argsort.
    """
    ranks = np.arange(len(positive))
    n_positive, n_negative = positive.sum(), (~positive).sum()

    def sorted_keys(rows: Floats, marked: Bools) -> Ints:
        keys = rows.view(np.int64) | marked
        keys.view(np.float64).sort()
        return keys

    keys = sorted_keys(scores, positive)
    rank_sum = np.einsum("ij,j->i", keys & 1, ranks).astype(np.float64)
    # Where the classes tie, a second sort breaks the ties the other way, so each counts a half.
    tied = (keys[:, 1:] ^ keys[:, :-1] == 1).any(axis=1)
    rank_sum[tied] += np.einsum("ij,j->i", ~sorted_keys(scores[tied], ~positive) & 1, ranks)
    rank_sum[tied] /= 2
    return ratio(rank_sum - n_positive * (n_positive - 1) / 2, n_positive * n_negative)
