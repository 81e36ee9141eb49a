"""Numbers as people write them.

A column is judged by the shapes of its cells, such as ``$9,999.99``. A million cells have a
handful of shapes, so the rules can be thorough and still quick.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats, Ints
from seatrial._intake.cells import END, Cells, replace_cells, runs, spells_missing, split

MARKS = (".", ",")
_CURRENCIES = "$€£¥₹₩₽₺₪¢"
_TO_ASCII = str.maketrans("０１２３４５６７８９．，－＋％−–’", "0123456789.,-+%--'")
# In a shape, 0 stands for a zero that opens a number and 9 for any other digit.
_OPENERS = (END, "-", "+", "(", *_CURRENCIES, *(f"{sign} " for sign in _CURRENCIES))
_TO_SHAPE = str.maketrans("0123456789\0", "99999999990")
_TRAILING_MINUS = re.compile(rf"{END}([^{END}-]+)-(?={END})")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_WITH_UNIT = re.compile(r"-?(?:[A-Z]{3} ?-?[09][9.,' ]*|[09][9.,' ]*(?:[KMB]|[A-Z]{3}|kr|zł))")
_LARGEST_EXACT = 2**53
_LONG_COLUMN = 5_000


@cache
def _grammar(decimal: str) -> re.Pattern[str]:
    point, other = re.escape(decimal), re.escape("," if decimal == "." else ".")
    grouped = [rf"9{{1,3}}(?:{mark}999)+" for mark in (other, " ", "'")]
    if decimal == ".":
        grouped.append("9{1,2}(?:,99)+,999")  # Lakhs and crores.
    digits = rf"(?:(?:{'|'.join(grouped)}|[09]9*)(?:{point}9*)?|{point}9+)"
    money = f"[{_CURRENCIES}]"
    amount = rf"(?:{digits}(?:[eE][-+]?[09]+| ?%| ?{money})?|{money} ?{digits})"
    # "100,-" is a round price and not a debit, so a final minus must follow a digit.
    return re.compile(
        rf"[-+]?{amount}|{money} ?[-+]{digits}|\({amount}\)|{money} ?\({digits}\)"
        rf"|{digits}(?<=[09])-"
    )


def _fits(shape: str, decimal: str) -> bool:
    return bool(_grammar(decimal).fullmatch(shape) or _INFINITY.fullmatch(shape))


@dataclass(frozen=True)
class Numerals:
    """A column seen as numbers.

    Attributes
    ----------
    shapes : frozenset of str
        The shapes of the cells that are not missing.
    gaps : frozenset of str
        The spellings of a missing value that occur.
    """

    cells: Cells
    shapes: frozenset[str]
    gaps: frozenset[str]

    @property
    def marks(self) -> tuple[str, ...]:
        """The decimal marks with which every cell is a number."""
        return tuple(mark for mark in MARKS if all(_fits(shape, mark) for shape in self.shapes))

    @property
    def depends_on_mark(self) -> bool:
        return any(mark in shape for shape in self.shapes for mark in MARKS)

    @property
    def is_code(self) -> bool:
        """Whether a cell such as 007 has zeros that a number would lose."""
        return any(re.fullmatch("09+", shape) for shape in self.shapes)

    @property
    def in_percent(self) -> bool:
        return any("%" in shape for shape in self.shapes)

    @property
    def has_units(self) -> bool:
        """Whether the cells are amounts such as CHF 12.50 or 1.25M, which are left as text."""
        return all(map(_WITH_UNIT.fullmatch, self.shapes)) and self.depends_on_mark

    def unfit(self, marks: Iterable[str]) -> frozenset[str]:
        """Return the shapes that are numbers with none of these decimal marks."""
        return frozenset(s for s in self.shapes if not any(_fits(s, mark) for mark in marks))

    def positions(self, shapes: Iterable[str]) -> Ints:
        """Return the positions of the cells that have one of these shapes."""
        wanted = set(shapes)
        return np.flatnonzero([shape in wanted for shape in _shapes(self.cells.joined)])

    def example(self) -> str:
        """Locate a cell whose value depends on the decimal mark."""
        marked = [shape for shape in self.shapes if any(mark in shape for mark in MARKS)]
        telling = [shape for shape in marked if not all(_fits(shape, mark) for mark in MARKS)]
        return self.cells.locate(self.positions(telling or marked)[0])

    def values(self, decimal: str) -> NDArray[np.float64 | np.int64] | None:
        """Return the numbers, or None for whole numbers too long to hold exactly."""
        self._require_one_unit()
        text = self._plain(decimal)
        numbers = self._parse(text)
        if np.isinf(numbers).any() and not any(map(_INFINITY.fullmatch, self.shapes)):
            return None
        if (np.abs(numbers) >= _LARGEST_EXACT).any() and not re.search("[.eEiI]", text):
            fits = np.abs(numbers).max() < 2.0**63
            return np.fromstring(text, sep=END, dtype=np.int64) if fits else None
        # 12 and 12.0 are one value, so the type follows the values and not their spelling.
        whole = (np.abs(numbers) < _LARGEST_EXACT).all() and (numbers == np.rint(numbers)).all()
        return numbers.astype(np.int64) if whole else numbers

    def _parse(self, text: str) -> Floats:
        # pandas is four times as quick once started.
        if len(self.cells.rows) < _LONG_COLUMN:
            return np.fromstring(text, sep=END)
        lines = io.BytesIO(text[1:].encode())
        return pd.read_csv(lines, header=None, dtype=float, lineterminator=END)[0].to_numpy()

    def _plain(self, decimal: str) -> str:
        """Return the column as Python would write it."""
        text = replace_cells(_to_ascii(self.cells.joined), self.gaps, "nan")
        if any(shape.endswith("-") for shape in self.shapes):
            text = _TRAILING_MINUS.sub(rf"{END}-\1", text)
        # Moving the exponent keeps 1.1% exact, as dividing by 100 would not.
        swaps = dict.fromkeys(f"{_CURRENCIES} ').,", "") | {"(": "-", "%": "e-2"}
        del swaps[decimal]
        used = set().union(*self.shapes)
        for old, new in swaps.items():
            if old in used:
                text = text.replace(old, new)
        return text.replace(",", ".")

    def _require_one_unit(self) -> None:
        # Spreadsheets leave the sign off a zero, and a bare amount is in the column's currency.
        shapes = sorted(self.shapes - {"0"})
        units = {s: "".join(c for c in s if c in f"{_CURRENCIES}%") for s in shapes}
        kinds = sorted(set(units.values()) - (set() if self.in_percent else {""}))
        if len(kinds) > 1:
            one, other = (self.positions(s for s in shapes if units[s] == k)[0] for k in kinds[:2])
            raise ValueError(
                f"{self.cells.locate(one)}, but {self.cells.locate(other)}, in another unit. "
                f"Use one unit, or keep the column as text with {self.cells.keep_as_text}."
            )

    def describe(self) -> list[str]:
        """Say which signs were read as part of the numbers."""
        used = set().union(*self.shapes)
        said = {
            "read % as hundredths": self.in_percent,
            "dropped the currency sign": not used.isdisjoint(_CURRENCIES),
            "read brackets as a minus": "(" in used,
            "read a final dash as a minus": any(shape.endswith("-") for shape in self.shapes),
        }
        return [phrase for phrase, applies in said.items() if applies]


def survey(cells: Cells) -> Numerals:
    """Find the shapes of a column's cells."""
    shapes = set(_shapes(cells.joined))
    gaps = frozenset(filter(spells_missing, shapes))
    return Numerals(cells, frozenset(shapes - gaps), gaps)


def _to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_TO_ASCII)


def _shapes(joined: str) -> Iterator[str]:
    return chain.from_iterable(map(_shapes_of_run, runs(joined)))


def _shapes_of_run(run: str) -> list[str]:
    text = _to_ascii(run)
    for opener in _OPENERS:
        if opener[0] in text:
            text = text.replace(f"{opener}0", f"{opener}\0")
    return split(text.translate(_TO_SHAPE))
