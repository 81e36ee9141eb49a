"""From a model's margins to its responses."""

from __future__ import annotations

from typing import Literal

import numpy as np
from scipy import special

from seatrial._arrays import Floats

Link = Literal["identity", "logit", "log", "softmax"]


def respond(margins: Floats, link: Link) -> Floats:
    """Turn margins, with the ensembles along the first axis, into responses."""
    response: Floats = margins
    if link == "logit":
        # Several times quicker than scipy's expit; an overflow gives the right limit, 0.
        response = -margins
        with np.errstate(over="ignore"):
            np.exp(response, out=response)
        response += 1.0
        np.reciprocal(response, out=response)
    elif link == "log":
        response = np.exp(margins)
    elif link == "softmax":
        response = special.softmax(margins, axis=0)
    return response


def margin_name(link: str, is_classifier: bool) -> str:
    """Name the scale on which the terms of a model with this link add up."""
    if link == "identity":
        return "probability" if is_classifier else "prediction"
    return {"logit": "log-odds", "log": "log of the prediction"}.get(link, "class score")
