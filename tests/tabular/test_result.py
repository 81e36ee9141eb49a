import html
import json
import shutil
import subprocess
import sys
import types
import webbrowser
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname
from xml.etree import ElementTree

import pandas as pd
import pytest

from seatrial import ValidationResult
from seatrial._render import charts

MARKUP = "</script><b id=injected>&"


def bars(labels=("a", MARKUP, "c")):
    titles = {"title": "Sizes", "label_title": "Name", "value_title": "Size"}
    return charts.bar(labels, [1, -3, 2], **titles, rules={"Limit": 1.5})


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"summary": bars(), ("density", "../a b"): bars(), ("density", "../A/B"): bars()}
    table = pd.DataFrame({MARKUP: [0.5]})
    return ValidationResult("drift", "loans", "model", table=table, options=options)


@pytest.mark.parametrize(
    ("format", "start"),
    [("png", b"\x89PNG"), ("jpg", b"\xff\xd8\xff"), ("svg", b"<svg"), ("html", b"<!doctype")],
)
def test_each_format_is_what_its_extension_says(result, format, start):
    result.plot_save("summary", format=format)

    assert Path(f"images/drift.{format}").read_bytes().startswith(start)


def test_several_figures_get_their_own_files_inside_the_folder(result):
    paths = result.plot_save(file_name="out/run.1.svg", format="svg")

    assert sorted(paths) == sorted(Path("out").iterdir())
    assert len({path.name.lower() for path in paths}) == 3
    assert paths[0].name == "run.1_summary.svg"
    assert MARKUP in ElementTree.parse(paths[0]).getroot().itertext()


def test_an_unknown_name_or_format_lists_the_choices(result):
    with pytest.raises(ValueError, match="name='sumary' is not one of 'summary'"):
        result.plot_save("sumary")
    with pytest.raises(ValueError, match="format='gif' is not one of 'png'"):
        result.plot_save(format="gif")
    assert not Path("images").exists()


def test_a_single_unnamed_figure_has_no_name():
    result = ValidationResult(options={None: bars()})

    assert result.get_figure_names() == []
    assert len(result.plot(popup=False).charts) == 1


def test_n_bars_and_figsize_change_a_copy(result):
    [chart] = result.plot("summary", figsize=(12, 6), n_bars=2, popup=False).charts

    assert [row["value"] for row in chart["layer"][0]["data"]["values"]] == [-3, 2]
    assert chart["layer"][1:] == bars()["layer"][1:]
    assert chart["width"] == 2 * bars()["width"]
    assert result.options["summary"] == bars()


def test_a_script_opens_one_page_with_every_figure(result, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or True)

    result.plot()

    [url] = opened
    page = Path(url2pathname(urlparse(url).path)).read_text(encoding="utf-8")
    assert page.count('<div id="figure-') == 3
    assert MARKUP not in page


def test_a_notebook_shows_figures_in_the_cell(result, monkeypatch):
    shown, shell = [], types.SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=shown.append))
    monkeypatch.setattr(webbrowser, "open", pytest.fail)

    returned = result.plot("summary")

    assert html.escape(returned.to_html()) in returned._repr_html_()
    assert shown == []
    assert result.plot("summary", display=True) is None
    assert shown == [returned]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_saved_page_draws_in_a_browser(result, tmp_path):
    [path] = result.plot_save("summary", format="html")
    quiet = "no-sandbox disable-gpu no-first-run disable-background-networking disable-sync"
    flags = [f"--{flag}" for flag in f"headless {quiet} disable-component-update dump-dom".split()]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}"]

    dom = subprocess.run(
        [*command, "--virtual-time-budget=5000", path.resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=180,
        check=True,
    ).stdout

    assert f">{html.escape(MARKUP)}</text>" in dom
    assert 'id="injected"' not in dom


def test_text_forms_show_the_table_as_text(result):
    assert MARKUP in repr(result)
    assert html.escape(MARKUP) in result._repr_html_()
    assert MARKUP not in result._repr_html_()


def test_only_a_result_in_a_known_format_loads(result):
    document = json.loads(json.dumps(result.to_dict()))

    assert ValidationResult.from_dict(document).options == result.options
    with pytest.raises(ValueError, match="newer"):
        ValidationResult.from_dict({**document, "format": 3})
    with pytest.raises(ValueError, match="holds a 'report'"):
        ValidationResult.from_dict({**document, "kind": "report"})


def test_a_folder_takes_the_place_of_the_default_one(result):
    [path] = result.plot_save("summary", file_name="figures/", format="svg")

    assert path == Path("figures", f"{result.key}.svg")
    assert path.is_file()
