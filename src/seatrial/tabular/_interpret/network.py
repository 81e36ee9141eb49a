"""ReLU networks as local linear models: one for each pattern of units that are on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arrays import Bools, Floats, Ints
from seatrial._progress import track
from seatrial._stats.means import group_means, ratio
from seatrial.tabular._core.links import Link, respond
from seatrial.tabular._core.metrics import group_scorer, score
from seatrial.tabular._interpret.final_columns import FinalColumns
from seatrial.tabular._interpret.opened import ROWS_CHECKED, Opened, reproduces
from seatrial.tabular._interpret.terms import shares
from seatrial.tabular._trees.ensemble import Unreadable

_LINKS: dict[str, Link] = {
    "identity": "identity",
    "logistic": "logit",
    "softmax": "softmax",
    "exp": "log",
}


class Network:
    """One of scikit-learn's ReLU networks, with any scaler folded into its first layer."""

    def __init__(self, opened: Opened) -> None:
        net = opened.final
        self.design = design = FinalColumns(opened)
        self._weights = [np.array(layer, dtype=np.float64) for layer in net.coefs_]
        self._biases = [np.array(layer, dtype=np.float64) for layer in net.intercepts_]
        self._biases[0] += design.offset @ self._weights[0]
        self._weights[0] *= design.slope[:, np.newaxis]
        self._link = _LINKS[net.out_activation_]
        self.scale = opened.scale(self._link)
        self.output, self.sign = opened.output(net.n_outputs_)

        rows = opened.rows.iloc[:ROWS_CHECKED]
        predict = getattr(opened.estimator, "predict_proba", opened.estimator.predict)
        ours = respond(self.forward(design.values(rows))[0].T, self._link).T
        if not reproduces(ours, predict(opened.inputs(rows))):
            raise Unreadable("its layers do not give its own predictions")

    def forward(self, values: Floats) -> tuple[Floats, list[Bools]]:
        """Return the raw outputs, and which units of each hidden layer are on."""
        patterns = []
        for weights, biases in zip(self._weights[:-1], self._biases[:-1], strict=True):
            values = np.maximum(values @ weights + biases, 0)
            patterns.append(values > 0)
        return values @ self._weights[-1] + self._biases[-1], patterns

    def local_models(self, values: Floats) -> Floats:
        """Return biases and coefficients, with shape (n_rows, n_outputs, 1 + n_columns)."""
        patterns = self.forward(values)[1]
        models = np.empty((len(values), len(self._biases[-1]), 1 + values.shape[1]))
        # From the output backwards, a row needs a vector for each layer and never a matrix.
        for output, bias in enumerate(self._biases[-1]):
            slopes = self._weights[-1][:, output]
            for layer in reversed(range(len(patterns))):
                slopes = slopes * patterns[layer]
                bias = bias + slopes @ self._biases[layer]
                slopes = slopes @ self._weights[layer].T
            models[:, output, 0], models[:, output, 1:] = bias, slopes
        return models

    def at(self, values: Floats) -> tuple[Floats, float]:
        """Return the coefficients and intercept that hold at one row of the design."""
        model = self.sign * self.local_models(values[np.newaxis])[0, self.output]
        return model[1:], float(model[0])

    def rank_score(self, outputs: Floats) -> Floats:
        """Reduce raw outputs to a prediction, or to the log-odds of the class of interest."""
        if outputs.shape[1] > 1:
            others = special.logsumexp(np.delete(outputs, self.output, axis=1), axis=1)
            return np.asarray(outputs[:, self.output] - others)
        return np.exp(outputs[:, 0]) if self._link == "log" else self.sign * outputs[:, 0]


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions that some rows fall in, largest first.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
    region : ndarray of shape (n_rows,)
    models : ndarray of shape (n_regions, n_outputs, 1 + n_columns)
    """

    network: Network
    values: Floats
    weight: Floats | None
    region: Ints
    models: Floats

    @classmethod
    def of(cls, network: Network, frame: pd.DataFrame, weight: Floats | None) -> Regions:
        values = network.design.values(frame)
        # The spare unit gives a pattern even to a network with no hidden layer.
        patterns = np.hstack([np.ones((len(frame), 1), dtype=bool), *network.forward(values)[1]])
        _, first, region, counts = np.unique(
            np.packbits(patterns, axis=1),
            axis=0,
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        order = np.lexsort([first, -counts])
        models = network.local_models(values[first[order]])
        return cls(network, values, weight, np.argsort(order)[region], models)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.region)

    @cached_property
    def coefficients(self) -> Floats:
        """Each region's bias, then its coefficients, for the output of interest."""
        return self.network.sign * self.models[:, self.network.output]

    @cached_property
    def means(self) -> Floats:
        return np.asarray(np.average(self.values, axis=0, weights=self.weight))

    @cached_property
    def spreads(self) -> Floats:
        return np.sqrt(np.average((self.values - self.means) ** 2, axis=0, weights=self.weight))

    def members(self) -> list[Ints]:
        """Return the rows of each region."""
        return np.split(np.argsort(self.region, kind="stable"), np.cumsum(self.counts)[:-1])

    def importance(self) -> Floats:
        """Return each column's share of the squared coefficients, in standard units."""
        return shares(self.counts @ (self.coefficients[:, 1:] * self.spreads) ** 2)

    def output_spreads(self) -> Floats:
        """Return the standard deviation of each local model over its own rows."""
        return self._moments(self.network.forward(self.values)[0][:, self.network.output])[1]

    def summary(self, y: Floats, metric: str) -> pd.DataFrame:
        """Describe each region's response, and score its model there and everywhere."""
        mean, spread = self._moments(y)
        own = self.network.rank_score(self.network.forward(self.values)[0])
        everywhere = [
            score(metric, y, self.network.rank_score(self._apply(model)), self.weight)
            for model in track(self.models, "Scoring local models")
        ]
        local = group_scorer(metric, y, own, self.weight)(self.region, len(self.models))
        return pd.DataFrame(
            {
                "Count": self.counts,
                "Response Mean": mean,
                "Response Std": spread,
                f"Local {metric}": local,
                f"Global {metric}": everywhere,
            }
        )

    def _apply(self, model: Floats) -> Floats:
        return np.asarray(self.values @ model[:, 1:].T + model[:, 0])

    def _moments(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each region's mean, and its standard deviation with ddof 1."""
        mean = group_means(values, self.weight, self.region, len(self.models))
        squares = (values - mean[self.region]) ** 2
        variance = group_means(squares, self.weight, self.region, len(self.models))
        return mean, np.sqrt(variance * ratio(self.counts, self.counts - 1))
