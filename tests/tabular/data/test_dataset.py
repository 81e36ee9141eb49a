import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import train_test_split

from seatrial import DataSet


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.integers(20, 70, 40),
        "kids": rng.integers(0, 3, 40),
        "job": rng.choice(["clerk", "nurse"], 40),
        "w": rng.random(40),
        "y": rng.integers(2, size=40),
    }
    return pd.DataFrame(columns, index=[7] * 40)


@pytest.fixture
def data(frame):
    data = DataSet("loans")
    data.load_dataframe(frame)
    return data


def test_defaults(data, frame):
    assert (data.target_feature_name, data.task_type) == ("y", "Classification")
    assert data.all_feature_names == list(frame.columns)
    assert data.feature_types == ["numerical", "categorical", "categorical", "numerical"]
    assert data.feature_names_numerical == ["age", "w"]
    assert data.feature_names_categorical == ["kids", "job"]
    assert (data.x.shape, data.y.shape, data.sample_weight) == ((40, 4), (40, 1), None)
    for table in (data.raw_data, data.data, data.to_df()):
        assert table.equals(frame.reset_index(drop=True))


@pytest.mark.parametrize(
    ("target", "task"),
    [
        ([0.5, 1.5] * 3, "Classification"),
        ([*"abcdef"], "Classification"),
        ([0, 1, 2] * 2, "Classification"),
        ([0.1, 0.2, 0.3] * 2, "Regression"),
        (range(6), "Regression"),
    ],
)
def test_task_is_inferred(target, task):
    data = DataSet()
    data.load_dataframe(pd.DataFrame({"x": 0, "y": target}))

    assert data.task_type == task


def test_the_data_is_a_copy_both_ways():
    array = np.arange(12.0).reshape(4, 3)
    data = DataSet()
    data.load_dataframe(array)

    array[:] = 0
    data.x[:] = 0
    data.y[:] = 0
    table = data.raw_data
    table.iloc[:] = 0

    assert data.all_feature_names == ["X0", "X1", "X2"]
    assert data.raw_data.to_numpy().ravel().tolist() == list(range(12))


def test_random_split_is_scikit_learns(data, frame):
    data.set_sample_weight("w")
    data.set_random_split(0.25, random_state=3)
    train, test = map(np.sort, train_test_split(np.arange(40), test_size=0.25, random_state=3))

    X, y, weight = data.get_X_y_data("test")

    assert data.feature_names == ["age", "kids", "job"]
    assert X.tolist() == data.test_x.tolist() == frame.iloc[test, :3].to_numpy().tolist()
    assert y.tolist() == data.test_y.tolist() == frame.iloc[test, [4]].to_numpy().tolist()
    assert weight.tolist() == data.test_sample_weight.tolist() == frame["w"].iloc[test].tolist()
    assert data.train_sample_weight.tolist() == frame["w"].iloc[train].tolist()


def test_splits_by_position(data, frame):
    with pytest.raises(ValueError, match="'train' is not set"):
        _ = data.train_x
    data.set_train_idx([5, 1, 2])
    with pytest.warns(UserWarning, match="overlap in 2 rows"):
        data.set_test_idx(np.arange(40) >= 2)

    assert data.train_x[:, 0].tolist() == frame["age"].iloc[[5, 1, 2]].tolist()
    assert len(data.test_y) == 38


def test_each_choice_of_features_replaces_the_last(data):
    data.set_inactive_features("age")
    data.set_inactive_features(["job", "w"])
    assert data.feature_names == ["age", "kids"]
    data.set_active_features(("w", "age"))
    assert data.feature_names == ["age", "w"]
    data.set_active_features()
    data.set_target("age")
    data.set_feature_type("kids", "numerical")
    assert (data.feature_names_numerical, data.task_type) == (["kids", "w"], "Regression")


def test_categories_keep_their_train_codes_in_every_split():
    def table(levels):
        return pd.DataFrame({"c": pd.Categorical(levels, levels), "y": 1.0})

    data = DataSet()
    data.load_dataframe_train_test(table(["b", "a"]), table(["new", "a"])[["y", "c"]])
    data.set_raw_extra_data("oot", table(["a", "newer"]))

    assert data.raw_data["c"].cat.codes.tolist() == [0, 1, 2, 1]
    assert data._split("oot", None).X["c"].cat.codes.tolist() == [1, 3]


def test_polars_and_nullable_columns_give_a_float_matrix():
    data = DataSet()
    data.load_dataframe(pl.DataFrame({"n": [1, None], "flag": [True, None], "y": [0, 1]}))

    assert np.array_equal(data.x, [[1, 1], [np.nan, np.nan]], equal_nan=True)


def test_csv_as_saved_in_germany_or_with_pandas_arguments(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("Betrag;y\r\n1,5;0\r\n2,25;1\r\n", encoding="utf-8-sig")
    data = DataSet()

    for args, keywords in [((), {}), ((), {"decimal": ","}), ((";",), {"decimal": ","})]:
        data.load_csv(path, *args, **keywords)
        assert data.raw_data.to_dict("list") == {"Betrag": [1.5, 2.25], "y": [0, 1]}
    data.load_csv(path, sep=";", decimal=",", nrows=1)
    assert data.x.tolist() == [[1.5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.set_target("Y"), "feature='Y'.*Did you mean 'y'"),
        (lambda d: d.set_task_type("regression"), "task_type='regression'.*'Regression'"),
        (lambda d: d.set_active_features(["age", "jbo"]), "features='jbo'.*'job'"),
        (lambda d: d.set_feature_type("job", "numerical"), "numerical, feature='job' must hold"),
        (lambda d: d.set_sample_weight("job"), "weight 'job' must hold numbers"),
        (lambda d: d.set_random_split(20), r"test_ratio=20 .* \(0, 1\)"),
        (lambda d: d.set_test_idx([40]), "test_idx holds 40.*0 to 39"),
        (lambda d: d.set_train_idx([-1]), "train_idx holds -1"),
        (lambda d: d.set_train_idx([0.5]), "must list row positions"),
        (lambda d: d.set_protected_data(d.raw_data[:5]), "5 rows, and the data 40"),
        (lambda d: d.set_raw_extra_data("test", d.raw_data), "name='test'"),
        (lambda d: d.set_raw_extra_data("oot", d.raw_data.iloc[:, 1:]), "'oot' lacks 'age'"),
        (lambda d: d.load_dataframe(d.raw_data[["y", "y"]]), "more than one column named 'y'"),
        (lambda d: d.load_dataframe(d.raw_data[:0]), "empty"),
        (lambda d: d.load_dataframe_train_test(d.data, d.data.iloc[:, 1:]), "only one has 'age'"),
        (lambda d: d.summary("oot"), "dataset='oot' is not one of 'main'"),
        (lambda d: DataSet().x, "load_dataframe"),
    ],
)
def test_bad_input_is_named(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(data)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1.0])
def test_bad_weights_and_missing_targets_raise(bad):
    data = DataSet()
    data.load_dataframe(pd.DataFrame({"w": [1, bad], "y": [0, None]}))

    with pytest.raises(ValueError, match=r"'w' is (negative|missing or infinite).* position 1"):
        data.set_sample_weight("w")
    with pytest.raises(ValueError, match="'y' is missing or infinite in 1 row"):
        data.set_target("y")


def test_summary():
    data = DataSet()
    columns = {
        "x": [1, 2, 3, 4, np.inf, None, 1],
        "c": ["a", "b", "b", None, "b", "c", "a"],
        "m": [1, "2.5", "n/a", 4, "n/a", 6, 1],
    }
    data.load_dataframe(pd.DataFrame(columns))

    result = data.summary()

    assert result.key == "data_summary"
    assert result.table["summary"].iloc[0].tolist() == [7, 3, 1, 1, 1, 1, 2, 1]
    described = pd.Series([1, 2, 3, 4, 1]).describe().tolist()[1:]
    assert result.table["numerical"].loc["x"].tolist() == pytest.approx([1, 1, 5, *described])
    assert result.table["categorical"].loc["c"].tolist() == [1, 3, "b", 3, "a", 2]
    assert result.table["mixed"].loc["m"].tolist() == [0, 5, 5, 2, "n/a"]


def test_the_summary_says_what_the_reader_left_out(tmp_path):
    (tmp_path / "t.csv").write_text("Loans, by branch\n\nx,z,y\n1,2,0\n2,3,1\n3,5,0\n")
    data = DataSet()
    data.load_csv(tmp_path / "t.csv")

    assert "above the table" in data.summary().notes["the file"]
    data.load_dataframe(data.raw_data)
    assert "the file" not in data.summary().notes
