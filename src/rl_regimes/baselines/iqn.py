"""IQN: Dabney et al. 2018, "Implicit quantile networks for distributional reinforcement learning".

Departure: as in dqn_zoo, acting takes as many samples as learning does, and the cosines run from 1 to n.

On vectors, give it two `hidden_units` or more. With one, the embedding is only as wide as the observation,
which is too narrow to learn a distribution.
"""

from typing import TypeVar

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from pydantic import PositiveInt

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.method import Losses, Network
from rl_regimes.baselines.common.networks.layers import Prediction, dense, stream
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.common.settings import DISTRIBUTIONAL_200M, DISTRIBUTIONAL_MINATAR
from rl_regimes.baselines.qr_dqn import QRDQN, QRDQNSettings


class IQNSettings(QRDQNSettings):
    quantiles: PositiveInt = 64
    """Quantile levels drawn afresh for each prediction."""
    cosine_features: PositiveInt = 64
    """The size of a level's embedding."""


S = TypeVar("S", bound=IQNSettings)


class IQN(QRDQN[S]):
    settings_model = IQNSettings
    defaults = {
        "atari-200m": DISTRIBUTIONAL_200M
        | {"learning_rate": 5e-5, "learning_starts_steps": 20_000, "max_gradient_norm": 0.0},
        "control": {"quantiles": 8, "cosine_features": 16},
        "minatar": DISTRIBUTIONAL_MINATAR | {"quantiles": 8, "cosine_features": 32},
    }
    representation = "implicit_quantile"

    def head(self, features: Array, actions: int) -> Prediction:
        """The distribution is quantiles [B, N, A], at random levels that modulate the features (eq. 4)."""
        taus = jax.random.uniform(hk.next_rng_key(), (len(features), self.settings.quantiles))
        frequencies = jnp.pi * jnp.arange(1, self.settings.cosine_features + 1)
        embedding = jax.nn.relu(dense(jnp.cos(taus[..., None] * frequencies), features.shape[-1]))
        quantiles = stream(features[:, None] * embedding, self.head_units, actions)
        return Prediction(quantiles.mean(axis=1), quantiles, taus)

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Eq. 3. Unlike QR-DQN's and RLax's, this paper's Huber loss is divided by its threshold."""
        losses = super().loss(online, target, batch).loss / self.settings.huber_threshold
        return Losses(losses, losses)


FACTORY = MethodFactory(IQN)
