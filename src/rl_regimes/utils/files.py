"""Writes files so that each is whole or absent, even if the disk fills or the process dies."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rl_regimes.utils.errors import InputError, Problem


@contextmanager
def atomic_write(path: Path, *, overwrite: bool = True, parents: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that takes the place of `path` only if the block ends without an error.

    A library that needs a path can write to the `name` of the temporary file.

    Args:
        path: The file to write.
        overwrite: Whether an existing file may be replaced.
        parents: Whether to make the folders above the file, if they are missing.

    Raises:
        InputError: If the file cannot be written, or exists and may not be replaced.
    """
    if not overwrite and os.path.lexists(path):
        raise already_exists(path)
    with reporting_write_errors(path):
        if parents:
            path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            with temporary.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if not overwrite:
                path.touch(exist_ok=False)  # Another process may have made the file while the block ran.
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes, *, overwrite: bool = True) -> None:
    """Write a whole file with `atomic_write`. Text is written as UTF-8."""
    with atomic_write(path, overwrite=overwrite) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise unwritable(path, error.strerror) from None


def unwritable(path: Path, reason: str | None) -> InputError:
    """Return the error for a path that cannot be written. `reason` is the operating system's message."""
    fix = "make room on the disk or name a path that you may write to, and then try again."
    return InputError(Problem(str(path), f"this path cannot be written ({reason}).", fix))


def already_exists(path: Path) -> InputError:
    return InputError(Problem(str(path), "this file already exists.", "move or delete it, or name another path."))
