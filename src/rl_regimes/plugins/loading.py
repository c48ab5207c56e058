"""Plugins that are not installed: a file, a module's name, or objects from a script or a notebook."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

from rl_regimes.plugins import origins
from rl_regimes.plugins.agent import Algorithm
from rl_regimes.plugins.hooks import hookimpl
from rl_regimes.plugins.registry import BUILT_IN, Registry
from rl_regimes.plugins.tracebacks import explained
from rl_regimes.schemas.files.run import PASSED_IN
from rl_regimes.utils.errors import InputError, Problem


def add_plugin(registry: Registry, plugin: object) -> None:
    """`plugin` is a .py file, the name of a module, an `Algorithm`, or anything that has hooks."""
    if isinstance(plugin, Algorithm):
        hooks = SimpleNamespace(regimes_algorithms=hookimpl(lambda: [plugin]))
        registry.register(hooks, f"{plugin.name}, {PASSED_IN}", origins.in_memory(PASSED_IN), strict=True)
        return
    name = str(plugin) if isinstance(plugin, str | os.PathLike) else getattr(plugin, "__name__", type(plugin).__name__)
    try:
        with redirect_stdout(sys.stderr):  # Standard output is for results, whatever a plugin prints.
            _add(registry, plugin, name)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        fix = "install what it needs, or mend the name." if isinstance(error, ImportError) else "mend it."
        raise InputError(Problem(f"plugin {name}", f"it cannot be loaded: {explained(error)}.", fix)) from error


def with_algorithms(registry: Registry, algorithms: Sequence[object]) -> Registry:
    """A copy of the registry that has these too."""
    extended, given = registry.copy(), dict[str, Algorithm]()
    for each in algorithms:
        if not isinstance(each, Algorithm):
            fix = "give its id, or Algorithm(name, summary, load), where `load()` returns its factory."
            raise InputError(Problem("algorithm", f"found {each!r:.80}, which is not an Algorithm.", fix))
        if given.setdefault(each.name, each) != each:
            raise InputError(Problem(f"algorithm {each.name}", "two have this name.", "give one another name."))
        if extended.algorithms.get(each.name) != each:
            add_plugin(extended, each)
    return extended


def _add(registry: Registry, plugin: object, name: str) -> None:
    argument = name
    if isinstance(plugin, os.PathLike) or (isinstance(plugin, str) and (name.endswith(".py") or os.sep in name)):
        path = Path(name).expanduser()
        plugin, name = _import_file(path), path.name
    elif isinstance(plugin, str):
        plugin = import_module(name)
    if name == BUILT_IN:
        raise InputError(Problem(f"plugin {name}", "that name is reserved.", "give it another."))
    if isinstance(plugin, ModuleType) and name != "__main__" and getattr(plugin, "__file__", None):
        registry.register(plugin, name, origins.imported(name, plugin), strict=True)
        registry.loaded_by[name] = argument
    else:
        # Two objects of one class share its name, and may well be two plugins.
        registry.register(plugin, name, origins.in_memory(f"{name}, {PASSED_IN}"), strict=True, keep_earlier=True)


def _import_file(path: Path) -> ModuleType:
    """Its folder joins `sys.path`, so that it can import its neighbours and a worker can import it."""
    where, folder = f"plugin {path}", str(path.parent.resolve())
    if not path.is_file() or path.suffix != ".py":
        raise InputError(Problem(where, "there is no such Python file.", "name a .py file, or an importable module."))
    if "." in path.stem:
        raise InputError(Problem(where, "Python cannot import a name with a dot in it.", "rename the file."))
    if path.stem.startswith("__"):
        raise InputError(Problem(where, "it is part of a package.", "install the package, or name it as a module."))
    if folder not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
    found = find_spec(path.stem)
    if not (found and found.origin and Path(found.origin).resolve() == path.resolve()):
        raise InputError(Problem(where, f"there is another module named {path.stem}.", "rename the file."))
    # It may have been edited since, and Python's cache misses an edit that keeps the size within one second.
    sys.modules.pop(path.stem, None)
    with suppress(OSError):
        Path(found.cached or "").unlink()
    return import_module(path.stem)
