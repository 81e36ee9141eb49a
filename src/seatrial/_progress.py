"""Progress bars on a terminal's standard error, for work that proves slow."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.5
# Held by the outermost loop, which alone gets a bar.
_terminal = threading.Lock()


@contextmanager
def progress(label: str | None, total: int | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step. Without a label, nothing is shown."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if label is None or not on_terminal or not _terminal.acquire(blocking=False):
        yield lambda: None
        return
    with ExitStack() as cleanup:
        cleanup.callback(_terminal.release)
        started, done = time.monotonic(), 0
        show: Callable[[int], None] | None = None

        def advance() -> None:
            nonlocal done, show
            done += 1
            if show is None and time.monotonic() - started > _PATIENCE_SECONDS:
                show = cleanup.enter_context(_bar(label, total))
            if show is not None:
                show(done)

        yield advance


def track(items: Collection[T], label: str | None) -> Iterator[T]:
    """Iterate over `items` with a progress bar."""
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(escape(label), total=total)
        yield lambda done: bars.update(task, completed=done)
