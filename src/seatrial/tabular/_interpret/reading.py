"""Choose the reading that turns a model into terms."""

from __future__ import annotations

from seatrial._arrays import Floats
from seatrial.tabular._interpret.ebm import BoostingMachine
from seatrial.tabular._interpret.linear import Linear
from seatrial.tabular._interpret.opened import Opened, kind_of_model
from seatrial.tabular._interpret.terms import Additive
from seatrial.tabular._interpret.tree_terms import TreeTerms


def read_terms(opened: Opened, weight: Floats | None) -> Additive:
    """Read a linear model, an EBM, or trees, whose terms alone depend on the rows' weights."""
    kind = kind_of_model(opened.estimator)
    if kind == "linear":
        return Linear(opened)
    return BoostingMachine(opened) if kind == "ebm" else TreeTerms(opened, weight)
