"""The rules that the manual's commands name."""

import pandas as pd


class Crossover:
    n_parameters = 2

    def __init__(self, fast=10, slow=50):
        self.fast = fast
        self.slow = slow

    def positions(self, prices):
        closes = pd.Series(prices)
        return closes.rolling(self.fast).mean() > closes.rolling(self.slow).mean()


class Portfolio:
    def fit(self, view):
        return self

    def capabilities(self):
        return {"to_weights"}


class InverseVolatility(Portfolio):
    def to_weights(self, view):
        history = view.window(view.calendar[-1]).returns_frame()
        inverse = 1 / history.expanding().std().loc[view.calendar].dropna()
        return inverse.div(inverse.sum(axis="columns"), axis="index")


class Value(Portfolio):
    def to_weights(self, view):
        cheapness = view.panel_frame()["book_to_market"]
        return cheapness / cheapness.groupby(level=0).transform("sum")
