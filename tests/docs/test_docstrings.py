"""Every public function, and every analysis of the suite, shows an example. pytest runs them."""

import doctest
import importlib
import inspect
import pkgutil

import seatrial

ANALYSES = ("diagnose_", "compare_", "explain_", "interpret_")


def functions(module):
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        if inspect.isfunction(value) and value.__module__.startswith("seatrial"):
            yield f"{module.__name__}.{name}", value
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from functions(importlib.import_module(f"{module.__name__}.{child.name}"))


def shows_its_use(function):
    examples = doctest.DocTestParser().get_examples(function.__doc__ or "")
    run = [each for each in examples if not each.options.get(doctest.SKIP)]
    return any(function.__name__ in each.source for each in run)


def test_every_public_function_has_an_example_that_uses_it():
    public = dict(functions(seatrial))

    assert "seatrial.holdout.metrics.sharpe" in public
    assert [name for name, function in public.items() if not shows_its_use(function)] == []


def test_every_analysis_of_the_suite_has_an_example_that_uses_it():
    suite = seatrial.TestSuite
    names = [name for name in dir(suite) if name.startswith(ANALYSES)]

    assert "explain_pdp" in names
    assert [name for name in names if not shows_its_use(getattr(suite, name))] == []
