"""Tabular models: the twelve checks, and the suite that digs further."""
