"""Check that a rule's positions depend on no later price."""

from __future__ import annotations

from collections.abc import Iterable

from numpy.typing import ArrayLike

from seatrial._arguments import require_count, require_number
from seatrial._arrays import Floats
from seatrial._guard import guarded
from seatrial.holdout._arguments import NON_NEGATIVE, as_positions_for, as_prices
from seatrial.holdout._faults import LookaheadError, NondeterminismError
from seatrial.holdout._panel import Instrument
from seatrial.holdout._replay import PREFIX_FRACTIONS, TOLERANCE, Replay
from seatrial.holdout.protocol import Strategy

__all__ = ["LookaheadError", "NondeterminismError", "assert_causal", "coerce_positions"]


def coerce_positions(raw: object, expected_length: int, *, label: str = "positions") -> Floats:
    """Check what a rule returned, and give it as a new float64 array.

    Raises
    ------
    TypeError
        If it is not numeric.
    ValueError
        Unless it is one finite value in [-1, 1] for each of ``expected_length`` bars.

    Examples
    --------
    >>> from seatrial.holdout.causality import coerce_positions
    >>> coerce_positions([1, 0, -1], expected_length=3)
    array([ 1.,  0., -1.])
    """
    return as_positions_for(
        raw, require_count(expected_length, "expected_length", least=0), label
    ).copy()


@guarded
def assert_causal(
    strategy: Strategy,
    prices: ArrayLike,
    *,
    prefix_fractions: Iterable[float] = PREFIX_FRACTIONS,
    tolerance: float = TOLERANCE,
    probe_calls: int = 400,
) -> Floats:
    """Return a rule's positions, having found none that depends on a later price.

    Parameters
    ----------
    strategy : Strategy
    prices : array-like of shape (n_bars,)
        At least four finite, positive prices, oldest first.
    prefix_fractions : sequence of float, default (0.35, 0.60, 0.85)
        The rule is rerun on each of these leading shares of the prices, in turn.
    tolerance : float, default 1e-10
        The largest change in a position that is ignored.
    probe_calls : int, default 400
        The further calls that `seatrial.causality.probe` may then make. 0 turns it off.

    Raises
    ------
    LookaheadError
        For the earliest changed bar of the first rerun that differs.
    NondeterminismError
        If the same prices give different positions.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import PeekingRule, make_panel
    >>> from seatrial.holdout import LookaheadError, assert_causal
    >>> try:
    ...     assert_causal(PeekingRule(), make_panel(11)["SYN_00"])
    ... except LookaheadError as leak:
    ...     leak.index, leak.prefix_value, leak.full_value
    (1049, 0.0, -1.0)
    """
    replay = Replay(strategy, require_number(tolerance, "tolerance", NON_NEGATIVE))
    instrument = Instrument("prices", as_prices(prices, min_length=4))
    fractions = tuple(
        require_number(each, "prefix_fractions", "(0, 1)") for each in prefix_fractions
    )
    if not fractions:
        raise ValueError("prefix_fractions must hold at least one fraction.")
    calls = require_count(probe_calls, "probe_calls", least=0)
    positions, fault = replay.cut(instrument, fractions)
    if fault := fault or replay.probe(instrument, calls):
        raise fault
    return positions.copy()
