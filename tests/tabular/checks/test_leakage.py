"""What each feature predicts alone, and when that is too much."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mean_squared_error, roc_auc_score

from seatrial._verdict import Limit
from seatrial.tabular._checks.leakage import _rank_correlation, predict_from, target_leakage

Y = np.tile([0, 1], 200)


def hint(score):
    """Return a copy of `Y` with so many rows flipped that its 2·AUC − 1 is `score`."""
    return np.where(np.arange(400) < round(200 * (1 - score)), 1 - Y, Y)


@pytest.fixture
def leakage(make_case, limit_of):
    """Call it with the test table, which by default is the train table too."""

    def run(test, train=None, *, limit=None, **options):
        test, train = ({"f": 0.5} | dict(each) for each in (test, test if train is None else train))
        return target_leakage(make_case(test, train, **options), limit or limit_of(target_leakage))

    return run


def test_it_needs_a_train_set_and_a_feature(make_case, leakage):
    checks = target_leakage(make_case({"y": Y, "f": 0.5}), Limit()), leakage({"y": Y})

    assert [(check.name, check.status, check.detail) for check in checks] == [
        ("target_leakage", "skip", "There is no train set to compare with."),
        ("target_leakage", "skip", "The table has no features."),
    ]


@pytest.mark.parametrize(
    ("y", "reason"),
    [
        (np.arange(19) / 2, "It needs 20 test rows."),
        (np.arange(20) / 2, None),
        (np.repeat([0, 1], [50, 19]), "It needs 20 test rows of each class."),
        (np.repeat([0, 1], [20, 20]), None),
    ],
)
def test_it_needs_twenty_rows_of_each_class(leakage, y, reason):
    check = leakage({"a": 1, "y": y})

    assert (None if check.evidence.get("scores") else check.detail) == reason
    assert reason is None or check.status == "inconclusive"


def test_a_pass_tells_the_best_feature_and_lists_the_scores(leakage):
    check = leakage({"a": hint(0.2), "b": hint(0.6), "y": Y})

    assert (check.name, check.status, check.charts) == ("target_leakage", "pass", {})
    assert check.detail == (
        "No feature gives the target away. Nearest to the limit: b alone predicts the target "
        "with 2·AUC − 1 of 0.600 on 400 rows, against a limit of 0.9."
    )
    assert list(check.evidence["scores"].items()) == [
        ("b", pytest.approx(0.6)),
        ("a", pytest.approx(0.2)),
    ]
    assert check.evidence["explore"] == "suite.explain_pfi()"
    assert "32 bins of a feature, scored on the test rows by 2·AUC − 1. " in check.method


def test_a_leak_is_named_and_drawn_among_the_others(leakage, forest_of):
    check = leakage({"a": hint(0.2), "paid": Y, "y": Y})

    assert (check.status, check.observed, check.threshold) == ("fail", 1, 0.98)
    assert [found.key for found in check.findings] == ["paid"]
    assert forest_of(check.charts["features"]) == {
        "title": "What each feature predicts alone",
        "axis": "2·AUC − 1",
        "rows": [("paid", 1, 1, 1, "fail"), ("a", 0.2, 0.2, 0.2, "pass")],
        "rules": {"warn": 0.9, "fail": 0.98},
    }


@pytest.mark.parametrize(
    ("scores", "status"),
    [
        ([0.89], "pass"),
        ([0.91], "warn"),
        ([0.97], "warn"),
        ([0.99], "fail"),
        ([0.99, 0.99], "fail"),
        ([0.95, 0.84], "warn"),
        ([0.95, 0.86], "pass"),
        ([0.1, 0.86, 0.95], "pass"),
    ],
)
def test_short_of_failing_a_feature_must_stand_out_from_the_next(leakage, scores, status):
    check = leakage({f"x{i}": hint(score) for i, score in enumerate(scores)} | {"y": Y})

    excused = status == "pass" and max(scores) > 0.9
    assert (check.status, check.observed) == (status, pytest.approx(max(scores)))
    assert ("0.9, but another feature does nearly as well" in check.detail) is excused


def test_a_next_feature_that_misleads_counts_as_one_that_says_nothing(leakage):
    train, test = ({"a": hint(0.6), "b": b, "y": Y} for b in (Y, 1 - Y))

    check = leakage(test, train, limit=Limit(0.5, 0.98))

    assert (check.status, check.evidence["scores"]["b"]) == ("pass", -1)


def test_only_the_fifty_best_scores_are_listed(leakage):
    features = {f"x{i}": Y[:40] for i in range(50)}

    check = leakage({"idle": 0} | features | {"y": Y[:40]})

    assert list(check.evidence["scores"]) == list(features)


@pytest.mark.parametrize(("n_gaps", "blamed"), [(182, True), (178, False)])
def test_missingness_is_blamed_if_it_carries_nine_tenths_of_the_signal(leakage, n_gaps, blamed):
    paid = Y.astype(float)
    paid[np.flatnonzero(Y)[:n_gaps]] = np.nan

    check = leakage({"paid": paid, "y": Y})

    assert check.status == "fail"
    assert ("0.98, and whether it is missing carries the signal. " in check.detail) is blamed


@pytest.mark.parametrize(("score", "blamed"), [(0.91, True), (0.89, False)])
def test_missingness_is_blamed_only_for_an_alarm(leakage, score, blamed):
    check = leakage({"paid": np.where(hint(score), np.nan, 0), "y": Y})

    assert ("whether it is missing" in check.detail) is blamed


def test_scores_are_weighted_and_taken_on_the_test_rows(leakage):
    rng = np.random.default_rng(0)
    train, test = (
        pd.DataFrame({"k": k, "w": rng.random(120) + 0.1, "z": k + rng.normal(size=120)})
        for k in rng.integers(4, size=(2, 120))
    )

    def scores(target):
        tables = (each[["k", "w"]].assign(y=target(each.z)) for each in (test, train))
        return leakage(*tables, weight="w").evidence["scores"]

    def by_level(y):
        return test.k.map((y * train.w).groupby(train.k).sum() / train.w.groupby(train.k).sum())

    def gini(event):
        auc = roc_auc_score(event(test.z), by_level(event(train.z)), sample_weight=test.w)
        return 2 * auc - 1

    loss, constant_loss = (
        mean_squared_error(test.z, f, sample_weight=test.w)
        for f in (by_level(train.z), np.full(120, np.average(train.z, weights=train.w)))
    )
    assert scores(lambda z: z) == {"k": pytest.approx(1 - loss / constant_loss)}
    assert scores(lambda z: z > 1) == {"k": pytest.approx(gini(lambda z: z > 1))}


def test_many_classes_are_scored_each_against_the_rest_if_they_have_the_rows(leakage):
    y = np.repeat([0, 1, 2, 3], [40, 30, 20, 19])
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"k": y + rng.integers(3, size=len(y)), "w": rng.random(len(y)), "y": y})
    shares = pd.crosstab(table.k, table.y, table.w, aggfunc="sum", normalize="index").loc[table.k]
    aucs = [roc_auc_score(y == k, shares[k], sample_weight=table.w) for k in range(3)]

    check = leakage(table, model=lambda X: np.full((len(X), 4), 0.25), unread=["f"], weight="w")

    assert check.evidence["scores"] == {"k": pytest.approx(2 * np.mean(aucs) - 1)}


@pytest.fixture
def from_column(make_case):
    """Call it with a train column, its targets and some new values, for their predictions."""

    def predict(known, y, unseen):
        case = make_case({"y": y, "f": 0.5})
        return predict_from(case.test, pd.Series(known), pd.Series(unseen), np.array([-1.0]))

    return predict


def test_a_row_gets_its_levels_mean_and_an_unseen_level_the_baseline(from_column):
    f = from_column(["u", "u", "v", None], [0.5, 1.5, 4, 7], ["v", "u", None, "w"])

    assert f.tolist() == [4, 1, 7, -1]


def test_a_measurement_is_cut_into_thirty_two_equal_bins(from_column):
    values = np.arange(128.0)

    assert_allclose(from_column(values, values, values), values // 4 * 4 + 1.5)


@pytest.mark.parametrize(("n_values", "is_new"), [(32, True), (33, False)])
def test_up_to_thirty_two_numbers_are_levels(from_column, n_values, is_new):
    values = np.arange(n_values) + 0.5

    assert (from_column(values, values, [7.7]).item() == -1) is is_new


def test_levels_beyond_the_thousand_commonest_share_one_mean(from_column):
    known = np.r_[np.arange(1000).repeat(2), 1000, 1001]

    f = from_column(known.astype(str), known + 0.5, ["999", "1000", "1001"])

    assert f.tolist() == [999.5, 1001, 1001]


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_gets_a_bin_that_fits_its_values(from_column, rare):
    values = np.r_[np.arange(640.0), np.inf, np.nan]
    is_rare = np.isin(values, [105, 106, 107]) | ~np.isfinite(values)

    f = from_column(values, np.where(is_rare, rare, 1 - rare), [104, 105, 107, 108])

    assert (f == rare).tolist() == [False, True, True, False]
    assert set(f) == {0, 1}


def test_a_class_whose_values_are_all_missing_needs_no_cut(from_column):
    values = np.r_[np.arange(64.0), np.nan]

    assert from_column(values, np.isnan(values), [3, np.nan]).tolist() == [0, 1]


def test_amounts_up_to_one_are_not_cut_like_classes(from_column):
    values, y = np.arange(128.0), np.tile([0, 0.5, 1, 0.5], 32)

    assert set(from_column(values, y, values)) == {0.5}


def test_the_rank_correlation_is_spearmans_over_the_rows_with_a_value():
    rng = np.random.default_rng(0)
    y = rng.normal(size=30)
    values = np.r_[(rng.normal(size=20) - 2 * y[:20]).round(), [np.nan] * 10]

    assert _rank_correlation(pd.Series(values), y) == pytest.approx(
        -stats.spearmanr(values[:20], y[:20]).statistic
    )


@pytest.mark.parametrize(
    ("values", "y"),
    [
        pytest.param([*range(19), np.nan], range(20), id="19 values"),
        pytest.param([1] * 20, range(20), id="constant feature"),
        pytest.param(range(20), [1] * 20, id="constant target"),
        pytest.param(pd.Categorical(range(20)), range(20), id="levels"),
    ],
)
def test_what_has_no_rank_correlation(values, y):
    assert _rank_correlation(pd.Series(values), np.array(y, dtype=float)) == 0


def test_two_values_have_a_rank_correlation():
    assert _rank_correlation(pd.Series(Y), Y / 2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("limit", "status", "level"), [(Limit(0, 0.9), "warn", 0.8), (Limit(-1, 0.2), "fail", 0.8)]
)
def test_the_limits_on_ranks_follow_those_on_the_score(leakage, limit, status, level):
    y = np.arange(100.0)
    a = y + np.random.default_rng(0).normal(0, 15, 100)

    check = leakage({"a": a, "y": y}, {"a": -a, "y": y}, limit=limit)

    assert (check.status, check.threshold) == (status, pytest.approx(level))
    assert check.observed == pytest.approx(stats.spearmanr(a, y).statistic)


def test_a_leak_that_the_bins_miss_is_found_by_its_ranks_and_comes_first(leakage):
    rows = np.arange(40.0)
    train = {"a": np.where(rows == 39, "u", "v"), "paid": rows, "y": rows}
    test = {"a": "u", "paid": rows + 1000, "y": rows + 1000}

    check = leakage(test, train)

    assert list(check.evidence["scores"]) == ["a", "paid"]
    assert (check.status, check.observed) == ("fail", pytest.approx(1))
    assert list(check.charts) == ["features"]


@pytest.mark.parametrize(("n_wrong", "status"), [(1, "warn"), (3, "pass")])
def test_a_model_with_skill_of_999_in_a_thousand_is_suspect(leakage, n_wrong, status):
    y = np.tile([0, 1], 2000)

    check = leakage({"a": 1, "y": y, "f": np.where(np.arange(4000) < n_wrong, 1 - y, y)})

    assert check.status == status
    if status == "warn":
        assert (check.findings[0].key, check.observed, check.threshold) == ("model", 0.9995, 0.999)


def test_a_perfect_model_is_not_blamed_once_a_feature_is(leakage):
    check = leakage({"a": 1, "paid": Y, "y": Y, "f": Y})

    assert [found.key for found in check.findings] == ["paid"]


@pytest.mark.parametrize(
    ("n_train", "n_test", "sample"),
    [(200_001, 40, "200,000 train and 40"), (40, 50_001, "40 train and 50,000")],
)
def test_large_tables_are_sampled_and_it_says_so(leakage, n_train, n_test, sample):
    test, train = ({"a": True, "y": np.arange(n) % 2} for n in (n_test, n_train))

    assert leakage(test, train).method.endswith(f" Scores use a sample of {sample} test rows.")


def test_no_sample_is_taken_that_would_lose_a_rare_class(leakage):
    y = np.arange(100_000) < 20

    check = leakage({"a": y, "y": y}, {"a": y[:40], "y": y[:40]})

    assert (check.status, "sample" in check.method) == ("fail", False)
