"""Registering, finding, replacing and deleting, with MLflow's own client as the oracle."""

import dataclasses
import itertools
import json
import math
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import Check, Report, TestSuite
from seatrial._registry import search
from seatrial._registry.names import with_legal_keys

AWKWARD = [
    "O'Brien",
    "O''Brien",
    'say "no"',
    "x' OR tags.a != 'b",
    "`tick`",
    "a/b\\c",
    "../../up",
    "100%",
    "_00%",
    "crédit 信用 🙂",
    "Name",
    "name",
    "name ",
    "two\nlines",
    "é" * 300,
    "é" * 299 + "e",
    "🙂" * 500,
]


def test_the_latest_run_is_the_default(suite, make_result):
    first, second = (suite.register("auc", make_result(auc)) for auc in (0.6, 0.7))
    other = suite.register("gini", make_result(0.8))

    assert suite.load_registered_test("auc").value == 0.7
    assert suite.load_registered_test("auc", first).value == 0.6
    assert list(suite.list_registered_tests()["Run ID"]) == [other, second, first]
    assert list(suite.list_registered_tests("auc")["Run ID"]) == [second, first]


@pytest.mark.parametrize("spelling", ["delete_registed_test", "delete_registered_test"])
def test_deleting_takes_one_run_and_mlflow_can_restore_it(suite, client, make_result, spelling):
    first, second, third = (suite.register("auc", make_result(auc)) for auc in (0.6, 0.7, 0.8))

    getattr(suite, spelling)("auc")
    getattr(suite, spelling)("auc", first)

    assert list(suite.list_registered_tests()["Run ID"]) == [second]
    with pytest.raises(ValueError, match=f"No run '{third}'"):
        suite.load_registered_test("auc", third)
    client.restore_run(third)
    assert suite.load_registered_test("auc").value == 0.8


def test_suites_and_reports_are_kept_apart(suite, make_result, make_report):
    other = TestSuite(name="it's/another")
    run_id = suite.register("x", make_result(0.6))
    other.register("x", make_result(0.7))
    make_report(0.3).register("x")

    assert [each.load_registered_test("x").value for each in (suite, other)] == [0.6, 0.7]
    assert Report.load_registered("x")["drift"].observed == 0.3
    assert list(TestSuite.list()["Name"]) == ["it's/another", "credit", "seatrial"]
    with pytest.raises(ValueError, match="No run"):
        other.delete_registered_test("x", run_id)


def test_a_suite_keeps_a_verdict_too(suite, make_report):
    suite.register("verdict", make_report(status="warn"))

    assert suite.load_registered_test("verdict") == make_report(status="warn")
    assert list(suite.list_registered_tests()["Status"]) == ["warn"]


def test_awkward_names_each_find_their_own_run(suite, make_result):
    ids = [suite.register(name, make_result(number)) for number, name in enumerate(AWKWARD)]

    assert list(suite.list_registered_tests()["Name"]) == AWKWARD[::-1]
    for number, name in enumerate(AWKWARD):
        assert list(suite.list_registered_tests(name)["Run ID"]) == [ids[number]]
        assert suite.load_registered_test(name).value == number
    assert suite.load_registered_test(unicodedata.normalize("NFD", AWKWARD[9])).value == 9
    assert [path.name for path in Path().iterdir()] == [".seatrial"]


@pytest.mark.parametrize("name", ["O'Brien's \"best\"", "../a/b", "é" * 300])
def test_awkward_names_of_suites(store, make_result, name):
    TestSuite(name=name).register("auc", make_result())

    assert TestSuite(name=name).load_registered_test("auc").value == 0.75
    assert TestSuite.list()["Name"][0] == name


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"name": " "}, ValueError, "blank"),
        ({"name": "x" * 501}, ValueError, "501 characters; the limit is 500"),
        ({"name": "caf\udce9"}, ValueError, "not valid text"),
        ({"name": 7}, TypeError, "name must be text"),
        ({"register_name": ""}, ValueError, "register_name='' is blank"),
        ({"test_result": pd.DataFrame()}, TypeError, "not DataFrame"),
        ({"description": 1}, TypeError, "description must be text"),
        ({"tags": ["a"]}, TypeError, "tags must be a mapping"),
        ({"run_id": "0" * 32}, ValueError, "No run"),
        ({"run_id": 5}, TypeError, "run_id must be text"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(
    folder, make_result, arguments, error, message
):
    with pytest.raises(error, match=message):
        TestSuite().register(**{"name": "auc", "test_result": make_result()} | arguments)
    assert not list(folder.iterdir())


def test_what_is_missing_is_named(suite, make_result):
    run_id = suite.register("accuracy", make_result())

    with pytest.raises(ValueError, match=r"as 'acuracy' for the suite 'credit'.*mean 'accuracy'"):
        suite.load_registered_test("acuracy")
    with pytest.raises(ValueError, match="registered as 'accuracy', not as 'drift'"):
        suite.load_registered_test("drift", run_id)
    with pytest.raises(ValueError, match="No run"):
        suite.load_registered_test("accuracy", "x' OR attributes.run_id != 'x")
    with pytest.raises(TypeError, match="name must be text"):
        suite.delete_registered_test(None)


def test_reading_creates_no_store(folder):
    assert TestSuite.list().empty
    assert "Run ID" in TestSuite().list_registered_tests()
    with pytest.raises(ValueError, match="Nothing is registered as 'x'"):
        Report.load_registered("x")
    assert not list(folder.iterdir())


@pytest.mark.parametrize("description", ["Before the review", "long " * 4000])
def test_descriptions_and_tags_come_back_whole(suite, client, make_result, description):
    tags = {"team": "risk", "auc (test)": 0.5, 3: ("a", None), "seatrial.entry": "mine"}
    run_id = suite.register("a", make_result(), "b", description, tags)

    [row] = suite.list_registered_tests().to_dict("records")

    assert (row["Name"], row["Description"], row["Tags"]) == ("b", description, tags)
    [run] = client.search_runs([client.get_run(run_id).info.experiment_id], "tags.team = 'risk'")
    assert run.data.tags["mlflow.note.content"] == description[:5000]


def test_a_run_id_replaces_the_result_and_keeps_the_old_document(suite, client, make_result):
    run_id = suite.register("auc", make_result(0.6, "train"), description="kept", tags={"k": 1})
    other = suite.register("gini", make_result())

    assert suite.register("auc", make_result(0.9), "renamed", run_id=run_id) == run_id

    listed = suite.list_registered_tests()[["Name", "Description", "Tags"]]
    assert (len(listed), list(listed.iloc[0])) == (2, ["renamed", "kept", {"k": 1}])
    assert suite.load_registered_test("renamed").value == 0.9
    run = client.get_run(run_id)
    assert (run.info.run_name, run.data.metrics["AUC/test"]) == ("renamed", 0.9)
    assert math.isnan(run.data.metrics["AUC/train"])
    assert len(client.list_artifacts(run_id)) == 2
    with pytest.raises(ValueError, match="registered as 'gini'"):
        suite.register("auc", make_result(), run_id=other)


def test_mlflow_sees_the_document_and_the_headline_figures(client, folder):
    figures = {"auc (test)": 0.7, "drift": 0.02, "ratio": math.inf, "unknown": None}
    checks = tuple(Check(name, "pass", "", observed=value) for name, value in figures.items())
    report = Report("model", "booster", checks)

    run = client.get_run(report.register("nightly"))

    assert client.get_experiment(run.info.experiment_id).name == "seatrial"
    assert (run.info.run_name, run.info.status) == ("nightly", "FINISHED")
    assert run.data.metrics == {"passed": 1, "auc _test_": 0.7, "drift": 0.02}
    assert run.data.tags["seatrial.status"] == "pass"
    [artifact] = client.list_artifacts(run.info.run_id)
    assert Report.load(client.download_artifacts(run.info.run_id, artifact.path, folder)) == report


def test_table_cells_are_named_by_column_and_row(suite, client, make_result):
    slices = pd.DataFrame({"Feature": ["age"], "Segment": ["low"], "AUC": [0.5], "Weak": [True]})
    compared = pd.DataFrame({("forest", "MSE"): [2.0]}, index=[0.1 + 0.2])
    tables = {"slices": slices, "curve": pd.DataFrame({"y": range(50)}), "models": compared}
    result = dataclasses.replace(make_result(), table=tables)

    metrics = client.get_run(suite.register("x", result)).data.metrics

    assert metrics == {"AUC/slices/age/low": 0.5, "forest/MSE/models/0.3": 2.0}


@given(st.lists(st.text() | st.text("/. aA2", max_size=6) | st.text("a/.", min_size=235)))
def test_any_keys_become_distinct_ones_that_mlflow_takes(keys):
    from mlflow.utils.validation import _validate_metric, _validate_tag

    values = {key: place for place, key in enumerate(keys)}
    legal = with_legal_keys(values)

    assert list(legal.values()) == list(values.values())
    for key in legal:
        _validate_metric(key, 1.0, 0, 0)
        _validate_tag(key, "")


def test_reading_the_tables_finds_what_mlflows_search_does(suite, client, make_result, monkeypatch):
    monkeypatch.setattr(search, "_PAGE", 2)
    names = ["a", "O'Brien", "a", "a", "O'Brien", "a", "a"]
    ids = [suite.register(name, make_result()) for name in names]
    suite.register("a", make_result(0.5), run_id=ids[0])
    client.delete_run(ids[2])
    client.set_terminated(ids[3], "KILLED")
    gone = client.get_run(TestSuite(name="gone").register("a", make_result())).info
    client.delete_experiment(gone.experiment_id)
    client.set_terminated(client.create_run(client.get_run(ids[0]).info.experiment_id).info.run_id)

    everything = search.RunQuery("credit")._through_mlflow()

    assert [found.run_id for found in everything] == [ids[n] for n in (0, 6, 5, 4, 1)]
    for wanted in itertools.product(
        ["credit", "gone", "never"], [None, "O'Brien", "b"], [None, ids[1], ids[2]], [None, 1]
    ):
        query = search.RunQuery(*wanted)
        assert query._in_tables() == query._through_mlflow(), wanted


def test_other_runs_in_the_experiment_are_left_alone(suite, client, make_result):
    ours = client.get_run(suite.register("auc", make_result())).info
    training = client.create_run(ours.experiment_id, run_name="auc").info.run_id
    client.set_terminated(training)

    assert list(suite.list_registered_tests()["Run ID"]) == [ours.run_id]
    with pytest.raises(ValueError, match="No run"):
        suite.delete_registered_test("auc", training)


def test_a_deleted_experiment_takes_new_runs_and_its_old_ones_stay_deleted(
    suite, client, make_result
):
    client.delete_experiment(client.get_run(suite.register("a", make_result())).info.experiment_id)
    assert suite.list_registered_tests().empty

    with pytest.warns(UserWarning, match="had been deleted"):
        suite.register("b", make_result())

    assert list(suite.list_registered_tests()["Name"]) == ["b"]


def test_a_newer_format_is_listed_but_refused(suite, store, make_result):
    run_id = suite.register("auc", make_result())
    [path] = store.glob(f"*/{run_id}/artifacts/*")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))

    assert len(suite.list_registered_tests()) == 1
    with pytest.raises(ValueError, match=f"Run {run_id} of 'auc' is in format 3.*Upgrade seatrial"):
        suite.load_registered_test("auc")


def test_a_damaged_or_lost_document_names_its_run_and_can_be_deleted(suite, store, make_result):
    run_id = suite.register("auc", make_result())
    [path] = store.glob(f"*/{run_id}/artifacts/*")

    path.write_text(path.read_text()[:50])
    with pytest.raises(ValueError, match=f"Run {run_id} of 'auc' is not JSON"):
        suite.load_registered_test("auc")
    path.unlink()
    with pytest.raises(OSError, match=f"document of run {run_id} cannot be read"):
        suite.load_registered_test("auc")
    suite.delete_registered_test("auc")
    assert suite.list_registered_tests().empty


def test_mlflows_filters_see_no_stale_or_borrowed_tag(suite, client, make_result, make_report):
    run_id = suite.register("x", make_report(status="fail"), tags={"team": "a", "stage": "draft"})
    client.set_tag(run_id, "added", "by hand")
    suite.register("x", make_result(), tags={"team": "b", "seatrial.status": "pass"}, run_id=run_id)

    tags = client.get_run(run_id).data.tags
    assert (tags["team"], tags["added"]) == ("b", "by hand")
    assert not {"stage", "seatrial.status"} & tags.keys()
    assert suite.list_registered_tests()["Tags"][0] == {"team": "b", "seatrial.status": "pass"}


def test_the_entry_tag_keeps_its_first_format(suite, client, make_result):
    run_id = suite.register("x", make_result(), description="d", tags={"k": 1})

    stored = json.loads(client.get_run(run_id).data.tags["seatrial.entry"])
    assert stored.pop("file").startswith("result-")
    assert stored == {
        "name": "x",
        "kind": "result",
        "test": "diagnose_accuracy_table",
        "on_trial": "test",
        "data": "test",
        "status": None,
        "description": "d",
        "tags": {"k": 1},
    }
