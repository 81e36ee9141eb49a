"""Everything that the checks share: the model, its predictions, and what the columns are for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._words import on_scale, percent
from seatrial.tabular._checks.loss_choice import is_skewed_amount
from seatrial.tabular._core.bins import tie_aware_bins
from seatrial.tabular._core.calendar import follows_the_calendar
from seatrial.tabular._core.columns import is_retyped
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.losses import Loss
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import Slicing, slice_by
from seatrial.tabular._diagnose.relation import Relation, outcomes

NEEDS_TRAIN = "There is no train set to compare with."
NEEDS_MODEL = "This check must call the model, and only its predictions were given."
NOTHING_COMPARABLE = "Every feature is text in only one of the tables. Give both the same types."
NEEDS_PROBABILITIES = "This check needs probabilities, and the scores only rank the rows."
_SHOWN_OF_ROWS = ("y", "predicted", "weight", "X", "frame", "times")


@dataclass(frozen=True, eq=False)
class Challenger:
    """Another model, with its predictions of the test rows and what ranks them best."""

    model: BoundModel
    predicted: Floats
    scores: Floats


@dataclass(frozen=True, eq=False)
class ModelCase:
    """One model on trial.

    Attributes
    ----------
    features : list
        The columns that the model reads or, for `Predictions`, that it may have read.
    loss : Loss
        The one in force, given or not.
    options : the arguments of `validate_model` that have the same names
    """

    # What users' checks see, as docs/checks.md describes.
    SHOWN: ClassVar = (
        *(f"{side}.{name}" for side in ("train", "test") for name in _SHOWN_OF_ROWS),
        *("features", "target", "protected", "classes", "cutoff", "predict", "rng"),
        *("decisions", "loss", "exposure"),
    )

    model: BoundModel
    train: Rows | None
    test: Rows
    features: list[Any]
    target: Any
    protected: list[Any]
    reference: dict[Any, Any]
    favorable_label: Any
    positive_label: Any
    cutoff: float | None
    loss: Loss
    exposure: Any
    time: Any
    group: Any
    random_state: int
    notes: list[str]
    #: What was taken for the time, if `time` is given.
    clock: str | None = None
    challengers: dict[str, Challenger] = field(default_factory=dict)
    grade: Any = None
    monotone: dict[Any, int] = field(default_factory=dict)

    def rng(self) -> np.random.Generator:
        """Return a fresh generator, so that no check's draws depend on another's."""
        return np.random.default_rng(self.random_state)

    @property
    def predict(self) -> Callable[[pd.DataFrame], Floats] | None:
        """The model as a function of a frame, or None if only its predictions were given."""
        return self.model.predict if self.model.can_predict else None

    @property
    def known(self) -> Rows:
        """The train rows, or the test rows if there are no others."""
        return self.test if self.train is None else self.train

    @property
    def classes(self) -> list[Any] | None:
        """The labels, with the positive one second if there are two. None for regression."""
        return self.model.classes

    @property
    def samples(self) -> list[Rows]:
        """The train rows, if there are any, and the test rows."""
        return [self.test] if self.train is None else [self.train, self.test]

    @cached_property
    def labels(self) -> list[Any]:
        """The classes as a verdict names them: one that few rows hold goes by its position."""
        if self.classes is None:
            return []
        rows = sum(np.bincount(each.y, minlength=len(self.classes)) for each in self.samples)
        return [
            label if n_rows >= FEWEST_ROWS or label in (0, 1, position) else f"#{position}"
            for position, (label, n_rows) in enumerate(
                zip(self.classes, np.asarray(rows), strict=True)
            )
        ]

    @property
    def baseline(self) -> Floats:
        """The prediction that needs no model."""
        return self.known.constant

    def losses(self, rows: Rows) -> Floats:
        """Return the model's own loss on each row."""
        return self.loss(rows.y, rows.predicted)

    @cached_property
    def best_constant(self) -> Floats:
        """The prediction that needs no model, under the model's own loss."""
        if self.test.n_outputs > 1:
            return self.baseline
        return np.array([self.loss.constant(self.known.y, self.known.weight)])

    def constant_losses(self, rows: Rows) -> Floats:
        """Return the loss of `best_constant` on each row."""
        return self.loss(rows.y, np.broadcast_to(self.best_constant, rows.predicted.shape))

    def ranking(self, rows: Rows) -> Floats:
        """Return what an AUC should read: the decision function, if that is all there is."""
        return self.model.ranks(rows.frame, rows.predicted)

    @cached_property
    def decisions(self) -> Ints | None:
        """The position among the classes of each test row's label. None if it has none."""
        if self.classes is None or (self.model.has_scores_only and self.cutoff is None):
            return None
        test = self.test
        return self.model.decide(test.frame, test.predicted, self.cutoff, self.positive_label)

    @property
    def decision_rule(self) -> str:
        """How `decisions` were made, in words."""
        is_binary = self.test.n_outputs == 1
        if self.model.has_scores_only:
            return f"cutoff {self.cutoff:g}"
        if not self.model.has_probabilities or (self.cutoff is None and self.model.has_own_labels):
            return "the model's own labels"
        if self.cutoff is not None and (is_binary or self.positive_label is not None):
            return f"cutoff {self.cutoff:g}"
        return "cutoff 0.5" if is_binary else "the likeliest class"

    @cached_property
    def is_relative(self) -> bool:
        """Whether bias is judged as actual over expected, and not in standard deviations."""
        if self.classes is not None or self.loss.level is not None:
            return True
        is_amount = self.exposure is not None or bool(self.loss.power)
        return is_skewed_amount(self.known) or (is_amount and self.known.y.min() >= 0)

    @cached_property
    def size(self) -> tuple[int, str]:
        """How much evidence there is: the test events if they are rare, or else the test rows."""
        y = self.test.y
        is_event = y != 0 if self.classes is None or self.known.y.mean() < 0.5 else y == 0
        n_events = int(np.count_nonzero(is_event))
        is_rare = self.test.n_outputs == 1 and 0 < n_events < len(y) / 20
        return (n_events, "test events") if is_rare else (len(y), "test rows")

    @cached_property
    def slicings(self) -> list[Slicing]:
        """The test rows, divided by each feature in turn."""
        return [slice_by(self.test.masked[name]) for name in self.features]

    @cached_property
    def calendar(self) -> list[Any]:
        """The features that must differ between train and test, since they only tell the time."""
        if self.train is None:
            return []
        return follows_the_calendar(self.train, self.test, self.time, self.rng())

    @cached_property
    def comparable(self) -> list[Any]:
        """The features, less any that is text in one table and numbers or times in the other."""
        known, test = self.known.frame, self.test.frame
        return [name for name in self.features if not is_retyped(known[name], test[name])]

    @cached_property
    def relation(self) -> Relation:
        """The target as a function of the features, fitted on train and test alike."""
        values = outcomes(self.samples, classify=self.classes is not None)
        return Relation(self.samples, values, self.rng())

    def class_name(self, k: int) -> str:
        """Return the label whose probability is output `k`."""
        return str(self.labels[1 if self.test.n_outputs == 1 else k])

    def bias_scale(self, k: int) -> float:
        """Return the unit of bias: the rarer outcome's share, or the target's deviation."""
        # A class can be absent from the test rows, and a target constant in them.
        for sample in (self.test, self.known):
            observed = sample.output(k)[0]
            share = sample.design.average(observed)
            spread = np.sqrt(sample.design.spread(observed))
            if observed.min() < observed.max() and spread > 0:
                return float(spread) if self.classes is None else min(share, 1 - share)
        return 1 / len(self.test)

    def word(self, outcome: float) -> str:
        """Word a mean prediction or outcome: a share, or a number in the target's units."""
        return on_scale(outcome, self.bias_scale(0)) if self.classes is None else percent(outcome)


def deciles(values: Floats) -> tuple[Ints, int]:
    """Return each value's decile and the number of codes. A tie that fills one stands alone."""
    column = pd.Series(values, copy=False)
    bins = tie_aware_bins(column, 10)
    return bins.codes(column), len(bins)
