"""The ``seatrial`` command. Heavy libraries are imported inside commands, so that help is quick."""

import contextlib
import errno
import importlib
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import click

from seatrial import __version__
from seatrial._addresses import hide_credentials
from seatrial._console import encodable, is_closed_pipe, tolerate_any_text
from seatrial._errors import describe_exception
from seatrial._guard import keeping_exit_code
from seatrial._options import spelt_as_flags
from seatrial._words import printable

_COMMANDS = (
    "demo",
    "model",
    "monitor",
    "strategy",
    "backtest",
    "causality",
    "estimator",
    "bench",
    "table",
    "runs",
    "report",
)
_TAKE_MANY_FILES = frozenset({"strategy", "bench", "report"})
_INTERRUPTED = 130
_STARTING_FOLDER = "seatrial.starting_folder"


class _FrontDoor(click.Group):
    """Loads each command from its own module, and turns exceptions into one message."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        tolerate_any_text()
        # On Windows click expands even a quoted pattern, which would make several tables of one.
        options.setdefault("windows_expand_args", not _TAKE_MANY_FILES.isdisjoint(sys.argv[1:2]))
        return super().main(*arguments, **options)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Not in `main`, which test runners call in a process that is not the command's own.
        with keeping_exit_code():
            return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), spelt_as_flags(_find_flag):
                warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        # The guard lets an exit through only from the handler of a signal.
        except (KeyboardInterrupt, click.Abort, SystemExit):
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            if is_closed_pipe(error):
                # By this number click knows to end quietly.
                raise BrokenPipeError(errno.EPIPE, "The reader has gone") from error
            if os.environ.get("SEATRIAL_TRACEBACK"):
                raise
            tell(f"Error: {_explain(error)}")
            ctx.exit(2)


def _find_flag(keyword: str) -> str | None:
    """Return the running command's flag for a keyword of the Python interface."""
    context, alike = click.get_current_context(silent=True), f"--{keyword.replace('_', '-')}"
    params = context.command.params if context else []
    flags = {each.name: each.opts[0] for each in params if isinstance(each, click.Option)}
    return alike if any(alike in each.opts for each in params) else flags.get(keyword)


def in_starting_folder() -> "contextlib.chdir[Path]":
    """Return to the folder that the command's paths start from, for the length of a block.

    The user's code may have left it, and may count on staying where it went. The first call, which
    comes before any such code, notes the folder.
    """
    meta = click.get_current_context().meta
    if _STARTING_FOLDER not in meta:
        meta[_STARTING_FOLDER] = Path.cwd()
    return contextlib.chdir(meta[_STARTING_FOLDER])


def say(text: str = "") -> None:
    """Print a line on standard output."""
    # Left to itself, click writes UTF-8 to a stream that was declared to be ASCII.
    click.echo(encodable(text))


def tell(message: str) -> None:
    """Print a line for the user on standard error."""
    click.echo(encodable(printable(hide_credentials(message)), sys.stderr), err=True)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, (ValueError, TypeError, OSError, ImportError, RuntimeError)):
        return str(error)
    return describe_exception(error)


@click.group("seatrial", cls=_FrontDoor, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="seatrial")
def main() -> None:
    """Put quantitative work on trial, and get one verdict with its evidence.

    A trial exits with 0 if it passes, 1 if a check fails, and 2 on bad input or if a check
    could not run.
    """
