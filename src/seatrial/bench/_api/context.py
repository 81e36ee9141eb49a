"""The run in progress, from which seeds, folds and data paths are derived."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# Which of the objective, the data set, the solver and the repetition a seed depends on.
SeedUses = tuple[bool, bool, bool, bool]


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
    dataset_seeds: dict[SeedUses, int] = field(default_factory=dict)

    def seed(self, kind: str, uses: SeedUses) -> int:
        """Return a 32-bit seed that is the same in every process and on every machine."""
        parts = (self.objective, self.dataset, self.solver, self.repetition)
        chosen = [part if used else None for part, used in zip(parts, uses, strict=True)]
        digest = hashlib.sha256(ascii((self.base_seed, kind, chosen)).encode()).digest()
        return int.from_bytes(digest[:4], "big")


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
    """
    if key is None:
        return current.data_home
    return current.data_home / Path(current.data_paths.get(key, key)).expanduser()
