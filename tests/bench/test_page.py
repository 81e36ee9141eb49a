"""The page of results, and `seatrial bench plot`."""

import re
import statistics
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.bench import BenchmarkResults, Run, read_results, run_benchmark
from seatrial.bench._running.curves import median_curves
from seatrial.bench._running.standings import profile, races

COLUMNS = ["solver_name", "idx_rep", "stop_val", "time", "objective_value"]
# The value at each stop value. Every repetition begins at 0.
repetitions = st.dictionaries(st.integers(1, 6), st.integers(0, 9)).map(lambda rest: {0: 9} | rest)


@settings(max_examples=30)
@given(st.lists(repetitions, min_size=1, max_size=3), st.sampled_from([1, -1]))
def test_every_repetition_counts_at_every_stop_value(curves, direction):
    rows = [
        ("GD", repetition, direction * stop, stop, curve[stop])
        for repetition, curve in enumerate(curves)
        for stop in sorted(curve)
    ]
    expected = [
        statistics.median(curve[max(met for met in curve if met <= stop)] for curve in curves)
        for stop in sorted(set().union(*curves))
    ]

    medians = median_curves(pd.DataFrame(rows, columns=COLUMNS))

    assert medians["objective_value"].tolist() == expected


def test_the_table_ranks_by_the_goal_and_takes_the_median_of_a_points_rows(tmp_path):
    values = {"A": [1e6 + 0.25], "B": [0, 1e6 + 0.5, 9e6]}
    rows = [(name, 0, 1, 2.0, value) for name in values for value in values[name]]
    table = pd.DataFrame(rows, columns=COLUMNS).assign(dataset_name="d", objective_name="o")
    runs = (Run("d", "o", "B", 0, "done", "y changed in place"),)

    BenchmarkResults("b", table, runs, None, ("objective_value", False)).save_page(
        tmp_path / "p.html"
    )
    page = (tmp_path / "p.html").read_text(encoding="utf-8")

    assert re.findall('<td class="figure">(.*?)</td>', page)[3::4] == ["0.25", "0"]
    assert "y changed in place" in page


@settings(max_examples=20)
@given(st.lists(st.floats(0, 9), min_size=1, max_size=8))
def test_a_curve_never_goes_back_in_time(times):
    rows = [("GD", 0, stop, time, -stop) for stop, time in enumerate(times)]

    drawn = median_curves(pd.DataFrame(rows, columns=COLUMNS))["time"].tolist()

    assert drawn == [min(times[stop:]) for stop in range(len(times))]


def race(seconds_per_digit, repetitions=5, noise=0.1, seed=0):
    """Return curves that gain a digit at each step."""
    rng = np.random.default_rng(seed)
    rows = [
        (name, repetition, step, step * pace, 5 + 0.099**step)
        for name, usual in seconds_per_digit.items()
        for repetition, pace in enumerate(usual * rng.lognormal(0, noise, repetitions))
        for step in range(12)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def ranked(table):
    return races(table.rename(columns={"objective_value": "loss"}), ())


def test_times_and_the_profile_follow_their_definitions():
    problems = [{"A": 1, "B": 3}, {"A": 4, "B": 1}, {"A": 2, "B": 6}]
    contests = [ranked(race(each, noise=0))[1e-6] for each in problems]

    shares = profile(contests, [()] * 3)

    assert [contest["B"].median for contest in contests] == [18, 6, 36]
    for factor, row in shares.iterrows():
        for name in "AB":
            assert row[name] == np.mean([p[name] <= factor * min(p.values()) for p in problems])


def test_equal_solvers_tie_and_a_slower_one_does_not():
    contests = [ranked(race({"A": 1, "B": 1, "C": 2}, seed=seed))[1e-6] for seed in range(10)]

    assert all([each.leads for each in contest.values()] == [1, 1, 0] for contest in contests)


def test_a_far_slower_solver_does_not_tie_by_being_erratic():
    table = race({"Quick": 1, "Erratic": 1}, noise=0)
    delays = table.idx_rep.map(dict(enumerate([1.5, 3, 20, 25, 40])))
    table["time"] *= delays.where(table.solver_name == "Erratic", 1)

    assert [each.leads for each in ranked(table)[1e-6].values()] == [True, False]


def test_the_page_opens_on_the_winner_and_drops_no_metric(tmp_path):
    table = race({"Slow": 9, "Fast": 1}, 1).assign(dataset_name="d", objective_name="o")
    table = table.assign(**{f"objective_m{k}": 0.731 + k for k in range(9)}, objective_kind="dense")
    runs = (Run("d", "o", "Picky", 0, "skipped", "It needs sparse data."),)

    BenchmarkResults("b", table, runs, None).save_page(tmp_path / "p.html")
    page = (tmp_path / "p.html").read_text(encoding="utf-8")

    assert page.index("Fast wins") < page.index("Slow") < page.index("<svg")
    assert all(text in page for text in ("8.73", "dense", "It needs sparse data."))
    assert 'id="faults"' not in page


def test_results_of_the_first_release_open_whole_and_plot(invoke, tmp_path):
    stored = Path(__file__).with_name("results-0.1.0.parquet")

    result = invoke("plot", stored, "--metric=error_rate", "--x=stop_val", "--html=p.html")

    assert result.exit_code == 0
    assert (tmp_path / "p.html").read_text("utf-8").count("<svg") >= 4
    table = pd.read_parquet(stored)
    assert list(read_results(stored).table) == list(table)
    assert read_results(stored).table.objective_value.tolist() == table.objective_value.tolist()


def test_several_files_merge_without_mixing_their_curves(make, tmp_path):
    folder, paths = make(), [tmp_path / f"{name}[1].parquet" for name in "abc"]
    runs = [
        run_benchmark(folder, max_runs=1, output=path, cache=path != paths[2]).runs
        for path in paths
    ]

    merged = read_results(*paths)

    assert read_results(paths[0]).runs == runs[0]
    assert merged.table.solver_name.tolist() == ["GD", "GD", "GD (c[1])", "GD (c[1])"]
    assert merged.goal == ("objective_value", True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--metric=valeu"], "Did you mean 'value'"),
        (["--x=tiem"], "'time'"),
        ([__file__], "Parquet"),
    ],
)
def test_plot_refuses_by_name(invoke, words, message):
    stored = Path(__file__).with_name("results-0.1.0.parquet")

    result = invoke("plot", stored, *words, "--html=p.html")

    assert (result.exit_code, message in result.output) == (2, True)
