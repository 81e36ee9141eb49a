"""The standard streams: they may lack some characters, be closed, or need diverting."""

import codecs
import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

_HANDLER = "seatrial.spell"
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "×": "x", "²": "^2", "…": "...", "≤": "<=", "≥": ">=", "≠": "!="}
)


def _spell(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(_PLAIN)
    # Escapes, unlike question marks, keep two names apart.
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(_HANDLER, _spell)


def encodable(text: str, stream: object = None) -> str:
    r"""Spell in ASCII the characters that a stream lacks: by default, standard output.

    >>> print(encodable("Łódź ≤ 3", io.TextIOWrapper(io.BytesIO(), "cp1252")))
    \u0141ód\u017a <= 3
    """
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, _HANDLER).decode(encoding)


def prints_anywhere(cls: Class) -> Class:
    """Make a class's repr `encodable`, so that printing one of its objects cannot fail."""
    changed: Any = cls
    describe = changed.__repr__
    changed.__repr__ = lambda self: encodable(describe(self))
    return cls


def tolerate_any_text() -> None:
    """Make the standard streams spell what they lack. For processes that are seatrial's own."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def is_closed_pipe(error: BaseException) -> bool:
    """Say whether a write failed because its reader, such as ``head``, has gone."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        # A bad name for a file has the same number, but comes with the name.
        return error.filename is None
    return isinstance(error, BrokenPipeError)


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Divert standard output, that of compiled code and of child processes included."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        _flush_c_streams()
        os.dup2(original, 1)
        os.close(original)


def _flush_c_streams() -> None:
    # printf holds its text until exit, by which time the descriptor is standard output again.
    import ctypes

    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
