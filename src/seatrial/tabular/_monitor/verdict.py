"""The door: from a model, its baseline and its current rows to one report."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._errors import require_choice
from seatrial._frames import as_frame, require_columns
from seatrial._guard import guarded
from seatrial._intake import Part, ReadOptions, find_column
from seatrial._options import option
from seatrial._parallel import count_workers
from seatrial._references import describe_source
from seatrial._verdict import Checks, Limits, Report, Trial, Waivers
from seatrial.tabular._core.losses import LossArgument
from seatrial.tabular._core.model import score_columns
from seatrial.tabular._core.releases import Saved, kept_releases, with_releases
from seatrial.tabular._fitting.loading import load_with_releases
from seatrial.tabular._monitor import portrait
from seatrial.tabular._monitor.baseline import MonitorBaseline, read_baseline, unnamed_outcome
from seatrial.tabular._monitor.case import MonitorCase, Periods
from seatrial.tabular._monitor.drift import feature_drift, score_drift
from seatrial.tabular._monitor.fairness import fairness
from seatrial.tabular._monitor.files import like_baseline, open_baseline
from seatrial.tabular._monitor.outcomes import calibration, discrimination
from seatrial.tabular._monitor.periods import Calendar
from seatrial.tabular._monitor.quality import data_quality, score_key
from seatrial.tabular._monitor.scanning import ScanJob, find_parts, sum_frame, sum_parts
from seatrial.tabular._monitor.sums import Sums

_CHECKS = (score_drift, feature_drift, data_quality, fairness, discrimination, calibration)
# The words that open the key of a finding on a file.
_OF_PARTS = ("unreadable", "copy", "empty")
_PATHS = (str, os.PathLike)


@guarded
def monitor_model(
    model: Any,
    baseline: Any,
    current: Any,
    *,
    time: Hashable,
    target: Hashable | None = None,
    period: str = "month",
    protected: Hashable | Iterable[Hashable] | None = None,
    reference: Any = None,
    favorable_label: Any = None,
    positive_label: Any = None,
    cutoff: float | None = None,
    loss: LossArgument = None,
    exposure: Hashable | None = None,
    weight: Hashable | None = None,
    group: Hashable | None = None,
    special: Mapping[Hashable, Any] | None = None,
    drop: Hashable | Iterable[Hashable] = (),
    random_state: int = 0,
    task: str | None = None,
    name: str | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
    params: Mapping[str, Any] | None = None,
    trust: Sequence[str] = (),
    **table_options: Any,
) -> Report:
    """Judge a model period by period, against the rows on which it was validated.

    The current rows are scanned once, a batch at a time, so they need not fit in memory.

    Parameters
    ----------
    model : fitted model, Predictions, path or str
        A path or reference goes to `seatrial.models.load_model`, with `params` and `trust`.
    baseline : pandas or Polars data frame, or path
        Rows that the model was validated on, and not fitted on. It need not have `time`.
    current : data frame, path or list of paths
        Each path is a file, a folder or a pattern. Rows and files may come in any order.
    time : column name
        The date of each current row.
    target : column name, optional
        It may be missing in current rows whose outcome is not yet known. A period is judged on
        outcomes once 95% of them are.
    period : {"day", "week", "month", "quarter", "year"}, default="month"
    protected, reference, favorable_label, positive_label, cutoff, loss : optional
        As for `validate_model`.
    exposure, weight, group, special, random_state, task, name, checks, limits : optional
        As for `validate_model`.
    drop : column name or list of them, optional
        Columns of the baseline to leave out. With `Predictions`, all others count as features.
    waive : mapping, optional
        The reason for accepting a check, or its findings in a period, a column or both:
        ``"feature_drift:2024-09"``, ``"feature_drift:income"``, ``"feature_drift:2024-09 income"``.
    n_jobs : int, optional
        How many files, or batches of a frame, to scan at once. It does not change the result.
    **table_options
        Those of `seatrial.io.read_table`, for every file.

    Returns
    -------
    Report
        Each check's ``evidence["periods"]`` is a frame of its figures by period.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845, for the variance of the AUC.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from seatrial import Predictions, monitor_model
    >>> rng = np.random.default_rng(0)
    >>> days = pd.date_range("2024-01-01", "2024-06-30").repeat(100)
    >>> loans = pd.DataFrame({"day": days, "income": rng.normal(size=len(days))})
    >>> loans.loc[days >= "2024-05", "income"] -= 1
    >>> loans["pd"] = 1 / (1 + np.exp(1 + loans["income"]))
    >>> baseline, current = loans[days < "2024-03"], loans[days >= "2024-03"]
    >>> report = monitor_model(Predictions("pd"), baseline, current, time="day")
    >>> [finding.key for finding in report["feature_drift"].findings]
    ['2024-05 income']
    """
    calendar = Calendar(period)
    parts_of = partial(_parts_of, calendar)
    trial = Trial("monitor", _CHECKS, checks=checks, limits=limits, waive=waive, parts_of=parts_of)
    count_workers(n_jobs)
    if unknown := sorted(table_options.keys() - {field.name for field in fields(ReadOptions)}):
        raise TypeError(f"monitor_model() got an unexpected keyword argument {unknown[0]!r}")
    reading = ReadOptions(**table_options)
    options = {
        "time": time,
        "target": target,
        "protected": protected,
        "reference": reference,
        "favorable_label": favorable_label,
        "positive_label": positive_label,
        "cutoff": cutoff,
        "loss": loss,
        "exposure": exposure,
        "weight": weight,
        "group": group,
        "special": special,
    }
    parts = _parts(current)
    start, saved, provenance = Path.cwd(), list[Saved](), dict[str, Any]()
    if isinstance(model, _PATHS):
        source = str(model)
        model, saved = load_with_releases(source, params, trust)
        provenance["source"] = describe_source(source, start)
    elif params:
        raise ValueError(f"{option('params')} needs {option('model')} to name what takes it.")
    if isinstance(baseline, _PATHS):
        # The model's code may have left the folder.
        with contextlib.chdir(start):
            model, table, options = open_baseline(model, baseline, as_list(drop), reading, options)
        frame, provenance["files"] = table.frame, [table.provenance]
        dropped = [find_column(str(x), table.headings, argument="drop") for x in as_list(drop)]
    else:
        frame, dropped = _as_frame(baseline, time, "baseline"), as_list(drop)
        require_columns(frame, {"drop": dropped}, argument="the baseline")
    frame = frame.drop(columns=_spare(dropped, model, options), errors="ignore")
    base = read_baseline(model, frame, calendar, task=task, random_state=random_state, **options)
    _require_possible(waive, base, calendar)

    job = ScanJob(base.tally, calendar, options["time"], like_baseline(reading, base))
    if parts is None:
        frame = _as_frame(current, job.time, "current")
        needed = {x: [options[x]] for x in ("time", "weight", "exposure") if options[x] is not None}
        require_columns(frame, needed, argument="current")
        sums = sum_frame(job, frame, n_jobs)
    else:
        sums = sum_parts(job, parts, n_jobs)
        provenance["reading"] = {"parts": len(parts), "options": reading.given}
    _require_rows(sums, job.time)

    base = _less_outcome(base, sums)
    rows = base.case.test.frame
    before = Periods(base, base.tally(rows, np.zeros(len(rows), np.int64), "the baseline"), [0])
    case = MonitorCase(base, calendar, before, Periods(base, sums, calendar.span(sums.totals)))
    provenance |= {"dropped": dropped} if dropped else {}
    summarise = partial(portrait.summarise, name, {**options, "period": period}, provenance)
    report = trial.run(case, summarise, in_process=True)
    report = replace(report, sections=portrait.sections(case, report.checks[: len(_CHECKS)]))
    return with_releases(report, [*saved, *kept_releases(model)])


def _parts(current: Any) -> list[Part] | None:
    """Return the files of the current rows, or None if they are a frame."""
    if isinstance(current, _PATHS):
        return find_parts([current])
    if not isinstance(current, Iterable) or hasattr(current, "columns"):
        return None
    paths = list(current)
    if not paths or not all(isinstance(path, _PATHS) for path in paths):
        raise TypeError("current must be a data frame, a path, or a list of one or more paths.")
    return find_parts(paths)


def _as_frame(table: Any, time: Hashable, argument: str) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame) and time in table.index.names and time not in table:
        table = table.reset_index(level=[time])
    return as_frame(table, argument=argument)


def _spare(dropped: list[Any], model: Any, options: Mapping[str, Any]) -> list[Any]:
    """Return the columns to drop, but for those that have a role."""
    for name in dropped:
        if name in [options["target"], *score_columns(model)]:
            raise ValueError(f"{option('drop', name)} names a column that another option needs.")
    roles = [options[role] for role in ("time", "weight", "exposure", "group")]
    return [x for x in dropped if x not in [*roles, *as_list(options["protected"] or ())]]


def _require_rows(sums: Sums, time: Any) -> None:
    """Refuse a scan that has nothing to tell, with the reason."""
    if sums.totals:
        return
    if sums.unreadable:
        part, reason = min(sums.unreadable.items())
        raise ValueError(f"No current row could be read. {part}: " + reason + ".")
    dated = f" with a {option('time', time)}" if sums.undated else ""
    raise ValueError(f"The current table has no rows{dated}.")


def _less_outcome(base: MonitorBaseline, sums: Sums) -> MonitorBaseline:
    """Stop watching the baseline's outcome, which passes for a feature if no target is named."""
    tally, tables = base.tally, sums.tables(list(sums.totals))
    absent = [x.name for x in tally.features if not tables["faults", x.name][:, -1].any()]
    if (outcome := unnamed_outcome(base, absent)) is None:
        return base
    sums.notes.append(f"{outcome} is only in the baseline, and was taken for the outcome")
    watches = [each for each in tally.watches if each.name != outcome]
    return replace(base, tally=replace(tally, watches=watches))


def _parts_of(calendar: Calendar, key: str) -> list[str]:
    """Return the period and the column of a finding's key."""
    first, _, column = key.partition(" ")
    if first in _OF_PARTS:
        return [first]
    return [first, column] if column and calendar.is_label(first) else []


def _require_possible(waive: Waivers | None, baseline: MonitorBaseline, calendar: Calendar) -> None:
    """Refuse, before the scan, a waiver that names what no finding could have in its key."""
    tally = baseline.tally
    columns = {
        "score_drift": [],
        "feature_drift": [each.name for each in tally.features],
        "data_quality": [*tally.columns, score_key(tally.columns), "undated"],
        "fairness": list(tally.groups),
        "discrimination": [],
        "calibration": [],
    }
    for target in waive or {}:
        check, colon, key = str(target).partition(":")
        if not colon or check not in columns or key.partition(" ")[0] in _OF_PARTS:
            continue
        known = list(map(str, columns[check]))
        if key in known or calendar.is_label(key):
            continue
        column = [key, *_parts_of(calendar, key)][-1]
        if known and (column != key or not key[:4].isdigit()):
            require_choice(column, known, argument=f"waive: {check}")
        else:
            example = calendar.label(int(calendar.ordinals(pd.Series(["2024-09-30"]))[0]))
            raise ValueError(
                f"waive: {check} takes a {calendar.period} like {example}, not {key!r}."
            )
