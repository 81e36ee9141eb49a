"""Which loss a model is judged by."""

from __future__ import annotations

import numpy as np

from seatrial._options import option
from seatrial.tabular._core.losses import LOG, SQUARED, Loss, LossArgument, as_loss
from seatrial.tabular._core.metrics import true_class_probability
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.objectives import declared_loss
from seatrial.tabular._core.rows import Rows

_IMPOSSIBLE = 1e-15


def choose_loss(
    given: LossArgument, model: BoundModel, samples: list[Rows], notes: list[str]
) -> Loss:
    """Return the loss that was given, else the model's objective, else one that suits the target.

    The test rows are the last of `samples`.
    """
    if given is not None:
        return _checked(as_loss(given), model, samples)
    if model.classes is not None:
        # One outcome that was called impossible would outweigh all the other rows in log loss.
        own = true_class_probability(samples[-1].y, samples[-1].predicted)
        return LOG if model.has_probabilities and own.min() > _IMPOSSIBLE else SQUARED
    declared = declared_loss(model.estimator)
    loss = declared or _suited_to(samples[0])
    if (needed := _objection(loss, samples)) is None:
        return loss
    if declared:
        notes.append(f"The model's {loss.title} needs {needed}, so squared error was used.")
    return SQUARED


def is_skewed_amount(rows: Rows) -> bool:
    """Say whether a target is like a count or a cost: never negative, with a long right tail."""
    y, design = rows.y, rows.design
    mean, deviation = design.average(y), np.sqrt(design.spread(y))
    if y.min() < 0 or deviation <= mean / 2:
        return False
    return design.average(((y - mean) / deviation) ** 3) > 1


def _suited_to(rows: Rows) -> Loss:
    """Return a deviance for skewed amounts, whose few largest would decide squared error."""
    if not is_skewed_amount(rows):
        return SQUARED
    return as_loss("gamma" if rows.y.min() > 0 and (rows.y % 1).any() else "poisson")


def _objection(loss: Loss, samples: list[Rows]) -> str | None:
    return next(filter(None, (loss.objection(rows.y, rows.predicted) for rows in samples)), None)


def _checked(loss: Loss, model: BoundModel, samples: list[Rows]) -> Loss:
    named = option("loss", loss.name)
    if loss.is_users:
        test = samples[-1]
        # Tried here, so that a faulty function is bad input and not an error in six checks.
        if loss(test.y[:1000], test.predicted[:1000]).mean() < 0:
            raise ValueError(f"{named} is negative. It must be 0 for a perfect prediction.")
    elif model.classes is None and loss is LOG:
        raise ValueError(f"{named} is for a classifier, and this task is regression.")
    elif model.classes is not None and loss not in (LOG, SQUARED):
        raise ValueError(f"{named} is for a regression. A classifier takes 'log' or 'squared'.")
    elif loss is LOG and not model.has_probabilities:
        raise ValueError(f"{named} needs probabilities, and the model gives none.")
    elif needed := _objection(loss, samples):
        raise ValueError(f"{named} needs {needed}.")
    return loss
