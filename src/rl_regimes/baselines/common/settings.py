"""The learner's settings, and the defaults that all seven baselines share in each regime."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rl_regimes.plugins import Regime
from rl_regimes.schemas.base import Model
from rl_regimes.schemas.definitions.regime import Probability

Preset = Literal["atari-100k", "atari-200m", "control", "minatar"]


CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
"""The channels, kernel size and stride of each convolution in Nature DQN."""


class Settings(Model):
    """The hyperparameters of the learner that all methods share. Subclass it to add a method's own.

    Most fields have no default here, because the defaults depend on the regime: `MethodFactory.settings` fills them in.
    """

    convolutions: tuple[tuple[PositiveInt, PositiveInt, PositiveInt], ...]
    """The channels, kernel size and stride of each convolution. Leave it empty unless observations are images."""
    hidden_units: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    """The widths of the dense layers. The last one belongs to the algorithm's head."""
    discount: Probability
    """The discount factor per agent step."""
    n_step: PositiveInt
    """The number of rewards that are summed before bootstrapping."""
    clip_rewards: bool
    """Whether to learn from rewards clipped to the range -1 to 1. Scores are never clipped."""
    terminal_on_life_loss: bool
    """Whether to stop bootstrapping at a lost life. The game goes on either way."""
    batch_size: PositiveInt
    """The number of transitions in each update."""
    replay_capacity_steps: Annotated[int, Field(gt=0, le=100_000_000)]
    """The number of single frames that the replay memory holds."""
    learning_starts_steps: PositiveInt
    """The number of steps of random play before the first update."""
    update_every_steps: PositiveInt
    """The number of agent steps between rounds of updates."""
    updates_at_a_time: PositiveInt = 1
    """The number of updates in each round."""
    target_sync_updates: PositiveInt
    """The number of updates between copies to the target network. At 1 there is no separate target network."""
    final_epsilon: Probability
    """The chance of a random action in training, once it has fallen from 1."""
    epsilon_decay_steps: PositiveInt
    """The number of steps over which epsilon falls from 1 to `final_epsilon`, from the start of learning."""
    optimizer: Literal["adam", "rmsprop"]
    """The optimiser. RMSProp is centred, with decay 0.95."""
    learning_rate: NonNegativeFloat
    """The optimiser's step size, which is constant."""
    optimizer_epsilon: PositiveFloat
    """The small constant that the optimiser adds to its denominator."""
    max_gradient_norm: NonNegativeFloat
    """The global norm that the gradient is clipped to, or 0 for no clipping."""
    huber_threshold: PositiveFloat
    """The error at which the Huber loss turns linear. C51 does not use it."""
    matmul_precision: Literal["auto", "float32", "tensorfloat32", "bfloat16"] = "auto"
    """The precision of the inputs to matrix products. Weights and sums are always float32.

    "auto" is tensorfloat32 on a GPU that has it, and float32 on a CPU.
    """
    convolution_method: Literal["auto", "direct", "patches"] = "auto"
    """How convolutions are computed: "direct" by XLA, "patches" as a matrix product, or "auto" to suit the device."""

    @property
    def epsilon_greedy(self) -> bool:
        """Whether training takes random actions. An algorithm that explores by other means overrides it."""
        return True

    @model_validator(mode="after")
    def _first_batch_exists(self) -> Self:
        if self.learning_starts_steps < self.n_step:
            raise ValueError(f"learning_starts_steps must be at least n_step ({self.n_step})")
        # A window of n steps can span two frames a step, and needs a stack of frames before it.
        if self.replay_capacity_steps < (least := 2 * self.n_step + 8):
            raise ValueError(f"replay_capacity_steps must be at least {least} for n_step = {self.n_step}")
        return self


SHARED_DEFAULTS: dict[Preset, dict[str, Any]] = {
    # DrQ's "Efficient DQN" (Yarats et al. 2021, Table 4); Dopamine's DrQ.gin where the paper is silent.
    "atari-100k": {
        "convolutions": CONVOLUTIONS,
        "hidden_units": (512,),
        "discount": 0.99,
        "n_step": 10,
        "clip_rewards": True,
        "terminal_on_life_loss": True,
        "batch_size": 32,
        "replay_capacity_steps": 1_000_000,
        "learning_starts_steps": 1_600,
        "update_every_steps": 1,
        "target_sync_updates": 1,
        "final_epsilon": 0.1,
        "epsilon_decay_steps": 5_000,
        "optimizer": "adam",
        "learning_rate": 1e-4,
        "optimizer_epsilon": 1.5e-4,
        "max_gradient_norm": 10.0,
        "huber_threshold": 1.0,
    },
    # Nature DQN as dqn_zoo runs it. Each algorithm's file gives what its own paper changed.
    "atari-200m": {
        "convolutions": CONVOLUTIONS,
        "hidden_units": (512,),
        "discount": 0.99,
        "n_step": 1,
        "clip_rewards": True,
        "terminal_on_life_loss": True,
        "batch_size": 32,
        "replay_capacity_steps": 1_000_000,
        "learning_starts_steps": 50_000,
        "update_every_steps": 4,
        "target_sync_updates": 2_500,
        "final_epsilon": 0.1,
        "epsilon_decay_steps": 1_000_000,
        "optimizer": "rmsprop",
        "learning_rate": 2.5e-4,
        "optimizer_epsilon": 0.01 / 32**2,
        "max_gradient_norm": 0.0,
        "huber_threshold": 1.0,
    },
    # One set for both control regimes, so that only the budget tells them apart.
    "control": {
        "convolutions": (),
        "hidden_units": (64, 64),
        "discount": 0.99,
        "n_step": 5,
        "clip_rewards": False,
        "terminal_on_life_loss": False,
        "batch_size": 32,
        "replay_capacity_steps": 100_000,
        "learning_starts_steps": 200,
        "update_every_steps": 1,
        "target_sync_updates": 100,
        "final_epsilon": 0.05,
        "epsilon_decay_steps": 1_000,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "optimizer_epsilon": 1e-4,
        "max_gradient_norm": 10.0,
        "huber_threshold": 1.0,
    },
    # "Revisiting Rainbow" (Obando-Ceron and Castro 2021) on Young and Tian's network. See docs/minatar.md.
    "minatar": {
        "convolutions": ((16, 3, 1),),
        "hidden_units": (128,),
        "discount": 0.99,
        "n_step": 1,
        "clip_rewards": True,
        "terminal_on_life_loss": False,
        "batch_size": 32,
        "replay_capacity_steps": 100_000,
        "learning_starts_steps": 1_000,
        "update_every_steps": 4,
        "target_sync_updates": 250,
        "final_epsilon": 0.01,
        "epsilon_decay_steps": 250_000,
        "optimizer": "adam",
        "learning_rate": 2.5e-4,
        "optimizer_epsilon": 3.125e-4,
        "max_gradient_norm": 0.0,
        "huber_threshold": 1.0,
    },
}

MINATAR_BUDGETS: dict[str, dict[str, Any]] = {
    "minatar-100k": {"update_every_steps": 1, "epsilon_decay_steps": 10_000},
    "minatar-1m": {"epsilon_decay_steps": 100_000},
    "minatar-5m": {},
}
"""The changes that each MinAtar regime makes to the "minatar" defaults.

In `minatar-100k`, each baseline's own `defaults` has the learning rate that baselines/minatar/tuning.toml found for it.
"""

QUANTILE_MINATAR = {"learning_rate": 1e-4}
"""The learning rate of QR-DQN and IQN in "Revisiting Rainbow"."""

DISTRIBUTIONAL_200M = {
    "final_epsilon": 0.01,
    "optimizer": "adam",
    "optimizer_epsilon": 0.01 / 32,
    "max_gradient_norm": 10.0,
}
"""The changes that C51 made to DQN's settings, which QR-DQN and IQN also started from."""


def preset_for(regime: Regime) -> Preset:
    """Return the name of the default settings that a regime uses.

    Custom Atari regimes take DrQ's settings. Other custom regimes, and MinAtar's version 1, take the control settings.
    """
    name = regime.trial_of or regime.name
    if name == "atari-200m":
        return "atari-200m"
    if name in MINATAR_BUDGETS and regime.version > 1:
        return "minatar"
    return "atari-100k" if regime.family == "atari" else "control"


def shared_defaults(regime: Regime) -> dict[str, Any]:
    """Return the settings that all seven baselines start from in this regime."""
    preset = preset_for(regime)
    return SHARED_DEFAULTS[preset] | (MINATAR_BUDGETS[regime.trial_of or regime.name] if preset == "minatar" else {})
