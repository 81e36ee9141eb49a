"""The terms of being a check: what it declares before it runs, and what it may return."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, TypeAlias, TypeVar

from seatrial import _json
from seatrial._verdict.check import Check, Finding, Status, rank, to_document
from seatrial._verdict.limit import Limit
from seatrial._verdict.parameters import show_object

CheckFunction: TypeAlias = Callable[[Any, Limit], Check]
Checks: TypeAlias = (
    Mapping[CheckFunction, Limit | float | Sequence[float] | None] | Iterable[CheckFunction]
)
Keys: TypeAlias = Collection[Any] | Callable[[Any], Collection[Any] | None]
# A declared function may take more arguments, which a partial then gives it.
Function = TypeVar("Function", bound=Callable[..., Check])

_ATTRIBUTE = "_seatrial_declaration"


@dataclass(frozen=True)
class Declaration:
    """One row of a subject's table of checks. The fields are the arguments of `declare`."""

    name: str
    limit: Limit | Callable[[Any], Limit] | None = None
    keys: Keys | None = None
    needs: str | None = None


def declare(
    limit: Limit | Callable[[Any], Limit] | None = None,
    *,
    keys: Keys | None = None,
    name: str | None = None,
    needs: str | None = None,
) -> Callable[[Function], Function]:
    """Give a check its default limit and the keys of its findings, beside its code.

    Parameters
    ----------
    limit : Limit, or function of the case that returns one, optional
    keys : collection, or function of the case that returns one, optional
        The keys that its findings can have. A waiver of any other then raises. A mapping lets a
        waiver spell a key differently: it maps each spelling to the key.
    name : str, optional
        What reports, limits and waivers call the check. By default, the function's name.
    needs : str, optional
        An earlier check that must pass. If it does not, this one is skipped.

    Examples
    --------
    >>> from seatrial.checks import Limit, declare
    >>> @declare(Limit(warn=0.05), keys=lambda case: case.features)
    ... def missing_values(case, limit): ...
    """
    if inspect.isfunction(limit) and len(inspect.signature(limit).parameters) > 1:
        raise TypeError("declare must be called, as in @declare(Limit(warn=0.1)).")

    def decorate(function: Function) -> Function:
        declared = Declaration(name or _name_of(function), limit, keys, needs)
        setattr(function, _ATTRIBUTE, declared)
        return function

    return decorate


def declaration_of(function: CheckFunction) -> Declaration:
    """Return what a check declares, which may be no more than its name."""
    if isinstance(declared := getattr(function, _ATTRIBUTE, None), Declaration):
        return declared
    if isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        return declaration_of(function.func)
    return Declaration(_name_of(function))


def _name_of(function: object) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def read_checks(checks: Checks | None) -> list[tuple[Declaration, CheckFunction]]:
    """Return the user's checks, each with the limit that ``checks=`` gives it."""
    if checks is None:
        return []
    # A set has no order, and the same call must give the same report.
    if isinstance(checks, str | set | frozenset) or not isinstance(checks, Iterable):
        raise TypeError(
            "checks must be a list of functions, or a mapping of each to its Limit, not "
            f"{type(checks).__name__}."
        )
    given = checks.items() if isinstance(checks, Mapping) else [(each, None) for each in checks]
    return [(_read(function, limit), function) for function, limit in given]


def _read(function: CheckFunction, limit: object) -> Declaration:
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"checks holds {show_object(function)}, not a function of (case, limit).")
    declared = declaration_of(function)
    name = declared.name
    if name == "<lambda>" or set(name) & set(":="):
        raise ValueError(
            f"checks holds a function called {name!r}, which a waiver could not name. Write it "
            "with def, or name it with declare(name=...)."
        )
    try:
        inspect.signature(function).bind("case", "limit")
    except TypeError as error:
        raise TypeError(f"The check {name} must take (case, limit): {error}.") from None
    argument = f"checks[{name}]"
    if not isinstance(limit, Limit | None):
        default = declared.limit if isinstance(declared.limit, Limit) else Limit()
        limit = default._set_to(limit, argument=argument)
    # With no limit yet, limits= can still give it one.
    chosen = limit or declared.limit or Limit()
    if isinstance(chosen, Limit):
        chosen._checked(argument=argument)
    elif not callable(chosen):
        raise TypeError(f"The check {name} declares the limit {chosen!r}. Give a Limit.")
    return replace(declared, limit=chosen)


def accept_outcome(check: object, name: str) -> Check:
    """Return what a user's check did, unless it would break the report and lose the others."""
    if not isinstance(check, Check):
        raise TypeError(
            f"{name} returned {type(check).__name__}. It must return a Check, as conclude, skip "
            "and inconclusive do."
        )
    if check.name != name:
        raise ValueError(
            f"{name} returned a check called {check.name!r}. Limits and waivers go by the "
            "function's name, so use that, or declare(name=...)."
        )
    if not all(isinstance(each, Finding) for each in check.findings):
        raise TypeError(f"The findings of {name} must each be a Finding.")
    if not all(isinstance(chart, Mapping) for chart in check.charts.values()):
        raise TypeError(f"The charts of {name} must be Vega-Lite descriptions, as forest gives.")
    findings = tuple(replace(each, status=Status(each.status)) for each in check.findings)
    check = replace(check, evidence=dict(check.evidence), findings=findings)
    _require_sound(check, name)
    for each in findings:
        _require_sound(each, name)
    _json.dumps(to_document(check))
    is_understated = any(rank(each.status) < rank(check.status) for each in findings)
    return check.with_findings(findings) if is_understated else check


def _require_sound(outcome: Check | Finding, name: str) -> None:
    for entry in fields(outcome):
        if entry.type is str and not isinstance(getattr(outcome, entry.name), str):
            raise TypeError(f"{entry.name} must be text in {name}.")
    low, high = (None, None) if outcome.interval is None else outcome.interval
    if not all(
        isinstance(x, Real | None) for x in (outcome.observed, outcome.threshold, low, high)
    ):
        raise TypeError(f"observed, interval and threshold must be numbers in {name}.")
    if outcome.status is Status.WAIVED or outcome.waiver is not None:
        raise ValueError(f"{name} waived itself. Only waive= can accept an alarm.")
