"""What every trial command shares: its outputs, its limits and waivers, and its exit code."""

import contextlib
import functools
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import seatrial
from seatrial._cli import flags, in_starting_folder, say, tell
from seatrial._cli.inputs import given, load_reference
from seatrial._cli.settings import read_limits_and_waivers
from seatrial._console import prints_to_stderr
from seatrial._files import require_writable, write_whole
from seatrial._guard import guard
from seatrial._references import describe_source

if TYPE_CHECKING:
    from seatrial._verdict import Report

_COLOURS = {
    "error": "magenta",
    "fail": "red",
    "warn": "yellow",
    "inconclusive": "cyan",
    "waived": "blue",
    "pass": "green",
}
trial_options = flags.stacked(
    click.option("--html", metavar="FILE", help="Write the report as a page."),
    click.option("--json", metavar="FILE", help="Write it as JSON; - is standard output."),
    click.option("--junit", metavar="FILE", help="Write it as JUnit XML."),
    click.option(
        "--strict", is_flag=True, help="Exit with 1 on a warning or an inconclusive check too."
    ),
    click.option("--register", metavar="NAME", help="Keep the report in the registry."),
    flags.repeatable("--limit", metavar="CHECK=WARN[,FAIL]", help="Change a check's limit."),
    flags.repeatable("--waive", metavar="CHECK[:KEY]=REASON", help="Accept an alarm, and say why."),
    click.option(
        "--jobs", "-j", "n_jobs", metavar="N", type=int, help="Workers to use; -1 is every core."
    ),
    flags.scheduler,
)
_check_option = flags.repeatable(
    "--check", metavar="REF", help="Add your own check, as file.py:name. Repeatable."
)


@dataclass(frozen=True)
class Outputs:
    """Where a trial's report goes."""

    html: str | None = None
    json: str | None = None
    junit: str | None = None
    strict: bool = False
    register: str | None = None

    def __post_init__(self) -> None:
        paths = [path for path in (self.html, self.json, self.junit) if path is not None]
        if "-" in (self.html, self.junit):
            raise ValueError("Only --json can go to standard output. Name a file instead of -.")
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise ValueError("--html, --json and --junit must name different files.")
        for path in paths:
            if path != "-":
                require_writable(path)
        if self.register is not None:
            from seatrial._registry import require_name

            require_name(self.register, argument="--register")

    def spare(self, arguments: Iterable[Any]) -> None:
        """Raise if an output would overwrite a file that an argument or a reference names."""
        outputs = {Path(path).resolve() for path in (self.html, self.json, self.junit) if path}
        for path, name in _inputs(arguments).items():
            if path in outputs:
                raise ValueError(f"{name} is also an input. Name another file to write.")

    def publish(self, report: "Report", *, quiet: bool = False) -> None:
        """Save, print and register the report, in the order that loses least to a failure."""
        from seatrial import _render

        document = report.to_dict()

        def save(path: str | None, form: Callable[[Any], str]) -> None:
            if path is not None and path != "-":
                write_whole(path, form(document))

        def announce() -> None:
            if self.json == "-":
                say(_render.as_json(document))
            elif not quiet:
                show(report)

        def register() -> None:
            if self.register is not None:
                tell(f"Registered as {self.register}, run {report.register(self.register)}.")

        # The stack runs these from the last to the first, each even if an earlier one failed.
        with contextlib.ExitStack() as steps:
            steps.callback(register)
            steps.callback(save, self.html, _render.as_page)
            steps.callback(announce)
            as_junit = functools.partial(_render.as_junit, strict=self.strict)
            steps.callback(save, self.junit, as_junit)
            save(self.json, _render.as_json)

    def exit_code(self, report: "Report") -> int:
        """Return 2 for an error, 1 for a failure, and otherwise 0."""
        doubt = int(self.strict)
        return {"error": 2, "fail": 1, "warn": doubt, "inconclusive": doubt}.get(report.status, 0)


def _inputs(arguments: Iterable[Any]) -> dict[Path, str]:
    """Return the files that arguments or references name, each as it was spelt."""
    values = [x for each in arguments for x in (each if isinstance(each, tuple) else [each])]
    names = [re.sub(r"(?<=\.py):[\w.]+$", "", str(value)) for value in values]
    # isfile, unlike Path, is not upset by text that no path could be.
    return {Path(name).resolve(): name for name in names if os.path.isfile(name)}  # noqa: PTH113


def _withdraw_verdicts(paths: Iterable[str | None], arguments: Iterable[Any], name: str) -> None:
    """Leave no earlier verdict for CI to upload, should this run reach none."""
    from seatrial._verdict.withdrawal import withdraw

    inputs = _inputs(arguments)
    for path in paths:
        # What cannot be written is refused next, once the other files are seen to.
        with contextlib.suppress(OSError):
            if path and path != "-" and Path(path).resolve() not in inputs:
                withdraw(path, "benchmark" if name == "bench" else name)


def show(report: "Report") -> None:
    """Print a report, wrapped and coloured if it goes to a terminal."""
    from seatrial._render import as_text

    def paint(text: str, status: str) -> str:
        return click.style(text, fg=_COLOURS.get(status), bold=True)

    width = max(40, min(110, shutil.get_terminal_size().columns)) if sys.stdout.isatty() else None
    say(as_text(report._for_terminal(), width=width, paint=paint))


@contextlib.contextmanager
def on_trial(name: str, options: dict[str, Any]) -> Iterator[Outputs]:
    """Act on the `trial_options`, and leave `limits`, `waive` and `n_jobs` in their place.

    `name` is the trial's table in ``pyproject.toml``.
    """
    wanted = {key: options.pop(key) for key in Outputs.__dataclass_fields__}
    scheduler = options.pop("scheduler")
    _withdraw_verdicts(map(wanted.get, ("json", "junit", "html")), options.values(), name)
    outputs = Outputs(**wanted)
    outputs.spare(options.values())
    options["limits"], options["waive"] = read_limits_and_waivers(
        name, options.pop("limit"), options["waive"]
    )
    with in_starting_folder(), contextlib.ExitStack() as stack:
        if outputs.json == "-":
            stack.enter_context(prints_to_stderr())
        if scheduler is not None:
            stack.enter_context(seatrial.cluster(scheduler))
        yield outputs


def trial_command(name: str) -> Callable[[Callable[..., "Report"]], flags.Command]:
    """Give a function that tries tables the options of a trial, and publish its report.

    Put it directly above the function, which receives only the options that have a value.
    """

    def decorate(run: Callable[..., "Report"]) -> flags.Command:
        @functools.wraps(run)
        def command(**options: Any) -> None:
            with on_trial(name, options) as outputs, guard():
                if references := options.pop("check"):
                    options["checks"] = [load_reference(each) for each in references]
                report = run(**given(options))
            # The model command's --reference is a group, and it records its own model's source.
            if isinstance(reference := options.get("reference"), str):
                source = describe_source(reference, Path.cwd())
                report = replace(report, provenance={"source": source, **report.provenance})
            outputs.publish(report)
            click.get_current_context().exit(outputs.exit_code(report))

        return flags.stacked(flags.table, _check_option, trial_options)(command)

    return decorate
