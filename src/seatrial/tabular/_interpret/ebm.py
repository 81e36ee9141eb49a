"""InterpretML's explainable boosting machines, whose terms are taken as they stand."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._interpret.terms import INTERCEPT, REST, Term


class BoostingMachine:
    """An EBM's terms, merged where a pipeline has made several columns of one feature."""

    def __init__(self, opened: Opened) -> None:
        self.features = opened.features
        self.scale = opened.scale(opened.final.link_)
        self._opened = opened
        self._members: dict[Term, list[int]] = {}
        for position, columns in enumerate(opened.final.term_features_):
            term = tuple(sorted(set(opened.final_source[list(columns)].tolist())))
            self._members.setdefault(term if len(term) <= 2 else REST, []).append(position)

    def terms(
        self, frame: pd.DataFrame, wanted: Collection[Term] | None = None
    ) -> Iterator[tuple[Term, Floats]]:
        machine = self._opened.final
        intercepts = np.ravel(machine.intercept_)
        output, sign = self._opened.output(len(intercepts))
        scores = np.atleast_3d(machine.eval_terms(self._opened.final_inputs(frame)))[:, :, output]
        yield INTERCEPT, np.full(len(frame), sign * intercepts[output])
        for term, members in self._members.items():
            yield term, sign * scores[:, members].sum(axis=1)
