"""The ``features`` argument of the methods that draw effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from seatrial._arguments import as_list
from seatrial._errors import require_choice


def select_effects(features: Any, known: Sequence[Any]) -> tuple[list[tuple[Any, ...]], bool]:
    """Return the effects that are asked for, each one name or two, and whether it is a batch.

    Examples
    --------
    >>> select_effects("age", ["age", "income"])
    ([('age',)], False)
    >>> select_effects(("age", "income"), ["age", "income"])
    ([('age', 'income')], False)
    >>> select_effects((("age",), ("income",)), ["age", "income"])
    ([('age',), ('income',)], True)
    """
    if features is None:
        return [(name,) for name in known], True
    given = as_list(features)
    is_batch = any(isinstance(item, tuple | list) for item in given)
    effects = [tuple(as_list(item)) for item in given] if is_batch else [tuple(given)]
    for effect in effects:
        for name in effect:
            require_choice(name, known, argument="features")
        if not 1 <= len(set(effect)) == len(effect) <= (1 if len(effects) > 1 else 2):
            raise ValueError(
                f"features={features!r} must be one name, two different names for a joint "
                "effect, or a batch of single ones such as (('a',), ('b',), ('c',))."
            )
    return list(dict.fromkeys(effects)), is_batch and len(effects[0]) == 1


def effect_name(effect: tuple[Any, ...]) -> Any:
    """Return a feature's own name, or ``"a & b"`` for a pair."""
    return effect[0] if len(effect) == 1 else " & ".join(map(str, effect))
