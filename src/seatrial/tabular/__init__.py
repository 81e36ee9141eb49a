"""Tabular models: their checks, and the suite that digs further."""
