"""The unpacked sizes that a Feather file declares, which Arrow tells only by unpacking.

The places are those of Arrow's File.fbs and Message.fbs, in the layout of FlatBuffers.
"""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 3


def buffer_sizes(path: Path) -> Iterator[list[int]]:
    """Yield, for each stored batch and dictionary, the bytes that its buffers unpack to."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:

        def number(form: str, at: int) -> int:
            return int(struct.unpack_from(f"<{form}", data, at)[0])

        def follow(at: int) -> int:
            return at + number("I", at)

        def child(table: int, field: int) -> int:
            index = table - number("i", table)
            slot = 4 + 2 * field
            offset = number("H", index + slot) if slot < number("H", index) else 0
            return offset and follow(table + offset)

        def items(vector: int, size: int) -> range:
            return range(vector + 4, vector + 4 + (vector and size * number("I", vector)), size)

        footer = follow(len(data) - 10 - number("i", len(data) - 10))
        for kind in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
            for block in items(child(footer, kind), 24):
                start = number("q", block)
                body = start + number("i", block + 8)
                message = follow(start + (8 if number("i", start) == -1 else 4))
                batch = child(message, _MESSAGE_HEADER)
                batch = child(batch, _DICTIONARY_DATA) if kind == _FOOTER_DICTIONARIES else batch
                packed = child(batch, _BATCH_COMPRESSION)
                yield [
                    max(size, number("q", body + number("q", buffer)) if packed else 0)
                    for buffer in items(child(batch, _BATCH_BUFFERS), 16)
                    if (size := number("q", buffer + 8))
                ]
