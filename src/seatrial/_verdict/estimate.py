"""A headline figure, which describes and does not judge."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A figure and how sure it is.

    Attributes
    ----------
    value : float
    interval : (float, float) or None
        The 95% interval, if the figure has one.

    Examples
    --------
    >>> from seatrial import Estimate
    >>> Estimate(0.81, [0.78, 0.84])
    Estimate(value=0.81, interval=(0.78, 0.84))
    """

    value: float
    interval: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", float(self.value))
        if self.interval is not None:
            ends = tuple(map(float, self.interval))
            if len(ends) != 2 or ends[0] > ends[1]:
                raise ValueError(f"interval={self.interval!r} must be (low, high), or None.")
            object.__setattr__(self, "interval", ends)
