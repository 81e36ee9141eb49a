"""What happens when set_target is never called."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score

from seatrial import DataSet, Predictions, TestSuite

FEATURES = ["rooms", "area", "distance"]


def homes(seed=0, classify=False, signal=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=FEATURES)
    price = signal * (frame["rooms"] + frame["area"]) + rng.normal(size=600)
    if classify:
        frame["distance"], price = (frame["distance"] > 0).astype(int), (price > 0).astype(int)
    return frame.assign(price=price)


def guessing(frame, model=None, models=None):
    data = DataSet("homes")
    data.load_dataframe_train_test(frame[:300], frame[300:])
    return TestSuite(data, model, models)


def test_every_result_names_a_guessed_target_until_it_is_set():
    frame = homes()
    model = LinearRegression().fit(frame[FEATURES], frame["price"])
    suite = guessing(frame, model)
    data = suite.get_dataset()
    calls = [data.summary, data.data_drift_test, suite.compare_accuracy_table, suite.interpret_coef]

    assert all("'price'" in call().notes["target"] for call in calls)
    assert "'price' was taken" in str(suite.validate())
    r2 = suite.diagnose_accuracy_table().value["R2"]["test"]
    assert r2 == pytest.approx(r2_score(frame["price"][300:], model.predict(frame[FEATURES][300:])))
    data.set_target("price")
    assert not any("target" in call().notes for call in calls)
    assert not suite.validate().provenance["notes"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("given", ["array", "frame", "unread", "scores"])
def test_a_wrong_guess_is_refused(given, classify, seed):
    frame = homes(seed, classify)[["price", *FEATURES]]
    X = frame[FEATURES if given in ("array", "frame") else FEATURES[:2]]
    X = X.to_numpy() if given == "array" else X
    model = (LogisticRegression() if classify else LinearRegression()).fit(X, frame["price"])
    if given == "scores":
        frame.insert(1, "p", model.predict_proba(X)[:, 1] if classify else model.predict(X))
        model = Predictions("p")
    suite = guessing(frame, model)

    for call in (suite.diagnose_accuracy_table, suite.compare_accuracy_table, suite.validate):
        with pytest.raises(ValueError, match=r"'distance'.*set_target"):
            call()
    suite.get_dataset().set_target("price")
    assert suite.diagnose_accuracy_table().value["AUC" if classify else "R2"]["test"] > 0.5


@pytest.mark.parametrize("classify", [False, True])
def test_a_guess_is_refused_when_the_true_target_is_not_in_the_table(classify):
    frame = homes(classify=classify)
    model = LogisticRegression() if classify else LinearRegression()
    model.fit(frame[FEATURES[:2]], frame["price"] + (0 if classify else 100))

    with pytest.raises(ValueError, match="does not predict 'distance'"):
        guessing(frame[FEATURES], model).diagnose_accuracy_table()


@pytest.mark.parametrize("seed", range(5))
def test_a_right_guess_stands_however_weak_the_model(seed):
    frame, flags = homes(seed, signal=0), homes(seed, classify=True, signal=0.3)
    flags["price"] *= np.arange(600) % 4 == 0
    for rows, model in [
        (frame, DummyRegressor()),
        (frame, LinearRegression()),
        (flags, LogisticRegression(class_weight="balanced")),
    ]:
        model.fit(rows[FEATURES][:300].to_numpy(), rows["price"][:300])

        assert "'price'" in guessing(rows, model).diagnose_accuracy_table().notes["target"]


def test_one_bad_challenger_does_not_discredit_the_guess():
    frame = homes()
    models = [LinearRegression().fit(frame[FEATURES], k * frame["price"]) for k in (-1, 1)]

    value = guessing(frame, models=models).compare_accuracy_table().value
    assert value["LinearRegression"]["R2"]["test"] < -1


def test_validate_may_name_the_target_itself():
    frame = homes()[["price", *FEATURES]]
    suite = guessing(frame, LinearRegression().fit(frame[FEATURES].to_numpy(), frame["price"]))

    report = suite.validate(target="price")

    assert (report["beats_baseline"].status, report.provenance["notes"]) == ("pass", [])
    assert suite.get_dataset().target_feature_name == "distance"
