import io

import pytest

from seatrial import _progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "shown"), [(Terminal, True), (io.StringIO, False)])
def test_the_outermost_slow_loop_draws_on_a_terminal_only(monkeypatch, stream, shown):
    stderr = stream()
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(_progress, "_PATIENCE_SECONDS", -1)

    seen = [b for a in _progress.track([1, 2], "[/b] outer") for b in _progress.track([a], "inner")]

    assert seen == [1, 2]
    assert ("[/b] outer" in stderr.getvalue()) is shown
    assert "inner" not in stderr.getvalue()
