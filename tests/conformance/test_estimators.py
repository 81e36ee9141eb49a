"""Each faulty estimator fails the check that names its fault, and each sound one passes all."""

import itertools
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed, conformance
from seatrial.causality import LookaheadError
from seatrial.walkforward import TimeSeriesView, baselines, from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore:A forecaster sees only the past")


class Weights:
    """Holds each asset in proportion to its training mean, tilted by the latest return."""

    def fit(self, view):
        self.mean = self.learn(view)
        return self

    def learn(self, view):
        return view.returns_frame().mean().fillna(0)

    def capabilities(self):
        return {"to_weights"}

    def to_weights(self, view):
        return self.decide(view.returns_frame(), view).fillna(0) + self.mean

    def decide(self, returns, view):
        return returns


class Forecaster(Weights):
    def capabilities(self):
        return {"to_forecast"}

    def forecast(self, view):
        return self.mean + 0.1 * view.returns_frame().iloc[-1].fillna(0)


class Pricing(Weights):
    def capabilities(self):
        return {"to_pricing"}

    def expected_returns(self, view):
        return self.to_weights(view)


class PanelWeights(Weights):
    def learn(self, view):
        _, features, targets = view.aligned()
        return features[:, 0] @ targets / len(targets)

    def to_weights(self, view):
        table = self.hold(view.panel_frame(), view)
        score = self.mean * table["signal"] + np.log(table["size"])
        return score - score.groupby("date").transform("mean")

    def hold(self, table, view):
        return table


def variant(base, **methods):
    return type(base.__name__, (base,), methods)()


def deciding(rule):
    return variant(Weights, decide=lambda self, returns, view: rule(returns, view))


def emitting(change, base=Weights):
    return variant(base, to_weights=lambda self, view: change(base.to_weights(self, view), view))


def holding(rule):
    return variant(PanelWeights, hold=lambda self, table, view: rule(table, view))


class WarmStart(Weights):
    def learn(self, view):
        return 0.5 * getattr(self, "mean", 0) + super().learn(view)


class FitsOnce(Weights):
    def learn(self, view):
        return self.mean if hasattr(self, "mean") else super().learn(view)


class FitsOnceOnItsClass(Weights):
    first = None

    def learn(self, view):
        if FitsOnceOnItsClass.first is None:
            FitsOnceOnItsClass.first = super().learn(view)
        return self.first


MEMO = {}


class MemoByDates(Weights):
    def learn(self, view):
        return MEMO.setdefault(view.calendar[-1], super().learn(view))


class MemoByContent(Weights):
    def learn(self, view):
        return MEMO.setdefault(view.returns_frame().to_numpy().tobytes(), super().learn(view))


class LearnsOntoItsClass(Weights):
    def fit(self, view):
        LearnsOntoItsClass.mean = self.learn(view)
        return self


class Drifts(Weights):
    fits = itertools.count()

    def learn(self, view):
        return super().learn(view) + next(self.fits)


class Counts(Weights):
    fits = 0

    def fit(self, view):
        Counts.fits += 1
        self.own_fits = getattr(self, "own_fits", 0) + 1
        return super().fit(view)


class Unseeded(Weights):
    def learn(self, view):
        return super().learn(view) + np.random.default_rng().normal()


class SeededOnce(Weights):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def learn(self, view):
        return super().learn(view) + self.rng.normal()


class Seeded(Weights):
    def decide(self, returns, view):
        return returns + np.random.default_rng(0).normal(size=returns.shape)


class LearnsAsItPredicts(Weights):
    def decide(self, returns, view):
        self.mean = self.mean * 0.9
        return returns


class HoldsALock(Weights):
    def __init__(self):
        self.lock = threading.Lock()


class RefusesToBeCopied(Weights):
    def __deepcopy__(self, memo):
        return self


class EditsTheView(Weights):
    def learn(self, view):
        view.note = "fitted"


class ForcesAnEdit(Weights):
    def learn(self, view):
        vars(view)["_horizon"] = 2
        return super().learn(view)


class EditsItsCopy(Weights):
    def learn(self, view):
        returns = view.returns_frame()
        returns.iloc[:] = returns.clip(-0.05, 0.05)
        return returns.mean()


def reach_round(self, view):
    whole = view._returns if view._returns.base is None else view._returns.base
    return pd.Series(whole.mean(axis=0), view.assets)


class PanelPricing(PanelWeights):
    def capabilities(self):
        return {"to_pricing"}

    def expected_returns(self, view):
        return view.panel_frame()["signal"].unstack().fillna(1) * self.mean


class Everything(Pricing, Forecaster):
    def capabilities(self):
        return {"to_weights", "to_forecast", "to_pricing", "to_density"}


class RemembersItsPeek(Weights):
    def decide(self, returns, view):
        if len(getattr(self, "peek", ())) < len(returns):
            self.peek = returns.shift(-1)
        return self.peek.loc[returns.index]


def survivors(table, view):
    last = table.loc[table.index.get_level_values("date")[-1]].index
    return table[table.index.get_level_values("asset").isin(last)]


def on_one_date(returns, view):
    peek = returns.copy()
    peek.loc["2011-03-31":"2011-03-31"] = returns.shift(-1)
    return peek


FAULTY = {
    "fit_independence": {
        "warm start": (WarmStart(), "series"),
        "fits once": (FitsOnce(), "series"),
        "fits once on its class": (FitsOnceOnItsClass(), "series"),
        "memo by dates": (MemoByDates(), "series"),
        "seeded only once": (SeededOnce(), "series"),
        "edits the view": (EditsTheView(), "series"),
        "forces an edit": (ForcesAnEdit(), "series"),
    },
    "fold_isolation": {
        "learns onto its class": (LearnsOntoItsClass(), "series"),
        "drifts": (Drifts(), "series"),
        "cannot be copied": (HoldsALock(), "series"),
        "refuses to be copied": (RefusesToBeCopied(), "series"),
    },
    "capabilities": {
        "none": (variant(Weights, capabilities=lambda self: set()), "series"),
        "reserved only": (variant(Weights, capabilities=lambda self: {"to_density"}), "series"),
        "a list": (variant(Weights, capabilities=lambda self: ["to_weights"]), "series"),
        "no method": (variant(Weights, capabilities=lambda self: {"to_forecast"}), "series"),
        "no model": (variant(Weights, fit=lambda self, view: None), "series"),
    },
    "output_shapes": {
        "nan weights": (emitting(lambda w, view: w.shift()), "series"),
        "an array": (emitting(lambda w, view: w.to_numpy()), "series"),
        "unknown asset": (emitting(lambda w, view: w.assign(cash=1.0)), "series"),
        "other dates": (emitting(lambda w, view: w.shift(1, freq="D")), "series"),
        "unnamed keys": (
            emitting(lambda w, view: w.rename_axis([None, None]), PanelWeights),
            "panel",
        ),
        "forecast out of order": (
            variant(Forecaster, forecast=lambda self, view: self.mean[::-1]),
            "series",
        ),
    },
    "determinism": {
        "unseeded": (Unseeded(), "series"),
        "learns as it predicts": (LearnsAsItPredicts(), "series"),
    },
    "no_lookahead": {
        "next return": (deciding(lambda r, view: r.shift(-1)), "series"),
        "next feature's sign": (
            deciding(
                lambda r, view: r.mul(np.sign(view.features_frame()["signal"].shift(-1)), axis=0)
            ),
            "series",
        ),
        "next release": (
            deciding(lambda r, view: r.add(view.features_frame()["gdp"].shift(-1), axis=0)),
            "blocks",
        ),
        "scaled by the whole view": (deciding(lambda r, view: r / r.std()), "series"),
        "one training date": (deciding(on_one_date), "series"),
        "unseen crash": (deciding(lambda r, view: 1.0 * ~(r.shift(-1) < -0.2)), "series"),
        "a billionth": (deciding(lambda r, view: r + 1e-9 * r.shift(-1).fillna(0)), "series"),
        "sidesteps a gap": (
            deciding(lambda r, view: r * r.shift(-1, fill_value=0).notna()),
            "gaps",
        ),
        "dates before a gain": (
            emitting(lambda w, view: w[view.returns_frame()["a"].shift(-1) > 0]),
            "series",
        ),
        "remembers its peek": (RemembersItsPeek(), "series"),
        "survivors": (holding(survivors), "panel"),
        "rows with a target": (holding(lambda table, view: table.loc[view.aligned()[0]]), "panel"),
        "pricing": (
            variant(Pricing, decide=lambda self, r, view: r.rolling(3, center=True).mean()),
            "series",
        ),
        "fit reaches round its window": (variant(Weights, learn=reach_round), "series"),
        "forecaster reaches round": (variant(Forecaster, learn=reach_round), "series"),
    },
    "engine_roundtrip": {
        "ignores the calendar": (
            emitting(
                lambda w, view: Weights.to_weights(
                    Weights().fit(view.window(w.index[-1])), view.window(w.index[-1])
                )
            ),
            "series",
        ),
        "nothing out of sample": (emitting(lambda w, view: w.loc[:"2011"]), "series"),
        "second capability broken": (
            variant(Everything, expected_returns=lambda self, view: self.to_weights(view) * np.nan),
            "series",
        ),
    },
}
SOUND = {
    "counters": (Counts(), "series"),
    "memo": (MemoByContent(), "series"),
    "seeded": (Seeded(), "series"),
    "edits its copy": (EditsItsCopy(), "series"),
    "lagged and vintaged blocks": (
        deciding(lambda r, view: r.add(view.features_frame().sum(axis=1), axis=0)),
        "blocks",
    ),
    "logarithm of a feature": (
        deciding(lambda r, view: r.mul(np.log(view.features_frame()["size"]), axis=0)),
        "series",
    ),
    "centres to be accurate": (deciding(lambda r, view: (r - r.mean()).diff()), "series"),
    "gaps": (Weights(), "gaps"),
    "forecasts with gaps": (Forecaster(), "gaps"),
    "delistings": (PanelWeights(), "panel"),
    "prices a panel": (PanelPricing(), "panel"),
    "every capability": (Everything(), "overlapping"),
    "minimum variance": (baselines.MinVariance(window=12), "series"),
    "historical mean": (baselines.HistoricalMean(), "blocks"),
}
FAULTS = [(check, fault) for check, faults in FAULTY.items() for fault in faults]


@pytest.mark.parametrize(("check", "fault"), FAULTS)
def test_a_faulty_estimator_fails_its_check(check, fault, views):
    estimator, view = FAULTY[check][fault]
    kind = LookaheadError if check == "no_lookahead" else CheckFailed

    with pytest.raises(kind, match=f"^check_{check}: "):
        getattr(conformance, f"check_{check}")(estimator, views[view])


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_estimator_passes_every_check(name, views):
    estimator, view = SOUND[name]

    assert conformance.check_estimator(estimator, views[view], min_train=36) is None


def test_a_scikit_learn_regressor_passes_every_check(views):
    # Imported here to spare the process below, which loads this module.
    from sklearn.linear_model import Ridge

    assert conformance.check_estimator(from_sklearn(Ridge()), views["blocks"], min_train=43) is None


def test_each_check_still_fails_when_python_drops_asserts():
    script = """
import conftest, test_estimators as cases
for check, faults in cases.FAULTY.items():
    try:
        estimator, _ = next(iter(faults.values()))
        getattr(cases.conformance, "check_" + check)(estimator, conftest.series)
    except AssertionError:
        print(check)
"""
    command = [sys.executable, "-O", "-c", script]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)

    assert result.stdout.split() == list(FAULTY), result.stderr


def test_the_estimator_its_class_and_its_globals_are_left_alone(views):
    counter, memo = Counts(), MemoByContent()

    conformance.check_fold_isolation(counter, views["series"])
    conformance.check_fit_independence(memo, views["series"])

    assert (vars(counter), vars(memo), Counts.fits, MEMO) == ({}, {}, 0, {})


@pytest.mark.parametrize("seed", range(10))
def test_one_asset_holding_the_sign_of_its_next_return_never_passes(seed, views):
    estimator = deciding(lambda returns, view: np.sign(returns.shift(-1)))

    with pytest.raises(LookaheadError) as caught:
        conformance.check_no_lookahead(estimator, lambda: views["series"](seed, ["a"]))

    (leak,) = caught.value.leaks
    assert (leak.column, leak.source, leak.reach) == ("a", ("returns",), 1)


@pytest.mark.parametrize(
    ("fault", "source"),
    [("next feature's sign", ("features",)), ("survivors", ("membership",))],
)
def test_the_source_of_a_leak_is_named(fault, source, views):
    estimator, view = FAULTY["no_lookahead"][fault]

    with pytest.raises(LookaheadError) as caught:
        conformance.check_no_lookahead(estimator, views[view])

    assert caught.value.leaks[0].source == source


def test_with_too_many_dates_to_try_each_the_plans_find_the_leak(views):
    with pytest.raises(LookaheadError):
        conformance.check_no_lookahead(deciding(on_one_date), views["series"], max_calls=120)


def test_a_model_with_only_reserved_capabilities_is_passed_over_by_the_other_checks(views):
    estimator, _ = FAULTY["capabilities"]["reserved only"]

    with pytest.raises(CheckFailed, match="check_capabilities: The model has no core capability"):
        conformance.check_estimator(estimator, views["series"])
    for check in FAULTY.keys() - {"capabilities"}:
        getattr(conformance, f"check_{check}")(estimator, views["series"])


@conformance.parametrize_with_checks(
    [baselines.EqualWeight()],
    lambda: TimeSeriesView(
        pd.DataFrame(np.sin(np.arange(12)) / 10, pd.date_range("2020", periods=12))
    ),
)
def test_parametrize_with_checks_makes_a_test_of_each_check(estimator, check, request):
    assert check(estimator) is None
    assert request.node.callspec.id == f"EqualWeight-{check.func.__name__}"
