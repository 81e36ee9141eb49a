"""Decode Universal Binary JSON as XGBoost writes it, with typed arrays as NumPy views.

XGBoost takes five times as long to write text JSON, and parsing that takes longer still.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in _CODES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _END_OBJECT, _ARRAY, _TYPE, _COUNT, _STRING = b"{}[$#S"


def decode(data: bytes) -> Any:
    r"""Return the document that some bytes hold.

    Examples
    --------
    >>> decode(b"{i\x01a[$U#i\x02\x07\x09i\x01bSi\x02ok}")
    {'a': array([7, 9], dtype=uint8), 'b': 'ok'}
    """
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """Return the value that starts at a position, and the position after it."""
    marker, at = data[at], at + 1
    if marker == _ARRAY:
        return _array(data, at)
    if marker == _STRING:
        return _text(data, at)
    if marker == _OBJECT:
        members = {}
        while data[at] != _END_OBJECT:
            key, at = _text(data, at)
            members[key], at = _value(data, at)
        return members, at + 1
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    return _number(data, at - 1)


def _number(data: bytes, at: int) -> tuple[Any, int]:
    layout = _NUMBERS[data[at]]
    return layout.unpack_from(data, at + 1)[0], at + 1 + layout.size


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _number(data, at)
    return data[at : at + length].decode(), at + length


def _array(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] == _TYPE:
        layout = _NUMBERS[data[at + 1]]
        count, at = _number(data, at + 3)
        return np.frombuffer(data, layout.format, count, at), at + count * layout.size
    if data[at] != _COUNT:
        raise ValueError("an array does not state its length")
    count, at = _number(data, at + 1)
    items = []
    for _ in range(count):
        item, at = _value(data, at)
        items.append(item)
    return items, at
