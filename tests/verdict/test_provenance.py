"""What a reader needs in order to repeat a trial."""

import datetime
import platform
import sys
import types

import numpy as np
import pandas as pd
import pytest

import seatrial
from seatrial._verdict import fingerprint
from seatrial._verdict.provenance import environment


def test_the_date_is_now_in_utc_to_the_second():
    before = datetime.datetime.now(datetime.UTC).replace(microsecond=0)

    date = datetime.datetime.fromisoformat(environment()["date"])

    assert before <= date <= datetime.datetime.now(datetime.UTC)
    assert (date.microsecond, date.utcoffset()) == (0, datetime.timedelta(0))


def test_versions_are_those_of_the_libraries_in_use(monkeypatch):
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    monkeypatch.setitem(sys.modules, "arch", types.ModuleType("arch"))

    versions = environment()["versions"]

    assert versions["seatrial"] == seatrial.__version__
    assert versions["python"] == platform.python_version()
    assert (versions["numpy"], versions["arch"]) == (np.__version__, "unknown")
    assert "xgboost" not in versions


@pytest.mark.parametrize("cells", [[1.0, 2.0], [[1], [2, 3]]], ids=["numbers", "lists"])
def test_the_index_is_part_of_a_fingerprint_unless_left_out(cells):
    frame = pd.DataFrame({"a": cells})
    relabelled, reordered = frame.set_axis([5, 6]), frame[::-1].reset_index(drop=True)

    assert fingerprint(frame) != fingerprint(relabelled)
    assert fingerprint(frame, index=False) == fingerprint(relabelled, index=False)
    assert fingerprint(frame, index=False) != fingerprint(reordered, index=False)


def test_an_empty_table_is_known_by_its_columns():
    tables = [pd.DataFrame(index=[1]), pd.DataFrame(columns=["a"]), pd.DataFrame(columns=["b"])]

    assert len({fingerprint(table) for table in tables}) == 3
    assert len(bytes.fromhex(fingerprint(tables[0]))) == 32
