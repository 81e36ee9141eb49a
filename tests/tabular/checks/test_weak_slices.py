"""What `weak_slices` measures, which slices it searches, and which of them it names."""

import numpy as np
import pytest
from scipy import stats

from seatrial.tabular._checks.weak_slices import weak_slices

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


def test_a_corner_is_named_by_both_features_in_the_tables_order(searched):
    late = ROW % 100 >= 50

    check = searched(SWING + 3 * (NORTH & late), {"late": late, "region": REGION})

    assert check.evidence["slices"] == ["late = True and region = north"]
    assert check.findings[0].key == "late & region"
    assert "features=('late', 'region')," in check.evidence["explore"]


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
    assert later.observed == pytest.approx(4 / y.std())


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


def test_labels_alone_are_tested_for_loss_but_not_for_bias(searched):
    y = np.where(NORTH, "yes", "no")

    check = searched(y, {"region": REGION, "f": "no"}, task=None)

    assert (check.status, check.observed) == ("warn", pytest.approx(3))
    assert check.detail.startswith("Errors are larger where region = north")


@pytest.mark.parametrize(("bias", "verb"), [(2, "under-predicts"), (-2, "over-predicts")])
def test_bias_is_in_standard_deviations(searched, bias, verb):
    check = searched(SWING + bias * NORTH)

    assert (check.status, check.observed) == ("fail", pytest.approx(2 / 1.75**0.5))
    assert f"{verb} where region = north (100 rows): 0 predicted and {bias} obs" in check.detail
    assert [found.key for found in check.findings] == ["region"]


def test_bias_in_an_event_is_actual_over_expected(searched):
    row = np.arange(8000)
    y = np.where(row % 4 == 0, row % 20 == 0, row // 4 % 10 == 0)

    check = searched(1 * y, {"shop": row % 4, "f": 0.1}, task=None)

    assert (check.status, check.observed) == ("fail", pytest.approx(1))
    assert "under-predicts where shop = 0" in check.detail
    assert "actual over expected is 2.0" in check.detail


def test_a_slice_that_is_less_wrong_than_the_rest_is_not_blamed_the_other_way(searched):
    row = np.arange(8000)
    columns = {"staff": row < 1200, "f": np.where(row < 1200, 0.27, 0.55)}

    check = searched(1 * (row % 5 == 0), columns, task=None)

    assert check.evidence["slices"][0] == "staff = False"
    assert "under-predicts" not in check.detail


def test_of_several_classes_the_biased_one_is_named(searched):
    y = np.where(NORTH, "b", np.resize(list("abc"), 400))
    columns = {"region": REGION} | dict.fromkeys(CLASSES.values(), 1 / 3)

    check = searched(y, columns | {"f": "same"}, model=CLASSES, task=None)

    assert "predicts class" in check.detail
    assert check.evidence["slices"] == ["region = north"]


def test_a_fault_that_spans_many_small_slices_is_no_pass(searched):
    row = np.arange(1200)

    check = searched(np.resize(SWING, 1200) + 0.55 * (row < 300), {"shop": (row // 30).astype(str)})

    assert check.status == "inconclusive"
    assert "shop is in its worst 8 slices (240 rows)" in check.detail


def test_slices_that_are_each_one_group_prove_nothing(searched):
    check = searched(SWING + ROW // 80, {"x": ROW // 80, "shop": ROW // 80}, group="shop")

    assert check.status == "inconclusive"
