"""Limits on the size of an analysis, checked before the memory is taken."""

from __future__ import annotations

from typing import Any

from seatrial._arguments import require_count

MAX_SIZE = 2_000


def require_size(size: int, limit: int, max_size: int, what: str, *, way_out: str = "") -> None:
    """Refuse a size over its limit.

    `limit` holds at the default `max_size`, and grows in proportion to it. `what` opens the
    message and states the size; `way_out` is a sentence on how to ask for less.
    """
    allowed = limit * require_count(max_size, "max_size") // MAX_SIZE
    if size > allowed:
        needed = -(-int(size) * MAX_SIZE // limit)
        advice = f"{way_out} Or raise" if way_out else "Raise"
        raise ValueError(
            f"{what}, and the limit is {allowed:,}. {advice} the limit with max_size={needed:_}."
        )


def require_limited(value: Any, argument: str, limit: int, max_size: int, *, least: int = 1) -> int:
    """Return an argument that is a whole number within a limit on size."""
    count = require_count(value, argument, least=least)
    require_size(count, limit, max_size, f"{argument}={count!r} is too many")
    return count
