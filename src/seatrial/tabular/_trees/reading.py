"""Read a fitted model's trees, and check the reading against the model's own predictions."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seatrial._arrays import Floats
from seatrial.tabular._core.links import respond
from seatrial.tabular._trees.ensemble import LEAF, NUMERIC, TreeModel, Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline, trace_sources
from seatrial.tabular._trees.readers import lightgbm, sklearn, xgboost

_Reader = Callable[[Any, Any], TreeModel]

_LIBRARIES = ("lightgbm", "xgboost", "sklearn")
_REAL_ROWS = 24
_FEWEST_EDGE_ROWS = 48
# Code of the user's own around the trees may matter on few rows, so many more are tried.
_ROWS_IF_OVERRIDDEN = 4000


def read_trees(estimator: Any, X: Any, *, probe_steps: bool = False) -> TreeModel:
    """Return a fitted tree model, or a column-wise pipeline ending in one, in common form.

    Parameters
    ----------
    estimator : fitted estimator
    X : DataFrame or ndarray
        Real rows, as the estimator takes them.
    probe_steps : bool
        Whether pipeline steps of unknown kind are judged by what they do to `X`.

    Raises
    ------
    Unreadable
        If the model is of another kind, or the reading does not reproduce its predictions on
        real rows and on rows of thresholds, zeros and NaN. The message completes "because ...".
    """
    steps, final = split_pipeline(estimator)
    reader = find_reader(final)
    rng = np.random.default_rng(0)
    overridden = _overridden(estimator, final)
    rows = _real_rows(X, _ROWS_IF_OVERRIDDEN if overridden else _REAL_ROWS, rng)
    try:
        source = trace_sources(steps, X, probe=probe_steps)
        sample = rows if steps is None else steps.transform(rows)
        bare = reader(final, sample)
        if len(source) != len(bare.source):
            raise Unreadable(f"it takes {len(bare.source)} columns, not {len(source)}")
        # The edge rows begin with the real ones, in float64, which will often do.
        if overridden or estimator is not final or not _is_double(rows):
            _compare(bare, sample, _responses(estimator, rows), "real rows")
        takes_missing = _check_edges(bare, final, sample, rng)
    except Unreadable:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # Readers lean on stored formats, which a new release of a library may change.
        raise Unreadable(f"reading it failed with {type(error).__name__}") from error
    return replace(bare, steps=steps, source=source, takes_missing=takes_missing)


def library_of(final: Any) -> str:
    """Name the library that an estimator comes from, if known, without importing any."""
    packages = {kind.__module__.partition(".")[0] for kind in type(final).__mro__}
    return next((library for library in _LIBRARIES if library in packages), "")


def find_reader(final: Any) -> _Reader:
    """Return the reader for an estimator, or raise `Unreadable`."""
    if library_of(final) == "lightgbm":
        return lightgbm.read
    if library_of(final) == "xgboost":
        return xgboost.read
    if isinstance(final, sklearn.KINDS):
        return sklearn.read
    raise Unreadable(f"{type(final).__name__} is not a tree model of a known library")


def agrees(model: TreeModel, ours: Floats, theirs: Floats) -> bool:
    """Say whether two sets of outputs are equal to within the library's own rounding."""
    # XGBoost adds its leaves in float32.
    tolerance = 2e-5 if model.library == "XGBoost" else 1e-10
    size = np.abs(theirs).max(initial=0.0)
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= tolerance * size)


def _overridden(*estimators: Any) -> bool:
    methods = [
        getattr(each, name, None) for each in estimators for name in ("predict", "predict_proba")
    ]
    modules = [getattr(method, "__module__", None) or "" for method in methods if method]
    return not all(module.startswith(_LIBRARIES) for module in modules)


def _is_double(rows: Any) -> bool:
    return all(dtype == np.float64 for dtype in pd.DataFrame(rows).dtypes)


def _real_rows(X: Any, n_rows: int, rng: np.random.Generator) -> Any:
    """Draw some rows, and one more for each level of a category column."""
    positions = rng.permutation(len(X))[:n_rows]
    if not isinstance(X, pd.DataFrame):
        return X[positions]
    firsts = [np.flatnonzero(~X[name].duplicated())[:255] for name in X.select_dtypes("category")]
    return X.iloc[np.unique(np.concatenate([positions, *firsts]))]


def _responses(estimator: Any, X: Any) -> Floats:
    """Return the model's own output, with one column for each ensemble."""
    # XGBoost's own Booster predicts only from its own kind of matrix, except in place.
    predict = getattr(estimator, "inplace_predict", estimator.predict)
    predict = getattr(estimator, "predict_proba", predict)
    output = np.asarray(predict(X), dtype=np.float64).reshape(X.shape[0], -1)
    return output[:, 1:] if output.shape[1] == 2 else output


def _compare(model: TreeModel, X: Any, theirs: Floats, where: str) -> None:
    if not agrees(model, respond(model.margins(X).T, model.link).T, theirs):
        raise Unreadable(f"its trees, as read, do not give its own predictions on {where}")


def _check_edges(model: TreeModel, final: Any, sample: Any, rng: np.random.Generator) -> bool:
    """Try the final estimator where libraries differ, and return whether it accepts NaN."""
    with warnings.catch_warnings():
        # These rows are ours, so what the model says about them is no news to the user.
        warnings.simplefilter("ignore")
        rows = _edge_rows(model, sample, [0.0, 1e-36, np.nan], rng)
        try:
            theirs, takes_missing = _responses(final, rows), True
        except ValueError:
            rows = _edge_rows(model, sample, [0.0, 1e-36], rng)
            theirs, takes_missing = _responses(final, rows), False
    _compare(model, rows, theirs, "real rows, thresholds, zeros and NaN")
    return takes_missing


def _edge_rows(
    model: TreeModel, sample: Any, specials: list[float], rng: np.random.Generator
) -> Any:
    """Return the real rows, then copies moved onto thresholds, just past them, and to specials."""
    n_real = sample.shape[0]
    n_moved = max(_FEWEST_EDGE_ROWS, n_real)
    frame = pd.DataFrame(sample.toarray() if sparse.issparse(sample) else sample)
    frame = frame.take(np.r_[np.arange(n_real), rng.integers(n_real, size=n_moved)])

    trees = model.ensembles[0]
    # Every row meets the roots, so these are sure to be tried; the rest are drawn at random.
    nodes = np.r_[trees.roots, rng.integers(len(trees.left), size=2 * len(trees.roots))]
    nodes = nodes[(trees.left[nodes] != LEAF) & (trees.subset[nodes] == NUMERIC)]
    nodes = nodes[np.abs(trees.threshold[nodes]) < 1e38]
    columns: dict[int, Any] = {}
    for position, (_, column) in enumerate(frame.items()):
        cuts = trees.threshold[nodes[trees.column[nodes] == position]]
        if position in model.encoding.levels or not len(cuts):
            columns[position] = column.array
            continue
        near = np.concatenate([cuts, np.nextafter(cuts, np.inf)])
        choices = np.concatenate([near, near, near, np.resize(specials, max(3, len(near)))])
        real = column.to_numpy(np.float64, na_value=np.nan)[:n_real]
        columns[position] = np.concatenate([real, rng.choice(choices, n_moved)])
    rows = pd.DataFrame(columns).set_axis(frame.columns, axis=1)
    return rows if isinstance(sample, pd.DataFrame) else rows.to_numpy()
