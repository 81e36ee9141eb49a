"""Which runs a rerun repeats."""

import os

import pandas as pd
import pytest

from seatrial.bench import run_benchmark


def repeated(folder, **options):
    results = run_benchmark(folder, cache=True, **{"max_runs": 2, **options})
    return "".join(run.solver for run in results.runs if not run.cached)


def edit(path, old, new):
    """Change a file, and neither its size nor its date."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_edit_repeats_the_runs_that_depend_on_it_and_no_others(make, tmp_path, monkeypatch):
    library, weights = tmp_path / "libraries" / "mylib.py", tmp_path / "weights.txt"
    library.parent.mkdir()
    library.write_text("ONE = 1")
    weights.write_text("1")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))
    solvers = {
        "A": "from benchmark_utils.outer import ONE\n---\n"
        "def run(self, n): self.w = np.full(3, ONE)",
        "B": "def warm_up(self): from benchmark_utils import inner",
        "C": "import mylib\n---\ndef warm_up(self): os.getenv('MY_STEP')",
        "D": f"def warm_up(self): open({str(tmp_path)!r} + '/weights' + '.txt').read()",
        "E": "try: import optional\nexcept ImportError: pass\n---\n"
        "def skip(self, X, y): return True, 'no'",
    }
    files = {
        "benchmark_utils/__init__.py": "",
        "benchmark_utils/outer.py": "from .inner import ONE",
        "benchmark_utils/inner.py": "ONE = 1",
    }
    folder = make(solvers=solvers, files=files)
    assert repeated(folder) == "ABCDE"
    assert repeated(folder) == ""

    edit(folder / "benchmark_utils/inner.py", "1", "0")
    results = run_benchmark(folder, cache=True, max_runs=2)
    assert [run.solver for run in results.runs if not run.cached] == ["A", "B"]
    assert results.table.groupby("solver_name").objective_value.first().nunique() == 1

    edit(library, "1", "22")
    edit(weights, "1", "2")
    (folder / "README.md").write_text("Words")
    (folder / "objective.py").touch()
    assert repeated(folder) == "CD"

    monkeypatch.setenv("MY_STEP", "2")
    (library.parent / "optional.py").touch()
    (folder / "solvers/f.py").write_text(
        (folder / "solvers/b.py").read_text().replace("'B'", "'F'")
    )
    assert repeated(folder) == "CEF"

    edit(folder / "objective.py", "** 2", "** 4")
    assert repeated(folder) == "ABCDEF"


def test_what_another_process_or_compiled_code_read_counts_too(make):
    extra = "import pathlib\nEXTRA = pathlib.Path(__file__).parents[1] / 'extra'\n"
    solvers = {
        "A": f"{extra}import subprocess\n---\n"
        "def warm_up(self): subprocess.run([sys.executable, EXTRA / 'main.py'], check=True)",
        "B": f"{extra}import pyarrow\n---\n"
        "def warm_up(self): pyarrow.OSFile(str(EXTRA / 'start.bin')).read()",
        "C": "",
    }
    files = {"extra/main.py": "import part", "extra/part.py": "N = 1", "extra/start.bin": "1"}
    folder = make(solvers=solvers, files=files)
    assert repeated(folder) == "ABC"

    edit(folder / "extra/part.py", "1", "2")
    (folder / "notes.txt").write_text("Words")
    assert repeated(folder) == "A"

    edit(folder / "extra/start.bin", "1", "2")
    assert repeated(folder) == "B"


def test_kept_rows_are_the_same_rows_and_options_are_part_of_the_key(make, monkeypatch):
    folder = make("parameters = {'k': [1]}")
    first, second = (run_benchmark(folder, cache=True, max_runs=2) for _ in range(2))

    pd.testing.assert_frame_equal(first.table, second.table)
    assert repeated(folder, solvers="gd[k=[1, 2]]", n_jobs=1) == "GD[k=2]"
    assert repeated(folder, n_repetitions=2) == "GD[k=1]"
    for options in ({"seed": 1}, {"max_runs": 3}, {"force": "gd"}):
        assert repeated(folder, **options) == "GD[k=1]", options
    monkeypatch.setattr("platform.node", lambda: "another")
    assert repeated(folder) == "GD[k=1]"


def test_data_files_that_differ_only_in_their_folder_are_told_apart(make, tmp_path):
    paths = [tmp_path / name / "y.txt" for name in "ab"]
    for value, path in enumerate(paths, 1):
        path.parent.mkdir()
        path.write_text(str(value))
    dataset = """
        parameters = {"path": ""}
        def get_data(self): return dict(X=np.eye(3), y=np.loadtxt(self.path) * np.ones(3))
    """
    folder = make(dataset=dataset)

    def start(path):
        results = run_benchmark(folder, datasets=f"*[{str(path)!r}]", cache=True, max_runs=0)
        return results.table.objective_value.item(), results.runs[0].cached

    assert [start(path) for path in paths] == [(3, False), (12, False)]
    edit(paths[1], "2", "3")
    assert [start(path) for path in paths] == [(3, True), (27, False)]


def test_data_that_change_with_no_file_to_show_it_are_noticed(make, monkeypatch):
    monkeypatch.setattr("seatrial.bench._running.children._SECONDS_TO_COMPARE_DATA", 1e3)
    folder = make(dataset="def get_data(self): return dict(X=np.eye(3), y=np.random.rand(3))")

    assert [repeated(folder), repeated(folder)] == ["GD", "GD"]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b.replace(b"GD", b"XX")])
def test_a_damaged_entry_is_run_again(make, damage):
    folder = make()
    repeated(folder)
    for path in folder.glob("__cache__/seatrial/*"):
        path.write_bytes(damage(path.read_bytes()))

    assert [repeated(folder), repeated(folder)] == ["GD", ""]


def test_an_interrupted_run_resumes_and_a_crash_is_tried_again(make):
    folder = make(solvers={"A": "", "B": "", "C": "def run(self, n): 1 / 0"})

    def interrupt(run):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        repeated(folder, on_run=interrupt)

    assert [repeated(folder), repeated(folder)] == ["BC", "C"]


def test_only_the_command_caches_by_default(make, invoke):
    folder = make()
    run_benchmark(folder, max_runs=0)
    invoke("run", folder, "-n", 0, "--no-cache")
    assert not (folder / "__cache__").exists()

    invoke("run", folder, "-n", 0)

    assert repeated(folder, max_runs=0) == ""
