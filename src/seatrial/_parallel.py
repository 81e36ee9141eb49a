"""The one parallel map: in this process, on joblib, or on a Dask cluster."""

import queue
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from seatrial._addresses import show_address
from seatrial._arguments import WrongType
from seatrial._errors import Caution
from seatrial._guard import ExitAttempt, guarded
from seatrial._progress import progress
from seatrial._quoting import Quoting

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[Any, Any], Any]
Finished = Generator[tuple[int, Any], None, None]

_PATIENCE_SECONDS = 8
# Time for a nanny to restart a worker, on a busy machine.
_SECONDS_WITHOUT_WORKERS = 30

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address_or_client: Any) -> Iterator[None]:
    """Send the parallel work inside a ``with`` block to a Dask cluster, whatever `n_jobs` says.

    No result changes. seatrial must be installed on the scheduler and on the workers.

    Parameters
    ----------
    address_or_client : str or distributed.Client
        The scheduler's address, or a client of yours, which is left open.

    Raises
    ------
    ConnectionError
        If no scheduler with a worker answers at the address within seconds, or if work is left
        without any worker for 30 s. Dask's setting ``distributed.scheduler.no-workers-timeout``
        changes that time.

    Examples
    --------
    >>> from distributed import Client
    >>> from seatrial import cluster
    >>> from seatrial.examples import loan_suite
    >>> suite = loan_suite()
    >>> local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with Client(processes=False, **local) as client, cluster(client):
    ...     scores = suite.compare_accuracy_table(metric="AUC").table
    >>> scores.equals(suite.compare_accuracy_table(metric="AUC").table)
    True
    """
    if not address_or_client:
        raise ValueError("cluster needs a scheduler's address or a distributed.Client.")
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("A cluster needs the distributed package: the extra `dask`.") from None

    with ExitStack() as cleanup:
        client = address_or_client
        if not isinstance(client, Client):
            try:
                client = Client(address_or_client, timeout=_PATIENCE_SECONDS, set_as_default=False)
                cleanup.callback(client.close)
                client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            except (OSError, ValueError):
                problem = "has no workers" if isinstance(client, Client) else "cannot be reached"
                message = f"The Dask scheduler at {show_address(str(address_or_client))} {problem}."
                # Dask's own error quotes the address whole.
                raise ConnectionError(message) from None
        cleanup.callback(_client.reset, _client.set(client))
        yield


def count_workers(n_jobs: int | None) -> int:
    """Return how many tasks can run at once, for callers that cut their work into chunks."""
    is_whole = isinstance(n_jobs, Integral | None) and not isinstance(n_jobs, bool)
    if not is_whole or n_jobs == 0:
        kind = ValueError if is_whole else WrongType
        raise kind(f"n_jobs={n_jobs!r} must be a whole number of workers, or -1 for every core.")
    if (client := _client.get()) is not None:
        return max(1, int(sum(client.nthreads().values())))
    if n_jobs is None or n_jobs == 1:
        return 1
    from joblib import effective_n_jobs

    return int(effective_n_jobs(n_jobs))


def parallel_map(
    fn: Callable[[Shared, Item], Result],
    items: Iterable[Item],
    *,
    shared: Shared,
    n_jobs: int | None = None,
    label: str | None = None,
    threads: bool = False,
) -> list[Result]:
    """Return ``[fn(shared, item) for item in items]``, spread over the workers.

    Parameters
    ----------
    shared : object
        What every call needs, such as the data. Workers must not change it.
    label : str, optional
        The text of the progress bar.
    threads : bool, default=False
        Use this process's threads, never a cluster: for work that releases the GIL.
    """
    finished = dict(
        as_finished(fn, list(items), shared=shared, n_jobs=n_jobs, label=label, threads=threads)
    )
    return [finished[position] for position in range(len(finished))]


def as_finished(
    fn: Callable[[Shared, Item], Result],
    items: Sequence[Item],
    *,
    shared: Shared,
    n_jobs: int | None = None,
    label: str | None = None,
    threads: bool = False,
) -> Iterator[tuple[int, Result]]:
    """Like `parallel_map`, but yield each position and result as soon as it is ready."""
    workers = min(count_workers(n_jobs), len(items))
    if _client.get() is not None and items and not threads:
        results = _on_dask(_client.get(), fn, shared, items)
    elif workers > 1:
        results = _on_joblib(n_jobs, fn, shared, items, threads=threads)
    else:
        results = _in_turn(fn, shared, items)
    with closing(results), progress(label, len(items)) as advance:
        for result in results:
            yield result
            advance()


def _in_turn(fn: Task, shared: Any, items: Sequence[Any]) -> Finished:
    return ((position, fn(shared, item)) for position, item in enumerate(items))


def _pack(
    fn: Task, shared: Any, items: Sequence[Any], *, by_value: Iterable[str]
) -> tuple[bytes, list[bytes]] | None:
    """Pickle the job and each item, or warn and return None if the work must stay here.

    It then runs in turn. Threads would share the very lock or connection that cannot be sent.
    """
    from seatrial._shipping import packing

    try:
        with packing(by_value) as pack:
            return pack((fn, shared)), [pack(item) for item in items]
    except ExitAttempt:
        raise
    # An object refuses with any error it likes: a lock of multiprocessing, with a RuntimeError.
    except Exception as error:
        reason = "Running in one process, since the work cannot be sent to others"
        warnings.warn(Quoting(f"{reason}: {error}.", f"{reason}."), Caution, stacklevel=2)
        return None


@guarded
def _numbered(position: int, fn: Callable[..., Result], *arguments: Any) -> tuple[int, Result]:
    return position, fn(*arguments)


def _on_joblib(
    n_jobs: int | None, fn: Task, shared: Any, items: Sequence[Any], *, threads: bool
) -> Finished:
    from joblib import Parallel, delayed, parallel

    from seatrial._leftovers import scratch_folder, scratch_prefix
    from seatrial._shipping import run_packed, unimportable, unpack, users_packages

    pool = Parallel(
        n_jobs, require="sharedmem" if threads else None, return_as="generator_unordered"
    )
    if threads or getattr(parallel.get_active_backend()[0], "supports_sharedmem", False):
        yield from pool(
            delayed(_numbered)(place, fn, shared, item) for place, item in enumerate(items)
        )
        return

    if (work := _pack(fn, shared, items, by_value=unimportable(users_packages()))) is None:
        yield from _in_turn(fn, shared, items)
        return
    # Through a file, which each worker reads once: joblib would send the data with every task.
    with scratch_folder() as folder:
        job, packed = Path(folder, "job"), work[1]
        job.write_bytes(work[0])
        del work  # A second copy of the data need not outlive the writing.
        tasks = (
            delayed(_numbered)(place, run_packed, folder, job, item, sys.path, scratch_prefix())
            for place, item in enumerate(packed)
        )
        results = pool(tasks)
        _end_workers_with_us()
        for position, result in results:
            # The pool replaces a worker that has grown too large.
            _end_workers_with_us()
            yield position, unpack(result)


def _end_workers_with_us() -> None:
    """joblib's workers would finish their tasks for a dead caller, and then wait for more."""
    import multiprocessing

    from seatrial._leftovers import end_with_us

    for child in multiprocessing.active_children():
        if child.name.startswith("LokyProcess") and child.pid is not None:
            end_with_us(child.pid)


def _on_dask(client: Any, fn: Task, shared: Any, items: Sequence[Any]) -> Finished:
    """Use Dask's own client: joblib's backend hangs when the scheduler gives up on a task."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    from seatrial._shipping import run_packed, unimportable, unpack, users_packages

    address = show_address(client.scheduler.address)
    _await_a_worker(client, address)
    absent = client.run(unimportable, users_packages(), on_error="ignore").values()
    if (work := _pack(fn, shared, items, by_value=chain.from_iterable(absent))) is None:
        yield from _in_turn(fn, shared, items)
        return
    job, packed = work
    with warnings.catch_warnings():
        # The scheduler keeps the data, so that it outlives any worker; scattered data would not.
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = client.submit(bytes, job, key=f"seatrial-job-{uuid.uuid4().hex}")
        futures = client.map(
            partial(run_packed, sent.key), [sent] * len(packed), packed, pure=False
        )
    positions = {future.key: position for position, future in enumerate(futures)}
    try:
        for key, result in _as_completed(client, address, futures):
            yield positions[key], unpack(result)
    except KilledWorker as error:
        raise RuntimeError(f"A task killed each worker of {address} that tried it.") from error
    except CancelledError as error:
        raise ConnectionError(f"The Dask scheduler at {address} was lost midway.") from error
    finally:
        if client.status == "running":
            client.cancel(futures)


def _as_completed(client: Any, address: str, futures: Sequence[Any]) -> Iterator[tuple[str, bytes]]:
    """Yield each task's key and result, for as long as there are workers."""
    from distributed import as_completed

    done: queue.SimpleQueue[tuple[str, bytes] | BaseException] = queue.SimpleQueue()

    # Without workers Dask waits for ever, even for a finished result, which died with its worker.
    def fetch() -> None:
        try:
            for future in as_completed(futures, loop=client.loop):
                done.put((future.key, future.result()))
        except BaseException as error:
            done.put(error)

    threading.Thread(target=fetch, daemon=True).start()
    left = len(futures)
    while left:
        try:
            outcome = done.get(timeout=1)
        except queue.Empty:
            outcome = None
        if outcome is None:
            _await_a_worker(client, address)
        elif isinstance(outcome, BaseException):
            raise outcome
        else:
            left -= 1
            yield outcome


def _await_a_worker(client: Any, address: str) -> None:
    """Return once the cluster has a worker, as it soon will if one is being restarted."""
    from dask import config
    from dask.utils import parse_timedelta

    chosen = config.get("distributed.scheduler.no-workers-timeout", None)
    seconds = parse_timedelta(chosen) if chosen else _SECONDS_WITHOUT_WORKERS
    deadline = time.monotonic() + seconds
    while not _has_workers(client, address):
        if time.monotonic() > deadline:
            raise ConnectionError(
                f"The Dask scheduler at {address} has had no workers for "
                f"{seconds:g} s. See their logs. To wait longer, set Dask's "
                "distributed.scheduler.no-workers-timeout."
            )
        time.sleep(0.2)


def _has_workers(client: Any, address: str) -> bool:
    try:
        return bool(client.nthreads())
    except (OSError, RuntimeError, AttributeError) as error:
        # A client that has lost its scheduler raises any of these, by how far it has closed.
        raise ConnectionError(f"The Dask scheduler at {address} was lost midway.") from error
