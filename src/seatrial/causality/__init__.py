"""Find look-ahead in any function of a time series."""

from seatrial.causality._probe import assert_causal, probe
from seatrial.causality._report import Leak, LookaheadError, ProbeReport
from seatrial.causality._validate import validate_causality

__all__ = ["Leak", "LookaheadError", "ProbeReport", "assert_causal", "probe", "validate_causality"]
