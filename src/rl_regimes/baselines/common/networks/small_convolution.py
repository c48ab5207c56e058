"""The first convolution of small images, such as MinAtar's, on a CPU: one matrix product over pairs of outputs.

XLA's own takes four times as long there. Two outputs side by side share most of their pixels, so pairing them makes
the patches a third smaller, and the product wide enough to fill a core's registers.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax

from rl_regimes.baselines.common.networks.products import operand_type, product

MOST_PIXELS = 32 * 32
"""The largest image for this method. The patches of larger images would not stay in the cache."""
PAIR = 2


def suits_frames(shape: Sequence[int], kernel: int, stride: int) -> bool:
    height, width = shape[-2:]
    return stride == 1 and height * width <= MOST_PIXELS and (width - kernel + 1) % PAIR == 0


def first_layer(frames: Array, weights: Array, bias: Array) -> Array:
    """Convolve frames [B, C, H, W] with weights [K, K, C, out] and apply ReLU: [B, H - K + 1, W - K + 1, out]."""
    kernel, outputs = len(weights), weights.shape[-1]
    patches = _patches(frames, kernel)
    shifted = [jnp.pad(weights, ((0, 0), (left, PAIR - 1 - left), (0, 0), (0, 0))) for left in range(PAIR)]
    matrix = jnp.concatenate([jnp.stack(shifted, axis=3).reshape(-1, PAIR * outputs), jnp.tile(bias[0, 0], (1, PAIR))])
    multiply = _tall_product if operand_type() == jnp.float32 else product
    sums = multiply(patches.reshape(-1, len(matrix)), matrix).reshape(*patches.shape[:3], -1)
    return jax.nn.relu(sums).transpose(2, 0, 1, 3).reshape(len(frames), len(patches), -1, outputs)


def _patches(frames: Array, kernel: int) -> Array:
    """Return the pixels that each pair of outputs depends on, and a 1 for the bias: [H', W' / 2, B, K (K + 1) C + 1].

    The batch comes after the position, so that the next layer's transpositions are of small tiles.
    """
    count, channels, height, width = frames.shape
    rows, pairs, span = height - kernel + 1, (width - kernel + 1) // PAIR, (kernel + PAIR - 1) * channels
    lines = frames.transpose(2, 0, 3, 1).reshape(height, count, -1).astype(jnp.float32)
    starts = [pair * PAIR * channels for pair in range(pairs)]
    strips = jnp.stack([lines[..., start : start + span] for start in starts], axis=1)
    ones = jnp.ones((rows, pairs, count, 1))
    return jnp.concatenate([*(strips[top : top + rows] for top in range(kernel)), ones], axis=-1)


@jax.custom_jvp
def _tall_product(patches: Array, matrix: Array) -> Array:
    """A product whose gradient transposes the sums' gradient, and not the patches, which are wider."""
    return patches @ matrix


@_tall_product.defjvp
def _tall_tangent(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (patches, matrix), (d_patches, d_matrix) = primals, tangents
    by_matrix = lax.optimization_barrier(jnp.einsum("ok,pk->op", lax.optimization_barrier(d_matrix.T), patches)).T
    return patches @ matrix, d_patches @ matrix + by_matrix
