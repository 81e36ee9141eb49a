"""The main program of the process that draws: one line of JSON in, one line of answer out."""

import base64
import faulthandler
import json
import sys
from typing import Any

DRAWN, REFUSED = b"drawn ", b"refused "


def main(library_folder: str) -> None:
    """Answer until the caller closes the line, or dies."""
    sys.path.insert(0, library_folder)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for line in sys.stdin.buffer:
        function, arguments, seconds = json.loads(line)
        # This timer needs no GIL, so it also ends a deadlock in compiled code.
        faulthandler.dump_traceback_later(seconds, exit=True)
        kind, content = _answer(function, arguments)
        faulthandler.cancel_dump_traceback_later()
        # The library may have printed half a line of its own.
        sys.stdout.buffer.write(b"\n" + kind + base64.b64encode(content) + b"\n")
        sys.stdout.buffer.flush()


def _answer(function: str, arguments: dict[str, Any]) -> tuple[bytes, bytes]:
    import vl_convert

    try:
        result = getattr(vl_convert, function)(**arguments)
    except ValueError as error:
        return REFUSED, str(error).encode(errors="replace")
    return DRAWN, result.encode() if isinstance(result, str) else result


if __name__ == "__main__":
    main(sys.argv[1])
