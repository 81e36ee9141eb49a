import os
from pathlib import Path

import pytest

from seatrial._files import write_whole


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "r.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)

    with pytest.raises(OSError, match=r"Cannot write .*r\.json: No space left"):
        write_whole(tmp_path / "r.json", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"r.json": "old"}


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_is_followed_and_the_mode_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)

    write_whole(link, "é")

    assert link.is_symlink()
    assert real.read_bytes() == "é".encode()
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_folder_or_a_missing_folder_is_named(tmp_path):
    with pytest.raises(OSError, match="it is a folder"):
        write_whole(tmp_path, "")
    with pytest.raises(OSError, match=r"there is no folder .*nowhere"):
        write_whole(tmp_path / "nowhere" / "r.json", "")
