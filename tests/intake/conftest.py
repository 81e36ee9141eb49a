import openpyxl
import pytest

from seatrial._intake import ReadOptions, read_tables
from seatrial.io import read_table


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a file, and return its path."""
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="table.csv"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read(save):
    """Read text as a file, with options as keywords."""

    def read_text(content, *, time=None, **options):
        if time is not None:  # As the files of a model are read.
            return read_tables([save(content)], ReadOptions(**options), time=time)[0]
        return read_table(save(content), **options)

    return read_text


@pytest.fixture
def workbook(tmp_path):
    """Write sheets, each a list of rows, to a workbook, and return its path."""

    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write
