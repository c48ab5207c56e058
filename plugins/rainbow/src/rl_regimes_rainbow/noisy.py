"""Noisy layers: Fortunato et al. 2018, "Noisy networks for exploration", with factorised noise."""

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.parts import dense


def noisy_dense(inputs: Array, units: int, *, first_noise: float) -> Array:
    """A dense layer with weights mu + sigma * f(e_in) f(e_out)^T and biases mu + sigma * f(e_out).

    f(e) = sign(e) sqrt(|e|), of normal draws that are new in each call and shared by the batch [B, F].
    """
    fan_in = inputs.shape[-1]
    first_sigma = hk.initializers.Constant(first_noise / fan_in**0.5)
    sigma = hk.Linear(units, w_init=first_sigma, b_init=first_sigma, name="sigma")
    # The input and output noise come from one draw, since each draw is slow to compile.
    draws = jax.random.normal(hk.next_rng_key(), (1, fan_in + units))
    noise_in, noise_out = jnp.split(jnp.sign(draws) * jnp.sqrt(jnp.abs(draws)), [fan_in], axis=1)
    deviation: Array = sigma(inputs * noise_in) * noise_out
    return dense(inputs, units) + deviation
