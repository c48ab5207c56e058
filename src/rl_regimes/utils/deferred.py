"""A function that can be pickled even though what it closes over cannot."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Deferred(Generic[Value]):
    """Computes a value only when it is called. Pickling computes the value, and stores it in place of the function."""

    compute: Callable[[], Value]

    def __call__(self) -> Value:
        return self.compute()

    def __reduce__(self) -> tuple[object, ...]:
        return Deferred, (partial(copy.copy, self.compute()),)
