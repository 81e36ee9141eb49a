"""The page of convergence curves."""

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from seatrial._render import charts
from seatrial._render.page import render
from seatrial.bench._running.results import BenchmarkResults

_MOST_PROBLEMS, _MOST_METRICS = 60, 6
_BADGES = {"crashed": "fail", "hung": "fail", "diverged": "warn", "skipped": "skip"}


def as_page(results: BenchmarkResults) -> str:
    """Return a page with the runs that went wrong, and then charts for each problem."""
    groups = list(results.table.groupby(["dataset_name", "objective_name"], sort=False))
    problems = [
        {
            "dataset": dataset,
            "objective": objective,
            "charts": list(_charts(rows, results.goal)),
            "finals": _finals(rows),
        }
        for (dataset, objective), rows in groups[:_MOST_PROBLEMS]
    ]
    troubled = [run for status in _BADGES for run in results.runs if run.status == status]
    return render(
        "curves.html.j2",
        results=results,
        statuses=collections.Counter(run.status for run in results.runs),
        troubled=troubled,
        badges=_BADGES,
        problems=problems,
        not_shown=len(groups) - len(problems),
    )


def _metrics(rows: pd.DataFrame) -> list[str]:
    numeric = rows.select_dtypes("number").dropna(axis="columns", how="all")
    return [name for name in numeric.columns if name.startswith("objective_")]


def _name(metric: str) -> str:
    return metric.removeprefix("objective_")


def _finals(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return each solver's last point, as the median over repetitions."""
    last = rows.drop_duplicates(["solver_name", "idx_rep"], keep="last")
    by_solver = last.groupby("solver_name", sort=False)
    medians = by_solver[["time", *_metrics(rows)[:_MOST_METRICS]]].median()
    medians.insert(0, "repetitions", by_solver.size())
    titles = {"solver_name": "solver", "time": "seconds", **{m: _name(m) for m in _metrics(rows)}}
    return [
        {titles.get(str(key), key): value for key, value in record.items()}
        for record in medians.reset_index().to_dict("records")
    ]


def _charts(rows: pd.DataFrame, goal: tuple[str, bool] | None) -> Iterator[charts.Chart]:
    metrics = _metrics(rows)
    by_point = rows.groupby(["solver_name", "stop_val"], sort=False)
    medians = by_point[["time", *metrics]].median().reset_index()
    if medians["solver_name"].is_unique:
        for metric in metrics[:_MOST_METRICS]:
            yield charts.bar(
                medians["solver_name"],
                medians[metric],
                title=_name(metric),
                label_title=None,
                value_title=f"{_name(metric)}, median over repetitions",
            )
    elif goal is not None and goal[0] in metrics:
        metric, minimize = goal
        yield _curves(medians, medians[metric], _name(metric))
        losses = (medians[metric] if minimize else -medians[metric]).replace(-np.inf, np.nan)
        gaps = losses - losses.min()
        if (visible := gaps[(gaps > 0) & np.isfinite(gaps)]).size:
            # The best point has no gap, and a log scale no zero: it goes just under the others.
            gaps = gaps.clip(lower=visible.min() / 10)
            yield _curves(medians, gaps, f"Gap to the best {_name(metric)}", log=True)
    else:
        yield from (_curves(medians, medians[m], _name(m)) for m in metrics[:_MOST_METRICS])


def _curves(
    medians: pd.DataFrame, values: "pd.Series[float]", title: str, *, log: bool = False
) -> charts.Chart:
    chart = charts.line(
        medians["time"].clip(lower=1e-7),
        values,
        title=title,
        x_title="Seconds",
        y_title=title,
        series=medians["solver_name"],
        points=True,
        log_x=True,
        log_y=log,
    )
    encoding = chart["layer"][0]["encoding"]
    # Times are noisy, so points are joined in the order in which they were taken.
    for position, row in enumerate(chart["layer"][0]["data"]["values"]):
        row["order"] = position
    encoding["order"] = {"field": "order", "type": "quantitative"}
    encoding["x"]["axis"] = {"format": "~e", "tickCount": 5}
    encoding["y"]["axis"] = {"format": "~e", "tickCount": 8} if log else {"format": "~g"}
    encoding["color"]["legend"] = {"columns": 1, "labelLimit": charts.WIDTH}
    if medians["solver_name"].nunique() > len(charts.PALETTE):
        # Colours repeat from here on.
        encoding["strokeDash"] = {**encoding["color"]}
    return chart
