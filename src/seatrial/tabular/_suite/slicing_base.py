"""The five slicings, for any number of models. `diagnose_*` and `compare_*` both call these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arguments import require_number
from seatrial._errors import require_choice
from seatrial._progress import track
from seatrial._words import count
from seatrial.tabular._core.metrics import GroupScorer, group_scorer, mean_scorer
from seatrial.tabular._core.model import Model
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose.reliability import Calibration
from seatrial.tabular._diagnose.slice_results import Scored, score_gaps, score_segments
from seatrial.tabular._diagnose.slicing import Binner, Segments, cut
from seatrial.tabular._explain.selection import select_effects
from seatrial.tabular._sizes import require_size
from seatrial.tabular._suite.fairness import FairnessMethods, GroupConfig
from seatrial.tabular._suite.reliability import ReliabilityMethods
from seatrial.tabular._suite.robustness import Noise, RobustnessMethods

BinsArgument = int | Mapping[Any, Any]
ByModel = dict[str, list[Scored]]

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

    def is_batch(self, scored: Sequence[Scored]) -> bool:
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
        self, cuts: Sequence[Segments], scores: GroupScorer, metric: str, measure: str | None = None
    ) -> list[Scored]:
        return score_segments(
            cuts,
            scores,
            metric,
            self.threshold,
            against_overall=not self.comparing,
            measure=measure,
        )


class SlicingBase(FairnessMethods, ReliabilityMethods, RobustnessMethods):
    def _cut(self, how: SliceOptions, model: Model, *splits: Rows) -> list[list[Segments]]:
        """Cut the splits alike by each selection, on bins that are fitted to the first split."""
        selections = how.selections(splits[0])
        names = [name for selection in selections for name in selection]
        for other in splits[1:]:
            self._features(names, other, inactive=True)
        binner = Binner(
            splits[0],
            names,
            how.method,
            how.bins,
            how.n_estimators,
            lambda: self._residual(model, splits[0]),
            max_size=self.max_size,
        )
        cuts = [cut(binner, selection, *splits) for selection in track(selections, "Slicing")]
        self._require_few_segments([sides[0] for sides in cuts])
        return cuts

    def _require_few_segments(self, cuts: Sequence[Segments]) -> None:
        total, largest = sum(map(len, cuts)), max(cuts, key=len)
        names = " and ".join(map(repr, largest.features))
        others = f" and {count(len(cuts) - 1, 'other feature')}" if len(cuts) > 1 else ""
        what = f"Slicing by {names}{others} makes {total:,} segments"
        way_out = "Use fewer bins, levels or features."
        require_size(total, _MOST_SEGMENTS, self.max_size, what, way_out=way_out)

    def _cut_one(self, how: SliceOptions, model: Model, split: Rows) -> list[Segments]:
        return [segments for [segments] in self._cut(how, model, split)]

    def _slice_accuracy(
        self, models: Sequence[Model], how: SliceOptions, dataset: str, metric: str | None
    ) -> ByModel:
        split, metric = self._split(dataset), self._metric(metric)
        cuts = self._cut_one(how, models[0], split)
        return {
            name: how.score(cuts, group_scorer(metric, split.y, f, split.weight), metric)
            for name, f in self._predict_each(models, split).items()
        }

    def _slice_overfit(
        self,
        models: Sequence[Model],
        how: SliceOptions,
        train_dataset: str,
        test_dataset: str,
        metric: str | None,
    ) -> ByModel:
        splits, metric = self._both(train_dataset, test_dataset), self._metric(metric)
        cuts = self._cut(how, models[0], *splits)
        outputs = [self._predict_each(models, split) for split in splits]
        scored = {}
        for model in models:
            scorers = [
                group_scorer(metric, split.y, f[model.name], split.weight)
                for split, f in zip(splits, outputs, strict=True)
            ]
            scored[model.name] = score_gaps(
                cuts, scorers, metric, how.threshold, against_overall=not how.comparing
            )
        return scored

    def _slice_reliability(
        self, models: Sequence[Model], how: SliceOptions, plan: Calibration, metric: str
    ) -> ByModel:
        require_choice(metric, ("width", "coverage"), argument="metric")
        rows = plan.evaluated
        cuts = self._cut_one(how, models[0], rows)
        scored = {}
        for name, conformal in self._conformal(models, plan).items():
            per_row = conformal.width if metric == "width" else conformal.covered.astype(np.float64)
            scored[name] = how.score(cuts, mean_scorer(per_row, rows.weight), metric.title())
        return scored

    def _slice_robustness(
        self,
        models: Sequence[Model],
        how: SliceOptions,
        dataset: str,
        metric: str | None,
        noise: Noise,
    ) -> ByModel:
        split, metric = self._split(dataset), self._metric(metric)
        cuts = self._cut_one(how, models[0], split)
        scored = {}
        for name, noisy in self._noisy_outputs(models, split, noise).items():
            [repeats] = noisy.by_level.values()
            scorers = [group_scorer(metric, split.y, f, split.weight) for f in repeats]
            scored[name] = how.score(cuts, _mean_of(scorers), metric, f"{metric} under noise")
        return scored

    def _slice_fairness(
        self,
        models: Sequence[Model],
        how: SliceOptions,
        group_config: GroupConfig,
        favorable_label: Any,
        dataset: str,
        metric: str | None,
    ) -> dict[Any, ByModel]:
        """Return the scored segments by group, and then by model."""
        split, metric = self._split(dataset), self._fairness_metric(metric)
        groups, cuts = self._groups(group_config, split), self._cut_one(how, models[0], split)
        outcomes = self._outcomes_of(models, split, favorable_label)
        return {
            label: {
                name: how.score(cuts, own.scorer(metric, group), metric, f"{metric} of {label}")
                for name, own in outcomes.items()
            }
            for label, group in groups.items()
        }


def _mean_of(scorers: Sequence[GroupScorer]) -> GroupScorer:
    return lambda codes, n: np.mean([scores(codes, n) for scores in scorers], axis=0)
