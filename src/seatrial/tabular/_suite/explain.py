"""The explain_* methods: what any model does, seen from outside."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np

from seatrial._sizes import (
    MOST_REPEATS,
    require_cells,
    require_cells_of_pairs,
    require_limited,
    require_pairs,
    require_points,
    require_resolution,
)
from seatrial.tabular._explain import ale, dependence, grids
from seatrial.tabular._explain.importance import permutation_importance
from seatrial.tabular._explain.paths import Job
from seatrial.tabular._explain.selection import select_effects
from seatrial.tabular._suite.base import recorded
from seatrial.tabular._suite.explain_base import (
    ExplainBase,
    feature_grids,
    sampled_rows,
    to_explain,
)
from seatrial.tabular._suite.explain_results import (
    effects_result,
    importance_result,
    interaction_result,
    joint_effect_result,
)
from seatrial.tabular._suite.metrics import fitting_metrics
from seatrial.tabular._suite.result import ValidationResult


class ExplainMethods(ExplainBase):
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

        Notes
        -----
        A source column is shuffled before any encoding in a pipeline, and all features get the same
        shuffles. For AUC, scores that agree to 11 digits are ties.

        References
        ----------
        Breiman (2001), "Random forests", Machine Learning.

        Examples
        --------
        From the least important to the most:

        >>> from seatrial.examples import rent_suite
        >>> importance = rent_suite().explain_pfi().value
        >>> [name for _, name in sorted(zip(importance["Importance"], importance["Name"]))]
        ['floor', 'age', 'central', 'area']
        """
        n_repeats = require_limited(n_repeats, "n_repeats", MOST_REPEATS, self.max_size)
        response = to_explain(self, "explain_pfi", None)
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

        Notes
        -----
        Missing is no grid point. The table of a batch has the columns ``Feature``, ``Value`` and
        ``Effect``. That of a pair has the first feature down and the second across.

        A bare tree model is asked which columns it takes as codes. Any other is tried on up to 40
        rows, with values between the observed ones. That can miss a code that barely matters, or
        consecutive codes that a wrapped LightGBM or XGBoost rounds down. Integers of 8 or 16 bits
        also keep to observed values when the table has ``float32`` columns: fractions would make a
        scaler work in double precision, which moves other columns across a tree's thresholds.

        References
        ----------
        Friedman (2001), "Greedy function approximation: a gradient boosting machine", Annals of
        Statistics.

        Examples
        --------
        Rent rises by 10 for each unit of area, on average.

        >>> from seatrial.examples import rent_suite
        >>> rent_suite().explain_pdp("area", grid_resolution=3).table.round(-1)
           Value  Effect
        0   30.0   210.0
        1   80.0   710.0
        2  130.0  1200.0
        """
        response = to_explain(self, "explain_pdp", self._positive_class(), response_method)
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

        Notes
        -----
        The edges are the distinct quantiles of the inverted distribution function, and bins are
        closed on the right. Rows that miss the feature are left out. Levels are ordered by how
        alike their rows are in the other features, unless the category is ordered, and each step is
        averaged over the rows of both its levels. In a pair, an empty cell copies the nearest
        filled one.

        References
        ----------
        Apley and Zhu (2020), "Visualizing the effects of predictor variables in black box
        supervised learning models", Journal of the Royal Statistical Society B.

        Examples
        --------
        Rent falls by 4 for each year of age.

        >>> from seatrial.examples import rent_suite
        >>> ale = rent_suite().explain_ale("age").value
        >>> round((ale["Effect"][-1] - ale["Effect"][0]) / (ale["Value"][-1] - ale["Value"][0]))
        -4
        """
        n_bins = require_resolution(grid_resolution, "grid_resolution", self.max_size)
        response = to_explain(self, "explain_ale", self._positive_class(), response_method)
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
        axes = {name: ale.AleAxis.of(rows, name, n_bins, self.max_size) for (name,) in effects}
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

        Notes
        -----
        It is ``Σ(PDjk − PDj − PDk)² / ΣPDjk²``, summed over rows snapped to their nearest grid
        point, with each term centred. Rows that miss either feature are left out. A pair whose
        effect is within the model's own rounding scores 0. The figure shows the top 30 pairs.

        A black box takes up to 100 predictions per row and pair: 126 million for 23 features at the
        defaults. Name fewer `features`, or lower `sample_size`.

        References
        ----------
        Friedman and Popescu (2008), "Predictive learning via rule ensembles", Annals of Applied
        Statistics.

        Examples
        --------
        The booster has found that area is worth more in the centre.

        >>> from seatrial.examples import rent_suite
        >>> pairs = rent_suite("boosted").explain_hstatistic(sample_size=200).table
        >>> pairs["area"].idxmax()
        'central'
        """
        response = to_explain(self, "explain_hstatistic", self._positive_class(), response_method)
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
