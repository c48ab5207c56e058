"""The base of every model, and the translation of validation errors into problems."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails, PydanticCustomError

from rl_regimes.utils.errors import InputError, Problem, unknown_name

Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), WithJsonSchema({"type": "string", "pattern": r"\S"})
]
"""A string that says something: blank is not an answer."""


class Model(BaseModel):
    """Frozen, and strict about keys, so that a typo never becomes a default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


M = TypeVar("M", bound=BaseModel)


def too_new(found: object, known: object) -> PydanticCustomError:
    """For a validator to raise where a file's version is above this release's."""
    cause = "it is version {found}, and this release reads up to {known}."
    return PydanticCustomError("too_new", cause, {"found": str(found), "known": str(known)})


def parse(model: type[M], data: Mapping[str, Any] | str, where: str, *, by_name: bool | None = None) -> M:
    """Validate a mapping or a JSON text. Types are strict: `true` and `"5"` are not numbers.

    `by_name` takes a field's name as well as its alias.
    """
    text = data if isinstance(data, str) else json.dumps(data, default=_plain)
    try:
        return model.model_validate_json(text, strict=True, by_name=by_name)
    except ValidationError as error:
        # A newer file's other "faults" may be its new keys.
        details = [detail for detail in error.errors() if detail["type"] == "too_new"] or error.errors()
        raise InputError(*(_problem(model, detail, where) for detail in details)) from None


def _plain(value: object) -> object:
    """NumPy's numbers as numbers. Anything else, such as a TOML date, as text."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _problem(model: type[BaseModel], detail: ErrorDetails, where: str) -> Problem:
    # Tags in angle brackets name the branch of a union, which the user never typed.
    path = [part for part in detail["loc"] if not str(part).startswith("<")]
    dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    place = f"{where}: {dotted}" if dotted else where
    owner = _owner(model, path[:-1])
    field = owner.model_fields.get(str(path[-1])) if path else None
    meaning = f" {' '.join(field.description.split())}" if field and field.description else ""
    match detail["type"]:
        case "extra_forbidden":
            return unknown_name(place, "key", str(path[-1]), owner.model_fields)
        case "too_new":
            return Problem(place, detail["msg"], "upgrade rl-regimes.")
        case "missing":
            return Problem(place, "this key is missing.", f"add it.{meaning}")
        case "json_invalid":
            return Problem(place, f"{detail['msg']}.", "restore the file, or delete it and train that run again.")
        case "value_error":
            return Problem(place, f"{detail['ctx']['error']}.", f"correct it.{meaning}")
        case _:
            cause = detail["msg"].replace("Input should", "it should").replace("an object", "a table")
            cause = cause.replace("a valid array", "a list in square brackets")
            found = json.dumps(detail["input"], ensure_ascii=False, default=str)
            return Problem(place, f"found {found:.60}, but {cause}.", f"correct the value.{meaning}")


def _owner(model: type[BaseModel], path: list[int | str]) -> type[BaseModel]:
    """The model that holds the keys found at `path`."""
    inside_mapping = False
    for part in path:
        if inside_mapping or isinstance(part, int) or part not in model.model_fields:
            inside_mapping = False
            continue
        annotation = model.model_fields[part].annotation
        inside_mapping = _may_be_mapping(annotation)
        model = next(_models_in(annotation), model)
    return model


def _may_be_mapping(annotation: object) -> bool:
    return get_origin(annotation) is dict or any(map(_may_be_mapping, get_args(annotation)))


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
