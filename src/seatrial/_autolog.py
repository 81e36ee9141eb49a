"""Keep the fits, predictions and metrics of a trial out of the user's MLflow runs."""

import contextlib
import sys
import threading
from collections.abc import Iterator

_MODULE = "mlflow.utils.autologging_utils"
# Every patched function reads this. MLflow's own disable_autologging() sets it too, but clears it
# on the way out, which would end an enclosing pause or that of another thread.
_SWITCH = "_AUTOLOGGING_GLOBALLY_DISABLED"

_lock = threading.Lock()
# What each pause in force found. The first holds the user's own setting.
_found: list[bool] = []


@contextlib.contextmanager
def unlogged() -> Iterator[None]:
    """Pause MLflow's autologging, in every thread: for a ``with`` block, or as a decorator."""
    # Nothing is patched unless the user has imported MLflow.
    if (module := sys.modules.get(_MODULE)) is None:
        yield
        return
    with _lock:
        _found.append(getattr(module, _SWITCH, False))
        setattr(module, _SWITCH, True)
    try:
        yield
    finally:
        with _lock:
            setattr(module, _SWITCH, _found.pop())
