"""What the command may use, beside the public names. It is apart since it imports pytest."""

from seatrial.bench._testing.session import run_session

__all__ = ["run_session"]
