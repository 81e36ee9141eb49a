"""What other packages may use of the probe, beside its public names.

A subject with data of its own kind offers it as a `Timeline`, which a `Clock` cuts into steps and
an `Edit` alters, and hands that to `investigate`.
"""

from seatrial.causality._clock import Clock
from seatrial.causality._edits import Edit, Numbers
from seatrial.causality._probe import investigate, require_options
from seatrial.causality._validate import BLIND_SPOT, METHOD, leak_table

__all__ = [
    "BLIND_SPOT",
    "METHOD",
    "Clock",
    "Edit",
    "Numbers",
    "investigate",
    "leak_table",
    "require_options",
]
