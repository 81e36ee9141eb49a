"""`seatrial bench test` beside `benchopt test`: the same outcomes, and the CPU time of each.

It also times a `seatrial bench run` in which nothing has changed.

python benchmarks/bench.py BENCHMARK BENCHOPT [REPEATS]

BENCHMARK is a checkout of a public benchmark; the target is set for template_benchmark. BENCHOPT
is the path of benchopt's executable. Outcomes can agree only if the benchmark finds the same
packages in both environments.
"""

import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

TARGET, RERUN_TARGET = 0.6, 2.0
# Other data sets would download.
SELECTION = "not test_dataset_get_data or simulated"


def cpu_seconds(command, scratch):
    """Run a command, and return the CPU time of it and of every process that it waited for."""
    # Both get their bytecode cached, as an ordinary install has it, and their own tools first.
    variables = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]]),
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, env=variables, cwd=scratch, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def outcomes(path):
    kinds = ("failure", "error", "skipped")
    return {
        case.get("name"): next((kind for kind in kinds if case.find(kind) is not None), "passed")
        for case in ElementTree.parse(path).iter("testcase")
    }


def rerun_seconds(folder, scratch, repeats):
    """Return the median wall time of a run that comes wholly from the cache."""
    copy = shutil.copytree(folder, scratch / "copy", ignore=shutil.ignore_patterns("__cache__"))
    command = [sys.executable, "-m", "seatrial", "bench", "run", copy, "-d", "simulated", "-n", "5"]
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        times.append(time.perf_counter() - started)
        if times[1:] and re.search(r"^(done|max_runs|timeout) (?!.*\(cached\)$)", output, re.M):
            sys.exit(f"The rerun repeated a run:\n{output}")
    return statistics.median(times[1:])


def main(benchmark, benchopt, repeats=5):
    folder = Path(benchmark).resolve()
    common = ["test", str(folder), "--skip-install", "-k"]
    seatrial = [sys.executable, "-m", "seatrial", "bench"]
    commands = {
        # benchopt hands its arguments to a shell, so they need a second pair of quotes.
        "peer": [str(Path(benchopt).absolute()), *common, f'"{SELECTION}"', "--junitxml=peer.xml"],
        "ours": [*seatrial, *common, SELECTION, "--junitxml=ours.xml"],
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        rounds = [
            [cpu_seconds(command, scratch) for command in commands.values()]
            for _ in range(1 + int(repeats))
        ]
        theirs, ours = (outcomes(scratch / f"{tool}.xml") for tool in commands)
        rerun = rerun_seconds(folder, scratch, int(repeats))

    # The first round fills the caches.
    peer_time, our_time = map(statistics.median, zip(*rounds[1:], strict=True))
    differing = [test for test, outcome in theirs.items() if ours.get(test) != outcome]
    ratio = our_time / peer_time
    print(f"| {folder.name} | benchopt | seatrial | Ratio | Target | Met |")
    print("|---|---|---|---|---|---|")
    print(f"| Tests | {len(theirs)} | {len(ours)} | | | |")
    same, met = len(theirs) - len(differing), "no" if differing else "yes"
    print(f"| Same outcome | {len(theirs)} | {same} | | all | {met} |")
    met = "yes" if ratio <= TARGET else "no"
    print(f"| CPU seconds | {peer_time:.2f} | {our_time:.2f} | {ratio:.2f} | ≤ {TARGET} | {met} |")
    met = "yes" if rerun < RERUN_TARGET else "no"
    print(f"| Seconds for a cached rerun | | {rerun:.2f} | | < {RERUN_TARGET:g} | {met} |")
    if differing:
        sys.exit(f"The outcomes differ for {', '.join(differing)}.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
