"""Exact readings of a model from its own structure: terms, trees, networks and mixtures."""
