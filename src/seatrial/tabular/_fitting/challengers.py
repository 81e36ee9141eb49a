"""Challengers as a command names them: a column of the test file, a saved model, or one to fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seatrial._intake import Table, match_column
from seatrial._options import option
from seatrial.tabular._core.model import SCALES, Predictions
from seatrial.tabular._core.releases import Saved
from seatrial.tabular._fitting import naming
from seatrial.tabular._fitting.loading import load_with_releases


def possible_columns(challengers: Mapping[str, Any]) -> list[str]:
    """Return every name that may turn out to be a column of a challenger's predictions."""
    given = [x.columns if isinstance(x, Predictions) else x for x in challengers.values()]
    texts = [t for x in given for t in (x.values() if isinstance(x, Mapping) else [x])]
    return [name for text in texts if isinstance(text, str) for name in (text, _unscaled(text)[0])]


def find_challengers(
    challengers: Mapping[str, Any], tables: Sequence[Table], target: str, trust: Sequence[str]
) -> tuple[dict[str, Any], list[Saved]]:
    """Return each challenger as a model or `Predictions`, and what other releases saved."""
    found, saved = {}, []
    for name, given in challengers.items():
        rival = _as_column(given, tables[-1]) if isinstance(given, str) else given
        try:
            if isinstance(rival, Predictions):
                rival = naming.scores_in(tables[-1:], rival, target)
            elif isinstance(rival, str | Path):
                rival, own = load_with_releases(rival, None, trust)
                saved += own
        except (ValueError, FileNotFoundError) as error:
            raise ValueError(
                f"{option('challengers', name)} cannot be used. " + str(error)
            ) from error
        found[name] = rival
    return found, saved


def fit_challengers(
    challengers: Mapping[str, Any],
    frames: Sequence[pd.DataFrame],
    fitting: Mapping[str, Any],
    *,
    was_split: bool,
) -> tuple[dict[str, Any], list[str]]:
    """Return challengers that can predict and have not seen the test rows, and notes on any fit."""
    ready, notes = dict(challengers), []
    for name, rival in challengers.items():
        if not any(hasattr(rival, method) for method in ("fit", "predict", "predict_proba")):
            continue
        # Imported here, so that the verdict on a file of scores does not wait for scikit-learn.
        from seatrial.tabular._fitting.fit import is_fitted, split_and_fit

        named = option("challengers", name)
        if is_fitted(rival, frames[0].drop(columns=fitting["target"])):
            if was_split:
                raise ValueError(
                    f"{named} is already fitted, so a new split could test it on its training "
                    "rows. Give a train file and a test file."
                )
            continue
        if len(frames) < 2:
            raise ValueError(f"{named} is not fitted, and there is no train file to fit it on.")
        try:
            made = split_and_fit(rival, *frames, **fitting)
        except ValueError as error:
            raise ValueError(f"{named} cannot be used. " + str(error)) from error
        ready[name] = made.model
        notes.append(f"Challenger {name}: {' '.join(made.notes)}")
    return ready, notes


def _unscaled(text: str) -> tuple[str, str | None]:
    name, _, scale = text.rpartition(":")
    return (name, scale) if name and scale in SCALES else (text, None)


def _as_column(text: str, test: Table) -> Predictions | str:
    """Return the predictions that some text names, or the text if it is a model's reference."""
    for name, scale in ((text, None), _unscaled(text)):
        if match_column(name, test.frame.columns):
            return Predictions(name, scale=scale)
    # A bare word is a misspelt column, and is refused with the nearest name.
    return text if ":" in text or Path(text).suffix or Path(text).exists() else Predictions(text)
