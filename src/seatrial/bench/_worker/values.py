"""Look inside the values that a benchmark passes around: arrays, frames, tensors and nests."""

import numbers
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from seatrial.bench._worker.messages import Skip

_SCALARS = (type(None), bool, int, float, str, bytes)
_IN_MEMORY = {"jax", "jaxlib", "numpy", "pandas", "polars", "tensorflow", "torch"}
# Well above the rounding that a threaded sum or a random start of ARPACK leaves.
TOLERANCE = 1e-8


class Opaque:
    """Stands for an object that cannot be looked into, such as a fitted model."""


def is_literal(value: object) -> bool:
    """Tell whether a value is made of Python's own scalars and containers alone."""
    if isinstance(value, dict) and type(value) is dict:
        return all(map(is_literal, value.items()))
    if isinstance(value, (list, tuple)) and type(value) in (list, tuple):
        return all(map(is_literal, value))
    return type(value) in _SCALARS


def plain(value: Any) -> Any:
    """Return a copy in Python's own types, with text for what has no such form."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if hasattr(value, "tolist") and not isinstance(value, type):
        listed = value.tolist()
        # A long double is its own list.
        if type(listed) is not type(value):
            return plain(listed)
    return float(value) if isinstance(value, numbers.Real) else str(value)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each array, scalar or `Opaque` inside a value, with the path that leads to it."""
    import numpy as np

    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, f"{path}[{key!r}]" if path else str(key))
    elif isinstance(value, (list, tuple)):
        if all(isinstance(item, (int, float)) for item in value):
            yield path, np.array(value, dtype=float)
        elif all(type(item) in _SCALARS for item in value):
            yield path, repr(value)
        else:
            for position, item in enumerate(value):
                yield from leaves(item, f"{path}[{position}]")
    elif hasattr(value, "tocsr") and not isinstance(value, type):
        # scipy sorts indices in place, which changes no entry.
        matrix = value.tocsr(copy=True)
        matrix.sum_duplicates()
        yield from ((path, part) for part in (matrix.data, matrix.indices, matrix.indptr))
    elif hasattr(value, "columns") and hasattr(value, "iloc"):
        for name, column in value.items():
            yield from leaves(column, f"{path}[{name!r}]")
    else:
        yield path, _leaf(value)


def _leaf(value: Any) -> Any:
    import numpy as np

    if isinstance(value, (*_SCALARS, complex)):
        return value
    # Other libraries' arrays may be lazy, and larger than memory.
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if isinstance(value, np.memmap) or not (libraries & _IN_MEMORY and hasattr(value, "__array__")):
        return Opaque
    try:
        array = np.asarray(value)
    except Exception:
        # A tensor on a GPU, or one that is being trained.
        return Opaque
    if array.dtype.kind in "biufc":
        return array
    items = array.ravel().tolist()
    return repr(items) if all(type(item) in _SCALARS for item in items) else Opaque


def checksums(value: Any) -> dict[str, int | None]:
    """Return a checksum for each path of `leaves`, or None for what is opaque."""
    import numpy as np

    sums: dict[str, int | None] = {}
    for path, leaf in leaves(value):
        if leaf is Opaque:
            sums[path] = None
        elif isinstance(leaf, np.ndarray):
            shape = zlib.crc32(repr(leaf.shape).encode(), sums.get(path) or 0)
            sums[path] = zlib.crc32(np.ascontiguousarray(leaf.ravel(order="K")).data, shape)
        else:
            sums[path] = zlib.crc32(ascii(leaf).encode())
    return sums


def changed(before: Mapping[str, int | None], after: Mapping[str, int | None]) -> list[str]:
    """Return the paths whose checksums differ."""
    return [path for path in {**before, **after} if before.get(path) != after.get(path)]


def unseen(value: Any) -> str:
    """Name the parts of a value that cannot be looked into, if it has any."""
    paths = [path for path, leaf in leaves(value) if leaf is Opaque]
    return ", ".join([*paths[:3], "..."] if paths[3:] else paths)


def as_far_as_seen(finding: str, value: Any) -> str:
    """Add to a finding what it leaves out of `value`, or raise `Skip` if it rests on no array."""
    import numpy as np

    if not (hidden := unseen(value)):
        return finding
    caveat = f"What is inside {hidden} cannot be compared."
    if not any(isinstance(leaf, np.ndarray) for _, leaf in leaves(value)):
        raise Skip(caveat)
    return f"{finding} {caveat}"


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """Return the keys whose values differ by more than rounding.

    A value that is one string is left out: it may name a temporary file.
    """
    return [
        str(key)
        for key in {**first, **second}
        if not isinstance(first.get(key), str) and not _alike(first.get(key), second.get(key))
    ]


def _alike(first: Any, second: Any) -> bool:
    import numpy as np

    ours, theirs = ([leaf for _, leaf in leaves(value)] for value in (first, second))
    if len(ours) != len(theirs):
        return False
    for one, other in zip(ours, theirs, strict=True):
        if np.shape(one) != np.shape(other):
            return False
        if all(np.asarray(leaf).dtype.kind in "fc" for leaf in (one, other)):
            sizes = np.abs(np.asarray(one))
            noise = max(TOLERANCE, 100 * float(np.finfo(sizes.dtype).eps))
            floor = noise * sizes[np.isfinite(sizes)].max(initial=0.0)
            if not np.allclose(one, other, rtol=0, atol=floor, equal_nan=True):
                return False
        elif not np.array_equal(one, other):
            return False
    return True


def holding_nan(value: Any) -> list[str]:
    """Return the paths of the arrays that hold NaN."""
    import numpy as np

    arrays = ((path, leaf) for path, leaf in leaves(value) if np.ndim(leaf))
    return [path for path, array in arrays if np.isnan(array).any()]
