import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.tabular._core.bins import (
    edge_bins,
    fit_bins,
    level_bins,
    quantile_bins,
    uniform_bins,
)

SIX = pd.Series([1, 2, 3, 4, 5, 6, None])
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(SIX, unit="D")


def counts(bins, column):
    return np.bincount(bins.codes(column), minlength=len(bins)).tolist()


@pytest.mark.parametrize("n_bins", [1, 7, 300])
@pytest.mark.parametrize("decimals", [0, 9])
def test_counts_are_numpys(n_bins, decimals):
    column = pd.Series(np.random.default_rng(0).normal(0, 9, 70_000).round(decimals))
    deciles = np.unique(np.quantile(column, np.linspace(0, 1, n_bins + 1)))

    assert counts(uniform_bins(column, n_bins), column) == [*np.histogram(column, n_bins)[0], 0]
    assert quantile_bins(column, n_bins).edges.tolist() == deciles.tolist()
    assert counts(quantile_bins(column, n_bins), column) == [*np.histogram(column, deciles)[0], 0]


@pytest.mark.parametrize("method", [uniform_bins, quantile_bins])
@given(st.lists(st.floats(width=32), min_size=1), st.lists(st.floats(width=32), min_size=1))
def test_every_row_lies_in_its_own_segment(method, fitted, other):
    bins = method(pd.Series(fitted), 4).covering(pd.Series(other))
    values = [*fitted, *other]

    assert len(set(bins.labels)) == len(bins.labels) == len(bins.segments) == len(bins)
    for value, code in zip(values, bins.codes(pd.Series(values)), strict=True):
        if np.isnan(value):
            assert bins.labels[code] == "Missing"
        else:
            low, high = bins.segments[code]
            assert low <= value < high or (value == high and code == bins.missing_code - 1)


@pytest.mark.parametrize(
    "column",
    [
        *(SIX.astype(dtype) for dtype in ("float32", "Int64", "Float64", "int64[pyarrow]", object)),
        DAYS,
        DAYS.dt.tz_localize("Asia/Tokyo"),
        DAYS.dt.date,
        DAYS.astype("timestamp[ns][pyarrow]"),
        DAYS - DAYS[0],
    ],
    ids=lambda column: str(column.dtype),
)
def test_any_ordered_dtype_is_cut_alike(column):
    assert fit_bins(column, "quantile", 2).codes(column).tolist() == [0, 0, 0, 1, 1, 1, 2]


@pytest.mark.parametrize("dtype", [object, "str", "string", "category", "string[pyarrow]"])
def test_levels_apply_to_another_sample(dtype):
    bins = fit_bins(pd.Series(["b", "a", "b"], dtype=dtype))
    other = pd.Series(["new", None, "a"], dtype=dtype)

    assert [bins.labels[code] for code in bins.codes(other)] == ["Other", "Missing", "a"]
    assert bins.covering(other).levels == ("a", "b", "new")


def test_levels_keep_a_categorys_order_and_stay_apart_from_our_own_names():
    column = pd.Series(pd.Categorical(["Missing", "low", None], ["unused", "low", "Missing"]))

    assert level_bins(column).labels == ["low", "Missing", "(Missing)", "Other"]
    assert level_bins(pd.Series([*"abbccc"]), max_levels=2).levels == ("b", "c")


def test_labels_gain_digits_until_they_differ():
    assert uniform_bins(pd.Series([2.3, 6.9]), 2).labels[:2] == ["[2.30, 4.60)", "[4.60, 6.90]"]
    assert uniform_bins(pd.Series([1, 1.002]), 2).labels[:2] == ["[1.000, 1.001)", "[1.001, 1.002]"]
    assert uniform_bins(DAYS, 1).labels[0] == "[2024-01-02, 2024-01-07]"


def test_ties_and_constants():
    rare = pd.Series([0] * 98 + [3, 9])

    assert quantile_bins(rare, 10).edges.tolist() == [0, 3, 9]
    assert counts(quantile_bins(rare.clip(0, 1), 10), rare.clip(0, 1)) == [98, 2, 0]
    assert uniform_bins(pd.Series([5.0, 5.0]), 10).segments == [(5, 5), None]


def test_given_edges_are_extended_so_that_no_row_is_lost():
    assert edge_bins(SIX, [2, 4]).edges.tolist() == [1, 2, 4, 6]
    assert edge_bins(SIX, [0, 3, 10]).edges.tolist() == [0, 3, 10]
    assert edge_bins(SIX, [3]).edges.tolist() == [1, 3, 6]
    assert counts(edge_bins(DAYS, ["2024-01-04"]), DAYS) == [2, 4, 1]
    with pytest.raises(ValueError, match="must increase"):
        edge_bins(SIX, [4, 2])
