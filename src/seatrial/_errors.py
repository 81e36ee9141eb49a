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

_NOT_THE_USERS = (
    f"{Path(__file__).parent}{os.sep}",
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    "<frozen",
)
_MOST_CHOICES_SHOWN = 30

#: Opens the note on an exception from a trading rule's own code, which a command then shows.
RULE_FAILED = "The rule failed on "


class CheckFailed(AssertionError):
    """The subject on trial did not pass."""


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


def describe_exception(error: BaseException) -> str:
    """Return an exception's type and message, with the last line of user code that it crossed."""
    described = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users_file(frame.filename)]
    if own:
        code = f": {without_literals(own[-1].line, described)}" if own[-1].line else ""
        described += f" ({Path(own[-1].filename).name}, line {own[-1].lineno}{code})"
    return hide_credentials(described)


def without_literals(code: str, message: str) -> str:
    """Blank the texts in a line of code, which may be keys, unless the message has them anyway.

    >>> without_literals('post(X["age"], key="abc")', "KeyError: 'age'")
    'post(X["age"], key="...")'
    """

    def blank(text: re.Match[str]) -> str:
        is_safe = text[2] in message or not re.search(r"\w", text[2])
        return text[0] if is_safe else f"{text[1]}...{text[3]}"

    return re.sub(r"""(["'])((?:\\.|[^\\])*?)(\1|$)""", blank, code)
