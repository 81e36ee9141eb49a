import subprocess
import sys

import pytest

from seatrial._cli.inputs import load_reference

HEAVY = "numpy", "pandas", "sklearn", "mlflow", "numba", "pytest", "rich"


@pytest.mark.parametrize(
    "code",
    ["import seatrial", "from seatrial._cli import main; main(['--help'], standalone_mode=False)"],
)
def test_starting_loads_nothing_heavy(code):
    probe = f"import sys; {code}; print([name for name in {HEAVY} if name in sys.modules])"

    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True)

    assert done.stdout.splitlines()[-1] == "[]"


def test_ctrl_c_ends_quietly(seatrial, tmp_path):
    (tmp_path / "stop.py").write_text("raise KeyboardInterrupt")

    result = seatrial("model", "any.csv", "--target", "y", "--model", "stop.py:m")

    assert (result.exit_code, result.output) == (130, "")


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 100_000)
    command = [sys.executable, "-m", "seatrial", "table", "t.csv", "--csv"]

    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        complaints = process.stderr.read().decode()

    assert "Error" not in complaints
    assert "Traceback" not in complaints


@pytest.mark.usefixtures("seatrial")
def test_a_file_imports_its_neighbours_and_hides_no_module(tmp_path):
    import json

    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "neighbour_of_json.py").write_text("BASE = 10")
    (tmp_path / "code" / "json.py").write_text(
        "from neighbour_of_json import BASE\ndef f(x, k=1): return BASE + k * x"
    )

    assert load_reference("code/json.py:f", ["k=2"])(3) == 16
    assert sys.modules["json"] is json
    with pytest.raises(ValueError, match="does not fit"):
        load_reference("code/json.py:f", ["j=2"])
