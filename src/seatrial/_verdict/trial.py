"""The one way to try any subject: its checks and the user's, under limits and waivers."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from seatrial._errors import CheckFailed, describe_exception, require_choice
from seatrial._guard import guard
from seatrial._parallel import count_workers, parallel_map
from seatrial._progress import track
from seatrial._verdict.check import WAIVABLE, Check, Finding, Status, Waiver
from seatrial._verdict.declaration import (
    CheckFunction,
    Checks,
    Declaration,
    accept_outcome,
    declaration_of,
    read_checks,
)
from seatrial._verdict.estimate import Estimate
from seatrial._verdict.limit import Limit, Limits
from seatrial._verdict.parameters import describe_object
from seatrial._verdict.provenance import environment
from seatrial._verdict.report import Report
from seatrial._verdict.section import Section
from seatrial._verdict.view import CaseView

Waivers = Mapping[str, str]
Case = TypeVar("Case")
Outcome = TypeVar("Outcome", Check, Finding)


@dataclass(frozen=True)
class Summary:
    """What a report says of its subject, beside the checks."""

    name: str
    provenance: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    metrics_of: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    sections: Sequence[Section] = ()


class _Task(NamedTuple):
    name: str
    function: CheckFunction
    limit: Limit
    is_users: bool


class Trial:
    """One trial. Making it checks the user's arguments, so that a slip costs no work.

    Parameters
    ----------
    subject : str
    table : iterable
        The subject's own checks. They have no finding whose key they do not declare. A bare
        `Declaration` is for a subject that runs its checks itself, and calls `report`.
    checks, limits, waive : optional
        The user's arguments of the same names.
    parts_of : function of a finding's key, optional
        The shorter keys by which a waiver can name the finding too, along with others.
    """

    def __init__(
        self,
        subject: str,
        table: Iterable[CheckFunction | Declaration],
        *,
        checks: Checks | None = None,
        limits: Limits | None = None,
        waive: Waivers | None = None,
        parts_of: Callable[[str], Sequence[str]] = lambda key: (),
    ) -> None:
        self._subject, self._parts_of = subject, parts_of
        self._declared: dict[str, Declaration] = {}
        self._own: dict[str, CheckFunction] = {}
        self._users: dict[str, CheckFunction] = {}
        for row in table:
            declared = row if isinstance(row, Declaration) else declaration_of(row)
            self._declared[declared.name] = replace(declared, keys=declared.keys or ())
            if not isinstance(row, Declaration):
                self._own[declared.name] = row
        for declared, function in read_checks(checks):
            if (name := declared.name) in self._declared:
                other = "another of yours" if name in self._users else "one of seatrial's own"
                raise ValueError(
                    f"checks holds a function called {name!r}, like {other}. Rename it, or use "
                    "declare(name=...)."
                )
            if declared.needs is not None:
                require_choice(declared.needs, self._declared, argument=f"{name}: needs")
            self._declared[name], self._users[name] = declared, function

        self._levels = _entries(limits, argument="limits")
        limited = [name for name, each in self._declared.items() if each.limit is not None]
        for name in self._levels:
            if name in self._declared and name not in limited:
                raise ValueError(f"limits names {name!r}, a check that has no limit to set.")
            require_choice(name, limited, argument="limits")
            self.limit(name)

        self._waivers = _entries(waive, argument="waive")
        for target, reason in self._waivers.items():
            require_choice(self._split(target)[0], self._declared, argument="waive")
            if not isinstance(reason, str) or not reason.strip():
                raise ValueError(f"waive[{target!r}]={reason!r} must give the reason, as text.")
        for target in self._waivers:
            name, key = self._split(target)
            if key is not None and not callable(keys := self._declared[name].keys):
                _stored_key(name, key, keys)

    def limit(self, name: str) -> Limit:
        """Return the limit in force for a check. One that depends on the case waits for `run`."""
        default = self._declared[name].limit
        if not isinstance(default, Limit):
            return Limit()
        if name not in self._levels:
            return default
        return default._set_to(self._levels[name], argument=f"limits[{name!r}]")

    def run(
        self,
        case: Case,
        summarise: Callable[[Case], Summary],
        *,
        n_jobs: int | None = None,
        in_process: bool = False,
        review: Callable[[Case, list[Check]], list[Check]] | None = None,
    ) -> Report:
        """Run every check on the case, so that one crash does not stop the others.

        Parameters
        ----------
        case : object
            What the checks read. Users' checks see the attributes that its ``SHOWN`` names.
        summarise : function of the case
            Called once the subject's own checks have run.
        n_jobs : int, optional
        in_process : bool, default=False
            Keep the subject's own checks from workers and clusters, and run them in order.
        review : function of the case and its checks, optional
            Rewords the outcomes in the light of one another.
        """
        count_workers(n_jobs)
        self._fit_to(case)
        done: dict[str, Check] = {}
        self._run(self._own, case, done, n_jobs=n_jobs, in_process=in_process)
        # Users' checks come last, so that nothing they do can change the subject's own results.
        summary = summarise(case)
        self._run(self._users, case, done, n_jobs=n_jobs, in_process=False)
        checks = [done[name] for name in self._declared]
        return self.report(review(case, checks) if review else checks, summary)

    def report(self, checks: Iterable[Check], summary: Summary) -> Report:
        """Apply the waivers, and record the notes, the limits, the versions and the date."""
        judged = tuple(self._waive(check) for check in checks)
        used = {check.name for check in judged if check.waiver} | {
            target
            for check in judged
            for finding in check.findings
            if finding.waiver
            for target in self._targets(check, finding)
        }
        limits = {
            name: {"default": each.limit.levels, "used": self.limit(name).levels}
            for name, each in self._declared.items()
            if isinstance(each.limit, Limit) and self.limit(name).levels
        }
        added = {name: describe_object(function) for name, function in self._users.items()}
        provenance = {
            **summary.provenance,
            "notes": list(summary.notes),
            **({"added_checks": added} if added else {}),
            "limits": {name: each["used"] for name, each in limits.items()},
            "changed_limits": {
                name: each for name, each in limits.items() if each["used"] != each["default"]
            },
            "waivers": self._waivers,
            "unused_waivers": [target for target in self._waivers if target not in used],
            **environment(),
        }
        return Report(
            self._subject,
            summary.name,
            judged,
            provenance,
            metrics=summary.metrics,
            metrics_of=summary.metrics_of,
            sections=summary.sections,
        )

    def _split(self, target: str) -> tuple[str, str | None]:
        """Return the check and the key that a waiver names. A test's id may hold a colon."""
        name, colon, key = (target, "", "") if target in self._declared else target.partition(":")
        return name, key if colon else None

    def _fit_to(self, case: Any) -> None:
        """Settle the limits that depend on the case, and refuse waivers of impossible findings."""

        def ask(name: str, what: str, declared: Any) -> Any:
            if not callable(declared):
                return declared
            with guard(f"Cannot find the {what} of the check {name}"):
                return declared(_view(case) if name in self._users else case)

        for name, declared in self._declared.items():
            if callable(declared.limit):
                if not isinstance(limit := ask(name, "limit", declared.limit), Limit):
                    raise TypeError(f"The check {name} declares the limit {limit!r}. Give a Limit.")
                self._declared[name] = replace(declared, limit=limit._checked(argument=name))
        waivers = {}
        for target, reason in self._waivers.items():
            name, key = self._split(target)
            if key is not None:
                keys = ask(name, "keys", self._declared[name].keys)
                waivers[f"{name}:{_stored_key(name, key, keys)}"] = reason
            else:
                waivers[name] = reason
        self._waivers = waivers

    def _run(
        self,
        functions: Mapping[str, CheckFunction],
        case: Any,
        done: dict[str, Check],
        *,
        n_jobs: int | None,
        in_process: bool,
    ) -> None:
        """Add the checks' outcomes to `done`. One that needs another waits for it."""
        while waiting := [name for name in functions if name not in done]:
            tasks = []
            for name in waiting:
                needs = self._declared[name].needs
                if needs is None or (needs in done and done[needs].status is Status.PASS):
                    tasks.append(
                        _Task(name, functions[name], self.limit(name), name in self._users)
                    )
                elif needs in done:
                    done[name] = Check(name, Status.SKIP, f"Not run, as {needs} did not pass.")
            if in_process:
                outcomes = [_attempt(case, task) for task in track(tasks, "Running checks")]
            else:
                outcomes = parallel_map(
                    _attempt, tasks, shared=case, n_jobs=n_jobs, label="Running checks"
                )
            done.update({check.name: check for check in outcomes})

    def _targets(self, check: Check, finding: Finding) -> list[str]:
        """Return what a waiver may call a finding, the most exact first."""
        return [f"{check.name}:{key}" for key in (finding.key, *self._parts_of(finding.key))]

    def _waive(self, check: Check) -> Check:
        findings = [
            reduce(self._excuse, self._targets(check, each), each) for each in check.findings
        ]
        if any(finding.waiver for finding in findings):
            check = check.with_findings(findings)
        return self._excuse(check, check.name)

    def _excuse(self, outcome: Outcome, target: str) -> Outcome:
        if target not in self._waivers or outcome.status not in WAIVABLE:
            return outcome
        waiver = Waiver(self._waivers[target], outcome.status)
        return replace(outcome, status=Status.WAIVED, waiver=waiver)


def _entries(mapping: object, *, argument: str) -> dict[str, Any]:
    if mapping is None:
        return {}
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{argument}={mapping!r} must be a mapping whose keys are check names.")
    return {str(name): value for name, value in mapping.items()}


def _stored_key(name: str, key: str, keys: Collection[Any] | None) -> str:
    """Return a waiver's key as the finding would have it, unless the check can have none such."""
    if keys is None:
        return key
    if not isinstance(keys, Mapping):
        keys = {each: each for each in ([keys] if isinstance(keys, str) else keys)}
    spellings = {str(spelling): str(stored) for spelling, stored in keys.items()}
    require_choice(key, spellings, argument=f"waive: {name}")
    return spellings[key]


def _view(case: Any) -> CaseView:
    return CaseView(case, case.SHOWN)


def _attempt(case: Any, task: _Task) -> Check:
    """Run a check. `CheckFailed` makes it fail, and any other exception makes it an error."""
    try:
        with guard():
            if not task.is_users:
                return task.function(case, task.limit)
            return accept_outcome(task.function(_view(case), task.limit), task.name)
    except CheckFailed as failure:
        return Check(task.name, Status.FAIL, str(failure))
    except Exception as error:
        reason = describe_exception(error)
        return Check(task.name, Status.ERROR, "The check could not run: " + reason)
