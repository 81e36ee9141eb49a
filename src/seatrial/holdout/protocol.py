"""What a trading rule must offer."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from seatrial._arrays import Floats

__all__ = ["Strategy"]


@runtime_checkable
class Strategy(Protocol):
    """A frozen trading rule: any object with these two members.

    Examples
    --------
    >>> from seatrial.holdout import Strategy
    >>> class Long:
    ...     n_parameters = 0
    ...
    ...     def positions(self, prices):
    ...         return [1.0] * len(prices)
    >>> isinstance(Long(), Strategy)
    True
    """

    @property
    def n_parameters(self) -> int:
        """The number of values that were chosen by looking at data."""

    def positions(self, prices: Floats) -> ArrayLike:
        """Return one position in [-1, 1] per bar; that of bar t is held from close t to t + 1.

        Parameters
        ----------
        prices : ndarray of shape (n_bars,)
            Finite, positive prices of one instrument, oldest first.
        """
