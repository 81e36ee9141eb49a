"""The forms in which a rule may be written, its parameters, and its variants."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from seatrial._arguments import require_count
from seatrial._errors import require_choice
from seatrial._guard import tolerated
from seatrial._isolation import reachable
from seatrial._options import option
from seatrial._words import count, listing

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_FITTING = {"fit", "fit_predict", "fit_transform", "partial_fit", "train"}
# What a fitted model has in scikit-learn and its kin, and in statsmodels.
_FITTED = ("n_features_in_", "cov_params")


def require_rule(rule: Any) -> None:
    if isinstance(rule, type):
        raise TypeError(f"Pass an instance, such as {rule.__name__}(), not the class.")
    if not (takes_arrays(rule) or _has(rule, "weights") or callable(rule)):
        raise TypeError(
            f"{rule_name(rule)} is not a Strategy. Give a function of the bars, or an object with "
            "weights(bars) or positions(prices)."
        )


def takes_arrays(rule: Any) -> bool:
    """Say whether the rule has holdout-first's form, which sees one array of prices."""
    return _has(rule, "positions")


def learns(rule: Any) -> bool:
    """Say whether the rule is fitted anew for each block."""
    return _has(rule, "fit") and not takes_arrays(rule)


def stored_model(rule: Any) -> str | None:
    """Name a model that the rule can reach, which is fitted already and will not be again."""
    if learns(rule):
        return None
    found, names = reachable(rule)
    if any(used & _FITTING for name, used in names.items() if name not in {*_FITTING, "__init__"}):
        return None
    for each in found:
        with tolerated():
            is_model = _has(type(each), "fit") or _has(each, "predict")
            if is_model and not isinstance(each, type) and any(hasattr(each, x) for x in _FITTED):
                return type(each).__name__
    return None


def decide(rule: Any, bars: Any) -> Any:
    if takes_arrays(rule):
        return rule.positions(bars)
    return rule.weights(bars) if _has(rule, "weights") else rule(bars)


def fit(rule: Any, bars: Any) -> Any:
    """Fit the rule itself, and return it or the fitted rule that it gives."""
    fitted = rule.fit(bars)
    return fitted if isinstance(fitted, type(rule)) else rule


def rule_name(rule: Any) -> str:
    while isinstance(rule, functools.partial):
        rule = rule.func
    return str(getattr(rule, "__name__", type(rule).__name__))


def count_parameters(
    rule: Any, given: int | None, searched: Iterable[str]
) -> tuple[int, list[str]]:
    """Return the number of parameters and, if nobody declared it, a note of how it was found."""
    if given is not None:
        return require_count(given, "n_parameters", least=0), []
    if hasattr(rule, "n_parameters"):
        return require_count(rule.n_parameters, f"{rule_name(rule)}.n_parameters", least=0), []
    sizes = {name: _count_numbers(value) for name, value in _defaults(rule).items()}
    sizes |= {name: sizes.get(name) or 1 for name in searched}
    counted = [name for name, size in sizes.items() if size]
    total, names = sum(sizes.values()), listing(counted) or "it has none"
    return total, [
        f"n_parameters was taken from the rule's numeric defaults ({names}), which make "
        f"{count(total, 'parameter')}. If others were chosen by looking at data, set n_parameters."
    ]


def read_grid(rule: Any, grid: Any) -> tuple[list[dict[str, Any]], int]:
    """Return the settings of every variant, and the position of the rule as given among them."""
    if not isinstance(grid, Mapping) or not grid:
        raise TypeError("grid must map parameters to their values, as in {'fast': [5, 10]}.")
    current = _settings(rule)
    choices = {}
    for name, values in grid.items():
        require_choice(name, current, argument="grid")
        if isinstance(values, str) or not isinstance(values, Iterable) or not (values := [*values]):
            raise ValueError(f"grid[{name!r}] must be a list of the values that were tried.")
        if current[name] is inspect.Parameter.empty:
            raise ValueError(
                f"On trial is the rule as given, but it has no value for {name!r}. Give it a "
                "default, bind it with functools.partial, or keep it in an attribute of that name."
            )
        choices[name] = [x for at, x in enumerate(values) if x not in values[:at]]
    variants = [dict(zip(choices, x, strict=True)) for x in itertools.product(*choices.values())]
    if (own := {name: current[name] for name in choices}) not in variants:
        variants.append(own)
    return variants, variants.index(own)


def vary(rule: Any, changes: Mapping[str, Any]) -> Any:
    """Return the rule with other parameters. An object is built anew, as it may derive others."""
    if _is_function(rule):
        return functools.partial(rule, **changes)
    built = _arguments(type(rule))
    if built.keys() & changes.keys():
        current = _settings(rule)
        arguments = {name: changes.get(name, current[name]) for name in built}
        if lost := [name for name, x in arguments.items() if x is inspect.Parameter.empty]:
            raise TypeError(
                f"{option('grid')} builds {rule_name(rule)} again, so it must keep its argument "
                f"{lost[0]!r} in an attribute of that name."
            )
        rule = type(rule)(**arguments)
    varied = copy.copy(rule)
    for name in changes.keys() - built.keys():
        setattr(varied, name, changes[name])
    return varied


def _has(rule: Any, method: str) -> bool:
    return callable(getattr(rule, method, None))


def _is_function(rule: Any) -> bool:
    return inspect.isroutine(rule) or isinstance(rule, functools.partial)


def _arguments(function: Any, *, skip: int = 0) -> dict[str, Any]:
    """Return the default of each argument that can be named, or `Parameter.empty`."""
    # A command binds --param with a partial that is dressed as the function itself.
    is_partial = isinstance(function, functools.partial)
    try:
        signature = inspect.signature(function, follow_wrapped=not is_partial)
    except ValueError:
        return {}
    return {
        x.name: x.default for x in [*signature.parameters.values()][skip:] if x.kind in _BY_NAME
    }


def _settings(rule: Any) -> dict[str, Any]:
    """Return what a grid can vary, with the values that the rule has."""
    if _is_function(rule):
        return _arguments(rule, skip=1)
    attributes = {**vars(type(rule)), **getattr(rule, "__dict__", {})}
    plain = {
        name: value
        for name, value in attributes.items()
        if name.strip("_") == name != "n_parameters" and not hasattr(value, "__get__")
    }
    return plain | {
        name: getattr(rule, name, getattr(rule, f"_{name}", inspect.Parameter.empty))
        for name in _arguments(type(rule))
    }


def _defaults(rule: Any) -> dict[str, Any]:
    if _is_function(rule):
        return _settings(rule)
    method = next(x for x in ("positions", "weights", "__call__") if _has(rule, x))
    kept = {name: x for name, x in _settings(rule).items() if x is not inspect.Parameter.empty}
    return _arguments(getattr(rule, method), skip=1) | _arguments(type(rule)) | kept


def _count_numbers(value: Any) -> int:
    items: Sequence[Any] = value if isinstance(value, tuple | list) else [value]
    return sum(isinstance(item, Real) and not isinstance(item, bool) for item in items)
