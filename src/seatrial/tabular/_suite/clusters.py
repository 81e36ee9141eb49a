"""Clusters of rows with like errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats, Ints
from seatrial._errors import require_choice
from seatrial._progress import progress
from seatrial._render import charts
from seatrial._sizes import MOST_TREES, require_limited, require_room, require_size
from seatrial._stats.means import group_means
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.metrics import Metric, group_scorer, weighted_mean
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots
from seatrial.tabular._diagnose.clusters import (
    BLOCK,
    ClusterAssigner,
    ClusterSettings,
    assign,
    holdout_lift,
)
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.reliability import (
    conformal_by_model,
    plan_calibration,
)
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.robustness import Noise, noisy_outputs, one_level

_RESPONSES = (
    "abs_residual",
    "sq_residual",
    "abs_residual_perturb",
    "sq_residual_perturb",
    "pi_width",
)
_RESPONSE_OPTIONS = ("n_repeats", "perturb_features", "perturb_method", "noise_level", "alpha")
# The "rf" method holds a distance for each pair of sampled rows.
_MOST_DISTANCES = 20_000**2


@dataclass(frozen=True, eq=False)
class _Clustering:
    """Clustered rows. `means` is each cluster's mean response, highest first."""

    rows: Rows
    labels: Ints
    means: pd.Series[float]
    shared_value: dict[str, Any]

    def scores(self, metric: Metric, f: Floats) -> pd.Series[float]:
        scorer = group_scorer(metric, self.rows.y, f, self.rows.weight)
        return pd.Series(scorer(self.labels, self.labels.max() + 1))[self.means.index]

    @property
    def sizes(self) -> pd.Series[int]:
        return pd.Series(np.bincount(self.labels))[self.means.index]

    def value(self, scores: pd.Series[float]) -> dict[str, Any]:
        clusters = {
            k: {"score": score, "data_info": self.rows.data_info(self.labels == k, f"Cluster-{k}")}
            for k, score in scores.sort_index().to_dict().items()
        }
        return {**self.shared_value, "clusters": clusters, "cluster": clusters}

    def figures(self, scores: Mapping[str, pd.Series[float]], metric: str) -> dict[Any, Any]:
        importance = self.shared_value["feature_importance"]
        return {
            "cluster_performance": self.bars(scores, metric),
            "feature_importance": charts.bar(
                importance["Name"],
                importance["Importance"],
                title="Features that explain the errors",
                label_title="Feature",
                value_title="Share of split gain",
            ),
        }

    def bars(
        self,
        series: Mapping[str, pd.Series[float]],
        measure: str,
        rules: charts.Rules | None = None,
    ) -> charts.Chart:
        labels = [f"{k} (n={size:,})" for k, size in self.sizes.items()]
        return plots.grouped_bars(
            {name: dict(zip(labels, values, strict=True)) for name, values in series.items()},
            title=f"{measure} by cluster",
            label_title="Cluster",
            value_title=measure,
            rules=rules,
        )


class ClusterMethods(SuiteBase):
    @recorded
    def diagnose_residual_cluster(
        self,
        dataset: str = "test",
        response_type: str = "abs_residual",
        metric: MetricArgument = None,
        n_clusters: int = 10,
        cluster_method: str = "ltc",
        kmedoids_method: str = "pam",
        sample_size: int = 2000,
        n_estimators: int = 100,
        max_depth: int = 5,
        random_state: int = 0,
        n_repeats: int = 10,
        perturb_features: str | tuple[str, ...] | None = None,
        perturb_method: str = "normal",
        noise_level: float = 0.1,
        alpha: float = 0.1,
        *,
        response_kwargs: Mapping[str, Any] | None = None,
    ) -> ValidationResult:
        """Group the rows by how an auxiliary model explains their errors.

        The clusters are fitted to the errors that they report, so the worst looks bad even on
        pure noise. Judge by ``value["holdout_lift"]``, which is about 1 on noise.

        Parameters
        ----------
        dataset : str, default="test"
        response_type : str, default="abs_residual"
            What is explained: ``"abs_residual"``, ``"sq_residual"``, either with ``"_perturb"``
            for its mean under noise, or ``"pi_width"``, the conformal width of the half of the
            rows that is evaluated.
        metric : str or callable, optional
            By default AUC or MSE. It is always of the unperturbed predictions.
        n_clusters : int, default=10
            There are fewer if the auxiliary model tells fewer kinds of row apart.
        cluster_method : {"ltc", "rf"}, default="ltc"
            K-means on each row's path through the stages of a booster, or k-medoids on how often
            rows share a leaf of a forest.
        kmedoids_method : {"pam", "alternate"}, default="pam"
        sample_size : int, default=2000
            The rows among which medoids are sought. Every row is then assigned.
        n_estimators, max_depth : int
            The size of the booster or forest.
        random_state : int, default=0
        n_repeats, perturb_features, perturb_method, noise_level
            As in `diagnose_robustness`.
        alpha : float, default=0.1
            As in `diagnose_reliability`.
        response_kwargs : mapping, optional
            Any of the five arguments above, which it overrides.

        Returns
        -------
        ValidationResult
            The table lists the clusters, highest mean response first. ``value`` holds
            ``clusters`` (each one's ``score`` and ``data_info``), ``holdout_lift``,
            ``feature_importance``, the rows (``cluster_X``, ``cluster_y``,
            ``cluster_sample_weight``, ``cluster_response``, ``Sample_ID``), ``cluster_labels``
            and ``cluster_pred_func``. The figures are ``"cluster_residual"``,
            ``"cluster_performance"`` and ``"feature_importance"``.

        References
        ----------
        Kaufman and Rousseeuw (1990), "Finding Groups in Data", for PAM.

        Examples
        --------
        The worst clusters stay bad on rows that did not choose them.

        >>> from seatrial.examples import rent_suite
        >>> clusters = rent_suite().diagnose_residual_cluster(n_clusters=3, n_estimators=10)
        >>> clusters.value["holdout_lift"] > 1.5
        True
        """
        model = self._model()
        chosen = self._metric(metric, self._split(dataset))
        settings = _settings(
            cluster_method, n_clusters, n_estimators, max_depth, kmedoids_method, sample_size
        )
        options = _options(
            [n_repeats, perturb_features, perturb_method, noise_level, alpha], response_kwargs
        )
        found = self._cluster(model, dataset, response_type, options, settings, random_state)
        scores = found.scores(chosen, self._predict(model, found.rows, chosen))
        mean = weighted_mean(found.shared_value["cluster_response"], found.rows.weight)
        means = found.bars({model.name: found.means}, f"Mean {response_type}", {"All rows": mean})
        return ValidationResult(
            key="diagnose_resilience_cluster",
            value=found.value(scores),
            table=pd.concat(
                [scores, found.sizes, found.means],
                axis=1,
                keys=[str(chosen), "Size", response_type],
            ),
            options={"cluster_residual": means, **found.figures({model.name: scores}, str(chosen))},
        )

    @recorded
    def compare_residual_cluster(
        self,
        dataset: str = "test",
        response_type: str = "abs_residual",
        metric: MetricArgument = None,
        n_clusters: int = 10,
        cluster_method: str = "ltc",
        kmedoids_method: str = "pam",
        sample_size: int = 2000,
        n_estimators: int = 100,
        max_depth: int = 5,
        random_state: int = 0,
        n_repeats: int = 10,
        perturb_features: str | tuple[str, ...] | None = None,
        perturb_method: str = "normal",
        noise_level: float = 0.1,
        alpha: float = 0.1,
        *,
        response_kwargs: Mapping[str, Any] | None = None,
    ) -> ValidationResult:
        """Score each model on the first model's clusters from `diagnose_residual_cluster`.

        The clusters are fitted to the first model's errors, which flatters the others.

        Examples
        --------
        The booster is the better in both clusters.

        >>> from seatrial.examples import rent_suite
        >>> clusters = rent_suite().compare_residual_cluster(n_clusters=2, n_estimators=10)
        >>> clusters.table.xs("MSE", axis=1, level=1).idxmin(axis=1).tolist()
        ['boosted', 'boosted']
        """
        models = self._models()
        chosen = self._metric(metric, self._split(dataset))
        settings = _settings(
            cluster_method, n_clusters, n_estimators, max_depth, kmedoids_method, sample_size
        )
        options = _options(
            [n_repeats, perturb_features, perturb_method, noise_level, alpha], response_kwargs
        )
        found = self._cluster(models[0], dataset, response_type, options, settings, random_state)
        outputs = self._predict_each(models, found.rows, chosen)
        scores = {name: found.scores(chosen, f) for name, f in outputs.items()}
        tables = {
            name: pd.DataFrame({str(chosen): own, "size": found.sizes})
            for name, own in scores.items()
        }
        return ValidationResult(
            value={name: found.value(own) for name, own in scores.items()},
            table=side_by_side(tables),
            options=found.figures(scores, str(chosen)),
        )

    def _cluster(
        self,
        model: BoundModel,
        dataset: str,
        response_type: str,
        options: Mapping[str, Any],
        settings: ClusterSettings,
        random_state: int,
    ) -> _Clustering:
        require_choice(response_type, _RESPONSES, argument="response_type")
        split = self._split(dataset)
        _require_room(settings, len(split), self.max_size)
        rows, response = self._response(model, split, response_type, options, random_state)
        if len(rows) < max(settings.n_clusters, 4):
            raise ValueError(f"{len(rows)} rows are too few for n_clusters={settings.n_clusters}.")
        encoder = Encoder.of(self._train_or(rows))
        X, rng = encoder.encode(rows.frame), np.random.default_rng(random_state)
        with progress("Clustering", 2) as advance:
            clusters = settings.fit(X, response, rows.weight, rng)
            advance()
            lift = holdout_lift(settings, X, response, rows.weight, rng)
        labels = assign(clusters, X)
        means = pd.Series(group_means(response, rows.weight, labels, settings.n_clusters))
        shares = pd.Series(encoder.shares_by_feature(clusters.gains), list(encoder.features))
        shares = shares.sort_values(ascending=False, kind="stable")
        value = {
            "feature_importance": {"Name": list(shares.index), "Importance": shares.tolist()},
            "cluster_X": rows.X.to_numpy(copy=True),
            "cluster_y": rows.frame[self._data._target].to_numpy(copy=True),
            "cluster_sample_weight": None if rows.weight is None else rows.weight.copy(),
            "cluster_response": response,
            "cluster_labels": labels,
            "cluster_pred_func": ClusterAssigner(encoder, clusters),
            "Sample_ID": rows.rows.copy(),
            "holdout_lift": lift,
        }
        ranked = means[np.unique(labels)].sort_values(ascending=False, kind="stable")
        return _Clustering(rows, labels, ranked, value)

    def _response(
        self,
        model: BoundModel,
        split: Rows,
        kind: str,
        options: Mapping[str, Any],
        random_state: int,
    ) -> tuple[Rows, Floats]:
        """Return the rows to cluster, and the size of each one's error."""
        if kind == "pi_width":
            plan = plan_calibration(
                self, split.name, split.name, 0.5, options["alpha"], 5, random_state
            )
            if np.isinf(width := conformal_by_model(self, [model], plan)[model.name].width).any():
                raise ValueError(f"{split.name!r} has too few rows for alpha={plan.alpha}.")
            return plan.evaluated, width
        target = self._one_target(split)
        if kind.endswith("_perturb"):
            noise = Noise(
                one_level(options["noise_level"], "noise_level"),
                options["n_repeats"],
                options["perturb_features"],
                options["perturb_method"],
                random_state,
            )
            [repeats] = noisy_outputs(self, [model], split, noise)[model.name].by_level.values()
        else:
            repeats = [self._predict(model, split)]
        errors = np.abs([target - self._one_score(f) for f in repeats])
        return split, np.mean(errors ** (2 if kind.startswith("sq_") else 1), axis=0)


def _settings(
    method: str, n_clusters: int, n_estimators: int, max_depth: int, medoids: str, sample_size: int
) -> ClusterSettings:
    require_choice(method, ("ltc", "rf"), argument="cluster_method")
    require_choice(medoids, ("pam", "alternate"), argument="kmedoids_method")
    return ClusterSettings(
        method,
        require_count(n_clusters, "n_clusters"),
        require_count(n_estimators, "n_estimators"),
        require_count(max_depth, "max_depth"),
        medoids,
        require_count(sample_size, "sample_size"),
    )


def _require_room(settings: ClusterSettings, n_rows: int, max_size: int) -> None:
    n_trees = require_limited(settings.n_estimators, "n_estimators", MOST_TREES, max_size)
    what = f"The rows' paths through {n_trees:,} trees"
    require_room(n_trees * min(n_rows, BLOCK), max_size, what, way_out="Lower n_estimators.")
    # More clusters than rows get a message of their own.
    if settings.n_clusters <= n_rows:
        what = f"The row positions of {settings.n_clusters:,} clusters"
        require_room(settings.n_clusters * n_rows, max_size, what, way_out="Lower n_clusters.")
    if settings.method == "rf":
        sampled = min(settings.sample_size, n_rows)
        what = f"A sample of {sampled:,} rows has {sampled**2:,} distances"
        require_size(sampled**2, _MOST_DISTANCES, max_size, what, way_out="Lower sample_size.")


def _options(given: Sequence[Any], overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    for name in overrides or ():
        require_choice(name, _RESPONSE_OPTIONS, argument="response_kwargs key")
    return dict(zip(_RESPONSE_OPTIONS, given, strict=True)) | dict(overrides or {})
