"""The one reader of users' tables: a library splits the cells, and one set of rules types them.

A file goes through ``source`` (is it too large?), then ``delimited`` or ``workbook`` (rows of
text), ``header`` and ``body`` (which rows are the table?), and ``columns`` with ``numbers`` and
``dates`` (what does the text mean?). Parquet has types of its own and skips the middle steps.
"""

from seatrial._intake.dates import names_a_date
from seatrial._intake.options import ReadOptions
from seatrial._intake.read import read_table, read_tables
from seatrial._intake.table import Table, find_column, match_column
from seatrial._intake.write import map_text, write_csv

__all__ = [
    "ReadOptions",
    "Table",
    "find_column",
    "map_text",
    "match_column",
    "names_a_date",
    "read_table",
    "read_tables",
    "write_csv",
]
