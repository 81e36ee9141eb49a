"""What a model's report describes beside its checks: the figures, and the page's sections."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seatrial._guard import tolerated
from seatrial._render.charts import Chart
from seatrial._verdict import Estimate, Section
from seatrial._words import count, number
from seatrial.tabular._checks.bias import Bias
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core import estimates
from seatrial.tabular._core.columns import as_numbers
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._describe.discrimination import Scored, amount_charts, class_charts
from seatrial.tabular._describe.drivers import drivers

_MOST_CLASSES_DRAWN = 8
_MOST_TRAIN_ROWS_DRAWN = 200_000
_DATA_CHECKS = (
    *("data_quality", "drift", "concept_drift", "stability"),
    *("target_leakage", "train_test_overlap", "identifier_feature"),
)


def figures(case: ModelCase, rows: Rows | None) -> dict[str, Estimate]:
    """Return the headline figures of the train or test rows, if they have predictions."""
    # One row's error would give its outcome away.
    if rows is None or len(rows) < 2 or np.isnan(rows.predicted).all():
        return {}
    if case.classes is None:
        found = estimates.regression_estimates(rows, case.loss)
        if _quantile(case):
            found["actual_over_expected"] = estimates.balance(_beyond(case, rows))
        # Of claims and costs, squared errors are mostly chance, and should not lead the page.
        leading = ("actual_over_expected", "deviance") if case.is_relative else ()
        return {name: found[name] for name in (*leading, *found)}
    ranked = estimates.rank_estimates(rows, case.ranking(rows))
    return ranked | (estimates.probability_estimates(rows) if case.model.has_probabilities else {})


def _quantile(case: ModelCase) -> float | None:
    """Return the quantile that is predicted, unless it is the median, which stands for a mean."""
    return None if case.loss.level == 0.5 else case.loss.level


def _beyond(case: ModelCase, rows: Rows) -> Rows:
    """Set lying beyond the quantile against its due share, with ties as `calibration` has them."""
    beyond, due, tied = Bias(case, rows).counting.pair(*rows.output(0))
    if tied is not None and (ties := rows.design.average(tied)):
        beyond = beyond + tied * np.clip(rows.design.average(due - beyond) / ties, 0, 1)
    return replace(rows, outcomes=beyond, predicted=due)


def scope(case: ModelCase) -> str:
    """Say what is predicted, and on how many rows it was tried."""
    test, trained = case.test, "" if case.train is None else f" and {len(case.train):,} train rows"
    what, events = f"{case.target}", ""
    if case.exposure is not None:
        what += f" per unit of exposure ({case.exposure})"
        exposed, total = _totals(case, test)
        events = (
            f" (a total of {total} on an exposure of {exposed})" if len(test) >= FEWEST_ROWS else ""
        )
    elif case.classes is not None and test.n_outputs == 1:
        what += f" = {case.labels[1]}"
        events = f" ({count(int(test.y.sum()), 'event')})" if len(test) >= FEWEST_ROWS else ""
    by = f" by {case.loss.title}" if case.classes is None else ""
    tried = f"{what}, judged{by} on {count(len(test), 'test row')}{events}{trained}."
    if level := _quantile(case):
        return (
            f"Predicts the {level:g} quantile of {tried} Actual over expected counts outcomes "
            f"{'below' if level < 0.5 else 'above'} it. RMSE and R² suit a mean, not a quantile."
        )
    return f"Predicts {tried}"


def _totals(case: ModelCase, rows: Rows) -> list[str]:
    return [number(as_numbers(rows.frame[name]).sum()) for name in (case.exposure, case.target)]


def sections(case: ModelCase) -> list[Section]:
    """Return the page's sections, in the order in which a validator reads them."""
    is_enough = len(case.test) >= 2 * FEWEST_ROWS
    sorting, sorting_charts = _discrimination(case) if is_enough else ("", {})
    driving, driver_charts = _drivers(case) if is_enough else ("", {})
    return [
        Section(
            "Discrimination", sorting, charts=sorting_charts, checks=("beats_baseline", "overfit")
        ),
        Section(
            "Calibration and grades" if case.grade is not None else "Calibration",
            checks=("calibration", "grades"),
        ),
        *([Section("Challengers", checks=("challenger",))] if case.challengers else []),
        Section("Main drivers", driving, charts=driver_charts, checks=("monotonicity",)),
        *([Section("Fairness", checks=("fairness",))] if case.protected else []),
        Section("Data", tables={"": list(_samples(case))}, checks=_DATA_CHECKS),
    ]


def _discrimination(case: ModelCase) -> tuple[str, dict[str, Chart]]:
    test = case.test
    scores = case.ranking(test)
    if test.n_outputs > 1:
        sizes = np.bincount(test.y, minlength=test.n_outputs)
        largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES_DRAWN])
        by_class = {
            str(case.labels[k]): Scored(test.output(k)[0], scores[:, k], test.weight)
            for k in largest[sizes[largest] >= FEWEST_ROWS]
        }
        drawn = class_charts(by_class, lift=False)[1] if by_class else {}
        return "Each class is set against the rest, and the headline figures are their mean.", drawn
    y = test.output(0)[0]
    lines = {"test": Scored(y, scores, test.weight)}
    train = case.train
    if train is not None and len(train) >= 2 * FEWEST_ROWS and not np.isnan(train.predicted).all():
        train = train.sample(_MOST_TRAIN_ROWS_DRAWN, case.rng())
        lines["train"] = Scored(train.output(0)[0], case.ranking(train), train.weight)
    for name, rival in case.challengers.items():
        lines[f"{name} (challenger)"] = Scored(y, rival.scores, test.weight)
    if case.classes is not None:
        return class_charts(lines, lift=True)
    return amount_charts(lines, unit="rows" if case.exposure is None else "exposure")


def _drivers(case: ModelCase) -> tuple[str, dict[str, Chart]]:
    arguments = case.model, case.test, case.slicings, case.labels
    is_mean = not _quantile(case)
    if case.model.can_predict:
        # A model that refuses altered rows is for the checks to report.
        with tolerated():
            return drivers(*arguments, case.rng(), call=True, is_mean=is_mean)
    return drivers(*arguments, case.rng(), call=False, is_mean=is_mean)


def _samples(case: ModelCase) -> Iterator[dict[str, str]]:
    for rows in case.samples:
        cells = {"sample": rows.name, "rows": f"{len(rows):,}"}
        y, predicted = rows.output(0)
        means = {}
        if case.exposure is not None:
            means["exposure"], means[f"total {case.target}"] = _totals(case, rows)
        if case.classes is not None and rows.n_outputs == 1:
            means["events"] = f"{int(y.sum()):,}"
        if rows.n_outputs == 1:
            rate = "{:.2%}".format if case.classes else lambda value: number(value, 4)
            kind = "mean" if case.classes is None and case.exposure is None else "rate"
            means[f"actual {kind}"] = rate(rows.design.average(y))
            if case.classes is None or case.model.has_probabilities:
                mean = rows.design.average(predicted)
                means[f"predicted {kind}"] = "–" if np.isnan(mean) else rate(mean)
        inputs = rows.frame[[name for name in case.features if name in rows.frame]]
        means["rows with a missing input"] = f"{int(inputs.isna().any(axis=1).sum()):,}"
        yield cells | (means if len(rows) >= FEWEST_ROWS else dict.fromkeys(means, "–"))
