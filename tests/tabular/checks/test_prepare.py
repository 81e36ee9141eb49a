"""From the arguments of `validate_model` to the case that the checks share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

AMOUNTS = pd.DataFrame(
    {"a": [1, 2, 3, 4], "b": [4, 1, 1, 2], "k": [0, 1, 0, 1], "y": [0.5, 1.5, 2.5, 4.5]}
)
SCORED = AMOUNTS.assign(f=[1.0, 1, 3, 4])
EVENTS = AMOUNTS.assign(y=["no", "no", "yes", "yes"], f=[0.2, 0.4, 0.6, 0.8])
GRADES = AMOUNTS.assign(y=list("uvww"), u=0.5, v=0.25, w=0.25)


class Nameless:
    """A model that says nothing of its inputs, unless it is given attributes."""

    def __init__(self, output=0.25, **attributes):
        self.output = output
        vars(self).update(attributes)

    def predict(self, X):
        return np.array([self.output] * len(X))


def test_a_case_carries_its_arguments(make_case):
    options = {"favorable_label": "yes", "positive_label": "no", "cutoff": 0.3, "random_state": 5}
    options |= {"time": "a", "group": "b"}

    case = make_case(EVENTS, EVENTS[1:], protected=["k", "b", "k"], reference={"k": 1}, **options)

    assert {name: getattr(case, name) for name in options} == options
    assert (case.target, case.protected, case.reference) == ("y", ["k", "b"], {"k": 1})
    assert (case.classes, case.features) == (["yes", "no"], ["a", "k"])
    assert_array_equal([case.test.y, case.test.predicted], [[1, 1, 0, 0], EVENTS.f])
    assert (case.train.y.tolist(), case.train.times.tolist()) == ([1, 0, 0], [2, 3, 4])


def test_a_plain_case_has_no_roles(make_case):
    case = make_case(SCORED)

    assert (case.train, case.classes, case.protected, case.notes) == (None, None, [], [])
    assert (case.test.times, case.test.design.weight, case.test.design.blockings) == (
        None,
        None,
        (),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 1}, "cutoff=1 "),
        ({"random_state": -1}, "random_state=-1 "),
        ({"task": "ranking"}, "task='ranking' is not one of"),
        ({"target": "z"}, "In the train table, target='z' is not one of"),
        ({"weight": "z"}, "In the train table, weight='z' is not one of"),
        ({"time": "z"}, "In the train table, time='z' is not one of"),
        ({"group": "z"}, "In the train table, group='z' is not one of"),
        ({"protected": "z"}, "In the test table, protected='z' is not one of"),
        ({"protected": "y"}, "target='y' cannot also be protected, or hold the predictions"),
        ({"model": "y"}, "target='y' cannot also be protected, or hold the predictions"),
        ({"positive_label": 1}, "positive_label=1 means nothing for a regression"),
        ({"favorable_label": 2}, r"favorable_label=2 is not one of 0, 1\."),
    ],
)
def test_a_bad_argument_is_named(make_case, options, message):
    with pytest.raises(ValueError, match=message):
        make_case(SCORED, SCORED, **options)


@pytest.mark.parametrize("side", ["train", "test"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:0], "The {} table has no rows"),
        (lambda t: t.assign(y=[1, np.nan, 2, 3]), "In the {} table, target='y' is missing"),
        (lambda t: t.assign(a=[1, np.inf, 2, 3]), "In the {} table, time='a' is missing"),
        (lambda t: t.assign(b=[1, -1, 2, 3]), "In the {} table, weight='b' is negative"),
        (lambda t: t.assign(y=list("uvwx")), "In the {} table, target='y' of a regression must"),
        (lambda t: t.assign(f=[1, np.nan, 2, 3]), "predictions='f' gave a missing"),
        (lambda t: t.set_axis(list("aakyf"), axis=1), "{} has more than one column named 'a'"),
    ],
)
def test_a_bad_table_is_named(make_case, side, spoil, message):
    tables = {"train": SCORED, "test": SCORED} | {side: spoil(SCORED)}

    with pytest.raises(ValueError, match=message.format(side)):
        make_case(**tables, time="a", weight="b", task="regression")


def test_an_unknown_label_is_refused_with_its_table(make_case):
    with pytest.raises(ValueError, match="In the test table, target='y' holds 'maybe'"):
        make_case(EVENTS.assign(y="maybe"), EVENTS)


def test_a_failure_to_predict_says_on_which_table(make_case):
    with pytest.raises(ValueError, match=r"^On the train table: Formula gave a missing"):
        make_case(AMOUNTS, AMOUNTS.assign(a=np.nan), model=lambda X: X.a)


def test_a_target_must_vary_in_one_table_at_least(make_case):
    constant = SCORED.assign(y=1.5)

    assert make_case(constant, SCORED).test.y.tolist() == [1.5] * 4
    with pytest.raises(ValueError, match="target='y' has the same value in every row"):
        make_case(constant, constant)


def test_a_protected_column_may_have_gaps_and_be_absent_from_train(make_case):
    case = make_case(SCORED.assign(sex=["f", "m", None, "f"]), SCORED, protected="sex")

    assert (case.protected, case.features) == (["sex"], ["a", "b", "k"])


@pytest.mark.parametrize("label", [0, 1])
def test_high_or_low_predictions_of_an_amount_can_be_favourable(make_case, label):
    assert make_case(SCORED, favorable_label=label).favorable_label == label


@pytest.mark.parametrize(
    ("model", "options", "classes"),
    [
        pytest.param(Nameless(2), {}, [1, 2, 4], id="output among them"),
        pytest.param(Nameless(2.5), {}, None, id="output between them"),
        pytest.param(Nameless(2), {"task": "regression"}, None, id="the task is given"),
        pytest.param(Nameless(2, classes_=[1, 2, 3, 4]), {}, [1, 2, 3, 4], id="declared"),
        pytest.param(Nameless(2, classes_=[2]), {}, [1, 2, 4], id="only one declared"),
    ],
)
def test_a_few_whole_numbers_are_classes_if_the_model_says_so(make_case, model, options, classes):
    case = make_case(AMOUNTS.assign(y=[4, 1, 1, 2]), model=model, **options)

    assert case.classes == classes


def test_two_declared_classes_count_though_one_never_occurs_in_train(make_case):
    model = Nameless("no", classes_=["no", "yes"])

    assert make_case(EVENTS, EVENTS[:2], model=model).classes == ["no", "yes"]


def test_a_declared_regressor_of_two_values_stays_one(make_case):
    table = AMOUNTS.assign(y=AMOUNTS.k)

    assert make_case(table, model=LinearRegression().fit(table[["a"]], table.y)).classes is None


def test_a_classifier_that_gives_no_class_is_refused(make_case):
    with pytest.raises(ValueError, match=r"probability outside \[0, 1\]"):
        make_case(AMOUNTS.assign(y=[4, 1, 1, 2]), model=Nameless(2.5), task="classification")


def test_a_model_without_names_gets_the_shared_columns_in_the_train_order(make_case):
    test, train = AMOUNTS.iloc[:, ::-1].assign(new=1), AMOUNTS.assign(old=1)

    assert make_case(test, train, model=Nameless()).model.features == ["a", "b", "k"]


@pytest.mark.parametrize(
    ("y", "output"),
    [(AMOUNTS.y, 0.25), (EVENTS.y, "no"), ([4, 1, 1, 2], 2.5)],
    ids=["amounts", "classes", "whole amounts"],
)
@pytest.mark.parametrize(
    ("width", "given"), [(5, "awgtk"), (4, "agtk"), (3, "atk"), (2, "ak"), (1, "a")]
)
def test_bookkeeping_is_withheld_in_turn_until_the_table_fits(make_case, y, output, width, given):
    table = pd.DataFrame(dict.fromkeys("awgtk", (1, 2, 3, 4))).assign(y=y)
    roles = {"weight": "w", "group": "g", "time": "t", "protected": "k"}

    case = make_case(table, model=Nameless(output, n_features_in_=width), **roles)

    assert "".join(case.model.features) == given
    assert case.features == [name for name in given if name not in "wg"]


def test_a_weight_that_the_model_names_is_a_feature(make_case):
    model = Nameless(feature_names_in_=["b", "a"])

    assert make_case(AMOUNTS, model=model, weight="b").features == ["b", "a"]


@pytest.mark.parametrize(
    ("columns", "remainder", "features"),
    [
        (["b"], "drop", ["b"]),
        ([1], "drop", ["b"]),
        (["b"], "passthrough", ["a", "b", "k"]),
        (["b"], FunctionTransformer(), ["a", "b", "k"]),
    ],
)
def test_what_a_pipelines_first_step_drops_is_no_feature(make_case, columns, remainder, features):
    select = make_column_transformer(("passthrough", columns), remainder=remainder)
    model = make_pipeline(make_pipeline(select), LinearRegression())
    model.fit(AMOUNTS.drop(columns="y"), AMOUNTS.y)

    assert make_case(AMOUNTS, model=model).features == features


@pytest.mark.parametrize(
    ("test", "train", "model", "shape"),
    [
        (SCORED, AMOUNTS[1:], "f", (3,)),
        (SCORED, SCORED[1:].assign(f=np.nan), "f", (3,)),
        (EVENTS, EVENTS[1:].drop(columns="f"), "f", (3,)),
        (GRADES, GRADES[["a", "y"]], {name: name for name in "uvw"}, (4, 3)),
    ],
)
def test_train_rows_that_were_not_scored_get_no_prediction(make_case, test, train, model, shape):
    f = make_case(test, train, model=model).train.predicted

    assert f.shape == shape
    assert np.isnan(f).all()


def test_weights_are_scaled_to_a_mean_of_one(make_case):
    assert make_case(SCORED, weight="b").test.design.weight.tolist() == [2, 0.5, 0.5, 1]


def test_dates_that_could_be_read_two_ways_are_refused(make_case):
    with pytest.raises(ValueError, match="'day' holds dates such as '01/02/2024'"):
        make_case({"day": ["01/02/2024", "03/04/2024"], "y": [0.5, 1.0], "f": 0.0}, time="day")


def blocks_of(make_case, role, values):
    table = {"by": values, "y": np.arange(len(values)) / 2, "f": 0.0}
    [blocks] = make_case(table, **{role: "by"}).test.design.blockings
    return blocks


@pytest.mark.parametrize(
    ("n_steps", "n_blocks"), [(5, 5), (30, 30), (90, 30), (1600, 40), (201**2, 200)]
)
def test_time_is_cut_into_thirty_to_two_hundred_even_runs(make_case, n_steps, n_blocks):
    backwards = -(np.arange(n_steps) ** 2)

    blocks = blocks_of(make_case, "time", backwards)

    sizes = np.bincount(blocks)
    assert (np.diff(blocks) <= 0).all()
    assert (len(sizes), np.ptp(sizes) <= 1) == (n_blocks, True)


def test_rows_of_one_moment_share_a_block(make_case):
    assert blocks_of(make_case, "time", [9, 1, 3, 9, 4, 7, 1]).tolist() == [4, 0, 1, 4, 2, 3, 0]


def test_unknown_groups_form_one_group(make_case):
    blocks = blocks_of(make_case, "group", ["u", None, "v", "u", "w", None, "x"])

    assert blocks.tolist() == [0, 1, 2, 0, 3, 1, 4]


def test_many_groups_share_two_hundred_blocks_and_none_is_split(make_case):
    blocks = blocks_of(make_case, "group", np.arange(400).repeat(2))

    assert np.bincount(blocks).tolist() == [4] * 200
    assert_array_equal(blocks[::2], blocks[1::2])


@pytest.mark.parametrize(("role", "other"), [("time", "group"), ("group", "time")])
def test_a_column_of_under_five_values_gives_no_blocks_and_a_note(make_case, role, other):
    table = {"few": [1, 2, 3, 4, 4], "enough": range(5), "y": np.arange(5) / 2, "f": 0.0}

    case = make_case(table, **{role: "few", other: "enough"})

    assert_array_equal(case.test.design.blockings, [range(5)])
    assert case.notes == [
        "few has under 5 values in the test table, too few to take standard errors over, so its "
        "rows are treated as independent."
    ]
