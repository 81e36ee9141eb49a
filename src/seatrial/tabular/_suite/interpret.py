"""The interpret_* methods: what a model does, read exactly from its own structure."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._sizes import MOST_TREES, require_limited
from seatrial.tabular._interpret.charts import importance_bars
from seatrial.tabular._interpret.diagram import Diagram
from seatrial.tabular._interpret.residuals import booster_options, fit_residual_model
from seatrial.tabular._interpret.tree_chart import tree_diagram
from seatrial.tabular._suite.base import SuiteBase, recorded
from seatrial.tabular._suite.dataset import DataSet
from seatrial.tabular._suite.explain_base import row_position
from seatrial.tabular._suite.interpret_base import read_model
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.store import REGRESSION


class InterpretMethods(SuiteBase):
    """Inherent interpretation. A model of the wrong kind raises, naming the method to use."""

    @recorded
    def interpret_global_tree(self) -> ValidationResult:
        """Draw a single decision tree.

        Returns
        -------
        ValidationResult
            ``value["nodes"]`` lists each node's ``id``, ``depth``, ``rule``, ``count`` of rows
            when fitted, ``value``, and children: ``left`` where the rule holds, else ``right``.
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

    @recorded
    def diagnose_residual_interpret(
        self,
        /,
        dataset: str = "test",
        n_estimators: int = 100,
        max_depth: int = 2,
        **xgb_kwargs: Any,
    ) -> ValidationResult:
        """Find the features that predict the size of the errors, by reading a booster of them.

        The booster is fitted to the absolute residuals of `dataset`. Its importances sum to 1
        even on pure noise, so they show where to look, and not that anything is wrong.

        Parameters
        ----------
        dataset : str, default="test"
        n_estimators : int, default=100
        max_depth : int, default=2
        **xgb_kwargs
            Keywords of scikit-learn's histogram boosting, or XGBoost's ``eta``, ``reg_lambda``,
            ``max_bin``, ``min_child_weight`` and ``colsample_bynode``.

        Returns
        -------
        ValidationResult
            ``value`` has ``Feature Importance`` and ``Effect Importance``, as from `interpret_fi`
            and `interpret_ei`, the booster as ``Model``, the residuals as ``DataSet``, and a
            ``TestSuite`` on both for further reading.
        """
        options = {
            "max_iter": require_limited(n_estimators, "n_estimators", MOST_TREES, self.max_size),
            "max_depth": require_count(max_depth, "max_depth"),
            **booster_options(xgb_kwargs),
        }
        model, split = self._model(), self._split(dataset)
        sizes = {dataset: np.abs(self._residual(model, split))}
        for name in [name for name in self._data._frames if name != dataset]:
            # Stored scores often cover only some splits, and a model may refuse another's rows.
            with suppress(ValueError):
                sizes[name] = np.abs(self._residual(model, self._split(name)))
        booster = fit_residual_model(self._train_or(split), split, sizes[dataset], options)
        data = _residual_data(self._data, split.features, sizes)
        name = f"{self.name}-residuals"
        suite = type(self)(data, booster, name=name, n_jobs=self.n_jobs, max_size=self.max_size)
        features, effects = suite.interpret_fi(dataset), suite.interpret_ei(dataset)
        scale = "absolute residual"
        return ValidationResult(
            value={
                "Model": booster,
                "DataSet": data,
                "TestSuite": suite,
                "Feature Importance": features.value,
                "Effect Importance": effects.value,
            },
            table=features.table,
            options={
                "feature_importance": importance_bars(
                    features.table, "Features of the errors", scale
                ),
                "effect_importance": importance_bars(effects.table, "Effects on the errors", scale),
            },
        )


def _node_table(nodes: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(nodes).astype({"left": "Int64", "right": "Int64"}).set_index("id")


def _residual_data(data: DataSet, features: Any, sizes: Mapping[str, Floats]) -> DataSet:
    """Return a copy of a data set whose target is `sizes`, and whose splits are their keys."""
    target = "abs_residual"
    while target in data.all_feature_names:
        target += "_"
    made = copy.deepcopy(data)
    made._frames = {name: made._frames[name].assign(**{target: own}) for name, own in sizes.items()}
    made._origins = {name: made._origins[name] for name in sizes}
    if "main" not in sizes:
        # Stored scores may leave out some rows, and then the first split must stand for all.
        first = next(iter(sizes))
        made._frames["main"], made._origins["main"] = made._frames[first], made._origins[first]
    made.set_target(target)
    made.set_task_type(REGRESSION)
    made.set_active_features(features)
    return made
