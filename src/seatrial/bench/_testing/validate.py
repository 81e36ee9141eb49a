"""The verdict on a benchmark."""

import dataclasses
import hashlib
from collections.abc import Sequence

from seatrial._files import StrPath
from seatrial._progress import track
from seatrial._verdict import (
    Check,
    Declaration,
    Limits,
    Report,
    Status,
    Summary,
    Trial,
    Waiver,
    Waivers,
)
from seatrial._words import count
from seatrial.bench import _config
from seatrial.bench._benchmark import Benchmark, left_aside
from seatrial.bench._testing import hooks
from seatrial.bench._testing.cases import BenchmarkCase
from seatrial.bench._testing.suite import BenchmarkSuite, Options
from seatrial.bench._worker.messages import PATIENCE, Outcome

_OUTPUT_KEPT = 2000
_RUN = "test_solver_run"


def validate_benchmark(
    path: StrPath,
    *,
    install: bool = False,
    env_name: str | None = None,
    test_env: str | None = None,
    recreate: bool = False,
    timeout: float = PATIENCE,
    name: str | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Test a benchmark's data sets, objective and solvers. This runs the benchmark's code.

    Parameters
    ----------
    path : path
        The folder that holds ``objective.py``.
    install : bool, default=False
        Also install each data set and solver into a fresh environment.
    env_name : str, optional
        Run all the tests in seatrial's environment of this name, which is made if need be.
    test_env : str, optional
        Run the install tests in the environment of this name, and keep it for next time.
    recreate : bool, default=False
        Make the named environments anew.
    timeout : float, default=45
        The seconds after which a call into a solver counts as a hang.
    name : str, optional
        The report's title. By default, the name of the folder.
    limits : mapping, optional
        As for every trial. No test of a benchmark has a limit to set.
    waive : mapping of str to str, optional
        The reason to accept a failure, by test id.
    n_jobs : int, optional
        The number of files to test at once.

    Returns
    -------
    Report
        One check for each test id, such as ``test_solver_run[gd-simulated]``.

    Raises
    ------
    OSError, ValueError
        If ``objective.py`` is absent, or it or ``test_config.py`` does not import.

    Notes
    -----
    ``pip::`` requirements and common packages such as numba get a virtual environment, made by uv
    or else venv. Anything else, or a ``python_version`` that yours does not meet, needs micromamba,
    mamba or conda, with conda-forge. Without one the test skips, though a script is tried in the
    virtual environment. No requirement meets a shell.

    Each environment has Python 3.10 or later, numpy, scipy, pandas and the requirements of the
    objective and its test data sets, but no compiler. A named one lives in
    ``seatrial/environments/`` under ``XDG_CACHE_HOME`` or ``~/.cache``.

    Examples
    --------
    >>> import subprocess, sys, tempfile
    >>> from seatrial import validate_benchmark
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = subprocess.run([sys.executable, "-m", "seatrial", "bench", "init", folder])
    ...     report = validate_benchmark(folder)
    >>> print(report["test_solver_optimum[newton-Simulated]"].status)
    pass
    """
    with BenchmarkSuite.open(
        path, Options(install, env_name, test_env, recreate, timeout)
    ) as suite:
        trial = open_trial(suite, limits, waive)
        suite.spread(suite.cases, n_jobs)
        decided = []
        for case in track(suite.cases, "Testing"):
            decided.append((case, suite.decide(case)))
            if (sequel := suite.sequel(case)) is not None:
                decided.append((sequel, suite.decide(sequel)))
        return report_on(suite, trial, decided, name)


def open_trial(suite: BenchmarkSuite, limits: Limits | None, waive: Waivers | None) -> Trial:
    """Check the limits and waivers against the trial's ids."""
    ids = [case.id for case in (*suite.cases, *suite.possible_sequels)]
    return Trial("benchmark", map(Declaration, ids), limits=limits, waive=waive)


def untested(suite: BenchmarkSuite, decided: Sequence[tuple[BenchmarkCase, Outcome]]) -> list[str]:
    """Name the files whose code no test ran, which a pass says nothing about."""
    components = (*suite.benchmark.datasets, *suite.benchmark.solvers)
    notes = left_aside(suite.benchmark.path)
    if absent := [each.file for each in components if each.failure is not None]:
        notes.append(f"These files are not installed, so they were not run: {', '.join(absent)}.")
    runs = [(case.file, outcome.status) for case, outcome in decided if case.test.name == _RUN]
    accounted = {file for file, status in runs if status != "skip"}.union(absent)
    if skipped := dict.fromkeys(file for file, _ in runs if file not in accounted):
        notes.append(f"{_RUN} skips these solvers, so they were not run: {', '.join(skipped)}.")
    return notes


def report_on(
    suite: BenchmarkSuite,
    trial: Trial,
    decided: Sequence[tuple[BenchmarkCase, Outcome]],
    name: str | None,
) -> Report:
    """Return the report on the cases that were decided."""
    benchmark = suite.benchmark
    notes = untested(suite, decided)
    if left_out := len({case.id for case in suite.cases} - {case.id for case, _ in decided}):
        notes.append(f"{count(left_out, 'test')} of {len(suite.cases):,} did not run.")
    provenance = {
        "objective": benchmark.objective.name,
        "options": dataclasses.asdict(suite.options),
        "sha256": _digests(benchmark),
    }
    checks = _unless_no_solver_ran([_as_check(case, outcome) for case, outcome in decided])
    return trial.report(checks, Summary(name or benchmark.path.name, provenance, notes))


def _unless_no_solver_ran(checks: list[Check]) -> list[Check]:
    """Keep the tests of names and imports from passing a benchmark whose solvers all skip."""
    runs = {check.name: check for check in checks if check.name.startswith(f"{_RUN}[")}
    skipped = {check.name for check in checks if check.status is Status.SKIP}
    # If every test skips, the report is an error already.
    if not skipped.issuperset(runs) or len(skipped) == len(checks):
        return checks
    return [
        dataclasses.replace(
            check, status=Status.INCONCLUSIVE, detail=f"No solver was run. {check.detail}"
        )
        if check.name in runs
        else check
        for check in checks
    ]


def _digests(benchmark: Benchmark) -> dict[str, str]:
    """Return the hash of each file that decides the verdict."""
    root = benchmark.path
    components = (benchmark.objective, *benchmark.datasets, *benchmark.solvers)
    paths = [root / each.file for each in components]
    paths += [root / _config.FILE, root / hooks.FILE, *sorted(root.glob("benchmark_utils/**/*.py"))]
    return {
        path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in paths
        if path.is_file()
    }


def _as_check(case: BenchmarkCase, outcome: Outcome) -> Check:
    evidence = {"file": case.file}
    if outcome.status == "fail":
        shown = {"traceback": outcome.trace, "output": outcome.output[-_OUTPUT_KEPT:]}
        evidence |= {name: text for name, text in shown.items() if text}
    expected = outcome.status == "xfail"
    return Check(
        case.id,
        Status.WAIVED if expected else Status(outcome.status),
        "test_config.py expects it to fail, so it was not run." if expected else outcome.detail,
        evidence=evidence,
        method=case.test.method,
        waiver=Waiver(outcome.detail, Status.FAIL) if expected else None,
    )
