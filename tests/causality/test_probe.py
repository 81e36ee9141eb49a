"""What the probe reports, what it costs, and what it refuses."""

import pickle
import random
import threading

import numpy as np
import pandas as pd
import pytest
import ta
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import CheckFailed
from seatrial.causality import LookaheadError, assert_causal, probe

WALK = 100 + np.random.default_rng(0).normal(size=300).cumsum()


class Tally:
    """A count of calls that isolation leaves alone, as it does whatever declines to be copied."""

    calls = 0

    def __deepcopy__(self, memo):
        return self


def changed_by_some_prefix(fn, data):
    """The columns that leak, by the definition written slowly."""
    full, leaking = fn(data.copy()), set()
    for n_rows in range(1, len(data)):
        short = fn(data.iloc[:n_rows].copy())
        same = np.isclose(short, full.iloc[:n_rows], rtol=1e-9, atol=1e-9, equal_nan=True)
        leaking.update(full.columns[~same.all(axis=0)])
    return leaking


def test_each_leak_is_located_and_no_clean_column_is_named(bars):
    def features(b):
        columns = {
            "clean": b.close.rolling(10).mean(),
            "lead": b.open.shift(-7),
            "centred": (b.high - b.low).rolling(9, center=True).mean(),
            "late": b.volume.shift(-2).where(b.index >= "2008-06-02", 0),
            "age": np.arange(len(b))[::-1],
        }
        return pd.DataFrame(columns)

    report = probe(features, bars)

    assert [(leak.column, leak.row, leak.source, leak.reach) for leak in report.leaks] == [
        ("lead", bars.index[0], ("open",), 7),
        ("centred", bars.index[4], ("high", "low"), 4),
        ("late", pd.Timestamp("2008-06-02"), ("volume",), 2),
        ("age", bars.index[0], "length", 1499),
    ]
    assert not report.passed


@settings(max_examples=12)
@given(start=st.integers(0, 280), reach=st.integers(1, 15), column=st.integers(0, 11))
def test_a_planted_leak_is_located_exactly(start, reach, column):
    data = WALK[:, None] * np.arange(1, 13) ** 0.5

    def peek(x):
        result = x[:, 3].cumsum()
        result[start : max(0, len(x) - reach)] += x[start + reach :, column]
        return result

    (leak,) = probe(peek, data).leaks

    assert (leak.column, leak.row, leak.source, leak.reach) == (0, start, (column,), reach)


def test_a_leak_carries_the_call_that_shows_it():
    (leak,) = probe(lambda x: x - x.mean(), WALK).leaks

    assert leak.test == "truncate"
    assert leak.full_value == WALK[leak.step] - WALK.mean()
    assert leak.altered_value == WALK[leak.step] - WALK[: leak.cut].mean()


def test_the_first_of_several_gaps_is_the_row(flawed):
    (leak,) = probe(lambda b: b.close.bfill(), flawed).leaks

    assert (leak.row, leak.reach) == (flawed.index[217], 1)


def test_a_column_that_is_no_number_can_be_the_source():
    data = pd.DataFrame({"price": WALK, "news": np.where(np.median(WALK) < WALK, "good", "bad")})

    (leak,) = probe(lambda frame: frame["news"].shift(-1), data).leaks

    assert (leak.source, leak.full_value) == (("news",), None)
    assert "it changes when later rows are" in leak.describe()


def test_the_indicators_of_ta_leak_where_some_prefix_says_so(bars):
    def indicators(b):
        table = ta.add_all_ta_features(b, "open", "high", "low", "close", "volume", vectorized=True)
        return table.iloc[:, 5:]

    data = bars.iloc[:32]
    named = {leak.column for leak in probe(indicators, data, max_calls=24).leaks}

    assert named == changed_by_some_prefix(indicators, data)
    assert named.issuperset({"trend_kst", "trend_kst_sig", "trend_kst_diff"})


@pytest.mark.parametrize("max_calls", [1, 2, 3, 7, 20, 61, 400])
@pytest.mark.parametrize("fn", [np.cumsum, lambda x: np.outer(x / x.sum(), np.arange(40))])
def test_max_calls_bounds_every_call(fn, max_calls):
    tally = Tally()

    def counted(x):
        tally.calls += 1
        return fn(x)

    report = probe(counted, WALK, max_calls=max_calls)

    assert 0 < tally.calls == report.calls <= max_calls
    assert bool(report.leaks) == (fn is not np.cumsum and max_calls > 1)


def test_short_data_has_every_prefix_tried():
    def at_one_length(x, length):
        return x + (len(x) == length)

    assert all(
        probe(lambda x, n=n: at_one_length(x, n), WALK[:120]).leaks for n in range(2, 120, 9)
    )


def test_a_seed_repeats_the_report():
    def rare(x):
        return np.r_[np.diff(x) > 2.5, False]

    assert probe(rare, WALK, random_state=3) == probe(rare, WALK, random_state=3)


@pytest.mark.parametrize("kind", [np.array, pd.Series, pd.DataFrame])
def test_the_callers_data_is_never_changed(kind):
    def vandal(x):
        x[:] = x * 2
        if hasattr(x, "index"):
            x.index.name = "changed"
        return x

    data = kind(WALK.copy())

    assert probe(vandal, data, max_calls=30).passed
    assert np.array_equal(np.ravel(data), WALK)
    assert getattr(getattr(data, "index", None), "name", None) is None


def test_the_function_always_gets_the_types_that_the_user_gave(bars):
    data = bars.assign(
        small=bars.close.astype("float32"),
        count=bars.volume.astype("Int64"),
        note=pd.Series("x", bars.index, dtype=object),
    ).iloc[:300]
    data.attrs["unit"] = "points"

    def strict(frame):
        if not frame.dtypes.equals(data.dtypes) or frame.attrs != {"unit": "points"}:
            raise TypeError
        return frame.close

    assert probe(strict, data, max_calls=60).skipped == 0


def test_the_functions_state_is_left_as_it_was():
    seen, lock, missing = [], threading.Lock(), object()

    def record(x, default=missing):
        with lock:
            seen.append(len(x))
        record.last = len(x)
        return x if default is missing and len(seen) == 1 else x[::-1]

    assert probe(record, WALK, max_calls=30).passed
    assert (seen, vars(record)) == ([], {})


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x + np.random.default_rng().normal(size=len(x)),
        lambda x: x + np.array([random.random() for _ in x]),
        lambda x: np.random.default_rng().choice(["long", "short"], len(x)),
    ],
)
def test_unseeded_randomness_is_not_called_look_ahead(fn):
    report = probe(fn, WALK, max_calls=30)

    assert (report.leaks, report.unrepeatable) == ((), (0,))
    with pytest.warns(UserWarning, match="Seed the function's randomness"):
        assert_causal(fn, WALK, max_calls=30)


def test_a_function_that_agrees_with_itself_by_luck_is_not_called_look_ahead():
    tally = Tally()

    def erratic(x):
        tally.calls += 1
        return -x if tally.calls in (1, 12) else x

    report = probe(erratic, WALK)

    assert (report.leaks, report.unrepeatable) == ((), (0,))


def test_a_leak_far_above_the_randomness_still_shows():
    def noisy(x):
        return np.r_[x[1:], 0] + np.random.default_rng().normal(0, 0.01, len(x))

    assert probe(noisy, WALK).leaks


def test_a_function_that_refuses_everything_else_has_not_passed():
    def choosy(x):
        if not np.array_equal(x, WALK):
            raise ValueError
        return x

    report = probe(choosy, WALK, max_calls=30)

    assert (report.passed, report.leaks, report.skipped) == (False, (), report.calls - 2)
    with pytest.raises(CheckFailed, match="Nothing could be tested"):
        assert_causal(choosy, WALK, max_calls=30)


def test_assert_causal_raises_an_error_that_tells_the_leak_and_pickles(bars):
    with pytest.raises(LookaheadError) as caught:
        assert_causal(lambda b: b.close.shift(-1).rename("next"), bars)

    assert str(caught.value) == (
        "Look-ahead: column 'next' at row 2005-01-03 depends on input 'close' 1 step ahead "
        "(1188.05 becomes nan when later rows are removed)."
    )
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, CheckFailed)
    assert (str(copy), copy.leaks[0].row) == (str(caught.value), bars.index[0])


def test_an_exception_on_the_real_data_is_the_users_own():
    with pytest.raises(ZeroDivisionError):
        probe(lambda x: 1 / 0, WALK)


DATES = pd.date_range("2020-01-01", periods=300)


@pytest.mark.parametrize(
    ("fn", "data", "options", "error", "message"),
    [
        ("f", WALK, {}, TypeError, "fn must be callable"),
        (abs, {"a": WALK}, {}, TypeError, "data must be an array"),
        (abs, WALK[:1], {}, ValueError, "needs 2 rows"),
        (abs, pd.Series(1.0, DATES[[0, 0]]), {}, ValueError, "one time only"),
        (abs, pd.Series(WALK, DATES[::-1]), {}, ValueError, r"row 1 \(2020-10-25\) comes after"),
        (abs, pd.Series(1.0, DATES[:2].insert(1, pd.NaT)), {}, ValueError, "no time in row 1"),
        (abs, WALK, {"max_calls": 0}, ValueError, "max_calls=0 must be a whole number of at"),
        (abs, WALK, {"max_calls": 2.5}, TypeError, "whole number"),
        (abs, WALK, {"random_state": -1}, ValueError, "random_state=-1"),
        (np.sum, WALK, {}, TypeError, "returned a single float64"),
        (np.ndarray.sort, WALK, {}, ValueError, "returned nothing"),
        (lambda x: x[::5], WALK, {}, ValueError, "their times are unknown"),
        (pd.DataFrame.mean, pd.DataFrame({"a": WALK}), {}, ValueError, "not times of the input"),
    ],
)
def test_bad_input_is_refused_with_its_cause(fn, data, options, error, message):
    with pytest.raises(error, match=message):
        probe(fn, data, **options)
