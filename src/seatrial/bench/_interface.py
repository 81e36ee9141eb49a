"""What the command may use, beside the public names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from seatrial.bench._child import as_seconds

if TYPE_CHECKING:
    from seatrial.bench._testing.session import SessionResult

__all__ = ["as_seconds", "run_session"]


def run_session(path: str, arguments: Sequence[str], **options: Any) -> "SessionResult":
    """Test a benchmark under pytest, which no other command should wait to import."""
    from seatrial.bench._testing import session

    return session.run_session(path, arguments, **options)
