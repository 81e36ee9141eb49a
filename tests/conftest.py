import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test processes run side by side, and OpenMP threads that outnumber the cores spin for minutes.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real tables and awkward files."""
    folder = os.environ.get("SEATRIAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SEATRIAL_DATA to the folder of sample data")
    return Path(folder).resolve()
