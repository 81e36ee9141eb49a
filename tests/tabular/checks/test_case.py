"""What the checks share: the samples, the baseline and the scale of a bias."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seatrial.tabular._checks.case import deciles

AMOUNTS = {"a": [5, 6, 7, 8], "y": [0.5, 1.5, 2.5, 7.5], "f": [1.5, 1.5, 0.5, 4.5]}
EVENTS = {"y": ["no", "no", "no", "yes"], "f": [0.1, 0.2, 0.3, 0.6]}
GRADES = {
    "y": list("abcc"),
    "pa": [0.5, 0.2, 0.0, 1.0],
    "pb": [0.3, 0.8, 0.0, 0.0],
    "pc": [0.2, 0.0, 1.0, 0.0],
}
BY_GRADE = {"a": "pa", "b": "pb", "c": "pc"}


def test_some_rows_keep_their_targets_predictions_and_weights(make_case):
    sample = make_case(AMOUNTS | {"w": [1, 1, 2, 4]}, weight="w").test

    part = sample.take(np.array([3, 0]))

    assert (len(sample), len(part)) == (4, 2)
    pd.testing.assert_frame_equal(
        part.frame, pd.DataFrame({"a": [8, 5], "y": [7.5, 0.5], "f": [4.5, 1.5], "w": [4, 1]})
    )
    assert_array_equal(
        [part.y, part.predicted, part.design.weight], [[7.5, 0.5], [4.5, 1.5], [2, 0.5]]
    )


def test_a_large_sample_is_thinned_in_order_and_without_repeats(make_case):
    case = make_case({"y": np.arange(50.0), "f": 0.0})

    part = case.test.sample(40, case.rng())

    assert len(part) == 40
    assert (np.diff(part.y) > 0).all()
    assert part.y[-1] > 39
    assert case.test.sample(50, case.rng()) is case.test


def test_each_generator_starts_afresh_from_the_seed(make_case):
    case = make_case(AMOUNTS, random_state=7)

    assert case.rng().random() == case.rng().random() == np.random.default_rng(7).random()


@pytest.mark.parametrize(
    ("table", "observed", "loss", "constant"),
    [
        (AMOUNTS, AMOUNTS["y"], [1, 0, 4, 9], [3]),
        (EVENTS, [0, 0, 0, 1], [0.01, 0.04, 0.09, 0.16], [0.25]),
    ],
)
def test_amounts_and_two_classes_have_one_output(make_case, table, observed, loss, constant):
    sample = make_case(table).test

    assert sample.n_outputs == 1
    assert_array_equal(sample.output(0), [observed, table["f"]])
    assert sample.output(0)[0].dtype == np.float64
    assert_allclose(sample.loss, loss)
    assert sample.constant.tolist() == constant


def test_more_classes_have_one_output_each(make_case):
    sample = make_case(GRADES, model=BY_GRADE).test

    assert sample.n_outputs == 3
    assert_array_equal(sample.output(2), [[0, 0, 1, 1], GRADES["pc"]])
    assert_allclose(sample.loss, [0.25 + 0.09 + 0.04, 0.04 + 0.04, 0, 2])
    assert sample.constant.tolist() == [0.25, 0.25, 0.5]


def test_one_prediction_serves_every_row(make_case):
    assert make_case(AMOUNTS).test.loss_of(np.array([1.5])).tolist() == [1, 0, 1, 36]


def test_the_baseline_is_the_weighted_train_mean_or_else_the_test_mean(make_case):
    test, train = AMOUNTS | {"w": 1}, {"y": [0.5, 2.5, 8.5], "f": 0.0, "w": [3, 1, 1]}

    assert make_case(test, train, weight="w").baseline.tolist() == [2.5]
    assert make_case(test, weight="w").baseline.tolist() == [3]


def test_the_test_rows_are_sliced_by_each_feature(make_case):
    case = make_case(AMOUNTS | {"k": list("uvuv")}, AMOUNTS | {"k": "u"})

    by_a, by_k = case.slicings

    assert (by_a.key, by_k.key) == ("a", "k")
    assert [by_k.names[code] for code in by_k.codes] == ["k = u", "k = v", "k = u", "k = v"]


def test_an_output_is_named_for_its_class(make_case):
    many, events = (pd.concat([pd.DataFrame(each)] * 10) for each in (GRADES, EVENTS))
    grades, few = (make_case(each, model=BY_GRADE) for each in (many, GRADES))

    assert [grades.class_name(k) for k in range(3)] == ["a", "b", "c"]
    assert [few.class_name(k) for k in range(3)] == ["#0", "#1", "#2"]
    assert make_case(events).class_name(0) == "yes"
    assert make_case(events, positive_label="no").class_name(0) == "no"


@pytest.mark.parametrize(
    ("test", "train", "scale"),
    [
        pytest.param([0.5, 1.0], [0.5, 8.5], 0.25, id="the deviation in test"),
        pytest.param([0.1] * 3, [0.5, 8.5], 4, id="in train, if test is constant"),
        pytest.param([0.1] * 3, [0.7] * 2 + [0.3], 0.4 * 2**0.5 / 3, id="whatever rounding says"),
        pytest.param([0, 0, 0, 1], [0, 1], 0.25, id="the share of a rare event"),
        pytest.param([0, 1, 1, 1], [0, 1], 0.25, id="the share of a rare non-event"),
        pytest.param([0, 0], [0, 0, 0, 0, 1], 0.2, id="in train, if test has no event"),
    ],
)
def test_the_unit_of_bias(make_case, test, train, scale):
    task = "regression" if isinstance(test[0], float) else "classification"

    case = make_case({"y": test, "f": 0.5}, {"y": train, "f": 0.5}, task=task)

    assert case.bias_scale(0) == pytest.approx(scale)


def test_an_event_without_weight_sets_no_scale(make_case):
    test = {"y": [0, 0, 1], "f": 0.5, "w": [1, 1, 0]}
    train = {"y": [0, 1], "f": 0.5, "w": [9, 1]}

    assert make_case(test, train, weight="w").bias_scale(0) == pytest.approx(0.1)


def test_a_class_that_never_occurs_is_scaled_by_one_row(make_case):
    case = make_case(GRADES | {"y": list("aabb")}, model=BY_GRADE)

    assert [case.bias_scale(k) for k in range(3)] == [0.5, 0.5, 0.25]


def test_outcomes_are_worded_in_the_targets_own_terms(make_case):
    amounts, events = make_case(AMOUNTS), make_case(EVENTS)

    assert amounts.word(300.126) == "300.13"
    assert events.word(0.38) == "38%"


def test_deciles_agree_with_pandas_and_leave_a_code_for_missing():
    values = np.random.default_rng(0).normal(size=100)

    codes, n_codes = deciles(values)

    assert_array_equal(codes, pd.qcut(values, 10, labels=False))
    assert n_codes == 11


def test_tied_values_share_a_decile():
    codes, _ = deciles(np.r_[np.zeros(50), np.arange(1.0, 51)])

    assert set(codes[:50]) == {0}


@pytest.mark.parametrize("counts", [(100, 100, 100), (10, 10, 80), (80, 10, 10)])
def test_each_value_that_fills_a_decile_has_one_to_itself(counts):
    codes, _ = deciles(np.repeat([0.1, 0.3, 0.7], counts))

    assert np.unique(codes, return_counts=True)[1].tolist() == list(counts)
