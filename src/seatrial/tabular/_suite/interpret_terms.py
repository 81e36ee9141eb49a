"""The interpret_* methods for models that are sums of terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._words import percent
from seatrial.tabular._explain.charts import ranked_bars
from seatrial.tabular._interpret.charts import expert_effects
from seatrial.tabular._interpret.linear import Linear
from seatrial.tabular._interpret.terms import REST, REST_NAME, Survey, term_name
from seatrial.tabular._suite.base import SuiteBase, recorded, warn
from seatrial.tabular._suite.explain_base import row_position
from seatrial.tabular._suite.interpret_base import (
    additive_parts,
    effect_grid,
    model_kind,
    read_model,
    survey_terms,
    train_rows,
)
from seatrial.tabular._suite.interpret_results import (
    by_expert,
    global_result,
    local_result,
    shape_result,
)
from seatrial.tabular._suite.result import ValidationResult

_REST_WORTH_A_WARNING = 0.1


class TermMethods(SuiteBase):
    """Linear models, trees, EBMs and mixtures, as an intercept, main effects, pairs and a rest.

    ``notes["scale"]`` names the scale on which the terms add up. For a mixture, ``value`` and the
    first level of the table's index hold each expert's result under its number.
    """

    def get_main_effects(self) -> list[Any]:
        """Return the features whose main effect is not zero on the train rows."""
        with self._one_call(scored=False) as running:
            return running._term_names(1, "explain_pfi")

    def get_interactions(self) -> list[str]:
        """Return the pairs, each named ``"a & b"``, whose term is not zero on the train rows."""
        with self._one_call(scored=False) as running:
            return running._term_names(2, "explain_hstatistic")

    @recorded
    def interpret_fi(self, dataset: str = "test") -> ValidationResult:
        """Rank features by the variance of their main effect plus half of each of their pairs.

        Returns
        -------
        ValidationResult
            ``value`` has ``Name`` and ``Importance``, largest first and summing to 1. Anything
            beyond pairs is the row ``(higher order)``.
        """
        surveys = survey_terms(self, self._split(dataset), "explain_pfi")
        tables = [survey.feature_importance() for survey in surveys]
        _warn_of_rest(tables)
        scale = surveys[0].model.scale
        return self._joined([global_result(each, scale, "Feature importance") for each in tables])

    @recorded
    def interpret_ei(self, dataset: str = "test") -> ValidationResult:
        """Rank main effects and pairs by their variance.

        Returns
        -------
        ValidationResult
            As from `interpret_fi`, with a row for each term that is not zero.
        """
        surveys = survey_terms(self, self._split(dataset), "explain_pfi or explain_hstatistic")
        tables = [survey.effect_importance() for survey in surveys]
        _warn_of_rest(tables)
        scale = surveys[0].model.scale
        return self._joined([global_result(each, scale, "Effect importance") for each in tables])

    @recorded
    def interpret_local_fi(
        self, dataset: str = "test", sample_index: int = 0, centered: bool = True
    ) -> ValidationResult:
        """Share one row's output among the features.

        Parameters
        ----------
        dataset : str, default="test"
        sample_index : int, default=0
            The row's position within the split.
        centered : bool, default=True
            Whether each contribution is measured from its mean over the split.

        Returns
        -------
        ValidationResult
            ``value`` has ``Name``, ``Importance`` and the row's ``Values``, and the ``Intercept``
            to which the importances add to give the output.
        """
        surveys, row = self._local_surveys(dataset, sample_index)
        title = f"Features of row {row} of {dataset}"
        results = [
            local_result(*each.local_features(row, bool(centered)), each.model.scale, title)
            for each in surveys
        ]
        return replace(self._joined(results), key="interpret_fi_local")

    @recorded
    def interpret_local_ei(self, dataset: str = "test", sample_index: int = 0) -> ValidationResult:
        """Give each main effect and pair at one row.

        Returns
        -------
        ValidationResult
            As from `interpret_local_fi`, uncentred. A pair's entry in ``Values`` is a tuple.
        """
        surveys, row = self._local_surveys(dataset, sample_index)
        title = f"Effects in row {row} of {dataset}"
        return self._joined(
            [local_result(*each.local_effects(row), each.model.scale, title) for each in surveys]
        )

    @recorded
    def interpret_effects(
        self, features: Any = None, dataset: str = "test", grid_size: int = 200
    ) -> ValidationResult:
        """Draw the shape of a main effect, or of a pair without its main effects.

        Parameters
        ----------
        features : name, pair of names, tuple of 1-tuples, or None
            One effect, a pair, or a batch of single effects. None is a batch of all.
        dataset : str, default="test"
            The split whose range and levels make the grid.
        grid_size : int, default=200
            The number of evenly spaced points. A feature with fewer values keeps its own.

        Returns
        -------
        ValidationResult
            ``value`` has ``Value``, ``Effect`` and ``Details``; a batch has them under each
            feature. A pair has two grids, the first along axis 0 of the effect. A mixture has a
            figure for each expert, and ``"all"``.
        """
        models, split = additive_parts(self, "explain_pdp or explain_ale"), self._split(dataset)
        grid, codes = effect_grid(self, split, features, grid_size)
        values = np.array([grid.read(model) for model in models])
        scale, title = models[0].scale, "Interaction" if grid.is_pair else "Main effect"
        result = self._joined([shape_result(split, grid, own, scale, title) for own in values])
        if model_kind(self) == "mixture":
            overview = expert_effects(split, grid, values, scale, list(result.options.values()))
            result = replace(result, options={**result.options, "all": overview})
        return replace(result, key="interpret_effect", notes={**result.notes, **codes})

    @recorded
    def interpret_coef(self, features: Any = None) -> ValidationResult:
        """List a linear model's coefficients, in raw units even behind a scaler.

        Parameters
        ----------
        features : name or sequence of names, optional
            By default, all.

        Returns
        -------
        ValidationResult
            ``value`` has ``Name`` and ``Coefficients``. Each one-hot level has its own row,
            named ``feature=level``.
        """
        model = read_model(self, ["linear"], "explain_lime or explain_pdp", Linear)
        names = model.design.names
        chosen = list(range(len(names)))
        if features is not None:
            each = [model.design.select(name, "features") for name in as_list(features)]
            chosen = list(dict.fromkeys(i for columns in each for i in columns))
            if not chosen:
                raise ValueError(f"features={features!r} names no feature. None means all.")
        names, values = [names[i] for i in chosen], model.coefficients[chosen]
        table = pd.DataFrame({"Name": names, "Coefficients": values})
        axis = f"Change in the {model.scale} per unit"
        return ValidationResult(
            key="interpret_glm_coef",
            value=table.to_dict("list"),
            table=table,
            options={None: ranked_bars(names, values, title="Coefficients", value_title=axis)},
            notes={"scale": model.scale},
        )

    def _term_names(self, order: int, instead: str) -> list[Any]:
        train = train_rows(self)
        terms = {term for survey in survey_terms(self, train, instead) for term in survey.variances}
        return [term_name(t, train.features) for t in sorted(terms - {REST}) if len(t) == order]

    def _local_surveys(self, dataset: str, sample_index: int) -> tuple[list[Survey], int]:
        split = self._split(dataset)
        row = row_position(split, sample_index)
        surveys = survey_terms(self, split, "explain_shap or explain_lime")
        _warn_of_rest([survey.effect_importance() for survey in surveys])
        return surveys, row

    def _joined(self, results: Sequence[ValidationResult]) -> ValidationResult:
        return by_expert(results) if model_kind(self) == "mixture" else results[0]


def _warn_of_rest(tables: Sequence[pd.DataFrame]) -> None:
    share = max(table["Importance"][table["Name"] == REST_NAME].sum() for table in tables)
    if share > _REST_WORTH_A_WARNING:
        warn(
            f"{percent(share)} of the variance lies in {REST_NAME} terms, of three features or "
            "more, which main effects and pairs miss. explain_pfi and explain_shap count it."
        )
