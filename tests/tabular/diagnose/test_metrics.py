import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from seatrial.tabular._core import auc
from seatrial.tabular._core.metrics import group_scorer, is_worse, order_by_badness, score

UNDEFINED = {"zero_division": np.nan}
BINARY = {
    "AUC": lambda y, p, **w: sk.roc_auc_score(y, p, **w),
    "ACC": lambda y, p, **w: sk.accuracy_score(y, p > 0.5, **w),
    "F1": lambda y, p, **w: sk.f1_score(y, p > 0.5, **w, **UNDEFINED),
    "Precision": lambda y, p, **w: sk.precision_score(y, p > 0.5, **w, **UNDEFINED),
    "Recall": lambda y, p, **w: sk.recall_score(y, p > 0.5, **w, **UNDEFINED),
    "LogLoss": lambda y, p, **w: sk.log_loss(y, p, labels=[0, 1], **w),
    "Brier": lambda y, p, **w: sk.brier_score_loss(y, p, labels=[0, 1], **w),
}
MACRO = {"average": "macro", **UNDEFINED}
MULTICLASS = {
    "AUC": lambda y, p, **w: sk.roc_auc_score(y, p, multi_class="ovr", **w),
    "ACC": lambda y, p, **w: sk.accuracy_score(y, p.argmax(1), **w),
    "F1": lambda y, p, **w: sk.f1_score(y, p.argmax(1), **w, **MACRO),
    "Precision": lambda y, p, **w: sk.precision_score(y, p.argmax(1), **w, **MACRO),
    "Recall": lambda y, p, **w: sk.recall_score(y, p.argmax(1), **w, **MACRO),
    "LogLoss": sk.log_loss,
    "Brier": sk.brier_score_loss,
}
REGRESSION = {"MSE": sk.mean_squared_error, "MAE": sk.mean_absolute_error, "R2": sk.r2_score}
ORACLES = {"binary": BINARY, "multiclass": MULTICLASS, "regression": REGRESSION}


def sample(task, rng, n=300):
    if task == "regression":
        return 1e6 + rng.normal(size=n), 1e6 + rng.normal(size=n)
    if task == "binary":
        # Rounding makes ties, and the edge cases 0, 0.5 and 1.
        return rng.integers(2, size=n), rng.random(n).round(1)
    return rng.integers(4, size=n), rng.dirichlet(np.ones(4), n)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("task", "metric"), [(t, m) for t, own in ORACLES.items() for m in own])
def test_each_group_scores_as_in_scikit_learn(task, metric, weighted):
    rng = np.random.default_rng(0)
    y, f = sample(task, rng)
    weight = rng.integers(0, 4, len(y)) * 0.7 if weighted else np.ones(len(y))
    codes = rng.choice([0, 1, 3], len(y))

    found = group_scorer(metric, y, f, weight if weighted else None)(codes, 4)

    for code in (0, 1, 3):
        own = codes == code
        expected = ORACLES[task][metric](y[own], f[own], sample_weight=weight[own])
        assert found[code] == pytest.approx(expected, abs=1e-9)
    assert np.isnan(found[2])


@pytest.mark.parametrize(
    ("metric", "y", "f"),
    [
        ("AUC", [1, 1], [0.2, 0.9]),
        ("Precision", [0, 1], [0.2, 0.5]),
        ("Recall", [0, 0], [0.2, 0.9]),
        ("F1", [0, 0], [0.2, 0.3]),
        ("R2", [0.1, 0.1, 0.1], [0.2, 0.3, 0.4]),
        ("MSE", [], []),
        ("AUC", [], []),
    ],
)
def test_an_undefined_figure_is_nan_without_a_warning(metric, y, f):
    with warnings.catch_warnings(action="error"):
        assert np.isnan(score(metric, np.array(y), np.array(f)))


SCORES = st.sampled_from([0.0, 0.25, 0.5, np.nextafter(0.5, 1), 1.0]) | st.floats(0, 1)


@pytest.mark.parametrize("kernel_rows", [0, 10**9], ids=["compiled", "numpy"])
@given(st.lists(st.tuples(st.booleans(), SCORES, st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_auc_counts_pairs(kernel_rows, rows):
    y, f, weight, codes = map(np.array, zip(*rows, strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(auc, "KERNEL_ROWS", kernel_rows)
        found = group_scorer("AUC", y, f, weight.astype(float))(codes, 3)

    for code in range(3):
        own = [row for row in rows if row[3] == code]
        pairs = [(a, b) for a in own for b in own if a[0] and not b[0]]
        total = sum(a[2] * b[2] for a, b in pairs)
        won = sum(a[2] * b[2] * (0.5 if a[1] == b[1] else a[1] > b[1]) for a, b in pairs)
        assert found[code] == pytest.approx(won / total if total else np.nan, nan_ok=True)


def test_direction_ties_and_nan():
    values = [0.5, 0.5 + 1e-13, 0.6, 0.4, np.nan]

    assert is_worse("MSE", values, 0.5).tolist() == [False, False, True, False, False]
    assert is_worse("Coverage", values, 0.5).tolist() == [False, False, False, True, False]
    assert order_by_badness("AUC", values).tolist() == [3, 0, 1, 2, 4]
    assert order_by_badness("Width", values).tolist() == [2, 1, 0, 3, 4]
