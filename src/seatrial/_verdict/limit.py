"""Where a check warns and where it fails."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

from seatrial._verdict.check import Status

Limits = Mapping[str, float | Sequence[float]]


@dataclass(frozen=True)
class Limit:
    """Where a check warns and where it fails. A figure that equals a level has reached it.

    Attributes
    ----------
    warn, fail : float or None
        A level that is None does not exist.
    low_is_bad : bool
        Whether figures reach a level by falling, as an accuracy does.

    Examples
    --------
    >>> from seatrial.checks import Limit
    >>> print(Limit(warn=0.7, fail=0.6, low_is_bad=True).grade(0.65))
    warn
    """

    warn: float | None = None
    fail: float | None = None
    low_is_bad: bool = False

    @property
    def levels(self) -> dict[str, float]:
        """The levels that exist, by name."""
        levels = {"warn": self.warn, "fail": self.fail}
        return {name: level for name, level in levels.items() if level is not None}

    def grade(self, estimate: float, bound: float | None = None) -> Status:
        """Fail if `bound` reaches the fail level, and warn if `estimate` reaches the warn level.

        `bound` is the kindest value that chance allows. It defaults to the estimate.
        """
        if self._reaches(estimate if bound is None else bound, self.fail):
            return Status.FAIL
        return Status.WARN if self._reaches(estimate, self.warn) else Status.PASS

    def threshold(self, status: Status) -> float | None:
        """Return the level that `status` crossed, or else the first that would be crossed."""
        return self.fail if status is Status.FAIL or self.warn is None else self.warn

    def _reaches(self, value: float, level: float | None) -> bool:
        return level is not None and (value <= level if self.low_is_bad else value >= level)

    def _checked(self, *, argument: str) -> Self:
        if not all(map(_is_number, self.levels.values())):
            raise ValueError(f"{argument}={self!r} must have numbers for its levels.")
        if (
            self.fail is not None
            and self.warn is not None
            and not self._reaches(self.fail, self.warn)
        ):
            raise ValueError(f"{argument}={self!r} fails before it warns. Is low_is_bad right?")
        return self

    def _set_to(self, given: object, *, argument: str) -> Self:
        if isinstance(given, (list, tuple)) and len(given) == 2 and all(map(_is_number, given)):
            warn, fail = map(float, given)
            if not self._reaches(fail, warn):
                raise ValueError(f"{argument}={given!r} fails before it warns. Give (warn, fail).")
            return replace(self, warn=warn, fail=fail)
        if not isinstance(given, Real) or not _is_number(given):
            raise ValueError(f"{argument}={given!r} must be a number, or a (warn, fail) pair.")
        level = float(given)
        if self.warn is None and self.fail is not None:
            return replace(self, fail=level)
        # One number is where alarms begin, so it takes the fail level along if it passes it.
        return replace(
            self, warn=level, fail=level if self._reaches(level, self.fail) else self.fail
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
