"""The interpret_* methods for models that are sums of terms."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list, require_count
from seatrial._arrays import Floats
from seatrial._sizes import MOST_TREES, require_limited
from seatrial._words import percent
from seatrial.tabular._diagnose.residual_model import fit_residual_model
from seatrial.tabular._diagnose.xgboost_options import booster_options
from seatrial.tabular._explain.charts import ranked_bars
from seatrial.tabular._interpret.charts import expert_effects, importance_bars
from seatrial.tabular._interpret.linear import Linear
from seatrial.tabular._interpret.terms import REST, REST_NAME, Survey, term_name
from seatrial.tabular._suite.base import SuiteBase, recorded, warn
from seatrial.tabular._suite.dataset import DataSet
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
from seatrial.tabular._suite.store import REGRESSION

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

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> rent_suite().interpret_fi().table.round(2)
              Name  Importance
        0     area        0.73
        1  central        0.24
        2      age        0.03
        3    floor        0.00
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

        Notes
        -----
        Trees become a functional ANOVA in two steps, both on the train split. First, each leaf is
        expanded around the means of its conditions: one on five features adds to five main effects
        and ten pairs, and only what is left is higher order. Then each pair is purified: its row
        and column means move into the main effects. The bins are the feature's split points, its
        levels and its missing value. A cell weighs as much as its rows, plus the product of its
        marginal shares.

        A forest cuts so finely that a bin holds one row, and purifying would then move whole
        interactions into the main effects. So a feature with over 1,024 split points (260 if there
        are over 32 features) is purified on at most 256 pooled bins, of about 32 rows or more. The
        terms still add up exactly.

        Pairs are named ``a & b``. If no term varies, the shares are NaN.

        References
        ----------
        Lengerich, Tan, Chang, Hooker and Caruana (2020), "Purifying interaction effects with the
        functional ANOVA", AISTATS.

        Examples
        --------
        The leading term, and the leading pair:

        >>> from seatrial.examples import rent_suite
        >>> terms = rent_suite("boosted").interpret_ei().value["Name"]
        >>> terms[0], [name for name in terms if "&" in name][0]
        ('area', 'area & central')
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

        Examples
        --------
        The parts add up to the prediction.

        >>> from seatrial.examples import rent_suite
        >>> suite = rent_suite()
        >>> row = suite.interpret_local_fi(sample_index=3).value
        >>> flat = suite.get_dataset().get_data("test").drop(columns="rent")[3:4]
        >>> total = row["Intercept"] + sum(row["Importance"])
        >>> round(total), round(suite.get_model().predict(flat)[0])
        (885, 885)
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

        Examples
        --------
        Area is worth less outside the centre, so the pair counts against this large flat.

        >>> from seatrial.examples import rent_suite
        >>> row = rent_suite("boosted").interpret_local_ei(sample_index=3).value
        >>> pair = row["Name"].index("area & central")
        >>> row["Values"][pair], bool(row["Importance"][pair] < 0)
        ((118.0, 0.0), True)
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

        Notes
        -----
        Purifying a pair of a tree model (see `interpret_ei`) leaves noise in its main effects:
        about the pair's standard deviation over the square root of the rows in a bin. Fewer bins,
        as from a booster's ``max_bin``, give smoother shapes.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> rent_suite().interpret_effects("age", grid_size=3).table.round({"Effect": -1})
           Value  Effect
        0    0.0     0.0
        1   24.5  -100.0
        2   49.0  -210.0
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

        Notes
        -----
        A column that is no straight-line function of its feature keeps its own units, and is named
        ``feature (transformed)`` or as the pipeline names it.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> rent_suite().interpret_coef(("area", "age")).table.round()
           Name  Coefficients
        0  area          10.0
        1   age          -4.0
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
            Keywords of scikit-learn's histogram boosting, or of XGBoost. Those that only say how
            to compute, such as ``n_jobs`` and ``tree_method``, change nothing. Every
            ``colsample_*`` samples at each split. One with no counterpart, such as ``subsample``,
            is refused unless it would do nothing.

        Returns
        -------
        ValidationResult
            ``value`` has ``Feature Importance`` and ``Effect Importance``, as from `interpret_fi`
            and `interpret_ei`, the booster as ``Model``, the residuals as ``DataSet``, and a
            ``TestSuite`` on both for further reading.

        Examples
        --------
        The rents of old flats are the noisy ones.

        >>> from seatrial.examples import rent_suite
        >>> errors = rent_suite("boosted").diagnose_residual_interpret(n_estimators=10)
        >>> errors.value["Feature Importance"]["Name"][0]
        'age'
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
        suite = type(self)(
            data,
            booster,
            name=name,
            special=self._special,
            n_jobs=self.n_jobs,
            max_size=self.max_size,
        )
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
