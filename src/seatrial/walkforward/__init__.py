"""Refit an estimator through time and score it out of sample.

A view holds the data, a splitter cuts it into folds, a driver runs the estimator on each, and an
evaluator scores the output.
"""

from seatrial.walkforward import baselines, capabilities
from seatrial.walkforward._blocks import CharBlock, FeatureBlock, VintagedBlock
from seatrial.walkforward._config import config_hash
from seatrial.walkforward._dispatch import backtest
from seatrial.walkforward._evaluators import (
    CrossSectionalR2Evaluator,
    OutOfSampleR2Evaluator,
    SharpeEvaluator,
)
from seatrial.walkforward._files import as_view
from seatrial.walkforward._forecast import backtest_forecast
from seatrial.walkforward._missing import MissingReturnPolicy
from seatrial.walkforward._outputs import (
    ForecastOutput,
    PanelWeightsOutput,
    PricingOutput,
    WeightsOutput,
)
from seatrial.walkforward._panel import CrossSectionView, PanelTensor
from seatrial.walkforward._pricing import backtest_pricing, backtest_pricing_in_sample
from seatrial.walkforward._protocols import (
    DataView,
    Estimator,
    Evaluator,
    Model,
    Splitter,
    SupportsForecast,
    SupportsPricing,
    SupportsWeights,
)
from seatrial.walkforward._results import RESULT_COLUMNS, validate_result
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._sklearn import from_sklearn
from seatrial.walkforward._splitters import WalkForwardSplitter, validation_split
from seatrial.walkforward._weights import backtest_panel, backtest_weights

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
    "as_view",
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
