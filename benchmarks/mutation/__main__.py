"""How many small faults, planted one at a time, the tests notice.

A seeded sample is drawn from every mutant of the five parts. Each mutant meets those tests of its
own part that reach its line, quickest first. A mutant that changes no behaviour counts as a
survivor, so the rate is a lower bound.
"""

import argparse
import os
import re
import sys
from collections import Counter, defaultdict
from hashlib import sha256
from pathlib import Path

from forks import killer, survey
from mutants import mutants_of

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
PARTS = {
    "_verdict": ("tests/verdict", "tests/render"),
    "tabular/_checks": ("tests/tabular/checks",),
    "holdout": ("tests/holdout",),
    "causality": ("tests/causality",),
    "conformance": ("tests/conformance",),
}


def population():
    return {
        mutant: part
        for part in PARTS
        for path in sorted((SOURCE / "seatrial" / part).rglob("*.py"))
        for mutant in mutants_of(path, SOURCE)
    }


def draw(mutants, options):
    """Return the sample. It is the same after an edit, but for the mutants that were edited."""
    if options.only:
        return [mutant for mutant in mutants if mutant.id in options.only]
    shuffled = sorted(
        mutants, key=lambda each: sha256(f"{options.seed}{each.id}".encode()).digest()
    )
    return [each for each in shuffled[: options.size] if re.search(options.module, each.module)]


def try_all(mutants, paths):
    """Yield each mutant with the test that kills it, or None."""
    seconds, lines = survey(paths, SOURCE)
    kills = Counter()
    for mutant in sorted(mutants, key=lambda each: (each.module, each.line)):
        reaching = seconds
        if mutant.statement is not None:
            of_file = lines.get(str(mutant.path), {})
            reaching = set().union(*(of_file.get(line, ()) for line in mutant.statement))
        # A test that killed a neighbour is likely to kill again.
        tests = sorted(reaching, key=lambda test: (-kills[mutant.path, test], seconds[test]))
        by = killer(mutant, tests, seconds=seconds) if tests else None
        kills[mutant.path, by] += 1
        yield mutant, by


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--module", default="", help="keep those whose module matches this regex")
    parser.add_argument("--only", nargs="+", metavar="ID", help="these mutants, not a sample")
    parser.add_argument("--tests", nargs="+", metavar="FILE", help="these tests, not the part's")
    options = parser.parse_args()
    os.chdir(ROOT)
    sys.path.insert(0, str(SOURCE))

    parts = population()
    sample = draw(parts, options)
    counts = defaultdict(Counter)
    for part, folders in PARTS.items():
        own = [mutant for mutant in sample if parts[mutant] == part]
        paths = options.tests or [*folders, f"src/seatrial/{part}"]
        for mutant, by in try_all(own, paths) if own else ():
            outcome = "killed" if by else "survived"
            counts[part][outcome] += 1
            print(outcome, mutant, by or "", sep="\t", file=sys.stderr, flush=True)

    print(f"{len(sample):,} of {len(parts):,} mutants, seed {options.seed}\n")
    print("| Part | Killed | Survived | Rate (target 90%) |\n|---|---|---|---|")
    for part, count in {**counts, "All": sum(counts.values(), Counter())}.items():
        killed, survived = count["killed"], count["survived"]
        rate = killed / max(killed + survived, 1)
        print(f"| {part} | {killed} | {survived} | {rate:.1%} |")


main()
