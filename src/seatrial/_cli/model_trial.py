"""``seatrial model``: from files and flags to the arguments of `validate_model`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from seatrial._cli import in_starting_folder, tell
from seatrial._cli.model_files import fit, is_fitted, load_model, with_own_types
from seatrial._cli.model_tables import SAVED_INDEX, has_saved_index, rival_spellings
from seatrial._cli.reading import read_alike
from seatrial._cli.settings import split_pairs
from seatrial._intake import ReadOptions, Table
from seatrial._intake.table import match_column
from seatrial._verdict import Report
from seatrial._words import count, listing
from seatrial.tabular._checks import validate_model
from seatrial.tabular._core.columns import factorize
from seatrial.tabular._core.labels import require_class_count
from seatrial.tabular._core.model import Predictions, score_columns
from seatrial.tabular._core.releases import describe_releases, watching_loads, with_releases
from seatrial.tabular._core.roles import weights_in
from seatrial.tabular._core.task import find_task
from seatrial.tabular._fitting.reference import reference_booster, split_rows


def run(
    *,
    train: str,
    test: str | None,
    reading: ReadOptions,
    model: str | None,
    params: Sequence[str],
    trust: Sequence[str],
    predictions: Sequence[str],
    protected: Sequence[str],
    reference: Sequence[str],
    favorable: str | None,
    positive: str | None,
    drop: Sequence[str],
    **options: Any,
) -> Report:
    """Read the tables, find or fit the model, and put it on trial."""
    if model is not None and predictions:
        raise ValueError("Give --model or --predictions, not both.")
    if params and model is None:
        raise ValueError("--param needs a --model to pass it to.")
    with watching_loads() as saved:
        estimator = None if model is None else load_model(model, params, trust)
    # Said at once too, since such a model often fails before there is a report.
    for note in describe_releases(saved):
        tell(note)
    with in_starting_folder():
        tables = read_alike(
            [train] if test is None else [train, test], reading, time=options["time"]
        )
    for role in ("target", "weight", "time", "group"):
        if options[role] is not None:
            options[role] = _column(tables, options[role], role, complete=role != "group")
    target = options["target"]
    if options["time"] is not None:
        _require_times(tables[0], options["time"])
    options["protected"] = [tables[-1].column(name, argument="--protected") for name in protected]
    if predictions:
        estimator = _predictions(predictions, tables, target)
    roles = [options["weight"], options["time"], options["group"], *options["protected"]]
    needed = [target, *score_columns(estimator)]
    # A column with a role is kept for the checks, and stays out of any model that is fitted here.
    dropped = [name for name in _dropped(tables, drop, needed=needed) if name not in roles]
    frames = [table.frame.drop(columns=dropped, errors="ignore") for table in tables]
    frames = with_own_types(estimator, frames, target)
    to_fit = not predictions and (
        estimator is None or not is_fitted(estimator, frames[0].drop(columns=target))
    )

    notes = rival_spellings(
        tables, [name for name in frames[0].columns if name != options["group"]]
    )
    for note in notes:
        tell(note)
    # A fitted model may have read the row numbers, which is for the checks to say.
    saved_index = any(map(has_saved_index, frames)) and SAVED_INDEX not in (*needed, *roles)
    if saved_index and (to_fit or predictions):
        frames = [frame.drop(columns=SAVED_INDEX, errors="ignore") for frame in frames]
        notes.append("The unnamed first column was taken for row numbers, and left out.")
    if to_fit:
        estimator, frames, done = _split_and_fit(estimator, frames, options, withheld=roles)
        notes += done
        if model is None:
            options["name"] = options["name"] or f"reference booster for {target}"
    elif not predictions and test is None:
        raise ValueError(
            f"{model} is already fitted, so a new split would test it on its training rows. Give "
            "its train file and a test file."
        )
    report = validate_model(
        estimator,
        frames[0] if len(frames) == 2 else None,
        frames[-1],
        reference=_reference(reference, frames[-1], options["protected"]),
        favorable_label=_label(favorable, frames[0][target]),
        positive_label=_label(positive, frames[0][target]),
        **options,
    )
    provenance = {
        "files": [table.provenance for table in tables],
        **({"dropped": dropped} if dropped else {}),
        **report.provenance,
        "notes": [*notes, *report.provenance["notes"]],
    }
    return with_releases(replace(report, provenance=provenance), saved)


def _column(tables: list[Table], name: str, option: str, *, complete: bool) -> str:
    """Return the column that an option names. Gaps are told by the file's own row numbers."""
    for table in tables:
        name = table.column(name, argument=f"--{option}")
        gaps = table.frame[name].isna().to_numpy()
        if complete and gaps.any():
            raise ValueError(
                f"{table.where(int(gaps.argmax()))}: --{option} {name!r} is missing, as it is in "
                f"{count(int(gaps.sum()), 'row')} in all. Fill or remove them."
            )
    return name


def _require_times(table: Table, name: str) -> None:
    # A model that was fitted on ISO dates as text gets them so, with --text.
    column = table.frame[name]
    if column.dtype == "str" and pd.to_datetime(column, format="ISO8601", errors="coerce").hasnans:
        raise ValueError(
            f"{table.where(0)}: --time {name!r} holds {column[0]!r}, which was read as "
            "neither a date nor a number. Give its format with --date-format."
        )


def _dropped(tables: list[Table], names: Sequence[str], *, needed: list[Any]) -> list[str]:
    dropped = []
    for name in names:
        holder = next(
            (each for each in tables if match_column(name, each.frame.columns)), tables[0]
        )
        dropped.append(holder.column(name, argument="--drop"))
        if dropped[-1] in needed:
            raise ValueError(f"--drop {name!r} names a column that another option needs.")
    return dropped


def _predictions(flags: Sequence[str], tables: list[Table], target: str) -> Predictions:
    def scores(name: str) -> str:
        # The train file need not have them.
        scored = [table for table in tables[:-1] if match_column(name, table.frame.columns)]
        return _column([*scored, tables[-1]], name, "predictions", complete=True)

    if len(flags) == 1 and ("=" not in flags[0] or flags[0] in tables[-1].frame.columns):
        return Predictions(scores(flags[0]))
    # Split at the last sign, since a label such as <=50K holds one.
    pairs = [flag.rpartition("=") for flag in flags]
    if not all(label for label, _, _ in pairs):
        raise ValueError("Several --predictions must each have the form CLASS=COL.")
    labels = pd.concat([table.frame[target] for table in tables])
    return Predictions({_label(label, labels): scores(name) for label, _, name in pairs})


def _reference(flags: Sequence[str], frame: pd.DataFrame, protected: list[str]) -> Any:
    if not flags or not protected:
        return flags[0] if flags else None
    if len(flags) == 1 and not match_column(flags[0].partition("=")[0], protected):
        return _label(flags[0], pd.concat([frame[name].astype(object) for name in protected]))
    named = {
        match_column(name, protected) or name: text
        for name, text in split_pairs(flags, "--reference").items()
    }
    return {
        name: _label(text, frame[name]) if name in frame else text for name, text in named.items()
    }


def _label(text: str | None, column: pd.Series[Any]) -> Any:
    """Return the value of a column that a flag spells, or else the flag as a number or text."""
    if text is None:
        return None
    levels = factorize(column)[1]
    spellings = {str(level).casefold(): level for level in levels} | {
        str(level): level for level in levels
    }
    for spelling in (text, text.casefold()):
        if spelling in spellings:
            return spellings[spelling]
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def _split_and_fit(
    estimator: Any, frames: list[pd.DataFrame], options: dict[str, Any], *, withheld: list[Any]
) -> tuple[Any, list[pd.DataFrame], list[str]]:
    """Return a fitted model, the train and test rows, and sentences on what was done."""
    target, seed, notes = options["target"], options["random_state"], []
    task = find_task([frame[target] for frame in frames], [estimator], task=options["task"])
    classify = task != "regression"
    n_labels = pd.concat([frame[target] for frame in frames]).nunique()
    if classify and n_labels > 1:  # A constant target is refused below, whatever the task.
        require_class_count(n_labels, f"--target {target!r}")
    if task is None:
        notes.append(f"The few whole numbers in {target} were taken as classes; see --task.")
    if len(frames) == 1:
        stratify = target if classify else None
        train, test, how = split_rows(
            frames[0],
            time=options["time"],
            group=options["group"],
            stratify=stratify,
            random_state=seed,
        )
        frames = [train, test]
        notes.append(
            f"The file was split into {len(train):,} train and {len(test):,} test rows {how}."
        )

    withheld = [name for name in dict.fromkeys(withheld) if name is not None]
    X, y = frames[0].drop(columns=[target, *withheld], errors="ignore"), frames[0][target]
    if X.columns.empty:
        raise ValueError(f"No column is left to predict {target!r} from.")
    if y.nunique() < 2:
        raise ValueError(f"--target {target!r} has the same value in every train row.")
    weight = options["weight"]
    given = (
        None if weight is None else weights_in(frames[0][weight], f"In the train table, {weight=}")
    )
    scaled = None if given is None else given / given.mean()
    # The weights' scale sways a model's penalty, so the user's own model gets them as they are.
    weights = scaled if weight is None or estimator is None else frames[0][weight].to_numpy()
    what = f"The {type(estimator).__name__}"
    if estimator is None:
        estimator = reference_booster(X, y, classify=classify, random_state=seed)
        how = "that stops early" if estimator[-1].early_stopping else "of a few rounds"
        what = f"No model was given, so a reference booster {how}"
    without = f", without {listing(withheld)}" if withheld else ""
    notes.append(f"{what} was fitted on the train rows{without}.")
    if not fit(estimator, X, y, weights=weights, random_state=seed):
        notes.append("It takes no sample weights, so they count in the checks only.")
    return estimator, frames, notes
