"""Split a table, and fit a model to it."""
