import json

import numpy as np
import pandas as pd
import pytest

from seatrial import Predictions, validate_model

RATES = [0.005, 0.01, 0.02, 0.04, 0.08, 0.15]
NAMES = ["AAA", "AA", "A", "BBB", "BB", "B"]


def book(rows, defaults, names=NAMES, rates=RATES):
    y = np.concatenate([np.arange(n) < d for n, d in zip(rows, defaults, strict=True)]) * 1
    return pd.DataFrame({"grade": np.repeat(names, rows), "pd": np.repeat(rates, rows), "y": y})


def backtest(table, model=None, **options):
    options = {"target": "y", "grade": "grade"} | options
    return validate_model(model or Predictions("pd"), None, table, **options)["grades"]


def alarms_of(check):
    return {each.key: each.status for each in check.findings if each.status in ("warn", "fail")}


@pytest.mark.parametrize("names", [NAMES, [1, 2, 3, 4, 5, 6], [60, 50, 40, 30, 20, 10]])
def test_the_published_backtest(names):
    """The figures are from the oracle table of the meliora project, where R and MATLAB agree."""
    rows, defaults = [292, 418, 465, 401, 265, 159], [1, 5, 12, 19, 28, 30]

    check = backtest(book(rows, defaults, names).sample(frac=1, random_state=0))

    frame = check.evidence["grades"]
    assert (list(frame.index), list(frame.rows), list(frame.events)) == (names, rows, defaults)
    assert list(frame.predicted) == pytest.approx(RATES)
    binomial = [0.768613, 0.406458, 0.225247, 0.257602, 0.080871, 0.107015]
    jeffreys = [0.596637, 0.318966, 0.182067, 0.220131, 0.066367, 0.088986]
    assert list(frame.binomial_p) == pytest.approx(binomial, abs=1e-6)
    assert list(frame.jeffreys_p) == pytest.approx(jeffreys, abs=1e-6)
    overall = [check.evidence[x] for x in ("hosmer_lemeshow", "hosmer_lemeshow_p", "spiegelhalter")]
    assert overall == pytest.approx([5.913509, 0.432948, 2.205963], abs=1e-6)
    # Six defaults in the safest third of the book cannot rule out half as many again.
    assert check.status == "inconclusive"
    assert "independent" in check.method


@pytest.mark.parametrize(
    ("rows", "defaults", "expected"),
    [
        ([4000] * 6, [20, 40, 80, 160, 320, 600], {}),
        ([4000] * 6, [60, 60, 80, 160, 320, 600], {"AAA": "fail"}),
        ([4000] * 6, [20, 40, 80, 160, 420, 600], {"BB": "warn"}),
        ([4000] * 6, [20, 40, 80, 160, 60, 600], {"order": "warn"}),
        ([2000] * 5 + [20000], [10, 20, 40, 80, 160, 3000], {"concentration": "warn"}),
    ],
)
def test_each_fault_is_named(rows, defaults, expected):
    check = backtest(book(rows, defaults))

    assert alarms_of(check) == expected
    assert (check.status == "pass") == (not expected)


def test_weights_restore_a_book_whose_good_rows_were_sampled():
    defaults = np.array([20, 40, 80, 160, 320, 600])
    table = book(defaults + (4000 - defaults) // 10, defaults)

    weighted = backtest(table.assign(w=np.where(table.y, 1, 10)), weight="w")
    whole = backtest(book([4000] * 6, defaults))

    assert weighted.status == "pass"
    assert list(weighted.evidence["grades"].observed) == pytest.approx(RATES)
    assert list(weighted.evidence["grades"].jeffreys_p) == pytest.approx(
        list(whole.evidence["grades"].jeffreys_p), abs=0.02
    )


def test_points_still_test_the_order():
    table = book([4000] * 6, [20, 40, 80, 160, 60, 600]).assign(pd=lambda t: 700 - 900 * t.pd)

    check = backtest(table, Predictions("pd", scale="points"))

    assert alarms_of(check) == {"order": "warn"}
    assert check.evidence["grades"].jeffreys_p.isna().all()


def test_a_grade_of_a_few_rows_is_not_named():
    table = book([300, 300, 4], [3, 30, 2], ["low", "high", "canary"], [0.01, 0.1, 0.5])

    report = validate_model(Predictions("pd"), None, table, target="y", grade="grade")

    assert list(report["grades"].evidence["grades"].index) == ["low", "high"]
    assert "canary" not in json.dumps(report.to_dict())


@pytest.mark.parametrize(
    ("change", "grade"),
    [
        ({}, "grde"),
        ({}, "y"),
        ({"grade": lambda t: t.grade.mask(t.index == 3)}, "grade"),
        ({"grade": np.arange(600)}, "grade"),
        ({"y": np.linspace(0, 1, 600)}, "grade"),
    ],
)
def test_a_wrong_column_is_refused_by_name(change, grade):
    with pytest.raises(ValueError, match=f"grade.*'{grade}'"):
        backtest(book([100] * 6, [1] * 6).assign(**change), grade=grade)


@pytest.mark.parametrize(
    "options",
    [
        {"grade": "grade"},
        {"grade": None, "model": Predictions("pd", scale="points")},
        {"grade": None, "challengers": {"card": Predictions("pd", scale="points")}},
    ],
)
def test_the_alphabet_does_not_make_good_loans_the_defaults(options):
    table = book([100] * 6, [1, 2, 3, 5, 8, 15])
    named = table.assign(y=np.where(table.y, "bad", "good"))

    with pytest.raises(ValueError, match="positive_label"):
        backtest(named, **options)


@pytest.mark.parametrize(("labels", "positive"), [(["good", "bad"], "bad"), (["no", "yes"], None)])
def test_defaults_may_be_named_in_words(labels, positive):
    table = book([100] * 6, [1, 2, 3, 5, 8, 15])

    check = backtest(table.assign(y=np.take(labels, table.y)), positive_label=positive)

    assert list(check.evidence["grades"].events) == [1, 2, 3, 5, 8, 15]


@pytest.mark.parametrize(("defaults", "status"), [(16, "pass"), (22, "inconclusive")])
def test_a_large_grade_is_not_cleared_by_its_riskier_neighbours(defaults, status):
    """Jeffreys' 95% bound on the middle grade is 1.4 or 1.8 times its rate, and the limit 1.5."""
    names, rates = ["A", "B", "C"], [0.15, 0.18, 0.6]

    assert backtest(book([150, 90, 60], [20, defaults, 33], names, rates)).status == status
