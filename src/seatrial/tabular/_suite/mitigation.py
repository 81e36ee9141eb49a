"""What a different cutoff, or a coarser feature, would do to fairness and to performance."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_numbers
from seatrial._arrays import Floats
from seatrial._progress import track
from seatrial._render import charts
from seatrial._sizes import MOST_BINS, require_limited, require_size
from seatrial.tabular._core.columns import kind_of
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.readings import LABELS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots
from seatrial.tabular._diagnose.fairness import Outcomes, with_bin_means
from seatrial.tabular._diagnose.groups import Group
from seatrial.tabular._diagnose.slicing import Binner
from seatrial.tabular._explain.fractions import read_as_codes
from seatrial.tabular._suite.base import SuiteBase, favoured_class, recorded, warn
from seatrial.tabular._suite.fairness import (
    GroupConfig,
    fairness_metric,
    fairness_rules,
    groups_of,
    outcomes_of,
)
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.result import ValidationResult

_N_CUTOFFS = 20
_N_STUMPS = 1000
_ORIGINAL = "Original"


class MitigationMethods(SuiteBase):
    @recorded
    def diagnose_mitigate_unfair_thresholding(
        self,
        group_config: GroupConfig,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        performance_metric: MetricArgument = None,
        proba_cutoff: int | tuple[float, ...] | None = None,
    ) -> ValidationResult:
        """Sweep one cutoff for everybody: class 1 is predicted where its probability exceeds it.

        Parameters
        ----------
        group_config, favorable_label, dataset, metric
            As in `diagnose_fairness`.
        performance_metric : str or callable, optional
            By default AUC, which on the predicted labels is balanced accuracy. LogLoss, Brier
            and callables that read probabilities keep them, and so do not move.
        proba_cutoff : int or tuple of float, optional
            The cutoffs, or their number k (20 by default) for 1/(k+1), ..., k/(k+1).

        Returns
        -------
        ValidationResult
            ``value[cutoff]`` and ``table`` hold ``"Fairness"`` by group and ``"Performance"``.
            Each group has a figure.

        Notes
        -----
        With more than two classes it sets ``positive_label`` against the rest, so any other
        `favorable_label` stands for all the rest.

        Examples
        --------
        Declining only the worst risks narrows the gap.

        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> sweep = loan_suite().diagnose_mitigate_unfair_thresholding(
        ...     groups, favorable_label=0, proba_cutoff=(0.5, 0.9)
        ... )
        >>> sweep.table["Fairness"].round(1)
             Sex
        0.5  0.6
        0.9  0.9
        """
        model, split = self._model(), self._split(dataset)
        if self._classes is None:
            raise ValueError(
                "Thresholding needs a classifier's probabilities, and this task is regression. "
                "See diagnose_mitigate_unfair_binning."
            )
        metric = fairness_metric(self, metric)
        # Among several classes, the cutoff sets one against the rest.
        sides = self._classes if len(self._classes) == 2 else [0, 1]
        performance = self._metric(performance_metric, split, "performance_metric", classes=sides)
        keeps = (
            performance in ("LogLoss", "Brier", "Deviance")
            if isinstance(performance, str)
            else performance.reads_probabilities
        )
        groups = groups_of(self, group_config, split)
        cutoffs = _cutoffs(proba_cutoff, self.max_size)
        wanted = favoured_class(self._classes, favorable_label) == self._positive_class()
        y, p = self._one_target(split), self._one_score(self._predict(model, split))
        sign = 1 if wanted else -1
        value = {}
        for cutoff in track(cutoffs, "Sweeping cutoffs"):
            labels = p > cutoff
            f = p if keeps else labels.astype(np.float64)
            outcomes = Outcomes(p, sign, labels == wanted, lambda: y == wanted, split.weight)
            value[cutoff] = {
                "Performance": {str(performance): score(performance, y, f, split.weight)},
                "Fairness": _by_group(outcomes, groups, metric),
            }
        tables = _tables(value)
        figures = {name: _cutoff_chart(name, tables, metric) for name in groups}
        return ValidationResult(value=value, table=tables, options=figures)

    @recorded
    def diagnose_mitigate_unfair_binning(
        self,
        group_config: GroupConfig,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        performance_metric: MetricArgument = None,
        binning_features: str | tuple[str, ...] | None = None,
        binning_method: str = "uniform",
        bins: int | Mapping[Any, Any] = 10,
    ) -> ValidationResult:
        """Replace one feature at a time with its bin's mean, and predict again without refitting.

        Parameters
        ----------
        group_config, favorable_label, dataset, metric
            As in `diagnose_fairness`. Groups keep their original members.
        performance_metric : str or callable, optional
            By default AUC or MSE.
        binning_features : str or tuple of str, optional
            By default, every active feature. Categorical and missing values pass through.
        binning_method, bins
            As ``method`` and ``bins`` in `diagnose_slicing_accuracy`.

        Returns
        -------
        ValidationResult
            ``value[feature]`` and ``table`` hold ``"Fairness"`` by group and ``"Performance"``,
            after the model as it is, under ``"Original"``. Each group has a figure.

        Examples
        --------
        Coarser incomes narrow the gap, and coarser debts do not.

        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> suite = loan_suite()
        >>> binned = suite.diagnose_mitigate_unfair_binning(groups, favorable_label=0, bins=2)
        >>> binned.table["Fairness"].round(1)
                  Sex
        Original  0.6
        income    0.7
        debt      0.6
        """
        model, split, metric = self._model(), self._split(dataset), fairness_metric(self, metric)
        self._require_callable(model, "Binning a feature")
        performance = self._metric(performance_metric, split, "performance_metric")
        groups = groups_of(self, group_config, split)
        favoured = favoured_class(self._classes, favorable_label)
        features = self._features(binning_features, split, "binning_features", inactive=True)
        binner = Binner(
            split,
            features,
            binning_method,
            bins,
            _N_STUMPS,
            lambda: self._residual(model, split),
            max_size=self.max_size,
            argument="binning_method",
        )
        numbers = [
            name
            for name in features
            if name in model.features
            and name not in split.categorical
            and kind_of(split.frame[name]) == "number"
        ]

        def judged(frame: pd.DataFrame, f: Floats) -> dict[str, Any]:
            own, labels = (self._read(model, frame, f, each) for each in (performance, LABELS))
            outcomes = outcomes_of(self, f, labels, split, favoured)
            return {
                "Performance": {str(performance): score(performance, split.y, own, split.weight)},
                "Fairness": _by_group(outcomes, groups, metric),
            }

        original = judged(split.frame, self._predict(model, split))
        outputs = {f"({_ORIGINAL})" if _ORIGINAL in features else _ORIGINAL: original}
        outputs |= dict.fromkeys(features, original)
        for name in track(numbers, "Binning features"):
            coarse = split.frame.copy(deep=False)
            coarse[name] = with_bin_means(split, name, binner.bins(name))
            if (coarse[name] != split.frame[name]).any():
                _warn_of_codes(model, split, name)
            outputs[name] = judged(coarse, model.predict(coarse))
        value = {name: copy.deepcopy(each) for name, each in outputs.items()}
        tables = _tables(value)
        figures = {name: _binning_chart(name, tables, metric) for name in groups}
        return ValidationResult(value=value, table=tables, options=figures)


def _cutoffs(given: Any, max_size: int) -> list[float]:
    given = _N_CUTOFFS if given is None else given
    if isinstance(given, Integral):
        k = require_limited(given, "proba_cutoff", MOST_BINS, max_size)
        return [i / (k + 1) for i in range(1, k + 1)]
    cutoffs = require_numbers(given, "proba_cutoff", "[0, 1]")
    require_size(len(cutoffs), MOST_BINS, max_size, f"proba_cutoff lists {len(cutoffs):,} cutoffs")
    return cutoffs


def _warn_of_codes(model: BoundModel, split: Rows, name: Any) -> None:
    """Warn before a model is given fractions in a feature that it looks up as levels."""
    if read_as_codes(model, split.X, [name]):
        warn(
            f"{model.name} reads {name!r} as codes, so a fraction is an unknown level to it, and "
            "the result will mislead. Call set_feature_type(name, 'categorical') on the data set."
        )


def _by_group(outcomes: Outcomes, groups: Mapping[Any, Group], metric: str) -> dict[Any, float]:
    return {name: outcomes.score(metric, group) for name, group in groups.items()}


def _tables(value: Mapping[Any, Any]) -> dict[str, pd.DataFrame]:
    return {
        kind: pd.DataFrame([own[kind] for own in value.values()], index=list(value))
        for kind in ("Fairness", "Performance")
    }


def _cutoff_chart(group: Any, tables: Mapping[str, pd.DataFrame], metric: str) -> charts.Chart:
    performance = tables["Performance"].iloc[:, 0]
    parts = [
        charts.line(
            scores.index,
            scores,
            title="",
            x_title="Cutoff",
            y_title=measure,
            rules=rules,
            points=True,
        )
        | {"height": 170}
        for scores, measure, rules in (
            (tables["Fairness"][group], metric, fairness_rules(metric)),
            (performance, str(performance.name), None),
        )
    ]
    title = f"{metric} of {group}, and {performance.name}, by cutoff"
    return plots.panels(*parts, title=title) | {"resolve": {"scale": {"x": "shared"}}}


def _binning_chart(group: Any, tables: Mapping[str, pd.DataFrame], metric: str) -> charts.Chart:
    performance = tables["Performance"].iloc[:, 0]
    left, right = (
        plots.dots(
            scores, label_title=label_title, value_title=measure, rules={_ORIGINAL: scores.iloc[0]}
        )
        for scores, measure, label_title in (
            (tables["Fairness"][group], metric, "Feature binned"),
            (performance, str(performance.name), None),
        )
    )
    title = f"{metric} of {group}, and {performance.name}, with one feature binned"
    return plots.panels(left, right, title=title, direction="hconcat")
