"""Converts Gymnasium's spaces to what an agent uses: one array for an observation, and actions numbered from 0."""

from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

MAX_ACTIONS = 256
"""A stored episode has one byte for each action."""
MAX_OBSERVATION_SIZE = 10**7


class UnfitError(ValueError):
    """The harness cannot play a task. The message is a phrase to follow the task's name, such as "has 300 actions"."""


def numbered_actions(space: spaces.Space[Any]) -> list[Any]:
    """List every action of the space. Combinations of several choices are ordered with the last changing fastest."""
    if isinstance(space, spaces.Discrete):
        _require_few(int(space.n))
        return list(range(int(space.start), int(space.start + space.n)))
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2), dtype=np.int8)
    if not isinstance(space, spaces.MultiDiscrete):
        kind = "continuous actions" if isinstance(space, spaces.Box) else "actions that cannot be numbered"
        raise UnfitError(f"has {kind}: {space!s:.80}")
    sizes = space.nvec.ravel().tolist()
    _require_few(prod(sizes))
    return [(space.start + np.reshape(choice, space.shape)).astype(space.dtype) for choice in np.ndindex(*sizes)]


def _require_few(actions: int) -> None:
    if actions > MAX_ACTIONS:
        raise UnfitError(f"has {actions:,} actions, and the limit is {MAX_ACTIONS}")


class Observations:
    """Turns a space's observations into arrays of one shape. A 3-D box keeps its axes, with channels first."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        try:
            size = spaces.flatdim(space)
        except (ValueError, NotImplementedError):
            raise UnfitError(f"has observations of no fixed size: {space!s:.80}") from None
        if size > MAX_OBSERVATION_SIZE:
            raise UnfitError(f"has observations of {size:,} numbers, and the limit is {MAX_OBSERVATION_SIZE:,}")
        self._space, self._axes, self.dtype = space, None, "float32"
        self.shape: tuple[int, ...] = (size,)
        if isinstance(space, spaces.Box) and len(space.shape) == 3:
            self._axes = (2, 0, 1) if space.shape[2] < min(space.shape[:2]) else (0, 1, 2)
            self.shape = tuple(space.shape[axis] for axis in self._axes)
            # Agents take bytes for pixels and divide them by 255, which would all but erase a grid of 0s and 1s.
            if space.dtype == np.uint8 and space.high.max() == 255:
                self.dtype = "uint8"

    def array(self, observation: Any) -> NDArray[Any]:
        """Return the observation as a new array, since a task may overwrite its own with the next observation."""
        laid_out = np.transpose(observation, self._axes) if self._axes else spaces.flatten(self._space, observation)
        return np.array(laid_out, self.dtype, order="C").reshape(self.shape)
