"""Whether two outputs that should be the same are."""

from typing import Any

import numpy as np

from seatrial._errors import CheckFailed, message_of
from seatrial._outputs import Output, read_output
from seatrial._words import quoted, show_label

_RTOL, _ATOL = 1e-9, 1e-12


def snapshot(table: Any, source: str) -> Output:
    """Copy an output, which a later call may overwrite, and refuse one with nothing to compare."""
    try:
        output = read_output(table)
    except TypeError as error:
        raise CheckFailed(f"{source} returned " + message_of(error) + ".") from None
    if output is None or not np.isfinite(output.values).any():
        raise CheckFailed(f"{source} returned no finite value, so there is nothing to compare.")
    return output


def disagreement(first: Output, second: Output, *, exact: bool) -> str | None:
    """Say where two outputs first differ, in labels or in values. NaN equals NaN."""
    if first.values.shape != second.values.shape:
        return f"its shape changes from {first.values.shape} to {second.values.shape}"
    same_rows = first.index is None or first.index.equals(second.index)
    if not same_rows or first.columns != second.columns:
        return "its labels change"
    rtol, atol = (0.0, 0.0) if exact else (_RTOL, _ATOL)
    agree = np.isclose(first.values, second.values, rtol=rtol, atol=atol, equal_nan=True)
    if agree.all():
        return None
    row, column = np.argwhere(~agree)[0]
    where = show_label(row if first.index is None else first.index[row])
    if len(first.columns) > 1:
        where = f"{where} for {quoted(first.columns[column])}"
    before, after = float(first.values[row, column]), float(second.values[row, column])
    return f"its value at {where} changes from {before!r} to {after!r}"
