"""One run's replay memory, as arrays on the device. It holds each frame once and rebuilds the stacks.

Frames and transitions are numbered from the start of the run and kept in rings. A transition's next
frame is the one after its own, so a truncated episode costs one more frame: its last, which is
bootstrapped from and never acted on.
"""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rl_regimes.plugins import TaskSpec


class Memory(NamedTuple):
    frames: Array
    """[capacity, frame size]"""
    links: Array
    """[capacity, 5]: each transition's frame number, stack depth, action, and two flags."""
    rewards: Array
    newest_frame: Array
    newest_depth: Array
    """How many frames of the newest stack belong to its episode; the rest are zeros."""
    oldest: Array
    """The first transition whose frames are all still held."""
    stored: Array
    """Transitions ever added."""


class Experience(NamedTuple):
    action: Array
    reward: Array
    terminal: Array
    """Do not bootstrap past it: the game ended, or a life did."""
    restarted: Array
    """A new episode follows."""
    reached: Array
    """The newest frame of what the action led to."""
    frame: Array
    """The newest frame of what is acted on next."""


class Batch(NamedTuple):
    s_tm1: Array
    a_tm1: Array
    r_t: Array
    """The discounted sum of up to n rewards."""
    discount_t: Array
    """What the value of s_t is multiplied by: 0 after a terminal step."""
    s_t: Array


FRAME, DEPTH, ACTION, TERMINAL, RESTARTED = range(5)


@dataclass(frozen=True)
class Replay:
    task: TaskSpec
    capacity: int
    n_step: int
    discount: float

    @property
    def stack(self) -> int:
        return self.task.observation_shape[0] if self.task.stacked else 1

    @property
    def frame_size(self) -> int:
        return prod(self.task.observation_shape) // self.stack

    def start(self, frame: Array) -> Memory:
        """A memory that holds the first frame of the first episode."""
        return Memory(
            frames=jnp.zeros((self.capacity, self.frame_size), frame.dtype).at[0].set(frame.ravel()),
            links=jnp.zeros((self.capacity, 5), jnp.int32),
            rewards=jnp.zeros(self.capacity),
            newest_frame=jnp.int32(0),
            newest_depth=jnp.int32(1),
            oldest=jnp.int32(0),
            stored=jnp.int32(0),
        )

    def add(self, memory: Memory, step: Experience) -> Memory:
        slot = memory.stored % self.capacity
        link = [memory.newest_frame, memory.newest_depth, step.action, step.terminal, step.restarted]
        links = memory.links.at[slot].set(jnp.array(link, jnp.int32))

        truncated = step.restarted & ~step.terminal
        newest_frame = memory.newest_frame + 1 + truncated
        following = jnp.where(truncated, step.reached, step.frame)
        # One write after the other, since the two slots are usually one.
        frames = memory.frames.at[(memory.newest_frame + 1) % self.capacity].set(following.ravel())
        frames = frames.at[newest_frame % self.capacity].set(step.frame.ravel())

        # Two new frames can expire as many transitions as one stack has frames, and one more.
        candidates = memory.oldest + jnp.arange(self.stack + 1)
        held = links[candidates % self.capacity]
        lost_a_frame = held[:, FRAME] - held[:, DEPTH] + 1 <= newest_frame - self.capacity
        return Memory(
            frames=frames,
            links=links,
            rewards=memory.rewards.at[slot].set(step.reward),
            newest_frame=newest_frame,
            newest_depth=jnp.where(step.restarted, 1, jnp.minimum(memory.newest_depth + 1, self.stack)),
            oldest=memory.oldest + jnp.sum(lost_a_frame & (candidates <= memory.stored)),
            stored=memory.stored + 1,
        )

    def span(self, memory: Memory) -> tuple[Array, Array]:
        """The transitions that can be sampled, from the first to one past the last."""
        return memory.oldest, memory.stored - self.n_step + 1

    def newest_observation(self, memory: Memory) -> Array:
        """[1, ...]: the observation to act on."""
        return self._stacks(memory, memory.newest_frame[None], memory.newest_depth[None])

    def batch(self, memory: Memory, transitions: Array) -> Batch:
        """The n-step transitions that start at these numbers [B], or at these slots of the ring."""
        offsets = jnp.arange(self.n_step)
        window = (transitions[:, None] + offsets[None]) % self.capacity
        links = memory.links[window]
        stops = (links[..., TERMINAL] | links[..., RESTARTED]).astype(bool)
        last = jnp.min(jnp.where(stops, offsets[None], self.n_step - 1), axis=1)
        weights = jnp.where(offsets[None] <= last[:, None], self.discount ** offsets[None], 0)
        first, final = links[:, 0], links[jnp.arange(len(links)), last]
        return Batch(
            s_tm1=self._stacks(memory, first[:, FRAME], first[:, DEPTH]),
            a_tm1=first[:, ACTION],
            r_t=jnp.sum(weights * memory.rewards[window], axis=1),
            discount_t=jnp.where(final[:, TERMINAL], 0, self.discount ** (last + 1)),
            s_t=self._stacks(memory, final[:, FRAME] + 1, final[:, DEPTH] + 1),
        )

    def _stacks(self, memory: Memory, newest: Array, depth: Array) -> Array:
        ages = jnp.arange(self.stack)[None, ::-1]
        frames = memory.frames[(newest[:, None] - ages) % self.capacity]
        if self.stack > 1:
            frames = jnp.where((ages < depth[:, None])[..., None], frames, 0)
        return frames.reshape(len(newest), *self.task.observation_shape)
