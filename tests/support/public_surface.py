"""Lists what users' programs may rely on, one line for each promise.

Run it with a release's source on PYTHONPATH to record that release, as tests/stored/public-*.txt were made.
"""

import dataclasses
import inspect
from importlib import import_module

import typer
from pydantic import BaseModel

from rl_regimes.cli import app
from rl_regimes.plugins import hooks
from rl_regimes.plugins.registry import Registry

MODULES = [f"rl_regimes{name}" for name in ("", ".analyze", ".theory", ".testing", ".plugins", ".baselines.parts")]


def public_names():
    for module in map(import_module, MODULES):
        yield from ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__)


def is_ours(thing):
    return (inspect.isfunction(thing) or inspect.isclass(thing)) and thing.__module__.startswith("rl_regimes")


def own_members(kind):
    """The public attributes of a class, without those that a library's base class gives it."""
    for base in filter(is_ours, reversed(kind.__mro__)):
        for name in [*vars(base), *inspect.get_annotations(base)]:
            if not name.startswith(("_", "model_")):
                yield name, inspect.getattr_static(kind, name, None)


def arguments(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes {each.kind.description} arguments"
            continue
        yield f"{name} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {position}"
        if isinstance(each.default, bool | int | float | str | None):
            yield f"{name} defaults {each.name} to {each.default!r}"
        elif each.default is not each.empty:
            yield f"{name} does not need {each.name}"


def python_promises():
    # A plugin's rule is given the registry.
    for name, thing in [*public_names(), ("Registry", Registry)]:
        yield name
        if not is_ours(thing):
            continue
        # The library alone makes a Submission.
        if inspect.isfunction(thing) or (dataclasses.is_dataclass(thing) and thing.__name__ != "Submission"):
            yield from arguments(name, thing)
        for member, value in own_members(thing) if inspect.isclass(thing) else ():
            yield f"{name}.{member}"
            if inspect.isfunction(value) and value.__name__ == member:
                yield from arguments(f"{name}.{member}", value)
    yield from (f"hook {name}" for name in vars(hooks) if name.startswith("regimes_"))


def flags(command, words="regimes"):
    yield words
    for parameter in command.params:
        yield from (f"{words} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag[0] == "-")
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from flags(subcommand, f"{words} {name}")


def json_keys(model=BaseModel):
    for each in model.__subclasses__():
        if is_ours(each) and not each.__name__.startswith("_"):
            names = [name for name, field in each.model_fields.items() if not field.exclude]
            title = each.model_config.get("title") or each.__name__
            yield from (f"key {title}.{name}" for name in (*names, *each.model_computed_fields))
        yield from json_keys(each)


def promises():
    return sorted({*python_promises(), *flags(typer.main.get_command(app)), *json_keys()})


if __name__ == "__main__":
    print(*promises(), sep="\n")
