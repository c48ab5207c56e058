"""A replay memory in NumPy. It holds each frame once, and rebuilds stacks and n-step returns as it samples."""

from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_regimes.plugins import TaskSpec


class Batch(NamedTuple):
    s_tm1: NDArray[Any]
    a_tm1: NDArray[np.int64]
    r_t: NDArray[np.float32]
    discount_t: NDArray[np.float32]
    s_t: NDArray[Any]


class Memory:
    """A ring buffer with a row for each observation, including an episode's last, which is only bootstrapped from."""

    def __init__(self, task: TaskSpec, capacity: int, n_step: int, discount: float) -> None:
        self.task, self.capacity, self.n_step, self.discount = task, capacity, n_step, discount
        self.stack = task.observation_shape[0] if task.stacked else 1
        self.frames = np.zeros((capacity, *task.observation_shape[task.stacked :]), task.observation_dtype)
        fields = [("age", "i8"), ("acted", "?"), ("action", "i8"), ("reward", "f4"), ("terminal", "?")]
        self.rows = np.zeros(capacity, fields)
        self.written = 0

    def begin(self, observation: NDArray[Any]) -> None:
        """Add an episode's first observation."""
        self._append(observation, age=0)

    def add(self, action: int, reward: float, terminal: bool, reached: NDArray[Any]) -> None:
        """Add the step that was taken from the newest observation."""
        slot = (self.written - 1) % self.capacity
        age = self.rows["age"][slot]
        self.rows[slot] = age, True, action, reward, terminal
        self._append(reached, age + 1)

    def sample(self, size: int, generator: np.random.Generator) -> Batch:
        """Sample uniformly among the steps whose frames are all still held and that have n rows after them."""
        first = self.written - self.capacity + self.stack - 1 if self.written > self.capacity else 0
        starts = np.empty(0, np.int64)
        while len(starts) < size:
            drawn = generator.integers(first, self.written - self.n_step, size)
            starts = np.append(starts, drawn[self.rows["acted"][drawn % self.capacity]])
        return self.batch(starts[:size])

    def batch(self, starts: NDArray[np.int64]) -> Batch:
        window = self.rows[(starts[:, None] + np.arange(self.n_step)) % self.capacity]
        # A return stops after a terminal step, and before an observation that was not acted on.
        counted = np.logical_and.accumulate(window["acted"], axis=1)
        counted[:, 1:] &= ~np.logical_or.accumulate(window["terminal"], axis=1)[:, :-1]
        steps, ended = counted.sum(axis=1), (counted & window["terminal"]).any(axis=1)
        return Batch(
            s_tm1=self._observations(starts),
            a_tm1=window["action"][:, 0].copy(),
            r_t=((counted * window["reward"]) @ self.discount ** np.arange(self.n_step)).astype(np.float32),
            discount_t=np.where(ended, 0, self.discount**steps).astype(np.float32),
            s_t=self._observations(starts + steps),
        )

    def save(self, file: BinaryIO) -> None:
        for array in (np.array(self.written), self.rows[: self.written], self.frames[: self.written]):
            np.save(file, array)

    def restore(self, file: BinaryIO) -> None:
        self.written = int(np.load(file))
        self.rows[: self.written], self.frames[: self.written] = np.load(file), np.load(file)

    def _append(self, observation: NDArray[Any], age: int) -> None:
        slot = self.written % self.capacity
        self.frames[slot] = observation[-1] if self.task.stacked else observation
        self.rows[slot] = age, False, 0, 0, False
        self.written += 1

    def _observations(self, numbers: NDArray[np.int64]) -> NDArray[Any]:
        back = np.arange(self.stack)[::-1]
        frames = self.frames[(numbers[:, None] - back) % self.capacity]
        frames[back > self.rows["age"][numbers % self.capacity, None]] = 0  # Before the episode's start.
        return frames.reshape(len(numbers), *self.task.observation_shape)
