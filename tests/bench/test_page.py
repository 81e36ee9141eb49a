"""The medians on the page of curves."""

import re
import statistics

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.bench import BenchmarkResults, Run
from seatrial.bench._running.page import median_curves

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
