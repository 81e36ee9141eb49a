"""Which features move a model's predictions most, and which way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.grades import jeffreys_bounds
from seatrial._stats.means import group_means
from seatrial.tabular._core.columns import has_order
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import Slicing, slice_by
from seatrial.tabular._core.what_if import responses

_ROWS_SHUFFLED, _ROWS_MOVED, _ROWS_AVERAGED = 1_000, 400, 100_000
_MOST_SHUFFLED, _MOST_RANKED, _MOST_DRAWN = 60, 12, 6
_BANDS, _MOST_BANDS, _LEAST_SHARE = 8, 12, 0.003
_CHART_ALPHA = 0.025
_COLOURS = {"actual": charts.BLACK, "predicted": charts.BLUE, "effect alone": charts.PALETTE[1]}


def drivers(
    model: BoundModel,
    test: Rows,
    slicings: Sequence[Slicing],
    labels: Sequence[Any],
    rng: np.random.Generator,
    *,
    call: bool,
    is_mean: bool,
) -> tuple[str, dict[str, charts.Chart]]:
    """Return a paragraph and charts. Unless it may `call` the model, these show association.

    Mean outcomes are drawn only if the prediction `is_mean`: a quantile should not match them.
    """
    sizes = {each.columns[0]: _association(test, each) for each in slicings}
    if call:
        sizes = _influence(model, test.sample(_ROWS_SHUFFLED, rng), _ranked(sizes), rng)
        measure = "Mean change in the prediction when shuffled"
        means = "Actual, with its 95% interval, and predicted are means"
        told = (
            f"{means if is_mean else 'Predicted is the mean'} over the test rows in each "
            "band. The effect alone is the mean prediction when every row is given that band's "
            "middle value and nothing else changes (partial dependence)."
        )
    else:
        measure = "Spread of the mean prediction among its bands"
        told = (
            "These come from the predictions alone. They show which columns the predictions go "
            "with, which need not be those that the model reads."
        )
    if not (top := [name for name in _ranked(sizes)[:_MOST_RANKED] if sizes[name] > 0]):
        return "", {}
    cut = f": the top {len(top)} of {len(slicings)}" if len(top) < len(slicings) else ""
    title = f"{'Influence of' if call else 'Association with'} each feature{cut}"
    values = [sizes[name] for name in top]
    bars = charts.bar(top, values, title=title, label_title=None, value_title=measure)
    drawn = {"importance": {**bars, "width": charts.WIDE}}
    rows, moved = test.sample(_ROWS_AVERAGED, rng), test.sample(_ROWS_MOVED, rng)
    for name in top[:_MOST_DRAWN]:
        if chart := _effect(model, rows, name, moved if call else None, labels, is_mean=is_mean):
            drawn[f"effect of {name}"] = chart
    return told, drawn


def _ranked(sizes: dict[Any, float]) -> list[Any]:
    # Rounded, so that the order of the columns cannot break a tie.
    return sorted(sizes, key=lambda name: (-float(f"{sizes[name]:.9g}"), str(name)))


def _band_means(rows: Rows, values: Floats, slicing: Slicing) -> Floats:
    return group_means(values, rows.weight, slicing.codes, len(slicing))


def _association(rows: Rows, slicing: Slicing) -> float:
    mass = np.bincount(slicing.codes, rows.weight, len(slicing))
    total = 0.0
    for k in range(rows.n_outputs):
        means = np.nan_to_num(_band_means(rows, rows.output(k)[1], slicing))
        total += float(np.average(np.abs(means - np.average(means, weights=mass)), weights=mass))
    return total


def _influence(
    model: BoundModel, rows: Rows, features: list[Any], rng: np.random.Generator
) -> dict[Any, float]:
    donors, sizes = rng.permutation(len(rows)), {}
    for name in features[:_MOST_SHUFFLED]:
        shuffled = rows.frame.copy(deep=False)
        shuffled[name] = rows.frame[name].take(donors).reset_index(drop=True)
        change = np.abs(model.predict(shuffled) - rows.predicted).reshape(len(rows), -1)
        sizes[name] = rows.design.average(change.sum(axis=1))
    return sizes


def _effect(
    model: BoundModel,
    rows: Rows,
    name: Any,
    moved: Rows | None,
    labels: Sequence[Any],
    *,
    is_mean: bool,
) -> charts.Chart | None:
    slicing = slice_by(rows.masked[name], n_bins=_BANDS)
    counted = slicing.codes if rows.weight is None else slicing.codes[rows.weight > 0]
    sizes = np.bincount(counted, minlength=len(slicing))
    bands = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_BANDS])
    bands = bands[sizes[bands] >= max(FEWEST_ROWS, _LEAST_SHARE * len(rows))]
    if len(bands) < 2:
        return None
    by_class = [
        [_band_means(rows, values, slicing)[bands] for values in rows.output(k)]
        for k in range(rows.n_outputs)
    ]
    k = int(np.argmax([np.ptp(predicted) for _, predicted in by_class]))
    lines = dict(zip(("actual", "predicted"), by_class[k], strict=True))
    if model.has_scores_only:
        del lines["predicted"]
    if not is_mean:
        del lines["actual"]
    if moved is not None:
        values = rows.frame[name].take([_middle(rows, slicing, band) for band in bands])
        outputs = responses(model.predict, moved.frame, values).reshape(len(bands), len(moved), -1)
        # The few rows that were moved need not average what all of them do.
        offset = rows.design.average(rows.output(k)[1]) - moved.design.average(moved.output(k)[1])
        lines["effect alone"] = np.average(outputs[:, :, k], axis=1, weights=moved.weight) + offset
    outcome = "Event rate" if rows.n_outputs == 1 else f"Share of class {labels[k]}"
    names = [slicing.labels[band][0] for band in bands]
    spans = [each[bands] for each in _spans(rows, k, slicing, is_rate=model.classes is not None)]
    rate = None if model.classes is None else outcome
    return _chart(str(name), names, lines, spans, rate, joined=has_order(rows.frame[name]))


def _spans(rows: Rows, k: int, slicing: Slicing, *, is_rate: bool) -> tuple[Floats, Floats]:
    """Return the ends of a 95% interval for each band's actual mean."""
    y = rows.output(k)[0]
    means = rows.design.means(y, slicing.codes, len(slicing), _CHART_ALPHA)
    size = np.maximum(means.size, 1)
    if is_rate:
        return jeffreys_bounds(np.nan_to_num(means.mean) * size, size, _CHART_ALPHA)
    margin = np.nan_to_num(means.margin(), posinf=0.0)
    return np.maximum(means.mean - margin, 0 if y.min() >= 0 else -np.inf), means.mean + margin


def _middle(rows: Rows, slicing: Slicing, band: int) -> int:
    """Return a row whose value is the band's median, or any of its rows if they have no order."""
    members: Ints = np.flatnonzero(slicing.codes == band)
    column = rows.frame[slicing.columns[0]].take(members).reset_index(drop=True)
    order = column.index if column.dtype == object else column.sort_values(kind="stable").index
    return int(members[order[len(members) // 2]])


def _chart(
    title: str,
    bands: list[str],
    lines: dict[str, Floats],
    spans: list[Floats],
    rate: str | None,
    *,
    joined: bool,
) -> charts.Chart:
    colours = {"domain": list(lines), "range": [_COLOURS[name] for name in lines]}
    is_long = max(map(len, bands)) * len(bands) > 36
    x = charts.channel("x", "ordinal", None, axis={"labelAngle": -40 * is_long, "labelLimit": 90})
    y = charts.channel(
        "y",
        "quantitative",
        rate or "Mean",
        axis={"tickCount": 5, **({"format": "~%"} if rate else {})},
        scale={"zero": bool(rate)},
    )
    points = charts.layer(
        {"type": "line", "point": True, "strokeWidth": 1.6 * joined},
        {
            "x": bands * len(lines),
            "y": np.concatenate(list(lines.values())),
            "series": [name for name in lines for _ in bands],
        },
        x=x,
        y=y,
        color=charts.channel("series", "nominal", None, scale=colours),
    )
    ends: dict[str, Any] = {"x": bands, "y": spans[0], "high": spans[1]}
    bars = charts.layer(
        {"type": "rule", "color": charts.GREY}, ends, x=x, y=y, y2={"field": "high"}
    )
    heading = title if len(title) <= 36 else f"{title[:18]}…{title[-17:]}"
    layers = [bars, points] if "actual" in lines else [points]
    return charts.layered(*layers, title=heading, height=150, width=250)
