"""The verdict on a model through time.

``baseline`` turns the validated rows into a ``tally``, which ``scanning`` applies to each batch of
the current ones. The checks read only the resulting ``sums``, and ``telling`` joins their periods.
"""

from seatrial.tabular._monitor.verdict import monitor_model

__all__ = ["monitor_model"]
