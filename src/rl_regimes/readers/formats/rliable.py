"""Reads rliable's score matrices, and the files of {game: runs} that are published for it."""

import re
from pathlib import Path
from typing import Any

from rl_regimes.plugins import Hints, Reader, Table, file_by_file
from rl_regimes.readers.files import read_json, read_npz
from rl_regimes.readers.tables.matrices import matrix_table

_LAYOUT = "an object: {algorithm: runs x tasks}, {algorithm: {task: runs}} or {task: runs}"


def _read(path: Path, hints: Hints) -> Table:
    # A pickle is passed to `read_npz`, whose error explains how to save the arrays instead.
    is_binary = path.suffix.casefold() in (".npz", ".npy", ".pkl", ".pickle")
    data = read_npz(path) if is_binary else read_json(path, dict[str, Any], _LAYOUT)
    return matrix_table(data, str(path), hints, name=re.sub(r"(?i)\.(json|npz)(\.gz)?$", "", path.name))


READER = Reader(
    name="rliable",
    summary="Each algorithm's runs x tasks, or each game's runs",
    patterns=("*.json", "*.json.gz", "*.npz"),
    read=file_by_file(_read),
    takes=("rows", "iteration_frames", "first_iteration"),
)
