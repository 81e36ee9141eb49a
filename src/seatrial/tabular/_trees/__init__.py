"""Tree models read into one common form, and the compiled kernels that work on it."""
