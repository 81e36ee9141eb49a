"""Accuracy tables, and residuals against one column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._render import charts
from seatrial.tabular._core.bins import level_bins
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.readings import LABELS, RANKS
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import classifier_plots, plots
from seatrial.tabular._suite.base import SuiteBase, recorded, side_by_side
from seatrial.tabular._suite.metrics import MetricArgument, choose_metrics
from seatrial.tabular._suite.result import ValidationResult

_CLASSIFIER_FIGURES = {
    "roc_auc": (classifier_plots.roc, RANKS),
    "precision_recall": (classifier_plots.precision_recall, RANKS),
    "confusion_matrix": (classifier_plots.confusion, LABELS),
}
_MOST_LEVELS_SHOWN = 40


class AccuracyMethods(SuiteBase):
    @recorded
    def diagnose_accuracy_table(
        self,
        train_dataset: str = "train",
        test_dataset: str = "test",
        metric: MetricArgument | Sequence[MetricArgument] = None,
    ) -> ValidationResult:
        """Score the model on two splits, with the gap between them (test minus train).

        Parameters
        ----------
        train_dataset, test_dataset : str
        metric : str, callable, or a list of them, optional
            By default, all that fit the task: MSE, MAE and R2, or AUC, ACC, F1, LogLoss,
            Precision, Recall and Brier. Over more than two classes, AUC, F1, Precision and Recall
            are macro averages. Gini, KS, AP (average precision) and Deviance can be asked for by
            name. Here and in every other method, a callable is a function of
            ``(y_true, y_pred)`` or a scikit-learn scorer, and is named after its function.

        Returns
        -------
        ValidationResult
            ``value[metric]`` holds each split's score and ``"GAP"``. A classifier's figures are
            ``(kind, split)`` for ``"roc_auc"``, ``"precision_recall"`` and ``"confusion_matrix"``.
            A regressor's one figure sets predictions against the target.

        Notes
        -----
        Deviance is that of the model's loss, unless named as in ``"Deviance:gamma"``. These rules
        for a callable hold in every method:

        - Results carry the function's own values: ``"neg_log_loss"`` gives a positive ``log_loss``.
        - A scorer declares ``greater_is_better``, with a warning if that rewards errors, and a
          ``response_method`` other than ``decision_function``. Its ``y_true`` is the labels.
        - A plain function is better the way it moves as predictions improve. A signed bias has no
          such way, and suits only methods that do not rank.
        - It gets probabilities if its second parameter has ``prob`` or ``score`` in its name, if it
          only ranks or thresholds them, or if it is ``log_loss``. It gets labels if it is another
          of scikit-learn's metrics, if that name has ``label`` or ``class`` in it, or if it cannot
          read probabilities.
        - Beside probabilities, its ``y_true`` is each class's position, which is 1 for the positive
          one of two. Binding ``pos_label`` or ``labels`` keeps the labels. An unbound ``pos_label``
          is the suite's positive class.
        - Weights go to ``sample_weight``, and rows of no weight are left out. A function without
          that parameter is refused on unequal weights.
        - A slice is NaN, and never weak, if the function raises ``ValueError``, ``IndexError`` or
          an arithmetic error on it, if scikit-learn calls the figure undefined, or if it holds one
          class and right and wrong predictions would score alike. A failure on the whole split
          raises.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> loan_suite().diagnose_accuracy_table(metric=("AUC", "ACC")).table.round(2)
                AUC   ACC
        train  0.86  0.79
        test   0.87  0.78
        GAP    0.01 -0.01
        """
        model, splits = self._model(), self._both(train_dataset, test_dataset)
        table = self._accuracy([model], splits, metric)[model.name]
        figures: dict[Any, charts.Chart]
        if (classes := self._classes) is None:
            figures = {None: self._fit_chart(model, splits)}
        else:
            figures = {
                (kind, split.name): draw(split, self._predict(model, split, reads), classes)
                for kind, (draw, reads) in _CLASSIFIER_FIGURES.items()
                for split in splits
                if kind != "confusion_matrix" or not model.has_scores_only
            }
        return ValidationResult(value=_by_metric(table), table=table, options=figures)

    @recorded
    def compare_accuracy_table(
        self,
        train_dataset: str = "train",
        test_dataset: str = "test",
        metric: MetricArgument | Sequence[MetricArgument] = None,
    ) -> ValidationResult:
        """Give `diagnose_accuracy_table` for each model, with one figure per metric.

        Examples
        --------
        The unpruned tree has learnt its train rows by heart.

        >>> from seatrial.examples import loan_suite
        >>> loan_suite().compare_accuracy_table(metric="AUC").table.round(1)
              linear tree
                 AUC  AUC
        train    0.9  1.0
        test     0.9  0.7
        GAP      0.0 -0.3
        """
        tables = self._accuracy(self._models(), self._both(train_dataset, test_dataset), metric)
        value = {name: _by_metric(table) for name, table in tables.items()}
        figures = {
            each: plots.grouped_bars(
                {
                    split: {name: scores[each][split] for name, scores in value.items()}
                    for split in (train_dataset, test_dataset)
                },
                title=f"{each} by model",
                label_title="Model",
                value_title=each,
            )
            for each in next(iter(value.values()))
        }
        return ValidationResult(value=value, table=side_by_side(tables), options=figures)

    @recorded
    def diagnose_residual_analysis(
        self,
        features: str | None = None,
        use_prediction: bool = False,
        dataset: str = "test",
        sample_size: int = 2000,
        random_state: int = 0,
    ) -> ValidationResult:
        """Plot the residual, the target minus the prediction or probability, against a column.

        Parameters
        ----------
        features : str
            Any one column, the target included.
        use_prediction : bool, default=False
            Plot against the prediction, and ignore `features`.
        dataset : str, default="test"
        sample_size : int, default=2000
            The most rows to plot.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``Value`` and ``Residual``. The table is indexed by position within the split.

        Examples
        --------
        The errors are larger for old flats.

        >>> from seatrial.examples import rent_suite
        >>> rows = rent_suite().diagnose_residual_analysis("age").table
        >>> rows["Residual"].groupby(rows.iloc[:, 0] >= 40).std().round(-1).to_dict()
        {False: 60.0, True: 180.0}
        """
        model = self._model()
        rows = self._split(dataset).sample(sample_size, np.random.default_rng(random_state))
        if use_prediction:
            across = pd.Series(self._one_score(self._predict(model, rows)), name="Prediction")
        elif features is None or len(as_list(features)) != 1:
            raise ValueError(
                f"features={features!r} must name one column, unless use_prediction=True."
            )
        else:
            across = rows.masked[self._features(features, rows, inactive=True)[0]]
        residual = self._residual(model, rows)
        table = pd.DataFrame({"Value": across, "Residual": residual})
        return ValidationResult(
            key="diagnose_residual",
            value={name: column.to_numpy(copy=True) for name, column in table.items()},
            table=table.set_axis(pd.Index(rows.rows, name="Sample_ID")),
            options={None: _residual_chart(across, residual)},
        )

    def _accuracy(
        self, models: Sequence[BoundModel], splits: Sequence[Rows], metric: Any
    ) -> dict[str, pd.DataFrame]:
        metrics = choose_metrics(metric, self._classes, lambda each: self._metric(each, splits[0]))
        for split in splits:
            # Side by side, and kept for what follows.
            self._predict_each(models, split, next(iter(metrics.values())))
        tables = {}
        for model in models:
            train, test = (
                np.array(
                    [
                        score(each, split.y, self._predict(model, split, each), split.weight)
                        for each in metrics.values()
                    ]
                )
                for split in splits
            )
            index = [*(split.name for split in splits), "GAP"]
            tables[model.name] = pd.DataFrame([train, test, test - train], index, list(metrics))
        return tables

    def _fit_chart(self, model: BoundModel, splits: Sequence[Rows]) -> charts.Chart:
        samples = [split.sample(400, np.random.default_rng(0)) for split in splits]
        actual = np.concatenate([rows.y for rows in samples])
        chart = charts.scatter(
            actual,
            np.concatenate([self._predict(model, rows) for rows in samples]),
            series=[rows.name for rows in samples for _ in range(len(rows))],
            title="Predicted against actual (up to 400 rows a split)",
            x_title=f"Actual {self._data._target}",
            y_title="Prediction",
        )
        chart["layer"].append(plots.diagonal(actual))
        return chart


def _by_metric(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    # Unlike to_dict, this takes the same split on both sides.
    return {
        str(m): dict(zip(table.index, scores.tolist(), strict=True)) for m, scores in table.items()
    }


def _residual_chart(across: pd.Series[Any], residual: Any) -> charts.Chart:
    titles: dict[str, Any] = {
        "title": f"Residual against {across.name}",
        "x_title": str(across.name),
        "y_title": "Residual (actual − predicted)",
        "rules": {"0": 0.0},
    }
    kind = kind_of(across)
    if kind in ("number", "datetime"):
        x = as_numbers(across)
        drawn = np.isfinite(x)
        points = x[drawn] if kind == "number" else x[drawn].astype("datetime64[us]")
        return charts.scatter(points, residual[drawn], **titles)
    bins = level_bins(across, max_levels=_MOST_LEVELS_SHOWN)
    codes = bins.codes(across)
    order = np.argsort(codes, kind="stable")
    chart = charts.scatter([bins.labels[code] for code in codes[order]], residual[order], **titles)
    return plots.with_slanted_labels(chart, len(bins))
