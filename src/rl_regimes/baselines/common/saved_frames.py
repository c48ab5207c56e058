"""Saves the frames that a replay memory has gained since some step, and rebuilds its ring from such files.

A file has, for each run, the numbers of its first frame and of the one after its last, then those frames in pieces.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from rl_regimes.baselines.common.array_io import PIECE_BYTES, read_compressed, write_compressed
from rl_regimes.baselines.common.replay import FRAME, Memory


def write_frames(file: BinaryIO, memory: Memory, since_step: int) -> None:
    *runs, capacity, _ = memory.frames.shape
    stored, newest = np.asarray(memory.stored), np.asarray(memory.newest_frame)
    # A transition's link gives the number of its frame, for as long as the ring holds that transition.
    frame_then = np.asarray(memory.links[..., since_step % capacity, FRAME])
    for run in np.ndindex(*runs):
        end, new_steps = int(newest[run]) + 1, stored[run] - since_step
        first = max(end - capacity, int(frame_then[run]) if 0 < new_steps <= capacity else 0)
        np.save(file, [first, end])
        for slots, count in _pieces(memory.frames, first, end):
            write_compressed(file, np.asarray(_taken(memory.frames, run, slots))[:count])


def read_frames(files: Iterable[BinaryIO], wanted: Array) -> Array:
    """Rebuild a ring with the shape and type of `wanted`. Files come oldest first, so newer frames overwrite older."""
    frames = jnp.zeros(wanted.shape, wanted.dtype)
    *runs, _, frame_size = wanted.shape
    for file in files:
        for run in np.ndindex(*runs):
            for slots, count in _pieces(wanted, *np.lib.format.read_array(file).tolist()):
                piece = np.zeros((len(slots), frame_size), wanted.dtype)
                piece[:count] = read_compressed(file, (count, frame_size), wanted.dtype)
                frames = _put(frames, run, slots, piece).block_until_ready()
    return frames


def _pieces(frames: Array, first: int, end: int) -> Iterator[tuple[NDArray[Any], int]]:
    """Yield each piece's slots, and how many of them are in use.

    All pieces have one length, so that one compiled program moves them. The unused slots lie outside the ring, where
    nothing is read or written.
    """
    *_, capacity, frame_size = frames.shape
    length = min(capacity, max(1, PIECE_BYTES // (frame_size * frames.dtype.itemsize)))
    for start in range(first, end, length):
        numbers = np.arange(start, start + length)
        yield np.where(numbers < end, numbers % capacity, numbers - start + capacity), min(length, end - start)


@jax.jit
def _taken(frames: Array, run: tuple[int, ...], slots: Array) -> Array:
    return frames.at[*run, slots].get(mode="clip")


@partial(jax.jit, donate_argnums=0)
def _put(frames: Array, run: tuple[int, ...], slots: Array, piece: Array) -> Array:
    return frames.at[*run, slots].set(piece, mode="drop", unique_indices=True)
