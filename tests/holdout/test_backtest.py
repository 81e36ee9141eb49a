import inspect
import warnings
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial.holdout import LookaheadError, Split, _backtest, evaluate
from seatrial.holdout._backtest import InstrumentRun, _share_probe_calls
from seatrial.holdout._panel import Instrument
from seatrial.holdout._replay import Replay
from seatrial.holdout._settings import checked, read_calendar, split_instrument
from seatrial.holdout.synthetic import MomentumRule, PeekingRule

pytestmark = pytest.mark.filterwarnings("error")

DAYS = pd.date_range("2024-01-01", periods=60)
MOVES = np.array([0.1, 0.2, -0.1, 0.05, 0.3, -0.2, 0.1, 0.25, -0.05])


def prices_of(moves):
    return 64 * np.cumprod(np.r_[1, 1 + np.array(moves)])


def on_calendar(name, periods):
    dates = pd.date_range("2000", periods=30, freq=pd.Timedelta(days=365.25 / periods))
    return Instrument(name, np.ones(30), dates)


@pytest.fixture
def probed(monkeypatch):
    """Record the probe's budgets, and have it find a leak on the instrument called "leaky"."""
    budgets = {}

    def probe(replay, instrument, calls):
        budgets[instrument.name] = calls
        return LookaheadError(4, 5, 0, 1) if instrument.name == "leaky" else None

    monkeypatch.setattr(Replay, "probe", probe)
    return budgets


def test_the_default_settings_are_the_documented_ones(walk, probed):
    evaluation = evaluate(MomentumRule(2), {"a": walk(0, 30)})

    assert astuple(evaluation.settings) == (3, 0.3, 0, 252, 0, 50, 2 / 3, 0.5)
    assert probed == {"a": 400}
    assert inspect.signature(evaluate).parameters["periods_per_year"].default == 252


def test_every_option_reaches_the_settings(walk, make_settings, probed):
    settings = make_settings(n_periods=2, train_fraction=0.6, gap=1, fees=0.01)
    options = {"allow_large_train": True, "probe_calls": 7, **vars(settings)}

    with warnings.catch_warnings(action="ignore"):
        evaluation = evaluate(MomentumRule(2), {"a": walk(0, 20)}, **options)

    assert (evaluation.settings, probed) == (settings, {"a": 7})
    assert [(cell.period, cell.split) for cell in evaluation.cells] == [
        (0, Split(0, 6, 7, 10, 1)),
        (1, Split(10, 16, 17, 20, 1)),
    ]


def test_a_large_training_share_needs_leave(walk, refusal):
    message = refusal(evaluate, MomentumRule(), {"a": walk(0)}, train_fraction=0.6)

    assert "allow_large_train=True" in message


@pytest.mark.parametrize(
    ("option", "good", "bad"),
    [
        ("n_periods", 1, 0),
        ("train_fraction", 0.5, 0.51),
        ("gap", 0, -1),
        ("periods_per_year", 0.1, 0),
        ("fees", 0, -1e-9),
        ("min_trades_per_parameter", 0.1, 0),
        ("min_positive_test_fraction", 1, 1.01),
        ("min_positive_test_fraction", 0.01, 0),
        ("min_sharpe_retention", 1, 1.01),
        ("min_sharpe_retention", 0.01, 0),
    ],
)
def test_each_setting_has_its_range(make_settings, refusal, option, good, bad):
    valid, invalid = make_settings(**{option: good}), make_settings(**{option: bad})

    assert checked(valid, allow_large_train=False) == valid
    assert refusal(checked, invalid, allow_large_train=False).startswith(f"{option}={bad} ")


def test_three_bars_make_the_shortest_range(make_settings):
    found = split_instrument(Instrument("a", np.ones(8)), make_settings(gap=2))

    assert found == (Split(0, 3, 5, 8, 2),)


@pytest.mark.parametrize(
    ("n", "n_periods", "gap"),
    [(7, 1, 0), (8, 1, 3), (8, 1, 9), (15, 2, 0), (1, 1, 0)],
    ids=["training", "held out", "all gap", "one block of two", "one bar"],
)
def test_too_short_an_instrument_is_named(make_settings, refusal, n, n_periods, gap):
    settings = make_settings(n_periods=n_periods, gap=gap)

    assert refusal(split_instrument, Instrument("a", np.ones(n)), settings).startswith(
        f"'a' has {n} bar(s), too few for n_periods={n_periods}, train_fraction=0.4 and "
        f"gap={gap}: every training and held-out range needs 3."
    )


@pytest.mark.parametrize(("own", "differs"), [(89, True), (91, False), (109, False), (111, True)])
def test_a_calendar_a_tenth_away_from_the_commonest_is_noted(own, differs):
    instruments = [on_calendar("odd", own), on_calendar("a", 100), on_calendar("b", 100)]
    note = (
        "The calendars differ: every figure is annualised at 100 periods a year, though 'odd' has "
        f"{own}. Set periods_per_year to choose."
    )

    assert read_calendar(instruments) == (100, [note] * differs)


@pytest.mark.parametrize(
    ("options", "periods"),
    [({}, 365), ({"periods_per_year": None}, 365), ({"periods_per_year": 252.0}, 252)],
)
def test_the_dates_set_the_year_unless_the_caller_does(walk, options, periods):
    panel = pd.Series(walk(0, 60), DAYS)

    evaluation = evaluate(MomentumRule(2), panel, probe_calls=0, **options)

    assert evaluation.settings.periods_per_year == periods


def test_assumptions_and_cautions_warn_at_the_callers_line(walk):
    gappy = pd.Series(walk(0, 60), DAYS).mask(DAYS[9] == DAYS)
    weekly = pd.Series(walk(1, 60), pd.date_range("2024", periods=60, freq="W"))

    with warnings.catch_warnings(record=True, action="always") as caught:
        evaluate(MomentumRule(2), {"a": gappy, "b": weekly, "c": gappy}, probe_calls=0)

    dropped, calendars, twins = (str(each.message) for each in caught)
    assert dropped == (
        "Dropped 1 empty date of 'a' and 1 empty date of 'c'; positions are held across them."
    )
    assert "365 periods a year, though 'b' has 52" in calendars
    assert twins.startswith("'c' is a duplicate of 'a'")
    assert {each.filename for each in caught} == {__file__}


def test_a_segment_earns_the_returns_inside_it_net_of_fees(scripted, make_backtest):
    held = [1, 1, -1, -1, -1, 0, 0.5, 0.5, 0.5, 1]
    net = [0.1 - 0.01, 0.2, 0.1 - 0.02, -0.05, -0.3, -0.01, 0.05 - 0.005, 0.125, -0.025]

    backtest = make_backtest(scripted(held), {"a": prices_of(MOVES)}, fees=0.01)

    [cell] = backtest.evaluation.cells
    assert cell.train.total_return == pytest.approx(np.prod(np.add(1, net[:3])) - 1)
    assert cell.test.total_return == pytest.approx(np.prod(np.add(1, net[4:])) - 1)
    assert (cell.train.n_trades, cell.test.n_trades) == (2, 4)


@pytest.mark.parametrize(("n_parameters", "survived"), [(0, True), (1, True), (2, False)])
def test_one_failed_rule_rejects(scripted, make_backtest, n_parameters, survived):
    panel = {"b": prices_of(MOVES), "a": prices_of(MOVES + 0.01)}

    evaluation = make_backtest(scripted([1] * 10, n_parameters), panel).evaluation

    assert (evaluation.strategy_name, evaluation.instruments) == ("Rule", ("b", "a"))
    assert (evaluation.n_parameters, evaluation.budget.n_trades) == (n_parameters, 2)
    assert [(rule.name, rule.passed, rule.threshold) for rule in evaluation.rules] == [
        ("causality", True, 2),
        ("parameter_budget", survived, 2),
        ("test_sharpe_positive", True, 0.5),
        ("sharpe_retention", True, 0.25),
    ]
    assert evaluation.survived is survived


def test_a_rule_must_declare_its_parameters(make_backtest, refusal):
    strategy = SimpleNamespace(positions=np.sign)

    assert refusal(make_backtest, strategy, {}, error=TypeError).startswith(
        "SimpleNamespace is not a Strategy: it has no n_parameters"
    )


@pytest.mark.parametrize(
    ("rises", "bar"), [((0.99, 0.5), None), ((1, 0.5), 2), ((1, 3), 2), ((0.5, 1.5), 5)]
)
def test_ruin_is_the_first_bar_that_loses_everything(scripted, make_backtest, rises, bar):
    prices = prices_of([0, 0, rises[0], 0, 0, rises[1], 0, 0, 0])

    backtest = make_backtest(scripted([-1] * 10), {"a": prices})

    assert backtest.runs[0].ruined_at == bar
    assert (backtest.evaluation.rules[-1].name == "solvency") == (bar is not None)


@pytest.fixture
def make_runs(make_cell):
    def make(sharpes, leaky=()):
        cells = [(make_cell(-each, each + 1), make_cell(-each, each - 1)) for each in sharpes]
        fault = LookaheadError(0, 1, 0, 1)
        return [
            InstrumentRun(own, fault if position in leaky else None, None, 0, 0.0)
            for position, own in enumerate(cells)
        ]

    return make


@pytest.mark.parametrize(
    ("calls", "budgets"),
    [
        (0, {}),
        (39, {1: 39}),
        (40, {1: 20, 3: 20}),
        (79, {1: 40, 3: 39}),
        (80, {1: 40, 3: 20, 0: 20}),
        (400, {1: 202, 3: 66, 0: 66, 2: 66}),
    ],
)
def test_the_best_instrument_gets_half_of_the_probes_calls(make_runs, calls, budgets):
    assert _share_probe_calls(make_runs([0.1, 2, -1, 0.5]), calls) == budgets


def test_the_default_budget_reaches_eleven_instruments(make_runs):
    budgets = _share_probe_calls(make_runs(range(30)), 400)

    assert budgets == {29: 200} | dict.fromkeys(range(19, 29), 20)


@pytest.mark.parametrize(("leaky", "budgets"), [([1], {0: 400}), ([0, 1], {})])
def test_an_instrument_with_a_fault_is_not_probed(make_runs, leaky, budgets):
    assert _share_probe_calls(make_runs([1, 2], leaky), 400) == budgets


def test_a_leak_that_the_probe_finds_goes_to_its_instrument(scripted, make_backtest, probed):
    panel = {"clean": prices_of(MOVES), "leaky": prices_of(MOVES + 0.1)}

    backtest = make_backtest(scripted([1] * 10), panel, probe_calls=41)

    assert backtest.probed == probed == {"leaky": 21, "clean": 20}
    assert backtest.evaluation.rule("causality").detail == "look-ahead on leaky at bar 4"


def test_a_leak_at_a_cut_still_has_its_cells_scored(make_backtest):
    evaluation = make_backtest(PeekingRule(), {"a": prices_of(MOVES)}).evaluation

    assert evaluation.rule("causality").detail == "look-ahead on a at bar 2"
    assert evaluation.cells[0].test.hit_rate == 1


@pytest.mark.parametrize(("n_jobs", "label"), [(1, None), (2, "Probing for look-ahead")])
def test_both_stages_go_to_the_workers_with_one_bar_each(walk, monkeypatch, n_jobs, label):
    stages = []

    def in_turn(function, items, *, shared, **options):
        stages.append(options)
        return [function(shared, item) for item in items]

    monkeypatch.setattr(_backtest, "parallel_map", in_turn)
    evaluate(MomentumRule(2), {"a": walk(0, 30)}, probe_calls=0, n_jobs=n_jobs)

    assert stages == [
        {"n_jobs": n_jobs, "label": "Scoring instruments"},
        {"n_jobs": n_jobs, "label": label},
    ]


def pool(shown, rule, panel, **options):
    case = shown(rule, panel, **{"n_periods": 1, "train_fraction": 0.4, **options})
    return case.portfolio, case.held_out


def test_the_portfolio_averages_each_date_over_the_instruments_that_trade(scripted, shown):
    # Days 4 to 9 are held out of the first, and days 5 to 9 of the second, which starts on day 2.
    panel = {
        "a": pd.Series(prices_of(MOVES), DAYS[:10]),
        "b": pd.Series(prices_of([0.1] * 7), DAYS[2:10]),
    }
    both = (MOVES + 0.1) / 2

    portfolio, held_out = pool(shown, scripted([-0.5] * 10), panel)

    assert portfolio.index.tolist() == DAYS[1:10].tolist()
    assert portfolio["holding"].tolist() == pytest.approx([*MOVES[:2], *both[2:]])
    assert portfolio["rule"].tolist() == pytest.approx(list(-0.5 * portfolio["holding"]))
    assert portfolio["held_out"].tolist() == [0, 0, 0, 0, 0.5, 1, 1, 1, 1]
    assert held_out.index.tolist() == DAYS[5:10].tolist()
    assert held_out["holding"].tolist() == pytest.approx([MOVES[4], *both[5:]])
    assert held_out["rule"].tolist() == pytest.approx(list(-0.5 * held_out["holding"]))


def test_a_return_into_the_next_period_or_out_of_the_gap_is_not_held_out(scripted, shown):
    _, held_out = pool(shown, scripted([1] * 20), {"a": np.ones(20)}, n_periods=2, gap=1)

    assert (held_out.index + 20).tolist() == [6, 7, 8, 9, 16, 17, 18, 19]
