"""DQN: Mnih et al. 2015, "Human-level control through deep reinforcement learning"."""

from typing import TypeVar

import jax
import rlax
from jax import Array

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.method import Losses, Method, Network
from rl_regimes.baselines.common.networks.layers import Prediction, stream
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.common.settings import Settings


class DQNSettings(Settings):
    shared_bias: bool = False
    """One bias for all actions in the output layer, as in the tuned Double DQN."""


S = TypeVar("S", bound=DQNSettings)


class DQN(Method[S]):
    settings_model = DQNSettings

    def head(self, features: Array, actions: int) -> Prediction:
        return Prediction(stream(features, self.head_units, actions, shared_bias=self.settings.shared_bias))

    def td_errors(self, online: Network, target: Network, batch: Batch) -> Array:
        """[B]: r + discount * max Q_target(s') - Q(s, a)."""
        errors: Array = jax.vmap(rlax.q_learning)(
            q_tm1=online(batch.s_tm1).q_values,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            q_t=self.mask_padding(target(batch.s_t).q_values),
        )
        return errors

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """The Huber loss, whose gradient is the paper's clipped error."""
        errors = self.td_errors(online, target, batch)
        return Losses(rlax.huber_loss(errors, self.settings.huber_threshold), errors)


FACTORY = MethodFactory(DQN)
