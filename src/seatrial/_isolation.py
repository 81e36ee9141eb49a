"""Run the user's code from the same state every time, and leave that state as it was found.

A cache or a fit-once flag hides a leak, since every later call repeats what the first one saw.
Copying the object is not enough: state also lives in closure cells, default arguments, globals
and class attributes. These are found once, and swapped for copies around each call.
"""

import copy
import copyreg
import dis
import enum
import functools
import operator
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, TypeVar

import numpy as np

from seatrial._errors import is_users_file
from seatrial._guard import tolerated

T = TypeVar("T")

_ABSENT = object()
_ALL_ABSENT = repeat(_ABSENT)
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range, object})
_ATOMS = (np.generic, np.ufunc, BuiltinFunctionType)
# Globals and classes belong to the whole process, so two threads must not swap them at once.
_swapping = threading.RLock()


class Isolated(Generic[T]):
    """A function or an object, with the state that it has now.

    State inside installed libraries, in files and in the global random generators is out of
    reach. What cannot be copied, such as a lock or a connection, is shared between calls.

    Examples
    --------
    >>> seen = []
    >>> isolated = Isolated(lambda x, seen=seen: seen.append(x) or len(seen))
    >>> for x in "ab":
    ...     with isolated.fresh() as count:
    ...         print(count(x), seen)
    1 []
    1 []
    """

    def __init__(self, subject: T) -> None:
        self._subject = subject
        with _swapping:
            self._reach = reach = _Reach(subject)
            self._stores = reach.stores()
        self._is_flat = _is_flat(subject)
        reach.share_if_uncopyable(subject)
        self._copied = [
            (store, name, value)
            for store in self._stores
            for name, value in store.saved.items()
            if not _is_fixed(value) and not reach.share_if_uncopyable(value)
        ]

    def fresh(self) -> "Isolated[T]":
        """Return a context that gives a copy of the subject, and undoes its effects on exit."""
        return self

    def __enter__(self) -> T:
        _swapping.acquire()
        try:
            for clear in self._reach.cache_clearers:
                clear()
            return self._swap_in_copies()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            for store in self._stores:
                if not store.is_intact():
                    store.restore()
            for clear in self._reach.cache_clearers:
                clear()
        finally:
            _swapping.release()

    def _swap_in_copies(self) -> T:
        subject = self._subject
        if self._is_flat and not self._copied:
            twin = object.__new__(type(subject))
            vars(twin).update(vars(subject))
            return twin
        # One memo for all, so that two names for one object still are.
        memo = dict(self._reach.shared)
        for store, name, value in self._copied:
            store.write(name, copy.deepcopy(value, memo))
        return copy.deepcopy(subject, memo)


def reachable(subject: object) -> tuple[list[Any], dict[str, set[str]]]:
    """Return all that the subject's code can name, and the names in each of the user's functions.

    Examples
    --------
    >>> held = [0.5]
    >>> found, names = reachable(lambda x, held=held: x.mean())
    >>> any(each is held for each in found)
    True
    """
    with _swapping:
        found = list(_Reach(subject).seen.values())
    names: dict[str, set[str]] = {}
    for each in found:
        if isinstance(each, FunctionType) and _is_own_function(each):
            used = (name for code in _codes(each.__code__) for name in code.co_names)
            names.setdefault(each.__name__, set()).update(used)
    return found, names


class _Store:
    """Named state outside the subject: `read` returns all of it, and `write` sets one name."""

    def __init__(
        self, read: Callable[[], Mapping[str, Any]], write: Callable[[str, Any], None]
    ) -> None:
        self.read, self.write = read, write
        self.saved = dict(read())
        self._values = tuple(self.saved.values())

    def is_intact(self) -> bool:
        now = self.read().values()
        return len(now) == len(self._values) and all(map(operator.is_, now, self._values))

    def restore(self) -> None:
        now, saved = self.read(), self.saved
        for name in {*now, *saved}:
            if now.get(name, _ABSENT) is not saved.get(name, _ABSENT):
                self.write(name, saved.get(name, _ABSENT))


class _Globals(_Store):
    """Some of a module's names, whether or not they exist yet."""

    def __init__(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        self._namespace, self._names = namespace, sorted(names)
        super().__init__(lambda: dict(zip(self._names, self._now(), strict=True)), self._write)

    def is_intact(self) -> bool:
        # Builds no dictionary, since for a simple trading rule this is most of isolation's cost.
        return all(map(operator.is_, self._now(), self._values))

    def _now(self) -> Iterator[Any]:
        return map(self._namespace.get, self._names, _ALL_ABSENT)

    def _write(self, name: str, value: Any) -> None:
        if value is _ABSENT:
            del self._namespace[name]
        else:
            self._namespace[name] = value


def _attribute_store(owner: object, read: Callable[[], Mapping[str, Any]]) -> _Store:
    def write(name: str, value: Any) -> None:
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)

    return _Store(read, write)


def _function_store(function: FunctionType) -> _Store:
    def read() -> dict[str, Any]:
        defaults = {"__defaults__": function.__defaults__}
        return {**defaults, "__kwdefaults__": function.__kwdefaults__, **vars(function)}

    return _attribute_store(function, read)


def _cell_store(cell: CellType) -> _Store:
    def read() -> dict[str, Any]:
        try:
            return {"cell_contents": cell.cell_contents}
        except ValueError:  # A variable that has not been assigned yet.
            return {}

    return _attribute_store(cell, read)


class _Reach:
    """A walk from the subject to all the state that its code can name."""

    def __init__(self, subject: object) -> None:
        # Copying the global generators would make unseeded randomness look repeatable.
        generators = (random.random.__self__, np.random.mtrand._rand)  # type: ignore[attr-defined]
        self.shared: dict[int, Any] = {id(each): each for each in generators}
        self.cache_clearers: list[Callable[[], None]] = []
        self._stores: list[_Store] = []
        self._globals: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self.seen = seen = dict(self.shared)
        waiting = [subject]
        while waiting:
            item = waiting.pop()
            if type(item) is object:
                self.shared[id(item)] = item  # A sentinel, which is compared by identity.
            elif type(item) not in _SCALARS and id(item) not in seen:
                seen[id(item)] = item
                waiting.extend(self._visit(item))

    def stores(self) -> list[_Store]:
        named = [_Globals(*entry) for entry in self._globals.values() if entry[1]]
        return [*self._stores, *named]

    def share_if_uncopyable(self, value: object) -> bool:
        """Return whether `value` is shared between calls, as it is from now if copying fails."""
        with tolerated():
            copy.deepcopy(value, dict(self.shared))
            return id(value) in self.shared
        self.shared[id(value)] = value
        return True

    def _visit(self, item: Any) -> Iterable[Any]:
        if isinstance(item, FunctionType):
            return self._visit_function(item)
        if isinstance(item, type):
            return self._visit_class(item)
        if isinstance(item, CellType):
            return self._keep(_cell_store(item))
        if isinstance(item, MethodType):
            return item.__func__, item.__self__
        if isinstance(item, functools._lru_cache_wrapper):
            if _is_own_function(item.__wrapped__):
                self.cache_clearers.append(item.cache_clear)
            return [item.__wrapped__]
        if isinstance(item, (staticmethod, classmethod, property, functools.cached_property)):
            return [getattr(item, name, None) for name in ("__func__", "fget", "func")]
        if type(item) in (list, tuple, set, frozenset):
            return list(item)
        return list(item.values()) if type(item) is dict else self._visit_instance(item)

    def _keep(self, store: _Store) -> list[Any]:
        self._stores.append(store)
        return list(store.saved.values())

    def _visit_function(self, function: FunctionType) -> Iterator[Any]:
        # A library's decorator keeps the user's function, and often its cache, in cells.
        yield from function.__closure__ or ()
        if not _is_own_function(function):
            return
        held = function.__defaults__, function.__kwdefaults__, vars(function) or None
        # A method has no plain name by which to set attributes on itself.
        is_method = "." in function.__qualname__.rpartition("<locals>.")[2]
        if not (is_method and _is_fixed(held)):
            yield from self._keep(_function_store(function))
        attributes = {name for code in _codes(function.__code__) for name in code.co_names}
        for value in self._name(function.__globals__, _global_names(function.__code__)):
            if isinstance(value, ModuleType) and _is_own_module(value.__name__):
                yield from self._name(vars(value), attributes)
            yield value

    def _name(self, namespace: dict[str, Any], names: set[str]) -> list[Any]:
        self._globals.setdefault(id(namespace), (namespace, set()))[1].update(names)
        return [namespace.get(name) for name in names]

    def _visit_class(self, cls: type) -> list[Any]:
        if not _is_own_module(cls.__module__) or issubclass(cls, enum.Enum):
            return []
        # Python's own entries, such as annotations and dataclass fields, are not state.
        for name, value in vars(cls).items():
            if name.startswith("__") and not _is_fixed(value):
                self.shared[id(value)] = value
        held = self._keep(_attribute_store(cls, functools.partial(vars, cls)))
        return [*cls.__bases__, *(value for value in held if id(value) not in self.shared)]

    def _visit_instance(self, item: Any) -> list[Any]:
        if isinstance(item, ModuleType):
            self.shared[id(item)] = item
            return []
        if hasattr(type(item), "__deepcopy__"):
            return [type(item)]
        parts = None
        with tolerated():
            # What pickle would store is also what deepcopy will follow.
            parts = item.__reduce_ex__(4)
        if parts is None:
            self.shared[id(item)] = item
            return [type(item)]
        if isinstance(parts, str):
            return []
        return [type(item), *parts[1:3], *(list(rest or ()) for rest in parts[3:5])]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _global_names(code: CodeType) -> set[str]:
    instructions = (each for inner in _codes(code) for each in dis.get_instructions(inner))
    names = {each.argval for each in instructions if each.opname.endswith("_GLOBAL")}
    if "globals" in names:  # Then any string may be a name.
        names |= {each for inner in _codes(code) for each in inner.co_consts if type(each) is str}
    return names


def _is_own_function(function: object) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and is_users_file(code.co_filename)


def _is_own_module(name: str) -> bool:
    path = getattr(sys.modules.get(name), "__file__", None)
    if path is None:
        return str(name).partition(".")[0] not in sys.stdlib_module_names
    return is_users_file(path)


def _is_fixed(value: object) -> bool:
    """Return whether a value is code or a constant, which a call can rebind but not change."""
    if type(value) in (tuple, frozenset):
        return all(map(_is_fixed, value))  # type: ignore[call-overload]
    if isinstance(value, (MethodType, functools.partial)):
        return False
    # Functions, properties and the like. A decorator of the user's own may hold a cache.
    is_descriptor = hasattr(type(value), "__get__") and not _is_own_module(type(value).__module__)
    is_code = is_descriptor or isinstance(value, (type, ModuleType))
    return is_code or type(value) in _SCALARS or isinstance(value, _ATOMS)


def _is_flat(subject: object) -> bool:
    """Return whether a shallow copy of the instance's dictionary is as good as a deep copy."""
    cls = type(subject)
    hooks = ("__new__", "__reduce_ex__", "__reduce__", "__getstate__")
    return (
        all(getattr(cls, hook) is getattr(object, hook) for hook in hooks)
        and not any(hasattr(cls, hook) for hook in ("__deepcopy__", "__setstate__", "__slots__"))
        # Where NumPy says how to copy a ufunc, which has a dictionary but cannot be made anew.
        and cls not in copyreg.dispatch_table
        and hasattr(subject, "__dict__")
        and all(map(_is_fixed, vars(subject).values()))
    )
