"""Convolutions for CPUs, as matrix products over blocks of stride x stride pixels.

On a CPU, XLA's own first layer takes 40% of an update, and its gradients of the later layers are slow. Images go a few
at a time, which keeps the products in the cache. The results equal XLA's, except for the order of float sums.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rl_regimes.baselines.common.networks.products import multiply

BLOCK = 4
"""The stride of the first layer, whose kernel is twice that."""
IMAGES_AT_A_TIME = 2
UNPADDED = (0, 0)


def suits_frames(frames: Array, weights: Array, stride: int) -> bool:
    count, _, height, width = frames.shape
    fits = count % IMAGES_AT_A_TIME == height % BLOCK == width % BLOCK == 0 and len(weights) / 2 == stride == BLOCK
    return fits and frames.dtype == jnp.uint8


def first_layer(frames: Array, weights: Array, bias: Array, dtype: Any) -> Array:
    """Convolve uint8 frames [B, C, H, W] with weights [8, 8, C, out] and apply ReLU: [B, H/4 - 1, W/4 - 1, out]."""
    channels, outputs = weights.shape[2:]
    by_corner = weights.reshape(2, BLOCK, 2, BLOCK, channels, outputs).transpose(0, 2, 4, 1, 3, 5)
    images: Array = _first_layer(_chunked(frames), by_corner.reshape(4, -1, outputs), bias, dtype)
    return images.reshape(len(frames), *images.shape[2:])


def _chunked(images: Array) -> Array:
    return images.reshape(-1, IMAGES_AT_A_TIME, *images.shape[1:])


def _blocks(frames: Array) -> Array:
    """Rearrange frames [B, C, H, W] into blocks of 4 x 4 pixels, [B, H/4, W/4, 16 C]."""
    count, channels, height, width = frames.shape
    rows, columns = height // BLOCK, width // BLOCK
    # Four pixels move as one word. The barrier stops XLA from undoing that.
    words = lax.bitcast_convert_type(frames.reshape(count, channels, rows, BLOCK, columns, BLOCK), jnp.uint32)
    words = lax.optimization_barrier(words.transpose(0, 2, 4, 1, 3))
    return lax.bitcast_convert_type(words, jnp.uint8).reshape(count, rows, columns, -1)


def _corners(grid: Array) -> list[Array]:
    """Return four views of the grid, one for each corner of every 2x2 window."""
    return [grid[:, :-1, :-1], grid[:, :-1, 1:], grid[:, 1:, :-1], grid[:, 1:, 1:]]


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def _first_layer(chunks: Array, by_corner: Array, bias: Array, dtype: Any) -> Array:
    matrix = jnp.concatenate(list(by_corner), axis=1)

    def forward(frames: Array) -> Array:
        blocks = _blocks(frames)
        products = multiply(blocks.reshape(-1, len(matrix)), matrix, dtype)
        shares = _corners(products.reshape(*blocks.shape[:3], 4, -1))
        return jax.nn.relu(sum((share[..., corner, :] for corner, share in enumerate(shares)), bias))

    images: Array = lax.map(forward, chunks)
    return images


def _first_forward(chunks: Array, by_corner: Array, bias: Array, dtype: Any) -> tuple[Array, tuple[Array, Array]]:
    images = _first_layer(chunks, by_corner, bias, dtype)
    return images, (chunks, images)


def _first_backward(dtype: Any, residuals: tuple[Array, Array], gradients: Array) -> tuple[None, Array, Array]:
    """Return the gradients of the weights and the bias. The frames need none."""
    outputs, patch_size = gradients.shape[-1], 4 * residuals[0].shape[2] * BLOCK**2

    def add(totals: tuple[Array, Array], chunk: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array], None]:
        frames, images, gradient = chunk
        gradient = jnp.where(images > 0, gradient, 0).reshape(-1, outputs)
        patches = jnp.concatenate(_corners(_blocks(frames)), axis=-1).reshape(-1, patch_size)
        return (totals[0] + multiply(gradient.T, patches, dtype), totals[1] + gradient.sum(axis=0)), None

    (weights, bias), _ = lax.scan(add, (jnp.zeros((outputs, patch_size)), jnp.zeros(outputs)), (*residuals, gradients))
    return None, weights.T.reshape(4, -1, outputs), bias.reshape(1, 1, 1, -1)


_first_layer.defvjp(_first_forward, _first_backward)


def direct(images: Array, weights: Array, stride: int) -> Array:
    return lax.conv_general_dilated(images, weights, (stride, stride), "VALID", None, None, ("NHWC", "HWIO", "NHWC"))


def suits_images(images: Array, weights: Array, stride: int) -> bool:
    count, height, width, _ = images.shape
    return count % IMAGES_AT_A_TIME == len(weights) % stride == height % stride == width % stride == 0


def patches(images: Array, kernel: int, stride: int) -> Array:
    """Return the patch of images [B, H, W, C] that each output depends on, as [B, H', W', K K C]."""
    rows, columns = (side - kernel + 1 for side in images.shape[1:3])
    return jnp.concatenate(
        [
            images[:, top : top + rows : stride, left : left + columns : stride]
            for top in range(kernel)
            for left in range(kernel)
        ],
        axis=-1,
    )


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def later_layer(images: Array, weights: Array, stride: int, dtype: Any) -> Array:
    """Convolve images [B, H, W, C] as XLA does, but with faster gradients."""
    if dtype == jnp.float32:
        return direct(images, weights, stride)
    # On a CPU, XLA would convolve in float32.
    return multiply(patches(images, len(weights), stride), weights.reshape(-1, weights.shape[-1]), dtype)


def _later_forward(images: Array, weights: Array, stride: int, dtype: Any) -> tuple[Array, tuple[Array, Array]]:
    return later_layer(images, weights, stride, dtype), (images, weights)


def _later_backward(stride: int, dtype: Any, residuals: tuple[Array, Array], gradients: Array) -> tuple[Array, Array]:
    images, weights = residuals
    (kernel, _, channels, outputs), (_, rows, columns, _) = weights.shape, gradients.shape
    span = kernel // stride
    offsets = [(down, right) for down in range(span) for right in range(span)]
    margins = [(offset, span - 1 - offset) for offset in range(span)]
    matrix = weights.reshape(span, stride, span, stride, channels, outputs).transpose(5, 0, 2, 1, 3, 4)
    matrix = matrix.reshape(outputs, -1)

    def add(total: Array, chunk: tuple[Array, Array]) -> tuple[Array, Array]:
        images, gradient = chunk
        count, height, width, _ = images.shape
        blocks = images.reshape(count, height // stride, stride, width // stride, -1).swapaxes(2, 3)
        patches = jnp.stack([blocks[:, down : down + rows, right : right + columns] for down, right in offsets], 3)
        gradient = gradient.reshape(-1, outputs)
        shares = multiply(gradient, matrix, dtype).reshape(patches.shape)
        image_gradients = sum(
            jnp.pad(shares[:, :, :, index], (UNPADDED, margins[down], margins[right], UNPADDED, UNPADDED))
            for index, (down, right) in enumerate(offsets)
        )
        total += multiply(gradient.T, patches.reshape(len(gradient), -1), dtype)
        return total, jnp.swapaxes(image_gradients, 2, 3).reshape(images.shape)

    total, image_gradients = lax.scan(add, jnp.zeros_like(matrix), (_chunked(images), _chunked(gradients)))
    total = total.reshape(outputs, span, span, stride, stride, channels).transpose(1, 3, 2, 4, 5, 0)
    return image_gradients.reshape(images.shape), total.reshape(weights.shape)


later_layer.defvjp(_later_forward, _later_backward)
