"""A SQLite store that is old, new, moved, damaged or shared between processes."""

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy

from seatrial import Report, TestSuite

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="the script forks")

# Forking after the imports saves their cost in each process, and makes a race closer.
PREAMBLE = """
import itertools, json, multiprocessing, os, signal, sys
import mlflow.db, mlflow.store.tracking.sqlalchemy_store, sqlalchemy
from seatrial import Check, Report
from seatrial._registry import Experiment, schema

schema._revisions()
forking = multiprocessing.get_context("fork")
def report(number):
    return Report("model", "m", (Check("drift", "pass", "x" * 100_000, observed=number),))
def stored():
    runs = Experiment("seatrial").entries()
    return {run.name: Report.load_registered(run.name)["drift"].observed for run in runs}
"""


def query(path, statement, *arguments):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, arguments).fetchall()


@pytest.mark.parametrize("place", ["moved", "it's 100%25 é#", "why?"])
def test_a_moved_project_opens_for_us_and_for_mlflow(
    folder, blank_store, make_report, monkeypatch, place
):
    from mlflow.artifacts import list_artifacts

    shutil.copytree(blank_store, folder / "old/.seatrial")
    with contextlib.chdir("old"):
        run_id = make_report(0.1).register("before")
    monkeypatch.chdir((folder / "old").rename(folder / place))
    if "?" in place and sqlalchemy.__version__.startswith("2.0."):
        with pytest.raises(ValueError, match=r"SQLAlchemy 2\.1"):
            make_report(0.2).register("after")
        assert [path.name for path in folder.iterdir()] == [place]
        return

    make_report(0.2).register("after")

    assert Report.load_registered("before") == make_report(0.1)
    assert Report.load_registered("after") == make_report(0.2)
    assert [path.name for path in folder.iterdir()] == [place]
    [(uri,)] = query(
        ".seatrial/mlflow.db", "SELECT artifact_uri FROM runs WHERE run_uuid=?", run_id
    )
    assert len(list_artifacts(uri)) == 1


def test_a_copy_leaves_its_original_alone(blank_store, store, make_report):
    def contents():
        return {path: path.read_bytes() for path in blank_store.rglob("*.*")}

    before = contents()
    make_report().register("in the copy")

    assert contents() == before


def test_a_store_that_is_deleted_meanwhile_is_made_again(store, make_report):
    make_report().register("gone")
    shutil.rmtree(store)

    make_report().register("kept")

    assert query(store / "mlflow.db", "SELECT name FROM runs") == [("kept",)]


def test_a_read_only_store_is_read_and_never_written(store, make_report, monkeypatch):
    make_report().register("archived")
    (store / "mlflow.db.lock").unlink(missing_ok=True)
    archive = Path(shutil.move(store, "archive/.seatrial")).resolve()
    before = (archive / "mlflow.db").read_bytes()
    monkeypatch.chdir("archive")
    # File modes do not bind the root user.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)

    assert Report.load_registered("archived") == make_report()
    with pytest.raises(PermissionError, match="read-only"):
        make_report().register("more")
    assert (archive / "mlflow.db").read_bytes() == before
    assert not (archive / "mlflow.db.lock").exists()


def test_a_sqlite_address_keeps_its_documents_beside_it(folder, store, make_report, monkeypatch):
    shared = store.rename(folder / "shared")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///shared/mlflow.db")

    run_id = make_report().register("x")

    assert Report.load_registered("x") == make_report()
    assert list(folder.iterdir()) == [shared]
    assert len(list(shared.glob(f"*/{run_id}/artifacts/*.json"))) == 1


@pytest.fixture(scope="module")
def old_database(tmp_path_factory):
    """The schema of five migrations ago, with an experiment in it."""
    import sqlalchemy
    from alembic import command
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import InitialBase, _get_alembic_config

    path = tmp_path_factory.mktemp("old") / "mlflow.db"
    config = _get_alembic_config(f"sqlite:///{path}")
    revision = list(ScriptDirectory.from_config(config).walk_revisions())[5].revision
    engine = sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool)
    InitialBase.metadata.create_all(engine)
    command.upgrade(config, revision)
    columns = "experiment_id, name, lifecycle_stage"
    query(path, f"INSERT INTO experiments ({columns}) VALUES (7, 'training', 'active')")
    return path


@pytest.fixture
def old_store(folder, old_database):
    (folder / ".seatrial").mkdir()
    return Path(shutil.copy(old_database, folder / ".seatrial"))


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def test_an_older_store_is_backed_up_and_upgraded(old_database, old_store, make_report):
    with pytest.warns(UserWarning, match=r"older MLflow.*mlflow\.db\.\w+\.backup"):
        make_report().register("x")

    [backup] = old_store.parent.glob("*.backup")
    assert dump(backup) == dump(old_database)
    assert Report.load_registered("x") == make_report()
    assert set(TestSuite.list()["Name"]) == {"training", "seatrial"}


def test_a_listing_leaves_an_older_store_as_it_is(old_database, old_store):
    assert list(TestSuite.list()["Name"]) == ["training"]
    assert dump(old_store) == dump(old_database)
    assert list(old_store.parent.iterdir()) == [old_store]


def test_reading_a_local_store_does_not_import_mlflow(store, make_report, python):
    make_report().register("x")
    script = """
    import sys, seatrial
    print(seatrial.Report.load_registered("x").name, len(seatrial.TestSuite.list()))
    print("mlflow" in sys.modules)
    """

    assert python(script).stdout == "booster 1\nFalse\n"


def test_an_upgrade_that_fails_midway_changes_nothing(old_database, old_store, make_report):
    import sqlalchemy

    def fail(connection, cursor, statement, *_):
        if statement.startswith("UPDATE alembic_version"):
            raise sqlite3.OperationalError("database or disk is full")

    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", fail)
    try:
        with pytest.raises(OSError, match="disk is full"):
            make_report().register("x")
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", fail)

    assert dump(old_store) == dump(old_database)


def test_a_newer_store_is_read_but_never_written(store, make_report):
    make_report().register("x")
    query(store / "mlflow.db", "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    before = dump(store / "mlflow.db")

    assert Report.load_registered("x") == make_report()
    with pytest.raises(ValueError, match="newer MLflow"):
        make_report().register("y")
    assert dump(store / "mlflow.db") == before


def test_another_kind_of_file_is_refused_untouched(folder, make_report):
    path = folder / ".seatrial/mlflow.db"
    path.parent.mkdir()
    query(path, "CREATE TABLE customers (name)")
    with pytest.raises(ValueError, match="not an MLflow store"):
        make_report().register("x")
    assert query(path, "SELECT name FROM sqlite_master") == [("customers",)]

    path.write_text("not a database at all")
    with pytest.raises(OSError, match=r"mlflow\.db: file is not a database"):
        make_report().register("x")
    assert path.read_text() == "not a database at all"


@needs_fork
def test_eight_processes_in_one_new_store_lose_nothing(python):
    script = """
def work(worker):
    start.wait()
    for number in range(5 * worker, 5 * worker + 5):
        report(number).register(str(number))

start = forking.Barrier(8)
workers = [forking.Process(target=work, args=[each]) for each in range(8)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
print(json.dumps([[worker.exitcode for worker in workers], stored()]))
"""
    codes, found = json.loads(python(PREAMBLE + script).stdout)

    assert codes == [0] * 8
    assert found == {str(number): number for number in range(40)}


@needs_fork
def test_a_process_killed_at_any_step_leaves_all_or_nothing(python):
    script = """
def die_at(step, work, event):
    def child():
        steps = itertools.count()
        def tick(*_):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sqlalchemy.event.listen(sqlalchemy.Engine, event, tick)
        if event == "commit":
            sys.addaudithook(lambda name, _: name in ("os.mkdir", "os.rename") and tick())
        work()
    process = forking.Process(target=child)
    process.start()
    process.join()
    return process.exitcode

def replace(number):
    experiment = Experiment("seatrial")
    experiment.save("old", report(number).to_dict(), replacing=experiment.find("old"))

def kill_at_each_step(work):
    history = []
    while not history or history[-1][0] < 0:
        history.append((die_at(len(history), work, "commit"), stored()))
    return history

creating = die_at(300, lambda: report(0).register("never"), "after_cursor_execute")
report(1).register("old")
replacing = kill_at_each_step(lambda: replace(2))
print(json.dumps([creating, replacing, kill_at_each_step(lambda: report(3).register("new"))]))
"""
    creating, replacing, adding = json.loads(python(PREAMBLE + script).stdout)

    assert creating == -9
    for history, before, after in [
        (replacing, {"old": 1}, {"old": 2}),
        (adding, {"old": 2}, {"old": 2, "new": 3}),
    ]:
        assert len(history) > 8
        assert history[0] == [-9, before]
        assert history[-1] == [0, after]
        assert all(state in (before, after) for _, state in history)


def test_registering_has_no_telemetry_makes_no_noise_and_leaves_no_variable(python):
    pytest.importorskip("mlflow.telemetry", reason="this MLflow has no telemetry")
    script = """
    import os, sys
    # A new store is created and used with every connection refused.
    def refuse(name, arguments):
        if name in ("socket.connect", "socket.getaddrinfo"):
            print("network", arguments)
            raise OSError
    sys.addaudithook(refuse)
    from seatrial import Check, Report
    Report("model", "m", (Check("drift", "pass", ""),)).register("x")
    from mlflow.telemetry import get_telemetry_client
    from mlflow.telemetry.utils import is_telemetry_disabled
    print(get_telemetry_client(), [name for name in os.environ if "MLFLOW" in name])
    print("on by default:", not is_telemetry_disabled())
    """
    # MLflow turns telemetry off by itself wherever it sees the variables of CI or of pytest.
    kept = ("PATH", "SYSTEMROOT", "PYTHON", "LD_")
    bare = {name: value for name, value in os.environ.items() if name.startswith(kept)}

    done = python(script, env=bare)

    assert (done.stdout, done.stderr) == ("None []\non by default: True\n", "")


def test_a_variable_that_the_user_set_is_respected(store, monkeypatch):
    from seatrial._registry.store import connect

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "6")

    with connect():
        assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "6"
    assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "6"
