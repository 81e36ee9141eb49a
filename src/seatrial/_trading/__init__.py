"""How any traded result is judged, whether a rule, a backtester or an estimator made it."""

from seatrial._trading.figures import headline_figures
from seatrial._trading.luck import LUCK, judge_significance, luck, require_significance_levels
from seatrial._trading.streams import Book, Stream, ledger_of
from seatrial._trading.tradeability import TRADEABILITY, TRADEABILITY_KEYS, tradeability

__all__ = [
    "LUCK",
    "TRADEABILITY",
    "TRADEABILITY_KEYS",
    "Book",
    "Stream",
    "headline_figures",
    "judge_significance",
    "ledger_of",
    "luck",
    "require_significance_levels",
    "tradeability",
]
