"""Checks and calls one plugin's hooks, in isolation from every other plugin."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pluggy

from rl_regimes.plugins import hooks
from rl_regimes.utils.errors import InputError, Problem, unknown_name


class NoHooksError(InputError):
    """A plugin has no hooks at all, not even a misspelt or unmarked one."""


def call_hooks(plugin: object, where: str, item_types: Mapping[str, type]) -> list[tuple[str, Any]]:
    """Return a (hook name, item) pair for everything that the plugin's hooks return.

    `item_types` gives the type of the items that each hook must return.
    """
    manager = pluggy.PluginManager(hooks.ENTRY_POINT_GROUP)
    manager.add_hookspecs(hooks)
    if problems := list(_faulty_hooks(plugin, where, manager, item_types)):
        raise InputError(*problems)
    if not any(manager.parse_hookimpl_opts(plugin, name) for name in dir(plugin)):
        fix = "add a function such as `regimes_algorithms`, marked with @hookimpl."
        raise NoHooksError(Problem(where, "the plugin has no hooks, so it registers nothing.", fix))
    manager.register(plugin)
    returned = []
    for name, item_type in item_types.items():
        for implementation in getattr(manager.hook, name).get_hookimpls():
            result = implementation.function()
            items = list(result) if isinstance(result, Iterable) else None
            if items is None or not all(isinstance(item, item_type) for item in items):
                fix = f"return a list of {item_type.__name__} objects."
                raise InputError(Problem(where, f"{name} returned {result!r:.80}.", fix))
            if bad_names := [item.name for item in items if not _is_name(item.name)]:
                fix = "use printable text with no spaces around it, as in 'my-agent'."
                raise InputError(Problem(where, f"{bad_names[0]!r:.80} is not a name that can be registered.", fix))
            returned += [(name, item) for item in items]
    return returned


def _faulty_hooks(
    plugin: object, where: str, manager: pluggy.PluginManager, known: Mapping[str, type]
) -> Iterator[Problem]:
    for name in dir(plugin):
        if not (marked := manager.parse_hookimpl_opts(plugin, name)):
            if name.startswith("regimes_") and difflib.get_close_matches(name, known, cutoff=0.9):
                unmarked = Problem(where, f"{name} is not marked as a hook.", "write @hookimpl above it.")
                yield unmarked if name in known else unknown_name(where, "hook", name, known)
            continue
        hook_name = marked["specname"] or name
        if hook_name not in known and not marked["optionalhook"]:
            yield unknown_name(where, "hook", hook_name, known)
        elif marked["wrapper"] or marked["hookwrapper"]:
            cause = f"{name} is a wrapper, and a plugin can only add to what others register."
            yield Problem(where, cause, "mark it with a plain @hookimpl, and return a list.")


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and name == name.strip() != ""
