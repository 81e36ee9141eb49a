"""What other packages may use of the readers, beside their public names: how headings are read."""

from seatrial.io._backtests import equity_heading
from seatrial.io._price_columns import best_close, is_field

__all__ = ["best_close", "equity_heading", "is_field"]
