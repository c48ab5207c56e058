"""A layer's matrix product: in bfloat16 if the network is traced at that precision, and laid out to suit a CPU."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rl_regimes.baselines.common.arithmetic import on_a_cpu

LARGE_WEIGHTS = 2**16
"""With fewer weights than this, a product stays in a core's cache, and its layout does not matter."""


def operand_type() -> Any:
    """Return the type that a product's inputs are rounded to. Weights, sums and everything else stay float32."""
    return jnp.bfloat16 if jax.config.values["jax_default_matmul_precision"] == "bfloat16" else jnp.float32


def multiply(left: Array, right: Array, dtype: Any) -> Array:
    """Return `left @ right` in float32, with both rounded to `dtype` first."""
    return jnp.matmul(left.astype(dtype), right.astype(dtype), preferred_element_type=jnp.float32)


def product(inputs: Array, weights: Array) -> Array:
    """Multiply inputs [..., I] by weights [I, O]."""
    rows = inputs.reshape(-1, len(weights))
    if operand_type() == jnp.bfloat16:
        outputs = _in_bfloat16(rows.astype(jnp.float32), weights)
    elif on_a_cpu() and weights.size >= LARGE_WEIGHTS and len(rows) < weights.shape[1]:
        outputs = _with_upright_weights(rows.astype(jnp.float32), weights)
    else:
        outputs = rows @ weights
    return outputs.reshape(*inputs.shape[:-1], -1)


@jax.custom_vjp
def _in_bfloat16(rows: Array, weights: Array) -> Array:
    """Multiply in bfloat16. Without a custom gradient, the two products of the backward pass would be in float32."""
    return multiply(rows, weights, jnp.bfloat16)


def _bfloat16_forward(rows: Array, weights: Array) -> tuple[Array, tuple[Array, Array]]:
    return _in_bfloat16(rows, weights), (rows.astype(jnp.bfloat16), weights.astype(jnp.bfloat16))


def _bfloat16_backward(residuals: tuple[Array, Array], gradients: Array) -> tuple[Array, Array]:
    rows, weights = residuals
    return multiply(gradients, weights.T, jnp.bfloat16), multiply(rows.T, gradients, jnp.bfloat16)


_in_bfloat16.defvjp(_bfloat16_forward, _bfloat16_backward)


@jax.custom_jvp
def _with_upright_weights(rows: Array, weights: Array) -> Array:
    """A product whose gradient transposes the few rows, and never the many weights.

    On a CPU, a product with a transposed factor takes twice as long. The barriers keep XLA from folding the
    transpositions back into the products.
    """
    return rows @ weights


@_with_upright_weights.defjvp
def _upright_tangent(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """JAX transposes these two terms into `weights @ gradients.T` and `rows.T @ gradients`."""
    (rows, weights), (d_rows, d_weights) = primals, tangents
    by_rows = lax.optimization_barrier(jnp.einsum("io,ib->ob", weights, lax.optimization_barrier(d_rows.T))).T
    by_weights = jnp.einsum("ib,io->bo", lax.optimization_barrier(rows.T), d_weights)
    return rows @ weights, by_rows + by_weights
