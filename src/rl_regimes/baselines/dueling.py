"""Dueling: Wang et al. 2016, "Dueling network architectures for deep reinforcement learning".

Departure: at 200M frames the settings are second-hand, and the learning rate is the paper's for prioritized
dueling. That of plain dueling, said to be slightly lower than Double-Q's, could not be verified.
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
    advantage_baseline: Literal["mean", "max"] = "mean"
    """What is subtracted from the advantages: the mean, as its authors trained it, or the max."""
    torso_gradient_scale: PositiveFloat = 1.0
    """Scales the gradient that the two streams send into the torso."""


def combine(
    *, value: Array, advantages: Array, baseline: Literal["mean", "max"], allowed: Array | None = None
) -> Array:
    """Q [B, A] from value [B, 1] and advantages [B, A]: eq. 9 with the mean, eq. 8 with the max.

    Further axes, such as atoms, are kept. In a padded cohort, only the `allowed` [A] actions count.
    """
    where = None if allowed is None else allowed.reshape(1, -1, *[1] * (advantages.ndim - 2))
    if baseline == "mean":
        return value + advantages - advantages.mean(axis=1, keepdims=True, where=where)
    return value + advantages - advantages.max(axis=1, keepdims=True, where=where, initial=-jnp.inf)


S = TypeVar("S", bound=DuelingSettings)


class Dueling(DoubleQ[S]):
    settings_model = DuelingSettings
    defaults = {
        "atari-200m": {
            **TUNED,
            "shared_bias": False,
            "learning_rate": 6.25e-5,
            "max_gradient_norm": 10.0,
            "torso_gradient_scale": 2**-0.5,
        }
    }

    def head(self, features: Array, actions: int) -> Prediction:
        features = optax.scale_gradient(features, self.settings.torso_gradient_scale)
        advantages = super().head(features, actions).q_values
        value = stream(features, self.head_units, 1)
        baseline = self.settings.advantage_baseline
        return Prediction(combine(value=value, advantages=advantages, baseline=baseline, allowed=self.allowed_actions))


FACTORY = MethodFactory(Dueling)
