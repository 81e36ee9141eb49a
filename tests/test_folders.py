"""No stored document names a folder of this machine."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import seatrial
from seatrial._cli import main
from seatrial.bench import run_benchmark

SECRET = "merger"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    folder = tmp_path / f"The {SECRET} (2024), draft" / f"{SECRET} files"
    folder.mkdir(parents=True)
    (folder / "a.csv").touch()
    return folder


def stored(text):
    report = seatrial.Report("model", "m", (seatrial.Check("c", "error", text),))
    return report.to_dict()["checks"][0]["detail"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cannot open '{}/a.csv'.", "Cannot open '<folder 1>/a.csv'."),
        ('File "{}/gone/since/b.py", line 3', 'File "<folder 1>/b.py", line 3'),
        ("Nothing in {}. Try again", "Nothing in <folder 1>. Try again"),
        ("{}/a.csv:12: UserWarning", "<folder 1>/a.csv:12: UserWarning"),
        ("Data[path={0}/a.csv,other={0}/../a]", "Data[path=<folder 1>/a.csv,other=<folder 2>/a]"),
        ("at file://{}/a.csv", "at <folder 1>/a.csv"),
        ("PATH=x:{}/a.csv", "PATH=x:<folder 1>/a.csv"),
        (r"'Output:\n{}/a.csv'", r"'Output:\n<folder 1>/a.csv'"),
        ("no ~/clients/a.csv", "no <folder 1>/a.csv"),
        (f"in ./The {SECRET} (2024), draft/{SECRET} files/a.csv", "in <folder 1>/a.csv"),
        ("on /Users/risk/a.csv", "on <folder 1>/a.csv"),
        (r"in C:\Users\Risk Team\a.csv and", "in <folder 1>/a.csv and"),
        (r"'C:\\Users\\risk\\a.csv'", "'<folder 1>/a.csv'"),
        (r"\\server\share\a.csv", "<folder 1>/a.csv"),
    ],
)
def test_a_path_keeps_its_file_alone(folder, text, expected):
    assert stored(text.format(folder)) == expected
    assert stored(expected) == expected


def test_a_relative_path_is_one_if_it_exists(folder, tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "train" / "a.csv").touch()

    assert stored("a train/test split of train/a.csv") == "a train/test split of <folder 1>/a.csv"
    assert stored("no train/old/b.csv") == "no <folder 1>/b.csv"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "%d/%m/%Y",
            "N/A",
            "1 / 2",
            "debt/income",
            "~/month",
            "EUR /tmp",
            "a/b/c/d",
            "../a/b",
            "/",
            r"\x1b[2J\n",
            "x\0/y",
        ),
        *("page = /home", "page = /home/offers", "/shop/shoes/red.html", "</script>"),
        *("https://example.org/tmp/a/b.json", "solvers/newton.py", "/" + "x" * 5000),
    ],
)
def test_other_text_with_slashes_is_kept(folder, text):
    assert stored(text) == text


def test_python_shows_the_folder_that_a_document_does_not(folder):
    check = seatrial.Check("c", "error", f"No {folder}/a.csv", evidence={str(folder): [folder]})
    report = seatrial.Report("strategy", f"{folder}/a.csv", (check,), {"out": folder})
    for name in ("r.json", "r.html", "r.xml"):
        report.save(folder / name)
        assert SECRET not in (folder / name).read_text("utf-8")

    assert SECRET in repr(report)


def test_a_suites_result_names_no_folder(folder):
    table = pd.DataFrame({"file": [f"{folder}/a.csv"], "rows": [3]})
    result = seatrial.ValidationResult(key="k", inputs={"path": folder}, table=table)

    document = result.to_dict()

    assert SECRET not in json.dumps(document)
    assert seatrial.ValidationResult.from_dict(document).table["rows"].tolist() == [3]


CODE = """
import numpy as np

def feature(frame):
    return frame.shift(1)

class Rule:
    n_parameters = 1
    def __init__(self):
        self.home = __file__
    def positions(self, prices):
        return np.sign(np.diff(prices, prepend=prices[0]))
"""


@pytest.mark.parametrize(("command", "name"), [("strategy", "Rule"), ("causality", "feature")])
def test_a_command_stores_its_files_by_name(folder, command, name):
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 400).cumsum())
    prices = pd.DataFrame({"date": pd.bdate_range("2020", periods=400), "close": closes})
    prices.to_csv(folder / "prices.csv", index=False)
    (folder / f"own_{command}.py").write_text(CODE)
    arguments = [command, f"{folder}/own_{command}.py:{name}", f"{folder}/prices.csv"]

    result = CliRunner().invoke(main, [*arguments, "--json", "r.json"])

    assert SECRET in result.output
    report = seatrial.Report.load("r.json")
    assert report.provenance["files"][0].startswith("prices.csv: 400 rows")
    assert SECRET not in (folder.parents[1] / "r.json").read_text("utf-8")


BENCHMARK = {
    "objective.py": """
from seatrial.bench import BaseObjective
class Objective(BaseObjective):
    name = "o"
    def set_data(self, x): self.x = x
    def get_objective(self): return {"x": self.x}
    def evaluate_result(self, x): return {"value": float(x)}
    def get_one_result(self): return {"x": 0}
""",
    "datasets/d.py": """
import os
from seatrial.bench import BaseDataset
HERE = os.path.dirname(__file__)
class Dataset(BaseDataset):
    name = "d"
    parameters = {"file": [HERE + "/one/x.csv", HERE + "/two/x.csv"]}
    def get_data(self): return {"x": 1}
""",
    "solvers/s.py": """
from seatrial.bench import BaseSolver
class Solver(BaseSolver):
    name = "s"
    sampling_strategy = "run_once"
    parameters = {"broken": [False, True]}
    def set_objective(self, x): self.x = x
    def run(self, _):
        if self.broken:
            print("Reading", __file__)
            open(__file__ + ".absent")
    def get_result(self): return {"x": self.x}
""",
}


def test_a_benchmark_stores_no_folder_and_keeps_its_problems_apart(folder):
    import duckdb

    root = folder / "bench"
    for name, code in BENCHMARK.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(code)

    results = run_benchmark(root, output="out.parquet")
    results.save_page("page.html")
    verdict = json.dumps(seatrial.validate_benchmark(root).to_dict())

    table = duckdb.read_parquet("out.parquet").df()
    page = (folder.parents[1] / "page.html").read_text("utf-8")
    assert table["dataset_name"].nunique() == 2
    assert set(table["file_solver"]) == {"solvers/s.py"}
    assert "s.py.absent" in page
    assert "s.py.absent" in verdict
    assert not re.findall(f".{{0,60}}{SECRET}.{{0,60}}", table.to_csv() + page + verdict)
