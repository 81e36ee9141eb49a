"""One reader per library. Each takes a fitted estimator and returns a `TreeModel`."""
