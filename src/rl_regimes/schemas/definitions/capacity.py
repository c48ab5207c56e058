"""How much an algorithm can represent: its size, and the form of its value estimates."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from rl_regimes.schemas.base import Model, Text

Representation = Literal["scalar", "categorical", "quantile", "implicit_quantile", "other"]

DISTRIBUTIONAL = ("categorical", "quantile", "implicit_quantile")
COSTS = ("flops_per_action", "flops_per_update", "updates_per_step")


class Capacity(Model):
    """Every field may be absent, because a missing fact is a finding and not a syntax error."""

    parameters: PositiveInt | None = None
    """Trainable parameters of the acting network, on the suite's task with the most actions."""
    representation: Representation | None = None
    """The form of the value estimate."""
    outputs_per_action: PositiveInt | None = None
    """Atoms, quantiles or quantile samples for each action; 1 for a scalar."""
    description: Text | None = None
    """What the representation is, when it is `other`."""
    flops_per_action: NonNegativeInt | None = None
    """Operations to choose one action: 2 for each multiply-add of a matrix product or a convolution."""
    flops_per_update: NonNegativeInt | None = None
    """The same count for one gradient update: every forward pass over the batch, and the backward pass."""
    updates_per_step: NonNegativeFloat | None = None
    """Gradient updates for each agent step, once learning has started."""

    def over(self, defaults: "Capacity") -> "Capacity":
        """These figures, with `defaults` where they are silent."""
        return defaults.model_copy(update=self.model_dump(exclude_none=True))

    def missing(self) -> list[str]:
        """The fields that principle IV asks for and this lacks."""
        detail = "description" if self.representation == "other" else "outputs_per_action"
        return [name for name in ("parameters", "representation", detail) if getattr(self, name) is None]
