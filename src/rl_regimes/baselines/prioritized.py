"""Prioritized replay, the proportional variant: Schaul et al. 2016, "Prioritized experience replay".

Departures: draws are independent, not stratified, and a small chance of a uniform draw takes the place
of a constant added to each priority. Priorities are absolute TD errors, unclipped. As in dqn_zoo, weights
are normalised by the batch's largest; but they multiply the Huber loss, where dqn_zoo clips the weighted
error. The importance exponent rises over the regime's budget.
"""

from typing import TypeVar

from rl_regimes.baselines.common.factory import MethodFactory
from rl_regimes.baselines.common.replay import Replay
from rl_regimes.baselines.common.sampling import ProportionalSampler
from rl_regimes.baselines.common.settings import Settings
from rl_regimes.baselines.double_q import TUNED, DoubleQ
from rl_regimes.baselines.dqn import DQNSettings
from rl_regimes.schemas.definitions.regime import Probability


class PrioritySettings(Settings):
    """The settings of the learner and of prioritized sampling. Inherit from this beside the settings of any head."""

    priority_exponent: Probability = 0.6
    """The paper's alpha: 0 samples uniformly, and 1 in proportion to the error."""
    first_importance_exponent: Probability = 0.4
    """The paper's beta when learning starts. It rises to 1 at the end of the regime's budget."""
    uniform_probability: Probability = 1e-3
    """The chance that a draw ignores priorities, so that no transition is starved."""


class PrioritizedSettings(PrioritySettings, DQNSettings):
    """The settings of `Prioritized`: those of `PrioritySettings` and `DQNSettings` together."""


S = TypeVar("S", bound=PrioritizedSettings)


class Prioritized(DoubleQ[S]):
    """Prioritized replay (Schaul et al. 2016): `DoubleQ`, with transitions sampled by the size of their TD errors."""

    settings_model = PrioritizedSettings
    defaults = {
        "atari-200m": TUNED | {"learning_rate": 6.25e-5, "optimizer_epsilon": 0.01 / 32**2 / 16},
        "minatar-100k": {"learning_rate": 3e-4},
    }

    def sampler(self, replay: Replay) -> ProportionalSampler:
        """Build the prioritized sampler.

        Args:
            replay: The layout of the replay memory.

        Returns:
            A `ProportionalSampler` with the exponents from the settings.
        """
        return ProportionalSampler(
            replay,
            priority_exponent=self.settings.priority_exponent,
            first_importance_exponent=self.settings.first_importance_exponent,
            uniform_probability=self.settings.uniform_probability,
        )


FACTORY = MethodFactory(Prioritized)
