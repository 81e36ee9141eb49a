import textwrap

import pytest
from click.testing import CliRunner

from seatrial._cli import main

HEADER = """\
import os, sys, time
import numpy as np
from benchopt import BaseDataset, BaseObjective, BaseSolver, safe_import_context
from benchopt.stopping_criterion import *
"""
# Least squares. A test's own lines follow these in the class body, and so replace them.
BODIES = {
    "Objective": """
        name = "Squares"
        def set_data(self, X, y): self.X, self.y = X, y
        def get_objective(self): return dict(X=self.X, y=self.y)
        def get_one_result(self): return dict(w=np.zeros(self.X.shape[1]))
        def evaluate_result(self, w): return dict(value=((self.X @ w - self.y) ** 2).sum())
    """,
    "Dataset": """
        def get_data(self):
            rng = np.random.default_rng(0)
            return dict(X=rng.normal(size=(20, 3)), y=rng.normal(size=20))
    """,
    "Solver": """
        def set_objective(self, X, y): self.X, self.y = X, y
        def descend(self, w, n_iter):
            for _ in range(n_iter):
                w = w - self.X.T @ (self.X @ w - self.y) / (self.X**2).sum()
            return w
        def run(self, n_iter): self.w = self.descend(np.zeros(3), n_iter)
        def get_result(self): return dict(w=self.w)
    """,
}


def source(kind, name, own):
    """Return a file. Lines of `own` above a line of dashes go above the class."""
    top, _, body = textwrap.dedent(own).rpartition("---\n")
    lines = f"name = {name!r}\n{textwrap.dedent(BODIES[kind])}\n{body}"
    return f"{HEADER}{top}\nclass {kind}(Base{kind}):\n{textwrap.indent(lines, '    ')}\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Keep pytest's cache and named environments out of the user's own cache folder."""
    monkeypatch.setattr(
        "seatrial.bench._testing.installer.cache_folder", lambda: tmp_path / "cache"
    )
    monkeypatch.setattr("seatrial.bench._testing.session.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def make(tmp_path):
    """Write a benchmark that is sound but for the lines given."""

    def write(solver="", *, objective="", dataset="", solvers=None, datasets=None, files=None):
        folder = tmp_path / "squares"
        contents = {"objective.py": source("Objective", "Squares", objective)}
        for name, own in ({"Simulated": dataset} if datasets is None else datasets).items():
            contents[f"datasets/{name.lower()}.py"] = source("Dataset", name, own)
        for name, own in ({"GD": solver} if solvers is None else solvers).items():
            contents[f"solvers/{name.lower()}.py"] = source("Solver", name, own)
        for file, text in {**contents, **(files or {})}.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(textwrap.dedent(text), encoding="utf-8")
        return folder

    return write


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Call `seatrial bench` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, ["bench", *map(str, words)])


@pytest.fixture
def failures():
    """Return the details of a report's failed checks, by id."""
    return lambda report: {c.name: c.detail for c in report if c.status in ("fail", "error")}
