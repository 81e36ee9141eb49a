"""Text, JUnit, pages and charts, drawn from JSON documents."""

from seatrial._json import dumps as as_json
from seatrial._render.junit import as_junit
from seatrial._render.page import as_notebook_cell, as_page
from seatrial._render.text import as_text

__all__ = ["as_json", "as_junit", "as_notebook_cell", "as_page", "as_text"]
