"""What `fairness` leaves out, and the error rates, proxies and reading that it reports."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial._verdict import Limit
from seatrial.tabular._checks.fairness import _proxies, _reads, fairness
from seatrial.tabular._core.slices import slice_by

ROW = np.arange(200)
SEX = np.repeat(["f", "m"], 100)


def people(**sizes):
    """Return groups of the given sizes in column "g", of which every other row is selected."""
    g = np.repeat(list(sizes), list(sizes.values()))
    odd = np.arange(len(g)) % 2
    return pd.DataFrame({"g": g, "f": 0.1 + 0.8 * odd, "y": odd})


@pytest.fixture
def compared(make_case, limit_of):
    def check(rows, *, protected="g", limit=None, **options):
        return fairness(
            make_case(rows, protected=protected, **options), limit or limit_of(fairness)
        )

    return check


@pytest.fixture
def proxies(make_case):
    def find(g, **features):
        case = make_case({"g": g, "y": np.arange(len(g)), "f": 0.0, **features}, protected="g")
        return _proxies(case, slice_by(case.test.frame.g, max_levels=None))

    return find


def test_without_an_attribute_it_says_how_to_name_one(compared):
    check = compared(people(a=30, b=30), protected=None)

    assert (check.name, check.status) == ("fairness", "skip")
    assert check.detail == "No protected column was named. Give protected=, or --protected."


def test_groups_under_thirty_rows_are_listed_as_untested(compared):
    check = compared(people(a=30, b=29, c=30, d=1), favorable_label=1)

    assert check.evidence["untested"] == ["1 group of g too small to name", "g = b"]
    assert [row["group"] for row in check.evidence["table"]] == ["g = a", "g = c"]
    caveat = "Untested, with under 30 rows: 1 group of g too small to name and g = b."
    assert check.headline.endswith(caveat)
    assert check.method == f"Each group is compared with the most favoured group. {caveat}"


def test_one_group_to_test_is_inconclusive(compared):
    check = compared(people(a=30, b=29))

    assert (check.status, check.detail) == (
        "inconclusive",
        "In g, no two groups of 30 test rows could be compared. "
        "Untested, with under 30 rows: g = b.",
    )


def test_an_attribute_with_nothing_to_compare_does_not_stop_the_others(compared):
    rows = people(a=30, b=30).assign(name=np.arange(60).astype(str), town="Hull")

    check = compared(rows, protected=["name", "g", "town"])

    assert check.status == "inconclusive"
    assert [row["group"] for row in check.evidence["table"]] == ["g = a", "g = b", "town = Hull"]
    assert "In name and town, no two groups of 30 test rows could be compared." in check.headline
    assert check.evidence["proxies"] == {"name": {}, "g": {}, "town": {}}


def test_a_group_with_no_weight_is_untested(compared):
    rows = people(a=30, b=30, c=30).assign(w=np.repeat([1, 0, 1e-3], 30))

    check = compared(rows, weight="w")

    assert check.evidence["untested"] == ["g = b"]


def test_every_group_is_tested_though_the_table_stops_at_fifty(compared):
    rows = people(**{f"t{level:02}": 30 for level in range(52)})
    rows.loc[rows.g == "t51", "f"] = 0.1

    check = compared(rows, reference="t00", favorable_label=1)

    assert "0% where g = t51 (30 rows)" in check.detail
    assert len(check.evidence["table"]) == 50


def test_the_table_gives_each_groups_weighted_error_rates(compared):
    # Ten rows each of true negatives, false positives, false negatives and true positives.
    cells = pd.DataFrame({"y": ["no", "no", "yes", "yes"], "f": [0.1, 0.9, 0.1, 0.9]})
    rows = pd.concat([cells.assign(g="a", w=[4, 1, 2, 3]), cells.assign(g="b", w=1)] * 10)

    weighted, plain = (compared(rows, weight=weight).evidence["table"] for weight in ("w", None))

    rates = ["error rate", "share given yes", "false positive rate", "false negative rate"]
    assert list(weighted[0]) == ["group", "rows", *rates]
    assert list(weighted[0].values()) == pytest.approx(["g = a", 40, 0.3, 0.4, 0.2, 0.4])
    assert weighted[1] == pytest.approx(plain[1])
    assert plain[1] == {"group": "g = b", "rows": 40} | dict.fromkeys(rates, 0.5)


def test_of_several_classes_the_table_gives_only_the_error_rate(compared):
    rows = {"g": SEX, "y": np.resize(list("abcc"), 200), "f": np.resize(list("abca"), 200)}

    assert compared(rows).evidence["table"][0] == {
        "group": "g = f",
        "rows": 100,
        "error rate": 0.25,
    }


def test_a_regressions_table_gives_the_mean_prediction_and_error(compared):
    f = np.repeat([10.0, 20.0], 100)
    rows = {"g": SEX, "f": f, "y": f + np.resize([0.1, -0.3], 200) * f}

    table = compared(rows, limit=Limit(0.2, 0.5)).evidence["table"]

    assert [row["mean prediction"] for row in table] == [10, 20]
    assert [row["mean absolute error"] for row in table] == pytest.approx([2, 4])


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (5, 3), (20, 20)])
def test_a_proxys_strength_is_cramers_v_less_what_chance_gives(proxies, shape):
    rng = np.random.default_rng(0)
    g = np.arange(1000) % shape[0]
    x = np.where(rng.random(1000) < 0.7, g % shape[1], rng.integers(shape[1], size=1000))
    test = stats.chi2_contingency(pd.crosstab(g, x), correction=False)

    found = proxies(g.astype(str), x=x.astype(str))

    expected = np.sqrt((test.statistic - test.dof) / (1000 * (min(shape) - 1)))
    assert found == {"x": pytest.approx(expected)}


def agreeing(share):
    """Return a flag that agrees with SEX on `share` of each group: V is 2 × share − 1."""
    return (SEX == "f") == (round(100 * share) > ROW % 100)


@pytest.mark.filterwarnings("error")
def test_a_proxy_needs_an_association_of_three_tenths(proxies):
    found = proxies(SEX, none=agreeing(0.5), under=agreeing(0.65), over=agreeing(0.66), constant=1)

    assert list(found) == ["over"]


def test_the_three_strongest_proxies_are_kept_in_order(proxies):
    shares = {"a": 0.8, "b": 0.7, "c": 1.0, "d": 0.9}

    found = proxies(SEX, **{name: agreeing(share) for name, share in shares.items()})

    assert list(found) == ["c", "d", "a"]


@pytest.mark.parametrize(("rows", "expected"), [(29, []), (30, ["x"])])
def test_an_untested_group_makes_no_proxy(proxies, rows, expected):
    g = np.where(np.isin(ROW, range(rows)), "x", SEX)

    assert list(proxies(g, x=g == "x")) == expected


@pytest.mark.parametrize(
    ("options", "reads", "words"),
    [
        ({"model": "f"}, None, ""),
        ({"model": lambda X: X.f, "unread": ["g"]}, False, " The model does not read g."),
        ({"model": lambda X: X.f}, False, " The model does not read g."),
        ({"model": lambda X: X.f + 0.01 * (X.g == "m")}, True, " The model reads g."),
    ],
)
def test_the_method_says_whether_the_attribute_is_read_and_what_stands_for_it(
    compared, options, reads, words
):
    rows = people(f=100, m=100).assign(height=agreeing(0.8), job=agreeing(0.9))

    check = compared(rows, favorable_label=1, **options)

    assert check.evidence["model_reads"] == {"g": reads}
    assert list(check.evidence["proxies"]["g"]) == ["job", "height"]
    assert check.method.endswith(f"group.{words} Likely proxies for g: job and height.")


@pytest.mark.parametrize("scale", [1e-12, 1e6])
@pytest.mark.parametrize(("change", "reads"), [(3e-16, False), (1e-7, True)])
def test_reading_means_moving_a_prediction_by_more_than_rounding(make_case, scale, change, reads):
    def model(X):
        assert X.g.dtype == "category"
        return scale * (1 + change * (X.g == "m"))

    case = make_case({"g": pd.Categorical(SEX), "y": ROW}, model=model)

    assert _reads(case, "g") is reads
    assert list(case.test.frame.g) == list(SEX)


def test_the_attribute_is_varied_in_its_own_dtype_on_a_bounded_sample(make_case):
    seen = []
    rows = {"g": pd.Categorical(np.resize(SEX, 5000)), "y": np.arange(5000)}
    case = make_case(rows, model=lambda X: seen.append(X) or np.zeros(len(X)))

    _reads(case, "g")

    assert (len(seen[-1]), seen[-1].g.dtype) == (4096, "category")
