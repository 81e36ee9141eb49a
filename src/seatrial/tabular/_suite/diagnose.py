"""Every diagnosis and comparison, gathered from the topic mixins."""

from seatrial.tabular._suite.accuracy import AccuracyMethods
from seatrial.tabular._suite.clusters import ClusterMethods
from seatrial.tabular._suite.mitigation import MitigationMethods
from seatrial.tabular._suite.resilience import ResilienceMethods
from seatrial.tabular._suite.slicing import SlicingMethods
from seatrial.tabular._suite.slicing_compare import SlicingComparisonMethods
from seatrial.tabular._suite.verdict import VerdictMethods
from seatrial.tabular._suite.weakness import WeaknessMethods


class DiagnoseMethods(
    AccuracyMethods,
    ClusterMethods,
    MitigationMethods,
    ResilienceMethods,
    SlicingMethods,
    SlicingComparisonMethods,
    VerdictMethods,
    WeaknessMethods,
):
    """The ``diagnose_*`` and ``compare_*`` methods, and ``validate``.

    Reliability, robustness and fairness come with the mixins that build on them.
    """
