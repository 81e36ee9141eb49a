"""Every public name, signature and flag. Programs rely on them, so none may go or change.

After adding one, run this file as a script to write the snapshot again.
"""

import enum
import importlib
import inspect
import pkgutil
from pathlib import Path

import click

import seatrial
from seatrial._cli import main

SNAPSHOT = Path(__file__).with_name("public_surface.txt")


def signature(function):
    """Spell a signature without what differs between versions of Python: annotations, addresses."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in.
        return ""
    plain = (type(None), bool, int, float, str, tuple)
    bare = [
        each.replace(
            annotation=each.empty,
            default=each.default
            if each.default is each.empty or type(each.default) in plain
            else ...,
        )
        for each in parameters
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def members(path, cls):
    for owner in cls.__mro__:
        if owner.__module__.startswith("seatrial"):
            for name in {*vars(owner), *inspect.get_annotations(owner)}:
                member = getattr(cls, name, None)
                # scikit-learn generates the set_*_request methods.
                if not name.startswith("_") and not name.endswith("_request"):
                    yield f"{path}.{name}{signature(member) if callable(member) else ''}"


def names(module, seen):
    for name in getattr(module, "__all__", ()):
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        own = getattr(value, "__module__", "").startswith("seatrial")
        if inspect.isclass(value) and own:
            opaque = issubclass(value, enum.Enum) or getattr(value, "_is_protocol", False)
            yield path if opaque else path + signature(value)
            if value not in seen:
                seen.add(value)
                yield from members(path, value)
        else:
            yield path + signature(value) if inspect.isfunction(value) else path
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from names(importlib.import_module(f"{module.__name__}.{child.name}"), seen)


def flags(path, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    yield " ".join([path, *(each.name.upper() + "?" * (not each.required) for each in arguments)])
    for option in command.params:
        if option not in arguments:
            yield from (f"{path} {flag}" for flag in option.opts + option.secondary_opts)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags(f"{path} {name}", command.get_command(context, name))


def surface():
    return sorted({*names(seatrial, set()), *flags("$ seatrial", main)})


def test_the_public_surface_is_the_snapshot():
    now, released = set(surface()), set(SNAPSHOT.read_text("utf-8").splitlines())

    assert sorted(released - now) == [], "These were removed or changed."
    assert sorted(now - released) == [], "These are new: make them private, or add them."


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n", "utf-8")
