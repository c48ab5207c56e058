"""Locks, so that two processes on one folder never train or write the same run. They end with their process.

Where the file system has no `flock`, a lock is a marker file, which a killed process leaves behind. Nothing waits
long for such a lock.
"""

import errno
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rl_regimes.harness.cohort import RunKey
from rl_regimes.schemas.files.work import WORK_FOLDER
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import unwritable, write_file

MARKER_WAIT_SECONDS = 120
"""Without `flock`, how long to wait for another process to finish planning."""


class BusyError(Exception):
    """Another process is training one of these runs. The argument is the path of its lock."""


@contextmanager
def planning(folder: Path) -> Iterator[None]:
    """Held while the manifest and the roster are read and rewritten."""
    if not (ignored := folder / WORK_FOLDER / ".gitignore").exists():
        write_file(ignored, "*\n")
    with ExitStack() as held:
        try:
            held.enter_context(_lock(folder, "planning").acquire(-1 if has_flock(folder) else MARKER_WAIT_SECONDS))
        except Timeout as timeout:
            raise perhaps_stale(timeout.lock_file) from None
        except OSError as error:
            raise unwritable(folder / WORK_FOLDER, error.strerror) from None
        yield


@contextmanager
def claimed(folder: Path, runs: Iterable[RunKey]) -> Iterator[None]:
    with ExitStack() as held:
        try:
            for run in sorted(runs):
                held.enter_context(_lock(folder, run.stem).acquire(blocking=False))
        except Timeout as timeout:
            raise BusyError(timeout.lock_file) from None
        except OSError as error:
            raise unwritable(folder / WORK_FOLDER, error.strerror) from None
        yield


def is_claimed(folder: Path, run: RunKey) -> bool:
    if not Path(_lock(folder, run.stem).lock_file).exists():
        return False
    try:
        with claimed(folder, [run]):
            return False
    except BusyError:
        return True


def has_flock(folder: Path) -> bool:
    """Whether locks in this folder end with their process, as they always do on Windows."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder / WORK_FOLDER) as probe:
            fcntl.flock(probe, fcntl.LOCK_EX)
    except OSError as error:
        return error.errno != errno.ENOSYS
    return True


def perhaps_stale(lock_file: str) -> InputError:
    cause = "this lock is taken, and on a file system without flock there is no telling whether its process is alive."
    fix = f"if no other process is using the folder, delete {Path(lock_file).parent} and run the same command again."
    return InputError(Problem(lock_file, cause, fix))


def _lock(folder: Path, name: str) -> BaseFileLock:
    return FileLock(folder / WORK_FOLDER / "locks" / name)
