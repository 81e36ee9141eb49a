"""A book of loans whose scores are the true chances of default."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from seatrial import Predictions, monitor_model


def make_loans(seed, first="2024-01", n_months=6, rows=3_000):
    rng = np.random.default_rng(seed)
    months = pd.date_range(first, periods=n_months, freq="MS").repeat(rows)
    n = len(months)
    loans = pd.DataFrame(
        {
            "day": months + pd.to_timedelta(rng.integers(28, size=n), unit="D"),
            "risk": rng.normal(size=n),
            "income": rng.lognormal(10, 0.5, n),
            "region": rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2]),
            "sex": rng.choice(["F", "M"], n),
        }
    )
    loans["pd"] = expit(1.2 * loans["risk"] - 1.2)
    return loans.assign(default=rng.binomial(1, loans["pd"]).astype(float))


@pytest.fixture
def loans():
    return make_loans


@pytest.fixture
def baseline():
    return make_loans(0, "2023-10", 3).astype({"default": int})


@pytest.fixture
def current():
    return make_loans(1)


@pytest.fixture
def month(current):
    return current["day"].dt.strftime("%Y-%m")


@pytest.fixture
def monitor(baseline):
    def run(current, model=None, baseline=baseline, **options):
        options = {"time": "day", "target": "default", **options}
        return monitor_model(model or Predictions("pd"), baseline, current, **options)

    return run


@pytest.fixture
def found():
    """Return the keys of a report's findings of some statuses, by check."""

    def keys(report, *statuses):
        assert "error" not in {check.status for check in report}, report
        wanted = statuses or ("warn", "fail")
        own = {x.name: [f.key for f in x.findings if f.status in wanted] for x in report}
        return {name: each for name, each in own.items() if each}

    return keys
