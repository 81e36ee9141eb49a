"""The one reader of users' tables: a library splits the cells, and one set of rules types them.

``parts`` lists a table's files, ``formats`` tells what each is, and ``opening`` measures it and
opens it as batches. Text and workbooks go through ``delimited`` or ``workbook`` (rows of text), and
``header``, ``body`` and ``quotes`` (which rows are the table?). Files with types go through
``typed`` and ``stored``. ``source`` gathers the batches, or ``scanning`` hands them on singly, and
``columns`` with ``numbers`` and ``dates`` says what their text means.
"""

from seatrial._intake.dates import names_a_date
from seatrial._intake.extract import Extract, matching, only, without
from seatrial._intake.options import ReadOptions
from seatrial._intake.overview import describe_columns
from seatrial._intake.parts import Part, list_parts
from seatrial._intake.read import read_table, read_tables
from seatrial._intake.scanning import MissingColumns, scan
from seatrial._intake.table import Table, find_column, match_column
from seatrial._intake.write import map_text, write_csv

__all__ = [
    "Extract",
    "MissingColumns",
    "Part",
    "ReadOptions",
    "Table",
    "describe_columns",
    "find_column",
    "list_parts",
    "map_text",
    "match_column",
    "matching",
    "names_a_date",
    "only",
    "read_table",
    "read_tables",
    "scan",
    "without",
    "write_csv",
]
