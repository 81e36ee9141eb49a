from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import seatrial
from seatrial._verdict.declaration import declaration_of
from seatrial.tabular import _checks
from seatrial.tabular._checks.prepare import build_case


class Formula:
    """A fitted model that computes `formula(X)` from the named columns."""

    def __init__(self, formula, columns):
        self.formula, self.feature_names_in_ = formula, list(columns)

    def predict(self, X):
        return np.asarray(self.formula(X))


class World:
    """Train and test rows with a known mean, to plant defects in."""

    def __init__(self, task="regression", n=3000, seed=0, intercept=0.0):
        self.rng = np.random.default_rng(seed)
        self.task, self.intercept = task, intercept
        self.train, self.test = self.draw(n), self.draw(n)

    def mean(self, X):
        margin = X.a + 0.8 * X.b - 0.6 * X.c + self.intercept
        return margin if self.task == "regression" else expit(margin)

    def draw(self, n):
        X = pd.DataFrame(self.rng.normal(size=(n, 4)), columns=list("abcd"))
        X["region"] = self.rng.choice(["north", "south", "east", "west"], n)
        return self.redraw_target(X)

    def redraw_target(self, X, mean=None):
        mean = self.mean(X) if mean is None else mean
        if self.task == "regression":
            return X.assign(y=mean + self.rng.normal(size=len(X)))
        return X.assign(y=(self.rng.random(len(X)) < mean).astype(int))

    def alter(self, change):
        self.train, self.test = change(self.train), change(self.test)
        return self

    def trial(self, formula=None, *, unread=(), **options):
        roles = [options.get(role) for role in ("weight", "time", "group")]
        columns = [name for name in self.train if name not in ("y", *roles, *unread)]
        model = Formula(formula or self.mean, columns)
        return seatrial.validate_model(model, self.train, self.test, target="y", **options)

    def check(self, name, formula=None, **options):
        """Return `trial(...)[name]`, without the cost of the other checks."""
        alone = [each for each in _checks._CHECKS if declaration_of(each).name == name]
        with mock.patch.object(_checks, "_CHECKS", alone):
            return self.trial(formula, **options)[name]


@pytest.fixture
def world():
    """Call it for a `World`."""
    return World


@pytest.fixture
def alarms():
    """Call it for the name and status of each check that warned, failed or crashed."""
    return lambda report: {
        c.name: c.status.value for c in report if c.status in ("warn", "fail", "error")
    }


@pytest.fixture
def make_case():
    """Call it for the `ModelCase` that `validate_model` would hand to each check.

    The tables are frames or dicts of columns, with the target in "y". The model is the name of a
    column of predictions (or a dict of class to name), a formula of the frame, or an estimator.
    A formula reads every column but the target, weight, time, group and `unread`.
    """

    def make(test, train=None, *, model="f", unread=(), **options):
        test = pd.DataFrame(test)
        train = None if train is None else pd.DataFrame(train)
        unset = "protected reference favorable_label positive_label weight time group task".split()
        options = dict.fromkeys(unset) | {"target": "y", "cutoff": 0.5, "random_state": 0} | options
        if isinstance(model, str | dict):
            model = seatrial.Predictions(model)
        elif callable(model):
            roles = [options[role] for role in ("target", "weight", "time", "group")]
            model = Formula(model, [name for name in test if name not in (*roles, *unread)])
        return build_case(model, train, test, **options)

    return make


@pytest.fixture
def limit_of():
    """Call it with a check's function for its default `Limit` (a classifier's, for fairness)."""

    def default(check):
        limit = declaration_of(check).limit
        return limit(SimpleNamespace(classes=[0, 1])) if callable(limit) else limit

    return default


@pytest.fixture
def forest_of():
    """Call it with a forest chart for its titles, its rules and its rows.

    A row is (label, value, low, high, status).
    """

    def read(chart):
        dots, whiskers, *rules = (layer["data"]["values"] for layer in chart["layer"])
        return {
            "title": chart["title"],
            "axis": chart["layer"][0]["encoding"]["x"]["title"],
            "rows": [
                (dot["label"], dot["value"], span["value"], span["high"], dot["status"])
                for dot, span in zip(dots, whiskers, strict=True)
            ],
            "rules": {rule["label"]: rule["at"] for layer in rules for rule in layer},
        }

    return read
