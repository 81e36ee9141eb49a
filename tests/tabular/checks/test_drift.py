"""The population stability index, its interval, and the words for what moved."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from seatrial.tabular._checks.drift import drift
from seatrial.tabular._core.drift import design_effect


def levels(**counts):
    """Return so many rows of each level, with None for `gap`."""
    return [None if name == "gap" else name for name, n in counts.items() for _ in range(n)]


def psi(before, after):
    return stats.entropy(before, after) + stats.entropy(after, before)


def table(columns):
    frame = pd.DataFrame(columns)
    return pd.DataFrame({"y": np.arange(len(frame)) % 2, "f": 0.5} | columns)


@pytest.fixture
def compare(make_case, limit_of):
    """Call it with the train columns and the test columns. The target alternates unless given."""
    return lambda train, test, **options: drift(
        make_case(table(test), table(train).drop(columns="f"), **options), limit_of(drift)
    )


@pytest.fixture
def what_moved(compare):
    """Call it with a column's train and test values, for the words in brackets."""

    def tell(before, after):
        [found] = compare({"k": before}, {"k": after}).findings
        return found.detail.partition("test rows (")[2].rpartition("), against")[0]

    return tell


def test_there_is_no_drift_without_a_train_set(make_case, limit_of):
    check = drift(make_case(table({"k": [1, 2]})), limit_of(drift))

    assert (check.name, check.status) == ("drift", "skip")
    assert check.detail == "There is no train set to compare with."


@pytest.mark.parametrize(("n_rows", "is_judged"), [(8, False), (10, True)])
def test_two_bins_must_expect_five_rows_each(compare, n_rows, is_judged):
    check = compare({"k": [1] * n_rows}, {"k": [1] * n_rows})

    assert (check.observed is not None) is is_judged
    assert is_judged or check.status == "inconclusive"


@pytest.mark.parametrize(
    ("after", "status"),
    [
        ((200, 120, 80), "pass"),
        ((180, 120, 100), "pass"),
        ((130, 130, 140), "warn"),
        ((60, 140, 200), "fail"),
    ],
)
def test_psi_is_judged_net_of_chance_on_the_chi_squared_law(compare, after, status):
    before, alpha = (500, 300, 200), 0.002 / 2
    chance = stats.chi2(df=2, scale=1 / 1000 + 1 / 400)
    value, low = psi(before, after) - chance.mean(), psi(before, after) - chance.isf(alpha)
    # A shift adds four times its non-centrality to the variance of a chi-squared.
    stretch = stats.norm.isf(alpha) * np.sqrt(4 * max(value, 0) * (1 / 1000 + 1 / 400))
    high = value + np.sqrt((value - low) ** 2 + stretch**2)
    if low > 0:
        unit, seen = 1 / 1000 + 1 / 400, psi(before, after)
        low = optimize.brentq(lambda x: stats.ncx2.sf(seen / unit, 2, x / unit) - alpha, 0, seen)

    check = compare(
        {"k": np.repeat(list("abc"), before)},
        {"k": np.repeat(list("abc"), after)},
    )

    [dot], [span] = (
        [row for row in layer["data"]["values"] if row["label"] == "k"]
        for layer in check.charts["columns"]["layer"][:2]
    )
    assert check.status == dot["status"] == status
    assert (dot["value"], span["value"], span["high"]) == pytest.approx((value, low, high))
    assert check.evidence["psi"] == pytest.approx({"k": psi(before, after), "y": 0})
    assert check.blind_spot.startswith(f"PSI could be as high as {high:.2g}. ")


def test_an_alarm_names_the_column_the_rows_and_the_next_step(compare, forest_of):
    check = compare({"k": levels(a=500, b=300, c=200)}, {"k": levels(a=60, b=140, c=200)})

    low, high = check.interval
    assert check.detail == (
        f"k has PSI {check.observed:.2f} ({low:.2f} to {high:.2f}) beyond chance on 400 test rows "
        "(share of a from 50% to 15%), against a limit of 0.25. Find out which population the "
        "model will meet, and refit or retest on it."
    )
    assert check.method.endswith("less what chance gives 1,000 and 400 rows.")
    chart = forest_of(check.charts["columns"])
    assert (chart["title"], chart["axis"]) == ("Drift by column", "PSI beyond chance")
    assert [row[0] for row in chart["rows"]] == ["k", "y"]
    assert chart["rules"] == {"warn": 0.1, "fail": 0.25}


def test_a_pass_has_no_caveat_and_draws_no_shares(compare):
    check = compare({"k": levels(a=50, b=50)}, {"k": levels(a=50, b=50)})

    assert (check.name, check.headline) == ("drift", "No column has drifted.")
    assert (check.evidence["not_judged"], list(check.charts)) == ([], ["columns"])
    assert "data_drift_test" in check.evidence["explore"]


def test_the_target_is_called_the_target(compare):
    check = compare({"y": [0, 1] * 100}, {"y": [0] * 20 + [1] * 180})

    assert check.detail.startswith("The target y has PSI ")


def test_columns_that_follow_time_are_listed_and_cost_no_alpha(compare, forest_of):
    # Every run of time holds both classes alike, so that its blocks add no doubt.
    steps = np.arange(600) // 20
    train, test = {"t": steps, "age": steps}, {"t": steps + 30, "age": steps + 30}
    note = "Listed but not judged, since they follow t: t and age."

    check = compare(train, test, time="t")

    assert check.headline == f"No column has drifted. {note}"
    assert check.method.endswith(f"rows. {note}")
    assert check.evidence["not_judged"] == ["t", "age"]
    assert check.evidence["psi"]["age"] > 1
    assert [row[0] for row in forest_of(check.charts["columns"])["rows"]] == ["y"]
    assert check.interval[0] == pytest.approx(-stats.chi2.isf(0.002, 1) * 2 / 600)


def slow_design_effect(codes, blocks):
    """Rao and Scott's mean design effect, from each share's variance over blocks."""
    n, n_blocks, present = len(codes), len(set(blocks)), sorted(set(codes))
    total = 0
    for code in present:
        share = np.mean(codes == code)
        residuals = pd.Series((codes == code) - share).groupby(blocks).sum()
        over_blocks = n_blocks * residuals.var(ddof=1) / n**2
        total += (1 - share) * over_blocks / (share * (1 - share) / n)
    return total / (len(present) - 1)


@pytest.mark.parametrize("present", [(0, 1), (0, 1, 2, 3), (0, 2, 3)])
def test_the_design_effect_is_that_of_the_worst_blocking(make_case, present):
    rng = np.random.default_rng(0)
    shop, step = rng.integers(6, size=90), np.arange(90) % 5
    codes = np.take(present, (shop + (rng.random(90) < 0.3)) % len(present))

    for time, group in [("step", "shop"), ("shop", "step")]:
        sample = make_case(table({"shop": shop, "step": step}), time=time, group=group).test

        assert design_effect(sample.design, codes, 5) == pytest.approx(
            slow_design_effect(codes, shop)
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("codes", [np.arange(60) % 3, np.zeros(60, int)], ids=["even", "one bin"])
def test_blocks_never_count_for_more_than_independent_rows(make_case, codes):
    sample = make_case(table({"shop": np.arange(60) // 6}), group="shop").test

    assert design_effect(sample.design, codes, 3) == 1


def test_each_side_is_discounted_by_its_own_design_effect(make_case, limit_of):
    clumped, mixed = np.arange(120) // 20, np.arange(60) // 10
    train, test = {"shop": clumped, "y": clumped % 2}, {"shop": mixed}
    case = make_case(table(test), table(train), model=lambda X: X.f, group="shop")

    check = drift(case, limit_of(drift))

    assert check.observed == pytest.approx(-slow_design_effect(clumped % 2, clumped) / 120 - 1 / 60)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"a": 100, "b": 50, "c": 50}, {"a": 20, "b": 100, "c": 80}, "share of a from 50% to 10%"),
        ({"a": 50, "b": 50, "c": 100}, {"a": 10, "b": 20, "c": 170}, "share of c from 50% to 85%"),
        ({"a": 100, "b": 100}, {"a": 60, "b": 60, "gap": 80}, "missing from 0% to 40%"),
        ({"a": 60, "b": 60, "gap": 80}, {"a": 100, "b": 100}, "missing from 40% to 0%"),
        (
            {"a": 100, "b": 100},
            {"a": 20, "b": 100, "c": 20, "d": 20, "e": 20, "g": 20},
            "share of a from 50% to 10%, new in test: c, d, e and 1 more",
        ),
        (
            {"a": 500, "b": 300, "c": 200},
            {"a": 100, "b": 500, "c": 381, "gap": 19},
            "share of a from 50% to 10%",
        ),
        (
            {"a": 500, "b": 300, "c": 200},
            {"a": 100, "b": 500, "c": 380, "gap": 20},
            "share of a from 50% to 10%, missing from 0% to 2%",
        ),
        (
            {"a": 500, "b": 200, "c": 200, "gap": 100},
            {"a": 100, "b": 400, "c": 400, "gap": 100},
            "share of a from 50% to 10%",
        ),
        (
            {"Missing": 40, "a": 80, "b": 80},
            {"Missing": 120, "a": 40, "b": 40},
            "share of Missing from 20% to 60%",
        ),
        (
            {"Missing": 100, "a": 100},
            {"Missing": 60, "a": 60, "gap": 80},
            "missing from 0% to 40%",
        ),
    ],
)
def test_what_moved_among_levels(what_moved, before, after, words):
    assert what_moved(levels(**before), levels(**after)) == words


def test_a_few_numbers_are_told_as_levels(what_moved):
    before, after = np.repeat([1, 2], [100, 100]), np.repeat([1, 2, 3], [20, 140, 40])

    assert what_moved(before, after) == "share of 1 from 50% to 10%, new in test: 3"


def test_numbers_that_turn_to_text_are_told_as_levels(what_moved):
    before, after = np.arange(260) % 13, np.repeat(["none", "some"], [200, 60])

    assert what_moved(before, after).startswith("share of none from 0% to 77%")


# Quartiles of 1,250, 1,500 and 1,750.
EVEN = np.linspace(1000, 2000, 4001)


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (EVEN + 300, "median from 1,500 to 1,800"),
        (EVEN - 76, "median from 1,500 to 1,420"),
        (1500 + (EVEN - 1500) / 2, "interquartile range from 500 to 250"),
        (3 * EVEN - 2900, "median from 1,500 to 1,600, interquartile range from 500 to 1,500"),
        (np.r_[EVEN + 300, [np.inf] * 1000], "median from 1,500 to 1,800"),
        (np.r_[EVEN + 300, [np.nan] * 1000], "median from 1,500 to 1,800, missing from 0% to 20%"),
        (EVEN * np.nan, "missing from 0% to 100%"),
    ],
)
def test_what_moved_in_a_measurement(what_moved, after, words):
    assert what_moved(EVEN, after) == words


def test_quartiles_that_hardly_moved_give_way_to_the_bin_that_did(what_moved):
    after = np.maximum(EVEN + 75, 1200)

    assert what_moved(EVEN, after).startswith("share of [")


def test_a_median_is_given_to_the_digits_that_the_old_spread_needs(what_moved):
    before = 100.123456 + np.linspace(-0.5, 0.5, 401)
    after = 200.123456 + np.linspace(-50, 50, 401)

    assert what_moved(before, after) == (
        "median from 100.12 to 200.12, interquartile range from 0.5 to 50"
    )


def test_the_columns_are_left_as_they_were(make_case, limit_of):
    values = np.random.default_rng(0).normal(size=200)
    case = make_case(table({"k": values + 1}), table({"k": values}))

    drift(case, limit_of(drift))

    assert case.train.frame.k.tolist() == values.tolist()


def bars(chart):
    return [tuple(row.values()) for row in chart["layer"][0]["data"]["values"]]


def test_a_drifted_column_is_drawn_as_shares_side_by_side(compare):
    check = compare({"k": levels(a=200, b=120, c=80)}, {"k": levels(a=20, b=80, c=100)})

    chart = check.charts["shares of k"]
    axes = chart["layer"][0]["encoding"]
    assert (chart["title"], axes["x"]["title"]) == ("Distribution of k", "Share of rows")
    assert bars(chart) == [
        ("a", 0.5, "train"),
        ("b", 0.3, "train"),
        ("c", 0.2, "train"),
        ("a", 0.1, "test"),
        ("b", 0.4, "test"),
        ("c", 0.5, "test"),
    ]


def test_only_the_fourteen_bins_that_moved_most_are_drawn(compare):
    names = list("abcdefghijklmno")
    before = np.repeat(names, [20] * 7 + [200] + [80] * 7)
    after = np.repeat(names, [80] * 7 + [200] + [20] * 7)

    chart = compare({"k": before}, {"k": after}).charts["shares of k"]

    assert "".join(bar[0] for bar in bars(chart)) == "abcdefgijklmno" * 2


def test_only_the_three_worst_columns_get_a_chart(compare):
    test = {name: levels(a=n, b=400 - n) for name, n in zip("pqrs", [40, 10, 30, 20], strict=True)}

    check = compare(dict.fromkeys(test, levels(a=200, b=200)), test)

    assert [found.key for found in check.findings] == list("qsrp")
    assert list(check.charts) == ["columns", "shares of q", "shares of s", "shares of r"]
