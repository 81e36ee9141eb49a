"""The charts of the page, in all of which a solver has one colour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seatrial._render import charts
from seatrial._words import printable
from seatrial.bench._api.criteria import metric_name

_DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3])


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
        medians = pd.concat(held).groupby(level=0).median()
        # More work never takes less time. Noise only adds to it, so the later time is the truer.
        times = medians["time"][::-1].cummin()[::-1]
        curves[solver] = medians.assign(time=times, stop_val=stops)
    return pd.concat(curves, names=["solver_name", "place"]).reset_index()


@dataclass(frozen=True)
class Painter:
    """Draws the charts of a page that has these `solvers`, against the column `x`."""

    solvers: Sequence[str]
    x: str

    def colour(self, solver: str) -> str:
        """Return a solver's colour."""
        return charts.PALETTE[self.solvers.index(solver) % len(charts.PALETTE)]

    def problem(self, medians: pd.DataFrame, metrics: Sequence[str]) -> Iterator[charts.Chart]:
        """Yield a chart of each metric, and one of the gap to the best if there is a `loss`."""
        are_points = medians["solver_name"].is_unique
        for metric in metrics:
            name = metric_name(metric)
            yield self._bars(medians, metric) if are_points else self._curves(medians, metric, name)
        if "loss" in medians and not are_points:
            gaps = gaps_to_best(medians["loss"])
            if (visible := gaps[(gaps > 0) & np.isfinite(gaps)]).size:
                # The best point has no gap, and a log scale no zero: it goes just under the others.
                shown = medians.assign(gap=gaps.clip(lower=visible.min() / 10))
                title = f"Gap to the best {metric_name(metrics[0])}"
                yield self._curves(shown, "gap", title, log=True)

    def profile(self, shares: pd.DataFrame, title: str) -> charts.Chart:
        """Draw a performance profile."""
        shares = shares.iloc[charts.thin(len(shares))]
        long = shares.melt(var_name="solver", value_name="share", ignore_index=False)
        chart = charts.line(
            long.index,
            long["share"],
            title=title,
            x_title="Time, as a multiple of the fastest solver's",
            y_title="Share of the problems solved",
            series=long["solver"],
            log_x=True,
        )
        layer = chart["layer"][0]
        layer["mark"]["interpolate"] = "step-after"
        layer["encoding"]["x"]["scale"]["nice"] = False
        layer["encoding"]["y"] |= {"scale": {"domain": [0, 1]}, "axis": {"format": "%"}}
        return self._painted(chart, list(shares.columns))

    def _bars(self, medians: pd.DataFrame, metric: str) -> charts.Chart:
        name, solvers = metric_name(metric), list(medians["solver_name"])
        chart = charts.bar(
            solvers,
            medians[metric],
            title=name,
            label_title=None,
            value_title=f"{name}, median over repetitions",
        )
        colour = {"field": "label", "scale": self._scale(solvers), "legend": None}
        chart["layer"][0]["encoding"]["color"] = colour
        return chart

    def _curves(
        self, medians: pd.DataFrame, column: str, title: str, *, log: bool = False
    ) -> charts.Chart:
        across = medians[self.x].clip(lower=1e-7) if self.x == "time" else medians[self.x]
        x_titles = {"time": "Seconds", "stop_val": "Stop value: iterations, or a tolerance"}
        chart = charts.line(
            across.astype(float),
            medians[column],
            title=title,
            x_title=x_titles.get(self.x, metric_name(self.x)),
            y_title=title,
            series=medians["solver_name"],
            points=True,
            log_x=True,
            log_y=log,
        )
        layer = chart["layer"][0]
        encoding = layer["encoding"]
        # Points at one x are joined in the order in which they were taken.
        for position, row in enumerate(layer["data"]["values"]):
            row["order"] = position
        encoding["order"] = {"field": "order", "type": "quantitative"}
        encoding["x"]["axis"] = {"format": "~e", "tickCount": 5}
        if (across <= 0).any():
            # Counts begin at 0, which a log scale lacks.
            encoding["x"]["scale"] = {"type": "symlog"}
            powers = range(int(np.log10(across[np.isfinite(across)].abs().max() + 1)) + 1)
            ticks = [0, *(10.0**power for power in powers)]
            encoding["x"]["axis"] = {"format": "~g", "values": ticks, "labelOverlap": True}
        y_ticks = {"format": "~e", "tickCount": 8} if log else {"format": ".6~g"}
        encoding["y"].setdefault("axis", {}).update(y_ticks)
        return self._painted(chart, list(medians["solver_name"].unique()))

    def _painted(self, chart: charts.Chart, solvers: list[str]) -> charts.Chart:
        encoding = chart["layer"][0]["encoding"]
        legend: dict[str, object] = {"columns": 1, "labelLimit": charts.WIDTH, "symbolLimit": 0}
        encoding["color"] |= {"scale": self._scale(solvers), "legend": legend}
        if len(self.solvers) > len(charts.PALETTE):
            # Colours repeat from here on.
            rounds = (self.solvers.index(each) // len(charts.PALETTE) for each in solvers)
            dashes = [_DASHES[each % len(_DASHES)] for each in rounds]
            scale = {**self._scale(solvers), "range": dashes}
            legend["symbolType"] = "stroke"
            encoding["strokeDash"] = {**encoding["color"], "scale": scale}
        return chart

    def _scale(self, solvers: list[str]) -> dict[str, object]:
        return {"domain": list(map(printable, solvers)), "range": list(map(self.colour, solvers))}


def gaps_to_best(losses: "pd.Series[float]") -> "pd.Series[float]":
    """Return how far each loss is above the lowest."""
    losses = losses.replace(-np.inf, np.nan)
    return losses.sub(losses.min())
