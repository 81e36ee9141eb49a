"""The page of convergence curves."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._folders import Folders
from seatrial._render import charts
from seatrial._render.page import render
from seatrial.bench._api.criteria import metric_name
from seatrial.bench._running.ending import Run
from seatrial.bench._running.table import without_folders
from seatrial.bench._worker.messages import Goal

_MOST_PROBLEMS, _MOST_METRICS = 60, 6
_BADGES = {"crashed": "fail", "hung": "fail", "diverged": "warn", "skipped": "skip"}
_BADGES |= dict.fromkeys(("done", "max_runs", "timeout"), "warn")


def as_page(name: str, table: pd.DataFrame, runs: Sequence[Run], goal: Goal | None) -> str:
    """Return a page with the runs that went wrong, and then charts for each problem."""
    folders = Folders()
    table = without_folders(table, folders)
    runs = [Run(**folders.hide(vars(run))) for run in runs]
    groups = list(table.groupby(["dataset_name", "objective_name"], sort=False))
    problems = [
        {"dataset": dataset, "objective": objective, **_summarise(rows, goal)}
        for (dataset, objective), rows in groups[:_MOST_PROBLEMS]
    ]
    remarked = [run for run in runs if run.detail]
    troubled = [run for status in _BADGES for run in remarked if run.status == status]
    return render(
        "curves.html.j2",
        name=name,
        failed=any(run.failed for run in runs),
        statuses=collections.Counter(run.status for run in runs),
        troubled=troubled,
        badges=_BADGES,
        problems=problems,
        not_shown=len(groups) - len(problems),
    )


def _summarise(rows: pd.DataFrame, goal: Goal | None) -> dict[str, Any]:
    """Return the charts and the table of one problem."""
    numeric = rows.select_dtypes("number").dropna(axis="columns", how="all")
    metrics = [name for name in numeric.columns if name.startswith("objective_")]
    if goal is not None and goal[0] in metrics:
        metrics.insert(0, metrics.pop(metrics.index(goal[0])))
    else:
        goal = None
    metrics = metrics[:_MOST_METRICS]
    # An objective that returns a list gives several rows for one point.
    by_point = rows.groupby(["solver_name", "idx_rep", "stop_val"], sort=False)
    points = by_point[["time", *metrics]].median().reset_index()
    return {
        "charts": list(_charts(median_curves(points), metrics, goal)),
        "finals": _finals(points, metrics, goal),
    }


def median_curves(points: pd.DataFrame) -> pd.DataFrame:
    """Return each solver's median over repetitions, at every stop value that any of them met.

    Repetitions meet different stop values and end at different ones. Each keeps its latest point,
    or else the end of a curve would describe only the repetitions that got that far.
    """
    curves = {}
    for solver, own in points.groupby("solver_name", sort=False):
        first = own["stop_val"].iloc[0]
        # Tolerances fall and iterations rise.
        stops = sorted(set(own["stop_val"]), reverse=bool(first == own["stop_val"].max()))
        places = own["stop_val"].map({stop: place for place, stop in enumerate(stops)})
        by_place = own.drop(columns=["solver_name", "stop_val"]).set_index(places).sort_index()
        held = [
            curve.drop(columns="idx_rep").reindex(range(len(stops)), method="ffill")
            for _, curve in by_place.groupby("idx_rep")
        ]
        curves[solver] = pd.concat(held).groupby(level=0).median()
    return pd.concat(curves, names=["solver_name", "place"]).reset_index()


def _gaps(medians: pd.DataFrame, goal: Goal) -> "pd.Series[float]":
    metric, minimize = goal
    losses = (medians[metric] if minimize else -medians[metric]).replace(-np.inf, np.nan)
    return losses.sub(losses.min())


def _finals(points: pd.DataFrame, metrics: list[str], goal: Goal | None) -> list[dict[Any, Any]]:
    """Return each solver's last point, as the median over repetitions."""
    last = points.drop_duplicates(["solver_name", "idx_rep"], keep="last")
    by_solver = last.groupby("solver_name", sort=False)
    medians = by_solver[["time", *metrics]].median()
    medians.insert(0, "repetitions", by_solver.size())
    if goal is not None:
        # Rounded for the page, the values of solvers that have nearly converged look the same.
        medians.insert(3, "behind the best", _gaps(medians, goal))
    table = medians.reset_index().rename(columns={"solver_name": "solver", "time": "seconds"})
    short = {
        metric: metric_name(metric)
        for metric in metrics
        if metric_name(metric) not in table.columns
    }
    return table.rename(columns=short).to_dict("records")


def _charts(medians: pd.DataFrame, metrics: list[str], goal: Goal | None) -> Iterator[charts.Chart]:
    if medians["solver_name"].is_unique:
        for metric in metrics:
            yield charts.bar(
                medians["solver_name"],
                medians[metric],
                title=metric_name(metric),
                label_title=None,
                value_title=f"{metric_name(metric)}, median over repetitions",
            )
    elif goal is not None:
        metric, gaps = goal[0], _gaps(medians, goal)
        yield _curves(medians, medians[metric], metric_name(metric))
        if (visible := gaps[(gaps > 0) & np.isfinite(gaps)]).size:
            # The best point has no gap, and a log scale no zero: it goes just under the others.
            gaps = gaps.clip(lower=visible.min() / 10)
            yield _curves(medians, gaps, f"Gap to the best {metric_name(metric)}", log=True)
    else:
        yield from (_curves(medians, medians[m], metric_name(m)) for m in metrics)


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
    ticks = {"format": "~e", "tickCount": 8} if log else {"format": ".6~g"}
    encoding["y"].setdefault("axis", {}).update(ticks)
    encoding["color"]["legend"] = {"columns": 1, "labelLimit": charts.WIDTH}
    if medians["solver_name"].nunique() > len(charts.PALETTE):
        # Colours repeat from here on.
        encoding["strokeDash"] = {**encoding["color"]}
    return chart
