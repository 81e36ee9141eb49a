"""A single decision tree's nodes, with their rules in the user's names and units."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial.tabular._diagnose.binning import MISSING
from seatrial.tabular._interpret.design import Column, Design
from seatrial.tabular._interpret.subject import Subject
from seatrial.tabular._trees.ensemble import LEAF

Node = dict[str, Any]


class Diagram:
    """One of scikit-learn's decision trees, in its own numbering of nodes."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        design = Design(subject)
        self._columns = design.columns
        self._has_missing = np.asarray(np.isnan(design.values(subject.rows)).any(axis=0))

    def nodes(self) -> list[Node]:
        """Describe every node. Rows that meet its rule go to ``left``.

        Its value is the prediction, or the probability of the class of interest or, if the
        subject has none, of every class.
        """
        tree, target = self._subject.final.tree_, self._subject.target
        values = tree.value[:, 0]
        if values.shape[1] == 1 or target is not None:
            values = values[:, self._subject.output(values.shape[1])[0]]
        missing_left = (tree.missing_go_to_left > 0) & self._has_missing[tree.feature.clip(0)]
        splits = zip(tree.feature, tree.threshold, missing_left, strict=True)
        fields = {
            "id": range(tree.node_count),
            "depth": (tree.compute_node_depths() - 1).tolist(),
            "rule": [None if i < 0 else _rule(self._columns[i], *rest) for i, *rest in splits],
            "count": tree.n_node_samples.tolist(),
            "value": values.tolist(),
            "left": [None if child == LEAF else child for child in tree.children_left.tolist()],
            "right": [None if child == LEAF else child for child in tree.children_right.tolist()],
        }
        return [dict(zip(fields, node, strict=True)) for node in zip(*fields.values(), strict=True)]

    def path(self, row: pd.DataFrame) -> list[int]:
        """Return the nodes that one row passes, from the root to its leaf."""
        passed = self._subject.final.decision_path(self._subject.final_inputs(row))
        return sorted(passed.indices.tolist())


def _rule(column: Column, threshold: float, takes_missing: bool) -> str:
    if np.isinf(threshold):
        return f"{column.name} is not missing"
    if column.kind == "level":
        feature = column.name.removesuffix(f"={column.level}")
        return (
            f"{feature} is not missing"
            if column.level is MISSING
            else f"{feature} ≠ {column.level}"
        )
    # The tree compares in single precision, which has seven digits.
    cut = (threshold - column.offset) / column.slope
    rule = f"{column.name} {'≤' if column.slope > 0 else '≥'} {cut:.7g}"
    return f"{rule} or missing" if takes_missing else rule
