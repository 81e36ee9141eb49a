"""The further tests of a solver's behaviour, all judged from the same few short curves."""

import functools
import math
from collections.abc import Iterable

from seatrial.bench._api.criteria import metric_name
from seatrial.bench._api.grid import Parameters
from seatrial.bench._worker import clocks
from seatrial.bench._worker.entry import Entrant, enter
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import (
    USUAL_GOAL,
    VALUE,
    Combination,
    Component,
    Fault,
    Goal,
    Outcome,
    Point,
    Row,
    Skip,
)
from seatrial.bench._worker.randomness import bookmark
from seatrial.bench._worker.sampling import Budget, Curve, require_agreement
from seatrial.bench._worker.values import (
    TOLERANCE,
    as_far_as_seen,
    changed,
    checksums,
    holding_nan,
    unseen,
)

# A curve goes to 13 iterations, and beyond only until it beats the trivial result.
_ENOUGH_POINTS, _MOST_POINTS = 8, 25
_FEW_POINTS = 3
# A stochastic solver may once get as far in one step as it did in many, but not time after time.
_RERUNS = 6
_SECONDS = 5.0


def _short_budget(folder: Folder, points: int) -> Budget:
    """Return the budget of a curve that is sampled only to be tested."""
    return Budget(points - 1, min(_SECONDS, folder.patience), folder.patience)


class Examination:
    """Sample a solver as a real run would, and ask questions of what happened.

    Parameters
    ----------
    goal : (str, bool) or None
        The column by which to judge a solver whose criterion monitors none, and whether it is
        minimised.
    point : dict, optional
        Another point of the solver's grid, at which the curve is shorter still.
    """

    def __init__(
        self,
        folder: Folder,
        combination: Combination,
        solver: Component,
        goal: Goal | None,
        point: Parameters | None = None,
    ) -> None:
        self._folder, self._combination, self._solver = folder, combination, solver
        self._file, self._point = solver.file, point
        self._entry = entry = enter(folder, combination, solver, point)
        require_agreement(self._file, entry.solver, entry.problem.objective)
        entry.warm_up()
        self._edits = dict.fromkeys(entry.edited(), "before its first run")
        self._trivial = self._score_trivial(entry)
        # What the objective itself changes as it scores is not the solver's doing.
        self._not_the_solvers = set(entry.edited()) - set(self._edits)
        self._rewinds = [bookmark(entry.solver)]

        self._results: list[dict[str, int | None]] = []
        points = _MOST_POINTS if point is None else _FEW_POINTS
        self._curve = entry.curve(_short_budget(folder, points), on_point=self._note)
        key = self._curve.criterion.key_to_monitor_
        self._goal = goal if key is None else (key, self._curve.criterion.minimize)
        self._curve.sample().require_callback()
        self._note_edits("in run")
        self._nan_results = holding_nan(self._curve.result)

    def _score_trivial(self, entry: Entrant) -> Row | None:
        with self._folder.step(self._combination.objective, "scoring get_one_result"):
            try:
                result = entry.problem.one_result()
                return None if result is None else entry.problem.evaluate(result)[-1]
            except Fault:
                # test_benchmark_objective reports that.
                return None

    def _note(self, curve: Curve) -> bool:
        self._results.append(checksums(curve.result))
        if curve.strategy != "callback":
            # Edits in two runs may cancel out.
            self._note_edits("in run")
            if len(curve.points) == 1:
                self._rewinds.append(bookmark(self._entry.solver))
        undecided = self._goal is not None and self._trivial is not None and not self._wins()
        infeasible = self._losses(_rows(curve))[-1] == math.inf
        return len(curve.points) >= _ENOUGH_POINTS and not (undecided or infeasible)

    def _note_edits(self, when: str) -> None:
        for path in self._entry.edited():
            if path not in self._not_the_solvers:
                self._edits.setdefault(path, when)

    def _losses(self, rows: Iterable[Row]) -> list[float]:
        key, minimize = self._goal or USUAL_GOAL
        values = (row.get(key) for row in rows)
        numbers = (value if isinstance(value, (int, float)) else math.nan for value in values)
        return [number if minimize else -number for number in numbers]

    def _wins(self) -> bool:
        trivial, *losses = self._losses([self._trivial or {}, *_rows(self._curve)])
        return any(loss < trivial for loss in losses)

    def sampling(self) -> str:
        """Getting this far is the test: the curve was sampled from its very first stop value."""
        points = self._curve.points
        return f"It was sampled at {', '.join(f'{point.stop_val:.3g}' for point in points)}."

    def finite(self) -> str:
        """Require no NaN at any point, and a finite value at the last."""
        _require_finite(self._file, self._curve, self._nan_results)
        return "No point is NaN, and the last is finite."

    def _against_trivial(self) -> list[float]:
        """Return the loss of the trivial result and then those of the curve, or raise `Skip`."""
        if self._trivial is None:
            raise Skip("There is no get_one_result to compare with.")
        losses = self._losses([self._trivial, *_rows(self._curve)])
        if math.isnan(losses[0]) or all(map(math.isnan, losses[1:])):
            raise Skip("There is no monitored value to compare.")
        return losses

    def bounded(self) -> str:
        """Require the curve not to run away, to worse than ``get_one_result``."""
        trivial, *losses = self._against_trivial()
        if self._curve.status == "diverged" and trivial < losses[-1] < math.inf:
            before, after = self._curve.points[-2:]
            raise Fault(
                f"{self._file} diverges: the stop values {before.stop_val:.3g} and "
                f"{after.stop_val:.3g} gave "
                f"{_contrast(str(self._curve.criterion.key_to_monitor_), before, after)}."
            )
        return "It does not diverge."

    def improves(self) -> str:
        """Require some point that is better than ``get_one_result``."""
        trivial, *losses = self._against_trivial()
        if self._wins() and self._goal is not None:
            return "It does better than get_one_result."
        if self._goal is None and set(losses) != {trivial}:
            raise Skip("No criterion says whether a higher or a lower value is better.")
        if self._curve.status in ("timeout", "max_runs") and (
            len(losses) < _ENOUGH_POINTS or losses[-1] < min(losses[:-1])
        ):
            raise Skip("It had not caught up with get_one_result when this short curve ended.")
        key, minimize = self._goal or USUAL_GOAL
        best = min(loss for loss in losses if not math.isnan(loss))
        raise Fault(
            f"{self._file} never does better than get_one_result: its best {metric_name(key)} "
            f"up to the stop value {self._curve.points[-1].stop_val:.3g} is "
            f"{best if minimize else -best:.6g}, against {trivial if minimize else -trivial:.6g}."
        )

    def keeps_data(self) -> str:
        """Require the problem to be as it was handed over."""
        if self._edits:
            path, when = next(iter(self._edits.items()))
            raise Fault(
                f"{self._file} edits the data in place: {path} changed {when}. Whatever is run or "
                "scored next gets another problem. Work on a copy."
            )
        return as_far_as_seen("The problem is unchanged.", self._entry.problem.arguments)

    def repeatable(self) -> str:
        """Require a second instance, on the same problem, to draw the same curve."""
        twin = enter(self._folder, self._combination, self._solver, self._point)
        if changed(self._entry.pristine, twin.pristine):
            raise Skip("The data set or the objective does not give the same problem twice.")
        twin.warm_up()
        trivial = self._score_trivial(twin)
        results: list[dict[str, int | None]] = []

        def note(curve: Curve) -> bool:
            results.append(checksums(curve.result))
            return False

        curve = twin.curve(_short_budget(self._folder, len(self._results)), on_point=note).sample()
        pairs = zip(self._curve.points, curve.points, self._results, results, strict=False)
        for first, second, one, other in pairs:
            keys = self._differences(first, second)
            opaque = None in one.values()
            if not keys or (one == other and not opaque):
                continue
            if _numbers(trivial or {}, keys) != _numbers(self._trivial or {}, keys):
                if opaque:
                    raise Skip("The objective does not give the same result the same score twice.")
                # No other test can see this, so to skip would let it pass.
                if hidden := unseen(twin.problem.arguments):
                    raise Fault(
                        f"The problem given to {self._file} is not repeatable: get_one_result got "
                        f"two different scores. Seed whatever makes {hidden}."
                    )
            raise Fault(
                f"{self._file} is not repeatable: at the stop value {first.stop_val:.3g}, two new "
                f"instances gave {_contrast(keys[0], first, second)}. Seed its random numbers, "
                "for instance from self.get_seed(use_repetition=True)."
            )
        return "A second instance gives the same curve."

    def restarts(self) -> str:
        """Require a second ``run`` of the same instance to start from scratch."""
        if self._curve.is_single:
            raise Skip("It is run only once.")
        if self._edits:
            raise Skip("It edits the data, so a second run meets another problem.")
        last = latest = self._curve.points[-1]
        # The second point comes first, since a solver may forget its past at the stop value 0.
        for position, first in reversed(list(enumerate(self._curve.points[:-1][:2]))):
            for _ in range(_RERUNS):
                previous, latest = latest, self._rerun(position)
                if not (keys := self._carried_over(first, previous, latest)):
                    break
            else:
                raise Fault(
                    f"{self._file} resumes from its previous run: the stop value "
                    f"{first.stop_val:.3g} gave {_contrast(keys[0], first, latest)} after a run to "
                    f"{last.stop_val:.3g}. Start from scratch in run, not in set_objective."
                )
        return "A second run starts from scratch."

    def _rerun(self, position: int) -> Point:
        # A seeded generator that moves on from run to run is no memory of the solution.
        self._rewinds[min(position, len(self._rewinds) - 1)]()
        stop_val = self._curve.points[position].stop_val
        return self._entry.curve(_short_budget(self._folder, 1), only=stop_val).sample().points[-1]

    def _carried_over(self, first: Point, previous: Point, again: Point) -> list[str]:
        """Return the metrics that are now where the curve ended, or where the last run did."""
        carried = []
        for key in self._differences(first, again):
            start, now = first.rows[-1][key], again.rows[-1][key]
            end = _numbers(self._curve.points[-1].rows[-1], [key]).get(key, start)
            # Other differences are noise, which is `repeatable`'s business.
            at_the_end = end != start and (now - start) / (end - start) > 0.9
            if at_the_end or now == previous.rows[-1].get(key):
                carried.append(key)
        return carried

    def _differences(self, first: Point, second: Point) -> list[str]:
        """Return the metrics on which two points at one stop value differ beyond rounding."""
        if first.stop_val != second.stop_val:
            return []
        keys = [self._goal[0]] if self._goal else list(first.rows[-1])
        one, other = _numbers(first.rows[-1], keys), _numbers(second.rows[-1], keys)
        apart = [key for key in one if key in other and self._apart(key, one[key], other[key])]
        named = [key for key in apart if self._goal or not clocks.sounds_measured(key)]
        return [key for key in named if key not in self._timings]

    @functools.cached_property
    def _timings(self) -> set[str]:
        """The metrics that change when a new instance meets clocks that run too fast."""
        last = self._curve.points[-1]
        try:
            with clocks.hurried(self._folder.path):
                entry = enter(self._folder, self._combination, self._solver, self._point)
                entry.warm_up()
                budget = Budget(0, None, self._folder.patience)
                row = entry.curve(budget, only=last.stop_val).sample().points[-1].rows[-1]
        except (Fault, Skip):
            return set()
        usual, in_haste = _numbers(last.rows[-1], row), _numbers(row, row)
        return {k for k in usual if clocks.follows_the_clock(usual[k], in_haste.get(k, usual[k]))}

    def _apart(self, key: str, one: float, other: float) -> bool:
        # Near zero, rounding is on the scale of the whole curve.
        sizes = [abs(size) for row in _rows(self._curve) for size in _numbers(row, [key]).values()]
        floor = 1e-4 * TOLERANCE * max(filter(math.isfinite, sizes), default=0.0)
        return not math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=floor)


def _require_finite(file: str, curve: Curve, nan_results: list[str]) -> None:
    """Raise on NaN in the last result or in any point's value, and on a last value of infinity.

    Infinity earlier on is how an objective may mark a start that breaks its constraints.
    """
    main = curve.criterion.key_to_monitor_ or VALUE
    for point in curve.points:
        row = point.rows[-1]
        keys = [main] if main in row else [key for key in row if isinstance(row[key], float)]
        may_be_infinite = point is not curve.points[-1]
        sound = [v for v in _numbers(row, keys).values() if may_be_infinite or math.isfinite(v)]
        if keys and isinstance(row[keys[0]], float) and not sound:
            value = "NaN" if math.isnan(row[keys[0]]) else "infinite"
            raise Fault(
                f"{file}: the objective's {metric_name(keys[0])} is {value} for its result at the "
                f"stop value {point.stop_val:.3g}."
            )
    if nan_results:
        raise Fault(f"{file}: its result {nan_results[0]} holds NaN.")


def _rows(curve: Curve) -> list[Row]:
    return [point.rows[-1] for point in curve.points]


def _numbers(row: Row, keys: Iterable[str]) -> dict[str, float]:
    values = {key: row.get(key) for key in keys}
    return {k: v for k, v in values.items() if isinstance(v, (int, float)) and not math.isnan(v)}


def _contrast(key: str, first: Point, second: Point) -> str:
    return f"the {metric_name(key)} {first.rows[-1][key]:.10g} and then {second.rows[-1][key]:.10g}"


def examine(
    folder: Folder, combination: Combination, solver: Component, goal: Goal | None
) -> dict[str, Outcome]:
    """Return the outcome of each question, by its name. Raise if the solver cannot be sampled."""
    examination = Examination(folder, combination, solver, goal)
    # `restarts` comes before `repeatable`, whose second instance could disturb the first.
    names = ("sampling", "finite", "bounded", "improves", "keeps_data", "restarts", "repeatable")
    return {name: Outcome.of(getattr(examination, name)) for name in names}
