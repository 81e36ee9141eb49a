"""The seven checks, as functions that raise."""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from seatrial._guard import guarded
from seatrial.conformance import _contracts, _lookahead, _state
from seatrial.conformance._case import EstimatorCase
from seatrial.walkforward import Estimator, MissingReturnPolicy, Splitter

ViewFactory = Callable[[], Any]

# Each raises CheckFailed, or returns what it found. Independence comes first, as earlier fits
# would mask any state that isolation cannot reach.
CHECKS: dict[str, Callable[[EstimatorCase], str]] = {
    "fit_independence": _state.fit_independence,
    "fold_isolation": _state.fold_isolation,
    "capabilities": _contracts.capabilities,
    "output_shapes": _contracts.output_shapes,
    "determinism": _state.determinism,
    "no_lookahead": _lookahead.no_lookahead,
    "engine_roundtrip": _contracts.engine_roundtrip,
}


@guarded
def check_estimator(
    estimator: Estimator,
    view_factory: ViewFactory,
    *,
    splitter: Splitter | None = None,
    min_train: int | None = None,
    forecast_kwargs: Mapping[str, Any] | None = None,
    missing_returns: MissingReturnPolicy = "zero",
    reference: pd.DataFrame | None = None,
    random_state: int | None = 0,
    max_calls: int = 400,
) -> None:
    """Run the seven checks in turn, and raise at the first violation.

    Every check works on copies: the estimator, its class and its globals are left as they were.

    Parameters
    ----------
    estimator : Estimator
        An unfitted instance.
    view_factory : callable
        Builds an equal view on every call. Small data is enough, with at least 8 dates.
    splitter : Splitter, optional
        The folds for weights and expected returns, of which there must be two. It is read once.
    min_train : int, optional
        The dates before the first default fold or forecast. The default is half of them.
    forecast_kwargs : mapping, optional
        Options for `backtest_forecast`. Here `skipna` is true unless it is given.
    missing_returns : {"zero", "renormalize_legs", "error"}, default "zero"
        The policy for a held asset that has no return, as after a delisting.
    reference : DataFrame, optional
        A forecaster's forecasts as you make them on the full sample, origin × asset.
    random_state : int or None, default 0
    max_calls : int, default 400
        The most predictions that the look-ahead probe asks of one fit.

    Raises
    ------
    CheckFailed
        An ``AssertionError``, also if the estimator itself raises. Look-ahead is its subclass
        `LookaheadError`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from seatrial.walkforward import TimeSeriesView, baselines
    >>> from seatrial.conformance import check_estimator
    >>> returns = pd.DataFrame(
    ...     np.random.default_rng(0).normal(0, 0.04, (24, 2)),
    ...     pd.date_range("2020-01-31", periods=24, freq="ME"),
    ... )
    >>> check_estimator(baselines.EqualWeight(), lambda: TimeSeriesView(returns))
    """
    __tracebackhide__ = True
    _run(
        EstimatorCase(
            estimator,
            view_factory,
            splitter=splitter,
            min_train=min_train,
            forecast_kwargs=forecast_kwargs,
            missing_returns=missing_returns,
            reference=reference,
            random_state=random_state,
            max_calls=max_calls,
        ),
        *CHECKS,
    )


@guarded
def check_fit_independence(estimator: Estimator, view_factory: ViewFactory) -> None:
    """Require a fit to give the same bits alone as after other fits. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_fit_independence
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_fit_independence(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(EstimatorCase(estimator, view_factory), "fit_independence")


@guarded
def check_fold_isolation(
    estimator: Estimator,
    view_factory: ViewFactory,
    *,
    splitter: Splitter | None = None,
    min_train: int | None = None,
    forecast_kwargs: Mapping[str, Any] | None = None,
    missing_returns: MissingReturnPolicy = "zero",
) -> None:
    """Require folds to share no state, in turn or in threads. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_fold_isolation
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_fold_isolation(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(
        EstimatorCase(
            estimator,
            view_factory,
            splitter=splitter,
            min_train=min_train,
            forecast_kwargs=forecast_kwargs,
            missing_returns=missing_returns,
        ),
        "fold_isolation",
    )


@guarded
def check_capabilities(estimator: Estimator, view_factory: ViewFactory) -> None:
    """Require a set with a core capability, and the methods to match. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_capabilities
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_capabilities(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(EstimatorCase(estimator, view_factory), "capabilities")


@guarded
def check_output_shapes(estimator: Estimator, view_factory: ViewFactory) -> None:
    """Require outputs of the types and labels that the drivers read. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_output_shapes
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_output_shapes(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(EstimatorCase(estimator, view_factory), "output_shapes")


@guarded
def check_determinism(estimator: Estimator, view_factory: ViewFactory) -> None:
    """Require repeated fits and repeated predictions to agree. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_determinism
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_determinism(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(EstimatorCase(estimator, view_factory), "determinism")


@guarded
def check_no_lookahead(
    estimator: Estimator,
    view_factory: ViewFactory,
    *,
    min_train: int | None = None,
    forecast_kwargs: Mapping[str, Any] | None = None,
    reference: pd.DataFrame | None = None,
    random_state: int | None = 0,
    max_calls: int = 400,
) -> None:
    """Require that no output depends on later data. See `check_estimator`.

    For a forecaster with no `reference`, a ``UserWarning`` says what is left untested.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_no_lookahead
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_no_lookahead(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(
        EstimatorCase(
            estimator,
            view_factory,
            min_train=min_train,
            forecast_kwargs=forecast_kwargs,
            reference=reference,
            random_state=random_state,
            max_calls=max_calls,
        ),
        "no_lookahead",
    )


@guarded
def check_engine_roundtrip(
    estimator: Estimator,
    view_factory: ViewFactory,
    *,
    splitter: Splitter | None = None,
    min_train: int | None = None,
    forecast_kwargs: Mapping[str, Any] | None = None,
    missing_returns: MissingReturnPolicy = "zero",
) -> None:
    """Require each capability's driver and evaluator to give valid rows. See `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import check_engine_roundtrip
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> check_engine_roundtrip(wf.baselines.EqualWeight(), lambda: wf.TimeSeriesView(returns))
    """
    _run(
        EstimatorCase(
            estimator,
            view_factory,
            splitter=splitter,
            min_train=min_train,
            forecast_kwargs=forecast_kwargs,
            missing_returns=missing_returns,
        ),
        "engine_roundtrip",
    )


def parametrize_with_checks(
    estimators: Iterable[Estimator], view_factory: ViewFactory, **options: Any
) -> Any:
    """Return a pytest mark that makes one test for each estimator and check.

    The test takes `estimator` and `check`, and calls ``check(estimator)``. The `options` are those
    of `check_estimator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.conformance import parametrize_with_checks
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.01, -0.02, 0.03] * 4}, dates)
    >>> @parametrize_with_checks([wf.baselines.EqualWeight()], lambda: wf.TimeSeriesView(returns))
    ... def test_conformance(estimator, check):
    ...     check(estimator)
    """
    import pytest

    # A misspelt option would otherwise be dropped in silence.
    inspect.signature(check_estimator).bind_partial(**options)
    checks = (
        check_fit_independence,
        check_fold_isolation,
        check_capabilities,
        check_output_shapes,
        check_determinism,
        check_no_lookahead,
        check_engine_roundtrip,
    )
    cases = [
        pytest.param(
            estimator,
            _bind(check, view_factory=view_factory, **options),
            id=f"{type(estimator).__name__}-{check.__name__}",
        )
        for estimator in estimators
        for check in checks
    ]
    if not cases:
        raise ValueError("estimators is empty, so there would be no test.")
    return pytest.mark.parametrize(("estimator", "check"), cases)


def _bind(check: Callable[..., None], **arguments: Any) -> Callable[[Estimator], None]:
    """Give a check those of the arguments that it takes."""
    taken = inspect.signature(check).parameters
    return functools.partial(check, **{key: arguments[key] for key in arguments if key in taken})


def _run(case: EstimatorCase, *names: str) -> None:
    __tracebackhide__ = True
    for name in names:
        try:
            CHECKS[name](case)
        except AssertionError as failure:
            failure.args = (f"check_{name}: " + str(failure),)
            raise
        if name == "no_lookahead" and _lookahead.is_partly_untested(case):
            warnings.warn(_lookahead.UNTESTED, stacklevel=4)
