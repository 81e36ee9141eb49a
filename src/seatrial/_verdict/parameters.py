"""What a report may say of a model, a rule or a function: only what is known to be safe.

Text can be a key or a password under any name, and a table can be the data. So numbers, flags
and the options of known libraries are recorded, and anything else is known by its type alone.
"""

import functools
import inspect
import numbers
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from seatrial._addresses import hide_credentials

_MOST_ITEMS = 10

# Where these libraries choose among their own words. They take other text, and any keyword.
_CHOICES = {
    "xgboost": "booster device eval_metric feature_selector grow_policy importance_type "
    "multi_strategy objective sampling_method tree_method updater",
    "lightgbm": "boosting boosting_type class_weight data_sample_strategy device device_type "
    "importance_type metric objective tree_learner",
    "catboost": "auto_class_weights boosting_type bootstrap_type eval_metric grow_policy "
    "leaf_estimation_method loss_function nan_mode objective score_function task_type",
    "interpret": "interactions missing objective",
}


def describe_object(subject: Any) -> dict[str, Any]:
    """Return the class of a model or an estimator, or a function's name, with its parameters.

    Examples
    --------
    >>> describe_object(functools.partial(round, ndigits=2, token="abc"))
    {'class': 'builtins.round', 'parameters': {'ndigits': '2', 'token': '<str>'}}
    """
    bound: dict[str, Any] = {}
    while isinstance(subject, functools.partial):
        subject, bound = subject.func, subject.keywords | bound
    named = subject if hasattr(subject, "__qualname__") else type(subject)
    return {
        "class": f"{named.__module__}.{named.__qualname__}",
        "parameters": _parameters(subject) | describe_arguments(bound),
    }


def show_object(subject: Any) -> str:
    """Return what stands for ``repr`` in a message about a user's object.

    >>> show_object(functools.partial(round, ndigits=2, token="abc")), show_object(int)
    ('round(ndigits=2, token=<str>)', "<class 'int'>")
    """
    if subject is None or isinstance(subject, type) or type(subject) in (str, int, float):
        return hide_credentials(repr(subject))
    described = describe_object(subject)
    arguments = ", ".join(f"{name}={value}" for name, value in described["parameters"].items())
    return f"{described['class'].rpartition('.')[2]}({arguments})"


def describe_arguments(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return keyword arguments that are meant for the user's own code."""
    return {str(name): _show(value) for name, value in arguments.items()}


def _parameters(subject: Any) -> dict[str, str]:
    if hasattr(subject, "get_params") and not isinstance(subject, type):
        parameters = subject.get_params()
    else:
        # Other attributes may be what fitting left, or the data.
        parameters = {
            name: value
            for name, value in getattr(subject, "__dict__", {}).items()
            if isinstance(value, numbers.Real | np.bool_ | str) and not name.startswith("_")
        }
    shown = {}
    for path, value in parameters.items():
        # In a pipeline, "step__option" belongs to the step, which may be anybody's.
        step, _, name = str(path).rpartition("__")
        owner = type(parameters.get(step) if step else subject)
        words = _words(owner, name, value)
        # The names of steps are in the report anyway, as the names of parameters.
        shown[str(path)] = _show(value, [*words, *parameters])
    return shown


def _words(owner: type, name: str, value: Any) -> Collection[str]:
    """Return the texts that are known to be a library's own for an option."""
    library = _library(owner)
    if name in _CHOICES.get(library, "").split() or (
        library == "seatrial" and name in inspect.signature(owner).parameters
    ):
        items = value if isinstance(value, list | tuple) else [value]
        return [item for item in items if isinstance(item, str)]
    # scikit-learn lists the words that each option takes, which holds for its subclasses too.
    return [
        word
        for base in owner.__mro__
        if _library(base) == "sklearn"
        for constraint in vars(base).get("_parameter_constraints", {}).get(name, ())
        for word in getattr(constraint, "options", ())
        if isinstance(word, str)
    ]


def _library(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _show(value: Any, words: Collection[str] = ()) -> str:
    """Word a value without calling its own ``repr``, which may say anything."""
    match value:
        case None:
            return "None"
        case bool() | np.bool_():
            return repr(bool(value))
        case numbers.Integral():
            return repr(int(value))
        case numbers.Real():
            return repr(float(value))
        case str() if value in words:
            return str.__repr__(value)
        case list() | tuple() if len(value) <= _MOST_ITEMS:
            items = ", ".join(_show(item, words) for item in value)
            comma = "," if len(value) == 1 else ""
            return f"[{items}]" if isinstance(value, list) else f"({items}{comma})"
        case dict() if len(value) <= _MOST_ITEMS:
            pairs = (f"{_show(key)}: {_show(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        case _ if inspect.isroutine(value) or inspect.isclass(value):
            return f"<{getattr(value, '__name__', 'function').strip('<>')}>"
    return f"<{type(value).__name__}>"
