"""Double-Q: van Hasselt et al. 2016, "Deep reinforcement learning with double Q-learning".

With `target_sync_updates = 1` the online and target networks are the same, so it is exactly DQN.
"""

import jax
import rlax
from jax import Array

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.method import Network
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.dqn import DQN, S

TUNED = {"final_epsilon": 0.01, "target_sync_updates": 7_500, "shared_bias": True}
"""The settings of the paper's tuned version, on which dueling and prioritized replay were built."""


class DoubleQ(DQN[S]):
    """Double DQN (van Hasselt et al. 2016): `DQN`, with the next action chosen by the online network."""

    defaults = {"atari-200m": TUNED, "minatar-100k": {"learning_rate": 1e-3}}

    def td_errors(self, online: Network, target: Network, batch: Batch) -> Array:
        """Compute the TD errors of Double Q-learning (eq. 4).

        Args:
            online: The network that is being trained, which also picks the next action.
            target: The target network, which values that action.
            batch: B transitions.

        Returns:
            The errors, of shape `[B]`.
        """
        errors: Array = jax.vmap(rlax.double_q_learning)(
            q_tm1=online(batch.s_tm1).q_values,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            q_t_value=target(batch.s_t).q_values,
            q_t_selector=self.mask_padding(online(batch.s_t).q_values),
        )
        return errors


FACTORY = MethodFactory(DoubleQ)
