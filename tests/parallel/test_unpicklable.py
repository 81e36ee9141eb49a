"""Work that cannot be sent to workers fares the same through every door."""

import copy
import multiprocessing
import os
import threading
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest

import seatrial
from seatrial import holdout, walkforward
from seatrial.holdout.synthetic import make_panel

DATES = pd.date_range("2000-01-31", periods=24, freq="ME")
VIEW = walkforward.TimeSeriesView(pd.DataFrame({"a": np.sin(np.arange(24.0)) / 50}, DATES))


class Witness:
    """A rule and an estimator that writes down where it runs."""

    name, n_parameters = "witness", 0

    def __init__(self, log, held=None):
        self.log, self.held = log, held

    def __deepcopy__(self, memo):
        return copy.copy(self)

    def sign(self):
        with self.log.open("a") as log:
            log.write(f"{os.getpid()} {threading.get_ident()}\n")

    def positions(self, prices):
        self.sign()
        return np.ones(len(prices))

    def fit(self, view):
        self.sign()
        return self

    def capabilities(self):
        return {"to_weights", "to_forecast"}

    def to_weights(self, view):
        return pd.DataFrame({"a": 1.0}, view.calendar)

    def forecast(self, view):
        return pd.Series({"a": 0.0})


def instruments(witness):
    holdout.evaluate(witness, make_panel(3), n_jobs=2)


def folds(witness):
    splitter = walkforward.WalkForwardSplitter(12, 4)
    walkforward.backtest_weights(witness, VIEW, splitter, method="m", n_jobs=2)


def origins(witness):
    walkforward.backtest_forecast(witness, VIEW, min_train=12, method="m", n_jobs=2)


@contextmanager
def stays_here(log):
    with pytest.warns(UserWarning, match="one process"):
        yield
    assert set(log.read_text().splitlines()) == {f"{os.getpid()} {threading.get_ident()}"}


DOORS = pytest.mark.parametrize("door", [instruments, folds, origins])


@DOORS
def test_work_that_can_be_sent_leaves_the_process(tmp_path, door):
    door(Witness(log := tmp_path / "log"))

    assert {line.split()[0] for line in log.read_text().splitlines()} - {str(os.getpid())}


# The first refuses to be pickled with a TypeError, and the second with a RuntimeError.
@pytest.mark.parametrize("lock", [threading.Lock, multiprocessing.Lock], ids=["thread", "process"])
@DOORS
def test_work_with_a_lock_runs_in_turn_and_warns(tmp_path, door, lock):
    with stays_here(log := tmp_path / "log"):
        door(Witness(log, lock()))


@DOORS
def test_threads_take_it_if_the_user_chooses_them(tmp_path, door):
    with joblib.parallel_config(backend="threading"):
        door(Witness(log := tmp_path / "log", threading.Lock()))

    places = {tuple(map(int, line.split())) for line in log.read_text().splitlines()}
    assert {process for process, _ in places} == {os.getpid()}
    assert {thread for _, thread in places} - {threading.get_ident()}


@DOORS
def test_it_runs_in_turn_on_a_cluster_too(tmp_path, door):
    distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1}

    with (
        distributed.Client(
            **local, processes=False, protocol="tcp://", set_as_default=False
        ) as client,
        seatrial.cluster(client),
        stays_here(log := tmp_path / "log"),
    ):
        door(Witness(log, threading.Lock()))
