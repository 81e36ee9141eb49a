"""The common form of a tree model, whichever library grew it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from seatrial._arrays import Bools, Floats, Ints
from seatrial.tabular._core.links import Link

LEAF = -1
NUMERIC = -1

_PATHS_AT_ONCE = 1 << 18


class Unreadable(ValueError):
    """The model cannot be written as a sum of trees over its source columns."""


@dataclass(frozen=True)
class Ensemble:
    """Trees whose leaves add up to one margin: ``intercept + scale * sum(value[leaf])``.

    The nodes of all trees share one set of arrays.

    Attributes
    ----------
    roots : ndarray of shape (n_trees,)
    left, right : ndarray of shape (n_nodes,)
        The children of each node. `left` is `LEAF` at a leaf.
    column : ndarray of shape (n_nodes,)
        The model column that each node tests.
    threshold : ndarray of shape (n_nodes,)
        A numeric split sends ``x <= threshold`` left.
    missing_left : ndarray of shape (n_nodes,)
        Whether NaN goes left.
    subset : ndarray of shape (n_nodes,)
        `NUMERIC`, or the row of `subsets` that a categorical split uses.
    subsets : ndarray of shape (n_subsets, n_codes)
        Whether each category code goes left. Codes outside the table go right.
    cover : ndarray of shape (n_nodes,)
        How much of the training data reached each node, as the library counts it.
    """

    roots: Ints
    left: Ints
    right: Ints
    column: Ints
    threshold: Floats
    missing_left: Bools
    subset: Ints
    subsets: Bools
    value: Floats
    cover: Floats
    scale: float = 1.0
    intercept: float = 0.0

    def subtracted_from(self, whole: float) -> Ensemble:
        """Return the trees whose margin is `whole` less this one: that of the other class."""
        return replace(self, scale=-self.scale, intercept=whole - self.intercept)

    def tiers(self) -> list[Ints]:
        """Return the nodes at each depth, from the roots down."""
        tiers = [self.roots]
        while len(splits := tiers[-1][self.left[tiers[-1]] != LEAF]):
            tiers.append(np.concatenate([self.left[splits], self.right[splits]]))
        return tiers

    def goes_left(self, nodes: Ints, x: Floats) -> Bools:
        """Say which way each value goes at each node; the two arrays broadcast."""
        left = x <= self.threshold[nodes]
        if len(self.subsets):
            subset = self.subset[nodes]
            known = (x > -1) & (x < self.subsets.shape[1])
            member = known & self.subsets[subset, np.where(known, x, 0).astype(np.intp)]
            left = np.where(subset == NUMERIC, left, member)
        missing = np.isnan(x)
        return np.where(missing, self.missing_left[nodes], left) if missing.any() else left

    def margin(self, encoded: Floats) -> Floats:
        """Walk every tree for each row. This needs no compiler, and suits few rows."""
        step = max(1, _PATHS_AT_ONCE // len(self.roots))
        totals = [self._walk(encoded[at : at + step]) for at in range(0, len(encoded), step)]
        return self.intercept + self.scale * np.concatenate(totals)

    def _walk(self, encoded: Floats) -> Floats:
        n_rows, width = encoded.shape
        cells = encoded.ravel()
        total = np.zeros(n_rows)
        nodes = np.repeat(self.roots, n_rows)
        rows = np.tile(np.arange(n_rows), len(self.roots))
        while True:
            done = self.left[nodes] == LEAF
            if done.any():
                arrived, going = np.flatnonzero(done), np.flatnonzero(~done)
                total += np.bincount(rows[arrived], self.value[nodes[arrived]], n_rows)
                if not len(going):
                    return total
                nodes, rows = nodes[going], rows[going]
            left = self.goes_left(nodes, cells[rows * width + self.column[nodes]])
            right = self.right[nodes]
            # Arithmetic beats np.where on a mask that is as good as random.
            nodes = right + left * (self.left[nodes] - right)


@dataclass(frozen=True)
class Encoding:
    """What a library does to its input before the first split sees it.

    Attributes
    ----------
    levels : mapping of column position to Index
        Columns of a frame that are replaced by their position among these levels.
    single_precision : bool
        Whether values are rounded to float32.
    zero_below : float
        Magnitudes up to this are read as zero.
    missing_marks : mapping of column position to float
        A value that stands for missing in that column.
    absent : float
        What the absent entries of a sparse matrix mean.
    """

    levels: Mapping[int, pd.Index] = field(default_factory=dict)
    single_precision: bool = False
    zero_below: float = 0.0
    missing_marks: Mapping[int, float] = field(default_factory=dict)
    absent: float = 0.0

    def __call__(self, data: Any) -> Floats:
        """Return a frame, array or sparse matrix as the trees see it, NaN for missing."""
        values = feature_matrix(data, absent=self.absent, levels=self.levels)
        if self.single_precision:
            with np.errstate(over="ignore"):
                values[:] = values.astype(np.float32)
        if self.zero_below:
            values[np.abs(values) <= self.zero_below] = 0.0
        for position, mark in self.missing_marks.items():
            values[values[:, position] == mark, position] = np.nan
        return values


def feature_matrix(
    data: Any, *, absent: float = 0.0, levels: Mapping[int, pd.Index] | None = None
) -> Floats:
    """Copy a frame, array or sparse matrix into floats. `Encoding` describes the options."""
    if sparse.issparse(data):
        entries = data.tocoo()
        values = np.full(data.shape, absent, order="F")
        values[entries.row, entries.col] = entries.data
        return values
    is_frame = isinstance(data, pd.DataFrame)
    if not levels and (not is_frame or all(map(_is_plain, data.dtypes))):
        return np.array(data, dtype=np.float64, order="F")
    values = np.empty(data.shape, order="F")
    for position, (_, column) in enumerate(pd.DataFrame(data).items()):
        if levels and position in levels:
            codes = levels[position].get_indexer(pd.Index(column))
            values[:, position] = np.where(codes < 0, np.nan, codes)
        else:
            values[:, position] = column.to_numpy(np.float64, na_value=np.nan)
    return values


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iufb"


@dataclass(frozen=True)
class TreeModel:
    """A fitted tree model, from its source columns to its response.

    Attributes
    ----------
    library : str
        A name for messages.
    ensembles : tuple of Ensemble
        One, or one per class where there are more than two classes.
    link : {"identity", "logit", "log", "softmax"}
    encoding : Encoding
    source : ndarray of shape (n_model_columns,)
        The position of the source column from which each model column comes.
    steps : Pipeline or None
        The transformers that run before the trees.
    takes_missing : bool
        Whether the final estimator accepts NaN.
    """

    library: str
    ensembles: tuple[Ensemble, ...]
    link: Link
    encoding: Encoding
    source: Ints
    steps: Any = None
    takes_missing: bool = True

    def encode(self, X: Any) -> Floats:
        """Return rows of source columns as the trees see them."""
        encoded = self.encoding(X if self.steps is None else self.steps.transform(X))
        # Where the model itself would refuse a row, its trees must not answer for it.
        if not self.takes_missing and np.isnan(encoded).any():
            raise Unreadable("it does not accept the missing values in these rows")
        if self.encoding.single_precision and np.isinf(encoded).any():
            raise Unreadable("it does not accept the infinite or huge values in these rows")
        return encoded

    def margins(self, X: Any) -> Floats:
        """Return the margins of a few rows, with shape (n_rows, n_ensembles)."""
        encoded = np.ascontiguousarray(self.encode(X))
        return np.column_stack([ensemble.margin(encoded) for ensemble in self.ensembles])


def number_nodes(sizes: Sequence[int] | Ints) -> tuple[Ints, Ints]:
    """Return where each tree starts when trees are laid end to end, and that for each node."""
    if not len(sizes):
        raise Unreadable("it has no trees")
    roots = np.cumsum(sizes, dtype=np.intp) - sizes
    return roots, np.repeat(roots, sizes)


def subset_table(members: Sequence[Ints]) -> Bools:
    """Tabulate the category codes that each categorical split sends left."""
    width = 1 + max((int(codes.max()) for codes in members if len(codes)), default=0)
    if width * len(members) > 1 << 27:
        raise Unreadable(f"its category codes run up to {width - 1:,}")
    table = np.zeros((len(members), width), dtype=bool)
    for row, codes in zip(table, members, strict=True):
        row[codes] = True
    return table


def set_bits(words: NDArray[np.uint32]) -> Ints:
    """Return the positions of the set bits in a bitset of 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
