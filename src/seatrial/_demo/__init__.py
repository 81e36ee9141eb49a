"""The demonstrations: each module has a ``run`` that returns its reports."""
