"""Who wins: the time to each accuracy, ties within noise, and the profile over problems."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

_ACCURACIES = (1e-2, 1e-4, 1e-6, 1e-8)
_CONFIDENCE = 0.99
# Stop values grow by half at a time, so one run cannot show a smaller lead than the first. Under
# the second, the order in which solvers were run matters as much as they do.
_CLEAR_LEAD, _LEAST_LEAD = 2.0, 1.1
_CLOCK_TICK = 1e-7


@dataclass(frozen=True)
class Standing:
    """One solver's figure in one contest, over its repetitions.

    Attributes
    ----------
    median, least, most : float
        The last two are over the repetitions that have a figure.
    reached, repetitions : int
        How many have one, and how many there are.
    leads : bool
        Whether it is the best, or within noise of that.
    """

    median: float
    least: float
    most: float
    reached: int
    repetitions: int
    leads: bool


Standings = dict[str, Standing]


def races(points: pd.DataFrame, barred: Collection[str]) -> dict[float, Standings]:
    """Return the seconds to each accuracy, from the `loss` and `time` of one problem's points.

    An accuracy is the share of the way from the start to the best loss that is left. Each
    repetition has its own start and best, since it may have its own data.
    """
    finite = points[np.isfinite(points["loss"])]
    curves = finite.groupby(["idx_rep", "solver_name"])["loss"]
    best = finite.groupby("idx_rep")["loss"].min()
    # A solver that is run once shows nothing of where the others start.
    above = curves.first()[curves.size() > 1].sub(best, level="idx_rep")
    descent = above[above > 0].groupby("idx_rep").median()
    if descent.empty:
        return {}
    points = points[points["idx_rep"].isin(descent.index)]
    left = (points["loss"] - points["idx_rep"].map(best)) / points["idx_rep"].map(descent)
    times = points["time"].clip(lower=_CLOCK_TICK)
    keys = [points["solver_name"], points["idx_rep"]]
    return {
        accuracy: _rank(
            times.where(np.isfinite(left) & (left <= accuracy), np.inf)
            .groupby(keys, sort=False)
            .min(),
            barred,
            are_times=True,
        )
        for accuracy in _ACCURACIES
    }


def last_losses(points: pd.DataFrame, barred: Collection[str]) -> Standings:
    """Rank solvers by the loss at their last point."""
    last = points.drop_duplicates(["solver_name", "idx_rep"], keep="last")
    losses = last.set_index(["solver_name", "idx_rep"])["loss"].fillna(np.inf)
    return _rank(losses, barred, are_times=False)


def _rank(figures: "pd.Series[float]", barred: Collection[str], *, are_times: bool) -> Standings:
    """Rank figures by solver and repetition. Lower is better, and infinity is no figure."""
    by_solver = {str(name): own.droplevel(0) for name, own in figures.groupby(level=0, sort=False)}
    medians = {name: float(np.median(own)) for name, own in by_solver.items()}
    runners = [name for name in medians if name not in barred and medians[name] < math.inf]
    leader = min(runners, key=medians.__getitem__, default="")
    contest = {}
    for name, own in by_solver.items():
        found = own[own < np.inf]
        leads = name in runners and not _is_behind(own, by_solver[leader], are_times=are_times)
        contest[name] = Standing(
            medians[name], found.min(), found.max(), len(found), len(own), leads
        )
    return contest


def _is_behind(own: "pd.Series[float]", leader: "pd.Series[float]", *, are_times: bool) -> bool:
    """Tell whether a solver trails beyond noise, by a t test paired by repetition."""
    from scipy.special import stdtrit

    if are_times:
        own, leader = own.map(math.log), leader.map(math.log)
    lags = (own - leader).replace([np.inf, -np.inf], np.nan).dropna()
    least = math.log(_LEAST_LEAD) if are_times else 1e-9 * abs(leader.median())
    if len(lags) < 2:
        least = math.log(_CLEAR_LEAD) if are_times else least
        return bool(own.median() - leader.median() > least)
    # Runs that the machine held up must not make a tie of a wide lead in every repetition.
    if are_times and lags.min() > 0 and lags.median() > math.log(_CLEAR_LEAD):
        return True
    margin = stdtrit(len(lags) - 1, (1 + _CONFIDENCE) / 2) * lags.sem()
    return bool(lags.mean() > max(margin, least))


def leaders(contest: Standings) -> list[str]:
    """Return the winner, or those that tie, best first."""
    return sorted(
        (name for name in contest if contest[name].leads), key=lambda n: contest[n].median
    )


def profile(contests: Sequence[Standings], barred: Sequence[Collection[str]]) -> pd.DataFrame:
    """Return the share of problems that each solver solves within a factor of the fastest time.

    This is the performance profile of Dolan and Moré. Rows are factors, and columns solvers.
    """
    times = pd.DataFrame(
        {name: np.inf if name in out else each.median for name, each in contest.items()}
        for contest, out in zip(contests, barred, strict=True)
    )
    ratios = times.div(times.min(axis="columns"), axis="index")
    factors = np.unique([1.0, *ratios.to_numpy()[np.isfinite(ratios.to_numpy())]])
    factors = np.append(factors, 2 * factors[-1])
    return pd.DataFrame([(ratios <= factor).mean() for factor in factors], index=factors)
