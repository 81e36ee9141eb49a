"""Keep reports and test results in MLflow, which is imported only to save or to query."""

from seatrial._registry.entry import Entry
from seatrial._registry.experiment import REPORTS, Experiment, list_experiments
from seatrial._registry.names import require_name
from seatrial._registry.page import export_page

__all__ = ["REPORTS", "Entry", "Experiment", "export_page", "list_experiments", "require_name"]
