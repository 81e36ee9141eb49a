import importlib.util
import os
import subprocess
import sys
import uuid
import warnings

import cloudpickle
import pytest

from seatrial._errors import describe_exception
from seatrial._parallel import parallel_map


class Stamped:
    """Gets a new stamp each time it is unpickled."""

    def __init__(self):
        self.stamp = uuid.uuid4()

    def __reduce__(self):
        return Stamped, ()


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2}, {"n_jobs": -1, "threads": True}])
def test_results_keep_the_order_of_the_items(options):
    assert parallel_map(pow, range(40), shared=2, **options) == [2**k for k in range(40)]
    assert parallel_map(pow, [], shared=2, **options) == []


def test_the_data_goes_to_each_worker_once():
    seen = parallel_map(
        lambda data, _: (os.getpid(), data.stamp), range(60), shared=Stamped(), n_jobs=2
    )

    assert os.getpid() not in dict(seen)
    assert len(set(seen)) == len(dict(seen))


def test_a_class_from_a_file_that_workers_cannot_import_goes_with_the_work(tmp_path, monkeypatch):
    (tmp_path / "private_rules.py").write_text("class Rule:\n    def __call__(self, x): return -x")
    spec = importlib.util.spec_from_file_location("private_rules", tmp_path / "private_rules.py")
    monkeypatch.setitem(
        sys.modules, "private_rules", module := importlib.util.module_from_spec(spec)
    )
    spec.loader.exec_module(module)

    results = parallel_map(lambda x, rule: (rule(x), rule), [module.Rule()] * 2, shared=3, n_jobs=2)

    assert [(value, type(rule)) for value, rule in results] == [(-3, module.Rule)] * 2
    assert "private_rules" not in cloudpickle.list_registry_pickle_by_value()


def test_a_workers_warnings_and_exceptions_reach_the_caller():
    with pytest.warns(UserWarning, match="careful"):
        parallel_map(
            lambda text, _: warnings.warn(text, stacklevel=1), [1, 2], shared="careful", n_jobs=2
        )
    with pytest.raises(ZeroDivisionError):
        parallel_map(divmod, [1, 0], shared=1, n_jobs=2)


def test_an_error_in_a_worker_keeps_the_users_line():
    def describe(divisor, _):
        try:
            return 1 / divisor
        except ZeroDivisionError as error:
            return describe_exception(error)

    assert parallel_map(describe, [1, 2], shared=0, n_jobs=2) == [describe(0, None)] * 2


def test_a_script_sends_the_scipy_function_that_it_imported(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing\n"
        "from scipy.special import expit\n"
        "from seatrial._parallel import parallel_map\n"
        "print(*parallel_map(lambda _, x: expit(x), [0, 0], shared=None, n_jobs=2, label=''))\n"
    )

    done = subprocess.run([sys.executable, script], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("0.5 0.5\n", "")
