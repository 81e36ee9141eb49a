"""The page of a benchmark's results: who wins, what went wrong, and then each problem."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._errors import require_choice
from seatrial._folders import Folders
from seatrial._render.page import render
from seatrial._words import number
from seatrial.bench._api.criteria import metric_name
from seatrial.bench._running import standings
from seatrial.bench._running.curves import Painter, gaps_to_best, median_curves
from seatrial.bench._running.ending import Run
from seatrial.bench._running.table import CURVE, without_folders
from seatrial.bench._worker.messages import VALUE, Goal

_MOST_PROBLEMS, _MOST_CHARTS = 60, 6
_HEADLINE_ACCURACY = 1e-6


@dataclass(frozen=True)
class PlotChoice:
    """The column to show first, whether lower is better if that is known, and the x axis."""

    metric: str | None
    minimize: bool | None
    x: str


@dataclass(frozen=True)
class _Problem:
    """One data set and objective. `barred` are the solvers that settle at the wrong place."""

    dataset: str
    objective: str
    rows: pd.DataFrame
    points: pd.DataFrame
    barred: set[str]
    races: dict[float, standings.Standings]
    deciding: standings.Standings


def choose_view(
    table: pd.DataFrame, goal: Goal | None, metric: str | None, minimize: bool | None, x: str
) -> PlotChoice:
    """Check the user's choices, and fill in those that were left open."""
    metrics = _metrics(table)

    def column_of(name: str, others: list[str], argument: str) -> str:
        known = {metric_name(each): each for each in metrics} | {each: each for each in others}
        if name in metrics:
            return name
        require_choice(name, known, argument=argument)
        return known[name]

    usual = [each for each in (goal and goal[0], VALUE) if each in metrics]
    column = column_of(metric, [], "metric") if metric else next(iter(usual), None)
    if minimize is None and column is not None:
        minimize = goal[1] if goal and goal[0] == column else _falls(table, column)
    return PlotChoice(column, minimize, column_of(x, ["time", "stop_val"], "x"))


def _metrics(table: pd.DataFrame) -> list[str]:
    numeric = table.select_dtypes(["number", "bool", "boolean"]).dropna(axis="columns", how="all")
    return [name for name in numeric.columns if name.startswith("objective_")]


def _falls(table: pd.DataFrame, column: str) -> bool | None:
    """Tell which way the curves of a metric go, if three in four agree."""
    values = (
        table[column]
        .astype(float)
        .groupby([table[key] for key in (*CURVE, "stop_val")], sort=False)
    )
    curves = values.median().groupby(level=CURVE)
    changes = curves.last() - curves.first()
    down, up = int((changes < 0).sum()), int((changes > 0).sum())
    return down > up if max(down, up) >= max(3 * min(down, up), 1) else None


def curves_page(name: str, table: pd.DataFrame, runs: Sequence[Run], view: PlotChoice) -> str:
    """Return the page."""
    folders = Folders()
    table = without_folders(table, folders)
    runs = [Run(**folders.hide(vars(run))) for run in runs]
    view = PlotChoice(**folders.hide(vars(view)))
    by_problem = collections.defaultdict(list)
    for run in runs:
        by_problem[run.dataset, run.objective].append(run)
    problems = [
        _judge(rows, by_problem[str(dataset), str(objective)], view)
        for (dataset, objective), rows in table.groupby(CURVE[:2], sort=False)
    ]
    painter = Painter(sorted(set(table["solver_name"])), view.x)
    remarked = [run for run in runs if run.detail and run.status != "skipped"]
    skips = collections.Counter(
        (run.solver or run.dataset, run.detail) for run in runs if run.status == "skipped"
    )
    return render(
        "curves.html.j2",
        name=name,
        metric=view.metric and metric_name(view.metric),
        minimize=view.minimize,
        statuses=collections.Counter(run.status for run in runs),
        cached=sum(run.cached for run in runs),
        machines=len(table.filter(regex="^system-").drop_duplicates()),
        overall=_overall(problems, painter),
        troubled=sorted(remarked, key=lambda run: not (run.failed or run.wrong)),
        skips=skips,
        problems=[
            {"position": at, **_show(each, by_problem[each.dataset, each.objective], view, painter)}
            for at, each in enumerate(problems[:_MOST_PROBLEMS])
        ],
        not_shown=len(problems[_MOST_PROBLEMS:]),
        colour=painter.colour,
        seconds=_seconds,
    )


def _judge(rows: pd.DataFrame, runs: list[Run], view: PlotChoice) -> _Problem:
    metrics = _metrics(rows)
    # An objective that returns a list gives several rows for one point.
    numbers = rows.astype(dict.fromkeys(metrics, float))
    by_point = numbers.groupby(["solver_name", "idx_rep", "stop_val"], sort=False)
    points = by_point[["time", *metrics]].median().reset_index()
    barred = {run.solver for run in runs if run.wrong}
    races: dict[float, standings.Standings] = {}
    deciding: standings.Standings = {}
    if view.metric in metrics and view.minimize is not None:
        points["loss"] = points[view.metric] * (1 if view.minimize else -1)
        races = standings.races(points, barred)
        deciding = races.get(_HEADLINE_ACCURACY) or standings.last_losses(points, barred)
    dataset, objective = rows.iloc[0][CURVE[:2]]
    return _Problem(dataset, objective, rows, points, barred, races, deciding)


def _overall(problems: list[_Problem], painter: Painter) -> dict[str, Any] | None:
    """Count each solver's wins and ties, and draw the profile."""
    judged = [each for each in problems if each.deciding]
    if not judged:
        return None
    tally: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for problem in judged:
        ahead = standings.leaders(problem.deciding)
        for solver, standing in problem.deciding.items():
            has_figure = standing.median < math.inf and solver not in problem.barred
            outcome = "ties" if ahead[1:] else "wins"
            tally[solver][outcome if standing.leads else "behind" if has_figure else "fails"] += 1
    order = sorted(tally, key=lambda s: (-tally[s]["wins"] - tally[s]["ties"], tally[s]["fails"]))
    leads = {solver: tally[solver]["wins"] + tally[solver]["ties"] for solver in order}
    raced = [each for each in judged if each.races]
    chart = None
    if raced and judged[1:]:
        shares = standings.profile([p.deciding for p in raced], [p.barred for p in raced])
        chart = painter.profile(shares, f"Performance profile, at {_HEADLINE_ACCURACY:.0e}")
    return {
        "best": [solver for solver in order if leads[solver] == leads[order[0]] > 0],
        "leads": leads[order[0]],
        "problems": len(judged),
        "raced": len(raced),
        "accuracy": f"{_HEADLINE_ACCURACY:.0e}",
        "tally": {solver: tally[solver] for solver in order},
        "profile": chart,
    }


def _show(problem: _Problem, runs: list[Run], view: PlotChoice, painter: Painter) -> dict[str, Any]:
    """Return the tables and the charts of one problem."""
    metrics = sorted(_metrics(problem.rows), key=lambda each: each != view.metric)
    medians = median_curves(problem.points)
    is_drawn = view.x in medians
    is_one = view.metric in metrics and not medians["solver_name"].is_unique
    drawn = metrics[: 1 if is_one else _MOST_CHARTS] if is_drawn else []
    contests = [problem.deciding, *reversed(problem.races.values())]
    return {
        "dataset": problem.dataset,
        "objective": problem.objective,
        "leaders": standings.leaders(problem.deciding),
        "races": {f"{accuracy:.0e}": contest for accuracy, contest in problem.races.items()},
        "order": sorted(problem.deciding, key=lambda s: [each[s].median for each in contests]),
        "barred": problem.barred,
        "charts": list(painter.problem(medians, drawn)) if drawn else [],
        **_finals(problem, runs, metrics),
    }


def _finals(problem: _Problem, runs: list[Run], metrics: list[str]) -> dict[str, Any]:
    """Return each solver's last point, as the median over repetitions, and how it got there."""
    last = problem.points.drop_duplicates(["solver_name", "idx_rep"], keep="last")
    by_solver = last.groupby("solver_name", sort=False)
    figures: list[tuple[str, Any]] = [("repetitions", by_solver.size())]
    figures += [("seconds", by_solver["time"].median())]
    figures += [(metric_name(metric), by_solver[metric].median()) for metric in metrics]
    if "loss" in last:
        # Rounded for the page, the values of solvers that have nearly converged look the same.
        figures.insert(3, ("behind the best", gaps_to_best(by_solver["loss"].median())))
    others = problem.rows.filter(regex="^objective_").drop(columns=["objective_name", *metrics])
    texts = others.dropna(axis="columns", how="all").groupby(problem.rows["solver_name"]).last()
    figures += [(metric_name(str(name)), text.map(_brief)) for name, text in texts.items()]
    finals = []
    for solver in by_solver.size().index:
        own = [run for run in runs if run.solver == solver and run.points]
        finals.append(
            {
                "solver": solver,
                "figures": [np.asarray(column[solver]).item() for _, column in figures],
                "reasons": " ".join(dict.fromkeys(run.reason for run in own)),
                "cached": sum(run.cached for run in own),
                "runs": len(own),
            }
        )
    return {"titles": [title for title, _ in figures], "finals": finals}


def _brief(value: object) -> str:
    text = "–" if value is None or value != value else str(value)
    return text if len(text) <= 40 else f"{text[:39]}…"


def _seconds(value: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if value >= size:
            return f"{number(value / size)} {unit}"
    return f"{number(value * 1e6)} µs"
