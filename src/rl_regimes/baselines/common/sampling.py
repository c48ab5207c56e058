"""How transitions are drawn from the replay memory: uniformly, or in proportion to their priority."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.common.replay import Memory, Replay


class Sampler(Protocol):
    """Pure functions over a state of its own choosing."""

    def start(self) -> Any: ...

    def admit(self, state: Any, before: Memory, after: Memory) -> Any:
        """Take note of one step added to the memory."""

    def draw(self, state: Any, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        """Transitions [size] and their loss weights. `progress` goes from 0 to 1 as learning does."""

    def revise(self, state: Any, transitions: Array, errors: Array) -> Any:
        """Take note of the errors that an update found."""


@dataclass(frozen=True)
class UniformSampler:
    replay: Replay

    def start(self) -> None:
        return None

    def admit(self, state: None, before: Memory, after: Memory) -> None:
        return None

    def draw(self, state: None, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        return _uniform(jax.random.bits(key, (size,), jnp.uint32), *self.replay.span(memory)), jnp.ones(size)

    def revise(self, state: None, transitions: Array, errors: Array) -> None:
        return None


def _uniform(bits: Array, first: Array, end: Array) -> Array:
    """Integers from 32 random bits each. Among a million, chances differ by 1 part in 4,000 at most."""
    return first + (bits % (end - first).astype(jnp.uint32)).astype(jnp.int32)


class Priorities(NamedTuple):
    levels: tuple[Array, ...]
    """A sum tree, top level first, each [nodes, FANOUT]. The leaves hold priority ** exponent."""
    largest: Array
    """The largest priority yet seen, which a new transition gets."""


FANOUT = 16


@dataclass(frozen=True)
class ProportionalSampler:
    """Schaul et al. 2016, eq. 1 and section 3.4, in time logarithmic in the memory's size."""

    replay: Replay
    priority_exponent: float
    first_importance_exponent: float
    uniform_probability: float
    last_importance_exponent: float = 1.0

    def start(self) -> Priorities:
        nodes = [-(-self.replay.capacity // FANOUT)]
        while nodes[-1] > 1:
            nodes.append(-(-nodes[-1] // FANOUT))
        return Priorities(tuple(jnp.zeros((count, FANOUT)) for count in reversed(nodes)), jnp.float32(1))

    def admit(self, state: Priorities, before: Memory, after: Memory) -> Priorities:
        first, end = self.replay.span(after)
        maybe_expired = before.oldest + jnp.arange(self.replay.stack + 1)
        # What has not expired stands in for the newly complete transition, to keep the shapes fixed.
        changed = jnp.append(jnp.where(maybe_expired < first, maybe_expired, end - 1), end - 1)
        return self._set(state, changed, jnp.where(changed >= first, state.largest**self.priority_exponent, 0))

    def draw(self, state: Priorities, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        bits = jax.random.bits(key, (len(state.levels) + 2, size), jnp.uint32)
        chances = ((bits >> 8) + 1) / 2**24  # In (0, 1].
        slots = jnp.zeros(size, jnp.int32)
        for level, chance in zip(state.levels, chances, strict=False):
            children = level[slots]
            # Masking the running sum keeps rounding from ever choosing an empty child.
            reach = jnp.where(children > 0, jnp.cumsum(children, axis=1), 0)
            slots = slots * FANOUT + jnp.argmax(reach >= (chance * reach.max(axis=1))[:, None], axis=1)

        first, end = self.replay.span(memory)
        uniform_probability = jnp.where(state.levels[0].sum() > 0, self.uniform_probability, 1)
        uniform = _uniform(bits[-1], first, end) % self.replay.capacity
        slots = jnp.where(chances[-2] <= uniform_probability, uniform, slots)
        weights = self.weights(state, memory, slots, progress)
        # This changes no slot. It shows XLA that the tree is read before `revise` writes it, or it would copy it.
        return jnp.where(weights < 0, 0, slots), weights

    def probabilities(self, state: Priorities, memory: Memory, slots: Array) -> Array:
        first, end = self.replay.span(memory)
        total = state.levels[0].sum()
        share = jnp.where(total > 0, state.levels[-1][slots // FANOUT, slots % FANOUT] / total, 1 / (end - first))
        return (1 - self.uniform_probability) * share + self.uniform_probability / (end - first)

    def weights(self, state: Priorities, memory: Memory, slots: Array, progress: Array) -> Array:
        """Importance weights, normalised by the batch's largest as dqn_zoo does."""
        first, last = self.first_importance_exponent, self.last_importance_exponent
        exponent = first + (last - first) * progress
        probabilities = self.probabilities(state, memory, slots)
        return (probabilities.min() / probabilities) ** exponent

    def revise(self, state: Priorities, transitions: Array, errors: Array) -> Priorities:
        priorities = jnp.abs(errors)
        state = state._replace(largest=jnp.maximum(state.largest, priorities.max()))
        return self._set(state, transitions, priorities**self.priority_exponent)

    def _set(self, state: Priorities, transitions: Array, values: Array) -> Priorities:
        """Each sum is computed afresh from its children, so that rounding errors never build up."""
        slots, levels = transitions % self.replay.capacity, []
        for level in reversed(state.levels):
            level = level.at[slots // FANOUT, slots % FANOUT].set(values)
            slots //= FANOUT
            values = level[slots].sum(axis=1)
            levels.append(level)
        return state._replace(levels=tuple(reversed(levels)))
