"""From the rows on which a model was validated to the `Tally` that counts any others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._arrays import Ints
from seatrial._frames import require_columns
from seatrial._options import option
from seatrial._stats.means import SamplingDesign
from seatrial.tabular._checks.bias import Bias, no_bias_test
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.identifiers import is_identifier
from seatrial.tabular._checks.prepare import build_case
from seatrial.tabular._core.calendar import follows_the_calendar
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.model import BoundModel, Predictions, declared_classes, score_columns
from seatrial.tabular._core.roles import require_complete
from seatrial.tabular._core.slices import verdict_bins
from seatrial.tabular._core.task import CLASSIFICATION, REGRESSION, declared_task, stated_task
from seatrial.tabular._monitor.ladder import Scale
from seatrial.tabular._monitor.periods import Calendar
from seatrial.tabular._monitor.scoring import Scorer
from seatrial.tabular._monitor.tally import OutputTally, Tally
from seatrial.tabular._monitor.watch import ColumnWatch, drift_bins

_STAND_IN = "(no target)"
_FEWEST_ROWS = 30
# With fewer, the spread between blocks is itself too uncertain to widen a margin by.
_FEWEST_BLOCKS, _MOST_BLOCKS = 20, 997
# On fewer dates, any column could rise with time by chance.
_FEWEST_DATES = 3


@dataclass(frozen=True, eq=False)
class MonitorBaseline:
    """The validated rows, as the test rows of a `ModelCase`.

    Attributes
    ----------
    designs : pair of SamplingDesign
        How its rows fall into dependent blocks: all together, and as one period would hold them.
    biases : list of Bias
        One for each output, or none if the model has no bias to tell.
    """

    case: ModelCase
    tally: Tally
    designs: tuple[SamplingDesign, SamplingDesign]
    biases: list[Bias]


def read_baseline(
    estimator: Any, frame: pd.DataFrame, calendar: Calendar, *, time: Any, **options: Any
) -> MonitorBaseline:
    """Check the arguments of `monitor_model`, and score the baseline once."""
    target = options["target"]
    roles = {x: options[x] for x in ("target", "protected", "weight", "exposure", "group")}
    named = {role: as_list(name) for role, name in roles.items() if name is not None}
    require_columns(frame, named, argument="the baseline")
    if len(frame) < _FEWEST_ROWS:
        raise ValueError(f"The baseline has {len(frame)} rows, and needs {_FEWEST_ROWS} at least.")
    if target is None:
        options["task"], outcomes = _without_outcomes(estimator, frame, time, options)
        frame = frame.assign(**{_STAND_IN: outcomes})
        options |= {"target": _STAND_IN, "loss": None}
    else:
        require_complete(frame[target], f"In the baseline, {option('target', target)}")
    case = build_case(estimator, None, frame, time=time if time in frame else None, **options)
    designs = _designs(case, calendar)
    # Blocks are allowed for period by period, from `designs`.
    case = replace(case, test=replace(case.test, blockings=()))
    has_bias = target is not None and no_bias_test(case) is None
    biases = [Bias(case, case.test, k) for k in range(case.test.n_outputs if has_bias else 0)]
    return MonitorBaseline(case, _tally(case, biases, target, options["weight"]), designs, biases)


def _without_outcomes(
    estimator: Any, frame: pd.DataFrame, time: Any, options: dict[str, Any]
) -> tuple[str, Any]:
    """Tell the task from the model alone, and return a stand-in target that no check will read."""
    task = stated_task(options["task"], estimator, options["exposure"], options["loss"])
    task = task or declared_task(estimator)
    if task is None:
        roles = [options["weight"], options["group"], time]
        optional = [
            *([name] for name in roles if name is not None),
            as_list(options["protected"] or ()),
        ]
        predicted = BoundModel(estimator, frame, None, optional=optional).predict(frame)
        task = CLASSIFICATION if predicted.min() >= 0 and predicted.max() <= 1 else REGRESSION
    if task == REGRESSION:
        exposure = options["exposure"]
        amounts = np.arange(len(frame), dtype=np.float64)
        return task, amounts if exposure is None else amounts * as_numbers(frame[exposure])
    classes = declared_classes(estimator) or []
    if len(classes) < 2:
        # The labels that were named are all that can be known of the two.
        given = [*classes, options["positive_label"], options["favorable_label"]]
        classes = list(dict.fromkeys(label for label in given if label is not None))
        classes = [0, 1] if set(classes) <= {0, 1} else classes
    if len(classes) < 2:
        raise ValueError(
            f"Without {option('target')}, the other class than {classes[0]!r} is unknown. Give the "
            "target: its outcomes may be missing from the current rows."
        )
    return task, [classes[at % len(classes)] for at in range(len(frame))]


def unnamed_outcome(baseline: MonitorBaseline, absent: list[Any]) -> Any:
    """Return the column that is the outcome, not a feature, of those that no current row has."""
    case, tally = baseline.case, baseline.tally
    if tally.target is not None or case.model.can_predict or len(absent) != 1:
        return None
    column = case.test.frame[absent[0]]
    if absent[0] in [*tally.scorer.columns, *tally.groups] or column.isna().any():
        return None
    if case.classes is None:
        return absent[0] if kind_of(column) == "number" else None
    return absent[0] if column.nunique() == len(case.classes) else None


def _designs(case: ModelCase, calendar: Calendar) -> tuple[SamplingDesign, SamplingDesign]:
    """Take the rows of one day, and those of one group, to be dependent."""
    rows, whole, within = case.test, [], []
    periods = np.zeros(len(rows), dtype=np.int64)
    if rows.times is not None and kind_of(rows.times) == "datetime":
        periods = calendar.ordinals(rows.times)
        days = _codes(Calendar("day").ordinals(rows.times))
        whole, within = [days], [days]
    if case.group is not None:
        groups = _codes(rows.frame[case.group])
        whole.append(groups)
        within.append(_codes(groups * len(rows) + _codes(periods)))
    first, second = (
        SamplingDesign(
            rows.weight, tuple(x % _MOST_BLOCKS for x in each if x.max() + 1 >= _FEWEST_BLOCKS)
        )
        for each in (whole, within)
    )
    return first, second


def _codes(values: Any) -> Ints:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _tally(case: ModelCase, biases: list[Bias], target: Any, weight: Any) -> Tally:
    rows, model, frame = case.test, case.model, case.test.frame
    moving = []
    if rows.times is not None and rows.times.nunique() >= _FEWEST_DATES:
        moving = follows_the_calendar(rows.take(np.arange(0)), rows, case.time, case.rng())
    moving += [name for name in case.features if is_identifier(case, name)]
    watches = [
        replace(
            ColumnWatch.fit(frame[name], rows.special.get(name, ()), moves_on=name in moving),
            is_feature=name in case.features,
        )
        for name in dict.fromkeys([*case.features, *case.protected])
        if name not in (case.time, case.group)
    ]
    ranks = case.ranking(rows).reshape(len(rows), -1)
    sign = 1
    if isinstance(model.estimator, Predictions) and model.has_scores_only:
        written = as_numbers(frame[score_columns(model.estimator)[0]])
        sign = 1 if (written == ranks[:, 0]).all() else -1
    outputs = [
        OutputTally(
            drift_bins(pd.Series(sign * scores)),
            Scale.fit(scores, is_probability=model.has_probabilities),
            biases[k].counting if biases else None,
        )
        for k, scores in enumerate(ranks.T)
    ]
    types = frame.dtypes[model.features].to_dict() if model.can_predict else {}
    # An unnamed model's weight and group are no features, and yet it may read them.
    maybe_read = [*case.features, weight, case.exposure, case.group]
    scorer = Scorer(
        model,
        [name for name in types if name not in maybe_read],
        {name: each for name, each in types.items() if isinstance(each, pd.CategoricalDtype)},
        decides=bool(case.protected) and case.decisions is not None,
        cutoff=case.cutoff,
        positive_label=case.positive_label,
        sign=sign,
    )
    read = [*(each.name for each in watches), *scorer.columns, *case.protected]
    weights = np.ones(len(rows))
    for name in (weight, case.exposure):
        weights = weights if name is None else weights * as_numbers(frame[name])
    return Tally(
        scorer,
        watches,
        outputs,
        numbers={x: frame[x].dtype == np.float32 for x in read if kind_of(frame[x]) == "number"},
        groups={x: verdict_bins(rows.masked[x], max_levels=None) for x in case.protected},
        special=rows.special,
        target=target,
        weight=weight,
        exposure=case.exposure,
        unit_weight=float(weights.mean()),
        centre=float(rows.predicted.mean()),
        outcome_scale=Scale.fit(rows.y) if case.classes is None else None,
    )
