"""The parts of a model's page that describe it, and judge nothing."""
