"""What Python's documentation says of Windows, played on whatever system runs the tests."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from seatrial import _console, _files, _leftovers, _sweeper
from seatrial._cli import main
from seatrial.models import load_model


@pytest.fixture
def on_windows(monkeypatch):
    """Have one module believe it, since the standard library would act on the belief too."""

    def convince(module):
        monkeypatch.setattr(module, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))

    return convince


def test_the_sweeper_is_out_of_reach_of_the_console(on_windows, monkeypatch):
    asked = {}

    def start(command, **options):
        asked.update(options)
        return SimpleNamespace(stdin=None)

    on_windows(_leftovers)
    flags = {"CREATE_NEW_PROCESS_GROUP": 0x200, "CREATE_NO_WINDOW": 0x8000000, "Popen": start}
    monkeypatch.setattr(_leftovers, "subprocess", SimpleNamespace(**vars(subprocess) | flags))
    monkeypatch.setattr(_leftovers, "_line", _leftovers._Line())

    _leftovers.scratch_folder().cleanup()

    assert asked["creationflags"] == 0x8000200
    assert Path(asked["cwd"]) != Path.cwd()


def test_the_sweeper_outlasts_an_open_file_and_a_read_only_one(tmp_path, monkeypatch):
    folder, outside = tmp_path / "scratch", tmp_path / "outside"
    folder.mkdir()
    (folder / "kept").touch(0o400)
    outside.touch(0o400)
    if os.name != "nt":
        (folder / "link").symlink_to(outside)
    is_open = iter([True, True])

    def rmtree(path, ignore_errors):
        if not next(is_open, False) and (path / "kept").stat().st_mode & 0o200:
            shutil.rmtree(path)

    monkeypatch.setattr(_sweeper, "shutil", SimpleNamespace(rmtree=rmtree))
    _sweeper.remove(folder)

    assert not folder.exists()
    assert not outside.stat().st_mode & 0o200


@pytest.mark.parametrize(("refusals", "left"), [(2, "new"), (99, "old")])
def test_a_file_that_another_program_has_open(tmp_path, monkeypatch, on_windows, refusals, left):
    is_open, replace = iter([True] * refusals), Path.replace

    def refuse(draft, target):
        if next(is_open, False):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    on_windows(_files)
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(_files, "time", SimpleNamespace(sleep=lambda seconds: None))
    (tmp_path / "r.json").write_text("old")

    if left == "old":
        with pytest.raises(PermissionError, match=r"r\.json: another program"):
            _files.write_whole(tmp_path / "r.json", "new")
    else:
        _files.write_whole(tmp_path / "r.json", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"r.json": left}


@pytest.mark.parametrize(("name", "is_quiet"), [((), True), (("a?b.csv",), False)])
def test_a_reader_that_has_gone_is_no_error(on_windows, monkeypatch, name, is_quiet):
    def write():
        raise OSError(errno.EINVAL, "Invalid argument", *name)

    on_windows(_console)
    monkeypatch.setattr(main, "get_command", lambda *_: click.Command("table", callback=write))

    result = CliRunner().invoke(main, ["table"])

    assert (result.exit_code, "Error" in result.output) == ((1, False) if is_quiet else (2, True))


@pytest.mark.parametrize(
    ("name", "expected"), [("table", ["*.csv"]), ("report", ["a.csv", "b.csv"])]
)
def test_a_pattern_is_expanded_only_for_many_files(tmp_path, monkeypatch, name, expected):
    for file in ("a.csv", "b.csv"):
        (tmp_path / file).touch()
    files = click.Argument(["files"], nargs=-1)
    command = click.Command(name, params=[files], callback=lambda files: sorted(files))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main, "get_command", lambda *_: command)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["seatrial", name, "*.csv"])

    assert main.main(standalone_mode=False) == expected


@pytest.mark.parametrize("path", [r"C:\models\absent.pkl", "C:/models/absent.pkl"])
def test_a_drive_is_not_taken_for_a_module(path):
    with pytest.raises(FileNotFoundError, match=r"absent\.pkl"):
        load_model(path)
