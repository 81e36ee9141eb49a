"""The feature pipeline that the manual's commands name."""


def build(prices):
    return prices / prices.rolling(20).mean() - 1
