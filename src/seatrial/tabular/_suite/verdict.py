"""The checks of a verdict, on a suite's data and model."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import pandas as pd

from seatrial._arguments import as_list
from seatrial._errors import require_choice
from seatrial._verdict import Report
from seatrial.tabular._core.model import score_columns
from seatrial.tabular._core.readings import RANKS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._suite.base import SuiteBase

_COLUMN_OPTIONS = ("target", "protected", "weight", "exposure", "time", "group", "grade")


class VerdictMethods(SuiteBase):
    def validate(self, **options: Any) -> Report:
        """Run the checks of `validate_model` on the train and test splits.

        Parameters
        ----------
        **options
            Those of `validate_model`. The target, weight, task, positive label, cutoff, special
            codes and ``n_jobs`` default to the suite's. ``protected``, ``exposure``, ``time`` and
            ``group`` may name inactive columns, or columns of the protected data.

        Examples
        --------
        The model never sees sex, yet it approves women less often.

        >>> from seatrial.examples import loan_suite
        >>> report = loan_suite().validate(protected="sex", favorable_label=0)
        >>> report["fairness"].status.value
        'fail'
        """
        suite, data = copy.copy(self), self._data
        suite._positive_label = options.setdefault("positive_label", self._positive_label)
        if "target" in options:
            require_choice(options["target"], data._main.columns, argument="target")
            suite._dataset = copy.copy(data)
            suite._dataset.set_target([options["target"]])
            if not data._target_is_guessed:
                suite._dataset._inactive = {*data._inactive, data._target}
        stated = {key: options.get(key) for key in ("task", "exposure", "loss")}
        with suite._one_call(scored=True, **stated) as running:
            report = running._validate(options)
        notes = [*suite._data._target_notes.values(), *report.provenance["notes"]]
        return replace(report, provenance={**report.provenance, "notes": notes})

    def _validate(self, options: dict[str, Any]) -> Report:
        from seatrial.tabular._checks import validate_model
        from seatrial.tabular._checks.requests import challenger_columns

        model, data = self._model(), self._data
        options = {
            "target": data._target_of("main").name,
            "weight": data._weight,
            "cutoff": None if "cutoff" in options else self._cutoff_for(model),
            "n_jobs": self.n_jobs,
            "name": model.name,
            **options,
        }
        named = [options[key] for key in _COLUMN_OPTIONS if options.get(key) is not None]
        extra = [*score_columns(model.estimator), *(x for names in named for x in as_list(names))]
        extra += challenger_columns(options.get("challengers"))
        has_train = model.can_predict or "train" in data._frames
        train = self._verdict_rows("train", extra) if has_train else None
        test = self._verdict_rows("test" if has_train or "test" in data._frames else "main", extra)
        if self._special is not None and "special" not in options:
            options["special"] = {k: v for k, v in self._special.items() if k in test.frame}
        return validate_model(model, train, test, **options)

    def _verdict_rows(self, name: str, extra: list[Any]) -> Rows:
        """Return a split with its predictions, and no columns but its features and `extra`."""
        model, split = self._model(), self._split(name)
        frame = split.X.copy(deep=False)
        for column in extra:
            if split.protected is not None and column in split.protected.columns:
                if column not in split.features:
                    frame[column] = split.protected[column]
                elif not _same_groups(frame[column], split.protected[column]):
                    raise ValueError(
                        f"{column!r} is both a feature and, with other groups, a column of the "
                        "protected data. Rename it in the protected data."
                    )
            elif column in split.frame.columns:
                frame[column] = split.frame[column]
        predicted = model.unscored(frame) if name == "train" else None
        if predicted is None:
            predicted = self._predict(model, split, RANKS if model.has_scores_only else None)
        return replace(split, frame=frame, predicted=predicted)


def _same_groups(first: pd.Series[Any], second: pd.Series[Any]) -> bool:
    return bool((pd.factorize(first)[0] == pd.factorize(second)[0]).all())
