"""A picture of a leak: one column on the real data, and with its later rows changed."""

import numpy as np

from seatrial._render import charts
from seatrial._series.times import as_array
from seatrial._words import quoted, show_label
from seatrial.causality._baseline import Baseline, Difference
from seatrial.causality._edits import Edit
from seatrial.causality._events import by_step

_STEPS_SHOWN = 60


def divergence_chart(
    baseline: Baseline, edit: Edit, difference: Difference, position: int
) -> charts.Chart:
    """Draw the steps before the cut that end with the last to change, and ring those that do."""
    clock, steps = baseline.clock, np.maximum(difference.steps, 0)
    gaps = np.minimum(difference.gaps[:, position], 1.0)
    # Rounding may move every row a little, and is not what the picture is about.
    moved = gaps > gaps.max() / 1000
    stop = min(edit.cut, int(steps[moved].max()) + _STEPS_SHOWN // 4)
    shown = slice(max(0, stop - _STEPS_SHOWN), stop)
    values = np.column_stack([difference.expected[:, position], difference.seen[:, position]])
    y_title = str(difference.columns[position])
    if position < len(baseline.is_token) and baseline.is_token[position]:
        values, y_title = np.column_stack([0.0 * moved, 1.0 * moved]), "1 where the value changes"
    elif len(np.unique(steps)) < len(steps):
        y_title = f"{y_title}, summed over each time's rows"
    real, altered, is_moved = by_step(np.column_stack([values, moved]), steps, clock.n_steps)[
        shown
    ].T

    times = np.arange(clock.n_steps) if clock.times is None else as_array(clock.times)
    x = list((times if times.dtype.kind == "M" else np.arange(clock.n_steps))[shown])
    change = f"later rows {'removed' if edit.kind == 'truncate' else 'altered'}"
    chart = charts.line(
        x + x,
        np.r_[real, altered],
        series=["real data"] * len(x) + [change] * len(x),
        title=f"Column {quoted(difference.columns[position])} changes when rows after "
        f"{show_label(clock.labels[edit.cut - 1])} are {change.split()[-1]}",
        x_title="Time" if times.dtype.kind == "M" else "Step",
        y_title=y_title,
    )
    ringed = np.flatnonzero(is_moved > 0)
    heights = np.where(np.isfinite(real), real, altered)[ringed]
    axes = {name: chart["layer"][0]["encoding"][name] for name in ("x", "y")}
    ring = {"type": "point", "color": charts.RED, "size": 40, "strokeWidth": 1.2}
    chart["layer"].append(charts.layer(ring, {"x": [x[at] for at in ringed], "y": heights}, **axes))
    return chart
