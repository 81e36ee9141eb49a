"""A suite's cutoff, which holds only for models that answer in its unit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from seatrial._arguments import require_number
from seatrial.tabular._core.model import BoundModel, Predictions

_PROBABILITIES = "probabilities"
_UNITS = {"points": "points", "score": "scores"}


@dataclass(frozen=True)
class Cutoff:
    """A number, and the unit of the models that it came with: None until there is one."""

    value: float
    unit: str | None = None

    @classmethod
    def given(cls, value: float, estimators: Iterable[Any]) -> Cutoff:
        """Check the argument. Points and scores take any number, but probabilities come first."""
        units = [_unit_of(each) for each in estimators if each is not None]
        scales = [unit for unit in units if unit != _PROBABILITIES]
        value = require_number(value, "cutoff", "(-inf, inf)" if scales else "(0, 1)")
        if 0 < value < 1 and _PROBABILITIES in units:
            return cls(value, _PROBABILITIES)
        return cls(value, next(iter(scales), None))

    def settled_by(self, estimator: Any) -> Cutoff:
        """Return it in a model's unit, unless it has one already."""
        return self if self.unit or estimator is None else replace(self, unit=_unit_of(estimator))

    def value_for(self, model: BoundModel) -> float:
        """Return the number, or refuse a model that answers in another unit."""
        if (unit := _unit_of(model.estimator)) != self.unit:
            raise ValueError(
                f"cutoff={self.value:g} is for {self.unit}, and {model.name} gives {unit}. Give "
                "that model a TestSuite with its own cutoff, or use a metric that ranks, as AUC."
            )
        return self.value


def _unit_of(estimator: Any) -> str:
    scale = estimator.scale if isinstance(estimator, Predictions) else None
    return _UNITS.get(scale or "", _PROBABILITIES)
