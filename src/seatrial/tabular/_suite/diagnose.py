"""Every diagnosis and comparison, gathered from the topic mixins."""

from seatrial.tabular._suite.base import SuiteBase


class DiagnoseMethods(SuiteBase):
    """The ``diagnose_*`` and ``compare_*`` methods, and ``validate``."""
