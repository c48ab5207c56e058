"""Spreads a cohort's emulators over processes, one for each core, since making one holds Python's global lock.

The harness gets proxies that implement `Environment`. Actions go to each process in one message for each step, and
observations come back through a memory-mapped file.
"""

import itertools
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import loky
import numpy as np
from numpy.typing import NDArray

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.training.evaluation import MAX_PARALLEL_EPISODES
from rl_regimes.harness.training.failures import EmulatorsLostError
from rl_regimes.plugins import Conditions, Environment, Family, Outcome
from rl_regimes.plugins.tracebacks import error_summary

ENVIRONMENTS_PER_RUN = MAX_PARALLEL_EPISODES + 2
"""One environment for training, one for each parallel evaluation episode, and one that is reset in advance."""
DIED = "a process of its emulators died, perhaps for lack of memory"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
"""A scheduler may send these to every process, and the worker still needs its emulators to save its work."""

_Reply = tuple[Any, ...] | str
"""An outcome without its observation, or the description of an error."""


@contextmanager
def with_emulator_processes(cores: int, cohort: Cohort) -> Iterator[Cohort]:
    """Yield the cohort with its environments in other processes, if that is faster. No score depends on this."""
    processes = min(cores, len(cohort.runs))
    if processes < 2 or not (cohort.family.thread_safe and cohort.family.slow_to_make):
        yield cohort
        return
    task = cohort.training.task
    shape = (ENVIRONMENTS_PER_RUN * len(cohort.runs), *task.observation_shape)
    with ExitStack() as stack:
        # The file is removed as soon as every process has mapped it, so that a kill leaves nothing behind.
        with tempfile.TemporaryDirectory(prefix="rl-regimes-", ignore_cleanup_errors=True) as folder:
            screens = np.memmap(Path(folder) / "observations", task.observation_dtype, "w+", shape=shape)
            with _blocking_stop_signals():
                started = [_Process(cohort.family, screens, stack) for _ in range(processes)]
            for process in started:
                process.call(os.getpid)
        pool = _Pool(started, np.asarray(screens))
        yield replace(cohort, family=replace(cohort.family, make=pool.make))


@contextmanager
def _blocking_stop_signals() -> Iterator[None]:
    """Block the stop signals, so that a new process inherits the block. This process receives them afterwards."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Otherwise the first process would start it, which lifts the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Process:
    """A process of emulators. Slow calls, such as a seeded reset, use its executor, while a thread serves steps."""

    def __init__(self, family: Family, screens: np.memmap[Any, Any], stack: ExitStack) -> None:
        self._pipe, far_end = loky.backend.get_context().Pipe()
        arguments = family, far_end, screens.filename, screens.dtype, screens.shape
        self._executor = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=arguments)
        self._executor.submit(os.getpid)  # The first call starts the process.
        far_end.close()  # Otherwise the death of the process would go unnoticed.
        stack.callback(self._pipe.close)
        stack.callback(self._executor.shutdown, kill_workers=True)
        self.unsent: dict[int, int] = {}
        self._replies: dict[int, _Reply] = {}

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        try:
            self._executor.submit(function, *arguments).result()
        except loky.BrokenProcessPool:
            raise EmulatorsLostError(DIED) from None

    def flush(self) -> None:
        actions, self.unsent = self.unsent, {}
        try:
            self._pipe.send(actions)
        except OSError:
            raise EmulatorsLostError(DIED) from None

    def reply(self, slot: int) -> _Reply:
        try:
            while slot not in self._replies:
                self._replies |= self._pipe.recv()
        except (EOFError, OSError):
            raise EmulatorsLostError(DIED) from None
        return self._replies.pop(slot)


class _Pool:
    def __init__(self, processes: list[_Process], screens: NDArray[Any]) -> None:
        self._processes, self._screens, self._slots = processes, screens, itertools.count()

    def make(self, task: str, conditions: Conditions) -> Environment:
        slot = next(self._slots)
        process = self._processes[slot % len(self._processes)]
        process.call(_make, slot, task, conditions)
        return _Proxy(self, process, slot, self._screens[slot])

    def flush(self) -> None:
        for process in self._processes:
            if process.unsent:
                process.flush()


class _Proxy:
    """An environment in another process.

    Any thread may reset it, but only one thread may step a pool's proxies. Each step overwrites the last observation.
    """

    def __init__(self, pool: _Pool, process: _Process, slot: int, screen: NDArray[Any]) -> None:
        self._pool, self._process, self._slot, self._screen = pool, process, slot, screen

    def reset(self, seed: int | None) -> NDArray[Any]:
        self._process.call(_reset, self._slot, seed)
        return self._screen

    def send(self, action: int) -> None:
        self._process.unsent[self._slot] = action

    def receive(self) -> Outcome:
        if self._process.unsent:
            self._pool.flush()
        if isinstance(reply := self._process.reply(self._slot), str):
            raise RuntimeError(reply)
        return Outcome(self._screen, *reply)


# The rest runs in the emulators' processes.
_family: Family
_screens: NDArray[Any]
_environments: dict[int, Environment] = {}


def _serve(family: Family, pipe: Connection, path: str, dtype: Any, shape: tuple[int, ...]) -> None:
    global _family, _screens
    _family, _screens = family, np.asarray(np.memmap(path, dtype, "r+", shape=shape))
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_answer_steps, args=(pipe,), daemon=True).start()


def _answer_steps(pipe: Connection) -> None:
    try:
        while True:
            actions = pipe.recv()
            # Every action is sent before any outcome is awaited, so that the emulators' own threads work at once.
            errors = {slot: _send(slot, action) for slot, action in actions.items()}
            pipe.send({slot: error or _receive(slot) for slot, error in errors.items()})
    finally:
        os._exit(0)  # The worker is gone.


def _send(slot: int, action: int) -> str | None:
    try:
        _environments[slot].send(action)
    except Exception as error:
        return error_summary(error)
    return None


def _receive(slot: int) -> _Reply:
    try:
        outcome = _environments[slot].receive()
        _screens[slot] = outcome.observation
    except Exception as error:
        return error_summary(error)
    return tuple(outcome[1:])


def _make(slot: int, task: str, conditions: Conditions) -> None:
    _environments[slot] = _family.make(task, conditions)


def _reset(slot: int, seed: int | None) -> None:
    _screens[slot] = _environments[slot].reset(seed)
