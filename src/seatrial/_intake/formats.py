"""A file's format, which its first bytes give, and the wrapping round it."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from seatrial._intake.options import ReadOptions
from seatrial._leftovers import scratch_folder
from seatrial._sizes import require_unpacked
from seatrial._words import count, listing

STDIN = Path("-")
TEXT, WORKBOOK, PARQUET, FEATHER = "text", "a workbook", "Parquet", "Feather"
STATA, SAS, SAS_TRANSPORT = "Stata", "SAS", "SAS transport"
BLOCK_BYTES = 1 << 20

_SIGNATURES = {
    # The fifth byte opens every Thrift header, and tells Parquet from a column named PAR1.
    PARQUET: rb"PAR1\x15",
    FEATHER: rb"ARROW1\0\0",
    STATA: rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0",
    SAS: rb"\0{12}\xc2\xea\x81\x60",
    SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIBRARY ",
    WORKBOOK: rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
}
_FOREIGN = {
    "a zstd archive": rb"\x28\xb5\x2f\xfd",
    "an LZ4 archive": rb"\x04\x22\x4d\x18",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar(\x0000|  \0)",
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff",
    "an SQLite database": rb"SQLite format 3\0",
    "an HDF5 file": rb"\x89HDF",
    "a pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "an R data file": rb"RD[AX][23]\n|X\n\0\0\0",
    "an SPSS file": rb"\$FL[23]",
    "a SAS transport file of version 8": rb"HEADER RECORD\*{7}LIBV8",
    "a Feather file of version 1": rb"FEA1\0",
    "an ORC file": rb"ORC[\0-\x08\n\x0e-\x1f]",
    "an Avro file": rb"Obj\x01",
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "HTML or XML": rb"(?i:\s*<(\?xml|!doctype|html|table[ >]))",
}
_CONTROLS = frozenset([*range(1, 9), *range(14, 26)])
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    """A file on disk, the format of the table in it, and what it is packed with, if anything."""

    path: Path
    format: str
    packing: str | None = None

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Give the unpacked bytes, and the file that they are being read from."""
        with self.path.open("rb") as file:
            if self.packing is None:
                yield file, file
                return
            try:
                with _UNPACKERS.get(self.packing, _only_member)(file) as unpacked:
                    yield unpacked, file
            except _DAMAGE as error:
                raise ValueError(
                    f"its {self.packing} stream is damaged or cut short ({error})."
                ) from None


@contextmanager
def identified(path: Path, options: ReadOptions, *, limited: bool) -> Iterator[File]:
    """Give a file whose format is known, and which can be read more than once.

    A pipe is copied to a scratch folder, as is any packed format but text, since its reader seeks.
    `limited` says whether the limit on size holds for the whole of a pipe.
    """
    with ExitStack() as stack:

        def copy(stream: IO[bytes], *, limited: bool) -> Path:
            held = Path(stack.enter_context(scratch_folder()), "table")
            with held.open("wb") as target:
                while target.write(stream.read(BLOCK_BYTES)):
                    require_unpacked(options.max_size, n_bytes=target.tell() if limited else 0)
            return held

        if path == STDIN:
            path = copy(sys.stdin.buffer, limited=limited)
        elif not path.is_file():
            path = copy(stack.enter_context(path.open("rb")), limited=limited)
        file = _identify(File(path, TEXT), options)
        if file.format in (*_UNPACKERS, "zip"):
            file = _identify(File(path, TEXT, file.format), options)
        if file.packing and file.format != TEXT:
            with file.open() as (unpacked, _):
                file = _identify(File(copy(unpacked, limited=True), TEXT), options)
        if file.format in (*_UNPACKERS, "zip"):
            raise ValueError(f"it holds a {file.format} archive inside another. Unpack it.")
        yield file


def _identify(file: File, options: ReadOptions) -> File:
    with file.open() as (stream, _):
        opening = stream.read(512)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, opening):
            is_book = name == "zip" and file.packing is None and _is_workbook(file.path)
            return File(file.path, WORKBOOK if is_book else name, file.packing)
    foreign = [name for name, mark in _FOREIGN.items() if re.match(mark, opening, re.DOTALL)]
    may_be_wide = options.encoding or opening.startswith((b"\xff\xfe", b"\xfe\xff"))
    if foreign or (len(_CONTROLS.intersection(opening)) > 2 and not may_be_wide):
        what = f"{foreign[0]}, a format that is not read" if foreign else "in an unknown format"
        raise ValueError(
            f"it is {what}. Give delimited text, Excel, Parquet, Feather, Stata or SAS, "
            "as it is or packed with gzip, zip, bzip2 or xz."
        )
    return file


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile as error:
        raise ValueError(f"it cannot be opened as a workbook or a zip ({error}).") from None
    # These could not be measured before they are parsed.
    if "xl/workbook.bin" in names or "content.xml" in names:
        raise ValueError("it is in the .xlsb or OpenDocument format. Save it as .xlsx or CSV.")
    return "xl/workbook.xml" in names


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    # macOS adds a hidden twin of each file.
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    if len(names) != 1:
        held = f": {listing([repr(name) for name in names])}" if names else ""
        raise ValueError(
            f"it is a zip archive of {count(len(names), 'file')}{held}. Unpack it, and name the "
            "table or the folder of its parts."
        )
    try:
        return archive.open(names[0])
    except RuntimeError:
        raise ValueError("its zip is encrypted, or packed in an unknown way. Unpack it.") from None
