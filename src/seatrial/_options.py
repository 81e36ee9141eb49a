"""An option as its caller would spell it: a keyword in Python, a flag in a command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FindFlag = Callable[[str], str | None]

_find_flag: ContextVar[FindFlag] = ContextVar("find_flag", default=lambda _: None)


@contextmanager
def spelt_as_flags(find_flag: FindFlag) -> Iterator[None]:
    """For the length of a block, spell each keyword as the flag that `find_flag` gives, if any."""
    token = _find_flag.set(find_flag)
    try:
        yield
    finally:
        _find_flag.reset(token)


def option_name(keyword: str) -> str:
    """Return a keyword, or its flag in a command."""
    return _find_flag.get()(keyword) or keyword


def option(keyword: str, value: object = None) -> str:
    """Word an option for a message, with a value if there is one to suggest.

    >>> option("rows"), option("rows", 5), option("percent", True)
    ('rows=', 'rows=5', 'percent=True')
    >>> with spelt_as_flags("--{}".format):
    ...     option("rows"), option("rows", 5), option("percent", True)
    ('--rows', '--rows 5', '--percent')
    """
    flag = _find_flag.get()(keyword)
    if flag is None:
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    if value is None or value is True:
        return flag
    return f"{flag} {','.join(value) if isinstance(value, list) else repr(value)}"
