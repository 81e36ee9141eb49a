"""Every method's result, and a report on every subject, opened in a new process."""

import importlib.util
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import seatrial
from seatrial import DataSet, TestSuite
from seatrial._demo.bench import STARTER
from seatrial._demo.estimator import CentredTrendFollower
from seatrial.holdout.synthetic import MomentumRule, make_panel
from seatrial.models import MoEClassifier
from seatrial.walkforward import TimeSeriesView

pytestmark = pytest.mark.filterwarnings("ignore")

GROUPS = {"City": {"feature": "city", "protected": "Bern", "reference": "Oslo"}}
WITHOUT_A_RESULT = """
delete_registed_test delete_registered_test display_test_results export_report get_dataset
get_interactions get_main_effects get_model list list_registered_tests load_registered_test
register set_dataset set_model
""".split()

LOADER = """
import pickle, sys
from seatrial import Report, TestSuite
suite = TestSuite(name="everything")
loaded = {name: suite.load_registered_test(name) for name in suite.list_registered_tests()["Name"]}
loaded |= {name: Report.load_registered(name) for name in sys.argv[1:]}
with open("loaded.pickle", "wb") as file:
    pickle.dump(loaded, file)
"""


def borrow(path):
    """Import another folder's test module, for its list of calls."""
    spec = importlib.util.spec_from_file_location("borrowed", Path(__file__).parents[1] / path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


quick_call = borrow("tabular/suite/conftest.py").quick_call
loans = borrow("tabular/interpret/conftest.py").loans
INTERPRETATIONS = borrow("tabular/interpret/test_results.py").CALLS


def suites_by_kind(X, y):
    def encoded(final):
        columns = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
        return make_pipeline(columns, final)

    models = {
        "linear": encoded(LogisticRegression()),
        "tree": encoded(DecisionTreeClassifier(max_depth=3, random_state=0)),
        "network": encoded(MLPClassifier(hidden_layer_sizes=(4,), max_iter=5, random_state=0)),
        "mixture": MoEClassifier(2, n_estimators=3),
    }
    table, data = X.assign(y=y), DataSet("loans")
    data.load_dataframe_train_test(table[:200], table[200:])
    data.set_target("y")
    for model in models.values():
        model.fit(X[:200], y[:200])
    pair = {kind: models[kind] for kind in ("linear", "tree")}
    return {kind: TestSuite(data, model, pair) for kind, model in models.items()}


def every_result(suites, quick_call):
    suite = suites["linear"]
    for method in dir(TestSuite):
        if method.startswith(("diagnose_", "compare_")):
            yield quick_call(suite, method, feature="age", groups=GROUPS)
        elif method == "explain_reason_codes":
            yield suite.explain_reason_codes(favorable_label=0)
        elif method.startswith("explain_"):
            needs_features = method in ("explain_pdp", "explain_ale", "explain_hstatistic")
            yield getattr(suite, method)(*[("age", "ratio")] * needs_features)
    for kind, method, arguments, _ in INTERPRETATIONS:
        yield getattr(suites[kind], method)(*arguments)
    yield suite.diagnose_slicing_accuracy(("age", "city"))
    yield suite.get_dataset().summary()
    yield suite.get_dataset().data_drift_test()


def every_report(suite):
    dates = pd.date_range("2015-01-31", periods=60, freq="ME")
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.03, (60, 2)), dates, ["a", "b"])
    yield suite.validate(protected=["city"], favorable_label=1)
    yield seatrial.validate_strategy(MomentumRule(20), make_panel(11))
    yield seatrial.validate_estimator(CentredTrendFollower(), lambda: TimeSeriesView(returns))
    yield seatrial.validate_causality(lambda table: table - table.mean(), returns, max_calls=60)
    yield seatrial.validate_benchmark(STARTER)


def test_everything_comes_back_equal_in_a_new_process(
    store, loans, quick_call, python, assert_same
):
    X, targets = loans
    suites = suites_by_kind(X, (targets["binary"] == "yes").astype(int))
    results = list(every_result(suites, quick_call))
    reports = {report.subject: report for report in every_report(suites["linear"])}
    originals = {f"{place} {result.key}": result for place, result in enumerate(results)}
    for name, result in originals.items():
        TestSuite(name="everything").register(name, result)
    for name, report in reports.items():
        report.register(name)

    python(LOADER, *reports)

    public = {name for name in dir(TestSuite) if not name.startswith("_")}
    assert public - {result.func for result in results} == {"validate", *WITHOUT_A_RESULT}
    assert set(reports) == {"model", "strategy", "estimator", "causality", "benchmark"}
    loaded = pickle.loads(Path("loaded.pickle").read_bytes())
    assert loaded.keys() == originals.keys() | reports.keys()
    for name, original in (originals | reports).items():
        assert_same(original, loaded[name], name)
