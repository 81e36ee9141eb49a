"""Compile kernels once, keep them on disk, and say so when it happens."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_logger = logging.getLogger("seatrial")
# Without numba's runtime there is no counting of references to arrays in the inner loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


class NotCompiled(Exception):
    """A kernel is not in the cache, and the caller would not wait for it."""


class _Watcher(event.Listener):  # type: ignore[misc]
    """Hears of each compilation, which numba starts only after missing its cache."""

    def __init__(self) -> None:
        self.is_cached: dict[Any, bool] = {}
        self.thread = threading.local()
        self.has_spoken = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher not in self.is_cached:
            return
        if not getattr(self.thread, "may_compile", True):
            raise NotCompiled(dispatcher.__name__)
        if not self.has_spoken:
            self.has_spoken = True
            _logger.warning(
                "seatrial is compiling its kernels, which takes a few seconds. %s",
                "They are kept on disk for later runs."
                if self.is_cached[dispatcher]
                else "Set NUMBA_CACHE_DIR to a writable folder to keep them for later runs.",
            )

    def on_end(self, ended: Any) -> None:
        pass


_watcher = _Watcher()
event.register("numba:compile", _watcher)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing at its first call, or load it from disk."""
    try:
        dispatcher, is_cached = numba.njit(function, cache=True, **_OPTIONS), True
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        dispatcher, is_cached = numba.njit(function, **_OPTIONS), False
    _watcher.is_cached[dispatcher] = is_cached
    return cast(Function, dispatcher)


def helper(function: Function, **options: Any) -> Function:
    """Compile a function into each kernel that calls it."""
    wrapperless = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, **_OPTIONS, **wrapperless, **options))


@contextmanager
def compiling(*, allowed: bool) -> Iterator[None]:
    """Unless allowed, make this thread raise `NotCompiled` where it would start the compiler."""
    before = getattr(_watcher.thread, "may_compile", True)
    _watcher.thread.may_compile = allowed
    try:
        yield
    finally:
        _watcher.thread.may_compile = before
