"""What a reader needs in order to repeat a trial."""

import datetime
import hashlib
import platform
import re
import reprlib
import sys
from typing import Any

import seatrial

_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "statsmodels", "arch", "xgboost", "lightgbm")

_brief = reprlib.Repr()
_brief.maxother = _brief.maxstring = 120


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


def describe_object(subject: Any) -> dict[str, Any]:
    """Return the class of a model or an estimator, or a function's name, with its parameters."""
    named = subject if hasattr(subject, "__qualname__") else type(subject)
    if hasattr(subject, "get_params") and not isinstance(subject, type):
        parameters = subject.get_params()
    else:
        # Other attributes may hold data, which must not travel with a report.
        attributes = getattr(subject, "__dict__", {}).items()
        parameters = {
            name: value
            for name, value in attributes
            if isinstance(value, (int, float, str)) and not name.startswith("_")
        }
    return {
        "class": f"{named.__module__}.{named.__qualname__}",
        "parameters": {str(name): _show(value) for name, value in parameters.items()},
    }


def _show(value: object) -> str:
    # Addresses differ between runs that are otherwise the same.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(_brief.repr(value).split()))
