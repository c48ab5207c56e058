"""The base class of an algorithm, which supplies the learner with a head, a loss, a sampler and default settings."""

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
"""A network with its parameters bound: a function from observations `[B, ...]` to a `Prediction`.

Each call gets a fresh random key.
"""


class Losses(NamedTuple):
    """The result of `Method.loss`, with one value for each transition of the batch."""

    loss: Array
    """The losses, of shape `[B]`. The learner multiplies them by the sampler's weights and takes the mean."""
    error: Array
    """The errors, of shape `[B]`. A prioritized sampler takes their absolute values as priorities."""


@dataclass(frozen=True)
class Method(ABC, Generic[S]):
    """The base class of a value-based algorithm in JAX. Implement `head` and `loss`, and wrap it in a `MethodFactory`.

    The shared learner supplies the rest: the torso (the layers before the head), epsilon-greedy acting, the replay
    memory, n-step returns, the target network, the optimiser and checkpoints. Methods are traced by JAX for a single
    run,
    so they must be pure functions.
    """

    settings: S
    """The settings of this training, an instance of `settings_model`."""
    allowed_actions: Array | None = field(default=None, kw_only=True)
    """A boolean mask `[A]` of the run's own actions, if it trains beside tasks that have more. Otherwise None."""

    settings_model: ClassVar[type[Settings]] = Settings
    """The class of the algorithm's settings: `Settings`, or a subclass with further fields."""
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """The algorithm's changes to the shared default settings, by the name of a preset or of a regime.

    The presets are `atari-100k`, `atari-200m`, `control` and `minatar`. A regime's entry is applied over its preset's.
    If there is no entry for `minatar`, the entry for `control` is used.
    """
    representation: ClassVar[Representation] = "scalar"
    """How the network represents an action's value. Runs report it as part of their capacity."""

    @property
    def outputs_per_action(self) -> int:
        """The number of network outputs for each action, such as atoms or quantiles. It is 1 unless overridden."""
        return 1

    @property
    def head_units(self) -> int:
        """The width of the head's hidden layer, which is the last of `settings.hidden_units`."""
        return self.settings.hidden_units[-1]

    @abstractmethod
    def head(self, features: Array, actions: int) -> Prediction:
        """Apply the layers that follow the torso. This runs inside a Haiku transform, so it may create parameters.

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with whatever else `loss` needs.
        """

    @abstractmethod
    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute the loss of each transition in a batch.

        Args:
            online: The network that is being trained.
            target: The target network, through which no gradient flows.
            batch: B transitions, as returned by `transform`.

        Returns:
            A loss `[B]` and an error `[B]`. Do not average them: the learner weights each loss first.
        """

    def mask_padding(self, values: Array) -> Array:
        """Hide the padded actions. Apply this before any max or argmax over actions.

        Args:
            values: Values of shape `[..., A]`.

        Returns:
            The same values, with `-inf` for each action that is not in `allowed_actions`.
        """
        return values if self.allowed_actions is None else jnp.where(self.allowed_actions, values, -jnp.inf)

    def pad_outputs(self, weights: Array, actions: int, padding: int) -> Array:
        """Pad an output layer with zeros for further actions. Override this unless outputs are ordered `[A, outputs]`.

        Args:
            weights: The layer's weights or biases, of shape `[..., actions * outputs]`.
            actions: The run's own number of actions.
            padding: The number of actions to add.

        Returns:
            The padded array, of shape `[..., (actions + padding) * outputs]`.
        """
        return jnp.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, weights.shape[-1] // actions * padding)])

    def sampler(self, replay: Replay) -> Sampler:
        """Build the sampler that draws transitions from the replay memory.

        Args:
            replay: The layout of the replay memory.

        Returns:
            A `UniformSampler`, unless this is overridden.
        """
        return UniformSampler(replay)

    def transform(self, batch: Batch, key: Array) -> Batch:
        """Change a sampled batch before the loss is computed, for example to augment its images.

        Args:
            batch: B transitions. Pixels are uint8, and may be returned as floats on the same scale of 0 to 255.
            key: A random key for this update. Using it does not affect any other random draw.

        Returns:
            The batch to learn from. By default it is unchanged.
        """
        return batch
