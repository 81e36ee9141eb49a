import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from seatrial import Predictions, validate_model


def test_a_reversal_that_the_average_hides_is_found_with_its_rows(world):
    trial = world("classification", n=1200)

    def model(X):
        return expit(np.where(X.region == "east", -0.5, 1) * X.a - X.c)

    check = trial.check("monotonicity", model, monotone={"a": 1, "c": -1, "d": 1})

    east = int((trial.test.region == "east").sum())
    assert check.evidence["rows_touched"] == {"a": east, "c": 0, "d": 0}
    assert [(each.key, each.status) for each in check.findings] == [("a", "fail")]
    assert check.observed == pytest.approx(east / 1200)
    assert "region = east" in check.detail


def test_a_dip_is_placed_within_the_column(world):
    def model(X):
        return X.a - 2 * np.clip(X.a - 0.5, 0, 0.5)

    trial = world(n=600)
    check = trial.check("monotonicity", model, monotone={"a": 1})

    ends = re.search(r"goes from (\S+) to (\d[\d.]*\d|\d)", check.detail).groups()
    assert [float(end) for end in ends] == pytest.approx([0.5, 1], abs=0.15)
    held = float(re.search(r"([\d.]+)% of the test rows", check.detail)[1])
    assert held == pytest.approx(100 * trial.test.a.between(*map(float, ends)).mean(), abs=0.5)


def test_the_model_gets_its_own_dtypes_and_a_sound_one_passes(world):
    sizes = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
    trial = world(n=400).alter(
        lambda t: t.assign(
            b=(100 * t.b).round().astype("Int32"),
            c=pd.cut(t.c, [-9, -0.5, 0.5, 9], labels=sizes.categories).astype(sizes),
            d=t.d > 0,
        )
    )

    def model(X):
        return X.b.to_numpy(float) / 100 - X.c.cat.codes + ~X.d

    sound = trial.check("monotonicity", model, monotone={"b": 1, "c": -1, "d": -1})
    reversed_ = trial.check("monotonicity", model, monotone={"b": -1, "c": 1, "d": 1})

    assert sound.status == "pass"
    assert reversed_.evidence["rows_touched"] == dict.fromkeys("bcd", 400)


def test_predictions_cannot_be_moved_and_so_do_not_pass(world):
    table = world(n=100).test

    report = validate_model(Predictions("a"), None, table, target="y", monotone={"b": 1})

    assert report["monotonicity"].status == "inconclusive"


@pytest.mark.parametrize(
    "entry", [{"aa": 1}, {"a": 0}, {"a": "up"}, {"a": True}, {"region": 1}, {"d": 1}, {"y": 1}]
)
def test_a_wrong_column_or_direction_is_refused_by_name(world, entry):
    with pytest.raises(ValueError, match=f"monotone.*'{next(iter(entry))}'"):
        world(n=50).trial(unread=["d"], monotone=entry)
