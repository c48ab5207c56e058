"""Rainbow: Hessel et al. 2018, "Rainbow: combining improvements in deep reinforcement learning".

Rainbow is C51 with noisy dueling streams, a double target and prioritized replay. The learner supplies n-step returns.
DER and OTR change only its settings. The README gives their sources, and the departures from the papers.
"""

from functools import partial
from typing import Annotated, Any

import jax
import rlax
from jax import Array
from pydantic import Field, PositiveFloat

from rl_regimes.baselines.parts import (
    C51,
    Batch,
    C51Settings,
    Losses,
    MethodFactory,
    Network,
    Prediction,
    PrioritySettings,
    ProportionalSampler,
    Replay,
    combine,
    stream,
)
from rl_regimes_rainbow.noisy import noisy_dense


class RainbowSettings(PrioritySettings, C51Settings):
    noisy: bool = True
    """Whether to explore by noisy layers. If so, final_epsilon and epsilon_decay_steps are not used."""
    first_noise: PositiveFloat = 0.1
    """The paper's sigma_0: a noisy layer's standard deviations start at this over the square root of its fan-in."""
    dueling: bool = True
    """Whether to sum a value stream and an advantage stream, atom by atom."""
    double: bool = True
    """Whether the online network picks the next action."""
    last_importance_exponent: Annotated[float, Field(ge=0, le=1)] = 1.0
    """The importance exponent, beta, at the end of the regime's budget."""

    @property
    def epsilon_greedy(self) -> bool:
        return not self.noisy


def presets(*, everywhere: dict[str, Any], on_atari: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return an algorithm's `defaults`. They are equal in every Atari regime, so that only the budget differs."""
    everywhere = {"priority_exponent": 0.5, "n_step": 3} | everywhere
    atari = ATARI | everywhere | on_atari
    control = {**C51.defaults["control"], **everywhere}
    minatar = {**C51.defaults["minatar"], "learning_rate": 1e-4, **everywhere}  # As in "Revisiting Rainbow".
    return {"atari-100k": atari, "atari-200m": atari, "control": control, "minatar": minatar}


ATARI = {
    "optimizer": "adam",
    "learning_rate": 6.25e-5,
    "optimizer_epsilon": 1.5e-4,
    "max_gradient_norm": 10.0,
    "learning_starts_steps": 20_000,
    "update_every_steps": 4,
    "target_sync_updates": 2_000,  # 32,000 frames.
    # For noisy = false.
    "final_epsilon": 0.01,
    "epsilon_decay_steps": 62_500,
}


class Rainbow(C51[RainbowSettings]):
    settings_model = RainbowSettings
    defaults = presets(everywhere={}, on_atari={})

    def head(self, features: Array, actions: int) -> Prediction:
        logits = self.logits(features, actions)
        if self.settings.dueling:
            logits = combine(value=self.logits(features, 1), advantages=logits, baseline="mean")
        return self.prediction(logits)

    def logits(self, features: Array, rows: int) -> Array:
        """Apply one stream, and return logits [B, rows, atoms]."""
        outputs = rows * self.settings.atoms
        if self.settings.noisy:
            layer = partial(noisy_dense, first_noise=self.settings.first_noise)
            logits = layer(jax.nn.relu(layer(features, self.head_units)), outputs)
        else:
            logits = stream(features, self.head_units, outputs)
        return logits.reshape(len(features), rows, self.settings.atoms)

    def loss(self, online: Network, target: Network, batch: Batch) -> Losses:
        """Compute C51's loss, with the next action chosen by the online network. The loss is also the priority."""
        if not self.settings.double:
            return super().loss(online, target, batch)
        learning = partial(rlax.categorical_double_q_learning, q_atoms_tm1=self.support, q_atoms_t=self.support)
        losses = jax.vmap(learning)(
            q_logits_tm1=online(batch.s_tm1).distribution,
            a_tm1=batch.a_tm1,
            r_t=batch.r_t,
            discount_t=batch.discount_t,
            q_logits_t=target(batch.s_t).distribution,
            q_t_selector=online(batch.s_t).q_values,
        )
        return Losses(losses, losses)

    def sampler(self, replay: Replay) -> ProportionalSampler:
        return ProportionalSampler(
            replay,
            priority_exponent=self.settings.priority_exponent,
            first_importance_exponent=self.settings.first_importance_exponent,
            last_importance_exponent=self.settings.last_importance_exponent,
            uniform_probability=self.settings.uniform_probability,
        )


class DER(Rainbow):
    """van Hasselt et al. 2019, "When to use parametric models in reinforcement learning?"."""

    defaults = presets(
        everywhere={"n_step": 20},
        on_atari={
            "convolutions": ((32, 5, 5), (64, 5, 5)),
            "hidden_units": (256,),
            "learning_rate": 1e-4,
            "learning_starts_steps": 1_600,
            "update_every_steps": 1,
        },
    )


class OTR(Rainbow):
    """Kielak 2020, "Do recent advancements in model-based deep reinforcement learning really improve data efficiency?".

    The settings follow Dopamine, whose Rainbow has only C51, n-step returns and priorities.
    """

    defaults = presets(
        everywhere={
            "updates_at_a_time": 8,
            "noisy": False,
            "dueling": False,
            "double": False,
            "first_importance_exponent": 0.5,
            "last_importance_exponent": 0.5,
        },
        on_atari={
            "update_every_steps": 1,
            "target_sync_updates": 4_000,  # 500 steps.
            "epsilon_decay_steps": 50_000,
            "max_gradient_norm": 0.0,
        },
    )


FACTORIES = {"rainbow": MethodFactory(Rainbow), "der": MethodFactory(DER), "otr": MethodFactory(OTR)}
