"""The exported page, the notebook's display and ``seatrial runs``."""

import dataclasses
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seatrial import DataSet, Predictions, Report, TestSuite
from seatrial.tabular._suite import figures as _figures

HOSTILE = '</script><img src=x onerror="alert(1)">\x1b[2J[/b]'
AS_TEXT = HOSTILE.replace("\x1b", r"\x1b")


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(markup)

    @classmethod
    def at(cls, path):
        return cls(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def test_the_page_has_contents_and_every_table_and_figure(suite, make_result, make_report):
    long = pd.DataFrame({"row": [f"row {n} " + "x" * 90 for n in range(500)], "gap": np.nan})
    chart = make_result().options["test"]
    many = dataclasses.replace(
        make_result(),
        table={("a", "b"): long, "c": long[:1]},
        options={("a", 1): chart, "b": chart},
    )
    suite.register("auc", make_result(0.61234), description="The first try")
    suite.register("auc", make_result(0.71234))
    suite.register("many", many)
    suite.register("bare", dataclasses.replace(make_result(), table=None, options={}))
    suite.register("verdict", make_report())

    suite.export_report()
    suite.export_report("latest.html", latest_only=True)

    page, latest = Page.at("report.html"), Page.at("latest.html")
    assert {"0.61234", "0.71234", "The first try", "PSI is low", *long["row"]} <= set(page.texts)
    assert (page.count("svg"), page.values("class").count("dataframe")) == (4, 4)
    ids, links = page.values("id"), set(page.values("href")) - {"data:,"}
    assert len(ids) == len(set(ids))
    assert {f"#run-{n}" for n in range(1, 6)} <= links <= {f"#{each}" for each in ids}
    assert not page.values("src")
    assert "0.71234" in latest.texts
    assert "0.61234" not in latest.texts


def test_users_text_stays_text(store, make_result, make_report, capsys):
    suite = TestSuite(name=HOSTILE)
    labels = pd.MultiIndex.from_tuples([(HOSTILE, HOSTILE)], names=[HOSTILE, "b"])
    table = {HOSTILE: pd.DataFrame([[HOSTILE]], labels, labels)}
    result = dataclasses.replace(make_result(label=HOSTILE), table=table, notes={HOSTILE: HOSTILE})
    suite.register(HOSTILE, result, description=HOSTILE, tags={HOSTILE: HOSTILE})
    suite.register("verdict", make_report(name=HOSTILE))

    suite.export_report()
    shown = suite.display_test_results(HOSTILE)

    page = Page.at("report.html")
    assert (page.count("img"), page.count("script")) == (0, 1)
    assert page.texts.count(AS_TEXT) > 10
    assert "\x1b" not in Path("report.html").read_text(encoding="utf-8") + capsys.readouterr().out
    assert Page(shown._repr_html_()).count("img") == 0


def test_an_empty_suite_overwrites_no_page(suite):
    Path("report.html").write_text("last year's")

    with pytest.raises(ValueError, match=r"Nothing is registered.*Call register"):
        suite.export_report()
    assert Path("report.html").read_text() == "last year's"


def test_display_shows_what_was_asked_for(suite, make_result, capsys, monkeypatch):
    first = suite.register("a", make_result(0.61))
    suite.register("a", make_result(0.62))
    suite.register("b", make_result(0.63))
    display = TestSuite().display_test_results
    requests = [
        {"name": "a", "run_id": first, "display_plot": False},
        {"name": "b", "display_table": False},
    ]

    assert [result.value for result in display("credit")] == [0.62, 0.63]
    assert "0.62" in capsys.readouterr().out
    monkeypatch.setattr(_figures, "in_notebook", lambda: True)
    assert [result.value for result in display("credit", ["b", "a"])] == [0.63, 0.62]
    cell = Page(display("credit", requests)._repr_html_())

    assert (cell.count("table"), cell.count("iframe")) == (1, 1)
    assert "0.61" in cell.texts
    assert "0.63" in cell.values("srcdoc")[0]
    assert capsys.readouterr().out == ""
    with pytest.raises(ValueError, match="Did you mean 'display_plot'"):
        display("credit", [{"name": "a", "display_plots": False}])
    with pytest.raises(ValueError, match="needs a 'name'"):
        display("credit", [{"run_id": first}])
    with pytest.raises(ValueError, match="suite 'credti'"):
        display("credti")


@pytest.fixture
def runs(store, make_report):
    old = make_report(0.1, "old model").register("nightly")
    new = make_report(0.4, "new model", "fail").register("nightly", description="After the merge")
    return old, new, make_report(name="two\nlines").register(HOSTILE + "x" * 300)


def test_list_has_one_whole_line_for_each_run(seatrial, runs):
    lines = seatrial("runs", "list").stdout.splitlines()

    assert [line.split()[0] for line in lines[1:]] == list(runs[::-1])
    assert AS_TEXT + "x" * 300 in lines[1]
    assert lines[2].split()[3:] == ["fail", "model", "nightly", "new", "model"]
    assert len(seatrial("runs", "list", "nightly").stdout.splitlines()) == 3


def test_list_of_nothing_succeeds(seatrial):
    done = seatrial("runs", "list")

    assert (done.exit_code, done.stdout) == (0, "")
    assert "Nothing is registered" in done.stderr


def test_show_prints_the_verdict(seatrial, runs, make_report):
    latest = seatrial("runs", "show", "nightly")

    assert (latest.exit_code, latest.stdout) == (0, f"{make_report(0.4, 'new model', 'fail')}\n")
    assert "After the merge" in latest.stderr
    assert "old model" in seatrial("runs", "show", "--run-id", runs[0]).stdout


def test_export_takes_one_run_one_name_or_everything(seatrial, runs, make_report):
    seatrial("runs", "export", "nightly", "--html", "one.html", "--json", "one.json")
    seatrial("runs", "export", "nightly", "--all", "--html", "two.html")
    seatrial("runs", "export")

    pages = [Page.at(name) for name in ("one.html", "two.html", "report.html")]
    assert [page.count("article") for page in pages] == [1, 2, 3]
    assert Report.load("one.json").name == "new model"
    printed = seatrial("runs", "export", "nightly", "--run-id", runs[0], "--json", "-").stdout
    assert json.loads(printed) == make_report(0.1, "old model").to_dict()


def test_delete_takes_the_latest_or_all(seatrial, runs, make_report):
    assert runs[1] in seatrial("runs", "delete", "nightly").stdout
    assert Report.load_registered("nightly").name == "old model"

    make_report().register("nightly")
    seatrial("runs", "delete", "nightly", "--all")

    assert list(TestSuite(name="seatrial").list_registered_tests()["Run ID"]) == [runs[2]]


def test_the_command_reaches_a_suites_results(seatrial, suite, make_result):
    run_id = suite.register("auc", make_result(0.625))

    assert run_id in seatrial("runs", "list", "--suite", "credit").stdout
    assert "0.625" in seatrial("runs", "show", "auc", "--suite", "credit").stdout


def test_mistakes_exit_with_2_and_change_nothing(seatrial, runs, folder):
    for arguments, message in {
        "delete": "Give a NAME",
        "delete --all": "needs a NAME",
        f"delete nightly --all --run-id {runs[0]}": "not both",
        f"delete weekly --run-id {runs[0]}": "registered as 'nightly'",
        "delete nightl --all": "Did you mean 'nightly'",
        "show": "Give a NAME",
        "export --json all.json": "holds one run",
        "export nightly --html no/folder.html": "no folder",
        "export nightly --html a --json a": "different files",
    }.items():
        done = seatrial("runs", *arguments.split())
        assert (done.exit_code, done.stdout) == (2, ""), arguments
        assert message in done.stderr

    assert len(seatrial("runs", "list").stdout.splitlines()) == 4
    assert [path.name for path in folder.iterdir()] == [".seatrial"]


def test_a_bad_name_is_refused_before_the_trial(seatrial):
    done = seatrial("causality", "absent.py:feature", "absent.csv", "--register", " ")

    assert done.exit_code == 2
    assert "--register=' ' is blank" in done.stderr


def test_a_wide_comparison_has_one_table_for_each_model(suite, make_result):
    scores = {name: pd.DataFrame([np.arange(7) + at]) for name, at in (("old", 100), ("new", 200))}
    suite.register("wide", dataclasses.replace(make_result(), table=pd.concat(scores, axis=1)))
    suite.export_report("page.html")

    page = Path("page.html").read_text(encoding="utf-8")
    first, second = re.findall(r'(?s)<div class="whole">(.*?)</div>', page)
    for table, name, at in ((first, "old", 100), (second, "new", 200)):
        assert f">{name}</th>" in table
        assert re.findall(r"<td>(\d+)</td>", table) == [str(at + k) for k in range(7)]


def test_an_empty_answer_names_the_suites_that_hold_runs(seatrial, suite, make_result):
    suite.register("accuracy", make_result())

    for arguments in (["list"], ["show", "accuracy"], ["list", "--suite", "credt"]):
        assert "Other suites there: 'credit'" in seatrial("runs", *arguments).stderr
    suite.delete_registered_test("accuracy")
    assert "credit" not in seatrial("runs", "list").stderr


@pytest.mark.parametrize("name", ["Credit\nlimit", "C:\\users\\", 'a\\"+(7*7)+\\"'])
def test_a_columns_name_is_text_in_a_figure_too(store, name):
    data = DataSet()
    data.load_dataframe(pd.DataFrame({name: [1, 2, 1, 2], "p": 0.4, "y": [0, 0, 1, 1]}))
    suite = TestSuite(data, Predictions("p"))
    suite.register("slices", suite.diagnose_slicing_accuracy(name, "main"))
    suite.export_report("page.html")

    assert Path("page.html").read_text(encoding="utf-8").count("<svg") == 1
