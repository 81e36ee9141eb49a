from collections.abc import Callable
from typing import Any

import numpy as np

from seatrial.bench import BaseSolver, SufficientProgressCriterion


class Solver(BaseSolver):
    """Gradient descent with a fixed step, with or without momentum."""

    name = "GD"
    parameters = {"momentum": [0.0, 0.8]}
    # One run, which asks the callback before each step whether to go on.
    sampling_strategy = "callback"
    stopping_criterion = SufficientProgressCriterion(patience=5)

    momentum: float

    def set_objective(self, X: np.ndarray, y: np.ndarray, penalty: float) -> None:
        self.X, self.y, self.penalty = X, y, penalty
        self.step = 1 / (np.linalg.norm(X, 2) ** 2 / (4 * len(y)) + penalty)

    def run(self, callback: Callable[[], bool]) -> None:
        self.w = previous = np.zeros(self.X.shape[1])
        while callback():
            ahead = self.w + self.momentum * (self.w - previous)
            pull = self.y / (1 + np.exp(self.y * (self.X @ ahead)))
            gradient = self.penalty * ahead - self.X.T @ pull / len(pull)
            self.w, previous = ahead - self.step * gradient, self.w

    def get_result(self) -> dict[str, Any]:
        return {"w": self.w}
