"""What the interpret_* methods share: opening the model, or saying what to use instead.

In each function here, `instead` names the explain_* method that suits any model.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from seatrial._arrays import Floats
from seatrial._sizes import require_cells, require_room
from seatrial.tabular._core.labels import sorted_labels
from seatrial.tabular._core.model import BoundModel, declared_classes
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.grids import require_values
from seatrial.tabular._explain.paths import Notes
from seatrial.tabular._explain.selection import select_effects
from seatrial.tabular._interpret.effects import EffectGrid, as_pair
from seatrial.tabular._interpret.experts import experts, gates
from seatrial.tabular._interpret.opened import KINDS, Kind, Opened, kind_of_model
from seatrial.tabular._interpret.reading import read_terms
from seatrial.tabular._interpret.terms import Additive, Survey
from seatrial.tabular._suite.base import SuiteBase
from seatrial.tabular._suite.explain_base import feature_grids
from seatrial.tabular._trees.ensemble import Unreadable

T = TypeVar("T")

_ADDITIVE: tuple[Kind, ...] = ("linear", "tree", "ensemble", "ebm", "mixture")


def model_kind(suite: SuiteBase) -> Kind | None:
    return kind_of_model(suite._model().estimator)


def read_model(
    suite: SuiteBase,
    kinds: Sequence[Kind],
    instead: str,
    read: Callable[[Opened], T],
    *,
    needs_class: bool = True,
) -> T:
    """Return ``read(opened)``, if the model is of one of the `kinds`."""
    model, kind = suite._model(), model_kind(suite)
    if not model.can_predict:
        raise ValueError(
            "Predictions holds only a model's scores, and has no structure to read. Pass the "
            f"model itself, and use {instead} if it is of a kind that cannot be read."
        )
    if kind not in kinds:
        wanted = ", ".join(KINDS[each] for each in kinds[:-1])
        wanted = " or ".join(filter(None, [wanted, KINDS[kinds[-1]]]))
        found = "is not" if kind is None else f"is {KINDS[kind]}"
        raise ValueError(
            f"This method reads {wanted}, and {model.name} {found}. Use {instead}, which "
            "works on any model."
        )
    try:
        return read(_open(suite, model, needs_class))
    except Unreadable as error:
        raise ValueError(
            f"{model.name} cannot be interpreted, because {error}. Use {instead}, which works "
            "on any model."
        ) from error


def train_rows(suite: SuiteBase) -> Rows:
    return suite._train_or(suite._split("main"))


def _open(suite: SuiteBase, model: BoundModel, needs_class: bool) -> Opened:
    classes = suite._classes
    if classes and not (needs_class or len(classes) == 2 or suite._positive_label is not None):
        return open_model(suite, model, None)
    return open_model(suite, model, suite._positive_class())


def open_model(suite: SuiteBase, model: BoundModel, position: int | None) -> Opened:
    """Open a model. For a classifier, `position` is that of the class of interest, if any."""
    train, classes, target = train_rows(suite), suite._classes, None
    if classes and position is not None:
        own = declared_classes(model.estimator) or sorted_labels(classes)
        target = own.index(classes[position])
    features = list(train.features)
    source = np.array([features.index(name) for name in model.features])
    return Opened(model.estimator, features, model.inputs, source, train.X, target, suite.max_size)


def additive_parts(suite: SuiteBase, instead: str) -> list[Additive]:
    """Return the model as terms or, for a mixture, each expert."""
    read = partial(read_model, suite, _ADDITIVE, instead, partial(_read_additive, suite))
    return suite._remember(suite._model(), "additive", read)


def _read_additive(suite: SuiteBase, opened: Opened) -> list[Additive]:
    parts = experts(opened) if model_kind(suite) == "mixture" else [opened]
    weights = _weights(suite, train_rows(suite))
    return [read_terms(part, weight) for part, weight in zip(parts, weights, strict=True)]


def survey_terms(suite: SuiteBase, split: Rows, instead: str) -> list[Survey]:
    """Return the terms of each of `additive_parts` over a split."""
    models = additive_parts(suite, instead)

    def survey() -> list[Survey]:
        pairs = zip(models, _weights(suite, split), strict=True)
        return [Survey.of(model, split.X, weight) for model, weight in pairs]

    return suite._remember(suite._model(), ("terms", split.name), survey)


def _weights(suite: SuiteBase, split: Rows) -> list[Floats | None]:
    """Return the rows' weights for each of `additive_parts`. An expert's follow its gate."""
    if model_kind(suite) != "mixture":
        return [split.weight]
    shares = gates(_open(suite, suite._model(), needs_class=False), split.X).T
    return list(shares if split.weight is None else shares * split.weight)


def effect_grid(
    suite: SuiteBase, split: Rows, features: Any, grid_size: int
) -> tuple[EffectGrid, Notes]:
    effects, is_batch = select_effects(as_pair(features, split.features), split.features)
    points, notes = feature_grids(suite, split, itertools.chain(*effects), grid_size, "grid_size")
    n_rows = max(map(len, points.values()))
    if len(effects[0]) == 2:
        require_values(points.values())
        n_rows = require_cells(points.values(), suite.max_size, "grid_size")
    # Each point is a whole row, held as a frame, as the model's inputs, and encoded.
    what = f"{n_rows:,} grid points of {len(split.features):,} features"
    n_numbers = 3 * n_rows * len(split.features)
    require_room(n_numbers, suite.max_size, what, way_out="Lower grid_size.")
    return EffectGrid.of(split, effects, points, is_batch=is_batch), notes
