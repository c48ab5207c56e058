"""How much an algorithm can represent: its size, and the form of its value estimates."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from rl_regimes.schemas.base import Model, Text

Representation = Literal["scalar", "categorical", "quantile", "implicit_quantile", "other"]

DISTRIBUTIONAL = ("categorical", "quantile", "implicit_quantile")
COSTS = ("flops_per_action", "flops_per_update", "updates_per_step")


class Capacity(Model):
    """An algorithm's network size, value representation and computational cost.

    Every field is optional, because a missing figure is reported by the checker and is not a syntax error.
    """

    parameters: PositiveInt | None = None
    """The number of trainable parameters in the acting network, on the suite's task where it is largest."""
    representation: Representation | None = None
    """The form of the value estimate: `scalar`, `categorical`, `quantile`, `implicit_quantile` or `other`."""
    outputs_per_action: PositiveInt | None = None
    """The number of atoms, quantiles or quantile samples for each action, or 1 for a scalar value."""
    description: Text | None = None
    """A description of the value representation, which is required if `representation` is `other`."""
    flops_per_action: NonNegativeInt | None = None
    """The FLOPs needed to choose one action, counting 2 for each multiply-add of a matrix product or a convolution."""
    flops_per_update: NonNegativeInt | None = None
    """The FLOPs of one gradient update, including every forward pass over the batch and the backward pass."""
    updates_per_step: NonNegativeFloat | None = None
    """The number of gradient updates for each agent step, once learning has started."""

    def over(self, defaults: "Capacity") -> "Capacity":
        """Fill in the fields that are `None` from another capacity.

        Args:
            defaults: The capacity that supplies the missing fields.

        Returns:
            A new capacity. Where both state a field, this capacity's value is kept.
        """
        return defaults.model_copy(update=self.model_dump(exclude_none=True))

    def missing(self) -> list[str]:
        """List the fields that principle IV requires and that are `None` here.

        Returns:
            The missing names among `parameters`, `representation` and `outputs_per_action`. If the representation is
            `other`, `description` is required in place of `outputs_per_action`.
        """
        detail = "description" if self.representation == "other" else "outputs_per_action"
        return [name for name in ("parameters", "representation", detail) if getattr(self, name) is None]
