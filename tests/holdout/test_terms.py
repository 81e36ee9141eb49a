"""What `validate_strategy` makes of its options, and what it records."""

import numpy as np
import pandas as pd
import pytest

from seatrial.holdout import validate_strategy
from seatrial.holdout.synthetic import MomentumRule

DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.fixture
def validate(walk):
    def run(panel=None, **options):
        panel = {"a": walk(0, 30)} if panel is None else panel
        return validate_strategy(MomentumRule(2), panel, **{"probe_calls": 0, **options})

    return run


def test_the_default_report_has_its_checks_and_the_documented_limits(validate):
    report = validate(fees=None)

    assert (report.subject, report.name) == ("strategy", "MomentumRule")
    assert [check.name for check in report] == (
        "causality parameter_budget test_sharpe_positive sharpe_retention luck selection "
        "beats_holding hindsight tradeability price_quality solvency tiny_trades duplicates "
        "opening_fees"
    ).split()
    assert "error" not in [check.status for check in report]
    assert report.provenance["changed_limits"] == {}
    assert report.provenance["options"]["trials"] == 1
    assert report.provenance["limits"] == {
        "parameter_budget": {"fail": 50},
        "test_sharpe_positive": {"fail": 2 / 3},
        "sharpe_retention": {"fail": 0.5},
        "luck": {"fail": 0.05},
        "selection": {"warn": 0.5},
        "beats_holding": {"warn": 0.05},
        "hindsight": {"warn": 3, "fail": 6},
        "tradeability": {"warn": 0.5},
        "tiny_trades": {"warn": 0.1},
        "opening_fees": {"warn": 0.05},
    }


def test_the_rule_and_every_option_are_recorded(validate, make_settings):
    options = vars(make_settings(train_fraction=0.6, fees=0.01)) | {"probe_calls": 2, "trials": 7}

    report = validate(name="trend", allow_large_train=True, **options)

    assert report.name == "trend"
    assert report.provenance["options"] == options
    assert report.provenance["strategy"]["parameters"] == {"lookback": "2"}
    assert report["luck"].evidence["trials"] == 7
    assert report["causality"].evidence["probe_calls"] == {"a": 2}


def test_a_limit_outranks_the_option_of_the_same_meaning(validate):
    limits = {"parameter_budget": (900, 1)}

    report = validate(limits=limits, min_trades_per_parameter=800, min_sharpe_retention=0.9)

    assert report["parameter_budget"].status == "warn"
    assert report.provenance["options"]["min_trades_per_parameter"] == 1
    assert report.provenance["changed_limits"] == {
        "parameter_budget": {"default": {"fail": 50}, "used": {"warn": 900, "fail": 1}},
        "sharpe_retention": {"default": {"fail": 0.5}, "used": {"fail": 0.9}},
    }


def test_an_alarm_can_be_waived(validate):
    assert validate(waive={"parameter_budget": "A sketch."})["parameter_budget"].status == "waived"


@pytest.mark.parametrize(
    ("options", "error", "opening"),
    [
        ({"trials": 0}, ValueError, "trials=0"),
        ({"n_jobs": 0}, ValueError, "n_jobs=0"),
        ({"train_fraction": 0.6}, ValueError, "train_fraction=0.6"),
        ({"slip": 1, "fee": 1}, TypeError, "There is no option 'fee'. Choose from n_periods, "),
        ({"min_sharpe_retention": "high"}, TypeError, "min_sharpe_retention='high'"),
        ({"limits": 0.01}, TypeError, "limits=0.01 must be a mapping"),
        ({"limits": {"luck": 1}}, ValueError, "limits['luck']=1.0 must be a number in (0, 1)"),
        ({"limits": {"beats_holding": 0}}, ValueError, "limits['beats_holding']=0.0 must"),
        ({"limits": {"solvency": 1}}, ValueError, "limits names 'solvency'"),
    ],
)
def test_a_bad_option_is_named(validate, refusal, options, error, opening):
    assert refusal(validate, error=error, **options).startswith(opening)


def test_dated_prices_are_recorded_with_their_span_and_gaps(validate, walk):
    frame = pd.DataFrame({"late": walk(0, 40), "early": walk(1, 40)}, DAYS)
    frame.iloc[[0, 1, 20], 0] = frame.iloc[-3:, 1] = np.nan

    provenance = validate(frame).provenance

    assert {key: value for key, value in provenance["data"].items() if key != "sha256"} == {
        "instruments": ["late", "early"],
        "rows": 74,
        "clock": "the index",
        "first_date": "2024-01-01",
        "last_date": "2024-02-09",
        "empty_dates_dropped": {"late": 1},
    }
    assert provenance["notes"] == [
        "Dropped 1 empty date of 'late'; positions are held across them."
    ]


def test_undated_prices_are_recorded_by_a_digest_of_their_values(validate, walk):
    one, same, other = (validate({"a": walk(seed, 30)}).provenance["data"] for seed in (0, 0, 1))

    assert set(one) == {"instruments", "rows", "sha256", "clock"}
    assert one["sha256"] == same["sha256"] != other["sha256"]
