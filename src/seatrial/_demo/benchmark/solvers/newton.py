from typing import Any

import numpy as np

from seatrial.bench import BaseSolver


class Solver(BaseSolver):
    """Newton's method."""

    name = "Newton"
    # A run for each point, from scratch, with 0, 1, 2, 3, 4, 6, 9... iterations.
    sampling_strategy = "iteration"

    def set_objective(self, X: np.ndarray, y: np.ndarray, penalty: float) -> None:
        self.X, self.y, self.penalty = X, y, penalty

    def run(self, n_iter: int) -> None:
        n_samples, n_features = self.X.shape
        self.w = np.zeros(n_features)
        for _ in range(n_iter):
            wrong = 1 / (1 + np.exp(self.y * (self.X @ self.w)))
            gradient = self.penalty * self.w - self.X.T @ (self.y * wrong) / n_samples
            curvature = (self.X.T * wrong * (1 - wrong)) @ self.X / n_samples
            hessian = curvature + self.penalty * np.eye(n_features)
            self.w = self.w - np.linalg.solve(hessian, gradient)

    def get_result(self) -> dict[str, Any]:
        return {"w": self.w}
