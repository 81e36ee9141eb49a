"""How typical a row is of the train split, by forests that tell real rows from synthetic ones."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.ensemble import RandomForestClassifier

from seatrial._arrays import Floats, Ints
from seatrial._progress import track
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._diagnose.auxiliary import seed_from

# Each tree draws at most this many rows, which bounds the time of a fit.
ROWS_PER_TREE = 10_000
# As a share of the column's standard deviation, which the encoder has made 1.
_LEAST_SD = 0.05


def dependence_scores(
    encoder: Encoder, train: Floats, test: Floats, rng: np.random.Generator, **options: Any
) -> tuple[Floats, Floats]:
    """Return P(real) against rows whose features are shuffled apart; out of bag for train."""
    forest, real = _discriminate(train, _shuffled(train, encoder, rng), rng, **options)
    return real[: len(train)], forest.predict_proba(test)[:, 1]


def density_scores(
    encoder: Encoder,
    train: Floats,
    test: Floats,
    rng: np.random.Generator,
    *,
    max_iters: int,
    **options: Any,
) -> tuple[Floats, Floats]:
    """Return the log density under an adversarial random forest."""
    forest = _adversarial_forest(encoder, train, rng, max_iters, min_samples_leaf=5, **options)
    rows = np.vstack([train, test])
    log_total = np.full(len(rows), -np.inf)
    for tree in track(forest.estimators_, "Scoring density"):
        log_total = np.logaddexp(log_total, _log_density(tree, encoder, rows, len(train)))
    scores = log_total - np.log(len(forest.estimators_))
    finite = scores[np.isfinite(scores)]
    scores = np.maximum(scores, finite.min() if len(finite) else 0.0)
    return scores[: len(train)], scores[len(train) :]


def _adversarial_forest(
    encoder: Encoder, real: Floats, rng: np.random.Generator, max_iters: int, **options: Any
) -> Any:
    """Refit until features are independent within leaves; return the last forest to generate."""
    is_real = np.arange(2 * len(real)) < len(real)
    generator, critic, previous = None, None, np.inf
    for _ in track(range(max_iters + 1), "Adversarial rounds"):
        generator = critic
        synthetic = (
            _shuffled(real, encoder, rng)
            if generator is None
            else _within_leaves(generator, real, encoder, rng)
        )
        critic, chance = _discriminate(real, synthetic, rng, **options)
        accuracy = np.mean((chance > 0.5) == is_real)
        if accuracy <= 0.5 or accuracy > previous:
            break
        previous = accuracy
    return critic if generator is None else generator


def _discriminate(
    real: Floats, synthetic: Floats, rng: np.random.Generator, **options: Any
) -> tuple[Any, Floats]:
    """Return the forest, and each row's out-of-bag P(real): 0.5 if it was in every bag."""
    X = np.vstack([real, synthetic], dtype=np.float32)
    forest = RandomForestClassifier(
        max_samples=min(len(X), ROWS_PER_TREE), random_state=seed_from(rng), **options
    ).fit(X, np.arange(len(X)) < len(real))
    # Threads would add the trees' votes in varying order, and so vary the last digit.
    forest.set_params(n_jobs=1)
    votes, voters = np.zeros(len(X)), np.zeros(len(X))
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        out = np.bincount(bag, minlength=len(X)) == 0
        votes += out * tree.predict_proba(X, check_input=False)[:, 1]
        voters += out
    return forest, np.divide(votes, voters, out=np.full(len(X), 0.5), where=voters > 0)


def _gather(real: Floats, donors: Ints, encoder: Encoder) -> Floats:
    """Take each feature from its own donor row, keeping a feature's one-hot columns together."""
    return np.take_along_axis(real, donors[:, encoder.sources], axis=0)


def _shuffled(real: Floats, encoder: Encoder, rng: np.random.Generator) -> Floats:
    donors = np.column_stack([rng.permutation(len(real)) for _ in encoder.features])
    return _gather(real, donors, encoder)


def _within_leaves(forest: Any, real: Floats, encoder: Encoder, rng: np.random.Generator) -> Floats:
    n, trees, compact = len(real), forest.estimators_, real.astype(np.float32)
    donors = []
    for tree, count in zip(trees, rng.multinomial(n, [1 / len(trees)] * len(trees)), strict=True):
        leaves = tree.apply(compact)
        by_leaf, sizes = np.argsort(leaves, kind="stable"), np.bincount(leaves)
        # A random row's leaf is a leaf drawn in proportion to its rows.
        drawn = leaves[rng.integers(n, size=(count, 1))]
        offsets = rng.integers(sizes[drawn], size=(count, len(encoder.features)))
        donors.append(by_leaf[(np.cumsum(sizes) - sizes)[drawn] + offsets])
    return _gather(real, np.vstack(donors), encoder)


def _log_density(tree: Any, encoder: Encoder, rows: Floats, n_real: int) -> Floats:
    """Score all rows by one tree. The first ``n_real`` rows fit each leaf's densities."""
    leaves, n_nodes = tree.apply(rows), tree.tree_.node_count
    own = leaves[:n_real]
    sizes = np.bincount(own, minlength=n_nodes)
    divisor = np.maximum(sizes, 1)
    lower, upper = _node_bounds(tree.tree_, rows.shape[1])
    by_leaf = np.where(sizes >= 2, np.log(divisor / n_real), -np.inf)
    by_row = np.zeros(len(rows))
    for feature in range(len(encoder.features)):
        columns = np.flatnonzero(encoder.sources == feature)
        if encoder.numerical[j := columns[0]]:
            mean = np.bincount(own, rows[:n_real, j], n_nodes) / divisor
            squares = (rows[:, j] - mean[leaves]) ** 2
            sd = np.sqrt(np.bincount(own, squares[:n_real], n_nodes) / divisor).clip(_LEAST_SD)
            mass = ndtr((upper[:, j] - mean) / sd) - ndtr((lower[:, j] - mean) / sd)
            by_leaf -= np.log(sd * np.sqrt(2 * np.pi) * mass.clip(1e-12))
            by_row -= squares / (2 * sd[leaves] ** 2)
        else:
            # Level 0 is one that train did not hold.
            k = len(columns)
            cell = leaves * (k + 1) + (rows[:, columns] @ np.arange(1.0, k + 1)).astype(np.intp)
            by_row += np.log(np.bincount(cell[:n_real], minlength=n_nodes * (k + 1))[cell] + 1.0)
            by_leaf -= np.log(sizes + k)
    return np.asarray(by_leaf[leaves] + by_row)


def _node_bounds(tree: Any, n_columns: int) -> tuple[Floats, Floats]:
    lower = np.full((tree.node_count, n_columns), -np.inf)
    upper = np.full((tree.node_count, n_columns), np.inf)
    level = np.zeros(1, dtype=np.intp)
    while len(level := level[tree.children_left[level] >= 0]):
        left, right = tree.children_left[level], tree.children_right[level]
        for children in (left, right):
            lower[children], upper[children] = lower[level], upper[level]
        upper[left, tree.feature[level]] = tree.threshold[level]
        lower[right, tree.feature[level]] = tree.threshold[level]
        level = np.r_[left, right]
    return lower, upper
