"""What a run records of the code behind it. Code that can be edited in place is known by a digest."""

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
from rl_regimes.plugins.tracebacks import explained, is_users_own
from rl_regimes.plugins.values import described, held_by
from rl_regimes.schemas.files.run import Provider
from rl_regimes.utils.errors import InputError, Problem

Origin = Callable[[Any], Provider]
"""Asked about a registered item when it is about to be used, since its code may have been edited by then."""


def fixed(distribution: str, version: str | None = None) -> Origin:
    return lambda item: Provider(distribution=distribution, version=version)


def installed(point: EntryPoint) -> Origin:
    """An editable install keeps its version through every edit, so its source's digest is added."""
    if not (distribution := point.dist):
        return fixed(point.name)
    if not json.loads(distribution.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable"):
        return fixed(distribution.name, distribution.version)
    joint = "." if "+" in distribution.version else "+"

    def origin(item: object) -> Provider:
        digest = _source_digest(sys.modules.get(point.module.partition(".")[0]))
        return Provider(
            distribution=distribution.name, version=joint.join(filter(None, (distribution.version, digest)))
        )

    return origin


def imported(name: str, module: ModuleType) -> Origin:
    """Workers import it afresh, so after an edit they would train other code than the planner has."""
    digest = _source_digest(module)

    def origin(item: object) -> Provider:
        if _source_digest(module) != digest:
            raise InputError(
                Problem(f"plugin {name}", "it has changed since it was loaded.", "register its file again.")
            )
        return Provider(distribution=name, version=digest)

    return origin


def in_memory(name: str) -> Origin:
    """For objects of a script or a notebook, which are pickled for the workers with their code."""

    def origin(item: Any) -> Provider:
        if not isinstance(item, Algorithm | Family):
            return Provider(distribution=name)
        reader = _CodeReader()
        try:
            reader.dump(item)
        except Exception as error:
            fix = "make open files, locks and the like inside the agent, or move it into a file and register that."
            cause = f"it cannot be sent to a worker process: {explained(error)}."
            raise InputError(Problem(f"plugin {name}: {item.name}", cause, fix)) from None
        reader.found.add(described(item.load if isinstance(item, Algorithm) else item))
        return Provider(distribution=name, version=digest_of(each.encode() for each in sorted(reader.found)))

    return origin


class _CodeReader(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the code that a pickle carries, and the values that it reads. Where it was typed is left out."""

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
    """Of a module's file, or of every Python file of a package."""
    files = [path for folder in getattr(module, "__path__", ()) for path in sorted(Path(folder).rglob("*.py"))]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    return digest_of(path.read_bytes() for path in files if path.is_file())


def digest_of(parts: Iterable[bytes]) -> str | None:
    content = b"".join(parts)
    return hashlib.sha256(content).hexdigest()[:12] if content else None
