"""Choose how SHAP values are found: from the trees, in closed form, or by sampling."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seatrial._arguments import require_count
from seatrial._arrays import Floats, Ints
from seatrial._sizes import require_local_features
from seatrial.tabular._core.links import margin_name
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import paths
from seatrial.tabular._explain.columns import locate
from seatrial.tabular._explain.reasons import add_rivals, rank_reasons
from seatrial.tabular._explain.response import Response
from seatrial.tabular._explain.sampled_shap import Sampler
from seatrial.tabular._explain.shapley import background_shares
from seatrial.tabular._explain.tree_shap import require_time, tree_values
from seatrial.tabular._interpret.closed_shap import closed_values
from seatrial.tabular._interpret.opened import KINDS, kind_of_model
from seatrial.tabular._suite.base import SuiteBase
from seatrial.tabular._suite.explain_base import sampled_rows
from seatrial.tabular._suite.interpret_base import open_model
from seatrial.tabular._trees.ensemble import Unreadable

_VALUES_AT_ONCE = 1 << 23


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
        return _sampled(suite, response, rows, background, rng, refusal)


def _sampled(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    rng: np.random.Generator,
    refusal: Unreadable,
) -> Attribution:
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


def find_reasons(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    rng: np.random.Generator,
    top: int,
    sign: int,
) -> tuple[Ints, Floats, Attribution]:
    """Return what `rank_reasons` does, and the last rows' attribution, for its scale and notes.

    `sign` is -1 if the response is the unfavourable outcome. Exact values are ranked in pieces,
    since they may be far larger than the reasons.
    """
    step, ranked = max(1, _VALUES_AT_ONCE // rows.X.shape[1]), []
    try:
        for start in range(0, len(rows), step):
            found = _against_rivals(suite, response, rows, background, slice(start, start + step))
            ranked.append(rank_reasons(sign * found.values, None, top))
    except Unreadable as refusal:
        found = _sampled(suite, response, rows, background, rng, refusal)
        ranked = [rank_reasons(sign * found.values, found.errors, top)]
    features, sizes = (np.hstack(each) for each in zip(*ranked, strict=True))
    return features, sizes, found


def _against_rivals(
    suite: SuiteBase, response: Response, rows: Rows, background: Rows | None, part: slice
) -> Attribution:
    """Like `exact_values`, but weigh the score of one of many classes against the others'."""
    found = exact_values(suite, response, rows, background, part=part)
    if not found.scale.startswith(margin_name("softmax", True)):
        return found
    others = [k for k in range(len(response.model.classes or ())) if k != response.output]
    rivals = (
        exact_values(suite, replace(response, output=k), rows, background, part=part)
        for k in others
    )
    add_rivals(found.values, ((each.values, each.baseline) for each in rivals))
    return replace(found, scale=f"log-odds of class {response.label}, by the softmax of the scores")


def exact_values(
    suite: SuiteBase,
    response: Response,
    rows: Rows,
    background: Rows | None,
    *,
    part: slice = slice(None),
    of_response: bool = False,
) -> Attribution:
    """Return the values of the margin for a part of the rows, or raise `Unreadable`.

    With `of_response`, a margin that is not the response itself is refused too.
    """
    if paths.chosen_path() == "black-box":
        raise Unreadable(f"{paths.VARIABLE} asks for it")
    model, kind = response.model, kind_of_model(response.model.estimator)
    if kind in ("linear", "ebm") and background is not None:
        opened = open_model(suite, model, 1 if response.output is None else response.output)
        values, baseline, scale = closed_values(
            opened, rows.X.iloc[part], background.X, background_shares(background)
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
        require_time(trees, response, len(rows), suite.max_size)
        values, baseline = tree_values(trees, response, rows.X.iloc[part], background, suite.n_jobs)
        is_score = response.is_decision
        scale = "decision score" if is_score else margin_name(trees.link, model.classes is not None)
        notes = paths.read_notes(trees)
    if model.classes is not None:
        scale += f" of class {response.label}"
    return Attribution(values, baseline, scale, notes)


def _require_scale(is_wanted: bool) -> None:
    if not is_wanted:
        raise Unreadable("its response is not its margin")
