import os
import subprocess
import sys


def test_another_process_collects_the_same_ids(request):
    """Workers refuse to start if an id holds a time, an address or the order of a set."""
    here = [item.nodeid for item in request.session.items]
    files = dict.fromkeys(str(item.path) for item in request.session.items)

    there = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider", *files],
        cwd=request.config.rootpath,
        env=os.environ | {"PYTHONHASHSEED": "random", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )

    assert sorted(set(here) - set(there.stdout.splitlines())) == []
