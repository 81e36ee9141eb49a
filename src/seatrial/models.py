"""Load and fit tabular models, and mixtures of shallow experts that are built to be interpreted."""

from seatrial.tabular._fitting.fit import Fitted, split_and_fit
from seatrial.tabular._fitting.loading import load_model
from seatrial.tabular._mixture.estimators import MoEClassifier, MoERegressor

__all__ = ["Fitted", "MoEClassifier", "MoERegressor", "load_model", "split_and_fit"]
