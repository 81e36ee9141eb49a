"""The demonstrations: each subject's module has a ``run`` that returns its examples."""
