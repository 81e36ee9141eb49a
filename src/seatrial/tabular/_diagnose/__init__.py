"""Diagnostics as plain functions on arrays, one module per topic."""
