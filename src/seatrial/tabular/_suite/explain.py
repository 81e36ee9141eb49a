"""The explain_* methods: what any model does, seen from outside."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seatrial._sizes import (
    MOST_REPEATS,
    require_cells,
    require_cells_of_pairs,
    require_limited,
    require_local_features,
    require_pairs,
    require_points,
    require_resolution,
)
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import ale, dependence, grids, lime, paths, shapley
from seatrial.tabular._explain.engine import Engine, T
from seatrial.tabular._explain.importance import permutation_importance
from seatrial.tabular._explain.paths import Job, Notes
from seatrial.tabular._explain.response import Response
from seatrial.tabular._explain.selection import select_effects
from seatrial.tabular._suite.base import SuiteBase, recorded
from seatrial.tabular._suite.explain_base import (
    coded_features,
    feature_grids,
    row_position,
    sampled_rows,
)
from seatrial.tabular._suite.explain_results import (
    attribution_result,
    effects_result,
    importance_result,
    interaction_result,
    joint_effect_result,
)
from seatrial.tabular._suite.metrics import fitting_metrics
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.shap_paths import draw_background, exact_values
from seatrial.tabular._trees.ensemble import Unreadable


class ExplainMethods(SuiteBase):
    """Post-hoc explanations. Each result's ``notes`` say whether the trees were read, and why."""

    @recorded
    def explain_pfi(
        self,
        dataset: str = "test",
        sample_size: int | None = 5000,
        n_repeats: int = 10,
        random_state: int = 0,
    ) -> ValidationResult:
        """Rank features by the rise in MSE, or fall in AUC, when each one is shuffled.

        Parameters
        ----------
        dataset : str, default="test"
        sample_size : int or None, default=5000
            At most this many random rows are used. None uses all.
        n_repeats : int, default=10
            How many shuffles to average.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value`` has ``Name``, ``Importance`` (with negatives shown as 0) and the signed
            ``Raw``, in the order of the features.
        """
        n_repeats = require_limited(n_repeats, "n_repeats", MOST_REPEATS, self.max_size)
        response = self._to_explain("explain_pfi", all_classes=True)
        rng = np.random.default_rng(random_state)
        rows = sampled_rows(self, dataset, sample_size, rng)
        metric, seed = fitting_metrics(self._classes)[0], int(rng.integers(2**63))
        losses, notes = self._on_best_path(
            lambda engine: permutation_importance(engine, rows, metric, n_repeats, seed),
            Job("one", len(rows) * len(rows.features) * n_repeats),
            response,
            rows,
        )
        return importance_result(rows.features, losses.mean(axis=1), metric, notes)

    @recorded
    def explain_pdp(
        self,
        features: Any = None,
        dataset: str = "test",
        sample_size: int | None = 5000,
        percentiles: tuple[float, float] = (0, 1),
        grid_resolution: int = 20,
        response_method: str = "auto",
        random_state: int = 0,
    ) -> ValidationResult:
        """Show the mean response as one feature, or two, is set to each value of a grid.

        Parameters
        ----------
        features : name, pair of names, tuple of 1-tuples, or None
            One effect, a joint effect, or a batch of single effects. None is a batch of all.
        dataset : str, default="test"
        sample_size : int or None, default=5000
            At most this many random rows are used. None uses all.
        percentiles : pair of float, default=(0, 1)
            The quantiles at which a numerical grid starts and ends.
        grid_resolution : int, default=20
            The number of evenly spaced points. A feature with fewer values keeps its own.
        response_method : {"auto", "predict_proba", "decision_function"}, default="auto"
            What to explain of a classifier. "auto" takes probabilities where there are any.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value`` has the grid, ``Value``, and the uncentred ``Effect``; a batch has both
            under each feature. A pair has two grids, the first along axis 0 of the effect.
        """
        response = self._to_explain("explain_pdp", response_method)
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        effects, is_batch = select_effects(features, rows.features)
        ends = grids.require_percentiles(percentiles)
        names = itertools.chain(*effects)
        grid, codes = feature_grids(self, rows, names, grid_resolution, "grid_resolution", ends)
        titles = "Partial dependence", f"Mean {response.name}"
        if len(effects[0]) == 2:
            grids.require_values(grid.values())
            n_cells = require_cells(grid.values(), self.max_size, "grid_resolution")
            joint = partial(dependence.joint_dependence, grids=grid)
            job = Job("two", len(rows) * n_cells)
            surface, notes = self._on_best_path(joint, job, response, rows)
            return joint_effect_result(grid, surface, notes | codes, *titles)
        work = partial(dependence.partial_dependence, grids=grid)
        job = Job("one", len(rows) * sum(map(len, grid.values())))
        curves, notes = self._on_best_path(work, job, response, rows)
        return effects_result(rows, grid, curves, notes | codes, *titles, is_batch=is_batch)

    @recorded
    def explain_ale(
        self,
        features: Any = None,
        dataset: str = "test",
        sample_size: int | None = 5000,
        grid_resolution: int = 20,
        response_method: str = "auto",
        random_state: int = 0,
    ) -> ValidationResult:
        """Show accumulated local effects, which move each row only within its own bin.

        Parameters
        ----------
        features : name, pair of names, tuple of 1-tuples, or None
            As in `explain_pdp`. Both features of a pair must be numerical.
        dataset : str, default="test"
        sample_size : int or None, default=5000
            At most this many random rows are used. None uses all.
        grid_resolution : int, default=20
            The number of quantile bins.
        response_method : {"auto", "predict_proba", "decision_function"}, default="auto"
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value`` has the bin edges or ordered levels, ``Value``, and the centred ``Effect``,
            laid out as in `explain_pdp`. A pair's effect is their interaction alone.
        """
        n_bins = require_resolution(grid_resolution, "grid_resolution", self.max_size)
        response = self._to_explain("explain_ale", response_method)
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        effects, is_batch = select_effects(features, rows.features)
        titles = "Accumulated local effect", f"Change in {response.name}"
        if len(effects[0]) == 2:
            if categorical := [name for name in effects[0] if rows.has_levels(name)]:
                raise ValueError(
                    f"Two-way ALE needs numerical features, and {categorical[0]!r} is "
                    "categorical. Use explain_pdp for this pair."
                )
            edges = {name: grids.quantile_edges(rows.amounts(name), n_bins) for name in effects[0]}
            grids.require_values(edges.values())
            require_cells(edges.values(), self.max_size, "grid_resolution")
            joint = partial(ale.joint_local_effects, rows=rows, edges=edges)
            surface = self._on_best_path(joint, Job("predict", 4 * len(rows)), response, rows)
            return joint_effect_result(edges, *surface, *titles, diverging=True)
        axes = {name: ale.Axis.of(rows, name, n_bins, self.max_size) for (name,) in effects}
        points = {name: axis.points for name, axis in axes.items()}
        require_points(points.values(), self.max_size, "grid_resolution")
        work = partial(ale.local_effects, axes=axes, weight=rows.weight)
        found = self._on_best_path(work, Job("one", 2 * len(rows) * len(axes)), response, rows)
        return effects_result(rows, points, *found, *titles, is_batch=is_batch)

    @recorded
    def explain_hstatistic(
        self,
        features: Any = None,
        dataset: str = "test",
        sample_size: int | None = 5000,
        percentiles: tuple[float, float] = (0, 1),
        grid_resolution: int = 10,
        response_method: str = "auto",
        random_state: int = 0,
    ) -> ValidationResult:
        """Measure, for each pair of features, the share of their joint effect that is interaction.

        This is Friedman's H in its squared form: 0 for an additive pair, and 1 for a pair with
        no main effects. A pair whose joint effect is tiny can score high.

        Parameters
        ----------
        features : sequence of names, optional
            At least two. By default, all.
        dataset, sample_size, percentiles, grid_resolution, response_method, random_state
            As in `explain_pdp`.

        Returns
        -------
        ValidationResult
            ``value[a][b]`` is the statistic of a pair. ``table`` is the symmetric matrix.
        """
        response = self._to_explain("explain_hstatistic", response_method)
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        names = self._features(features, rows)
        if len(names) < 2:
            raise ValueError(f"features={features!r} gives one feature, and a pair needs two.")
        require_pairs(len(names), self.max_size)
        ends = grids.require_percentiles(percentiles)
        grid, codes = feature_grids(self, rows, names, grid_resolution, "grid_resolution", ends)
        job = Job("two", len(rows) * require_cells_of_pairs(grid.values(), self.max_size))
        snapped = {n: grids.snap(rows, n, grid[n]) for n in names}
        work = partial(
            dependence.h_statistics,
            grids=grid,
            snapped=snapped,
            weight=rows.weight,
            precision=response.model.precision,
        )
        statistics, notes = self._on_best_path(work, job, response, rows)
        return interaction_result(names, statistics, notes | codes)

    @recorded
    def explain_lime(
        self,
        dataset: str = "test",
        sample_index: int = 0,
        centered: bool = True,
        random_state: int = 0,
    ) -> ValidationResult:
        """Explain one prediction by a linear model fitted to 5,000 draws around its row.

        Parameters
        ----------
        dataset : str, default="test"
        sample_index : int, default=0
            The row's position within the split.
        centered : bool, default=True
            Whether effects are measured from the train mean, rather than from zero.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value`` has ``Name``, ``Value``, ``Effect`` and ``Coefficient``, which is per raw
            unit or, for a categorical feature, for having the row's level.
        """
        response = self._to_explain("explain_lime")
        split = self._split(dataset)
        row, train = _one_row(split, sample_index), self._train_or(split)
        require_local_features(len(response.model.features), self.max_size)
        # A feature that the model does not take would get a coefficient by chance alone.
        taken = row.X.columns.isin(response.model.features)
        coded, codes = coded_features(self, train, row.X.columns[taken])
        train = replace(train, categorical=train.categorical.union(coded))
        rng = np.random.default_rng(random_state)
        around = lime.Neighbourhood(row.X.loc[:, taken], train, rng)
        responses, notes = self._on_best_path(
            around.responses, Job("predict", lime.N_DRAWS), response, split
        )
        coefficient, effect = np.zeros((2, len(taken)))
        coefficient[taken], effect[taken] = around.fit(responses, centered=bool(centered))
        return attribution_result(
            "LIME", row, effect, response, notes | codes, Coefficient=coefficient.tolist()
        )

    @recorded
    def explain_shap(
        self,
        dataset: str = "test",
        sample_index: int = 0,
        baseline_dataset: str = "train",
        baseline_sample_index: int | None = None,
        baseline_sample_size: int | None = 500,
        random_state: int = 0,
    ) -> ValidationResult:
        """Share one prediction's distance from the baseline among the features.

        These are interventional Shapley values: exact up to 11 features, and wherever the response
        is the margin of a tree model, a linear model or an EBM. Otherwise they are Kernel SHAP.
        A feature that cannot matter gets 0, and is not counted.

        Parameters
        ----------
        dataset : str, default="test"
        sample_index : int, default=0
            The row's position within the split.
        baseline_dataset : str, default="train"
        baseline_sample_index : int, optional
            The position of a single row to compare with, in place of a random background.
        baseline_sample_size : int or None, default=500
            How many background rows to draw. None uses all.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value`` has ``Name``, ``Value`` and ``Effect``, and the ``Baseline`` to which the
            effects add to give the prediction.
        """
        response = self._to_explain("explain_shap")
        row = _one_row(self._split(dataset), sample_index)
        require_local_features(len(response.model.features), self.max_size)
        rng = np.random.default_rng(random_state)
        if baseline_sample_index is not None:
            baseline = self._split(baseline_dataset, "baseline_dataset")
            background = _one_row(baseline, baseline_sample_index, "baseline_sample_index")
        else:
            background = draw_background(self, baseline_dataset, baseline_sample_size, rng)
        playing = shapley.can_matter(row.X, background.X, set(response.model.features))
        # Listing every coalition of a few features is exact too, and never waits for a compiler.
        if playing.sum() > shapley.MOST_FEATURES_ENUMERATED:
            with contextlib.suppress(Unreadable):
                found = exact_values(self, response, row, background, of_response=True)
                effect = np.where(playing, found.values[:, 0], 0.0)
                return attribution_result(
                    "SHAP", row, effect, response, found.notes, Baseline=found.baseline
                )
        coalitions, weights = shapley.choose_coalitions(int(playing.sum()), rng)
        members = np.zeros((len(coalitions), len(playing)), dtype=bool)
        members[:, playing] = coalitions
        values, notes = self._on_best_path(
            lambda engine: engine.coalition_values(row.X, members),
            Job("coalitions", len(background) * len(coalitions)),
            response,
            background,
        )
        effect = np.zeros(len(playing))
        effect[playing] = shapley.shapley_values(coalitions, weights, values)
        return attribution_result("SHAP", row, effect, response, notes, Baseline=float(values[0]))

    def _to_explain(
        self, purpose: str, method: str = "auto", *, all_classes: bool = False
    ) -> Response:
        model = self._model()
        self._require_callable(model, purpose)
        return Response.choose(model, method, None if all_classes else self._positive_class())

    def _on_best_path(
        self, work: Callable[[Engine], T], job: Job, response: Response, rows: Rows
    ) -> tuple[T, Notes]:
        return paths.run(
            work,
            job,
            response,
            rows.X,
            rows.weight,
            n_jobs=self.n_jobs,
            known_rows=self._split(rows.name).X,
            remember=partial(self._remember, response.model),
        )


def _one_row(split: Rows, position: Any, argument: str = "sample_index") -> Rows:
    return replace(split.take(np.array([row_position(split, position, argument)])), weight=None)
