"""C51: Bellemare et al. 2017, "A distributional perspective on reinforcement learning"."""

from functools import partial
from typing import Annotated, ClassVar, TypeVar

import jax
import jax.numpy as jnp
import rlax
from jax import Array
from pydantic import Field, PositiveFloat

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.method import Losses, Method, Network
from rl_regimes.baselines.common.networks.layers import Prediction, stream
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.common.settings import DISTRIBUTIONAL_200M, Settings
from rl_regimes.schemas.definitions.capacity import Representation


class C51Settings(Settings):
    """The settings of `C51`: those of the learner, and the support of the return distribution."""

    atoms: Annotated[int, Field(ge=2)] = 51
    """The number of evenly spaced points in the fixed support."""
    max_value: PositiveFloat = 10.0
    """The support spans -max_value to max_value."""


S = TypeVar("S", bound=C51Settings)


class C51(Method[S]):
    """C51 (Bellemare et al. 2017), which learns a categorical distribution of returns on a fixed support."""

    settings_model = C51Settings
    defaults = {
        "atari-200m": DISTRIBUTIONAL_200M,
        # A reward of 1 or -1 at every step, discounted by 0.99, sums to 100 at most.
        "control": {"max_value": 100.0},
        # The quickest scoring is Space Invaders', at one shot in 5 steps, which discounts to about 20.
        # The rate stays 2.5e-4, as in C51's paper. At Rainbow's 1e-4, C51 hardly learns Seaquest.
        "minatar": {"max_value": 20.0},
        "minatar-100k": {"learning_rate": 1e-3},
    }
    representation: ClassVar[Representation] = "categorical"
    """A categorical distribution over the support."""

    @property
    def outputs_per_action(self) -> int:
        """The number of atoms."""
        return self.settings.atoms

    @property
    def support(self) -> Array:
        """The return that each atom stands for, of shape `[atoms]`."""
        return jnp.linspace(-self.settings.max_value, self.settings.max_value, self.settings.atoms)

    def head(self, features: Array, actions: int) -> Prediction:
        """Predict each action's return distribution.

        Args:
            features: The torso's output, of shape `[B, F]`.
            actions: The number of actions, A.

        Returns:
            Q-values `[B, A]`, with logits `[B, A, atoms]` as the distribution.
        """
        logits = stream(features, self.head_units, actions * self.settings.atoms)
        return self.prediction(logits.reshape(len(features), actions, self.settings.atoms))

    def prediction(self, logits: Array) -> Prediction:
        """Make a `Prediction` from logits over the support.

        Args:
            logits: The logits, of shape `[B, A, atoms]`.

        Returns:
            The mean of each distribution as Q-values `[B, A]`, with the logits as the distribution.
        """
        return Prediction(jax.nn.softmax(logits) @ self.support, logits)

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute the cross-entropy to the target distribution, projected onto the support (algorithm 1).

        Args:
            online: The network that is being trained.
            target: The target network.
            batch: B transitions.

        Returns:
            The cross-entropies `[B]`, as both the loss and the error.
        """
        logits_t = target(batch.s_t).distribution
        assert logits_t is not None
        # RLax's double form takes the values that choose the next action separately, so padding can be masked.
        learning = partial(rlax.categorical_double_q_learning, q_atoms_tm1=self.support, q_atoms_t=self.support)
        losses = jax.vmap(learning)(
            q_logits_tm1=online(batch.s_tm1).distribution,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            q_logits_t=logits_t,
            q_t_selector=self.mask_padding(jax.nn.softmax(logits_t) @ self.support),
        )
        return Losses(losses, losses)


FACTORY = MethodFactory(C51)
