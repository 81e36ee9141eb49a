"""What a method's ``metric=`` argument stands for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from seatrial._arguments import as_list
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial.tabular._core.losses import Loss, as_loss
from seatrial.tabular._core.metrics import (
    CLASSIFICATION_METRICS,
    REGRESSION_METRICS,
    GroupScorer,
    Metric,
    mean_scorer,
)
from seatrial.tabular._core.own_metrics import OwnMetric, describe
from seatrial.tabular._core.rows import Rows

MetricArgument = str | Callable[..., Any] | None
Classes = Sequence[Any] | None

# These are given only when asked for, in any letter case.
_BY_RANK = ("Gini", "KS", "AP")
_SPELLINGS = {name.lower(): name for name in (*_BY_RANK, "Deviance")} | {"averageprecision": "AP"}


@dataclass
class _Deviance:
    """The mean of a regression's loss."""

    loss: Loss
    name: str
    reads_probabilities: bool = False
    higher_is_worse: bool = True

    def __str__(self) -> str:
        return self.name

    def group_scorer(self, y: NDArray[Any], f: Floats, weight: Floats | None) -> GroupScorer:
        if len(y) and (needed := self.loss.objection(y, f)):
            raise ValueError(f"The {self.loss.title} needs {needed}. Ask for 'Deviance:squared'.")
        return mean_scorer(self.loss(y, f), weight)


def fitting_metrics(classes: Classes) -> tuple[str, ...]:
    """Return the usual metrics of the task, the default first."""
    return REGRESSION_METRICS if classes is None else CLASSIFICATION_METRICS


def choose_metric(
    given: Any, classes: Classes, rows: Rows, argument: str, own_loss: Callable[[], Loss]
) -> Metric:
    """Return the metric that a name or a callable stands for, or the task's default for None."""
    if given is None:
        return fitting_metrics(classes)[0]
    if callable(given):
        return OwnMetric(given, classes, rows.y)
    stem, _, loss = str(given).partition(":")
    name = _SPELLINGS.get(re.sub(r"[\s_-]", "", stem).lower())
    if name == "Deviance" and classes is None:
        return _Deviance(as_loss(loss) if loss else own_loss(), name + (loss and f":{loss}"))
    given = name if name and not loss else given
    fitting = (*fitting_metrics(classes), *(() if classes is None else _BY_RANK), "Deviance")
    if given not in fitting and given in (*REGRESSION_METRICS, *CLASSIFICATION_METRICS, *_BY_RANK):
        task = "regression" if classes is None else "classification"
        choices = ", ".join(map(repr, fitting))
        raise ValueError(f"{argument}={given!r} does not fit {task}. These do: {choices}.")
    require_choice(given, fitting, argument=argument)
    return str(given)


def choose_metrics(
    given: Any, classes: Classes, choose: Callable[[Any], Metric]
) -> dict[str, Metric]:
    """Return one metric or several, or the usual ones for None, each under a name of its own."""
    asked: list[Any] = []
    for each in fitting_metrics(classes) if given is None else as_list(given) or [given]:
        if each not in asked:
            asked.append(each)
    metrics = list(map(choose, asked))
    names = list(map(str, metrics))
    named: dict[str, Metric] = {}
    for each, name, metric in zip(asked, names, metrics, strict=True):
        stem = describe(each) if callable(each) and names.count(name) > 1 else name
        unique, number = stem, 1
        while unique in named:
            number += 1
            unique = f"{stem}_{number}"
        named[unique] = metric
    return named


def as_recorded(given: Any) -> Any:
    """Return the argument with its callables in words, which can be stored."""
    if isinstance(given, (list, tuple)):
        return type(given)(map(as_recorded, given))
    return describe(given) if callable(given) else given
