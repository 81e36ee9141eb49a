"""Fairness between protected and reference groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_number
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._render import charts
from seatrial._words import number
from seatrial.tabular._core.distances import ks_distance
from seatrial.tabular._core.metrics import predicted_labels
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.readings import LABELS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots
from seatrial.tabular._diagnose.fairness import PARITY, Outcomes
from seatrial.tabular._diagnose.groups import Group, read_groups
from seatrial.tabular._suite.base import SuiteBase, favoured_class, recorded, side_by_side
from seatrial.tabular._suite.result import ValidationResult

GroupConfig = Mapping[Any, Mapping[str, Any]]


class FairnessMethods(SuiteBase):
    @recorded
    def diagnose_fairness(
        self,
        group_config: GroupConfig,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Compare how the model treats each protected group and its reference group.

        Parameters
        ----------
        group_config : mapping
            Each group's name, to one of:

            - ``{"feature": column, "protected": level, "reference": level}``, where either level
              may be a list of levels;
            - the same with a range for either side, made of any of ``lower``, ``upper``,
              ``lower_inclusive`` and ``upper_inclusive`` (true unless given);
            - the same with a slice that a check names for either side: ``{"slice": "age < 28"}``;
            - ``{"by_weights": True, "protected": column, "reference": column}``, for columns of
              membership probabilities.

            Columns are sought in the protected data first. Missing values are in no level or range,
            and special codes in no range.
        favorable_label : default=1
            The class that people want, or else its position in sorted order. For regression, 1 if
            higher is better and 0 if lower is.
        dataset : str, default="test"
        metric : {"AIR", "PR", "RR", "SMD"}, optional
            The protected side's rate of favourable predictions, its precision or its recall, over
            the reference side's; or the gap in mean score, as a percentage of the standard
            deviation. Lower is worse for the protected side. By default AIR, or SMD for regression.
        threshold : float, optional
            A limit to draw.

        Returns
        -------
        ValidationResult
            ``value[group]`` holds ``fairness_metric``, ``distance`` (KS between the sides' scores)
            and ``data_info``. The figures are ``"fairness"`` and each group's name.

        Examples
        --------
        The model never sees sex, yet it approves women less often.

        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> fairness = loan_suite().diagnose_fairness(groups, favorable_label=0)
        >>> round(fairness.value["Sex"]["fairness_metric"], 1)
        0.6
        """
        model, split, metric = self._model(), self._split(dataset), fairness_metric(self, metric)
        rules, groups = fairness_rules(metric, threshold), groups_of(self, group_config, split)
        outcomes = outcomes_by_model(self, [model], split, favorable_label)[model.name]
        value = _measure(outcomes, groups, metric, split)
        figures: dict[Any, Any] = {
            "fairness": _bars({model.name: value}, "fairness_metric", metric, rules)
        }
        for name, group in groups.items():
            # A group may itself be named "fairness".
            figures[("group", name) if name in figures else name] = _distributions(
                name, group, outcomes
            )
        return ValidationResult(value=value, table=_table(value, metric), options=figures)

    @recorded
    def compare_fairness(
        self,
        group_config: GroupConfig,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give `diagnose_fairness` for each model. Figures: ``"fairness"``, ``"distance"``.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> loan_suite().compare_fairness(groups, favorable_label=0).table.round(1)
            linear tree
               Sex  Sex
        AIR    0.6  0.7
        """
        models, split, metric = self._models(), self._split(dataset), fairness_metric(self, metric)
        rules, groups = fairness_rules(metric, threshold), groups_of(self, group_config, split)
        outcomes = outcomes_by_model(self, models, split, favorable_label)
        values = {name: _measure(own, groups, metric, split) for name, own in outcomes.items()}
        figures = {
            "fairness": _bars(values, "fairness_metric", metric, rules),
            "distance": _bars(values, "distance", "KS distance between scores", {}),
        }
        table = side_by_side({name: _table(value, metric) for name, value in values.items()})
        return ValidationResult(value=values, table=table, options=figures)


def groups_of(suite: SuiteBase, group_config: GroupConfig, split: Rows) -> dict[Any, Group]:
    return read_groups(group_config, split, suite._split("main"), suite._binding.protected_special)


def fairness_metric(suite: SuiteBase, metric: str | None) -> str:
    fitting = ["SMD"] if suite._classes is None else list(PARITY)
    if metric in list(PARITY) and metric not in fitting:
        raise ValueError(f"metric={metric!r} does not fit regression. This does: 'SMD'.")
    require_choice(metric or fitting[0], fitting, argument="metric")
    return metric or fitting[0]


def outcomes_of(
    suite: SuiteBase, f: Floats, labels: Floats, split: Rows, favoured: int
) -> Outcomes:
    # Among several classes, the favourable one is the score's unless another was named.
    scored = favoured if f.ndim == 2 and suite._positive_label is None else suite._positive_class()
    return Outcomes(
        f=f if f.ndim == 1 else f[:, scored],
        sign=1 if scored == favoured else -1,
        granted=predicted_labels(labels) == favoured,
        deserved=lambda: split.y == favoured,
        weight=split.weight,
    )


def outcomes_by_model(
    suite: SuiteBase, models: Sequence[BoundModel], split: Rows, favorable_label: Any
) -> dict[str, Outcomes]:
    favoured = favoured_class(suite._classes, favorable_label)
    outputs = suite._predict_each(models, split)
    labels = suite._predict_each(models, split, LABELS)
    return {
        name: outcomes_of(suite, f, labels[name], split, favoured) for name, f in outputs.items()
    }


def fairness_rules(metric: str, threshold: float | None = None) -> dict[str, float]:
    """Return the lines to draw on a fairness metric's axis."""
    rules = {"Parity": PARITY[metric]}
    if threshold is not None:
        rules[f"Threshold {number(require_number(threshold, 'threshold'))}"] = threshold
    return rules


def _measure(
    outcomes: Outcomes, groups: Mapping[Any, Group], metric: str, split: Rows
) -> dict[Any, dict[str, Any]]:
    return {
        name: {
            "fairness_metric": outcomes.score(metric, group),
            "distance": ks_distance(outcomes.f, outcomes.f, *group.weights(split.weight)),
            "data_info": group.data_info(split),
        }
        for name, group in groups.items()
    }


def _table(value: Mapping[Any, Mapping[str, Any]], metric: str) -> pd.DataFrame:
    return pd.DataFrame(
        {name: own["fairness_metric"] for name, own in value.items()}, index=[metric]
    )


def _bars(values: Mapping[str, Any], key: str, measure: str, rules: charts.Rules) -> charts.Chart:
    return plots.grouped_bars(
        {model: {name: own[key] for name, own in value.items()} for model, value in values.items()},
        title=f"{measure} by group",
        label_title="Group",
        value_title=measure,
        rules=rules,
    )


def _distributions(name: Any, group: Group, outcomes: Outcomes) -> charts.Chart:
    order = np.argsort(outcomes.f)
    curves = {}
    for side, weight in zip(
        ("Protected", "Reference"), group.weights(outcomes.weight), strict=True
    ):
        if len(own := order[weight[order] > 0]):
            curves[side] = outcomes.f[own], np.cumsum(weight[own]) / weight.sum()
    title = f"Distribution of scores: {name}"
    return plots.paths(curves, title=title, x_title="Prediction", y_title="Cumulative share")
