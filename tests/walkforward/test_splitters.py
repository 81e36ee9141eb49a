import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.walkforward import Splitter, TimeSeriesView, WalkForwardSplitter, validation_split

DATES = pd.bdate_range("2020-01-01", periods=20)
VIEW = TimeSeriesView(pd.DataFrame({"a": 0.0}, DATES))


@given(st.integers(1, 12), st.integers(1, 6), st.booleans(), st.integers(0, 3), st.integers(1, 20))
def test_folds_follow_the_definition(min_train, test_size, expanding, embargo, size):
    calendar, expected, i = list(DATES[-size:]), [], min_train
    while i + embargo + test_size <= size:
        train = calendar[:i] if expanding else calendar[i - min_train : i]
        expected.append([train, calendar[i + embargo : i + embargo + test_size]])
        i += test_size

    splitter = WalkForwardSplitter(min_train, test_size, expanding, embargo)
    folds = list(splitter.split(VIEW.tail(size)))
    assert isinstance(splitter, Splitter)
    assert [[list(part.calendar) for part in fold] for fold in folds] == expected
    for part in (part for fold in folds for part in fold):
        assert part.window(DATES[-1]).calendar.equals(DATES[part.calendar[-1] >= DATES])


@pytest.mark.parametrize("bad", [{"min_train": 0}, {"test_size": 0}, {"embargo": -1}])
def test_bad_sizes_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        WalkForwardSplitter(**bad)


@pytest.mark.parametrize("name", ["view", "panel_view"])
def test_the_fit_part_of_a_validation_split_cannot_see_the_other(name, request, dates):
    view = request.getfixturevalue(name).between(dates[4], dates[19])
    fit, valid = validation_split(view, 5)

    assert fit.calendar.equals(dates[5:15])
    assert fit.window(dates[-1]).calendar.equals(dates[:15])
    assert valid.calendar.equals(dates[15:20])
    assert len(validation_split(view, 13)[0].calendar) == 2
    for size in (0, 14):
        with pytest.raises(ValueError, match="valid_size"):
            validation_split(view, size)
