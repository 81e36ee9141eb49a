"""Checking the options of an evaluation, and fitting them to the panel."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from seatrial._arguments import require_count, require_number
from seatrial._series.frequency import TRADING_DAYS, periods_per_year
from seatrial.holdout._arguments import NON_NEGATIVE, POSITIVE
from seatrial.holdout._evaluation import EvaluationSettings
from seatrial.holdout._panel import Instrument
from seatrial.holdout.splits import Split, as_train_fraction, walk_forward_periods

_SHORTEST_SEGMENT = 3


class _FromDates(float):
    """A default that reads as 252.0, and can be told from a 252.0 that the caller chose."""


FROM_DATES = _FromDates(TRADING_DAYS)


def checked(given: EvaluationSettings, *, allow_large_train: bool) -> EvaluationSettings:
    """Return the settings as plain, valid numbers."""
    periods = given.periods_per_year
    return EvaluationSettings(
        require_count(given.n_periods, "n_periods"),
        as_train_fraction(given.train_fraction, allow_large_train),
        require_count(given.gap, "gap", least=0),
        periods if periods is FROM_DATES else require_number(periods, "periods_per_year", POSITIVE),
        require_number(given.fees, "fees", NON_NEGATIVE),
        require_number(given.min_trades_per_parameter, "min_trades_per_parameter", POSITIVE),
        require_number(given.min_positive_test_fraction, "min_positive_test_fraction", "(0, 1]"),
        require_number(given.min_sharpe_retention, "min_sharpe_retention", "(0, 1]"),
    )


def with_calendar(
    settings: EvaluationSettings, instruments: Sequence[Instrument]
) -> tuple[EvaluationSettings, list[str]]:
    """Return the settings with the length of a year, and any note on how it was found."""
    if settings.periods_per_year is not FROM_DATES:
        return settings, []
    periods, notes = read_calendar(instruments)
    return replace(settings, periods_per_year=periods), notes


def read_calendar(instruments: Sequence[Instrument]) -> tuple[float, list[str]]:
    """Return the commonest number of periods a year, and a note if instruments disagree."""
    found = {
        each.name: (each.dates is not None and periods_per_year(each.dates)) or TRADING_DAYS
        for each in instruments
    }
    [(periods, _)] = Counter(found.values()).most_common(1)
    odd = next((name for name, own in found.items() if abs(own / periods - 1) > 0.1), None)
    if odd is None:
        return periods, []
    return periods, [
        f"The calendars differ: every figure is annualised at {periods:g} periods a year, though "
        f"{odd!r} has {found[odd]:g}. Set periods_per_year to choose."
    ]


def split_instrument(instrument: Instrument, settings: EvaluationSettings) -> tuple[Split, ...]:
    """Split an instrument's own span, or say why it is too short."""
    n = len(instrument.prices)
    splits = _usable_splits(n, settings.n_periods, settings.train_fraction, settings.gap)
    if splits is None:
        raise ValueError(
            f"{instrument.name!r} has {n} bar(s), too few for n_periods={settings.n_periods}, "
            f"train_fraction={settings.train_fraction:g} and gap={settings.gap}: every training "
            f"and held-out range needs {_SHORTEST_SEGMENT}. Use fewer periods or a smaller gap, "
            "or leave the instrument out."
        )
    return splits


@functools.lru_cache(maxsize=64)
def _usable_splits(n: int, n_periods: int, fraction: float, gap: int) -> tuple[Split, ...] | None:
    try:
        splits = walk_forward_periods(n, n_periods, fraction, gap=gap, allow_large_train=True)
    except ValueError:
        # The settings are valid by now, so only the length can be at fault.
        return None
    shortest = min(min(split.train_length, split.test_length) for split in splits)
    return tuple(splits) if shortest >= _SHORTEST_SEGMENT else None
