"""Changing the caller's data after a date changes no answer, and no decision, up to that date."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import walkforward as wf
from seatrial.walkforward.baselines import HistoricalMean, MinVariance

DATES = pd.date_range("2020-01-01", periods=14, freq="2D")
SPLITTER = wf.WalkForwardSplitter(4, 2)

worlds = given(st.integers(0, 999), st.integers(5, 12), st.integers(1, 3), st.integers(0, 2))


def draw(seed):
    """Return long tables, each with the date on which a row became known."""
    rng = np.random.default_rng(seed)

    def table(dates, assets, share):
        rows = pd.MultiIndex.from_product([dates, assets], names=["date", "asset"]).to_frame(False)
        rows = rows[(rng.random(len(rows)) < share) | (rows["asset"] == "a")]
        return rows.assign(
            ret=rng.normal(0, 0.05, len(rows)),
            x=rng.normal(size=len(rows)),
            ref_date=rows["date"] - pd.to_timedelta(rng.integers(0, 6, len(rows)), unit="D"),
        )

    days = pd.date_range(DATES[0], DATES[-1])
    return {
        "wide": table(DATES, ["a", "b"], 1),
        "panel": table(DATES, ["a", *rng.choice(list("bcdefg"), 3, replace=False)], 0.7),
        "news": table(days[rng.random(len(days)) < 0.6], list("abc"), 0.5),
    }


def views(seed, cut, horizon, lag):
    """Yield both kinds of view twice, from tables that agree up to the cut and not after it."""
    past = draw(seed)
    for future in (past, draw(seed + 1)):
        wide, panel, news = (
            pd.concat([table[table["date"] <= cut], future[name][future[name]["date"] > cut]])
            for name, table in past.items()
        )
        macro = news[news["asset"] == "a"]
        blocks = [
            wf.FeatureBlock(macro.set_index("date")[["x"]], lag=lag),
            wf.VintagedBlock(macro, series=["ret"], vintage_col="date"),
        ]
        char_blocks = [
            wf.CharBlock(news, ["x"], lag=lag),
            wf.CharBlock(news, ["x"], vintage_col="date"),
        ]
        returns = wide.pivot(index="date", columns="asset", values="ret")
        yield (
            wf.TimeSeriesView(returns, blocks=blocks, horizon=horizon),
            wf.CrossSectionView(panel, chars=["x"], char_blocks=char_blocks, horizon=horizon),
        )


def plain(answer):
    """Spell out everything that an answer reveals, unused index levels included."""
    if isinstance(answer, wf.PanelTensor):
        answer = dataclasses.astuple(answer)
    if isinstance(answer, pd.DataFrame):
        answer = (*answer.axes, answer.to_numpy())
    if isinstance(answer, pd.MultiIndex):
        answer = (*answer.levels, *answer.codes)
    if isinstance(answer, tuple):
        return [plain(part) for part in answer]
    return repr(answer.tolist() if hasattr(answer, "tolist") else answer)


def answers(view):
    whole = ["returns_frame", "features_frame", "panel_frame", "to_tensor", "aligned", "__repr__"]
    found = [view.calendar, view.assets]
    found += [getattr(view, name)() for name in whole if hasattr(view, name)]
    # Dates after the window are asked about too.
    for t in DATES[::3]:
        for name in ("features_asof", "target_asof", "universe"):
            try:
                found.append(getattr(view, name)(t))
            except (KeyError, AttributeError) as error:
                found.append(type(error))
    return plain(tuple(found))


@settings(max_examples=15)
@worlds
def test_no_window_reveals_later_data(seed, cut, horizon, lag):
    t = DATES[cut] + pd.Timedelta(days=seed % 2)
    for one, other in zip(*views(seed, t, horizon, lag), strict=True):
        assert answers(one) != answers(other)
        assert answers(one.window(t)) == answers(other.window(t))
        narrowed = (view.between(DATES[2], t).between(DATES[3], DATES[-1]) for view in (one, other))
        assert answers(next(narrowed)) == answers(next(narrowed))


@pytest.mark.filterwarnings("ignore:.*decides every")
@settings(max_examples=10)
@worlds
def test_no_honest_decision_depends_on_later_data(rule, seed, cut, horizon, lag):
    def tilted(train, view):
        return view.panel_frame().iloc[:, 0] * (1 + train.aligned()[2].sum())

    def signal(train, view):
        known = view.features_frame().sum(axis=1) + train.aligned()[2].sum()
        return known.to_frame("b")

    def decide(series, panel):
        options = {"splitter": SPLITTER, "method": "m"}
        forecasts = wf.backtest_forecast(HistoricalMean(), series, min_train=2, method="m")
        tables = [
            wf.backtest_weights(MinVariance(), series, **options).weights,
            wf.backtest_pricing(rule(signal, "to_pricing"), series, **options).predicted,
            wf.backtest_panel(rule(tilted), panel, missing_returns="zero", **options).weights,
            forecasts.forecasts,
            forecasts.benchmark,
        ]
        return [table.loc[: DATES[cut]].reset_index().to_dict("list") for table in tables]

    one, other = (decide(*pair) for pair in views(seed, DATES[cut], horizon, lag))
    assert all(table["date"] for table in one)
    assert one == other
