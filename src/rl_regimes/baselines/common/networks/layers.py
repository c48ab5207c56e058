"""The layers that the baselines share. Call them inside a Haiku transform."""

from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.common.networks import convolutions
from rl_regimes.baselines.common.networks.products import product
from rl_regimes.baselines.common.settings import Settings


class Prediction(NamedTuple):
    """A network's output for a batch of B observations."""

    q_values: Array
    """The value of each action, of shape `[B, A]`. The greedy policy takes their argmax."""
    distribution: Array | None = None
    """The return distribution in the layout that the loss needs: logits `[B, A, atoms]` or quantiles `[B, N, A]`."""
    taus: Array | None = None
    """The probability level of each quantile, of shape `[B, N]`."""


def _initializer(fan_in: int) -> hk.initializers.Initializer:
    """Return a uniform initialiser within 1/sqrt(fan-in), for weights and biases alike, as in the original DQN."""
    bound = fan_in**-0.5
    return hk.initializers.RandomUniform(-bound, bound)


class _Linear(hk.Module):
    """A layer with the parameter names and random draws of Haiku's `Linear`, which multiplies by `product`."""

    def __init__(self) -> None:
        super().__init__(name="linear")

    def __call__(self, inputs: Array, units: int, with_bias: bool) -> Array:
        init = _initializer(inputs.shape[-1])
        outputs = product(inputs, hk.get_parameter("w", (inputs.shape[-1], units), init=init))
        if not with_bias:
            return outputs
        return outputs + jnp.broadcast_to(hk.get_parameter("b", (units,), init=init), outputs.shape)


def dense(inputs: Array, units: int, *, shared_bias: bool = False) -> Array:
    """Apply a new linear layer, initialised as in the original DQN. Call this inside `Method.head`.

    Args:
        inputs: The inputs, of shape `[..., I]`.
        units: The number of outputs.
        shared_bias: Whether all outputs share one scalar bias.

    Returns:
        The outputs, of shape `[..., units]`, with no activation applied.
    """
    outputs = _Linear()(inputs, units, with_bias=not shared_bias)
    if not shared_bias:
        return outputs
    return outputs + hk.get_parameter("shared_bias", (), init=_initializer(inputs.shape[-1]))


def stream(features: Array, hidden_units: int, outputs: int, *, shared_bias: bool = False) -> Array:
    """Apply a new hidden layer with ReLU, and a new linear output layer. Call this inside `Method.head`.

    Args:
        features: The inputs, of shape `[..., F]`.
        hidden_units: The width of the hidden layer.
        outputs: The number of outputs.
        shared_bias: Whether all outputs share one scalar bias.

    Returns:
        The outputs, of shape `[..., outputs]`.
    """
    return dense(jax.nn.relu(dense(features, hidden_units)), outputs, shared_bias=shared_bias)


def torso(observations: Array, settings: Settings, *, bytes_are_pixels: bool) -> Array:
    """Compute features [B, F] from images [B, C, H, W] or, if there are no convolutions, from any observations."""
    scale = 1 / 255 if bytes_are_pixels else 1
    features = (
        _convolutions(observations, settings, scale) if settings.convolutions else observations * jnp.float32(scale)
    )
    features = features.reshape(len(features), -1)
    for units in settings.hidden_units[:-1]:
        features = jax.nn.relu(dense(features, units))
    return features


def _convolutions(frames: Array, settings: Settings, scale: float) -> Array:
    images, inputs = frames, frames.shape[1]
    for index, (channels, kernel, stride) in enumerate(settings.convolutions):
        init = _initializer(inputs * kernel**2)
        weights = hk.get_parameter(f"convolution_{index}_w", (kernel, kernel, inputs, channels), init=init)
        bias = hk.get_parameter(f"convolution_{index}_b", (1, 1, 1, channels), init=init)
        if index == 0:
            # Scaling the weights takes pixels to [0, 1] for far less work than scaling the pixels.
            images = convolutions.first_layer(images, weights * scale, bias, stride, settings.convolution_method)
        else:
            images = convolutions.layer(images, weights, bias, stride, settings.convolution_method)
        inputs = channels
    return images
