"""The further tests that each take a call of their own. Each returns what it saw."""

import contextlib
import json
import sys
from pathlib import Path

from seatrial.bench._api.grid import label
from seatrial.bench._worker.configuration import configurations, pose
from seatrial.bench._worker.examination import Examination
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Combination, Component, Fault, Goal, Skip
from seatrial.bench._worker.published import dataset_data
from seatrial.bench._worker.sampling import require_agreement
from seatrial.bench._worker.values import as_far_as_seen, differing, unseen

_MOST_SETTINGS = 16


def dataset_repeatable(folder: Folder, dataset: Component) -> str:
    """Require two instances of a data set to give the same data."""
    data = dataset_data(folder, dataset)
    if keys := differing(data, dataset_data(folder, dataset)):
        raise Fault(
            f"{dataset.file} is not repeatable: two calls of get_data gave different {keys[0]}. "
            "Seed its random numbers, for instance from self.get_seed()."
        )
    return as_far_as_seen("Two calls give the same data.", data)


def objective_repeatable(folder: Folder, combination: Combination) -> str:
    """Require two instances of the objective to pose the same problem on the same data."""
    configuration = next(configurations(folder, combination))
    first = pose(folder, combination, configuration)
    second = pose(folder, combination, configuration)
    if differing(first.data, second.data):
        raise Skip("The data set does not give the same data twice.")
    if keys := differing(first.arguments, second.arguments):
        if hidden := unseen(first.data):
            raise Fault(
                f"{combination.dataset.file} or {combination.objective.file} is not repeatable: "
                f"get_objective gave different {keys[0]} twice, and what is inside {hidden} "
                "cannot be compared. Seed the random numbers of both."
            )
        raise Fault(
            f"{combination.objective.file} is not repeatable: on the same data, get_objective gave "
            f"different {keys[0]} twice. Seed its splits and its random numbers."
        )
    return as_far_as_seen("The same data give the same problem.", first.arguments)


def solver_strategy(folder: Folder, objective: Component, solver: Component) -> str:
    """Require a solver and its criterion to name the same strategy."""
    strategy = require_agreement(solver.file, folder.class_of(solver), folder.class_of(objective))
    return f"Its strategy is {strategy!r}."


def solver_grid(
    folder: Folder,
    combination: Combination,
    solver: Component,
    goal: Goal | None,
    questions: list[str],
) -> str:
    """Ask an `Examination`'s `questions` again at the other points of a solver's grid."""
    grid = folder.grid(solver)
    pinned = next(configurations(folder, combination)).solver
    # The other tests took the first point, unless a constructor has defaults of its own.
    tested = folder.build(solver, pinned)
    seen = {repr({**{name: getattr(tested, name) for name in grid.first}, **pinned})}
    ran, faults = 0, []
    for point in grid if grid.size <= _MOST_SETTINGS else grid.one_at_a_time(_MOST_SETTINGS):
        if (chosen := repr(point | pinned)) in seen:
            continue
        seen.add(chosen)
        setting = label("", point | pinned)[1:-1]
        folder.watch.send("setting", setting)
        try:
            examination = Examination(folder, combination, solver, goal, point)
            for question in questions:
                with contextlib.suppress(Skip):
                    getattr(examination, question)()
            ran += 1
        except Fault as fault:
            faults.append(Fault(f"With {setting}, {fault}", fault.trace))
        except Skip:
            continue
    if faults:
        others = f" {len(faults) - 1} more of its settings fail." if faults[1:] else ""
        raise Fault(f"{faults[0]}{others}", faults[0].trace)
    if not ran:
        raise Skip("Its grid has no other setting that it accepts.")
    return f"It runs at {ran} more of its {grid.size:,} settings."


def installed_packages(folder: Folder) -> dict[str, str]:
    """Return the version of each package here, by its pip name and by its conda name."""
    import importlib.metadata

    found = {each.name: each.version for each in importlib.metadata.distributions() if each.name}
    for path in Path(sys.prefix, "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        found[record["name"]] = record["version"]
    return found
