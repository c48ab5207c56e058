"""What an algorithm supplies to the learner: a head, a loss, a sampler, a batch transform and defaults."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.common.networks.layers import Prediction
from rl_regimes.baselines.common.replay import Batch, Replay
from rl_regimes.baselines.common.sampling import Sampler, UniformSampler
from rl_regimes.baselines.common.settings import Settings
from rl_regimes.schemas.definitions.capacity import Representation

S = TypeVar("S", bound=Settings)

Network = Callable[[Array], Prediction]
"""Observations [B, ...] to a prediction. Each call gets fresh randomness."""


class Losses(NamedTuple):
    loss: Array
    """[B]: one for each transition, so that the learner can weight it."""
    error: Array
    """[B]: what a prioritized sampler goes by."""


@dataclass(frozen=True)
class Method(ABC, Generic[S]):
    settings: S
    allowed_actions: Array | None = field(default=None, kw_only=True)
    """[A]: which actions the run has, in a cohort whose action sets are padded to one size. Otherwise None."""

    settings_model: ClassVar[type[Settings]] = Settings
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What it changes in the shared defaults, by preset or by a regime's name, which wins."""
    representation: ClassVar[Representation] = "scalar"

    @property
    def outputs_per_action(self) -> int:
        return 1

    @property
    def head_units(self) -> int:
        return self.settings.hidden_units[-1]

    @abstractmethod
    def head(self, features: Array, actions: int) -> Prediction:
        """The network from the torso's features [B, F] on. It runs inside a Haiku transform."""

    @abstractmethod
    def loss(self, online: Network, target: Network, batch: Batch) -> Losses: ...

    def mask_padding(self, values: Array) -> Array:
        """Values [..., A], with -inf for each padded action, so that no maximum picks one."""
        return values if self.allowed_actions is None else jnp.where(self.allowed_actions, values, -jnp.inf)

    def pad_outputs(self, weights: Array, actions: int, padding: int) -> Array:
        """An output layer's weights or biases [..., A x outputs], with zeros for `padding` more actions."""
        return jnp.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, weights.shape[-1] // actions * padding)])

    def sampler(self, replay: Replay) -> Sampler:
        return UniformSampler(replay)

    def transform(self, batch: Batch, key: Array) -> Batch:
        """What is learnt from in place of a sampled batch. No other draw depends on whether `key` is used.

        Pixels come as bytes and may go back as floats, on the same scale of 0 to 255.
        """
        return batch
