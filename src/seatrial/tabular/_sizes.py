"""Limits on the size of an analysis, checked before the memory is taken."""

from __future__ import annotations

from typing import Any

from seatrial._arguments import require_count

# In megabytes, like the file reader's. Each limit holds at this value, and grows in proportion.
MAX_SIZE = 2_000

MOST_BINS = 10_000
MOST_REPEATS = 10_000
MOST_TREES = 10_000
_MOST_NUMBERS = MAX_SIZE * 1_000_000 // 8


def require_size(
    size: int, limit: int, max_size: int, what: str, *, way_out: str = "", call: str = "TestSuite"
) -> None:
    """Refuse a size over its limit.

    `what` opens the message and states the size, `way_out` is a sentence on how to ask for less,
    and `call` is what takes `max_size`.
    """
    allowed = limit * require_count(max_size, "max_size") // MAX_SIZE
    if size > allowed:
        needed = -(-int(size) * MAX_SIZE // limit)
        advice = f"{way_out} Or raise" if way_out else "Raise"
        raise ValueError(
            f"{what}, and the limit is {allowed:,}. "
            f"{advice} the limit with {call}(..., max_size={needed:_})."
        )


def require_limited(
    value: Any, argument: str, limit: int, max_size: int, *, least: int = 1, call: str = "TestSuite"
) -> int:
    """Return an argument that is a whole number within a limit on size."""
    count = require_count(value, argument, least=least)
    require_size(count, limit, max_size, f"{argument}={count!r} is too many", call=call)
    return count


def require_room(n_numbers: int, max_size: int, what: str, *, way_out: str) -> None:
    """Refuse work that would hold too many numbers at once, though each argument is modest."""
    what = f"{what} take {n_numbers:,} numbers"
    require_size(n_numbers, _MOST_NUMBERS, max_size, what, way_out=way_out)
