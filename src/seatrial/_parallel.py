"""The one parallel map: in this process, on joblib, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar

from seatrial._progress import progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address_or_client: Any) -> Iterator[None]:
    """Send the parallel work inside the block to a Dask cluster, whatever `n_jobs` says."""
    from distributed import Client

    owned = not isinstance(address_or_client, Client)
    client = Client(address_or_client, timeout=10) if owned else address_or_client
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        if owned:
            client.close()


def count_workers(n_jobs: int | None) -> int:
    """Return how many tasks can run at once, for callers that cut their work into chunks."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs={n_jobs!r} must be a number of workers, or -1 for every core.")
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
    results: Iterable[tuple[int, Result]]
    workers = min(count_workers(n_jobs), len(items))
    if _client.get() is not None and not threads:
        results = _on_dask(_client.get(), fn, items, shared)
    elif workers > 1:
        from joblib import Parallel, delayed

        prefer = "threads" if threads else "processes"
        pool = Parallel(n_jobs, prefer=prefer, return_as="generator_unordered")
        results = pool(delayed(_call)(fn, shared, *task) for task in enumerate(items))
    else:
        results = (_call(fn, shared, *task) for task in enumerate(items))
    with progress(label, len(items)) as advance:
        for result in results:
            yield result
            advance()


def _call(
    fn: Callable[[Shared, Item], Result], shared: Shared, position: int, item: Item
) -> tuple[int, Result]:
    return position, fn(shared, item)


def _on_dask(
    client: Any, fn: Callable[[Shared, Item], Result], items: Sequence[Item], shared: Shared
) -> Iterator[tuple[int, Result]]:
    from distributed import as_completed

    [sent] = client.scatter([shared], broadcast=True, hash=False)
    futures = [client.submit(_call, fn, sent, *task, pure=False) for task in enumerate(items)]
    for future in as_completed(futures):
        yield future.result()
