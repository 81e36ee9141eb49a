"""Tables in parts, chosen columns, samples and the scan in batches."""

import pickle

import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest
from scipy import stats

import seatrial
from seatrial._intake import MissingColumns, ReadOptions, list_parts, scan
from seatrial.io import read_backtest, read_prices, read_returns, read_table


def loans(n=600):
    rng = np.random.default_rng(0)
    score = rng.uniform(0.05, 0.95, n).round(3)
    return pd.DataFrame(
        {
            "id": np.arange(n) * 3,
            "score": score,
            "default": (rng.random(n) < score).astype(int),
            "region": rng.choice(["North", "South / West"], n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, n), "D"),
        }
    ).astype({"day": pd.to_datetime(["2024-01-01"]).dtype})


def write(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        frame.to_csv(path, index=False)
    return path


def in_parts(frame, folder, suffix, n=12):
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), n)):
        write(frame.iloc[rows], folder / f"part-{number}{suffix}")
    return folder


@pytest.fixture(params=[".csv", ".parquet"])
def suffix(request):
    return request.param


def test_parts_are_one_table_in_their_natural_order(tmp_path, suffix):
    in_parts(loans(), tmp_path, suffix)
    write(loans()[:0], tmp_path / f"part-99{suffix}")
    write(loans()[:50].iloc[:, ::-1].rename(columns=str.upper)[:0], tmp_path / f"part-98{suffix}")
    for aside in ("_SUCCESS", ".part-0.crc", "README.md"):
        (tmp_path / aside).write_text("x")
    for path in (tmp_path, tmp_path / f"part-*{suffix}"):
        table = read_table(path)
        pd.testing.assert_frame_equal(table.frame, loans())
        assert table.where(503).endswith(f"row {4 + (suffix == '.csv')} of part-10{suffix}")


def test_parts_may_order_and_spell_their_columns_differently(tmp_path, suffix):
    write(loans()[:50], tmp_path / f"a{suffix}")
    write(loans()[50:].iloc[:, ::-1].rename(columns=str.upper), tmp_path / f"b{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path).frame, loans())


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_hive_partitions_are_columns(tmp_path, form):
    frame = loans().assign(year=lambda x: 2020 + x["id"] % 2)
    frame.loc[:9, "region"] = None
    hive = {"partitioning": ["year", "region"], "partitioning_flavor": "hive"}
    pyarrow.dataset.write_dataset(pyarrow.table(frame), tmp_path, format=form, **hive)
    read = read_table(tmp_path).frame.sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(read, frame, check_like=True)
    years = read_table(tmp_path, columns="year").frame
    assert years["year"].value_counts().to_dict() == {2020: 300, 2021: 300}


@pytest.mark.parametrize(
    ("change", "column"),
    [
        (lambda x: x.drop(columns="score"), "score"),
        (lambda x: x.assign(extra=1), "extra"),
        (lambda x: x.assign(score="high"), "score"),
        (lambda x: x.assign(day=5), "day"),
    ],
)
def test_parts_that_disagree_are_refused_by_name(tmp_path, suffix, change, column):
    write(loans(), tmp_path / f"good{suffix}")
    write(change(loans()), tmp_path / f"odd{suffix}")
    with pytest.raises(ValueError, match=f"odd{suffix}") as refusal:
        read_table(tmp_path)
    assert repr(column) in str(refusal.value)
    assert len(read_table(tmp_path, columns="id").frame) == 1200


def test_a_damaged_part_is_named(tmp_path):
    path = in_parts(loans(), tmp_path, ".parquet") / "part-7.parquet"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"part-7\.parquet"):
        read_table(tmp_path)
    with pytest.raises(ValueError, match="no file fits"):
        read_table(tmp_path / "*.csv")


def test_parts_are_typed_as_one(tmp_path):
    (tmp_path / "a.csv").write_text("day,code,x\n01/02/2024,12,1\n")
    (tmp_path / "b.csv").write_text("day,code,x\n13/02/2024,007,2.5\n")
    frame = read_table(tmp_path).frame
    assert frame["day"].dt.month.tolist() == [2, 2]
    assert frame[["code", "x"]].to_dict("list") == {"code": ["12", "007"], "x": [1, 2.5]}


def test_widths_of_numbers_and_empty_columns_agree(tmp_path):
    write(pd.DataFrame({"x": np.int8([1]), "s": [np.nan]}), tmp_path / "a.parquet")
    write(pd.DataFrame({"x": [2.5], "s": ["w"]}), tmp_path / "b.parquet")
    frame = read_table(tmp_path).frame.fillna({"s": "-"})
    assert frame.to_dict("list") == {"x": [1, 2.5], "s": ["-", "w"]}


def test_a_sample_depends_on_the_seed_and_not_on_the_files(tmp_path):
    whole = loans()
    paths = [write(whole, tmp_path / "all.csv"), in_parts(whole, tmp_path / "p", ".parquet")]
    one, other = (read_table(path, sample=70) for path in paths)
    pd.testing.assert_frame_equal(one.frame, other.frame)
    right = whole[whole["id"].isin(one.frame["id"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(one.frame, right)
    assert (len(right), one.n_scanned) == (70, 600)
    assert one.rows.tolist() == (right["id"] // 3 + 2).tolist()
    assert not read_table(paths[0], sample=70, random_state=1).frame.equals(right)
    assert read_table(paths[0], sample=600).n_scanned is None


def test_every_row_is_as_likely_to_be_drawn(tmp_path):
    frame = pd.DataFrame({"n": np.arange(20_000.0)})
    write(frame[:500], tmp_path / "a.parquet")
    in_parts(frame[500:], tmp_path, ".parquet", 5)
    drawn = [read_table(tmp_path, sample=500, random_state=seed).frame for seed in range(6)]
    assert stats.kstest(pd.concat(drawn)["n"] / 20_000, "uniform").pvalue > 0.01


def test_a_table_over_the_limit_offers_a_sample_and_gives_one(tmp_path, suffix):
    in_parts(loans(40_000), tmp_path, suffix, 4)
    with pytest.raises(ValueError, match=r"max_size=.*sample="):
        read_table(tmp_path, max_size=1)
    assert len(read_table(tmp_path, max_size=1, sample=900).frame) == 900
    assert len(read_table(tmp_path, max_size=1, columns="id").frame) == 40_000
    with pytest.raises(ValueError, match="max_size="):
        read_table(tmp_path, max_size=1, sample=39_000)


def test_a_verdict_says_that_it_is_on_a_sample(tmp_path):
    folder = in_parts(loans().assign(reasons=[["a"]] * 600), tmp_path / "loans", ".parquet", 2)
    report = seatrial.validate_model_files(
        seatrial.Predictions("score"), folder, target="default", sample=300, drop="reasons"
    )
    assert any("300 of the 600 rows" in note for note in report.provenance["notes"])
    assert report.provenance["reading"]["options"] == {"sample": 300}


JUNK = {
    "mixed": ["1", "2", "n/k"],
    "due": ["01/02/2024", "01/03/2024", "01/04/2024"],
    "share": ["0,5", "1,5", "2,5"],
}


def test_a_column_that_nothing_uses_cannot_refuse_a_file(tmp_path):
    days = pd.date_range("2024-01-01", periods=3)
    frame = pd.DataFrame({"Day": days, "Close": [0.01, 0.02, 0.03], "Volume": ["1", "2", "-"]})
    junk = pd.concat([frame, pd.DataFrame(JUNK), pd.DataFrame(JUNK)["mixed"]], axis="columns")
    paths = [
        write(junk, tmp_path / "A.csv"),
        write(frame.assign(x=[[1]] * 3), tmp_path / "A.parquet"),
    ]
    for path in paths:
        with pytest.raises(ValueError, match=path.name):
            read_table(path)
        right = frame.set_index("Day")["Close"].to_dict()
        assert read_prices(path)["A"].to_dict() == right
        assert read_returns(path, columns="Close").frame["Close"].to_dict() == right
        assert read_backtest(path, columns="Close").returns["Close"].to_dict() == right
        assert seatrial.io.read_series(path, columns="Close").data["Close"].to_dict() == right
        assert list(read_table(path, columns="close", date="day").frame) == ["Day", "Close"]


def test_a_heading_tells_which_columns_are_used(save):
    text = "date,firm,returns,{}\n2024-01-01,A,0.01,1\n2024-01-02,A,0.02,0\n2024-01-03,A,0,#DIV/0!"
    path = save(text.format("ratio"))
    assert read_backtest(path).returns["returns"].tolist() == [0.01, 0.02, 0]
    assert read_returns(path, asset="firm").frame["A"].tolist() == [0.01, 0.02, 0]
    with pytest.raises(ValueError, match="#DIV/0!"):
        read_returns(path, asset="firm", chars="ratio")
    for used in (text.format("Benchmark"), text.format("position"), text.replace("returns", "a")):
        with pytest.raises(ValueError, match="#DIV/0!"):
            read_backtest(save(used))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Tag,Close\n01/02/2024,1\n01/03/2024,2\n", "ambiguous"),
        ("Close,Tag\n1,01/02/2024\n2,01/03/2024\n", "ambiguous"),
        ("Close,Adj Close\n1,1\n2,2\n3,x\n", "'Adj Close' holds 'x'"),
    ],
)
def test_a_column_that_would_be_used_still_refuses(save, text, fault):
    with pytest.raises(ValueError, match=fault):
        read_prices(save(text))


def test_a_column_that_is_not_read_still_shows_the_decimal_mark(save):
    assert read_table(save("a;b\n1.234;0,5\n"), columns="a").frame["a"].tolist() == [1234]


def test_a_fitted_model_needs_only_its_own_columns(tmp_path):
    from sklearn.linear_model import LogisticRegression

    frame = loans(200)[["score", "default"]]
    model = LogisticRegression().fit(frame[["score"]][:100], frame["default"][:100])
    frame = frame.assign(reasons=[["a"]] * 200)
    paths = write(frame[:100], tmp_path / "a.parquet"), write(frame[100:], tmp_path / "b.parquet")
    report = seatrial.validate_model_files(model, *paths, target="default")
    assert all("'reasons'" in line for line in report.provenance["files"])


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("seatrial._intake.scanning.BATCH_CELLS", 400)
    monkeypatch.setattr("seatrial._intake.store.BATCH_CELLS", 4_000)
    monkeypatch.setattr("seatrial._intake.delimited._BLOCK_BYTES", 1)


def test_a_scan_gives_a_part_in_batches(tmp_path, suffix, small_batches):
    write(loans(4_000), tmp_path / "year=2024" / f"a{suffix}")
    [part] = pickle.loads(pickle.dumps(list_parts(tmp_path)))
    frames = [t.frame for t in scan(part, columns=["DAY", "score"], optional=["year", "absent"])]
    right = loans(4_000).assign(year=2024).rename(columns={"day": "DAY"})[["DAY", "score", "year"]]
    assert max(map(len, frames)) < 2_500
    pd.testing.assert_frame_equal(pd.concat(frames, ignore_index=True), right)
    with pytest.raises(MissingColumns, match=f"a{suffix}") as refusal:
        list(scan(part, columns=["score", "absent"]))
    assert pickle.loads(pickle.dumps(refusal.value)).names == ["absent"]


def test_a_scan_reads_all_its_dates_in_one_format(save, small_batches):
    early, late = "01/02/2024,1\n" * 3_000, "13/02/2024,1\n" * 3_000
    [part] = list_parts(save("day,n\n" + early + late + early))
    assert {month for t in scan(part) for month in t.frame["day"].dt.month} == {2}
    save("day,n\n" + late + early + "02/13/2024,1\n" * 3_000)
    with pytest.raises(ValueError, match="date_format="):
        list(scan(part, ReadOptions()))
