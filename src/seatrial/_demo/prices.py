"""The daily market prices that install with the arch package."""

from __future__ import annotations

import pandas as pd
from arch.data import nasdaq, sp500, wti


def index_prices() -> pd.DataFrame:
    """Return closes of the S&P 500, the NASDAQ and WTI oil from 1999 to 2018.

    A price is NaN on a date when that market was shut and another was open.
    """
    closes = {
        "S&P 500": sp500.load()["Adj Close"],
        "NASDAQ": nasdaq.load()["Adj Close"],
        "WTI": wti.load()["DCOILWTICO"],
    }
    return pd.DataFrame(closes).sort_index().loc["1999":"2018"].dropna(how="all")
