"""The one guard around users' code, which may fail but never end the run."""

import functools
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn, ParamSpec, TypeVar

from seatrial._autolog import unlogged
from seatrial._errors import describe_exception

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Ordinary exceptions that click or pytest would obey, as (package, class). They are matched by
# name so that neither is imported.
_ORDERS_TO_STOP = {
    ("builtins", "BrokenPipeError"),
    ("click", "Abort"),
    ("click", "ClickException"),
    ("click", "Exit"),
    ("_pytest", "Exit"),
    ("unittest", "SkipTest"),
}
_NO_VERDICT = 2

_end_process = os._exit
# The process and thread of each guard that is open.
_open: list[tuple[int, int]] = []
# By process, the exit code that a command has earned so far.
_earned: dict[int, int] = {}


class ExitAttempt(RuntimeError):
    """Users' code tried to end the run. No fallback, probe or waiver may pass over this."""


@contextmanager
def guard(failure: str | None = None, kind: type[Exception] = ValueError) -> Iterator[None]:
    """Run users' code, and turn any attempt to end the run into an `ExitAttempt`.

    Its ordinary exceptions pass as they are or, given the opening words of a `failure`, become
    a `kind` of error that names the user's line. Ctrl-C always interrupts. MLflow's autologging
    is paused, since a trial's many fits would overwrite the figures of the user's own.

    Examples
    --------
    >>> with guard("Cannot fit"):
    ...     sys.exit(0)
    Traceback (most recent call last):
    seatrial._guard.ExitAttempt: Cannot fit: the code tried to end the run with SystemExit: 0...
    """
    here = os.getpid(), threading.get_ident()
    _open.append(here)
    os._exit = _exit
    try:
        with unlogged():
            yield
    except ExitAttempt:
        raise
    except BaseException as error:
        # A child that the code forked must end, not carry on with a copy of the trial.
        if _is_interruption(error) or os.getpid() != here[0]:
            raise
        if _ends_the_run(error):
            # Code that answers Ctrl-C with sys.exit() was still interrupted.
            if isinstance(error.__context__, KeyboardInterrupt):
                raise error.__context__ from None
            opening = f"{failure}: the" if failure else "The"
            reason = describe_exception(error)
            raise ExitAttempt(f"{opening} code tried to end the run with " + reason) from error
        if failure is None:
            raise
        raise kind(f"{failure}: " + describe_exception(error)) from error
    finally:
        _open.remove(here)
        if not _open and not _earned:
            os._exit = _end_process


def guarded(door: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Guard all of a function, and so the properties, copies and reprs of what it is given."""

    @functools.wraps(door)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        __tracebackhide__ = True
        with guard():
            return door(*arguments, **keywords)

    return call


@contextmanager
def tolerated() -> Iterator[None]:
    """Guard the block, and drop its ordinary exceptions: for input that code may refuse."""
    try:
        with guard():
            yield
    except ExitAttempt:
        raise
    except Exception:
        return


@contextmanager
def keeping_exit_code() -> Iterator[None]:
    """Around a whole command: from now on no thread or ``atexit`` hook can exit with a false 0."""
    _earned[os.getpid()] = _NO_VERDICT
    os._exit = _exit
    try:
        yield
    except SystemExit as ending:
        _earned[os.getpid()] = ending.code if isinstance(ending.code, int) else _NO_VERDICT
        raise


def _exit(status: int) -> NoReturn:
    """Stand in for ``os._exit``, which raises nothing that a guard could catch."""
    import multiprocessing

    # A child process must be able to end this way, and its parent notices when it does.
    if (os.getpid(), threading.get_ident()) in _open and not multiprocessing.parent_process():
        sys.exit(status)
    _end_process(status or _earned.get(os.getpid(), 0))


def _ends_the_run(error: BaseException) -> bool:
    names = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(error).__mro__}
    return not isinstance(error, Exception) or not names.isdisjoint(_ORDERS_TO_STOP)


def _is_interruption(error: BaseException) -> bool:
    """Say whether it is Ctrl-C, or the exit with which the caller's program answers a signal."""
    if isinstance(error, BaseExceptionGroup):
        return error.subgroup(KeyboardInterrupt) is not None
    if isinstance(error, SystemExit):
        handlers = map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))
        codes = {getattr(handler, "__code__", None) for handler in handlers}
        return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, KeyboardInterrupt)
