"""``seatrial bench``."""

import collections
import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from seatrial._cli import flags, say, tell
from seatrial._cli.trial import on_trial, trial_options
from seatrial._files import require_writable
from seatrial._words import count, printable

if TYPE_CHECKING:
    from seatrial.bench import BenchmarkResults, Run


def _seconds(text: str | float) -> float:
    from seatrial.bench._interface import as_seconds

    try:
        return as_seconds(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.group("bench")
def command() -> None:
    """Test, run and plot benchmarks of solvers. Testing and running execute their code."""
    # `kill` and `timeout` then act as Ctrl-C does, and leave no worker or environment behind.
    # Only the main thread may set a handler.
    with contextlib.suppress(ValueError):
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, previous))


class _TestCommand(click.Command):
    """Takes the flags for environments on either side of ``--``, as the published command does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours: list[str] = []
        cut = args.index("--") if "--" in args else len(args)
        theirs, later = [], iter(args[cut + 1 :])
        for word in later:
            if word in ("--test-env", "--env-name"):
                ours.append(f"{word}={next(later, '')}")
            elif re.fullmatch("--(skip-install|skip-env|recreate|(test-env|env-name)=.*)", word):
                ours.append(word)
            else:
                theirs.append(word)
        for word in args[:cut]:
            # click would find its own -h in "-pno:cacheprovider", and its -j in "-kjacobi".
            (theirs if re.match(r"-[kmoprW].*[hj]", word) else ours).append(word)
        return super().parse_args(ctx, [*ours, "--", *theirs])


@command.command("test", cls=_TestCommand, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="[DIR] [PYTEST_ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--skip-install", "--skip-env", is_flag=True, help="Skip the install tests.")
@click.option("--env-name", metavar="NAME", help="Run all tests in this environment of seatrial's.")
@click.option(
    "--test-env", metavar="NAME", help="Keep the install tests' environment, by this name."
)
@click.option("--recreate", is_flag=True, help="Make the named environments anew.")
@click.option(
    "--timeout",
    metavar="TIME",
    type=_seconds,
    default=45,
    show_default=True,
    help="How long a call into a solver may take.",
)
@click.option("--name", help="The report's title.")
@trial_options
def test_benchmark(skip_install: bool, **options: Any) -> None:
    """Test the data sets, the objective and the solvers in DIR.

    Other arguments, such as -k, -v and -x, go to pytest. So do the exit codes: 0 if nothing
    failed, 1 on failures, 2 if the benchmark does not load or every test skips, 4 for bad
    arguments and 5 if no test is selected.
    """
    from seatrial.bench._interface import run_session

    # The session guards the benchmark's code itself, and prints its own outcomes.
    with on_trial("bench", options) as outputs:
        folder, for_pytest = _find_folder(list(options.pop("arguments")))
        code, report, untested = run_session(
            folder, for_pytest, install=not skip_install, **options
        )
    if report is not None:
        for note in untested:
            tell(note)
        if all(check.status == "skip" for check in report):
            tell("Every test was skipped, so there is no verdict.")
        outputs.publish(report, quiet=True)
        # pytest is content when every test skips.
        code = code or outputs.exit_code(report)
    click.get_current_context().exit(code)


def _find_folder(arguments: list[str]) -> tuple[str, list[str]]:
    """Tell DIR from the values of pytest's flags: it is first, last, or holds a benchmark."""
    for position, word in enumerate(arguments):
        after_k = arguments[position - 1 : position] == ["-k"]
        is_last = position == len(arguments) - 1
        likely = not after_k and _is_folder(word, holding="" if is_last else "objective.py")
        if not word.startswith("-") and (position == 0 or likely):
            return word, arguments[:position] + arguments[position + 1 :]
    return ".", arguments


def _is_folder(word: str, *, holding: str) -> bool:
    # Unlike Path, os.path is not upset by a word that is too long to be a file's name.
    return os.path.exists(f"{word}/{holding}")  # noqa: PTH110


@command.command("run")
@click.argument("folder", metavar="[DIR]", default=".")
@flags.repeatable("--solver", "-s", "solvers", metavar="SELECTOR", help="As 'gd[step=1]'.")
@flags.repeatable("--dataset", "-d", "datasets", metavar="SELECTOR", help="Likewise.")
@flags.repeatable("--objective", "-o", "objectives", metavar="SELECTOR", help="Likewise.")
@click.option("--max-runs", "-n", default=100, show_default=True, help="Points after the first.")
@click.option("--n-repetitions", "-r", type=int, help="By default the number of folds, or else 1.")
@click.option("--timeout", metavar="TIME", type=_seconds, help="For a curve: 100 (s), 10m or 1h.")
@click.option("--no-timeout", is_flag=True, help="Let every curve take its time.")
@click.option("--seed", default=0, show_default=True, help="What get_seed starts from.")
@click.option("--output", metavar="FILE", help="The Parquet file, or a name for one in outputs/.")
@click.option("--html", metavar="FILE", help="Write the convergence curves as a page.")
@click.option("--jobs", "-j", "n_jobs", metavar="N", type=int, help="Workers; -1 is every core.")
@flags.scheduler
@click.option("--max-grid", default=100_000, show_default=True, help="The most runs to accept.")
@click.option("--cache/--no-cache", default=True, help="Keep the runs in which nothing changed.")
@flags.repeatable("--force-solver", "-f", "force", metavar="SELECTOR", help="Run it even so.")
@click.option("--config", metavar="FILE", help="A run file, in YAML. Flags outrank it.")
def run(
    folder: str,
    no_timeout: bool,
    html: str | None,
    scheduler: str | None,
    config: str | None,
    **chosen: Any,
) -> None:
    """Run the solvers in DIR, and save their curves.

    The exit code is 1 if a run crashed, hung or diverged, or if there are no results.
    """
    from seatrial._parallel import cluster
    from seatrial.bench import read_run_file, run_benchmark

    context = click.get_current_context()
    given = {
        name: value
        for name, value in chosen.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    if no_timeout and "timeout" in given:
        raise ValueError("Give --timeout or --no-timeout, not both.")
    if html is not None:
        require_writable(html)
    options = {"cache": True, **(read_run_file(config) if config else {}), **given}
    options |= {"timeout": None} if no_timeout else {}
    with contextlib.nullcontext() if scheduler is None else cluster(scheduler):
        results = run_benchmark(folder, on_run=_show, **options)
    _sum_up(results)
    if html is not None:
        results.save_page(html)
        say(printable(f"The curves are in {html}."))
    for title, statuses in {
        "Crashed or hung": ("crashed", "hung"),
        "Diverged": ("diverged",),
    }.items():
        failed = (run for run in results.failures if run.status in statuses)
        if names := dict.fromkeys(run.solver or run.dataset or run.objective for run in failed):
            tell(f"{title}: {', '.join(names)}.")
    if results.path is None and not results.failures:
        tell("No run left any result.")
    context.exit(int(bool(results.failures) or results.path is None))


def _show(ended: "Run", status: str | None = None) -> None:
    names = " | ".join(filter(None, (ended.dataset, ended.objective, ended.solver)))
    again = f", repetition {ended.repetition}" if ended.repetition else ""
    kept = " (cached)" if ended.cached else ""
    reason = f"\n{'':10}{ended.detail}" if ended.detail else ""
    say(printable(f"{status or ended.status:10}{names}{again}{kept}{reason}"))


def _sum_up(results: "BenchmarkResults") -> None:
    for each in results.runs:
        if each.wrong:
            _show(each, "wrong")
    statuses = collections.Counter(each.status for each in results.runs)
    tally = ", ".join(f"{number} {status}" for status, number in statuses.items())
    kept = sum(each.cached for each in results.runs)
    from_cache = f" {kept:,} came from the cache." if kept else ""
    say(f"{count(len(results.runs), 'run')}: {tally}.{from_cache}")
    if results.path is not None:
        say(printable(f"The results are in {results.path}."))


@command.command("plot")
@click.argument("files", metavar="RESULTS.parquet...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="What to judge by; by default what is monitored.")
@click.option(
    "--minimize/--maximize", default=None, help="Which way is better, if the results do not show."
)
@click.option(
    "--x",
    "--x-axis",
    "x",
    metavar="NAME",
    default="time",
    show_default=True,
    help="The x axis: time, stop_val or a metric.",
)
@click.option("--html", metavar="FILE", help="The page; by default beside the first file.")
def plot(files: tuple[str, ...], html: str | None, **choices: Any) -> None:
    """Draw saved results, and say who wins. This runs no code of the benchmark's."""
    from seatrial.bench import read_results

    page = html or f"{files[0].removesuffix('.parquet')}.html"
    require_writable(page)
    if any(Path(page).resolve() == Path(file).resolve() for file in files):
        raise ValueError(f"The page would replace the results in {page}. Name another file.")
    read_results(*files).save_page(page, **choices)
    say(printable(f"The curves are in {page}."))


@command.command("init")
@click.argument("folder", metavar="DIR", type=Path)
def init(folder: Path) -> None:
    """Start a benchmark in DIR, as a copy of the small one that comes with seatrial."""
    from seatrial._demo.bench import copy_starter

    copy_starter(folder)
    # Single quotes mean nothing to cmd.exe.
    spell = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    tell(f"Made {folder}. Next: seatrial bench test {spell([str(folder)])}")
