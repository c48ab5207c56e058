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
    """The settings of `DQN` and `DoubleQ`: those of the learner, and one for the output layer."""

    shared_bias: bool = False
    """Whether the output layer has one bias for all actions, as in the tuned Double DQN."""


S = TypeVar("S", bound=DQNSettings)


class DQN(Method[S]):
    """DQN (Mnih et al. 2015), which learns one Q-value for each action by Q-learning with a target network."""

    settings_model = DQNSettings
    defaults = {"minatar-100k": {"learning_rate": 3e-4}}

    def head(self, features: Array, actions: int) -> Prediction:
        """Predict Q-values with one hidden layer and an output layer.

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with no distribution.
        """
        return Prediction(stream(features, self.head_units, actions, shared_bias=self.settings.shared_bias))

    def td_errors(self, online: Network, target: Network, batch: Batch) -> Array:
        """Compute the TD errors `r + discount * max Q_target(s') - Q(s, a)`. Override this to change the target.

        Args:
            online: The network that is being trained.
            target: The target network.
            batch: B transitions.

        Returns:
            The errors, of shape `[B]`.
        """
        errors: Array = jax.vmap(rlax.q_learning)(
            q_tm1=online(batch.s_tm1).q_values,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            q_t=self.mask_padding(target(batch.s_t).q_values),
        )
        return errors

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute the Huber loss of the TD errors, whose gradient is the paper's clipped error.

        Args:
            online: The network that is being trained.
            target: The target network.
            batch: B transitions.

        Returns:
            The Huber losses `[B]` and the TD errors `[B]`.
        """
        errors = self.td_errors(online, target, batch)
        return Losses(rlax.huber_loss(errors, self.settings.huber_threshold), errors)


FACTORY = MethodFactory(DQN)
