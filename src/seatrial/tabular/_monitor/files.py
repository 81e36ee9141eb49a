"""A baseline that is a file: its table, and the options as it spells them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from seatrial._arguments import as_list
from seatrial._files import StrPath
from seatrial._intake import Extract, ReadOptions, Table, match_column, read_table, without
from seatrial.tabular._core.columns import factorize, kind_of
from seatrial.tabular._core.model import Predictions, score_columns
from seatrial.tabular._fitting import naming
from seatrial.tabular._fitting.marks import SAVED_INDEX, has_saved_index, with_own_types
from seatrial.tabular._monitor.baseline import MonitorBaseline

_ROLES = ("target", "weight", "exposure", "group")


def open_baseline(
    model: Any, path: StrPath, drop: Sequence[Any], reading: ReadOptions, options: dict[str, Any]
) -> tuple[Any, Table, dict[str, Any]]:
    """Read the baseline, and return the model, the table and the options that suit one another."""
    protected = as_list(options["protected"] or ())
    named = [*(options[role] for role in (*_ROLES, "time")), *protected, *score_columns(model)]
    extract = Extract(read=without(drop, unless=named))
    table = read_table(path, reading, time=options["time"], extract=extract)
    found: dict[str, Any] = {
        role: naming.role_column([table], options[role], role)
        for role in _ROLES
        if options[role] is not None
    }
    found["time"] = match_column(options["time"], list(table.frame.columns)) or options["time"]
    found["protected"] = [table.column(name, argument="protected") for name in protected]
    target, frame = found.get("target"), table.frame
    if isinstance(model, Predictions):
        model = naming.scores_in([table], model, target)
    else:
        [frame] = with_own_types(model, [frame], target)
    if isinstance(model, Predictions) and has_saved_index(frame) and SAVED_INDEX not in named:
        frame = frame.drop(columns=SAVED_INDEX)
    labels = pd.Series(getattr(model, "classes_", ())) if target is None else frame[target]
    found |= {x: naming.label_in(labels, options[x]) for x in ("favorable_label", "positive_label")}
    found["reference"] = naming.reference_in(frame, options["reference"], found["protected"])
    found["special"] = naming.codes_in(table, frame, options["special"])
    return model, replace(table, frame=frame), options | found


def like_baseline(reading: ReadOptions, baseline: MonitorBaseline) -> ReadOptions:
    """Keep as text what was text in the baseline, though one part holds only codes like 007."""
    frame = baseline.case.test.frame
    text = [
        str(name)
        for name in baseline.tally.columns
        if kind_of(frame[name]) == "level"
        and all(isinstance(level, str) for level in factorize(frame[name].head(10_000))[1])
    ]
    return replace(reading, text=(*reading.text, *text))
