"""Checks and conversions for the arguments that several public functions share."""

import os
from collections.abc import Sequence

from rl_regimes.utils.errors import Problem, Problems

PathLike = str | os.PathLike[str]


def at_least(problems: Problems, **numbers: tuple[int | None, int]) -> None:
    """Add a problem for each keyword whose (value, minimum) pair has a value below the minimum."""
    for name, (number, least) in numbers.items():
        if number is not None and number < least:
            problems.add(Problem(name, f"found {number}.", f"use {least} or more."))


def as_list(names: str | Sequence[str] | None) -> list[str]:
    """Return an argument that may be one name, several names or None as a list."""
    return [names] if isinstance(names, str) else [] if names is None else list(names)
