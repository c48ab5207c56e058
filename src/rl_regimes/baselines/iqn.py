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
from rl_regimes.baselines.common.settings import DISTRIBUTIONAL_200M, QUANTILE_MINATAR
from rl_regimes.baselines.qr_dqn import QRDQN, QRDQNSettings


class IQNSettings(QRDQNSettings):
    """The settings of `IQN`: those of the learner, and how quantile levels are sampled and embedded."""

    quantiles: PositiveInt = 64
    """The number of quantile levels, N, that are drawn afresh for each prediction."""
    cosine_features: PositiveInt = 64
    """The number of cosines from which a quantile level's embedding is computed."""


S = TypeVar("S", bound=IQNSettings)


class IQN(QRDQN[S]):
    """The implicit quantile network (Dabney et al. 2018): `QRDQN`, with quantile levels that are sampled at random."""

    settings_model = IQNSettings
    defaults = {
        "atari-200m": DISTRIBUTIONAL_200M
        | {"learning_rate": 5e-5, "learning_starts_steps": 20_000, "max_gradient_norm": 0.0},
        "control": {"quantiles": 8, "cosine_features": 16},
        "minatar": QUANTILE_MINATAR | {"quantiles": 8, "cosine_features": 32},
        "minatar-100k": {"learning_rate": 1e-3},
    }
    representation = "implicit_quantile"
    """Quantiles at sampled levels."""

    def head(self, features: Array, actions: int) -> Prediction:
        """Predict quantiles at random levels, whose embeddings multiply the features (eq. 4).

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with quantiles `[B, N, A]` as the distribution and their levels `[B, N]` as `taus`.
        """
        taus = jax.random.uniform(hk.next_rng_key(), (len(features), self.settings.quantiles))
        frequencies = jnp.pi * jnp.arange(1, self.settings.cosine_features + 1)
        embedding = jax.nn.relu(dense(jnp.cos(taus[..., None] * frequencies), features.shape[-1]))
        quantiles = stream(features[:, None] * embedding, self.head_units, actions)
        return Prediction(quantiles.mean(axis=1), quantiles, taus)

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute the quantile Huber loss (eq. 3). Unlike in QR-DQN and RLax, it is divided by the Huber threshold.

        Args:
            online: The network that is being trained.
            target: The target network.
            batch: B transitions.

        Returns:
            The losses `[B]`, as both the loss and the error.
        """
        losses = super().loss(online, target, batch).loss / self.settings.huber_threshold
        return Losses(losses, losses)


FACTORY = MethodFactory(IQN)
