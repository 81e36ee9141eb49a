"""A real tracking server on loopback, and ones that cannot be reached."""

import contextlib
import json
import socket
import traceback

import pytest

from seatrial import Report, TestSuite
from seatrial._registry import store as stores


@pytest.fixture(scope="module")
def address(start_mlflow, free_port, tmp_path_factory):
    arguments = ["server", "--host", "127.0.0.1", "--port", str(free_port())]
    arguments += ["--backend-store-uri", "sqlite:///server.db"]
    return start_mlflow(arguments, tmp_path_factory.mktemp("server"))


@pytest.fixture
def use(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda uri: monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)


def test_a_server_does_all_that_a_local_store_does(
    address, use, folder, make_result, assert_same, capfd, monkeypatch
):
    use(address)
    # A busy machine is not what this test is about.
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
    suite, name = TestSuite(name="O'Brien's/é"), 'it\'s "é"/' + "x" * 300
    first = suite.register(name, make_result(0.6), description="long " * 2000, tags={"a (b)": 1})
    second = suite.register(name, make_result(0.7))
    suite.register(name, make_result(0.8), run_id=second)

    assert_same(make_result(0.8), suite.load_registered_test(name))
    listed = suite.list_registered_tests(name)
    assert list(listed["Run ID"]) == [second, first]
    assert (listed["Description"][1], listed["Tags"][1]) == ("long " * 2000, {"a (b)": 1})
    assert suite.name in list(TestSuite.list()["Name"])
    suite.delete_registered_test(name)
    assert_same(make_result(0.6), suite.load_registered_test(name))
    suite.export_report()
    assert "0.6" in (folder / "report.html").read_text(encoding="utf-8")
    assert [path.name for path in folder.iterdir()] == ["report.html"]
    assert capfd.readouterr() == ("", "")


def test_a_verdict_on_a_server_opens_in_another_process(
    address, use, make_report, python, monkeypatch
):
    use(address)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
    make_report(0.25).register("nightly")

    done = python("from seatrial._cli import main; main()", "runs", "export", "nightly", "--json=-")

    assert Report.from_dict(json.loads(done.stdout)) == make_report(0.25)


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
@pytest.mark.parametrize(
    ("user", "query"), [("ann:s3cret@", ""), ("s3cret@", ""), ("ann@", "/db?password=s3cret")]
)
def test_a_closed_port_is_named_without_credentials(
    use, free_port, make_report, folder, scheme, user, query
):
    port = free_port()
    use(f"{scheme}://{user}127.0.0.1:{port}{query}")

    with pytest.raises(ConnectionError, match=rf"//\*\*\*@127.0.0.1:{port}.*refused") as caught:
        make_report().register("x")

    assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    assert not list(folder.iterdir())


def test_the_reason_is_not_an_exception_that_the_caller_was_handling(use, free_port, make_report):
    use(f"http://127.0.0.1:{free_port()}")
    report = make_report(status="fail")

    def register_if_it_fails():
        try:
            report.raise_for_status()
        except AssertionError:
            report.register("x")

    with pytest.raises(ConnectionError, match="refused"):
        register_if_it_fails()


def test_a_server_that_never_answers_is_tried_for_under_15_seconds(use, monkeypatch):
    allowed = stores._GREETING_SECONDS
    monkeypatch.setattr(stores, "_GREETING_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use(f"http://127.0.0.1:{silent.getsockname()[1]}")

        with pytest.raises(ConnectionError, match="timed out"):
            TestSuite.list()

        silent.setblocking(False)
        tries = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                silent.accept()[0].close()
                tries += 1
    # The rest of the time is for importing MLflow.
    assert 0 < tries * allowed <= 10


@pytest.mark.parametrize("uri", ["localhost:{}", "sqlite://", "sqlite:runs.db"])
def test_a_malformed_address_is_named(use, free_port, uri):
    uri = uri.format(free_port())
    use(uri)

    with pytest.raises((OSError, ValueError), match=f"(?s)(?=.*{uri})(?=.*MLFLOW_TRACKING_URI)"):
        TestSuite.list()


def test_a_verdict_is_printed_and_saved_though_it_cannot_be_registered(
    use, free_port, seatrial, folder
):
    address = f"http://127.0.0.1:{free_port()}"
    use(address)
    (folder / "feature.py").write_text("def lagged(table):\n    return table.shift(1)\n")
    rows = [f"2024-01-{day:02},{day * 7 % 11}.5" for day in range(1, 31)]
    (folder / "prices.csv").write_text("\n".join(["date,close", *rows]))

    done = seatrial("causality", "feature.py:lagged", "prices.csv", "--json=r.json", "--register=x")

    assert done.exit_code == 2
    assert done.stdout.startswith("PASS")
    assert f"Error: Cannot reach the registry at {address}" in done.stderr
    assert Report.load("r.json").passed
