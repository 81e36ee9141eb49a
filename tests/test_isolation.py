"""Each call starts from the same state, wherever the code keeps it, and leaves it as it was."""

import copyreg
import enum
import functools
import random
import re
import sys
import threading
import types

import numpy as np
import pytest
from scipy import special

from seatrial._isolation import Isolated

PRELUDE = """
import collections, functools

def bump(seen):
    seen.append(0)
    return len(seen)

def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
"""
# In each, `fn()` returns how often it has been called.
COUNTERS = {
    "a closure": "fn = counter()",
    "a default": "def fn(seen=[]): return bump(seen)",
    "a keyword default": "def fn(*, seen=[]): return bump(seen)",
    "a global": "seen = []\ndef fn(): return bump(seen)",
    "a rebound global": "n = 0\ndef fn():\n global n\n n += 1\n return n",
    "a global by its name": "def fn():\n globals()['n'] = globals().get('n', 0) + 1\n"
    " return globals()['n']",
    "a global in nested code": "seen = []\ndef fn(): return (lambda: (lambda: bump(seen))())()",
    "a helper": "inner = counter()\ndef fn(): return inner()",
    "a list of helpers": "steps = [counter()]\ndef fn(): return steps[0]()",
    "a dict of helpers": "steps = {0: counter()}\ndef fn(): return steps[0]()",
    "a deque of helpers": "steps = collections.deque([counter()])\ndef fn(): return steps[0]()",
    "an ordered dict": "steps = collections.OrderedDict(a=counter())\nfn = lambda: steps['a']()",
    "a list in a tuple": "held = (1, [])\ndef fn(): return bump(held[1])",
    "a function's attribute": "def fn():\n fn.n = getattr(fn, 'n', 0) + 1\n return fn.n",
    "a local function's attribute": "def make():\n def f():\n  f.n = getattr(f, 'n', 0) + 1\n"
    "  return f.n\n return f\nfn = make()",
    "a partial": "fn = functools.partial(bump, [])",
    "a global partial": "inner = functools.partial(bump, [])\ndef fn(): return inner()",
    "a module's attribute": "import helper\ndef fn(): return bump(helper.seen)",
    "a library's decorator": "fn = functools.partial(functools.singledispatch(lambda x, s=[]: "
    "bump(s)), 0)",
    "an instance": "class C:\n def __init__(s): s.seen = []\n"
    " def __call__(s): return bump(s.seen)\nfn = C()",
    "a flat instance": "class C:\n def __init__(s): s.n = 0\n"
    " def __call__(s):\n  s.n += 1\n  return s.n\nfn = C()",
    "slots": "class C:\n __slots__ = 'n', '__dict__'\n def __init__(s): s.n = 0\n"
    " def __call__(s):\n  s.n += 1\n  return s.n\nfn = C()",
    "a subclass of list": "class C(list):\n def __call__(s): return bump(s) - 1\nfn = C([0])",
    "an instance's global": "seen = []\nclass C:\n def __call__(s): return bump(seen)\nfn = C()",
    "an instance's helper": "class C:\n def __call__(s): return s.f()\nfn = C()\nfn.f = counter()",
    "a constructor's argument": "class C:\n def __init__(s, f): s.f = f\n"
    " def __reduce__(s): return C, (s.f,)\n def __call__(s): return s.f()\nfn = C(counter())",
    "a bound method": "class C:\n seen = []\n def f(s): return bump(s.seen)\nfn = C().f",
    "a global bound method": "class C(list):\n def f(s): return bump(s)\ninner = C().f\n"
    "def fn(): return inner()",
    "a method's default": "class C:\n def f(s, seen=[]): return bump(seen)\nfn = C().f",
    "a method's attribute": "class C:\n def f(s): return bump(s.f.seen)\nC.f.seen = []\nfn = C().f",
    "a new class attribute": "class C:\n def __call__(s):\n  C.n = getattr(C, 'n', 0) + 1\n"
    "  return C.n\nfn = C()",
    "a rebound class attribute": "class C:\n n = 0\ndef fn():\n C.n += 1\n return C.n",
    "a base class": "class B:\n seen = []\nclass C(B): pass\ndef fn(): return bump(C.seen)",
    "a static method": "class C:\n f = staticmethod(counter())\ndef fn(): return C.f()",
    "a property": "seen = []\nclass C:\n n = property(lambda s: bump(seen))\nfn = lambda: C().n",
    "an own descriptor": "class D(list):\n def __get__(s, *_): return bump(s)\n"
    "class C:\n n = D()\ndef fn(): return C.n",
    "the class of a shared object": "class C:\n seen = []\n def __deepcopy__(s, memo): return s\n"
    " def __call__(s): return bump(s.seen)\nfn = C()",
    "the class of an uncopyable object": "class C:\n seen = []\n def __reduce__(s): raise OSError\n"
    " def __call__(s): return bump(s.seen)\nfn = C()",
    "a cached helper": "inner = functools.cache(lambda seen=[]: [bump(seen)])\n"
    "def fn(): return bump(inner()) - 1",
    "a cached helper's state": "seen = []\nfn = functools.lru_cache(0)(lambda: bump(seen))",
}


def in_isolation(subject):
    with Isolated(subject).fresh() as twin:
        return twin


def lock_is_free():
    thread = threading.Thread(target=in_isolation, args=[1], daemon=True)
    thread.start()
    thread.join(timeout=10)
    return not thread.is_alive()


@pytest.mark.parametrize("place", COUNTERS)
def test_state_lasts_for_one_context_and_no_longer(place, monkeypatch):
    module, helper = types.ModuleType("pipeline"), types.ModuleType("helper")
    helper.seen, helper.__file__ = [], __file__
    monkeypatch.setitem(sys.modules, "pipeline", module)
    monkeypatch.setitem(sys.modules, "helper", helper)
    exec(PRELUDE + COUNTERS[place], vars(module))
    isolated = Isolated(module.fn)

    for _ in range(2):
        with isolated.fresh() as fn:
            assert [fn(), fn()] == [1, 2]
    assert module.fn() == 1


def test_a_variable_that_was_unassigned_is_so_again():
    def fit():
        nonlocal model
        model = "fitted"

    with Isolated(fit).fresh() as fn:
        fn()

    with pytest.raises(NameError):
        model  # noqa: B018, F821
    model = None


def test_a_cache_is_emptied_before_and_after():
    cached = functools.cache(lambda: 1)
    cached()

    with Isolated(cached).fresh() as fn:
        assert cached.cache_info().currsize == 0
        fn()
    assert cached.cache_info().currsize == 0


@pytest.mark.parametrize("function", [re.escape, len])
def test_a_librarys_cache_is_kept(function):
    cached = functools.cache(function)
    cached("a")

    in_isolation(cached)

    assert cached.cache_info().currsize == 1


def test_a_librarys_state_is_not_swapped():
    table = copyreg.dispatch_table

    with Isolated(lambda: (copyreg.pickle, copyreg.dispatch_table)[1]).fresh() as fn:
        assert fn() is table


def test_two_names_for_one_object_still_are():
    first = second = []

    with Isolated(lambda: first is second).fresh() as fn:
        assert fn()


class Side(enum.Enum):
    LONG = 1


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@pytest.mark.parametrize(
    "shared",
    [object(), threading.Lock(), np, Side.LONG, random.random.__self__, np.random.mtrand._rand],
    ids=["a sentinel", "a lock", "a module", "an enum", "Python's generator", "NumPy's generator"],
)
def test_what_must_not_be_copied_is_shared_and_its_neighbours_are_still_copied(shared):
    subject = Plain(shared=shared, seen=[])

    twin = in_isolation(subject)

    assert (twin.shared is shared, twin.seen is subject.seen) == (True, False)


class Refusing:
    def __deepcopy__(self, memo):
        raise OSError


def test_an_object_that_refuses_to_be_copied_is_shared():
    refusing = Refusing()

    assert in_isolation(refusing) is refusing
    with Isolated(lambda: refusing).fresh() as fn:
        assert fn() is refusing


def test_pythons_own_entries_in_a_class_are_not_swapped():
    class Rule:
        window: int = 5

    annotations = Rule.__annotations__

    with Isolated(Rule()).fresh() as rule:
        assert type(rule).__annotations__ is annotations


@pytest.mark.parametrize(
    "hook",
    [
        {"__deepcopy__": lambda self, memo: Plain(window=9)},
        {"__getstate__": lambda self: {"window": 9}},
        {"__setstate__": lambda self, state: setattr(self, "window", 9)},
        {"__reduce__": lambda self: (Plain, (), {"window": 9})},
    ],
    ids=lambda hook: next(iter(hook)),
)
def test_an_objects_own_way_of_copying_is_used(hook):
    assert in_isolation(type("Rule", (Plain,), hook)(window=5)).window == 9


@pytest.mark.parametrize(
    "fn",
    [
        np.log,
        special.expit,
        np.cumsum,
        np.add.accumulate,
        np.frompyfunc(abs, 1, 1),
        np.vectorize(abs),
    ],
)
def test_a_compiled_function_still_works(fn):
    assert in_isolation(fn)([1.0, 2.0]).tolist() == fn([1.0, 2.0]).tolist()


def test_an_object_of_constants_is_copied_without_a_deep_copy(monkeypatch):
    subject = Plain(window=5, lags=(1, 2), size=np.float32(1), apply=np.log, kind=Plain, by=sorted)
    isolated = Isolated(subject)
    monkeypatch.setattr("seatrial._isolation.copy", None)

    with isolated.fresh() as twin:
        assert (twin is subject, vars(twin)) == (False, vars(subject))


def test_a_copy_that_fails_part_way_is_undone():
    class Tiring:
        def __deepcopy__(self, memo):
            if is_tired.locked():
                raise MemoryError
            return self

    is_tired, seen = threading.Lock(), []
    subject, original = Tiring(), id(seen)
    Tiring.peek = lambda: seen
    isolated = Isolated(subject)

    with is_tired, pytest.raises(MemoryError), isolated.fresh():
        pass

    assert id(seen) == original
    assert lock_is_free()


def test_threads_take_turns():
    isolated, entered = Isolated([]), threading.Event()

    def enter():
        with isolated.fresh():
            entered.set()

    with isolated.fresh():
        threading.Thread(target=enter, daemon=True).start()
        assert not entered.wait(0.02)
    assert entered.wait(10)
