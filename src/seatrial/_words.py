"""Numbers and names, as every message and page words them."""

import datetime
import math
import re
from collections.abc import Hashable, Sequence

# Control characters drive terminals and are illegal in XML; the rest reorder or break text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WIDEST_PADDING = 40


def printable(text: object) -> str:
    r"""Spell out the characters that a terminal or an XML parser would not take as text.

    >>> print(printable("\x1b[2Jage"))
    \x1b[2Jage
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    r"""Spell out line breaks and tabs too, which in a listing would pass for another row.

    >>> print(one_line("age\nsex"))
    age\nsex
    """
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but never drop a whole number's own.

    >>> number(0.012345), number(1234567.8), number(2.0)
    ('0.0123', '1,234,568', '2')
    """
    if 10**digits <= abs(value) + 0.5 < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def on_scale(value: float, scale: float) -> str:
    """Word a number with enough digits to show a small part of `scale`, however large it is.

    >>> on_scale(100.44, 1.0), on_scale(100.44, 80.0)
    ('100.44', '100')
    """
    extra = math.floor(math.log10(abs(value) / scale)) if 0 < scale < abs(value) < math.inf else 0
    return number(value, min(3 + extra, 15))


def apart(first: float, second: float) -> tuple[str, str]:
    """Word two numbers with enough digits to tell them apart.

    >>> apart(1 / 3, 0.5), apart(1.0, 1 + 3e-9)
    (('0.333333', '0.5'), ('1', '1.000000003'))
    """
    digits = next((n for n in range(5, 17) if f"{first:.{n}g}" != f"{second:.{n}g}"), 16) + 1
    return f"{first:z.{digits}g}", f"{second:z.{digits}g}"


def percent(share: float) -> str:
    """Word a share, with a decimal only where a whole percentage would hide it.

    >>> percent(0.384), percent(0.0042), percent(0.9985)
    ('38%', '0.42%', '99.85%')
    """
    if 0.99 < share < 1:
        return f"{min(share, 0.9999):.2%}"
    return f"{number(100 * share, 2)}%"


def p_value(value: float, equals: str = "") -> str:
    """Word a p-value. `equals` stands before one that is given exactly.

    >>> p_value(0.04321), p_value(0.5, "= "), p_value(1e-9, "= ")
    ('0.043', '= 0.500', '< 0.001')
    """
    if math.isnan(value):
        return "undefined"
    return "< 0.001" if value < 0.001 else f"{equals}{value:.3f}"


def estimate(value: float, interval: Sequence[float] | None = None, unit: str = "") -> str:
    """Word an estimate and its interval, rounded to what the interval supports.

    >>> estimate(0.21337, (0.18712, 0.23962)), estimate(8.14, (2.2, 14.1), "%")
    ('0.213 (0.187 to 0.240)', '8% (2% to 14%)')
    """
    if interval is None:
        return number(value) + unit
    low, high = interval
    if 1e-6 < high - low < math.inf:
        places = max(0, 1 - math.floor(math.log10(high - low)))
        figures = [f"{each:z,.{places}f}" for each in (value, low, high)]
    else:
        figures = [number(each) for each in (value, low, high)]
    return "{} ({} to {})".format(*(each + unit for each in figures))


def count(n: int, noun: str) -> str:
    """Word a number of things.

    >>> count(1, "row"), count(9000, "row")
    ('1 row', '9,000 rows')
    """
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Sequence[object], *, most: int = 6) -> str:
    """Join names as a sentence would.

    >>> listing(["a", "b", "c"]), listing(["a", "b", "c"], most=1)
    ('a, b and c', 'a and 2 more')
    """
    words = [str(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def as_columns(rows: Sequence[Sequence[str]]) -> str:
    """Align the cells. None is ever cut, and a very long one widens only its own row."""
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def date_label(moment: object) -> str:
    """Word a date, with its time only if it has one.

    >>> date_label(datetime.datetime(2024, 3, 13)), date_label(datetime.datetime(2024, 3, 13, 9))
    ('2024-03-13', '2024-03-13 09:00:00')
    """
    # pandas' NaT passes for a datetime, but is not equal to itself.
    if isinstance(moment, datetime.datetime) and moment == moment:
        return str(moment.date() if moment.time() == datetime.time() else moment)
    return str(moment)


def quoted(label: Hashable) -> str:
    """Word a label, in quotes if it is text."""
    return repr(label) if isinstance(label, str) else show_label(label)


def show_label(label: Hashable) -> str:
    """Word a row's or a column's label, which may have several levels."""
    if isinstance(label, tuple):
        return f"({', '.join(map(show_label, label))})"
    return printable(date_label(label))
