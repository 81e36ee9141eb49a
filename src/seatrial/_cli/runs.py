"""``seatrial runs``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import seatrial
from seatrial._cli import flags, say, tell
from seatrial._cli.trial import Outputs, show
from seatrial._files import write_whole
from seatrial._words import as_columns, one_line

if TYPE_CHECKING:
    from seatrial._registry import Entry, Experiment

_HEADINGS = ("RUN ID", "REGISTERED (UTC)", "STATUS", "TEST", "NAME", "ON TRIAL")
_MOST_FIGURES = 3


@click.group("runs")
def command() -> None:
    """List, show, export and delete registered verdicts.

    The registry is the one that MLFLOW_TRACKING_URI names, or else .seatrial/ in this folder.
    """


_choosing_runs = flags.stacked(
    click.argument("name", required=False),
    click.option("--run-id", metavar="ID", help="One run, as list shows it."),
    click.option(
        "--suite", metavar="NAME", help="Use this TestSuite's results instead of the verdicts."
    ),
)
_all_option = click.option(
    "--all", "every", is_flag=True, help="Every run of NAME, not only the latest."
)


@command.command("list")
@_choosing_runs
def list_runs(name: str | None, run_id: str | None, suite: str | None) -> None:
    """List every run, or those of NAME, newest first."""
    experiment = _experiment(suite)
    entries = experiment.entries(name) if run_id is None else [experiment.find(name, run_id)]
    if entries:
        figures = "FIGURES" if any(entry.metrics for entry in entries) else ""
        say(as_columns([(*_HEADINGS, figures), *map(_cells, entries)]))
    else:
        tell(experiment.say_empty(name))


@command.command("show")
@_choosing_runs
def show_run(name: str | None, run_id: str | None, suite: str | None) -> None:
    """Print the latest run of NAME."""
    experiment = _experiment(suite)
    [entry] = _choose(experiment, name, run_id)
    document = experiment.load(entry)
    tell(f"{entry.name}, run {entry.run_id}, registered {entry.when} UTC.")
    if entry.description:
        tell(entry.description)
    if entry.kind == "report":
        show(seatrial.Report.from_dict(document))
    else:
        say(repr(seatrial.ValidationResult.from_dict(document)))


@command.command("export")
@_choosing_runs
@_all_option
@click.option("--html", metavar="FILE", help="The page. With no --json, it is report.html.")
@click.option("--json", metavar="FILE", help="One run's document; - is standard output.")
def export_runs(
    name: str | None,
    run_id: str | None,
    suite: str | None,
    every: bool,
    html: str | None,
    json: str | None,
) -> None:
    """Write the latest run of NAME, or with no NAME every run, as one offline page."""
    from seatrial._json import dumps
    from seatrial._registry import export_page

    if html is None and json is None:
        html = "report.html"
    Outputs(html=html, json=json)  # Refuses what cannot be written, before any work.
    experiment = _experiment(suite)
    entries = _choose(experiment, name, run_id, every=every or (name is None and run_id is None))
    if json is not None and len(entries) > 1:
        raise click.UsageError("--json holds one run. Choose it by NAME or --run-id.")
    if json == "-":
        say(dumps(experiment.load(entries[0])))
    elif json is not None:
        write_whole(json, dumps(experiment.load(entries[0])))
    if html is not None:
        write_whole(html, export_page(experiment, entries))
        tell(f"The evidence is in {html}.")


@command.command("delete")
@_choosing_runs
@_all_option
def delete_runs(name: str | None, run_id: str | None, suite: str | None, every: bool) -> None:
    """Delete the latest run of NAME. MLflow can restore it."""
    if every and name is None:
        raise click.UsageError("--all needs a NAME.")
    experiment = _experiment(suite)
    for entry in _choose(experiment, name, run_id, every=every):
        experiment.delete(entry)
        say(f"Deleted {one_line(entry.name)}, run {entry.run_id}.")


def _experiment(suite: str | None) -> "Experiment":
    from seatrial._registry import REPORTS, Experiment

    return Experiment(REPORTS if suite is None else suite)


def _choose(
    experiment: "Experiment", name: str | None, run_id: str | None, *, every: bool = False
) -> list["Entry"]:
    if every and run_id is not None:
        raise click.UsageError("Give --all or --run-id, not both.")
    if not every and name is None and run_id is None:
        raise click.UsageError("Give a NAME or --run-id. `seatrial runs list` shows them.")
    # Where there is nothing, find raises with the reason.
    return (every and experiment.entries(name)) or [experiment.find(name, run_id)]


def _cells(entry: "Entry") -> Sequence[str]:
    from seatrial._render.headlines import headlines

    figures = [f"{each.label} {each.value}" for each in headlines(entry.metrics)[:_MOST_FIGURES]]
    cells = (entry.run_id, entry.when, entry.status or "-", entry.test, entry.name, entry.on_trial)
    return [one_line(cell) for cell in (*cells, ", ".join(figures))]
