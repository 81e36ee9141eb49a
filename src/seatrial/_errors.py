"""Exceptions, and the wording of errors."""

import difflib
import os
import re
import sysconfig
import traceback
from collections.abc import Collection
from pathlib import Path

from seatrial._addresses import hide_credentials
from seatrial._options import option_name
from seatrial._quoting import Quoting

_OURS = f"{Path(__file__).parent}{os.sep}"
_NOT_THE_USERS = (
    _OURS,
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    "<frozen",
)
_MOST_CHOICES_SHOWN = 30

#: Opens the note on an exception from a trading rule's own code, which a command then shows.
RULE_FAILED = "The rule failed on "


class CheckFailed(AssertionError):
    """The subject on trial did not pass."""


class Caution(UserWarning):
    """A warning of seatrial's own that quotes no data, so that a report may keep it as a note."""


def require_choice(value: object, choices: Collection[object], *, argument: str) -> None:
    """Raise a ``ValueError`` that lists the choices, unless `value` is one of them.

    Examples
    --------
    >>> require_choice("aeg", ["age", "sex"], argument="protected")
    Traceback (most recent call last):
    ValueError: protected='aeg' is not one of 'age', 'sex'. Did you mean 'age'?
    """
    # A list, since a set or a mapping would raise on an unhashable value.
    known = list(choices)
    if value in known:
        return
    shown = ", ".join(map(repr, known[:_MOST_CHOICES_SHOWN])) or "the choices: there are none"
    if len(known) > _MOST_CHOICES_SHOWN:
        shown += f" and {len(known) - _MOST_CHOICES_SHOWN:,} more"
    spellings = {str(choice).casefold(): choice for choice in known}
    close = difflib.get_close_matches(str(value).casefold(), spellings, n=1)
    hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise ValueError(f"{option_name(argument)}={value!r} is not one of {shown}.{hint}")


def is_users_file(filename: str) -> bool:
    """Say whether source code is the user's: not seatrial's, Python's or an installed library's."""
    return not filename.startswith(_NOT_THE_USERS)


def describe_exception(error: BaseException) -> Quoting:
    """Return an exception's type and message, with the last line of user code that it crossed.

    Others' messages and code may hold keys or rows, so the stored wording has neither.
    """
    kind = type(error).__name__
    described = f"{kind}: {error}".removesuffix(": ")
    stored = f"{kind}: {_own_message(error) or ''}".removesuffix(": ")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users_file(frame.filename)]
    if own:
        place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
        code = f": {without_literals(own[-1].line, described)}" if own[-1].line else ""
        described, stored = f"{described} ({place}{code})", f"{stored} ({place})"
    return Quoting(hide_credentials(described), hide_credentials(stored))


def message_of(error: BaseException) -> Quoting:
    """Return an exception's message. It is stored only if seatrial wrote it."""
    return Quoting(str(error), _own_message(error) or describe_exception(error).stored)


def _own_message(error: BaseException) -> str | None:
    """Return the stored wording of a message that seatrial wrote, or None if that is in doubt."""
    if isinstance(message := str(error), Quoting):
        return message.stored
    frames = traceback.extract_tb(error.__traceback__)
    # Users' code may have handed us anything to complain of, and a message may repeat its cause's.
    if not frames or any(is_users_file(frame.filename) for frame in frames):
        return None
    if (cause := error.__context__) is not None and _own_message(cause) != str(cause):
        return None
    # Compiled code leaves no frame, so the last line must be the very one that made the exception.
    made_here = (frames[-1].line or "").startswith(f"raise {type(error).__name__}(")
    return message if made_here and frames[-1].filename.startswith(_OURS) else None


def without_literals(code: str, message: str) -> str:
    """Blank the texts in a line of code, which may be keys, unless the message has them anyway.

    >>> without_literals('post(X["age"], key="abc")', "KeyError: 'age'")
    'post(X["age"], key="...")'
    """

    def blank(text: re.Match[str]) -> str:
        is_safe = text[2] in message or not re.search(r"\w", text[2])
        return text[0] if is_safe else f"{text[1]}...{text[3]}"

    return re.sub(r"""(["'])((?:\\.|[^\\])*?)(\1|$)""", blank, code)
