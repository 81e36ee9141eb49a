"""What every part of `tabular` stands on: columns, models, rows, bins and metrics."""
