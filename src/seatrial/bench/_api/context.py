"""The run in progress, from which seeds, folds and data paths are derived."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# Which of the objective, the data set, the solver and the repetition a seed depends on.
SeedUses = tuple[bool, bool, bool, bool]

DATA_PATH_EVENT = "seatrial.data_path"

# Windows takes these names for devices, and drops a closing dot or space.
_DOS = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|[. ]$", re.IGNORECASE)


@dataclass
class Context:
    """Where the data live, and what is being run."""

    data_home: Path = Path("data")
    data_paths: Mapping[str, str] = field(default_factory=dict)
    base_seed: int = 0
    objective: str = ""
    dataset: str = ""
    solver: str = ""
    repetition: int = 0
    outputs: Path | None = None
    dataset_seeds: dict[SeedUses, int] = field(default_factory=dict)

    def seed(self, kind: str, uses: SeedUses) -> int:
        """Return a 32-bit seed that is the same in every process and on every machine."""
        parts = (self.objective, self.dataset, self.solver, self.repetition)
        chosen = [part if used else None for part, used in zip(parts, uses, strict=True)]
        digest = hashlib.sha256(ascii((self.base_seed, kind, chosen)).encode()).digest()
        return int.from_bytes(digest[:4], "big")

    def output_path(self) -> Path:
        """Make and return the folder of the run in progress."""
        if self.outputs is None:
            raise RuntimeError("get_run_output_path works only while `seatrial bench run` runs.")
        names = map(_folder_name, (self.dataset, self.objective, self.solver))
        path = self.outputs.joinpath(*names, f"rep_{self.repetition}")
        path.mkdir(parents=True, exist_ok=True)
        return path


def _folder_name(label: str) -> str:
    """Return a name that any file system takes, and that no other label gets."""
    if re.fullmatch(r"\w[\w ,.=+()\[\]-]{0,120}", label, re.ASCII) and not _DOS.search(label):
        return label
    # Parameters may be paths, which are not to be repeated here.
    name = re.sub(r"\W", "_", label.partition("[")[0], flags=re.ASCII)[:60]
    return f"{name}-{hashlib.sha256(ascii(label).encode()).hexdigest()[:12]}"


# A process runs one thing at a time. A context variable would be lost in a solver's threads.
current = Context()


def get_data_path(key: str | None = None) -> Path:
    """Return where a data set keeps its files.

    Parameters
    ----------
    key : str, optional
        An entry of ``data_paths`` in ``config.yml``, or else the name of a subfolder.

    Returns
    -------
    Path
        That path under ``data_home``, which defaults to the benchmark's ``data`` folder.

    Examples
    --------
    >>> from seatrial.bench import get_data_path
    >>> get_data_path("leukemia").parts[-2:]
    ('data', 'leukemia')
    """
    path = current.data_home
    if key is not None:
        path /= Path(current.data_paths.get(key, key)).expanduser()
    # For the cache, which cannot see what compiled code reads there.
    sys.audit(DATA_PATH_EVENT, str(path) if path.is_file() else f"{path}{os.sep}")
    return path
