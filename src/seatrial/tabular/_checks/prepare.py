"""From the user's arguments to a `Case`, refusing bad input before any check runs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arguments import as_list, require_count, require_number
from seatrial._arrays import Floats, Ints
from seatrial._errors import require_choice
from seatrial._frames import as_frame
from seatrial._words import listing
from seatrial.tabular._checks.case import Case
from seatrial.tabular._core.columns import as_numbers, factorize, has_few_values, kind_of
from seatrial.tabular._core.labels import class_positions, ordered_classes
from seatrial.tabular._core.model import Model, declared_classes, declared_task, score_columns
from seatrial.tabular._core.roles import numbers_in, require_complete, weights_in
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import reference_groups

TASKS = ("classification", "regression")

_FEWEST_BLOCKS = 5
_MOST_BLOCKS = 200


def build_case(
    estimator: Any,
    train: Any,
    test: Any,
    *,
    target: Any,
    protected: Any,
    reference: Any,
    favorable_label: Any,
    positive_label: Any,
    cutoff: float,
    weight: Any,
    time: Any,
    group: Any,
    task: str | None,
    random_state: int,
) -> Case:
    """Check the arguments of `validate_model`, and predict each table once.

    A suite gives its own `Model` as the estimator, whose inputs are then not worked out again.
    """
    settled = estimator if isinstance(estimator, Model) else None
    estimator = estimator if settled is None else settled.estimator
    cutoff = require_number(cutoff, "cutoff", "(0, 1)")
    random_state = require_count(random_state, "random_state", least=0)
    require_choice(task, (None, *TASKS), argument="task")
    protected = list(dict.fromkeys(_named(protected)))
    roles = {"weight": _named(weight), "group": _named(group), "time": _named(time)}
    frames = {} if train is None else {"train": as_frame(train, argument="train")}
    frames["test"] = as_frame(test, argument="test")
    for side, frame in frames.items():
        needed = {"target": [target], **roles, "protected": protected if side == "test" else []}
        require_columns(frame, needed, side=side)

    known = frames.get("train", frames["test"])
    if target in [*protected, *score_columns(estimator)]:
        raise ValueError(f"target={target!r} cannot also be protected, or hold the predictions.")
    candidates = frames["test"].drop(columns=[target])
    if train is not None and not score_columns(estimator):
        # In the train table's order, which is the one that a model with no names was fitted in.
        absent = [name for name in known.columns if name not in frames["test"].columns]
        order = [name for name in known.columns if name != target and name not in absent]
        candidates = candidates[order]
    inputs: dict[str, Any] = {"optional": [*roles.values(), protected]}
    if settled is not None and settled.can_predict:
        candidates = candidates[[name for name in settled.features if name != target]]
        inputs = {"prefer_array": settled.takes_array}
    model = _bind(estimator, candidates, known[target], task, positive_label, **inputs)

    notes: list[str] = []
    samples = {
        side: _sample(
            model, frame, side, target=target, weight=weight, time=time, group=group, notes=notes
        )
        for side, frame in frames.items()
    }
    if all(np.ptp(sample.y) == 0 for sample in samples.values()):
        raise ValueError(f"target={target!r} has the same value in every row.")
    unread = _unread(model, [*roles["weight"], *roles["group"]])
    features = [name for name in model.features if name not in unread and name in known.columns]
    return Case(
        model=model,
        train=samples.get("train"),
        test=samples["test"],
        features=features,
        target=target,
        protected=protected,
        reference=reference_groups(frames["test"], protected, reference),
        favorable_label=_favourable(favorable_label, model.classes),
        positive_label=positive_label,
        cutoff=cutoff,
        time=time,
        group=group,
        random_state=random_state,
        notes=notes,
    )


def _named(columns: Any) -> list[Any]:
    return [] if columns is None else as_list(columns)


def require_columns(frame: pd.DataFrame, needed: Mapping[str, list[Any]], *, side: str) -> None:
    """Refuse an empty table, an absent column, and a gap in any but a protected one."""
    if not len(frame):
        raise ValueError(f"The {side} table has no rows.")
    for argument, names in needed.items():
        for name in names:
            require_choice(name, frame.columns, argument=f"In the {side} table, {argument}")
            if argument not in ("protected", "group"):
                require_complete(frame[name], f"In the {side} table, {argument}={name!r}")


def _bind(
    estimator: Any,
    table: pd.DataFrame,
    target: pd.Series[Any],
    task: str | None,
    positive_label: Any,
    **inputs: Any,
) -> Model:
    """Bind the model as a classifier or a regressor, whichever it and the target suggest."""
    declared = declared_classes(estimator)
    task = task or declared_task(estimator) or evident_task(target)
    if task == "regression":
        if positive_label is not None:
            raise ValueError(f"positive_label={positive_label!r} means nothing for a regression.")
        return Model(estimator, table, None, **inputs)

    labels = declared if declared and len(declared) > 1 else factorize(target)[1]
    classes = ordered_classes(labels, target.name, positive_label)
    try:
        return Model(estimator, table, classes, **inputs)
    except ValueError:
        if task is not None:
            raise
        # A few whole numbers are classes only if the model's output says so.
        return Model(estimator, table, None, **inputs)


def evident_task(target: pd.Series[Any]) -> str | None:
    """Return the task that a target implies, or None for a few whole numbers."""
    if kind_of(target) == "level":
        return "classification"
    if not has_few_values(target):
        return "regression"
    if target.nunique() == 2:
        return "classification"
    return None if target.nunique() > 2 and (as_numbers(target) % 1 == 0).all() else "regression"


def _favourable(label: Any, classes: list[Any] | None) -> Any:
    if label is not None:
        # For a regression, 1 says that a high prediction is favourable and 0 that a low one is.
        require_choice(label, classes or (0, 1), argument="favorable_label")
    return label


def _unread(model: Model, bookkeeping: list[Any]) -> set[Any]:
    """Return the columns that the model is given but is known, or presumed, to ignore."""
    first = model.estimator
    while hasattr(first, "steps"):
        first = first.steps[0][1]
    unread = {
        name if isinstance(name, str) else model.features[name]
        for step, transformer, names in getattr(first, "transformers_", [])
        if step == "remainder" and isinstance(transformer, str) and transformer == "drop"
        for name in names
    }
    return unread if model.names_its_inputs else unread | set(bookkeeping)


def _sample(
    model: Model,
    frame: pd.DataFrame,
    side: str,
    *,
    target: Any,
    weight: Any,
    time: Any,
    group: Any,
    notes: list[str],
) -> Rows:
    what = f"In the {side} table, target={target!r}"
    y: NDArray[Any]
    if model.classes is not None:
        y = class_positions(frame[target], model.classes, what=what)
    else:
        y = numbers_in(frame[target], f"{what} of a regression")
    f = _predict(model, frame, side)

    times = None if time is None else as_times(frame[time])
    blockings = {}
    if times is not None:
        blockings[time] = _time_blocks(times)
    if group is not None:
        # Groups are independent, so a block may hold several. Unknown ones form one group.
        blockings[group] = pd.factorize(frame[group], use_na_sentinel=False)[0] % _MOST_BLOCKS
    if few := [name for name, blocks in blockings.items() if blocks.max() + 1 < _FEWEST_BLOCKS]:
        notes.append(
            f"{listing(few)} has under {_FEWEST_BLOCKS} values in the {side} table, too few to "
            "take standard errors over, so its rows are treated as independent."
        )
    weights = None if weight is None else as_weights(frame[weight], side)
    positions = np.arange(len(frame))
    return Rows(
        name=side,
        frame=frame,
        features=tuple(model.features),
        categorical=frozenset(),
        y=y,
        predicted=f,
        weight=weights,
        rows=positions,
        origin=positions,
        times=times,
        blockings=tuple(blocks for name, blocks in blockings.items() if name not in few),
    )


def _predict(model: Model, frame: pd.DataFrame, side: str) -> Floats:
    """Predict a table. Scores made elsewhere often leave out the train rows, which then get NaN."""
    scores = frame.filter(score_columns(model.estimator))
    if side == "train" and not model.can_predict and not scores.notna().any(axis=None):
        n_classes = len(model.classes or ())
        return np.full((len(frame), n_classes) if n_classes > 2 else len(frame), np.nan)
    try:
        return model.predict(frame)
    except ValueError as error:
        raise ValueError(f"On the {side} table: {error}") from error


def as_weights(column: pd.Series[Any], side: str) -> Floats:
    """Return a column of weights, scaled to a mean of 1."""
    weights = weights_in(column, f"In the {side} table, weight={column.name!r}")
    return np.asarray(weights / weights.mean())


def as_times(column: pd.Series[Any]) -> pd.Series[Any]:
    """Return a time column as dates or numbers. Text must be ISO dates."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.dtype.categories.dtype)
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.Series(pd.PeriodIndex(column).to_timestamp())
    if kind_of(column) in ("number", "timedelta") or column.dtype.kind == "M":
        return column
    try:
        return pd.to_datetime(column, format="ISO8601")
    except (TypeError, ValueError):
        raise ValueError(
            f"time={column.name!r} holds text such as {column.iloc[0]!r}, not all of it ISO dates. "
            "Convert it with pandas.to_datetime."
        ) from None


def _time_blocks(times: pd.Series[Any]) -> Ints:
    """Cut time into runs of steps, so that both their number and their length grow with it."""
    moments, step = np.unique(as_numbers(times), return_inverse=True)
    n_blocks = min(len(moments), _MOST_BLOCKS, max(30, math.isqrt(len(moments))))
    return np.asarray(step * n_blocks // len(moments), dtype=np.intp)
