"""Regimes, the conditions that they set, and the suites that run under them."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from rl_regimes.schemas.base import Model, Text

Probability = Annotated[float, Field(ge=0, le=1)]
ScoreKind = Literal["final", "best_checkpoint", "training"]

_UNNAMED_SUITE_PREFIX = "custom-"

REQUIRED_CONDITIONS = ("score_kind", "sticky_action_probability", "eval_epsilon", "eval_episodes")
"""A submission must state these. The others are assumed to be the regime's."""

DIVIDING_CONDITIONS = ("score_kind", "sticky_action_probability", "action_set")
"""Runs known to differ in one of these never share a board."""


class Conditions(Model):
    """What moves a score apart from the algorithm. `None` means not stated."""

    score_kind: ScoreKind | None = None
    """Which score is reported: the final evaluation, the best of several, or training returns."""
    sticky_action_probability: Probability | None = None
    """The chance, per frame, that the emulator repeats the previous action."""
    eval_epsilon: Probability | None = None
    """The chance of a uniformly random action during evaluation."""
    eval_episodes: PositiveInt | None = None
    """Whole episodes in the final evaluation."""
    action_set: Literal["minimal", "full"] | None = None
    """The game's own actions, or all 18 of the joystick."""
    noop_max: Annotated[int, Field(ge=0, le=1_000)] | None = None
    """An episode starts with 0 to noop_max - 1 idle frames."""
    max_episode_frames: PositiveInt | None = None
    """An episode is cut after this many frames."""

    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if value is not None}

    def division(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in DIVIDING_CONDITIONS)

    def divided_from(self, other: "Conditions") -> bool:
        """Whether the two are known to differ in a way that keeps runs off one board."""
        return any(
            len({mine, theirs} - {None}) > 1 for mine, theirs in zip(self.division(), other.division(), strict=True)
        )

    def over(self, defaults: "Conditions") -> "Conditions":
        """These conditions, with `defaults` where they are silent."""
        return defaults.model_copy(update=self.stated())


class ReferenceScore(Model):
    """A task's raw scores that normalise to 0 and to 1."""

    random: float
    """The raw score of a uniformly random policy."""
    reference: float
    """The raw score that counts as 1, such as a human's."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.reference - self.random < 1e-9:  # Any less, and a normalised score could overflow.
            raise ValueError(f"reference ({self.reference}) must be above random ({self.random})")
        return self


class ReferenceTable(Model):
    """The scores by which a family's tasks are normalised. Every output names its table."""

    name: Text
    scores: dict[str, ReferenceScore]


class Suite(Model):
    """Named tasks of one family, and how they were chosen."""

    name: Text
    family: Text
    tasks: tuple[str, ...]
    chosen_by: Text | None = None
    chosen_by_scores: bool | None = None
    """Whether some algorithm's scores played a part in that choice. `None` means not stated."""
    reference: ReferenceTable | None = None
    """In place of the family's own table."""

    @classmethod
    def of_tasks(cls, family: str, tasks: Iterable[str], reference: ReferenceTable | None = None) -> Self:
        """Return a suite for tasks that the user listed without giving them a name."""
        name = f"{_UNNAMED_SUITE_PREFIX}{family}"
        return cls(name=name, family=family, tasks=tuple(dict.fromkeys(tasks)), reference=reference)

    @property
    def is_unnamed(self) -> bool:
        """Whether the suite's name was made by `of_tasks`, and not chosen by the user."""
        return self.name.startswith(_UNNAMED_SUITE_PREFIX)


class Regime(Model):
    """A training budget for a family, with default conditions and a default suite."""

    name: Text
    version: PositiveInt = 1
    """Raised by any change that can move a score."""
    family: Text
    budget_steps: PositiveInt
    """Agent steps of training for each run."""
    suite: Text
    conditions: Conditions = Conditions()
    curve_every_steps: PositiveInt | None = None
    """How often the policy is evaluated before the end, for learning curves."""
    curve_episodes: PositiveInt = 10
    trial_of: Text | None = None
    """The regime that this one cuts short. A trial is never ranked as the real one."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Defaults that suit this regime: KEY for every algorithm that has it, ALGORITHM.KEY for one."""

    def settings_of(self, algorithm: str) -> dict[str, Any]:
        keys = [
            (*key.rpartition("."), value) for key, value in sorted(self.settings.items(), key=lambda x: "." in x[0])
        ]
        return {name: value for owner, _, name, value in keys if owner in ("", algorithm)}

    @property
    def identity(self) -> tuple[object, ...]:
        """What must be equal for two submissions to mean the same regime, since a custom name may mean anything."""
        return self.name, self.version, self.family, self.budget_steps, self.trial_of

    @property
    def evaluation_steps(self) -> list[int]:
        every = self.curve_every_steps or self.budget_steps
        return [*range(every, self.budget_steps, every), self.budget_steps]

    def trial(self, steps: int | None, eval_episodes: int | None) -> "Regime":
        """This regime with another budget or evaluation size, under a name of its own."""
        steps = steps or self.budget_steps
        conditions = Conditions(eval_episodes=eval_episodes).over(self.conditions)
        name = f"{self.name}-trial-{steps}x{conditions.eval_episodes}"
        return self.model_copy(
            update={"name": name, "budget_steps": steps, "conditions": conditions, "trial_of": self.name}
        )
