"""What a verdict may repeat of the data: nothing that under ten rows hold."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

FEWEST_ROWS = 10
WITHHELD = "<withheld>"


def is_rare(value: Hashable, column: pd.Series[Any]) -> bool:
    """Say whether some rows hold a value, but too few for it to be named."""
    return 0 < int(column.isin([value]).sum()) < FEWEST_ROWS
