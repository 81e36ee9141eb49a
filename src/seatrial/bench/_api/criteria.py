"""When to stop sampling a solver."""

import copy
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from seatrial.bench._api.divergence import divergence, is_undecided

INFINITY = 3e38
EPS, PATIENCE = 1e-10, 3
RHO, RHO_INC = 1.5, 1.2
MAX_ITER, MIN_TOL = 10**12, 1e-15
STRATEGIES = ("iteration", "tolerance", "callback", "run_once")

Rows = Sequence[Mapping[str, Any]]


def metric_name(column: str) -> str:
    """Return the key of ``evaluate_result`` that a column of the results holds."""
    return column.removeprefix("objective_")


class StoppingCriterion:
    """The base of all criteria. A subclass defines `check_convergence`.

    It may also replace `init_stop_val`, `get_next_stop_val` and `should_stop`, though the limits
    on points and time still bind. Each run has its own copy.

    Parameters
    ----------
    strategy : {"iteration", "tolerance", "callback", "run_once"}, optional
        How the solver is sampled. By default the solver or the objective says.
    key_to_monitor : str, optional
        The metric to watch for divergence, with or without the prefix ``objective_``.
    minimize : bool, default=True
        Whether a lower value of that metric is better.
    **kwargs
        Kept in the attribute `kwargs`, for subclasses.

    Attributes
    ----------
    solver : BaseSolver
    max_runs : int
    timeout : float or None
        Those of the run in progress.
    n_eval : int
        The number of points before the one in hand.
    rho : float
        The factor by which stop values move.

    Examples
    --------
    >>> from seatrial.bench import StoppingCriterion
    >>> class SmallGap(StoppingCriterion):
    ...     def check_convergence(self, rows):
    ...         return rows[-1]["objective_gap"] < 1e-6, 0.0
    >>> SmallGap().should_stop(8, [{"objective_gap": 1e-9}])
    (True, 'done', 8)
    """

    strategy: str | None = None
    key_to_monitor: str | None = None
    minimize: bool = True
    solver: Any = None
    max_runs: int = 1
    timeout: float | None = None
    n_eval: int = 0
    rho: float = RHO

    _deadline = math.inf

    def __init__(
        self,
        strategy: str | None = None,
        key_to_monitor: str | None = None,
        minimize: bool = True,
        **kwargs: Any,
    ) -> None:
        self.strategy = strategy
        self.key_to_monitor = key_to_monitor
        self.minimize = minimize
        self.kwargs = kwargs

    @property
    def key_to_monitor_(self) -> str | None:
        """The column that holds the monitored metric."""
        key = self.key_to_monitor
        return None if key is None else f"objective_{metric_name(key)}"

    def check_convergence(self, rows: Rows) -> tuple[bool, float]:
        """Return whether to stop, and the progress from 0 to 1, given a row per point so far."""
        return False, 0.0

    def get_runner_instance(
        self,
        max_runs: int = 1,
        timeout: float | None = None,
        terminal: object = None,
        solver: Any = None,
        run_key: object = None,
    ) -> "StoppingCriterion":
        """Return the copy that serves one run, so that what it remembers reaches no other."""
        own = copy.deepcopy(self)
        own.max_runs, own.timeout, own.solver = max_runs, timeout, solver
        vars(own).update(terminal=terminal, run_key=run_key)
        own._deadline = time.perf_counter() + (timeout or math.inf)
        if hasattr(solver, "get_next"):
            vars(own)["get_next_stop_val"] = solver.get_next
        return own

    def init_stop_val(self) -> float:
        """Return the first stop value."""
        return {"tolerance": INFINITY, "run_once": 1}.get(str(self.strategy), 0)

    def get_next_stop_val(self, stop_val: float) -> float:
        """Return the stop value that follows. A solver's ``get_next`` takes this one's place."""
        if self.strategy == "tolerance":
            return min(1, max(stop_val / self.rho, MIN_TOL))
        return min(max(stop_val + 1, int(self.rho * stop_val)), MAX_ITER)

    def should_stop(self, stop_val: float, objective_list: Rows) -> tuple[bool, str, float]:
        """Return whether to stop, the status, and the next stop value, after each point.

        The status is "running", "done", "diverged", "timeout" or "max_runs".
        """
        losses = self._losses(objective_list) if self.key_to_monitor_ else []
        status = "diverged" if losses and divergence(losses) else self._limit(objective_list)
        if not status:
            converged, _ = self.check_convergence(objective_list)
            is_overruled = bool(losses) and self._awaits(losses)
            if self.strategy == "run_once" or (converged and not is_overruled):
                status = "done"
        self.n_eval += 1
        if status:
            return True, status, stop_val
        is_flat = len(losses) > 1 and losses[-1] == losses[-2]
        # More and more iterations of a solver that may never be feasible would take for ever.
        if is_flat and (losses[-1] < math.inf or self.strategy == "tolerance"):
            self.rho *= RHO_INC
        return False, "running", self.get_next_stop_val(stop_val)

    def debug(self, msg: object) -> None:
        """Accept a message for debugging, which is not shown."""

    def progress(self, progress: object) -> None:
        """Accept a report of progress, which is not shown."""

    def _limit(self, rows: Rows) -> str:
        if time.perf_counter() > self._deadline:
            return "timeout"
        return "max_runs" if len(rows) > self.max_runs else ""

    def _awaits(self, losses: list[float]) -> bool:
        """Tell whether to go on although `check_convergence` is content."""
        return False

    def _losses(self, rows: Rows) -> list[float]:
        sign = 1.0 if self.minimize else -1.0
        return [sign * float(row[str(self.key_to_monitor_)]) for row in rows]


class NoCriterion(StoppingCriterion):
    """Never converge: sample until the time or the number of points runs out.

    Examples
    --------
    >>> from seatrial.bench import NoCriterion
    >>> NoCriterion().check_convergence([{"objective_value": 0.0}] * 10)
    (False, 0.0)
    """


class SingleRunCriterion(StoppingCriterion):
    """Take one point, at `stop_val`. Other parameters are those of `StoppingCriterion`.

    Examples
    --------
    >>> from seatrial.bench import SingleRunCriterion
    >>> SingleRunCriterion(100).init_stop_val()
    100
    """

    def __init__(self, stop_val: float = 1, strategy: str | None = None, **kwargs: Any) -> None:
        super().__init__(strategy, **kwargs)
        self.stop_val = stop_val

    def init_stop_val(self) -> float:
        """Return `stop_val`."""
        return self.stop_val

    def check_convergence(self, rows: Rows) -> tuple[bool, float]:
        """Stop at once."""
        return True, 1.0


class _SufficientCriterion(StoppingCriterion):
    def __init__(
        self,
        eps: float = EPS,
        patience: int = PATIENCE,
        strategy: str | None = None,
        key_to_monitor: str = "value",
        minimize: bool = True,
    ) -> None:
        super().__init__(strategy, key_to_monitor, minimize)
        self.eps = eps
        self.patience = patience

    def _awaits(self, losses: list[float]) -> bool:
        return is_undecided(losses)

    def _judge(self, gains: list[float], sizes: list[float]) -> tuple[bool, float]:
        # A start at infinity must not make every later gain look small.
        bar = self.eps * max([0.0, *filter(math.isfinite, sizes)])
        # Written as "not >" so that staying at infinity, whose gain is NaN, is no gain.
        stalled = len(list(itertools.takewhile(lambda gain: not gain > bar, reversed(gains))))
        return stalled >= self.patience, min(1.0, stalled / max(self.patience, 1))


class SufficientProgressCriterion(_SufficientCriterion):
    """Stop once the best value so far no longer improves. This is the default.

    It does not end a curve that is still infinite, or that has doubled and climbs ever faster.

    Parameters
    ----------
    eps : float, default=1e-10
        A gain counts only if it exceeds `eps` times the largest gain so far.
    patience : int, default=3
        The number of points in a row without a gain after which to stop.
    strategy, key_to_monitor, minimize
        As for `StoppingCriterion`. The monitored key defaults to "value".

    Examples
    --------
    >>> from seatrial.bench import SufficientProgressCriterion
    >>> rows = [{"objective_value": value} for value in (9, 5, 7, 6)]
    >>> SufficientProgressCriterion(patience=2).check_convergence(rows)
    (True, 1.0)
    """

    def check_convergence(self, rows: Rows) -> tuple[bool, float]:
        """Measure each gain from the best earlier value."""
        losses = self._losses(rows)
        bests = itertools.accumulate(losses[:-1], min)
        gains = [best - loss for best, loss in zip(bests, losses[1:], strict=True)]
        return self._judge(gains, gains)


class SufficientDescentCriterion(_SufficientCriterion):
    """Stop once the value no longer improves from one point to the next.

    The parameters are those of `SufficientProgressCriterion`, but `eps` scales the largest
    change in either direction.

    Examples
    --------
    >>> from seatrial.bench import SufficientDescentCriterion
    >>> rows = [{"objective_value": value} for value in (9, 5, 7, 6)]
    >>> SufficientDescentCriterion(patience=2).check_convergence(rows)
    (False, 0.0)
    """

    def check_convergence(self, rows: Rows) -> tuple[bool, float]:
        """Measure each gain from the previous value."""
        gains = [before - after for before, after in itertools.pairwise(self._losses(rows))]
        return self._judge(gains, [abs(gain) for gain in gains])


def choose_sampling(solver: Any, objective: Any) -> tuple[str, StoppingCriterion]:
    """Return the strategy and the criterion of a solver, which falls back on the objective's."""
    criterion = solver.stopping_criterion or getattr(objective, "stopping_criterion", None)
    if not isinstance(criterion, (StoppingCriterion, type(None))):
        raise TypeError(
            f"stopping_criterion={criterion!r} must be an instance of a criterion, such as "
            "SufficientProgressCriterion()"
        )
    named = (
        criterion and criterion.strategy,
        solver.sampling_strategy,
        getattr(objective, "sampling_strategy", None),
    )
    given = [strategy for strategy in named if strategy is not None]
    for strategy in given[:2]:
        if strategy not in STRATEGIES:
            raise ValueError(f"the strategy {strategy!r} is not one of {', '.join(STRATEGIES)}")
    strategy = str(given[0]) if given else "iteration"
    if criterion is None:
        once = strategy == "run_once"
        criterion = SingleRunCriterion() if once else SufficientProgressCriterion()
    return strategy, criterion
