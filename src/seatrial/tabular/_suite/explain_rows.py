"""The explain_* methods that answer for every row: SHAP values, and reason codes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial import _json
from seatrial._arguments import require_count
from seatrial._errors import require_choice
from seatrial._render import charts
from seatrial._sizes import require_room
from seatrial._words import count, number
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import shap_charts
from seatrial.tabular._explain.charts import ranked_bars
from seatrial.tabular._explain.paths import Notes
from seatrial.tabular._explain.reasons import reasons_table
from seatrial.tabular._suite.base import SuiteBase, favoured_class, recorded
from seatrial.tabular._suite.explain_base import sampled_rows, to_explain
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.shap_paths import (
    Attribution,
    attribute,
    draw_background,
    find_reasons,
)

_MOST_CELLS_STORED = 15_000
_MOST_FEATURES_DRAWN, _MOST_ROWS_DRAWN = 100, 20_000


class RowMethods(SuiteBase):
    """Explanations of every row of a split."""

    @recorded
    def explain_shap_values(
        self,
        dataset: str = "test",
        *,
        method: str = "interventional",
        baseline_dataset: str = "train",
        baseline_sample_size: int | None = 500,
        sample_size: int | None = None,
        random_state: int = 0,
    ) -> ValidationResult:
        """Share each row's distance from the baseline among the features.

        For tree models, linear models and EBMs the values are exact, and on the margin: log-odds
        for most classifiers. Any other model is sampled, on the scale of its own response.
        Trees are read as in Zern, Broelemann and Kasneci (AAAI 2023).

        Parameters
        ----------
        dataset : str, default="test"
        method : {"interventional", "path"}, default="interventional"
            Whether an absent feature takes its values from background rows, or follows the
            training data down each tree, as in LightGBM's and XGBoost's own contributions.
        baseline_dataset : str, default="train"
            Where the background comes from. "path" has none.
        baseline_sample_size : int or None, default=500
            How many background rows to draw. None uses all.
        sample_size : int, optional
            Explain only this many random rows.
        random_state : int, default=0

        Returns
        -------
        ValidationResult
            ``table`` has a column for each feature, and is indexed by position within the split.
            A row of it and ``value["Baseline"]`` add up to what ``notes["scale"]`` names.
            ``value`` also has each feature's ``Name``, its mean absolute value, ``Importance``,
            and the typical standard ``Error`` of a value, which is 0 unless they were sampled.

        Notes
        -----
        A model that cannot be read, and has over 6 features, is sampled. Each background row is
        turned into the row one feature at a time, in at least two random orders and their reverses,
        and at least 1,000 such pairs in all. The values still add up exactly, and equal rows get
        equal values. ``Error`` is the root mean square over the rows, and ``notes["error"]`` gives
        the largest.

        In a tree, each leaf works out each pattern of failed conditions once, so the cost grows
        with the rows plus the background. Deep trees share fewer patterns, so a forest takes much
        longer than a booster. Rows are taken in pieces, so working memory does not grow with their
        number. Trees that would take hours are refused with the ``max_size`` that allows them.

        The beeswarm draws 250 evenly spaced rows of the 15 leading features. Each of the 100
        leading features has a figure, from up to 20,000 rows in about 30 groups of at least ten;
        missing values and each special code have a line of their own. That of a feature called
        ``importance`` or ``beeswarm`` is ``("dependence", name)``.

        A feature that the model does not take gets 0. ``Importance`` uses the sample weights. With
        ``n_jobs=2`` trees are read on two threads, with the same result to the last bit.

        References
        ----------
        Lundberg and Lee (2017), "A unified approach to interpreting model predictions", NeurIPS.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn.linear_model import LinearRegression
        >>> from seatrial import DataSet, TestSuite
        >>> homes = pd.DataFrame({"rooms": [1, 2, 3, 6], "rent": [15.0, 25.0, 35.0, 65.0]})
        >>> data = DataSet("homes")
        >>> data.load_dataframe_train_test(homes, homes)
        >>> model = LinearRegression().fit(homes[["rooms"]], homes["rent"])
        >>> TestSuite(data, model).explain_shap_values().table["rooms"].round().tolist()
        [-20.0, -10.0, 0.0, 30.0]
        """
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        baseline = _baseline(self, method, baseline_dataset, baseline_sample_size, random_state)
        found = attribute(self, to_explain(self, "SHAP", self._positive_class()), rows, *baseline)
        names = list(rows.features)
        importance = np.array([np.average(np.abs(v), weights=rows.weight) for v in found.values])
        errors = np.zeros(len(names))
        if found.errors is not None:
            errors = np.sqrt(np.mean(found.errors**2, axis=1))
        return _RowResult(
            value={
                "Name": names,
                "Importance": importance.tolist(),
                "Error": errors.tolist(),
                "Baseline": found.baseline,
            },
            table=pd.DataFrame(found.values.T, rows.rows, rows.X.columns, copy=False),
            options=_figures(rows, found, importance),
            notes=_notes(found),
        )

    @recorded
    def explain_reason_codes(
        self,
        dataset: str = "test",
        *,
        favorable_label: Any,
        top: int = 4,
        method: str = "interventional",
        baseline_dataset: str = "train",
        baseline_sample_size: int | None = 500,
        sample_size: int | None = None,
        random_state: int = 0,
    ) -> ValidationResult:
        """Name the features that push each row furthest from the favourable outcome.

        They are those whose SHAP values for that outcome are most negative. A feature that helps
        is never a reason, so a row may have fewer than `top`. Of many classes with a score each,
        a reason's size is how far the favourable one's log-odds would rise without its values.

        Parameters
        ----------
        dataset : str, default="test"
        favorable_label : class label
            The outcome that a person would want, such as 0 in a model of default. For a
            regression, 1 if higher is better and 0 if lower is.
        top : int, default=4
            The most reasons for one row.
        method, baseline_dataset, baseline_sample_size, sample_size, random_state
            As in `explain_shap_values`.

        Returns
        -------
        ValidationResult
            ``table`` is indexed by position within the split. ``Reason 1`` names a feature,
            ``Value 1`` is the row's own value of it, ``Size 1`` is its effect on
            ``notes["scale"]``, and so on. ``value`` has each feature's ``Name``, and the
            ``Share`` of rows for which it is a reason.

        Notes
        -----
        A sampled value must lie three standard errors from zero to be a reason. The one figure
        shows how often each feature is a reason.

        Examples
        --------
        Debt is the reason where it is above its mean of 30, and income where it is below its 50.

        >>> from seatrial.examples import loan_suite
        >>> reasons = loan_suite().explain_reason_codes(favorable_label=0, top=1).table
        >>> reasons.groupby("Reason 1")["Value 1"].mean().astype(float).round().to_dict()
        {'debt': 41.0, 'income': 40.0}
        """
        top = require_count(top, "top")
        favoured = favoured_class(self._classes, favorable_label)
        rows = sampled_rows(self, dataset, sample_size, np.random.default_rng(random_state))
        what, way_out = f"top={top} reasons a row", "Lower top or sample_size."
        require_room(3 * top * len(rows), self.max_size, what, way_out=way_out)
        baseline = _baseline(self, method, baseline_dataset, baseline_sample_size, random_state)
        sign = -1 if favoured == 0 and len(self._classes or ()) <= 2 else 1
        response = to_explain(self, "SHAP", favoured)
        features, sizes, found = find_reasons(self, response, rows, *baseline, top, sign)
        verb = "lowers" if sign > 0 else "raises"
        notes = _notes(found) | {"sizes": f"How far each reason {verb} the {found.scale}."}
        names = list(rows.features)
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        named = sum(np.bincount(each + 1, weight, len(names) + 1)[1:] for each in features)
        shares = np.asarray(named / weight.sum())
        chart = ranked_bars(
            names,
            shares,
            title="How often each feature is a reason",
            value_title=f"Share of rows that have it among their top {top}",
        )
        return _RowResult(
            value={"Name": names, "Share": shares.tolist()},
            table=reasons_table(rows.X, features, sizes).set_axis(pd.Index(rows.rows)),
            options={None: chart},
            notes=notes,
        )


class _RowResult(ValidationResult):
    """A result with a line for each row, of which only so many are stored."""

    def to_dict(self) -> _json.Document:
        kept = charts.thin(len(self.table), max(1, _MOST_CELLS_STORED // self.table.shape[1]))
        if len(kept) == len(self.table):
            return super().to_dict()
        note = f"The table holds {len(kept):,} evenly spaced rows of {len(self.table):,}."
        part = replace(self, table=self.table.iloc[kept], notes=self.notes | {"stored": note})
        return part.to_dict()


def _baseline(
    suite: SuiteBase, method: str, dataset: str, size: int | None, random_state: int
) -> tuple[Rows | None, np.random.Generator]:
    """Return the background that explain_shap draws, or None for "path", and its generator."""
    require_choice(method, ("interventional", "path"), argument="method")
    rng = np.random.default_rng(random_state)
    return (None if method == "path" else draw_background(suite, dataset, size, rng)), rng


def _notes(found: Attribution) -> Notes:
    error = "None: the values are exact."
    if found.errors is not None:
        error = (
            f"The {count(found.errors.size, 'value')} were sampled. Their standard error is "
            f"typically {number(np.sqrt(np.mean(found.errors**2)), 2)}, and at most "
            f"{number(found.errors.max(), 2)}."
        )
    return {"scale": found.scale, "error": error} | found.notes


def _figures(rows: Rows, found: Attribution, importance: Any) -> dict[Any, charts.Chart]:
    order, title = np.argsort(-importance, kind="stable"), f"Effect on the {found.scale}"
    X = rows.masked[list(rows.features)]
    figures: dict[Any, charts.Chart] = {
        "importance": ranked_bars(
            rows.features,
            importance,
            title="SHAP importance",
            value_title=f"Mean absolute effect on the {found.scale}",
        ),
        "beeswarm": shap_charts.beeswarm(X, found.values, order, title),
    }
    drawn = charts.thin(len(rows), _MOST_ROWS_DRAWN)
    for j in order[:_MOST_FEATURES_DRAWN]:
        name = rows.features[j]
        column = rows.X[name].take(drawn)
        is_code = np.asarray(X[name].take(drawn).isna() & column.notna())
        values, has_levels = found.values[j, drawn], rows.has_levels(name)
        chart = shap_charts.dependence(column, is_code, values, has_levels, title)
        figures[("dependence", name) if name in figures else name] = chart
    return figures
