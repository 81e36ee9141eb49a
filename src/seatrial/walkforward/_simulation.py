"""What target weights earn once they drift with prices and cost something to restore."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_number
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._floats import as_floats
from seatrial._frames import as_frame
from seatrial._series.units import require_risk_free
from seatrial._words import date_label
from seatrial.walkforward._dates import on_dates, positions_in, require_timeline
from seatrial.walkforward._inputs import unique_names
from seatrial.walkforward._schedule import RebalanceSchedule
from seatrial.walkforward._series import TimeSeriesView, rates_on


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """What `simulate_weights` returns.

    Attributes
    ----------
    gross, net : Series
        Returns before and after costs, dated at the end of the period that earned them.
    turnover, costs : Series
        Purchases plus sales, and what they cost, as shares of wealth, by signal date.
    mode : str
    meta : dict
        The other options, and the conventions of the accounts.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import simulate_weights
    >>> dates = pd.date_range("2020-01-31", periods=2, freq="ME")
    >>> gold = pd.DataFrame({"gold": [0.0, 0.1]}, dates)
    >>> result = simulate_weights(gold, pd.DataFrame({"gold": [0.5]}, dates[:1]), cost_bps=100)
    >>> result.gross.tolist(), result.turnover.tolist(), result.costs.tolist()
    ([0.05], [0.5], [0.005])
    """

    gross: pd.Series[float]
    net: pd.Series[float]
    turnover: pd.Series[float]
    costs: pd.Series[float]
    mode: str
    meta: dict[str, Any] = field(default_factory=dict)


def simulate_weights(
    returns: pd.DataFrame,
    weights: pd.DataFrame,
    *,
    schedule: RebalanceSchedule | None = None,
    rf: pd.Series | None = None,
    cost_bps: float = 0.0,
    mode: str = "target_weight",
    normalize: str = "none",
    missing: str = "error",
) -> SimulationResult:
    """Hold each row of weights from its date until the next, and pay for every rebalance.

    The portfolio starts in cash. Turnover is measured from the weights as prices have left them,
    and its cost comes out of wealth before the next return is earned.

    Parameters
    ----------
    returns : DataFrame
        Date × asset simple returns, each dated at the end of its period.
    weights : DataFrame
        Signal date × asset. An absent asset, or NaN, is not held. A panel's Series will do.
    schedule : RebalanceSchedule, optional
        If given, it must be that of `returns` and the dates of `weights`.
    rf : Series, optional
        What cash, 1 less the sum of the weights, earns or pays in each period.
    cost_bps : float, default 0
        Basis points of each purchase or sale.
    mode : {"target_weight", "drifted_holdings"}, default "target_weight"
        Whether the targets are restored free of charge after every return, or left to drift.
    normalize : {"none", "net_budget", "gross_budget"}, default "none"
        Whether each row is scaled so that it, or its absolute values, sum to 1.
    missing : {"error", "zero"}, default "error"
        What to do about a held asset with no return.

    Raises
    ------
    ValueError
        Also if the portfolio loses everything.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import simulate_weights
    >>> dates = pd.date_range("2020-01-31", periods=2, freq="ME")
    >>> returns = pd.DataFrame({"gold": [0.0, 0.1]}, dates)
    >>> result = simulate_weights(returns, pd.DataFrame({"gold": [1.0]}, dates[:1]), cost_bps=100)
    >>> result.net.round(9).tolist()
    [0.089]
    """
    require_choice(mode, ("target_weight", "drifted_holdings"), argument="mode")
    require_choice(normalize, ("none", "net_budget", "gross_budget"), argument="normalize")
    require_choice(missing, ("error", "zero"), argument="missing")
    price = require_number(cost_bps, "cost_bps", "[0, inf)") / 10_000
    table = TimeSeriesView(returns).returns_frame()
    calendar, decided = pd.DatetimeIndex(table.index), _read_weights(weights, table.columns)
    schedule = _require_schedule(schedule, calendar, pd.DatetimeIndex(decided.index))
    targets = _normalized(decided.iloc[: len(schedule.spans)], normalize)

    earned = table.iloc[schedule.spans[0][0] :]
    dates, cash = pd.DatetimeIndex(earned.index), np.zeros(len(earned))
    if rf is not None:
        cash = rates_on(dates, rf, argument="rf")
        require_risk_free(cash, earned.to_numpy(), dates, "rf")
    starts = np.array([start for start, _ in schedule.spans]) - schedule.spans[0][0]
    gross, turnover = _walk(
        earned, cash, dict(zip(starts.tolist(), targets, strict=True)), mode, missing
    )
    net, costs = gross.copy(), price * turnover
    net[starts] -= costs * (1 + gross[starts])
    if len(ruined := np.flatnonzero(net <= -1)):
        raise ValueError(f"Costs take all of the wealth on {date_label(dates[ruined[0]])}.")
    return SimulationResult(
        pd.Series(gross, dates, name="gross_return"),
        pd.Series(net, dates, name="net_return"),
        pd.Series(turnover, schedule.signal_dates, name="turnover_l1"),
        pd.Series(costs, schedule.signal_dates, name="cost"),
        mode,
        {
            "cost_bps": cost_bps,
            "normalize": normalize,
            "missing": missing,
            "turnover_convention": "l1_pretrade_drift",
            "cost_timing": "at_rebalance_before_period_return",
            "cash": "zero" if rf is None else "rf",
            "initial": "from_cash",
        },
    )


def _walk(
    earned: pd.DataFrame, cash: Floats, targets: dict[int, Floats], mode: str, missing: str
) -> tuple[Floats, Floats]:
    """Return each row's return, and the turnover before each row that has a target."""
    gaps, returns = earned.isna().to_numpy(), earned.fillna(0.0).to_numpy()
    gross, turnover = np.empty(len(returns)), []
    held = target = np.zeros(returns.shape[1])
    for row, moves in enumerate(returns):
        if row in targets:
            target = targets[row]
            turnover.append(np.abs(target - held).sum())
        if row in targets or mode == "target_weight":
            held = target
        if missing == "error" and (unknown := gaps[row] & (held != 0)).any():
            raise ValueError(
                f"{earned.columns[unknown.argmax()]!r} is held, but its return on "
                f"{date_label(earned.index[row])} is missing. Supply it, or pass missing='zero'."
            )
        gross[row] = held @ moves + (1 - held.sum()) * cash[row]
        if gross[row] <= -1:
            raise ValueError(
                f"The portfolio's wealth is wiped out on {date_label(earned.index[row])}, by a "
                f"return of {gross[row]:.0%}."
            )
        held = held * (1 + moves) / (1 + gross[row])
    return gross, np.array(turnover)


def _read_weights(weights: Any, assets: pd.Index[str]) -> pd.DataFrame:
    if isinstance(weights, pd.Series) and weights.index.nlevels == 2:
        weights = weights.unstack()
    frame, _ = on_dates(as_frame(weights, argument="weights", keep_index=True), argument="weights")
    dates = require_timeline(frame.index, argument="weights")
    names = unique_names(frame.columns, argument="weights")
    if len(unknown := names.difference(assets)):
        raise ValueError(f"weights has the asset {unknown[0]!r}, which is not in returns.")
    values = as_floats(frame, argument="weights")
    if len(infinite := np.argwhere(np.isinf(values))):
        row, column = infinite[0]
        raise ValueError(
            f"The weight of {names[column]!r} on {date_label(dates[row])} is infinite."
        )
    return pd.DataFrame(values, dates, names).reindex(columns=assets).fillna(0.0)


def _require_schedule(
    given: RebalanceSchedule | None, calendar: pd.DatetimeIndex, signals: pd.DatetimeIndex
) -> RebalanceSchedule:
    implied = RebalanceSchedule.from_signals(calendar, signals)
    if given is None:
        return implied
    if not isinstance(given, RebalanceSchedule):
        raise TypeError(f"schedule must be a RebalanceSchedule, not {type(given).__name__}.")
    for name, ours, theirs in (
        ("returns", calendar, given.data_calendar),
        ("weights", implied.signal_dates, given.signal_dates),
    ):
        strays = [*ours[positions_in(theirs, ours) < 0], *theirs[positions_in(ours, theirs) < 0]]
        if strays:
            raise ValueError(
                f"{name} and schedule must have the same dates, but only one of them has "
                f"{date_label(min(strays))}."
            )
    if tuple(given.spans) != implied.spans:
        raise ValueError("schedule.spans do not follow from its dates. Make it with from_signals.")
    return implied


def _normalized(weights: pd.DataFrame, normalize: str) -> Floats:
    values = weights.to_numpy()
    if normalize == "none":
        return values
    budgets = (values if normalize == "net_budget" else np.abs(values)).sum(axis=1)
    # Dividing by a negative sum would turn every short into a long.
    if len(unfit := np.flatnonzero(budgets <= 1e-12)):
        raise ValueError(
            f"normalize={normalize!r} needs weights with a positive sum, but on "
            f"{date_label(weights.index[unfit[0]])} it is {budgets[unfit[0]]:.3g}."
        )
    return np.asarray(values / budgets[:, None])
