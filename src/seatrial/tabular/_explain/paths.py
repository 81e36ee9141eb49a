"""Choose, for each job, between calling the model and sweeping its trees, and say why."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial.tabular._core.links import respond
from seatrial.tabular._core.model import declared_classes
from seatrial.tabular._explain.blackbox import BlackBox
from seatrial.tabular._explain.engine import Engine, T
from seatrial.tabular._explain.feeding import Feed
from seatrial.tabular._explain.response import Response
from seatrial.tabular._trees.ensemble import TreeModel, Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline
from seatrial.tabular._trees.reading import agrees, find_reader, read_trees

VARIABLE = "SEATRIAL_EXPLAIN_PATH"

Notes = dict[str, str]
Remember = Callable[[Any, Callable[[], Any]], Any]

# The choice rests on counts, never on a clock, so that the same call takes the same path.
_FEWEST_PREDICTIONS = 20_000
_COMPILING_SECONDS = 2.0
_MOST_ENCODED_CELLS = 30_000_000

# Rough seconds for a library to take one row through one tree.
_OWN_SECONDS = {
    "XGBoost": 1.5e-8,
    "gradient boosting": 1.5e-8,
    "forest": 1e-7,
    "decision tree": 2e-7,
}
_USUAL_OWN_SECONDS = 4e-8
# Rough seconds for the kernels: once, for each node, and for each row times its columns, the
# nodes and the trees.
_SETUP, _PER_NODE, _PER_CELL, _PER_ROW_AND_NODE = 0.02, 4e-7, 4e-8, 8e-11
_PER_ROW_AND_TREE = {"one": 4e-8, "two": 1e-7, "coalitions": 6e-7}


@dataclass(frozen=True)
class Job:
    """The size of a job: what changes in the rows, and how many a black box would predict."""

    changes: Literal["predict", "one", "two", "coalitions"]
    n_predictions: int


class _NotWorthIt(Exception):
    """Calling the model is quicker. The message completes "because ..."."""


def run(
    work: Callable[[Engine], T],
    job: Job,
    response: Response,
    X: pd.DataFrame,
    weight: Floats | None = None,
    *,
    n_jobs: int | None = None,
    known_rows: pd.DataFrame | None = None,
    remember: Remember = lambda key, compute: compute(),
) -> tuple[T, Notes]:
    """Return ``work(engine)`` from the quicker engine for the rows `X`, and which that was.

    `work` may be started twice, so it must draw no random numbers. The reading of the model is
    checked on `known_rows`, by default `X`, and kept for one call by `remember(key, compute)`.
    """
    choice = chosen_path()
    try:
        if choice == "black-box":
            raise _NotWorthIt(f"{VARIABLE} asks for it")
        find_reader(split_pipeline(response.model.estimator)[1])
        if choice == "auto" and job.n_predictions < _FEWEST_PREDICTIONS:
            raise _NotWorthIt("the job is too small to repay reading the trees")
        trees = trees_for(response, X if known_rows is None else known_rows, remember)
        _require_room(trees, X)
        saving = np.inf if choice == "trees" else _seconds_saved(trees, job, len(X))
        if saving <= 0:
            raise _NotWorthIt("the model's own predict is as quick for this job")
        result = _sweep(work, trees, response, X, weight, n_jobs, saving > _COMPILING_SECONDS)
    except (Unreadable, _NotWorthIt) as refusal:
        feed, notes = call_instead(response, X, refusal, in_full=job.changes == "predict")
    else:
        return result, read_notes(trees)
    return work(BlackBox(feed, X, weight, n_jobs)), notes


def chosen_path() -> str:
    """Return the path that the environment asks for."""
    choice = os.environ.get(VARIABLE) or "auto"
    require_choice(choice, ("auto", "trees", "black-box"), argument=VARIABLE)
    return choice


def read_notes(trees: TreeModel) -> Notes:
    """Say that the trees were read."""
    reason = f"Its trees ({trees.library}) were read, and they reproduce its own predictions."
    return {"path": "trees", "reason": reason}


def call_instead(
    response: Response, X: pd.DataFrame, refusal: Exception, *, in_full: bool = False
) -> tuple[Feed, Notes]:
    """Return the way to call a model that was not read, and notes that say why."""
    in_full = in_full or chosen_path() == "black-box"
    feed = Feed.whole(response) if in_full else Feed.past_steps(response, X)
    reason = f"The model was called, because {refusal}."
    if feed.steps is not None:
        reason += " Its column-wise steps ran once, and only its final estimator repeatedly."
    return feed, {"path": "black box", "reason": reason}


def _sweep(
    work: Callable[[Engine], T],
    trees: TreeModel,
    response: Response,
    X: pd.DataFrame,
    weight: Floats | None,
    n_jobs: int | None,
    may_compile: bool,
) -> T:
    # Importing numba takes a second, which other paths should not pay.
    from seatrial.tabular._core.compiling import NotCompiled
    from seatrial.tabular._explain.sweeps import Sweeps

    try:
        return work(Sweeps(trees, response, X, weight, n_jobs, may_compile=may_compile))
    except NotCompiled:
        raise _NotWorthIt("the job is too small to repay compiling the kernels") from None


def trees_for(response: Response, X: pd.DataFrame, remember: Remember) -> TreeModel:
    """Return trees that give this very response, or raise `Unreadable`."""
    model = response.model

    def read() -> TreeModel | Unreadable:
        try:
            return read_trees(model.estimator, model.inputs(X))
        except Unreadable as refusal:
            return refusal.with_traceback(None)

    reading = remember("trees", read)
    if isinstance(reading, Unreadable):
        raise Unreadable(*reading.args)
    trees = response.orient(reading)
    if not response.is_decision and model.classes == declared_classes(model.estimator):
        return trees  # This is the output that the reading was checked against.
    rows = X.iloc[:32]
    ours = respond(trees.margins(model.inputs(rows)).T, trees.link)
    if len(ours) == 1 or response.output is not None:
        ours = ours[response.output if len(ours) > 1 else 0]
    if not agrees(trees, ours.T, response(model.inputs(rows))):
        raise Unreadable(f"its trees do not give its {response.name}")
    return trees


def _require_room(trees: TreeModel, X: pd.DataFrame) -> None:
    """Refuse to make a wide, sparse encoding dense."""
    width = len(trees.source)
    if width > 10 * X.shape[1] and len(X) * width > _MOST_ENCODED_CELLS:
        raise Unreadable(f"its pipeline makes {width:,} columns, too many to hold")


def _seconds_saved(trees: TreeModel, job: Job, n_rows: int) -> float:
    n_trees = sum(len(ensemble.roots) for ensemble in trees.ensembles)
    n_nodes = len(trees.ensembles[0].left)
    calling = job.n_predictions * n_trees * _OWN_SECONDS.get(trees.library, _USUAL_OWN_SECONDS)
    per_row = _PER_CELL * len(trees.source) + _PER_ROW_AND_NODE * n_nodes
    if job.changes == "predict":
        return calling - _SETUP - job.n_predictions * per_row
    per_row += _PER_ROW_AND_TREE[job.changes] * n_trees
    return calling - _SETUP - _PER_NODE * n_nodes - n_rows * per_row
