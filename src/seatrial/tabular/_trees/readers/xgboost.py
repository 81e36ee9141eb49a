"""Read XGBoost's saved model."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.links import Link
from seatrial.tabular._trees.ensemble import (
    LEAF,
    NUMERIC,
    Encoding,
    Ensemble,
    TreeModel,
    Unreadable,
    number_nodes,
    subset_table,
)
from seatrial.tabular._trees.readers import ubjson

_LINKS: dict[str, Link] = {
    **dict.fromkeys(
        [
            "reg:squarederror",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
            "reg:quantileerror",
        ],
        "identity",
    ),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "log"),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], "logit"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
}

_Document = dict[str, Any]


def read(estimator: Any, sample: Any) -> TreeModel:
    """Read the trees that predict: an estimator's up to its best iteration, or all a booster's."""
    is_bare = not hasattr(estimator, "get_booster")
    saved = (estimator if is_bare else estimator.get_booster()).save_raw("ubj")
    learner = ubjson.decode(bytes(saved))["learner"]
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    if booster["name"] == "gblinear":
        raise Unreadable("its booster is linear")
    if objective not in _LINKS:
        raise Unreadable(f"its objective, {objective!r}, has no known link")
    model = booster.get("gbtree", booster)["model"]
    trees = model["trees"]
    if not is_bare and "best_iteration" in learner["attributes"]:
        trees = trees[: model["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise Unreadable("its leaves hold vectors")

    # Newer releases keep DART's weights in the model, and older ones beside it.
    weights = model.get("weight_drop", booster.get("weight_drop", []))
    whole = _ensemble(trees, weights if len(weights) else [1] * len(trees))
    output = np.array(model["tree_info"][: len(trees)])
    settings = learner["learner_model_param"]
    intercepts = _intercepts(settings["base_score"], _LINKS[objective], output.max() + 1)
    width = int(settings["num_feature"])
    mark = np.nan if is_bare or estimator.missing is None else float(np.float32(estimator.missing))
    return TreeModel(
        library="XGBoost",
        ensembles=tuple(
            replace(whole, roots=whole.roots[output == k], intercept=float(intercept))
            for k, intercept in enumerate(intercepts)
        ),
        link=_LINKS[objective],
        encoding=Encoding(
            levels=_levels(model.get("cats", {}).get("enc", []), sample),
            single_precision=True,
            missing_marks={} if np.isnan(mark) else dict.fromkeys(range(width), mark),
            absent=np.nan,
        ),
        source=np.arange(width),
    )


def _intercepts(base_score: str, link: Link, n_outputs: int) -> Floats:
    """Convert the base score, which is stored as a response unless there are many classes."""
    base = np.array(base_score.strip("[]").split(","), dtype=np.float32).astype(np.float64)
    if link in ("logit", "log"):
        base = special.logit(base) if link == "logit" else np.log(base)
    return np.broadcast_to(base, n_outputs)


def _ensemble(trees: list[_Document], weights: Any) -> Ensemble:
    def gathered(key: str, dtype: type = np.intp) -> NDArray[Any]:
        return np.concatenate([tree[key] for tree in trees], dtype=dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    roots, first = number_nodes(sizes)
    left, right = gathered("left_children"), gathered("right_children")
    # One field holds a split's threshold and a leaf's value.
    condition = gathered("split_conditions", np.float64)

    subset = np.full(len(left), NUMERIC)
    members: list[Ints] = []
    for root, tree in zip(roots, trees, strict=True):
        spans = tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"]
        for node, start, size in zip(*spans, strict=True):
            subset[root + node] = len(members)
            members.append(np.array(tree["categories"][start : start + size], dtype=np.intp))
    # XGBoost sends the listed categories right, so those splits are mirrored.
    mirrored = subset != NUMERIC
    return Ensemble(
        roots=roots,
        left=np.where(left < 0, LEAF, first + np.where(mirrored, right, left)),
        right=np.where(left < 0, LEAF, first + np.where(mirrored, left, right)),
        column=np.where(left < 0, 0, gathered("split_indices")),
        # The test is x < t.
        threshold=np.nextafter(condition, -np.inf),
        missing_left=gathered("default_left").astype(bool) ^ mirrored,
        subset=subset,
        subsets=subset_table(members),
        value=np.where(left < 0, condition, 0) * np.repeat(weights[: len(trees)], sizes),
        cover=gathered("sum_hessian", np.float64),
    )


def _levels(stored: list[_Document], sample: Any) -> dict[int, pd.Index]:
    """Return the levels of a frame's category columns: training's, where they were kept."""
    if not isinstance(sample, pd.DataFrame):
        return {}
    return {
        position: _stored_levels(stored[position], dtype.categories) if stored else dtype.categories
        for position, dtype in enumerate(sample.dtypes)
        if isinstance(dtype, pd.CategoricalDtype)
    }


def _stored_levels(entry: _Document, own: pd.Index) -> Any:
    if "offsets" not in entry:
        return pd.Index(entry["values"].tolist())
    text = entry["values"].tobytes()
    if not text.isascii():
        # XGBoost stores such names cut short. The self-check tries each level of the frame.
        return own
    return pd.Index([text[a:b].decode() for a, b in itertools.pairwise(entry["offsets"])])
