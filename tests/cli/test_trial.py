"""What every trial command shares."""

from pathlib import Path

import pytest


def test_an_output_never_overwrites_the_file_of_a_reference(seatrial):
    Path("rules.py").write_text("rule = 1")

    done = seatrial("strategy", "rules.py:rule", "prices.csv", "--html", "rules.py")

    assert done.exit_code == 2
    assert "rules.py is also an input" in done.stderr
    assert Path("rules.py").read_text() == "rule = 1"


@pytest.mark.parametrize(
    ("text", "name"),
    [("tool = 1", "tool"), ("tool.seatrial = 1", "seatrial"), ("tool.seatrial.model = 1", "model")],
)
def test_a_setting_that_should_be_a_table_is_named(seatrial, text, name):
    Path("pyproject.toml").write_text(text)

    done = seatrial("model", "loans.csv", "--target", "y")

    assert done.exit_code == 2
    assert f"{name} must be a table" in done.stderr
