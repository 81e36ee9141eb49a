"""An estimator with its data and options, and guarded ways to run it."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Self

import pandas as pd

from seatrial import walkforward
from seatrial._arguments import require_count
from seatrial._errors import CheckFailed, describe_exception, require_choice
from seatrial._guard import ExitAttempt, guard
from seatrial._isolation import Isolated
from seatrial.causality._interface import require_options
from seatrial.walkforward import DataView, MissingReturnPolicy, Splitter
from seatrial.walkforward._interface import (
    FixedFolds,
    all_returns,
    all_targets,
    digest_view,
    estimator_name,
    require_estimator,
    require_policy,
)
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST, TO_PRICING

VIEWS: tuple[type[Any], ...] = (walkforward.TimeSeriesView, walkforward.CrossSectionView)
ORIGIN_SHARE = 0.6
_FEWEST_DATES, FEWEST_DATES_TO_PROBE = 3, 8


@contextmanager
def blamed(action: str) -> Iterator[None]:
    """Make an exception in the estimator, or a driver's refusal of it, a failed check."""
    try:
        with guard():
            yield
    except (CheckFailed, ExitAttempt):
        raise
    except Exception as error:
        raise CheckFailed(f"{action} raised " + describe_exception(error)) from error


class _Silent:
    """A forecaster that runs on any view, and forecasts nothing."""

    def fit(self, view: Any) -> Self:
        return self

    def capabilities(self) -> set[str]:
        return {TO_FORECAST}

    def forecast(self, view: Any) -> "pd.Series[float]":
        return pd.Series(dtype=float)


class EstimatorCase:
    """What every check works on. The arguments are those of `check_estimator`."""

    SHOWN = ("view", "returns", "targets", "capabilities", "backtest", "pristine")

    def __init__(
        self,
        estimator: Any,
        view_factory: Callable[[], Any],
        *,
        splitter: Splitter | None = None,
        min_train: int | None = None,
        forecast_kwargs: Mapping[str, Any] | None = None,
        missing_returns: MissingReturnPolicy | None = "zero",
        reference: Any = None,
        random_state: int | None = 0,
        max_calls: int = 400,
    ) -> None:
        require_estimator(estimator)
        require_options(random_state, max_calls)
        self.estimator, self.name = estimator, estimator_name(estimator)
        self.new_view = view_factory
        self.view = _first_view(view_factory)
        self.n_dates = len(self.view.calendar)
        self.require_dates(_FEWEST_DATES, "A conformance check")
        self.min_train = max(2, self.n_dates // 2)
        if min_train is not None:
            self.min_train = require_count(min_train, "min_train")
        self.missing_returns: MissingReturnPolicy = missing_returns or "zero"
        require_policy(self.missing_returns)
        self.splitter, self.forecast_kwargs = splitter, dict(forecast_kwargs or {})
        self.reference = None if reference is None else _as_forecasts(reference, self.view.assets)
        self.random_state, self.max_calls = random_state, max_calls
        #: A digest of each output that was scored out of sample.
        self.scored: list[bytes] = []
        self._isolated = Isolated(estimator)

    @property
    def is_panel(self) -> bool:
        return isinstance(self.view, walkforward.CrossSectionView)

    @property
    def returns(self) -> pd.DataFrame:
        return all_returns(self.view)

    @property
    def targets(self) -> pd.DataFrame:
        return all_targets(self.view)

    def require_dates(self, least: int, check: str) -> None:
        if self.n_dates < least:
            raise ValueError(f"{check} needs at least {least} dates; the view has {self.n_dates}.")

    def require_known_view(self, check: str) -> None:
        if not isinstance(self.view, VIEWS):
            raise TypeError(
                f"{check} needs a TimeSeriesView or a CrossSectionView, "
                f"not {type(self.view).__name__}."
            )

    def require_runnable(self) -> None:
        """Refuse at once what any check would, so that bad input is never a verdict."""
        self.require_known_view("validate_estimator")
        self.require_dates(FEWEST_DATES_TO_PROBE, "validate_estimator")
        self.folds(n_default=1)
        if self.forecast_kwargs:
            _ = self.forecast_options

    def cut(self, share: float) -> pd.Timestamp:
        """Return the date at a share of the calendar, with at least one on either side."""
        position = min(max(round(share * (self.n_dates - 1)), 1), self.n_dates - 2)
        date: pd.Timestamp = self.view.calendar[position]
        return date

    def pristine(self) -> AbstractContextManager[Any]:
        """Give a copy of the estimator, with its class and its globals as they were at first."""
        return self._isolated.fresh()

    def fit(self, estimator: Any, view: Any) -> Any:
        """Return the model fitted to a view."""
        return self._guarded(estimator.fit, view, f"{self.name}.fit")

    def declared(self, model: Any) -> list[str]:
        """Return a model's core capabilities."""
        if not callable(getattr(model, "capabilities", None)):
            raise CheckFailed(
                f"{self.name}.fit must return a model with capabilities(), "
                f"not {type(model).__name__}."
            )
        with blamed(f"{type(model).__name__}.capabilities"):
            declared = set(model.capabilities())
        core = [capability for capability in CORE_METHODS if capability in declared]
        for capability in core:
            if not callable(getattr(model, CORE_METHODS[capability], None)):
                raise CheckFailed(
                    f"{type(model).__name__} declares {capability!r} but has no "
                    f"{CORE_METHODS[capability]} method."
                )
        return core

    @cached_property
    def capabilities(self) -> list[str]:
        """The core capabilities of a model fitted to the whole view."""
        with self.pristine() as estimator:
            return self.declared(self.fit(estimator, self.new_view()))

    def view_for(self, capability: str) -> Any:
        """Return a new view to predict on or, for a forecast, a window of it."""
        view = self.new_view()
        return view.window(self.cut(ORIGIN_SHARE)) if capability == TO_FORECAST else view

    def predict(self, model: Any, capability: str) -> Any:
        """Return a model's output on `view_for` its capability."""
        view, method = self.view_for(capability), CORE_METHODS[capability]
        return self._guarded(getattr(model, method), view, f"{type(model).__name__}.{method}")

    def _guarded(self, method: Callable[[Any], Any], view: Any, action: str) -> Any:
        before = _state(view)
        with blamed(action):
            result = method(view)
        if _state(view) != before:
            raise CheckFailed(f"{action} changed its view, whose data other folds share.")
        return result

    def folds(self, *, n_default: int) -> FixedFolds:
        """Return the folds of the user's splitter, or that many after the warm-up."""
        if self.splitter is not None:
            return self._given_folds
        size = max(1, (self.n_dates - self.min_train) // n_default)
        splitter = walkforward.WalkForwardSplitter(min_train=self.min_train, test_size=size)
        return self.read_folds(splitter, self.view)

    @cached_property
    def _given_folds(self) -> FixedFolds:
        splitter: Any = self.splitter
        return self.read_folds(splitter, self.view)

    def read_folds(self, splitter: Splitter, view: Any) -> FixedFolds:
        """Return folds that a driver does not spot-check, so that a leak fails one check only."""
        return FixedFolds.read(splitter, view, self.name, spot_checked=False)

    @cached_property
    def forecast_options(self) -> dict[str, Any]:
        """The forecast driver's options, tried on a stand-in so that a slip is not the model's."""
        defaults = {"min_train": self.min_train, "skipna": True, "method": self.name}
        options: dict[str, Any] = defaults | self.forecast_kwargs
        with warnings.catch_warnings(action="ignore"):
            walkforward.backtest_forecast(_Silent(), self.view, **options)
        return options

    def driver(self, capability: str, *, n_folds: int) -> Callable[..., Any]:
        """Return the matching driver, as a function of the estimator and further options."""
        run: Callable[..., Any]
        options: dict[str, Any] = {"view": self.view, "method": self.name}
        if capability == TO_FORECAST:
            run, options = walkforward.backtest_forecast, options | self.forecast_options
        else:
            options["splitter"] = self.folds(n_default=n_folds)
            run = walkforward.backtest_pricing
            if capability != TO_PRICING:
                options["missing_returns"] = self.missing_returns
                run = walkforward.backtest_panel if self.is_panel else walkforward.backtest_weights

        def drive(estimator: Any, **changes: Any) -> Any:
            with blamed(run.__name__):
                return run(estimator, **(options | changes))

        return drive

    def backtest(self, capability: str | None = None, *, n_jobs: int = 1) -> Any:
        """Return a fresh copy's output out of sample, by default for its first capability."""
        chosen = capability or next(iter(self.capabilities), "")
        require_choice(chosen, self.capabilities, argument="capability")
        drive = self.driver(chosen, n_folds=3)
        with self.pristine() as estimator:
            return drive(estimator, n_jobs=n_jobs)


def predictions(output: Any) -> Any:
    """Return the table that the model made, out of a driver's output."""
    name = {TO_FORECAST: "forecasts", TO_PRICING: "predicted"}.get(output.capability, "weights")
    return getattr(output, name)


def _first_view(view_factory: Callable[[], Any]) -> Any:
    if not callable(view_factory):
        raise TypeError(
            f"view_factory must be a function that builds a view, such as lambda: view, "
            f"not {type(view_factory).__name__}."
        )
    view = view_factory()
    if not isinstance(view, DataView):
        raise TypeError(f"view_factory must return a view, not {type(view).__name__}.")
    if _state(view) != _state(view_factory()):
        raise ValueError(
            "view_factory must build an equal view on every call. If it draws random data, seed "
            "the generator inside it."
        )
    return view


def _as_forecasts(reference: Any, assets: list[str]) -> pd.DataFrame:
    if isinstance(reference, pd.Series) and len(assets) == 1:
        reference = reference.to_frame(assets[0])
    if not isinstance(reference, pd.DataFrame) or not isinstance(reference.index, pd.DatetimeIndex):
        raise TypeError("reference must be an origin × asset DataFrame on a DatetimeIndex.")
    named = reference.rename(columns=str)
    if unknown := [name for name in named.columns if name not in assets]:
        raise ValueError(f"reference has the asset {unknown[0]!r}, which is not in the view.")
    if named.index.has_duplicates or named.columns.has_duplicates:
        raise ValueError("reference must not repeat an origin or an asset.")
    return named.sort_index()


def _state(view: Any) -> str | None:
    return digest_view(view) if isinstance(view, VIEWS) else None
