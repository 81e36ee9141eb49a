"""How many small faults, planted one at a time, the tests notice.

A seeded sample is drawn from every mutant of the five parts. Each mutant meets those tests of its
own part that reach its line, quickest first. `equivalent.toml` lists the mutants that change no
behaviour, each with its reason; they are left out of the rate unless a test kills them.
"""

import argparse
import gc
import hashlib
import os
import sys
import tomllib
from collections import Counter
from pathlib import Path

from forks import killer, survey
from mutants import mutants_of

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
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


def tests_of(part):
    return (*PARTS[part], f"src/seatrial/{part}")


def reaching(mutant, lines, every_test):
    if mutant.statement is None:
        return every_test
    of_file = lines.get(str(mutant.path), {})
    return set().union(*(of_file.get(line, ()) for line in mutant.statement))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--part", choices=PARTS, action="append", help="this part of the sample")
    parser.add_argument("--only", nargs="+", metavar="ID", help="these mutants, not a sample")
    parser.add_argument("--tests", nargs="+", metavar="FILE", help="these tests, not the part's")
    options = parser.parse_args()
    os.chdir(ROOT)
    sys.path.insert(0, str(SOURCE))

    parts = population()
    shuffled = sorted(
        parts, key=lambda m: hashlib.sha256(f"{options.seed}{m.id}".encode()).digest()
    )
    sample = (
        [m for m in parts if m.id in options.only] if options.only else shuffled[: options.size]
    )
    sample = [m for m in sample if parts[m] in (options.part or PARTS)]
    equivalent = tomllib.loads((HERE / "equivalent.toml").read_text("utf-8"))
    counts = {}
    for part in filter({parts[m] for m in sample}.__contains__, PARTS):
        seconds, lines = survey(options.tests or tests_of(part), SOURCE)
        gc.freeze()
        counts[part], kills = Counter(), Counter()
        for mutant in sorted(
            (m for m in sample if parts[m] == part), key=lambda m: (m.module, m.line)
        ):
            # A test that killed a neighbour is likely to kill again.
            tests = sorted(
                reaching(mutant, lines, seconds),
                key=lambda test: (-kills[mutant.path, test], seconds[test], test),
            )
            allowed = 20 + 3 * sum(map(seconds.get, tests))
            by = killer(mutant, tests, seconds=allowed) if tests else None
            kills[mutant.path, by] += 1
            outcome = "killed" if by else "equivalent" if mutant.id in equivalent else "survived"
            counts[part][outcome] += 1
            print(outcome, mutant, f"by {by}" if by else "", sep="\t", file=sys.stderr, flush=True)

    print(f"{len(sample):,} of {len(parts):,} mutants, seed {options.seed}\n")
    print("| Part | Killed | Survived | Equivalent | Rate (target 90%) |\n|---|---|---|---|---|")
    for part, count in {**counts, "All": sum(counts.values(), Counter())}.items():
        killed, survived = count["killed"], count["survived"]
        rate = killed / max(killed + survived, 1)
        print(f"| {part} | {killed} | {survived} | {count['equivalent']} | {rate:.1%} |")


main()
