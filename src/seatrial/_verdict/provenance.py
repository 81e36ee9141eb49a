"""What a reader needs in order to repeat a trial."""

import datetime
import hashlib
import platform
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import seatrial

_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "statsmodels", "arch", "xgboost", "lightgbm")


def environment() -> dict[str, Any]:
    """Return the date, and the versions of the libraries in use."""
    loaded = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
    versions = {name: getattr(module, "__version__", "unknown") for name, module in loaded.items()}
    return {
        "date": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {
            "seatrial": seatrial.__version__,
            "python": platform.python_version(),
            **versions,
        },
    }


def describe_judged(what: str, digests: Iterable[bytes]) -> dict[str, Any]:
    """Return the provenance's entry that identifies a subject by the outputs that it gave."""
    return {"judged": {what: {"sha256": hashlib.sha256(b"".join(digests)).hexdigest()}}}


def digest_numbers(output: ArrayLike) -> bytes:
    """Digest numbers to single precision, as their last bits vary with threads and processors."""
    with np.errstate(over="ignore"):
        values = np.asarray(output, dtype=np.float64).astype("<f4")
    # NaN and zero each have several spellings in bits.
    values[np.isnan(values)], values[values == 0] = np.nan, 0
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).digest()


def fingerprint(data: Any, *, index: bool = True) -> str:
    """Return a SHA-256 digest of the labels and values in a frame, a series or an array."""
    import pandas as pd

    frame = pd.DataFrame(data)
    digest = hashlib.sha256(repr([str(name) for name in frame.columns]).encode())
    if frame.size:
        try:
            hashes = pd.util.hash_pandas_object(frame, index=index)
        except TypeError:  # Cells that hold lists or arrays.
            hashes = pd.util.hash_pandas_object(frame.astype(str), index=index)
        digest.update(hashes.to_numpy().tobytes())
    return digest.hexdigest()
