"""Post-hoc explanations.

Each is defined once, over an `Engine` that evaluates the model on altered rows: by calling it
(`blackbox`) or by sweeping its leaves (`sweeps`). `paths` chooses between the two.
"""
