"""Calls of the function on trial: isolated, counted and compared with the full run."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from seatrial._guard import tolerated
from seatrial._isolation import Isolated
from seatrial._outputs import Output, read_output
from seatrial.causality._baseline import Baseline, Difference
from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._inputs import Timeline

_OPENING_SHARES = (0.25, 0.5, 0.75)
_CALLS_PER_OPENING = 8


class Runner:
    """Run `fn` on a few rising prefixes and then on the whole input, ready for further calls.

    The prefixes come first for the sake of state that isolation cannot reach, such as a cache on
    disk, which would otherwise answer every call with what the full run saw.
    """

    def __init__(
        self,
        fn: Callable[[Any], Any],
        timeline: Timeline,
        *,
        max_calls: int,
        on_call: Callable[[], None],
    ) -> None:
        self.timeline, self.max_calls, self._on_call = timeline, max_calls, on_call
        self.n_steps = timeline.clock.n_steps
        self.calls = self.skipped = self.compared = 0
        self._isolated = Isolated(fn)
        shares = _OPENING_SHARES[: max_calls // _CALLS_PER_OPENING]
        cuts = sorted({max(1, int(share * self.n_steps)) for share in shares})
        early = {edit: self._attempt(edit) for edit in (Edit("truncate", cut) for cut in cuts)}
        self.baseline = Baseline(self._run_in_full(), timeline.clock)
        self._require_steady_warm_up(early)
        self.opening = {
            edit: self._compare(output, edit, edit.cut) for edit, output in early.items()
        }

    @property
    def spare(self) -> int:
        return self.max_calls - self.calls

    def run(self, edit: Edit, *, before: int | None = None) -> Difference | None:
        """Return how the edit changes the steps before its cut, or those under `before`.

        None means that the call told nothing, or that none was left.
        """
        if not self.spare:
            return None
        return self._compare(self._attempt(edit), edit, edit.cut if before is None else before)

    def run_whole(self, edit: Edit) -> Difference | None:
        """Return how the edit changes any row."""
        return self.run(edit, before=self.n_steps)

    def _call(self, data: Any) -> Output | None:
        self.calls += 1
        self._on_call()
        with self._isolated.fresh() as fn:
            result = fn(data)
        try:
            return read_output(result, self.timeline.clock.dates_in, self.timeline.asset)
        except TypeError as error:
            raise TypeError(f"The function returned {error}.") from None

    def _run_in_full(self) -> Output:
        output = self._call(self.timeline.build(UNCHANGED))
        if output is None:
            raise ValueError(
                "The function returned nothing for the whole data. It must return its result, "
                "with at least one row, even if it edits its input in place."
            )
        return output

    def _attempt(self, edit: Edit) -> Output | None:
        # What a function says about odd input that the user never gave it is of no interest.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            calls, output = self.calls, None
            with tolerated():
                output = self._call(self.timeline.build(edit))
        self.skipped += output is None and self.calls > calls
        return output

    def _compare(self, output: Output | None, edit: Edit, before: int) -> Difference | None:
        difference = None if output is None else self.baseline.compare(output, edit, before=before)
        if difference is None:
            return None
        if edit.cut and not (np.isnan(difference.expected) & np.isnan(difference.seen)).all():
            self.compared += 1
        return difference

    def _require_steady_warm_up(self, early: dict[Edit, Output | None]) -> None:
        """Refuse an unlabelled output whose shortfall is not a warm-up, which is always as long."""
        dropped = self.baseline.dropped
        if not (dropped and early):
            return
        edit, output = list(early.items())[-1]
        given = int((self.timeline.clock.steps < edit.cut).sum())
        if output and given - len(output.values) != dropped:
            raise ValueError(
                f"The function returned {len(output.values):,} unlabelled rows for {given:,}, "
                f"and {len(self.baseline.values):,} for all, so their times are unknown. "
                "Return a Series or a DataFrame that keeps the input's index."
            )
