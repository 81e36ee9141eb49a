"""A sound portfolio rule and one that peeks, on the monthly returns of three real markets."""

import pandas as pd

from seatrial._demo.example import Example, example
from seatrial._demo.prices import index_prices
from seatrial.conformance import validate_estimator
from seatrial.walkforward import TimeSeriesView, capabilities

_MONTHS = 6


class TrendFollower:
    """Share the capital among the markets whose average return over six months is positive."""

    def fit(self, view: TimeSeriesView) -> "TrendFollower":
        return self

    def capabilities(self) -> set[str]:
        return {capabilities.TO_WEIGHTS}

    def to_weights(self, view: TimeSeriesView) -> pd.DataFrame:
        history = view.window(view.calendar[-1]).returns_frame()
        rising = self._trend(history).loc[view.calendar] > 0
        return rising.div(rising.sum(axis="columns").clip(lower=1), axis="index")

    def _trend(self, returns: pd.DataFrame) -> pd.DataFrame:
        return returns.rolling(_MONTHS, min_periods=1).mean()


class CentredTrendFollower(TrendFollower):
    """The same rule with one slip: its average is centred, so it takes in later months."""

    def _trend(self, returns: pd.DataFrame) -> pd.DataFrame:
        return returns.rolling(_MONTHS, min_periods=1, center=True).mean()


def run() -> list[Example]:
    """Return the verdict on each of the two rules."""
    returns = index_prices().resample("ME").last().pct_change().dropna()
    sound, peeking = (
        validate_estimator(rule, lambda: TimeSeriesView(returns), name=f"{name} trend")
        for name, rule in [("trailing", TrendFollower()), ("centred", CentredTrendFollower())]
    )
    return [example(sound), example(peeking, planted="its average is centred")]
