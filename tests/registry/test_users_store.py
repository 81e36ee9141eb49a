"""A store that is the user's own is read as it is, and documents stay inside any store."""

import contextlib
import shutil
import sqlite3

import pytest

from seatrial import Report, TestSuite


def execute(path, statement, *arguments):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, arguments).fetchall()


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def team(folder, store, make_report, monkeypatch):
    """The user's database, moved since a verdict was registered in it."""
    make_report(0.25).register("kept")
    (store / "mlflow.db.lock").unlink(missing_ok=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team/mlflow.db")
    return store.rename(folder / "team") / "mlflow.db"


def age(path, version):
    if version == "newer":
        execute(path, "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    elif version == "older":
        # MLflow's client would make the missing table, by migrating.
        execute(path, "UPDATE alembic_version SET version_num = 'bd07f7e963c5'")
        execute(path, "DROP TABLE trace_tags")
        execute(path, "ALTER TABLE experiments RENAME COLUMN creation_time TO unknown")


@pytest.mark.parametrize("version", ["older", "current", "newer"])
def test_no_read_changes_a_byte(team, version, seatrial, make_report, folder):
    age(team, version)
    before = files(folder)

    assert Report.load_registered("kept") == make_report(0.25)
    assert list(TestSuite.list()["Name"]) == ["seatrial"]
    assert "kept" in seatrial("runs", "list").stdout
    assert "PSI is low" in seatrial("runs", "show", "kept").stdout
    assert "0.25" in seatrial("runs", "export", "kept", "--json", "-").stdout
    assert seatrial("runs", "show", "absent", "--suite", "other").exit_code == 2
    assert files(folder) == before


def test_a_lost_document_does_not_lead_to_an_upgrade(team, folder):
    age(team, "older")
    shutil.rmtree(team.with_name("seatrial-documents"))
    before = files(folder)

    with pytest.raises(OSError, match="cannot be read"):
        Report.load_registered("kept")
    assert files(folder) == before


def test_an_empty_file_is_read_as_an_empty_store(folder, monkeypatch):
    (folder / "team.db").touch()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team.db")

    assert TestSuite().list_registered_tests().empty
    assert files(folder) == {folder / "team.db": b""}


@pytest.mark.parametrize(
    ("version", "command"), [("older", "mlflow db upgrade"), ("newer", "install --upgrade mlflow")]
)
def test_a_write_that_needs_an_upgrade_is_refused(
    team, version, command, seatrial, make_report, folder
):
    age(team, version)
    before = files(folder)

    with pytest.raises(ValueError, match=command):
        make_report().register("more")
    assert command in seatrial("runs", "delete", "kept").stderr
    assert files(folder) == before


@pytest.mark.parametrize("name", ["Default", "training"])
def test_an_existing_experiment_keeps_documents_in_the_store(
    name, client, store, folder, make_result, monkeypatch
):
    client.create_experiment("training", artifact_location=(folder / "elsewhere").as_uri())
    run_id = TestSuite(name=name).register("auc", make_result(0.8))

    assert len(client.list_artifacts(run_id)) == 1
    assert list(folder.iterdir()) == [store]
    shutil.move(store, folder / "moved/.seatrial")
    monkeypatch.chdir("moved")
    assert TestSuite(name=name).load_registered_test("auc").value == 0.8


def test_documents_that_the_first_release_left_outside_survive_a_move(
    store, folder, make_result, monkeypatch
):
    suite = TestSuite(name="Default")
    run_id = suite.register("auc", make_result(0.8))
    outside = f"mlruns/0/{run_id}"
    shutil.move(store / "seatrial-documents" / run_id, folder / "moved" / outside)
    execute(
        store / "mlflow.db",
        "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
        f"{folder.as_posix()}/{outside}/artifacts",
        run_id,
    )
    shutil.move(store, folder / "moved/.seatrial")
    monkeypatch.chdir("moved")

    assert suite.load_registered_test("auc").value == 0.8
    suite.register("auc", make_result(0.9), run_id=run_id)
    assert suite.load_registered_test("auc").value == 0.9
    assert len(list(folder.glob(f"moved/.seatrial/*/{run_id}/artifacts/*"))) == 2
