"""Monitoring: its false alarms and power, and its cost beside the same sums in DuckDB.

python benchmarks/monitor.py errors [STABLE_YEARS [YEARS_WITH_CHANGES]]
python benchmarks/monitor.py speed [MILLIONS_OF_ROWS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

REGIONS = np.array(["north", "south", "east", "west"])
MIX = [0.4, 0.3, 0.2, 0.1]
ROWS_A_PART, BASELINE_ROWS = 500_000, 100_000


def loans(rng, days, *, n_numbers=3, intercept=-2.6):
    """Loans whose `pd` is the true chance of default: 10% on average, with an AUC of 0.75."""
    n = len(days)
    table = {"day": days} | {f"x{j}": rng.normal(size=n) for j in range(n_numbers)}
    table["income"] = rng.lognormal(10, 0.5, n)
    table["region"] = pd.Categorical.from_codes(rng.choice(4, n, p=MIX), REGIONS)
    table["sex"] = pd.Categorical.from_codes(rng.integers(2, size=n), ["F", "M"])
    table["pd"] = expit(intercept + 0.8 * table["x0"] + 0.6 * table["x1"])
    return pd.DataFrame(table).assign(default=rng.binomial(1, table["pd"]))


def dates(rng, year, rows_a_month, n_months=12):
    months = pd.date_range(f"{year}-01", periods=n_months, freq="MS").repeat(rows_a_month)
    return months + pd.to_timedelta(rng.integers(28, size=len(months)), unit="D")


def with_outcomes(rows, rng, kind):
    if kind == "amounts":
        return rows.assign(default=rng.gamma(0.5, rows["pd"] / 0.5))
    if kind == "counts":
        return rows.assign(pd=3 * rows["pd"], default=rng.poisson(3 * rows["pd"]))
    if kind == "normal":
        mean = logit(rows["pd"])
        return rows.assign(pd=mean, default=mean + rng.standard_t(4, len(rows)))
    return rows


def some(rows, rng, share):
    return rng.random(len(rows)) < share


def shifted_score(rows, rng):
    score = expit(logit(rows["pd"]) + 0.5)
    return rows.assign(pd=score, default=rng.binomial(1, score))


# Each change, and the check and column that must name it.
CHANGES = {
    "A score shifted by half a standard deviation": (shifted_score, "score_drift", ""),
    "Levels from 40, 30, 20 and 10% to 25% each": (
        lambda x, rng: x.assign(region=rng.choice(REGIONS, len(x))),
        "feature_drift",
        "region",
    ),
    "3% of incomes in cents": (
        lambda x, rng: x.assign(income=x["income"] * np.where(some(x, rng, 0.03), 100, 1)),
        "data_quality",
        "income",
    ),
    "3% of incomes by the month": (
        lambda x, rng: x.assign(income=x["income"] / np.where(some(x, rng, 0.03), 12, 1)),
        "data_quality",
        "income",
    ),
    "A new level in 2% of rows": (
        lambda x, rng: x.assign(region=x["region"].astype(str).mask(some(x, rng, 0.02), "isles")),
        "data_quality",
        "region",
    ),
    "A tenth of a column missing": (
        lambda x, rng: x.assign(x2=x["x2"].mask(some(x, rng, 0.1))),
        "data_quality",
        "x2",
    ),
    "Shuffled outcomes": (
        lambda x, rng: x.assign(default=rng.permutation(x["default"])),
        "discrimination",
        "",
    ),
    "Half as many defaults again": (
        lambda x, rng: x.assign(default=rng.binomial(1, (1.5 * x["pd"]).clip(upper=1))),
        "calibration",
        "",
    ),
}


def monitor(baseline, current, **options):
    from seatrial import Predictions, monitor_model

    options |= {"time": "day", "target": "default", "protected": "sex"}
    report = monitor_model(Predictions("pd"), baseline, current, **options)
    if report.status == "error":
        raise RuntimeError(report)
    return report


def false_alarms(n_years):
    print("| Stable years | Tried | With any alarm | Inconclusive |\n|---|---|---|---|")
    cases = {
        "4,000 rows a month, 10% default": (4_000, -2.6, ["events"], "month"),
        "4,000 rows a month, 1% default": (4_000, -5.1, ["events"], "month"),
        "300 rows a month, 10% default": (300, -2.6, ["events"], "month"),
        "1,000 rows a month, by week": (1_000, -2.6, ["events"], "week"),
        "1,000 rows a month of amounts, counts or t(4) noise": (
            1_000,
            -2.6,
            ["amounts", "counts", "normal"],
            "month",
        ),
    }
    for number, (name, (rows, intercept, kinds, period)) in enumerate(cases.items()):
        statuses, alarms = Counter(), Counter()
        for seed in range(n_years):
            rng, kind = np.random.default_rng([number, seed]), kinds[seed % len(kinds)]
            baseline, current = (
                with_outcomes(loans(rng, days, intercept=intercept), rng, kind)
                for days in (
                    dates(rng, 2023, rows, (1, 3, 6)[seed // 3 % 3]),
                    dates(rng, 2024, rows),
                )
            )
            # A quarter of the loans are declined.
            task = {"cutoff": baseline["pd"].quantile(0.75), "favorable_label": 0}
            task = task if kind == "events" else {"task": "regression"}
            report = monitor(baseline, current, period=period, **task)
            statuses[report.status] += 1
            alarms.update(check.name for check in report if check.status in ("warn", "fail"))
        n_alarms = statuses["warn"] + statuses["fail"]
        by_check = f" {dict(alarms)}" if alarms else ""
        print(
            f"| {name} | {n_years} | {n_alarms}{by_check} | {statuses['inconclusive']} |",
            flush=True,
        )


def power(n_years):
    """Put each change in a month of its own, apart from the next of the same check."""
    named = {rate: Counter() for rate in ("10%", "3%")}
    for number, (rate, intercept) in enumerate({"10%": -2.6, "3%": -3.95}.items()):
        for seed in range(n_years):
            rng = np.random.default_rng([100 + number, seed])
            baseline = loans(rng, dates(rng, 2023, 4_000, 3), intercept=intercept)
            current = loans(rng, dates(rng, 2024, 4_000), intercept=intercept)
            months = [rows for _, rows in current.groupby(current["day"].dt.month)]
            places = dict(
                zip(CHANGES, (seed + np.array([0, 1, 2, 5, 6, 7, 4, 9])) % 12, strict=True)
            )
            for name, (change, _, _) in CHANGES.items():
                months[places[name]] = change(months[places[name]], rng)
            report = monitor(baseline, pd.concat(months), cutoff=baseline["pd"].quantile(0.75))
            for name, (_, check, column) in CHANGES.items():
                keys = [x.key for x in report[check].findings if x.status in ("warn", "fail")]
                named[rate][name] += f"2024-{places[name] + 1:02} {column}".strip() in keys
    print(f"\n| Named in its own month, of {n_years} | 10% default | 3% default |\n|---|---|---|")
    for name in CHANGES:
        print(f"| {name} | {named['10%'][name]} | {named['3%'][name]} |")


def write_parts(folder, n_rows):
    """Write twenty columns, with every month in every part."""
    rng = np.random.default_rng(0)
    baseline = loans(rng, dates(rng, 2023, BASELINE_ROWS // 10, 10), n_numbers=14)
    baseline.to_parquet(folder / "baseline.parquet")
    for part in range(max(n_rows // ROWS_A_PART, 4)):
        days = dates(rng, 2024, min(ROWS_A_PART, n_rows // 4) // 12 + 1)
        path = folder / "book" / ("first" if part % 4 == 0 else "rest") / f"{part}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        loans(rng, rng.permutation(days), n_numbers=14).to_parquet(path, index=False)


def in_duckdb(folder):
    """The same sums, one query a column. Its AUC has 4,096 even bins, which is less work."""
    import duckdb

    baseline, sql = pd.read_parquet(folder / "baseline.parquet"), duckdb.connect()
    sql.execute("SET threads = 1")
    book = f"read_parquet('{folder}/book/*/*.parquet')"

    def sums(key, columns):
        query = f"SELECT date_trunc('month', day) m, {key} k, {columns} FROM {book} GROUP BY ALL"
        return sql.execute(f"{query} ORDER BY m, k").df()

    def bins(name, *fences):
        cuts = np.sort([*baseline[name].quantile(np.arange(1, 10) / 10), *fences]).tolist()
        return f"CASE {' '.join(f'WHEN {name} < {x!r} THEN {n}' for n, x in enumerate(cuts))} END"

    for name in baseline.columns.drop(["day", "pd", "default"]):
        is_number = baseline[name].dtype.kind == "f"
        ends = (2 * baseline[name].min(), 2 * baseline[name].max(), 1e308) if is_number else ()
        sums(bins(name, *ends) if is_number else name, "count(*)")
    sums("sex", "count(*), sum((pd > 0.13)::INT)")
    y = '"default"'
    moments = f"sum({y}) y, sum(pd) p, sum(pd * (1 - pd)), sum(({y} - pd) * ({y} - pd))"
    deciles = sums(bins("pd", 2), f"count({y}), {moments}").groupby("m").sum()
    auc = []
    for _, rungs in sums("floor(4096 * pd)", f"count(*) n, sum({y}) y, sum(pd)").groupby("m"):
        others = rungs["n"] - rungs["y"]
        auc.append(rungs["y"] @ (others.cumsum() - others / 2) / rungs["y"].sum() / others.sum())
    print(json.dumps([auc, list(deciles["y"] / deciles["p"])]))


def measured(*arguments):
    """Return a Python process's output, wall time, CPU time, and peak memory in MB."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    cpu = usage.ru_utime + usage.ru_stime
    return json.loads(output), time.perf_counter() - started, cpu, usage.ru_maxrss / 1024


def speed(millions):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a child, since each process starts from its parent's peak memory.
        subprocess.run([sys.executable, __file__, "write", name, str(millions)], check=True)
        flags = (
            "--time day --target default --predictions pd --protected sex --cutoff 0.13 --json -"
        )

        def command(table, *more):
            tables = folder / "baseline.parquet", folder / table
            return measured("-m", "seatrial", "monitor", *tables, *flags.split(), *more)

        runs = {
            "DuckDB SQL": measured(__file__, "duckdb", folder),
            "seatrial monitor": command("book"),
            "on a quarter of the rows": command("book/first"),
        }
        two = command("book", "--jobs", 2)
        print(f"| {millions:g} million rows | CPU | Peak memory |\n|---|---|---|")
        for title, (_, _, cpu, memory) in runs.items():
            print(f"| {title} | {cpu:.1f} s | {memory:.0f} MB |")
        theirs, ours, quarter = runs.values()
        print(f"\nCPU over DuckDB's (target at most 1.5): {ours[2] / theirs[2]:.2f}")
        print(f"A billion rows: {(ours[2] - quarter[2]) / 0.75 * 1000 / millions / 60:.1f} minutes")

        from seatrial import Report

        report = Report.from_dict(ours[0])
        auc = report["discrimination"].evidence["periods"]["auc"]
        balance = report["calibration"].evidence["periods"]["actual_over_expected"]
        np.testing.assert_allclose([auc, balance], theirs[0], atol=1e-4)
        np.testing.assert_equal(two[0]["checks"], ours[0]["checks"])

        def seconds(table, n_jobs):
            started = time.perf_counter()
            monitor(folder / "baseline.parquet", folder / table, cutoff=0.13, n_jobs=n_jobs)
            return time.perf_counter() - started

        seconds("book/first", 2)
        print(f"Two workers (target 1.7): {speed_up(lambda n: seconds('book', n))}")
        whole = speed_up(lambda n: command("book", "--jobs", n)[1])
        print(f"With the start of Python and of the workers: {whole}")


def speed_up(seconds, rounds=7):
    """Time one worker and two in turn, since the machine's speed drifts."""
    ratios = [seconds(1) / seconds(2) for _ in range(rounds)]
    return f"{np.median(ratios):.2f} times faster ({min(ratios):.2f} to {max(ratios):.2f})"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["errors", *sizes]:
            stable, changed = [*map(int, sizes), *(60, 50)[len(sizes) :]]
            false_alarms(stable)
            power(changed)
        case ["speed", *size]:
            speed(float(*size) if size else 20)
        case ["write", folder, size]:
            write_parts(Path(folder), int(float(size) * 1e6))
        case ["duckdb", folder]:
            in_duckdb(Path(folder))
        case _:
            sys.exit(__doc__)
