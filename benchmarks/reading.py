"""Time the reader against pandas, as whole processes on one thread, with the values checked.

Each side's figures are those of its quickest run: CPU seconds, and peak resident memory.
``--like FILE`` draws the table's rows from a real one, and leaves out the strategy.
``--large`` measures instead a verdict on a sample of 50 million rows in Parquet parts.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ARROW_IO_THREADS"), "1")
RULE = """
import numpy as np

class Momentum:
    n_parameters = 1

    def positions(self, prices):
        prices = np.asarray(prices)
        held = np.zeros(len(prices))
        held[20:] = np.sign(prices[20:] - prices[:-20])
        return held
"""
PEER_STRATEGY = """
import holdout_first, pandas, rule
wide = pandas.read_csv("long.csv", parse_dates=["date"]).pivot(
    index="date", columns="ticker", values="close"
)
holdout_first.evaluate(rule.Momentum(), {name: x.to_numpy() for name, x in wide.items()})
"""
STRATEGY = ["-m", "seatrial", "strategy", "rule.py:Momentum", "long.csv", "--asset", "ticker"]
MODEL = ["-m", "seatrial", "model", "parts", "--target", "default", "--sample", "1000000"]


def mixed_table(n_rows, rng):
    """Twenty amounts, some with gaps, five counts, four categories and a date."""
    import numpy as np
    import pandas as pd

    columns = {f"x{j}": (rng.normal(size=n_rows) * 10 ** (j % 4)).round(3) for j in range(20)}
    for name in ("x0", "x7", "x14"):
        columns[name][rng.random(n_rows) < 0.05] = np.nan
    columns |= {f"n{j}": rng.integers(0, 10 ** (j + 1), n_rows) for j in range(5)}
    words = ["north", "south", "far east", "west"]
    columns |= {f"c{j}": pd.Series(words).array[rng.integers(0, 4, n_rows)] for j in range(4)}
    days = pd.date_range("2015-01-01", periods=3_000, unit="us")
    return pd.DataFrame(columns | {"day": days[rng.integers(0, len(days), n_rows)]})


def resampled(table, n_rows, rng):
    """Draw rows at random, and lay draws side by side until there are thirty columns."""
    import pandas as pd

    draws = [
        table.sample(n_rows, replace=True, random_state=rng, ignore_index=True).add_suffix(f"_{j}")
        for j in range(math.ceil(30 / table.shape[1]))
    ]
    return pd.concat(draws, axis=1).iloc[:, :30]


def write_table(folder, n_rows, like):
    import numpy as np
    import pandas as pd

    from seatrial.io import read_table

    rng = np.random.default_rng(0)
    table = resampled(read_table(like).frame, n_rows, rng) if like else mixed_table(n_rows, rng)
    table.to_parquet(folder / "table.parquet")
    table.to_csv(folder / "table.csv", index=False)
    for name in ("table.csv", "table.parquet"):
        pd.testing.assert_frame_equal(read_table(folder / name).frame, table, check_exact=True)


def write_prices(folder, n_rows):
    import numpy as np
    import pandas as pd

    from seatrial.io import read_prices

    rng = np.random.default_rng(0)
    days = pd.bdate_range("2005-01-03", periods=n_rows // 200, name="date", unit="us")
    walks = 100 * np.exp(rng.normal(0, 0.01, (len(days), 500)).cumsum(axis=0))
    wide = pd.DataFrame(walks.round(4), days, [f"S{j:03}" for j in range(500)])
    long = wide.reset_index().melt("date", var_name="ticker", value_name="close")
    long.to_csv(folder / "long.csv", index=False)
    read = read_prices(folder / "long.csv", asset="ticker").frame
    pd.testing.assert_frame_equal(read, wide, check_exact=True, check_freq=False)
    (folder / "rule.py").write_text(RULE)


def write_parts(folder, n_rows):
    """Write fifty parts of twenty columns. Ten are links to each of five, to spare the disk."""
    import numpy as np

    (folder / "parts").mkdir()
    for seed in range(5):
        rng = np.random.default_rng(seed)
        part = mixed_table(n_rows, rng).iloc[:, 11:29]
        part["score"] = 1 / (1 + np.exp(2 - part["x12"]))
        part["default"] = (rng.random(n_rows) < part["score"]).astype(int)
        part.to_parquet(first := folder / "parts" / f"part-{seed}.parquet")
        for twin in range(seed + 5, 50, 5):
            first.with_stem(f"part-{twin}").hardlink_to(first)


def apart(function, *arguments):
    """Call in another process, since a child's peak memory starts from its parent's."""
    with get_context("spawn").Pool(1) as pool:
        pool.apply(function, arguments)


def cost(folder, arguments):
    """Return the CPU seconds and the megabytes of a Python process."""
    with (folder / "output").open("w+") as output:
        streams = {"stdout": output, "stderr": output, "env": os.environ | ONE_THREAD}
        child = subprocess.Popen([sys.executable, *arguments], cwd=folder, **streams)
        _, status, usage = os.wait4(child.pid, 0)
    # A trial that gives a verdict may fail it.
    if os.waitstatus_to_exitcode(status) > (arguments[2:3] in (["strategy"], ["model"])):
        raise RuntimeError((folder / "output").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def table_races():
    for name, reader, target in [("csv", "read_csv", 2), ("parquet", "read_parquet", 1.5)]:
        peer = ["-c", f"import pandas; pandas.{reader}('table.{name}')"]
        ours = ["-c", f"import seatrial.io; seatrial.io.read_table('table.{name}')"]
        yield f"`read_table`, {name}", peer, ours, target
        yield (
            f"`seatrial table`, {name}",
            peer,
            ["-m", "seatrial", "table", f"table.{name}"],
            target,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--like", type=Path, metavar="FILE")
    parser.add_argument("--large", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if given.large:
            apart(write_parts, folder, given.rows)
            for name, more in [
                ("a column of scores", ["--predictions", "score"]),
                ("no model", []),
            ]:
                seconds, memory = cost(folder, [*MODEL, *more])
                print(f"{50 * given.rows:,} rows, {name}: {seconds:.0f} s, {memory:,.0f} MB")
            return
        apart(write_table, folder, given.rows, given.like)
        races = list(table_races())
        if not given.like:
            apart(write_prices, folder, given.rows)
            races.append(("`seatrial strategy`", ["-c", PEER_STRATEGY], STRATEGY, 3))
        print("| Task | Peer (s, MB) | seatrial (s, MB) | Time | Memory | Target |")
        print("|---|---|---|---|---|---|")
        for name, *commands, target in races:
            # The two take turns, so that a drift in the machine's speed touches both.
            rounds = [[cost(folder, each) for each in commands] for _ in range(given.repeats)]
            peer, own = map(min, zip(*rounds, strict=True))
            costs = " | ".join(f"{seconds:.2f}, {memory:.0f}" for seconds, memory in (peer, own))
            print(
                f"| {name} | {costs} | {own[0] / peer[0]:.2f} | {own[1] / peer[1]:.2f} | {target} |"
            )


if __name__ == "__main__":
    main()
