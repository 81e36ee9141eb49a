"""What a statsmodels fit leaves to its caller: its offsets, and what exactly it predicts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._options import option
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of


@dataclass(frozen=True, eq=False)
class Purpose:
    """What a model is said to be for.

    Attributes
    ----------
    target : column name
    train : DataFrame or None
        The rows that it may have been fitted on.
    exposure : column name or None
        If there is one, the model is asked for a rate.
    is_scored : bool
        Whether its predictions will be set against the target.
    """

    target: Any
    train: pd.DataFrame | None
    exposure: Any = None
    is_scored: bool = True


def is_statsmodels(estimator: Any) -> bool:
    """Say whether this is the result of a statsmodels fit."""
    return type(estimator).__module__.startswith("statsmodels.") and hasattr(estimator, "model")


class StatsmodelsFit:
    """A fit, read against the rows that it was fitted on. What they do not settle is refused.

    Attributes
    ----------
    classes : list or None
        The label of each column of probabilities, if the fit shows it.
    columns : list
        Those that hold its offset and its exposure.
    """

    def __init__(self, results: Any, purpose: Purpose, *, classifies: bool) -> None:
        self._results, model = results, results.model
        rows = _fitted_rows(model, purpose)
        self._keywords: dict[str, tuple[Any, bool]] = {}
        for keyword in ("exposure", "offset"):
            if np.any(values := getattr(model, keyword, None)):
                self._find(keyword, np.asarray(values, dtype=np.float64), rows, purpose)
        self.columns = [name for name, _ in self._keywords.values()]
        self.classes = None
        if rows is not None and purpose.target in rows and model.endog is not None:
            target = rows[purpose.target]
            if classifies:
                self.classes = _labels(np.asarray(model.endog), target)
            if purpose.is_scored and not self.classes and not _fits(model.endog, rows, purpose):
                raise _other_target(model, purpose)
        elif purpose.is_scored and not _has_plain_outcome(model):
            raise _other_target(model, purpose)

    def predict(self, inputs: Any) -> Any:
        """Call the fit, with each row's own offset and exposure."""
        keywords = {}
        for keyword, (name, takes_log) in self._keywords.items():
            values = as_numbers(inputs[name])
            keywords[keyword] = np.log(values) if takes_log else values
        if keywords and not hasattr(self._results.model, "formula"):
            inputs = inputs[list(self._results.model.data.orig_exog.columns)]
        return self._results.predict(inputs, **keywords)

    def _find(
        self, keyword: str, values: Floats, rows: pd.DataFrame | None, purpose: Purpose
    ) -> None:
        """Note the column that a keyword came from, unless a rate is wanted and it is left out."""
        is_exposure, wants_rate = keyword == "exposure", purpose.exposure is not None
        if wants_rate and (is_exposure or rows is None):
            return
        numbers = {} if rows is None else _numbers(rows)
        with np.errstate(all="ignore"):
            # statsmodels keeps the logarithm of an exposure.
            logged = [name for name, own in numbers.items() if _same(np.log(own), values)]
        if purpose.exposure in logged:
            return
        sources = [(name, not is_exposure) for name in logged]
        if not is_exposure:
            sources += [(name, False) for name, own in numbers.items() if _same(own, values)]
        offered = [each for each in sources if purpose.train is None or each[0] in purpose.train]
        if not offered or not isinstance(self._results.model.data.orig_exog, pd.DataFrame):
            raise ValueError(
                f"This fit has an {keyword}, which it would leave out of its predictions, and "
                f"whose column cannot be told. If it is an exposure, give {option('exposure')}. "
                "Or else put the fit's predictions in a column, and use Predictions."
            )
        self._keywords[keyword] = offered[0]


def _fitted_rows(model: Any, purpose: Purpose) -> pd.DataFrame | None:
    """Return the rows of the fit, in its order: the train table if that is them, else its own."""
    train, exog = purpose.train, getattr(model, "exog", None)
    if train is not None and exog is not None and len(train) == len(exog):
        varying = [column for column in np.asarray(exog, np.float64).T if np.ptp(column) > 0]
        if any(_same(own, each) for own in _numbers(train).values() for each in varying):
            return train
    frame = getattr(model.data, "frame", None)
    if not isinstance(frame, pd.DataFrame):
        return None
    dropped = getattr(model.data, "missing_row_idx", [])
    kept = frame.take(np.delete(np.arange(len(frame)), dropped))
    return kept if exog is not None and len(kept) == len(exog) else None


def _labels(endog: np.ndarray, target: pd.Series[Any]) -> list[Any] | None:
    """Return the label that each of the fit's codes stands for, if each stands for one."""
    codes, levels = factorize(target)
    if endog.ndim != 1 or (endog % 1).any():
        return None
    pairs = np.unique(np.column_stack([endog.astype(np.intp), codes]), axis=0)
    if not len(pairs) == len(levels) == len(np.unique(endog)):
        return None
    return [levels[code] for code in pairs[:, 1]]


def _fits(endog: Any, rows: pd.DataFrame, purpose: Purpose) -> bool:
    """Say whether the fit's outcome is the target or, with an exposure, its rate."""
    if kind_of(rows[purpose.target]) != "number" and rows[purpose.target].dtype != bool:
        return False
    target, endog = as_numbers(rows[purpose.target]), np.asarray(endog, dtype=np.float64)
    per = as_numbers(rows[purpose.exposure]) if purpose.exposure in rows else 1
    return _same(endog, target) or _same(endog * per, target)


def _has_plain_outcome(model: Any) -> bool:
    """Say whether no transform shows in a fit's formula, for want of rows to compare."""
    return not hasattr(model, "formula") or str(model.endog_names).isidentifier()


def _other_target(model: Any, purpose: Purpose) -> ValueError:
    return ValueError(
        f"This fit predicts {model.endog_names}, which is not the column {purpose.target!r} as it "
        "stands. If the target was transformed, name a column that holds it so, or wrap the fit "
        "in an object whose predict undoes the transform."
    )


def _numbers(rows: pd.DataFrame) -> dict[Any, Floats]:
    return {name: as_numbers(own) for name, own in rows.items() if kind_of(own) == "number"}


def _same(first: Floats, second: Floats) -> bool:
    # A file may have kept only single precision.
    return first.shape == second.shape and all(
        np.allclose(first[:n], second[:n], rtol=1e-5, atol=1e-6) for n in (8, None)
    )
