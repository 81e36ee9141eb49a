"""A report records what is known to be safe of its subject, and nothing else."""

import dataclasses
import functools
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import seatrial
from seatrial._cli import main
from seatrial.conformance import validate_estimator
from seatrial.walkforward import TimeSeriesView, WalkForwardSplitter, baselines

SECRET = "zq81d3b6"
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["x", "z", "y"])
RETURNS = TABLE.set_axis(pd.bdate_range("2020-01-01", periods=120)) / 100


class Talkative(int):
    def __repr__(self):
        return SECRET


class Client:
    def __init__(self):
        self.anything, self.retries, self.verify = SECRET, Talkative(3), True

    def predict(self, X):
        return X["x"].to_numpy()


class Remote(Ridge):
    def __init__(self, alpha=2.0, solver="svd", account=SECRET, headers=((SECRET, 1),)):
        super().__init__(alpha, solver=solver)
        self.account, self.headers = account, headers


def scale(X, key=None, factor=1):
    return X * factor


def recorded(report, subject):
    assert SECRET not in str(report.to_dict())
    return report.provenance[subject]["parameters"]


def of_model(model):
    if hasattr(model, "fit"):
        model.fit(TABLE[["x", "z"]], TABLE["y"])
    return recorded(seatrial.validate_model(model, None, TABLE, target="y"), "model")


def test_a_users_object_gives_its_numbers_and_flags():
    assert of_model(Client()) == {"anything": "<str>", "retries": "3", "verify": "True"}


def test_a_subclass_gives_only_the_words_that_its_library_lists():
    found = of_model(Remote())

    assert (found["alpha"], found["solver"], found["account"]) == ("2.0", "'svd'", "<str>")


def test_each_step_of_a_pipeline_is_judged_by_itself():
    found = of_model(
        make_pipeline(
            FunctionTransformer(scale, kw_args={"key": SECRET}),
            FunctionTransformer(functools.partial(scale, key=SECRET)),
            ColumnTransformer([("own", FunctionTransformer(inv_kw_args={SECRET: 1}), [0, 1])]),
            SimpleImputer(strategy="median", fill_value=SECRET),
            Remote(),
        )
    )

    assert found["simpleimputer__strategy"] == "'median'"
    assert found["functiontransformer-1__func"] == "<scale>"
    assert found["remote__alpha"] == "2.0"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("library", "kind", "objective"),
    [("xgboost", "XGBRegressor", "reg:absoluteerror"), ("lightgbm", "LGBMRegressor", "huber")],
)
def test_a_booster_gives_its_own_options_and_no_other_keyword(library, kind, objective):
    booster = getattr(pytest.importorskip(library), kind)

    found = of_model(booster(n_estimators=2, n_jobs=1, objective=objective, note=SECRET))

    assert (found["n_estimators"], found["objective"]) == ("2", repr(objective))


def test_a_function_gives_the_numbers_that_are_bound_to_it():
    bound = functools.partial(scale, key=SECRET, factor=2)

    report = seatrial.validate_causality(bound, RETURNS, max_calls=20)

    assert recorded(report, "function") == {"key": "<str>", "factor": "2"}
    assert report.provenance["function"]["class"].endswith(".scale")


def test_a_commands_parameters_are_treated_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    RETURNS.to_csv("rows.csv", index_label="date")
    (tmp_path / "keyed.py").write_text("def lag(rows, key, by):\n    return rows.shift(by)\n")
    words = f"causality keyed.py:lag rows.csv --param key={SECRET} --param by=2 --json r.json"

    done = CliRunner().invoke(main, words.split())

    assert SECRET not in done.output
    assert recorded(seatrial.Report.load("r.json"), "function") == {"key": "<str>", "by": "2"}


def test_a_suites_results_hold_no_text_of_the_model():
    data = seatrial.DataSet("rows")
    data.load_dataframe_train_test(TABLE[:60], TABLE[60:])
    data.set_target("y")
    suite = seatrial.TestSuite(data, Remote().fit(TABLE[["x", "z"]], TABLE["y"]))

    results = [suite.diagnose_accuracy_table(), suite.interpret_coef(), suite.validate()]

    assert SECRET not in str([result.to_dict() for result in results])


def test_a_rule_gives_its_numbers():
    class Rule:
        n_parameters = 1

        def __init__(self):
            self.feed, self.window = SECRET, 5

        def positions(self, prices):
            return np.sign(np.diff(prices, prepend=prices[0]))

    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum())

    report = seatrial.validate_strategy(Rule(), {"a": prices}, probe_calls=0)

    assert recorded(report, "strategy") == {"feed": "<str>", "window": "5"}


def test_an_estimators_splitter_and_options_give_their_numbers():
    class Splitter:
        def __init__(self):
            self.calendar = SECRET

        def split(self, view):
            return WalkForwardSplitter(60, 30).split(view)

    report = validate_estimator(
        baselines.HistoricalMean(),
        lambda: TimeSeriesView(RETURNS),
        splitter=Splitter(),
        forecast_kwargs={"refit_every": 30, "config": {"key": SECRET}},
    )

    recorded(report, "estimator")
    assert report.provenance["options"]["forecast_kwargs"]["refit_every"] == "30"


def test_an_address_that_the_users_exception_quotes_loses_its_credentials():
    def fetch(table):
        raise OSError(f"No answer from https://{SECRET}@feed.invalid/v1?key={SECRET}")

    report = seatrial.validate_causality(fetch, RETURNS)

    recorded(report, "function")
    assert "feed.invalid/v1" in report["no_lookahead"].detail


def test_a_key_in_the_line_that_failed_is_not_quoted():
    def fetch(table):
        return table.rolling(3, token="zq81d3b6")

    report = seatrial.validate_causality(fetch, RETURNS)

    recorded(report, "function")
    assert "table.rolling(3, token=" in report["no_lookahead"].detail


def test_neither_a_warning_nor_a_splitter_without_folds_gives_a_key_away():
    class Noisy(baselines.HistoricalMean):
        def fit(self, view):
            warnings.warn(f"Retrying https://feed.invalid/?key={SECRET}", stacklevel=1)
            return super().fit(view)

    @dataclasses.dataclass
    class Barren:
        calendar: str = SECRET

        def split(self, view):
            return []

    with warnings.catch_warnings(action="ignore"):
        noisy = validate_estimator(Noisy(), lambda: TimeSeriesView(RETURNS), min_train=110)
    with pytest.raises(ValueError, match=r"Barren\(calendar=<str>\)"):
        validate_estimator(
            baselines.EqualWeight(), lambda: TimeSeriesView(RETURNS), splitter=Barren()
        )

    assert "Retrying https://feed.invalid/?***" in noisy.provenance["notes"]
