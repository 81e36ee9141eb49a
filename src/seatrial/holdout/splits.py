"""Small training ranges followed by large held-out ones."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from seatrial._arguments import require_count, require_number
from seatrial._options import option

__all__ = ["Split", "fraction_split", "walk_forward_periods"]


@dataclass(frozen=True)
class Split:
    """Half-open training and test ranges of bars, with ``gap`` unused bars between them.

    Examples
    --------
    >>> from seatrial.holdout import fraction_split
    >>> split = fraction_split(10, gap=2)
    >>> "abcdefghij"[split.train_slice], "abcdefghij"[split.test_slice]
    ('abc', 'fghij')
    """

    train_start: int
    train_stop: int
    test_start: int
    test_stop: int
    gap: int

    @property
    def train_length(self) -> int:
        """The number of training bars."""
        return self.train_stop - self.train_start

    @property
    def test_length(self) -> int:
        """The number of held-out bars."""
        return self.test_stop - self.test_start

    @property
    def train_slice(self) -> slice:
        """The training bars, as an index."""
        return slice(self.train_start, self.train_stop)

    @property
    def test_slice(self) -> slice:
        """The held-out bars, as an index."""
        return slice(self.test_start, self.test_stop)

    def to_dict(self) -> dict[str, list[int] | int]:
        """Return ``train_range`` and ``test_range``, each [start, stop], and ``gap``."""
        return {
            "train_range": [self.train_start, self.train_stop],
            "test_range": [self.test_start, self.test_stop],
            "gap": self.gap,
        }


def fraction_split(
    n: int,
    train_fraction: float = 0.30,
    *,
    gap: int = 0,
    allow_large_train: bool = False,
    offset: int = 0,
) -> Split:
    """Train on the first part of ``n`` bars, skip a gap, and hold out the rest.

    Parameters
    ----------
    n : int
        The number of bars.
    train_fraction : float, default 0.30
        The training share. ``n * train_fraction`` is a float and is rounded down, so 0.29 of
        100 bars is 28.
    gap : int, default 0
        Bars left out after training. Cover the rule's longest window with it.
    allow_large_train : bool, default False
        Permit a ``train_fraction`` above 0.5.
    offset : int, default 0
        The position of the first bar.

    Examples
    --------
    >>> from seatrial.holdout import fraction_split
    >>> fraction_split(100, gap=5)
    Split(train_start=0, train_stop=30, test_start=35, test_stop=100, gap=5)
    """
    n, gap, offset = (
        require_count(n, "n", least=0),
        require_count(gap, "gap", least=0),
        require_count(offset, "offset", least=0),
    )
    n_train = int(n * as_train_fraction(train_fraction, allow_large_train))
    if n_train < 1 or n_train + gap >= n:
        raise ValueError(
            f"{n} bar(s) with train_fraction={train_fraction} and gap={gap} leave no "
            f"{'training' if n_train < 1 else 'held-out'} bars."
        )
    return Split(offset, offset + n_train, offset + n_train + gap, offset + n, gap)


def walk_forward_periods(
    n: int,
    n_periods: int,
    train_fraction: float = 0.30,
    *,
    gap: int = 0,
    allow_large_train: bool = False,
) -> list[Split]:
    """Cut ``n`` bars into consecutive blocks and apply `fraction_split` to each.

    Block edges are ``i * n / n_periods``, rounded half to even.

    Examples
    --------
    >>> from seatrial.holdout import walk_forward_periods
    >>> [split.test_slice for split in walk_forward_periods(200, 2)]
    [slice(30, 100, None), slice(130, 200, None)]
    """
    n, n_periods = require_count(n, "n", least=0), require_count(n_periods, "n_periods")
    if 2 * n_periods > n:
        raise ValueError(f"{n} bar(s) are too few for n_periods={n_periods}: each needs two.")
    edges = [round(i * n / n_periods) for i in range(n_periods + 1)]
    return [
        fraction_split(
            stop - start, train_fraction, gap=gap, allow_large_train=allow_large_train, offset=start
        )
        for start, stop in pairwise(edges)
    ]


def as_train_fraction(train_fraction: float, allow_large_train: bool) -> float:
    fraction = require_number(train_fraction, "train_fraction", "(0, 1)")
    if fraction > 0.5 and not allow_large_train:
        raise ValueError(
            f"train_fraction={fraction} would hold out less than it trains on. "
            f"Pass {option('allow_large_train', True)} if that is what you want."
        )
    return fraction
