"""What a method's ``metric=`` argument stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from seatrial._arguments import as_list
from seatrial._errors import require_choice
from seatrial.tabular._core.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, Metric
from seatrial.tabular._core.own_metrics import OwnMetric, describe
from seatrial.tabular._core.rows import Rows

MetricArgument = str | Callable[..., Any] | None
Classes = Sequence[Any] | None


def fitting_metrics(classes: Classes) -> tuple[str, ...]:
    """Return our metrics that fit the task, the default first."""
    return REGRESSION_METRICS if classes is None else CLASSIFICATION_METRICS


def choose_metric(given: Any, classes: Classes, rows: Rows, argument: str = "metric") -> Metric:
    """Return the metric that a name or a callable stands for, or the task's default for None."""
    fitting = fitting_metrics(classes)
    if given is None:
        return fitting[0]
    if callable(given):
        return OwnMetric(given, classes, rows.y)
    if given not in fitting and given in (*REGRESSION_METRICS, *CLASSIFICATION_METRICS):
        task = "regression" if classes is None else "classification"
        choices = ", ".join(map(repr, fitting))
        raise ValueError(f"{argument}={given!r} does not fit {task}. These do: {choices}.")
    require_choice(given, fitting, argument=argument)
    return str(given)


def choose_metrics(given: Any, classes: Classes, rows: Rows) -> dict[str, Metric]:
    """Return one metric or several, or all of ours for None, each under a name of its own."""
    asked: list[Any] = []
    for each in fitting_metrics(classes) if given is None else as_list(given) or [given]:
        if each not in asked:
            asked.append(each)
    metrics = [choose_metric(each, classes, rows) for each in asked]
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
