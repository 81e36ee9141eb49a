"""Control the random generators that a solver may draw from."""

import functools
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

_DEPTH = 3


def scramble_globals() -> None:
    """Reseed the global generators, so that no solver seems seeded by what ran before it."""
    random.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].seed()


def bookmark(owner: object) -> Callable[[], None]:
    """Return a function that rewinds the global generators, and those that `owner` holds."""
    import numpy as np

    rewinds: list[Callable[[], None]] = [
        functools.partial(random.setstate, random.getstate()),
        functools.partial(np.random.set_state, np.random.get_state()),  # noqa: NPY002
        *_rewinds(owner, _DEPTH),
    ]

    def rewind() -> None:
        for each in rewinds:
            each()

    return rewind


def _rewinds(value: Any, depth: int) -> Iterator[Callable[[], None]]:
    import numpy as np

    if isinstance(value, np.random.Generator):
        yield functools.partial(setattr, value.bit_generator, "state", value.bit_generator.state)
    elif isinstance(value, np.random.RandomState):
        yield functools.partial(value.set_state, value.get_state())
    elif type(value) is random.Random:
        yield functools.partial(value.setstate, value.getstate())
    elif depth and not isinstance(value, (type, types.ModuleType)):
        members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        for member in list(members.values()):
            yield from _rewinds(member, depth - 1)
