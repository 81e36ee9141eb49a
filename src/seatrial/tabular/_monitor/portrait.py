"""What a report by period describes beside its checks: figures, sections and provenance."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seatrial._render.headlines import headline_name
from seatrial._verdict import (
    Check,
    Estimate,
    Section,
    Summary,
    describe_judged,
    describe_object,
    digest_numbers,
    fingerprint,
)
from seatrial._words import count, number
from seatrial.tabular._checks import stored_options, title_of
from seatrial.tabular._core.special import codes_note
from seatrial.tabular._monitor import pictures
from seatrial.tabular._monitor.case import MonitorCase, Periods
from seatrial.tabular._monitor.outcomes import awaiting

_HEADLINES = ("auc", "gini", "brier", "rmse", "mae", "r2", "actual_over_expected")
_MOST_LISTED = 100


def summarise(
    name: str | None, options: dict[str, Any], provenance: Mapping[str, Any], case: MonitorCase
) -> Summary:
    """Return what the report says of its subject. `provenance` is that of any files."""
    base, now = case.baseline.case, case.now
    told = np.flatnonzero(now.is_told)
    n_rows = int(now["rows"].sum())
    span = case.labels[0] + (f" to {case.labels[-1]}" if case.labels[1:] else "")
    scope = f"{count(n_rows, 'row')} by {case.calendar.period}, {span}, against "
    scope += f"{len(base.test):,} in the baseline."
    if len(told):
        scope += f" The figures are for {case.labels[told[-1]]}, the latest with its outcomes."
    outputs = range(len(case.baseline.tally.outputs))
    notes = [
        awaiting(case),
        codes_note(base.test.special, [base.test.frame]) * bool(base.test.special),
    ]
    if n_unscored := n_rows - int(now["scored"].sum()):
        left_out = f"Checks of the scores leave out {count(n_unscored, 'row')} without one. "
        notes.append(left_out + min(now.sums.refusals.items())[1])
    return Summary(
        name or title_of(base),
        {
            "scope": scope,
            **provenance,
            "model": describe_object(base.model.estimator),
            **describe_judged("sums", (digest_numbers(now["score", k][:, 0]) for k in outputs)),
            "task": "regression" if base.classes is None else "classification",
            "features": case.features,
            "baseline": {
                "rows": len(base.test),
                "sha256": fingerprint(base.test.frame, index=False),
            },
            "current": {"rows": n_rows, "periods": len(now)},
            "options": stored_options(base, options),
            "random_state": base.random_state,
        },
        [note for note in notes if note] + ["In reading: " + x + "." for x in now.sums.notes],
        metrics=_figures(now, told[-1]) if len(told) else {},
        metrics_of={"baseline": _figures(case.before, 0)} if len(told) else {},
    )


def _figures(periods: Periods, at: int) -> dict[str, Estimate]:
    figures = periods.figures
    return {name: Estimate(figures[name][at]) for name in _HEADLINES if name in figures}


def sections(case: MonitorCase, checks: Sequence[Check]) -> list[Section]:
    """Return the page's sections: the grid, then what needs no outcomes, then what does."""
    is_cut = len(case.now) > _MOST_LISTED
    return [
        Section("", charts={"checks by period": pictures.overview(case, checks)}, lead=True),
        Section("Scores and features", checks=("score_drift", "feature_drift", "data_quality")),
        *([Section("Fairness", checks=("fairness",))] if case.protected else []),
        Section("Outcomes", checks=("discrimination", "calibration")),
        Section(
            "Figures by period",
            f"The latest {_MOST_LISTED}. The embedded JSON has them all." if is_cut else "",
            tables={"": list(_rows(case))[-_MOST_LISTED:]},
        ),
    ]


def _rows(case: MonitorCase) -> Iterator[dict[str, str]]:
    for period, figures in case.periods.dropna(axis="columns", how="all").iterrows():
        cells = {"period": str(period)}
        for name, value in figures.items():
            text = f"{value:,.0f}" if name in ("rows", "labelled") else number(value)
            cells[headline_name(str(name))] = "–" if np.isnan(value) else text
        yield cells
