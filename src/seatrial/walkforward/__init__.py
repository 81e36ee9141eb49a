"""Refit an estimator through time and score it out of sample.

A view holds the data, a splitter cuts it into folds, a driver runs the estimator on each, and an
evaluator scores the output.
"""

from . import baselines, capabilities
from ._blocks import CharBlock, FeatureBlock, VintagedBlock
from ._config import config_hash
from ._dispatch import backtest
from ._evaluators import CrossSectionalR2Evaluator, OutOfSampleR2Evaluator, SharpeEvaluator
from ._forecast import backtest_forecast
from ._missing import MissingReturnPolicy
from ._outputs import ForecastOutput, PanelWeightsOutput, PricingOutput, WeightsOutput
from ._panel import CrossSectionView, PanelTensor
from ._pricing import backtest_pricing, backtest_pricing_in_sample
from ._protocols import (
    DataView,
    Estimator,
    Evaluator,
    Model,
    Splitter,
    SupportsForecast,
    SupportsPricing,
    SupportsWeights,
)
from ._results import RESULT_COLUMNS, validate_result
from ._series import TimeSeriesView
from ._sklearn import from_sklearn
from ._splitters import WalkForwardSplitter, validation_split
from ._weights import backtest_panel, backtest_weights

__all__ = [
    "RESULT_COLUMNS",
    "CharBlock",
    "CrossSectionView",
    "CrossSectionalR2Evaluator",
    "DataView",
    "Estimator",
    "Evaluator",
    "FeatureBlock",
    "ForecastOutput",
    "MissingReturnPolicy",
    "Model",
    "OutOfSampleR2Evaluator",
    "PanelTensor",
    "PanelWeightsOutput",
    "PricingOutput",
    "SharpeEvaluator",
    "Splitter",
    "SupportsForecast",
    "SupportsPricing",
    "SupportsWeights",
    "TimeSeriesView",
    "VintagedBlock",
    "WalkForwardSplitter",
    "WeightsOutput",
    "backtest",
    "backtest_forecast",
    "backtest_panel",
    "backtest_pricing",
    "backtest_pricing_in_sample",
    "backtest_weights",
    "baselines",
    "capabilities",
    "config_hash",
    "from_sklearn",
    "validate_result",
    "validation_split",
]
