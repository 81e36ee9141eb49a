"""Calling a rule safely, and replaying it on prices whose future is cut off or altered."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._errors import RULE_FAILED, describe_exception
from seatrial._floats import as_vector, is_vector
from seatrial._guard import guard
from seatrial._isolation import Isolated
from seatrial._words import listing
from seatrial.causality import ProbeReport, probe
from seatrial.holdout._arguments import are_positions, as_positions_for
from seatrial.holdout._faults import Fault, LookaheadError, NondeterminismError
from seatrial.holdout._panel import Instrument
from seatrial.holdout._written import rule_name, takes_arrays
from seatrial.holdout.protocol import Strategy

PREFIX_FRACTIONS = (0.35, 0.60, 0.85)
TOLERANCE = 1e-10

# A rule that is random on few bars can repeat itself once by chance.
_REPEATS = 3


Bars = TypeVar("Bars", bound=Instrument)


class BaseReplay(ABC, Generic[Bars]):
    """A rule that is only ever called as a fresh copy, on a copy of the prices."""

    def __init__(self, strategy: Any, tolerance: float = TOLERANCE) -> None:
        self.name, self.strategy = rule_name(strategy), strategy
        self._tolerance = tolerance
        self._isolated = Isolated(strategy)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, float]]:
        # A worker has its own globals and classes, so it must take its own snapshot of them.
        return type(self), (self.strategy, self._tolerance)

    def positions(self, instrument: Bars, length: int | None = None) -> Floats:
        """Return the positions on the first bars, or on all."""
        length = length or len(instrument.prices)
        return self._check(self._call(instrument, length), instrument, length)

    def cut(
        self, instrument: Bars, fractions: tuple[float, ...] = PREFIX_FRACTIONS
    ) -> tuple[Floats, Fault | None]:
        """Return the positions on the whole series, and the first fault that a prefix shows."""
        n = len(instrument.prices)
        lengths, calls = _schedule(n, fractions)
        raw = {length: self._call(instrument, length) for length in calls}
        full = self._check(raw[n], instrument, n)
        for length in lengths:
            # Most rules repeat themselves to the bit, and what equals `full` needs no checking.
            if len(raw[length]) * n == length * len(raw[n]) and raw[n].startswith(raw[length]):
                continue
            prefix = self._settle(self._check(raw[length], instrument, length), full, instrument)
            if at := self._first_change(prefix, full):
                leak = LookaheadError(at[0], length, float(prefix[at]), float(full[at]))
                return full, self._nondeterminism(instrument, [prefix, full]) or leak
        return full, None

    def probe(self, instrument: Bars, calls: int) -> Fault | None:
        """Search for look-ahead with the shared probe, in at most `calls` calls."""
        if calls < 3:
            return None
        full = self.positions(instrument)
        report = self._search(instrument, full, calls - 1)
        if report.unrepeatable and (fault := self._nondeterminism(instrument, [full])):
            return fault
        if not report.leaks:
            return None
        leak = report.leaks[0]
        # Positions are numbers, so neither value is None.
        altered, original = cast("tuple[float, float]", (leak.altered_value, leak.full_value))
        return LookaheadError(leak.step, leak.cut, altered, original, leaks=report.leaks)

    @abstractmethod
    def _call(self, instrument: Bars, length: int) -> bytes:
        """Return a copy of the positions, as the rule may write to their memory again."""

    @abstractmethod
    def _check(self, raw: bytes, instrument: Bars, length: int) -> Floats:
        """Return the positions of `_call`, unless they are not valid."""

    @abstractmethod
    def _search(self, instrument: Bars, full: Floats, calls: int) -> ProbeReport:
        """Run the probe."""

    def _settle(self, prefix: Floats, full: Floats, instrument: Bars) -> Floats:
        """Return the positions of a prefix that differs, after any innocent cause is removed."""
        return prefix

    def _nondeterminism(
        self, instrument: Bars, earlier: Sequence[Floats]
    ) -> NondeterminismError | None:
        for first in [*earlier] * _REPEATS:
            again = self.positions(instrument, len(first))
            if at := self._first_change(again, first):
                return NondeterminismError(at[0], (float(first[at]), float(again[at])))
        return None

    def _first_change(self, prefix: Floats, full: Floats) -> tuple[int, ...] | None:
        changed = np.abs(prefix - full[: len(prefix)]) > self._tolerance
        return tuple(np.argwhere(changed)[0].tolist()) if changed.any() else None

    def _run(
        self, call: Callable[[Any, Any], Any], rule: Any, bars: Any, instrument: Bars, length: int
    ) -> Any:
        try:
            with guard():
                return call(rule, bars)
        except Exception as error:
            shown = _bars_shown(instrument, length)
            note = f"{RULE_FAILED}{shown}: {describe_exception(error)}"
            if isinstance(error, KeyError) and isinstance(bars, pd.DataFrame):
                note += f". Its frame has {listing([*map(repr, bars)])}."
            error.add_note(note)
            raise

    def _label(self, instrument: Bars, length: int) -> str:
        return f"The positions of {self.name} on {_bars_shown(instrument, length)}"


class Replay(BaseReplay[Instrument]):
    """A rule on holdout-first's terms: an array of prices, and positions in [-1, 1]."""

    def __init__(self, strategy: Strategy, tolerance: float = TOLERANCE) -> None:
        if isinstance(strategy, type):
            raise TypeError(f"Pass an instance, such as {strategy.__name__}(), not the class.")
        if not takes_arrays(strategy):
            raise TypeError(
                f"{rule_name(strategy)} is not a Strategy: it has no positions(prices) method. "
                "Give an object with that method and n_parameters."
            )
        super().__init__(strategy, tolerance)

    def _call(self, instrument: Instrument, length: int) -> bytes:
        with self._isolated.fresh() as strategy:
            prices = instrument.prices[:length].copy()
            raw = self._run(_positions_of, strategy, prices, instrument, length)
            if not is_vector(raw):
                raw = as_vector(raw, self._label(instrument, length), min_length=0)
            return raw.tobytes()

    def _check(self, raw: bytes, instrument: Instrument, length: int) -> Floats:
        positions = np.frombuffer(raw)
        if len(positions) == length and are_positions(positions):
            return positions
        return as_positions_for(
            positions, length, self._label(instrument, length), instrument.locate
        )

    def _search(self, instrument: Instrument, full: Floats, calls: int) -> ProbeReport:
        rule = _Tolerant(self.strategy, full, self._tolerance)
        return probe(rule.positions, instrument.prices, max_calls=calls)


def _positions_of(strategy: Strategy, prices: Floats) -> Any:
    return strategy.positions(prices)


@functools.lru_cache(maxsize=64)
def _schedule(n: int, fractions: tuple[float, ...]) -> tuple[list[int], list[int]]:
    """Return the length of each prefix, and the lengths on which to call the rule, in order."""
    lengths = [min(max(int(n * fraction), 2), n - 1) for fraction in fractions]
    # Shortest first, so that even a cache beyond the snapshot's reach has seen no later price.
    return lengths, sorted({*lengths, n})


def _bars_shown(instrument: Instrument, length: int) -> str:
    whole = length == len(instrument.prices)
    return repr(instrument.name) if whole else f"the first {length} bars of {instrument.name!r}"


@dataclass(frozen=True)
class _Tolerant:
    """A rule whose positions do not change unless by more than the tolerance."""

    strategy: Strategy
    full: Floats
    tolerance: float

    def positions(self, prices: Floats) -> Floats:
        found = np.asarray(self.strategy.positions(prices), dtype=np.float64)
        if found.shape != prices.shape:
            raise ValueError("The rule did not give one position per bar.")
        known = self.full[: len(found)]
        return np.where(np.abs(found - known) <= self.tolerance, known, found)
