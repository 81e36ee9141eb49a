"""Mixtures of experts: shallow boosters, each in charge of one cluster of the rows."""

from __future__ import annotations

import math
import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from seatrial._arguments import as_list, require_count
from seatrial._arrays import Floats, Ints
from seatrial._autolog import unlogged
from seatrial._errors import require_choice
from seatrial._frames import as_frame
from seatrial._words import count
from seatrial.tabular._core.bins import LevelBins, level_bins
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.labels import require_class_count
from seatrial.tabular._core.metrics import weighted_mean_and_sd
from seatrial.tabular._core.weights import fit_weight, prebinned
from seatrial.tabular._mixture.gates import Gate, calibration_splits, gate_shares


class Mixture(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share. `MoERegressor` describes the parameters."""

    _booster: ClassVar[Any]

    def __init__(
        self,
        n_clusters: int = 10,
        centroids: Any = None,
        calibration: bool = True,
        cv: Any = 3,
        cluster_features: Any = None,
        *,
        n_estimators: int = 100,
        max_iter: int | None = None,
        max_depth: int | None = 2,
        max_leaf_nodes: int | None = 31,
        learning_rate: float = 0.1,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_bins: int = 255,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.centroids = centroids
        self.calibration = calibration
        self.cv = cv
        self.cluster_features = cluster_features
        self.n_estimators = n_estimators
        self.max_iter = max_iter
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_bins = max_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Cluster the rows, then fit a gate and an expert for each cluster.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            Numbers, times or text, with missing values allowed.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Whole numbers count as copies of a row. With one cluster, they go to the booster as
            they are.
        """
        trees = "n_estimators" if self.max_iter is None else "max_iter"
        self.n_iter_ = require_count(getattr(self, trees), trees)
        require_count(self.min_samples_leaf, "min_samples_leaf")
        frame = self._frame(X, reset=True)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(frame, y)
        weight = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        if not weight.any():
            raise ValueError("sample_weight is zero in every row.")
        rows = np.flatnonzero(weight)
        folds = self._folds(frame, y, rows)
        frame, target, weight = frame.iloc[rows], self._target(y[rows]), weight[rows]

        self._levels = self._find_levels(frame)
        self._gate_columns = self._find_gate_columns()
        matrix = self._matrix(frame)
        # The booster cannot bin an empty column, and never splits a constant one.
        matrix[:, np.isnan(matrix).all(axis=0)] = 0.0
        with unlogged():
            self._fit_gates(frame, matrix, weight, folds)
            self._fit_experts(matrix, target, weight)
        return self

    def predict_gates(self, X: Any) -> Floats:
        """Return each expert's share of each row, with shape (n_rows, n_clusters).

        Every row sums to 1.
        """
        return self._gates(self.expert_inputs(X))

    def expert_inputs(self, X: Any) -> Floats:
        """Return rows as the members of ``experts_`` take them: floats, with levels as codes."""
        check_is_fitted(self)
        return self._matrix(self._frame(X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "experts_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _target(self, y: NDArray[Any]) -> NDArray[Any]:
        return y.astype(np.float64)

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns") and X.shape[0] and X.shape[1]:
            frame = as_frame(X, argument="X")
        else:
            # NumPy would turn a list's numbers into text if any cell is text.
            cells = pd.DataFrame(X) if isinstance(X, list) and np.ndim(X) == 2 else X
            frame = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False))
        validate_data(self, X, reset=reset, skip_check_array=True)
        return frame.set_axis(range(frame.shape[1]), axis="columns")

    def _names(self) -> list[Any]:
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _find_levels(self, frame: pd.DataFrame) -> dict[int, LevelBins]:
        # The booster takes max_bins categories, and one of them is for all the rarer levels.
        most = require_count(self.max_bins, "max_bins", least=2, most=255) - 1
        try:
            return {
                j: level_bins(frame[j], max_levels=most)
                for j in range(frame.shape[1])
                if kind_of(frame[j]) == "level"
            }
        except TypeError as error:
            message = f"Each cell of the X argument must be a string, a time or a number ({error})."
            raise TypeError(message) from error

    def _find_gate_columns(self) -> list[int]:
        names = self._names()
        if self.cluster_features is None:
            return list(range(len(names)))
        columns = []
        for feature in as_list(self.cluster_features):
            known = list(range(len(names))) if isinstance(feature, Integral) else names
            require_choice(feature, known, argument="cluster_features")
            columns.append(known.index(feature))
        if not columns:
            raise ValueError("cluster_features is empty. Name a feature, or pass None for all.")
        return list(dict.fromkeys(columns))

    def _matrix(self, frame: pd.DataFrame) -> Floats:
        matrix = np.empty(frame.shape)
        for j in range(frame.shape[1]):
            if j in self._levels:
                codes = self._levels[j].codes(frame[j])
                matrix[:, j] = np.where(codes == self._levels[j].missing_code, np.nan, codes)
            else:
                try:
                    matrix[:, j] = as_numbers(frame[j])
                except ValueError as error:
                    name = self._names()[j]
                    raise ValueError(f"Feature {name!r} was fitted as numbers: {error}") from error
        return matrix

    def _options(self, columns: Any) -> dict[str, Any]:
        return {
            "max_iter": self.n_iter_,
            "max_leaf_nodes": self.max_leaf_nodes,
            "max_depth": self.max_depth,
            "learning_rate": self.learning_rate,
            "min_samples_leaf": self.min_samples_leaf,
            "l2_regularization": self.l2_regularization,
            "max_bins": self.max_bins,
            "categorical_features": [i for i, j in enumerate(columns) if j in self._levels] or None,
            "early_stopping": False,
            "random_state": self.random_state,
        }

    def _folds(self, frame: pd.DataFrame, y: NDArray[Any], rows: Ints) -> int | Ints:
        """Return the number of folds or, if `cv` says more, the fold of each of `rows`."""
        if isinstance(self.cv, Integral):
            return require_count(self.cv, "cv", least=2)
        folds = np.full(len(frame), -1, dtype=np.intp)
        for number, (_, held_out) in enumerate(check_cv(self.cv).split(frame, y)):
            folds[held_out] = number
        if (folds < 0).any():
            raise ValueError(f"cv={self.cv!r} must hold out every row once, as KFold does.")
        return folds[rows]

    def _fit_gates(
        self, frame: pd.DataFrame, matrix: Floats, weight: Floats, folds: int | Ints
    ) -> None:
        # Merged, no row's copies can straddle two calibration folds.
        first, weight = _merge_copies(matrix, weight)
        columns, folds = self._gate_columns, folds if isinstance(folds, int) else folds[first]
        clusters = self._cluster(frame.iloc[first, columns], weight)
        inputs = prebinned(matrix[first][:, columns], weight, self.max_bins)
        # Membership has no noise to guard against, and a cluster may be a single distinct row.
        options = self._options(columns) | {"min_samples_leaf": 1, "l2_regularization": 1.0}
        self.gates_: list[Gate] = []
        for k in range(self.n_clusters_ if self.n_clusters_ > 1 else 0):
            inside, booster = clusters == k, HistGradientBoostingClassifier(**options)
            splits = (
                calibration_splits(inside, folds, self.random_state) if self.calibration else []
            )
            self.gates_.append(
                Gate.fit(booster, columns, inputs, inside, fit_weight(weight), splits)
            )

    def _fit_experts(self, matrix: Floats, target: NDArray[Any], weight: Floats) -> None:
        options = self._options(range(matrix.shape[1]))
        if self.gates_:
            # The booster counts a leaf's rows and not their weight. On merged rows, with the
            # limit scaled to match, a weight of 3 and three copies give the same experts.
            n_rows = len(matrix) if (weight % 1).any() else weight.sum()
            outcome = np.unique(target, return_inverse=True)[1]
            first, weight = _merge_copies(np.column_stack([matrix, outcome]), weight)
            matrix, target = matrix[first], target[first]
            options["min_samples_leaf"] = math.ceil(self.min_samples_leaf * len(first) / n_rows)
        inputs = prebinned(matrix, weight, self.max_bins) if self.gates_ else matrix
        self.experts_ = [
            self._booster(**options).fit(inputs, target, None if np.all(share == 1) else share)
            for share in weight * self._gates(matrix).T
        ]

    def _gates(self, matrix: Floats) -> Floats:
        if not self.gates_:
            return np.ones((len(matrix), 1))
        return gate_shares(np.array([gate.log_odds(matrix) for gate in self.gates_])).T

    def _cluster(self, frame: pd.DataFrame, weight: Floats) -> Ints:
        """Set the centroids, and return the cluster of each row."""
        encoder = Encoder(frame, self._levels.keys(), weight)
        points = encoder.encode(frame)
        if self.centroids is None:
            clusters = self._k_means(points, weight)
            members = [clusters == k for k in range(clusters.max() + 1)]
            centroids = pd.DataFrame([self._centre(frame[own], weight[own]) for own in members])
        else:
            centroids = self._given_centroids()
            clusters = pairwise_distances_argmin(points, encoder.encode(centroids))
            if empty := sorted(set(range(len(centroids))) - set(clusters)):
                raise ValueError(
                    f"No row is nearest to centroids[{empty[0]}]. Give centroids in the features' "
                    "own units, or drop that one."
                )
        names = self._names()
        self.centroids_ = centroids.set_axis([names[j] for j in self._gate_columns], axis="columns")
        self.n_clusters_ = len(centroids)
        return clusters

    def _k_means(self, points: Floats, weight: Floats) -> Ints:
        asked = require_count(self.n_clusters, "n_clusters")
        distinct = len(np.unique(points, axis=0))
        if distinct < asked:
            warnings.warn(
                f"n_clusters={asked}, but the rows fall on {count(distinct, 'distinct point')}, "
                "so there are that many experts.",
                ConvergenceWarning,
                stacklevel=5,
            )
        search = KMeans(min(asked, distinct), n_init=10, random_state=self.random_state)
        return np.unique(search.fit_predict(points, sample_weight=weight), return_inverse=True)[1]

    def _centre(self, members: pd.DataFrame, weight: Floats) -> dict[int, Any]:
        """Return the mean of each number, and the commonest of each other column."""
        centre = {}
        for j in self._gate_columns:
            if j not in self._levels and kind_of(members[j]) == "number":
                centre[j] = weighted_mean_and_sd(as_numbers(members[j]), weight)[0]
            elif j not in self._levels:
                centre[j] = members[j].mean()
            else:
                codes, levels = pd.factorize(members[j], use_na_sentinel=False)
                centre[j] = levels[int(np.bincount(codes, weight).argmax())]
        return centre

    def _given_centroids(self) -> pd.DataFrame:
        given, names = pd.DataFrame(self.centroids), self._names()
        wanted = [names[j] for j in self._gate_columns]
        if hasattr(self, "feature_names_in_") and set(wanted) <= set(given.columns):
            given = given[wanted]
        elif given.shape[1] == len(names) != len(wanted):
            given = given.iloc[:, self._gate_columns]
        if given.shape[1] != len(wanted) or not len(given):
            raise ValueError(
                f"centroids has shape {given.shape}, but needs a row for each cluster and a column "
                f"for each of the {count(len(wanted), 'cluster feature')}."
            )
        return given.set_axis(self._gate_columns, axis="columns").reset_index(drop=True)


def _merge_copies(matrix: Floats, weight: Floats) -> tuple[Ints, Floats]:
    """Return the position of each distinct row, in sorted order, and its copies' total weight."""
    comparable = np.nan_to_num(matrix, nan=np.inf)
    _, first, copy_of = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return first, np.asarray(np.bincount(copy_of, weight), dtype=np.float64)


class MoERegressor(RegressorMixin, Mixture):  # type: ignore[misc]
    """A mixture of shallow boosted regressors, each of which can be read exactly.

    The rows are clustered, and a boosted gate learns who belongs to each cluster. Each expert is
    fitted on all rows, weighted by its gate. The prediction is the gate-weighted mean of theirs.

    Parameters
    ----------
    n_clusters : int, default=10
        Clusters for k-means to find among standardised numbers and one-hot levels.
    centroids : array-like or DataFrame of shape (n_clusters, n_cluster_features), optional
        Centres in the features' own units. They replace k-means and `n_clusters`.
    calibration : bool, default=True
        Whether to calibrate each gate by a sigmoid on held-out scores. A gate stays as it is if
        its cluster has under ten distinct rows, or a fold lacks the cluster or a whole feature.
    cv : int, splitter or iterable of splits, default=3
        The folds of the calibration.
    cluster_features : sequence of names or positions, optional
        The features that the clustering and the gates see. Experts always see all.
    n_estimators : int, default=100
        Trees in each gate and each expert.
    max_iter : int, optional
        scikit-learn's name for `n_estimators`, which it overrides.
    max_depth : int or None, default=2
        At depth 2, an expert is exactly a sum of main effects and pairs.
    max_leaf_nodes, learning_rate, min_samples_leaf, l2_regularization, max_bins
        As in scikit-learn's histogram boosting. Gates keep their own leaf size and penalty.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    experts_ : list of HistGradientBoostingRegressor
    gates_ : list
        Each has a ``booster``, and the ``slope`` and ``offset`` that calibrate its margin.
        There are none for one cluster.
    centroids_ : DataFrame of shape (n_clusters, n_cluster_features)
        The given centroids, or each cluster's means and commonest levels.
    n_clusters_, n_iter_ : int

    References
    ----------
    Jacobs, Jordan, Nowlan and Hinton (1991), "Adaptive mixtures of local experts", Neural
    Computation.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial.models import MoERegressor
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> y = X[:, 0] * np.sign(X[:, 1])
    >>> model = MoERegressor(centroids=[[-1], [1]], cluster_features=[1], n_estimators=40)
    >>> model.fit(X, y).predict_gates([[0.0, 2.0]]).round(1)
    array([[0., 1.]])
    """

    _booster = HistGradientBoostingRegressor

    def predict(self, X: Any) -> Floats:
        """Return the gate-weighted mean of the experts' predictions."""
        matrix = self.expert_inputs(X)
        pairs = zip(self._gates(matrix).T, self.experts_, strict=True)
        return np.asarray(sum(gate * expert.predict(matrix) for gate, expert in pairs))


class MoEClassifier(ClassifierMixin, Mixture):  # type: ignore[misc]
    """A mixture of shallow boosted classifiers, whose probabilities the gates average.

    It takes the parameters of `MoERegressor`, and has its attributes and ``classes_``.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial.models import MoEClassifier
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = MoEClassifier(centroids=[[-1], [1]], cluster_features=[1], n_estimators=20)
    >>> model.fit(X, y).predict([[1.0, 1.0], [1.0, -1.0]]).tolist()
    [True, False]
    """

    _booster = HistGradientBoostingClassifier

    def predict_proba(self, X: Any) -> Floats:
        """Return the gate-weighted mean of the experts' probabilities, a column per class."""
        matrix = self.expert_inputs(X)
        pairs = zip(self._gates(matrix).T, self.experts_, strict=True)
        mixed = sum(gate[:, np.newaxis] * expert.predict_proba(matrix) for gate, expert in pairs)
        return np.asarray(mixed).clip(0, 1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _target(self, y: NDArray[Any]) -> NDArray[Any]:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError(f"y holds one class, {y[:1].tolist()[0]!r}. A classifier needs two.")
        require_class_count(len(self.classes_), "y")
        return y
