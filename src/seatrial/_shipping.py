"""Send work to other processes: the data once per worker, and users' own classes with it."""

import io
import marshal
import pkgutil
import sys
import threading
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

import cloudpickle
import numpy as np

from seatrial._errors import is_users_file
from seatrial._guard import guarded
from seatrial._leftovers import work_for

# Per thread, so that tasks which run side by side in one worker share no object.
_opened = threading.local()
_SCRIPT = {"__main__", "__mp_main__"}


def _reduce_ufunc(ufunc: np.ufunc) -> Any:
    """SciPy's name no module, and pickle would credit them to the script that imported them."""
    for name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if names.get(ufunc.__name__) is ufunc and name not in _SCRIPT:
            file = names.get("__file__")
            if isinstance(file, str) and not is_users_file(file):
                return pkgutil.resolve_name, (f"{name}:{ufunc.__name__}",)
    return ufunc.__name__


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    # cloudpickle's own reducer blanks the file name, by which an error finds the user's line.
    dispatch_table: ClassVar[Mapping[type, Any]] = ChainMap(
        {CodeType: lambda code: (marshal.loads, (marshal.dumps(code),)), np.ufunc: _reduce_ufunc},
        cloudpickle.Pickler.dispatch_table,
    )


def _dumps(value: object) -> bytes:
    with io.BytesIO() as buffer:
        _Pickler(buffer).dump(value)
        return buffer.getvalue()


def users_packages() -> dict[str, str | None]:
    """Return each loaded top-level package that is no installed library, with its file."""
    modules = list(sys.modules.items())
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
    own = {
        name.partition(".")[0]
        for name, file in files.items()
        if isinstance(file, str) and is_users_file(file)
    }
    return {name: files[name] for name in own.intersection(files) - _SCRIPT}


def unimportable(packages: Mapping[str, str | None]) -> list[str]:
    """Return the packages for which a fresh import here would find no file, or another."""

    def found(name: str, file: str | None) -> bool:
        specs = (finder.find_spec(name, None) for finder in sys.meta_path)
        return file is not None and getattr(next(filter(None, specs), None), "origin", "") == file

    return [name for name, file in packages.items() if not found(name, file)]


@contextmanager
def packing(by_value: Iterable[str]) -> Iterator[Callable[[object], bytes]]:
    """Yield a function that pickles, with the code of the named packages written out."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in set(by_value) - already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield _dumps
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@guarded
def run_packed(
    key: str, job: bytes | Path, item: bytes, search_path: Iterable[str] = (), prefix: str = ""
) -> bytes:
    """In a worker: open the job unless it is open already, and return its result for one item."""
    if getattr(_opened, "key", None) != key:
        # A pool outlives the call that started it, and so misses folders that were added since.
        sys.path += [folder for folder in search_path if folder not in sys.path]
        work_for(prefix)
        _opened.__dict__.clear()
        _opened.job = cloudpickle.loads(job.read_bytes() if isinstance(job, Path) else job)
        _opened.key = key
    fn, shared = _opened.job
    with warnings.catch_warnings(record=True) as caught:
        result = fn(shared, cloudpickle.loads(item))
    return _dumps((result, [(str(each.message), each.category) for each in caught]))


def unpack(packed: bytes) -> Any:
    """Return a worker's result, and repeat its warnings where the user can see them."""
    result, caught = cloudpickle.loads(packed)
    for message, category in caught:
        warnings.warn(message, category, stacklevel=2)
    return result
