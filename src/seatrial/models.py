"""Estimators that are built to be interpreted: mixtures of shallow boosted experts."""

from seatrial.tabular._mixture.estimators import MoEClassifier, MoERegressor

__all__ = ["MoEClassifier", "MoERegressor"]
