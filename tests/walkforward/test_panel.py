import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from seatrial.walkforward import CrossSectionView


@pytest.mark.parametrize(("own", "asked"), [(1, None), (3, None), (1, 2), (3, 1)])
@pytest.mark.parametrize("last", [29, 21])
def test_targets_and_training_rows_follow_the_definition(panel, dates, own, asked, last):
    panel.loc[panel["asset"].eq(1) & panel["date"].eq(dates[9]), "size"] = np.nan
    view = CrossSectionView(panel, chars=["size"], horizon=own).between(dates[4], dates[last])
    rows = {(row.date, row.asset): row for row in panel.itertuples() if row.date <= dates[last]}

    def target(t, asset):
        later = [dates[0] + pd.offsets.MonthEnd(t + 1 + step) for step in range(asked or own)]
        return (
            math.prod(1 + rows[d, asset].ret if (d, asset) in rows else np.nan for d in later) - 1
        )

    training = {}
    for t in range(5, last + 1):
        assets = sorted(asset for date, asset in rows if date == dates[t])
        ids, y = view.target_asof(dates[t], asked)
        assert view.universe(dates[t]) == [str(asset) for asset in assets]
        assert ids.tolist() == view.features_asof(dates[t])[0].tolist() == assets
        assert_allclose(y, [target(t, asset) for asset in assets], atol=1e-14)
        training |= {(dates[t], a): (rows[dates[t], a].size, target(t, a)) for a in assets}
    training = {key: pair for key, pair in training.items() if np.isfinite(pair).all()}

    keys, x, y = view.aligned(asked)
    assert keys.names == ["date", "asset"]
    assert keys.tolist() == list(training)
    assert_allclose(np.c_[x, y], list(training.values()), atol=1e-14)


def test_a_window_does_not_name_assets_that_list_later(panel_view, dates):
    early = panel_view.window(dates[7])

    assert panel_view.assets == ["1", "2", "3", "7", "10", "11"]
    assert early.assets == early.to_tensor().assets == ["1", "2", "3", "10", "11"]
    for keys in (early.panel_frame().index, early.aligned()[0]):
        assert 7 not in keys.levels[1]
        assert keys.levels[0].max() <= dates[7]


def test_before_the_first_date_there_is_nothing(panel_view):
    assert panel_view.universe("1999-01-01") == []
    assert [len(part) for part in panel_view.target_asof("1999-01-01", 2)] == [0, 0]
    assert panel_view.window("1999-01-01").panel_frame().empty
    with pytest.raises(KeyError, match="1999-01-01"):
        panel_view.features_asof("1999-01-01")


def test_the_tensor_covers_all_the_data_not_only_the_calendar(panel, panel_view, dates):
    tensor = panel_view.between(dates[20], dates[25]).to_tensor()
    wide = panel.pivot(index="date", columns="asset")[:26]

    assert tensor.dates.equals(dates[:26])
    assert tensor.chars == ["size"]
    assert_array_equal(tensor.features[:, :, 0], wide["size"])
    assert_array_equal(tensor.returns, wide["ret"])
    assert_array_equal(tensor.mask, wide["size"].notna())


@pytest.mark.parametrize(
    "respell",
    [
        pl.from_pandas,
        lambda panel: panel.astype({"date": str}),
        lambda panel: panel.assign(date=panel["date"].dt.date),
        lambda panel: panel.astype({"asset": "category", "ret": "Float64"}),
    ],
)
def test_other_spellings_of_a_panel_give_the_same_view(panel, respell):
    frame = CrossSectionView(respell(panel), chars=["size"]).panel_frame()
    expected = panel.set_index(["date", "asset"]).sort_index()
    assert frame.index.tolist() == expected.index.tolist()
    assert_array_equal(frame, expected)


def test_log_returns_are_converted(panel, panel_view):
    logs = panel.assign(r=np.log1p(panel.pop("ret")))
    view = CrossSectionView(logs, chars=["size"], ret="r", return_type="log")
    assert_frame_equal(view.panel_frame(), panel_view.panel_frame())
    assert view.provenance["return_input"] == "log"


def test_1_and_its_text_are_one_asset(dates):
    panel = pd.DataFrame({"date": dates[:2], "asset": [1, "1"], "ret": [0.1, 0.2]})
    view = CrossSectionView(panel, chars=[])

    assert view.assets == ["1"]
    assert view.target_asof(dates[0])[1].tolist() == [0.2]
    with pytest.raises(ValueError, match="duplicate rows for '1' on 2000-01-31"):
        CrossSectionView(pd.concat([panel, panel.assign(asset="1")]), chars=[])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.drop(columns="size"), "missing.*chars='size'"),
        (lambda p: pd.concat([p, p[p["asset"] == 7]]), "'7' on 2000-09-30"),
        (lambda p: p[p["date"] < "2000-02"], r"1 dates \(2000-01-31 to 2000-01-31\)"),
        (lambda p: p.assign(date=p["date"].where(p["asset"] != 7)), "NaT"),
        (lambda p: p.assign(asset=p["asset"].where(p["asset"] != 7)), "no asset"),
        (lambda p: p.assign(ret=p["ret"].where(p["asset"] != 7, -2)), "'7' on 2002-02-28 is -2"),
    ],
)
def test_a_bad_panel_is_refused_with_the_first_offending_label(panel, spoil, message):
    with pytest.raises(ValueError, match=message):
        CrossSectionView(spoil(panel), chars=["size"])


def test_editing_an_answer_does_not_change_the_view(panel_view, dates):
    expected = panel_view.panel_frame().copy(deep=True), panel_view.aligned()[2].copy()
    answers = panel_view.features_asof(dates[3]) + panel_view.target_asof(dates[3])
    for array in (*answers, *panel_view.aligned()[1:], panel_view.to_tensor().returns):
        array[:] = 0
    frame = panel_view.panel_frame()
    frame.iloc[:] = 0.0

    assert_frame_equal(panel_view.panel_frame(), expected[0])
    assert_array_equal(panel_view.aligned()[2], expected[1])
