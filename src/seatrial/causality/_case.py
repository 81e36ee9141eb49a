"""What the checks of a function of time read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from seatrial._isolation import Isolated
from seatrial.causality._edits import UNCHANGED
from seatrial.causality._inputs import TableInput
from seatrial.causality._probe import Investigation
from seatrial.causality._report import Leak


@dataclass(frozen=True)
class CausalityCase:
    """One function on trial. ``docs/checks.md`` describes what users' checks are shown."""

    SHOWN: ClassVar = ("data", "output", "leaks", "call")

    function: Callable[[Any], Any]
    table: TableInput
    #: None if the function could not be probed, for the reason in `failure`.
    found: Investigation | None
    failure: str = ""

    @property
    def data(self) -> Any:
        return self.table.build(UNCHANGED)

    @property
    def output(self) -> Any:
        return self.call(self.data)

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return () if self.found is None else tuple(self.found.report.leaks)

    def call(self, data: Any) -> Any:
        """Run a fresh copy of the function, so that no call leaves state for the next."""
        with Isolated(self.function).fresh() as function:
            return function(data)
