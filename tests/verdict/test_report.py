import itertools
import math
import pickle

import pytest

from seatrial import Check, CheckFailed, Finding, Report, Status
from seatrial._verdict import Declaration, Summary, Trial, describe_object, fingerprint

WORST_FIRST = ["error", "fail", "warn", "waived", "pass", "skip"]


def report_of(*statuses):
    checks = tuple(Check(f"c{i}", status, f"detail {i}") for i, status in enumerate(statuses))
    return Report("model", "m", checks)


@pytest.mark.parametrize(("worse", "better"), list(itertools.combinations(WORST_FIRST, 2)))
def test_the_worst_status_is_the_verdict(worse, better):
    report = report_of(better, worse, better)

    assert report.status == worse
    assert report.passed is (worse not in ("error", "fail"))


@pytest.mark.parametrize("statuses", [(), ("skip", "skip")])
def test_testing_nothing_is_an_error(statuses):
    report = report_of(*statuses)

    assert report.status is Status.ERROR
    with pytest.raises(CheckFailed, match="Nothing was tested"):
        report.raise_for_status()


def test_raising_tells_the_alarms_and_spares_a_warning_unless_strict():
    report_of("warn", "pass").raise_for_status()
    report_of("waived", "pass").raise_for_status(strict=True)
    with pytest.raises(CheckFailed, match="detail 0") as caught:
        report_of("warn", "pass").raise_for_status(strict=True)
    assert "detail 1" not in str(caught.value)


def test_checks_are_found_by_name():
    report = report_of("pass", "warn")

    assert report["c1"].status is Status.WARN
    assert "c0" in report
    assert "c2" not in report
    with pytest.raises(KeyError, match=r"no check 'c2'\. It has c0, c1"):
        report["c2"]


def test_a_report_returns_whole_from_json_and_from_pickle(tmp_path):
    finding = Finding("AGE", Status.FAIL, "moved", 0.3, (0.2, math.inf), 0.25)
    check = Check("drift", Status.PASS, "", evidence={("a", 1): [0.5]}).with_findings([finding])
    report = Trial(
        "model", [Declaration("drift", keys=["AGE"])], waive={"drift:AGE": "known"}
    ).report([check], Summary("é"))

    report.save(tmp_path / "r.JSON")

    assert Report.load(tmp_path / "r.JSON") == report
    assert pickle.loads(pickle.dumps(report)) == report
    assert (report.to_dict()["status"], report.to_dict()["passed"]) == ("waived", True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1, "kind": "result"}', "does not hold a report"),
        ('{"format": 1, "kind": "report"}', "damaged"),
        ('{"format": 1, "kind": "report", "checks": [7]}', "damaged"),
    ],
)
def test_loading_anything_else_names_the_file(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)

    with pytest.raises(ValueError, match=rf"r\.json.*{message}"):
        Report.load(tmp_path / "r.json")


def test_an_unknown_extension_is_refused_before_writing(tmp_path):
    with pytest.raises(ValueError, match=r"'\.pdf' is not one of '\.html', '\.json', '\.xml'"):
        report_of("pass").save(tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


def test_a_fingerprint_follows_values_and_labels():
    import pandas as pd

    frame = pd.DataFrame({"a": [1.0, 2.0]})
    others = [frame + 1e-12, frame.rename(columns={"a": "b"}), frame[::-1], frame.set_axis([5, 6])]

    assert fingerprint(frame) == fingerprint(frame.copy())
    assert len({fingerprint(each) for each in [frame, *others]}) == 5
    assert fingerprint(others[-1], index=False) == fingerprint(frame, index=False)


def test_an_object_is_described_without_its_data_or_address():
    class Rule:
        def __init__(self):
            self.window, self.prices, self._secret = 20, [1.0, 2.0], "x"

    class Estimator:
        def get_params(self):
            return {"loss": lambda: 0}

    assert describe_object(Rule())["parameters"] == {"window": "20"}
    assert describe_object(report_of)["class"].endswith("test_report.report_of")
    assert "0x" not in describe_object(Estimator())["parameters"]["loss"]
