"""drift, target_leakage, train_test_overlap, identifier_feature and deterministic."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score


def keys(check):
    return [finding.key for finding in check.findings]


@pytest.mark.parametrize(("shift", "status"), [(0.2, "pass"), (0.4, "warn"), (0.7, "fail")])
def test_a_shifted_feature_is_named_with_its_psi(world, shift, status):
    w = world()
    w.test["d"] += shift
    edges = [-np.inf, *np.quantile(w.train.d, np.arange(1, 10) / 10), np.inf]
    p, q = (np.histogram(table.d, edges)[0] for table in (w.train, w.test))
    psi, unit = stats.entropy(p, q) + stats.entropy(q, p), 2 / 3000

    check = w.check("drift")

    assert check.status == status
    assert check.evidence["psi"]["d"] == pytest.approx(psi)
    assert check.observed == pytest.approx(psi - 9 * unit)
    assert stats.ncx2.sf(psi / unit, 9, check.interval[0] / unit) == pytest.approx(0.002 / 7)
    assert f"median from 0 to {w.test.d.median():.2f}" in check.detail


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        (lambda t: t.assign(d=t.d.mask(t.index % 5 == 0)), "d", "missing from 0% to 20%"),
        (
            lambda t: t.assign(region=t.region.mask(t.index % 10 == 0, "isles")),
            "region",
            "new in test: isles",
        ),
        (lambda t: t.assign(y=t.y + 2), "y", "The target y"),
        (lambda t: t.assign(d=2 * t.d), "d", "rows (interquartile range from 1.3"),
    ],
)
def test_drift_says_what_moved(world, change, column, words):
    w = world()
    w.test = change(w.test)

    check = w.check("drift")

    assert keys(check) == [column]
    assert words in check.detail


def test_drift_sees_an_amount_that_is_less_often_zero(world):
    w = world()
    w.train["fee"] = (w.rng.random(3000) < 0.12) * w.rng.uniform(1, 100, 3000)
    # Each new amount is under the top decile's edge.
    w.test["fee"] = np.where(w.rng.random(3000) < 0.5, w.rng.uniform(1, 5, 3000), 0)
    w.test["fee"] = w.train.fee.where(w.train.fee > 0, w.test.fee)

    check = w.check("drift")

    assert (check.status, keys(check)) == ("fail", ["fee"])


def test_a_name_for_each_row_is_not_drift_as_well(world, alarms):
    w = world(n=1000)
    w.train["code"], w.test["code"] = np.split(np.char.add("C", np.arange(2000).astype(str)), 2)

    assert alarms(w.trial()) == {"identifier_feature": "warn"}


@pytest.mark.parametrize("intercept", [-1.7, -3.6, -5.3])
@pytest.mark.parametrize(
    "leak",
    [
        lambda y, noise: y * np.exp(noise),
        lambda y, noise: -y * np.exp(noise),
        lambda y, noise: y + 0.02 * noise,
        lambda y, noise: np.where(y, 90, 89 * stats.norm.cdf(noise)),
    ],
    ids=["zero unless it happened", "negative", "noisy copy", "capped"],
)
def test_a_feature_that_parts_the_classes_fails_however_rare_one_is(world, intercept, leak):
    w = world("binary", n=4000, intercept=intercept)
    w.alter(lambda t: t.assign(recovered=leak(t.y, w.rng.normal(size=len(t)))))

    check = w.check("target_leakage")

    assert (check.status, keys(check)) == ("fail", ["recovered"])


def test_an_amount_that_is_zero_but_for_some_classes_is_scored_in_full(world):
    w = world()
    w.alter(lambda t: t.assign(y=w.rng.choice(3, len(t), p=[0.9, 0.05, 0.05])))
    w.alter(lambda t: t.assign(fee=(t.y > 0) * w.rng.lognormal(size=len(t))))

    check = w.check("target_leakage", lambda X: np.tile([0.9, 0.05, 0.05], (len(X), 1)))

    paid = w.test.fee > 0
    aucs = [roc_auc_score(w.test.y == k, paid == (k > 0)) for k in range(3)]
    # The bins of the amount itself add noise between the two rare classes.
    assert check.evidence["scores"]["fee"] == pytest.approx(2 * np.mean(aucs) - 1, abs=0.01)


@pytest.mark.parametrize(
    "term",
    [
        lambda flag: (flag - flag.mean()) / flag.std(),
        lambda flag: pd.get_dummies(flag).to_numpy() @ [0, 1],
    ],
    ids=["scaled by the batch", "encoded by the batch"],
)
def test_a_model_that_breaks_on_a_small_batch_fails_and_is_no_error(world, term):
    w = world(n=500).alter(lambda t: t.assign(flag=(t.index % 10 == 9).astype(int)))

    check = w.trial(lambda X: w.mean(X) + 0.01 * term(X.flag))["deterministic"]

    assert (check.status, check.evidence["cause"]) == ("fail", "batch size")


@pytest.mark.parametrize("seed", range(4))
def test_few_rows_and_rare_levels_are_not_drift(world, seed):
    w = world(n=60, seed=seed)
    w.alter(
        lambda t: t.assign(
            shop=w.rng.zipf(1.5, len(t)).astype(str),
            **{f"x{i}": w.rng.random(len(t)) for i in range(20)},
        )
    )

    assert w.check("drift").status == "inconclusive"


@pytest.mark.parametrize(
    "as_time", [lambda t: t, lambda t: t.astype(str), lambda t: t.to_period("D")]
)
def test_under_a_time_split_the_calendar_is_listed_but_not_judged(world, as_time):
    w = world(n=1000)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.r_[np.arange(1000) // 2, 500 + np.arange(1000) // 10], "D"
    )
    extra = pd.DataFrame(
        {
            "day": as_time(days),
            "winter": days.quarter == 1,
            "countdown": -(np.arange(2000.0) ** 1.1),
        }
    )
    w.train, w.test = w.train.join(extra), w.test.join(extra[1000:].reset_index(drop=True))
    w.test["d"] += 1

    declared, undeclared = w.check("drift", time="day"), w.check("drift", unread=["day"])

    assert (keys(declared), declared.evidence["not_judged"]) == (["d"], ["winter", "countdown"])
    assert sorted(keys(undeclared)) == ["countdown", "d", "winter"]


def test_a_feature_of_a_few_groups_is_not_drift_once_they_are_declared(world):
    w = world()
    w.alter(lambda t: t.assign(shop=t.index // 150, d=w.rng.normal(size=20)[t.index // 150]))

    assert keys(w.check("drift", unread=["shop"])) == ["d"]
    assert w.check("drift", group="shop").status == "inconclusive"


@pytest.mark.parametrize(
    ("task", "leak", "status", "words"),
    [
        ("binary", lambda y, noise: y + 0.1 * noise, "fail", "2·AUC − 1 of"),
        ("binary", lambda y, noise: y + 0.35 * noise, "warn", "known at prediction time"),
        ("binary", lambda y, noise: y + 0.6 * noise, "pass", ""),
        ("binary", lambda y, noise: np.where(y, noise, np.nan), "fail", "whether it is missing"),
        ("binary", lambda y, noise: np.where(y, "closed", "open"), "fail", ""),
        ("regression", lambda y, noise: -np.exp(y), "fail", ""),
        ("regression", lambda y, noise: y + 0.4 * noise, "warn", "skill"),
        ("regression", lambda y, noise: y + 0.8 * noise, "pass", ""),
    ],
)
def test_a_feature_that_gives_the_target_away_is_named(world, task, leak, status, words):
    w = world(task)
    w.alter(lambda t: t.assign(paid=leak(t.y, w.rng.normal(size=len(t)))))

    check = w.check("target_leakage")

    assert (check.status, keys(check)) == (status, ["paid"] * (status != "pass"))
    assert words in check.detail


@pytest.mark.parametrize(("noise", "status"), [(0.0, "fail"), (0.02, "warn")])
def test_a_leak_that_bins_blur_is_seen_by_its_ranks(world, noise, status):
    w = world()
    w.alter(
        lambda t: t.assign(paid=t.y + 12 * noise * w.rng.normal(size=len(t)), y=np.exp(3 * t.y))
    )

    check = w.check("target_leakage")

    assert check.status == status
    assert check.observed == pytest.approx(stats.spearmanr(w.test.paid, w.test.y).statistic)


def test_two_strong_features_are_no_leak_but_a_perfect_model_is_suspect(world):
    w = world()
    w.alter(lambda t: t.assign(**{name: t.y + 0.45 * w.rng.normal(size=len(t)) for name in "pq"}))
    assert w.check("target_leakage").status == "pass"

    w = world()
    w.alter(lambda t: t.assign(y=w.mean(t)))
    assert keys(w.check("target_leakage")) == ["model"]


@pytest.mark.parametrize(("events", "status"), [(19, "inconclusive"), (20, "pass")])
def test_leakage_needs_twenty_rows_of_each_class(world, events, status):
    w = world("binary")
    w.test = pd.concat([w.test[w.test.y == 0], w.test[w.test.y == 1][:events]])

    assert w.check("target_leakage").status == status


@pytest.mark.parametrize(("copies", "status"), [(5, "pass"), (60, "warn"), (400, "fail")])
def test_copied_rows_are_found_by_value_whatever_their_index_and_dtypes(world, copies, status):
    w = world()
    w.alter(lambda t: t.assign(k=np.arange(len(t)) % 7, d=t.d.mask(t.d > 1)))
    w.test = pd.concat([w.test, w.train[:copies]], ignore_index=True)
    w.test = w.test.astype({"k": float, "region": "category", "a": "float32", "d": "Float64"})

    check = w.check("train_test_overlap")

    assert (check.status, check.evidence["count"]) == (status, copies)
    assert check.observed == pytest.approx(copies / len(w.test))
    assert check.evidence["positions"] == [3000, 3001, 3002, 3003, 3004]
    without = None if status == "pass" else pytest.approx(2 / 3, abs=0.03)
    assert check.evidence["skill_without"] == without


def test_coarse_data_repeats_by_chance(world):
    w = world("binary").alter(lambda t: t.assign(**{name: t[name].round() for name in "abcd"}))

    check = w.check("train_test_overlap")

    assert (check.status, check.evidence["count"] > 1500) == ("pass", True)


def test_oversampling_before_the_split_is_not_excused_as_chance(world):
    w = world("binary", intercept=-2)
    rows = pd.concat([w.train, *[w.train[w.train.y == 1]] * 3]).sample(frac=1, random_state=0)
    w.train, w.test = rows[:3000], rows[3000:]

    assert w.check("train_test_overlap").status == "fail"


def test_one_common_default_row_is_no_overlap(world):
    w = world("binary")
    for table in (w.train, w.test):
        table.iloc[::10] = [0.0, 0.0, 0.0, 0.0, "north", 0]

    assert w.check("train_test_overlap").status == "pass"


@pytest.mark.parametrize(
    ("name", "values", "flagged"),
    [
        ("row", lambda n: n, True),
        ("row", lambda n: n.astype(float), True),
        ("customer", lambda n: [f"C{i}" for i in n], True),
        ("opened", lambda n: pd.to_datetime(n * 977, unit="s"), True),
        ("accountID", lambda n: n * 977, True),
        ("loan_number", lambda n: n * 977, True),
        ("customerid", lambda n: n * 977, True),
        ("acct_num", lambda n: n * 977, True),
        ("amountpaid", lambda n: n * 977, False),
        ("num_views", lambda n: n * 977, False),
        ("amount_paid", lambda n: n * 977, False),
        ("number_of_views", lambda n: n * 977, False),
        ("id_score", lambda n: n + 0.5, False),
        ("shop_id", lambda n: n // 2, False),
    ],
)
def test_identifiers_are_told_from_amounts(world, name, values, flagged):
    w = world(n=500)
    serial = w.rng.permutation(1000)
    w.train[name], w.test[name] = values(serial[:500]), values(serial[500:])

    check = w.check("identifier_feature")

    assert (check.status, keys(check)) == (("warn", [name]) if flagged else ("pass", []))
    assert w.check("identifier_feature", unread=[name]).status == "pass"


@pytest.mark.parametrize("spell", [lambda n: n, lambda n: n.map("C{:05.0f}".format)])
def test_an_identifier_that_predicts_the_target_fails(world, spell):
    w = world("binary")
    serial = spell((pd.concat([w.train.y, w.test.y]) + w.rng.random(6000)).rank())
    w.train["row"], w.test["row"] = serial[:3000], serial[3000:]

    assert w.check("identifier_feature").status == "fail"


@pytest.mark.parametrize(
    ("cause", "disturb"),
    [
        ("repetition", lambda f, rng: f + 1e-3 * rng.random(len(f))),
        ("order", lambda f, rng: f + 1e-3 * np.roll(f, 1)),
        ("batch size", lambda f, rng: f - f.mean()),
        (None, lambda f, rng: f + 1e-7 * rng.random(len(f))),
        (None, lambda f, rng: np.float32(1e4 + f + 1e-3 * rng.random(len(f)))),
    ],
)
def test_the_cause_of_a_changing_prediction_is_named_and_rounding_is_not(world, cause, disturb):
    w = world()

    check = w.trial(lambda X: disturb(w.mean(X).to_numpy(), w.rng))["deterministic"]

    assert (check.status, check.evidence["cause"]) == ("fail" if cause else "pass", cause)
    assert (f"The cause is {cause}" in check.detail) is bool(cause)
