"""Calls into the benchmark's code: announced to the parent, timed, and blamed on a file."""

import faulthandler
import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from seatrial._errors import describe_exception, without_literals
from seatrial.bench._worker.messages import Fault, Skip, Step

_MACHINERY = tuple(str(Path(__file__).parents[1] / part) for part in ("_api", "_worker"))


class Watch:
    """The child's end of the line to the parent."""

    def __init__(self, replies: IO[bytes], last_words: IO[str]) -> None:
        self._replies = replies
        self._last_words = last_words
        faulthandler.enable(last_words)

    def send(self, kind: str, content: object) -> None:
        """Tell the parent something."""
        self._replies.write(pickle.dumps((kind, content), protocol=4))
        self._replies.flush()

    @contextmanager
    def step(self, file: str, action: str, seconds: float | None) -> Iterator[None]:
        """Run the block as `blame` does, and end the process if it outlasts `seconds`."""
        self.send("step", Step(file, action, seconds))
        if seconds is not None:
            # This timer needs no GIL, so it also ends a loop in compiled code.
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._last_words)
        try:
            with blame(file, action):
                yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self.send("step", Step(file, action, None))


@contextmanager
def blame(file: str, action: str) -> Iterator[None]:
    """Turn whatever the block raises, ``sys.exit`` included, into a `Fault`."""
    try:
        yield
    except (Fault, Skip):
        raise
    except BaseException as error:
        message = f"{file}: {action} raised {describe_exception(error)}"
        raise Fault(message, _their_frames(error, message)) from None


def _their_frames(error: BaseException, message: str) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        (frame.filename, frame.lineno or 0, frame.name, without_literals(frame.line or "", message))
        for frame in frames
        if not frame.filename.startswith(_MACHINERY)
    ]
    return "".join(traceback.format_list(theirs))
