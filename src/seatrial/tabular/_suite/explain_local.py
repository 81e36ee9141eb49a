"""The explain_* methods that take one prediction apart."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from seatrial._sizes import (
    require_local_features,
)
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import lime, shapley
from seatrial.tabular._explain.paths import Job
from seatrial.tabular._suite.base import recorded
from seatrial.tabular._suite.explain_base import (
    ExplainBase,
    coded_features,
    row_position,
    to_explain,
)
from seatrial.tabular._suite.explain_results import (
    attribution_result,
)
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.shap_paths import draw_background, exact_values
from seatrial.tabular._trees.ensemble import Unreadable


class LocalMethods(ExplainBase):
    """LIME and SHAP for one row."""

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

        Notes
        -----
        The fit is a ridge regression with penalty 1, and the kernel's width is ``0.75·√d``. Draws
        are normal with train's standard deviation, or levels at train's frequencies. The row's
        missing features stay fixed, and those that the model does not take are left out; both get
        0.

        References
        ----------
        Ribeiro, Singh and Guestrin (2016), "Why should I trust you? Explaining the predictions of
        any classifier", KDD.

        Examples
        --------
        Rent falls by 4 for each year of age.

        >>> from seatrial.examples import rent_suite
        >>> lime = rent_suite().explain_lime(sample_index=3).value
        >>> round(lime["Coefficient"][lime["Name"].index("age")])
        -4
        """
        response = to_explain(self, "explain_lime", self._positive_class())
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

        Notes
        -----
        A feature cannot matter if the model does not take it, or if the row and all the background
        share its value. Kernel SHAP takes ``2d + 2048`` coalitions in complementary pairs, with no
        feature selection.

        References
        ----------
        Lundberg and Lee (2017), "A unified approach to interpreting model predictions", NeurIPS.

        Examples
        --------
        Measured against one other row, the effects are what sets the two apart.

        >>> from seatrial.examples import rent_suite
        >>> shap = rent_suite().explain_shap(sample_index=3, baseline_sample_index=0)
        >>> shap.table[["Name", "Effect"]].round().astype({"Effect": int})
              Name  Effect
        0     area      30
        1      age      21
        2  central       0
        3    floor       0
        """
        response = to_explain(self, "explain_shap", self._positive_class())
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


def _one_row(split: Rows, position: Any, argument: str = "sample_index") -> Rows:
    return replace(split.take(np.array([row_position(split, position, argument)])), weight=None)
