"""Estimates of the memory and the disk that one run takes, by which cohorts are sized and studies refused."""

from typing import Any, NamedTuple

import jax

from rl_regimes.baselines.common.flops import activation_bytes
from rl_regimes.baselines.common.learner import Learner
from rl_regimes.baselines.common.programs import Programs

PIXEL_COMPRESSION = 8
"""Assumed of frames of pixels. Random play's shrink 18 times on the worst game of `atari-57`, and 70 on the suite."""


class Footprint(NamedTuple):
    memory_bytes: int
    """The state, a gradient and a frozen policy, and a batch's activations with their gradients."""
    checkpoint_bytes: int
    """Of one checkpoint, without the frames."""
    experience_bytes: int
    """Of the frames that the checkpoints share."""


def footprint(learner: Learner) -> Footprint:
    state = Programs(learner, runs=1).state_shapes(padded=False)
    frames, activations = _bytes(state.memory.frames), 2 * learner.settings.batch_size * activation_bytes(learner)
    # Once the ring has wrapped round, the two checkpoints that are kept may have no frame in common.
    rings = min(2, max(1, learner.steps / learner.replay.capacity))
    return Footprint(
        memory_bytes=_bytes(state) + 2 * _bytes(state.params) + activations,
        checkpoint_bytes=_bytes(state) - frames,
        experience_bytes=int(rings * frames / (PIXEL_COMPRESSION if learner.task.pixels else 1)),
    )


def _bytes(tree: Any) -> int:
    return int(sum(each.size * each.dtype.itemsize for each in jax.tree.leaves(tree)))
