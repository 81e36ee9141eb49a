"""What to do when a held asset has no return."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._errors import require_choice
from seatrial._words import date_label, listing

MissingReturnPolicy = Literal["error", "zero", "renormalize_legs"]

_ASSETS_NAMED = 10


def require_policy(policy: MissingReturnPolicy) -> None:
    """Refuse an unknown policy."""
    require_choice(policy, get_args(MissingReturnPolicy), argument="missing_returns")


class Holdings(NamedTuple):
    """Weights and targets cell by cell, the form that wide and long outputs have in common."""

    weights: Floats
    targets: Floats
    date_codes: Ints
    asset_codes: Ints
    dates: pd.Index[Any]
    assets: pd.Index[Any]
    method: str

    def missing(self) -> Bools:
        """Mark the cells where a non-zero weight meets a non-finite target."""
        return np.asarray((self.weights != 0) & ~np.isfinite(self.targets))

    def sum_by_date(self, values: Floats) -> Floats:
        """Add up one value per cell."""
        return np.bincount(self.date_codes, values, len(self.dates)).astype(np.float64)

    def scoring_weights(self, policy: MissingReturnPolicy) -> Floats:
        """Return the weights after `policy`, or raise if it cannot be applied."""
        missing = self.missing()
        if policy == "zero" or not missing.any():
            return self.weights.copy()
        if policy == "error":
            raise ValueError(
                f"{self.method}: held assets have a missing return after {self._first(missing)}. "
                "Supply their delisting returns, or set missing_returns to 'zero' or "
                "'renormalize_legs'."
            )
        weights = np.where(missing, 0.0, self.weights)
        whole, left = self._leg_sums(self.weights), self._leg_sums(weights)
        if (lost := missing & (left == 0)).any():
            raise ValueError(
                f"{self.method}: every return of a long or a short leg is missing after "
                f"{self._first(lost)}, so 'renormalize_legs' has nothing to scale up."
            )
        return weights * np.divide(whole, left, out=np.ones(len(left)), where=left != 0)

    def summary(self, policy: MissingReturnPolicy) -> dict[str, Any]:
        """Return the counts for ``meta``, raising if `policy` cannot be applied."""
        is_whole = np.isfinite(self.targets).all()
        dates = self.date_codes[:0] if is_whole else self.date_codes[self.missing()]
        if len(dates):
            self.scoring_weights(policy)
        n_dates = len(np.unique(dates))
        return {
            "missing_returns": policy,
            "missing_held": len(dates),
            "missing_dates": n_dates,
            "renormalized_dates": n_dates if policy == "renormalize_legs" else 0,
        }

    def _leg_sums(self, weights: Floats) -> Floats:
        """Return, for each cell, the sum of `weights` over its date's longs or shorts."""
        legs = 2 * self.date_codes.astype(np.intp) + (self.weights > 0)
        return np.bincount(legs, weights).astype(np.float64)[legs]

    def _first(self, cells: Bools) -> str:
        code = min(np.unique(self.date_codes[cells]), key=lambda code: self.dates[code])
        assets = self.assets[self.asset_codes[cells & (self.date_codes == code)]]
        named = listing([repr(str(asset)) for asset in assets], most=_ASSETS_NAMED)
        return f"the decision of {date_label(self.dates[code])} ({named})"
