"""Run checks so that one crash does not stop the others."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from seatrial._errors import CheckFailed, describe_exception
from seatrial._guard import guard
from seatrial._parallel import parallel_map
from seatrial._verdict.check import Check, Status
from seatrial._verdict.terms import Limit, Terms

Case = TypeVar("Case")


def attempt(name: str, check: Callable[[], Check]) -> Check:
    """Run a check. `CheckFailed` makes it fail, and any other exception makes it an error."""
    try:
        with guard():
            return check()
    except CheckFailed as failure:
        return Check(name, Status.FAIL, str(failure))
    except Exception as error:
        return Check(name, Status.ERROR, f"The check could not run: {describe_exception(error)}")


def run_checks(
    checks: Mapping[str, Callable[[Case, Limit], Check]],
    case: Case,
    terms: Terms,
    *,
    n_jobs: int | None = None,
) -> list[Check]:
    """Call each check on the same case with its own limit, in parallel if asked."""
    tasks = [(name, check, terms.limit(name)) for name, check in checks.items()]
    return parallel_map(_run, tasks, shared=case, n_jobs=n_jobs, label="Running checks")


def _run(case: Case, task: tuple[str, Callable[[Case, Limit], Check], Limit]) -> Check:
    name, check, limit = task
    return attempt(name, lambda: check(case, limit))
