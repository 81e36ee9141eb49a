"""Read the values of flags, and the files and objects that they name."""

import ast
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from seatrial._cli import flags, in_starting_folder, tell
from seatrial._references import load_object

if TYPE_CHECKING:
    from seatrial.io import Reading

Read = TypeVar("Read", bound="Reading")


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the options that have no value, so that the library's defaults hold."""
    return {name: value for name, value in options.items() if value is not None}


def read(reader: Callable[..., Read], path: Any, options: dict[str, Any]) -> Read:
    """Call a reader of `seatrial.io`, and say what it assumed. Its keywords leave `options`."""
    own = options.keys() & {*flags.TABLE, *(reader.__kwdefaults__ or ())}
    with in_starting_folder():
        found = reader(path, **{name: options.pop(name) for name in own})
    for note in found.notes:
        tell(note)
    return found


def load_reference(reference: str, params: Iterable[str] = ()) -> Any:
    """Return the object that a reference names, given the ``--param`` flags."""
    return load_object(reference, parse_params(params))


def parse_params(params: Iterable[str]) -> dict[str, Any]:
    """Read each ``KEY=VALUE`` as an argument."""
    return {key: parse_value(text) for key, text in split_pairs(params, "--param").items()}


def parse_value(text: str) -> Any:
    """Read a Python literal, or else keep the text.

    >>> parse_value("20"), parse_value("(1, 2)"), parse_value("gini"), parse_value("false")
    (20, (1, 2), 'gini', False)
    """
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def split_pairs(flags: Iterable[str], option: str) -> dict[str, str]:
    """Split each ``NAME=VALUE`` at its first equals sign."""
    pairs = {}
    for flag in flags:
        name, equals, value = flag.partition("=")
        if not equals or not name:
            raise ValueError(f"{option} {flag!r} must have the form NAME=VALUE.")
        pairs[name] = value
    return pairs
