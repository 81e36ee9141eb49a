"""What the demo may use, beside the public names."""

from seatrial.tabular._fitting.split import split_rows

__all__ = ["split_rows"]
