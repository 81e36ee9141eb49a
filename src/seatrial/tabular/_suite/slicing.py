"""One model, slice by slice."""

from __future__ import annotations

from typing import Any

from seatrial.tabular._diagnose.slice_results import chart, entries, table
from seatrial.tabular._suite.base import SuiteBase, recorded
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

Features = str | tuple[Any, ...] | None


class SlicingMethods(SuiteBase):
    @recorded
    def diagnose_slicing_accuracy(
        self,
        features: Features = None,
        dataset: str = "test",
        metric: MetricArgument = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Score the model on each segment of a feature, or of a pair.

        "Weak" describes, and does not test: about half the segments of an evenly good model fall
        short of its overall figure.

        Parameters
        ----------
        features : str or tuple, optional
            ``"a"`` slices by one column, ``("a", "b")`` by two at once, and ``(("a",), ("b",))``
            by each in turn. By default, each active feature in turn.
        dataset : str, default="test"
        metric : str or callable, optional
            By default AUC or MSE.
        method : {"uniform", "quantile", "auto-xgb1", "precompute", "verdict"}, default="uniform"
            How numerical features are cut: equal widths; equal counts; where boosted stumps that
            predict the size of the residual cut them; at the edges in `bins`; or where the checks
            of `validate` cut them, whatever `bins` is. Each category is a segment, and so are
            missing values.
        bins : int or mapping, default=10
            The most bins, or each feature's increasing edges for ``"precompute"``.
        n_estimators : int, default=1000
            The number of stumps for ``"auto-xgb1"``.
        threshold : float, optional
            A segment worse than this is weak. By default, the figure for the whole split.

        Returns
        -------
        ValidationResult
            The table and ``value`` list the segments, worst first. ``value`` adds each one's rows
            (``Sample_ID``) and exact edges (``Segment_Info``); see `get_data_info`. When several
            features are sliced, each has a figure under its name.

        Notes
        -----
        Ranges are ``[lo, hi)``, the last one closed. Dates are cut into ranges once there are more
        than 12. Tied values leave fewer quantile bins, and given edges are extended so that no row
        is lost. ``"auto-xgb1"`` takes only active features. ``"verdict"`` gives each of up to 12
        numbers or the 50 commonest levels, or else quartiles with rounded names.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> slices = rent_suite().diagnose_slicing_accuracy(
        ...     "age", metric="MAE", method="precompute", bins={"age": [0, 40, 50]}
        ... )
        >>> slices.table[["Segment", "MAE", "Weak"]].round({"MAE": -1})
                  Segment    MAE   Weak
        0  [40.00, 50.00]  140.0   True
        1   [0.00, 40.00)   50.0  False
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold)
        return _result(how, slice_accuracy(self, [self._model()], how, dataset, metric))

    @recorded
    def diagnose_slicing_overfit(
        self,
        features: Features = None,
        train_dataset: str = "train",
        test_dataset: str = "test",
        metric: MetricArgument = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give each segment's gap, test minus train, on bins cut from the train split.

        A segment is weak if its gap is worse than `threshold`, by default the overall gap: lower
        for AUC, higher for MSE. Rows in ``value`` are the test split's. The other arguments and
        the result are as in `diagnose_slicing_accuracy`.

        Examples
        --------
        The logistic regression does about as well on test rows as on train rows.

        >>> from seatrial.examples import loan_suite
        >>> slices = loan_suite().diagnose_slicing_overfit("debt", bins=2)
        >>> slices.table["GAP"].abs().lt(0.1).tolist()
        [True, True]
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold)
        return _result(
            how, slice_overfit(self, [self._model()], how, train_dataset, test_dataset, metric)
        )

    @recorded
    def diagnose_slicing_reliability(
        self,
        features: Features = None,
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
        """Give each segment's mean conformal ``"width"`` or ``"coverage"``.

        Calibration is done once, as in `diagnose_reliability`, and only the evaluated rows are
        sliced, as in `diagnose_slicing_accuracy`. High width and low coverage are weak.

        Examples
        --------
        The intervals are widest for the oldest flats.

        >>> from seatrial.examples import rent_suite
        >>> slices = rent_suite().diagnose_slicing_reliability("age", bins=5, max_depth=1)
        >>> slices.table["Segment"].iloc[0]
        '[39.20, 49.00]'
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold)
        plan = plan_calibration(
            self, train_dataset, test_dataset, test_size, alpha, max_depth, random_state
        )
        return _result(how, slice_reliability(self, [self._model()], how, plan, metric))

    @recorded
    def diagnose_slicing_robustness(
        self,
        features: Features = None,
        dataset: str = "test",
        method: str = "uniform",
        bins: BinsArgument = 10,
        metric: MetricArgument = None,
        n_estimators: int = 1000,
        threshold: float | None = None,
        n_repeats: int = 10,
        perturb_features: Features = None,
        perturb_method: str = "normal",
        noise_levels: float = 0.1,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give each segment's metric under one level of noise, averaged over the repeats.

        The noise is as in `diagnose_robustness`. Rows are sliced by their original values, as in
        `diagnose_slicing_accuracy`.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> slices = loan_suite().diagnose_slicing_robustness("debt", bins=2, noise_levels=1.0)
        >>> slices.table[["Segment", "AUC"]].round(1)
                  Segment  AUC
        0  [10.01, 29.96)  0.7
        1  [29.96, 49.91]  0.7
        """
        how = SliceOptions(features, method, bins, n_estimators, threshold)
        levels = one_level(noise_levels)
        noise = Noise(levels, n_repeats, perturb_features, perturb_method, random_state)
        return _result(how, slice_robustness(self, [self._model()], how, dataset, metric, noise))

    @recorded
    def diagnose_slicing_fairness(
        self,
        group_config: GroupConfig,
        features: Features = None,
        favorable_label: Any = 1,
        dataset: str = "test",
        metric: str | None = None,
        method: str = "uniform",
        bins: BinsArgument = 10,
        n_estimators: int = 1000,
        threshold: float | None = None,
    ) -> ValidationResult:
        """Give each group's fairness metric within each segment.

        Groups and metrics are as in `diagnose_fairness`, and segments as in
        `diagnose_slicing_accuracy`. ``Size`` counts all of a segment's rows.

        Returns
        -------
        ValidationResult
            ``table[group]``, ``value[group]`` and a figure per group. When several features are
            sliced, they are ``value[feature][group]`` and the figures ``(feature, group)``.

        Examples
        --------
        The gap is widest among applicants with much debt.

        >>> from seatrial.examples import loan_suite
        >>> groups = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}
        >>> suite = loan_suite()
        >>> slices = suite.diagnose_slicing_fairness(groups, "debt", favorable_label=0, bins=2)
        >>> slices.table["Sex"][["Segment", "AIR"]].round(1)
                  Segment  AIR
        0  [29.96, 49.91]  0.4
        1  [10.01, 29.96)  0.8
        """
        model, how = self._model(), SliceOptions(features, method, bins, n_estimators, threshold)
        by_group = slice_fairness(
            self, [model], how, group_config, favorable_label, dataset, metric
        )
        value: dict[Any, Any] = {}
        figures = {}
        for group, by_model in by_group.items():
            is_batch = how.is_batch(by_model[model.name])
            for scored in by_model[model.name]:
                feature = scored.segments.columns[0]
                (value.setdefault(feature, {}) if is_batch else value)[group] = entries([scored])
                figures[(feature, group) if is_batch else group] = chart(scored)
        tables = {group: table(by_model[model.name]) for group, by_model in by_group.items()}
        return ValidationResult(value=value, table=tables, options=figures)


def _result(how: SliceOptions, by_model: ByModel) -> ValidationResult:
    [scored] = by_model.values()
    is_batch = how.is_batch(scored)
    figures = {each.segments.columns[0] if is_batch else None: chart(each) for each in scored}
    return ValidationResult(value=entries(scored), table=table(scored), options=figures)
