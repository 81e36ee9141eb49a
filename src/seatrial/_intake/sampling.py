"""A random sample of rows, drawn as they pass."""

import numpy as np

from seatrial._arrays import Floats
from seatrial._intake.batches import Batch
from seatrial._intake.stored import decoded
from seatrial._sizes import require_unpacked

_SLACK = 1.25


class Reservoir:
    """Gives every row a random key, and keeps the rows with the least, in their order.

    The keys come from one stream, so the sample depends on the seed and the order of the rows, and
    not on their format or on where batches and parts end.
    """

    def __init__(self, size: int, seed: int | None, max_size: int) -> None:
        self._size, self._max_size = size, max_size
        self._random = np.random.default_rng(seed)
        self._held: list[tuple[Floats, Batch]] = []
        self._highest = 1.0
        self._n_rows = self._n_bytes = 0

    def add(self, batch: Batch) -> None:
        keys = self._random.random(len(batch.rows))
        if len(keys) > self._size:
            self._highest = min(self._highest, np.partition(keys, self._size - 1)[self._size - 1])
        self._hold(keys, batch)
        if self._n_rows > _SLACK * self._size:
            self._trim()

    def batches(self) -> list[Batch]:
        """Return the sample."""
        if self._n_rows > self._size:
            self._trim()
        return [batch for _, batch in self._held]

    def _hold(self, keys: Floats, batch: Batch) -> None:
        if not (kept := keys <= self._highest).any():
            return
        batch = batch.take(kept)
        self._n_rows += len(batch.rows)
        self._n_bytes += batch.n_bytes
        n_rows = min(self._n_rows, self._size)
        require_unpacked(
            self._max_size,
            n_bytes=self._n_bytes * n_rows // self._n_rows,
            n_cells=n_rows * len(batch.columns),
        )
        # A few coded rows would hold on to the strings of all.
        columns = {name: decoded(column) for name, column in batch.columns.items()}
        self._held.append((keys[kept], Batch(columns, batch.rows)))

    def _trim(self) -> None:
        keys = np.concatenate([keys for keys, _ in self._held])
        self._highest = np.partition(keys, self._size - 1)[self._size - 1]
        held, self._held, self._n_rows, self._n_bytes = self._held[::-1], [], 0, 0
        while held:
            self._hold(*held.pop())
