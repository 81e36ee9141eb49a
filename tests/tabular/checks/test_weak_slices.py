"""What `weak_slices` measures, which slices it searches, and which of them it names."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial.tabular._checks.weak_slices import _confidence, _measures, _search, weak_slices

ROW = np.arange(400)
REGION = np.repeat(["east", "north", "south", "west"], 100)
NORTH = REGION == "north"
SWING = np.resize([1.0, -1.0], 400)
CLASSES = {"a": "pa", "b": "pb", "c": "pc"}
# Four slices, each with one test of its loss and two of its bias.
Z = stats.norm.isf(0.002 / 12)


@pytest.fixture
def searched(make_case, limit_of):
    """Call it with the target and the features. By default the model predicts zero."""

    def check(y, columns=None, *, task="regression", **options):
        rows = {"y": y, "f": 0.0} | ({"region": REGION} if columns is None else columns)
        return weak_slices(make_case(rows, task=task, **options), limit_of(weak_slices))

    return check


def around(value, margin):
    return pytest.approx((value, value - margin, value + margin))


def figures(check):
    return check.observed, *check.interval


def dots(check):
    return check.charts["slices"]["layer"][0]["data"]["values"]


@pytest.mark.parametrize(("bias", "verb"), [(2, "under-predicts"), (-2, "over-predicts")])
def test_bias_is_net_of_the_overall_one_and_no_surer_than_the_whole(searched, bias, verb):
    check = searched(SWING + bias * NORTH)

    assert figures(check) == around(1.5 / 1.75**0.5, Z / 10)
    assert check.detail == (
        f"The model {verb} where region = north (100 rows): 0 predicted and {bias} observed, a net "
        "bias of 1.13 (0.78 to 1.49) of the target's standard deviation, against a limit of 0.5. "
        "Add what the model lacks for these rows, or do not rely on it there."
    )
    assert (check.status, [found.key for found in check.findings]) == ("fail", ["region"])
    assert check.evidence == {
        "slices": ["region = north"],
        "slices_counted": 4,
        "explore": "suite.diagnose_slicing_accuracy(features='region', method=\"verdict\")",
    }
    assert check.charts["slices"]["title"] == "Weak slices"
    assert [(dot["label"], dot["status"]) for dot in dots(check)] == [("region = north", "fail")]


def test_a_small_bias_is_still_given_its_direction(searched):
    check = searched(SWING + 0.6 * NORTH)

    assert check.status == "warn"
    assert check.detail.startswith("The model under-predicts where region = north")


def test_excess_loss_only_warns_however_large(searched):
    check = searched(SWING * np.where(NORTH, 3, 1))

    # Losses of 9 and 1 average 3, and over that they have a variance of 4 / 3.
    assert figures(check) == around(2, Z * (4 / 3 / 100) ** 0.5)
    assert check.status == "warn"
    assert check.detail.startswith(
        "Errors are larger where region = north (100 rows): squared error is 9, and 3 overall, an "
        "excess of 2.00 (1.59 to 2.41) of the overall loss, against a limit of 0.25."
    )


def test_a_slice_with_less_loss_is_not_weak(searched):
    check = searched(SWING * np.where(NORTH, 0.6, 1))

    assert (check.status, check.headline) == ("pass", "No slice is weak.")


def test_a_slice_with_no_events_is_no_surer_than_its_probabilities_allow(searched):
    y = (ROW % 10 == 0) & ~NORTH

    check = searched(1 * y, {"region": REGION, "f": np.where(NORTH, 0.5, 0.1)}, task=None)

    assert figures(check) == around(0.375 / 0.075, Z * 0.05 / 0.075)
    assert "50% predicted and 0% observed" in check.detail


def test_of_several_classes_the_biased_one_is_named(searched):
    y = np.where(NORTH, "b", np.resize(list("abc"), 400))
    share = np.mean(y == "b")
    columns = {"region": REGION} | dict.fromkeys(CLASSES.values(), 1 / 3)

    check = searched(y, columns | {"f": "same"}, model=CLASSES, task=None)

    assert check.detail.startswith("The model under-predicts class b where region = north")
    assert figures(check) == around(
        (1 - share) / share,
        stats.norm.isf(0.002 / (4 * 7)) * stats.bernoulli.std(share) / share / 10,
    )


@pytest.mark.parametrize("wrong", [False, True])
def test_of_two_halves_that_mirror_each_other_the_wrong_one_is_blamed(searched, wrong):
    half = ROW < 200

    check = searched(SWING + 2 * (half == wrong), {"half": half})

    assert check.evidence["slices"] == [f"half = {wrong}"]


@pytest.mark.parametrize(("error", "status"), [(0, "pass"), (1e-7, "pass"), (1e-5, "warn")])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_errors_of_rounding_size_are_no_weakness(searched, error, status, scale):
    check = searched(scale * (SWING + error * NORTH), {"region": REGION, "f": scale * SWING})

    assert check.status == status
    assert error or 0 < check.interval[1] < 1e-6


def slow_ranking(rows, features, alpha):
    """Return (strength, name, size, margin) for each slicing's worst slice by each measure."""

    def moments(values, inside):
        weight = rows.w.to_numpy()[inside]
        mean = np.average(values[inside], weights=weight)
        variance = np.average((values[inside] - mean) ** 2, weights=weight)
        return mean, variance, weight.sum() ** 2 / (weight**2).sum()

    y, everyone = rows.y.to_numpy(), np.ones(len(rows), bool)
    measures = {
        "loss": y**2 / moments(y**2, everyone)[0],
        "bias": y / moments(y, everyone)[1] ** 0.5,
    }
    names = {
        name: np.array([f"{name} = {level}" for level in rows[name]], object) for name in features
    }
    pairs = [names[a] + " and " + names[b] for a, b in itertools.combinations(features, 2)]
    ranking = []
    for slicing, (kind, values) in itertools.product([*names.values(), *pairs], measures.items()):
        (overall, floor, _), found = moments(values, everyone), []
        for name in np.unique(slicing):
            mean, variance, size = moments(values, slicing == name)
            margin = stats.norm.isf(alpha) * (max(variance, floor) / size) ** 0.5
            effect = mean - overall if kind == "loss" else abs(mean - overall)
            blame = effect if kind == "loss" else min(effect, abs(mean))
            found.append((blame / margin, name, effect, margin))
        ranking.append(max(found))
    return sorted(ranking, reverse=True)


@pytest.mark.parametrize("seed", range(12))
def test_a_pass_shows_the_slices_among_the_five_nearest_to_an_alarm(searched, seed):
    rng = np.random.default_rng(seed)
    columns = {name: rng.integers(2, size=400) for name in "abc"} | {"w": 1 + rng.random(400)}
    y = rng.normal(0.3, size=400)
    ranking = slow_ranking(pd.DataFrame(columns).assign(y=y), "abc", 0.002 / (3 * (6 + 12)))
    names = list(dict.fromkeys(name for _, name, _, _ in ranking[:5]))
    sizes = [next(size for _, own, size, _ in ranking if own == name) for name in names]

    check = searched(y, columns, weight="w")

    assert check.evidence["slices"] == [dot["label"] for dot in dots(check)] == names
    assert [dot["value"] for dot in dots(check)] == pytest.approx(sizes)
    assert figures(check) == around(*ranking[0][2:])
    assert f"under about {np.median([each[3] for each in ranking]):.2g} in" in check.blind_spot
    assert check.charts["slices"]["title"] == "The slices nearest to an alarm"


def test_every_slice_and_pair_that_could_be_searched_counts(searched):
    columns = {"two": ROW % 2, "three": ROW % 3, "four": np.minimum(ROW // 95, 4), "constant": 1}

    check = searched(SWING, columns)

    assert check.evidence["slices_counted"] == (2 + 3 + 4) + (2 * 3 + 2 * 4 + 3 * 4)
    assert "Intervals allow for 35 possible slices" in check.method


@pytest.mark.parametrize(("n", "fewest"), [(400, 30), (2000, 40), (2001, 41)])
def test_a_slice_needs_thirty_rows_and_two_percent(searched, n, fewest):
    def with_slice_of(size):
        inside = np.arange(n) < size
        return searched(np.resize(SWING, n) + 5 * inside, {"x": inside})

    enough, short = with_slice_of(fewest), with_slice_of(fewest - 1)

    assert (enough.evidence["slices"], enough.evidence["slices_counted"]) == (["x = True"], 2)
    assert (short.evidence["slices"], short.evidence["slices_counted"]) == (["x = False"], 1)
    assert enough.method.startswith(f"Each slice of {fewest} rows or more")


@pytest.mark.parametrize("x", [1, (ROW // 29).astype(str)], ids=["constant", "scattered"])
def test_it_skips_without_a_slice(searched, x):
    check = searched(SWING, {"x": x})

    assert (check.status, check.detail) == (
        "skip",
        "No feature has a slice of 30 test rows or more.",
    )


def test_it_skips_if_every_slice_is_one_group(searched):
    check = searched(SWING + ROW // 80, {"x": ROW // 80, "shop": ROW // 80}, group="shop")

    assert check.status == "skip"
    assert check.detail == "Each slice lies within one block of time or one group."


def test_a_corner_is_named_by_both_features_in_the_tables_order(searched):
    late = ROW % 100 >= 50

    check = searched(SWING + 3 * (NORTH & late), {"late": late, "region": REGION})

    assert check.evidence["slices"] == ["late = True and region = north"]
    assert check.findings[0].key == "late & region"
    assert "features=('late', 'region')," in check.evidence["explore"]


def test_pairs_come_from_the_eight_most_telling_features(make_case, limit_of):
    # The bits of a row's number are independent, and each adds its own amount of bias.
    bits = {name: np.arange(512) >> k & 1 for k, name in enumerate("jklmnopqr")}
    amounts = dict(zip(bits, [5, 9, 2, 7, 1, 8, 3, 6, 4], strict=True))
    y = sum(amounts[name] * (bits[name] - 0.5) for name in bits)
    case, everyone = make_case(bits | {"y": y, "f": 0.0}), np.ones(512, bool)
    _, bias = _measures(case, everyone, case.test.predicted, limit_of(weak_slices))

    ranking = _search(case.test.design, case.slicings, [bias], everyone, 30, 0.002)

    assert sorted(each.slicing.key for each in ranking) == sorted(
        [*bits, *map(" & ".join, itertools.combinations("jklmopqr", 2))]
    )


def test_what_is_left_is_not_a_slice_of_itself(make_case, limit_of):
    case = make_case({"y": SWING, "f": 0.0, "north": NORTH}, task="regression")
    measures = _measures(case, NORTH, case.test.predicted[NORTH], limit_of(weak_slices))

    assert _search(case.test.design, case.slicings, measures, NORTH, 30, 0.002) == []


def test_three_slices_are_named_at_most_and_the_worst_comes_first(searched):
    shop = ROW // 40
    bias = np.array([0, 5, 0, -8, 0, -4, 0, 6, 0, 0])[shop]

    check = searched(SWING + bias, {"shop": shop})

    assert check.evidence["slices"] == ["shop = 3", "shop = 7", "shop = 1"]


def test_a_later_slice_is_measured_without_the_rows_of_an_earlier_one(searched):
    first, second = ROW < 100, (ROW >= 80) & (ROW < 180)
    y = SWING + np.select([first, second], [9, 4])

    earlier, later = searched(y, {"first": first, "second": second}).findings

    assert "first = True (100 rows): 0 predicted and 9 observed" in earlier.detail
    assert (
        "(80 rows outside the slices found before it): 0 predicted and 4 observed" in later.detail
    )
    assert later.observed == pytest.approx((4 - 4 * 80 / 300) / y.std())


@pytest.mark.parametrize(
    ("rest", "last_weight", "named"),
    [(30, None, "ab"), (29, None, "a"), (30, 0.5, "ab"), (30, 0, "a")],
)
def test_the_search_goes_on_while_two_slices_worth_of_rows_are_left(
    searched, rest, last_weight, named
):
    x, y = np.repeat(list("abc"), [40, 30, rest]), np.repeat([10.0, -8, 0], [40, 30, rest])
    weights = {} if last_weight is None else {"w": np.r_[np.ones(99), last_weight]}

    check = searched(y, {"x": x} | weights, weight="w" if weights else None)

    assert check.evidence["slices"] == [f"x = {level}" for level in named]


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_excess_is_the_loss_beyond_what_the_prediction_implies(make_case, limit_of, kind):
    rng = np.random.default_rng(0)
    p, y, w = rng.dirichlet([1, 1, 1], 100), rng.integers(3, size=100), rng.random(100)
    rows = pd.DataFrame(p, columns=CLASSES.values()).assign(w=w)
    if kind == "multiclass":
        case = make_case(rows.assign(y=np.array(list("abc"))[y]), model=CLASSES, weight="w")
        loss, implied = ((np.eye(3)[y] - p) ** 2).sum(axis=1), 1 - (p**2).sum(axis=1)
    else:
        task = "regression" if kind == "regression" else "classification"
        case = make_case(rows.assign(y=y % 2), model="pa", weight="w", task=task)
        loss, implied = (y % 2 - p[:, 0]) ** 2, (kind == "binary") * stats.bernoulli.var(p[:, 0])
    confidence, expected = rng.random(100), loss - implied
    for decile in np.argsort(confidence).reshape(10, 10):
        expected[decile] -= np.average(expected[decile], weights=w[decile])

    excess, *biases = _measures(case, np.ones(100, bool), confidence, limit_of(weak_slices))

    np.testing.assert_allclose(excess.values, expected / np.average(loss, weights=w))
    assert [bias.output for bias in biases] == ([0, 1, 2] if kind == "multiclass" else [0])


def test_labels_alone_are_tested_for_loss_but_not_for_bias(searched):
    y = np.where(NORTH, "yes", "no")

    check = searched(y, {"region": REGION, "f": "no"}, task=None)

    assert (check.status, check.observed) == ("warn", pytest.approx(3))
    assert check.detail.startswith("Errors are larger where region = north")


def classifier(labels, **outputs):
    """Return a model whose methods give fixed outputs for three rows."""
    methods = {name: lambda X, given=given: np.array(given) for name, given in outputs.items()}
    return SimpleNamespace(classes_=list(labels), feature_names_in_=["x"], **methods)


SHARES = [[0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.3, 0.6, 0.1]]
SCORES = [[5, 1, -2], [0, 3, 4], [-1, 9, 2]]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (classifier("abc", predict_proba=SHARES, decision_function=SCORES), [0.5, 0.8, 0.6]),
        (classifier("abc", predict=list("acb"), decision_function=SCORES), [4, 1, 7]),
        (classifier("abc", predict=list("acb")), [0, 2, 1]),
        (classifier("ab", predict=list("abb"), decision_function=[-2, 1, 3]), [-2, 1, 3]),
        (classifier("ab", predict=list("abb")), [0, 1, 1]),
        (classifier("ab", predict_proba=[[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]]), [0.1, 0.5, 0.8]),
    ],
)
def test_rows_are_compared_with_those_of_which_the_model_is_as_sure(make_case, model, expected):
    case = make_case({"x": [1, 2, 3], "y": list("abb")}, model=model)

    assert _confidence(case).tolist() == expected
