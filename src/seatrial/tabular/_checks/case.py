"""Everything that the checks share: the model, its predictions, and what the columns are for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._words import on_scale, percent
from seatrial.tabular._core.bins import tie_aware_bins
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.model import Model
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import Slicing, slice_by

NEEDS_TRAIN = "There is no train set to compare with."
NEEDS_MODEL = "This check must call the model, and only its predictions were given."
_SHOWN_OF_ROWS = ("y", "predicted", "weight", "X", "frame", "times")


@dataclass(frozen=True, eq=False)
class ModelCase:
    """One model on trial.

    Attributes
    ----------
    features : list
        The columns that the model reads or, for `Predictions`, that it may have read.
    options : the arguments of `validate_model` that have the same names
    """

    # What users' checks see, as docs/checks.md describes.
    SHOWN: ClassVar = (
        *(f"{side}.{name}" for side in ("train", "test") for name in _SHOWN_OF_ROWS),
        *("features", "target", "protected", "classes", "cutoff", "predict", "rng"),
    )

    model: Model
    train: Rows | None
    test: Rows
    features: list[Any]
    target: Any
    protected: list[Any]
    reference: dict[Any, Any]
    favorable_label: Any
    positive_label: Any
    cutoff: float
    time: Any
    group: Any
    random_state: int
    notes: list[str]
    #: What was taken for the time, if `time` is given.
    clock: str | None = None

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

    @cached_property
    def slicings(self) -> list[Slicing]:
        """The test rows, divided by each feature in turn."""
        return [slice_by(self.test.frame[name]) for name in self.features]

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

    @property
    def bias_unit(self) -> str:
        """What `bias_scale` is, in words."""
        if self.classes is None:
            return "the target's standard deviation"
        return "the rarer outcome's share"


def deciles(values: Floats) -> tuple[Ints, int]:
    """Return each value's decile and the number of codes. A tie that fills one stands alone."""
    column = pd.Series(values, copy=False)
    bins = tie_aware_bins(column, 10)
    return bins.codes(column), len(bins)
