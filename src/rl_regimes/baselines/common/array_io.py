"""Moves a tree of arrays between a file and the device in pieces, so that no large array is ever held twice."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, BinaryIO

import jax
import jax.numpy as jnp
import numpy as np
import zstandard
from jax import Array, lax
from numpy.typing import NDArray

PIECE_BYTES = 2**26
"""The size of the pieces that a large array is cut into. It is part of the stored layout, so it must not change."""

Shape = tuple[int, ...]


def write_compressed(file: BinaryIO, array: Array | NDArray[Any]) -> None:
    """Write an array, compressed on all cores: a GPU's cohort gathers tens of gigabytes between two checkpoints."""
    np.save(file, np.frombuffer(zstandard.ZstdCompressor(threads=-1).compress(np.asarray(array).tobytes()), np.uint8))


def read_compressed(file: BinaryIO, shape: Shape, dtype: Any) -> NDArray[Any]:
    content = zstandard.decompress(np.lib.format.read_array(file).tobytes())
    if len(content) != prod(shape) * np.dtype(dtype).itemsize:
        raise ValueError(f"the checkpoint has {len(content):,} bytes for {dtype}{shape}")
    return np.frombuffer(content, dtype).reshape(shape)


def write_arrays(file: BinaryIO, tree: Any) -> None:
    for array in jax.tree.leaves(tree):
        np.save(file, np.array(array.shape, np.int64))
        for corner, shape in _pieces(array):
            write_compressed(file, array if shape == array.shape else lax.dynamic_slice(array, corner, shape))


def read_arrays(file: BinaryIO, shapes: Any) -> Any:
    def read(wanted: Array) -> Array:
        if (shape := tuple(np.lib.format.read_array(file).tolist())) != wanted.shape:
            raise ValueError(f"the checkpoint has the shape {shape} for {wanted.dtype}{wanted.shape}")
        return _assembled(wanted, partial(read_compressed, file))

    return jax.tree.map(read, shapes)


def read_plain_arrays(file: BinaryIO, shapes: Any) -> Any:
    """Read the arrays of a checkpoint of layout 1, whose pieces are uncompressed NumPy files."""

    def read_piece(shape: Shape, dtype: Any) -> NDArray[Any]:
        piece = np.lib.format.read_array(file)
        if (piece.shape, piece.dtype) != (shape, dtype):
            raise ValueError(f"the checkpoint has {piece.dtype}{piece.shape} for {dtype}{shape}")
        return piece

    return jax.tree.map(lambda wanted: _assembled(wanted, read_piece), shapes)


def _assembled(wanted: Array, read_piece: Callable[[Shape, Any], NDArray[Any]]) -> Array:
    if wanted.size * wanted.dtype.itemsize <= PIECE_BYTES:
        return jnp.array(read_piece(wanted.shape, wanted.dtype))
    array = jnp.zeros(wanted.shape, wanted.dtype)
    for corner, shape in _pieces(wanted):
        array = _placed(array, read_piece(shape, wanted.dtype), corner).block_until_ready()
    return array


@partial(jax.jit, donate_argnums=0)
def _placed(array: Array, piece: Array, corner: Shape) -> Array:
    return lax.dynamic_update_slice(array, piece, corner)


def _pieces(array: Array) -> Iterator[tuple[Shape, Shape]]:
    """Yield the start indices and the shape of each piece of the array, which is cut along its longest axis."""
    shape, size = array.shape, prod(array.shape) * array.dtype.itemsize
    if size <= PIECE_BYTES:
        yield (0,) * len(shape), shape
        return
    axis = shape.index(max(shape))
    length = max(1, shape[axis] * PIECE_BYTES // size)
    for start in range(0, shape[axis], length):
        corner = tuple(start if index == axis else 0 for index in range(len(shape)))
        yield corner, (*shape[:axis], min(length, shape[axis] - start), *shape[axis + 1 :])
