"""The interpret_* methods for the gates of a mixture of experts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._render import charts
from seatrial._words import count
from seatrial.tabular._core.metrics import group_scorer
from seatrial.tabular._interpret.experts import gate_dependence, gates
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._interpret.terms import row_values
from seatrial.tabular._suite.base import SuiteBase, recorded
from seatrial.tabular._suite.explain_base import row_position, sampled_rows
from seatrial.tabular._suite.interpret_base import (
    additive_parts,
    effect_grid,
    read_model,
)
from seatrial.tabular._suite.interpret_results import shape_result
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.result import ValidationResult


class MixtureMethods(SuiteBase):
    """`seatrial.models.MoERegressor` and `MoEClassifier`, whose experts are numbered from 0."""

    @recorded
    def interpret_local_moe_weights(
        self, dataset: str = "test", sample_index: int = 0
    ) -> ValidationResult:
        """Show each expert's share in the prediction of one row.

        Returns
        -------
        ValidationResult
            ``value`` has each expert's ``Name`` and ``Weight``, and the row's ``Features`` and
            their ``Values``.

        Examples
        --------
        The experts are centred on ages 10 and 40, and this flat is 32 years old.

        >>> from seatrial.examples import rent_suite
        >>> row = rent_suite("mixture").interpret_local_moe_weights(sample_index=3).value
        >>> [round(weight) for weight in row["Weight"]]
        [0, 1]
        """
        mixture, split = self._mixture("explain_shap"), self._split(dataset)
        row = row_position(split, sample_index)
        [shares] = gates(mixture, split.X.iloc[[row]])
        table = pd.DataFrame({"Name": [str(k) for k in range(len(shares))], "Weight": shares})
        own = {"Features": list(split.features), "Values": row_values(split.X, split.features, row)}
        title = f"Experts' shares in row {row} of {dataset}"
        chart = charts.bar(
            table["Name"], shares, title=title, label_title="Expert", value_title="Weight"
        )
        return ValidationResult(
            value={**table.to_dict("list"), **own}, table=table, options={None: chart}
        )

    @recorded
    def interpret_moe_cluster_analysis(
        self, dataset: str = "test", metric: MetricArgument = None
    ) -> ValidationResult:
        """Score the whole mixture on each cluster: the rows where that gate is the largest.

        Parameters
        ----------
        dataset : str, default="test"
        metric : str or callable, optional
            AUC or MSE by default.

        Returns
        -------
        ValidationResult
            ``value[k]`` has the cluster's ``size``, ``score``, ``center`` (a row of the model's
            ``centroids_``) and ``data_info``. The figure is ``"cluster_performance"``.

        References
        ----------
        Jacobs, Jordan, Nowlan and Hinton (1991), "Adaptive mixtures of local experts", Neural
        Computation.

        Examples
        --------
        The second cluster holds the older flats, whose rents are noisier.

        >>> from seatrial.examples import rent_suite
        >>> clusters = rent_suite("mixture").interpret_moe_cluster_analysis().value
        >>> clusters[1]["score"] > 2 * clusters[0]["score"]
        True
        """
        mixture = self._mixture("explain_pdp or diagnose_residual_cluster")
        split = self._split(dataset)
        chosen = self._metric(metric, split)
        centres = mixture.final.centroids_.to_numpy(copy=True)
        cluster = gates(mixture, split.X).argmax(axis=1)
        scorer = group_scorer(
            chosen, split.y, self._predict(self._model(), split, chosen), split.weight
        )
        scores, sizes = scorer(cluster, len(centres)), np.bincount(cluster, minlength=len(centres))
        value = {
            k: {
                "size": int(sizes[k]),
                "score": float(scores[k]),
                "center": centre,
                "data_info": split.data_info(cluster == k, f"Cluster-{k}"),
            }
            for k, centre in enumerate(centres)
        }
        chart = charts.bar(
            [f"{k} ({count(size, 'row')})" for k, size in enumerate(sizes)],
            scores,
            title=f"{chosen} by cluster",
            label_title="Cluster",
            value_title=str(chosen),
            rules={"overall": scorer(np.zeros_like(cluster), 1)[0]},
        )
        return ValidationResult(
            key="interpret_cluster_analysis",
            value=value,
            table=pd.DataFrame({str(chosen): scores, "Size": sizes}).rename_axis("Cluster"),
            options={"cluster_performance": chart},
        )

    @recorded
    def interpret_effects_moe_average(
        self,
        features: Any,
        dataset: str = "test",
        grid_size: int = 100,
        sample_size: int | None = 5000,
        random_state: int = 0,
    ) -> ValidationResult:
        """Average the experts' main effects, or pairs, by the gates' partial dependence.

        Parameters
        ----------
        features, dataset, grid_size
            As in `interpret_effects`.
        sample_size : int or None, default=5000
            The gates are averaged over at most this many random rows. None uses all.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            Laid out as `interpret_effects` is for a single model.

        Notes
        -----
        It leaves out differences in level between experts, which `explain_pdp` includes.

        Examples
        --------
        The largest flats cost about 1,000 more than the smallest.

        >>> from seatrial.examples import rent_suite
        >>> effect = rent_suite("mixture").interpret_effects_moe_average("area").value["Effect"]
        >>> round(float(effect[-1] - effect[0]), -3)
        1000.0
        """
        mixture, split = self._mixture("explain_pdp"), self._split(dataset)
        grid, codes = effect_grid(self, split, features, grid_size)
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        models = additive_parts(self, "explain_pdp")
        effects = np.array([grid.read(model) for model in models])
        shares = [gate_dependence(mixture, rows.X, rows.weight, grid.frame, t) for t in grid.terms]
        averaged = np.einsum("tkp,ktp->tp", shares, effects)
        result = shape_result(split, grid, averaged, models[0].scale, "Averaged effect")
        options = result.options if grid.is_batch else {None: next(iter(result.options.values()))}
        return replace(result, options=options, notes={**result.notes, **codes})

    def _mixture(self, instead: str) -> Opened:
        return read_model(self, ["mixture"], instead, _as_it_is, needs_class=False)


def _as_it_is(opened: Opened) -> Opened:
    return opened
