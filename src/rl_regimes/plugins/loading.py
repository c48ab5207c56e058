"""Loads plugins that are not installed: a file, a module's name, or objects from a script or a notebook."""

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
from rl_regimes.plugins.tracebacks import error_summary
from rl_regimes.schemas.files.run import PASSED_IN
from rl_regimes.utils.errors import InputError, Problem


def add_plugin(registry: Registry, plugin: object) -> None:
    """Register a .py file, the name of a module, an `Algorithm`, or any object that has hooks."""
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
        fix = "correct that error in the plugin's code."
        if isinstance(error, ImportError):
            fix = "install the missing module, or correct its name."
        cause = f"the plugin cannot be loaded: {error_summary(error)}."
        raise InputError(Problem(f"plugin {name}", cause, fix)) from error


def with_algorithms(registry: Registry, algorithms: Sequence[object]) -> Registry:
    """Return a copy of the registry that also has these `Algorithm` objects."""
    extended, given = registry.copy(), dict[str, Algorithm]()
    for algorithm in algorithms:
        if not isinstance(algorithm, Algorithm):
            fix = "pass an algorithm's id, or Algorithm(name, summary, load), where `load()` returns its factory."
            raise InputError(Problem("algorithm", f"found {algorithm!r:.80}, which is not an Algorithm.", fix))
        if given.setdefault(algorithm.name, algorithm) != algorithm:
            cause = "two different algorithms were passed with this name."
            raise InputError(Problem(f"algorithm {algorithm.name}", cause, "give one of them another name."))
        if extended.algorithms.get(algorithm.name) != algorithm:
            add_plugin(extended, algorithm)
    return extended


def _add(registry: Registry, plugin: object, name: str) -> None:
    argument = name
    if isinstance(plugin, os.PathLike) or (isinstance(plugin, str) and (name.endswith(".py") or os.sep in name)):
        path = Path(name).expanduser()
        plugin, name = _import_file(path), path.name
    elif isinstance(plugin, str):
        plugin = import_module(name)
    if name == BUILT_IN:
        cause = f"the name {name!r} is reserved for what rl-regimes itself registers."
        raise InputError(Problem(f"plugin {name}", cause, "give the plugin another name."))
    if isinstance(plugin, ModuleType) and name != "__main__" and getattr(plugin, "__file__", None):
        registry.register(plugin, name, origins.imported(name, plugin), strict=True)
        registry.loaded_by[name] = argument
    else:
        # Two objects of one class share its name, and may well be two plugins.
        registry.register(plugin, name, origins.in_memory(f"{name}, {PASSED_IN}"), strict=True, keep_earlier=True)


def _import_file(path: Path) -> ModuleType:
    """Import a file, and add its folder to `sys.path` so that workers can import it and the modules beside it."""
    where, folder = f"plugin {path}", str(path.parent.resolve())
    if not path.is_file() or path.suffix != ".py":
        raise InputError(Problem(where, "there is no such Python file.", "name a .py file, or an importable module."))
    if "." in path.stem:
        fix = f"rename the file, for example to {path.stem.replace('.', '_')}.py."
        raise InputError(Problem(where, "Python cannot import a name with a dot in it.", fix))
    if path.stem.startswith("__"):
        fix = "install the package, or give its import name in place of this path."
        raise InputError(Problem(where, f"{path.name} is part of a package, and cannot be loaded alone.", fix))
    if folder not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
    found = find_spec(path.stem)
    if not (found and found.origin and Path(found.origin).resolve() == path.resolve()):
        raise InputError(Problem(where, f"there is another module named {path.stem}.", "rename the file."))
    # The file may have been edited, and Python's cache misses an edit within one second that keeps its size.
    sys.modules.pop(path.stem, None)
    with suppress(OSError):
        Path(found.cached or "").unlink()
    return import_module(path.stem)
