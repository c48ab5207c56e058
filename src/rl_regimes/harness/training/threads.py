"""Does slow work on environments, such as a seeded reset, in other threads where the task family allows it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from rl_regimes.plugins import Family

T = TypeVar("T")


def submit(family: Family, work: Callable[..., T], *arguments: Any) -> Future[T]:
    """Call `work` in another thread if the family is thread-safe, and otherwise at once."""
    if family.thread_safe:
        return _threads().submit(work, *arguments)
    future: Future[T] = Future()
    try:
        future.set_result(work(*arguments))
    except Exception as error:
        future.set_exception(error)
    return future


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor()
