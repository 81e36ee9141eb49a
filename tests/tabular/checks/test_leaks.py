"""Each kind of leak is named with its cause, and its honest twin is left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

NUMBERS = list("abcd")


def causes(check):
    return {each.key: each.detail for each in check.findings if each.status in ("warn", "fail")}


def resplit(w, rows):
    rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    w.train, w.test = rows[: len(rows) * 7 // 10], rows[len(rows) * 7 // 10 :]
    return w


def snapshots(w):
    rows = w.draw(400).rename_axis("customer").reset_index()
    rows = rows.loc[rows.index.repeat(4)]
    return rows.assign(**{n: rows[n] + w.rng.normal(0, 0.01, len(rows)) for n in NUMBERS})


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_customers_on_both_sides_are_found_by_name_or_as_near_copies(world, task):
    w = world(task, n=10)
    resplit(w, snapshots(w))

    named = w.check("train_test_overlap", group="customer")
    unnamed = w.check("train_test_overlap", unread=["customer"])

    shared = w.test.customer.isin(w.train.customer).mean()
    assert (list(causes(named)), named.observed) == (["customer"], pytest.approx(shared))
    assert list(causes(unnamed)) == ["near copies"]


def test_a_known_customers_future_is_no_leak(world):
    w = world(n=400).alter(lambda t: t.assign(customer=t.index % 50, day=t.index // 10))
    assert "customer" in causes(w.check("train_test_overlap", group="customer", time="day"))

    w.test["day"] += 100
    assert w.check("train_test_overlap", group="customer", time="day").status == "pass"


def oversampled(rows, rng):
    events = rows[rows.y == 1]
    X = events[NUMBERS].to_numpy()
    first = rng.integers(len(X), size=3 * len(X))
    second = NearestNeighbors().fit(X).kneighbors()[1][first, rng.integers(5, size=len(first))]
    made = events.iloc[first].copy()
    made[NUMBERS] = X[first] + rng.random((len(first), 1)) * (X[second] - X[first])
    return pd.concat([rows, made], ignore_index=True)


def test_oversampling_is_a_leak_before_the_split_and_not_after(world):
    w = world("binary", n=1000, intercept=-2)
    w.train = oversampled(w.train, w.rng)
    assert not causes(w.check("train_test_overlap"))

    assert list(causes(resplit(w, w.train).check("train_test_overlap"))) == ["interpolated"]


def test_near_copies_of_one_class_are_called_oversampling(world):
    w = world("binary", n=1500, intercept=-2)
    events = w.train[w.train.y == 1]
    copies = events.assign(**{n: events[n] + w.rng.normal(0, 0.01, len(events)) for n in NUMBERS})
    rows = pd.concat([w.train, copies])

    found = causes(resplit(w, rows).check("train_test_overlap"))

    assert "y = 1, as if oversampled" in found["near copies"]


def test_copies_among_coarse_rows_are_told_by_their_very_outcome(world):
    w = world(n=1000).alter(lambda t: t.assign(**t[NUMBERS].round()))
    assert not causes(w.check("train_test_overlap"))

    copies = w.train[:200].assign(d=w.train.d[:200] + w.rng.normal(0, 0.6, 200))
    w.test = pd.concat([w.test[:800], copies])
    check = w.check("train_test_overlap")

    assert list(causes(check)) == ["near copies"]
    assert 0.1 < check.observed <= 0.2


def test_like_goods_at_one_price_are_no_copies(world):
    w = world(n=1500).alter(lambda t: t.assign(**(2 * t[NUMBERS]).round()))
    w.alter(lambda t: t.assign(y=np.exp(w.mean(t) / 9), d=w.rng.normal(size=len(t))))

    assert not causes(w.check("train_test_overlap"))


def test_gaps_that_were_interpolated_before_the_split_are_found_in_a_regression(world):
    w = world(n=10)
    series = w.draw(1200)[[*NUMBERS, "y"]].cumsum()
    assert not causes(resplit(w, series).check("train_test_overlap"))

    series[1:-1:3] = np.nan
    found = causes(resplit(w, series.interpolate()).check("train_test_overlap"))
    assert list(found) == ["interpolated"]


@pytest.mark.parametrize(("filled", "blank"), [(250.5, 0.0), (3.0, np.nan), ("chased", "none")])
def test_a_field_that_follows_the_outcome_is_named_with_the_score_without_it(world, filled, blank):
    w = world("binary", n=800, intercept=-1.5)
    w.alter(lambda t: t.assign(late=np.where((t.y == 1) & (t.index % 2 == 0), filled, blank)))
    clean = w.test[w.test.late != filled]

    check = w.check("target_leakage", lambda X: np.where(X.late == filled, 0.99, w.mean(X)))

    assert "after the outcome" in causes(check)["late"]
    right = roc_auc_score(clean.y, w.mean(clean))
    assert check.evidence["score_without"]["late"]["AUC"] == pytest.approx(right)


def test_a_leak_that_few_train_rows_blunt_is_no_pass(world):
    w = world("binary", n=200, intercept=-2.2)
    w.alter(lambda t: t.assign(d=t.d + 3.3 * t.y))
    w.train = w.train[:60]

    check = w.check("target_leakage")

    assert check.evidence["scores"]["d"] < 0.9 < 0.97 < 2 * roc_auc_score(w.test.y, w.test.d) - 1
    assert check.status == "inconclusive"


def test_a_pure_range_is_no_leak(world):
    w = world("binary", n=800).alter(lambda t: t.assign(y=t.y | (t.d > 1)))

    assert w.check("target_leakage").status == "pass"


@pytest.mark.parametrize(("task", "smoothing"), [("binary", 0), ("regression", 10)])
def test_target_encoding_is_a_leak_only_if_it_saw_the_test_rows(world, task, smoothing):
    w = world(task, n=1000)
    shops = w.rng.integers(120, size=2000)
    y = pd.concat([w.train.y, w.test.y], ignore_index=True)

    def check(n_seen):
        seen = y[:n_seen].groupby(shops[:n_seen])
        means = (seen.sum() + smoothing * y.mean()) / (seen.size() + smoothing)
        w.train["shop"], w.test["shop"] = np.split(means.reindex(shops).to_numpy(), 2)
        return w.check("target_leakage", lambda X: (w.mean(X) + X.shop.fillna(0)) / 2)

    assert not causes(check(1000))
    assert "target encoded" in causes(check(2000))["shop"]
