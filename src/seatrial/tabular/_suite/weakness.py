"""Weak regions in the plane of geometry and information."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._arrays import Bools, Floats
from seatrial._errors import require_choice
from seatrial._render import charts
from seatrial._sizes import MOST_TREES, require_limited, require_size
from seatrial.tabular._core.bins import quantile_bins
from seatrial.tabular._core.distances import js_divergence
from seatrial.tabular._core.drift import pooled_shift
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.readings import LABELS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import classifier_plots, geometry, plots
from seatrial.tabular._diagnose.weakness import (
    WeaknessGrid,
    information_scores,
    score_grid,
    weak_cells,
)
from seatrial.tabular._suite.base import SuiteBase, recorded, warn
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.result import ValidationResult

_MOST_CELLS = 100**2
_SIDES = ["Weak", "Remaining"]


class WeaknessMethods(SuiteBase):
    @recorded
    def diagnose_weakness_region(
        self,
        train_dataset: str = "train",
        test_dataset: str = "test",
        metric: MetricArgument = None,
        geometry_method: str = "arf",
        bins: int = 10,
        weak_fraction: float = 0.2,
        top_n_features: int = 10,
        min_count: int = 20,
        geometry_n_estimators: int = 120,
        geometry_max_depth: int = 12,
        geometry_min_samples_leaf: int = 20,
        geometry_num_trees: int = 30,
        geometry_max_iters: int = 10,
        mi_n_estimators: int = 200,
        mi_max_depth: int = 0,
        mi_min_samples_leaf: int = 10,
        mi_n_splits: int = 5,
        random_state: int = 0,
    ) -> ValidationResult:
        """Score the model on a grid of how typical rows are by how informative they are.

        Both scores are fitted on the train split, and neither reads a test label. The worst cells
        are called weak whatever the model's quality, so this describes and does not judge.

        Parameters
        ----------
        train_dataset, test_dataset : str
        metric : str or callable, optional
            By default ACC or MSE.
        geometry_method : {"arf", "carf"}, default="arf"
            The log density under an adversarial random forest; or the chance that a row is real,
            against rows with each feature shuffled apart, which measures typical dependence.
        bins : int, default=10
            The quantile bins of each score, cut on each split by itself.
        weak_fraction : float, default=0.2
            The share of scored test cells that is weak.
        top_n_features : int, default=10
            How many features to draw, by Jensen-Shannon divergence between weak and other rows.
        min_count : int, default=20
            A cell with fewer rows is not scored.
        geometry_n_estimators, geometry_max_depth, geometry_min_samples_leaf : int
            The forest of ``"carf"``.
        geometry_num_trees, geometry_max_iters : int
            The trees and the most rounds of ``"arf"``.
        mi_n_estimators, mi_max_depth, mi_min_samples_leaf, mi_n_splits : int
            The forests and folds that estimate KL(P(y|x) || P(y)). A depth of 0 is unlimited.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            The table has a row per populated cell. ``value`` holds ``geometry_scores``,
            ``mi_scores``, ``bins`` and ``heatmaps``, each for ``"train"`` and ``"test"``, then
            ``weak_bins``, ``js_rankings``, ``mi_importance`` and the weak rows' ``data_info``.

        Notes
        -----
        The grid does not tell one tail of a feature from the other. If the noisy feature also
        drives the prediction, another strong feature can outrank it. Each tree draws at most 10,000
        rows for geometry and 4,000 for information.

        References
        ----------
        Watson, Blesch, Kapar and Wright (2023), "Adversarial random forests for density estimation
        and generative modeling", AISTATS.

        Examples
        --------
        A fifth of the 25 cells is weak, whatever the model.

        >>> from seatrial.examples import loan_suite
        >>> regions = loan_suite().diagnose_weakness_region(
        ...     bins=5, min_count=1, geometry_num_trees=5, geometry_max_iters=1, mi_n_estimators=5
        ... )
        >>> len(regions.value["weak_bins"])
        5
        """
        model, (train, test) = self._model(), self._both(train_dataset, test_dataset)
        chosen = self._metric(metric or ("MSE" if self._classes is None else "ACC"), test)
        require_choice(geometry_method, ("arf", "carf"), argument="geometry_method")
        n_cells = require_count(bins, "bins") ** 2
        require_size(n_cells, _MOST_CELLS, self.max_size, f"bins={bins} makes {n_cells:,} cells")
        trees = partial(require_limited, limit=MOST_TREES, max_size=self.max_size)
        require_number(weak_fraction, "weak_fraction", "(0, 1]")
        require_count(top_n_features, "top_n_features")
        require_count(min_count, "min_count", least=0)
        shapes: dict[str, dict[str, Any]] = {
            "carf": {
                "n_estimators": trees(geometry_n_estimators, "geometry_n_estimators"),
                "max_depth": require_count(geometry_max_depth, "geometry_max_depth", least=0)
                or None,
                "min_samples_leaf": require_count(
                    geometry_min_samples_leaf, "geometry_min_samples_leaf"
                ),
            },
            "arf": {
                "n_estimators": trees(geometry_num_trees, "geometry_num_trees"),
                "max_iters": require_count(geometry_max_iters, "geometry_max_iters", least=0),
            },
        }
        forests = {
            "n_estimators": trees(mi_n_estimators, "mi_n_estimators"),
            "max_depth": require_count(mi_max_depth, "mi_max_depth", least=0) or None,
            "min_samples_leaf": require_count(mi_min_samples_leaf, "mi_min_samples_leaf"),
            "n_splits": require_count(mi_n_splits, "mi_n_splits", least=2),
        }
        outputs = self._predict(model, train, chosen), self._predict(model, test, chosen)

        rng = np.random.default_rng(random_state)
        shape = shapes[geometry_method]
        placed, importance = self._place(train, test, geometry_method, shape, forests, rng)
        grids = {
            role: score_grid(split, f, *scores, metric=chosen, n_bins=bins, min_count=min_count)
            for role, split, f, scores in zip(
                ("train", "test"), (train, test), outputs, placed, strict=True
            )
        }
        weak = weak_cells(chosen, grids["test"].scores, weak_fraction, rng)
        if not weak.any():
            warn(f"No test cell could be scored with min_count={min_count}. Use fewer bins.")
        in_weak = weak.ravel()[grids["test"].cells]
        shifts = {
            name: pooled_shift(
                column[in_weak], column[~in_weak], "quantile", 10, test.has_levels(name)
            )
            for name, column in test.masked[list(test.features)].items()
        }
        divergence = _ranked({name: js_divergence(*each.counts) for name, each in shifts.items()})
        top = divergence.head(top_n_features)
        figures = _grid_charts(grids, weak, str(chosen)) | _ranking_charts(
            top, importance.head(top_n_features)
        )
        figures |= {("distribution", name): shifts[name].chart(_SIDES) for name in top.index}
        if not model.has_scores_only:
            figures |= self._confusions(test, self._predict(model, test, LABELS), in_weak)
        value = {
            "geometry_scores": {role: grid.geometry for role, grid in grids.items()},
            "mi_scores": {role: grid.information for role, grid in grids.items()},
            "bins": {role: grid.edges for role, grid in grids.items()},
            "heatmaps": {role: grid.scores for role, grid in grids.items()},
            "weak_bins": [tuple(cell) for cell in np.argwhere(weak).tolist()],
            "js_rankings": {"Name": list(divergence.index), "Divergence": divergence.tolist()},
            "mi_importance": {"Name": list(importance.index), "Importance": importance.tolist()},
            "data_info": test.data_info(in_weak, "Weak Segments"),
        }
        return ValidationResult(
            value=value, table=_table(grids, weak, str(chosen)), options=figures
        )

    def _place(
        self,
        train: Rows,
        test: Rows,
        method: str,
        shape: Mapping[str, Any],
        forests: Mapping[str, Any],
        rng: np.random.Generator,
    ) -> tuple[list[tuple[Floats, Floats]], pd.Series[float]]:
        """Return each split's geometry and information scores, and the features' importance."""
        encoder = Encoder.of(train)
        fitted, new = encoder.encode(train.frame), encoder.encode(test.frame)
        target = pd.Series(train.y)
        labels = quantile_bins(target, 10).codes(target) if self._classes is None else train.y
        measure = geometry.density_scores if method == "arf" else geometry.dependence_scores
        typical = measure(encoder, fitted, new, rng, n_jobs=self.n_jobs, **shape)
        *telling, gains = information_scores(
            fitted, labels, train.weight, new, rng, n_jobs=self.n_jobs, **forests
        )
        # A row in both splits keeps its held-out scores, or its label would leak into them.
        in_train = test.positions_in(train)
        for on_train, on_test in (typical, telling):
            on_test[in_train >= 0] = on_train[in_train[in_train >= 0]]
        shares = dict(zip(encoder.features, encoder.shares_by_feature(gains), strict=True))
        return list(zip(typical, telling, strict=True)), _ranked(shares)

    def _confusions(self, test: Rows, f: Floats, in_weak: Bools) -> dict[Any, Any]:
        if (classes := self._classes) is None:
            return {}
        return {
            ("confusion_matrix", side): classifier_plots.confusion(
                test.take(np.flatnonzero(rows)), f[rows], classes, f"the {side} rows"
            )
            for side, rows in (("weak", in_weak), ("remaining", ~in_weak))
        }


def _ranked(values: Mapping[Any, float]) -> pd.Series[float]:
    return pd.Series(values).sort_values(ascending=False, kind="stable")


def _table(grids: Mapping[str, WeaknessGrid], weak: Bools, metric: str) -> pd.DataFrame:
    cells = np.nonzero(grids["train"].counts + grids["test"].counts)
    return pd.DataFrame(
        {
            "Geometry Bin": cells[0],
            "MI Bin": cells[1],
            f"{metric} (Train)": grids["train"].scores[cells],
            f"{metric} (Test)": grids["test"].scores[cells],
            "Sample Count": grids["test"].counts[cells],
            "Is Weak": weak[cells],
        }
    )


def _grid_charts(grids: Mapping[str, WeaknessGrid], weak: Bools, metric: str) -> dict[Any, Any]:
    across, down = np.indices(weak.shape).reshape(2, -1).tolist()
    figures: dict[Any, Any] = {
        ("performance", role): plots.marked_grid(
            across,
            down,
            grid.scores.ravel(),
            weak.ravel(),
            title=f"{metric} by region, on {role}",
            subtitle="Cells that are weak on test are outlined.",
            x_title="Geometry bin (unusual to typical)",
            y_title="Information bin (low to high)",
            value_title=metric,
        )
        for role, grid in grids.items()
    }
    scores = {
        "geometry": [pd.Series(grid.geometry, name="geometry score") for grid in grids.values()],
        "mi": [pd.Series(grid.information, name="information score") for grid in grids.values()],
    }
    for name, (on_train, on_test) in scores.items():
        figures["scores", name] = pooled_shift(on_train, on_test, "uniform", 12, False).chart(
            list(grids)
        )
    return figures


def _ranking_charts(divergence: pd.Series[float], importance: pd.Series[float]) -> dict[Any, Any]:
    rankings = {
        "js_divergence": (divergence, "What sets the weak rows apart", "Jensen-Shannon divergence"),
        "mi_importance": (importance, "What informs on the target", "Share of impurity decrease"),
    }
    return {
        name: charts.bar(
            values.index, values, title=title, label_title="Feature", value_title=measure
        )
        for name, (values, title, measure) in rankings.items()
    }
