"""Under MLflow's autologging, nothing that seatrial fits or scores reaches the user's runs."""

import json
import os
import subprocess
import sys

# In a process of its own, since autologging patches the libraries for good.
SCRIPT = """
import contextlib, json, sqlite3
import lightgbm, mlflow, numpy as np, pandas as pd, seatrial, xgboost
from sklearn.linear_model import LogisticRegression, Ridge
from seatrial.conformance import validate_estimator
from seatrial.models import MoERegressor
from seatrial.walkforward import TimeSeriesView, backtest, from_sklearn

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 2)), pd.bdate_range("2020", periods=400), ["x", "z"])
table = X.assign(y=(X.x + rng.normal(size=400) > 0).astype(int)).reset_index(drop=True)
train, test = table[:200], table[200:]
data = seatrial.DataSet("data")
data.load_dataframe_train_test(train, test)
data.set_target("y")
view = lambda: TimeSeriesView(X[["x"]][:40] / 100, features=X[["z"]][:40])

class Rule:
    n_parameters = 1
    def positions(self, prices):
        return np.sign(np.diff(prices, prepend=prices[0]))

def stored():
    with contextlib.closing(sqlite3.connect("own.db")) as database:
        return list(database.iterdump())

mlflow.set_tracking_uri("sqlite:///own.db")
mlflow.autolog(log_models=False, silent=True, log_traces=False)
with mlflow.start_run():
    model = LogisticRegression().fit(train[["x", "z"]], train.y)
    suite = seatrial.TestSuite(data, model)
    before = stored()
    suite.diagnose_resilience(method="hard-sample")
    changed = ["in the user's run"] * (stored() != before)

kinds = lightgbm.LGBMRegressor, xgboost.XGBRegressor
boosters = [from_sklearn(kind(n_estimators=2, verbosity=0)) for kind in kinds]
calls = {
    "accuracy": suite.diagnose_accuracy_table,
    "resilience": lambda: suite.diagnose_resilience(method="worst-cluster"),
    "reliability": suite.diagnose_reliability,
    "clusters": lambda: suite.diagnose_residual_cluster(n_estimators=4, n_clusters=2),
    "residuals": lambda: suite.diagnose_residual_interpret(n_estimators=4),
    "model": lambda: seatrial.validate_model(model, train, test, target="y"),
    "mixture": lambda: MoERegressor(n_clusters=2, n_estimators=2).fit(X, X.x).predict(X),
    "strategy": lambda: seatrial.validate_strategy(
        Rule(), {"a": 100 + X.x.to_numpy().cumsum()}, probe_calls=0
    ),
    "estimator": lambda: validate_estimator(from_sklearn(Ridge()), view, max_calls=20),
    "boosters": lambda: [backtest(each, view(), method="m", min_train=37) for each in boosters],
    "causality": lambda: seatrial.validate_causality(
        lambda rows: Ridge().fit(rows, rows.x).predict(rows), X, max_calls=20
    ),
    "the user's next fit": lambda: Ridge().fit(X, X.x),
}
for name, call in calls.items():
    before = stored()
    call()
    changed += [name] * (stored() != before)
print(json.dumps(changed))
"""


def test_only_the_users_own_fit_is_logged(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    env |= {"MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": "1"}

    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == ["the user's next fit"]
