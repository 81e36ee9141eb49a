import inspect
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from seatrial import conformance, walkforward
from seatrial._cli import main
from seatrial._cli.estimator import command
from seatrial.walkforward.baselines import MinVariance

EQUAL = "seatrial.walkforward.baselines:EqualWeight"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def returns():
    dates = pd.date_range("2015-01-31", periods=30, freq="ME", name="Date")
    values = np.random.default_rng(0).normal(0.01, 0.05, (30, 3)).round(4)
    frame = pd.DataFrame(values, dates, pd.Index(["ACME", "BRK-B", "LOW"], name="Ticker"))
    frame.to_csv("r.csv")
    return frame


def run(*arguments):
    return CliRunner().invoke(main, ["estimator", *arguments])


def score(*arguments):
    result = run(*arguments, "--json", "-", "--max-calls", "30")
    assert result.exit_code == 0, result.output
    [check] = (c for c in json.loads(result.stdout)["checks"] if c["name"] == "out_of_sample")
    return check["evidence"]["table"][0]["value"]


@pytest.fixture
def view_of(monkeypatch):
    """Return the view that the command builds, without running the trial."""

    def build(*arguments):
        views = []

        def capture(estimator, returns, **options):
            views.append(walkforward.as_view(returns))
            raise SystemExit

        monkeypatch.setattr(conformance, "validate_estimator", capture)
        result = run(EQUAL, *arguments)
        assert views, result.output
        return views[0]

    return build


def long(returns):
    return returns.stack().rename("Ret").reset_index()


@pytest.mark.parametrize(
    ("save", "flags"),
    [
        (lambda r: r[::-1].to_csv("r.csv", sep=";", decimal=",", date_format="%d.%m.%Y"), []),
        (lambda r: (100 * r).to_csv("r.csv"), ["--percent"]),
        (lambda r: r.map("{:.2%}".format).to_csv("r.csv"), []),
        (lambda r: r.reset_index().assign(note="fine").to_csv("r.csv"), []),
        (lambda r: np.log1p(r).to_csv("r.csv"), ["--log"]),
        (lambda r: (100 * r + 1).assign(RF=1).to_csv("r.csv"), ["--percent", "--risk-free", "rf"]),
        (
            lambda r: r.assign(x=9).to_csv("r.csv"),
            [f"--column={c}" for c in ("acme", "BRK-B", "LOW")],
        ),
        (lambda r: long(r).sample(frac=1).to_csv("r.csv", index=False), ["--asset", "ticker"]),
        (lambda r: long(r).assign(size=5).to_csv("r.csv"), ["--asset", "Ticker"]),
    ],
)
def test_every_way_to_save_returns_gives_the_same_view(returns, view_of, save, flags):
    save(returns)
    frame = view_of("r.csv", *flags).returns_frame()
    assert frame.index.equals(returns.index)
    assert list(frame.columns) == list(returns.columns)
    assert_allclose(frame, returns, atol=1e-15)


def test_a_stray_spelling_of_an_asset_is_pointed_out(returns):
    table = long(returns)[:15]
    table.loc[0, "Ticker"] = "ACME."
    table.to_csv("r.csv", index=False)
    assert "only one return for 'ACME.'" in run(EQUAL, "r.csv", "--asset=Ticker").stderr


def test_features_are_joined_by_date_and_lagged_on_their_own_calendar(returns, view_of):
    returns[["LOW"]][::3].to_csv("f.csv")
    refused = run(EQUAL, "r.csv", "--features", "f.csv")
    assert "f.csv has no row for 2015-02-28" in refused.stderr

    view = view_of("r.csv", "--features", "f.csv", "--lag", "1", "--horizon", "2")
    expected = returns[["LOW"]][::3].shift().reindex(returns.index, method="ffill")
    assert_allclose(view.features_frame(), expected)
    assert view.horizon == 2


def test_characteristics_make_a_panel(returns, view_of):
    table = long(returns)[2:].assign(size=lambda t: 2 * t["Ret"])
    table.to_csv("r.csv", index=False)
    table.drop(columns="Ret").rename(columns={"size": "old"}).to_csv("f.csv", index=False)
    view = view_of("r.csv", "--asset=Ticker", "--char=size", "--features=f.csv", "--lag=1")

    assert view.universe("2015-01-31") == ["LOW"]
    assert view.char_names == ["size", "old"]
    expected = [table["size"], table.groupby("Ticker")["size"].shift(), table["Ret"]]
    assert_allclose(view.panel_frame(), np.transpose(expected))


def test_the_score_is_that_of_the_driver_with_the_same_schedule(returns):
    flags = "--param window=6 --min-train 10 --test-size 4 --embargo 1 --periods-per-year 4"
    splitter = walkforward.WalkForwardSplitter(10, 4, embargo=1)
    view = walkforward.TimeSeriesView(returns)
    output = walkforward.backtest(MinVariance(window=6), view, splitter, method="m")
    expected = walkforward.SharpeEvaluator(4).evaluate(output)["value"][0]

    found = score("seatrial.walkforward.baselines:MinVariance", "r.csv", *flags.split())
    assert found == pytest.approx(expected)


def test_a_regressor_is_walked_forward_on_the_features(returns):
    forecaster = walkforward.from_sklearn(Ridge(alpha=0.01))
    view = walkforward.TimeSeriesView(returns[["LOW"]], returns)
    output = walkforward.backtest(forecaster, view, window=22, refit_every=4, method="m")
    output.forecasts.to_csv("mine.csv")
    expected = walkforward.OutOfSampleR2Evaluator().evaluate(output)["value"][0]

    arguments = "sklearn.linear_model:Ridge r.csv --param alpha=0.01 --column LOW"
    assert "needs --features" in run(*arguments.split()).stderr
    flags = " --features r.csv --min-train 22 --rolling --test-size 4 --reference mine.csv"
    assert score(*(arguments + flags).split()) == pytest.approx(expected)


def test_a_peek_exits_with_1(returns):
    result = run("seatrial._demo.estimator:CentredTrendFollower", "r.csv", "--max-calls", "30")
    assert result.exit_code == 1
    assert "FAIL    no_lookahead" in result.stdout


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (lambda r: r.iloc[[0, 2, 1, 3]], [], "row 4: the dates must be sorted, but 2015-02-28"),
        (lambda r: r.iloc[[0, 1, 1, 2]], [], "row 4 repeats the date 2015-02-28, from row 3"),
        (lambda r: long(r).set_index("Date"), [], "name its assets with --asset"),
        (lambda r: long(r).iloc[[0, 1, 0]], ["--asset=Ticker"], "2015-01-31 of 'ACME'"),
        (lambda r: long(r).assign(Return=0.0), ["--asset=Ticker"], "--column"),
        (lambda r: 100 * r, [], "pass --percent"),
        (lambda r: r.assign(LOW=-99.99), ["--percent"], "pass --missing -99.99"),
        (lambda r: r.map("{:.2%}".format), ["--percent"], "leave out --percent"),
        (lambda r: (1 + r).cumprod(), [], "'ACME' .* looks like prices"),
        (lambda r: r.assign(note="fine"), ["--column=note"], "row 2, column 'note'"),
        (lambda r: r[:5], [], "at least 8 dates"),
        (lambda r: r, ["--min-train=30"], "too little history.*2015-01-31 to 2017-06-30"),
        (lambda r: r, ["--column=ACEM"], "Did you mean 'ACME'"),
        (lambda r: r, ["--panel"], "--asset"),
        (lambda r: r, ["--lag=1"], "--features"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(returns, spoil, flags, message):
    spoil(returns).to_csv("r.csv")
    result = run(EQUAL, "r.csv", *flags)
    assert result.exit_code == 2
    assert pd.Series([result.stderr]).str.contains(f"Error: .*{message}").item(), result.stderr


def test_each_option_of_the_checks_has_a_flag():
    flags = {flag for parameter in command.params for flag in parameter.opts}
    options = set(inspect.signature(conformance.check_estimator).parameters)
    spelt_out = {"estimator", "view_factory", "splitter", "forecast_kwargs", "options"}
    assert {f"--{name.replace('_', '-')}" for name in options - spelt_out} <= flags


@pytest.mark.parametrize("flags", [[], ["--asset", "Ticker"]], ids=["wide", "long"])
def test_the_empty_first_row_that_pct_change_leaves_is_dropped(returns, view_of, flags):
    changes = (1 + returns).cumprod().pct_change()
    (long(changes).set_index("Date") if flags else changes).to_csv("r.csv")

    found = view_of("r.csv", *flags).returns_frame()

    assert found.index.equals(returns.index[1:])
    assert_allclose(found, returns[1:], atol=1e-12)


def test_an_empty_column_is_not_an_asset(returns, view_of):
    returns.assign(DELISTED=np.nan).to_csv("r.csv")

    assert view_of("r.csv").assets == list(returns)
