from typing import Any

import numpy as np

from seatrial.bench import BaseDataset, make_correlated_data


class Dataset(BaseDataset):
    """Correlated Gaussian features, and labels of -1 and 1."""

    name = "Simulated"
    parameters = {"n_samples, n_features": [(500, 20), (2000, 100)]}
    test_config = {"n_samples": 100, "n_features": 10}

    n_samples: int
    n_features: int

    def get_data(self) -> dict[str, Any]:
        """Give the objective the arguments of its set_data."""
        X, y, _ = make_correlated_data(
            self.n_samples, self.n_features, random_state=self.get_seed()
        )
        return {"X": X, "y": np.where(y > 0, 1.0, -1.0)}
