"""Scored segments, as the value, the table and the charts of a slicing result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Ints
from seatrial._progress import track
from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._words import number
from seatrial.tabular._core.metrics import GroupScorer, Metric, is_worse, order_by_badness, overall
from seatrial.tabular._core.slices import Slicing
from seatrial.tabular._diagnose import plots

_MOST_SHOWN = 50


@dataclass(frozen=True, eq=False)
class ScoredCut:
    """One feature's segments, or one pair's, each with a figure to judge.

    Attributes
    ----------
    measure : str
        What `values` are, in words, for an axis.
    columns : mapping
        The table's columns between the segment and the threshold.
    threshold : float or None
        None judges nothing weak.
    """

    segments: Slicing
    dataset: str
    metric: Metric
    measure: str
    values: Floats
    columns: Mapping[str, NDArray[Any]]
    threshold: float | None

    @cached_property
    def weak(self) -> Bools:
        return is_worse(
            self.metric, self.values, np.nan if self.threshold is None else self.threshold
        )

    def identity(self, cell: int) -> dict[str, Any]:
        features, names = self.segments.columns, self.segments.levels[cell]
        suffixes = [""] if len(features) == 1 else ["1", "2"]
        identity: dict[str, Any] = {}
        for suffix, feature, name in zip(suffixes, features, names, strict=True):
            identity |= {f"Feature{suffix}": feature, f"Segment{suffix}": name}
        return identity

    def entry(self, cell: int) -> dict[str, Any]:
        rows, definition = self.segments.members[cell], self.segments.definitions[cell]
        return {
            **self.identity(cell),
            "Size": len(rows),
            str(self.metric): float(self.values[cell]),
            "Sample_ID": rows,
            "Sample_Dataset": self.dataset,
            "Segment_Info": definition[0] if len(definition) == 1 else definition,
            "Weak": bool(self.weak[cell]),
        }

    def row(self, cell: int) -> dict[str, Any]:
        row = self.identity(cell) | {name: cells[cell] for name, cells in self.columns.items()}
        if self.threshold is not None:
            row |= {"Threshold": self.threshold, "Weak": self.weak[cell]}
        return row

    @property
    def rules(self) -> dict[str, float]:
        if self.threshold is None:
            return {}
        return {f"Threshold {number(self.threshold)}": self.threshold}


def score_cuts(
    cuts: Sequence[Slicing],
    dataset: str,
    scores: GroupScorer,
    metric: Metric,
    threshold: float | None,
    *,
    against_overall: bool,
    measure: str | None = None,
) -> list[ScoredCut]:
    """Score each cut. Without a threshold, `against_overall` takes the figure for all rows."""
    figures = [scores(segments.codes, len(segments)) for segments in track(cuts, "Scoring slices")]
    if threshold is None and against_overall:
        threshold = overall(scores, len(cuts[0].codes))
    return [
        ScoredCut(
            own,
            dataset,
            metric,
            measure or str(metric),
            values,
            {"Size": own.sizes, str(metric): values},
            threshold,
        )
        for own, values in zip(cuts, figures, strict=True)
    ]


def score_gaps(
    cuts: Sequence[Sequence[Slicing]],
    datasets: Sequence[str],
    scores: Sequence[GroupScorer],
    metric: Metric,
    threshold: float | None,
    *,
    against_overall: bool,
) -> list[ScoredCut]:
    """Like `score_cuts` for test minus train, given both sides of each cut and scorer."""
    if threshold is None and against_overall:
        threshold = overall(scores[1], len(cuts[0][1].codes)) - overall(
            scores[0], len(cuts[0][0].codes)
        )
    scored = []
    for sides in cuts:
        columns: dict[str, NDArray[Any]] = {}
        for role, segments, scorer in zip(("train", "test"), sides, scores, strict=True):
            columns[f"{role}-Size"] = segments.sizes
            columns[f"{role}-{metric}"] = scorer(segments.codes, len(segments))
        gap = columns["GAP"] = columns[f"test-{metric}"] - columns[f"train-{metric}"]
        measure = f"{metric} gap ({datasets[1]} − {datasets[0]})"
        scored.append(ScoredCut(sides[1], datasets[1], metric, measure, gap, columns, threshold))
    return scored


def entries(
    scored: Sequence[ScoredCut], like: Sequence[ScoredCut] | None = None
) -> list[dict[str, Any]]:
    """Return a result's value: worst first, or in the order in which `like` is."""
    return [scored[part].entry(cell) for part, cell in _worst_first(like or scored)]


def table(scored: Sequence[ScoredCut], like: Sequence[ScoredCut] | None = None) -> pd.DataFrame:
    """Return a result's table, in the order of `entries`."""
    rows = [scored[part].row(cell) for part, cell in _worst_first(like or scored)]
    # As objects, so that the level 1 does not turn into 1.0 beside another feature's 0.5.
    kept = [name for name in rows[0] if name.startswith("Segment")]
    frame = pd.DataFrame(rows)
    for name in kept:
        frame[name] = pd.Series([row[name] for row in rows], dtype=object)
    return frame


def _worst_first(scored: Sequence[ScoredCut]) -> list[tuple[int, int]]:
    cells = [(part, cell) for part, each in enumerate(scored) for cell in range(len(each.values))]
    values = np.concatenate([each.values for each in scored])
    return [cells[position] for position in order_by_badness(scored[0].metric, values)]


def chart(scored: ScoredCut) -> Chart:
    """Draw one feature's segments as bars, or a pair's as a grid, with the weak ones marked."""
    segments = scored.segments
    shown, note = _largest(segments)
    title = f"{scored.measure} by {' and '.join(map(str, segments.columns))}{note}"
    if len(segments.columns) == 2:
        across, down = zip(*(segments.labels[cell] for cell in shown), strict=True)
        return plots.marked_grid(
            across,
            down,
            scored.values[shown],
            scored.weak[shown],
            title=title,
            subtitle=" ".join([*(f"{rule}." for rule in scored.rules), "Weak cells are outlined."]),
            x_title=str(segments.columns[0]),
            y_title=str(segments.columns[1]),
            value_title=scored.measure,
        )
    sizes = segments.sizes
    return plots.marked_bars(
        [f"{plots.shortened(segments.labels[cell][0])} (n={sizes[cell]:,})" for cell in shown],
        scored.values[shown],
        scored.weak[shown],
        title=title,
        label_title=str(segments.columns[0]),
        value_title=scored.measure,
        rules=scored.rules,
    )


def comparison_chart(by_model: Mapping[str, ScoredCut]) -> Chart:
    """Draw one line per model over one feature's segments."""
    first = next(iter(by_model.values()))
    shown, note = _largest(first.segments)
    feature = str(first.segments.columns[0])
    lines = charts.line(
        [first.segments.labels[cell][0] for cell in shown] * len(by_model),
        np.concatenate([scored.values[shown] for scored in by_model.values()]),
        series=[name for name in by_model for _ in shown],
        title=f"{first.measure} by {feature}{note}",
        x_title=feature,
        y_title=first.measure,
        rules=first.rules,
        points=True,
    )
    return plots.with_slanted_labels(lines, len(shown))


def _largest(segments: Slicing) -> tuple[Ints, str]:
    """Choose the cells to draw: each feature's largest bins, if it has too many to read."""
    sizes = segments.sizes.reshape(segments.shape[0], -1)
    kept = [np.sort(np.argsort(-sizes.sum(axis), kind="stable")[:_MOST_SHOWN]) for axis in (1, 0)]
    cells = (kept[0][:, np.newaxis] * sizes.shape[1] + kept[1]).ravel()
    return cells, "" if len(cells) == sizes.size else f" (largest {len(cells)} of {sizes.size:,})"
