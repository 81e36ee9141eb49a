"""Every test, in the order in which they run: the ten published ones, and then our own."""

import collections
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from seatrial.bench._benchmark import OBJECTIVE, Benchmark
from seatrial.bench._child import Crash
from seatrial.bench._config import read_config
from seatrial.bench._requirements import declared_by, excuse_import
from seatrial.bench._testing.cases import BenchmarkCase, CaseRunner, Test
from seatrial.bench._testing.installer import install_script
from seatrial.bench._testing.optimum import follow_up, solver_optimum
from seatrial.bench._worker import further, published
from seatrial.bench._worker.messages import Fault, Skip, spelling

_ON_GRID = ("finite", "keeps_data", "repeatable")


def _dataset_class(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(published.dataset_class, runner.component(case))


def _install(runner: CaseRunner, case: BenchmarkCase) -> str:
    if runner.installer is None:
        raise Skip("Install tests are off.")
    component = runner.component(case)
    try:
        return runner.installer.try_out(component)
    finally:
        if component.failure is not None and runner.installer.is_home_to(runner.child):
            runner.reload()


def _get_data(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(published.get_data, runner.usable(runner.component(case)))


def _objective(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(published.objective, runner.combination(case))


def _config(runner: CaseRunner, case: BenchmarkCase) -> str:
    try:
        return "It is valid." if read_config(runner.benchmark.path) else "There are no settings."
    except ValueError as error:
        raise Fault(str(error)) from None


def _solver_class(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(published.solver_class, runner.component(case))


def _install_api(runner: CaseRunner, case: BenchmarkCase) -> str:
    command = runner.component(case).literals.get("install_cmd", "conda")
    if command not in (None, "conda", "shell"):
        raise Fault(f"{case.file}: install_cmd must be None, 'conda' or 'shell', not {command!r}.")
    return f"install_cmd is {command!r}."


def _criterion(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(
        published.stopping_criterion, runner.combination(case), runner.component(case)
    )


def _run(runner: CaseRunner, case: BenchmarkCase) -> str:
    solver = runner.usable(runner.component(case))
    return runner.child.call(published.solver_run, runner.combination(case), solver)


def _never_runs(runner: CaseRunner, case: BenchmarkCase) -> str:
    raise Fault(
        f"{case.file} is never tested: its skip turns down every test configuration. Give it one "
        "that it accepts, in its test_config or in the data set's test_parameters."
    )


def _structure(runner: CaseRunner, case: BenchmarkCase) -> str:
    benchmark = runner.benchmark
    benchmark.require_version()
    for folder, components in (("datasets", benchmark.datasets), ("solvers", benchmark.solvers)):
        if not components:
            raise Fault(f"{folder}/ has no Python file, so there is nothing to run.")
    return "It has data sets and solvers."


def _unique_names(runner: CaseRunner, case: BenchmarkCase) -> str:
    files = collections.defaultdict(list)
    for component in (*runner.benchmark.datasets, *runner.benchmark.solvers):
        files[component.kind, spelling(component.name)].append(component)
    clashes = [
        f"{' and '.join(each.file for each in same)} have the same name, {same[0].name!r}"
        for same in files.values()
        if len(same) > 1
    ]
    if clashes:
        raise Fault(f"{'; '.join(clashes)}. Their results could not be told apart.")
    return "No two solvers, and no two data sets, have the same name."


def _imports(runner: CaseRunner, case: BenchmarkCase) -> str:
    component = runner.component(case)
    if component.failure is None:
        return "It imports."
    groundwork = runner.benchmark.groundwork(component if component.kind == "solver" else None)
    raise Skip(excuse_import(component, groundwork, runner.packages))


def _requirements(runner: CaseRunner, case: BenchmarkCase) -> str:
    component = runner.component(case)
    named = [each.text for each in declared_by(component)]
    if script := install_script(runner.benchmark.path, component):
        named.append(script.name)
    return f"It needs {', '.join(named) or 'nothing'}."


def _dataset_repeatable(runner: CaseRunner, case: BenchmarkCase) -> str:
    dataset = runner.usable(runner.component(case))
    in_use = any(
        dataset in runner.benchmark.groundwork(each) for each in (None, *runner.benchmark.solvers)
    )
    # Whoever leaves out test_dataset_get_data does so to avoid a download.
    if not in_use and f"{case.test.follows}{case.suffix}" not in runner.outcomes:
        raise Skip(f"{case.test.follows} was not selected for it.")
    return runner.child.call(further.dataset_repeatable, dataset)


def _objective_repeatable(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(further.objective_repeatable, runner.combination(case))


def _strategy(runner: CaseRunner, case: BenchmarkCase) -> str:
    return runner.child.call(
        further.solver_strategy, runner.benchmark.objective, runner.component(case)
    )


def _answer(question: str, runner: CaseRunner, case: BenchmarkCase) -> str:
    try:
        outcome = runner.examination(case)[question]
    except Fault:
        if question != "sampling" and f"test_solver_sampling{case.suffix}" in runner.outcomes:
            raise Skip("test_solver_sampling does not pass.") from None
        raise
    if outcome.status == "fail":
        raise Fault(outcome.detail, outcome.trace)
    if outcome.status == "skip":
        raise Skip(outcome.detail)
    return outcome.detail


def _improves(runner: CaseRunner, case: BenchmarkCase) -> str:
    _answer("bounded", runner, case)
    try:
        return _answer("improves", runner, case)
    except Fault as fault:
        return follow_up(runner, case, fault)


def _grid(runner: CaseRunner, case: BenchmarkCase) -> str:
    solver = runner.usable(runner.component(case))
    sampling = runner.outcomes.get(f"test_solver_sampling{case.suffix}")
    if sampling is not None and sampling.status == "fail":
        raise Skip("test_solver_sampling fails.")
    # What failed at the first setting, or was excused there, is not reported a second time.
    earlier = {name: runner.outcomes.get(f"test_solver_{name}{case.suffix}") for name in _ON_GRID}
    questions = [name for name, first in earlier.items() if first is None or first.status == "pass"]
    settings: list[str] = []
    runner.child.on_event = lambda kind, setting: settings.append(setting)
    try:
        goal = runner.benchmark.goal
        return runner.child.call(
            further.solver_grid, runner.combination(case), solver, goal, questions
        )
    except Crash as crash:
        if settings:
            crash.args = (f"With {settings[-1]}, {crash}",)
        raise


def _after_run(
    name: str, body: Callable[[CaseRunner, BenchmarkCase], str] | None, method: str
) -> Test:
    body = body or functools.partial(_answer, name)
    return Test(f"test_solver_{name}", "solver and dataset", body, method, "test_solver_run")


_INSTALLS = "Import the file in a fresh environment, after installing its requirements if need be."
_IMPORTS = "Import the file, and see whether a requirement that is absent explains any failure."
_DECLARES = "Read its requirements, and look for its install script."

IMPROVES = _after_run("improves", _improves, "Compare its curve with the score of get_one_result.")
OPTIMUM = _after_run(
    "optimum",
    solver_optimum,
    "If it settles behind another solver, take a small step towards that one's result.",
)
PUBLISHED = (
    Test("test_dataset_class", "dataset", _dataset_class, "Look for a name and get_data."),
    Test("test_dataset_install", "dataset", _install, _INSTALLS),
    Test("test_dataset_get_data", "dataset", _get_data, "Call get_data, and expect a dict."),
    Test("test_benchmark_objective", "objective", _objective, "Score get_one_result."),
    Test("test_benchmark_config_validity", "benchmark", _config, "Read config.yml."),
    Test("test_solver_class", "solver", _solver_class, "Look at its name, strategy and criterion."),
    Test("test_solver_install_api", "solver", _install_api, "Look at install_cmd."),
    Test("test_solver_install", "solver", _install, _INSTALLS),
    Test(
        "test_solver_stopping_criterion",
        "solver and dataset",
        _criterion,
        "Look for the monitored metric in the score of get_one_result.",
    ),
    Test("test_solver_run", "solver and dataset", _run, "Run it briefly, and score the result."),
)
FURTHER = (
    Test("test_benchmark_structure", "benchmark", _structure, "Look at its folders and version."),
    Test("test_benchmark_unique_names", "benchmark", _unique_names, "Compare the names."),
    Test("test_objective_requirements", "benchmark", _requirements, _DECLARES),
    Test(
        "test_objective_repeatable",
        "objective",
        _objective_repeatable,
        "Pose the problem twice, and compare.",
        "test_benchmark_objective",
    ),
    Test("test_dataset_imports", "dataset", _imports, _IMPORTS),
    Test("test_dataset_requirements", "dataset", _requirements, _DECLARES),
    Test(
        "test_dataset_repeatable",
        "dataset",
        _dataset_repeatable,
        "Load the data twice, and compare.",
        "test_dataset_get_data",
    ),
    Test("test_solver_imports", "solver", _imports, _IMPORTS),
    Test("test_solver_requirements", "solver", _requirements, _DECLARES),
    Test(
        "test_solver_strategy",
        "solver",
        _strategy,
        "Compare its strategy with its criterion's.",
        "test_solver_class",
    ),
    _after_run("sampling", None, "Sample a short curve as a real run does, from its first point."),
    _after_run("finite", None, "Look for NaN along a short curve, and for infinity at its end."),
    IMPROVES,
    _after_run("keeps_data", None, "Compare checksums of the problem before and after each run."),
    _after_run("repeatable", None, "Compare the curves of two new instances."),
    _after_run("restarts", None, "Run one instance again, and compare with its first curve."),
    _after_run("grid", _grid, "At its other settings, look for NaN, edits and randomness."),
    OPTIMUM,
)
# This one has no case until a solver has turned down all its test data sets.
NEVER_RUNS = Test("test_solver_run", "solver", _never_runs, "Ask its skip about each test problem.")


def is_install(test: Test) -> bool:
    """Tell whether a test needs a fresh environment."""
    return test.body is _install


def list_cases(benchmark: Benchmark, test: Test) -> list[BenchmarkCase]:
    """Return a test's cases, with the ids that pytest's own parametrisation would give them."""
    subjects = list(_subjects(benchmark, test))
    ids = [words.encode("unicode_escape").decode() for _, words in subjects]
    repeats = {name for name, count in collections.Counter(ids).items() if count > 1}
    seen: collections.Counter[str] = collections.Counter()
    cases = []
    for (case, _), name in zip(subjects, ids, strict=True):
        ordinal = f"{'_' * name[-1:].isdigit()}{seen[name]}" if name in repeats else ""
        seen[name] += 1
        cases.append(replace(case, suffix=f"[{name}{ordinal}]" if name else ""))
    return cases


def _subjects(benchmark: Benchmark, test: Test) -> Iterator[tuple[BenchmarkCase, str]]:
    match test.scope:
        case "benchmark":
            yield BenchmarkCase(test, OBJECTIVE), ""
        case "objective":
            for name in benchmark.test_dataset_names():
                yield BenchmarkCase(test, OBJECTIVE, name), name
        case "dataset" | "solver":
            for each in benchmark.datasets if test.scope == "dataset" else benchmark.solvers:
                yield BenchmarkCase(test, each.file), each.name.lower()
        case "solver and dataset":
            for solver in benchmark.solvers:
                for name in benchmark.test_dataset_names(solver):
                    yield BenchmarkCase(test, solver.file, name), f"{solver.name.lower()}-{name}"
