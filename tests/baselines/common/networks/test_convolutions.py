"""Every way to convolve gives the values and gradients of XLA's own."""

import jax
import numpy as np
import pytest

from rl_regimes.baselines.common.networks import block_convolution, convolutions, small_convolution

METHODS = ["blocks", "patches"]


def reference(images, weights, bias, stride):
    sums = jax.lax.conv_general_dilated(images, weights, (stride,) * 2, "VALID", None, None, ("NHWC", "HWIO", "NHWC"))
    return jax.nn.relu(sums + bias)


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype("f")


def assert_same(ours, theirs, *arguments):
    def with_gradients(function):
        values, pullback = jax.vjp(function, *arguments)
        return values, *pullback(normal(*values.shape))

    with jax.default_matmul_precision("highest"):
        found, expected = (jax.jit(with_gradients, static_argnums=0)(each) for each in (ours, theirs))
    assert 0.2 < np.mean(expected[0] > 0) < 0.8  # The ReLU is both on and off.
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(each, wanted, atol=1e-5 * np.abs(wanted).max())


@pytest.mark.parametrize("method", METHODS)
def test_the_first_layer(method):
    frames = np.random.default_rng(0).integers(256, size=(6, 4, 84, 20), dtype=np.uint8)
    weights = normal(8, 8, 4, 32) / 255
    assert block_convolution.suits_frames(frames, weights, 4)
    assert_same(
        lambda weights, bias: convolutions.first_layer(frames, weights, bias, 4, method),
        lambda weights, bias: reference(frames.transpose(0, 2, 3, 1).astype("f"), weights, bias, 4),
        weights,
        normal(1, 1, 1, 32),
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("shape", "kernel", "stride"), [((6, 20, 8, 5), 4, 2), ((4, 9, 6, 7), 3, 1), ((3, 9, 7, 2), 5, 2)]
)
def test_later_layers(method, shape, kernel, stride):
    assert_same(
        lambda *arguments: convolutions.layer(*arguments, stride, method),
        lambda *arguments: reference(*arguments, stride),
        normal(*shape),
        normal(kernel, kernel, shape[-1], 6),
        normal(1, 1, 1, 6),
    )


@pytest.mark.parametrize(("shape", "kernel"), [((5, 4, 10, 10), 3), ((1, 7, 6, 9), 2), ((2, 3, 5, 4), 1)])
def test_the_first_layer_of_small_images(shape, kernel):
    assert small_convolution.suits_frames(shape, kernel, stride=1)
    assert_same(
        lambda *arguments: convolutions.first_layer(*arguments, 1, "blocks"),
        lambda frames, weights, bias: reference(frames.transpose(0, 2, 3, 1), weights, bias, 1),
        normal(*shape),
        normal(kernel, kernel, shape[1], 6),
        normal(1, 1, 1, 6),
    )
