"""Reduce each source feature's values to the few states that the trees can tell apart.

Every split then sends a set of states left. Such a set is kept as runs ``[lo, hi)``: a threshold
is one run, or two if it takes missing values along, and a set of categories or a one-hot column
is a few more. So the kernels know nothing of missing values, categories or pipelines.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Floats, Ints
from seatrial.tabular._trees.ensemble import LEAF, NUMERIC, Ensemble

Int32s = NDArray[np.int32]

_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Partition:
    """The states of some rows, and the states that each split sends left.

    Attributes
    ----------
    states : ndarray of shape (n_features, n_rows)
        Only states that occur in these rows exist. A plain numeric feature's are in the order
        of its values, with missing last.
    offsets : ndarray of shape (n_features + 1,)
        Feature j owns the states ``offsets[j]:offsets[j + 1]``.
    test : ndarray of shape (n_nodes,)
        The row of `tests` that each split applies.
    tests : ndarray of shape (n_tests, 3)
        The feature, and the first and end rows of `runs`, of each test.
    runs : ndarray of shape (n_runs, 2)
        Each test's runs are in increasing order.
    """

    states: Int32s
    offsets: Int32s
    test: Int32s
    tests: Int32s
    runs: Int32s


@dataclass(frozen=True)
class _Feature:
    """One feature's part of a partition, numbered from zero."""

    states: Ints
    n_states: int
    test: Ints
    n_runs: Ints
    runs: Ints


def partition(ensemble: Ensemble, encoded: Floats, source: Ints, n_features: int) -> Partition:
    """Partition the rows of `encoded`, whose columns come from the features in `source`."""
    splits = np.flatnonzero(ensemble.left != LEAF)
    owner = source.astype(np.min_scalar_type(n_features))[ensemble.column[splits]]
    by_feature = np.split(
        splits[np.argsort(owner, kind="stable")],
        np.cumsum(np.bincount(owner, minlength=n_features))[:-1],
    )
    states = np.empty((n_features, len(encoded)), dtype=np.int32)
    offsets = np.zeros(n_features + 1, dtype=np.int32)
    test = np.zeros(len(ensemble.left), dtype=np.int32)
    tests, runs = [], []
    n_tests = n_runs = 0
    for j, nodes in enumerate(by_feature):
        feature = _feature(ensemble, encoded, nodes)
        states[j] = offsets[j] + feature.states
        offsets[j + 1] = offsets[j] + feature.n_states
        test[nodes] = n_tests + feature.test
        ends = n_runs + np.cumsum(feature.n_runs)
        tests.append(np.column_stack([np.full(len(ends), j), ends - feature.n_runs, ends]))
        runs.append(offsets[j] + feature.runs)
        n_tests, n_runs = n_tests + len(ends), n_runs + len(feature.runs)
    return Partition(
        states,
        offsets,
        test,
        np.concatenate(tests, dtype=np.int32),
        np.concatenate(runs, dtype=np.int32),
    )


def _feature(ensemble: Ensemble, encoded: Floats, nodes: Ints) -> _Feature:
    if not len(nodes):
        none = np.empty(0, dtype=np.intp)
        return _Feature(np.zeros(len(encoded), dtype=np.intp), 1, none, none, none.reshape(0, 2))
    columns = ensemble.column[nodes]
    if (columns == columns[0]).all() and (ensemble.subset[nodes] == NUMERIC).all():
        return _ordered(ensemble, encoded[:, columns[0]], nodes)
    return _unordered(ensemble, encoded, nodes)


def _ordered(ensemble: Ensemble, values: Floats, nodes: Ints) -> _Feature:
    """Partition a feature that is one column, cut by thresholds."""
    distinct, rank = np.unique(values, return_inverse=True)
    has_missing = bool(np.isnan(distinct[-1]))
    n_present = len(distinct) - has_missing
    cut = np.searchsorted(distinct[:n_present], ensemble.threshold[nodes], side="right")
    # A state begins wherever a split cuts, and at the missing value.
    begins = np.zeros(len(distinct) + 1, dtype=np.intp)
    begins[cut] = begins[n_present:] = 1
    begins[0] = 0
    state = np.cumsum(begins)
    n_states = int(state[-1])

    # Test 2c sends the states below c left, and test 2c + 1 the missing one as well.
    runs = np.zeros((n_states + 1, 3, 2), dtype=np.intp)
    runs[:, :2, 1] = np.arange(n_states + 1)[:, None]
    runs[:, 2] = n_states - 1, n_states
    test = 2 * state[cut] + (has_missing & ensemble.missing_left[nodes])
    return _Feature(state[rank], n_states, test, np.tile([1, 2], n_states + 1), runs.reshape(-1, 2))


def _unordered(ensemble: Ensemble, encoded: Floats, nodes: Ints) -> _Feature:
    """Partition a feature with categorical splits, or one that is spread over several columns."""
    states = np.zeros(len(encoded), dtype=np.intp)
    # Splits that treat these rows alike share a test, of which one-hot columns need few.
    key = np.empty(len(nodes), dtype=np.intp)
    n_keys = 0
    columns, subsets = ensemble.column[nodes], ensemble.subset[nodes]
    for column in np.unique(columns):
        here = np.flatnonzero(columns == column)
        numeric, categorical = here[subsets[here] == NUMERIC], here[subsets[here] != NUMERIC]
        part = _ordered(ensemble, encoded[:, column], nodes[numeric])
        key[numeric] = n_keys + part.test
        key[categorical] = n_keys + len(part.n_runs) + np.arange(len(categorical))
        n_keys += len(part.n_runs) + len(categorical)
        own = part.states
        if len(categorical):
            own = np.unique(encoded[:, column], return_inverse=True)[1]
        states = np.unique(states * (own.max() + 1) + own, return_inverse=True)[1]

    examples = np.unique(states, return_index=True)[1]
    _, first, test = np.unique(key, return_index=True, return_inverse=True)
    n_chunks = 1 + len(first) * len(examples) // _CELLS_AT_ONCE
    n_runs, runs = [], []
    for chunk in np.array_split(nodes[first, None], n_chunks):
        left = ensemble.goes_left(chunk, encoded[examples, ensemble.column[chunk]])
        changes = np.diff(left, axis=1, prepend=False, append=False)
        n_runs.append(changes.sum(axis=1) // 2)
        runs.append(np.nonzero(changes)[1].reshape(-1, 2))
    return _Feature(states, len(examples), test, np.concatenate(n_runs), np.concatenate(runs))
