"""QR-DQN: Dabney et al. 2018, "Distributional reinforcement learning with quantile regression".

Departure: 201 quantiles on Atari, as in dqn_zoo, where the paper has 200.
"""

from functools import partial
from typing import ClassVar, TypeVar

import jax
import jax.numpy as jnp
import rlax
from jax import Array
from pydantic import PositiveInt

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.method import Losses, Method, Network
from rl_regimes.baselines.common.networks.layers import Prediction, stream
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.common.settings import DISTRIBUTIONAL_200M, QUANTILE_MINATAR, Settings
from rl_regimes.schemas.definitions.capacity import Representation


class QRDQNSettings(Settings):
    """The settings of `QRDQN`: those of the learner, and the number of quantiles."""

    quantiles: PositiveInt = 201
    """The number of quantiles, N, for each action."""


S = TypeVar("S", bound=QRDQNSettings)


class QRDQN(Method[S]):
    """QR-DQN (Dabney et al. 2018), which learns quantiles of the return at fixed levels by quantile regression."""

    settings_model = QRDQNSettings
    defaults = {
        "atari-200m": DISTRIBUTIONAL_200M | {"learning_rate": 5e-5},
        "control": {"quantiles": 16},
        "minatar": QUANTILE_MINATAR | {"quantiles": 51},
        "minatar-100k": {"learning_rate": 1e-3},
    }
    representation: ClassVar[Representation] = "quantile"
    """Quantiles at fixed levels."""

    @property
    def outputs_per_action(self) -> int:
        """The number of quantiles."""
        return self.settings.quantiles

    def head(self, features: Array, actions: int) -> Prediction:
        """Predict quantiles at the midpoints of N equal intervals of probability.

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with quantiles `[B, N, A]` as the distribution and their levels `[B, N]` as `taus`.
        """
        shape = len(features), self.settings.quantiles
        quantiles = stream(features, self.head_units, shape[1] * actions).reshape(*shape, actions)
        taus = jnp.broadcast_to((jnp.arange(shape[1]) + 0.5) / shape[1], shape)
        return Prediction(quantiles.mean(axis=1), quantiles, taus)

    def pad_outputs(self, weights: Array, actions: int, padding: int) -> Array:
        """Pad an output layer whose outputs are ordered `[N, A]`, by adding zeros after each quantile's actions.

        Args:
            weights: The layer's weights or biases, of shape `[..., N * actions]`.
            actions: The run's own number of actions.
            padding: The number of actions to add.

        Returns:
            The padded array, of shape `[..., N * (actions + padding)]`.
        """
        by_quantile = weights.reshape(*weights.shape[:-1], -1, actions)
        return super().pad_outputs(by_quantile, actions, padding).reshape(*weights.shape[:-1], -1)

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute the quantile Huber loss (eq. 10), summed over predicted quantiles and averaged over target ones.

        Args:
            online: The network that is being trained.
            target: The target network.
            batch: B transitions.

        Returns:
            The losses `[B]`, as both the loss and the error.
        """
        # Two calls give IQN its independent samples; where they are equal, the compiler merges them.
        predicted, selector, valued = online(batch.s_tm1), target(batch.s_t), target(batch.s_t)
        assert selector.distribution is not None
        # RLax's default is no Huber loss at all.
        learning = partial(rlax.quantile_q_learning, huber_param=self.settings.huber_threshold)
        losses = jax.vmap(learning)(
            dist_q_tm1=predicted.distribution,
            tau_q_tm1=predicted.taus,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            dist_q_t_selector=self.mask_padding(selector.distribution),
            dist_q_t=valued.distribution,
        )
        return Losses(losses, losses)


FACTORY = MethodFactory(QRDQN)
