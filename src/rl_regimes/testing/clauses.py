"""The contract's clauses, and what they share whoever owns the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from rl_regimes.harness.cohort import Cohort
from rl_regimes.plugins import Capacity
from rl_regimes.testing.recorded_training import Trace, sample_observations
from rl_regimes.utils.text import listing


class Pace(NamedTuple):
    probe_batches: int
    probe_every_steps: int
    learning_steps: int
    """Taken by an agent after its policy first changes. The checkpoint falls halfway."""


VECTORS, IMAGES = Pace(20, 20, 300), Pace(3, 50, 40)


class BreachError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = message, fix


class InapplicableError(Exception):
    """The algorithm has nothing for a clause to judge."""


class UnreachedError(Exception):
    """A clause rests on one that failed."""


class Clauses(ABC):
    """A method for each clause, which returns what it saw or raises.

    Each compares a rehearsal with a plain one from which it differs in one thing, and so blames that thing.
    """

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._pace = cohort, IMAGES if cohort.training.task.pixels else VECTORS
        self._probes = sample_observations(cohort, self._pace.probe_batches)
        self._first_change: int | None = None
        self.steps = cohort.training.steps

    def in_order(self) -> list[Callable[[], str]]:
        """The others need the first."""
        return [
            self.actions,
            self.learning,
            self.repeats,
            self.evaluation,
            self.capacity,
            self.checkpoint,
            self.independence,
        ]

    def actions(self) -> str:
        self._evaluated = self._scout()
        return "It trains and is evaluated with valid actions, and any metrics are finite."

    def learning(self) -> str:
        if self._first_change in (None, self.steps):
            raise BreachError(
                f"Its policy did not change before step {self.steps:,}, so no update was put to the test.",
                "if learning starts later, ask for more steps or change that setting.",
            )
        return f"Its policy had changed by step {self._first_change:,}, so the other clauses cover updates."

    def repeats(self) -> str:
        if departure := self._unrepeated:
            raise BreachError(
                f"Trained again from the same seed, {departure}.",
                "draw every random number from the seed that it is given, and keep no state between runs.",
            )
        return "The same seed gives the same run."

    def evaluation(self) -> str:
        if departure := self._departure(self._evaluated):
            raise BreachError(
                f"Evaluation disturbs training: after one, {departure}.",
                "let a policy touch nothing that training uses, such as its random stream or running statistics.",
            )
        if self._policy_remembers():
            raise BreachError(
                "Its policy's actions depend on what was evaluated before.",
                "let a policy remember nothing. If it samples, seed a random stream for it where it is made.",
            )
        return "Evaluation neither learns nor disturbs training."

    def capacity(self) -> str:
        if not isinstance(capacity := self._reported_capacity(), Capacity):
            raise BreachError(f"Its capacity is {capacity!r:.80}.", "return a `Capacity`.")
        if missing := capacity.missing():
            raise BreachError(f"Its capacity lacks {listing(missing)}.", "report that: principle IV asks for it.")
        return f"It reports {capacity.parameters:,} parameters and the representation {capacity.representation}."

    @abstractmethod
    def checkpoint(self) -> str: ...

    @abstractmethod
    def independence(self) -> str: ...

    def _departure(self, trace: Trace, runs: slice = slice(None)) -> str | None:
        if self._unrepeated:
            raise UnreachedError("This cannot be judged until runs repeat.")
        return trace.departure_from(self._plain_trace, runs)

    @abstractmethod
    def _scout(self) -> Trace:
        """Train with evaluations along the way, and note when the policy first changes."""

    @property
    @abstractmethod
    def _plain_trace(self) -> Trace:
        """Of a training that is neither evaluated nor saved before its end."""

    @property
    @abstractmethod
    def _unrepeated(self) -> str | None:
        """How a second plain training departs from the first."""

    @abstractmethod
    def _policy_remembers(self) -> bool:
        """Two policies are shown different things equally often, so that one that samples draws the same in both."""

    @abstractmethod
    def _reported_capacity(self) -> object: ...
