"""The settings have the baselines' names and meanings, so `--set` and a regime's own settings reach both."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

Probability = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The defaults are those of `dqn` in the control regimes."""

    convolutions: tuple[tuple[PositiveInt, PositiveInt, PositiveInt], ...] = ()
    hidden_units: tuple[PositiveInt, ...] = (64, 64)
    discount: Probability = 0.99
    n_step: PositiveInt = 5
    clip_rewards: bool = False
    terminal_on_life_loss: bool = False
    batch_size: PositiveInt = 32
    replay_capacity_steps: PositiveInt = 100_000
    learning_starts_steps: PositiveInt = 200
    update_every_steps: PositiveInt = 1
    target_sync_updates: PositiveInt = 100
    final_epsilon: Probability = 0.05
    epsilon_decay_steps: PositiveInt = 1_000
    learning_rate: NonNegativeFloat = 1e-3
    optimizer_epsilon: PositiveFloat = 1e-4
    max_gradient_norm: NonNegativeFloat = 10.0

    @model_validator(mode="after")
    def _first_batch_exists(self) -> Self:
        if self.learning_starts_steps < self.n_step:
            raise ValueError(f"learning_starts_steps must be at least n_step ({self.n_step})")
        if self.replay_capacity_steps < (least := 2 * self.n_step + 8):
            raise ValueError(f"replay_capacity_steps must be at least {least} for n_step = {self.n_step}")
        return self


ATARI = Settings(
    convolutions=((32, 8, 4), (64, 4, 2), (64, 3, 1)),
    hidden_units=(512,),
    n_step=10,
    clip_rewards=True,
    terminal_on_life_loss=True,
    replay_capacity_steps=1_000_000,
    learning_starts_steps=1_600,
    target_sync_updates=1,
    final_epsilon=0.1,
    epsilon_decay_steps=5_000,
    learning_rate=1e-4,
    optimizer_epsilon=1.5e-4,
)
"""The settings of `dqn` in `atari-100k`."""

MINATAR = Settings(
    convolutions=((16, 3, 1),),
    hidden_units=(128,),
    n_step=1,
    clip_rewards=True,
    learning_starts_steps=1_000,
    update_every_steps=4,
    target_sync_updates=250,
    final_epsilon=0.01,
    epsilon_decay_steps=100_000,
    learning_rate=2.5e-4,
    optimizer_epsilon=3.125e-4,
    max_gradient_norm=0.0,
)
"""The settings of `dqn` in `minatar-1m`."""
