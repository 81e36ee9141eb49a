from typing import Any

import numpy as np

from seatrial.bench import BaseObjective


class Objective(BaseObjective):
    """The mean logistic loss, with a ridge penalty."""

    name = "Logistic regression"
    parameters = {"penalty": [0.01]}
    requirements = ["numpy"]

    penalty: float

    def set_data(self, X: np.ndarray, y: np.ndarray) -> None:
        """Take what a data set's get_data returns."""
        self.X, self.y = X, y

    def get_objective(self) -> dict[str, Any]:
        """Give solvers the arguments of their set_objective."""
        return {"X": self.X, "y": self.y, "penalty": self.penalty}

    def evaluate_result(self, w: np.ndarray) -> dict[str, float]:
        """Score what a solver's get_result returns. "value" decides when to stop."""
        margins = self.y * (self.X @ w)
        value = np.logaddexp(0, -margins).mean() + self.penalty * (w @ w) / 2
        return {"value": value, "error_rate": float(np.mean(margins <= 0))}

    def get_one_result(self) -> dict[str, Any]:
        """Return a result that every solver should beat."""
        return {"w": np.zeros(self.X.shape[1])}
