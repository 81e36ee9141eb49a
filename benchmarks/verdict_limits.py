"""How often each check passes a fault that is just at its limit. The target is at most 10%.

    python benchmarks/verdict_limits.py [--runs 100] [--only CHECK ...] [--jobs 2]

Every figure is seeded, and none depends on the machine.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from verdict_errors import Formula, draw

from seatrial._verdict.declaration import declaration_of
from seatrial.tabular import _checks

SIZES = (60, 200, 600, 2_000, 6_000)
UNSET = "protected reference favorable_label positive_label cutoff weight time group task".split()


def in_quarter(X):
    return X.z > special.ndtri(0.75)


def in_a_quarter(factor):
    return lambda X: np.where(in_quarter(X), factor, 1)


def scaled(kind, factor):
    def make(n, rng):
        test, model = draw(kind, n, rng, factor)
        task = "classification" if kind.endswith("event") else "regression"
        return model, None, test, {"task": task}

    return make


def normal(model=lambda X: X.x, test=lambda t: t.y, train=None):
    """Return a maker of trials in which y is x plus noise, but for the changes that are given."""

    def make(n, rng):
        first, second = (draw("normal", n, rng)[0] for _ in range(2))
        return Formula(model), train and train(first), second.assign(y=test), {}

    return make


def unequal(n, rng):
    test = draw("normal", n, rng)[0].assign(sex=np.resize(["f", "m"], n))
    test["x"] += np.where(test.sex == "f", special.ndtri(0.4), 0)
    test["y"] = (rng.random(n) < special.expit(test.x)).astype(int)
    options = {"protected": "sex", "favorable_label": 1}
    return Formula(lambda X: special.expit(X.x)), None, test, options


def rippled(X):
    return X.x + 0.35**0.5 * np.sin(80 * X.z)


def dated(make):
    """Let z tell the month, so that its last quarter is the year's."""

    def make_dated(n, rng):
        model, train, test, options = make(n, rng)
        test["month"] = np.ceil(12 * special.ndtr(test.z))
        return model, train, test, options | {"time": "month"}

    return make_dated


def with_gaps(in_train, in_test):
    def make(n, rng):
        (train, model), (test, _) = (draw("normal", n, rng) for _ in range(2))
        for rows, share in ((train, in_train), (test, in_test)):
            rows["z"] = rows.z.mask(rng.random(n) < share)
        return model, train, test, {}

    return make


def telling(n, rng):
    (train, model), (test, _) = (draw("15% event", n, rng) for _ in range(2))
    for rows in (train, test):
        rows["z"] += 2**0.5 * special.ndtri(0.99) * rows.y
    return model, train, test, {"task": "classification"}


def copied(n, rng):
    (train, model), (test, _) = (draw("normal", n, rng) for _ in range(2))
    return model, train, test.mask(pd.Series(rng.random(n) < 0.05), train, axis=0), {}


def faded(t):
    """Halve the rank correlation in a quarter of the rows, from 0.69."""
    return np.where(in_quarter(t), 0.508 * t.x + 1.32 * (t.y - t.x), t.y)


def stepped(t):
    """Add a step whose variance is half of what a fit to both sides explains."""
    return t.y + 1.543 * ((t.z > special.ndtri(0.6)) - 0.4)


# The target's variance is 2, or 2 + 3 b² / 16 with a bias of b in a quarter of the rows.
AT_LIMIT = [
    ("beats_baseline", "no skill", normal(lambda X: 2 * X.x)),
    (
        "overfit",
        "a gap of 0.1",
        normal(train=lambda t: t.assign(y=t.x + (t.y - t.x) * (2 / 3) ** 0.5)),
    ),
    ("calibration", "1.25 times the events", scaled("15% event", 1.25)),
    ("calibration", "0.8 times the events", scaled("15% event", 0.8)),
    ("calibration", "1.25 times the claim costs", scaled("claim costs", 1.25)),
    ("calibration", "0.25 standard deviations", normal(lambda X: X.x + 0.25 * 2**0.5)),
    (
        "weak_slices",
        "1.5 times the events",
        scaled("15% event", in_a_quarter(1.5)),
    ),
    (
        "weak_slices",
        "0.67 times the events",
        scaled("15% event", in_a_quarter(2 / 3)),
    ),
    ("weak_slices", "0.5 standard deviations", normal(test=lambda t: t.y + 0.716 * in_quarter(t))),
    ("robustness", "a cost of 0.3", normal(rippled, lambda t: t.y - t.x + rippled(t))),
    (
        "coverage",
        "80% covered",
        normal(test=lambda t: t.x + (t.y - t.x) * np.where(in_quarter(t), 1.431, 1)),
    ),
    ("fairness", "a ratio of 0.8", unequal),
    ("drift", "PSI of 0.25", normal(train=lambda t: t.assign(z=t.z + 0.51))),
    ("data_quality", "5% missing, from none", with_gaps(0, 0.05)),
    ("data_quality", "15% missing, from 10%", with_gaps(0.1, 0.15)),
    (
        "concept_drift",
        "0.5, in the level",
        normal(test=lambda t: t.y + 0.5**0.5, train=lambda t: t),
    ),
    ("concept_drift", "0.5, in a column", normal(test=stepped, train=lambda t: t)),
    ("stability", "half the skill lost", dated(normal(test=faded))),
    ("stability", "1.5 times the events", dated(scaled("15% event", in_a_quarter(1.5)))),
    ("target_leakage", "an AUC of 0.99", telling),
    ("train_test_overlap", "5% copied", copied),
]


def passes(row, n_test, seed):
    """Run the one check alone, which takes a twentieth of a whole verdict's time."""
    name, _, make = AT_LIMIT[row]
    model, train, test, options = make(n_test, np.random.default_rng([seed, n_test, row]))
    if test.y.nunique() == 1:
        return False
    options = dict.fromkeys(UNSET) | options
    case = _checks.build_case(model, train, test, target="y", random_state=seed, **options)
    check = getattr(_checks, name)
    limit = declaration_of(check).limit
    return check(case, limit(case) if callable(limit) else limit).status in ("pass", "skip")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", choices={name for name, *_ in AT_LIMIT}, nargs="+")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    pool, seeds = Parallel(arguments.jobs), range(arguments.runs)
    print("| Check | Fault at its limit |", " | ".join(f"{n:,} rows" for n in SIZES), "|")
    print("|---|---|" + "---|" * len(SIZES))
    for row, (name, fault, _) in enumerate(AT_LIMIT):
        if name in (arguments.only or [name]):
            rates = [np.mean(pool(delayed(passes)(row, n, s) for s in seeds)) for n in SIZES]
            print(f"| `{name}` | {fault} |", " | ".join(f"{p:.0%}" for p in rates), "|", flush=True)


if __name__ == "__main__":
    main()
