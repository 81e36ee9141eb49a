"""Users' names, in the forms that MLflow can take."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

# MLflow's own limit on the name of an experiment.
LONGEST_NAME = 500
_LONGEST_KEY = 240


def require_name(name: object, *, argument: str = "name") -> None:
    """Raise unless something can be registered under `name`."""
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be text, not {type(name).__name__}.")
    if not name.strip():
        raise ValueError(f"{argument}={name!r} is blank. Give a name to find the run by.")
    if len(name) > LONGEST_NAME:
        raise ValueError(f"{argument} has {len(name):,} characters; the limit is {LONGEST_NAME}.")
    if re.search("[\0\ud800-\udfff]", name):
        raise ValueError(f"{argument}={name!r} holds a null or a byte that is not valid text.")


def name_hash(name: str) -> str:
    r"""Return what stands for a name in a filter, since MLflow's filters cannot escape a quote.

    An accented letter is the same name however the keyboard composed it.

    >>> name_hash("caf\xe9") == name_hash("cafe\u0301")
    True
    """
    return hashlib.sha256(unicodedata.normalize("NFC", name).encode()).hexdigest()


def with_legal_keys(values: Mapping[str, T]) -> dict[str, T]:
    """Respell keys as MLflow allows for metrics and tags on any system, and keep them apart.

    >>> with_legal_keys({"auc (test)": 1, "auc [test]": 2, "../AUC/train": 3})
    {'auc _test_': 1, 'auc _test_ 2': 2, '_/AUC/train': 3}
    """
    legal: dict[str, T] = {}
    # Some databases ignore case and trailing spaces when they compare keys.
    taken: set[str] = set()
    for key, value in values.items():
        parts = re.sub(r"[^\w./ -]", "_", key).split("/")
        path = "/".join(part.strip(". ") or "_" for part in parts)
        stem = spelt = path[:_LONGEST_KEY].rstrip("/. ")
        number = 1
        while spelt.casefold() in taken:
            number += 1
            spelt = f"{stem} {number}"
        taken.add(spelt.casefold())
        legal[spelt] = value
    return legal
