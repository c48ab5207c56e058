"""What an algorithm that keeps its own training loop gets from the harness, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, SupportsFloat

from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from rl_regimes.plugins.agent import Resources, Training, this_cpu
from rl_regimes.plugins.environment import ObservationFormat
from rl_regimes.schemas.base import Model
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.regime import Regime

if TYPE_CHECKING:
    import gymnasium

BatchPolicy = Callable[[NDArray[Any]], ArrayLike]
"""Observations [episodes, ...] to greedy actions [episodes]. The harness adds the epsilon."""


@dataclass(frozen=True)
class Recurrent:
    """A policy that remembers. Its evaluation episodes are played one after another."""

    new_episode: Callable[[], Callable[[NDArray[Any], int | None, float], ArrayLike]]
    """Gives `act(observation, last_action, last_reward)`, which returns one greedy action.

    `last_action` is the one that was played, which epsilon may have chosen. At first it is None, and the reward 0.
    """


class BudgetSpent(BaseException):
    """Raised by a step beyond the budget, and caught by the harness. A loop's `except Exception` lets it pass."""


class Loan(Protocol):
    """One run's environment and budget."""

    settings: Any
    seed: int
    """For the loop's own random streams. It is derived from the task and the run's seed, and is below 2**31."""
    budget_steps: int
    schedule_steps: int
    """The budget that schedules should span. It is not `budget_steps` in a trial."""
    final_score: float | None
    """The mean of the last evaluation, once the run is finished."""

    @property
    def steps(self) -> int:
        """Taken so far."""

    @property
    def env(self) -> "gymnasium.Env[NDArray[Any], Any]":
        """Its rewards are raw, its episodes are whole games, and its `info` has `life_lost`."""

    def another_env(self) -> "gymnasium.Env[NDArray[Any], Any]":
        """A further copy of the task, which draws on the same budget."""

    def hand_over(self, policy: BatchPolicy | Recurrent, capacity: Capacity) -> None:
        """Give the policy to evaluate, at each of the regime's curve points from now on and at the end."""

    def report(self, metrics: Mapping[str, SupportsFloat]) -> None:
        """Figures for the training log, such as the loss. One that is not finite fails the run."""


class OwnLoop(ABC):
    """In place of an `AgentFactory`, for an algorithm that steps the environment itself. It has no checkpoints."""

    @abstractmethod
    def train(self, loan: Loan) -> None:
        """Hand over a policy, and take every step of the budget."""

    def settings(self, regime: Regime) -> BaseModel:
        """The defaults for a regime. Its fields are what `--set` can change."""
        return Model()

    def observation(self, regime: Regime, settings: Any) -> ObservationFormat | None:
        """None for the family's usual format."""
        return None

    def resources(self, training: Training) -> Resources:
        return Resources(this_cpu())

    def agent(self, training: Training, seeds: Sequence[int]) -> NoReturn:
        raise TypeError(f"{type(self).__name__} keeps its own loop, so the harness cannot step it as an agent")
