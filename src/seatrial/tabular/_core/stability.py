"""The checks' bins for tied values."""

from seatrial.tabular._core.bins import tie_aware_bins

__all__ = ["tie_aware_bins"]
