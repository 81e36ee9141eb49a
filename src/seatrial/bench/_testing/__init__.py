"""Test a benchmark: the list of tests, what carries them out, and its two front ends."""
