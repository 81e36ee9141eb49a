"""What the probe finds."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from seatrial._errors import CheckFailed
from seatrial._words import apart, count, listing, quoted, show_label

WHOLE_ROWS = (
    "Rows are kept or dropped because of later data, as when dropna() follows a forward-looking "
    "label, and that marks every column. To judge the columns, probe the code without that step."
)
_LEAKS_TOLD_IN_FULL = 5


@dataclass(frozen=True)
class Leak:
    """An output column that depends on later input.

    Attributes
    ----------
    column : hashable
        The output column's label. That of an array or an unnamed series is its position.
    row : hashable
        The label of the earliest bad row found, or its position if the data is an array.
    source : tuple of hashable, or "length"
        The input columns whose later values move that row; "length" if only the amount of data
        does; empty if the calls ran out first.
    reach : int
        How many steps ahead the row reads. It is a lower bound for a sparse or discrete leak, or
        if the calls ran out.
    step : int
        The row's position among the input's distinct times.
    cut : int
        How many steps were left untouched in the call that shows the leak.
    test : str
        What that call did to the rest: "truncate", "scale" or "redraw".
    full_value, altered_value : float or None
        The row's value on the real data and in that call. NaN is a missing or absent value, and
        None is one that is not a number.
    whole_row : bool
        Whether the row itself is kept or dropped because of later data, which marks every column.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.causality import probe
    >>> prices = pd.Series([3.0, 1.0, 4.0, 1.5, 5.0, 9.0, 2.0, 6.0], name="close")
    >>> [leak] = probe(lambda close: close.shift(-2), prices).leaks
    >>> leak.column, leak.reach
    ('close', 2)
    """

    column: Hashable
    row: Hashable
    source: tuple[Hashable, ...] | Literal["length"]
    reach: int
    step: int
    cut: int
    test: str
    full_value: float | None
    altered_value: float | None
    whole_row: bool = False

    def describe(self) -> str:
        """Return the leak as a clause."""
        if self.source == "length":
            source = "the length of the data"
        else:
            source = listing([quoted(name) for name in self.source]) or "the data"
            source = f"input {source}" if self.source else source
        change = "removed" if self.test == "truncate" else "altered"
        told = (
            f"column {quoted(self.column)} at row {show_label(self.row)} depends on {source} "
            f"{count(self.reach, 'step')} ahead"
        )
        if self.whole_row:
            return f"{told} (the whole row comes or goes when later rows are {change})"
        if self.full_value is None or self.altered_value is None:
            return f"{told} (it changes when later rows are {change})"
        before, after = apart(self.full_value, self.altered_value)
        return f"{told} ({before} becomes {after} when later rows are {change})"


@dataclass(frozen=True)
class ProbeReport:
    """The outcome of `probe`.

    Attributes
    ----------
    leaks : tuple of Leak
        One for each leaking output column, in the output's order.
    calls : int
        How often the function was called.
    skipped : int
        The calls that raised or returned nothing, on shortened or altered input.
    compared : int
        The calls whose earlier rows could be compared with those of the full run.
    unrepeatable : tuple of hashable
        Output columns that differ between identical calls, as with unseeded randomness. In them,
        a leak shows only if it is far larger than that difference.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.causality import probe
    >>> prices = pd.Series([3.0, 1.0, 4.0, 1.5, 5.0, 9.0, 2.0, 6.0], name="close")
    >>> report = probe(lambda close: close.cummax(), prices)
    >>> report.passed, report.leaks
    (True, ())
    """

    leaks: tuple[Leak, ...]
    calls: int
    skipped: int
    compared: int
    unrepeatable: tuple[Hashable, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether no leak was found. A function that could never be compared has not passed."""
        return not self.leaks and self.compared > 0

    def describe(self) -> str:
        """Return the outcome in a sentence or, with several leaks, a line each."""
        if self.leaks:
            return describe_leaks(self.leaks)
        if not self.compared:
            return (
                f"Nothing could be tested: in {count(self.calls, 'call')}, the function never "
                "returned a value to compare on shortened or altered input."
            )
        skipped = f" ({self.skipped:,} raised or returned nothing)" if self.skipped else ""
        return f"No look-ahead found in {count(self.calls, 'call')}{skipped}."


class LookaheadError(CheckFailed):
    """An output row depends on a later input row.

    Attributes
    ----------
    leaks : tuple of Leak

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.causality import LookaheadError, assert_causal
    >>> prices = pd.Series([3.0, 1.0, 4.0, 1.5, 5.0, 9.0, 2.0, 6.0], name="close")
    >>> try:
    ...     assert_causal(lambda close: close.shift(-1), prices)
    ... except LookaheadError as error:
    ...     print(error.leaks[0].reach)
    1
    """

    def __init__(self, message: str, leaks: Iterable[Leak] = ()) -> None:
        super().__init__(message)
        self.leaks = tuple(leaks)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without calling __init__, so that a subclass with other arguments pickles too.
        return type(self).__new__, (type(self), *self.args), vars(self)


def describe_leaks(leaks: tuple[Leak, ...]) -> str:
    if len(leaks) == 1:
        return f"Look-ahead: {leaks[0].describe()}."
    ordered = values_first(leaks)
    lines = [leak.describe() for leak in ordered[:_LEAKS_TOLD_IN_FULL]]
    if rest := ordered[_LEAKS_TOLD_IN_FULL:]:
        lines.append(f"also {listing([quoted(leak.column) for leak in rest], most=12)}")
    if ordered[-1].whole_row:
        lines.append(WHOLE_ROWS)
    return "\n  ".join([f"Look-ahead in {len(leaks):,} columns:", *lines])


def values_first(leaks: Iterable[Leak]) -> list[Leak]:
    """Put last the columns that may be marked only by a row that comes and goes."""
    return sorted(leaks, key=lambda leak: leak.whole_row)
