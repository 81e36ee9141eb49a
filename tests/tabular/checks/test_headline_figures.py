"""`report.metrics` of a model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics

from seatrial import Predictions, Report, validate_model

Z = stats.norm.isf(0.025)


def scored(n=400, seed=0):
    rng = np.random.default_rng(seed)
    f = expit(rng.normal(size=n).round(1) - 1)
    return pd.DataFrame({"f": f, "y": (rng.random(n) < f) * 1, "w": rng.integers(0, 4, n)})


def figures(table, train=None, **options):
    return validate_model(Predictions("f"), train, table, target="y", **options).metrics


def values(found):
    return {name: figure.value for name, figure in found.items()}


def width(figure):
    return figure.interval[1] - figure.interval[0]


def test_delongs_published_figures(data_dir):
    patients = pd.read_csv(data_dir / "delong.csv")
    scores = {name: Predictions(name, scale="score") for name in ("albumin", "protein")}
    scores["kg_score"] = Predictions("kg_score", scale="points")
    published = {
        "albumin": (0.736559, 0.092694),
        "kg_score": (0.725806, 0.102822),
        "protein": (0.647849, 0.100047),
    }

    for name, (auc, error) in published.items():
        rivals = {other: each for other, each in scores.items() if other != name}
        report = validate_model(scores[name], None, patients, target="success", challengers=rivals)
        found = report.metrics["auc"]
        assert (found.value, width(found) / (2 * Z)) == pytest.approx((auc, error), abs=1e-6)
        if name == "kg_score":
            compared = report["challenger"].evidence["comparisons"]
            assert compared.auc_p_value.tolist() == pytest.approx([0.9102063, 0.4561397], abs=1e-7)
            assert compared.auc_gain.tolist() == pytest.approx([0.010753, -0.077957], abs=1e-6)


def test_the_auc_interval_is_delongs_by_its_definition():
    table = scored()
    events, others = (table.f[table.y == k].to_numpy() for k in (1, 0))
    wins = (events[:, None] > others) + 0.5 * (events[:, None] == others)
    variance = sum(wins.mean(axis=k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1))

    found = figures(table)

    ends = wins.mean() + Z * np.sqrt(variance) * np.array([-1, 1])
    assert found["auc"].interval == pytest.approx(ends)
    assert found["gini"].interval == pytest.approx(2 * ends - 1)


def test_a_classifiers_weighted_figures_match_other_libraries_on_both_tables():
    train, test = scored(seed=1), scored()

    report = validate_model(Predictions("f"), train, test, target="y", weight="w")

    for table, found in ((test, report.metrics), (train, report.metrics_of["train"])):
        y, f = table.y.repeat(table.w), table.f.repeat(table.w)
        assert values(found) == pytest.approx(
            {
                "auc": metrics.roc_auc_score(y, f),
                "gini": 2 * metrics.roc_auc_score(y, f) - 1,
                "ks": stats.ks_2samp(f[y == 1], f[y == 0]).statistic,
                "average_precision": metrics.average_precision_score(y, f),
                "brier": metrics.brier_score_loss(y, f),
                "log_loss": metrics.log_loss(y, f),
                "actual_over_expected": y.sum() / f.sum(),
            }
        )
        assert all(each.interval[0] < each.value < each.interval[1] for each in found.values())
    assert Report.from_dict(report.to_dict()).metrics_of == report.metrics_of


def test_a_rate_is_judged_per_unit_of_exposure():
    rng = np.random.default_rng(0)
    f, years = rng.gamma(2, 0.2, 500), rng.uniform(0.1, 2, 500)
    claims = rng.poisson(1.3 * f * years)
    table = pd.DataFrame({"f": f, "years": years, "y": claims})

    found = figures(table, exposure="years", loss="poisson")

    rates, weights = (claims / years, f), {"sample_weight": years}
    assert values(found) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*rates, **weights),
            "mae": metrics.mean_absolute_error(*rates, **weights),
            "r2": metrics.r2_score(*rates, **weights),
            "actual_over_expected": claims.sum() / (f * years).sum(),
            "deviance": metrics.mean_poisson_deviance(*rates, **weights),
        }
    )
    # Poisson counts settle the ratio's error. An effective sample size would overstate it.
    poisson = 2 * Z * np.sqrt(claims.sum()) / (f * years).sum()
    assert width(found["actual_over_expected"]) == pytest.approx(poisson, rel=0.1)


def test_several_classes_get_the_mean_of_each_against_the_rest():
    rng = np.random.default_rng(0)
    p = softmax(rng.normal(size=(300, 3)), axis=1)
    table = pd.DataFrame(p, columns=list("abc")).assign(y=[rng.choice(list("abc"), p=x) for x in p])

    report = validate_model(Predictions({k: k for k in "abc"}), None, table, target="y")

    auc = metrics.roc_auc_score(table.y, p, multi_class="ovr")
    assert report.metrics["auc"].value == pytest.approx(auc)
    assert report.metrics["log_loss"].value == pytest.approx(metrics.log_loss(table.y, p))


def test_copies_within_a_group_narrow_no_interval():
    table = scored(150).drop(columns="w").rename_axis("client").reset_index()
    copied = pd.concat([table] * 9)

    alone, grouped, naive = figures(table), figures(copied, group="client"), figures(copied)

    for name in alone:
        assert width(grouped[name]) == pytest.approx(width(alone[name]), rel=0.08)
        assert width(naive[name]) < 0.4 * width(alone[name])


def test_the_error_of_average_precision_is_the_jackknifes():
    table = scored(150).drop(columns="w")
    less_one = [
        metrics.average_precision_score(*table.drop(k)[["y", "f"]].T.values) for k in table.index
    ]

    found = figures(table)["average_precision"]

    assert width(found) / (2 * Z) == pytest.approx(np.sqrt(149 * np.var(less_one)), rel=0.1)


def test_what_the_rows_cannot_show_is_undefined_or_unbounded():
    train, test = scored(), scored().query("y == 0")

    found = figures(test, train)
    perfect = figures(train.assign(f=0.1 + 0.8 * train.y))

    assert np.isnan(found["auc"].value)
    assert found["auc"].interval is None
    most = stats.chi2.isf(0.025, 2) / 2 / test.f.sum()
    assert found["actual_over_expected"].interval == pytest.approx((0, most))
    assert (perfect["auc"].value, perfect["auc"].interval) == (1, None)
