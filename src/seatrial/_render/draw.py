"""Turn a chart's description into a picture, with no browser and no network.

The engine aborts under a limit on address space, and hangs after a fork. So it runs in a process
of its own, which is started for the first chart and kept for the rest.
"""

import atexit
import base64
import contextlib
import functools
import importlib.util
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from seatrial._leftovers import NEUTRAL_FOLDER
from seatrial._render import engine
from seatrial._render.charts import Chart

_ID = re.compile(r'(<(?:clipPath|linearGradient|radialGradient) id="|="url\(#)')
# Users' text is between the tags, and must not change.
_TAG = re.compile(r"<[^<>]*>")
# What only a script would use is a third of the picture.
_IDLE = re.compile(
    r'<path class="foreground"[^>]* display="none"/>'
    r'| (?:class|role|aria-[a-z]+|pointer-events)="[^"]*"| opacity="1"'
)
_PATIENCE_SECONDS = 60


class EngineLost(RuntimeError):
    """The engine could not start, crashed or ran out of time."""


def as_svg(chart: Chart) -> str:
    """Return the chart as an SVG document."""
    return _ask("vegalite_to_svg", vl_spec=chart, allowed_base_urls=[]).decode()


def as_png(chart: Chart) -> bytes:
    """Return the chart as a PNG file, at twice its nominal size."""
    return _ask("vegalite_to_png", vl_spec=chart, scale=2, allowed_base_urls=[])


def as_jpeg(chart: Chart) -> bytes:
    """Return the chart as a JPEG file, at twice its nominal size."""
    return _ask("vegalite_to_jpeg", vl_spec=chart, scale=2, allowed_base_urls=[])


def as_inline_svg(chart: Chart, *, prefix: str) -> str:
    """Return SVG for a page, where ids must differ from every other chart's by `prefix`."""
    # A description of every mark would double the size; the page gives the figures in words.
    lean = {**chart, "config": {**chart.get("config", {}), "aria": False}}
    return _TAG.sub(lambda tag: _ID.sub(rf"\g<1>{prefix}-", _IDLE.sub("", tag[0])), as_svg(lean))


@functools.cache
def browser_script() -> str:
    """Return the JavaScript with which a browser draws charts itself."""
    return _ask("javascript_bundle").decode()


def _ask(function: str, **arguments: Any) -> bytes:
    request = json.dumps([function, arguments, _PATIENCE_SECONDS]).encode() + b"\n"
    kind, content = _engine_of(os.getpid()).exchange(request)
    if kind == engine.REFUSED:
        raise ValueError(f"The chart cannot be drawn: {content.decode()}")
    return content


class _Engine:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def exchange(self, request: bytes) -> tuple[bytes, bytes]:
        with self._turn:
            try:
                return self._exchange(request)
            except (OSError, EOFError) as error:
                self.stop()
                raise EngineLost(
                    f"The chart engine crashed, or took over {_PATIENCE_SECONDS} s. It cannot "
                    "run under a limit on address space, such as ulimit -v."
                ) from error
            except BaseException:
                # The answer that is on its way would pass for the next chart's.
                self.stop()
                raise

    def _exchange(self, request: bytes) -> tuple[bytes, bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = _start()
        requests, answers = self._process.stdin, self._process.stdout
        if requests is not None and answers is not None:
            requests.write(request)
            requests.flush()
            for line in answers:
                for kind in (engine.DRAWN, engine.REFUSED):
                    if line.startswith(kind) and line.endswith(b"\n"):
                        return kind, base64.b64decode(line.removeprefix(kind))
        raise EOFError

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(OSError), process:
                process.kill()
            process.wait()


def _start() -> "subprocess.Popen[bytes]":
    library = importlib.util.find_spec("vl_convert")
    if library is None or library.origin is None:
        raise EngineLost("The chart engine, vl-convert-python, is not installed.")
    # Not multiprocessing, which a daemonic worker may not use.
    return subprocess.Popen(
        [sys.executable, "-P", engine.__file__, Path(library.origin).parents[1]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=NEUTRAL_FOLDER,
    )


@functools.cache
def _engine_of(pid: int) -> _Engine:
    """Give each process its own: a forked one must touch neither its parent's line nor its lock."""
    return _Engine()


atexit.register(lambda: _engine_of(os.getpid()).stop())
