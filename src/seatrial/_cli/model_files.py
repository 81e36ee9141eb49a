"""``seatrial model``: load the user's model, and fit it if it is not fitted."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from seatrial._cli.reference import allow_imports_from, load_reference
from seatrial._guard import guard, guarded, tolerated
from seatrial._words import listing
from seatrial.tabular._core.model import declared_classes

# Their models take the category dtype, and refuse text.
_BOOSTERS = ("lightgbm", "xgboost")


@guarded
def load_model(reference: str, params: Sequence[str], trust: Sequence[str]) -> Any:
    """Return the model in a file, or the one that a reference names or builds."""
    path = Path(reference)
    if path.suffix == ".py" or (":" in reference and not path.exists()):
        model = load_reference(reference, params)
        return _build(model, reference) if inspect.isroutine(inspect.unwrap(model)) else model
    if params:
        raise ValueError(f"--param needs a class, and the model in {reference} is already built.")
    if not path.is_file():
        raise FileNotFoundError(f"--model {reference} is neither a file nor module:name.")
    for folder in (path.resolve().parent, Path.cwd()):
        allow_imports_from(folder)
    if path.suffix == ".skops":
        return _load_skops(path, trust)
    with guard(f"Cannot load {path} with joblib"):
        return joblib.load(path)


def _build(factory: Any, reference: str) -> Any:
    with guard(f"{reference} is a function, so it was called to build the model"):
        return factory()


def _load_skops(path: Path, trust: Sequence[str]) -> Any:
    try:
        import skops.io
    except ImportError:
        raise ImportError(f"Reading {path} needs the skops package. Install it.") from None
    if unknown := [name for name in skops.io.get_untrusted_types(file=path) if name not in trust]:
        flags = " ".join(f"--trust {name}" for name in unknown)
        raise ValueError(
            f"{path} holds types that skops does not trust: {listing(unknown, most=20)}. If you "
            f"trust them, add {flags}"
        )
    return skops.io.load(path, trusted=list(trust))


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


def fit(model: Any, X: pd.DataFrame, y: pd.Series[Any], *, weights: Any, random_state: int) -> bool:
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


def with_own_types(model: Any, frames: list[pd.DataFrame], target: str) -> list[pd.DataFrame]:
    """Restore what a file cannot record: which columns are categories, which labels are text."""
    types: dict[Any, Any] = {}
    if type(model).__module__.partition(".")[0] in _BOOSTERS:
        for name, dtype in frames[0].dtypes.items():
            if dtype == "str" and name != target:
                # Train levels first, in the order that fitting gave their codes.
                seen = (sorted(frame[name].dropna().unique()) for frame in frames if name in frame)
                types[name] = pd.CategoricalDtype(list(dict.fromkeys(chain(*seen))))
    if all(isinstance(label, str) for label in declared_classes(model) or [None]):
        types[target] = str
    return [
        frame.astype({name: types[name] for name in types if name in frame}) for frame in frames
    ]
