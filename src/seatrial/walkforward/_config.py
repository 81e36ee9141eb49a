"""The labels that tie an output to the run that made it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Config = Mapping[str, Any]


class RunLabels(NamedTuple):
    """The fields that follow the tables in every output."""

    method: str
    config_hash: str
    data_vintage: str
    run_id: str


def config_hash(config: Config | None) -> str:
    """Return the first 12 hex digits of the SHA-256 of `config` as JSON with sorted keys.

    Objects that JSON lacks are written as ``str``. Arrays and tables for which ``str`` would
    leave out or round some values are told apart by their contents.

    Examples
    --------
    >>> from seatrial.walkforward import config_hash
    >>> config_hash(None)
    '44136fa355b3'
    """
    text = json.dumps(_as_dict(config), sort_keys=True, default=_spell)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def label_run(
    method: str, config: Config | None, data_vintage: str, run_id: str | None, **settings: str
) -> RunLabels:
    """Return a run's labels. The driver's own `settings` join the config before it is hashed."""
    if not isinstance(method, str):
        raise TypeError(f"method={method!r} must be a str that names the estimator.")
    merged = _as_dict(config)
    for key, value in settings.items():
        if merged.setdefault(key, value) != value:
            raise ValueError(
                f"config[{key!r}]={merged[key]!r} conflicts with the argument {key}={value!r}."
            )
    digest = config_hash(merged)
    return RunLabels(
        method, digest, data_vintage, f"{method}-{digest}" if run_id is None else run_id
    )


def _as_dict(config: Config | None) -> dict[str, Any]:
    if not isinstance(config, Mapping | None):
        raise TypeError(f"config must be a dict, not {type(config).__name__}.")
    return dict(config or {})


def _spell(value: object) -> object:
    if isinstance(value, pd.DataFrame | pd.Series):
        return [*value.axes, value.to_numpy().tolist()]
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return value.tolist()
    if isinstance(value, np.ndarray):
        return _spell_array(value)
    if isinstance(value, set | frozenset) and not all(isinstance(item, int) for item in value):
        # The order of a set of strings changes from one process to the next.
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    return str(value)


def _spell_array(array: np.typing.NDArray[Any]) -> object:
    # numpy's defaults, so that the caller's print options cannot change a hash.
    threshold, precision = 1000, 8
    is_rounded = array.dtype.kind in "fc" and not np.array_equal(
        array, array.round(precision), equal_nan=True
    )
    if array.size > threshold or is_rounded or array.dtype == object:
        return array.tolist()
    with np.printoptions(threshold=threshold, precision=precision, linewidth=75, suppress=False):
        return str(array)
