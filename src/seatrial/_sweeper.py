"""The main program of the process that tidies up after another, however that one ends."""

import contextlib
import json
import shutil
import stat
import sys
import time
from pathlib import Path

_PAUSES_SECONDS = (0, 0.05, 0.3, 1)


def main() -> None:
    """Read what there is to remove until the line closes, which not even SIGKILL can prevent."""
    orders = [json.loads(line) for line in sys.stdin.buffer]
    # Processes go first, or they might write again.
    if processes := [order["process"] for order in orders if "process" in order]:
        kill(processes)
    for stem in (Path(order["folders"]) for order in orders if "folders" in order):
        for folder in stem.parent.glob(f"{stem.name}*"):
            remove(folder)


def remove(folder: Path) -> None:
    """Remove a folder, though Windows keeps a file that is read-only or that is still open."""
    for pause in _PAUSES_SECONDS:
        time.sleep(pause)  # A process that was killed takes a moment to let go.
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        with contextlib.suppress(OSError):
            for left in folder.rglob("*"):
                if left.resolve().is_relative_to(folder.resolve()):
                    left.chmod(stat.S_IRWXU)


def kill(processes: list[tuple[int, float]]) -> None:
    """Kill processes, each given by its number and when it `started`, and their descendants."""
    import psutil

    doomed = []
    for pid, start in processes:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            # The number of a process that has ended may since have been given to a stranger.
            if abs(started(pid) - start) < 0.005:
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with contextlib.suppress(psutil.Error):
            process.kill()


def started(pid: int) -> float:
    """Return when a process began, in a way that setting the clock does not change."""
    import psutil

    return float(psutil.Process(pid).create_time() - psutil.boot_time() * psutil.LINUX)


if __name__ == "__main__":
    main()
