"""Guards against numbers that are given as returns and are something else."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Ints
from seatrial._options import option
from seatrial._series.frequency import periods_per_year

# Ken French's library writes this for "missing". In per cent it would pass for a real loss.
_MISSING_CODE = -99.99
# Prices and 1 + r are never negative, and typically this high over this many periods. An asset
# can gain half in each of a few periods, so the fewer there are, the higher the level must be.
_PRICE_LIKE = ((12, 0.5), (6, 0.9), (3, 5.0))
# A typical log return, scaled to a year. Small crypto-currencies reach 2, and per cent gives 10.
_WILDEST_LOG_RETURN = 5.0
# A year's interest, beyond both zero and what the assets earn.
_DEAREST_CASH = 0.25
# A loss of more times the capital is a code, and a typical return that is larger is in per cent.
_WORST_RUIN, _TYPICAL_FRACTION = 9.0, 0.05


def require_returns(
    values: Floats,
    dates: pd.DatetimeIndex,
    locate: Callable[[int | None, int], str],
    *,
    log: bool | None,
    percent: bool | None = None,
    assets: Ints | None = None,
    levered: bool = False,
) -> None:
    """Refuse prices, gross returns, percentages and codes for a missing value.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_columns)
        The numbers as given. NaN is allowed.
    dates : DatetimeIndex
        The distinct dates, sorted.
    locate : callable
        Words a row and a column, or a whole column if the row is None.
    log : bool or None
        Whether these are log returns. It is None if the user has no way to say so.
    percent : bool, optional
        Whether a file is in per cent. It is None for data in memory, which has no such option.
    assets : ndarray of int, optional
        Each row's asset, if one column holds them all.
    levered : bool, default False
        Whether these are an account's, which unlike an asset can lose more than everything.
    """
    fractions = values / 100 if percent else values
    coded = _is_code(values) | np.isinf(values) | _scaled_codes(fractions, assets)
    floor = _floor_of_an_account(fractions) if levered else -1.0
    if (impossible := coded if log else coded | (fractions < floor)).any():
        row, column = np.argwhere(coded if coded.any() else impossible)[0]
        value = values[row, column]
        if coded.any() or percent:
            mend = "make it NaN" if percent is None else f"pass {option('missing', float(value))}"
            way_out = f"If it marks a missing return, {mend}."
        else:
            logarithmic = _if_logarithmic(percent, has_keyword=log is not None)
            way_out = f"None is below -1. {_if_in_percent(percent)} {logarithmic}"
        raise ValueError(f"{locate(row, column)} is {value:g}, which cannot be a return. {way_out}")
    require_no_prices(values, lambda column: locate(None, column), percent=percent)
    # Log returns have no floor for percentages to break.
    if log and not percent and len(sizes := np.abs(values[~np.isnan(values)])) >= 12:
        typical = float(np.median(sizes))
        if typical * math.sqrt(_periods_a_year(dates)) > _WILDEST_LOG_RETURN:
            raise ValueError(
                f"{locate(None, int(np.nanargmax(np.abs(values)) % values.shape[1]))}: a typical "
                f"move of {typical:g} is too large for a log return. {_if_in_percent(percent)}"
            )


def require_no_prices(
    values: Floats, locate: Callable[[int], str], *, percent: bool | None = None
) -> None:
    """Refuse prices and gross returns, for a figure that the unit of returns does not change."""
    for column in np.flatnonzero(~(values < 0).any(axis=0)):
        known = values[~np.isnan(values[:, column]), column]
        unit = 100 if percent else 1
        if any(len(known) >= n and np.median(known) / unit >= level for n, level in _PRICE_LIKE):
            choose = "" if percent is None else f", or choose the columns with {option('columns')}"
            raise ValueError(
                f"{locate(int(column))} is never negative and typically {np.median(known):g}, so "
                "it looks like prices, or like 1 plus a return. Give returns, such as 0.01 for a "
                f"gain of 1%{choose}."
            )


def require_no_code(values: Floats, locate: Callable[[int, int], str]) -> None:
    """Refuse the code for a missing value among features, of shape (n_rows, n_columns).

    In a column that has values near it on both sides, such as profits, it is one more number.
    """
    coded = _is_code(values)
    for column in np.flatnonzero(coded.any(axis=0)):
        others = values[~coded[:, column], column] / _MISSING_CODE
        if not (((others > 0.5) & (others < 1)).any() and ((others > 1) & (others < 2)).any()):
            cell = locate(int(coded[:, column].argmax()), int(column))
            raise ValueError(
                f"{cell} is {_MISSING_CODE}, a code for a missing value. "
                "Make it NaN or, in a file, leave the cell empty."
            )


def require_risk_free(rates: Floats, returns: Floats, dates: pd.DatetimeIndex, name: str) -> None:
    """Refuse a rate in per cent, or for a year, beside simple returns for each of `dates`.

    Where inflation makes cash dear, assets earn as much, so the rate is held against them.
    """
    market = pd.DataFrame(returns).mean(axis="columns").dropna()
    if len(market) < 12:
        return
    rate = float(np.nanmean(rates))
    gap, a_year = rate - max(0.0, market.mean()), _periods_a_year(dates)
    # A bad year is no proof, but no bad year explains cash that earns 200%.
    is_sure = gap > 2 * market.std() / math.sqrt(len(market)) or gap * a_year > 2
    if gap * a_year > _DEAREST_CASH and is_sure:
        raise ValueError(
            f"{name} averages {rate:g} a period, or {rate * a_year:,.0%} a year, far more than the "
            "assets earn. Give the rate for one period, in the unit of the returns: not in per "
            "cent beside fractions, and not for a year. If it is right, subtract it yourself."
        )


def _floor_of_an_account(fractions: Floats) -> float:
    """Allow a ruin only if it is rare, among returns that are too small to be percentages."""
    sizes = np.abs(fractions[np.isfinite(fractions) & (fractions != 0)])
    is_rare = 0 < np.count_nonzero(fractions < -1) <= len(sizes) / 100
    return -_WORST_RUIN if is_rare and np.median(sizes) < _TYPICAL_FRACTION else -1.0


def _is_code(values: Floats) -> Bools:
    return np.asarray((values == _MISSING_CODE) | (values == float(np.float32(_MISSING_CODE))))


def _scaled_codes(fractions: Floats, assets: Ints | None) -> NDArray[np.bool_]:
    """Mark the missing code divided by 100. An asset can lose that much once, but not twice."""
    marked: NDArray[np.bool_] = np.abs(fractions - _MISSING_CODE / 100) < 1e-7
    rows, columns = np.nonzero(marked)
    marked[rows, columns] = pd.Index(columns if assets is None else assets[rows]).duplicated(False)
    return marked


def _periods_a_year(dates: pd.DatetimeIndex) -> float:
    return periods_per_year(dates) or 1.0


def _if_in_percent(percent: bool | None) -> str:
    mend = "divide them by 100" if percent is None else f"pass {option('percent', True)}"
    return f"If the returns are in per cent, {mend}."


def _if_logarithmic(percent: bool | None, has_keyword: bool) -> str:
    if percent is not None:
        return f"If they are logarithmic, pass {option('log', True)}."
    keyword = f", or pass {option('return_type', 'log')}" if has_keyword else ""
    return f"If they are logarithmic, convert them with numpy.expm1{keyword}."
