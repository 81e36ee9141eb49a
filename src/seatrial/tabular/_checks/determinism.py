"""Does a row get the same prediction every time, whichever rows come with it?"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from seatrial._arrays import Floats
from seatrial._errors import message_of
from seatrial._quoting import Quoting
from seatrial._words import count, number
from seatrial.checks import Check, Finding, Limit, Status, conclude, declare, skip
from seatrial.tabular._checks.case import NEEDS_MODEL, ModelCase

_MOST_ROWS = 20_000
_ULPS = 16


@declare(Limit(fail=1e-5), keys=["repetition", "order", "batch size"])
def deterministic(case: ModelCase, limit: Limit) -> Check:
    """Predict the same rows again, in reverse order, and in smaller batches."""
    if not case.model.can_predict:
        return skip("deterministic", NEEDS_MODEL)
    sample, predict = case.test.sample(_MOST_ROWS, case.rng()), case.model.predict
    frame, n_rows = sample.frame, len(sample)
    first = sample.predicted if sample is case.test else predict(frame)

    # In this order, since each fault would also show in the trials after its own.
    trials: dict[str, tuple[str, Callable[[], Floats]]] = {
        "repetition": ("predicted again", lambda: predict(frame)),
        "order": (
            "predicted in reverse order",
            lambda: predict(frame.iloc[::-1].reset_index(drop=True))[::-1],
        ),
        "batch size": (
            "predicted in smaller batches",
            lambda: np.concatenate(
                [predict(frame.iloc[a:b].reset_index(drop=True)) for a, b in _batches(n_rows)]
            ),
        ),
    }
    rows = count(n_rows, "row") + (" sampled" if n_rows < len(case.test) else "")
    deviation = float(first.std()) or case.bias_scale(0)
    largest = 0.0
    observed: float | None
    for cause, (how, trial) in trials.items():
        try:
            gap = np.abs(trial() - first)
        except ValueError as error:
            # These very rows were predicted a moment ago, so the fault is the model's.
            status, observed = Status.FAIL, None
            reason = message_of(error)
            detail = f"The cause is {cause}: {rows} that can be predicted cannot be {how}. "
            detail += Quoting(reason.removesuffix("."), reason.stored.removesuffix("."))
            break
        gap[gap <= _ULPS * case.model.precision * np.abs(first)] = 0
        moves = gap.reshape(n_rows, -1).max(axis=1) / deviation
        observed = largest = max(largest, float(moves.max()))
        status = limit.grade(largest) if largest > 0 else Status.PASS
        if status is not Status.PASS:
            level = limit.threshold(status) or 0
            moved = int(np.count_nonzero((moves >= level) & (moves > 0)))
            detail = (
                f"The cause is {cause}: {moved:,} of {rows} change when {how}, by up to "
                f"{number(largest)} standard deviations, against a limit of {number(level)}"
            )
            break
    else:
        detail = f"Predictions on {rows} stay the same when repeated, reversed or made in batches"
    advice = {
        "repetition": "Seed the model, and turn off noise such as dropout when it predicts.",
        "order": "Look for state that carries over from one row to the next.",
        "batch size": "Look for statistics that are taken from the batch instead of from training.",
    }
    return conclude(
        "deterministic",
        [Finding(cause, status, detail, observed, None, limit.threshold(status))],
        passed="Predictions are repeatable",
        evidence={
            "cause": None if status is Status.PASS else cause,
            "explore": "suite.diagnose_robustness()",
        },
        method="The largest change in any prediction, over the predictions' standard deviation. "
        f"Changes within {_ULPS} units in the last place of the model's output are rounding.",
        advice=advice[cause],
        blind_spot="Differences between processes, machines or library versions.",
    )


def _batches(n_rows: int) -> list[tuple[int, int]]:
    """Cut the rows into runs of several sizes. None has one row, which many models squeeze."""
    cuts = [0]
    for cut in sorted([2, 7, 40, n_rows // 3]):
        if cuts[-1] + 2 <= cut <= n_rows - 2:
            cuts.append(cut)
    return list(pairwise([*cuts, n_rows]))
