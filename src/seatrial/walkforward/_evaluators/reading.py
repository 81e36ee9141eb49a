"""What evaluators ask of an output before they score it."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Bools, Floats


def require_output(evaluator: object, output: object, *kinds: type) -> None:
    """Refuse an output of another kind."""
    if not isinstance(output, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise TypeError(
            f"{type(evaluator).__name__} requires a {wanted}, not {type(output).__name__}."
        )


def common_cells(
    tables: dict[str, Floats], candidates: Bools, method: str
) -> tuple[Bools, dict[str, int]]:
    """Mark the cells that are finite in every table, so that all are scored on the same ones."""
    finite = {name: np.isfinite(table) for name, table in tables.items()}
    used = np.logical_and.reduce(list(finite.values()))
    n_candidates, n_obs = int(candidates.sum()), int(used.sum())
    if not n_candidates:
        raise ValueError(f"{method}: the output is empty; it has no candidate cells to score.")
    if 2 * n_obs < n_candidates:
        gaps = {name: int((candidates & ~cells).sum()) for name, cells in finite.items()}
        causes = ", ".join(f"{count} in {name}" for name, count in gaps.items() if count)
        hint = " See skipna in backtest_forecast." if gaps.get("benchmark") else ""
        raise ValueError(
            f"{method}: {n_candidates - n_obs} of {n_candidates} cells would be dropped as missing "
            f"or non-finite ({causes}). A score without more than half would mislead.{hint}"
        )
    return used, {"n_obs": n_obs, "n_dropped": n_candidates - n_obs}
