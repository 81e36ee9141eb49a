"""Certify a ridge forecaster of monthly index returns, walk it forward, and slice its errors."""

import pandas as pd
from arch.data import nasdaq, sp500
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import seatrial
from seatrial import walkforward


def monthly_view():
    closes = pd.DataFrame(
        {"S&P 500": sp500.load()["Adj Close"], "NASDAQ": nasdaq.load()["Adj Close"]}
    )
    returns = closes.resample("ME").last().pct_change()
    # Each feature is known at the end of its month, and is used to forecast the next.
    features = pd.DataFrame(
        {
            "momentum": returns["S&P 500"].rolling(12).mean(),
            "volatility": closes["S&P 500"].pct_change().resample("ME").std(),
        }
    ).dropna()
    return walkforward.TimeSeriesView(returns.loc[features.index], features)


def main():
    forecaster = walkforward.from_sklearn(make_pipeline(StandardScaler(), Ridge(alpha=100)))
    schedule = {"min_train": 120, "refit_every": 12}

    report = seatrial.validate_estimator(
        forecaster, monthly_view, forecast_kwargs=schedule, name="ridge"
    )
    print(report)
    report.raise_for_status()

    view = monthly_view()
    output = walkforward.backtest_forecast(forecaster, view, method="ridge", **schedule)
    score = walkforward.OutOfSampleR2Evaluator().evaluate(output)
    print(score[["method", "metric", "value", "n_obs"]].to_string(index=False))

    # Every row is out of sample. The earlier ones serve as the reference for drift and coverage.
    table = output.to_frame().join(view.features_frame(), on="date")
    is_early = table["date"] < "2013"
    data = seatrial.DataSet("ridge forecasts")
    data.load_dataframe_train_test(table[is_early], table[~is_early])
    data.set_target("outcome")
    suite = seatrial.TestSuite(data, seatrial.Predictions("forecast"))
    for feature in ("asset", "volatility"):
        slices = suite.diagnose_slicing_accuracy(feature, metric="MAE", method="quantile", bins=3)
        print(slices.table.to_string(index=False))


if __name__ == "__main__":
    main()
