"""Which columns of a downloaded file hold the prices to trade on."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import permutations

import pandas as pd

# Headings without case, accents, spaces or punctuation. Closes are listed best first.
_CLOSES = """adjclose adjustedclose closeadj closeadjusted adjusted adjcloseprice adjustedcloseprice
    adjprice adjustedprice close closelast closeprice closingprice zamkniecie schluss schlusskurs
    cloture cierre last lastprice pxlast settle price""".split()
_OTHER_FIELDS = """open high low volume vol dividends stocksplits capitalgains otwarcie najwyzszy
    najnizszy wolumen""".split()


def _key(heading: str) -> str:
    # Alpha Vantage numbers its headings, as in "5. adjusted close".
    return re.sub(r"^\d\. |[\W_]", "", unicodedata.normalize("NFKD", heading).casefold())


def is_field(heading: str) -> bool:
    """Tell whether a heading names a field of a quote, as Close does, and not an instrument."""
    return _key(heading) in _CLOSES + _OTHER_FIELDS


def best_close(headings: Sequence[str]) -> str | None:
    """Return the adjusted close, else the close, else None.

    >>> best_close(["Open", "Close", "Adj Close"]), best_close(["<CLOSE>"]), best_close(["LOW"])
    ('Adj Close', '<CLOSE>', None)
    """
    closes = [heading for heading in headings if _key(heading) in _CLOSES]
    return min(closes, key=lambda heading: _CLOSES.index(_key(heading)), default=None)


def split_heading(heading: str) -> tuple[str, str] | None:
    """Return the instrument and the field of a heading that joins the two, in either order.

    >>> split_heading("Adj Close BRK-B"), split_heading("ACME.L.Close"), split_heading("ACME")
    (('BRK-B', 'Adj Close'), ('ACME.L', 'Close'), None)
    """
    halves = [(heading[: m.start()], heading[m.end() :]) for m in re.finditer(r"[ ._]+", heading)]
    readings = [(name, field) for field, name in halves if name and is_field(field)]
    readings += [(name, field) for name, field in halves if name and is_field(field)]
    # "Close LOW" is the close of LOW, and "Adj Close ACME" has a field of two words.
    return max(readings, key=lambda r: (_key(r[1]) in _CLOSES, len(_key(r[1]))), default=None)


def names_a_field(heading: str) -> bool:
    """Tell whether a heading is a field, alone or joined to an instrument."""
    return is_field(heading) or split_heading(heading) is not None


def fields_by_instrument(headings: Sequence[str]) -> dict[str, dict[str, str]]:
    """Group headings such as "Close ACME" by instrument and field; empty unless all are such."""
    grouped: dict[str, dict[str, str]] = {}
    strays = []
    for heading in headings:
        if parts := split_heading(heading):
            grouped.setdefault(parts[0], {})[parts[1]] = heading
        else:
            strays.append(heading)
    return grouped if all(any(name in stray for name in grouped) for stray in strays) else {}


def looks_like_bars(numbers: pd.DataFrame) -> bool:
    """Tell whether columns are an open, a high, a low and a close, whatever they are called."""
    if {"open", "high", "low"} <= set(map(_key, numbers.columns)):
        return True
    values = numbers.dropna().to_numpy(float)
    if not len(values) or not 4 <= values.shape[1] <= 8:
        return False
    for high, low in permutations(values.T[:, :, None], 2):
        inside = ((values <= high) & (values >= low)).mean(axis=0) > 0.98
        if inside.sum() >= 4 and (high < 1.15 * low).mean() > 0.5:
            return True
    return False
