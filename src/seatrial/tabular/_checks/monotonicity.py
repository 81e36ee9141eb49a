"""Does the prediction move only the way that it should with a column, in every row?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arrays import Bools, Floats, Ints
from seatrial._render import charts
from seatrial._stats.grades import jeffreys_bounds
from seatrial._stats.means import CLEARING, group_means, z_score
from seatrial._words import count, listing, number, percent, show_label
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    inconclusive,
    rule_out,
)
from seatrial.tabular._checks.case import NEEDS_MODEL, ModelCase
from seatrial.tabular._core.columns import as_numbers, factorize, has_few_values
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.what_if import responses

_MOST_ROWS, _MOST_CURVES = 5_000, 6
_QUANTILES, _EVEN_STEPS, _MOST_LEVELS = 24, 10, 32
# A smaller reversal, in standard deviations of the prediction, is not counted.
_LEAST_SIZE = 0.01
_SUREST = 1e-6


@dataclass(frozen=True, eq=False)
class _Sweep:
    """One column moved through `values` in each row. Arrays have a value a line and a row a column.

    `falls` is how far each output lies on the wrong side of an earlier one, where that counts.
    """

    name: Any
    direction: int
    values: pd.Series[Any]
    outputs: Floats
    signed: Floats
    falls: Bools

    @property
    def touched(self) -> Bools:
        return np.asarray(self.falls.any(axis=0))

    @property
    def wrong_steps(self) -> Bools:
        """Whether a reversal begins or deepens between each value and the next."""
        return np.asarray((self.falls[1:] & (np.diff(self.signed, axis=0) < 0)).any(axis=1))

    def worst_stretch(self) -> tuple[int, int]:
        """Return the two values between which the rows go furthest the wrong way, in all."""
        signed = self.signed[:, self.touched]
        totals = np.array([np.maximum(start - signed, 0).sum(axis=1) for start in signed])
        totals = np.triu(totals, 1)
        # Of stretches that differ only by flat ends, the shortest.
        starts, ends = np.nonzero(totals >= 0.99 * totals.max())
        k = int(np.argmin(ends - starts))
        return int(starts[k]), int(ends[k])

    def elsewhere(self, start: int, end: int) -> str:
        """Word the other stretches that go the wrong way."""
        steps = self.wrong_steps
        steps[start:end] = False
        edges = np.flatnonzero(np.diff(np.r_[0, steps, 0])).reshape(-1, 2)
        others = [f"{self.word(a)} to {self.word(b)}" for a, b in edges]
        return f"; also {listing(others, most=3)}" if others else ""

    def word(self, k: int) -> str:
        value = self.values.iloc[k]
        return f"{value:,.12g}" if isinstance(value, float | np.number) else show_label(value)


@declare(Limit(warn=0.001, fail=0.05), keys=lambda case: list(case.monotone))
def monotonicity(case: ModelCase, limit: Limit) -> Check:
    """Move each column through its range in real rows, and count those that go the wrong way."""
    if not case.model.can_predict:
        return inconclusive("monotonicity", f"{NEEDS_MODEL} Give the model itself.")
    counted = np.arange(len(case.test))
    counted = counted if case.test.weight is None else counted[case.test.weight > 0]
    positions = np.sort(case.rng().permutation(counted)[:_MOST_ROWS])
    rows = case.test.take(positions)
    spread = float(np.std(_linear(case, case.ranking(rows))))
    findings, table, rows_touched = [], [], {}
    drawn: dict[str, charts.Chart] = {}
    for name, direction in case.monotone.items():
        values = _values(case, name)
        if len(values) < 2:
            reason = f"{name} has too few values that {FEWEST_ROWS} rows hold to be moved"
            findings.append(Finding(str(name), Status.INCONCLUSIVE, reason))
            continue
        outputs = responses(case.model.ranks, rows.frame, values)
        signed = direction * _linear(case, outputs)
        least = max(_LEAST_SIZE * spread, 16 * case.model.precision * np.abs(signed).max())
        falls = np.maximum.accumulate(signed) - signed > least
        sweep = _Sweep(name, direction, values, outputs, signed, falls)
        found, where = _finding(case, sweep, rows, positions, limit)
        findings.append(found)
        rows_touched[name] = int(sweep.touched.sum())
        table.append(
            {
                "column": str(name),
                "prediction must": "not fall" if direction > 0 else "not rise",
                "moved through": f"{sweep.word(0)} to {sweep.word(-1)}",
                "rows with a reversal": f"{rows_touched[name]:,} of {len(rows):,}",
                "where": where,
            }
        )
        if rows_touched[name] >= FEWEST_ROWS and len(drawn) < _MOST_CURVES:
            drawn[f"reversal in {name}"] = _chart(case, sweep, rows)
    return conclude(
        "monotonicity",
        findings,
        passed=f"The prediction moves as it should with {listing(list(case.monotone))}",
        evidence={"rows": len(rows), "rows_touched": rows_touched, "table": table},
        charts=drawn,
        method=f"In each of {count(len(rows), 'test row')}, the column is moved through its range "
        "while the others stay. A row counts if its prediction goes the wrong way by over "
        f"{_LEAST_SIZE:.0%} of the predictions' standard deviation, in log-odds for a probability.",
        advice="Constrain the model or merge the bins there, or record why the reversal is real.",
        blind_spot="A reversal between two neighbouring values that were tried, or among a "
        f"column's {FEWEST_ROWS} least or greatest.",
    )


def _linear(case: ModelCase, outputs: Floats) -> Floats:
    """Put probabilities in log-odds, where halving a small risk is no small step."""
    if not case.model.has_probabilities:
        return outputs
    return np.asarray(special.logit(np.clip(outputs, _SUREST, 1 - _SUREST)))


def _values(case: ModelCase, name: Any) -> pd.Series[Any]:
    """Return rising values in the column's dtype: round ones, or levels that enough rows hold."""
    dtype = case.test.frame[name].dtype
    column = case.known.masked[name].dropna()
    if has_few_values(column, _MOST_LEVELS):
        codes, levels = factorize(column)
        common = np.flatnonzero(np.bincount(codes[codes >= 0], None, len(levels)) >= FEWEST_ROWS)
        if len(common) > 1 or has_few_values(column, 2) or dtype.kind not in "iuf":
            return pd.Series([levels[k] for k in common], dtype=dtype, name=name)
    numbers = as_numbers(column)
    ordered = np.sort(numbers[np.isfinite(numbers)])[FEWEST_ROWS - 1 : 1 - FEWEST_ROWS]
    if not len(ordered):
        return pd.Series([], dtype=dtype, name=name)
    quantiles = ordered[np.linspace(0, len(ordered) - 1, _QUANTILES + 1).astype(np.intp)]
    grid = np.unique(np.r_[quantiles, np.linspace(ordered[0], ordered[-1], _EVEN_STEPS + 1)])
    if len(grid) > 1:
        # Each is rounded to a fraction of the step beside it, so that it is no row's own value.
        steps = np.minimum(np.diff(grid, prepend=-np.inf), np.diff(grid, append=np.inf))
        places = -np.floor(np.log10(steps)).astype(int)
        places = np.minimum(places, 0) if not (ordered % 1).any() else places
        grid = np.array([round(float(x), int(n)) for x, n in zip(grid, places, strict=True)])
        # Rounding must not lead the model out of the range that it knows.
        grid = np.unique(grid[(grid >= np.nanmin(numbers)) & (grid <= np.nanmax(numbers))]) + 0.0
    return pd.Series(grid, name=name).astype(dtype)


def _finding(
    case: ModelCase, sweep: _Sweep, rows: Rows, positions: Ints, limit: Limit
) -> tuple[Finding, str]:
    """Return the finding on a column, and where its reversal is."""
    touched, where = sweep.touched, "none"
    share = rows.design.average(touched)
    size = rows.design.means(touched.astype(np.float64), np.zeros(len(rows), np.intp), 1).size
    size = np.maximum(size, 1)
    low, high = (float(x[0]) for x in jeffreys_bounds(share * size, size, CLEARING / 2))
    tried = f"{np.count_nonzero(touched):,} of the {count(len(rows), 'row')} tried"
    # One row is proof that the model has the reversal, so only its extent is in doubt.
    status = limit.grade(share, low) if touched.any() else Status.PASS
    threshold = limit.threshold(status)
    detail = f"{sweep.name} has no reversal in the {count(len(rows), 'row')} tried"
    if touched.any():
        start, end = sweep.worst_stretch()
        where = f"from {sweep.word(start)} to {sweep.word(end)}"
        wrong, right = ("falls", "rise") if sweep.direction > 0 else ("rises", "fall")
        size_told = _size(case, sweep, start, end)
        is_plain = not case.model.has_probabilities or case.labels[1] == 1
        what = "prediction" if is_plain else f"probability of {case.labels[1]}"
        detail = f"The {what} should {right} with {sweep.name}, but {wrong}{size_told} as "
        detail += f"{sweep.name} goes {where}{_held(case, sweep, start, end)}"
        if place := _place(case, sweep, positions):
            where, detail = (f"{text}, mostly where {place}" for text in (where, detail))
        where += sweep.elsewhere(start, end)
        against = "" if threshold is None else f", against a limit of {percent(threshold)}"
        detail += f". A reversal touches {tried} ({percent(share)}{against})"
    found = Finding(str(sweep.name), status, detail, share, (low, high), threshold)
    worst = float(jeffreys_bounds(share * size, size, CLEARING)[1][0])
    return rule_out(found, limit, worst, (len(rows), "test rows")), where


def _held(case: ModelCase, sweep: _Sweep, start: int, end: int) -> str:
    """Say how much of the book lies in a stretch, which moving every row through it does not."""
    column = case.test.masked[sweep.name]
    inside = column.between(*sweep.values.iloc[[start, end]]).to_numpy(bool, na_value=False)
    return f" ({percent(case.test.design.average(inside))} of the test rows lie there)"


def _size(case: ModelCase, sweep: _Sweep, start: int, end: int) -> str:
    falling = sweep.touched & (sweep.signed[end] < sweep.signed[start])
    if np.count_nonzero(falling) < FEWEST_ROWS:
        return ""
    before, after = sweep.outputs[[start, end]][:, falling].mean(axis=1)
    if case.model.has_probabilities:
        return f" from {100 * before:#.3g}% to {100 * after:#.3g}% on average".replace(".%", "%")
    return f" by {number(abs(after - before), 2)} on average"


def _place(case: ModelCase, sweep: _Sweep, positions: Ints) -> str | None:
    """Name the slice of another feature that holds most of the touched rows, if one stands out."""
    touched = sweep.touched.astype(np.float64)
    share, best, place = touched.mean(), z_score(1e-6), None
    for slicing in case.slicings if 0 < share < 1 else ():
        codes = slicing.codes[positions]
        sizes = np.bincount(codes, minlength=len(slicing))
        shares = np.nan_to_num(group_means(touched, None, codes, len(slicing)))
        rest = np.maximum(1 - sizes / len(codes), 1e-12)
        z = (shares - share) * np.sqrt(sizes / (share * (1 - share) * rest))
        z[(sizes < FEWEST_ROWS) | (shares * sizes < touched.sum() / 2)] = 0
        if slicing.columns != (sweep.name,) and z.max() > best:
            best, place = z.max(), slicing.names[int(z.argmax())]
    return place


def _chart(case: ModelCase, sweep: _Sweep, rows: Rows) -> charts.Chart:
    start, end = sweep.worst_stretch()
    lines = {"all rows": np.average(sweep.outputs, axis=1, weights=rows.weight)}
    if not sweep.touched.all():
        lines["rows with a reversal"] = sweep.outputs[:, sweep.touched].mean(axis=1)
    names = [sweep.word(k) for k in range(len(sweep.values))]
    x = charts.channel(
        "x", "ordinal", None, axis={"labelAngle": -45 * (len(names) > 12), "labelOverlap": True}
    )
    rate = {"format": "~%"} if case.model.has_probabilities else {}
    y = charts.channel("y", "quantitative", "Mean prediction", axis=rate, scale={"zero": False})
    curves = charts.layer(
        {"type": "line", "color": charts.BLUE, "strokeWidth": 1.6},
        {
            "x": names * len(lines),
            "y": np.concatenate(list(lines.values())),
            "series": [name for name in lines for _ in names],
        },
        x=x,
        y=y,
        color=charts.channel("series", "nominal", None) if len(lines) > 1 else None,
    )
    wrong = charts.layer(
        {"type": "line", "color": charts.RED, "strokeWidth": 4},
        {"x": names[start : end + 1], "y": list(lines.values())[-1][start : end + 1]},
        x=x,
        y=y,
    )
    title = f"{sweep.name}: the largest reversal, in red"
    return charts.layered(curves, wrong, title=title, height=170, width=250)
