"""Make the pages for a scorecard and for a claims model, each with one command, and time them.

    python benchmarks/model_page.py TAIWAN_CSV FOLDER

The scorecard is fitted to I-Cheng Yeh's Default of Credit Card Clients (UCI, CC BY 4.0). The claims
are simulated, with a rise among old drivers that the tariff leaves out.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler

AMOUNTS = ["LIMIT_BAL", "BILL_AMT1", "PAY_AMT1", "PAY_AMT2", "PAY_AMT3"]
CODES = ["PAY_0", "PAY_2", "PAY_3", "PAY_5", "EDUCATION"]
MASTER_SCALE = [0, 0.08, 0.11, 0.15, 0.2, 0.35, 0.6, 1]
BOOSTER = """from lightgbm import LGBMRegressor

model = LGBMRegressor(objective="poisson", num_leaves=5, min_child_samples=200, verbose=-1)
"""


def scorecard(source: Path, folder: Path) -> str:
    """Save a binned logistic scorecard and its tables, and return the command's options."""
    clients = pd.read_csv(source).rename(columns={"default payment next month": "default"})
    train, test = train_test_split(clients, test_size=0.3, random_state=0, stratify=clients.default)
    bins = make_column_transformer(
        (KBinsDiscretizer(5), AMOUNTS),
        (OneHotEncoder(min_frequency=100, handle_unknown="infrequent_if_exist"), CODES),
    )
    model = make_pipeline(bins, LogisticRegression(max_iter=1000))
    # Tied amounts leave some bins empty, and those are dropped.
    with warnings.catch_warnings(action="ignore"):
        model.fit(train[AMOUNTS + CODES], train.default)
    grade = pd.cut(model.predict_proba(test)[:, 1], MASTER_SCALE, labels=list("ABCDEFG"))
    save(folder, model, train, test.assign(grade=grade))
    return (
        "--target default --drop ID --grade grade --monotone LIMIT_BAL=-1 --monotone PAY_0=1 "
        "--protected SEX --favorable-label 0 --challenger LightGBM=lightgbm:LGBMClassifier"
    )


def tariff(folder: Path, n: int = 100_000) -> str:
    """Save a Poisson tariff and its tables, and return the command's options."""
    rng = np.random.default_rng(0)
    policies = pd.DataFrame(
        {
            "driver_age": 18 + (70 * rng.beta(2, 3, n)).astype(int),
            "bonus_malus": 50 + rng.geometric(0.08, n),
            "power": rng.integers(4, 13, n),
            "area": rng.choice(["rural", "town", "city"], n),
            "years": rng.uniform(0.05, 1.6, n).clip(max=1).round(2),
        }
    )
    age, area = policies.driver_age, policies.area.map({"rural": -0.2, "town": 0, "city": 0.3})
    risk = 0.02 * policies.bonus_malus + 0.04 * policies.power - 0.012 * age + 0.7 * (age > 65)
    policies["claims"] = rng.poisson(policies.years * np.exp(risk + area - 3.4))
    train, test = train_test_split(policies, test_size=0.3, random_state=0)
    numbers = ["driver_age", "bonus_malus", "power"]
    factors = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), ["area"]))
    model = make_pipeline(factors, PoissonRegressor(alpha=1e-6)).fit(
        train[[*numbers, "area"]],
        train.claims / train.years,
        poissonregressor__sample_weight=train.years,
    )
    save(folder, model, train, test)
    (folder / "booster.py").write_text(BOOSTER)
    return (
        "--target claims --exposure years --monotone bonus_malus=1 "
        "--challenger LightGBM=booster.py:model"
    )


def save(folder: Path, model: object, train: pd.DataFrame, test: pd.DataFrame) -> None:
    """Write the files that a validator would be handed."""
    folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, folder / "model.joblib")
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)


def make_page(folder: Path, name: str, options: str) -> None:
    """Run the command in a folder, and print its time and the page's size."""
    page = folder / "page.html"
    page.unlink(missing_ok=True)
    arguments = f"train.csv test.csv --model model.joblib {options} --html {page.name}".split()
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "seatrial", "model", *arguments, "--name", name],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode > 1 or not page.exists():
        sys.exit(done.stderr)
    print(f"{page}: {time.perf_counter() - start:.1f} s, {page.stat().st_size / 1000:.0f} KB")


def main() -> None:
    """Make both pages. The targets are 20 s and 500 KB."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taiwan", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    cards, motor = given.folder / "scorecard", given.folder / "claims"
    make_page(cards, "credit card PD scorecard", scorecard(given.taiwan, cards))
    make_page(motor, "motor claim frequency", tariff(motor))


if __name__ == "__main__":
    main()
