"""Refit an estimator through time and score it out of sample.

A view holds the data, a splitter cuts it into folds, a driver runs the estimator on each, and an
evaluator scores the output.
"""

from seatrial.walkforward import baselines, capabilities
from seatrial.walkforward._blocks import CharBlock, FeatureBlock, VintagedBlock
from seatrial.walkforward._config import config_hash
from seatrial.walkforward._dispatch import backtest
from seatrial.walkforward._evaluators.forecasts import (
    ClarkWestEvaluator,
    ICEvaluator,
    OutOfSampleR2Evaluator,
    SquaredErrorDiffEvaluator,
)
from seatrial.walkforward._evaluators.portfolios import (
    CEQEvaluator,
    ExposureEvaluator,
    MeanReturnEvaluator,
    SharpeEvaluator,
    SortinoEvaluator,
    StrategyReturnEvaluator,
)
from seatrial.walkforward._evaluators.pricing import (
    AverageAbsAlphaEvaluator,
    CrossSectionalR2Evaluator,
)
from seatrial.walkforward._evaluators.relative import (
    AlphaEvaluator,
    InformationRatioEvaluator,
    M2Evaluator,
    TreynorEvaluator,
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
from seatrial.walkforward._schedule import RebalanceSchedule
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._simulation import SimulationResult, simulate_weights
from seatrial.walkforward._skfolio import from_skfolio
from seatrial.walkforward._sklearn import from_sklearn
from seatrial.walkforward._splitters import WalkForwardSplitter, validation_split
from seatrial.walkforward._statistics.comparisons import (
    ClarkWestResult,
    MultipleTestResult,
    SharpeDiffResult,
    adjust_pvalues,
    clark_west_test,
    newey_west_lrv,
    sharpe_diff_test,
)
from seatrial.walkforward._statistics.economic_value import (
    certainty_equivalent,
    performance_fee,
    return_loss,
)
from seatrial.walkforward._statistics.factor_models import (
    AlphaResult,
    FamaMacBethResult,
    GRSResult,
    alpha_regression,
    fama_macbeth,
    grs_test,
)
from seatrial.walkforward._weights import backtest_panel, backtest_weights

__all__ = [
    "RESULT_COLUMNS",
    "AlphaEvaluator",
    "AlphaResult",
    "AverageAbsAlphaEvaluator",
    "CEQEvaluator",
    "CharBlock",
    "ClarkWestEvaluator",
    "ClarkWestResult",
    "CrossSectionView",
    "CrossSectionalR2Evaluator",
    "DataView",
    "Estimator",
    "Evaluator",
    "ExposureEvaluator",
    "FamaMacBethResult",
    "FeatureBlock",
    "ForecastOutput",
    "GRSResult",
    "ICEvaluator",
    "InformationRatioEvaluator",
    "M2Evaluator",
    "MeanReturnEvaluator",
    "MissingReturnPolicy",
    "Model",
    "MultipleTestResult",
    "OutOfSampleR2Evaluator",
    "PanelTensor",
    "PanelWeightsOutput",
    "PricingOutput",
    "RebalanceSchedule",
    "SharpeDiffResult",
    "SharpeEvaluator",
    "SimulationResult",
    "SortinoEvaluator",
    "Splitter",
    "SquaredErrorDiffEvaluator",
    "StrategyReturnEvaluator",
    "SupportsForecast",
    "SupportsPricing",
    "SupportsWeights",
    "TimeSeriesView",
    "TreynorEvaluator",
    "VintagedBlock",
    "WalkForwardSplitter",
    "WeightsOutput",
    "adjust_pvalues",
    "alpha_regression",
    "as_view",
    "backtest",
    "backtest_forecast",
    "backtest_panel",
    "backtest_pricing",
    "backtest_pricing_in_sample",
    "backtest_weights",
    "baselines",
    "capabilities",
    "certainty_equivalent",
    "clark_west_test",
    "config_hash",
    "fama_macbeth",
    "from_skfolio",
    "from_sklearn",
    "grs_test",
    "newey_west_lrv",
    "performance_fee",
    "return_loss",
    "sharpe_diff_test",
    "simulate_weights",
    "validate_result",
    "validation_split",
]
