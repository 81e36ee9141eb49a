"""A case as users' checks see it: the documented attributes, none of which they can change."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np


class CaseView:
    """Show some attributes of an object. ``"test.y"`` shows ``y`` in a view of ``test``.

    Each check gets a view of its own, with its own copy of any table or list that it reads, so
    that it can spoil neither the caller's data nor another check's.
    """

    _whole: Any
    _shown: dict[str, list[str]]

    def __init__(self, whole: Any, shown: Sequence[str]) -> None:
        inside: dict[str, list[str]] = {}
        for path in shown:
            name, _, rest = path.partition(".")
            inside.setdefault(name, []).extend([rest] if rest else [])
        vars(self).update(_whole=whole, _shown=inside)

    def __getattr__(self, name: str) -> Any:
        # Not self._shown, which would come back here while the view is being unpickled.
        shown = vars(self).get("_shown", {})
        if name not in shown:
            raise AttributeError(f"There is no {name!r} here, only {', '.join(shown)}.")
        value = getattr(self._whole, name)
        has_parts = shown[name] and value is not None
        vars(self)[name] = seen = CaseView(value, shown[name]) if has_parts else _shielded(value)
        return seen

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A case is read-only, so {name!r} cannot be set.")

    def __len__(self) -> int:
        return len(self._whole)

    def __bool__(self) -> bool:
        return True

    def __dir__(self) -> list[str]:
        return list(self._shown)

    def __repr__(self) -> str:
        return f"<{type(self._whole).__name__} with {', '.join(self._shown)}>"


def _shielded(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif isinstance(value, dict):
        value = {key: _shielded(each) for key, each in value.items()}
    elif isinstance(value, pd.DataFrame | pd.Series):
        value = value.copy()
    elif isinstance(value, list):
        value = list(value)
    return value
