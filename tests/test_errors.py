import json
import pickle

import pytest

from seatrial import CheckFailed
from seatrial._errors import describe_exception, require_choice


def test_an_exception_is_told_with_the_users_line_not_a_librarys():
    with pytest.raises(json.JSONDecodeError) as caught:
        json.loads("{")

    assert describe_exception(caught.value).startswith("JSONDecodeError: Expecting")
    assert describe_exception(caught.value).endswith('test_errors.py, line 12: json.loads("{"))')


def test_a_long_list_of_choices_is_cut_but_the_near_one_is_named():
    with pytest.raises(ValueError, match=r"and 70 more\. Did you mean 'Column 99'\?"):
        require_choice("column 99", [f"Column {i}" for i in range(100)], argument="target")


def test_check_failed_is_an_assertion_error_that_pickles():
    copy = pickle.loads(pickle.dumps(CheckFailed("why")))

    assert isinstance(copy, AssertionError)
    assert str(copy) == "why"
