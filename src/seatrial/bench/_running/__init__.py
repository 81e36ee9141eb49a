"""Run a benchmark: the choice of runs, their results, and the page of curves."""
