"""Scores for the drivers' outputs: a module for each kind of output."""
