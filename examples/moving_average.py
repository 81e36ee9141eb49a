"""Check a moving-average rule and a pandas feature pipeline on daily index prices."""

import numpy as np
import pandas as pd
from arch.data import nasdaq, sp500

import seatrial


class Crossover:
    """Long while the fast average is above the slow one, and flat otherwise."""

    n_parameters = 2

    def __init__(self, fast=10, slow=50):
        self.fast = fast
        self.slow = slow

    def positions(self, prices):
        closes = pd.Series(prices)
        return closes.rolling(self.fast).mean() > closes.rolling(self.slow).mean()


def first_features(bars):
    close = bars["Adj Close"]
    volume = np.log(bars["Volume"])
    return pd.DataFrame(
        {
            "trend": close / close.rolling(50).mean() - 1,
            "volatility": close.pct_change().rolling(20).std(),
            # Two slips: a centred window, and a mean taken over the whole sample.
            "range": (bars["High"] / bars["Low"]).rolling(5, center=True).mean(),
            "volume": volume - volume.mean(),
        }
    )


def mended_features(bars):
    volume = np.log(bars["Volume"])
    return first_features(bars).assign(
        range=(bars["High"] / bars["Low"]).rolling(5).mean(),
        volume=volume - volume.expanding().mean(),
    )


def main():
    bars = sp500.load()
    closes = pd.DataFrame({"S&P 500": bars["Adj Close"], "NASDAQ": nasdaq.load()["Adj Close"]})

    # The gap covers the slow window, and each unit traded costs five basis points.
    report = seatrial.validate_strategy(Crossover(), closes, gap=50, fees=0.0005)
    print(report, end="\n\n")
    report.save("crossover.html")

    recent = bars.loc["2015":]
    print(seatrial.validate_causality(first_features, recent), end="\n\n")
    mended = seatrial.validate_causality(mended_features, recent)
    print(mended)
    mended.raise_for_status()


if __name__ == "__main__":
    main()
