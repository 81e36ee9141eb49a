"""A DataSet's rows, and the roles of its columns."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from seatrial._arguments import as_list, require_number
from seatrial._arrays import Floats, Ints
from seatrial._errors import require_choice
from seatrial._files import StrPath
from seatrial._frames import as_frame
from seatrial._words import count, listing
from seatrial.tabular._core.columns import coded_like, is_categorical
from seatrial.tabular._core.roles import numbers_in, outcomes_in, require_complete, weights_in
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import Special, codes_note, given_codes, special_codes

REGRESSION, CLASSIFICATION = "Regression", "Classification"
NUMERICAL, CATEGORICAL = "numerical", "categorical"
_BUILT_IN_SPLITS = ("main", "train", "test")


class DataStore:
    """The state of a `DataSet`, and every method that changes it."""

    def __init__(self, name: str = "data") -> None:
        self.name = name
        self._reset({})

    def _reset(self, frames: dict[str, pd.DataFrame]) -> None:
        self._frames = frames
        self._origins = {name: np.arange(len(frame)) for name, frame in frames.items()}
        columns = frames["main"] if frames else pd.DataFrame()
        self._categorical = {name for name, values in columns.items() if is_categorical(values)}
        self._target: Any = columns.columns[-1] if frames else None
        self._target_is_guessed = bool(frames)
        self._task: str | None = None
        self._weight: Any = None
        self._inactive: set[Any] = set()
        self._protected: dict[str, pd.DataFrame] = {}
        self._notes: dict[str, str] = {}
        self._found_codes: Special | None = None

    def load_dataframe(self, data: Any) -> None:
        """Load a copy of a pandas or Polars frame, or of an array, and forget earlier settings.

        The index is dropped. An array's columns are named X0, X1 and so on. The last column is
        the target until `set_target` names another. Results say so, and a suite refuses that guess
        if its model reads the column or plainly does not predict it.
        """
        self._reset({"main": _as_table(data, "data")})

    def load_csv(self, data_path: StrPath, *args: Any, **kwargs: Any) -> None:
        """Load a table from a file, read as the ``seatrial`` commands read it.

        Keywords are the commands' table options, such as ``decimal`` or ``skip_rows``. Given any
        other argument, `pandas.read_csv` reads the file and receives them all. What was assumed or
        left out is in the ``notes`` of `summary`.
        """
        from seatrial._intake import Extract, ReadOptions, only, read_table

        own = {"columns", "sample", "random_state", *(each.name for each in fields(ReadOptions))}
        if args or not kwargs.keys() <= own:
            # pandas no longer takes the separator by position.
            separator = dict(zip(["sep"], args, strict=False))
            self.load_dataframe(pd.read_csv(data_path, *args[1:], **separator, **kwargs))
        else:
            extract = Extract(
                read=only(as_list(kwargs.pop("columns", ()))),
                sample=kwargs.pop("sample", None),
                seed=kwargs.pop("random_state", 0),
            )
            table = read_table(data_path, ReadOptions(**kwargs), extract=extract)
            self.load_dataframe(table.frame)
            self._notes = {"the file": "; ".join(table.stored_notes)} if table.notes else {}

    def load_dataframe_train_test(self, train: Any, test: Any) -> None:
        """Load two tables with the same columns as the train and test splits."""
        first, second = _as_table(train, "train"), _as_table(test, "test")
        if odd := [repr(name) for name in {*first.columns} ^ {*second.columns}]:
            raise ValueError(
                f"train and test must have the same columns; only one has {listing(sorted(odd))}."
            )
        second = _with_dtypes_of(first, second)
        first = first.astype({name: second[name].dtype for name in _category_columns(first)})
        self._reset({"main": pd.concat([first, second], ignore_index=True)})
        self._set_rows("train", np.arange(len(first)))
        self._set_rows("test", len(first) + np.arange(len(second)))

    def set_target(self, feature: Any) -> None:
        """Name the column to predict, which may have no missing value.

        None says that the outcomes are not known. Methods that need none, such as partial
        dependence and selection rates, then run with every column as a feature.

        Notes
        -----
        Until this is called the last column is the target, and every result says so in its notes. A
        suite tries that guess on up to 2,000 train rows (test rows, for `Predictions`), and raises
        `ValueError` in these cases:

        - The model reads that column, or its classes are not the column's.
        - The model explains under 1% of that column, and clearly predicts another. One without
          column names is tried as if each of the first and last 25 features were the target.
        - In ``diagnose_*``, ``compare_*`` and ``validate`` only: a regressor has an R2 below -1 and
          a correlation of at most 0.5, or a classifier's probabilities have a standard deviation
          over 0.25 and do not follow the column.

        The last two need 20 rows. A model that is merely weak is scored, and a comparison goes
        ahead if the guess suits any of its models. A wrong guess that the model happens to predict
        is only noted, so name the target.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_target("days")
        >>> data.feature_names
        ['zip', 'y']
        """
        name = None if feature is None else self._one_column(feature)
        if name is not None:
            require_complete(self._main[name], f"The target {name!r}")
        self._target, self._target_is_guessed = name, False

    def set_task_type(self, task_type: str) -> None:
        """Choose ``"Regression"`` or ``"Classification"``, in place of the inferred task.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_task_type("Regression")
        >>> data.task_type
        'Regression'
        """
        require_choice(task_type, (REGRESSION, CLASSIFICATION), argument="task_type")
        self._task = task_type

    def set_random_split(
        self, test_ratio: float = 0.2, shuffle: bool = True, random_state: int = 0
    ) -> None:
        """Split as scikit-learn's ``train_test_split`` does, keeping each side in row order."""
        from sklearn.model_selection import train_test_split

        train, test = train_test_split(
            np.arange(len(self._main)),
            test_size=require_number(test_ratio, "test_ratio", "(0, 1)"),
            shuffle=shuffle,
            random_state=random_state,
        )
        self._set_rows("train", np.sort(train))
        self._set_rows("test", np.sort(test))

    def set_train_idx(self, train_idx: ArrayLike) -> None:
        """Choose the train rows, by position or mask."""
        self._set_rows("train", row_positions(train_idx, len(self._main), "train_idx"))
        self._warn_of_overlap()

    def set_test_idx(self, test_idx: ArrayLike) -> None:
        """Choose the test rows, by position or mask."""
        self._set_rows("test", row_positions(test_idx, len(self._main), "test_idx"))
        self._warn_of_overlap()

    def set_active_features(self, features: Any = None) -> None:
        """Offer the model only these columns, or all if None.

        They keep the table's order, as in `x`, and a model with no column names gets them so.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_active_features(["zip"])
        >>> data.feature_names
        ['zip']
        """
        chosen = self._main.columns if features is None else self._columns(features)
        self._inactive = {*self._main.columns} - {*chosen}

    def set_inactive_features(self, features: Any = None) -> None:
        """Offer the model all columns but these, which can still define slices and groups.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_inactive_features(["zip"])
        >>> data.feature_names
        ['days']
        """
        self._inactive = set() if features is None else {*self._columns(features)}

    def set_sample_weight(self, feature: Any) -> None:
        """Name the column of row weights, which stops being a feature. None removes them.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_sample_weight("days")
        >>> data.feature_names
        ['zip']
        """
        name = None if feature is None else self._one_column(feature)
        if name is not None:
            weights_in(self._main[name], f"The sample weight {name!r}")
        self._weight = name

    def set_feature_type(self, feature: Any, feature_type: str) -> None:
        """Declare a column, or several, ``"numerical"`` or ``"categorical"``.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial import DataSet
        >>> data = DataSet()
        >>> data.load_dataframe(pd.DataFrame({"zip": [7, 9, 4], "days": [1, 3, 2], "y": [0, 2, 0]}))
        >>> data.set_feature_type("days", "numerical")
        >>> data.feature_names_numerical
        ['days']
        """
        require_choice(feature_type, (NUMERICAL, CATEGORICAL), argument="feature_type")
        names = self._columns(feature, "feature")
        if feature_type == CATEGORICAL:
            self._categorical.update(names)
        else:
            for name in names:
                numbers_in(self._main[name], f"To be numerical, feature={name!r}")
            self._categorical.difference_update(names)

    def set_protected_data(self, data: Any) -> None:
        """Attach group columns, aligned with the data by position, that no model is shown.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial.examples import loan_suite
        >>> suite = loan_suite()
        >>> suite.get_dataset().set_protected_data(pd.DataFrame({"born": ["here", "away"] * 1000}))
        >>> group = {"feature": "born", "protected": "away", "reference": "here"}
        >>> list(suite.diagnose_fairness({"Origin": group}).value)
        ['Origin']
        """
        self._protected["main"] = _aligned(data, self._main, "the data")

    def set_protected_extra_data(self, name: str, data: Any) -> None:
        """Do as `set_protected_data` for a split that `set_raw_extra_data` has added.

        Examples
        --------
        >>> import pandas as pd
        >>> from seatrial.examples import loan_suite
        >>> suite = loan_suite()
        >>> data = suite.get_dataset()
        >>> data.set_raw_extra_data("oot", data.get_data("test").tail(200))
        >>> data.set_protected_extra_data("oot", pd.DataFrame({"born": ["here", "away"] * 100}))
        >>> group = {"feature": "born", "protected": "away", "reference": "here"}
        >>> list(suite.diagnose_fairness({"Origin": group}, dataset="oot").value)
        ['Origin']
        """
        self._protected[name] = _aligned(data, self._extra_split(name), f"the split {name!r}")

    def set_raw_extra_data(self, name: str, data: Any) -> None:
        """Add a further split, such as ``"oot"``, whose name then works wherever "test" does.

        If it lacks the target, or some of its values, it serves the methods that need no outcomes.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> data = loan_suite().get_dataset()
        >>> data.set_raw_extra_data("oot", data.get_data("test").tail(200))
        >>> data.get_data_list()
        ['main', 'train', 'test', 'oot']
        """
        if not isinstance(name, str) or name in (*_BUILT_IN_SPLITS, "GAP"):
            raise ValueError(f"name={name!r} must be text other than main, train, test and GAP.")
        extra = _as_table(data, "data")
        if isinstance(data, np.ndarray) and extra.shape[1] == self._main.shape[1]:
            extra = extra.set_axis(self._main.columns, axis="columns")
        self._require_columns(extra, name)
        first_unused = max(origin.max() for origin in self._origins.values()) + 1
        self._frames[name] = _with_dtypes_of(self._main, extra)
        self._origins[name] = first_unused + np.arange(len(extra))
        self._protected.pop(name, None)
        self._found_codes = None

    def delete_extra_data(self, name: str) -> None:
        """Remove a split that `set_raw_extra_data` has added, with its protected data.

        Examples
        --------
        >>> from seatrial.examples import loan_suite
        >>> data = loan_suite().get_dataset()
        >>> data.set_raw_extra_data("oot", data.get_data("test").tail(200))
        >>> data.delete_extra_data("oot")
        >>> data.get_data_list()
        ['main', 'train', 'test']
        """
        self._extra_split(name)
        del self._frames[name], self._origins[name]
        self._protected.pop(name, None)
        self._found_codes = None

    @property
    def _extra_splits(self) -> dict[str, pd.DataFrame]:
        return {name: each for name, each in self._frames.items() if name not in _BUILT_IN_SPLITS}

    def _extra_split(self, name: str) -> pd.DataFrame:
        if name in _BUILT_IN_SPLITS or not self._extra_splits:
            raise ValueError(f"name={name!r} is no split that set_raw_extra_data has added.")
        require_choice(name, self._extra_splits, argument="name")
        return self._frames[name]

    @property
    def _main(self) -> pd.DataFrame:
        if not self._frames:
            raise ValueError(f"DataSet {self.name!r} is empty. Call load_dataframe or load_csv.")
        return self._frames["main"]

    @property
    def _features(self) -> list[Any]:
        others = {self._target, self._weight, *self._inactive}
        return [name for name in self._main.columns if name not in others]

    @property
    def _target_notes(self) -> dict[str, str]:
        """What every result says of a target that nobody named."""
        note = (
            f"{self._target!r} was taken as the target because it is the last column. Call "
            "set_target on the data set to name the target, or None if there is none."
        )
        return {"target": note} if self._target_is_guessed else {}

    @property
    def _tables(self) -> list[pd.DataFrame]:
        """Every row once: the further splits, and then the main table."""
        return [*self._extra_splits.values(), self._main]

    def _special(self, given: Mapping[Any, Any] | None) -> Special:
        """Return the special codes that are given and, in other numerical features, found."""
        if self._found_codes is None:
            self._found_codes = special_codes(self._tables, self._main.columns, None)
        unsought = {self._target, self._weight, *self._categorical}
        found = {name: own for name, own in self._found_codes.items() if name not in unsought}
        if isinstance(given, Mapping):
            elsewhere = self._protected_columns.keys() - {*self._main.columns}
            given = {name: own for name, own in given.items() if name not in elsewhere}
        return {name: own for name, own in (found | given_codes(given, self._main)).items() if own}

    @property
    def _protected_columns(self) -> dict[Any, list[pd.DataFrame]]:
        """Each column of the protected data, and the tables that hold it."""
        tables = self._protected.values()
        return {name: [own for own in tables if name in own] for table in tables for name in table}

    def _protected_special(self, given: Mapping[Any, Any] | None) -> Special:
        """Like `_special` for the protected data, whose values a feature of that name may lack."""
        codes: dict[Any, tuple[Any, ...]] = {}
        for name, tables in self._protected_columns.items():
            own = {name: given[name]} if given and name in given else None
            codes |= special_codes(tables, [name], own)
        return codes

    def _protected_notes(self, special: Special) -> dict[str, str]:
        tables = list(self._protected.values())
        return {"protected": codes_note(special, tables)} if special else {}

    def _special_notes(self, special: Special) -> dict[str, str]:
        return {"special": codes_note(special, self._tables)} if special else {}

    def _frame(self, name: str, argument: str = "dataset") -> pd.DataFrame:
        if name == "main" or not self._frames:
            return self._main
        if name in _BUILT_IN_SPLITS and name not in self._frames:
            raise ValueError(
                f"{argument}={name!r} is not set. Call set_random_split or set_{name}_idx, or "
                f"choose from {', '.join(map(repr, self._frames))}."
            )
        require_choice(name, self._frames, argument=argument)
        self._require_columns(self._frames[name], name)
        return self._frames[name]

    @property
    def _targets(self) -> list[pd.Series[Any]]:
        """The known outcomes of the train split, then of all rows and of each further split."""
        names = sorted(self._frames or ["main"], key=lambda name: name != "train")
        frames = [self._frame(name) for name in names if name != "test"]
        columns = [frame[self._target] for frame in frames if self._target in frame.columns]
        return [column for column in columns if column.notna().any()]

    def _target_of(self, name: str) -> pd.Series[Any]:
        frame = self._frame(name)
        if self._target is None:
            raise ValueError("This needs outcomes, and the data set has none. Call set_target.")
        if self._target not in frame.columns:
            raise ValueError(f"This needs outcomes, and the split {name!r} lacks {self._target!r}.")
        target: pd.Series[Any] = frame[self._target]
        return target

    def _outcomes(self, name: str, classes: Sequence[Any] | None) -> NDArray[Any] | str:
        """Return a split's ``Rows.outcomes``."""
        what = f"In {name!r}, the target {self._target!r}"
        try:
            require_complete(target := self._target_of(name), what)
        except ValueError as error:
            return str(error)
        return outcomes_in(target, classes, what)

    def _weights(self, name: str) -> Floats | None:
        frame = self._frame(name)
        if self._weight is None:
            return None
        if self._weight == self._target:
            raise ValueError(f"The target {self._target!r} cannot also be the sample weight.")
        return weights_in(frame[self._weight], f"In {name!r}, the sample weight {self._weight!r}")

    def _split(self, name: str, classes: Sequence[Any] | None, argument: str = "dataset") -> Rows:
        """Return a split whose ``y`` holds positions among `classes`, or numbers if None."""
        frame = self._frame(name, argument)
        origin = self._origins[name]
        protected = self._protected.get(name)
        if name in ("train", "test") and "main" in self._protected:
            protected = self._protected["main"].take(origin).reset_index(drop=True)
        return Rows(
            name=name,
            frame=frame,
            features=tuple(self._features),
            categorical=frozenset(self._categorical),
            outcomes=self._outcomes(name, classes),
            predicted=np.full(len(frame), np.nan),
            weight=self._weights(name),
            rows=np.arange(len(frame)),
            origin=origin,
            protected=protected,
        )

    def _set_rows(self, name: str, positions: Ints) -> None:
        if not len(positions):
            raise ValueError(f"{name}_idx selects no rows.")
        self._frames[name] = self._main.take(positions).reset_index(drop=True)
        self._origins[name] = positions

    def _warn_of_overlap(self) -> None:
        if {"train", "test"} <= self._origins.keys():
            shared = np.intersect1d(self._origins["train"], self._origins["test"])
            if len(shared):
                message = f"The train and test splits overlap in {count(len(shared), 'row')}."
                warnings.warn(message, stacklevel=3)

    def _columns(self, names: Any, argument: str = "features") -> list[Any]:
        chosen = as_list(names)
        for name in chosen:
            require_choice(name, self._main.columns, argument=argument)
        return chosen

    def _one_column(self, feature: Any) -> Any:
        names = self._columns(feature, "feature")
        if len(names) != 1:
            raise ValueError(f"feature={feature!r} must name one column.")
        return names[0]

    def _require_columns(self, frame: pd.DataFrame, name: str) -> None:
        needed = [*self._features, *([] if self._weight is None else [self._weight])]
        if absent := [repr(column) for column in needed if column not in frame.columns]:
            raise ValueError(f"The split {name!r} lacks {listing(absent)}.")


def row_positions(given: ArrayLike, n_rows: int, argument: str) -> Ints:
    """Return row positions, given as such or as a mask."""
    positions = np.asarray(given)
    if positions.dtype == bool and positions.shape == (n_rows,):
        return np.flatnonzero(positions)
    if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
        raise ValueError(f"{argument} must list row positions, or be a mask of {n_rows:,} rows.")
    if len(outside := positions[(positions < 0) | (positions >= n_rows)]):
        raise ValueError(
            f"{argument} holds {outside[0]}, but positions run from 0 to {n_rows - 1}. "
            "Rows are counted by position, never by index label."
        )
    return positions.astype(np.intp)


def _as_table(data: Any, argument: str) -> pd.DataFrame:
    if isinstance(data, np.ndarray):
        data = pd.DataFrame(data).infer_objects()
        data = data if data.columns.dtype.kind != "i" else data.add_prefix("X")
    frame = as_frame(data.to_frame() if isinstance(data, pd.Series) else data, argument=argument)
    if frame.empty:
        rows, columns = count(len(frame), "row"), count(frame.shape[1], "column")
        raise ValueError(f"{argument} is empty: it has {rows} and {columns}.")
    # Copy-on-write would not guard against changes to an array that the user's frame wraps.
    return frame.copy()


def _aligned(data: Any, rows: pd.DataFrame, what: str) -> pd.DataFrame:
    protected = _as_table(data, "data")
    if len(protected) != len(rows):
        raise ValueError(
            f"The protected data has {count(len(protected), 'row')}, and {what} "
            f"{len(rows):,}. They are aligned by position, so must be as long."
        )
    return protected


def _category_columns(frame: pd.DataFrame) -> list[Any]:
    return [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]


def _with_dtypes_of(model: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Give category columns the codes that they have in `model`, with new levels at the end."""
    aligned = frame.copy(deep=False)
    for name in _category_columns(model):
        if name in frame.columns:
            aligned[name] = coded_like(frame[name], model[name].dtype)
    return aligned
