"""Faults as validators meet them are named with their cause, and sound models are left alone."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial import Predictions, validate_model


def with_a_rare_level(world, seed):
    w = world("classification", n=4000, seed=seed)
    w.alter(lambda table: table.assign(day=np.arange(len(table)) // 20))
    w.test.loc[[0, 2000], "region"] = "isles"
    return w


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_level_in_two_blocks_leaves_a_true_model_its_pass(world, seed):
    assert with_a_rare_level(world, seed).check("weak_slices", time="day").status == "pass"


def test_a_rare_level_in_two_blocks_does_not_hide_a_weak_sibling(world):
    w = with_a_rare_level(world, 0)

    report = w.trial(lambda X: w.mean(X) * np.where(X.region == "north", 0.5, 1), time="day")

    worst = report["weak_slices"].findings[0]
    assert (worst.key, worst.status) == ("region", "warn")


@pytest.mark.parametrize(
    ("factor", "words", "median"),
    [(0.001, "1,000 times smaller", "to 40,"), (100, "100 times larger", "to 4,000,000,")],
)
def test_other_units_are_named_with_their_factor(world, factor, words, median):
    w = world(n=1001).alter(lambda table: table.assign(d=np.linspace(1e4, 7e4, len(table))))
    w.test["d"] *= factor

    report = w.trial()

    assert words in report["data_quality"].detail
    assert f"median from 40,000 {median}" in report["drift"].detail


def test_a_shift_is_no_change_of_units(world):
    w = world(n=1000)
    w.test["d"] += 50

    check = w.check("data_quality")

    assert check.status == "fail"
    assert "units" not in check.detail


def test_each_of_two_random_months_is_named(world):
    w = world(n=3600).alter(lambda table: table.assign(month=np.arange(len(table)) // 300 + 1))
    broken = w.test.month.isin([3, 9])
    w.test.loc[broken, "y"] = w.rng.permutation(w.test.y[broken])

    found = [each for each in w.check("stability", time="month").findings if each.key == "skill"]

    assert sorted(each.detail.split()[3] for each in found) == ["3", "9"]


def test_points_that_are_read_as_a_score_rank_backwards(world):
    w = world("classification", n=500)
    table = w.test.assign(points=600 - 100 * w.mean(w.test))

    report = validate_model(Predictions("points", scale="score"), None, table, target="y")

    assert "backwards" in report["beats_baseline"].advice


@pytest.mark.parametrize(("level", "given"), [(0.9, 0.9), (0.9, 0.8), (0.05, 0.05)])
def test_a_quantile_is_not_set_against_the_mean(level, given):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y, f = np.exp(x + rng.normal(size=3000)), np.exp(x + stats.norm.ppf(given))
    table = pd.DataFrame({"x": x, "y": y, "f": f})

    report = validate_model(Predictions("f"), None, table, target="y", loss=f"quantile:{level}")

    beyond = (y > f).mean() / (1 - level) if level > 0.5 else (y < f).mean() / level
    assert report.metrics["actual_over_expected"].value == pytest.approx(beyond)
    points = report["calibration"].charts["reliability"]["layer"][0]["data"]["values"]
    assert np.mean([each["y"] for each in points]) == pytest.approx(beyond * min(level, 1 - level))
    drawn = json.dumps([section.charts for section in report.sections])
    assert '"predicted"' in drawn
    assert '"actual"' not in drawn
