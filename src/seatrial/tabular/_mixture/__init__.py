"""Mixtures of shallow boosted experts."""
