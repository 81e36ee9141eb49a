"""How often the checks alarm on true models, give them a clean pass, and name a defect.

    python benchmarks/verdict_errors.py [--sound 600] [--clean 100] [--planted 20] [--jobs 2]

Each number is the runs of one table, and 0 leaves it out.

Every figure is seeded, and none depends on the machine.
"""

import argparse
import collections
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import seatrial

ALARMS = ("warn", "fail", "error")


@dataclass
class TrueMean:
    """A population, and the model that knows its mean exactly."""

    task: str
    coefficients: np.ndarray  # of shape (n_numeric + 1, n_outputs)
    intercept: np.ndarray

    @property
    def feature_names_in_(self):
        return [*(f"x{i}" for i in range(len(self.coefficients) - 1)), "region"]

    def margin(self, X):
        numbers = X[self.feature_names_in_[:-1]].to_numpy(float)
        terms = np.column_stack([np.nan_to_num(np.arcsinh(numbers)), X["region"] == "north"])
        return terms @ self.coefficients + self.intercept

    def predict(self, X):
        margin = self.margin(X)
        if self.task == "multiclass":
            return special.softmax(margin, axis=1)
        return margin[:, 0] if self.task == "regression" else special.expit(margin[:, 0])

    def features(self, n, rng):
        kinds = [
            lambda: rng.normal(size=n),
            lambda: rng.lognormal(size=n) - 1,
            lambda: rng.uniform(-2, 2, n),
            lambda: rng.poisson(1.5, n) - 1,
            lambda: np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        ]
        X = pd.DataFrame(
            {name: kinds[i % 5]() for i, name in enumerate(self.feature_names_in_[:-1])}
        )
        X["region"] = rng.choice(["north", "south", "east", "isles"], n, p=[0.4, 0.35, 0.22, 0.03])
        X["sex"] = rng.choice(["f", "m"], n)
        return X

    def outcomes(self, mean, rng, heavy_tails=False):
        if self.task == "regression":
            return mean + (
                rng.standard_t(5, len(mean)) * 0.77 if heavy_tails else rng.normal(size=len(mean))
            )
        if self.task == "binary":
            return (rng.random(len(mean)) < mean).astype(int)
        return (rng.random((len(mean), 1)) > mean.cumsum(axis=1)[:, :-1]).sum(axis=1)

    def table(self, n, rng, heavy_tails=False):
        X = self.features(n, rng)
        return X.assign(y=self.outcomes(self.predict(X), rng, heavy_tails))


def population(task, rng, *, n_numeric=6, strength=1.5, base_rate=0.3):
    n_outputs = rng.integers(3, 6) if task == "multiclass" else 1
    coefficients = rng.uniform(0.5, 1, (n_numeric + 1, n_outputs)) * rng.choice(
        [-1, 1], (n_numeric + 1, n_outputs)
    )
    world = TrueMean(task, coefficients, np.zeros(n_outputs))
    margin = world.margin(world.features(4000, rng))
    world.coefficients *= strength / margin.std(axis=0)
    world.intercept = rng.normal(0, 0.5, n_outputs) - strength * margin.mean(axis=0) / margin.std(
        axis=0
    )
    if task == "binary":
        world.intercept += special.logit(base_rate) * np.sqrt(1 + strength**2 / 3)
    return world


def sound_trial(seed):
    """Try one well-specified model: true mean, even noise, detectable skill, no gap by group."""
    rng = np.random.default_rng(seed)
    task = ("regression", "binary", "binary", "multiclass")[seed % 4]
    base_rate = rng.choice([0.5, 0.3, 0.1, 0.03])
    world = population(
        task,
        rng,
        n_numeric=rng.integers(3, 21),
        strength=rng.uniform(1.2, 2.2),
        base_rate=base_rate,
    )
    # Skill is detectable in 150 rows of a regression, or with 100 events.
    fewest = {"regression": 150, "binary": 100 / base_rate, "multiclass": 300}[task]
    n_test = int(fewest * (20_000 / fewest) ** rng.random())
    n_train, heavy_tails = int(n_test * rng.uniform(1, 4)), rng.random() < 0.3
    table, options = world.table(n_train + n_test, rng, heavy_tails), {}
    design = rng.choice(["plain", "weight", "time", "group"], p=[0.55, 0.15, 0.15, 0.15])
    if design != "plain":
        columns = {"weight": rng.uniform(0.5, 2, len(table)), "time": np.arange(len(table)) // 3}
        table[design] = columns.get(design, np.arange(len(table)) // 5)
        options[str(design)] = design
    report = seatrial.validate_model(
        world,
        table[:n_train],
        table[n_train:],
        target="y",
        protected="sex",
        random_state=seed,
        **options,
    )
    return task, [(check.name, check.status.value) for check in report if check.status in ALARMS]


@dataclass
class Altered:
    """The true model with its predictions passed through `alter(predictions, X)`."""

    world: TrueMean
    alter: object
    extra: tuple = ()

    @property
    def feature_names_in_(self):
        return [*self.world.feature_names_in_, *self.extra]

    def predict(self, X):
        return self.alter(self.world.predict(X), X)


def plant(defect, world, train, test, rng):
    """Return the model and the tables, with one defect."""
    unchanged = Altered(world, lambda f, X: f)
    match defect:
        case "beats_baseline":
            return (
                Altered(world, lambda f, X: train.y.mean() + 0.1 * np.cos(40 * X.x2.to_numpy())),
                train,
                test,
            )
        case "overfit":
            train = train.assign(y=train.y - 0.7 * (train.y - world.predict(train)))
        case "calibration":
            return Altered(world, lambda f, X: special.expit(special.logit(f) + 0.7)), train, test
        case "weak_slices":
            return (
                Altered(world, lambda f, X: f + 0.6 * train.y.std() * (X.x2.to_numpy() > 1)),
                train,
                test,
            )
        case "robustness":
            return Altered(world, lambda f, X: f + 0.6 * np.sin(60 * X.x0.to_numpy())), *(
                part.assign(y=part.y + 0.6 * np.sin(60 * part.x0)) for part in (train, test)
            )
        case "coverage":
            train, test = (
                part.assign(y=part.y + 2 * (part.y - world.predict(part)) * (part.x2 > 1))
                for part in (train, test)
            )
        case "fairness":
            selected = world.predict(test) > 0.5
            test = test.assign(
                sex=np.where(rng.random(len(test)) < np.where(selected, 0.35, 0.55), "f", "m")
            )
        case "drift":
            test = test.assign(x0=test.x0 + 0.5)
            test = test.assign(y=world.outcomes(world.predict(test), rng))
        case "target_leakage":
            train, test = (
                part.assign(paid=part.y + 0.15 * rng.normal(size=len(part)))
                for part in (train, test)
            )
            return replace(unchanged, extra=("paid",)), train, test
        case "train_test_overlap":
            test = pd.concat([test, train[: len(test) // 30]])
        case "identifier_feature":
            serial = rng.permutation(len(train) + len(test))
            train, test = (
                train.assign(row=serial[: len(train)]),
                test.assign(row=serial[len(train) :]),
            )
            return replace(unchanged, extra=("row",)), train, test
        case "deterministic":
            return Altered(world, lambda f, X: f + rng.normal(0, 1e-3, len(f))), train, test
    return unchanged, train, test


DEFECTS = {
    "beats_baseline": "predictions unrelated to the target",
    "overfit": "train errors 70% smaller than test errors",
    "calibration": "odds doubled",
    "weak_slices": "a bias of 0.6 standard deviations in a quarter of one feature",
    "robustness": "a fast ripple in one feature",
    "coverage": "noise tripled in a quarter of one feature",
    "fairness": "a selection ratio near 0.55",
    "drift": "one feature shifted by half a standard deviation",
    "target_leakage": "a feature that is the target plus 8% noise",
    "train_test_overlap": "3% of test rows copied from train",
    "identifier_feature": "a shuffled row number",
    "deterministic": "unseeded noise of 0.001",
}
SIZES = (300, 1_000, 10_000)


def planted_trial(defect, n_test, seed):
    rng = np.random.default_rng([seed, n_test])
    world = population("binary" if defect in ("calibration", "fairness") else "regression", rng)
    model, train, test = plant(
        defect, world, world.table(2 * n_test, rng), world.table(n_test, rng), rng
    )
    report = seatrial.validate_model(
        model, train, test, target="y", protected="sex", random_state=seed
    )
    return report[defect].status in ("warn", "fail")


class Formula:
    """A model that is a function of some columns."""

    def __init__(self, function, columns=("x", "z")):
        self.function, self.feature_names_in_ = function, list(columns)

    def predict(self, X):
        return np.asarray(self.function(X))


def draw(kind, n, rng, factor=1.0):
    """Return rows and their true model. `factor` multiplies the mean, or gives it for the rows."""
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    function = {
        "normal": lambda X: X.x,
        "15% event": lambda X: special.expit(-1.85 + 0.6 * X.x),
        "0.1% event": lambda X: special.expit(-7.4 + X.x),
        "claim counts": lambda X: 0.1 * np.exp(0.5 * X.x),
        "claim costs": lambda X: 0.1 * np.exp(0.5 * X.x) * 1500,
    }[kind]
    mean = function(X) * (factor(X) if callable(factor) else factor)
    if kind == "normal":
        return X.assign(y=mean + rng.normal(size=n)), Formula(function)
    if kind.endswith("event"):
        return X.assign(y=(rng.random(n) < mean).astype(int)), Formula(function)
    if kind == "claim counts":
        X["years"] = rng.uniform(0.02, 1, n)
        return X.assign(y=rng.poisson(mean * X.years)), Formula(function)
    sizes = 1500 * rng.lognormal(-0.72, 1.2, n)
    return X.assign(y=rng.poisson(mean / 1500) * sizes), Formula(function)


def true_trial(kind, n_test, seed):
    """Return each check's status on a true model."""
    rng = np.random.default_rng([seed, n_test])
    if kind == "15% event, 7 features":
        model = population("binary", rng, strength=rng.uniform(0.8, 2), base_rate=0.15)
        train, test = model.table(2 * n_test, rng), model.table(n_test, rng)
    else:
        (train, model), (test, _) = (draw(kind, n_test, rng) for _ in range(2))
    options = {"claim counts": {"exposure": "years"}, "claim costs": {"task": "regression"}}
    task = options.get(kind, {"task": "classification"})
    try:
        report = seatrial.validate_model(model, train, test, target="y", random_state=seed, **task)
    except ValueError:  # Not one event or claim in either table.
        return {"beats_baseline": "skip"}
    return {check.name: check.status.value for check in report}


TRUE_MODELS = [
    ("15% event, 7 features", 10_000),
    ("15% event", 60),
    ("15% event", 600),
    ("0.1% event", 100_000),
    ("claim counts", 20_000),
    ("claim costs", 300),
    ("claim costs", 3_000),
    ("claim costs", 30_000),
]


def print_true_models(pool, n_runs):
    print("| True model | Test rows | Clean pass | Any alarm | Beats the baseline | Not clean |")
    print("|---|---|---|---|---|---|")
    for kind, n_test in TRUE_MODELS:
        trials = pool(delayed(true_trial)(kind, n_test, seed) for seed in range(n_runs))
        clean = np.mean([set(each.values()) <= {"pass", "skip"} for each in trials])
        alarmed = np.mean([not set(each.values()).isdisjoint(ALARMS) for each in trials])
        beats = np.mean([each["beats_baseline"] == "pass" for each in trials])
        causes = collections.Counter(
            item for each in trials for item in each.items() if item[1] not in ("pass", "skip")
        )
        told = ", ".join(f"{name} {status} {n}" for (name, status), n in causes.most_common())
        print(f"| {kind} | {n_test:,} | {clean:.0%} | {alarmed:.0%} | {beats:.0%} | {told} |")
    print()


def print_sound(pool, n_runs):
    trials = pool(delayed(sound_trial)(seed) for seed in range(n_runs))
    print("| Sound models | Tried | With any alarm |\n|---|---|---|")
    for task in ("regression", "binary", "multiclass", "all"):
        alarmed = [bool(alarms) for kind, alarms in trials if task in (kind, "all")]
        print(f"| {task} | {len(alarmed)} | {sum(alarmed)} ({np.mean(alarmed):.1%}) |")
    causes = collections.Counter(alarm for _, alarms in trials for alarm in alarms)
    print("\nThe target is under 2%. Alarms:", dict(causes), "\n")


def print_planted(pool, n_runs):
    print("| Check | Planted defect |", " | ".join(f"{n:,} test rows" for n in SIZES), "|")
    print("|---|---|" + "---|" * len(SIZES))
    for defect, description in DEFECTS.items():
        seeds = range(n_runs)
        power = [
            np.mean(pool(delayed(planted_trial)(defect, n, seed) for seed in seeds)) for n in SIZES
        ]
        print(f"| `{defect}` | {description} |", " | ".join(f"{p:.0%}" for p in power), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sound", type=int, default=600)
    parser.add_argument("--clean", type=int, default=100)
    parser.add_argument("--planted", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    for table, n_runs in (
        (print_sound, arguments.sound),
        (print_true_models, arguments.clean),
        (print_planted, arguments.planted),
    ):
        if n_runs:
            table(Parallel(arguments.jobs), n_runs)


if __name__ == "__main__":
    main()
