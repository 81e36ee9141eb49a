"""A single decision tree's nodes, with their rules in the user's names and units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.bins import MISSING
from seatrial.tabular._core.columns import as_numbers
from seatrial.tabular._interpret.final_columns import Column, FinalColumns
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._trees.ensemble import LEAF

Node = dict[str, Any]


class Diagram:
    """One of scikit-learn's decision trees, in its own numbering of nodes."""

    def __init__(self, opened: Opened) -> None:
        self._opened = opened
        design = FinalColumns(opened)
        values = design.values(opened.rows)
        self._inputs = [
            _Input.of(column, opened.rows[opened.features[j]], own)
            for column, j, own in zip(design.columns, design.source, values.T, strict=True)
        ]

    def nodes(self) -> list[Node]:
        """Describe every node. Rows that meet its rule go to ``left``.

        Its value is the prediction, or the probability of the class of interest or, if the
        model has none, of every class.
        """
        tree, target = self._opened.final.tree_, self._opened.target
        values = tree.value[:, 0]
        if values.shape[1] == 1 or target is not None:
            values = values[:, self._opened.output(values.shape[1])[0]]
        splits = zip(tree.feature, tree.threshold, tree.missing_go_to_left > 0, strict=True)
        fields = {
            "id": range(tree.node_count),
            "depth": (tree.compute_node_depths() - 1).tolist(),
            "rule": [None if i < 0 else self._inputs[i].rule(*rest) for i, *rest in splits],
            "count": tree.n_node_samples.tolist(),
            "value": values.tolist(),
            "left": [None if child == LEAF else child for child in tree.children_left.tolist()],
            "right": [None if child == LEAF else child for child in tree.children_right.tolist()],
        }
        return [dict(zip(fields, node, strict=True)) for node in zip(*fields.values(), strict=True)]

    def path(self, row: pd.DataFrame) -> list[int]:
        """Return the nodes that one row passes, from the root to its leaf."""
        # Up from the leaf, since decision_path sends every gap right in scikit-learn 1.6.
        final = self._opened.final
        left, right = final.tree_.children_left, final.tree_.children_right
        path: list[int] = final.apply(self._opened.final_inputs(row)).tolist()
        while path[0] != 0:
            path.insert(0, int(((left == path[0]) | (right == path[0])).argmax()))
        return path


@dataclass(frozen=True)
class _Input:
    """One of the tree's columns, on the train rows.

    Attributes
    ----------
    seen, raw : ndarray
        What the tree compares, in order, for each distinct value in the user's units.
    fill : float or None
        What the tree sees of a missing value: NaN, or an imputer's number. None if there is none.
    """

    column: Column
    seen: Floats
    raw: Floats
    fill: float | None

    @classmethod
    def of(cls, column: Column, feature: pd.Series[Any], values: Floats) -> _Input:
        seen = (column.slope * values + column.offset).astype(np.float32).astype(np.float64)
        missing = np.isnan(values) if column.kind == "other" else feature.isna().to_numpy()
        raw = as_numbers(feature) if column.kind == "number" else values
        present = np.flatnonzero(~missing)
        order = present[np.unique(column.slope * raw[present], return_index=True)[1]]
        fill = float(seen[missing][0]) if missing.any() else None
        return cls(column, seen[order], raw[order], fill)

    def rule(self, threshold: float, nan_goes_left: bool) -> str:
        column, fill = self.column, self.fill
        if np.isinf(threshold):
            return f"{column.name} is not missing"
        takes_missing = fill is not None and (
            nan_goes_left if np.isnan(fill) else fill <= threshold
        )
        if column.kind != "level":
            rule = f"{column.name} {'≤' if column.slope > 0 else '≥'} {self._cut(threshold)}"
            return f"{rule} or missing" if takes_missing else rule
        feature = column.name.removesuffix(f"={column.level}")
        if column.level is MISSING:
            return f"{feature} is not missing"
        rule = f"{feature} ≠ {column.level}"
        return rule if takes_missing or fill is None else f"{rule} and not missing"

    def _cut(self, threshold: float) -> str:
        """Write a threshold in the tree's seven digits, unless those part the rows otherwise."""
        text = f"{(threshold - self.column.offset) / self.column.slope:.7g}"
        n_left = np.searchsorted(self.seen, threshold, side="right")
        if not 0 < n_left < len(self.seen):
            return text
        last, first = self.raw[n_left - 1 : n_left + 1]
        is_between = 0 <= (float(text) - last) / (first - last) < 1
        return text if is_between else f"{(last + first) / 2:.15g}"
