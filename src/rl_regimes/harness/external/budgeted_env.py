"""A Gymnasium environment that charges every step to a budget."""

import operator
from contextlib import AbstractContextManager
from typing import Any, NoReturn, Protocol

import gymnasium
import numpy as np
from numpy.typing import NDArray

from rl_regimes.environments.seeds import agent_seed, training_seed
from rl_regimes.harness.cohort import Cohort
from rl_regimes.plugins import Outcome, TaskSpec

STREAMS_PER_COPY = 2**64


class Budget(Protocol):
    def spending(self) -> AbstractContextManager[None]:
        """Return the context in which to take a step. Entering it raises if the step is not allowed."""

    def charge(self, outcome: Outcome, episode_score: float) -> bool:
        """Count a step, and return whether it was the last of the budget."""


class LentEnvironment(gymnasium.Env[NDArray[Any], Any]):
    """One of a run's training environments. `copy` numbers them, so that each has its own seeds."""

    def __init__(self, cohort: Cohort, budget: Budget, copy: int) -> None:
        self._run, self._task, self._budget, self._copy = cohort.runs[0], cohort.training.task, budget, copy
        self._environment = cohort.family.make(self._run.task, cohort.regime.conditions)
        self._seeded = self._playing = False
        self._score = 0.0
        seed = agent_seed(self._run.task, self._run.seed) + copy
        self.observation_space = _space_of(self._task)
        self.action_space = gymnasium.spaces.Discrete(self._task.actions, seed=seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode. `seed` selects one of the run's training streams, so it never gives an evaluation's."""
        if seed is not None or not self._seeded:
            seed = operator.index(seed or 0)
            derived = training_seed(self._run.task, self._run.seed, self._copy * STREAMS_PER_COPY + seed)
        else:
            derived = None
        super().reset(seed=derived)
        observation = self._environment.reset(derived)
        self._seeded, self._playing, self._score = True, True, 0.0
        return np.array(observation, self._task.observation_dtype), {"life_lost": False}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        with self._budget.spending():
            if not self._playing:  # An emulator would spend this step on a reset, and link two episodes.
                raise gymnasium.error.ResetNeeded("no episode is under way: call env.reset() first")
            self._environment.send(self._legal(action))
            outcome = self._environment.receive()
            self._score += outcome.reward
            last = self._budget.charge(outcome, self._score)
        # The budget cuts the episode short, so that a loop which counts between episodes stops in time.
        terminated, truncated = bool(outcome.terminated), bool(outcome.truncated or (last and not outcome.terminated))
        self._playing = not (terminated or truncated)
        observation = np.array(outcome.observation, self._task.observation_dtype)
        return observation, float(outcome.reward), terminated, truncated, {"life_lost": bool(outcome.life_lost)}

    def _legal(self, action: Any) -> int:
        """Return the action as an int, or raise. An emulator may crash on an invalid one, or silently play another."""
        try:
            chosen = operator.index(action)
        except TypeError:
            chosen = -1
        if not 0 <= chosen < self._task.actions:
            raise ValueError(
                f"the loop chose action {action!r:.60}; wanted an integer from 0 to {self._task.actions - 1}"
            )
        return chosen

    def __getstate__(self) -> NoReturn:
        raise TypeError("a lent environment cannot be copied, since a copy's steps would not count: use another_env()")


def _space_of(task: TaskSpec) -> gymnasium.spaces.Box:
    dtype = np.dtype(task.observation_dtype)
    low: float
    high: float
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        low, high = (0, 1) if dtype.kind == "b" else (-np.inf, np.inf)
    return gymnasium.spaces.Box(low, high, task.observation_shape, dtype.type)
