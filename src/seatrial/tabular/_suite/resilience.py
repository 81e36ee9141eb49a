"""Performance on the most adverse rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count, require_numbers
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._render import charts
from seatrial._sizes import require_room
from seatrial.tabular._core.metrics import Metric, group_scorer
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import resilience
from seatrial.tabular._diagnose.ranking import count_of, highest_first
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.result import ValidationResult

_METHODS = ("worst-sample", "worst-cluster", "outer-sample", "hard-sample")
_ALPHAS = tuple(tenths / 10 for tenths in range(1, 11))


class ResilienceMethods(SuiteBase):
    @recorded
    def diagnose_resilience(
        self,
        dataset: str = "test",
        method: str = "worst-sample",
        metric: MetricArgument = None,
        alphas: tuple[float, ...] | None = None,
        n_clusters: int = 10,
        random_state: int = 0,
    ) -> ValidationResult:
        """Rank the rows from most to least adverse, and score each top fraction.

        Parameters
        ----------
        dataset : str, default="test"
        method : {"worst-sample", "worst-cluster", "outer-sample", "hard-sample"}
            Rank by the size of the residual; by the score of the row's k-means cluster; by
            Mahalanobis distance from the train centre; or by the chance that an auxiliary booster
            gets the row wrong. The first selects on the outcome, so even a perfectly calibrated
            model scores an AUC near 0 on its top fraction.
        metric : str or callable, optional
            By default AUC or MSE.
        alphas : tuple of float, optional
            The fractions, in (0, 1]. By default 0.1, 0.2, ..., 1.0.
        n_clusters : int, default=10
            For ``"worst-cluster"``.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``value[alpha]`` holds the ``score`` and the ``data_info`` of that fraction.

        Notes
        -----
        Pooling clusters can raise AUC above that of each. Rare levels are far from the centre.
        ``"hard-sample"`` ignores the model on trial.

        Distances and auxiliary models use the active features: numbers median-filled and
        standardised, and categories one-hot, with the levels beyond the 64 most frequent pooled.
        They are fitted on the train split or, if there is none, on the analysed one.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> rent_suite().diagnose_resilience(metric="MAE", alphas=(0.1, 1.0)).table.round(-1)
               MAE
        0.1  220.0
        1.0   70.0
        """
        model = self._model()
        values, tables = self._resilience(
            [model], dataset, method, metric, alphas, n_clusters, random_state
        )
        figures = {None: _chart(tables, method)}
        return ValidationResult(value=values[model.name], table=tables[model.name], options=figures)

    @recorded
    def compare_resilience(
        self,
        dataset: str = "test",
        method: str = "worst-sample",
        metric: MetricArgument = None,
        alphas: tuple[float, ...] | None = None,
        n_clusters: int = 10,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give `diagnose_resilience` for each model, with the same clusters and auxiliary fits.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> worst = rent_suite().compare_resilience(metric="MAE", alphas=(0.5, 1.0)).table
        >>> worst.xs("MAE", axis=1, level=1).idxmin(axis=1).to_dict()
        {0.5: 'boosted', 1.0: 'boosted'}
        """
        values, tables = self._resilience(
            self._models(), dataset, method, metric, alphas, n_clusters, random_state
        )
        figures = {None: _chart(tables, method)}
        return ValidationResult(value=values, table=side_by_side(tables), options=figures)

    def _resilience(
        self,
        models: Sequence[BoundModel],
        dataset: str,
        method: str,
        metric: MetricArgument,
        alphas: Any,
        n_clusters: int,
        random_state: int,
    ) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        split = self._split(dataset)
        chosen = self._metric(metric, split)
        require_choice(method, _METHODS, argument="method")
        shares = require_numbers(_ALPHAS if alphas is None else alphas, "alphas", "(0, 1]")
        require_room(
            len(models) * len(shares) * len(split),
            self.max_size,
            f"The row positions of {len(shares):,} fractions",
            way_out="Give fewer alphas.",
        )
        rng = np.random.default_rng(random_state)
        adversity = self._adversity(split, method, chosen, n_clusters, rng.spawn(1)[0])
        values: dict[str, Any] = {}
        tables = {}
        # A row is bad by its error, and a cluster by the metric.
        rated = self._predict_each(models, split, None if method == "worst-sample" else chosen)
        for name, f in self._predict_each(models, split, chosen).items():
            ranked = highest_first(adversity(rated[name]), np.random.default_rng(random_state))
            values[name], scorer = {}, group_scorer(chosen, split.y, f, split.weight)
            for share in shares:
                top = np.zeros(len(split), dtype=np.uint8)
                top[ranked[: count_of(share, len(split))]] = 1
                values[name][share] = {
                    "score": float(scorer(top, 2)[1]),
                    "data_info": split.data_info(top == 1, "Non-resilient"),
                }
            scores = [each["score"] for each in values[name].values()]
            tables[name] = pd.DataFrame({str(chosen): scores}, index=shares)
        return values, tables

    def _adversity(
        self, split: Rows, method: str, metric: Metric, n_clusters: int, rng: np.random.Generator
    ) -> Callable[[Floats], Floats]:
        """Do the work that models share, and return what rates each row from a model's output."""
        if method == "worst-sample":
            target = self._one_target(split)
            return lambda f: np.abs(target - self._one_score(f))
        train = self._train_or(split)
        if method == "worst-cluster":
            require_count(n_clusters, "n_clusters", most=len(train))
            labels = resilience.cluster_labels(train, split, n_clusters, rng)
            return lambda f: resilience.cluster_adversity(
                metric, group_scorer(metric, split.y, f, split.weight)(labels, n_clusters), labels
            )
        if method == "outer-sample":
            rating = resilience.squared_mahalanobis(train, split)
        else:
            rating = resilience.hardness(train, split, len(self._classes or ()), rng)
        return lambda f: rating


def _chart(tables: dict[str, pd.DataFrame], method: str) -> charts.Chart:
    long = pd.concat(tables)
    metric = long.columns[0]
    return charts.line(
        long.index.get_level_values(1),
        long[metric],
        series=long.index.get_level_values(0),
        title=f"{metric} on the most adverse rows ({method})",
        x_title="Fraction of rows",
        y_title=metric,
        points=True,
    )
