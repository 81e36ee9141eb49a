"""SAS's data sets and transport files, whose dates are numbers with a format."""

import codecs
import re
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seatrial._intake.formats import File
from seatrial._intake.options import ReadOptions
from seatrial._intake.store import Pieces, Store, batch_rows, share_of_bytes, to_arrow
from seatrial._options import option

# pandas reads the zero of a transport file as its smallest number.
_TRANSPORT_ZERO = 16.0**-65
_TRANSPORT_CARD_BYTES = 80
# Each read of a data set passes over all the rows before it, so reads are kept few.
_BATCHES_IN_A_READ = 4
_BYTES_AS_TEXT = "ISO-8859-1"
_EPOCH = pd.Timestamp("1960-01-01").value // 1_000
# The formats of a count of seconds and of days, by the microseconds in each.
_FORMATS = {
    10**6: r"""DATETIME | (DATE|MDY)AMPM | DT(DATE|MONYY|WKDATX|YEAR|YYQC) | EURDFDT | NLDATM[A-Z]*
        | (B|E|IS)8601(D[NTXZ]|LX)""",
    86_400 * 10**6: r"""DATE | DAY | (DOW|MON)NAME | JUL(DAY|IAN) | MINGUO | MON(TH|YY) | NENGO
        | QTRR? | YEAR | YYMON | (WEEK|WORD)DAT[EX] | WEEK(DAY|[UVW]) | (B|E|IS)8601DA
        | (DDMMYY|MMDDYY|MMYY|YYMM|YYMMDD|YYQR?)[BCDNPS]? | NLDATE[A-Z]*
        | EURDF(D[DEN]|DWN|M[NY]|W[DK]X)""",
}


def open_data_set(file: File, options: ReadOptions, stack: ExitStack) -> Store:
    """Open a ``.sas7bdat`` file. pandas would return the rows that are marked as deleted too."""
    import pyreadstat

    def scan(encoding: str | None = _BYTES_AS_TEXT, **choices: Any) -> Any:
        return pyreadstat.read_sas7bdat(
            file.path,
            encoding=encoding,
            output_format="dict",
            disable_datetime_conversion=True,
            **choices,
        )

    def declared() -> str:
        try:
            name = scan(None, metadataonly=True)[1].file_encoding
            return codecs.lookup(name.replace("WINDOWS-", "CP").replace("BIG-", "BIG")).name
        except (pyreadstat.ReadstatError, LookupError):
            raise ValueError(f"its encoding is unknown: give {option('encoding')}") from None

    meta = scan(metadataonly=True)[1]
    encoding = options.encoding or declared()
    decoder = codecs.getincrementaldecoder(encoding)

    def decode(text: str, width: int | None = None) -> str:
        try:
            # SAS cuts text at its column's width, even inside a character, which is then left off.
            return decoder().decode(text.encode(_BYTES_AS_TEXT), final=len(text) != width)
        except UnicodeError:
            raise ValueError(f"its text is not {encoding}: give {option('encoding')}") from None

    def typed(name: str, values: list[Any]) -> pa.Array:
        if meta.readstat_variable_types[name] == "string":
            spell = partial(decode, width=meta.variable_storage_width[name])
            return to_arrow(pd.Series(values, dtype=object), spell)
        numbers = pa.array(values, pa.float64(), from_pandas=True)
        return _dated(numbers, meta.original_variable_types[name] or "")

    def read(positions: list[int]) -> Pieces:
        chosen = [meta.column_names[at] for at in positions]
        used = chosen or meta.column_names[:1]
        step = batch_rows(len(used), sum(meta.variable_storage_width[name] for name in used))
        most = step * _BATCHES_IN_A_READ
        for offset in count(0, most):
            values = scan(usecols=used, row_offset=offset, row_limit=most)[0]
            n_rows = len(values[used[0]])
            columns = [typed(name, values.pop(name)) for name in chosen]
            for start in range(0, n_rows, step):
                yield min(step, n_rows - start), [x[start : start + step] for x in columns]
            if offset + most >= meta.number_rows:
                return

    names = list(map(decode, meta.column_names))
    return Store(names, read, lambda at: (share_of_bytes(file, at, names), meta.number_rows))


def open_transport(file: File, options: ReadOptions, stack: ExitStack) -> Store:
    """Open an ``.xpt`` file. It does not say its encoding, so its text may stay bytes for now."""
    if file.path.stat().st_size % _TRANSPORT_CARD_BYTES:
        raise EOFError("it is cut short")
    reader: Any = stack.enter_context(
        pd.read_sas(
            file.path, format="xport", encoding=options.encoding, iterator=True, compression=None
        )
    )
    names = list(reader.columns)

    def typed(column: "pd.Series[Any]", at: int) -> pa.Array:
        if column.dtype.kind != "f":
            return to_arrow(column)
        numbers = pa.array(column.mask(column == _TRANSPORT_ZERO, 0.0))
        return _dated(numbers, reader.fields[at]["nform"].decode(_BYTES_AS_TEXT))

    def read(positions: list[int]) -> Pieces:
        step = batch_rows(len(names), reader.record_length)
        for _ in range(0, reader.nobs, step):
            frame = reader.read(step)
            yield len(frame), [typed(frame.iloc[:, at], at) for at in positions]

    return Store(names, read, lambda at: (share_of_bytes(file, at, names), reader.nobs))


def _dated(numbers: pa.Array, form: str) -> pa.Array:
    """Return numbers as moments if their format shows them so."""
    for microseconds, formats in _FORMATS.items():
        if re.fullmatch(formats, form.rstrip("0123456789."), re.IGNORECASE | re.VERBOSE):
            elapsed = pc.round(pc.multiply(numbers, microseconds)).cast(pa.int64())
            return pc.add(elapsed, _EPOCH).cast(pa.timestamp("us"))
    return numbers
