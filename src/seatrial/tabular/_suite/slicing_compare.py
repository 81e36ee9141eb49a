"""Several models, on the same slices of one feature."""

from __future__ import annotations

from typing import Any

from seatrial.tabular._diagnose.slice_results import comparison_chart, entries, table
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side
from seatrial.tabular._suite.fairness import GroupConfig
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.reliability import plan_calibration
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.robustness import Noise, one_level
from seatrial.tabular._suite.slicing_base import (
    BinsArgument,
    ByModel,
    SliceOptions,
    slice_accuracy,
    slice_fairness,
    slice_overfit,
    slice_reliability,
    slice_robustness,
)


class SlicingComparisonMethods(SuiteBase):
    @recorded
    def compare_slicing_accuracy(
        self,
        features: str,
        dataset: str = "test",
        metric: MetricArgument = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give `diagnose_slicing_accuracy` on one feature for each model.

        Each row of the table is one segment, in the first model's order from worst to best. That
        model's residuals also give the ``"auto-xgb1"`` bins. Without a threshold, none is weak.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> slices = rent_suite().compare_slicing_accuracy("age", metric="MAE", bins=2)
        >>> slices.table.xs("MAE", axis=1, level=1).idxmin(axis=1).tolist()
        ['boosted', 'boosted']
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold, comparing=True)
        return _result(slice_accuracy(self, self._models(), how, dataset, metric))

    @recorded
    def compare_slicing_overfit(
        self,
        features: str,
        train_dataset: str = "train",
        test_dataset: str = "test",
        metric: MetricArgument = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give `diagnose_slicing_overfit` for each model, as `compare_slicing_accuracy` does.

        Examples
        --------
        Only the unpruned tree loses over 0.2 of AUC in each segment.

        >>> from seatrial.examples import loan_suite
        >>> slices = loan_suite().compare_slicing_overfit("debt", bins=2)
        >>> slices.table.xs("GAP", axis=1, level=1).lt(-0.2).all().to_dict()
        {'linear': False, 'tree': True}
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold, comparing=True)
        return _result(
            slice_overfit(self, self._models(), how, train_dataset, test_dataset, metric)
        )

    @recorded
    def compare_slicing_reliability(
        self,
        features: str,
        train_dataset: str = "test",
        test_dataset: str = "test",
        test_size: float = 0.5,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
        metric: str = "width",
        alpha: float = 0.1,
        max_depth: int = 5,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give `diagnose_slicing_reliability` for each model, on the same evaluated rows.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> suite = rent_suite()
        >>> slices = suite.compare_slicing_reliability("central", metric="coverage", max_depth=1)
        >>> slices.table.xs("Coverage", axis=1, level=1).round(1)
           linear  boosted
        0     0.9      0.9
        1     0.9      0.9
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold, comparing=True)
        plan = plan_calibration(
            self, train_dataset, test_dataset, test_size, alpha, max_depth, random_state
        )
        return _result(slice_reliability(self, self._models(), how, plan, metric))

    @recorded
    def compare_slicing_robustness(
        self,
        features: str,
        dataset: str = "test",
        metric: MetricArgument = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
        n_repeats: int = 10,
        perturb_features: str | tuple[str, ...] | None = None,
        perturb_method: str = "normal",
        noise_levels: float = 0.1,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give `diagnose_slicing_robustness` for each model, on the same noisy rows.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> slices = loan_suite().compare_slicing_robustness("debt", bins=2, noise_levels=0.5)
        >>> slices.table.xs("AUC", axis=1, level=1).round(1)
           linear  tree
        0     0.8   0.6
        1     0.8   0.6
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold, comparing=True)
        levels = one_level(noise_levels)
        noise = Noise(levels, n_repeats, perturb_features, perturb_method, random_state)
        return _result(slice_robustness(self, self._models(), how, dataset, metric, noise))

    @recorded
    def compare_slicing_fairness(
        self,
        group_config: GroupConfig,
        features: str,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give `diagnose_slicing_fairness` for each model, as ``value[model][group]``.

        Each group has a table and a figure under its name.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> suite = loan_suite()
        >>> slices = suite.compare_slicing_fairness(groups, "debt", favorable_label=0, bins=2)
        >>> slices.table["Sex"].xs("AIR", axis=1, level=1).round(1)
           linear  tree
        0     0.4   0.6
        1     0.8   0.8
        """
        models = self._models()
        how = SliceOptions(features, method, bins, n_estimators, threshold, comparing=True)
        by_group = slice_fairness(self, models, how, group_config, favorable_label, dataset, metric)
        parts = {group: _result(by_model) for group, by_model in by_group.items()}
        return ValidationResult(
            value={
                m.name: {group: part.value[m.name] for group, part in parts.items()} for m in models
            },
            table={group: part.table for group, part in parts.items()},
            options={group: part.options[None] for group, part in parts.items()},
        )


def _result(by_model: ByModel) -> ValidationResult:
    first = next(iter(by_model.values()))
    return ValidationResult(
        value={name: entries(scored, like=first) for name, scored in by_model.items()},
        table=side_by_side({name: table(scored, like=first) for name, scored in by_model.items()}),
        options={None: comparison_chart({name: scored for name, [scored] in by_model.items()})},
    )
