"""The five slicings, for any number of models. `diagnose_*` and `compare_*` both call these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arguments import require_number
from seatrial._errors import require_choice
from seatrial._progress import track
from seatrial._sizes import require_size
from seatrial._words import count
from seatrial.tabular._core.metrics import GroupScorer, Metric, group_scorer, mean_scorer
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import Slicing, slice_alike
from seatrial.tabular._diagnose.reliability import Calibration
from seatrial.tabular._diagnose.slice_results import ScoredCut, score_cuts, score_gaps
from seatrial.tabular._diagnose.slicing import Binner
from seatrial.tabular._explain.selection import select_effects
from seatrial.tabular._suite.base import SuiteBase
from seatrial.tabular._suite.fairness import (
    GroupConfig,
    fairness_metric,
    groups_of,
    outcomes_by_model,
)
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.reliability import conformal_by_model
from seatrial.tabular._suite.robustness import Noise, noisy_outputs

BinsArgument = int | Mapping[Any, Any]
ByModel = dict[str, list[ScoredCut]]

_MOST_SEGMENTS = 100_000


@dataclass(frozen=True)
class SliceOptions:
    """The arguments that every slicing takes.

    A diagnosis judges slices against the whole split unless given a threshold. A comparison
    takes one feature, and judges only against a given threshold.
    """

    features: Any
    method: str
    bins: BinsArgument
    n_estimators: int
    threshold: float | None
    comparing: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None:
            require_number(self.threshold, "threshold")

    def is_batch(self, scored: Sequence[ScoredCut]) -> bool:
        """Say whether the result is of several features, each sliced by itself."""
        return self.features is None or len(scored) > 1

    def selections(self, split: Rows) -> list[tuple[Any, ...]]:
        """Return the feature, or the pair, of each cut. Inactive columns may be named."""
        known = split.features if self.features is None else list(split.frame.columns)
        if not known:
            raise ValueError("The data set has no active features. See set_active_features.")
        chosen, _ = select_effects(self.features, known)
        if self.comparing and list(map(len, chosen)) != [1]:
            raise ValueError(f"features={self.features!r} must name one feature.")
        return chosen

    def score(
        self,
        cuts: Sequence[Slicing],
        dataset: str,
        scores: GroupScorer,
        metric: Metric,
        measure: str | None = None,
    ) -> list[ScoredCut]:
        return score_cuts(
            cuts,
            dataset,
            scores,
            metric,
            self.threshold,
            against_overall=not self.comparing,
            measure=measure,
        )


def _cut(
    suite: SuiteBase, how: SliceOptions, model: BoundModel, *splits: Rows
) -> list[list[Slicing]]:
    """Cut the splits alike by each selection, on bins that are fitted to the first split."""
    selections = how.selections(splits[0])
    names = [name for selection in selections for name in selection]
    for other in splits[1:]:
        suite._features(names, other, inactive=True)
    binner = Binner(
        splits[0],
        names,
        how.method,
        how.bins,
        how.n_estimators,
        lambda: suite._residual(model, splits[0]),
        max_size=suite.max_size,
        judged=suite._split(splits[-1].name),
    )
    cuts = [
        slice_alike({name: binner.bins(name) for name in selection}, *splits)
        for selection in track(selections, "Slicing")
    ]
    _require_few_segments(suite, [sides[0] for sides in cuts])
    return cuts


def _require_few_segments(suite: SuiteBase, cuts: Sequence[Slicing]) -> None:
    total, largest = sum(map(len, cuts)), max(cuts, key=len)
    names = " and ".join(map(repr, largest.columns))
    others = f" and {count(len(cuts) - 1, 'other feature')}" if len(cuts) > 1 else ""
    what = f"Slicing by {names}{others} makes {total:,} segments"
    way_out = "Use fewer bins, levels or features."
    require_size(total, _MOST_SEGMENTS, suite.max_size, what, way_out=way_out)


def _cut_one(suite: SuiteBase, how: SliceOptions, model: BoundModel, split: Rows) -> list[Slicing]:
    return [segments for [segments] in _cut(suite, how, model, split)]


def slice_accuracy(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    how: SliceOptions,
    dataset: str,
    metric: MetricArgument,
) -> ByModel:
    split = suite._split(dataset)
    chosen = suite._metric(metric, split)
    cuts = _cut_one(suite, how, models[0], split)
    return {
        name: how.score(cuts, dataset, group_scorer(chosen, split.y, f, split.weight), chosen)
        for name, f in suite._predict_each(models, split, chosen).items()
    }


def slice_overfit(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    how: SliceOptions,
    train_dataset: str,
    test_dataset: str,
    metric: MetricArgument,
) -> ByModel:
    splits = suite._both(train_dataset, test_dataset)
    chosen = suite._metric(metric, splits[0])
    cuts = _cut(suite, how, models[0], *splits)
    outputs = [suite._predict_each(models, split, chosen) for split in splits]
    scored = {}
    for model in models:
        scorers = [
            group_scorer(chosen, split.y, f[model.name], split.weight)
            for split, f in zip(splits, outputs, strict=True)
        ]
        scored[model.name] = score_gaps(
            cuts,
            (train_dataset, test_dataset),
            scorers,
            chosen,
            how.threshold,
            against_overall=not how.comparing,
        )
    return scored


def slice_reliability(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    how: SliceOptions,
    plan: Calibration,
    metric: str,
) -> ByModel:
    require_choice(metric, ("width", "coverage"), argument="metric")
    rows = plan.evaluated
    cuts = _cut_one(suite, how, models[0], rows)
    scored = {}
    for name, conformal in conformal_by_model(suite, models, plan).items():
        per_row = conformal.width if metric == "width" else conformal.covered.astype(np.float64)
        scored[name] = how.score(cuts, rows.name, mean_scorer(per_row, rows.weight), metric.title())
    return scored


def slice_robustness(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    how: SliceOptions,
    dataset: str,
    metric: MetricArgument,
    noise: Noise,
) -> ByModel:
    split = suite._split(dataset)
    chosen = suite._metric(metric, split)
    cuts = _cut_one(suite, how, models[0], split)
    scored = {}
    for name, noisy in noisy_outputs(suite, models, split, noise, chosen).items():
        [repeats] = noisy.for_metric.values()
        scorers = [group_scorer(chosen, split.y, f, split.weight) for f in repeats]
        scored[name] = how.score(cuts, dataset, _mean_of(scorers), chosen, f"{chosen} under noise")
    return scored


def slice_fairness(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    how: SliceOptions,
    group_config: GroupConfig,
    favorable_label: Any,
    dataset: str,
    metric: str | None,
) -> dict[Any, ByModel]:
    """Return the scored segments by group, and then by model."""
    split, metric = suite._split(dataset), fairness_metric(suite, metric)
    groups, cuts = groups_of(suite, group_config, split), _cut_one(suite, how, models[0], split)
    outcomes = outcomes_by_model(suite, models, split, favorable_label)
    return {
        label: {
            name: how.score(
                cuts, dataset, own.scorer(metric, group), metric, f"{metric} of {label}"
            )
            for name, own in outcomes.items()
        }
        for label, group in groups.items()
    }


def _mean_of(scorers: Sequence[GroupScorer]) -> GroupScorer:
    return lambda codes, n: np.mean([scores(codes, n) for scores in scorers], axis=0)
