"""Calling a rule safely, and replaying it on prices whose future is cut off or altered."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from seatrial._arrays import Floats
from seatrial._errors import RULE_FAILED, describe_exception
from seatrial._guard import guard
from seatrial._isolation import Isolated
from seatrial.causality import probe
from seatrial.holdout._arguments import are_positions, as_positions_for, as_vector, is_vector
from seatrial.holdout._faults import Fault, LookaheadError, NondeterminismError
from seatrial.holdout._panel import Instrument
from seatrial.holdout.protocol import Strategy

PREFIX_FRACTIONS = (0.35, 0.60, 0.85)
TOLERANCE = 1e-10

# A rule that is random on few bars can repeat itself once by chance.
_REPEATS = 3


class Replay:
    """A rule that is only ever called as a fresh copy, on a copy of the prices."""

    def __init__(self, strategy: Strategy, tolerance: float = TOLERANCE) -> None:
        self.name = type(strategy).__name__
        if isinstance(strategy, type):
            raise TypeError(f"Pass an instance, such as {strategy.__name__}(), not the class.")
        if not callable(getattr(strategy, "positions", None)):
            raise TypeError(
                f"{getattr(strategy, '__name__', self.name)} is not a Strategy: it has no "
                "positions(prices) method. Give an object with that method and n_parameters."
            )
        self._strategy = strategy
        self._tolerance = tolerance
        self._isolated = Isolated(strategy)

    def __reduce__(self) -> tuple[type[Replay], tuple[Strategy, float]]:
        # A worker has its own globals and classes, so it must take its own snapshot of them.
        return Replay, (self._strategy, self._tolerance)

    def cut(
        self, instrument: Instrument, fractions: tuple[float, ...] = PREFIX_FRACTIONS
    ) -> tuple[Floats, Fault | None]:
        """Return the positions on the whole series, and the first fault that a prefix shows."""
        n = len(instrument.prices)
        lengths, calls = _schedule(n, fractions)
        raw = {length: self._call(instrument, length) for length in calls}
        full = self._check(raw[n], instrument, n)
        for length in lengths:
            # Most rules repeat themselves to the bit, and what equals `full` needs no checking.
            if len(raw[length]) == length * full.itemsize and raw[n].startswith(raw[length]):
                continue
            prefix = self._check(raw[length], instrument, length)
            if (bar := self._first_change(prefix, full)) is not None:
                leak = LookaheadError(bar, length, float(prefix[bar]), float(full[bar]))
                return full, self._nondeterminism(instrument, [prefix, full]) or leak
        return full, None

    def probe(self, instrument: Instrument, calls: int) -> Fault | None:
        """Search for look-ahead with the shared probe, in at most `calls` calls."""
        if calls < 3:
            return None
        full = self._positions(instrument, len(instrument.prices))
        rule = _Tolerant(self._strategy, full, self._tolerance)
        report = probe(rule.positions, instrument.prices, max_calls=calls - 1)
        if report.unrepeatable and (fault := self._nondeterminism(instrument, [full])):
            return fault
        if not report.leaks:
            return None
        leak = report.leaks[0]
        # Positions are numbers, so neither value is None.
        altered, original = cast("tuple[float, float]", (leak.altered_value, leak.full_value))
        return LookaheadError(leak.step, leak.cut, altered, original, leaks=report.leaks)

    def _nondeterminism(
        self, instrument: Instrument, earlier: Sequence[Floats]
    ) -> NondeterminismError | None:
        for first in [*earlier] * _REPEATS:
            again = self._positions(instrument, len(first))
            if (bar := self._first_change(again, first)) is not None:
                return NondeterminismError(bar, (float(first[bar]), float(again[bar])))
        return None

    def _first_change(self, prefix: Floats, full: Floats) -> int | None:
        changed = np.abs(prefix - full[: len(prefix)]) > self._tolerance
        return int(changed.argmax()) if changed.any() else None

    def _positions(self, instrument: Instrument, length: int) -> Floats:
        return self._check(self._call(instrument, length), instrument, length)

    def _call(self, instrument: Instrument, length: int) -> bytes:
        with self._isolated.fresh() as strategy:
            try:
                with guard():
                    raw = strategy.positions(instrument.prices[:length].copy())
            except Exception as error:
                shown = _bars_shown(instrument, length)
                error.add_note(f"{RULE_FAILED}{shown}: {describe_exception(error)}")
                raise
            if not is_vector(raw):
                raw = as_vector(raw, self._label(instrument, length), min_length=0)
            # The rule may write to the same memory on its next call.
            return raw.tobytes()

    def _check(self, raw: bytes, instrument: Instrument, length: int) -> Floats:
        positions = np.frombuffer(raw)
        if len(positions) == length and are_positions(positions):
            return positions
        return as_positions_for(
            positions, length, self._label(instrument, length), instrument.locate
        )

    def _label(self, instrument: Instrument, length: int) -> str:
        return f"The positions of {self.name} on {_bars_shown(instrument, length)}"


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
