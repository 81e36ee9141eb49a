import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from seatrial import Check, Report, TestSuite, ValidationResult
from seatrial._cli import main
from seatrial._json import Placeholder
from seatrial._render import charts

# The tests also use MLflow's own client, as an oracle.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder, and never meets the developer's own store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path


@pytest.fixture
def client(store, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    return MlflowClient(f"sqlite:///{store}/mlflow.db")


@pytest.fixture
def suite(store):
    return TestSuite(name="credit")


@pytest.fixture(scope="session")
def make_report():
    def make(observed=0.1, name="booster", status="pass"):
        return Report("model", name, (Check("drift", status, "PSI is low", observed=observed),))

    return make


@pytest.fixture(scope="session")
def make_result():
    def make(auc=0.75, label="test"):
        return ValidationResult(
            key="accuracy",
            data=label,
            model=label,
            func="diagnose_accuracy_table",
            inputs={"dataset": label},
            value=auc,
            table=pd.DataFrame({"AUC": [auc]}, index=[label]),
            options={
                label: charts.bar([label], [auc], title=label, label_title=None, value_title="AUC")
            },
        )

    return make


@pytest.fixture
def seatrial(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(scope="session")
def python():
    """Run a script in a new process, and return the finished process."""

    def run(script, *arguments, **options):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=500, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def assert_same():
    """Compare an original with what was loaded, without going through the codec."""

    def same(old, new, where="result"):
        if isinstance(new, Placeholder):
            is_data = isinstance(old, (pd.DataFrame, pd.Series, np.ndarray, dict, list, str, float))
            is_live = callable(old) or hasattr(old, "predict") or hasattr(old, "get_params")
            is_live |= type(old).__name__ in ("DataSet", "TestSuite")
            assert is_live, f"{where}: a {type(old).__name__} was lost"
            assert not is_data, where
            assert new.kind == type(old).__name__, where
        elif isinstance(old, pd.DataFrame):
            pd.testing.assert_frame_equal(old, new, check_exact=True, check_freq=False, obj=where)
        elif isinstance(old, pd.Series):
            pd.testing.assert_series_equal(old, new, check_exact=True, check_freq=False, obj=where)
        elif isinstance(old, pd.Index):
            pd.testing.assert_index_equal(old, new, obj=where)
        elif isinstance(old, np.ndarray):
            np.testing.assert_array_equal(old, new, strict=True, err_msg=where)
        elif hasattr(old, "__dataclass_fields__"):
            assert isinstance(old, type(new)), where
            same(vars(old), vars(new), where)
        elif isinstance(old, dict):
            assert list(old) == list(new), where
            for key in old:
                same(old[key], new[key], f"{where}[{key!r}]")
        elif isinstance(old, (list, tuple)):
            assert isinstance(old, tuple) == isinstance(new, tuple), where
            for place, pair in enumerate(zip(old, new, strict=True)):
                same(*pair, f"{where}[{place}]")
        else:
            assert old == new or (old != old and new != new), where

    return same
