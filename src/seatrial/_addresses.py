"""Addresses without their credentials, since messages end up in build logs and in reports."""

import re

_HIDDEN = "***"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{0,40}://"
_IN_TEXT = re.compile(
    rf"""
    {_SCHEME}\S+
    # With no scheme, an address starts a word and has a password, a port or a query.
    | (?<![^\s'"(=]) (?:
        [\w.%+-]+ : [^\s@]+ @ [\w\[]
        | [\w.%+-]+ @ [\w.-]+ [:/] \w
        | [\w.:@%+-]* / [^\s?'"(=]* \? [\w%&=]
        | [\w.:@%+-]* \? [\w.%-]+ =
    ) \S*
    """,
    re.VERBOSE,
)
# Words that name a heading on a page, as in a library's link to its manual. Keys are not words.
_WORD = r"[A-Za-z]{1,30}\d{0,2}"
_LINK_TO_HEADING = re.compile(rf"https?://[\w.-]+/[\w./-]+(\.html?|/)#{_WORD}([-_.]+{_WORD})*")


def show_address(address: str) -> str:
    """Return an address with no user, password, token, query or fragment, but for a plain anchor.

    >>> show_address("https://ann:p@ss@tracking.example/mlflow?token=abc")
    'https://***@tracking.example/mlflow?***'
    """
    if _LINK_TO_HEADING.fullmatch(address):
        return address
    scheme = found[0] if (found := re.match(_SCHEME, address)) else ""
    place, *options = re.split("([?#;])", address.removeprefix(scheme), maxsplit=1)
    if options and "@" in options[1]:
        # Either a password holds the mark or a query holds the @, so no part is surely safe.
        return scheme + _HIDDEN
    _, at, place = place.rpartition("@")
    user = f"{_HIDDEN}@" if at else ""
    return f"{scheme}{user}{place}{options[0] + _HIDDEN if options else ''}"


def hide_credentials(text: str) -> str:
    """Return a message in which every address is as `show_address` gives it.

    >>> hide_credentials("No answer from 'tcp://TOKEN@dask:8786', nor at /v1?key=abc.")
    "No answer from 'tcp://***@dask:8786', nor at /v1?***."
    """

    def hide(match: re.Match[str]) -> str:
        address = match[0].rstrip("'\".,:;?)]}>")
        return show_address(address) + match[0][len(address) :]

    return _IN_TEXT.sub(hide, text)
