"""How often a model's 95% intervals hold the truth, and how often sound models raise an alarm.

    python benchmarks/model_intervals.py [--runs 1000] [--rows 2000] [--only PART ...]

The truth is the figure on two million rows. Only the figures and the checks in question are run.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from seatrial import Predictions
from seatrial._verdict.declaration import declaration_of
from seatrial.tabular._checks.challenger import challenger
from seatrial.tabular._checks.grades import grades
from seatrial.tabular._checks.portrait import figures
from seatrial.tabular._checks.prepare import build_case

DESIGNS = ("plain", "weights", "groups", "both")
PARTS = ("default", "claims", "normal", "grades")
GROUP_ROWS = 10
_UNSET = "protected reference favorable_label positive_label cutoff time task".split()


def draw(kind: str, design: str, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return rows with a model `f`, an equally good `g`, and the true mean."""
    client = np.arange(n) // GROUP_ROWS

    def normal() -> np.ndarray:
        own = rng.normal(size=n)
        shared = rng.normal(size=client[-1] + 1)[client]
        return (own + shared) / np.sqrt(2) if design in ("groups", "both") else own

    x, unseen = normal(), normal()
    # The weights follow the feature, and so the outcome and its variance too.
    w = np.exp(0.3 * x + 0.5 * rng.normal(size=n))
    seen = [x + 0.3 * normal() for _ in "fg"]
    if kind == "default":
        y, (f, g) = rng.random(n) < expit(x + unseen - 2.2), (expit(0.8 * s - 1.9) for s in seen)
    elif kind == "claims":
        y, (f, g) = rng.poisson(np.exp((x + unseen) / 3 - 1.5)), (np.exp(s / 3 - 1.4) for s in seen)
    else:
        y, (f, g) = 10 + x + unseen, (10 + s for s in seen)
    return pd.DataFrame({"x": x, "f": f, "g": g, "y": y * 1, "w": w, "client": client})


def case_of(table: pd.DataFrame, kind: str, design: str, **options: object) -> object:
    """Return what the checks would read."""
    return build_case(
        Predictions("f"),
        None,
        table,
        target="y",
        weight="w" if design in ("weights", "both") else None,
        group="client" if design in ("groups", "both") else None,
        loss="poisson" if kind == "claims" else None,
        random_state=0,
        **dict.fromkeys(_UNSET) | options,
    )


def rows_of(table: pd.DataFrame, case: object, blockings: tuple) -> object:
    """Return a case's test rows with another table's numbers, which is quicker than a new case."""
    return replace(
        case.test,
        frame=table,
        outcomes=table.y.to_numpy(case.test.y.dtype),
        predicted=table.f.to_numpy(),
        weight=None if case.test.weight is None else table.w.to_numpy(),
        rows=table.index.to_numpy(),
        blockings=blockings,
    )


def alarms(check: object, case: object) -> bool:
    """Say whether a check warns or fails at its default limit."""
    return check(case, declaration_of(check).limit).status in ("warn", "fail")


def main() -> None:
    """Print a line for each kind of model and design."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--checked", type=int, default=150, help="Runs that try the checks too.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    for kind in (each for each in options.only if each != "grades"):
        rng = np.random.default_rng(0)
        for design in DESIGNS:
            whole = draw(kind, design, 2_000_000, rng)
            case = case_of(whole[: options.rows], kind, design)
            truth = {x: each.value for x, each in figures(case, rows_of(whole, case, ())).items()}
            held, n_alarms = dict.fromkeys(truth, 0), 0
            for run in range(options.runs):
                table, is_checked = draw(kind, design, options.rows, rng), run < options.checked
                if is_checked:
                    case = case_of(table, kind, design, challengers={"g": "g"})
                rows = case.test if is_checked else rows_of(table, case, case.test.blockings)
                for name, figure in figures(case, rows).items():
                    held[name] += figure.interval[0] <= truth[name] <= figure.interval[1]
                n_alarms += is_checked and alarms(challenger, case)
            shares = ", ".join(f"{name} {n / options.runs:.1%}" for name, n in held.items())
            print(f"{kind}, {design}: {shares}; equal challenger: {n_alarms} alarms", flush=True)
    rng = np.random.default_rng(0)
    for design in DESIGNS if "grades" in options.only else ():
        n_alarms = 0
        for _ in range(options.checked):
            table = draw("default", design, options.rows, rng)
            table["y"] = (rng.random(len(table)) < table.f) * 1
            table["grade"] = pd.qcut(table.f, 7, labels=False)
            n_alarms += alarms(grades, case_of(table, "default", design, grade="grade"))
        print(f"true grades, {design}: {n_alarms} alarms in {options.checked}", flush=True)


if __name__ == "__main__":
    main()
