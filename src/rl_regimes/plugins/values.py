"""Describes the values that a function or class holds, as text. Unlike a pickle, it is the same in every process."""

import dis
import hashlib
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from pydantic import BaseModel

from rl_regimes.plugins.tracebacks import is_users_own


def held_by(thing: FunctionType | type) -> object:
    """Return a class's bases and attributes, or a function's globals, closure and defaults."""
    if isinstance(thing, type):
        declared = thing.model_fields if issubclass(thing, BaseModel) else {}
        return thing.__bases__, _without_dunders(vars(thing)), {name: info.default for name, info in declared.items()}
    read = {name: thing.__globals__.get(name) for name in _globals_in(thing.__code__)}
    for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not assigned yet.
            read[name] = cell.cell_contents
    return _without_dunders(read), thing.__defaults__, thing.__kwdefaults__


def described(value: Any, within: tuple[int, ...] = ()) -> str:
    """Return a value as text. A function or class is given by its name alone, and a library's object by its type."""
    if id(value) in within:
        return "..."
    inner = partial(described, within=(*within, id(value)))
    match value:
        case Enum():
            return inner((value.name, value.value))
        case None | Number() | str() | bytes() | range() | slice() | PurePath() | np.generic() | np.dtype():
            return repr(value)
        case np.ndarray() if not value.dtype.hasobject:
            return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        case list() | tuple():
            return f"[{', '.join(map(inner, value))}]"
        case Set():
            return f"{{{', '.join(sorted(map(inner, value)))}}}"
        case dict() | MappingProxyType():  # Not every mapping: `os.environ` is one.
            return f"{{{', '.join(sorted(map(inner, value.items())))}}}"
        case type() | FunctionType() | BuiltinFunctionType() | ModuleType() | np.ufunc():
            return value.__name__
    return f"{type(value).__name__}({inner(_state(value))})"


def _state(value: Any) -> object:
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__self__, value.__func__
    if is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    filename = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    if isinstance(value, BaseModel | Namespace | SimpleNamespace) or not filename or is_users_own(filename):
        return _without_dunders(getattr(value, "__dict__", {}))
    return None


def _globals_in(code: CodeType) -> Iterator[str]:
    """Yield the global names that the code reads. `co_names` has attributes too, which may match other globals."""
    yield from (op.argval for op in dis.get_instructions(code) if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def _without_dunders(values: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the names that start with `__`, under which Python and pydantic keep file names, lines and addresses."""
    return {name: value for name, value in values.items() if not name.startswith("__")}
