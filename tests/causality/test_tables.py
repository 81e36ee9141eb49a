"""Tables as users really hold them: dates as text, long layouts, Polars, and dropped rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from seatrial import validate_causality, validate_strategy
from seatrial.causality import probe
from seatrial.holdout.synthetic import MomentumRule

SPELLINGS = {
    "timestamps": lambda dates: dates,
    "dates": lambda dates: dates.dt.date,
    "periods": lambda dates: dates.dt.to_period("D"),
    "categories": lambda dates: dates.astype(str).astype("category"),
    "ISO": lambda dates: dates.astype(str),
    "offsets": lambda dates: dates.dt.tz_localize("America/New_York").astype(str),
    "month first": lambda dates: dates.dt.strftime("%m/%d/%Y"),
    "day first": lambda dates: dates.dt.strftime("%d.%m.%Y"),
    "numbers": lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    "milliseconds": lambda dates: dates.dt.as_unit("ms").astype("int64"),
}


@pytest.fixture(params=SPELLINGS)
def spell(request):
    return lambda table: table.assign(date=SPELLINGS[request.param](table["date"]))


@pytest.fixture
def flat(bars):
    return bars.iloc[:40].reset_index()


@pytest.mark.parametrize(
    "disorder",
    [
        lambda table: table[::-1].reset_index(drop=True),
        lambda table: table[::-1].set_index("date"),
        lambda table: table.sample(frac=1, random_state=0, ignore_index=True),
    ],
    ids=["newest first", "as the index", "shuffled"],
)
def test_rows_out_of_order_are_refused(disorder, spell, flat):
    with pytest.raises(ValueError, match="Sort it, oldest first"):
        probe(lambda table: table.close.rolling(5).mean(), disorder(spell(flat)))


def test_dates_out_of_order_are_refused_unless_they_are_said_not_to_be_the_time(flat):
    data = flat.sample(frac=1, random_state=0, ignore_index=True).rename(columns={"date": "born"})

    with pytest.raises(ValueError, match="'born'"):
        probe(lambda table: table.close.cumsum(), data)
    assert probe(lambda table: table.close.cumsum(), data, time=False, max_calls=10).passed


def test_renumbered_rows_are_matched_by_their_dates(spell, flat):
    def features(table):
        table = table.assign(mean=table.close.rolling(5).mean(), z=table.open - table.open.mean())
        return table.dropna().reset_index(drop=True)

    data = spell(flat)
    (leak,) = probe(features, data, max_calls=12).leaks

    assert (leak.column, leak.row) == ("z", data["date"][4])


def test_a_table_of_one_asset_after_another_is_cut_by_date(spell, panel):
    def features(table):
        rank, lead = table.groupby("date").price.rank(), table.groupby("asset").price.shift(-1)
        return pd.DataFrame({"rank": rank, "lead": lead})

    data = spell(panel.swaplevel().sort_index().reset_index())

    assert [leak.column for leak in probe(features, data, max_calls=10).leaks] == ["lead"]


def test_a_function_may_parse_the_dates_itself(flat):
    def monthly(table, rule):
        return table.set_index(pd.to_datetime(table["date"])).close.resample(rule).last()

    data = flat.astype({"date": str})

    assert probe(lambda table: monthly(table, "ME"), data, max_calls=20).passed
    assert probe(lambda table: monthly(table, "MS"), data, max_calls=20).leaks


@pytest.mark.parametrize("label", [pd.DataFrame.reset_index, lambda table: table])
def test_the_order_within_a_date_does_not_matter(label, panel):
    def features(table):
        table = table.assign(lead=table.groupby("asset").price.shift(-1))
        shuffled = table.sample(frac=1, random_state=0)
        return label(shuffled.set_index("date").sort_index(kind="stable"))

    report = probe(features, panel.reset_index(), max_calls=30)

    assert [leak.column for leak in report.leaks] == ["lead"]


def test_an_asset_that_is_dropped_does_not_shift_the_others(panel):
    def seasoned(table):
        return table[table.groupby("asset").price.transform("count") > 20].reset_index(drop=True)

    report = probe(seasoned, panel.reset_index(), max_calls=30)

    assert [leak.whole_row for leak in report.leaks] == [True] * 4


def test_a_polars_function_gets_polars_with_its_own_types(flat):
    data = pl.DataFrame(
        {
            "date": flat["date"].dt.date.tolist(),
            "close": [None, float("nan"), *flat["close"][2:]],
            "volume": [None, *flat["volume"][1:]],
        }
    )

    def features(table):
        if table.schema != data.schema:
            raise TypeError
        close = pl.col("close")
        return table.with_columns(
            gaps=close.is_null().cum_sum(),
            mean=close.rolling_mean(5),
            busy=pl.col("volume") > pl.col("volume").mean(),
        ).drop_nulls()

    report = probe(features, data, max_calls=80)

    assert [(leak.column, leak.source) for leak in report.leaks] == [("busy", ("volume",))]


def labelled(bars):
    table = bars[["open", "high", "low", "volume", "close"]]
    return table.assign(z=bars.low - bars.low.mean(), label=bars.close.shift(-3)).dropna()


def test_rows_dropped_for_their_label_do_not_drown_the_columns_that_leak(bars):
    report = probe(labelled, bars.iloc[:80])

    own = [(leak.column, leak.source, leak.reach) for leak in report.leaks if not leak.whole_row]
    assert own == [("z", ("low",), 79), ("label", ("close",), 3)]
    assert len(report.leaks) == 7
    lines = report.describe().splitlines()
    assert ("'z'" in lines[1], "whole row" in lines[3], "dropna()" in lines[-1]) == (True,) * 3


def test_the_verdict_tells_those_columns_first(bars):
    check = validate_causality(labelled, bars.iloc[:80], max_calls=60)["no_lookahead"]

    assert [finding.key for finding in check.findings][:3] == ["z", "label", "open"]
    assert list(check.charts) == ["divergence open", "divergence z"]
    assert "probe the code without that step" in check.detail


@pytest.fixture
def survey():
    keys = pd.MultiIndex.from_product([range(11, 16), range(1, 9)], names=["id", "wave"])
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=40)}, keys).reset_index()


@pytest.mark.parametrize(
    "store",
    [
        lambda table: table,
        lambda table: table.sort_values(["wave", "id"], ignore_index=True),
        lambda table: table.sample(frac=1, random_state=0, ignore_index=True),
        lambda table: table.drop([3, 8, 9, 39]),
        lambda table: table.assign(wave=table["wave"] + 3 * table["id"]),
        lambda table: table.assign(id=table["id"].map(dict(enumerate("vwxyz", 11)))),
        lambda table: table.astype({"id": "category", "wave": "Int64"}),
        lambda table: table.astype(float),
        lambda table: table.set_index("id"),
        lambda table: table.to_numpy(),
        lambda table: pl.DataFrame(table.to_dict("list")),
    ],
    ids="stacked waves shuffled gaps staggered names types floats indexed array polars".split(),
)
def test_a_panel_whose_counter_has_an_unknown_name_is_not_probed_by_row(survey, store):
    for door in (probe, validate_causality):
        with pytest.raises(ValueError, match="time="):
            door(lambda table: table, store(survey))


@pytest.mark.parametrize("price", ["x", "close"])
def test_such_a_panel_is_not_traded_by_row(survey, price):
    with pytest.raises(ValueError, match="time="):
        validate_strategy(MomentumRule(), survey.assign(**{price: 100 + survey["x"]}))


def test_such_a_panel_is_probed_once_its_clock_is_settled(survey):
    def rank(table):
        return table.groupby("wave")["x"].rank()

    assert probe(rank, survey, time="wave", max_calls=20).passed
    assert probe(rank, survey, time=False, max_calls=20).leaks
    assert probe(rank, survey.assign(step=range(40)), max_calls=20).leaks
    named = survey.assign(id=list("vwxyz") * 8, wave=np.arange(40) // 5).set_index("wave")
    assert probe(lambda table: rank(table).to_numpy(), named, max_calls=20).passed


@pytest.mark.parametrize("seed", range(10))
def test_a_series_with_counts_and_codes_is_no_panel(seed):
    draw, rows = np.random.default_rng(seed).integers, np.arange(120)
    table = pd.DataFrame({"regime": rows // 10, "weekday": rows % 5, "trades": draw(0, 50, 120)})

    assert probe(lambda table: table.cumsum(), table, max_calls=10).passed
