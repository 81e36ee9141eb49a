"""The probe as a trial that ends in a report."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._errors import describe_exception
from seatrial._guard import guard, guarded
from seatrial._parallel import count_workers
from seatrial._verdict import (
    Check,
    Checks,
    Finding,
    Limit,
    Limits,
    Report,
    Status,
    Summary,
    Trial,
    Waivers,
    declare,
    describe_judged,
    describe_object,
    digest_numbers,
    fingerprint,
)
from seatrial._words import show_label
from seatrial.causality._case import CausalityCase
from seatrial.causality._chart import divergence_chart
from seatrial.causality._inputs import TableInput, as_timeline
from seatrial.causality._probe import (
    describe_randomness,
    investigate,
    require_function,
    require_options,
)
from seatrial.causality._report import WHOLE_ROWS, Leak, values_first
from seatrial.checks import inconclusive, skip
from seatrial.io import TimeSeries, provenance_of

METHOD = (
    "The code runs on the data, on prefixes of it and on copies whose later rows are altered, each "
    "time from a fresh copy of its state. A row that changes by more than the code's own rounding "
    "depends on the future."
)
BLIND_SPOT = (
    "Future data that reaches the code another way, as through a file or a constant chosen in "
    "hindsight; leaks already in the data; and a trigger that no tested input fires."
)


@guarded
def validate_causality(
    fn: Callable[[Any], Any],
    data: Any,
    *,
    time: Hashable = None,
    asset: Hashable = None,
    random_state: int | None = 0,
    max_calls: int = 400,
    name: str | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Put a function of a time series on trial for look-ahead.

    The check ``no_lookahead`` fails with a finding for each leaking output column, and
    ``determinism`` warns if identical calls disagree.

    Parameters
    ----------
    fn, data, time, asset, random_state, max_calls
        As for `probe`. `data` may also be what `seatrial.io.read_series` returns.
    name : str, optional
        What the report calls the function. The default is its own name.
    checks : list of functions, or mapping of each to its Limit, optional
        Your own checks, which run after these. See `seatrial.checks`.
    limits : mapping, optional
        For your own checks. Neither of these two has a limit.
    waive : mapping of str to str, optional
        Reasons to accept an alarm, by check or by column, as in ``"no_lookahead:label"``.
    n_jobs : int, optional
        Workers for your own checks. The probe runs in this process.

    Returns
    -------
    Report
        If `fn` raises on the real data, its status is ``error`` and it gives the line.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial import validate_causality
    >>> prices = 100 + np.sin(np.arange(50.0))
    >>> validate_causality(np.cumsum, prices).passed, validate_causality(np.gradient, prices).passed
    (True, False)
    """
    trial = Trial("causality", _CHECKS, checks=checks, limits=limits, waive=waive)
    require_function(fn)
    require_options(random_state, max_calls)
    count_workers(n_jobs)
    files = provenance_of(data)
    if isinstance(data, TimeSeries):
        if time is None and asset is None and not isinstance(data.data, np.ndarray):
            time, asset = data.date, data.asset
        data = data.data
    table = as_timeline(data, time, asset)
    try:
        with guard():
            found = investigate(fn, table, random_state=random_state, max_calls=max_calls)
    except Exception as error:
        case = CausalityCase(fn, table, None, describe_exception(error))
    else:
        case = CausalityCase(fn, table, found)
    provenance = {
        **files,
        "function": describe_object(fn),
        **_describe_output(case),
        "data": _describe_data(table),
        "options": {"max_calls": max_calls},
        "random_state": random_state,
    }
    summary = Summary(name or str(getattr(fn, "__name__", type(fn).__name__)), provenance)
    return trial.run(case, lambda _: summary, n_jobs=n_jobs, in_process=True)


def leak_table(leaks: Iterable[Leak]) -> list[dict[str, Any]]:
    """Return the leaks as the rows of a table of evidence."""
    return [
        {
            "column": show_label(leak.column),
            "row": show_label(leak.row),
            "source": leak.source if leak.source == "length" else ", ".join(map(str, leak.source)),
            "reach": leak.reach,
        }
        for leak in leaks
    ]


def _output_columns(case: CausalityCase) -> list[Any] | None:
    if case.found is None:
        return None
    # A column that only a shorter input produces is a leak too.
    return [*case.found.baseline.columns, *(leak.column for leak in case.leaks)]


@declare(keys=_output_columns)
def no_lookahead(case: CausalityCase, _: Limit) -> Check:
    if (found := case.found) is None:
        detail = "The function could not be probed: " + case.failure
        return Check("no_lookahead", Status.ERROR, detail)
    report = found.report
    leaks = values_first(report.leaks)
    advice = "Compute each row from that row and earlier ones only."
    if len(leaks) > 1 and leaks[-1].whole_row:
        advice = WHOLE_ROWS
    evidence = {"calls": report.calls, "skipped": report.skipped, "compared": report.compared}
    check = Check(
        "no_lookahead",
        Status.PASS if report.passed else Status.ERROR,
        report.describe(),
        evidence=evidence | ({"table": leak_table(leaks)} if leaks else {}),
        charts={
            f"divergence {show_label(difference.columns[position])}": divergence_chart(
                found.baseline, edit, difference, position
            )
            for edit, difference, position in found.evidence
        },
        method=METHOD,
        advice=advice,
        blind_spot=BLIND_SPOT,
    )
    findings = [
        Finding(str(leak.column), Status.FAIL, f"Output {leak.describe()}") for leak in leaks
    ]
    return replace(check.with_findings(findings), observed=len(leaks), threshold=1)


def determinism(case: CausalityCase, _: Limit) -> Check:
    if case.found is None or not (report := case.found.report).compared:
        return skip("determinism", "Nothing could be compared.")
    if not (case.found.was_repeated or report.unrepeatable):
        return inconclusive(
            "determinism",
            "The real data gave no second result to compare. Raise max_calls, or see whether the "
            "function fails when it is called again.",
        )
    return Check(
        "determinism",
        Status.WARN if report.unrepeatable else Status.PASS,
        describe_randomness(report) if report.unrepeatable else "Identical calls agree.",
        method="The function runs on the real data again, from the same state.",
        blind_spot="Randomness that seldom changes the result.",
    )


_CHECKS = (no_lookahead, determinism)


def _describe_output(case: CausalityCase) -> dict[str, Any]:
    if case.found is None:
        return {}
    output = case.found.baseline
    # Tokens differ between processes, so they go by the order in which they first appear.
    columns = (
        pd.factorize(column)[0] if is_token else column
        for column, is_token in zip(output.values.T, output.is_token, strict=True)
    )
    return describe_judged("outputs", map(digest_numbers, columns))


def _describe_data(table: TableInput) -> dict[str, Any]:
    described = {
        "rows": len(table.frame),
        "columns": len(table.columns),
        "sha256": fingerprint(table.frame),
        "clock": table.clock.description,
    }
    if (times := table.clock.times) is not None:
        described |= {"first_date": show_label(times[0]), "last_date": show_label(times[-1])}
    return described
