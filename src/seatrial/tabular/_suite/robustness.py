"""Performance under noise in the features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list, require_number, require_numbers
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._parallel import parallel_map
from seatrial._progress import track
from seatrial._render import charts
from seatrial._sizes import MOST_REPEATS, require_limited, require_room
from seatrial._words import count, listing
from seatrial.tabular._core.metrics import Metric, score
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.perturbation import Perturbation
from seatrial.tabular._core.readings import reading_of
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots
from seatrial.tabular._diagnose.ranking import top_fraction
from seatrial.tabular._explain import paths
from seatrial.tabular._explain.engine import Engine
from seatrial.tabular._explain.fractions import read_as_codes
from seatrial.tabular._explain.response import Response
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side, warn
from seatrial.tabular._suite.metrics import MetricArgument
from seatrial.tabular._suite.result import ValidationResult

_NON_ROBUST_SHARE = 0.1
_LABEL = "Predicting noisy rows"


@dataclass(frozen=True)
class Noise:
    """The arguments of every test that perturbs the features."""

    levels: Sequence[float]
    n_repeats: int
    features: Any
    method: str
    random_state: int

    def __post_init__(self) -> None:
        require_choice(self.method, ("normal", "quantile"), argument="perturb_method")


def one_level(given: Any, argument: str = "noise_levels") -> list[float]:
    """Return the levels of a test that takes only one, by itself or in a tuple."""
    levels = as_list(given)
    return [require_number(levels[0] if len(levels) == 1 else given, argument, "[0, inf)")]


@dataclass(frozen=True, eq=False)
class Noisy:
    """A model's output on each repeat of each level.

    `clean` is its output without noise by the same arithmetic, so that a row which the noise
    leaves in its leaves has moved by exactly 0. `for_metric` is `by_level` as a metric reads it.
    """

    clean: Floats
    by_level: dict[float, list[Floats]]
    for_metric: dict[float, list[Floats]]
    notes: dict[str, str]


class RobustnessMethods(SuiteBase):
    @recorded
    def diagnose_robustness(
        self,
        dataset: str = "test",
        threshold: float = 0.1,
        metric: MetricArgument = None,
        n_repeats: int = 10,
        perturb_features: str | tuple[str, ...] | None = None,
        perturb_method: str = "normal",
        noise_levels: float | tuple[float, ...] = 0.1,
        random_state: int = 0,
    ) -> ValidationResult:
        """Score the model on noisy copies of the rows, with the target unchanged.

        Parameters
        ----------
        dataset : str, default="test"
        threshold : float, default=0.1
            The share of rows, those whose prediction moves most, that counts as non-robust.
        metric : str or callable, optional
            By default AUC or MSE.
        n_repeats : int, default=10
        perturb_features : str or tuple of str, optional
            By default, every active feature.
        perturb_method : {"normal", "quantile"}, default="normal"
            For numerical features: add the level times the standard deviation times N(0, 1), or
            move the value's quantile by up to the level. A categorical value, or a number that the
            model looks up as a code, is redrawn with the level as its probability.
        noise_levels : float or tuple of float, default=0.1
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            The table has a row per repeat and a column per level, from 0. ``value[level]`` holds
            the mean ``score`` and the ``data_info`` of the non-robust rows.

        Notes
        -----
        Missing values and constant features get no noise. Normal noise makes fractions of whole
        numbers, which a tree may never have seen, so it warns. Quantile noise is reflected at the
        ends, and gives only observed values. Levels are redrawn by their frequencies.

        Examples
        --------
        The mean AUC falls as the noise grows.

        >>> from seatrial.examples import loan_suite
        >>> noisy = loan_suite().diagnose_robustness(noise_levels=(0.5, 1.0))
        >>> noisy.table.mean().round(2).to_dict()
        {0.0: 0.87, 0.5: 0.83, 1.0: 0.76}
        """
        require_number(threshold, "threshold", "[0, 1]")
        model, split = self._model(), self._split(dataset)
        chosen = self._metric(metric, split)
        levels = require_numbers(noise_levels, "noise_levels", "[0, inf)")
        noise = Noise(levels, n_repeats, perturb_features, perturb_method, random_state)
        values, tables, noisy = self._robustness([model], split, chosen, noise, threshold)
        return ValidationResult(
            value=values[model.name],
            table=tables[model.name],
            options={None: _chart(tables, str(chosen))},
            notes=noisy[model.name].notes,
        )

    @recorded
    def compare_robustness(
        self,
        dataset: str = "test",
        metric: MetricArgument = None,
        n_repeats: int = 10,
        perturb_features: str | tuple[str, ...] | None = None,
        perturb_method: str = "normal",
        noise_levels: float | tuple[float, ...] = 0.1,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give `diagnose_robustness` for each model, on the same noisy rows.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> loan_suite().compare_robustness(noise_levels=1.0).table.mean().unstack().round(1)
        Noise Level  0.0  1.0
        linear       0.9  0.8
        tree         0.7  0.6
        """
        models, split = self._models(), self._split(dataset)
        chosen = self._metric(metric, split)
        levels = require_numbers(noise_levels, "noise_levels", "[0, inf)")
        noise = Noise(levels, n_repeats, perturb_features, perturb_method, random_state)
        values, tables, _ = self._robustness(models, split, chosen, noise, _NON_ROBUST_SHARE)
        return ValidationResult(
            value=values, table=side_by_side(tables), options={None: _chart(tables, str(chosen))}
        )

    def _robustness(
        self, models: Sequence[BoundModel], split: Rows, metric: Metric, noise: Noise, share: float
    ) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, Noisy]]:
        self._positive_class()  # Raise now, if it is unset, rather than after all the predicting.
        noisy = noisy_outputs(self, models, split, noise, metric)
        values: dict[str, Any] = {}
        tables = {}
        for name, own in self._predict_each(models, split, metric).items():
            scores = {0.0: [score(metric, split.y, own, split.weight)] * noise.n_repeats}
            values[name], clean = {}, noisy[name].clean
            for level, repeats in noisy[name].by_level.items():
                if level:
                    read = noisy[name].for_metric[level]
                    scores[level] = [score(metric, split.y, f, split.weight) for f in read]
                moved = np.asarray(sum(np.abs(self._one_score(f - clean)) for f in repeats))
                flagged = top_fraction(moved, share, np.random.default_rng(noise.random_state))
                values[name][level] = {
                    "score": float(np.mean(scores[level])),
                    "data_info": split.data_info(flagged, "Non-robust"),
                }
            tables[name] = pd.DataFrame(scores).rename_axis(index="Repeats", columns="Noise Level")
        return values, tables, noisy


def noisy_outputs(
    suite: SuiteBase,
    models: Sequence[BoundModel],
    split: Rows,
    noise: Noise,
    metric: Metric | None = None,
) -> dict[str, Noisy]:
    """Return each model's output, all on the same noisy rows."""
    names = suite._features(noise.features, split, "perturb_features")
    for model in models:
        suite._require_callable(model, "Perturbing the features")
    _require_room_for_noise(suite, len(models), len(split), noise)
    numbers = [name for name in names if not split.has_levels(name)]
    codes = {name for model in models for name in read_as_codes(model, split.X, numbers)}
    perturbation = Perturbation(
        split, names, noise.method, noise.n_repeats, noise.random_state, codes=codes
    )
    if any(noise.levels) and (whole := perturbation.fractional_features()):
        warn(
            f"Normal noise turns the whole numbers of {listing([*map(repr, whole)])} into "
            "fractions, and the least of it can cross a tree's split. Consider "
            "perturb_method='quantile', which gives only observed values."
        )
    shared = perturbation, noise.levels
    if len(models) == 1:
        remember = partial(suite._remember, models[0])
        outputs = [_predict_noisy(shared, models[0], remember=remember, n_jobs=suite.n_jobs)]
    else:
        outputs = parallel_map(
            _predict_noisy, models, shared=shared, n_jobs=suite.n_jobs, label=_LABEL
        )

    def as_read(model: BoundModel, noisy: Noisy) -> Noisy:
        if reading_of(metric, model) is None:
            return noisy
        read = {
            level: [
                suite._read(model, perturbation.apply(level, repeat), f, metric)
                for repeat, f in enumerate(repeats)
            ]
            for level, repeats in noisy.by_level.items()
        }
        return replace(noisy, for_metric=read)

    return {model.name: as_read(model, own) for model, own in zip(models, outputs, strict=True)}


def _require_room_for_noise(suite: SuiteBase, n_models: int, n_rows: int, noise: Noise) -> None:
    n_repeats = require_limited(noise.n_repeats, "n_repeats", MOST_REPEATS, suite.max_size)
    n_copies, n_classes = n_repeats * len(noise.levels), len(suite._classes or ())
    require_room(
        n_models * n_copies * n_rows * (n_classes if n_classes > 2 else 1),
        suite.max_size,
        f"Predictions on {n_copies:,} noisy copies of {count(n_rows, 'row')}",
        way_out="Use fewer repeats, levels of noise or models.",
    )


def _predict_noisy(
    shared: tuple[Perturbation, Sequence[float]], model: BoundModel, **options: Any
) -> Noisy:
    """Predict every noisy copy, from the model's trees if that is quicker."""
    perturbation, levels = shared
    draws = [(level, repeat) for level in levels for repeat in range(perturbation.n_repeats)]

    def work(engine: Engine) -> tuple[Floats, dict[float, list[Floats]]]:
        by_level: dict[float, list[Floats]] = {level: [] for level in levels}
        for level, repeat in track(draws, _LABEL):
            by_level[level].append(engine.predict(perturbation.apply(level, repeat)))
        return engine.predict(perturbation.frame), by_level

    job = paths.Job("predict", len(draws) * len(perturbation.frame))
    outputs, notes = paths.run(work, job, Response(model), perturbation.frame, **options)
    return Noisy(*outputs, outputs[1], notes)


def _chart(tables: dict[str, pd.DataFrame], metric: str) -> charts.Chart:
    samples: dict[str, Any] = {
        name: {level: table[level].to_numpy() for level in sorted(table.columns)}
        for name, table in tables.items()
    }
    title = f"{metric} under noise: range, quartiles and median of the repeats"
    return plots.boxes(samples, title=title, x_title="Noise level", y_title=metric)
