"""The ways to compute a convolution. They differ only in speed, and in the order of float sums."""

import jax
import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.common.arithmetic import on_a_cpu
from rl_regimes.baselines.common.networks import block_convolution as blocks
from rl_regimes.baselines.common.networks import small_convolution as small
from rl_regimes.baselines.common.networks.products import operand_type, product


def chosen_method(method: str) -> str:
    """Resolve "auto". Under "blocks", each layer uses the fast CPU product that suits its shape, or else XLA's own."""
    return method if method != "auto" else "blocks" if on_a_cpu() else "direct"


def first_layer(frames: Array, weights: Array, bias: Array, stride: int, method: str) -> Array:
    """Apply a convolution and ReLU as `layer` does, but to observations [B, C, H, W]."""
    if chosen_method(method) == "blocks" and blocks.suits_frames(frames, weights, stride):
        return blocks.first_layer(frames, weights, bias, operand_type())
    if chosen_method(method) == "blocks" and small.suits_frames(frames.shape, len(weights), stride):
        return small.first_layer(frames, weights, bias)
    images = frames.transpose(0, 2, 3, 1).astype(jnp.float32)
    return layer(images, weights, bias, stride, "patches" if method == "patches" else "direct")


def layer(images: Array, weights: Array, bias: Array, stride: int, method: str) -> Array:
    """Convolve images [B, H, W, C] with weights [K, K, C, out], with no padding, and apply ReLU."""
    dtype = operand_type()
    if chosen_method(method) == "blocks" and blocks.suits_images(images, weights, stride):
        sums = blocks.later_layer(images, weights, stride, dtype)
    elif method == "patches" or (dtype == jnp.bfloat16 and on_a_cpu()):  # There XLA would convolve in float32.
        sums = product(blocks.patches(images, len(weights), stride), weights.reshape(-1, weights.shape[-1]))
    else:
        sums = blocks.direct(images.astype(dtype), weights.astype(dtype), stride).astype(jnp.float32)
    return jax.nn.relu(sums + bias)
