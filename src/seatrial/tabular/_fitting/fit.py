"""Fit a model to the train rows, where it comes unfitted or there is none."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from seatrial._arguments import as_list, require_count
from seatrial._errors import require_choice
from seatrial._frames import as_frame
from seatrial._guard import guard, guarded, tolerated
from seatrial._options import option
from seatrial._series.axis import shared_times
from seatrial._words import listing
from seatrial.tabular._core.labels import require_class_count
from seatrial.tabular._core.losses import LossArgument, as_loss
from seatrial.tabular._core.roles import outcomes_in, rates_in, require_complete, weights_in
from seatrial.tabular._core.task import REGRESSION, find_task, stated_task
from seatrial.tabular._fitting.booster import objective_for, reference_booster
from seatrial.tabular._fitting.split import split_rows


class Fitted(NamedTuple):
    """A fitted model, the rows that it was fitted on, the others, and what was done to get them."""

    model: Any
    train: pd.DataFrame
    test: pd.DataFrame
    notes: list[str]


@guarded
def split_and_fit(
    model: Any,
    train: Any,
    test: Any = None,
    *,
    target: Hashable,
    protected: Hashable | Iterable[Hashable] | None = None,
    loss: LossArgument = None,
    exposure: Hashable | None = None,
    weight: Hashable | None = None,
    time: Hashable | None = None,
    group: Hashable | None = None,
    task: str | None = None,
    random_state: int = 0,
) -> Fitted:
    """Fit a copy of a model to the train rows, without the columns that have another role.

    Parameters
    ----------
    model : unfitted estimator, or None
        Any ``random_state`` that it leaves unset gets the seed. None means a reference booster.
    train, test : pandas or Polars data frame
        Without `test`, `train` is split 70/30: by `time` if given, else at random, keeping each
        `group` on one side or else stratifying classes.
    target, protected, loss, exposure, weight, time, group, task, random_state
        As in `validate_model`. With an exposure the model is fitted to the rate, weighted by it.
        The reference booster takes the nearest objective to `loss` that it has.

    Returns
    -------
    Fitted
        The named tuple ``(model, train, test, notes)``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from seatrial.models import split_and_fit
    >>> fitted = split_and_fit(None, load_diabetes(as_frame=True).frame, target="target")
    >>> len(fitted.train), len(fitted.test)
    (309, 133)
    """
    random_state = require_count(random_state, "random_state", least=0)
    given = {"train": train} if test is None else {"train": train, "test": test}
    frames = [as_frame(table, argument=side) for side, table in given.items()]
    roles = {"target": target, "weight": weight, "exposure": exposure, "group": group}
    for frame in frames:
        for role, name in roles.items():
            if name is not None:
                require_choice(name, frame.columns, argument=role)
                if role != "group":
                    require_complete(frame[name], option(role, name))
    if time is not None:
        shared_times(frames, time, argument="the tables")
    protected = [] if protected is None else as_list(protected)
    for name in protected:
        require_choice(name, frames[-1].columns, argument="protected")
    withheld = [
        x for x in dict.fromkeys([weight, exposure, time, group, *protected]) if x is not None
    ]
    if model is not None and is_fitted(model, frames[0].drop(columns=[target])):
        raise ValueError(f"This {type(model).__name__} is already fitted, and is never refitted.")

    notes = []
    targets = [frame[target] for frame in frames]
    task = find_task(targets, [model], task=stated_task(task, model, exposure, loss))
    classify = task != REGRESSION
    # A constant target is refused below, whatever the task.
    if classify and (n_labels := pd.concat(targets).nunique()) > 1:
        require_class_count(n_labels, option("target", target))
    if task is None and model is None:
        notes.append(
            f"The few whole numbers in {target} were taken as classes; see {option('task')}."
        )
    if test is None:
        stratify = target if classify else None
        *frames, how = split_rows(
            frames[0], time=time, group=group, stratify=stratify, random_state=random_state
        )
        sizes = f"{len(frames[0]):,} train and {len(frames[1]):,} test rows"
        notes.append(f"The file was split into {sizes} {how}.")
    train, test = frames

    X, y = train.drop(columns=[target, *withheld], errors="ignore"), train[target]
    if X.columns.empty:
        raise ValueError(f"No column is left to predict {target!r} from.")
    if y.nunique() < 2:
        raise ValueError(f"{option('target', target)} has the same value in every train row.")
    weights = None
    if weight is not None:
        weights = weights_in(train[weight], f"In the train table, {option('weight', weight)}")
    if exposure is not None:
        totals = outcomes_in(y, None, f"In the train table, {option('target', target)}")
        named = f"In the train table, {option('exposure', exposure)}"
        rates, exposed = rates_in(totals, train[exposure], named)
        y, weights = pd.Series(rates, y.index), exposed * (1 if weights is None else weights)
        loss = loss or ("poisson" if rates.min() >= 0 else None)
    what = f"The {type(model).__name__}"
    if model is None:
        # The weights' scale sways a penalty, so only the user's own model gets them as they are.
        weights = None if weights is None else weights / weights.mean()
        model = reference_booster(X, y, classify=classify, random_state=random_state)
        if loss is not None and not classify:
            model[-1].set_params(**objective_for(as_loss(loss)))
        how = "that stops early" if model[-1].early_stopping else "of a few rounds"
        what = f"No model was given, so a reference booster {how}"
    with tolerated():  # One that holds a lock or a connection can only be fitted in place.
        model = copy.deepcopy(model)
    without = f", without {listing(withheld)}" if withheld else ""
    notes.append(f"{what} was fitted on the train rows{without}.")
    if not _fit(model, X, y, weights=weights, random_state=random_state):
        notes.append("It takes no sample weights, so they count in the checks only.")
    return Fitted(model, train, test, notes)


def is_fitted(model: Any, features: pd.DataFrame) -> bool:
    """Say whether a model is ready to predict. One with no ``fit`` always is."""
    if not hasattr(model, "fit"):
        return True
    if hasattr(model, "__sklearn_tags__"):
        try:
            check_is_fitted(model)
        except NotFittedError:
            return False
        return True
    if any(
        name.endswith("_") and not name.startswith("_") for name in getattr(model, "__dict__", ())
    ):
        return True
    # Outside scikit-learn's conventions, only an attempt can tell.
    with tolerated():
        (getattr(model, "predict", None) or model.predict_proba)(features.head())
        return True
    return False


def _fit(
    model: Any, X: pd.DataFrame, y: pd.Series[Any], *, weights: Any, random_state: int
) -> bool:
    """Fit a model, seeding what was left unseeded. Return False if it takes no weights."""
    if hasattr(model, "get_params") and hasattr(model, "set_params"):
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, random_state))
    step, final = model.steps[-1] if hasattr(model, "steps") else (None, model)
    weighted = weights is not None and has_fit_parameter(final, "sample_weight")
    keyword = "sample_weight" if step is None else f"{step}__sample_weight"
    with guard(f"{type(model).__name__} could not be fitted"):
        model.fit(X, y, **({keyword: weights} if weighted else {}))
    return weighted or weights is None
