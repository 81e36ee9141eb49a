"""The syntax of ``-s``, ``-d`` and ``-o``, as in ``gd[step=[0.1, 0.5], rule=greedy]``."""

import ast
import fnmatch
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seatrial._errors import require_choice
from seatrial.bench._worker.messages import Component, spelling
from seatrial.bench._worker.values import is_literal

_MAX_NESTING = 20
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)


@dataclass(frozen=True)
class Selector:
    """A pattern for names, and the values to give parameters.

    Attributes
    ----------
    overrides : dict of str to list
        A grid. The key "" stands for a class's sole parameter.

    Examples
    --------
    >>> Selector.parse("gd*[step=[0.1, 1], rule=greedy, 'n, p'=(10, 5)]").overrides
    {'step': [0.1, 1], 'rule': ['greedy'], 'n, p': [(10, 5)]}
    """

    pattern: str
    overrides: dict[str, list[Any]]

    @classmethod
    def parse(cls, text: str) -> "Selector":
        """Read a selector. Values are Python literals or bare words, and never run as code."""
        name, bracket, rest = text.strip().partition("[")
        try:
            if not name.strip():
                raise ValueError("it must begin with a name, or with *")
            if bracket and not rest.endswith("]"):
                raise ValueError("it must end with the ] that closes its parameters")
            return cls(name.strip(), _overrides(rest[:-1]))
        except ValueError as error:
            shown = text if len(text) < 200 else f"{text[:200]}..."
            raise ValueError(f"Cannot read the selector {shown!r}: {error}.") from None

    def choose(self, components: Sequence[Component], what: str) -> list[Component]:
        """Return the components whose names match, of which there must be one at least."""
        found = [each for each in components if self.matches(each.name)]
        if not found:
            require_choice(self.pattern, [each.name for each in components], argument=what)
        return found

    def matches(self, name: str) -> bool:
        """Tell whether a name fits the pattern, in which only ``*`` is special."""
        literal = re.sub(r"([?\[])", r"[\1]", spelling(self.pattern))
        return fnmatch.fnmatchcase(spelling(name), literal)


def _overrides(text: str) -> dict[str, list[Any]]:
    overrides: dict[str, list[Any]] = {}
    seen: set[str] = set()
    entries = _entries(text)
    # Several words are values of the sole parameter. Numbers are not: 1,5 may be one and a half.
    if entries[1:] and all(re.fullmatch(r"[A-Za-z][\w.-]*", entry) for entry in entries):
        return {"": [_value(entry) for entry in entries]}
    for entry in entries:
        *keys, value = _split(entry, "=")
        if len(keys) > 1:
            raise ValueError(f"{entry!r} has two equals signs; put a value with one in quotes")
        key = _key(keys[0]) if keys else ""
        names = [name.strip() for name in key.split(",")]
        if seen.intersection(names) or (seen and "" in {*seen, key}):
            raise ValueError("give each parameter once, as name=value or name=[value, value]")
        seen.update(names)
        parsed = _value(value)
        overrides[key] = parsed if isinstance(parsed, list) else [parsed]
    return overrides


def _key(text: str) -> str:
    key = _value(text) if text.startswith(("'", '"')) else text
    if not isinstance(key, str) or not all(name.strip() for name in key.split(",")):
        raise ValueError(f"{text!r} is not the name of a parameter")
    return key


def _value(text: str) -> Any:
    if not text:
        raise ValueError("a value is missing")
    try:
        # In a bare word, Python would take a hash for a comment and drop the rest.
        if "#" not in _TOKEN.findall(text):
            with warnings.catch_warnings(action="ignore"):
                if is_literal(literal := ast.literal_eval(text)):
                    return literal
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    if text[0] + text[-1] in ("[]", "()"):
        items = [_value(entry) for entry in _entries(text[1:-1])]
        return items if text[0] == "[" else tuple(items)
    if re.search(r"""[\[\](){}'"]""", text):
        raise ValueError(f"{text!r} is neither a Python literal nor a bare word")
    return float(text) if text in ("inf", "-inf") else text


def _entries(text: str) -> list[str]:
    entries = _split(text, ",")
    return entries if entries[-1] else entries[:-1]


def _split(text: str, separator: str) -> list[str]:
    """Split at each separator that is outside all quotes and brackets."""
    parts: list[list[str]] = [[]]
    awaited: list[str] = []
    for token in _TOKEN.findall(text):
        if token in _CLOSERS:
            awaited.append(_CLOSERS[token])
        elif token in _CLOSERS.values() and (not awaited or awaited.pop() != token):
            raise ValueError(f"its {token} closes nothing")
        elif token in ("'", '"'):
            raise ValueError(f"its {token} is never closed")
        if len(awaited) > _MAX_NESTING:
            raise ValueError(f"it nests more than {_MAX_NESTING} brackets")
        if token == separator and not awaited:
            parts.append([])
        else:
            parts[-1].append(token)
    if awaited:
        raise ValueError(f"a {awaited[-1]} is missing")
    return ["".join(part).strip() for part in parts]
