"""TestSuite: thin methods over the diagnoses, explanations and interpretations."""

from seatrial._console import prints_anywhere
from seatrial.tabular._suite.accuracy import AccuracyMethods
from seatrial.tabular._suite.clusters import ClusterMethods
from seatrial.tabular._suite.explain import ExplainMethods
from seatrial.tabular._suite.explain_local import LocalMethods
from seatrial.tabular._suite.explain_rows import RowMethods
from seatrial.tabular._suite.fairness import FairnessMethods
from seatrial.tabular._suite.interpret_mixtures import MixtureMethods
from seatrial.tabular._suite.interpret_networks import NetworkMethods
from seatrial.tabular._suite.interpret_terms import TermMethods
from seatrial.tabular._suite.interpret_trees import TreeMethods
from seatrial.tabular._suite.mitigation import MitigationMethods
from seatrial.tabular._suite.registry import RegistryMethods
from seatrial.tabular._suite.reliability import ReliabilityMethods
from seatrial.tabular._suite.resilience import ResilienceMethods
from seatrial.tabular._suite.robustness import RobustnessMethods
from seatrial.tabular._suite.slicing import SlicingMethods
from seatrial.tabular._suite.slicing_compare import SlicingComparisonMethods
from seatrial.tabular._suite.verdict import VerdictMethods
from seatrial.tabular._suite.weakness import WeaknessMethods


@prints_anywhere
class TestSuite(
    AccuracyMethods,
    ClusterMethods,
    FairnessMethods,
    MitigationMethods,
    ReliabilityMethods,
    ResilienceMethods,
    RobustnessMethods,
    SlicingMethods,
    SlicingComparisonMethods,
    VerdictMethods,
    WeaknessMethods,
    TreeMethods,
    TermMethods,
    NetworkMethods,
    MixtureMethods,
    ExplainMethods,
    LocalMethods,
    RowMethods,
    RegistryMethods,
):
    """Diagnose, compare, explain and interpret fitted models on a `DataSet`.

    Models are never refitted or changed. Every call judges the data and the models as they are
    then: nothing is kept from an earlier call.

    Parameters
    ----------
    dataset : DataSet, optional
    model : fitted model or Predictions, optional
        The model on trial: any object with ``predict`` or ``predict_proba``.
    models : list of models, or mapping of names to models, optional
        What the ``compare_*`` methods compare. In a list, each is named after its class.
    name : str, default="testsuite"
        The experiment under which results are registered.
    positive_label : optional
        The class whose probability is the score. Of two classes it defaults to the second in
        sorted order. With more, methods that need one score a row require it.
    special : mapping of column to list of values, optional
        Codes such as -999, which count as missing in noise, bins, grids and groups' ranges. In any
        other numerical feature or protected column they are looked for; an empty list stops that.
    cutoff : float, optional
        Predict the positive class where its probability exceeds this, in every metric, chart and
        test that reads labels. By default they read the model's own labels. For `Predictions` with
        a scale it is in their unit, and a model in another unit is refused where labels are read.
    n_jobs : int, optional
        How many workers to use, or -1 for every core. Results do not depend on it.
    max_size : int, default=2000
        Raises the limits on size: bins, segments, grids and repeats. Each grows in proportion,
        and a refusal names the value that it needs. The unit is roughly a megabyte of memory.

    Notes
    -----
    A comparison runs the same code as its diagnosis, and the first level of its table's columns
    names the model. With more than two classes, `positive_label` is needed for residuals,
    ``"worst-sample"``, ``"auto-xgb1"``, thresholding, and the rows that `diagnose_robustness`
    flags.

    Where a pipeline's steps are column-wise but its final estimator is no tree model, an
    explanation runs the steps once and calls only that estimator repeatedly. The bar charts of
    explanations and interpretations show the 50 longest bars, and their tables hold everything.

    The methods' examples run on the made-up cases of `seatrial.examples`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import DataSet, Predictions, TestSuite
    >>> data = DataSet("loans")
    >>> data.load_dataframe(pd.DataFrame({"p": [0.1, 0.6, 0.4, 0.8], "default": [0, 0, 1, 1]}))
    >>> suite = TestSuite(data, Predictions("p"))
    >>> suite.diagnose_accuracy_table("main", "main", metric="AUC").value["AUC"]["main"]
    0.75
    """

    # Despite its name, pytest must not collect this class.
    __test__ = False
