"""The record of which code produced a run. Code that can be edited in place is identified by a digest."""

import hashlib
import io
import json
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from rl_regimes.plugins.agent import Algorithm
from rl_regimes.plugins.environment import Family
from rl_regimes.plugins.tracebacks import error_summary, is_users_own
from rl_regimes.plugins.values import described, held_by
from rl_regimes.schemas.files.run import Provider
from rl_regimes.utils.errors import InputError, Problem

Origin = Callable[[Any], Provider]
"""A function that gives a registered item's provider. It is called at each use, since the code may have been edited."""


def fixed(distribution: str, version: str | None = None) -> Origin:
    return lambda item: Provider(distribution=distribution, version=version)


def installed(point: EntryPoint) -> Origin:
    """Return an installed plugin's origin. An editable install keeps its version when edited, so it gets a digest."""
    if not (distribution := point.dist):
        return fixed(point.name)
    if not json.loads(distribution.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable"):
        return fixed(distribution.name, distribution.version)
    separator = "." if "+" in distribution.version else "+"

    def origin(item: object) -> Provider:
        digest = _source_digest(sys.modules.get(point.module.partition(".")[0]))
        return Provider(
            distribution=distribution.name, version=separator.join(filter(None, (distribution.version, digest)))
        )

    return origin


def imported(name: str, module: ModuleType) -> Origin:
    """Return the origin of a plugin's file or module, which refuses to answer once the source has been edited.

    Workers import the module afresh, so after an edit they would train other code than this process planned with.
    """
    digest = _source_digest(module)

    def origin(item: object) -> Provider:
        if _source_digest(module) != digest:
            cause = "the plugin's source has changed since it was loaded."
            fix = "call rl_regimes.register with it again."
            raise InputError(Problem(f"plugin {name}", cause, fix, cli_fix="run the command again."))
        return Provider(distribution=name, version=digest)

    return origin


def in_memory(name: str) -> Origin:
    """Return the origin of objects from a script or a notebook, which are pickled for the workers with their code."""

    def origin(item: Any) -> Provider:
        if not isinstance(item, Algorithm | Family):
            return Provider(distribution=name)
        reader = _CodeReader()
        try:
            reader.dump(item)
        except Exception as error:
            fix = "create open files, locks and the like inside the agent, or move the code to a file and register it."
            cause = f"the object cannot be pickled to be sent to a worker process: {error_summary(error)}."
            raise InputError(Problem(f"plugin {name}: {item.name}", cause, fix)) from None
        reader.found.add(described(item.load if isinstance(item, Algorithm) else item))
        return Provider(distribution=name, version=digest_of(text.encode() for text in sorted(reader.found)))

    return origin


class _CodeReader(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that collects the code in a pickle and the values that it reads, but not file names or line numbers."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: set[str] = set()

    def reducer_override(self, thing: object) -> object:
        if isinstance(thing, CodeType):
            self.found.add(f"{thing.co_qualname} {thing.co_code.hex()} {thing.co_names} {described(thing.co_consts)}")
        reduced = super().reducer_override(thing)
        if isinstance(thing, FunctionType | type) and reduced is not NotImplemented:
            self.found.add(f"{thing.__qualname__} {described(held_by(thing))}")
        elif isinstance(thing, FunctionType | type):  # A worker imports this one.
            module = sys.modules.get(thing.__module__)
            if (filename := getattr(module, "__file__", None)) and is_users_own(filename):
                self.found.add(_source_digest(module) or "")
        return reduced


def _source_digest(module: ModuleType | None) -> str | None:
    """Return the digest of a module's file, or of all the Python files of a package."""
    files = [path for folder in getattr(module, "__path__", ()) for path in sorted(Path(folder).rglob("*.py"))]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    return digest_of(path.read_bytes() for path in files if path.is_file())


def digest_of(parts: Iterable[bytes]) -> str | None:
    content = b"".join(parts)
    return hashlib.sha256(content).hexdigest()[:12] if content else None
