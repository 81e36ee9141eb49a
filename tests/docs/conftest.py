"""The files that the manual's commands name, made from seeded noise."""

import shutil
import sys
import webbrowser
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression


def write_loans(folder, rng, n=1_200):
    loans = pd.DataFrame({"income": rng.normal(size=n), "exper": rng.integers(0, 30, n)})
    risk = 1 / (1 + np.exp(1 + 1.5 * loans["income"]))
    loans["default"] = rng.binomial(1, risk)
    sex = rng.choice(["F", "M"], n)

    train, test = loans.assign(sex=sex)[: n // 2], loans.assign(sex=sex)[n // 2 :]
    model = LogisticRegression().fit(train[["income", "exper"]], train["default"])
    joblib.dump(model, folder / "model.joblib")
    train.to_csv(folder / "train.csv", index=False)
    graded = test.assign(grade=pd.qcut(risk[n // 2 :], 4, labels=list("ABCD")))
    graded.to_csv(folder / "test.csv", index=False)
    loans.assign(SEX=sex).to_csv(folder / "loans.csv", index_label="ID")
    (folder / "months").mkdir()
    for month in ("2024-01", "2024-02"):
        test.assign(date=f"{month}-15").to_csv(folder / "months" / f"{month}.csv", index=False)
    loans.assign(score=risk).to_csv(folder / "scored.csv", index=False)
    loans.assign(score=risk, sex=sex).to_parquet(folder / "loans", partition_cols=["sex"])


def write_prices(folder, rng):
    days = pd.bdate_range("2015-01-01", periods=1_000, name="Date")
    prices = 100 * np.exp(
        pd.DataFrame(rng.normal(0, 0.01, (len(days), 2)), days, ["SPY", "QQQ"]).cumsum()
    )
    prices[:200].to_csv(folder / "prices.csv")
    for ticker in prices:
        prices[ticker].rename("Close").to_csv(folder / f"{ticker}.csv")


def write_returns(folder, rng):
    months = pd.date_range("2010-01-31", periods=96, freq="ME", name="date")
    returns = pd.DataFrame(rng.normal(0.005, 0.04, (len(months), 3)), months, ["A", "B", "C"])
    returns.to_csv(folder / "returns.csv")
    (100 * returns).assign(RF=0.2).to_csv(folder / "factors.csv")
    spread = pd.Series(rng.normal(size=len(months) + 1), months.union([pd.Timestamp("2009-12-31")]))
    spread.rename("spread").to_csv(folder / "macro.csv", index_label="date")
    stocks = returns.rename_axis(columns="ticker").stack().to_frame("ret")
    stocks.assign(book_to_market=rng.lognormal(size=len(stocks))).to_csv(folder / "stocks.csv")


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    shutil.copytree(Path(__file__).with_name("stand_ins"), folder, dirs_exist_ok=True)
    for write in (write_loans, write_prices, write_returns):
        write(folder, np.random.default_rng(0))
    return folder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, away from the developer's store and browser."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(webbrowser, "open", lambda *arguments: True)
    return tmp_path
