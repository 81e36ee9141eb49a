"""How altered rows reach a black box: as it takes them, or past its column-wise steps."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from seatrial._arrays import Floats, Ints
from seatrial.tabular._explain.response import Response
from seatrial.tabular._trees.ensemble import Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline, trace_sources

_TRIAL_ROWS = 256


@dataclass(frozen=True)
class Feed:
    """A response in two stages. The first treats each column by itself, so it need run only once.

    Attributes
    ----------
    response : Response
    source : ndarray
        For each column that the first stage makes, a position among the model's features.
    respond : callable
        The second stage.
    steps : Pipeline or None
        The transformers that belong to the first stage.
    """

    response: Response
    source: Ints
    respond: Callable[[Any], Floats]
    steps: Any = None

    @classmethod
    def whole(cls, response: Response) -> Feed:
        """Call the whole model every time."""
        return cls(response, np.arange(len(response.model.features)), response)

    @classmethod
    def past_steps(cls, response: Response, X: pd.DataFrame) -> Feed:
        """Call only a pipeline's final estimator, where that is seen to give the same response."""
        model = response.model
        if type(model.estimator) is not Pipeline:
            return cls.whole(response)
        steps, final = split_pipeline(model.estimator)
        tail = copy.copy(model)
        tail.estimator = final
        rows = X.iloc[:_TRIAL_ROWS]
        try:
            source = trace_sources(steps, model.inputs(rows))
        except Unreadable:
            return cls.whole(response)
        feed = cls(response, source, replace(response, model=tail), steps)
        encoded = feed.encode(rows)
        is_dense = isinstance(encoded, np.ndarray) and encoded.dtype.kind in "iuf"
        if is_dense and encoded.shape[1] == len(source):
            expected = response(model.inputs(rows))
            if np.allclose(feed.respond(encoded), expected, rtol=1e-12, atol=0):
                return feed
        return cls.whole(response)

    def encode(self, frame: pd.DataFrame) -> Any:
        """Run the first stage."""
        inputs = self.response.model.inputs(frame)
        return inputs if self.steps is None else self.steps.transform(inputs)
