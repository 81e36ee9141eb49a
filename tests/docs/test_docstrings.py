"""Every public function, and every analysis of the suite, shows an example. pytest runs them."""

import ast
import builtins
import doctest
import importlib
import inspect
import pkgutil

import seatrial

ANALYSES = ("diagnose_", "compare_", "explain_", "interpret_")


def public(module):
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        if getattr(value, "__module__", "").startswith("seatrial"):
            yield f"{module.__name__}.{name}", value
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from public(importlib.import_module(f"{module.__name__}.{child.name}"))


def shows_its_use(function):
    examples = doctest.DocTestParser().get_examples(function.__doc__ or "")
    run = [each for each in examples if not each.options.get(doctest.SKIP)]
    return any(function.__name__ in each.source for each in run)


def undefined_names(function):
    """pytest lends a doctest its module's names, which a reader who pastes it does not have."""
    examples = doctest.DocTestParser().get_examples(function.__doc__ or "")
    used, bound = set(), set(dir(builtins))
    for node in ast.walk(ast.parse("".join(each.source for each in examples))):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.alias():
                bound.add(node.asname or node.name.partition(".")[0])
            case ast.Name(id=name) | ast.arg(arg=name) | ast.ExceptHandler(name=name):
                bound.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound.add(name)
    return sorted(used - bound)


def test_every_public_function_has_an_example_that_uses_it():
    functions = {name: value for name, value in public(seatrial) if inspect.isfunction(value)}

    assert "seatrial.holdout.metrics.sharpe" in functions
    assert [name for name, function in functions.items() if not shows_its_use(function)] == []


def test_every_analysis_of_the_suite_has_an_example_that_uses_it():
    suite = seatrial.TestSuite
    names = [name for name in dir(suite) if name.startswith(ANALYSES)]

    assert "explain_pdp" in names
    assert [name for name in names if not shows_its_use(getattr(suite, name))] == []


def test_an_example_imports_all_that_it_needs():
    documented = dict(public(seatrial))
    for path, owner in list(documented.items()):
        for name, member in inspect.getmembers(owner) if inspect.isclass(owner) else ():
            source = getattr(member, "fget", member)
            if inspect.isroutine(source) and "seatrial" in str(getattr(source, "__module__", "")):
                documented[f"{path}.{name}"] = source

    missing = {path: undefined_names(each) for path, each in documented.items()}

    assert {path: names for path, names in missing.items() if names} == {}
