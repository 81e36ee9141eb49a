"""Conformal intervals and sets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._parallel import parallel_map
from seatrial._render import charts
from seatrial._words import count, percent
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.metrics import weighted_mean
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots
from seatrial.tabular._diagnose.ranking import partition, top_fraction
from seatrial.tabular._diagnose.reliability import Calibration, Conformal
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side, warn
from seatrial.tabular._suite.result import ValidationResult

_WIDEST_SHARE = 0.1


class ReliabilityMethods(SuiteBase):
    @recorded
    def diagnose_reliability(
        self,
        train_dataset: str = "test",
        test_dataset: str = "test",
        test_size: float = 0.5,
        alpha: float = 0.1,
        max_depth: int = 5,
        width_threshold: float = 0.1,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give each row a conformal interval, or a set of classes, and find the unreliable rows.

        Parameters
        ----------
        train_dataset : str, default="test"
            The split that calibrates. The model must not have been trained on it.
        test_dataset : str, default="test"
            The split that is evaluated.
        test_size : float, default=0.5
            If both name one split, the random share of it that is evaluated.
        alpha : float, default=0.1
            The share of rows that may go uncovered.
        max_depth : int, default=5
            For regression, the depth of the boosters that fit the residual's quantiles.
        width_threshold : float, default=0.1
            For regression, the share of widest intervals that counts as unreliable. A set is
            unreliable unless it holds exactly one class.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            The table gives the mean width and coverage. ``value["interval"]`` has a row for each
            evaluated row, and ``value["data_info"]`` sets the unreliable ones against the rest.

        Notes
        -----
        A regressor's intervals come from boosted quantiles of its residual. Coverage holds on
        average, for rows like the calibration rows: not in each segment, and not after drift.
        Calibrating on train rows or on evaluated rows voids it, and warns.

        References
        ----------
        Romano, Patterson and Candès (2019), "Conformalized quantile regression", NeurIPS.

        Sadinle, Lei and Wasserman (2019), "Least ambiguous set-valued classifiers with bounded
        error levels", JASA.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> loan_suite().diagnose_reliability(alpha=0.1).table.round(1)
           Avg.Width  Avg.Coverage
        0        1.3           0.9
        """
        require_number(width_threshold, "width_threshold", "[0, 1]")
        model = self._model()
        plan = plan_calibration(
            self, train_dataset, test_dataset, test_size, alpha, max_depth, random_state
        )
        rows, conformal = plan.evaluated, conformal_by_model(self, [model], plan)[model.name]
        value = self._reliability_value(model, rows, conformal, width_threshold, random_state)
        draw = _interval_chart if self._classes is None else _set_chart
        figure = draw(value["interval"], percent(1 - alpha))
        return ValidationResult(
            value=value, table=_averages(conformal, rows), options={None: figure}
        )

    @recorded
    def compare_reliability(
        self,
        train_dataset: str = "test",
        test_dataset: str = "test",
        test_size: float = 0.5,
        alpha: float = 0.1,
        max_depth: int = 5,
        random_state: int = 0,
    ) -> ValidationResult:
        """Give `diagnose_reliability` for each model. Figures: ``"width"``, ``"coverage"``.

        Examples
        --------
        Both cover 90% of the rents, and the booster does so with narrower intervals.

        >>> from seatrial.examples import rent_suite
        >>> row = rent_suite().compare_reliability(max_depth=1).table.iloc[0]
        >>> row[:, "Avg.Coverage"].round(1).to_dict(), row[:, "Avg.Width"].idxmin()
        ({'linear': 0.9, 'boosted': 0.9}, 'boosted')
        """
        models = self._models()
        plan = plan_calibration(
            self, train_dataset, test_dataset, test_size, alpha, max_depth, random_state
        )
        rows, results = plan.evaluated, conformal_by_model(self, models, plan)
        value = {
            m.name: self._reliability_value(m, rows, results[m.name], _WIDEST_SHARE, random_state)
            for m in models
        }
        tables = {name: _averages(conformal, rows) for name, conformal in results.items()}
        target = {f"Target {percent(1 - alpha)}": 1 - alpha}
        figures = {
            measure: charts.bar(
                tables,
                [table[f"Avg.{measure.title()}"].item() for table in tables.values()],
                title=f"Conformal {measure} by model",
                label_title="Model",
                value_title=f"Mean {measure}",
                rules=rules,
            )
            for measure, rules in (("width", None), ("coverage", target))
        }
        return ValidationResult(value=value, table=side_by_side(tables), options=figures)

    def _reliability_value(
        self, model: BoundModel, rows: Rows, conformal: Conformal, widest: float, random_state: int
    ) -> dict[str, Any]:
        f, columns = self._predict(model, rows), {"Sample_ID": rows.rows.copy()}
        if (classes := self._classes) is None:
            unreliable = top_fraction(conformal.width, widest, np.random.default_rng(random_state))
            lower, upper = conformal.bounds.T
            columns |= {"Actual": rows.y, "Prediction": f, "Lower": lower, "Upper": upper}
        else:
            unreliable = np.flatnonzero(conformal.width != 1)
            patterns, which = np.unique(conformal.bounds, axis=0, return_inverse=True)
            sets = pd.Series([tuple(classes[k] for k in np.flatnonzero(own)) for own in patterns])
            columns["Actual"] = rows.frame[self._data._target].to_numpy()
            columns |= {"Set": sets.to_numpy()[which.ravel()]}
        interval = pd.DataFrame({**columns, "Width": conformal.width, "Covered": conformal.covered})
        return {"interval": interval, "data_info": rows.data_info(unreliable, "Unreliable")}


def plan_calibration(
    suite: SuiteBase,
    train_dataset: str,
    test_dataset: str,
    test_size: float,
    alpha: float,
    max_depth: int,
    random_state: int,
) -> Calibration:
    require_number(alpha, "alpha", "(0, 1)")
    require_count(max_depth, "max_depth")
    calibration, evaluated = suite._both(train_dataset, test_dataset)
    if train_dataset == test_dataset:
        require_number(test_size, "test_size", "(0, 1)")
        # Its own stream, so that the halves drawn later do not echo this draw.
        rng = np.random.default_rng(random_state).spawn(1)[0]
        evaluated, calibration = map(evaluated.take, partition(len(evaluated), test_size, rng))
    if len(calibration) < 2 or not len(evaluated):
        raise ValueError(
            f"train_dataset={train_dataset!r} leaves {count(len(calibration), 'row')} to "
            f"calibrate on and {len(evaluated)} to evaluate, which is too few."
        )
    _warn_if_tainted(suite, calibration, evaluated)
    encoder = Encoder.of(suite._train_or(calibration)) if suite._classes is None else None
    return Calibration(calibration, evaluated, encoder, alpha, max_depth, random_state)


def _warn_if_tainted(suite: SuiteBase, calibration: Rows, evaluated: Rows) -> None:
    tainted = {"are also evaluated": evaluated}
    if "train" in suite._data._frames:
        tainted["are in the train split"] = suite._split("train")
    for reason, other in tainted.items():
        if shared := int(np.count_nonzero(calibration.positions_in(other) >= 0)):
            warn(
                f"{shared:,} of the calibration rows in {calibration.name!r} {reason}, which "
                "voids the guarantee of coverage. Calibrate on rows that are new to the model."
            )


def conformal_by_model(
    suite: SuiteBase, models: Sequence[BoundModel], plan: Calibration
) -> dict[str, Conformal]:
    before, after = (suite._predict_each(models, rows) for rows in (plan.rows, plan.evaluated))
    outputs = [(before[model.name], after[model.name]) for model in models]
    results = parallel_map(
        Calibration.apply, outputs, shared=plan, n_jobs=suite.n_jobs, label="Calibrating"
    )
    if np.isinf(results[0].quantile):
        warn(
            f"{len(plan.rows):,} calibration rows are too few for alpha={plan.alpha}: "
            "every interval is infinite, and every set holds all the classes."
        )
    return {model.name: result for model, result in zip(models, results, strict=True)}


def _averages(conformal: Conformal, rows: Rows) -> pd.DataFrame:
    measures = {"Avg.Width": conformal.width, "Avg.Coverage": conformal.covered}
    return pd.DataFrame({name: [weighted_mean(x, rows.weight)] for name, x in measures.items()})


def _interval_chart(interval: pd.DataFrame, level: str) -> charts.Chart:
    shown = interval.sort_values("Actual").iloc[charts.thin(len(interval), most=200)]
    outcome = np.where(shown["Covered"], "Covered", "Not covered")
    columns: dict[str, Any] = {"x": shown["Actual"], "y": shown["Prediction"], "outcome": outcome}
    colours = {"domain": ["Covered", "Not covered"], "range": [charts.BLUE, charts.RED]}
    axes = {
        "x": charts.channel("x", "quantitative", "Actual", scale={"zero": False}),
        "y": charts.channel("y", "quantitative", "Prediction and interval", scale={"zero": False}),
        "color": charts.channel("outcome", "nominal", None, scale=colours),
    }
    spans = {**columns, "y": shown["Lower"], "high": shown["Upper"]}
    return charts.layered(
        charts.layer({"type": "circle", "size": 16, "opacity": 1}, columns, **axes),
        charts.layer({"type": "rule", "opacity": 0.4}, spans, **axes, y2={"field": "high"}),
        plots.diagonal(shown["Actual"].to_numpy()),
        title=f"{level} prediction intervals ({len(shown)} of {count(len(interval), 'row')})",
    )


def _set_chart(interval: pd.DataFrame, level: str) -> charts.Chart:
    shares = interval["Set"].value_counts(normalize=True).head(30)
    return charts.bar(
        ["{" + ", ".join(map(str, labels)) + "}" for labels in shares.index],
        shares,
        title=f"{level} prediction sets",
        label_title="Classes in the set",
        value_title="Share of rows",
    )
