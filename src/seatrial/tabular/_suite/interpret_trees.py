"""The interpret_* methods for a single decision tree."""

from __future__ import annotations

from typing import Any

import pandas as pd

from seatrial.tabular._interpret.diagram import Diagram
from seatrial.tabular._interpret.tree_chart import tree_diagram
from seatrial.tabular._suite.base import SuiteBase, recorded
from seatrial.tabular._suite.explain_base import row_position
from seatrial.tabular._suite.interpret_base import read_model
from seatrial.tabular._suite.result import ValidationResult


class TreeMethods(SuiteBase):
    @recorded
    def interpret_global_tree(self) -> ValidationResult:
        """Draw a single decision tree.

        Returns
        -------
        ValidationResult
            ``value["nodes"]`` lists each node's ``id``, ``depth``, ``rule``, ``count`` of rows
            when fitted, ``value``, and children: ``left`` where the rule holds, else ``right``.

        Notes
        -----
        Rules are in raw units. Where a feature has gaps on train, its rules say which way those go,
        also behind an imputer. Over 64 leaves, the figure shows only the top levels.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> root = rent_suite("tree").interpret_global_tree().value["nodes"][0]
        >>> root["rule"], root["count"]
        ('area ≤ 83.5', 1000)
        """
        nodes = read_model(self, ["tree"], "explain_pdp", Diagram, needs_class=False).nodes()
        return ValidationResult(
            key="interpret_tree_global",
            value={"nodes": nodes},
            table=_node_table(nodes),
            options={None: tree_diagram(nodes, title="Decision tree")},
        )

    @recorded
    def interpret_local_tree(
        self, dataset: str = "test", sample_index: int = 0
    ) -> ValidationResult:
        """Draw one row's way through a single decision tree.

        Returns
        -------
        ValidationResult
            ``value`` has the ``nodes`` of `interpret_global_tree`, and the ids on the ``path``
            from the root. ``table`` has the nodes of the path.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> path = rent_suite("tree").interpret_local_tree(sample_index=3).table
        >>> path["rule"].dropna().tolist()
        ['area ≤ 83.5', 'central ≤ 0.5']
        """
        tree = read_model(self, ["tree"], "explain_shap", Diagram, needs_class=False)
        split = self._split(dataset)
        row = row_position(split, sample_index)
        nodes, path = tree.nodes(), tree.path(split.X.iloc[[row]])
        title = f"Path of row {row} of {dataset}"
        return ValidationResult(
            key="interpret_tree_local",
            value={"nodes": nodes, "path": path},
            table=_node_table([nodes[i] for i in path]),
            options={None: tree_diagram(nodes, title=title, path=path)},
        )


def _node_table(nodes: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(nodes).astype({"left": "Int64", "right": "Int64"}).set_index("id")
