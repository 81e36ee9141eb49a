"""Which of a table's columns and rows a caller wants."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from seatrial._arguments import require_count
from seatrial._intake.table import find_column, match_column

# Takes a file's column names, and returns some of them.
Choose = Callable[[Sequence[str]], Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Extract:
    """The share of a table to read. By default it is all.

    Attributes
    ----------
    read : callable, optional
        Chooses the columns. The others are not read, and so cannot refuse the file.
    need : callable, optional
        Chooses those that must be readable. The others may be of use, and are left out if not.
    sample : int, optional
        The most rows to keep, drawn at random.
    seed : int, optional
        That of the sample. It is None for a caller that cannot take one, and so offers none.
    """

    read: Choose | None = None
    need: Choose | None = None
    sample: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.sample is not None:
            require_count(self.sample, "sample")
            require_count(self.seed, "random_state", least=0)

    def choose(self, names: Sequence[str]) -> tuple[list[str], set[str]]:
        """Return the columns to read, and those of them that must be readable."""
        read = list(dict.fromkeys(names if self.read is None else self.read(names)))
        return read, set(read).intersection(names if self.need is None else self.need(names))


def matching(wanted: Collection[str | None], names: Collection[str]) -> list[str]:
    """Return the columns that options name, as far as a file has them."""
    return [found for name in wanted if name and (found := match_column(str(name), names))]


def only(columns: Sequence[str], *, also: Collection[str | None] = ()) -> Choose | None:
    """Choose these columns, which must exist, and any that `also` names; given none, all."""

    def choose(names: Sequence[str]) -> list[str]:
        found = [find_column(name, names, argument="columns") for name in columns]
        return [name for name in matching(also, names) if name not in found] + found

    return choose if columns else None


def without(columns: Collection[str], *, unless: Collection[str | None] = ()) -> Choose | None:
    """Choose all but these columns, though keep any that `unless` names too."""

    def choose(names: Sequence[str]) -> list[str]:
        dropped = set(matching(columns, names)) - set(matching(unless, names))
        return [name for name in names if name not in dropped]

    return choose if columns else None
