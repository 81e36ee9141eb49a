"""Permutation feature importance."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from seatrial.tabular._data.split import Split
from seatrial.tabular._diagnose.metrics import badness, score
from seatrial.tabular._explain.engine import Candidates, Engine
from seatrial.tabular._trees.ensemble import Floats

_RESPONSES_AT_ONCE = 1 << 21


def permutation_importance(
    engine: Engine, rows: Split, metric: str, n_repeats: int, seed: int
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
    scores = badness(metric, [score(metric, y, each, weight) for each in responses])
    return np.asarray(scores[1:] - scores[0])


def _without_rounding_noise(scores: Floats) -> Floats:
    """Round to 11 digits, so that a forest's 1/3 + 2/3 ties with 1 however it was added up."""
    spare = 1 << 16
    return ((scores.view(np.int64) + spare // 2) & -spare).view(np.float64)
