"""The interpret_* methods for models that are linear around each row."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial.tabular._interpret import network_charts
from seatrial.tabular._interpret.linear import Linear, local_linear
from seatrial.tabular._interpret.network import Network, Regions
from seatrial.tabular._suite.base import SuiteBase, recorded
from seatrial.tabular._suite.explain_base import row_position
from seatrial.tabular._suite.interpret_base import model_kind, read_model
from seatrial.tabular._suite.interpret_results import local_result
from seatrial.tabular._suite.metrics import fitting_metrics
from seatrial.tabular._suite.result import ValidationResult


class NetworkMethods(SuiteBase):
    """ReLU networks. Rows that turn on the same units form a region, with one exact linear model.

    Regions come largest first. Coefficients are in raw units, with a column per one-hot level.
    """

    @recorded
    def interpret_llm_summary(self, dataset: str = "test") -> ValidationResult:
        """Describe each region, and score its local linear model there and on the whole split.

        Returns
        -------
        ValidationResult
            ``table`` has ``Count``, ``Response Mean``, ``Response Std``, and the local and global
            AUC or, for regression, MSE.

        References
        ----------
        Sudjianto, Knauth, Singh, Yang and Zhang (2020), "Unwrapping the black box of deep ReLU
        networks", arXiv:2011.04041.

        Examples
        --------
        The regions share out the 1,000 test rows.

        >>> from seatrial.examples import rent_suite
        >>> regions = rent_suite("network").interpret_llm_summary().table
        >>> int(regions["Count"].sum())
        1000
        """
        regions = self._regions(dataset, "explain_lime")
        table = regions.summary(
            self._one_target(self._split(dataset)), fitting_metrics(self._classes)[0]
        )
        return ValidationResult(key="llm_summary", value=table.to_dict("list"), table=table)

    @recorded
    def interpret_llm_pc(self, dataset: str = "test") -> ValidationResult:
        """Draw the local linear models as parallel coordinates.

        Returns
        -------
        ValidationResult
            ``value`` has the columns' ``Names`` and ``Importance`` and, for each region, its
            ``Bias & Weights`` (the bias first) and the ``STD_DEV`` of its output.

        Notes
        -----
        Importance is the sum over rows of the squared coefficient, times the column's variance,
        normalised.

        References
        ----------
        Sudjianto, Knauth, Singh, Yang and Zhang (2020), "Unwrapping the black box of deep ReLU
        networks", arXiv:2011.04041.

        Examples
        --------
        The network leans most on the area.

        >>> from seatrial.examples import rent_suite
        >>> lines = rent_suite("network").interpret_llm_pc().value
        >>> max(zip(lines["Importance"], lines["Names"]))[1]
        'area'
        """
        regions = self._regions(dataset, "explain_lime or explain_pfi")
        value = {
            "Names": list(regions.network.design.names),
            "Bias & Weights": regions.coefficients.copy(),
            "STD_DEV": regions.output_spreads(),
            "Importance": regions.importance(),
        }
        return _result("llm_pc", regions, value, network_charts.parallel_coordinates(regions))

    @recorded
    def interpret_llm_violin(self, feature: Any = None, dataset: str = "test") -> ValidationResult:
        """Draw how the coefficient of one feature, or of each, varies over the rows.

        Returns
        -------
        ValidationResult
            ``value`` has ``feature_names`` and ``feature_importance`` and, for each region,
            ``all_bias_weight`` (the bias first) and its rows in ``count_llms``.

        References
        ----------
        Sudjianto, Knauth, Singh, Yang and Zhang (2020), "Unwrapping the black box of deep ReLU
        networks", arXiv:2011.04041.

        Examples
        --------
        The network leans least on the floor.

        >>> from seatrial.examples import rent_suite
        >>> spread = rent_suite("network").interpret_llm_violin().value
        >>> min(zip(spread["feature_importance"], spread["feature_names"]))[1]
        'floor'
        """
        regions = self._regions(dataset, "explain_lime or explain_ale")
        design = regions.network.design
        every = np.arange(len(design.names))
        columns = every if feature is None else design.select(feature, "feature")
        value = {
            "feature_names": list(design.names),
            "all_bias_weight": regions.coefficients.copy(),
            "count_llms": regions.counts.copy(),
            "feature_importance": regions.importance(),
        }
        return _result("llm_violin", regions, value, network_charts.violins(regions, columns))

    @recorded
    def interpret_llm_profile(
        self, feature: Any = None, dataset: str = "test", *, nllms: int = 30
    ) -> ValidationResult:
        """Draw one feature's centred contribution in each of the largest regions.

        Parameters
        ----------
        feature : name, optional
            By default, the most important.
        dataset : str, default="test"
        nllms : int, default=30
            How many regions to draw.

        Returns
        -------
        ValidationResult
            ``value`` has the ``feature``, the rows of every region in ``sample_idx_by_llms``,
            ``feature_names`` and ``feature_importance``.

        References
        ----------
        Sudjianto, Knauth, Singh, Yang and Zhang (2020), "Unwrapping the black box of deep ReLU
        networks", arXiv:2011.04041.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> rent_suite("network").interpret_llm_profile().value["feature"]
        'area'
        """
        n_regions = require_count(nllms, "nllms")
        regions = self._regions(dataset, "explain_pdp or explain_ale")
        design, split = regions.network.design, self._split(dataset)
        if feature is None:
            feature = split.features[design.by_feature(regions.importance()).argmax()]
        columns = design.select(feature, "feature")
        raw = split.X[split.features[design.source[columns[0]]]]
        value = {
            "feature": feature,
            "sample_idx_by_llms": regions.members(),
            "feature_names": list(design.names),
            "feature_importance": regions.importance(),
        }
        chart = network_charts.profile(regions, columns, raw, n_regions)
        return _result("llm_profile", regions, value, chart)

    @recorded
    def interpret_local_linear_fi(
        self, dataset: str = "test", sample_index: int = 0, centered: bool = True
    ) -> ValidationResult:
        """Share one row's output by its local linear model, or by a linear model's own.

        Parameters
        ----------
        dataset : str, default="test"
        sample_index : int, default=0
            The row's position within the split.
        centered : bool, default=True
            Whether features are measured from their means over the split, rather than from zero.

        Returns
        -------
        ValidationResult
            ``value`` has ``Name``, ``Importance``, ``Values``, ``Coefficients`` (for a one-hot
            feature, that of the row's level) and the ``Intercept`` that completes the sum.

        Examples
        --------
        >>> from seatrial.examples import rent_suite
        >>> row = rent_suite().interpret_local_linear_fi(sample_index=3).value
        >>> round(row["Coefficients"][row["Name"].index("age")])
        -4
        """
        model: Network | Linear
        if model_kind(self) == "network":
            model = read_model(self, ["network"], "explain_lime", Network)
        else:
            model = read_model(self, ["linear", "network"], "explain_lime", Linear)
        split = self._split(dataset)
        row, design = row_position(split, sample_index), model.design
        centre = np.zeros(len(design.names))
        if centered:
            centre = design.means(split.X, split.weight)
        coefficients, intercept = model.at(design.values(split.X.iloc[[row]])[0])
        table, intercept = local_linear(design, coefficients, intercept, split.X, row, centre)
        return local_result(
            table, intercept, model.scale, f"Linear model of row {row} of {dataset}"
        )

    def _regions(self, dataset: str, instead: str) -> Regions:
        network, split = read_model(self, ["network"], instead, Network), self._split(dataset)
        key = ("regions", dataset)
        return self._remember(
            self._model(), key, lambda: Regions.of(network, split.X, split.weight)
        )


def _result(key: str, regions: Regions, value: dict[str, Any], chart: Any) -> ValidationResult:
    network = regions.network
    table = pd.DataFrame({"Name": network.design.names, "Importance": regions.importance()})
    notes = {"scale": network.scale}
    return ValidationResult(key=key, value=value, table=table, options={None: chart}, notes=notes)
