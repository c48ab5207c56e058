"""Dueling: Wang et al. 2016, "Dueling network architectures for deep reinforcement learning".

Departure: at 200M frames the settings are second-hand, and the learning rate is the paper's for prioritized
dueling. The rate for plain dueling, said to be slightly lower than Double-Q's, could not be verified.
"""

from typing import Literal, TypeVar

import jax.numpy as jnp
import optax
from jax import Array
from pydantic import PositiveFloat

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.networks.layers import Prediction, stream
from rl_regimes.baselines.double_q import TUNED, DoubleQ
from rl_regimes.baselines.dqn import DQNSettings


class DuelingSettings(DQNSettings):
    """The settings of `Dueling`: those of `DQNSettings`, and how the two streams are combined and trained."""

    advantage_baseline: Literal["mean", "max"] = "mean"
    """The statistic that is subtracted from the advantages: their mean, as the authors trained it, or their max."""
    torso_gradient_scale: PositiveFloat = 1.0
    """The factor on the gradient that the two streams send into the torso."""


def combine(
    *, value: Array, advantages: Array, baseline: Literal["mean", "max"], allowed: Array | None = None
) -> Array:
    """Combine a state value and advantages into Q-values: eq. 9 of Wang et al. with the mean, or eq. 8 with the max.

    Args:
        value: The state values, of shape `[B, 1, ...]`. Further axes, such as atoms, are kept.
        advantages: The advantages, of shape `[B, A, ...]`.
        baseline: The statistic over actions to subtract from the advantages.
        allowed: A boolean mask `[A]` of the actions that count in that statistic, such as `Method.allowed_actions`. By
            default, all of them.

    Returns:
        `value + advantages - baseline`, of shape `[B, A, ...]`.
    """
    where = None if allowed is None else allowed.reshape(1, -1, *[1] * (advantages.ndim - 2))
    if baseline == "mean":
        return value + advantages - advantages.mean(axis=1, keepdims=True, where=where)
    return value + advantages - advantages.max(axis=1, keepdims=True, where=where, initial=-jnp.inf)


S = TypeVar("S", bound=DuelingSettings)


class Dueling(DoubleQ[S]):
    """The dueling network (Wang et al. 2016): `DoubleQ`, with separate streams for the value and the advantages."""

    settings_model = DuelingSettings
    defaults = {
        "atari-200m": {
            **TUNED,
            "shared_bias": False,
            "learning_rate": 6.25e-5,
            "max_gradient_norm": 10.0,
            "torso_gradient_scale": 2**-0.5,
        },
        "minatar-100k": {"learning_rate": 3e-4},
    }

    def head(self, features: Array, actions: int) -> Prediction:
        """Predict Q-values by combining a value stream with an advantage stream.

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with no distribution.
        """
        features = optax.scale_gradient(features, self.settings.torso_gradient_scale)
        advantages = super().head(features, actions).q_values
        value = stream(features, self.head_units, 1)
        baseline = self.settings.advantage_baseline
        return Prediction(combine(value=value, advantages=advantages, baseline=baseline, allowed=self.allowed_actions))


FACTORY = MethodFactory(Dueling)
