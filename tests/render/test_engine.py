"""Drawing can neither kill nor hang its caller."""

import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

import seatrial
from seatrial._cli import main
from seatrial._render import draw

SAMPLES = Path(__file__).parents[1] / "formats" / "1"
SAMPLE = SAMPLES / "report-model.json"
UNDRAWN = 'class="undrawn"'

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and fork")


def page(path):
    seatrial.Report.load(SAMPLE).save(path)
    return Path(path).read_text(encoding="utf-8")


def n_charts():
    return sum(len(check.charts) for check in seatrial.Report.load(SAMPLE))


@pytest.fixture
def engine_that(tmp_path, monkeypatch):
    """Put a faulty library in the engine's place. Each start of it adds a mark to a file."""

    def install(statement):
        (tmp_path / "vl_convert").mkdir()
        (tmp_path / "vl_convert" / "__init__.py").write_text(
            f"import os\nwith open({str(tmp_path / 'starts')!r}, 'a') as f: f.write('x')\n"
            f"def __getattr__(name):\n    def call(**_):\n        {statement}\n    return call"
        )
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, "vl_convert", raising=False)
        return tmp_path / "starts"

    def forget():
        draw._engine_of(os.getpid()).stop()
        draw.browser_script.cache_clear()

    forget()
    yield install
    forget()


@pytest.mark.parametrize(
    ("fault", "starts"),
    [("os.abort()", 2), ("sum(range(10**11))", 2), ("raise ValueError('a cell')", 1)],
)
def test_a_page_keeps_its_text_and_owns_up(engine_that, tmp_path, monkeypatch, fault, starts):
    if fault.startswith("sum"):
        monkeypatch.setattr(draw, "_PATIENCE_SECONDS", 1)
    marks = engine_that(fault)

    text = page(tmp_path / "page.html")

    assert text.count(UNDRAWN) == n_charts() > 2
    assert all(check.name in text for check in seatrial.Report.load(SAMPLE))
    assert len(marks.read_text()) == starts


def test_every_door_that_draws_outlives_the_engine(engine_that, tmp_path, store):
    engine_that("os.abort()")
    report = seatrial.Report.load(SAMPLE)
    report.register("kept")
    document = json.loads((SAMPLES / "result-diagnose_robustness.json").read_text())
    result = seatrial.ValidationResult.from_dict(document)
    commands = [
        ["report", str(SAMPLE)],
        ["runs", "export"],
        ["demo", "strategy"],
        ["bench", "run", "starter", "-n", "2"],
    ]
    CliRunner().invoke(main, ["bench", "init", "starter"])

    for number, command in enumerate(commands):
        done = CliRunner().invoke(main, [*command, "--html", f"{number}.html"])
        assert done.exit_code == 0, done.output
        assert UNDRAWN in Path(f"{number}.html").read_text(encoding="utf-8")
    assert all(check.name in report._repr_html_() for check in report)
    assert "could not be drawn" in result.plot(popup=False)._repr_html_()
    with pytest.raises(RuntimeError, match="chart engine"):
        result.plot_save(file_name="figure")


@linux
def test_a_limit_on_address_space_costs_no_verdict(tmp_path):
    import resource

    rows = [f"{k % 7},{(k % 10 + 0.5) / 10},{int(k * 37 % 10 < k % 10)}" for k in range(400)]
    (tmp_path / "t.csv").write_text("\n".join(["x,score,y", *rows]))
    command = "model t.csv --target y --predictions score --json r.json --html r.html"

    done = subprocess.run(
        [sys.executable, "-m", "seatrial", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30)),
    )

    report = seatrial.Report.load(tmp_path / "r.json")
    assert done.returncode == int(not report.passed), done.stderr
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(check.name in done.stdout and check.name in text for check in report)
    charts = sum(len(part.charts) for part in (*report, *report.sections))
    assert text.count(UNDRAWN) + text.count("<figure") == charts


@linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_daemons_and_threads_draw_the_same_page(tmp_path):
    first = page(tmp_path / "first.html")
    paths = [tmp_path / f"{k}.html" for k in range(2)]

    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.map_async(page, paths[:1]).get(120)
    with ThreadPoolExecutor(2) as pool:
        threaded = list(pool.map(page, paths))

    assert first.count("<figure") == n_charts()
    assert all(UNDRAWN not in text for text in [*forked, *threaded])
    assert {len(text.split("<text")) for text in [*forked, *threaded]} == {
        len(first.split("<text"))
    }


def test_one_engine_serves_every_page_and_is_replaced_if_it_dies(tmp_path):
    def engines():
        children = [c for c in psutil.Process().children() if c.status() != psutil.STATUS_ZOMBIE]
        return [c for c in children if any(word.endswith("engine.py") for word in c.cmdline())]

    page(tmp_path / "page.html")
    [engine] = engines()
    page(tmp_path / "page.html")
    assert engines() == [engine]

    draw._engine_of(os.getpid())._process.kill()
    draw._engine_of(os.getpid())._process.wait()

    assert UNDRAWN not in page(tmp_path / "page.html")
