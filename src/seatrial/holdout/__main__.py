"""``python -m seatrial.holdout``."""

from seatrial.holdout.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
