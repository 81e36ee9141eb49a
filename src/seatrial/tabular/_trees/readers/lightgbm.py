"""Read LightGBM's model text, which is ten times quicker to get than its JSON dump."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Ints
from seatrial.tabular._core.links import Link
from seatrial.tabular._trees.ensemble import (
    LEAF,
    NUMERIC,
    Encoding,
    Ensemble,
    TreeModel,
    Unreadable,
    set_bits,
    subset_table,
)

# The fields of a split's decision_type.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NO_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = 0, 1, 2

_ZERO = float(np.float32(1e-35))

_LINKS: dict[str, Link] = {
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "identity"
    ),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}

_Fields = dict[str, str]


def read(estimator: Any, sample: Any) -> TreeModel:
    """Read an estimator or a bare booster, up to its best iteration."""
    booster = getattr(estimator, "booster_", estimator)
    if booster is not estimator and estimator.get_params().get("pred_early_stop"):
        # Few rows may be cut short, so the self-check could miss them.
        raise Unreadable("it skips trees once a row's margin is large (pred_early_stop)")
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *trees = map(_fields, text.split("\nTree="))
    if not trees:
        raise Unreadable("it has no trees")
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise Unreadable("its leaves are linear models")
    link, scale = _link(header.get("objective", "custom"))
    n_outputs = int(header["num_tree_per_iteration"])
    if "average_output" in header:
        scale *= n_outputs / len(trees)
    whole, zero_is_missing = _ensemble(trees, scale)
    return TreeModel(
        library="LightGBM",
        ensembles=tuple(replace(whole, roots=whole.roots[k::n_outputs]) for k in range(n_outputs)),
        link=link,
        encoding=Encoding(
            levels=_levels(booster, sample),
            zero_below=_ZERO,
            missing_marks=dict.fromkeys(zero_is_missing.tolist(), 0.0),
        ),
        source=np.arange(int(header["max_feature_idx"]) + 1),
    )


def _fields(block: str) -> _Fields:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _numbers(trees: list[_Fields], key: str, dtype: type) -> NDArray[Any]:
    text = " ".join(tree[key] for tree in trees if tree.get(key))
    return np.fromstring(text, dtype=dtype, sep=" ") if text else np.empty(0, dtype)


def _link(objective: str) -> tuple[Link, float]:
    name, *options = objective.split()
    if name not in _LINKS or "sqrt" in options:
        raise Unreadable(f"its objective, {objective!r}, has no known link")
    settings = dict(option.split(":") for option in options)
    return _LINKS[name], float(settings.get("sigmoid", 1))


def _ensemble(trees: list[_Fields], scale: float) -> tuple[Ensemble, Ints]:
    """Lay out every tree's splits, then every tree's leaves."""
    n_leaves = _numbers(trees, "num_leaves", np.intp)
    n_splits = n_leaves - 1
    first_split = np.cumsum(n_splits) - n_splits
    first_leaf = n_splits.sum() + np.cumsum(n_leaves) - n_leaves
    tree = np.repeat(np.arange(len(trees)), n_splits)

    def children(key: str) -> Ints:
        child = _numbers(trees, key, np.intp)
        return np.asarray(np.where(child < 0, first_leaf[tree] + ~child, first_split[tree] + child))

    def padded(splits: NDArray[Any], fill: float) -> NDArray[Any]:
        return np.concatenate([splits, np.full(n_leaves.sum(), fill, splits.dtype)])

    column = _numbers(trees, "split_feature", np.intp)
    threshold = _numbers(trees, "threshold", np.float64)
    decision = _numbers(trees, "decision_type", np.intp)
    categorical = decision & _CATEGORICAL > 0
    missing = np.where(categorical, _NAN_IS_MISSING, decision >> 2)
    # A split that met no NaN in training reads it as zero, whatever its default says.
    missing_left = np.where(missing == _NO_MISSING, threshold >= 0, decision & _DEFAULT_LEFT > 0)

    n_subsets = _numbers(trees, "num_cat", np.intp)
    subset = np.full(len(tree), NUMERIC)
    first_subset = np.cumsum(n_subsets) - n_subsets
    subset[categorical] = first_subset[tree[categorical]] + threshold[categorical].astype(np.intp)

    zero_is_missing = np.unique(column[missing == _ZERO_IS_MISSING])
    if np.isin(zero_is_missing, column[missing == _NAN_IS_MISSING]).any():
        raise Unreadable("only some of its trees treat zero as missing")
    counts = _numbers(trees, "internal_count", np.intp), _numbers(trees, "leaf_count", np.intp)
    ensemble = Ensemble(
        roots=np.where(n_splits > 0, first_split, first_leaf),
        left=padded(children("left_child"), LEAF),
        right=padded(children("right_child"), LEAF),
        column=padded(column, 0),
        threshold=padded(threshold, 0),
        missing_left=padded(missing_left & ~categorical, False),
        subset=padded(subset, NUMERIC),
        subsets=subset_table([codes for fields in trees for codes in _subsets(fields)]),
        value=np.concatenate([np.zeros(len(tree)), _numbers(trees, "leaf_value", np.float64)]),
        cover=np.concatenate(counts, dtype=np.float64),
        scale=scale,
    )
    return ensemble, zero_is_missing


def _subsets(tree: _Fields) -> list[Ints]:
    if tree["num_cat"] == "0":
        return []
    words = _numbers([tree], "cat_threshold", np.uint32)
    bounds = _numbers([tree], "cat_boundaries", np.intp)
    return [set_bits(words[start:stop]) for start, stop in itertools.pairwise(bounds)]


def _levels(booster: Any, sample: Any) -> dict[int, pd.Index]:
    """Pair a frame's category columns, in order, with the levels stored at training."""
    if not isinstance(sample, pd.DataFrame):
        return {}
    own = {
        position: dtype.categories
        for position, dtype in enumerate(sample.dtypes)
        if isinstance(dtype, pd.CategoricalDtype)
    }
    stored = booster.pandas_categorical
    if stored is None:
        return own
    if len(stored) != len(own):
        raise Unreadable("it was fitted on other category columns")
    return dict(zip(own, map(pd.Index, stored), strict=True))
