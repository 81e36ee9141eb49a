"""From the user's arguments to a `ModelCase`, refusing bad input before any check runs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list, require_count, require_number
from seatrial._arrays import Ints
from seatrial._errors import require_choice
from seatrial._frames import as_frame, require_columns
from seatrial._options import option
from seatrial._series.axis import shared_times
from seatrial._words import listing
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.loss_choice import choose_loss
from seatrial.tabular._checks.requests import (
    challenger_columns,
    named_challengers,
    read_monotone,
    require_event,
    require_grade,
    require_same_order,
    score_challenger,
)
from seatrial.tabular._core.columns import as_numbers, factorize
from seatrial.tabular._core.inputs import columns_read
from seatrial.tabular._core.labels import class_positions
from seatrial.tabular._core.losses import LossArgument
from seatrial.tabular._core.model import BoundModel, declared_classes, score_columns
from seatrial.tabular._core.roles import outcomes_in, rates_in, require_complete, weights_in
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import reference_groups
from seatrial.tabular._core.special import codes_note, special_codes
from seatrial.tabular._core.statsmodels_fits import Purpose
from seatrial.tabular._core.task import find_classes, stated_task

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
    cutoff: float | None,
    weight: Any,
    time: Any,
    group: Any,
    task: str | None,
    random_state: int,
    loss: LossArgument = None,
    exposure: Any = None,
    challengers: Any = None,
    grade: Any = None,
    monotone: Any = None,
    special: Mapping[Any, Any] | None = None,
) -> ModelCase:
    """Check the arguments of `validate_model`, and predict each table once.

    A suite gives its `BoundModel` as the estimator, and its own predicted `Rows` as the tables.
    """
    random_state = require_count(random_state, "random_state", least=0)
    protected = list(dict.fromkeys(_named(protected)))
    named = {"weight": weight, "exposure": exposure, "group": group, "time": time}
    roles = {role: _named(name) for role, name in named.items()}
    given = {"test": test} if train is None else {"train": train, "test": test}
    frames = {
        side: table.frame if isinstance(table, Rows) else as_frame(table, argument=side)
        for side, table in given.items()
    }
    # The frames have a fresh index, but the caller's may hold the time.
    dated = {
        side: table if _has_level(table, time) else frames[side] for side, table in given.items()
    }
    if all(_has_level(table, time) for table in given.values()):
        roles["time"] = []
    for side, frame in frames.items():
        needed = {"target": [target], **roles, "protected": protected if side == "test" else []}
        _require_filled(
            frame, needed | {"grade": _named(grade) if side == "test" else []}, side=side
        )
    # These are made from predictions, and so are no inputs unless a model says that it reads them.
    outputs = [*challenger_columns(challengers), *_named(grade)]

    if target in [*protected, *score_columns(estimator)]:
        raise ValueError(f"target={target!r} cannot also be protected, or hold the predictions.")
    if exposure is not None and exposure in (target, weight):
        raise ValueError(
            f"{option('exposure', exposure)} cannot also be the target or the weight. Rows count "
            "by their exposure already."
        )
    purpose = Purpose(target, frames.get("train"), exposure)
    optional = [outputs, *roles.values(), protected]
    if isinstance(estimator, BoundModel):
        model = estimator
        _require_known_labels(model.estimator, frames, target, model.classes)
    else:
        task = stated_task(task, estimator, exposure, loss)
        model = _bind(estimator, frames, purpose, task, positive_label, optional)
        given = {side: _rows(model, frame, side, target) for side, frame in frames.items()}
    if cutoff is not None:
        cutoff = require_number(
            cutoff, "cutoff", "(-inf, inf)" if model.has_scores_only else "(0, 1)"
        )
    if grade is not None:
        require_grade(grade, frames["test"], target, model.classes)
    if positive_label is None:
        models = [model.estimator, *named_challengers(challengers).values()]
        require_event(frames["test"][target], model.classes, grade, models)
    require_same_order(challengers, test)
    if loss is not None and model.has_scores_only:
        raise ValueError(
            f"{option('loss')} needs probabilities, and the scores only rank the rows."
        )

    def bind_rival(rival: Any) -> BoundModel:
        table = _offered(rival, frames, target)
        withheld = [score_columns(model.estimator), *optional]
        return BoundModel(rival, table, model.classes, optional=withheld, purpose=purpose)

    rivals = {
        name: score_challenger(name, rival, frames["test"], model.classes, bind_rival)
        for name, rival in named_challengers(challengers).items()
    }

    clock = None
    if time is not None:
        times, clock = shared_times(list(dated.values()), time, argument="the data")
        given = {s: replace(given[s], times=own) for s, own in zip(given, times, strict=True)}
    notes: list[str] = []
    samples = {side: _with_design(rows, side, notes=notes, **named) for side, rows in given.items()}
    if all(np.ptp(sample.y) == 0 for sample in samples.values()):
        raise ValueError(f"target={target!r} has the same value in every row.")
    # Scores made elsewhere may have read any column.
    read = model.features if model.can_predict else frames["test"].columns
    unread = {target, *score_columns(model.estimator)}
    if not model.names_its_inputs:
        unread |= {*roles["weight"], *roles["exposure"], *roles["group"], *outputs}
    known = frames.get("train", frames["test"])
    features = [name for name in read if name not in unread and name in known.columns]
    if model.can_predict and not _lists_its_own_inputs(model):
        # A model that reads nothing is judged on all that it was given.
        features = columns_read(model, list(frames.values()), features) or features
    scored = [rows for rows in samples.values() if not np.isnan(rows.predicted).all()]
    tables = list(frames.values())
    sought = [name for name in (*features, *protected) if name not in (time, group)]
    codes = special_codes(tables, sought, special)
    if target in codes:
        raise ValueError(
            f"{option('special')} names the target. Remove the rows whose outcome is unknown."
        )
    if codes:
        notes.append(codes_note(codes, tables))
    samples = {
        side: replace(rows, features=tuple(features), special=codes)
        for side, rows in samples.items()
    }
    return ModelCase(
        model=model,
        train=samples.get("train"),
        test=samples["test"],
        features=features,
        target=target,
        protected=protected,
        reference=reference_groups(samples["test"].masked, protected, reference),
        favorable_label=_favourable(favorable_label, model.classes),
        positive_label=positive_label,
        cutoff=cutoff,
        loss=choose_loss(loss, model, scored, notes),
        exposure=exposure,
        time=time,
        clock=clock,
        group=group,
        random_state=random_state,
        notes=notes,
        challengers=rivals,
        grade=grade,
        monotone=read_monotone(monotone, model, frames["test"], target),
    )


def _has_level(table: Any, name: Any) -> bool:
    is_frame = isinstance(table, pd.DataFrame)
    return is_frame and name is not None and name in table.index.names and name not in table


def _named(columns: Any) -> list[Any]:
    return [] if columns is None else as_list(columns)


def _require_filled(frame: pd.DataFrame, needed: Mapping[str, list[Any]], *, side: str) -> None:
    """Refuse an empty table, an absent column, and a gap in any but a protected one."""
    if not len(frame):
        raise ValueError(f"The {side} table has no rows.")
    require_columns(frame, needed, argument=f"the {side} table")
    for argument, names in needed.items():
        for name in names:
            if argument not in ("protected", "group"):
                require_complete(frame[name], f"In the {side} table, {argument}={name!r}")


def _bind(
    estimator: Any,
    frames: dict[str, pd.DataFrame],
    purpose: Purpose,
    task: str | None,
    positive_label: Any,
    optional: list[list[Any]],
) -> BoundModel:
    """Bind the model to the columns that the tables share, as a classifier or a regressor."""
    target = purpose.target
    table = _offered(estimator, frames, target)

    def bind(estimator: Any, classes: list[Any] | None) -> BoundModel:
        return BoundModel(estimator, table, classes, optional=optional, purpose=purpose)

    targets = [frame[target] for frame in frames.values()]
    classes = find_classes(
        targets, [estimator], task=task, positive_label=positive_label, bind=bind
    )
    _require_known_labels(estimator, frames, target, classes)
    return bind(estimator, classes)


def _offered(estimator: Any, frames: dict[str, pd.DataFrame], target: Any) -> pd.DataFrame:
    """Return the test rows, with the columns that a model may read."""
    table = frames["test"].drop(columns=[target])
    if "train" in frames and not score_columns(estimator):
        # In the train table's order, which is the one that a model with no names was fitted in.
        table = table[[name for name in frames["train"].columns if name in table.columns]]
    return table


def _require_known_labels(
    estimator: Any, frames: dict[str, pd.DataFrame], target: Any, classes: list[Any] | None
) -> None:
    """Refuse a test label that neither the model nor the train rows know, as if misspelt."""
    if classes and "train" in frames and len(declared_classes(estimator) or ()) < 2:
        known = factorize(frames["train"][target])[1]
        class_positions(frames["test"][target], known, what=f"In the test table, {target=}")


def _favourable(label: Any, classes: list[Any] | None) -> Any:
    if label is not None:
        # For a regression, 1 says that a high prediction is favourable and 0 that a low one is.
        require_choice(label, classes or (0, 1), argument="favorable_label")
    return label


def _lists_its_own_inputs(model: BoundModel) -> bool:
    """Say whether an author listed the columns. A fit lists all that it was given, read or not."""
    estimator = model.estimator
    is_fit = hasattr(estimator, "fit") or type(estimator).__name__ == "Booster"
    return model.names_its_inputs and not is_fit


def _rows(model: BoundModel, frame: pd.DataFrame, side: str, target: Any) -> Rows:
    y = outcomes_in(frame[target], model.classes, f"In the {side} table, {target=}")
    predicted = model.unscored(frame) if side == "train" else None
    try:
        predicted = model.predict(frame) if predicted is None else predicted
    except ValueError as error:
        raise ValueError(f"On the {side} table: {error}") from error
    positions = np.arange(len(frame))
    return Rows(
        name=side, frame=frame, outcomes=y, predicted=predicted, rows=positions, origin=positions
    )


def _with_design(
    rows: Rows, side: str, *, weight: Any, exposure: Any, time: Any, group: Any, notes: list[str]
) -> Rows:
    """Give rows their weights, scaled to a mean of 1, and their dependent blocks.

    With an exposure, the target becomes a rate, and a row counts as much as it was exposed.
    """
    frame = rows.frame
    blockings = {}
    if rows.times is not None:
        blockings[time] = _time_blocks(rows.times)
    if group is not None:
        # Groups are independent, so a block may hold several. Unknown ones form one group.
        blockings[group] = pd.factorize(frame[group], use_na_sentinel=False)[0] % _MOST_BLOCKS
    if few := [name for name, blocks in blockings.items() if blocks.max() + 1 < _FEWEST_BLOCKS]:
        notes.append(
            f"{listing(few)} has under {_FEWEST_BLOCKS} values in the {side} table, too few to "
            "take standard errors over, so its rows are treated as independent."
        )
    weights = None
    if weight is not None:
        weights = weights_in(frame[weight], f"In the {side} table, {weight=}")
    if exposure is not None:
        rates, exposed = rates_in(rows.y, frame[exposure], f"In the {side} table, {exposure=}")
        rows, weights = replace(rows, outcomes=rates), exposed * (1 if weights is None else weights)
    return replace(
        rows,
        weight=None if weights is None else weights / weights.mean(),
        blockings=tuple(blocks for name, blocks in blockings.items() if name not in few),
    )


def _time_blocks(times: pd.Series[Any]) -> Ints:
    """Cut time into runs of steps, so that both their number and their length grow with it."""
    moments, step = np.unique(as_numbers(times), return_inverse=True)
    n_blocks = min(len(moments), _MOST_BLOCKS, max(30, math.isqrt(len(moments))))
    return np.asarray(step * n_blocks // len(moments), dtype=np.intp)
