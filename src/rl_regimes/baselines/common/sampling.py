"""How transitions are drawn from the replay memory: uniformly, or in proportion to their priority."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from rl_regimes.baselines.common.replay import Memory, Replay


class Sampler(Protocol):
    """The interface by which the learner draws transitions from the replay memory.

    JAX traces these methods, so they must be pure. A sampler's state is any pytree of arrays, or None. The learner
    keeps it and saves it in checkpoints.
    """

    def start(self) -> Any:
        """Create the sampler's state.

        Returns:
            The state for an empty memory.
        """

    def admit(self, state: Any, before: Memory, after: Memory) -> Any:
        """Update the state after one step has been added to the memory.

        Args:
            state: The sampler's state.
            before: The memory before the step was added.
            after: The memory after the step was added.

        Returns:
            The new state.
        """

    def draw(self, state: Any, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        """Choose the transitions for one update.

        Args:
            state: The sampler's state.
            memory: The memory to draw from. `Replay.span` gives the transitions that may be drawn.
            key: A random key.
            size: The batch size, B.
            progress: A scalar that rises from 0 when learning starts to 1 at the end of the regime's budget.

        Returns:
            The transitions' numbers or slots `[B]`, for `Replay.batch`, and the weights `[B]` of their losses.
        """

    def revise(self, state: Any, transitions: Array, errors: Array) -> Any:
        """Update the state with the errors that an update found.

        Args:
            state: The sampler's state.
            transitions: The transitions `[B]` that `draw` returned.
            errors: Their errors `[B]`, from `Losses.error`.

        Returns:
            The new state.
        """


@dataclass(frozen=True)
class UniformSampler:
    """The default `Sampler`, which draws transitions uniformly with replacement. It has no state."""

    replay: Replay
    """The layout of the replay memory."""

    def start(self) -> None:
        """Return None, since uniform sampling needs no state."""

    def admit(self, state: None, before: Memory, after: Memory) -> None:
        """Do nothing, since a new transition needs no bookkeeping.

        Args:
            state: Not used.
            before: Not used.
            after: Not used.
        """

    def draw(self, state: None, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        """Draw transitions uniformly.

        Args:
            state: Not used.
            memory: The memory to draw from.
            key: A random key.
            size: The batch size, B.
            progress: Not used.

        Returns:
            The transitions' numbers `[B]`, and weights `[B]` that are all 1.
        """
        return _uniform(jax.random.bits(key, (size,), jnp.uint32), *self.replay.span(memory)), jnp.ones(size)

    def revise(self, state: None, transitions: Array, errors: Array) -> None:
        """Do nothing, since errors do not affect uniform sampling.

        Args:
            state: Not used.
            transitions: Not used.
            errors: Not used.
        """


def _uniform(bits: Array, first: Array, end: Array) -> Array:
    """Map 32 random bits to each integer in [first, end). Among a million, chances differ by at most 1 in 4,000."""
    return first + (bits % (end - first).astype(jnp.uint32)).astype(jnp.int32)


class Priorities(NamedTuple):
    levels: tuple[Array, ...]
    """A sum tree, top level first, each [nodes, FANOUT]. The leaves hold priority ** exponent."""
    largest: Array
    """The largest priority yet seen, which a new transition gets."""


FANOUT = 16


@dataclass(frozen=True)
class ProportionalSampler:
    """The `Sampler` of proportional prioritized replay (Schaul et al. 2016, eq. 1 and section 3.4).

    Its state is a sum tree of priorities, so a draw takes time logarithmic in the memory's size.
    """

    replay: Replay
    """The layout of the replay memory."""
    priority_exponent: float
    """The paper's alpha: 0 samples uniformly, and 1 in proportion to the absolute error."""
    first_importance_exponent: float
    """The paper's beta when learning starts."""
    uniform_probability: float
    """The chance that a draw is uniform and ignores the priorities."""
    last_importance_exponent: float = 1.0
    """The paper's beta at the end of the regime's budget. It changes linearly in between."""

    def start(self) -> Priorities:
        """Create the sum tree.

        Returns:
            A tree of zeros, with 1 as the priority that the first transitions will get.
        """
        nodes = [-(-self.replay.capacity // FANOUT)]
        while nodes[-1] > 1:
            nodes.append(-(-nodes[-1] // FANOUT))
        return Priorities(tuple(jnp.zeros((count, FANOUT)) for count in reversed(nodes)), jnp.float32(1))

    def admit(self, state: Priorities, before: Memory, after: Memory) -> Priorities:
        """Give the transition whose n steps are now complete the largest priority yet seen, and expired ones zero.

        Args:
            state: The sum tree.
            before: The memory before the step was added.
            after: The memory after the step was added.

        Returns:
            The new tree.
        """
        first, end = self.replay.span(after)
        maybe_expired = before.oldest + jnp.arange(self.replay.stack + 1)
        # To keep the shapes fixed, each candidate that has not expired is replaced by the newly complete transition.
        changed = jnp.append(jnp.where(maybe_expired < first, maybe_expired, end - 1), end - 1)
        return self._set(state, changed, jnp.where(changed >= first, state.largest**self.priority_exponent, 0))

    def draw(self, state: Priorities, memory: Memory, key: Array, size: int, progress: Array) -> tuple[Array, Array]:
        """Draw transitions independently, in proportion to `priority ** priority_exponent`.

        Args:
            state: The sum tree.
            memory: The memory to draw from.
            key: A random key.
            size: The batch size, B.
            progress: A scalar from 0 to 1, which sets the importance exponent.

        Returns:
            The transitions' slots in the ring buffer `[B]`, and their importance weights `[B]`.
        """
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
        """Compute the chance that one draw picks each of these transitions, including the chance of a uniform draw.

        Args:
            state: The sum tree.
            memory: The memory that is drawn from.
            slots: The transitions' slots in the ring buffer, of shape `[B]`.

        Returns:
            The probabilities, of shape `[B]`.
        """
        first, end = self.replay.span(memory)
        total = state.levels[0].sum()
        share = jnp.where(total > 0, state.levels[-1][slots // FANOUT, slots % FANOUT] / total, 1 / (end - first))
        return (1 - self.uniform_probability) * share + self.uniform_probability / (end - first)

    def weights(self, state: Priorities, memory: Memory, slots: Array, progress: Array) -> Array:
        """Compute the importance weights of a batch.

        Args:
            state: The sum tree.
            memory: The memory that is drawn from.
            slots: The transitions' slots in the ring buffer, of shape `[B]`.
            progress: A scalar from 0 to 1, which sets the importance exponent.

        Returns:
            The weights `[B]`, divided by the largest in the batch, as in dqn_zoo.
        """
        first, last = self.first_importance_exponent, self.last_importance_exponent
        exponent = first + (last - first) * progress
        probabilities = self.probabilities(state, memory, slots)
        return (probabilities.min() / probabilities) ** exponent

    def revise(self, state: Priorities, transitions: Array, errors: Array) -> Priorities:
        """Set each transition's priority to its absolute error.

        Args:
            state: The sum tree.
            transitions: The slots `[B]` that `draw` returned.
            errors: Their errors, of shape `[B]`.

        Returns:
            The new tree.
        """
        priorities = jnp.abs(errors)
        state = state._replace(largest=jnp.maximum(state.largest, priorities.max()))
        return self._set(state, transitions, priorities**self.priority_exponent)

    def _set(self, state: Priorities, transitions: Array, values: Array) -> Priorities:
        """Set leaves of the tree. Each sum is recomputed from its children, so that rounding errors never build up."""
        slots, levels = transitions % self.replay.capacity, []
        for level in reversed(state.levels):
            level = level.at[slots // FANOUT, slots % FANOUT].set(values)
            slots //= FANOUT
            values = level[slots].sum(axis=1)
            levels.append(level)
        return state._replace(levels=tuple(reversed(levels)))
