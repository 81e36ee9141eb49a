"""``python -m seatrial.holdout demo``: three reference rules before the same harness."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence

from seatrial._console import is_closed_pipe, tolerate_any_text
from seatrial.holdout._evaluation import Evaluation
from seatrial.holdout.causality import LookaheadError, assert_causal
from seatrial.holdout.harness import evaluate
from seatrial.holdout.splits import walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, PeekingRule, make_panel

__all__ = ["build_parser", "main", "run_demo"]

_GAP = 5
_INTERRUPTED = 130

Demo = tuple[Evaluation, Evaluation, LookaheadError | None]


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the command line.

    Examples
    --------
    >>> from seatrial.holdout.cli import build_parser
    >>> build_parser().parse_args(["demo", "--seed", "3"]).seed
    3
    """
    parser = argparse.ArgumentParser(
        prog="python -m seatrial.holdout",
        description="Score trading rules on small training slices and large held-out ones.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="try an honest, an overfitted and a peeking rule")
    demo.add_argument("--seed", type=_seed, default=11, help="seed of the panel (default: 11)")
    demo.add_argument("--json", action="store_true", help="print the results as JSON")
    return parser


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, 0 or more")
    return int(text)


def run_demo(seed: int) -> Demo:
    """Return the honest and the overfitted rule's evaluations, and the peeking rule's error.

    Examples
    --------
    >>> from seatrial.holdout.cli import run_demo
    >>> honest, overfitted, leak = run_demo(seed=11)
    >>> honest.survived, overfitted.survived, type(leak).__name__
    (True, False, 'LookaheadError')
    """
    panel = make_panel(seed)
    prices = panel["SYN_00"]
    lookup = OverfittedLookup.fit(panel, walk_forward_periods(len(prices), 3, gap=_GAP))
    honest, overfitted = (evaluate(rule, panel, gap=_GAP) for rule in (MomentumRule(20), lookup))
    try:
        assert_causal(PeekingRule(), prices)
    except LookaheadError as leak:
        return honest, overfitted, leak
    return honest, overfitted, None


def main(argv: Sequence[str] | None = None) -> int:
    """Run the demo. Return 0 if each rule fares as it should, else 1; bad usage exits with 2.

    Examples
    --------
    >>> import contextlib, io
    >>> from seatrial.holdout.cli import main
    >>> with contextlib.redirect_stdout(io.StringIO()):
    ...     code = main(["demo", "--json"])
    >>> code
    0
    """
    tolerate_any_text()
    options = build_parser().parse_args(argv)
    try:
        demo = run_demo(options.seed)
    except KeyboardInterrupt:
        return _INTERRUPTED
    try:
        sys.stdout.write((_as_json if options.json else _as_text)(options.seed, demo) + "\n")
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        # Python flushes once more on exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if _surprises(demo) else 0


def _surprises(demo: Demo) -> list[str]:
    honest, overfitted, leak = demo
    happened = {
        "the honest rule was rejected": not honest.survived,
        "the overfitted rule survived": overfitted.survived,
        "the peeking rule was not caught": leak is None,
    }
    return [surprise for surprise, did in happened.items() if did]


def _as_json(seed: int, demo: Demo) -> str:
    honest, overfitted, leak = demo
    document = {
        "seed": seed,
        "honest": honest.to_dict(),
        "overfitted": overfitted.to_dict(),
        "peeking": None if leak is None else leak.to_dict(),
        "demo_succeeded": not _surprises(demo),
    }
    return json.dumps(document, sort_keys=True, indent=2, allow_nan=False)


def _as_text(seed: int, demo: Demo) -> str:
    honest, overfitted, leak = demo
    expected = "the honest rule survived, the overfitted one was rejected and the peek was caught"
    return "\n\n".join(
        [
            f"seatrial holdout demo (seed {seed})",
            "1. An honest rule: momentum, whose one parameter is its lookback",
            honest.format_text(),
            "2. An overfitted rule: a table of 128 positions, fitted to the training ranges",
            overfitted.format_text(),
            "3. A peeking rule: it holds the sign of the next return",
            "  No look-ahead was found." if leak is None else f"  LookaheadError: {leak}",
            f"outcome: {'; '.join(_surprises(demo)) or expected}.",
        ]
    )
