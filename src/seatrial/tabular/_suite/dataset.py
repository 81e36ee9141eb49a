"""DataSet: a table, its splits and the roles of its columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from seatrial._console import prints_anywhere
from seatrial._errors import require_choice
from seatrial._pandas_versions import own_copy
from seatrial._progress import track
from seatrial._render import charts
from seatrial._sizes import MAX_SIZE, MOST_BINS, require_limited
from seatrial._words import count
from seatrial.tabular._core.columns import FEW_LEVELS, cuts_by_level, kind_of
from seatrial.tabular._core.drift import DISTANCES, pooled_shift, verdict_shift
from seatrial.tabular._core.special import without_codes
from seatrial.tabular._core.task import find_task
from seatrial.tabular._suite.result import ValidationResult
from seatrial.tabular._suite.store import (
    CATEGORICAL,
    CLASSIFICATION,
    NUMERICAL,
    DataStore,
    row_positions,
)
from seatrial.tabular._suite.summary import summary_tables

Array = NDArray[Any]


@prints_anywhere
class DataSet(DataStore):
    """A table, with its splits and the roles of its columns, for a `TestSuite`.

    The splits are ``"main"`` (every row), ``"train"``, ``"test"`` and any that
    `set_raw_extra_data` adds. The features are the active columns other than the target and the
    sample weight.

    Parameters
    ----------
    name : str, default="data"
        What results call this data set.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import DataSet
    >>> data = DataSet("loans")
    >>> data.load_dataframe(pd.DataFrame({"age": range(20, 30), "default": [0, 1] * 5}))
    >>> data.set_random_split(test_ratio=0.3)
    >>> data.task_type, data.feature_names, data.test_y.shape
    ('Classification', ['age'], (3, 1))
    """

    @property
    def raw_data(self) -> pd.DataFrame:
        """Every row and column. Changing it does not change the data set."""
        return own_copy(self._main)

    @property
    def data(self) -> pd.DataFrame:
        """The same as `raw_data`."""
        return self.raw_data

    def to_df(self) -> pd.DataFrame:
        """Return `raw_data`."""
        return self.raw_data

    @property
    def raw_extra_data(self) -> dict[str, pd.DataFrame]:
        """Each split that `set_raw_extra_data` has added, by name."""
        return {name: self.get_data(name) for name in self._extra_splits}

    def get_data_list(self) -> list[str]:
        """Return the names of the splits.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> data = loan_suite().get_dataset()
        >>> data.get_data_list()
        ['main', 'train', 'test']
        """
        return list(self._frames)

    def get_data(self, dataset: str = "main") -> pd.DataFrame:
        """Return every column of a split. Changing it does not change the data set.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> data = loan_suite().get_dataset()
        >>> len(data.get_data()), len(data.get_data("test"))
        (2000, 1000)
        """
        return own_copy(self._frame(dataset))

    @property
    def all_feature_names(self) -> list[Any]:
        """Every column, the target included."""
        return list(self._main.columns)

    @property
    def feature_names(self) -> list[Any]:
        """The active features, in the order of the columns of `x`."""
        return self._features

    @property
    def feature_types(self) -> list[str]:
        """``"numerical"`` or ``"categorical"``, for each of `feature_names`."""
        return [CATEGORICAL if name in self._categorical else NUMERICAL for name in self._features]

    @property
    def feature_names_numerical(self) -> list[Any]:
        """The active numerical features."""
        return [name for name in self._features if name not in self._categorical]

    @property
    def feature_names_categorical(self) -> list[Any]:
        """The active features that hold no numbers or under five, unless declared otherwise."""
        return [name for name in self._features if name in self._categorical]

    @property
    def target_feature_name(self) -> Any:
        """The column to predict, or None."""
        return self._target

    @property
    def task_type(self) -> str:
        """``"Regression"`` or ``"Classification"``.

        Unless set, it is classification for text, two values, or under five whole numbers.
        """
        if self._task is not None:
            return self._task
        # With no model's output to go by, numbers are classes where they would be categorical.
        task = find_task(self._targets, most_codes=FEW_LEVELS - 1)
        return CLASSIFICATION if task is None else task.capitalize()

    def get_X_y_data(self, dataset: str = "main") -> tuple[Array, Array, Array | None]:
        """Return a split's features, its target with shape (n, 1), and its weights or None.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> data = loan_suite().get_dataset()
        >>> X, y, weights = data.get_X_y_data("test")
        >>> len(X), y.shape, weights
        (1000, (1000, 1), None)
        """
        return self._x(dataset), self._y(dataset), self._w(dataset)

    @property
    def x(self) -> Array:
        """The features of every row."""
        return self._x("main")

    @property
    def y(self) -> Array:
        """The target of every row, with shape (n, 1)."""
        return self._y("main")

    @property
    def sample_weight(self) -> Array | None:
        """The weight of every row, or None."""
        return self._w("main")

    @property
    def train_x(self) -> Array:
        """The features of the train rows."""
        return self._x("train")

    @property
    def train_y(self) -> Array:
        """The target of the train rows, with shape (n, 1)."""
        return self._y("train")

    @property
    def train_sample_weight(self) -> Array | None:
        """The weights of the train rows, or None."""
        return self._w("train")

    @property
    def test_x(self) -> Array:
        """The features of the test rows."""
        return self._x("test")

    @property
    def test_y(self) -> Array:
        """The target of the test rows, with shape (n, 1)."""
        return self._y("test")

    @property
    def test_sample_weight(self) -> Array | None:
        """The weights of the test rows, or None."""
        return self._w("test")

    def summary(self, dataset: str = "main") -> ValidationResult:
        """Describe every column of a split.

        Returns
        -------
        ValidationResult
            ``table`` holds the tables ``summary``, ``numerical``, ``categorical`` and ``mixed``
            (columns of numbers with some text).

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> loan_suite().get_dataset().summary().table["numerical"]["mean"].round().to_dict()
        {'income': 50.0, 'debt': 30.0}
        """
        tables = summary_tables(self._frame(dataset), self._categorical)
        return ValidationResult(
            key="data_summary",
            data=self.name,
            inputs={"dataset": dataset},
            value={name: table.to_dict("index") for name, table in tables.items()},
            table=tables,
            func="summary",
            notes=self._notes | self._target_notes,
        )

    def data_drift_test(
        self,
        dataset1: str = "train",
        dataset2: str = "test",
        sample_idx1: ArrayLike | None = None,
        sample_idx2: ArrayLike | None = None,
        name1: str | None = None,
        name2: str | None = None,
        distance_metric: str = "PSI",
        psi_method: str = "uniform",
        psi_bins: int = 10,
        *,
        special: Mapping[Any, Any] | None = None,
        max_size: int = MAX_SIZE,
    ) -> ValidationResult:
        """Measure how far two sets of rows differ, in each active feature and the target.

        Any ``data_info`` of a result unpacks into the first six arguments.

        Parameters
        ----------
        dataset1, dataset2 : str
            The two splits.
        sample_idx1, sample_idx2 : array-like, optional
            Positions within each split. By default, all its rows.
        name1, name2 : str, optional
            What the figures call the two sides.
        distance_metric : {"PSI", "KS", "WD1"}, default="PSI"
            For categorical columns, KS and WD1 are both the total variation.
        psi_method : {"uniform", "quantile", "verdict"}, default="uniform"
            How the two sides, pooled, are cut into bins. Missing values have their own.
            ``"verdict"`` ignores `psi_bins` and gives the PSI and the bins of the ``drift`` check.
        psi_bins : int, default=10
        special : mapping of column to list of values, optional
            Codes such as -999, which count as missing. In any other numerical feature they are
            looked for, and an empty list stops that.
        max_size : int, default=2000
            Raises the limit on `psi_bins`, as a `TestSuite`'s does on its own sizes.

        Returns
        -------
        ValidationResult
            ``Distance_Scores``, largest first, with the figures ``"summary"`` and
            ``("density", column)``.

        Notes
        -----
        KS is the largest gap between the distribution functions, and WD1 the area between them, in
        the column's units. Both leave out missing values. A bin that is empty on one side, by
        chance, can dominate PSI in a small sample; ``"verdict"`` pools such bins.

        Examples
        --------
        Train and test come from one population, so no column reaches the customary PSI of 0.1.

        >>> from seatrial.examples import loan_suite
        >>> drift = loan_suite().get_dataset().data_drift_test(psi_method="verdict")
        >>> max(drift.value["Distance_Scores"].values()) < 0.1
        True
        """
        inputs = {
            name: value
            for name, value in locals().items()
            if name not in ("self", "max_size", "special")
        }
        require_choice(distance_metric, DISTANCES, argument="distance_metric")
        require_choice(psi_method, ("uniform", "quantile", "verdict"), argument="psi_method")
        require_limited(psi_bins, "psi_bins", MOST_BINS, max_size, call="data_drift_test")
        codes = self._special(special)
        first = without_codes(self._side(dataset1, sample_idx1, 1), codes)
        second = without_codes(self._side(dataset2, sample_idx2, 2), codes)
        names = [str(name1 or dataset1), str(name2 or dataset2)]
        if names[0] == names[1]:
            names = [f"{names[0]} (1)", f"{names[1]} (2)"]

        distances, figures = {}, {}
        target = [self._target] if self._target in first and self._target in second else []
        for column in track([*self._features, *target], "Measuring drift"):
            sides, by_level = (first[column], second[column]), self._drifts_by_level(column)
            if (distance_metric, psi_method) == ("PSI", "verdict") and all(map(len, sides)):
                shifted = verdict_shift(*sides)
            else:
                method = "quantile" if psi_method == "verdict" else psi_method
                shifted = pooled_shift(*sides, method, psi_bins, by_level)
            distances[column] = shifted.distance(distance_metric)
            figures["density", column] = shifted.chart(names)
        scores = pd.Series(distances).sort_values(ascending=False, kind="stable")
        return ValidationResult(
            key="data_drift",
            data=self.name,
            inputs=inputs,
            value={"Distance_Scores": scores.to_dict()},
            table=scores.to_frame("Distance_Scores"),
            func="data_drift_test",
            options={"summary": _drift_chart(scores, distance_metric, names), **figures},
            notes=self._target_notes | self._special_notes(codes),
        )

    def __repr__(self) -> str:
        if not self._frames:
            return f"DataSet({self.name!r}, empty)"
        splits = ", ".join(f"{name} {len(frame):,}" for name, frame in self._frames.items())
        features = count(len(self._features), "feature")
        target = f"target {self._target!r}" + (" (guessed)" if self._target_is_guessed else "")
        return f"DataSet({self.name!r}, {features}, {target}, rows: {splits})"

    def _x(self, name: str) -> Array:
        features = self._frame(name)[self._features]
        plain = all(isinstance(dtype, np.dtype) for dtype in features.dtypes)
        if all(dtype.kind in "iufb" for dtype in features.dtypes) and (
            not plain or features.dtypes.nunique() > 1
        ):
            return features.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        return features.to_numpy(copy=True)

    def _y(self, name: str) -> Array:
        return np.array(self._target_of(name)).reshape(-1, 1)

    def _w(self, name: str) -> Array | None:
        weight = self._weights(name)
        return None if weight is None else weight.copy()

    def _side(self, name: str, rows: ArrayLike | None, side: int) -> pd.DataFrame:
        frame = self._frame(name, f"dataset{side}")
        if rows is None:
            return frame
        return frame.take(row_positions(rows, len(frame), f"sample_idx{side}"))

    def _drifts_by_level(self, column: Any) -> bool:
        if column == self._target and self._task is not None:
            return self._task == CLASSIFICATION or kind_of(self._main[column]) == "level"
        return column in self._categorical and cuts_by_level(self._main[column])


def _drift_chart(scores: pd.Series[float], metric: str, names: list[str]) -> charts.Chart:
    """Draw each column's distance, with the customary limits of PSI where they are in range."""
    limits = {"0.10": 0.1, "0.25": 0.25} if metric == "PSI" else {}
    return charts.bar(
        scores.index,
        scores,
        title=f"Drift: {names[0]} against {names[1]}",
        label_title="Column",
        value_title=metric,
        rules={label: at for label, at in limits.items() if at == 0.1 or scores.max() > 0.1},
    )
