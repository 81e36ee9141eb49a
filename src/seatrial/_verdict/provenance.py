"""What a reader needs in order to repeat a trial."""

import datetime
import hashlib
import platform
import sys
from typing import Any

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
