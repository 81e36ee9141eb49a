import pandas as pd
import pytest

from seatrial import walkforward as wf
from seatrial.walkforward.baselines import EqualWeight, HistoricalMean

SPLITTER = wf.WalkForwardSplitter(10, 5, expanding=False)


def zeros(train, view):
    return pd.DataFrame(0.0, view.calendar, view.assets)


def test_the_driver_follows_from_the_capability_and_the_view(view, panel_view, rule):
    sizes = rule(lambda _, view: view.panel_frame()["size"])
    pricer, both = rule(zeros, "to_pricing", "to_density"), rule(zeros, "to_pricing", "to_weights")
    outputs = [
        wf.backtest(EqualWeight(), view, SPLITTER, method="m"),
        wf.backtest(sizes, panel_view, SPLITTER, method="m", missing_returns="zero"),
        wf.backtest(HistoricalMean(), view, method="m"),
        wf.backtest(pricer, panel_view, SPLITTER, method="m"),
        wf.backtest(both, view, method="m", in_sample=True),
    ]
    kinds = [wf.WeightsOutput, wf.PanelWeightsOutput, wf.ForecastOutput, *[wf.PricingOutput] * 2]
    assert [type(output) for output in outputs] == kinds
    assert [output.protocol for output in outputs[3:]] == ["walk_forward", "in_sample"]


@pytest.mark.parametrize(
    ("base", "options", "first"),
    [
        (EqualWeight, {"splitter": SPLITTER}, 10),
        (HistoricalMean, {}, 20),
        (HistoricalMean, {"min_train": 7}, 7),
        (HistoricalMean, {"min_train": 7, "window": 4}, 4),
    ],
)
def test_capabilities_are_read_from_a_fit_on_the_first_training_window(view, base, options, first):
    seen = []

    class Spy(base):
        def fit(self, view):
            seen.append(len(view.window("2100-01-01").calendar))
            self.fitted = True
            return self

    estimator = Spy()
    wf.backtest(estimator, view, method="m", **options)
    assert seen[:2] == [first, first]
    assert not hasattr(estimator, "fitted")


def test_a_one_shot_splitter_is_read_once(view):
    class OneShot:
        folds = SPLITTER.split(view)

        def split(self, view):
            return self.folds

    assert len(wf.backtest(EqualWeight(), view, OneShot(), method="m").weights) == 19


@pytest.mark.parametrize(
    ("capabilities", "options", "message"),
    [
        (["to_density"], {"splitter": SPLITTER}, "no core capability"),
        (["to_weights", "to_pricing"], {"splitter": SPLITTER}, "several"),
        (["to_weights"], {"in_sample": True}, "in_sample"),
        (["to_forecast"], {"splitter": SPLITTER}, "not a splitter"),
        (["to_weights"], {}, "needs a splitter"),
        (["to_pricing"], {}, "needs a splitter"),
    ],
)
@pytest.mark.parametrize("name", ["view", "panel_view"])
def test_an_impossible_choice_is_a_type_error(request, name, rule, capabilities, options, message):
    with pytest.raises(TypeError, match=message):
        wf.backtest(
            rule(zeros, *capabilities), request.getfixturevalue(name), method="m", **options
        )
