"""The verdict on a model whose tables are files, and which may itself be one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from seatrial._arguments import as_list
from seatrial._files import StrPath
from seatrial._guard import guarded
from seatrial._intake import (
    Extract,
    ReadOptions,
    Table,
    find_column,
    matching,
    only,
    read_tables,
    without,
)
from seatrial._options import option
from seatrial._references import describe_source
from seatrial._verdict import Report
from seatrial.tabular._checks import validate_model
from seatrial.tabular._checks.requests import challenger_columns, require_names
from seatrial.tabular._core.fitted import fitted_columns
from seatrial.tabular._core.model import Predictions, score_columns
from seatrial.tabular._core.releases import Saved, describe_releases, with_releases
from seatrial.tabular._fitting import naming
from seatrial.tabular._fitting.challengers import (
    find_challengers,
    fit_challengers,
    possible_columns,
)
from seatrial.tabular._fitting.loading import load_with_releases
from seatrial.tabular._fitting.marks import (
    SAVED_INDEX,
    has_saved_index,
    rival_spellings,
    with_own_types,
)

_ROLES = ("weight", "exposure", "time", "group")
_FITTING_OPTIONS = ("target", "protected", *_ROLES, "loss", "task", "random_state")


@guarded
def validate_model_files(
    model: Any,
    train: StrPath,
    test: StrPath | None = None,
    *,
    target: str,
    drop: str | Sequence[str] = (),
    columns: str | Sequence[str] = (),
    sample: int | None = None,
    params: Mapping[str, Any] | None = None,
    trust: Sequence[str] = (),
    on_note: Callable[[str], None] = lambda note: None,
    **options: Any,
) -> Report:
    r"""Read tables, load or fit a model, and put it on trial, as ``seatrial model`` does.

    Parameters
    ----------
    model : model, Predictions, path, str or None
        A path or reference goes to `seatrial.models.load_model`, with `params` and `trust`. An
        unfitted model, or None, goes to `seatrial.models.split_and_fit`.
    train, test : path
        A fitted model needs both. One file alone is split or, for `Predictions`, is the test set.
    target : str
        Here and in `options`, a column or label may be named in another letter case.
    drop : str or sequence of str, optional
        Columns to leave out. The checks keep one that has a role, such as `time`.
    columns : str or sequence of str, optional
        Read only these features, besides the columns that other options name.
    sample : int, optional
        Judge at most this many rows of each table, drawn with `random_state` as it is scanned.
    on_note : callable, optional
        Hears at once of each file that is read, and of what could make the model fail before there
        is a report. The report's provenance has the same, without the cells that it quotes.
    **options
        Those of `validate_model`, and the table options of `seatrial.io.read_table`. A challenger
        may also be a path, a reference or an unfitted model, which is fitted on the train rows.

    Returns
    -------
    Report

    Examples
    --------
    Scores that rank the loans backwards do not beat the baseline.

    >>> import tempfile
    >>> from pathlib import Path
    >>> from seatrial import Predictions, validate_model_files
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "scored.csv")
    ...     _ = path.write_text("p,default\n" + "0.8,0\n0.6,0\n0.4,1\n0.2,1\n" * 50)
    ...     report = validate_model_files(Predictions("p"), path, target="default")
    >>> print(report["beats_baseline"].status)
    fail
    """
    table_options = options.keys() & {field.name for field in fields(ReadOptions)}
    reading = ReadOptions(**{key: options.pop(key) for key in table_options})
    options["challengers"] = require_names(options.get("challengers"))
    start, saved, source = Path.cwd(), list[Saved](), {}
    if isinstance(model, (str, os.PathLike)):
        reference = str(model)
        model, saved = load_with_releases(reference, params, trust)
        source = {"source": describe_source(reference, start)}
    elif params:
        raise ValueError(f"{option('params')} needs {option('model')} to name what takes it.")
    for note in describe_releases(saved):
        on_note(note)
    # The model's code may have left the folder, and may count on staying where it went.
    with contextlib.chdir(start):
        paths = [train] if test is None else [train, test]
        extract = _extract(model, target, as_list(columns), as_list(drop), sample, options)
        tables = read_tables(paths, reading, time=options.get("time"), extract=extract)
    for table in tables:
        on_note(table.summary)

    options |= _columns(tables, target, options)
    target = options["target"]
    if isinstance(model, Predictions):
        model = naming.scores_in(tables, model, target)
    with contextlib.chdir(start):
        rivals, also_saved = find_challengers(options["challengers"], tables, target, trust)
    outputs = [*challenger_columns(rivals), *filter(None, [options["grade"]])]
    needed = [target, *score_columns(model), *outputs]
    roles = [*(options[role] for role in _ROLES), *options["protected"]]
    dropped = [x for x in _dropped(tables, as_list(drop), needed) if x not in roles]
    frames = [table.frame.drop(columns=dropped, errors="ignore") for table in tables]
    for each in (*rivals.values(), model):
        frames = with_own_types(each, frames, target)
    notes = rival_spellings(tables, [x for x in frames[0].columns if x != options["group"]])
    for note in notes:
        on_note(note)
    notes += [
        f"This verdict is on a random sample: {len(table.frame):,} of the {table.n_scanned:,} rows "
        f"of {table.path.name}. A fault in only a few rows may be missed."
        for table in tables
        if table.n_scanned
    ]

    fitted = _is_fitted_model(model, frames[0].drop(columns=target))
    if fitted and test is None:
        raise ValueError(
            f"This {type(model).__name__} is already fitted, so a new split would test it on its "
            "training rows. Give its train file and a test file."
        )
    # A fitted model may have read the row numbers, which is for the checks to say.
    if not fitted and any(map(has_saved_index, frames)) and SAVED_INDEX not in (*needed, *roles):
        frames = [frame.drop(columns=SAVED_INDEX, errors="ignore") for frame in frames]
        notes.append("The unnamed first column was taken for row numbers, and left out.")
    if not fitted and not isinstance(model, Predictions):
        from seatrial.tabular._fitting.fit import split_and_fit

        if model is None:
            options["name"] = options.get("name") or f"reference booster for {target}"
        made = split_and_fit(model, *frames, **_fitting_options(options, outputs))
        model, frames, notes = made.model, [made.train, made.test], [*notes, *made.notes]

    fitting = _fitting_options(options, [*outputs, *score_columns(model)])
    rivals, fitting_notes = fit_challengers(
        rivals, frames, fitting, was_split=len(frames) > len(tables)
    )
    options["challengers"], notes = rivals or None, [*notes, *fitting_notes]

    options |= _labels(frames, options)
    options["special"] = naming.codes_in(tables[-1], frames[-1], options.get("special"))
    report = validate_model(model, frames[0] if len(frames) == 2 else None, frames[-1], **options)
    chosen = {"columns": as_list(columns), "sample": sample}
    provenance = {
        **source,
        "files": [table.provenance for table in tables],
        "reading": {"options": {key: x for key, x in chosen.items() if x} | reading.given},
        **({"dropped": dropped} if dropped else {}),
        **report.provenance,
        "notes": [*notes, *report.provenance["notes"]],
    }
    return with_releases(replace(report, provenance=provenance), [*saved, *also_saved])


def _extract(
    model: Any,
    target: str,
    columns: Sequence[str],
    drop: Sequence[str],
    sample: int | None,
    options: Mapping[str, Any],
) -> Extract:
    """Choose what to read. Where a model names its inputs, no other feature can refuse a file."""
    scores = [str(name) for name in score_columns(model)]
    named = [target, *map(options.get, _ROLES), *as_list(options.get("protected") or ())]
    named += [*scores, *(name.rpartition("=")[2] for name in scores)]
    named += [options.get("grade"), *possible_columns(options["challengers"])]
    steps = list(filter(None, [only(columns, also=named), without(drop, unless=named)]))

    def read(names: Sequence[str]) -> Sequence[str]:
        return reduce(lambda left, step: step(left), steps, names)

    def need(names: Sequence[str]) -> Sequence[str]:
        if options["challengers"]:  # They may read any column.
            return names
        # A model that does not fit the table is refused later, and more exactly.
        with contextlib.suppress(ValueError, AttributeError):
            if (inputs := fitted_columns(model, names)) is not None:
                return [*inputs, *matching(named, names)]
        return names

    seed = options.get("random_state") or 0
    return Extract(read=read if steps else None, need=need, sample=sample, seed=seed)


def _dropped(tables: Sequence[Table], names: Sequence[str], needed: list[Any]) -> list[str]:
    """Return the columns to leave out, each of which one file at least must have."""
    known = list(dict.fromkeys(name for table in tables for name in table.headings))
    dropped = [find_column(name, known, argument="drop") for name in names]
    for name in dropped:
        if name in needed:
            raise ValueError(f"{option('drop', name)} names a column that another option needs.")
    return dropped


def _columns(tables: list[Table], target: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return each option that names columns, as the files spell them."""
    given = {"target": target} | {role: options.get(role) for role in _ROLES}
    found: dict[str, Any] = {
        role: None if name is None else naming.role_column(tables, name, role)
        for role, name in given.items()
    }
    # Only the test rows need a grade.
    grade, monotone = options.get("grade"), options.get("monotone")
    found["grade"] = grade and naming.role_column(tables[-1:], grade, "grade")
    if isinstance(monotone, Mapping):
        named = {tables[-1].column(x, argument="monotone"): way for x, way in monotone.items()}
        found["monotone"] = named or None
    protected = as_list(options.get("protected") or ())
    return found | {"protected": [tables[-1].column(x, argument="protected") for x in protected]}


def _labels(frames: list[pd.DataFrame], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return each option that names a value, as the files type it."""
    target = frames[0][options["target"]]
    reference = naming.reference_in(frames[-1], options.get("reference"), options["protected"])
    labels = ("favorable_label", "positive_label")
    return {"reference": reference} | {x: naming.label_in(target, options.get(x)) for x in labels}


def _fitting_options(options: Mapping[str, Any], withheld: list[Any]) -> dict[str, Any]:
    """Return the options of a fit, which predictions and grades stay out of."""
    shared = {key: options[key] for key in _FITTING_OPTIONS if key in options}
    return shared | {"protected": [*options["protected"], *withheld]}


def _is_fitted_model(model: Any, features: pd.DataFrame) -> bool:
    if model is None or isinstance(model, Predictions):
        return False
    # Imported here, so that the verdict on a file of scores does not wait for scikit-learn.
    from seatrial.tabular._fitting.fit import is_fitted

    return is_fitted(model, features)
