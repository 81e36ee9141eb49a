"""Rows that arrived twice: a file that was copied, or extracts whose periods overlap."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints

# A repeat has the same sums and the same first rows. Fewer rows could agree by chance.
_ROWS_COMPARED = 30


class Digest(NamedTuple):
    """What one part holds of one period. `n_compared` of its rows went into the `hash`."""

    n_compared: int
    hash: bytes


class Openings:
    """The first rows of each period in one part."""

    def __init__(self) -> None:
        self._hashes: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, frame: pd.DataFrame, ordinals: Ints) -> None:
        """Take what is still wanted from the next batch."""
        full = [ordinal for ordinal, own in self._hashes.items() if len(own) == _ROWS_COMPARED]
        wanted = pd.Series(ordinals)[~np.isin(ordinals, full)]
        first = wanted.groupby(wanted).head(_ROWS_COMPARED)
        if len(first):
            hashes = pd.util.hash_pandas_object(frame.iloc[first.index], index=False)
            for ordinal, each in zip(first.tolist(), hashes.tolist(), strict=True):
                if len(own := self._hashes[ordinal]) < _ROWS_COMPARED:
                    own.append(each)

    def digests(self, totals: Mapping[int, Floats]) -> dict[int, Digest]:
        """Return a digest of each period's first rows and of its sums."""
        found = {}
        for ordinal, sums in totals.items():
            rows = np.array(self._hashes[ordinal], np.uint64)
            # The last bits of a sum depend on where the batches were cut.
            coarse = np.frexp(sums)[0].astype(np.float32)
            found[ordinal] = Digest(
                len(rows), hashlib.sha256(rows.tobytes() + coarse.tobytes()).digest()
            )
        return found


def find_repeats(
    contents: Mapping[str, Mapping[int, Digest]],
) -> Iterator[tuple[str, str, list[int]]]:
    """Yield each part that repeats another, that other, and the periods that they share."""
    originals: dict[tuple[int, Digest], str] = {}
    # A copy's name is the longer, as a rule.
    for part in sorted(contents, key=lambda name: (len(name), name)):
        digests, shared = contents[part], defaultdict(list)
        for ordinal, digest in sorted(digests.items()):
            if (first := originals.setdefault((ordinal, digest), part)) != part:
                shared[first].append(ordinal)
        for first, ordinals in sorted(shared.items(), key=lambda item: -len(item[1])):
            sizes = [digests[ordinal].n_compared for ordinal in ordinals]
            # Of many small periods some agree by chance, but not all.
            if (sum if len(ordinals) == len(digests) else max)(sizes) >= _ROWS_COMPARED:
                yield part, first, ordinals
                break
