"""Scores for expected returns."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._errors import Caution
from seatrial._floats import as_floats
from seatrial.walkforward._evaluators.reading import common_cells, require_output
from seatrial.walkforward._outputs import PricingOutput
from seatrial.walkforward._results import result_rows
from seatrial.walkforward.capabilities import TO_PRICING


@dataclass(frozen=True)
class CrossSectionalR2Evaluator:
    """How well mean predictions line up with mean returns across assets, as ``xs_r2``.

    It is the R², as a fraction, of a regression with intercept of each asset's mean realised
    return on its mean prediction, both over the cells where the two are finite. R² is blind to a
    model that ranks the assets backwards, so the row also has the regression's ``slope``, and
    ``xs_r2_signed``, which takes its sign. A negative slope comes with a warning, as do two assets,
    for which R² is always 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import CrossSectionalR2Evaluator
    >>> class Flat:
    ...     def fit(self, view):
    ...         return self
    ...     def capabilities(self):
    ...         return {"to_pricing"}
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame({"a": 0.01, "b": 0.02, "c": 0.03}, view.calendar)
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.02, "b": 0.04, "c": 0.06}, dates))
    >>> output = wf.backtest_pricing_in_sample(Flat(), view, method="flat")
    >>> CrossSectionalR2Evaluator().evaluate(output)["value"].round(3).tolist()
    [1.0]
    """

    requires: ClassVar[set[str]] = {TO_PRICING}

    def evaluate(self, oos_output: PricingOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last date."""
        predicted, realized, counts = _asset_means(self, oos_output)
        r2, slope = _regress(realized, predicted)
        if slope < 0:
            warnings.warn(
                f"{oos_output.method}: the slope is negative ({slope:.3g}), so xs_r2={r2:.3g} "
                "measures how well the model ranks the assets backwards.",
                Caution,
                stacklevel=2,
            )
        if len(realized) == 2:
            warnings.warn(
                f"{oos_output.method}: a line fits any two assets, so xs_r2 says nothing.",
                Caution,
                stacklevel=2,
            )
        date, signed = oos_output.predicted.index.max(), -r2 if slope < 0 else r2
        return result_rows(
            oos_output, date, "xs_r2", r2, **counts, slope=slope, xs_r2_signed=signed
        )


@dataclass(frozen=True)
class AverageAbsAlphaEvaluator:
    """The mean over assets of |mean return − mean prediction|, as ``avg_abs_alpha``.

    Both means are over the cells where the two are finite.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import AverageAbsAlphaEvaluator
    >>> class Flat:
    ...     def fit(self, view):
    ...         return self
    ...     def capabilities(self):
    ...         return {"to_pricing"}
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame({"a": 0.01, "b": 0.02, "c": 0.03}, view.calendar)
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.02, "b": 0.04, "c": 0.06}, dates))
    >>> output = wf.backtest_pricing_in_sample(Flat(), view, method="flat")
    >>> AverageAbsAlphaEvaluator().evaluate(output)["value"].round(3).tolist()
    [0.02]
    """

    requires: ClassVar[set[str]] = {TO_PRICING}

    def evaluate(self, oos_output: PricingOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last date."""
        predicted, realized, counts = _asset_means(self, oos_output)
        date, value = oos_output.predicted.index.max(), np.abs(realized - predicted).mean()
        return result_rows(oos_output, date, "avg_abs_alpha", value, **counts)


def _asset_means(evaluator: object, output: PricingOutput) -> tuple[Floats, Floats, dict[str, int]]:
    """Return each asset's mean prediction and mean return, and the counts of cells."""
    require_output(evaluator, output, PricingOutput)
    tables = {
        name: as_floats(getattr(output, name), argument=name) for name in ("predicted", "realized")
    }
    candidates = np.isfinite(tables["predicted"]) | np.isfinite(tables["realized"])
    used, counts = common_cells(tables, candidates, output.method)
    scored = used.any(axis=0)
    predicted, realized = (
        table[:, scored].mean(axis=0, where=used[:, scored]) for table in tables.values()
    )
    return predicted, realized, counts


def _regress(y: Floats, x: Floats) -> tuple[float, float]:
    """Return the R² and the slope of a least-squares line."""
    if _is_constant(y):
        return math.nan, math.nan
    if _is_constant(x):
        return 0.0, math.nan
    x, y = x - x.mean(), y - y.mean()
    return float((x @ y) ** 2 / ((x @ x) * (y @ y))), float((x @ y) / (x @ x))


def _is_constant(means: Floats) -> bool:
    # Means of one constant over different numbers of dates differ by rounding.
    return bool(np.ptp(means) <= 1e-13 * np.abs(means).max())
