"""Properties of the selector syntax and of grids."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.bench._api.grid import ParameterGrid, label
from seatrial.bench._running.selectors import Selector

names = st.from_regex(r"[a-z][a-z_0-9]{0,5}", fullmatch=True)
words = st.from_regex(r"[a-z][a-z0-9_./-]{0,6}", fullmatch=True).filter(lambda word: word != "inf")
numbers = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False)
values = st.recursive(
    numbers | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.lists(inner, max_size=3).map(tuple),
    max_leaves=6,
)
grids = st.dictionaries(names, st.lists(st.integers(0, 3), min_size=1, max_size=3), max_size=3)


@settings(max_examples=200)
@given(st.dictionaries(names, st.lists(values, min_size=1, max_size=3), max_size=3), st.booleans())
def test_any_literals_survive_being_written_as_a_selector(grid, spaced):
    gap = " " * spaced
    text = f"gd[{f',{gap}'.join(f'{name}{gap}={gap}{listed!r}' for name, listed in grid.items())}]"

    # Compared as text, since 1 == 1.0 == True.
    assert repr(Selector.parse(text)) == repr(Selector("gd", grid))


@given(st.dictionaries(names, numbers | words | st.tuples(numbers, numbers), max_size=4))
def test_the_name_of_an_instance_selects_it(point):
    assert list(ParameterGrid.parse(Selector.parse(label("GD", point)).overrides)) == [point]


@settings(max_examples=500)
@given(st.text("a1 [](){},='\"\\#*.-\n\0", max_size=14))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        selector = Selector.parse(f"gd[{text}]")
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal is None:
        assert all(isinstance(listed, list) for listed in selector.overrides.values())
    else:
        assert refusal.startswith("Cannot read the selector")


@given(st.text("aB*?.]", min_size=1, max_size=4), st.text("Ab?.]", max_size=4))
def test_only_the_star_is_special_in_a_name(pattern, name):
    expression = ".*".join(map(re.escape, pattern.split("*")))

    assert Selector.parse(pattern).matches(name) == bool(re.fullmatch(expression, name, re.I))


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("d[1]", {"": [1]}),
        ("d[[1, two]]", {"": [1, "two"]}),
        ("d[p=[1,2],q=word]", {"p": [1, 2], "q": ["word"]}),
        ("d['n, p'=[(10,5)]]", {"n, p": [(10, 5)]}),
        (
            "d[p=1e-3, q=l-bfgs, r=1#2, s='1']",
            {"p": [0.001], "q": ["l-bfgs"], "r": ["1#2"], "s": ["1"]},
        ),
    ],
)
def test_the_published_forms(text, overrides):
    assert Selector.parse(text).overrides == overrides


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1]",
        "d[",
        "d[1]x",
        "d[p=]",
        "d[p=1,p=2]",
        "d[1,2]",
        "d[1,p=2]",
        "d[p=exit()]",
        "d[p='a]",
    ],
)
def test_what_is_no_selector(text):
    with pytest.raises(ValueError, match="Cannot read the selector"):
        Selector.parse(text)


def test_deep_nesting_is_refused():
    with pytest.raises(ValueError, match="nests more than 20"):
        Selector.parse("d" + "[" * 50_000 + "]" * 50_000)


def test_overriding_one_of_several_joined_parameters_keeps_the_others_distinct():
    grid = ParameterGrid.parse({"a, b, c": [(1, 2, 3), (4, 2, 3), (5, 2, 6)]})

    def others(**overrides):
        return [tuple(point.values()) for point in grid.overridden(ParameterGrid.parse(overrides))]

    assert others(a=0) == [(2, 3, 0), (2, 6, 0)]
    assert others(a=0, c=0) == [(2, 0, 0)]


def test_a_grid_is_sized_and_sampled_without_being_listed():
    class Vast(list):
        __len__, __getitem__, __iter__ = lambda self: 10**9 + 1, lambda self, index: index, None

    grid = ParameterGrid.parse({"a": Vast(), "b": [1, 2]}).overridden(ParameterGrid.parse({"b": 3}))

    assert grid.size == 10**9 + 1
    assert [point["a"] for point in grid.one_at_a_time(3)] == [0, 5 * 10**8, 10**9, 0]


@given(grids, grids)
def test_a_grid_is_the_product_of_its_lists(declared, overrides):
    merged = {
        name: listed for name, listed in declared.items() if name not in overrides
    } | overrides
    product = [
        dict(zip(merged, point, strict=True)) for point in itertools.product(*merged.values())
    ]

    grid = ParameterGrid.parse(declared).overridden(ParameterGrid.parse(overrides))

    assert list(grid) == [grid.point(position) for position in range(grid.size)] == product
