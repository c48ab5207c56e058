"""The built-in networks' capacity by plain arithmetic, so that checking a submission needs no JAX.

Tests check these figures against the real networks.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

from rl_regimes.baselines.common.settings import Preset, preset_for, shared_defaults
from rl_regimes.plugins import Capacity, Regime, TaskSpec
from rl_regimes.schemas.definitions.capacity import Representation

BACKWARD_IN_FORWARD_PASSES = 2
"""The usual convention: one product for the weights' gradient and one for the inputs'."""

_REPRESENTATIONS: dict[str, Representation] = {"c51": "categorical", "qr-dqn": "quantile", "iqn": "implicit_quantile"}


class _Heads(NamedTuple):
    """The sizes of the distributional heads, repeated from the algorithms' files because those import JAX."""

    atoms: int
    quantiles: int
    samples: int
    cosine_features: int


_HEADS: dict[Preset, _Heads] = {
    "atari-100k": _Heads(atoms=51, quantiles=201, samples=64, cosine_features=64),
    "atari-200m": _Heads(atoms=51, quantiles=201, samples=64, cosine_features=64),
    "control": _Heads(atoms=51, quantiles=16, samples=8, cosine_features=16),
    "minatar": _Heads(atoms=51, quantiles=51, samples=8, cosine_features=32),
}


class _Layer(NamedTuple):
    inputs: int
    outputs: int
    uses: int = 1
    """How often the layer is applied for one observation: a convolution's positions, or IQN's samples."""


def standard_capacity(algorithm: str, regime: Regime, task: TaskSpec) -> Capacity:
    preset = preset_for(regime)
    settings, heads = shared_defaults(regime) | regime.settings_of(algorithm), _HEADS[preset]
    *torso_units, head_units = settings["hidden_units"]
    representation = _REPRESENTATIONS.get(algorithm, "scalar")
    outputs = {
        "c51": settings.get("atoms", heads.atoms),
        "qr-dqn": settings.get("quantiles", heads.quantiles),
        "iqn": settings.get("quantiles", heads.samples),
    }.get(algorithm, 1)

    layers, features = _convolutions(task.observation_shape, settings["convolutions"])
    layers += _dense(features, *torso_units)
    features = (features, *torso_units)[-1]
    if algorithm == "iqn":
        cosines = settings.get("cosine_features", heads.cosine_features)
        layers += _dense(cosines, features, head_units, task.actions, uses=outputs)
    else:
        layers += _dense(features, head_units, task.actions * outputs)
    if algorithm == "dueling":
        layers += _dense(features, head_units, 1)

    parameters = sum((layer.inputs + 1) * layer.outputs for layer in layers)
    tuned = algorithm in ("double-q", "prioritized") and preset == "atari-200m"
    if representation == "scalar" and settings.get("shared_bias", tuned):
        parameters -= task.actions - 1  # One bias is shared by all actions.
    flops = 2 * sum(map(prod, layers))
    if algorithm == "c51":
        flops += 2 * task.actions * outputs  # The mean of each action's distribution.
    # A third pass picks the next action: IQN's on fresh samples, Double-Q's where there is a target network.
    doubled = algorithm in ("double-q", "dueling", "prioritized") and settings["target_sync_updates"] > 1
    passes = (3 if doubled or algorithm == "iqn" else 2) + BACKWARD_IN_FORWARD_PASSES
    return Capacity(
        parameters=parameters,
        representation=representation,
        outputs_per_action=outputs,
        flops_per_action=flops,
        flops_per_update=settings["batch_size"] * passes * flops,
        updates_per_step=settings.get("updates_at_a_time", 1) / settings["update_every_steps"],
    )


def _dense(*widths: int, uses: int = 1) -> list[_Layer]:
    return [_Layer(inputs, outputs, uses) for inputs, outputs in pairwise(widths)]


def _convolutions(shape: Sequence[int], convolutions: Sequence[Sequence[int]]) -> tuple[list[_Layer], int]:
    """Return the convolutions as layers, and the number of features that they output."""
    layers = []
    for channels, kernel, stride in convolutions:
        inputs, *sides = shape
        sides = [(side - kernel) // stride + 1 for side in sides]
        layers.append(_Layer(inputs * kernel**2, channels, prod(sides)))
        shape = channels, *sides
    return layers, prod(shape)
