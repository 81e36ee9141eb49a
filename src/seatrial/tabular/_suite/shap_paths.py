"""Choose how SHAP values are found: from the trees, in closed form, or by sampling."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._sizes import require_local_features
from seatrial.tabular._core.links import margin_name
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import paths
from seatrial.tabular._explain.columns import locate
from seatrial.tabular._explain.reasons import add_rivals
from seatrial.tabular._explain.response import Response
from seatrial.tabular._explain.sampled_shap import Sampler
from seatrial.tabular._explain.shapley import background_shares
from seatrial.tabular._explain.tree_shap import tree_values
from seatrial.tabular._interpret.closed_shap import closed_values
from seatrial.tabular._interpret.opened import KINDS, kind_of_model
from seatrial.tabular._suite.base import SuiteBase
from seatrial.tabular._suite.explain_base import sampled_rows
from seatrial.tabular._suite.interpret_base import open_model
from seatrial.tabular._trees.ensemble import Unreadable


@dataclass(frozen=True, eq=False)
class Attribution:
    """The SHAP values of some rows.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_rows)
    baseline : float
    scale : str
        What a row's values and the baseline add up to, such as "log-odds of class 1".
    notes : dict
    errors : ndarray like `values`, or None
        Their standard errors, if they were sampled.
    """

    values: Floats
    baseline: float
    scale: str
    notes: paths.Notes
    errors: Floats | None = None


def draw_background(
    suite: SuiteBase, dataset: str, size: int | None, rng: np.random.Generator
) -> Rows:
    size = None if size is None else require_count(size, "baseline_sample_size")
    return sampled_rows(suite, dataset, size, rng, "baseline_dataset")


def attribute(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    rng: np.random.Generator,
) -> Attribution:
    """Return exact values if the model can be read. No background asks for path-dependent ones."""
    try:
        return exact_values(suite, response, rows, background)
    except Unreadable as refusal:
        if background is None:
            raise ValueError(
                f"method='path' follows a model's trees, and those of {response.model.name} were "
                f"not read, because {refusal}. Use method='interventional'."
            ) from None
        feed, notes = paths.call_instead(response, rows.X, refusal)
    require_local_features(len(response.model.features), suite.max_size)
    sampler = Sampler(feed, background, rng)
    own, own_errors, baseline = sampler.values(rows.X, suite.n_jobs, suite.max_size)
    values, errors = np.zeros((2, *rows.X.shape[::-1]))
    taken = locate(response.model.features, rows.X)
    values[taken], errors[taken] = own, own_errors
    return Attribution(values, baseline, response.name, notes, None if sampler.is_exact else errors)


def attribute_chance(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    rng: np.random.Generator,
) -> Attribution:
    """Like `attribute`, but weigh the score of one of many classes against those of the others."""
    found = attribute(suite, response, rows, background, rng)
    if not found.scale.startswith(margin_name("softmax", True)):
        return found

    def rival(output: int) -> tuple[Floats, float]:
        theirs = exact_values(suite, replace(response, output=output), rows, background)
        return theirs.values, theirs.baseline

    others = (k for k in range(len(response.model.classes or ())) if k != response.output)
    add_rivals(found.values, map(rival, others))
    return replace(found, scale=f"log-odds of class {response.label}, by the softmax of the scores")


def exact_values(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    *,
    of_response: bool = False,
) -> Attribution:
    """Return the values of the margin, or raise `Unreadable`.

    With `of_response`, a margin that is not the response itself is refused too.
    """
    if paths.chosen_path() == "black-box":
        raise Unreadable(f"{paths.VARIABLE} asks for it")
    model, kind = response.model, kind_of_model(response.model.estimator)
    if kind in ("linear", "ebm") and background is not None:
        opened = open_model(suite, model, 1 if response.output is None else response.output)
        values, baseline, scale = closed_values(
            opened, rows.X, background.X, background_shares(background)
        )
        scores = "decision score", "class score"
        plain = scores if response.is_decision else ("prediction", "probability")
        _require_scale(not of_response or scale in plain)
        notes = {"path": "closed form", "reason": f"It was read as {KINDS[kind]}."}
    else:
        trees = paths.trees_for(
            response, suite._split(rows.name).X, partial(suite._remember, model)
        )
        _require_scale(not of_response or trees.link == "identity")
        values, baseline = tree_values(
            trees, response, rows.X, background, suite.n_jobs, suite.max_size
        )
        is_score = response.is_decision
        scale = "decision score" if is_score else margin_name(trees.link, model.classes is not None)
        notes = paths.read_notes(trees)
    if model.classes is not None:
        scale += f" of class {response.label}"
    return Attribution(values, baseline, scale, notes)


def _require_scale(is_wanted: bool) -> None:
    if not is_wanted:
        raise Unreadable("its response is not its margin")
