"""What noise `robustness` adds, and what it makes of the predictions that follow."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial._verdict import Limit
from seatrial._words import estimate
from seatrial.tabular._checks.robustness import _noise, robustness

ALWAYS_ALARM = Limit(warn=1e-9, fail=1e3)


class Spy:
    """A linear model that keeps the frames that it was asked to predict."""

    def __init__(self, **slopes):
        self.slopes, self.feature_names_in_, self.seen = pd.Series(slopes), list(slopes), []

    def value(self, X):
        return X[self.slopes.index].to_numpy(float) @ self.slopes.to_numpy()

    def predict(self, X):
        self.seen.append(X)
        return self.value(X)

    def rows(self, n=200, error=0.0):
        rng = np.random.default_rng(1)
        X = pd.DataFrame({name: rng.permutation(n) / n for name in self.slopes.index})
        return X.assign(y=self.value(X) + error * rng.normal(size=n))


@pytest.fixture
def tried(make_case, limit_of):
    """Call it for the check. The model's `seen` then holds only the noisy frames."""

    def check(model, test, train=None, limit=None, **options):
        case = make_case(test, train, model=model, **options)
        model.seen.clear()
        return robustness(case, limit or limit_of(robustness))

    return check


def cost(model, test, noisy):
    """Return each row's rise in loss over the gain, which is at least 5% of the variance."""
    before, after = (test.y - model.value(test)) ** 2, (test.y - model.value(noisy)) ** 2
    return (after - before) / max(test.y.var(ddof=0) - before.mean(), 0.05 * test.y.var(ddof=0))


@pytest.mark.parametrize("error", [0.3, 30], ids=["skilful", "useless"])
def test_the_cost_is_the_paired_rise_in_loss_over_the_gain(tried, error):
    model = Spy(a=3, b=2)
    test = model.rows(error=error)

    check = tried(model, test)

    rise = cost(model, test, model.seen[-1])
    low, high = stats.norm.interval(0.996, rise.mean(), stats.sem(rise, ddof=0))
    assert (check.observed, *check.interval) == pytest.approx((rise.mean(), low, high))
    assert check.blind_spot.startswith(f"The cost could be as high as {high:.2g}. ")


def test_a_pass_says_what_was_tried_and_draws_nothing(tried):
    model = Spy(a=2, b=3)

    check = tried(model, model.rows())

    assert check.detail == (
        "Slight noise costs little. Slight noise in 2 features (most through b and a) costs "
        f"{estimate(check.observed, check.interval)} of the model's gain on the baseline, on 200 "
        "rows, against a limit of 0.1."
    )
    assert check.evidence == {
        "most_sensitive": ["b", "a"],
        "rows": 200,
        "explore": "suite.diagnose_robustness(noise_levels=0.05)",
    }
    assert check.method.startswith("Normal noise of 5% of each feature's robust standard deviation")
    assert check.charts == {}


@pytest.mark.parametrize(
    ("slopes", "sensitive"),
    [
        ({"a": 1, "b": 8, "c": 4, "d": 6}, ["b", "d", "c"]),
        ({"a": 5, "b": 8, "c": 6, "d": 7}, ["b", "d", "c"]),
        # A tenth of the squared movement is 0.316 of the slope.
        ({"a": 2.8, "b": 10, "c": 3.5}, ["b", "c"]),
        ({"a": 2.8, "b": 10, "c": 6}, ["b", "c"]),
    ],
)
def test_up_to_three_features_are_named_if_they_move_it_a_tenth_as_much_as_the_first(
    tried, slopes, sensitive
):
    model = Spy(**slopes)

    assert tried(model, model.rows(2000)).evidence["most_sensitive"] == sensitive


def test_a_model_that_never_moves_blames_no_feature(tried):
    model = Spy(a=0)

    check = tried(model, model.rows(error=1))

    assert (check.observed, check.evidence["most_sensitive"]) == (0, [])
    assert "Slight noise in 1 feature costs 0 " in check.detail


def test_an_alarm_draws_all_features_and_then_the_first_five_alone(tried):
    model = Spy(a=1, b=32, c=2, d=16, e=4, f=8)
    test = model.rows()

    check = tried(model, test, limit=ALWAYS_ALARM)

    *singly, together = model.seen
    moved = {"".join(noisy.columns[(noisy != test[list(noisy)]).any()]): noisy for noisy in singly}
    expected = {"all features": together} | {f"{name} alone": moved[name] for name in "bdfec"}
    dots = check.charts["noise"]["layer"][0]["data"]["values"]
    assert [dot["label"] for dot in dots] == list(expected)
    assert [dot["value"] for dot in dots] == pytest.approx(
        [cost(model, test, noisy).mean() for noisy in expected.values()]
    )
    assert check.charts["noise"]["title"] == "Loss added by noise"
    assert check.findings[0].key == "noise"
    assert check.detail.endswith("make sure that these inputs are exact.")


@pytest.mark.parametrize(("n", "words"), [(100_000, "rows, "), (100_001, "rows sampled, ")])
def test_a_large_test_set_is_sampled_and_says_so(tried, n, words):
    model = Spy(a=1)

    check = tried(model, model.rows(n))

    assert [len(frame) for frame in model.seen] == [2_000, 100_000]
    assert f"on 100,000 {words}" in check.detail
    assert check.evidence["rows"] == 100_000
    assert check.method.endswith("Single features are tried on 2,000 rows.")


def test_noise_is_a_twentieth_of_the_train_rows_robust_deviation(make_case):
    train = {"a": [*range(10, 51), np.nan, np.inf, -np.inf], "y": np.arange(44.0)}
    test = {"a": [0.0, 1000.0], "y": [0.0, 1.0]}

    [(scale, span)] = _noise(make_case(test, train, model=lambda X: np.zeros(len(X)))).values()

    assert scale == pytest.approx(0.05 * stats.iqr(range(10, 51), scale="normal"), rel=1e-4)
    assert span == (10, 50)


def test_only_numbers_with_over_twenty_values_and_a_spread_get_noise(make_case):
    row = np.arange(210)
    rows = {
        "text": row.astype(str),
        "date": pd.date_range("2020-01-01", periods=210),
        "twenty": row % 20,
        "twenty_one": row % 21,
        "mostly_zero": np.maximum(row - 180, 0),
        "customer": row // 2,
        "amount": row / 3,
    }
    model = Spy(**dict.fromkeys(rows, 0))
    model.value = lambda X: X.amount

    noise = _noise(make_case(rows | {"y": row}, model=model, group="customer"))

    assert list(noise) == ["amount", "twenty_one"]


@pytest.mark.parametrize("dtype", ["float32", "int32", "Int64"])
def test_the_model_gets_unbiased_noise_in_its_own_dtype_and_range(tried, dtype):
    model = Spy(a=1)
    test = pd.DataFrame({"a": np.arange(2000) % 100, "y": np.arange(2000)}).astype({"a": dtype})

    tried(model, test)

    noisy = model.seen[-1].a
    assert (noisy.dtype, noisy.min(), noisy.max()) == (dtype, 0, 99)
    assert (noisy - test.a).mean() == pytest.approx(0, abs=0.15)
    assert (noisy - test.a).std() == pytest.approx(0.05 * 49.5 / 1.349, rel=0.07)
    assert (noisy % 1 == 0).all() == (dtype != "float32")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("f", "This check must call the model, and only its predictions were given."),
        (lambda X: X.f, "No numeric feature has over 20 values and a spread to perturb."),
    ],
)
def test_it_needs_a_model_and_a_feature_to_perturb(make_case, model, reason):
    check = robustness(make_case({"y": [0.5, 1.5, 2], "f": 1.0}, model=model), ALWAYS_ALARM)

    assert (check.name, check.status, check.detail) == ("robustness", "skip", reason)


def test_the_order_of_the_columns_changes_nothing(tried):
    forward, backward = Spy(a=1, b=3), Spy(b=3, a=1)
    test = forward.rows(error=0.1)

    one, other = tried(forward, test), tried(backward, test[["y", "b", "a"]])

    assert one.observed == pytest.approx(other.observed, rel=1e-9)
    assert one.detail == other.detail
