"""The flags that name a user's object and give it arguments."""

import ast
from collections.abc import Sequence
from typing import Any

import click

from seatrial._cli.settings import split_pairs
from seatrial._references import load_object

param_option = click.option(
    "--param",
    "params",
    metavar="KEY=VALUE",
    multiple=True,
    help="An argument for the class or function that REF names.",
)


def load_reference(reference: str, params: Sequence[str] = ()) -> Any:
    """Return the object that a reference names, given the ``--param`` flags."""
    return load_object(reference, parse_params(params))


def parse_params(params: Sequence[str]) -> dict[str, Any]:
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
