"""The child's main program: it answers one request after another, until it is sent None."""

import importlib.util
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import IO, Any

_SECONDS_TO_TIDY_UP = 2


def main() -> None:
    """Serve the parent, keeping the benchmark's own prints and reads off the line."""
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _find_seatrial()

    from seatrial._console import tolerate_any_text
    from seatrial.bench._api.aliases import aliased
    from seatrial.bench._worker.folder import Folder
    from seatrial.bench._worker.watch import Watch

    tolerate_any_text()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    note = Path(sys.argv.pop())
    os.environ["SEATRIAL_SCRATCH"] = str(note.parent)
    threading.Thread(target=_listen, args=(incoming, requests, note.parent), daemon=True).start()
    with note.open("w") as last_words:
        watch = Watch(replies, last_words)
        folder = Folder(requests.get(), watch)
        with aliased(folder.path):
            while (request := requests.get()) is not None:
                watch.send(*_answer(folder, *request))


def _find_seatrial() -> None:
    """Make the parent's copy of seatrial importable, and none of the packages beside it."""
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    package = here.parents[1]
    spec = importlib.util.spec_from_file_location("seatrial", package / "__init__.py")
    if spec is None or spec.loader is None:
        raise ImportError(f"There is no package at {package}.")
    module = sys.modules["seatrial"] = importlib.util.module_from_spec(spec)
    # Its top level needs lazy_loader, which a fresh environment lacks. The rest does without.
    if importlib.util.find_spec("lazy_loader") is not None:
        spec.loader.exec_module(module)


def _answer(folder: Any, function: Any, arguments: Any, keywords: Any) -> tuple[str, object]:
    from seatrial.bench._worker.messages import Fault, Skip

    try:
        return "return", function(folder, *arguments, **keywords)
    except (Fault, Skip) as verdict:
        return "raise", verdict
    except Exception as error:
        # The parent may be unable to unpickle any other class.
        if type(error) is ValueError:
            return "raise", ValueError(str(error))
        return "raise", RuntimeError(traceback.format_exc())
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _listen(incoming: IO[bytes], requests: "queue.SimpleQueue[Any]", scratch: Path) -> None:
    try:
        while (request := pickle.load(incoming)) is not None:
            requests.put(request)
        requests.put(None)
        time.sleep(_SECONDS_TO_TIDY_UP)
    except EOFError:
        # The parent was killed, and cannot remove the folder that it made for this process.
        shutil.rmtree(scratch, ignore_errors=True)
    except Exception:
        traceback.print_exc()
    # Neither a busy solver nor anything that it started may outlive the parent.
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    main()
