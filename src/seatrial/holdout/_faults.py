"""The two ways in which a rule's past positions can change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from seatrial import causality
from seatrial._errors import CheckFailed
from seatrial._words import apart


class LookaheadError(causality.LookaheadError):
    """A position changed when later prices were cut off or altered.

    Attributes
    ----------
    index : int
        The bar whose position changed.
    prefix_length : int
        The number of bars that were left as they were.
    prefix_value, full_value : float
        The position with only those bars intact, and with the whole series.
    leaks : tuple of seatrial.causality.Leak
        What the probe found; empty if one of the plain cuts showed the leak first.

    Examples
    --------
    >>> from seatrial.holdout import LookaheadError, assert_causal
    >>> from seatrial.holdout.synthetic import PeekingRule
    >>> try:
    ...     assert_causal(PeekingRule(), [10, 12, 11, 9])
    ... except LookaheadError as leak:
    ...     leak.index, leak.prefix_value, leak.full_value
    (1, 0.0, -1.0)
    """

    def __init__(
        self,
        index: int,
        prefix_length: int,
        prefix_value: float,
        full_value: float,
        *,
        leaks: Sequence[causality.Leak] = (),
    ) -> None:
        self.index = index
        self.prefix_length = prefix_length
        self.prefix_value = prefix_value
        self.full_value = full_value
        self.leaks = tuple(leaks)
        super().__init__(f"Look-ahead at bar {index}: {self.witness()}.", self.leaks)

    def witness(self) -> str:
        """Say what was done to the prices, and how the position moved."""
        altered = any(leak.test != "truncate" for leak in self.leaks)
        seen = "the prices altered after" if altered else "only"
        full, prefix = apart(self.full_value, self.prefix_value)
        return (
            f"the position is {full} on the whole series, but {prefix} with {seen} the first "
            f"{self.prefix_length} bars"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the name of the error and its four figures."""
        names = ("index", "prefix_length", "prefix_value", "full_value")
        return {"error": "LookaheadError", **{name: getattr(self, name) for name in names}}


class NondeterminismError(CheckFailed):
    """The same prices gave different positions, so look-ahead cannot be judged.

    Attributes
    ----------
    index : int
        The first bar whose position differed.
    values : tuple of float
        Its position in the two runs.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial.holdout import NondeterminismError, assert_causal
    >>> class Unseeded:
    ...     def positions(self, prices):
    ...         return np.random.default_rng().uniform(-1, 1, len(prices))
    >>> try:
    ...     assert_causal(Unseeded(), [10, 12, 11, 9])
    ... except NondeterminismError as fault:
    ...     fault.index
    0
    """

    def __init__(self, index: int, values: tuple[float, float]) -> None:
        self.index = index
        self.values = values
        super().__init__(f"The rule is non-deterministic at bar {index}: {self.witness()}.")

    def witness(self) -> str:
        """Say how the position moved, and how to stop that."""
        first, second = apart(*self.values)
        return f"the same prices gave {first} and then {second}; seed its random numbers"

    def to_dict(self) -> dict[str, Any]:
        """Return the name of the error and its figures."""
        return {"error": "NondeterminismError", "index": self.index, "values": list(self.values)}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.index, self.values), vars(self)


Fault = LookaheadError | NondeterminismError
